"""From first guesses at a path to its certified fits, on the problem as it was posed."""

from bisect import bisect_left

import numpy as np

from penreg_core.common import Floats, Ints
from penreg_core.solvers.least_squares.column_form import column_form_path
from penreg_core.solvers.least_squares.quadratic import principal_axes
from penreg_core.solvers.newton.lanes import FoldSet
from penreg_core.solvers.newton.lockstep import in_lockstep
from penreg_core.solvers.newton.newton_path import (
    RUN_CELLS,
    TOLERANCE,
    NewtonPath,
    newton_path,
    restricted,
)
from penreg_core.solvers.newton.proximal_newton import Problem, newton_run
from penreg_core.solvers.penalty_terms import (
    L1,
    LOWER,
    UPPER,
    is_concave,
    tangent,
    violations,
)
from penreg_core.solvers.working_set import Sparse

_CHUNK_CELLS = 2**19
_MOST_REWEIGHTINGS = 300
_WIDEST_ETA = 30.0  # between ordinary patients; such ratios are as good as infinite


def finish_path(
    problem: Problem, lambdas: Floats, start: Floats, guess: Sparse, tolerance: float
) -> NewtonPath:
    """The guesses are for the leading λ. Any that miss the tolerance, and the rest, are solved."""
    size, known = lambdas.size, min(len(guess.coef), lambdas.size)
    path = NewtonPath(
        np.zeros((size, len(problem.columns))),
        np.zeros((size, problem.limits.low.size)),
        np.full(size, np.inf),
        np.zeros(size, dtype=bool),
        None,
    )
    if known:
        _check_and_polish(problem, lambdas[:known], guess, tolerance, path)

    def put(steps: slice, solved: NewtonPath) -> None:
        for part in ("coef", "multipliers", "violation", "is_diverging"):
            getattr(path, part)[steps] = getattr(solved, part)

    for k in np.flatnonzero(~(path.violation <= TOLERANCE)).tolist():
        before, rest = path.coef[k - 1] if k else start, slice(k + 1, size)
        if not is_concave(problem.terms):
            steps = slice(k, k + 1 if k < known else size)
            put(steps, newton_path(problem, lambdas[steps], before, tolerance=tolerance))
        else:
            put(slice(k, k + 1), _by_reweighting(problem, lambdas[k : k + 1], before, tolerance))
            if not path.violation[k] <= TOLERANCE:
                path.violation[k:] = np.inf
                break
            if problem.limits.low.size:
                continue
            if known <= k < size - 1:
                put(rest, concave_path(problem, lambdas[rest], path.coef[k], tolerance))
        if k >= known:
            break
    return path


@np.errstate(all="ignore")  # a guess that overflows shows as an infinite violation
def _check_and_polish(
    problem: Problem, lambdas: Floats, guess: Sparse, tolerance: float, path: NewtonPath
) -> None:
    """Writes into `path`. A near miss takes a Newton step or two on the variables in use."""
    support, terms, (width, n_rows) = guess.support, problem.terms, problem.columns.shape
    coef = np.clip(guess.coef[: lambdas.size], terms[LOWER, support], terms[UPPER, support])
    used = problem.columns if support.size == width else problem.columns[support]

    def check(steps: Ints) -> None:
        descent = problem.likelihood.residual(coef[steps] @ used) @ problem.columns.T
        own = Sparse(support, coef[steps]).dense(width)
        path.violation[steps] = (
            violations(terms, problem.groups, own, descent, lambdas[steps]) / problem.scale
        )

    for steps in _in_chunks(np.arange(lambdas.size), max(_CHUNK_CELLS // max(n_rows, width), 34)):
        check(steps)
    most = max(min(RUN_CELLS // n_rows, RUN_CELLS // width**2), 1)
    missed = np.flatnonzero(~(path.violation[: lambdas.size] <= tolerance))
    for steps in _in_chunks(missed, 9 if support.size < width else most):
        kept = np.flatnonzero(coef[steps].any(axis=0) | (support.size == width))
        if kept.size:
            part = restricted(problem, support[kept])
            guessed = np.ascontiguousarray(coef[steps][:, kept])
            solved = newton_run(part, lambdas[steps], guessed, tolerance)
            coef[steps[:, None], kept], path.violation[steps] = solved.coef, solved.violation
        if kept.size < width:
            check(steps)
    path.coef[: lambdas.size, support] = coef


def _in_chunks(steps: Ints, length: int) -> list[Ints]:
    return [steps[first : first + length] for first in range(0, steps.size, length)]


def concave_path(problem: Problem, lambdas: Floats, start: Floats, tolerance: float) -> NewtonPath:
    """Each fit starts from the one before, and the first from `start`."""
    likelihood, columns, terms = problem[:3]
    if problem.limits.low.size:
        guess = Sparse(np.empty(0, dtype=np.intp), np.empty((0, 0)))
    elif likelihood.is_quadratic:
        outcome = likelihood.residual(np.zeros(columns.shape[1]))
        weights, goals = np.ones((1, outcome.size)), np.full(lambdas.size, 1e-11 * problem.scale)
        coef, _ = column_form_path(
            columns,
            outcome,
            weights,
            lambdas,
            0 * lambdas,
            terms,
            goals,
            start.clip(terms[LOWER], terms[UPPER]),
        )
        guess = Sparse(np.arange(len(columns)), coef)
    else:
        (guess,) = in_lockstep(
            FoldSet.of_one(likelihood, columns), problem, terms[None], lambdas, start
        )
    return finish_path(problem, lambdas, start, guess, tolerance)


def _by_reweighting(problem: Problem, strength: Floats, x: Floats, tolerance: float) -> NewtonPath:
    """Slow but sure, for a concave penalty: no lasso that touches it raises the objective."""
    terms = tangent(problem.terms, x, strength[0])
    for _ in range(_MOST_REWEIGHTINGS):
        solved = newton_path(problem._replace(terms=terms), strength, x, tolerance=tolerance / 4)
        x, before = solved.coef[0], terms
        if _is_saturated(problem, x):
            return solved._replace(violation=np.full(1, np.inf))
        terms = tangent(problem.terms, x, strength[0])
        moved = strength[0] * np.abs(terms[L1] - before[L1]).max() / problem.scale
        if moved <= tolerance / 2 or not solved.violation[0] <= TOLERANCE:
            break
    return solved._replace(violation=solved.violation + moved)


def _is_saturated(problem: Problem, x: Floats) -> bool:
    if problem.likelihood.is_quadratic:
        return False
    eta = x[x != 0] @ problem.columns[x != 0]
    return not np.ptp(np.quantile(eta, [0.1, 0.9])) <= _WIDEST_ETA


def first_diverging(problem: Problem, coef: Floats, lambdas: Floats) -> int:
    """Where a concave path leaves the terms that separate the outcome with no penalty at all.

    As they run away the gradient vanishes, and so does the curvature.
    """

    def diverges(k: int) -> bool:
        terms, used = tangent(problem.terms, coef[k], lambdas[k]), np.flatnonzero(coef[k])
        eta = coef[k : k + 1, used] @ problem.columns[used]
        is_free = (terms[L1] == 0) & (terms[LOWER] < coef[k]) & (coef[k] < terms[UPPER])
        columns = problem.columns[is_free & ~problem.limits.rows.any(axis=0)]
        if np.ptp(eta) < 8 or not len(columns):
            return False
        spreads, directions = principal_axes(columns / np.sqrt(eta.size))
        columns = (directions[:, spreads > 1e-6] / spreads[spreads > 1e-6]).T @ columns
        (hessian,) = problem.likelihood.hessians(columns, eta)
        is_flat = np.linalg.eigvalsh(hessian)[0] < 5e-5 * problem.likelihood.curvature
        return bool(is_flat) or _is_saturated(problem, coef[k])

    if problem.likelihood.is_quadratic or not (lambdas.size and diverges(lambdas.size - 1)):
        return lambdas.size
    return bisect_left(range(lambdas.size), True, key=diverges)
