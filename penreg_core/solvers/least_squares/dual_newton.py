"""Newton's method on the residual, for elastic nets with many more active columns than rows.

At the optimum b_j = soft(z_jᵀr, l1_j) / l2_j, so the residual r fixes everything. It minimises

    ‖r‖²/2 − yᵀr + Σ_j (|z_jᵀr| − l1_j)₊² / (2 l2_j),

which is smooth, strongly convex and piecewise quadratic. Its Hessian is n × n however many
columns are active.
"""

import numpy as np

from penreg_core.common import Floats
from penreg_core.solvers.compiled import compiled, compiled_part
from penreg_core.solvers.linalg import cholesky
from penreg_core.solvers.linalg.cholesky import add_multiple, copy_into, dot

MAX_ITERATIONS = 200


@compiled_part
def _shrink(slope: float, l1: float, l2: float, factor: float) -> float:
    excess = abs(slope) - l1 * factor
    return np.sign(slope) * excess / (l2 * factor) if excess > 0.0 else 0.0


@compiled_part
def _step_length(
    linear: float,
    curvature: float,
    slopes: Floats,
    change: Floats,
    l1: float,
    l2: float,
    factors: Floats,
) -> float:
    """Bisect for a point where the derivative along the Newton direction has all but vanished."""
    low, high, length, initial = 0.0, 1.0, 0.0, 0.0
    for trial in range(60):
        derivative = linear + length * curvature
        for j in range(slopes.size):
            derivative += change[j] * _shrink(slopes[j] + length * change[j], l1, l2, factors[j])
        if trial == 0:
            initial, length = abs(derivative), 1.0
            continue
        if abs(derivative) <= 0.1 * initial or (trial == 1 and derivative < 0.0):
            break
        if derivative > 0.0:
            high = length
        else:
            low = length
        length = 0.5 * (low + high)
    return length


@compiled
def dual_newton_path(
    columns: Floats,
    outcome: Floats,
    l1: Floats,
    l2: Floats,
    factors: Floats,
    tolerance: Floats,
    start: Floats,
) -> Floats:
    """Return one row of coefficients a step. `columns[j]` is column j, and every l2 is positive."""
    n_features, n_rows = columns.shape
    coef = np.empty((l1.size, n_features))
    residual = outcome - np.dot(start, columns)
    kernel = np.zeros((n_rows, n_rows))  # Σ z_j z_jᵀ / factor_j over the columns in `counted`
    counted = np.zeros(n_features)
    factor = np.empty((n_rows, n_rows))
    for step in range(l1.size):
        if step > 0:
            residual *= l2[step] / l2[step - 1]  # keeps the active set as it was
        slopes = np.dot(columns, residual)
        idle_rounds = 0
        for _ in range(MAX_ITERATIONS):
            gap = outcome - residual
            linear_part = gap.copy()
            idle_rounds += 1
            for j in range(n_features):
                coef[step, j] = _shrink(slopes[j], l1[step], l2[step], factors[j])
                is_active = 1.0 if coef[step, j] != 0.0 else 0.0
                if is_active:
                    add_multiple(gap, -coef[step, j], columns[j])
                if is_active != counted[j]:
                    weight = (is_active - counted[j]) / factors[j]
                    for i in range(n_rows):
                        add_multiple(kernel[i, : i + 1], weight * columns[j, i], columns[j])
                    counted[j] = is_active
                    idle_rounds = 0
            if np.sqrt(dot(gap, gap)) <= tolerance[step] or idle_rounds > 3:
                break
            cholesky.factorise(factor, kernel, np.full(n_rows, l2[step]))
            direction = np.empty(n_rows)
            copy_into(direction, gap)
            cholesky.solve(factor, n_rows, direction)
            direction *= l2[step]
            change = np.dot(columns, direction)
            length = _step_length(
                -dot(direction, linear_part),
                dot(direction, direction),
                slopes,
                change,
                l1[step],
                l2[step],
                factors,
            )
            add_multiple(residual, length, direction)
            add_multiple(slopes, length, change)
    return coef
