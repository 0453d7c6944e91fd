"""Any procedures, compared by nested cross-validation on shared folds."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np
from scipy.special import stdtrit

from penreg_core.common import Floats, Progress, no_progress
from penreg_core.outcomes.catalogue import FAMILIES
from penreg_core.outcomes.family import Family
from penreg_core.outcomes.measures import scores_over
from penreg_core.problems.dataset import Dataset
from penreg_core.resampling.draws import Draw, check_patients, over_folds
from penreg_core.resampling.folds import FoldPlan
from penreg_core.resampling.loop import sorted_out
from penreg_core.resampling.procedure import Procedure, Trained
from penreg_core.resampling.refitting import refit

MEAN = "mean"

CONFIDENCE = 0.95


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
    reference: str  # the method that the others are set against
    family: Family = FAMILIES["gaussian"]
    scores: dict[str, dict[str, float]] = field(default_factory=dict)  # such as each method's AUC
    is_separated: bool = False  # errors then rank the methods by where their grids of λ end

    @property
    def methods(self) -> list[str]:
        """From the lowest error to the highest."""
        return sorted(self.fold_errors, key=lambda name: float(f"{self.error(name):.9e}"))

    @property
    def n_comparisons(self) -> int:
        """The reference against every other, and each other method against the mean alone."""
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
        precision = 1e-9 if self.family.is_linear else 1e-6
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


def compare(
    data: Dataset,
    procedures: Mapping[str, Procedure],
    reference: str,
    outer: FoldPlan,
    progress: Progress = no_progress,
) -> Comparison:
    """Tune every procedure inside each outer training set, and score it on rows it never saw."""
    check_patients(data, "Comparing methods")
    folds = outer.deal(data.observed)
    draws, names = over_folds(folds), [*procedures, MEAN]
    results, _ = sorted_out(refit(data, list(procedures.values()), draws, _read, progress))
    errors, links, sizes = zip(*results, strict=True)
    shares = np.array([data.row_weights[rows].sum() for rows in draws.tasks])
    by_method = zip(names, zip(*links, strict=True), strict=True)
    return Comparison(
        dict(zip(names, np.transpose(errors), strict=True)),
        dict(zip(names, np.transpose(sizes), strict=True)),
        shares / shares.sum(),
        len(folds[0]),
        len(folds),
        reference,
        data.family,
        {name: scores_over(data.observed, draws.tasks, own) for name, own in by_method},
    )


def _read(data: Dataset, draw: Draw, trained: Trained) -> tuple[Floats, Floats, list[int]]:
    return *trained.on_held_out(data, draw.held_out), trained.sizes
