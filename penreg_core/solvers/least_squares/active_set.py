"""A primal active-set method for a sequence of problems with piecewise quadratic penalties.

Step k minimises   q_k(b) + the penalty that `terms` describes at l1_k and l2_k,   where q_k is

    bᵀ matrix b / 2 − targetᵀb                        (Gram form), or
    Σ_i row_weights_ki (target − matrixᵀb)_i² / 2     (column form: matrix[j] is column j).

A coefficient either rests at a knot (zero, ±σ or a bound) or is active, on a piece between two.
With the pieces fixed, the problem is a linear system. Each move goes towards its solution and
stops where a coefficient reaches a knot, so the objective never rises and the method ends at the
exact optimum.

Rank loss needs no special case. The factor is of the Hessian plus a tiny ridge, so a column
that depends on the active ones gives a long step along the null direction, which ends when
another coefficient reaches a knot. Gradients are those of the true problem, so the ridge leaves
no trace in the answer.

A new l2 changes the whole factor. A large one is kept as a preconditioner for as long as that
is cheaper than factorising again.
"""

from typing import NamedTuple

import numpy as np

from penreg_core.common import Bools, Floats, Ints
from penreg_core.solvers.compiled import compiled, compiled_leaf
from penreg_core.solvers.linalg import cholesky
from penreg_core.solvers.linalg.cholesky import add_multiple, copy_into, dot
from penreg_core.solvers.penalty_terms import L1, L2, LOWER, SIGMA, UPPER, gain, ridge_pull

DAMPING = 1e-12
DEPENDENT = 1e-9  # share of a column's variance left once the active columns have had theirs
MAX_IDLE_ROUNDS = 4
SMALL_FACTOR = 40


class _State(NamedTuple):
    matrix: Floats
    target: Floats
    is_gram: bool
    terms: Floats
    row_weights: Floats  # those of the current step
    coef: Floats
    descent: Floats  # minus the gradient of q
    piece: Floats  # rows: an active column's lowest and highest value, and its L2 there
    is_active: Bools
    active: Ints
    cross: Floats  # lower triangle of the active columns' cross-products
    factor: Floats
    factored_l2: Floats  # one number: the l2 for which `factor` holds
    iterations: Ints  # one number: those that a stale factor has cost in this step
    work: Floats  # rows: a direction, the imbalance, newcomers' knots, and five for a stale factor
    row_work: Floats
    newcomers: Ints


@compiled_leaf
def _update_descent(state: _State) -> None:
    remainder = state.descent if state.is_gram else state.row_work
    copy_into(remainder, state.target)
    for column in range(state.coef.size):
        if state.coef[column] != 0.0:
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
        shift[i] = DAMPING * state.cross[i, i] + l2 * state.piece[2, state.active[i]]
    cholesky.factorise(state.factor, state.cross, shift)


@compiled_leaf
def _find_piece(state: _State, column: int, heading: float) -> None:
    """The piece that the column is on, or moves onto from a knot."""
    x, sigma = state.coef[column], state.terms[SIGMA, column]
    low, high = state.terms[LOWER, column], state.terms[UPPER, column]
    for knot in (-sigma, 0.0 if state.terms[L1, column] > 0.0 else sigma, sigma):
        if knot > x or (knot == x and heading < 0.0):
            high = min(high, knot)
        else:
            low = max(low, knot)
    state.piece[0, column], state.piece[1, column] = low, high
    state.piece[2, column] = state.terms[L2, column] if -sigma <= low and high <= sigma else 0.0


@compiled_leaf
def _enter(state: _State, size: int, column: int, heading: float, force: bool) -> int:
    """Activate a column, unless it depends on the active ones and is not forced."""
    _find_piece(state, column, heading)
    state.active[size] = column
    products = state.cross[size, : size + 1]
    if state.is_gram:
        for i in range(size + 1):
            products[i] = state.matrix[column, state.active[i]]
    else:
        weighted = state.row_work
        for row in range(weighted.size):
            weighted[row] = state.matrix[column, row] * state.row_weights[row]
        for i in range(size + 1):
            products[i] = dot(weighted, state.matrix[state.active[i]])
    projection = state.work[0, :size]
    copy_into(projection, products)
    variance = abs(products[size])
    diagonal = variance + state.factored_l2[0] * state.piece[2, column]
    pivot = cholesky.append(state.factor, size, projection, diagonal, DAMPING * variance)
    if pivot <= DEPENDENT * variance and not force:
        return size
    state.is_active[column] = True
    return size + 1


@compiled_leaf
def _leave(state: _State, size: int, position: int) -> int:
    state.is_active[state.active[position]] = False
    cholesky.delete(state.factor, size, position)
    for i in range(position, size - 1):
        state.active[i] = state.active[i + 1]
        copy_into(state.cross[i, :position], state.cross[i + 1])
        copy_into(state.cross[i, position : i + 1], state.cross[i + 1, position + 1 :])
    return size - 1


@compiled_leaf
def _imbalance(state: _State, size: int, l1: float, l2: float, out: Floats) -> float:
    """Write the active columns' optimality residuals to `out`; return the largest."""
    largest = 0.0
    for i in range(size):
        column = state.active[i]
        kink = l1 * state.terms[L1, column]
        pull = kink if state.piece[0, column] >= 0.0 else -kink
        pull += ridge_pull(state.terms, column, state.coef[column], l2)
        out[i] = state.descent[column] - pull
        largest = max(largest, abs(out[i]))
    return largest


@compiled_leaf
def _newton_direction(
    state: _State, size: int, imbalance: Floats, l2: float, tolerance: float, direction: Floats
) -> None:
    if l2 == state.factored_l2[0]:
        copy_into(direction, imbalance)
        cholesky.solve(state.factor, size, direction)
    else:
        excess = state.work[3, :size]
        for i in range(size):
            excess[i] = (state.factored_l2[0] - l2) * state.piece[2, state.active[i]]
        goal = tolerance
        if state.iterations[0] == 0:  # a rough first direction is enough: the signs may change
            goal = max(goal, 1e-3 * np.sqrt(dot(imbalance[:size], imbalance)))
        state.iterations[0] += cholesky.solve_shifted(
            state.factor, excess, imbalance, goal, direction, state.work[4:]
        )


@compiled_leaf
def _descend(state: _State, size: int, imbalance: Floats, l2: float, tolerance: float) -> int:
    """Move to the optimum for the current pieces, dropping columns that reach a knot."""
    while size > 0:
        direction = state.work[0, :size]
        _newton_direction(state, size, imbalance, l2, tolerance, direction)
        length, blocker, knot = 1.0, -1, 0.0
        for i in range(size):
            column = state.active[i]
            end = state.piece[1 if direction[i] > 0.0 else 0, column]
            room = abs(end - state.coef[column])
            if room < length * abs(direction[i]):
                length, blocker, knot = room / abs(direction[i]), i, end
        for i in range(size):
            column = state.active[i]
            moved = state.coef[column] + length * direction[i]
            state.coef[column] = min(max(moved, state.piece[0, column]), state.piece[1, column])
        if blocker < 0:
            break
        state.coef[state.active[blocker]] = knot
        for i in range(size - 1):
            imbalance[i] = (1.0 - length) * imbalance[i + (i >= blocker)]
        size = _leave(state, size, blocker)
    return size


@compiled_leaf
def _settle(state: _State, size: int, l1: float, l2: float, tolerance: float) -> int:
    """Solve one step. Return the number of active columns, or -1 if they outgrow the factor."""
    imbalance, newcomers, knots = state.work[1], state.newcomers, state.work[2]
    idle_rounds = 0
    for _ in range(100 + 20 * state.active.size):
        _imbalance(state, size, l1, l2, imbalance)
        n_newcomers = 0
        for i in range(size):
            column = state.active[i]
            if not state.piece[0, column] < state.coef[column] < state.piece[1, column]:
                newcomers[n_newcomers], knots[n_newcomers] = column, state.coef[column]
                n_newcomers += 1
        size = _descend(state, size, imbalance, l2, tolerance)
        idle_rounds += 1
        for i in range(n_newcomers):
            if state.coef[newcomers[i]] != knots[i]:
                idle_rounds = 0
        _update_descent(state)
        residual = _imbalance(state, size, l1, l2, imbalance)
        if idle_rounds > MAX_IDLE_ROUNDS:
            break  # only rounding error is left to chase
        # A copy of an active column shares its residual, which is no reason to enter.
        threshold = tolerance + 2.0 * residual
        settled_size = size
        for column in range(state.coef.size):
            if not state.is_active[column]:
                rate = gain(state.terms, column, state.coef[column], state.descent[column], l1, l2)
                if abs(rate) > threshold:
                    if size == state.active.size:
                        return -1
                    size = _enter(state, size, column, rate, size == settled_size)
        if size == settled_size and residual <= tolerance:
            break
    return size


@compiled
def _new_state(
    matrix: Floats, target: Floats, is_gram: bool, terms: Floats, row_weights: Floats, capacity: int
) -> _State:
    n_features = terms.shape[1]
    return _State(
        matrix,
        target,
        is_gram,
        terms,
        row_weights,
        coef=np.empty(n_features),
        descent=np.empty(n_features),
        piece=np.empty((3, n_features)),
        is_active=np.empty(n_features, dtype=np.bool_),
        active=np.empty(capacity, dtype=np.intp),
        cross=np.empty((capacity, capacity)),
        factor=np.empty((capacity, capacity)),
        factored_l2=np.empty(1),
        iterations=np.zeros(1, dtype=np.intp),
        work=np.empty((8, capacity)),
        row_work=np.empty(target.size),
        newcomers=np.empty(capacity, dtype=np.intp),
    )


@compiled_leaf
def _start_from(state: _State, start: Floats, l2: float) -> int:
    """Activate the columns that are between knots. Return how many, or -1 if too many."""
    copy_into(state.coef, start)
    state.factored_l2[0] = l2
    size = start.size * 0  # a literal zero would have every helper compiled a second time
    for column in range(start.size):
        state.is_active[column] = False
        _find_piece(state, column, 1.0)
        if state.piece[0, column] < start[column] < state.piece[1, column]:
            if size == state.active.size:
                return -1
            size = _enter(state, size, column, 1.0, size >= 0)
    _update_descent(state)
    return size


@compiled
def active_set_each(
    grams: Floats, targets: Floats, lambdas: Floats, terms: Floats, tolerance: float, starts: Floats
) -> Floats:
    """Problems in Gram form that share only their terms. There may be one Gram matrix for all."""
    width = terms.shape[1]
    state = _new_state(
        np.empty((width, width)), np.empty(width), width >= 0, terms, np.empty(0), width
    )
    coef = np.empty(starts.shape)
    for k in range(lambdas.size):
        if k < len(grams):
            copy_into(state.matrix.reshape(-1), grams[k].reshape(-1))
        copy_into(state.target, targets[k])
        _settle(state, _start_from(state, starts[k], lambdas[k]), lambdas[k], lambdas[k], tolerance)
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
    state = _new_state(matrix, target, is_gram, terms, row_weights[0].copy(), capacity)
    coef, descent = np.empty((n_steps, n_features)), np.empty((n_steps, n_features))
    size = _start_from(state, start, l2[0])
    if size < 0:
        return coef[:0], descent[:0]

    for step in range(n_steps):
        reweighted = step > 0 and row_weights.shape[0] > 1
        if reweighted:
            copy_into(state.row_weights, row_weights[step])
            _update_descent(state)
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
                if not state.is_active[column] and size < capacity:
                    slope = descent[step - 1, column]
                    slack = l1[step - 1] * terms[L1, column] - abs(slope)
                    before = l1[step - 2] * terms[L1, column] - abs(descent[step - 2, column])
                    is_due = tolerance[step] < slack < 0.9 * (before - slack)
                    if is_due and slope != 0.0 and terms[LOWER, column] < terms[UPPER, column]:
                        size = _enter(state, size, column, slope, size < 0)
        size = _settle(state, size, l1[step], l2[step], tolerance[step])
        if size < 0:
            return coef[:step], descent[:step]
        copy_into(coef[step], state.coef)
        copy_into(descent[step], state.descent)
    return coef, descent
