"""Sequences of problems for the active-set method, which share its state."""

import numpy as np

from penreg_core.common import Floats
from penreg_core.solvers.compiled import compiled
from penreg_core.solvers.least_squares.active_set import (
    activate,
    is_too_stale,
    new_state,
    refactor,
    settle,
    start_from,
    update_cross,
    update_descent,
)
from penreg_core.solvers.linalg.cholesky import copy_into
from penreg_core.solvers.penalty_terms import CONCAVITY, L1, LOWER, UPPER


@compiled
def active_set_each(
    grams: Floats, targets: Floats, lambdas: Floats, terms: Floats, tolerance: float, starts: Floats
) -> Floats:
    """Problems in Gram form that share only their terms. There may be one Gram matrix for all."""
    width = terms.shape[1]
    state = new_state(np.empty((width, width)), np.empty(width), width >= 0, terms, width)
    coef = np.empty(starts.shape)
    for k in range(lambdas.size):
        if k < len(grams):
            copy_into(state.matrix.reshape(-1), grams[k].reshape(-1))
        copy_into(state.target, targets[k])
        settle(
            state,
            start_from(state, starts[k], lambdas[k], lambdas[k]),
            lambdas[k],
            lambdas[k],
            tolerance,
        )
        copy_into(coef[k], state.coef)
    return coef


@compiled
def active_set_path(
    matrix: Floats,
    target: Floats,
    is_gram: bool,
    row_weights: Floats,
    l1: Floats,
    l2: Floats,
    terms: Floats,
    tolerance: Floats,
    start: Floats,
    capacity: int,
) -> tuple[Floats, Floats]:
    """Return the coefficients and minus the gradient of q, one row a step.

    `row_weights` has one row a step, or one for all steps. Fewer rows than steps come back if
    more than `capacity` columns would be active.
    """
    n_steps, n_features = l1.size, start.size
    state = new_state(matrix, target, is_gram, terms, capacity)
    if not is_gram:
        copy_into(state.row_weights, row_weights[0])
    coef, descent = np.empty((n_steps, n_features)), np.empty((n_steps, n_features))
    size = start_from(state, start, l1[0], l2[0])
    if size < 0:
        return coef[:0], descent[:0]

    for step in range(n_steps):
        reweighted = step > 0 and row_weights.shape[0] > 1
        if reweighted:
            copy_into(state.row_weights, row_weights[step])
            update_descent(state)
            if size > 0:
                update_cross(state, size)
        is_due = reweighted or (step > 0 and l2[step] < 0.5 * l2[step - 1])
        if is_too_stale(state, size, l2[step]) or is_due:
            refactor(state, size, l2[step])
        if step > 1 and len(terms) <= CONCAVITY:
            # Admit the columns whose slack is on course to run out: it saves a round.
            for column in range(n_features):
                if not state.is_active[column] and size < capacity:
                    slope = descent[step - 1, column]
                    slack = l1[step - 1] * terms[L1, column] - abs(slope)
                    before = l1[step - 2] * terms[L1, column] - abs(descent[step - 2, column])
                    is_due = tolerance[step] < slack < 0.9 * (before - slack)
                    if is_due and slope != 0.0 and terms[LOWER, column] < terms[UPPER, column]:
                        size = activate(state, size, column, slope, size < 0)
        size = settle(state, size, l1[step], l2[step], tolerance[step])
        if size < 0:
            return coef[:step], descent[:step]
        copy_into(coef[step], state.coef)
        copy_into(descent[step], state.descent)
    return coef, descent
