"""An upper Cholesky factor U (UᵀU = H) that grows and shrinks one column at a time.

The factor lives in the leading `size` × `size` corner of a larger array, and every inner loop
runs along a row slice so that it vectorises.
"""

import numpy as np

from penreg_core.common import Floats
from penreg_core.solvers.compiled import compiled_leaf, compiled_part

MAX_ITERATIONS = 40


@compiled_leaf
def dot(left: Floats, right: Floats) -> float:
    total = 0.0
    for i in range(left.size):
        total += left[i] * right[i]
    return total


@compiled_leaf
def add_multiple(target: Floats, multiple: float, source: Floats) -> None:
    for i in range(target.size):
        target[i] += multiple * source[i]


@compiled_leaf
def copy_into(target: Floats, source: Floats) -> None:
    # Slice assignment compiles and runs several times slower than this loop.
    for i in range(target.size):
        target[i] = source[i]


@compiled_leaf
def forward_solve(factor: Floats, size: int, vector: Floats) -> None:
    """Overwrite `vector` with U⁻ᵀ vector."""
    blocked = size - size % 4
    for i in range(0, blocked, 4):  # four rows at a time, for fewer passes over the vector
        for k in range(i, i + 4):
            vector[k] /= factor[k, k]
            for j in range(k + 1, i + 4):
                vector[j] -= vector[k] * factor[k, j]
        a, b, c, d = vector[i], vector[i + 1], vector[i + 2], vector[i + 3]
        rest, first, second = vector[i + 4 : size], factor[i, i + 4 :], factor[i + 1, i + 4 :]
        third, fourth = factor[i + 2, i + 4 :], factor[i + 3, i + 4 :]
        for j in range(rest.size):
            rest[j] -= a * first[j] + b * second[j] + c * third[j] + d * fourth[j]
    for i in range(blocked, size):
        vector[i] /= factor[i, i]
        add_multiple(vector[i + 1 : size], -vector[i], factor[i, i + 1 : size])


@compiled_leaf
def solve(factor: Floats, size: int, vector: Floats) -> None:
    """Overwrite `vector` with H⁻¹ vector."""
    forward_solve(factor, size, vector)
    back_solve(factor, size, vector)


@compiled_leaf
def back_solve(factor: Floats, size: int, vector: Floats) -> None:
    """Overwrite `vector` with U⁻¹ vector."""
    for i in range(size - 1, -1, -1):
        vector[i] = (vector[i] - dot(factor[i, i + 1 : size], vector[i + 1 : size])) / factor[i, i]


@compiled_leaf
def solve_shifted(
    factor: Floats, excess: Floats, vector: Floats, tolerance: float, solution: Floats, work: Floats
) -> int:
    """Solve (H − diag(excess)) solution = vector by conjugate gradients preconditioned with H.

    H times the search direction follows from the recurrence, so H itself is never needed.
    Return the number of iterations.
    """
    size = excess.size
    residual, preconditioned, search, image = (
        work[0, :size],
        work[1, :size],
        work[2, :size],
        work[3, :size],
    )
    for i in range(size):
        residual[i], solution[i], search[i], image[i] = vector[i], 0.0, 0.0, 0.0
    previous, iterations = np.inf, 0
    while iterations < MAX_ITERATIONS and dot(residual, residual) > tolerance**2:
        iterations += 1
        copy_into(preconditioned, residual)
        solve(factor, size, preconditioned)
        energy = dot(residual, preconditioned)
        momentum, curvature = energy / previous, 0.0
        for i in range(size):
            search[i] = preconditioned[i] + momentum * search[i]
            image[i] = residual[i] + momentum * image[i]
            curvature += search[i] * (image[i] - excess[i] * search[i])
        length, previous = energy / curvature, energy
        for i in range(size):
            solution[i] += length * search[i]
            residual[i] -= length * (image[i] - excess[i] * search[i])
    return iterations


@compiled_part
def factorise(factor: Floats, matrix: Floats, shift: Floats) -> None:
    """Factor the leading corner of `matrix` (its lower triangle) plus diag(`shift`)."""
    size = shift.size
    shifted = np.empty((size, size))
    for i in range(size):
        copy_into(shifted[i, : i + 1], matrix[i, : i + 1])
        shifted[i, i] += shift[i]
    lower = np.linalg.cholesky(shifted)
    for first in range(0, size, 8):  # transposed a cache line at a time
        for j in range(first, size):
            for i in range(first, min(first + 8, j + 1)):
                factor[i, j] = lower[j, i]


@compiled_leaf
def append(factor: Floats, size: int, products: Floats, diagonal: float, damping: float) -> float:
    """Add a column, given its `products` with the others, which are overwritten.

    Return the part of its diagonal that they leave unexplained.
    """
    forward_solve(factor, size, products)
    pivot = diagonal - dot(products[:size], products)
    for i in range(size):
        factor[i, size] = products[i]
    factor[size, size] = np.sqrt(max(pivot, 0.0) + damping + 1e-100)
    return pivot


@compiled_leaf
def delete(factor: Floats, size: int, position: int) -> None:
    """Remove one column, restoring the triangle with Givens rotations."""
    for i in range(size):
        row = factor[i, max(position, i - 1) : size]
        for j in range(row.size - 1):
            row[j] = row[j + 1]
    for i in range(position, size - 1):
        upper, lower = factor[i, i : size - 1], factor[i + 1, i : size - 1]
        radius = np.sqrt(upper[0] ** 2 + lower[0] ** 2)
        cosine, sine = upper[0] / radius, lower[0] / radius
        for j in range(upper.size):
            above, below = upper[j], lower[j]
            upper[j] = cosine * above + sine * below
            lower[j] = cosine * below - sine * above
