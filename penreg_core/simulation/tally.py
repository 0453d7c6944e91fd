"""What a simulation's replicates add up to."""

from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from scipy.special import stdtrit

from penreg_core.common import Floats
from penreg_core.penalties.huber import Huber
from penreg_core.resampling.comparison import CONFIDENCE, Difference

MEASURES = ("error", "size", "true", "false", "coef_error")
_SAME = 1e-9  # errors this close belong to one model under two names


class Method(NamedTuple):
    name: str
    label: str
    parameters: Mapping[str, float] | None = None  # those that are fixed, not tuned


class Trial(NamedTuple):
    """One replicate. A method with terms of its own has NaN wherever the truth is needed."""

    measures: Floats  # (methods, MEASURES)
    gaps: Floats  # (methods, predictors): each estimate minus the truth


def trial_of(errors: Floats, coef: Floats, truth: Floats, sizes: Sequence[int]) -> Trial:
    gaps = coef - truth
    kept = np.where(np.isnan(coef), np.nan, coef != 0)
    found = [
        errors,
        np.array(sizes),
        kept @ (truth != 0),
        kept @ (truth == 0),
        np.sum(gaps**2, axis=1),
    ]
    return Trial(np.column_stack(found), gaps)


@dataclass(frozen=True)
class Tally:
    """The replicates of one scenario. Methods are named by their position."""

    methods: tuple[Method, ...]
    measures: Floats  # (replicates, methods, MEASURES)
    total_gaps: Floats
    failures: Counter[str]

    @property
    def replicates(self) -> int:
        return len(self.measures)

    @property
    def focus(self) -> int:
        """The Huber that the others are measured against: the last, which is the tuned one."""
        return max(k for k, method in enumerate(self.methods) if method.name == Huber.name)

    def values(self, measure: str = "error") -> Floats:
        return self.measures[:, :, MEASURES.index(measure)]

    def mean(self, measure: str = "error") -> Floats:
        return self.values(measure).mean(axis=0)

    def se(self, measure: str = "error") -> Floats:
        return self.values(measure).std(axis=0, ddof=1) / np.sqrt(self.replicates)

    @property
    def ranking(self) -> list[int]:
        return sorted(range(len(self.methods)), key=lambda k: float(f"{self.mean()[k]:.9e}"))

    def difference(self, method: int, other: int) -> Difference:
        """Paired. The interval holds for every pair at once, since the best is picked by eye."""
        errors, count = self.values(), len(self.methods)
        gaps = errors[:, method] - errors[:, other]
        tail = (1 - CONFIDENCE) / (count * (count - 1))
        margin = -stdtrit(gaps.size - 1, tail) * gaps.std(ddof=1) / np.sqrt(gaps.size)
        margin += _SAME * abs(errors[:, other].mean()) + 1e-12 * abs(errors[:, -1].mean())
        return Difference(float(gaps.mean()), gaps.mean() - margin, gaps.mean() + margin)

    @property
    def leaders(self) -> list[int]:
        """The method with the lowest error, and those that are not clearly worse than it."""
        best, *others = self.ranking
        return [best, *(k for k in others if not self.difference(k, best).low > 0)]

    @property
    def win_rates(self) -> Floats:
        """The share of replicates in which each has the lowest error. A tie is split."""
        errors = self.values()
        lowest = errors.min(axis=1, keepdims=True)
        wins = errors <= lowest + _SAME * np.abs(lowest)
        return (wins / wins.sum(axis=1, keepdims=True)).mean(axis=0)

    @property
    def variance(self) -> Floats:
        """Of the coefficients across replicates, summed over the predictors."""
        count, total = self.replicates, self.mean("coef_error")
        spread = total - np.sum((self.total_gaps / count) ** 2, axis=1)
        spread[spread < 1e-12 * total] = 0.0
        return np.minimum(spread * count / (count - 1), total)

    @property
    def squared_bias(self) -> Floats:
        return self.mean("coef_error") - self.variance
