"""Many regressions at once, each on a single predictor and on the rows where it is known."""

from collections.abc import Callable
from functools import partial
from typing import NamedTuple

import numpy as np

from penreg_core.common import Floats
from penreg_core.outcomes.family import Observed

_MAX_STEPS = 60
_LONGEST_STEP = 4.0  # in any row's linear predictor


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
    """`columns` has one predictor a row."""
    known = ~np.isnan(columns)
    weights = known * observed.weights
    origin = columns[np.arange(len(columns)), np.argmax(weights > 0, axis=1)]
    with np.errstate(all="ignore"):  # a constant or separating predictor ends as NaN
        x, total = np.where(weights > 0, columns - origin[:, None], 0.0), weights.sum(axis=1)
        x -= (weights > 0) * (np.vecdot(weights, x) / total)[:, None]
        sd = np.sqrt(np.vecdot(weights, x * x) / total)
        sd[sd <= 1e-12 * np.abs(origin)] = np.nan
        x /= sd[:, None]
        family = observed.family
        derive = partial(family.derivatives, observed)
        slope, intercept = np.zeros(len(x)), family.null_intercepts(observed, weights)
        at_zero = current = derive(weights, x, slope, intercept)
        reach = (np.inf if family.is_linear else _LONGEST_STEP) / np.abs(x).max(axis=1)
        active = np.arange(len(x))
        for _ in range(_MAX_STEPS):
            step = np.clip(current.score / current.information, -reach[active], reach[active])
            slope[active] += step
            intercept[active] = current.next_intercept(step)
            is_vanishing = current.information < 1e-7 * at_zero.information[active]
            slope[active[is_vanishing]] = np.nan
            if (
                family.is_linear
                or not (active := active[(np.abs(step) > 1e-7) & ~is_vanishing]).size
            ):
                break
            current = derive(weights[active], x[active], slope[active], intercept[active])
        else:
            slope[active] = np.nan
        at_estimate = derive(weights, x, slope, intercept)
    return Regressions(slope, sd, np.count_nonzero(weights, axis=1) * 1.0, at_zero, at_estimate)
