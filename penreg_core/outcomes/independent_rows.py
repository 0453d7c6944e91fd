"""What outcomes share when each row adds a term of its own to the loss."""

from abc import abstractmethod
from dataclasses import dataclass
from typing import TYPE_CHECKING, ClassVar

import numpy as np

from penreg_core.common import Bools, Floats, Ints
from penreg_core.outcomes.family import Family, Observed
from penreg_core.outcomes.one_predictor import Derivatives

if TYPE_CHECKING:
    from penreg_core.outcomes.kind import OutcomeKind


@dataclass(frozen=True)
class RowByRow(Family):
    y_names: ClassVar[tuple[str, ...]] = ("y",)
    has_intercept = True

    def informative_rows(self, y: Floats) -> int:
        return len(y)

    def rows_to_predict(self, held_out: Ints) -> Ints | slice:
        return held_out

    def until(self, observed: Observed, horizon: float | None) -> Observed:
        return observed

    def target(self, outcome: str, kind: OutcomeKind) -> str:
        return kind.event_name(outcome)


@dataclass(frozen=True)
class IndependentRows(RowByRow):
    """One η a row, by a canonical link."""

    @abstractmethod
    def link(self, mean: Floats) -> Floats:
        """The inverse of `response`."""

    @abstractmethod
    def variance(self, mean: Floats) -> Floats: ...

    def rivals(self, y: Floats) -> Bools:
        return np.ones(len(y), dtype=bool)

    def imputation_columns(self, observed: Observed) -> Floats:
        exposure = [np.exp(observed.offset)] if np.ptp(observed.offset) else []
        return np.column_stack([observed.y, *exposure])

    def held_out_error(self, observed: Observed, held_out: Ints, eta: Floats) -> Floats:
        own = observed.take(held_out)
        return self.deviance(own, eta) / own.weights.sum()

    def cones(self, y: Floats) -> int:
        return len(y)

    def null_intercepts(self, observed: Observed, weights: Floats) -> Floats:
        return self.link(weights @ observed.y / (weights @ np.exp(observed.offset)))

    def derivatives(
        self, observed: Observed, weights: Floats, x: Floats, slope: Floats, intercept: Floats
    ) -> Derivatives:
        mean = self.response(intercept[:, None] + slope[:, None] * x + observed.offset)
        gap, variance = observed.y - mean, self.variance(mean)
        residual, curvature = weights * gap, weights * variance
        total = curvature.sum(axis=1)
        centre = np.vecdot(curvature, x) / total
        centred = x - centre[:, None]
        by_row, level = residual * centred, intercept + residual.sum(axis=1) / total
        return Derivatives(
            by_row.sum(axis=1),
            np.vecdot(curvature, centred * centred),
            by_row,
            np.vecdot(residual, gap / variance),
            lambda step: level - centre * step,
        )

    def on_outcome_scale(self, link: Floats) -> Floats:
        return self.response(link)

    def observed_mean(self, observed: Observed, horizon: float | None) -> float:
        return float(observed.weights @ observed.y / (observed.weights @ np.exp(observed.offset)))

    def at_horizon(self, observed: Observed, horizon: float | None) -> tuple[Floats, Floats]:
        return observed.y, observed.weights
