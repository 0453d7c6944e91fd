"""Cross-validated error along λ, and what is read from it."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from penreg_core.common import Floats
from penreg_core.penalties.penalty import Penalty

# Errors this close are ties, which rounding (and so a change of units) must not decide.
_TIE = 1e-9
# A curve that falls by less than this share over its last stretch has levelled off.
_LEVEL = 1e-4
_STRETCH = 12
PATIENCE = 10  # values of λ


@dataclass(frozen=True)
class Curve:
    """Cross-validated error along λ, at one value of the penalty's parameter."""

    penalty: Penalty
    lambdas: Floats
    mean: Floats
    se: Floats
    violation: float  # the worst in any fold

    @property
    def index_min(self) -> int:
        return self._largest_lambda_under(self.mean.min())

    @property
    def index_1se(self) -> int:
        return self._largest_lambda_under(self.mean[self.index_min] + self.se[self.index_min])

    @property
    def lambda_min(self) -> float:
        return float(self.lambdas[self.index_min])

    @property
    def lambda_1se(self) -> float:
        return float(self.lambdas[self.index_1se])

    def first(self, size: int) -> Curve:
        return Curve(
            self.penalty, self.lambdas[:size], self.mean[:size], self.se[:size], self.violation
        )

    def _largest_lambda_under(self, error: float) -> int:
        return int(np.argmax(np.where(self.mean <= error + _TIE * abs(error), self.lambdas, -1.0)))


def best_curve(curves: Sequence[Curve]) -> Curve:
    lowest = min(curve.mean.min() for curve in curves)
    return next(curve for curve in curves if curve.mean.min() <= lowest + _TIE * abs(lowest))


def is_cut_off(curve: Curve) -> bool:
    """Whether the error is still falling at the small end of a decreasing grid."""
    mean = curve.mean
    if mean.size <= _STRETCH or mean[-1] < 1e-14 * mean[0]:
        return False
    return bool(mean[-1] < mean[-2] and mean[-1] < mean[-_STRETCH] * (1 - _LEVEL))


def joined(head: Curve, tail: Curve) -> Curve:
    return Curve(
        head.penalty,
        np.concatenate([head.lambdas, tail.lambdas]),
        np.concatenate([head.mean, tail.mean]),
        np.concatenate([head.se, tail.se]),
        max(head.violation, tail.violation),
    )


def hasty_length(curves: Sequence[Curve]) -> int | None:
    """After how many λ a search ends that stops once no curve has fallen lower for a while."""
    means = np.array([curve.mean for curve in curves])
    lowest = np.minimum.accumulate(means, axis=1)
    gain = lowest[:, :-PATIENCE] - lowest[:, PATIENCE:]
    # A curve that has not moved at all has yet to begin.
    has_ended = (gain <= 0).all(axis=0) & (means > lowest * (1 + _TIE))[:, PATIENCE:].all(axis=0)
    return int(np.argmax(has_ended)) + PATIENCE + 1 if has_ended.any() else None
