"""A whole path by proximal Newton: run by run, on a working set if most variables are zero."""

from typing import NamedTuple

import numpy as np

from penreg_core.common import Bools, Floats, Ints
from penreg_core.errors import InputError
from penreg_core.solvers.compiled import compiled
from penreg_core.solvers.newton.proximal_newton import Problem, Run, newton_run
from penreg_core.solvers.newton.subproblem import Limits, solve_run
from penreg_core.solvers.penalty_terms import L1, LOWER, UPPER

TOLERANCE = 8e-8
MAX_WORKING = 4000
_RUN_CELLS = 2**22


class NewtonPath(NamedTuple):
    coef: Floats
    multipliers: Floats
    violation: Floats
    is_diverging: Bools
    hessians: Floats | None  # for each λ, where similar problems would gain by borrowing them
    was_single_precision: bool = False  # whether single precision served for the first steps


def newton_path(
    problem: Problem,
    lambdas: Floats,
    start: Floats,
    similar: NewtonPath | None = None,
    tolerance: float = TOLERANCE,
    slope: Floats | None = None,
) -> NewtonPath:
    """`lambdas` decrease. `similar` is the path of nearly the same problem, as a first guess.

    `slope` is that at `start`, if it is known.
    """
    n_variables, n_rows = problem.columns.shape
    start = _feasible(problem, start)
    is_sparse = n_variables > 150 and (problem.terms[L1] > 0).sum() > 100
    if problem.likelihood.is_quadratic and problem.groups.size and n_variables <= 700:
        is_sparse = False  # most groups enter in the end, and one factor can then serve the path
    is_large = not is_sparse and n_rows > 100 * n_variables and problem.columns.size > 2**18
    is_single_precision = similar.was_single_precision if similar else False
    single = None
    if (
        not problem.likelihood.is_quadratic
        and (is_single_precision or not similar)
        and problem.columns.size > 2**11
    ):
        single = problem.columns.astype(np.float32)
        # Single precision is twice as fast, but its Newton steps need good conditioning.
        if not (is_sparse or is_single_precision) and n_rows > 12 * n_variables:
            is_single_precision = np.linalg.eigvalsh(single @ single.T)[0] > 1e-3 * n_rows
    if single is not None and (is_single_precision or is_sparse):
        longest = np.sqrt(np.einsum("ij,ij->i", single, single).max()) if is_sparse else 0.0
        problem = problem._replace(single_columns=single, longest_column=1.01 * float(longest))
    most = max(min(_RUN_CELLS // n_rows, _RUN_CELLS // n_variables**2), 1)
    # A missed variable has its whole run done again, so runs on a working set are short.
    length = 9 if is_sparse else min(most, 100 if similar else 25 if is_large else 50)
    if problem.likelihood.is_quadratic:  # one Hessian serves every λ
        length = 17 if is_sparse else max(_RUN_CELLS // n_rows, 1)

    runs: list[Run] = []
    coef = np.empty((lambdas.size, n_variables))
    score = start
    if is_sparse:
        slope = slope_sizes_at(problem, start) if slope is None else slope
        score = slope / np.maximum(problem.terms[L1], 1e-30)
    for first in range(0, lambdas.size, length):
        steps = slice(first, first + length)
        if is_sparse:
            run, score = _on_working_set(problem, lambdas[steps], start[None], score, tolerance)
        elif similar:
            guess = np.clip(similar.coef[steps], problem.terms[LOWER], problem.terms[UPPER])
            borrowed = None if similar.hessians is None else similar.hessians[steps]
            run = newton_run(problem, lambdas[steps], guess, tolerance, borrowed)
        else:
            run = newton_run(problem, lambdas[steps], start[None], tolerance)
        is_hasty = not is_sparse and (similar or problem.single_columns is not None)
        if is_hasty and not (run.violation <= tolerance).all():  # once more, with no short cuts
            run = newton_run(
                problem._replace(single_columns=None), lambdas[steps], start[None], tolerance
            )
        if is_sparse or similar or lambdas.size * n_variables**2 > _RUN_CELLS:
            run.hessians = None
        coef[steps] = run.coef
        runs.append(run)
        run.coef, start = coef[steps], run.coef[-1]

    kept = [
        np.broadcast_to(run.hessians, (len(run.coef), n_variables, n_variables))
        for run in runs
        if run.hessians is not None
    ]
    return NewtonPath(
        coef,
        np.concatenate([run.multipliers for run in runs]),
        np.concatenate([run.violation for run in runs]),
        np.concatenate([run.is_diverging for run in runs]),
        np.ascontiguousarray(np.concatenate(kept)) if len(kept) == len(runs) else None,
        bool(is_single_precision),
    )


def _feasible(problem: Problem, start: Floats) -> Floats:
    """The nearest point within the bounds and the limits."""
    start = np.clip(start, problem.terms[LOWER], problem.terms[UPPER])
    rows, low, high = problem.limits
    if ((low <= rows @ start) & (rows @ start <= high)).all():
        return start
    involved = _whole_groups(problem, np.asarray(rows.any(axis=0)))
    part, size = restricted(problem, involved), involved.size
    start[involved] = solve_run(
        np.eye(size)[None],
        np.zeros((1, size)),
        start[None, involved].copy(),
        np.zeros(1),
        part.terms,
        part.groups,
        part.limits,
        np.zeros((1, low.size)),
        1e-11 * problem.scale,
        False,
    )[0]
    return start


def slope_sizes_at(problem: Problem, x: Floats) -> Floats:
    """How hard each variable at zero pulls against its kink: it enters once that exceeds λ L1."""
    residual = problem.likelihood.residual(x[None, x != 0] @ problem.columns[x != 0])
    return _slope_sizes(problem, problem.columns, residual, np.empty((1, 0)))[0]


def _slope_sizes(
    problem: Problem, columns: Floats, residual: Floats, multipliers: Floats
) -> Floats:
    descent = residual.astype(columns.dtype, copy=False) @ columns.T
    if multipliers.size:
        descent -= multipliers @ problem.limits.rows
    if problem.groups.size:
        norms = np.sqrt(np.add.reduceat(descent**2, problem.groups[:-1], axis=1))
        return np.repeat(norms, np.diff(problem.groups), axis=1)
    for blocked, side in (
        (problem.terms[LOWER] >= 0, np.maximum),
        (problem.terms[UPPER] <= 0, np.minimum),
    ):
        if blocked.any():
            descent[:, blocked] = side(descent[:, blocked], 0)
    return np.abs(descent, out=descent)


def _on_working_set(
    problem: Problem, lambdas: Floats, guess: Floats, score: Floats, tolerance: float
) -> tuple[Run, Floats]:
    """Solve a run on the variables that score highest, adding any that were missed until none is.

    Also return the scores for the next run: each slope over its kink, carried forward.
    """
    kinks = np.maximum(problem.terms[L1], 1e-30)
    is_working = guess.any(axis=0) | (problem.terms[L1] == 0) & (
        problem.terms[LOWER] < problem.terms[UPPER]
    )
    n_extra = 50
    if problem.groups.size and problem.likelihood.is_quadratic:  # idle groups then cost little
        n_extra = min(150 * kinks.size // problem.groups.size, MAX_WORKING // 4)
    while True:
        score[is_working] = -np.inf
        cut = max(score.size - n_extra, 0)
        # Ties come along, so that of two identical columns the first is always on offer.
        lowest = max(np.partition(score, cut)[cut], 0.0)
        is_working |= score > lowest * (1 - 1e-5)
        is_working[np.argmax(score)] = True
        working = _whole_groups(problem, is_working)
        part = restricted(problem, working)
        run = newton_run(part, lambdas, guess[:, working], tolerance)
        guess = np.zeros((lambdas.size, kinks.size))
        guess[:, working] = run.coef
        slopes, missed, excess = _check(problem, part, working, run, lambdas, kinks)
        if excess.max(initial=0.0) <= tolerance:
            run.coef, run.violation = (
                guess,
                np.maximum(run.violation, excess.max(axis=1, initial=0.0)),
            )
            now, before = (slopes[k] / kinks / max(lambdas[k], 1e-300) for k in (-1, 0))
            return run, np.maximum(now, 1.6 * now - 0.6 * before)
        is_working[working] = True
        score = slopes[np.flatnonzero(excess.max(axis=1) > tolerance)[-1]] / kinks
        worst = excess.max(axis=0)
        n_extra = min(15 + int(np.count_nonzero(worst > 0)), working.size + 70)
        is_working[missed[np.argmax(worst)]] = True


@np.errstate(over="ignore")  # a slope too large for single precision counts as near
def _check(
    problem: Problem, part: Problem, working: Ints, run: Run, lambdas: Floats, kinks: Floats
) -> tuple[Floats, Ints, Floats]:
    """Every variable's slope; those outside the working set that may enter; and by how much.

    Most are far from entering, which single precision shows at half the cost. Its rounding error
    has a known bound, and the variables within that of their kink are worked again exactly.
    """
    residual = problem.likelihood.residual(run.coef @ part.columns)
    single = problem.single_columns
    if single is None or problem.groups.size or run.multipliers.size:
        single, slack = problem.columns, np.zeros((lambdas.size, 1))
    else:
        slack = (
            1.2e-7
            * (residual.shape[1] + 2)
            * problem.longest_column
            * np.linalg.norm(residual, axis=1, keepdims=True)
        )
    slopes = _slope_sizes(problem, single, residual, run.multipliers)
    is_near = _may_enter(slopes.astype(np.float32, copy=False), slack[:, 0], lambdas, kinks)
    is_near[working] = False
    near = np.flatnonzero(is_near)
    exact = slopes[:, near]
    if single is not problem.columns:
        exact = _slope_sizes(
            problem._replace(terms=problem.terms[:, near]),
            problem.columns[near],
            residual,
            run.multipliers,
        )
    return slopes, near, (exact - lambdas[:, None] * kinks[near]) / problem.scale


@compiled
def _may_enter(slopes: Floats, slack: Floats, lambdas: Floats, kinks: Floats) -> Bools:
    is_near = np.zeros(kinks.size, dtype=np.bool_)
    for k in range(lambdas.size):
        for j in range(kinks.size):
            is_near[j] |= (slopes[k, j] + slack[k]) * (1 + 1e-6) > lambdas[k] * kinks[j]
    return is_near


def _whole_groups(problem: Problem, is_chosen: Bools) -> Ints:
    if problem.groups.size:
        by_group = np.logical_or.reduceat(is_chosen, problem.groups[:-1])
        is_chosen = np.repeat(by_group, np.diff(problem.groups))
    return np.flatnonzero(is_chosen)


def restricted(problem: Problem, chosen: Ints) -> Problem:
    if chosen.size > MAX_WORKING:
        raise InputError(
            f"This penalty would keep more than {MAX_WORKING:,} terms in play at once, "
            f"which is too "
            "many for this outcome or these constraints. Use a larger λ, or fewer predictors."
        )
    groups = problem.groups
    if groups.size:
        groups = np.append(np.flatnonzero(np.isin(chosen, groups)), chosen.size)
    rows, low, high = problem.limits
    return problem._replace(
        columns=problem.columns[chosen],
        terms=np.ascontiguousarray(problem.terms[:, chosen]),
        groups=groups,
        single_columns=None,
        limits=Limits(np.ascontiguousarray(rows[:, chosen]), low, high),
    )
