"""Elastic-net paths in column form, solved on the few columns that can matter.

A run of steps is solved on a working set. One matrix product then checks every other column at
every step of the run, and the path resumes from the first step at which one was missed.
"""

import numpy as np

from penreg_core.common import Floats, Ints
from penreg_core.solvers.compiled import compiled
from penreg_core.solvers.least_squares.active_set import active_set_path
from penreg_core.solvers.least_squares.dual_newton import dual_newton_path
from penreg_core.solvers.penalty_terms import make_terms

RUN_LENGTH = 12


def column_form_path(
    columns: Floats,
    outcome: Floats,
    row_weights: Floats,
    l1: Floats,
    l2: Floats,
    factors: Floats,
    tolerance: Floats,
) -> tuple[Floats, Floats]:
    """Return the coefficients and minus the loss's gradient; see `active_set` for the problem."""
    n_features, n_rows = columns.shape
    n_steps = l1.size

    def weights_at(steps: slice) -> Floats:
        return row_weights[steps] if len(row_weights) > 1 else row_weights

    def solve(subset: Floats, steps: slice, subset_factors: Floats, start: Floats) -> Floats:
        return _solve_run(
            subset,
            outcome,
            weights_at(steps),
            l1[steps],
            l2[steps],
            subset_factors,
            tolerance[steps],
            start,
        )

    start = np.zeros(n_features)
    if n_features <= max(6 * n_rows, 200):
        coef = solve(columns, slice(None), factors, start)
        return coef, ((outcome - coef @ columns) * row_weights) @ columns.T

    coef, descent = np.zeros((n_steps, n_features)), np.empty((n_steps, n_features))
    slopes = columns @ (outcome * row_weights[0])
    kept = np.empty(0, dtype=np.intp)
    done = 0
    while done < n_steps:
        working = _choose(slopes, factors, kept, 2 * n_rows + kept.size + 1)
        steps = slice(done, min(done + RUN_LENGTH, n_steps))
        subset = columns[working]
        run = solve(subset, steps, factors[working], start[working])
        np.matmul((outcome - run @ subset) * weights_at(steps), columns.T, out=descent[steps])
        passed = _count_passing(descent[steps], working, l1[steps], factors, tolerance[steps])
        coef[done : done + passed, working] = run[:passed]
        done += passed
        if passed:
            start = coef[done - 1]
        slopes = descent[min(done, steps.stop - 1)]
        kept = np.flatnonzero(start) if passed else working
    return coef, descent


def _choose(slopes: Floats, factors: Floats, kept: Ints, n_extra: int) -> Ints:
    """The kept columns, and the `n_extra` others nearest to entering."""
    score = np.abs(slopes) / factors
    score[kept] = np.inf
    cut = max(score.size - kept.size - n_extra, 0)
    # Ties come along, so that of two identical columns the first is always on offer.
    lowest = np.partition(score, cut)[cut]
    return np.flatnonzero(score >= max(lowest * (1 - 1e-9), np.finfo(float).tiny))


@compiled
def _count_passing(
    descent: Floats, working: Ints, l1: Floats, factors: Floats, tolerance: Floats
) -> int:
    """How many leading steps have no violator outside the working set."""
    outside = factors.copy()
    for column in working:
        outside[column] = np.inf
    for step in range(l1.size):
        violators = 0
        for j in range(outside.size):
            violators += abs(descent[step, j]) - l1[step] * outside[j] > tolerance[step]
        if violators:
            return step
    return l1.size


def _solve_run(
    columns: Floats,
    outcome: Floats,
    row_weights: Floats,
    l1: Floats,
    l2: Floats,
    factors: Floats,
    tolerance: Floats,
    start: Floats,
) -> Floats:
    """The active-set method while its system is not much larger, then Newton on the residual."""
    n_features, n_rows = columns.shape
    # The residual form divides by l2, so a slight ridge stays with the active-set method.
    has_ridge = l2[-1] > 0 and l2[-1] * factors.min(initial=np.inf) > 1e-6
    capacity = n_features
    if has_ridge:
        # Over a long step many columns enter at once, which costs the residual form far less.
        share = 0.5 if (l2[1:] < 0.5 * l2[:-1]).any() else 1.5
        capacity = min(n_features, int(share * n_rows) + 16)
    elif not l2.any():
        capacity = min(n_features, 2 * n_rows + 16)
    terms = make_terms(factors, 1.0, 1.0, np.inf)
    coef, _ = active_set_path(
        columns, outcome, False, row_weights, l1, l2, terms, tolerance, start, capacity
    )
    done = len(coef)
    if done == l1.size:
        return coef
    start = coef[-1] if done else start
    if has_ridge:
        rest = dual_newton_path(
            columns, outcome, l1[done:], l2[done:], factors, tolerance[done:], start
        )
    else:
        rest = np.tile(start, (l1.size - done, 1))  # fails the optimality check, and is refused
    return np.vstack([coef, rest])
