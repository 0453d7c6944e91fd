"""A whole path by proximal Newton: run by run, on a working set if most variables are zero."""

from functools import partial
from typing import NamedTuple

import numpy as np

from penreg_core.common import Bools, Floats, Ints
from penreg_core.errors import InputError
from penreg_core.solvers.newton.proximal_newton import Problem, Solved, newton_run
from penreg_core.solvers.newton.subproblem import Limits, solve_run
from penreg_core.solvers.penalty_terms import L1, LOWER, UPPER, kinks_of
from penreg_core.solvers.working_set import Run, whole_groups, working_set_paths

TOLERANCE = 8e-8
MAX_WORKING = 4000
RUN_CELLS = 2**22


class NewtonPath(NamedTuple):
    coef: Floats
    multipliers: Floats
    violation: Floats
    is_diverging: Bools
    hessians: Floats | None  # for each λ, where similar problems would gain by borrowing them
    was_single_precision: bool = False  # whether single precision served for the first steps

    def take(self, steps: slice | Ints) -> NewtonPath:
        return NewtonPath(
            self.coef[steps],
            self.multipliers[steps],
            self.violation[steps],
            self.is_diverging[steps],
            None,
        )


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
    if is_sparse:
        return _on_working_sets(problem, lambdas, start, tolerance, slope)
    is_large = n_rows > 100 * n_variables and problem.columns.size > 2**18
    is_single_precision = similar.was_single_precision if similar else False
    if (
        not problem.likelihood.is_quadratic
        and (is_single_precision or not similar)
        and problem.columns.size > 2**11
        and n_rows > 12 * n_variables
    ):
        single = problem.columns.astype(np.float32)
        # Single precision is twice as fast, but its Newton steps need good conditioning.
        if is_single_precision or np.linalg.eigvalsh(single @ single.T)[0] > 1e-3 * n_rows:
            problem, is_single_precision = problem._replace(single_columns=single), True
    most = max(min(RUN_CELLS // n_rows, RUN_CELLS // n_variables**2), 1)
    length = min(most, 100 if similar else 25 if is_large else 50)
    if problem.likelihood.is_quadratic:  # one Hessian serves every λ
        length = max(RUN_CELLS // n_rows, 1)

    runs: list[Solved] = []
    coef = np.empty((lambdas.size, n_variables))
    for first in range(0, lambdas.size, length):
        steps = slice(first, first + length)
        if similar:
            guess = np.clip(similar.coef[steps], problem.terms[LOWER], problem.terms[UPPER])
            borrowed = None if similar.hessians is None else similar.hessians[steps]
            run = newton_run(problem, lambdas[steps], guess, tolerance, borrowed)
        else:
            run = newton_run(problem, lambdas[steps], start[None], tolerance)
        is_hasty = similar or problem.single_columns is not None
        if is_hasty and not (run.violation <= tolerance).all():  # once more, with no short cuts
            run = newton_run(
                problem._replace(single_columns=None), lambdas[steps], start[None], tolerance
            )
        if similar or lambdas.size * n_variables**2 > RUN_CELLS:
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
    involved = whole_groups(problem.groups, np.asarray(rows.any(axis=0)))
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
    return slope_sizes(problem, residual, np.empty((1, 0)))[0]


def slope_sizes(problem: Problem, residual: Floats, multipliers: Floats) -> Floats:
    descent = residual @ problem.columns.T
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


def _on_working_sets(
    problem: Problem, lambdas: Floats, start: Floats, tolerance: float, slope: Floats | None
) -> NewtonPath:
    size, kinks = lambdas.size, kinks_of(problem.terms)
    multipliers = np.zeros((size, problem.limits.low.size))
    violation, is_diverging = np.empty(size), np.zeros(size, dtype=bool)

    def solve(run: Run) -> tuple[Floats, Floats]:
        part, own = restricted(problem, run.working), lambdas[run.steps]
        guess = run.start[None]
        if run.tried:
            rows = np.arange(own.size).clip(max=len(run.tried.coef) - 1)
            guess = run.tried.dense(kinks.size)[rows[:, None], run.working]
        solved = newton_run(part, own, guess, tolerance)
        residual = problem.likelihood.residual(solved.coef @ part.columns)
        slopes = slope_sizes(problem, residual, solved.multipliers)
        outside = kinks.copy()
        outside[run.working] = np.inf
        with np.errstate(invalid="ignore"):  # an infinite kink at λ = 0
            excess = np.fmax.reduce(slopes - own[:, None] * outside, axis=1) / problem.scale
        violation[run.steps] = np.fmax(solved.violation, excess)
        multipliers[run.steps], is_diverging[run.steps] = solved.multipliers, solved.is_diverging
        return solved.coef, slopes

    length, n_extra = 9, 50
    if problem.likelihood.is_quadratic:  # one Hessian serves every λ, and idle groups cost little
        length = 17
        if problem.groups.size:
            n_extra = min(150 * kinks.size // problem.groups.size, MAX_WORKING // 4)
    if slope is None:
        slope = slope_sizes_at(problem, start)
    (path,) = working_set_paths(
        partial(map, solve),
        start[None],
        slope[None],
        kinks[None],
        lambdas,
        np.full(size, tolerance * problem.scale),
        length,
        lambda _: n_extra,
        problem.groups,
    )
    return NewtonPath(path.dense(kinks.size), multipliers, violation, is_diverging, None)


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
