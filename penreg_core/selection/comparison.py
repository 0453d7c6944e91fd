"""Methods compared by nested cross-validation on shared folds."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np
from scipy.special import stdtrit

from penreg_core.common import Floats, Ints, Progress, no_progress, portion
from penreg_core.errors import InputError
from penreg_core.models.dataset import Dataset
from penreg_core.models.families import FAMILIES, Family
from penreg_core.models.path import path_of
from penreg_core.models.penalties import Huber, LeastSquares
from penreg_core.models.penalty import Penalty
from penreg_core.selection.cross_validation import Rule, tune
from penreg_core.selection.folds import FoldPlan, other_rows
from penreg_core.selection.scores import Discrimination, discrimination, pooled
from penreg_core.selection.splits import Splits, held_out_error, rows_to_predict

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
        return best if all(self.beats(best, other) for other in others) else None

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
    penalties: Sequence[Penalty],
    lambdas: Floats | None,
    rule: Rule,
    inner: FoldPlan,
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
    events = data.family.events(data.y)
    folds = outer.draw(n_rows, patients, events)
    held_out_sets = [rows for repeat in folds for rows in repeat]
    tuned = [penalty for penalty in penalties if not isinstance(penalty, LeastSquares)]
    errors: dict[str, list[float]] = {name: [] for name in (*(p.name for p in penalties), MEAN)}
    sizes: dict[str, list[float]] = {name: [] for name in errors}
    pairs: dict[str, list[Discrimination]] = {name: [] for name in errors}

    for number, held_out in enumerate(held_out_sets):
        kept = other_rows(held_out, n_rows)
        groups, strata = (None if each is None else each[kept] for each in (patients, events))
        splits = Splits(data.take(kept), inner.draw(kept.size, groups, strata), is_inner=True)
        share = portion(progress, number / len(held_out_sets), (number + 1) / len(held_out_sets))
        fits = tune(splits, tuned, [lambdas] * len(tuned), rule, share)
        chosen = [(fit.path, fit.index(rule)) for fit in fits]
        for plain in (penalty for penalty in penalties if isinstance(penalty, LeastSquares)):
            chosen.append((path_of(splits.whole, plain, np.zeros(1), splits.steps, 0, True), 0))

        X = splits.steps(data.X[rows_to_predict(data, held_out)])
        predicted = {MEAN: (np.full(len(X), splits.whole.baseline), 0)}
        for path, index in chosen:
            columns = path.steps.expand(X) if path.steps.expand else X
            eta = columns @ path.coef[index] + path.intercept[index]
            predicted[path.penalty.name] = (eta, int(np.count_nonzero(path.coef[index])))
        scores = held_out_error(data, held_out, np.array([eta for eta, _ in predicted.values()]))
        for (name, (eta, size)), error in zip(predicted.items(), scores, strict=True):
            errors[name].append(error)
            sizes[name].append(size)
            pairs[name].append(
                discrimination(data, held_out, eta if len(eta) == held_out.size else eta[held_out])
            )

    weights = data.row_weights
    shares = np.array([weights[rows].sum() for rows in held_out_sets])
    return Comparison(
        {name: np.array(values) for name, values in errors.items()},
        {name: np.array(values) for name, values in sizes.items()},
        shares / shares.sum(),
        len(folds[0]),
        len(folds),
        data.family,
        {name: pooled(data.family, parts) for name, parts in pairs.items()},
    )
