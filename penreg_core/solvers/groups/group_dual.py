"""The least-squares group lasso with many more columns than rows, by one number for each group.

At the optimum b_g = t_g X_gᵀr for some t ≥ 0, so the residual is r = K⁻¹y with
K = I + Σ_g t_g X_g X_gᵀ. Those t minimise the smooth, convex

    yᵀr/2 + Σ_g t_g (λ w_g)²/2,

and each of its Newton steps is a non-negative least-squares problem. No matrix is larger than the
rows or the nonzero groups, where Newton's method on b needs one as large as the nonzero columns.
"""

import numpy as np
from scipy.linalg import get_blas_funcs, get_lapack_funcs

from penreg_core.common import Floats, Ints
from penreg_core.solvers.compiled import compiled
from penreg_core.solvers.least_squares.active_set import new_state, settle, start_from
from penreg_core.solvers.linalg.cholesky import add_multiple, back_solve, dot, forward_solve, solve
from penreg_core.solvers.penalty_terms import L1, SIGMA, UPPER, violations

_MAX_STEPS = 40
_GOOD_CONTRACTION = 0.6
_SEEN_OF_GAP = 2.0  # by any one group, at most, as a rule
_NEAR = 0.015  # a zero group this close to entering takes part in the steps


def group_dual_path(
    columns: Floats,
    outcome: Floats,
    terms: Floats,
    groups: Ints,
    lambdas: Floats,
    start: Floats,
    tolerance: float,
) -> Floats:
    """Every λ and weight is positive. `start` has one row, or one for each λ."""
    coef = np.empty((lambdas.size, len(columns)))
    single = columns.astype(np.float32)
    norms: list[Floats] = []

    def norms_of(x: Floats) -> Floats:
        return np.sqrt(np.add.reduceat(x**2, groups[:-1]))

    for k in range(lambdas.size):
        guess = norms_of(start[k]) if k < len(start) else norms[-1]
        if k >= max(len(start), 2) and lambdas[k] > 0.7 * lambdas[k - 1]:
            onwards = (lambdas[k] - lambdas[k - 1]) / (lambdas[k - 1] - lambdas[k - 2])
            guess = np.maximum(guess + min(onwards, 1.5) * (guess - norms[-2]), 0.0)
        coef[k] = _solve(
            columns, single, outcome, terms, groups, lambdas[k : k + 1], guess, tolerance
        )
        norms.append(norms_of(coef[k]))
    return coef


def _solve(
    columns: Floats,
    single: np.ndarray,
    outcome: Floats,
    terms: Floats,
    groups: Ints,
    strength: Floats,
    norms: Floats,
    tolerance: float,
) -> Floats:
    """The best found. The caller checks it, and finishes it by another method if need be."""
    thresholds = strength * terms[L1, groups[:-1]]
    t = accepted = norms / thresholds
    lowest, coef = np.inf, np.zeros(len(columns))
    for attempt in range(_MAX_STEPS):
        # A factor only shows the way, so single precision usually serves.
        rough: np.ndarray = columns if attempt else single
        syrk, trsm = get_blas_funcs(("syrk", "trsm"), (rough,))
        (potrf,) = get_lapack_funcs(("potrf",), (rough,))
        kernel = syrk(1.0, _scaled(rough, groups, t).T, lower=1)
        np.einsum("ii->i", kernel)[:] += 1
        factor, failed = potrf(kernel, lower=1, overwrite_a=1, clean=0)
        if failed:
            if attempt:
                break
            continue
        upper, residual = factor.T.astype(float, order="C"), outcome.copy()
        pulls, free = _pulls(columns, groups, thresholds, t, upper, residual)
        value = outcome @ residual + t @ thresholds**2
        if not value <= lowest * (1 + 1e-12):
            t = (t + accepted) / 2
            continue
        lowest, accepted, t = value if attempt else np.inf, t, t.copy()
        coef[:] = 0.0
        if free.size:
            roots = trsm(1.0, factor, pulls.T, lower=1).T.astype(float, order="C")
            _iterate(
                columns,
                outcome,
                groups,
                thresholds,
                free,
                upper,
                roots,
                tolerance,
                t,
                residual,
                coef,
            )
        descent = columns @ (outcome - coef @ columns)
        found = violations(terms, groups, coef[None], descent[None], strength)[0]
        if found <= tolerance or (found == np.inf and attempt):
            break
        t = t if found < np.inf else accepted
    return coef


@compiled
def _scaled(columns: np.ndarray, groups: Ints, t: Floats) -> np.ndarray:
    """The nonzero groups' columns, times √t, and a column of zeros."""
    count = 1
    for g in range(t.size):
        count += groups[g + 1] - groups[g] if t[g] else 0
    scaled, k = np.empty((count, columns.shape[1]), dtype=columns.dtype), 1
    scaled[0] = 0
    for g in range(t.size):
        root = np.sqrt(t[g])
        for j in range(groups[g], groups[g + 1] if t[g] else 0):
            for i in range(columns.shape[1]):
                scaled[k, i] = root * columns[j, i]
            k += 1
    return scaled


@compiled
def _pulls(
    columns: Floats, groups: Ints, thresholds: Floats, t: Floats, upper: Floats, residual: Floats
) -> tuple[Floats, Ints]:
    """Turn the outcome into r. Return X_g X_gᵀr for the groups that may move, and those groups."""
    solve(upper, residual.size, residual)
    pulls, free, count = np.empty((t.size, residual.size)), np.empty(t.size, dtype=np.intp), 0
    slopes = np.dot(columns, residual)
    for g in range(t.size):
        own = slopes[groups[g] : groups[g + 1]]
        if t[g] > 0 or dot(own, own) > (1 - 2 * _NEAR) * thresholds[g] ** 2:
            pulls[count], free[count] = 0.0, g
            for j in range(groups[g], groups[g + 1]):
                add_multiple(pulls[count], slopes[j], columns[j])
            count += 1
    return pulls[:count], free[:count]


@compiled
def _iterate(
    columns: Floats,
    outcome: Floats,
    groups: Ints,
    thresholds: Floats,
    free: Ints,
    upper: Floats,
    roots: Floats,
    tolerance: float,
    t: Floats,
    residual: Floats,
    coef: Floats,
) -> None:
    """Newton steps on one factor, for as long as they converge quickly. Writes the last three."""
    size, n_rows = free.size, outcome.size
    terms, before = np.zeros((UPPER + 1, size)), np.empty(size)
    for k in range(size):
        terms[SIGMA, k], terms[UPPER, k], before[k] = np.inf, np.inf, t[free[k]]
    state = new_state(np.dot(roots, roots.T), np.zeros(size), size > 0, terms, size)
    n_active, gap, previous = start_from(state, before, 0.0, 0.0), np.empty(n_rows), np.inf
    descent, kept = np.empty(size), before.copy()
    for step in range(_MAX_STEPS):
        for i in range(n_rows):
            gap[i] = outcome[i] - residual[i]
        miss, smallest = 0.0, np.inf
        for k, g in enumerate(free):
            square = 0.0
            for j in range(groups[g], groups[g + 1]):
                slope = dot(columns[j], residual)
                square, coef[j] = square + slope**2, t[g] * slope
                if t[g] > 0:
                    add_multiple(gap, -coef[j], columns[j])
            descent[k], excess = (square - thresholds[g] ** 2) / 2, np.sqrt(square) - thresholds[g]
            miss, smallest = (
                max(miss, abs(excess) if t[g] > 0 else excess),
                min(smallest, thresholds[g]),
            )
        miss += _SEEN_OF_GAP * np.sqrt(dot(gap, gap))
        if step > 1 and not miss <= previous:
            for k, g in enumerate(free):
                t[g] = kept[k]
        if miss <= tolerance or (step > 1 and not miss <= _GOOD_CONTRACTION * previous):
            return
        previous = miss
        forward_solve(upper, n_rows, gap)
        for k in range(size):
            descent[k] += dot(roots[k], gap)
            state.target[k] += descent[k] - state.descent[k]
            state.descent[k], kept[k] = descent[k], state.coef[k]
        n_active = settle(state, n_active, 0.0, 0.0, tolerance * smallest / 10)
        for k, g in enumerate(free):
            add_multiple(gap, t[g] - state.coef[k], roots[k])
            t[g] = state.coef[k]
        back_solve(upper, n_rows, gap)
        add_multiple(residual, 1.0, gap)
