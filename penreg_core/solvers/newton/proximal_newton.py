"""Proximal Newton for a run of λ at once, so that each pass over the data is a matrix product.

Gradients are exact, so Hessians need not be: they are computed at a few λ, interpolated between,
and kept while the violation falls quickly. When it does not, they are recomputed closer together.
"""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from penreg_core.common import Bools, Floats, Ints
from penreg_core.solvers.groups.group_dual import group_dual_path
from penreg_core.solvers.newton.likelihoods import Likelihood
from penreg_core.solvers.newton.subproblem import Limits, solve_run
from penreg_core.solvers.penalty_terms import L1, costs, violations

MAX_ITERATIONS = 150
_HESSIAN_SPACING = 0.6  # in η; it halves whenever the steps converge slowly
_GOOD_CONTRACTION = 0.1
_SAMPLED_ROWS = 128
_SINGLE_PRECISION_ABOVE = 5e-5  # the violation expected next; the last step needs double precision


class Problem(NamedTuple):
    """Minimise likelihood(xᵀ columns) + λ penalty(x) within the limits."""

    likelihood: Likelihood
    columns: Floats
    terms: Floats
    groups: Ints
    limits: Limits
    scale: float  # the yardstick of the violation
    single_columns: np.ndarray | None = None  # in single precision, for the first steps


@dataclass
class Solved:
    """One row for each λ."""

    coef: Floats
    multipliers: Floats
    violation: Floats
    is_diverging: Bools  # the gradient vanishes, but only as the coefficients run away
    hessians: Floats | None


@np.errstate(all="ignore")  # an overflow shows as an infinite violation, and is refused
def newton_run(
    problem: Problem,
    lambdas: Floats,
    start: Floats,
    tolerance: float,
    borrowed: Floats | None = None,
) -> Solved:
    """`start` is feasible, and has one row or one for each λ. `borrowed` are Hessians to try."""
    likelihood, columns, terms, groups, limits, scale, single_columns = problem
    if _suits_the_group_dual(problem, lambdas):
        outcome = likelihood.residual(np.zeros(columns.shape[1]))
        start = group_dual_path(
            columns, outcome, terms, groups, lambdas, start, tolerance * scale / 2
        )
    size, is_cold = lambdas.size, len(start) == 1
    run = Solved(
        np.array(np.broadcast_to(start, (size, len(columns))), order="C"),
        np.zeros((size, len(limits.low))),
        np.full(size, np.inf),
        np.zeros(size, dtype=bool),
        borrowed,
    )
    spacing = _HESSIAN_SPACING
    # With few rows a fold differs too much from the whole for its Hessians to serve for long.
    keeps_borrowed = borrowed is not None and columns.size > 2**18
    pending, coef = np.arange(size), run.coef.copy()
    # Other models are solved exactly at no extra cost, but a group lasso pays for every digit.
    accuracy = tolerance / 2 if groups.size and not limits.low.size else min(1e-11, tolerance / 10)
    previous = None  # η at the pending λ, before their last step
    is_single_precision, is_stale = single_columns is not None, borrowed is None

    for iteration in range(MAX_ITERATIONS):
        basis = single_columns if is_single_precision and single_columns is not None else columns
        points = coef[:1] if is_cold and iteration == 0 else coef
        eta = points.astype(basis.dtype, copy=False) @ basis
        if previous is not None and not likelihood.is_quadratic:
            moved = _backtrack(problem, lambdas[pending], run.coef[pending], coef, previous, eta)
            run.is_diverging[pending] = moved > 0.3
            is_stale = not keeps_borrowed and bool(moved.max() > 3 * spacing)
        run.coef[pending] = coef
        descent = (likelihood.residual(eta) @ basis.T).astype(float, copy=False)
        if len(descent) < len(coef):
            descent = np.repeat(descent, len(coef), axis=0)
        violation = _violation(problem, coef, descent, run.multipliers[pending], lambdas[pending])
        contraction = violation.max() / max(run.violation[pending].max(), 1e-300)
        run.violation[pending] = violation

        if np.isinf(violation).any() and not is_single_precision:
            break
        if is_single_precision:
            expected = float(violation.max() * min(contraction or 1.0, 0.1))
            is_single_precision = expected > _SINGLE_PRECISION_ABOVE
        elif not (unsolved := violation > tolerance).all():
            if not unsolved.any():
                break
            pending, coef, descent = pending[unsolved], coef[unsolved], descent[unsolved]
            eta = eta[unsolved] if len(eta) > 1 else eta
        if likelihood.is_quadratic and iteration > 4:
            break  # one step is exact; the others only polish
        is_slow = contraction > _GOOD_CONTRACTION and violation.max() > 10 * tolerance * (
            iteration < 8
        )
        if is_slow and iteration > 2 * is_cold and not likelihood.is_quadratic:
            is_stale, keeps_borrowed, spacing = True, False, spacing / 2
            is_single_precision = is_single_precision and iteration < 6

        if is_stale or run.hessians is None:
            hessians = _interpolated_hessians(likelihood, basis, eta, spacing)
            _store(run, pending, hessians, run.hessians is borrowed)
            is_stale = False
        else:
            hessians = (
                run.hessians if len(run.hessians) in (1, pending.size) else run.hessians[pending]
            )
        multipliers = run.multipliers[pending]
        coef = solve_run(
            hessians,
            descent,
            coef,
            lambdas[pending],
            terms,
            groups,
            limits,
            multipliers,
            accuracy * scale,
            is_cold and iteration == 0,
        )
        run.multipliers[pending], previous = multipliers, eta
    return run


def _suits_the_group_dual(problem: Problem, lambdas: Floats) -> bool:
    n_variables, n_rows = problem.columns.shape
    return bool(
        problem.likelihood.is_quadratic
        and 0 < problem.groups.size < n_variables / 1.5
        and n_variables > max(1.5 * n_rows, 400)
        and not problem.limits.low.size
        and (problem.terms[L1] * lambdas[-1] > 0).all()
    )


def _store(run: Solved, pending: Ints, hessians: Floats, is_borrowed: bool) -> None:
    size = run.violation.size
    if len(hessians) == size or (run.hessians is None and len(hessians) == 1):
        run.hessians = hessians
        return
    known = hessians[:1] if run.hessians is None else run.hessians
    if is_borrowed or len(known) < size:
        known = np.array(np.broadcast_to(known, (size, *hessians.shape[1:])), order="C")
    known[pending], run.hessians = hessians, known


def _violation(
    problem: Problem, coef: Floats, descent: Floats, multipliers: Floats, lambdas: Floats
) -> Floats:
    rows, low, high = problem.limits
    if not low.size:
        return violations(problem.terms, problem.groups, coef, descent, lambdas) / problem.scale
    values = coef @ rows.T
    # A multiplier may push only where its constraint binds.
    binding = np.where(
        multipliers > 0, high, np.where(multipliers < 0, low, np.clip(values, low, high))
    )
    balance = violations(problem.terms, problem.groups, coef, descent - multipliers @ rows, lambdas)
    return np.maximum(balance, np.abs(values - binding).max(axis=1)) / problem.scale


def _backtrack(
    problem: Problem, lambdas: Floats, before: Floats, coef: Floats, eta_before: Floats, eta: Floats
) -> Floats:
    """Halve, in place, each long step that raised the objective. Return how far η was to move.

    These losses' curvature changes by at most a factor of about e over a unit of η, so a Newton
    step shorter than that always descends.
    """
    change = eta - eta_before
    moved = np.maximum(change.max(axis=1), -change.min(axis=1))
    long = np.flatnonzero(moved > 1.0)
    if not long.size:
        return moved

    def objective(points: Floats, etas: Floats, rows: Ints) -> Floats:
        penalty = costs(problem.terms, problem.groups, points[rows])
        return problem.likelihood.value(etas[rows % len(etas)]) + lambdas[rows] * penalty

    reached, length = objective(before, eta_before, long), 1.0
    while long.size:
        is_worse = ~(objective(coef, eta, long) <= reached) & (moved[long] * length > 0.5)
        long, reached, length = long[is_worse], reached[is_worse], length / 2
        coef[long] = (coef[long] + before[long]) / 2
        eta[long] = (eta[long] + eta_before[long % len(eta_before)]) / 2
    return moved


def _interpolated_hessians(
    likelihood: Likelihood, columns: Floats, eta: Floats, spacing: float
) -> Floats:
    """Exact wherever η has moved on by `spacing` (root mean square), and linear in between."""
    if len(eta) <= 2 or likelihood.is_quadratic:
        return likelihood.hessians(columns, eta)
    steps = np.diff(eta[:, :: max(eta.shape[1] // _SAMPLED_ROWS, 1)], axis=0)
    distance = np.zeros(len(eta))
    np.cumsum(
        np.sqrt(np.einsum("ij,ij->i", steps, steps) / steps.shape[1]) + 1e-9, out=distance[1:]
    )
    is_anchor = np.ones(len(eta), dtype=bool)
    stage = distance // spacing
    is_anchor[1:-1] = stage[1:-1] > stage[:-2]
    anchors = np.flatnonzero(is_anchor)
    exact = likelihood.hessians(columns, eta[anchors])
    if anchors.size == len(eta):
        return exact
    position = np.interp(distance, distance[anchors], np.arange(anchors.size))
    blend = np.maximum(1 - np.abs(position[:, None] - np.arange(anchors.size)), 0.0)
    return (blend @ exact.reshape(anchors.size, -1)).reshape(-1, *exact.shape[1:])
