"""Methods compared by nested cross-validation on shared folds."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from scipy.special import stdtrit

from penreg_core.common import Floats, Ints, Progress, no_progress, portion
from penreg_core.errors import InputError
from penreg_core.models.dataset import Dataset
from penreg_core.models.penalties import Huber, LeastSquares, Penalty
from penreg_core.selection.cross_validation import Rule, tune
from penreg_core.selection.folds import FoldPlan, other_rows
from penreg_core.selection.splits import Splits, row_error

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
    fold_errors: dict[str, Floats]  # held-out mean squared error in each outer fold
    fold_sizes: dict[str, Floats]  # nonzero coefficients in each outer fold
    shares: Floats  # of the held-out rows; they sum to one
    n_folds: int
    repeats: int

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
        margin += 1e-9 * self.error(other) + 1e-12 * self.error(MEAN)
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
    """The chosen penalties, with Huber and least squares if they are not among them."""
    names = {penalty.name for penalty in chosen}
    return [*chosen, *(kind() for kind in (Huber, LeastSquares) if kind.name not in names)]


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
    folds = outer.draw(n_rows, patients)
    held_out_sets = [rows for repeat in folds for rows in repeat]
    tuned = [penalty for penalty in penalties if not isinstance(penalty, LeastSquares)]
    errors: dict[str, list[float]] = {name: [] for name in (*(p.name for p in penalties), MEAN)}
    sizes: dict[str, list[float]] = {name: [] for name in errors}

    for number, held_out in enumerate(held_out_sets):
        kept = other_rows(held_out, n_rows)
        groups = None if patients is None else patients[kept]
        splits = Splits(data.take(kept), inner.draw(kept.size, groups))
        share = portion(progress, number / len(held_out_sets), (number + 1) / len(held_out_sets))
        chosen = {MEAN: np.zeros(len(data.names))}
        for fit in tune(splits, tuned, [lambdas] * len(tuned), share):
            chosen[fit.penalty.name] = fit.path.coef[fit.index(rule)] * fit.path.column_sd
        if LeastSquares.name in errors:
            chosen[LeastSquares.name] = LeastSquares().solve(splits.whole.loss, np.zeros(1)).coef[0]
        score = row_error(splits.whole, data.take(held_out), splits.transform)
        scores = score(np.array(list(chosen.values())))
        for (name, coef), error in zip(chosen.items(), scores, strict=True):
            errors[name].append(error)
            sizes[name].append(float(np.count_nonzero(coef)))

    weights = np.ones(n_rows) if data.weights is None else data.weights
    shares = np.array([weights[rows].sum() for rows in held_out_sets])
    return Comparison(
        {name: np.array(values) for name, values in errors.items()},
        {name: np.array(values) for name, values in sizes.items()},
        shares / shares.sum(),
        len(folds[0]),
        len(folds),
    )
