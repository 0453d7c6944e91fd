"""The group lasso on a Gram matrix:  minimise  xᵀHx/2 − targetᵀx + λ Σ_g w_g ‖x_g‖.

A sweep of block descent decides which groups are nonzero. On those the objective is smooth, and
Newton's method finishes them.
"""

import numpy as np

from penreg_core.common import Floats, Ints
from penreg_core.solvers.compiled import compiled, compiled_part
from penreg_core.solvers.groups.group_factor import (
    Factor,
    clear,
    factor_arrays,
    factor_in,
    newton_direction,
)
from penreg_core.solvers.linalg.cholesky import add_multiple, copy_into, dot
from penreg_core.solvers.penalty_terms import L1, group_gain, worst_gain

MAX_ROUNDS = 300


@compiled_part
def _sweep(
    gram: Floats,
    groups: Ints,
    weights: Floats,
    x: Floats,
    descent: Floats,
    tolerance: float,
    only_zero: bool,
) -> None:
    """A proximal step on each group, at a curvature that no direction within it exceeds."""
    for g in range(groups.size - 1):
        start, end = groups[g], groups[g + 1]
        if only_zero and dot(x[start:end], x[start:end]) > 0.0:
            continue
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


@compiled_part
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


@compiled_part
def _newton_step(
    factor: Factor,
    gram: Floats,
    groups: Ints,
    weights: Floats,
    x: Floats,
    descent: Floats,
    tolerance: float,
) -> bool:
    """Return whether a group was dropped because the step would have carried it past zero."""
    direction = np.empty(x.size)
    newton_direction(factor, gram, groups, weights, x, descent, tolerance, direction)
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


@compiled_part
def solve_groups(
    factor: Factor,
    gram: Floats,
    target: Floats,
    terms: Floats,
    groups: Ints,
    strength: float,
    tolerance: float,
    x: Floats,
) -> None:
    descent, weights = np.empty(x.size), np.empty(x.size)
    for j in range(x.size):
        weights[j] = strength * terms[L1, j]
    best, idle_rounds, is_quick = np.inf, 0, True
    for turn in range(MAX_ROUNDS):
        if turn == 0 or not is_quick:  # otherwise the steps have kept it up to date
            copy_into(descent, target)
            for j in range(x.size):
                if x[j] != 0.0:
                    add_multiple(descent, -x[j], gram[j])
        worst = worst_gain(terms, groups, x, descent, strength, strength)
        idle_rounds = 0 if worst < best or worst > 100 * tolerance else idle_rounds + 1
        if worst <= tolerance or idle_rounds > 3:
            break
        is_quick, best = worst < 0.5 * best, min(best, worst)
        if idle_rounds or turn % 8 == 7:
            clear(factor)
        _sweep(gram, groups, weights, x, descent, tolerance, is_quick)
        while _newton_step(factor, gram, groups, weights, x, descent, tolerance):
            pass


@compiled_part
def _extrapolate(coef: Floats, lambdas: Floats, k: int, groups: Ints) -> None:
    """A first guess at row k, by a line or parabola through the rows before it."""
    copy_into(coef[k], coef[k - 1])
    if k < 2 or not 0 < lambdas[k - 1] - lambdas[k] < 1.5 * (lambdas[k - 2] - lambdas[k - 1]):
        return
    near, before = lambdas[k] - lambdas[k - 1], lambdas[k - 1] - lambdas[k - 2]
    for g in range(groups.size - 1):
        start, end = groups[g], groups[g + 1]
        last, earlier, guess = coef[k - 1, start:end], coef[k - 2, start:end], coef[k, start:end]
        if dot(last, earlier) <= 0.0:
            continue
        is_curved = k > 2 and dot(earlier, coef[k - 3, start:end]) > 0.0
        for j in range(guess.size):
            slope = (last[j] - earlier[j]) / before
            guess[j] += slope * near
            if is_curved:
                older = (earlier[j] - coef[k - 3, start + j]) / (lambdas[k - 2] - lambdas[k - 3])
                guess[j] += (
                    (slope - older) / (lambdas[k - 1] - lambdas[k - 3]) * near * (near + before)
                )
        if dot(guess, last) <= 0.0:
            copy_into(guess, last)


@compiled
def group_lasso_each(
    grams: Floats,
    targets: Floats,
    lambdas: Floats,
    terms: Floats,
    groups: Ints,
    tolerance: float,
    starts: Floats,
    chained: bool,
) -> Floats:
    """One Gram matrix for each λ, or for all. If `chained`, one target and start serve all."""
    coef, factor = starts.copy(), factor_in(factor_arrays(1, starts.shape[1], groups.size - 1), 0)
    for k in range(lambdas.size):
        if chained and k > 0:
            _extrapolate(coef, lambdas, k, groups)
        if k < len(grams):
            clear(factor)
        gram, target = grams[min(k, len(grams) - 1)], targets[0 if chained else k]
        solve_groups(factor, gram, target, terms, groups, lambdas[k], tolerance, coef[k])
    return coef
