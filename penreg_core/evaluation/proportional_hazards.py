"""Whether Cox effects drift with time: Grambsch and Therneau's score test, as in R's cox.zph."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import cast

import numpy as np
from scipy.special import chdtrc

from penreg_core.common import Floats, Ints
from penreg_core.evaluation.curves import groups_by
from penreg_core.outcomes.cox import Cox
from penreg_core.outcomes.family import Observed
from penreg_core.outcomes.survival import Times, kaplan_meier

_EVENTS_IN_A_PERIOD, _MOST_PERIODS = 20, 6


@dataclass(frozen=True)
class Drift:
    chi_square: Floats  # for each set of terms, and last for all together
    freedom: Ints
    times: Floats  # the middle of each period
    effects: Floats  # (terms, periods): the mean scaled Schoenfeld residual, plus the coefficient
    se: Floats

    @property
    def p(self) -> Floats:
        return chdtrc(self.freedom, self.chi_square)


def drift_of(observed: Observed, X: Floats, coef: Floats, together: Sequence[Ints]) -> Drift:
    """`coef` is the unpenalised fit. Time is on the Kaplan–Meier scale."""
    weights, sd = observed.weights[None] / observed.weights.mean(), X.std(axis=0)
    columns, eta = ((X - X.mean(axis=0)) / sd).T, X @ coef
    sets = cast(Cox, observed.family).risk_sets(observed.y, weights)
    relative, deaths = np.exp(eta - eta.max())[None], sets.deaths
    size = sets.sums(relative, weights)
    means, mass = sets.sums(columns * relative, weights) / size, sets.mass
    residuals = weights[:, deaths] * (
        columns[:, deaths] - sets.over_ties(mass * means) / sets.tied_weight
    )

    own = Times.of(observed.y)._replace(competing=None)
    times, free = kaplan_meier(own.as_y(), weights[0])
    scale = 1 - np.append(1.0, free)[np.searchsorted(times, own.time[deaths])]
    scale -= scale.mean()

    def information(by_death: Floats) -> Floats:
        by_row = weights * relative * sets.spread(by_death * mass / size)
        return (columns * by_row) @ columns.T - (means * by_death * mass) @ means.T

    plain, mixed, squared = (information(scale**power) for power in range(3))
    covariance, score = np.linalg.inv(plain), residuals @ scale
    variance, tests = squared - mixed @ covariance @ mixed, [*together, np.arange(len(columns))]
    chi_square = [
        score[each] @ np.linalg.pinv(variance[np.ix_(each, each)], hermitian=True) @ score[each]
        for each in tests
    ]

    count = int(np.clip(deaths.size // _EVENTS_IN_A_PERIOD, 2, _MOST_PERIODS))
    periods = groups_by(own.time[deaths], count)
    shares = np.array([mass[0, each].sum() for each in periods]) / mass.sum()
    totals = np.transpose([residuals[:, each].sum(axis=1) for each in periods])
    return Drift(
        np.array(chi_square),
        np.array([each.size for each in tests]),
        np.array([float(f"{np.median(own.time[deaths[each]]):.3g}") for each in periods]),
        coef[:, None] + covariance @ totals / shares / sd[:, None],
        np.sqrt(covariance.diagonal()[:, None] / shares) / sd[:, None],
    )
