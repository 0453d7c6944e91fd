"""Methods compared by nested cross-validation on shared folds."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import partial
from typing import NamedTuple

import numpy as np
from scipy.special import stdtrit

from penreg_core.common import Floats, Ints, Progress, no_progress
from penreg_core.errors import InputError
from penreg_core.models.catalogue import method_keys
from penreg_core.models.dataset import Dataset
from penreg_core.models.families import FAMILIES, Family
from penreg_core.models.penalties import Huber, LeastSquares
from penreg_core.models.penalty import Penalty
from penreg_core.parallel import parallel_map
from penreg_core.selection.folds import FoldPlan, other_rows
from penreg_core.selection.procedure import Procedure
from penreg_core.selection.scores import Discrimination, discrimination, pooled
from penreg_core.selection.splits import held_out_error, rows_to_predict

MEAN = "mean"
FOCUS = Huber.name
CONFIDENCE = 0.95
MIN_PATIENTS = 10


class Difference(NamedTuple):
    """One method's error minus another's, with an interval that holds for all pairs shown."""

    estimate: float
    low: float
    high: float

    @property
    def is_clear(self) -> bool:
        return self.high < 0 or self.low > 0


@dataclass(frozen=True)
class Comparison:
    fold_errors: dict[str, Floats]  # held-out mean squared error or deviance in each outer fold
    fold_sizes: dict[str, Floats]  # nonzero coefficients in each outer fold
    shares: Floats  # of the held-out rows; they sum to one
    n_folds: int
    repeats: int
    family: Family = FAMILIES["gaussian"]
    scores: dict[str, dict[str, float]] = field(default_factory=dict)  # such as each method's AUC
    is_separated: bool = False  # errors then rank the methods by where their grids of λ end

    @property
    def methods(self) -> list[str]:
        """From the lowest error to the highest."""
        return sorted(self.fold_errors, key=lambda name: float(f"{self.error(name):.9e}"))

    @property
    def n_comparisons(self) -> int:
        """Huber against every other, and each other method against the mean alone."""
        return 2 * len(self.fold_errors) - 3

    def error(self, name: str) -> float:
        return float(self.shares @ self.fold_errors[name])

    def se(self, name: str) -> float:
        return self._corrected_se(self.fold_errors[name])

    def difference(self, name: str, other: str) -> Difference:
        gaps = self.fold_errors[name] - self.fold_errors[other]
        tail = (1 - CONFIDENCE) / 2 / self.n_comparisons  # Bonferroni
        margin = -stdtrit(gaps.size - 1, tail) * self._corrected_se(gaps)
        # Two methods can be one model, or both exact; their rounding errors decide nothing.
        precision = 1e-9 if self.family.name == "gaussian" else 1e-6
        margin += precision * abs(self.error(other)) + 1e-12 * abs(self.error(MEAN))
        estimate = float(self.shares @ gaps)
        return Difference(estimate, estimate - margin, estimate + margin)

    def beats(self, name: str, other: str) -> bool:
        return bool(self.difference(name, other).high < 0)

    @property
    def better_than_mean(self) -> list[str]:
        return [name for name in self.methods if self.beats(name, MEAN)]

    @property
    def winner(self) -> str | None:
        """The method, if any, that is clearly better than each of the others."""
        best, *others = self.methods
        is_ahead = all(self.beats(best, other) for other in others)
        return best if is_ahead and not self.is_separated else None

    def _corrected_se(self, values: Floats) -> float:
        """Nadeau and Bengio's correction: training sets overlap, so folds are not independent."""
        unit = np.abs(values).max() or 1.0
        spread = self.shares @ ((values - self.shares @ values) / unit) ** 2
        variance = spread * values.size / (values.size - 1)
        return float(unit * np.sqrt(variance * (1 / values.size + 1 / (self.n_folds - 1))))


def contenders(chosen: Sequence[Penalty]) -> list[Penalty]:
    """The chosen penalties, with Huber and the unpenalised model if they are not among them."""
    absent = (
        kind for kind in (Huber, LeastSquares) if not any(isinstance(each, kind) for each in chosen)
    )
    return [*chosen, *(kind() for kind in absent)]


def compare(
    data: Dataset,
    patients: Ints | None,
    procedure: Procedure,
    outer: FoldPlan,
    progress: Progress = no_progress,
) -> Comparison:
    """Tune every method inside each outer training set, and score it on rows it never saw."""
    n_rows = len(data.y)
    n_patients = n_rows if patients is None else np.unique(patients).size
    if n_patients < MIN_PATIENTS:
        raise InputError(
            f"Comparing methods needs at least {MIN_PATIENTS} patients; there are {n_patients}."
        )
    folds = outer.draw(n_rows, patients, data.family.events(data.y))
    held_out_sets = [rows for repeat in folds for rows in repeat]
    results = []
    work = partial(_outer_fold, data, patients, procedure)
    for result in parallel_map(work, held_out_sets, data.X.size):
        results.append(result)
        progress(len(results) / len(held_out_sets))
    errors, sizes, pairs = zip(*results, strict=True)

    names = [*method_keys(procedure.penalties), MEAN]
    shares = np.array([data.row_weights[rows].sum() for rows in held_out_sets])
    return Comparison(
        dict(zip(names, np.transpose(errors), strict=True)),
        dict(zip(names, np.transpose(sizes), strict=True)),
        shares / shares.sum(),
        len(folds[0]),
        len(folds),
        data.family,
        {name: pooled(data.family, [fold[k] for fold in pairs]) for k, name in enumerate(names)},
    )


def _outer_fold(
    data: Dataset, patients: Ints | None, procedure: Procedure, held_out: Ints
) -> tuple[Floats, list[int], list[Discrimination]]:
    trained = procedure.train_on(data, patients, other_rows(held_out, len(data.y)))
    eta = trained.linear_predictors(data.X[rows_to_predict(data, held_out)])
    own = eta if eta.shape[1] == held_out.size else eta[:, held_out]
    pairs = [discrimination(data, held_out, each) for each in own]
    return held_out_error(data, held_out, eta), trained.sizes, pairs
