"""The group lasso on a Gram matrix:  minimise  xᵀHx/2 − targetᵀx + λ Σ_g w_g ‖x_g‖.

A sweep of block descent decides which groups are nonzero. On those the objective is smooth, and
Newton's method finishes them.
"""

import numpy as np

from penreg_core.common import Floats, Ints
from penreg_core.solvers import cholesky
from penreg_core.solvers.active_set import DAMPING
from penreg_core.solvers.cholesky import add_multiple, copy_into, dot
from penreg_core.solvers.compiled import compiled
from penreg_core.solvers.terms import L1, group_gain, worst_gain

MAX_ROUNDS = 300


@compiled
def _sweep(
    gram: Floats, groups: Ints, weights: Floats, x: Floats, descent: Floats, tolerance: float
) -> None:
    """A proximal step on each group, at a curvature that no direction within it exceeds."""
    for g in range(groups.size - 1):
        start, end = groups[g], groups[g + 1]
        if group_gain(x[start:end], descent[start:end], weights[start]) <= tolerance:
            continue
        curvature, length = 1e-300, 0.0
        for j in range(start, end):
            row = 0.0
            for k in range(start, end):
                row += abs(gram[j, k])
            curvature = max(curvature, row)
        moved = np.empty(end - start)
        for j in range(start, end):
            moved[j - start] = x[j] + descent[j] / curvature
            length += moved[j - start] ** 2
        shrink = max(1.0 - weights[start] / (curvature * np.sqrt(length) + 1e-300), 0.0)
        for j in range(start, end):
            add_multiple(descent, x[j] - shrink * moved[j - start], gram[j])
            x[j] = shrink * moved[j - start]


@compiled
def _newton_direction(
    gram: Floats, groups: Ints, weights: Floats, x: Floats, descent: Floats
) -> Floats:
    active, factor = np.empty(x.size, dtype=np.intp), np.empty((x.size, x.size))
    step, row = np.empty(x.size), np.empty(x.size)
    size = x.size * 0
    for g in range(groups.size - 1):
        start, end = groups[g], groups[g + 1]
        norm = np.sqrt(dot(x[start:end], x[start:end]))
        if norm == 0.0 and weights[start] > 0.0:
            continue
        bend = weights[start] / norm if norm > 0.0 else 0.0
        for j in range(start, end):
            active[size] = j
            for i in range(size + 1):
                row[i] = gram[j, active[i]]
                if active[i] >= start and bend > 0.0 and end - start > 1:
                    row[i] += bend * ((active[i] == j) - x[j] / norm * x[active[i]] / norm)
            step[size] = descent[j] - bend * x[j]
            cholesky.append(factor, size, row, row[size], DAMPING * abs(row[size]))
            size += 1
    cholesky.solve(factor, size, step)
    direction = np.zeros(x.size)
    for i in range(size):
        direction[active[i]] = step[i]
    return direction


@compiled
def _try_move(
    gram: Floats, groups: Ints, weights: Floats, x: Floats, descent: Floats, move: Floats
) -> bool:
    """Make the move if it lowers the objective. The change is summed without cancellation."""
    curved = np.zeros(x.size)
    for j in range(x.size):
        if move[j] != 0.0:
            add_multiple(curved, move[j], gram[j])
    change = 0.5 * dot(move, curved) - dot(move, descent)
    for g in range(groups.size - 1):
        before, after, growth = 0.0, 0.0, 0.0
        for j in range(groups[g], groups[g + 1]):
            before += x[j] ** 2
            after += (x[j] + move[j]) ** 2
            growth += move[j] * (2 * x[j] + move[j])
        if growth != 0.0:
            change += weights[groups[g]] * growth / (np.sqrt(before) + np.sqrt(after))
    if not change < 0.0:
        return False
    add_multiple(x, 1.0, move)
    add_multiple(descent, -1.0, curved)
    return True


@compiled
def _newton_step(gram: Floats, groups: Ints, weights: Floats, x: Floats, descent: Floats) -> bool:
    """Return whether a group was dropped because the step would have carried it past zero."""
    direction = _newton_direction(gram, groups, weights, x, descent)
    length, blocker = 1.0, -1
    for g in range(groups.size - 1):
        part = x[groups[g] : groups[g + 1]]
        inwards = -dot(part, direction[groups[g] : groups[g + 1]])
        if weights[groups[g]] > 0.0 and dot(part, part) < length * inwards:
            length, blocker = dot(part, part) / inwards, g
    move = np.empty(x.size)
    for trial in range(-1 if blocker >= 0 else 0, 40):
        for j in range(x.size):
            move[j] = length * direction[j]
        if trial < 0:
            for j in range(groups[blocker], groups[blocker + 1]):
                move[j] = -x[j]
        if _try_move(gram, groups, weights, x, descent, move):
            return trial < 0
        length *= 0.5 if trial >= 0 else 1.0
    return False


@compiled
def group_lasso(
    gram: Floats,
    target: Floats,
    terms: Floats,
    groups: Ints,
    strength: float,
    tolerance: float,
    start: Floats,
) -> Floats:
    x, descent, weights = start.copy(), np.empty(start.size), np.empty(start.size)
    for j in range(x.size):
        weights[j] = strength * terms[L1, j]
    best, idle_rounds = np.inf, 0
    for _ in range(MAX_ROUNDS):
        copy_into(descent, target)
        for j in range(x.size):
            if x[j] != 0.0:
                add_multiple(descent, -x[j], gram[j])
        worst = worst_gain(terms, groups, x, descent, strength, strength)
        idle_rounds = 0 if worst < best or worst > 100 * tolerance else idle_rounds + 1
        best = min(best, worst)
        if worst <= tolerance or idle_rounds > 3:
            break
        _sweep(gram, groups, weights, x, descent, tolerance)
        while _newton_step(gram, groups, weights, x, descent):
            pass
    return x
