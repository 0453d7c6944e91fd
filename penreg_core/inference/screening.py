"""Each predictor tested by itself, with adjustments for the number of tests."""

from dataclasses import dataclass

import numpy as np
from scipy.sparse import csr_array
from scipy.special import stdtr, stdtrit

from penreg_core.common import Floats, Progress, no_progress
from penreg_core.outcomes.family import Observed
from penreg_core.outcomes.one_predictor import Regressions, regress_each

ADJUSTMENTS = {"bonferroni": "Bonferroni", "holm": "Holm", "bh": "Benjamini–Hochberg"}
_CHUNK_CELLS = 2**15


@dataclass(frozen=True)
class Screening:
    """NaN where a predictor never varies; an infinite estimate is NaN too, but has a p-value."""

    estimate: Floats
    se: Floats
    margin: Floats  # half the width of the 95% interval
    p: Floats
    n_rows: Floats
    is_robust: bool


def screen(X: Floats, observed: Observed, progress: Progress = no_progress) -> Screening:
    """A t test for a number, and otherwise the score test, which separation does not upset.

    Repeated rows, and weights that may not be precisions, get sandwich variances.
    """
    n_rows, patients, members = len(X), observed.patients, None
    is_weighted = bool(np.ptp(observed.weights)) and not observed.family.is_linear
    if patients is not None or is_weighted or observed.family.has_sandwich:
        labels = np.arange(n_rows) if patients is None else patients
        members = csr_array((np.ones(n_rows), (labels, np.arange(n_rows))))
    width, parts = max(_CHUNK_CELLS // n_rows, 1), []
    for start in range(0, X.shape[1], width):
        progress(start / X.shape[1])
        fitted = regress_each(np.ascontiguousarray(X[:, start : start + width].T), observed)
        with np.errstate(all="ignore"):
            se, statistic, df = (
                _model_based(fitted, observed) if members is None else _sandwich(fitted, members)
            )
            se = se / fitted.sd
            p = 2 * stdtr(df, -np.abs(statistic))
            parts.append([fitted.slope / fitted.sd, se, stdtrit(df, 0.975) * se, p, fitted.n_rows])
    estimate, se, margin, p, counts = np.hstack(parts)
    return Screening(estimate, se, margin, p, counts, members is not None)


def _model_based(fitted: Regressions, observed: Observed) -> tuple[Floats, Floats, Floats]:
    slope, _, n_rows, at_zero, at_estimate = fitted
    if observed.family.is_linear:
        se = np.sqrt(at_estimate.pearson / (n_rows - 2) / at_estimate.information)
        return se, slope / se, n_rows - 2
    spread, null_spread = np.ones((2, slope.size))
    if observed.family.may_be_overdispersed:  # real counts usually vary more than Poisson's
        spread = np.maximum(at_estimate.pearson / (n_rows - 2), 1.0)
        null_spread = np.maximum(at_zero.pearson / (n_rows - 1), 1.0)
    statistic = at_zero.score / np.sqrt(null_spread * at_zero.information)
    return np.sqrt(spread / at_estimate.information), statistic, np.full(slope.size, np.inf)


def _sandwich(fitted: Regressions, members: csr_array) -> tuple[Floats, Floats, Floats]:
    null, alternative = (members @ each.by_row.T for each in fitted[3:])
    count = np.count_nonzero(null, axis=0)
    se = np.sqrt(np.sum(alternative**2, axis=0) * count / (count - 1))
    statistic = fitted.at_zero.score / np.sqrt(np.sum(null**2, axis=0))
    return se / fitted.at_estimate.information, statistic, count - 1.0


def adjusted(p: Floats, method: str) -> Floats:
    """Tests that could not be made (NaN) do not count."""
    order = np.argsort(p)[: np.count_nonzero(~np.isnan(p))]
    count, ascending = order.size, p[order]
    if method == "holm":
        ascending = np.maximum.accumulate(ascending * np.arange(count, 0, -1))
    elif method == "bh":
        ascending = np.minimum.accumulate((ascending * count / np.arange(1, count + 1))[::-1])[::-1]
    else:
        ascending = ascending * count
    result = np.full(p.size, np.nan)
    result[order] = np.minimum(ascending, 1.0)
    return result
