"""A primal active-set method for a sequence of elastic-net problems.

Step k minimises   q_k(b) + Σ_j factors_j (l1_k |b_j| + l2_k b_j² / 2),   where q_k is either

    bᵀ matrix b / 2 − targetᵀb                        (Gram form), or
    Σ_i row_weights_ki (target − matrixᵀb)_i² / 2     (column form: matrix[j] is column j).

With the nonzero coefficients and their signs fixed, that is a linear system. Each move goes
towards its solution and stops where a coefficient reaches zero, so the objective never rises
and the method ends at the exact optimum.

Rank loss needs no special case. The factor is of the Hessian plus a tiny ridge, so a column
that depends on the active ones gives a long step along the null direction, which ends when
another coefficient reaches zero. Gradients are those of the true problem, so the ridge leaves
no trace in the answer.

A new l2 changes the whole factor. A large one is kept as a preconditioner for as long as that
is cheaper than factorising again.
"""

from typing import NamedTuple

import numpy as np

from penreg_core.common import Floats, Ints
from penreg_core.solvers import cholesky
from penreg_core.solvers.cholesky import add_multiple, copy_into, dot
from penreg_core.solvers.compiled import compiled

DAMPING = 1e-12
DEPENDENT = 1e-9  # share of a column's variance left once the active columns have had theirs
MAX_IDLE_ROUNDS = 4
SMALL_FACTOR = 40


class _State(NamedTuple):
    matrix: Floats
    target: Floats
    is_gram: bool
    factors: Floats
    row_weights: Floats  # those of the current step
    coef: Floats
    descent: Floats  # minus the gradient of q
    sign: Floats  # zero for an inactive column
    active: Ints
    cross: Floats  # lower triangle of the active columns' cross-products
    factor: Floats
    factored_l2: Floats  # one number: the l2 for which `factor` holds
    iterations: Ints  # one number: those that a stale factor has cost in this step
    work: Floats


@compiled
def _update_descent(state: _State, size: int) -> None:
    remainder = state.descent if state.is_gram else np.empty(state.target.size)
    copy_into(remainder, state.target)
    for i in range(size):
        column = state.active[i]
        add_multiple(remainder, -state.coef[column], state.matrix[column])
    if not state.is_gram:
        for i in range(remainder.size):
            remainder[i] *= state.row_weights[i]
        for column in range(state.coef.size):
            state.descent[column] = dot(state.matrix[column], remainder)


@compiled
def _update_cross(state: _State, size: int) -> None:
    """Recompute the active cross-products, after the row weights have changed."""
    scaled = np.empty((size, state.target.size))
    roots = np.sqrt(state.row_weights)
    for i in range(size):
        column = state.matrix[state.active[i]]
        for row in range(roots.size):
            scaled[i, row] = column[row] * roots[row]
    products = np.dot(scaled, scaled.T)
    for i in range(size):
        copy_into(state.cross[i, : i + 1], products[i])


@compiled
def _refactor(state: _State, size: int, l2: float) -> None:
    state.factored_l2[0] = l2
    if size == 0:
        return
    shift = np.empty(size)
    for i in range(size):
        shift[i] = DAMPING * state.cross[i, i] + l2 * state.factors[state.active[i]]
    cholesky.factorise(state.factor, state.cross, shift)


@compiled
def _enter(state: _State, size: int, column: int, sign: float, force: bool) -> int:
    """Activate a column, unless it depends on the active ones and is not forced."""
    state.active[size] = column
    products = state.cross[size, : size + 1]
    if state.is_gram:
        for i in range(size + 1):
            products[i] = state.matrix[column, state.active[i]]
    else:
        weighted = np.empty(state.target.size)
        for row in range(weighted.size):
            weighted[row] = state.matrix[column, row] * state.row_weights[row]
        for i in range(size + 1):
            products[i] = dot(weighted, state.matrix[state.active[i]])
    projection = state.work[:size]
    copy_into(projection, products)
    cholesky.forward_solve(state.factor, size, projection)
    variance = products[size]
    pivot = variance + state.factored_l2[0] * state.factors[column] - dot(projection, projection)
    if pivot <= DEPENDENT * variance and not force:
        return size
    for i in range(size):
        state.factor[i, size] = projection[i]
    state.factor[size, size] = np.sqrt(max(pivot, 0.0) + DAMPING * variance)
    state.sign[column] = sign
    return size + 1


@compiled
def _leave(state: _State, size: int, position: int) -> int:
    column = state.active[position]
    state.coef[column] = 0.0
    state.sign[column] = 0.0
    cholesky.delete(state.factor, size, position)
    for i in range(position, size - 1):
        state.active[i] = state.active[i + 1]
        copy_into(state.cross[i, :position], state.cross[i + 1])
        copy_into(state.cross[i, position : i + 1], state.cross[i + 1, position + 1 :])
    return size - 1


@compiled
def _imbalance(state: _State, size: int, l1: float, l2: float, out: Floats) -> float:
    """Write the active columns' optimality residuals to `out`; return the largest."""
    largest = 0.0
    for i in range(size):
        column = state.active[i]
        pull = state.factors[column] * (l1 * state.sign[column] + l2 * state.coef[column])
        out[i] = state.descent[column] - pull
        largest = max(largest, abs(out[i]))
    return largest


@compiled
def _newton_direction(
    state: _State, size: int, imbalance: Floats, l2: float, tolerance: float
) -> Floats:
    direction = state.work[:size]
    if l2 == state.factored_l2[0]:
        copy_into(direction, imbalance)
        cholesky.solve(state.factor, size, direction)
    else:
        excess = np.empty(size)
        for i in range(size):
            excess[i] = (state.factored_l2[0] - l2) * state.factors[state.active[i]]
        goal = tolerance
        if state.iterations[0] == 0:  # a rough first direction is enough: the signs may change
            goal = max(goal, 1e-3 * np.sqrt(dot(imbalance[:size], imbalance)))
        state.iterations[0] += cholesky.solve_shifted(
            state.factor, excess, imbalance, goal, direction
        )
    return direction


@compiled
def _descend(state: _State, size: int, imbalance: Floats, l2: float, tolerance: float) -> int:
    """Move to the optimum for the current signs, dropping columns that reach zero on the way."""
    while size > 0:
        direction = _newton_direction(state, size, imbalance, l2, tolerance)
        length, blocker = 1.0, -1
        for i in range(size):
            column = state.active[i]
            if direction[i] * state.sign[column] < 0.0:
                reach = abs(state.coef[column] / direction[i])
                if reach < length:
                    length, blocker = reach, i
        for i in range(size):
            state.coef[state.active[i]] += length * direction[i]
        if blocker < 0:
            break
        for i in range(size - 1):
            imbalance[i] = (1.0 - length) * imbalance[i + (i >= blocker)]
        size = _leave(state, size, blocker)
    return size


@compiled
def _settle(state: _State, size: int, l1: float, l2: float, tolerance: float) -> int:
    """Solve one step. Return the number of active columns, or -1 if they outgrow the factor."""
    imbalance = np.empty(state.active.size)
    idle_rounds = 0
    for _ in range(100 + 20 * state.active.size):
        _imbalance(state, size, l1, l2, imbalance)
        newcomers = np.empty(size, dtype=np.intp)
        n_newcomers = 0
        for i in range(size):
            if state.coef[state.active[i]] == 0.0:
                newcomers[n_newcomers] = state.active[i]
                n_newcomers += 1
        size = _descend(state, size, imbalance, l2, tolerance)
        idle_rounds += 1
        for i in range(n_newcomers):
            if state.coef[newcomers[i]] != 0.0:
                idle_rounds = 0
        _update_descent(state, size)
        residual = _imbalance(state, size, l1, l2, imbalance)
        if idle_rounds > MAX_IDLE_ROUNDS:
            break  # only rounding error is left to chase
        # A copy of an active column shares its residual, which is no reason to enter.
        threshold = tolerance + 2.0 * residual
        settled_size = size
        for column in range(state.coef.size):
            slope = state.descent[column]
            if state.sign[column] == 0.0 and abs(slope) - l1 * state.factors[column] > threshold:
                if size == state.active.size:
                    return -1
                size = _enter(state, size, column, np.sign(slope), size == settled_size)
        if size == settled_size and residual <= tolerance:
            break
    return size


@compiled
def active_set_path(
    matrix: Floats,
    target: Floats,
    is_gram: bool,
    row_weights: Floats,
    l1: Floats,
    l2: Floats,
    factors: Floats,
    tolerance: Floats,
    start: Floats,
    capacity: int,
) -> tuple[Floats, Floats]:
    """Return the coefficients and minus the gradient of q, one row a step.

    `row_weights` has one row a step, or one for all steps. Fewer rows than steps come back if
    more than `capacity` columns would be active.
    """
    n_steps, n_features = l1.size, factors.size
    state = _State(
        matrix,
        target,
        is_gram,
        factors,
        row_weights[0].copy(),
        start.copy(),
        np.empty(n_features),
        np.zeros(n_features),
        np.empty(capacity, dtype=np.intp),
        np.empty((capacity, capacity)),
        np.empty((capacity, capacity)),
        l2[:1].copy(),
        np.zeros(1, dtype=np.intp),
        np.empty(capacity),
    )
    coef, descent = np.empty((n_steps, n_features)), np.empty((n_steps, n_features))
    size = n_steps * 0  # a literal zero would have every helper compiled a second time
    for column in range(n_features):
        if start[column] != 0.0:
            if size == capacity:
                return coef[:0], descent[:0]
            size = _enter(state, size, column, np.sign(start[column]), size >= 0)
    _update_descent(state, size)

    for step in range(n_steps):
        reweighted = step > 0 and row_weights.shape[0] > 1
        if reweighted:
            copy_into(state.row_weights, row_weights[step])
            _update_descent(state, size)
            if size > 0:
                _update_cross(state, size)
        stale = l2[step] != state.factored_l2[0]
        costly = size < SMALL_FACTOR or state.iterations[0] * 20 > size
        if reweighted or (stale and (costly or l2[step] < 0.5 * l2[step - 1])):
            _refactor(state, size, l2[step])
        state.iterations[0] = 0
        if step > 1:
            # Admit the columns whose slack is on course to run out: it saves a round.
            for column in range(n_features):
                if state.sign[column] == 0.0 and size < capacity:
                    slope = descent[step - 1, column]
                    slack = l1[step - 1] * factors[column] - abs(slope)
                    before = l1[step - 2] * factors[column] - abs(descent[step - 2, column])
                    if slope != 0.0 and tolerance[step] < slack < 0.9 * (before - slack):
                        size = _enter(state, size, column, np.sign(slope), size < 0)
        size = _settle(state, size, l1[step], l2[step], tolerance[step])
        if size < 0:
            return coef[:step], descent[:step]
        copy_into(coef[step], state.coef)
        copy_into(descent[step], state.descent)
    return coef, descent
