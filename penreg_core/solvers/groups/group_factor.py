"""Newton directions for the group lasso, from a Cholesky factor that is kept as long as it helps.

On the nonzero groups the Hessian is the Gram matrix plus, for each group, bend · (I − uuᵀ), where
u is the group's direction. Only those small blocks change from one step to the next, so an old
factor is a good preconditioner, and conjugate gradients never touch the Gram matrix.
"""

from typing import NamedTuple

import numpy as np

from penreg_core.common import Bools, Floats, Ints
from penreg_core.solvers.compiled import compiled, compiled_leaf, compiled_part
from penreg_core.solvers.least_squares.active_set import DAMPING
from penreg_core.solvers.linalg import cholesky
from penreg_core.solvers.linalg.cholesky import add_multiple, copy_into, dot

_SIZE, _GROUPS, _ITERATIONS = range(3)
_BEND, _UNIT = range(2)


class Factor(NamedTuple):
    upper: Floats
    counts: Ints  # variables, groups, and iterations since it was made
    members: Ints  # its groups, in order
    holds: Bools  # by group
    variables: Ints
    factored: Floats  # rows: each variable's bend and part of u, when its group was factored
    current: Floats  # the same, now
    work: Floats


@compiled
def factor_arrays(count: int, width: int, n_groups: int) -> tuple[np.ndarray, ...]:
    """Room for that many factors, which outlive a call."""
    return (
        np.empty((count, width, width)),
        np.zeros((count, 3 + n_groups + width), dtype=np.intp),
        np.zeros((count, n_groups), dtype=np.bool_),
        np.zeros((count, 10, width)),
    )


@compiled_part
def factor_in(arrays: tuple[np.ndarray, ...], k: int) -> Factor:
    numbers, holds, rows = arrays[1][k], arrays[2][k], arrays[3][k]
    members, variables = numbers[3 : 3 + holds.size], numbers[3 + holds.size :]
    return Factor(
        arrays[0][k], numbers[:3], members, holds, variables, rows[:2], rows[2:4], rows[4:]
    )


@compiled_leaf
def clear(factor: Factor) -> None:
    for k in range(3):
        factor.counts[k] = 0
    for g in range(factor.holds.size):
        factor.holds[g] = False


@compiled_leaf
def _match_groups(factor: Factor, gram: Floats, groups: Ints, weights: Floats, x: Floats) -> None:
    """Drop the groups that have become zero, and add those that have left it."""
    counts, current = factor.counts, factor.current
    kept, place = counts[_SIZE] * 0, counts[_SIZE] * 0
    for k in range(counts[_GROUPS]):
        g = factor.members[k]
        start, end = groups[g], groups[g + 1]
        if weights[start] > 0.0 and dot(x[start:end], x[start:end]) == 0.0:
            factor.holds[g] = False
            for _ in range(start, end):
                cholesky.delete(factor.upper, counts[_SIZE], place)
                counts[_SIZE] -= 1
        else:
            factor.members[kept], kept = g, kept + 1
            for j in range(start, end):
                factor.variables[place], place = j, place + 1
    counts[_GROUPS] = kept

    row = factor.work[0]
    for g in range(groups.size - 1):
        start, end = groups[g], groups[g + 1]
        norm = np.sqrt(dot(x[start:end], x[start:end]))
        for j in range(start, end):
            current[_BEND, j] = weights[start] / norm if norm > 0.0 and end - start > 1 else 0.0
            current[_UNIT, j] = x[j] / norm if norm > 0.0 else 0.0
        if factor.holds[g] or (norm == 0.0 and weights[start] > 0.0):
            continue
        factor.holds[g], factor.members[counts[_GROUPS]] = True, g
        counts[_GROUPS] += 1
        for j in range(start, end):
            size, bend, unit = counts[_SIZE], current[_BEND, j], current[_UNIT, j]
            factor.variables[size], factor.factored[_BEND, j], factor.factored[_UNIT, j] = (
                j,
                bend,
                unit,
            )
            for i in range(size + 1):
                row[i] = gram[j, factor.variables[i]]
            for k in range(start, j + 1):
                row[size - j + k] += bend * ((k == j) - unit * current[_UNIT, k])
            cholesky.append(factor.upper, size, row, row[size], DAMPING * abs(row[size]))
            counts[_SIZE] += 1


@compiled_leaf
def _add_change(factor: Factor, groups: Ints, vector: Floats, total: Floats) -> None:
    """Add (the Hessian minus the factored matrix) × vector to `total`."""
    place, old, new = 0, factor.factored, factor.current
    for k in range(factor.counts[_GROUPS]):
        start, end = groups[factor.members[k]], groups[factor.members[k] + 1]
        along_old, along_new = 0.0, 0.0
        for j in range(start, end):
            along_old += old[_UNIT, j] * vector[place + j - start]
            along_new += new[_UNIT, j] * vector[place + j - start]
        for j in range(start, end):
            total[place] += new[_BEND, j] * (vector[place] - along_new * new[_UNIT, j])
            total[place] -= old[_BEND, j] * (vector[place] - along_old * old[_UNIT, j])
            place += 1


@compiled_leaf
def newton_direction(
    factor: Factor,
    gram: Floats,
    groups: Ints,
    weights: Floats,
    x: Floats,
    descent: Floats,
    tolerance: float,
    direction: Floats,
) -> None:
    # Factorising costs about size/6 iterations, and the first iterations after it are few.
    if factor.counts[_ITERATIONS] > factor.counts[_SIZE] // 5:
        clear(factor)
    _match_groups(factor, gram, groups, weights, x)
    size, work = factor.counts[_SIZE], factor.work
    residual, solved, search = work[0, :size], work[1, :size], work[2, :size]
    image, curved, step = work[3, :size], work[4, :size], work[5, :size]
    for i in range(size):
        j = factor.variables[i]
        residual[i] = descent[j] - weights[j] * factor.current[_UNIT, j]
        search[i], image[i], step[i] = 0.0, 0.0, 0.0
    # Newton's own error is about the square of the residual, so more digits would be wasted.
    goal, previous = max(0.5 * tolerance, 3e-3 * np.sqrt(dot(residual, residual))), np.inf
    for _ in range(cholesky.MAX_ITERATIONS):
        copy_into(solved, residual)
        cholesky.solve(factor.upper, size, solved)
        energy = dot(residual, solved)
        for i in range(size):
            search[i] = solved[i] + energy / previous * search[i]
            image[i] = residual[i] + energy / previous * image[i]  # the factored matrix × search
        copy_into(curved, image)
        _add_change(factor, groups, search, curved)
        curvature, previous = dot(search, curved), energy
        factor.counts[_ITERATIONS] += 1
        if not curvature > 0.0:
            factor.counts[_ITERATIONS] += size
            break
        add_multiple(step, energy / curvature, search)
        add_multiple(residual, -energy / curvature, curved)
        if dot(residual, residual) <= goal**2:
            break
    for j in range(x.size):
        direction[j] = 0.0
    for i in range(size):
        direction[factor.variables[i]] = step[i]
