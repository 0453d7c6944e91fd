"""Many regressions at once, each on a single predictor and on the rows where it is known."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from penreg_core.common import Floats, Ints
from penreg_core.models.dataset import Dataset
from penreg_core.models.families import Binomial, Cox, Family, Gaussian, Poisson

_MAX_STEPS = 60
_LONGEST_STEP = 4.0  # in any row's linear predictor


@dataclass(frozen=True)
class Observed:
    """The outcome's side of some rows."""

    family: Family
    y: Floats
    weights: Floats
    offset: Floats

    @classmethod
    def of(cls, data: Dataset) -> Observed:
        return cls(data.family, data.y, data.row_weights, data.row_offset)

    def take(self, rows: Ints) -> Observed:
        return replace(self, y=self.y[rows], weights=self.weights[rows], offset=self.offset[rows])


class Derivatives(NamedTuple):
    """Of each regression's log likelihood in its slope, with the intercept profiled out."""

    score: Floats
    information: Floats
    by_row: Floats  # (regressions, rows): each row's part of the score
    pearson: Floats  # the sum of squared residuals, over their variances
    next_intercept: Callable[[Floats], Floats]  # given the slope's step


class Regressions(NamedTuple):
    """On standardised predictors. A slope that is infinite or undefined is NaN."""

    slope: Floats
    sd: Floats
    n_rows: Floats
    at_zero: Derivatives
    at_estimate: Derivatives


def regress_each(columns: Floats, observed: Observed) -> Regressions:
    """`columns` has one predictor a row. For Cox, rows of data come in the family's order."""
    known = ~np.isnan(columns)
    weights = known * observed.weights
    origin = columns[np.arange(len(columns)), np.argmax(weights > 0, axis=1)]
    with np.errstate(all="ignore"):  # a constant or separating predictor ends as NaN
        x, total = np.where(weights > 0, columns - origin[:, None], 0.0), weights.sum(axis=1)
        x -= (weights > 0) * (_dots(weights, x) / total)[:, None]
        sd = np.sqrt(_dots(weights, x * x) / total)
        sd[sd <= 1e-12 * np.abs(origin)] = np.nan
        x /= sd[:, None]
        derive = _partial_likelihood if isinstance(observed.family, Cox) else _likelihood
        slope, intercept = np.zeros(len(x)), _null_intercept(weights, observed)
        at_zero = current = derive(x, weights, observed, slope, intercept)
        is_linear = isinstance(observed.family, Gaussian)
        reach = (np.inf if is_linear else _LONGEST_STEP) / np.abs(x).max(axis=1)
        active = np.arange(len(x))
        for _ in range(_MAX_STEPS):
            step = np.clip(current.score / current.information, -reach[active], reach[active])
            slope[active] += step
            intercept[active] = current.next_intercept(step)
            is_vanishing = current.information < 1e-7 * at_zero.information[active]
            slope[active[is_vanishing]] = np.nan
            if is_linear or not (active := active[(np.abs(step) > 1e-7) & ~is_vanishing]).size:
                break
            current = derive(x[active], weights[active], observed, slope[active], intercept[active])
        else:
            slope[active] = np.nan
        at_estimate = derive(x, weights, observed, slope, intercept)
    return Regressions(slope, sd, np.count_nonzero(weights, axis=1) * 1.0, at_zero, at_estimate)


def _dots(first: Floats, second: Floats) -> Floats:
    return np.einsum("ij,ij->i", first, second)


def _null_intercept(weights: Floats, observed: Observed) -> Floats:
    if isinstance(observed.family, Cox):
        return np.zeros(len(weights))
    mean = weights @ observed.y / (weights @ np.exp(observed.offset))
    if isinstance(observed.family, Binomial):
        return np.log(mean / (1 - mean))
    return np.log(mean) if isinstance(observed.family, Poisson) else mean


def _likelihood(
    x: Floats, weights: Floats, observed: Observed, slope: Floats, intercept: Floats
) -> Derivatives:
    family = observed.family
    mean = family.response(intercept[:, None] + slope[:, None] * x + observed.offset)
    variance = mean * (1 - mean) if isinstance(family, Binomial) else mean
    if isinstance(family, Gaussian):
        variance = np.ones((1, 1))
    gap = observed.y - mean
    residual, curvature = weights * gap, weights * variance
    total = curvature.sum(axis=1)
    centre = _dots(curvature, x) / total
    centred = x - centre[:, None]
    by_row, level = residual * centred, intercept + residual.sum(axis=1) / total
    return Derivatives(
        by_row.sum(axis=1),
        _dots(curvature, centred * centred),
        by_row,
        _dots(residual, gap / variance),
        lambda step: level - centre * step,
    )


def _partial_likelihood(
    x: Floats, weights: Floats, observed: Observed, slope: Floats, intercept: Floats
) -> Derivatives:
    assert isinstance(observed.family, Cox)
    time, event = observed.y.T
    is_new = np.append(True, np.diff(time) != 0)
    starts, tie = np.flatnonzero(is_new), np.cumsum(is_new) - 1

    def by_time(values: Floats) -> Floats:
        return values if starts.size == time.size else np.add.reduceat(values, starts, axis=1)

    dead = (weights > 0) * event
    deaths = by_time(dead)
    count = np.maximum(deaths, 1)[:, tie]
    rank = np.cumsum(dead, axis=1) - dead - (np.cumsum(deaths, axis=1) - deaths)[:, tie]
    gone = dead * rank / count * (observed.family.ties == "efron")
    mass = dead * by_time(weights * event)[:, tie] / count

    def at_risk(values: Floats) -> Floats:
        return np.cumsum(by_time(values), axis=1)[:, tie] - gone * by_time(values * event)[:, tie]

    def so_far(values: Floats) -> Floats:
        return np.cumsum(by_time(values)[:, ::-1], axis=1)[:, ::-1][:, tie]

    risk = weights * np.exp(slope[:, None] * x)
    size = np.maximum(at_risk(risk), np.finfo(float).tiny)
    mean, square = at_risk(risk * x) / size, at_risk(risk * x * x) / size
    own = weights * event * x - mass * mean
    by_row = own - risk * (x * so_far(mass / size) - so_far(mass * mean / size))
    information = _dots(mass, square - mean * mean)
    return Derivatives(own.sum(axis=1), information, by_row, intercept, lambda _: intercept)
