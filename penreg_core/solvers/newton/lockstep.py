"""Paths followed down λ together, to give first guesses that are nearly always already exact.

Each lane keeps a Hessian and its factor for as long as they serve. What that quadratic model missed
at the last few λ is extrapolated to the next, so one or two passes settle a step. A lane moves on
as soon as its next correction should suffice: nothing here is certified.
"""

from collections.abc import Iterator, Sequence
from itertools import count
from typing import Any, NamedTuple

import numpy as np

from penreg_core.common import Bools, Floats, Ints, Progress, no_progress
from penreg_core.solvers.compiled import compiled, compiled_leaf, compiled_part, merged
from penreg_core.solvers.groups.group_factor import clear, factor_arrays, factor_in
from penreg_core.solvers.groups.group_newton import solve_groups
from penreg_core.solvers.least_squares.active_set import (
    State,
    is_too_stale,
    settle,
    start_from,
    state_in,
    update_descent,
)
from penreg_core.solvers.linalg.cholesky import add_multiple, copy_into, dot
from penreg_core.solvers.newton.lanes import FoldSet, Lanes, Own
from penreg_core.solvers.newton.proximal_newton import Problem
from penreg_core.solvers.penalty_terms import (
    CONCAVITY,
    L1,
    L2,
    LOWER,
    NO_GROUPS,
    UPPER,
    is_concave,
    kinks_of,
    worst_gain,
)
from penreg_core.solvers.working_set import Run, Sparse, working_set_paths

_GOAL = 3e-8  # of the violation
_POINTS = 3  # extrapolated from
_MOST_TRIES = 40
_LONGEST_MOVE = 2.0  # of a coefficient in one solve, unless another is larger already
_LARGEST_NORM = 12.0  # of a concave fit that is worth following
_RUN_LENGTH = 10
_PASSES_TO_A_REPORT = 8
_MOST_SHARED = 700  # variables
_MOST_OWN_CELLS = 30_000_000
# A lane's whole numbers, and its gauges.
_STEP, _LAST, _TRIES, _KNOWN, _SIZE, _NEEDS, _WAS_CUT = range(7)
_VIOLATION, _CONTRACTION, _DEBT, _GOAL_IN_UNITS = range(4)
_NOTHING, _HESSIAN, _FACTOR = range(3)


class _Lane(NamedTuple):
    state: State
    status: Ints
    has_ridge: float
    groups: Ints
    number: int


def suits_lockstep(folds: FoldSet, is_sparse: bool, has_groups: bool = False) -> bool:
    (n_columns, n_rows), n_classes = folds.columns.shape, folds.likelihood.n_classes
    if not is_sparse or shares_columns(folds):
        return n_columns * n_classes <= _MOST_SHARED
    own_cells = len(folds.held_out) * n_rows * min(n_columns, n_rows)
    return own_cells <= _MOST_OWN_CELLS and n_classes == 1 and not has_groups


def shares_columns(folds: FoldSet) -> bool:
    """Otherwise each fit has a working set of its own."""
    n_columns, n_rows = folds.columns.shape
    return n_columns <= min(max(n_rows / 2, 60), _MOST_SHARED)


@np.errstate(all="ignore")  # a lane that overflows ends there
def in_lockstep(
    folds: FoldSet,
    problem: Problem,
    terms: Floats,
    lambdas: Floats,
    start: Floats,
    turns: Floats | None = None,
    progress: Progress = no_progress,
) -> list[Sparse]:
    """`terms` has a matrix for each fit, in place of the problem's own, and `lambdas` decrease.

    A path may end early. `progress` is told zero every few passes, so that it can stop the work.
    """
    n_fits, n_rows = len(terms), folds.columns.shape[1]
    starts = np.clip(start, terms[:, LOWER], terms[:, UPPER])

    def goals_at(slopes: Floats) -> Floats:
        return _GOAL * np.maximum(np.abs(slopes).max(axis=1), 1e-4 * folds.likelihood.curvature)

    if shares_columns(folds) or not terms[:, L1].any():
        shared = folds.shared.for_path(problem.columns, turns)
        goals = goals_at(shared.descent(starts))
        paths = _follow(shared, terms, [lambdas] * n_fits, starts, goals, progress, problem.groups)
        return [Sparse(np.arange(start.size), path) for path in paths]

    used = np.flatnonzero(start)
    eta = np.tile(start[used] @ folds.columns[used], (n_fits, 1))
    residual = folds.likelihood.reweighted(folds.weights).residual(eta)
    goals = goals_at(slopes := folds.slopes(residual, np.arange(n_fits)))
    likelihoods = [folds.likelihood.reweighted(each[None]) for each in folds.weights]

    def solve(runs: list[Run]) -> Iterator[tuple[Floats, Floats]]:
        fits = np.array([run.path for run in runs])
        lanes = Own(folds, fits, [run.working for run in runs])
        own = np.zeros((fits.size, terms.shape[1], lanes.columns.shape[1]))  # the padding is pinned
        first = np.zeros(lanes.columns.shape[:2])
        for k, run in enumerate(runs):
            own[k, :, : run.working.size] = terms[run.path][:, run.working]
            first[k, : run.working.size] = run.start
        paths = _follow(
            lanes, own, [lambdas[run.steps] for run in runs], first, goals[fits], progress
        )
        residuals = np.zeros((fits.size, _RUN_LENGTH, n_rows))
        for fit, path, columns, residual in zip(fits, paths, lanes.columns, residuals, strict=True):
            if len(path):
                residual[: len(path)] = likelihoods[fit].residual(path @ columns)
        residuals = residuals[:, : max(1, *map(len, paths))]
        found = folds.slopes(residuals.reshape(-1, n_rows), fits, is_rough=True)
        for run, path, part in zip(runs, paths, np.split(found, fits.size), strict=True):
            yield path[:, : run.working.size], part

    kinks, tolerance = np.array(list(map(kinks_of, terms))), np.full(lambdas.size, goals.min())
    return working_set_paths(
        solve, starts, slopes, kinks, lambdas, tolerance, _RUN_LENGTH, lambda kept: 25 + kept // 8
    )


def _follow(
    lanes: Lanes,
    terms: Floats,
    grids: Sequence[Floats],
    starts: Floats,
    goals: Floats,
    progress: Progress,
    groups: Ints = NO_GROUPS,
) -> list[Floats]:
    n_lanes, width = starts.shape
    lambdas = np.zeros((n_lanes, max(map(len, grids))))
    status, gauges = np.zeros((n_lanes, 7), dtype=np.intp), np.zeros((n_lanes, 4))
    for k, grid in enumerate(grids):
        lambdas[k, : grid.size], status[k, _LAST] = grid, grid.size
    status[:, _NEEDS], gauges[:, _GOAL_IN_UNITS], gauges[:, _CONTRACTION] = _HESSIAN, goals, 0.1
    found, hessians = np.empty((*lambdas.shape, width)), np.empty((n_lanes, width, width))
    # For each lane: its state's arrays, its target, two spare rows, and the points it has passed.
    by_column = np.zeros((n_lanes, 9 + 2 * _POINTS, width))
    by_column[:, 0] = starts
    states = (
        by_column,
        np.empty((n_lanes, width), dtype=np.bool_),
        np.empty((n_lanes, 2, width, width)),
        np.empty((n_lanes, 9, width + 2)),
        np.empty((n_lanes, 3, width + 2), dtype=np.intp),
    )
    # With None, numba leaves the group solver out, and a first fit waits less for the compiler.
    factors = factor_arrays(n_lanes, width, groups.size - 1) if groups.size else None
    coef, has_ridge, needs = by_column[:, 0], float(terms[:, L2].any()), status[:, _NEEDS]
    n_running, n_needing, is_rough = n_lanes, n_lanes, not is_concave(terms[0])
    passes = count(1)
    while n_running:
        if next(passes) % _PASSES_TO_A_REPORT == 0:
            progress(0.0)
        descent = lanes.descent(coef)
        if n_needing:
            wanted = np.flatnonzero(needs)
            hessians[wanted], needs[wanted] = lanes.hessians(wanted, is_rough), _FACTOR
        n_running, n_needing, is_rough = _advance(
            descent,
            hessians,
            terms,
            lambdas,
            has_ridge,
            lanes.hessian_cost,
            status,
            gauges,
            found,
            groups,
            factors,
            *states,
        )
    return [path[:done] for path, done in zip(found, status[:, _STEP], strict=True)]


@compiled
def _advance(
    descent: Floats,
    hessians: Floats,
    terms: Floats,
    lambdas: Floats,
    has_ridge: float,
    hessian_cost: float,
    status: Ints,
    gauges: Floats,
    found: Floats,
    groups: Ints,
    factors: Any,
    by_column: Floats,
    is_active: Bools,
    squares: Floats,
    work: Floats,
    numbers: Ints,
) -> tuple[int, int, bool]:
    """Use one pass. Return how many lanes go on, how many need a Hessian, and if rough ones do."""
    # A concave path can branch, so the other lanes, which see its held-out rows, get no say in it.
    n_running, n_needing, debt, is_alone = 0, 0, 0.0, terms.shape[1] > CONCAVITY
    for k in range(len(status)):
        if status[k, _STEP] < status[k, _LAST]:
            own = by_column[k]
            state = state_in(
                hessians[k],
                own[6],
                k >= 0,
                terms[k],
                own[7:9],
                own[:6],
                is_active[k],
                squares[k],
                work[k],
                numbers[k],
            )
            lane = _Lane(state, status[k], has_ridge, groups, k)
            _step(lane, factors, descent[k], own[9:], lambdas[k], gauges[k], found[k])
        if status[k, _STEP] < status[k, _LAST]:
            n_running, debt = n_running + 1, debt + gauges[k, _DEBT]
            if is_alone and gauges[k, _DEBT] > 3.0:
                status[k, _NEEDS] = _HESSIAN
            n_needing += status[k, _NEEDS] == _HESSIAN
        else:
            status[k, _NEEDS] = _NOTHING
    if is_alone or debt <= hessian_cost * n_running:
        return n_running, n_needing, False
    for k in range(len(status)):
        status[k, _NEEDS] = _HESSIAN if status[k, _STEP] < status[k, _LAST] else _NOTHING
    return n_running, n_running, n_needing == 0


@merged
def _step(
    lane: _Lane,
    factors: Any,
    descent: Floats,
    passed: Floats,
    lambdas: Floats,
    gauges: Floats,
    found: Floats,
) -> None:
    """Correct the lane's point. If that should settle this λ, go on to predict the next."""
    state, status, has_ridge = lane.state, lane.status, lane.has_ridge
    strength, goal = lambdas[status[_STEP]], gauges[_GOAL_IN_UNITS]
    violation = worst_gain(state.terms, lane.groups, state.coef, descent, strength, strength)
    is_fresh, status[_NEEDS] = status[_NEEDS] == _FACTOR, _NOTHING
    if status[_TRIES]:
        contraction = violation / gauges[_VIOLATION]
        if violation > 10 * goal:
            # A fresh Hessian gains over two digits a pass. Any shortfall is a debt.
            gauges[_DEBT] += min(max(1 + np.log10(contraction) / 2.5, 0.0), 1.0)
        if contraction > 0.3 and violation > 100 * goal and not is_fresh:
            status[_NEEDS] = _HESSIAN
        gauges[_CONTRACTION] = max(contraction, 0.7 * gauges[_CONTRACTION], 0.005)
    gauges[_VIOLATION] = violation
    status[_TRIES] += 1
    has_run_away = len(state.terms) > CONCAVITY and dot(state.coef, state.coef) > _LARGEST_NORM**2
    if status[_TRIES] > _MOST_TRIES or violation == np.inf or has_run_away:
        status[_LAST] = status[_STEP]
        return

    is_settled = violation * min(gauges[_CONTRACTION], 1.0) <= goal
    if is_settled:
        for i in range(len(passed) - 1, 1, -1):
            copy_into(passed[i], passed[i - 2])
        copy_into(passed[0], state.coef)
        copy_into(passed[1], descent)
    if is_fresh:
        state.target[:] = 0.0
        gauges[_DEBT] = 0.0
        _restart(lane, factors, state.coef, strength)
    _aim(state, descent)
    is_corrected = violation > goal / 3
    if is_corrected and not _move(lane, factors, strength, goal):
        return
    if not is_settled:
        return

    copy_into(found[status[_STEP]], state.coef)
    is_smooth = status[_TRIES] < 6 and not status[_WAS_CUT]
    status[_KNOWN] = min(status[_KNOWN] + 1, _POINTS) if is_smooth else 1
    status[_STEP], status[_TRIES] = status[_STEP] + 1, 0
    gauges[_CONTRACTION] += 0.002
    while status[_STEP] < status[_LAST] and not is_corrected:  # a concave fit often stays put
        strength = lambdas[status[_STEP]]
        if worst_gain(state.terms, lane.groups, state.coef, descent, strength, strength) > goal / 3:
            break
        copy_into(found[status[_STEP]], state.coef)
        status[_STEP], status[_KNOWN] = status[_STEP] + 1, 1
    if status[_STEP] < status[_LAST]:
        strength = lambdas[status[_STEP]]
        if strength < 0.5 * lambdas[status[_STEP] - 1]:
            status[_KNOWN] = 1
        _extrapolate(
            state, passed, lambdas[status[_STEP] - status[_KNOWN] : status[_STEP] + 1], descent
        )
        _aim(state, descent)
        if has_ridge and is_too_stale(state, status[_SIZE], strength):
            # Not `refactor`, which needs a Hessian that is exactly positive definite.
            _restart(lane, factors, state.coef, strength)
        _move(lane, factors, strength, goal)


@compiled_part
def _restart(lane: _Lane, factors: Any, start: Floats, strength: float) -> None:
    if factors is None:
        lane.status[_SIZE] = start_from(lane.state, start, strength, strength * lane.has_ridge)
    else:
        copy_into(lane.state.coef, start)
        clear(factor_in(factors, lane.number))
        update_descent(lane.state)


@compiled_part
def _move(lane: _Lane, factors: Any, strength: float, goal: float) -> bool:
    """To the model's optimum, or only towards it where the loss is too flat to trust that."""
    state = lane.state
    before, longest, limit = state.row_work, 0.0, _LONGEST_MOVE
    copy_into(before, state.coef)
    if factors is None:
        lane.status[_SIZE] = settle(
            state, lane.status[_SIZE], strength, strength * lane.has_ridge, goal / 100
        )
    else:
        factor, groups = factor_in(factors, lane.number), lane.groups
        solve_groups(
            factor, state.matrix, state.target, state.terms, groups, strength, goal / 4, state.coef
        )
        update_descent(state)
    for j in range(before.size):
        longest = max(longest, abs(state.coef[j] - before[j]))
        limit = max(limit, abs(before[j]))
    if longest <= limit:
        return True
    for j in range(before.size):
        before[j] += (state.coef[j] - before[j]) * limit / longest
    _restart(lane, factors, before, strength)
    lane.status[_WAS_CUT] = 1
    return False


@compiled_leaf
def _aim(state: State, descent: Floats) -> None:
    """Tilt the quadratic model, so that this is minus its gradient at the lane's point."""
    for j in range(descent.size):
        state.target[j] += descent[j] - state.descent[j]
        state.descent[j] = descent[j]


@compiled_leaf
def _extrapolate(state: State, passed: Floats, lambdas: Floats, descent: Floats) -> None:
    """Write the descent that the passed points, by a polynomial in λ, imply at the lane's point."""
    n_points, gap = lambdas.size - 1, state.work[0, : descent.size]
    for j in range(descent.size):
        descent[j], gap[j] = 0.0, -state.coef[j]
    for i in range(n_points):
        weight = 1.0
        for other in range(n_points):
            if other != i:
                weight *= (lambdas[-1] - lambdas[other]) / (lambdas[i] - lambdas[other])
        add_multiple(gap, weight, passed[2 * (n_points - 1 - i)])
        add_multiple(descent, weight, passed[2 * (n_points - 1 - i) + 1])
    for j in range(gap.size):
        if gap[j] != 0.0:
            add_multiple(descent, gap[j], state.matrix[j])
