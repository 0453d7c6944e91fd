"""A penalised quadratic for each λ of a run, under linear constraints if there are any.

Constraints  low ≤ rows · x ≤ high  are met by the method of multipliers. Those that bind add a
stiff quadratic to the Hessian, so each penalty's own exact solver does the work.
"""

from typing import NamedTuple

import numpy as np

from penreg_core.common import Floats, Ints
from penreg_core.solvers.compiled import compiled, compiled_part
from penreg_core.solvers.groups.group_newton import group_lasso_each
from penreg_core.solvers.least_squares.active_set_path import active_set_each, active_set_path
from penreg_core.solvers.linalg.cholesky import add_multiple, copy_into, dot
from penreg_core.solvers.penalty_terms import L1, L2, cost

_STIFFNESS = 1e3


class Limits(NamedTuple):
    rows: Floats  # (constraints, variables), each of unit length
    low: Floats
    high: Floats


@compiled_part
def _solve(
    gram: Floats,
    target: Floats,
    terms: Floats,
    groups: Ints,
    strength: float,
    tolerance: float,
    start: Floats,
) -> Floats:
    size, strengths = start.size, np.full(1, strength)
    grams, targets, starts = (
        gram.reshape(1, size, size),
        target.reshape(1, size),
        start.reshape(1, size),
    )
    if groups.size:
        return group_lasso_each(
            grams, targets, strengths, terms, groups, tolerance, starts, size < 0
        )[0]
    return active_set_each(grams, targets, strengths, terms, tolerance, starts)[0]


@compiled_part
def _overshoot(limits: Limits, i: int, value: float) -> float:
    return value - min(max(value, limits.low[i]), limits.high[i])


@compiled_part
def _step_length(
    limits: Limits,
    values: Floats,
    changes: Floats,
    slope: float,
    curvature: float,
    stiffness: float,
) -> float:
    """Bisect for the minimum along a step, with the penalty bounded above by its chord."""
    low, high = 0.0, 1.0
    for _ in range(55):
        length = 0.5 * (low + high)
        derivative = slope + length * curvature
        for i in range(values.size):
            derivative += (
                stiffness * changes[i] * _overshoot(limits, i, values[i] + length * changes[i])
            )
        low, high = (low, length) if derivative > 0.0 else (length, high)
    return high


@compiled_part
def _minimise_augmented(
    gram: Floats,
    target: Floats,
    terms: Floats,
    groups: Ints,
    strength: float,
    tolerance: float,
    x: Floats,
    limits: Limits,
    shifts: Floats,
    stiffness: float,
) -> None:
    """Newton's method on the set of constraints that bind. It overwrites x."""
    values, changes = np.empty(shifts.size), np.empty(shifts.size)
    for _ in range(20 + 4 * shifts.size):
        stiff_gram, stiff_target = gram.copy(), target.copy()
        for i in range(shifts.size):
            row = limits.rows[i]
            values[i] = dot(row, x) + shifts[i]
            beyond = _overshoot(limits, i, values[i])
            if beyond != 0.0 or limits.low[i] == limits.high[i]:
                add_multiple(stiff_target, stiffness * (values[i] - beyond - shifts[i]), row)
                for j in range(x.size):
                    if row[j] != 0.0:
                        add_multiple(stiff_gram[j], stiffness * row[j], row)
        reachable = tolerance + 2e-15 * stiffness * np.sqrt(
            dot(x, x)
        )  # rounding grows with stiffness
        goal = _solve(stiff_gram, stiff_target, terms, groups, strength, reachable, x)
        step, mismatch = goal.copy(), 0.0
        add_multiple(step, -1.0, x)
        for i in range(shifts.size):
            changes[i] = dot(limits.rows[i], step)
            expected = _overshoot(limits, i, values[i])
            if expected != 0.0 or limits.low[i] == limits.high[i]:
                expected += changes[i]
            mismatch = max(mismatch, abs(_overshoot(limits, i, values[i] + changes[i]) - expected))
        if stiffness * mismatch <= 10 * reachable:
            copy_into(x, goal)
            return
        slope = strength * (cost(terms, groups, goal) - cost(terms, groups, x)) - dot(target, step)
        curvature = 0.0
        for j in range(x.size):
            curved = dot(gram[j], step)
            slope, curvature = slope + x[j] * curved, curvature + step[j] * curved
        length = _step_length(limits, values, changes, slope, curvature, stiffness)
        for j in range(x.size):
            x[j] = goal[j] if length == 1.0 else x[j] + length * step[j]


@compiled
def _solve_constrained(
    gram: Floats,
    target: Floats,
    terms: Floats,
    groups: Ints,
    strength: float,
    tolerance: float,
    start: Floats,
    limits: Limits,
    multipliers: Floats,
) -> Floats:
    """`multipliers` holds a first guess, and is overwritten with the answer."""
    x, shifts = start.copy(), np.empty(multipliers.size)
    stiffness = 1e-300
    for j in range(x.size):
        stiffness = max(stiffness, _STIFFNESS * gram[j, j], 10 * strength * terms[L2, j])
    previous = np.inf
    for _ in range(100):
        for i in range(shifts.size):
            shifts[i] = multipliers[i] / stiffness
        _minimise_augmented(
            gram, target, terms, groups, strength, tolerance, x, limits, shifts, stiffness
        )
        gap = 0.0
        for i in range(shifts.size):
            beyond = _overshoot(limits, i, dot(limits.rows[i], x) + shifts[i])
            gap, multipliers[i] = max(gap, abs(beyond - shifts[i])), stiffness * beyond
        if gap <= 0.01 * tolerance + 1e-15 * np.sqrt(dot(x, x)):
            break
        if gap > 0.3 * previous and gap > 100 * tolerance:
            stiffness *= 4.0
        previous = gap
    for j in range(x.size):  # a constraint holds a variable at zero only in the limit
        if abs(x[j]) <= 10 * tolerance and terms[L1, j] > 0.0:
            x[j] = 0.0
    return x


def solve_run(
    hessians: Floats,
    descent: Floats,
    coef: Floats,
    lambdas: Floats,
    terms: Floats,
    groups: Ints,
    limits: Limits,
    multipliers: Floats,
    tolerance: float,
    chained: bool,
) -> Floats:
    """Minimise each λ's quadratic model, which is centred on its row of `coef`.

    There is one Hessian for each λ, or one for all. If `chained`, they also share a centre,
    and the search for each answer starts from the one before.
    """
    coef, descent = np.ascontiguousarray(coef), np.ascontiguousarray(descent)
    centres = coef[:1] if chained else coef
    moved = (
        centres @ hessians[0]
        if len(hessians) == 1
        else np.vecmat(centres, hessians[: len(centres)])
    )
    targets = descent + moved
    is_plain = groups.size == 0 and multipliers.shape[1] == 0
    if is_plain and (lambdas.size == 1 or not chained):
        return active_set_each(hessians, targets, lambdas, terms, tolerance, coef)
    if is_plain:  # one model for every λ, so its factor carries over
        tolerances, no_weights = np.full(lambdas.size, tolerance), np.ones((1, 1))
        return active_set_path(
            hessians[0],
            targets[0],
            is_plain,
            no_weights,
            lambdas,
            lambdas,
            terms,
            tolerances,
            coef[0],
            coef.shape[1],
        )[0]

    if multipliers.shape[1] == 0:
        return group_lasso_each(hessians, targets, lambdas, terms, groups, tolerance, coef, chained)

    goals = np.empty(coef.shape)
    for k in range(lambdas.size):
        gram, target = hessians[min(k, len(hessians) - 1)], targets[0 if chained else k]
        start = goals[k - 1] if chained and k > 0 else coef[k]
        if chained and k > 0:
            multipliers[k] = multipliers[k - 1]
        goals[k] = _solve_constrained(
            gram, target, terms, groups, lambdas[k], tolerance, start, limits, multipliers[k]
        )
    return goals
