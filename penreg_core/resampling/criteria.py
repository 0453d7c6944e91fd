"""Ways to choose λ from the fit to all the rows: AIC, BIC, GCV and the L-curve."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np

from penreg_core.common import Floats
from penreg_core.models.path import solve_in_any_order
from penreg_core.penalties.penalty import Penalty
from penreg_core.problems.standardise import Standardised

_CHUNK_CELLS = 2**22


class Corner(NamedTuple):
    position: int
    is_logarithmic: bool


@dataclass(frozen=True)
class Criteria:
    """One value for each λ."""

    lambdas: Floats
    freedom: Floats  # effective degrees of freedom, the intercept's included
    deviance: Floats  # the mean over the rows; for a number, the mean squared residual
    size: Floats  # of the penalty term, without λ
    norm: Floats  # of the standardised coefficients
    scores: dict[str, Floats]  # infinite where a fit has too many degrees of freedom to be judged

    @cached_property
    def corner(self) -> Corner:
        order = np.argsort(-self.lambdas)
        position, is_logarithmic = find_corner(self.deviance[order], self.size[order])
        return Corner(int(order[position]), is_logarithmic)

    def index(self, rule: str) -> int:
        if rule == "lcurve":
            return self.corner.position
        scores = self.scores[rule]
        lowest = scores.min()
        return int(np.argmax(np.where(scores <= lowest + 1e-9 * abs(lowest), self.lambdas, -1.0)))


def criteria_of(whole: Standardised, penalty: Penalty, lambdas: Floats) -> Criteria:
    data, family = whole.data, whole.data.family
    solution = solve_in_any_order(whole, penalty, lambdas, describe=True)
    freedom, size = solution.freedom, solution.size
    assert freedom is not None and size is not None
    deviance, step = np.zeros(lambdas.size), max(_CHUNK_CELLS // len(data.y), 1)
    for rows in np.arange(len(data.y)).reshape(data.copies, -1):
        copy = data.take(rows) if data.copies > 1 else data
        for first in range(0, lambdas.size, step):
            eta = whole.linear_predictor(copy.X, solution.take(slice(first, first + step)))
            deviance[first : first + step] += family.deviance(copy.observed, eta)
    deviance = np.maximum(deviance / data.row_weights.sum(), 1e-300)

    n_rows = np.count_nonzero(data.row_weights) // data.copies
    informative = family.informative_rows(data.y[data.row_weights > 0]) / data.copies
    misfit = n_rows * (np.log(deviance) if whole.is_quadratic else deviance)
    # Near interpolation the misfit vanishes and every criterion with it, whatever the data.
    most = n_rows / 2 if whole.inverse_sd.size >= n_rows - 2 else n_rows
    scores = {
        "aic": misfit + 2 * freedom,
        "bic": misfit + np.log(informative) * freedom,
        "gcv": deviance / np.maximum(1 - freedom / n_rows, 1e-9) ** 2,
    }
    judged = {
        name: np.where(freedom <= max(most, freedom.min()), score, np.inf)
        for name, score in scores.items()
    }
    return Criteria(
        lambdas,
        freedom,
        deviance,
        size,
        np.linalg.norm(solution.coef.reshape(lambdas.size, -1), axis=1),
        judged,
    )


def find_corner(misfit: Floats, size: Floats) -> Corner:
    """The point that lies furthest towards the origin from the line between the curve's ends.

    Logarithmic axes show a corner only in an ill-posed problem. On plain axes the trade-off is
    always convex, so those are used where there is none.
    """
    kept = np.flatnonzero(size > 1e-12 * size.max())
    if kept.size >= 3:
        depth = _depth(np.log(misfit[kept]), np.log(size[kept]))
        if depth.max() > 0.1:
            return Corner(int(kept[np.argmax(depth)]), True)
    return Corner(int(np.argmax(_depth(misfit, size))), False)


def _depth(x: Floats, y: Floats) -> Floats:
    """How far below the diagonal each point is, once both axes run from 0 to 1."""
    return np.round(1 - (x - x.min()) / (np.ptp(x) or 1.0) - (y - y.min()) / (np.ptp(y) or 1.0), 7)


def l_curve_across(judged: Sequence[Criteria]) -> tuple[float, Floats, Floats]:
    """For values of σ, which share a grid: one λ, and each one's misfit and norm there.

    That λ is the corner of the middle σ.
    """
    k = judged[len(judged) // 2].corner.position
    misfit, norm = np.array([(each.deviance[k], each.norm[k]) for each in judged]).T
    return float(judged[0].lambdas[k]), misfit, norm


def best_by(rule: str, judged: Sequence[Criteria]) -> int:
    """Which value of the penalty's parameter the rule prefers."""
    if rule == "lcurve":
        return int(np.argmax(_depth(*l_curve_across(judged)[1:])))
    lowest = np.array([each.scores[rule].min() for each in judged])
    return int(np.argmax(lowest <= lowest.min() + 1e-9 * abs(lowest.min())))
