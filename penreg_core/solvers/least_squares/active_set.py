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

Nor does a concave penalty: a column that would make the Hessian indefinite gives such a step
too. The objective still never rises, and the method ends at a stationary point.

A new l2 changes the whole factor. A large one is kept as a preconditioner for as long as that
is cheaper than factorising again.
"""

from typing import NamedTuple

import numpy as np

from penreg_core.common import Bools, Floats, Ints
from penreg_core.solvers.compiled import compiled_leaf, compiled_part
from penreg_core.solvers.linalg import cholesky
from penreg_core.solvers.linalg.cholesky import add_multiple, copy_into, dot
from penreg_core.solvers.penalty_terms import (
    CONCAVITY,
    L1,
    L2,
    LOWER,
    ONSET,
    SIGMA,
    UPPER,
    gain,
    smooth_pull,
)

DAMPING = 1e-12
DEPENDENT = 1e-9  # share of a column's variance left once the active columns have had theirs
MAX_IDLE_ROUNDS = 4
SMALL_FACTOR = 40


class State(NamedTuple):
    matrix: Floats
    target: Floats
    is_gram: bool
    terms: Floats
    row_weights: Floats  # those of the current step
    coef: Floats
    descent: Floats  # minus the gradient of q
    piece: (
        Floats  # rows: an active column's lowest and highest value, its L2 and its concavity there
    )
    is_active: Bools
    active: Ints
    cross: Floats  # lower triangle of the active columns' cross-products
    factor: Floats
    strengths: Floats  # the l1 of the pieces, and the l2 for which `factor` holds
    counts: Ints  # iterations that a stale factor has cost in this step; any indefinite column
    work: Floats  # rows: a direction, the imbalance, newcomers' knots, and five for a stale factor
    row_work: Floats
    newcomers: Ints


@compiled_leaf
def update_descent(state: State) -> None:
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


@compiled_part
def update_cross(state: State, size: int) -> None:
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


@compiled_part
def refactor(state: State, size: int, l2: float) -> None:
    state.strengths[1] = l2
    if size == 0:
        return
    shift = np.empty(size)
    for i in range(size):
        shift[i] = DAMPING * state.cross[i, i] + l2 * state.piece[2, state.active[i]]
    cholesky.factorise(state.factor, state.cross, shift)


@compiled_leaf
def _find_piece(state: State, column: int, heading: float) -> None:
    """The piece that the column is on, or moves onto from a knot."""
    terms, x = state.terms, state.coef[column]
    low, high, sigma = terms[LOWER, column], terms[UPPER, column], terms[SIGMA, column]
    inner, outer, concavity = sigma, sigma, 0.0
    if len(terms) > CONCAVITY and terms[L1, column] > 0.0:
        kink, concavity = state.strengths[0] * terms[L1, column], terms[CONCAVITY, column]
        inner = terms[ONSET, column] * kink
        outer = inner + kink / concavity
    for knot in (-outer, -inner, 0.0 if terms[L1, column] > 0.0 else inner, inner, outer):
        is_above = (knot > x) | ((knot == x) & (heading < 0.0))
        high, low = min(high, knot if is_above else high), max(low, low if is_above else knot)
    state.piece[0, column], state.piece[1, column] = low, high
    state.piece[2, column] = terms[L2, column] if -sigma <= low and high <= sigma else 0.0
    state.piece[3, column] = concavity if inner < max(-low, high) <= outer else 0.0


@compiled_leaf
def activate(state: State, size: int, column: int, heading: float, force: bool) -> int:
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
    diagonal = variance + state.strengths[1] * state.piece[2, column] - state.piece[3, column]
    pivot = cholesky.append(state.factor, size, projection, diagonal, DAMPING * variance)
    if pivot <= DEPENDENT * variance and not force:
        return size
    if pivot <= DEPENDENT * variance and len(state.terms) > CONCAVITY:
        state.counts[1] = column
    state.is_active[column] = True
    return size + 1


@compiled_leaf
def _leave(state: State, size: int, position: int) -> int:
    state.is_active[state.active[position]] = False
    cholesky.delete(state.factor, size, position)
    for i in range(position, size - 1):
        state.active[i] = state.active[i + 1]
        copy_into(state.cross[i, :position], state.cross[i + 1])
        copy_into(state.cross[i, position : i + 1], state.cross[i + 1, position + 1 :])
    return size - 1


@compiled_leaf
def _imbalance(state: State, size: int, l1: float, l2: float, out: Floats) -> float:
    """Write the active columns' optimality residuals to `out`; return the largest."""
    largest = 0.0
    for i in range(size):
        column = state.active[i]
        kink = l1 * state.terms[L1, column]
        pull = kink if state.piece[0, column] >= 0.0 else -kink
        pull += smooth_pull(state.terms, column, state.coef[column], l1, l2)
        out[i] = state.descent[column] - pull
        largest = max(largest, abs(out[i]))
    return largest


@compiled_leaf
def _newton_direction(
    state: State, size: int, imbalance: Floats, l2: float, tolerance: float, direction: Floats
) -> None:
    if l2 == state.strengths[1]:
        copy_into(direction, imbalance)
        cholesky.solve(state.factor, size, direction)
    else:
        excess = state.work[3, :size]
        for i in range(size):
            excess[i] = (state.strengths[1] - l2) * state.piece[2, state.active[i]]
        goal = tolerance
        if state.counts[0] == 0:  # a rough first direction is enough: the signs may change
            goal = max(goal, 1e-3 * np.sqrt(dot(imbalance[:size], imbalance)))
        state.counts[0] += cholesky.solve_shifted(
            state.factor, excess, imbalance, goal, direction, state.work[4:]
        )


@compiled_leaf
def _descend(state: State, size: int, imbalance: Floats, l2: float, tolerance: float) -> int:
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
def _move_knots(state: State, size: int, l1: float) -> int:
    """A concave penalty's knots move with l1. A column that one passes is factored afresh."""
    state.strengths[0] = l1
    for position in range(size - 1, -1, -1):
        column = state.active[position]
        before = state.piece[3, column]
        _find_piece(state, column, state.piece[0, column] + state.piece[1, column])
        if state.piece[3, column] != before:
            size = _leave(state, size, position)
            size = activate(state, size, column, state.coef[column], size < 0)
    return size


@compiled_leaf
def settle(state: State, size: int, l1: float, l2: float, tolerance: float) -> int:
    """Solve one step. Return the number of active columns, or -1 if they outgrow the factor."""
    imbalance, newcomers, knots = state.work[1], state.newcomers, state.work[2]
    idle_rounds, is_concave = 0, len(state.terms) > CONCAVITY
    if is_concave:
        size = _move_knots(state, size, l1)
    for _ in range(100 + (2 if is_concave else 20) * state.active.size):
        _imbalance(state, size, l1, l2, imbalance)
        n_newcomers = 0
        for i in range(size):
            column = state.active[i]
            if not state.piece[0, column] < state.coef[column] < state.piece[1, column]:
                newcomers[n_newcomers], knots[n_newcomers] = column, state.coef[column]
                n_newcomers += 1
        size = _descend(state, size, imbalance, l2, tolerance)
        for i in range(size if state.counts[1] >= 0 else 0):  # that column spoils the factor
            if state.active[i] == state.counts[1]:
                size = _leave(state, size, i)
                break
        idle_rounds, state.counts[1] = idle_rounds + 1, -1
        for i in range(n_newcomers):
            if state.coef[newcomers[i]] != knots[i]:
                idle_rounds = 0
        update_descent(state)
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
                    size = activate(state, size, column, rate, size == settled_size)
                    if state.counts[1] >= 0:
                        break
        if size == settled_size and residual <= tolerance:
            break
        if is_concave and size > settled_size:
            idle_rounds = 0  # its newcomers need not come from knots
    return size


@compiled_part
def state_in(
    matrix: Floats,
    target: Floats,
    is_gram: bool,
    terms: Floats,
    by_row: Floats,
    by_column: Floats,
    is_active: Bools,
    squares: Floats,
    work: Floats,
    numbers: Ints,
) -> State:
    """A state that lives in these arrays, which have the shapes that `new_state` gives them."""
    capacity = squares.shape[1]
    return State(
        matrix,
        target,
        is_gram,
        terms,
        row_weights=by_row[0],
        coef=by_column[0],
        descent=by_column[1],
        piece=by_column[2:],
        is_active=is_active,
        active=numbers[0, :capacity],
        cross=squares[0],
        factor=squares[1],
        strengths=work[8],
        counts=numbers[2],
        work=work[:8],
        row_work=by_row[1],
        newcomers=numbers[1],
    )


@compiled_part
def new_state(matrix: Floats, target: Floats, is_gram: bool, terms: Floats, capacity: int) -> State:
    n_features = terms.shape[1]
    return state_in(
        matrix,
        target,
        is_gram,
        terms,
        np.empty((2, target.size)),
        np.empty((6, n_features)),
        np.empty(n_features, dtype=np.bool_),
        np.empty((2, capacity, capacity)),
        np.empty((9, capacity + 2)),
        np.empty((3, capacity + 2), dtype=np.intp),
    )


@compiled_leaf
def is_too_stale(state: State, size: int, l2: float) -> bool:
    """Asked once a step: whether a factor for another l2 has come to cost more than a new one."""
    iterations, state.counts[0] = state.counts[0], 0
    is_costly = size < SMALL_FACTOR or iterations * 20 > size or l2 < 0.25 * state.strengths[1]
    return is_costly and l2 != state.strengths[1]


@compiled_leaf
def start_from(state: State, start: Floats, l1: float, l2: float) -> int:
    """Activate the columns that are between knots. Return how many, or -1 if too many."""
    copy_into(state.coef, start)
    state.strengths[0], state.strengths[1], state.counts[0], state.counts[1] = l1, l2, 0, -1
    size = start.size * 0  # a literal zero would have every helper compiled a second time
    for column in range(start.size):
        state.is_active[column] = False
        _find_piece(state, column, 1.0)
        if state.piece[0, column] < start[column] < state.piece[1, column]:
            if size == state.active.size:
                return -1
            size = activate(state, size, column, 1.0, len(state.terms) <= CONCAVITY)
    update_descent(state)
    return size
