"""Whole least-squares paths for each unconstrained shape of penalty, and their certificates."""

from typing import Any, NamedTuple

import numpy as np

from penreg_core.common import Bools, Floats
from penreg_core.errors import AccuracyError
from penreg_core.solvers.least_squares.active_set_path import active_set_path
from penreg_core.solvers.least_squares.column_form import column_form_path
from penreg_core.solvers.least_squares.quadratic import Quadratic
from penreg_core.solvers.penalty_terms import NO_GROUPS, Shape, make_terms, violations

MAX_VIOLATION = 1e-7
_SOLVER_TOLERANCE = 1e-11
_FEW_TERMS = 40  # any λ is then solved quickly from any start
_NO_WEIGHTS = np.ones((1, 1))


class Solution(NamedTuple):
    coef: Floats  # (n_lambdas, n_features), standardised; with classes, an axis for them between
    violation: Floats  # (n_lambdas,), as a share of the plain lasso's largest λ
    # At the columns' means, (n_lambdas,) or (n_lambdas, K); None where λ does not move it.
    intercept: Floats | None = None
    is_diverging: Bools | None = None  # no finite optimum exists: the outcome is separated
    freedom: Floats | None = None  # effective degrees of freedom, on request
    size: Floats | None = None  # Σ w ψ(b), on request

    @property
    def diverges(self) -> bool:
        return self.is_diverging is not None and bool(self.is_diverging.any())

    def take(self, rows: Any) -> Solution:
        return Solution(*(None if field is None else field[rows] for field in self))  # type: ignore[arg-type]


def solve_path(
    loss: Quadratic, shape: Shape, lambdas: Floats, adaptive: Floats | None = None
) -> Solution:
    """Minimise loss(b) + λ Σ_j factors_j adaptive_j ψ(b_j) at each of the decreasing `lambdas`."""
    profile = loss.profile
    inner = profile.loss if profile else loss
    descent = None
    if shape.l1 > 0:
        factors = inner.factors if adaptive is None else inner.factors * adaptive
        coef, descent = _elastic_net(inner, shape, lambdas, factors, loss.scale)
    elif shape.sigma < np.inf:
        coef = _huber(inner, shape.sigma, lambdas, loss.scale)
    else:
        coef = ridge(inner, lambdas)

    factors = loss.factors
    if adaptive is not None:
        factors = factors * np.where(factors > 0, adaptive, 1.0)
    if profile:
        free = loss.factors == 0
        coef[:, free] = 0.0
        coef[:, free] = profile.base - coef @ profile.slopes.T
    if descent is None or profile:
        descent = loss.descent(coef)
    terms = shape.terms(factors)
    return certified(
        Solution(coef, violations(terms, NO_GROUPS, coef, descent, lambdas) / loss.scale), lambdas
    )


def certified(solution: Solution, lambdas: Floats) -> Solution:
    if not solution.violation.max() <= MAX_VIOLATION:
        first = np.argmin(solution.violation <= MAX_VIOLATION)
        error = AccuracyError(
            f"The fit at λ = {lambdas[first]:.3g} could not be solved exactly "
            f"(optimality violation "
            f"{solution.violation[first]:.1e}), so it is not shown. The predictors are "
            f"almost exactly "
            "dependent, or all but separate the outcome: use a larger λ, or fewer predictors."
        )
        error.strength = float(lambdas[first])
        raise error
    return solution


def ridge(loss: Quadratic, lambdas: Floats) -> Floats:
    """One decomposition gives every λ; at zero, the least-squares fit of smallest norm."""
    columns, outcome, eigenvalues = loss.spectrum(lambdas[-1])
    coef = (outcome / (eigenvalues + lambdas[:, None])) @ columns.T
    coef /= np.sqrt(loss.factors)
    return coef


def _elastic_net(
    loss: Quadratic, shape: Shape, lambdas: Floats, factors: Floats, scale: float
) -> tuple[Floats, Floats | None]:
    if lambdas[-1] == 0 and (shape.l2 > 0 or loss.has_full_rank()):
        # Least squares is more accurate from the decomposition than from cross-products.
        penalised = lambdas[:-1]
        head = _elastic_net(loss, shape, penalised, factors, scale)[:1] if penalised.size else ()
        return np.vstack([*head, ridge(loss, lambdas[-1:])]), None
    # A lasso changes its active set most cheaply in small steps; a ridge part smooths the way.
    ratio = 0.85 if shape.l2 == 0 else 0.1 if shape.l2 >= shape.l1 else 0.6
    if shape.concavity:  # the answer depends on the way there
        steps, wanted = from_the_top(lambdas, (np.abs(loss.target) / factors).max())
    else:
        steps, wanted = _way_down(loss, lambdas, factors * shape.l1, ratio)
    l1, l2 = shape.l1 * steps, shape.l2 * steps
    tolerance = np.full(steps.size, _SOLVER_TOLERANCE * scale)
    terms = shape._replace(l1=1.0, l2=1.0).terms(factors)
    if loss.gram is not None:
        start = np.zeros(factors.size)
        coef, descent = active_set_path(
            loss.gram, loss.target, True, _NO_WEIGHTS, l1, l2, terms, tolerance, start, start.size
        )
    else:
        columns, outcome = loss.load_rows()
        weights = np.ones((1, outcome.size))
        coef, descent = column_form_path(columns, outcome, weights, l1, l2, terms, tolerance)
    return coef[wanted], descent[wanted]


def _huber(loss: Quadratic, sigma: float, lambdas: Floats, scale: float) -> Floats:
    """Split b into a ridge part within ±σ and a lasso part beyond it.

    Minimising over the ridge part leaves a lasso with threshold σ on rows weighted by
    1/(eigenvalue + λ), and the ridge part is minus that lasso's gradient.
    """
    columns, outcome, eigenvalues = loss.spectrum(lambdas[-1])
    roots = np.sqrt(loss.factors)
    steps, wanted = _way_down(loss, lambdas, loss.factors * sigma, 0.6)
    weights = 1 / (eigenvalues + steps[:, None])
    beyond, within = column_form_path(
        columns,
        outcome,
        weights,
        np.full(steps.size, sigma),
        np.zeros(steps.size),
        make_terms(roots, 1.0, 1.0, np.inf),
        _SOLVER_TOLERANCE * scale / np.maximum(steps, 1.0),
    )
    used = np.flatnonzero(beyond.any(axis=0))
    np.matmul((outcome - beyond[:, used] @ columns[used]) * weights, columns.T, out=within)
    within += beyond
    within /= roots
    return within[wanted]


def _way_down(
    loss: Quadratic, lambdas: Floats, thresholds: Floats, ratio: float
) -> tuple[Floats, slice | np.ndarray]:
    if thresholds.size <= _FEW_TERMS:
        return lambdas, slice(None)
    return with_stepping_stones(lambdas, (np.abs(loss.target) / thresholds).max(), ratio)


def from_the_top(lambdas: Floats, top: float) -> tuple[Floats, slice | np.ndarray]:
    return with_stepping_stones(lambdas, top, 0.9, 0.8)


def with_stepping_stones(
    lambdas: Floats, top: float, ratio: float = 0.6, widest: float = 0.4
) -> tuple[Floats, slice | np.ndarray]:
    """Fill wide gaps below `top`, where the path starts, so that each step starts near its answer.

    Also return the positions of the given lambdas.
    """
    if lambdas[0] >= widest * top and (lambdas[1:] >= widest * lambdas[:-1]).all():
        return lambdas, slice(None)
    stones = top * ratio ** np.arange(1, -25 / np.log(ratio))
    steps = np.union1d(lambdas, stones[stones > lambdas[-1]])
    return steps[::-1].copy(), steps.size - 1 - np.searchsorted(steps, lambdas)
