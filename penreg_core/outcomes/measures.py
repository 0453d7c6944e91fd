"""Measures of how well predictions match outcomes. Each outcome lists those that suit it."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np

from penreg_core.common import Floats, Ints
from penreg_core.outcomes.concordance import concordant_pairs
from penreg_core.outcomes.family import Observed
from penreg_core.outcomes.one_predictor import regress_each


@dataclass(frozen=True)
class Predicted:
    """A prediction, or a vector, for each row. Given `folds`, rows are ranked within a fold."""

    observed: Observed
    link: Floats
    horizon: float | None = None
    folds: Ints | None = None

    @cached_property
    def values(self) -> Floats:
        return self.observed.family.on_outcome_scale(self.link)

    @cached_property
    def at_horizon(self) -> tuple[Floats, Floats]:
        return self.observed.family.at_horizon(self.observed, self.horizon)

    @cached_property
    def deviances(self) -> Floats:
        """The mean deviance of these predictions, and of the same one for everyone."""
        family, observed = self.observed.family, self.observed.weighted(self.observed.share)
        (null,) = family.null_intercepts(observed, observed.weights[None])
        return family.deviance(observed, np.array([self.link, np.full(self.link.shape, null)]))

    def measured(self, measures: Iterable[Measure] | None = None) -> dict[str, float]:
        """By default, all of the outcome's. NaN where one is undefined."""
        measures = self.observed.family.measures if measures is None else measures
        with np.errstate(all="ignore"):
            found = {each.name: float(each.compute(self)) for each in measures}
        return {name: value if np.isfinite(value) else np.nan for name, value in found.items()}


class Measure(NamedTuple):
    name: str
    label: str  # empty if it is not shown
    compute: Callable[[Predicted], Any]
    bounds: tuple[float, float] = (-np.inf, np.inf)
    useless: float = 0.0  # its value for a model that knows nothing, if it can be the main one
    spans_follow_up: bool = False  # and so is not at a horizon
    is_error: bool = False  # so that lower is better


def ranking(predicted: Predicted, time: Floats, event: Floats, weights: Floats) -> float:
    folds = np.zeros(time.size, dtype=np.intp) if predicted.folds is None else predicted.folds
    return np.divide(*concordant_pairs(time, event, predicted.link, weights, folds)).item()


def explained(predicted: Predicted) -> float:
    return 1 - np.divide(*predicted.deviances)


def _auc(predicted: Predicted) -> float:
    happened, weights = predicted.at_horizon
    return ranking(predicted, 1 - happened, happened, weights)


def _brier(predicted: Predicted) -> float:
    happened, weights = predicted.at_horizon
    return float(weights @ (happened - predicted.values) ** 2 / weights.sum())


def _slope(predicted: Predicted) -> float:
    """Follow-up beyond the horizon says nothing about this prediction."""
    known = predicted.observed.family.until(predicted.observed, predicted.horizon)
    fitted = regress_each(predicted.link[None], known)
    return fitted.slope[0] / fitted.sd[0]


def calibration_intercept(compute: Callable[[Predicted], Any]) -> Measure:
    """What must be added to every link for the mean prediction to be right."""
    return Measure("intercept", "Calibration intercept", compute)


def concordance(compute: Callable[[Predicted], Any]) -> Measure:
    return Measure("concordance", "Concordance", compute, (0, 1), 0.5, True)


AUC = Measure("auc", "AUC", _auc, (0, 1), useless=0.5)
BRIER = Measure("brier", "Brier score", _brier, (0, 1), is_error=True)
SLOPE = Measure("slope", "Calibration slope", _slope)
# For the sample-size criteria.
COX_SNELL = Measure("cox_snell", "", lambda each: -np.expm1(np.subtract(*each.deviances)))


def scores_over(
    observed: Observed, folds: Sequence[Ints], links: Sequence[Floats]
) -> dict[str, float]:
    """The outcome's scores, from each fold's held-out rows. One row a fold leaves none to rank."""
    labels = np.repeat(np.arange(len(folds)), [rows.size for rows in folds])
    link = observed.family.marginal(np.concatenate(links))
    pooled = Predicted(observed.take(np.concatenate(folds)), link, None, labels)
    found = pooled.measured(observed.family.scores)
    return {name: value for name, value in found.items() if not np.isnan(value)}
