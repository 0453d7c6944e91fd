"""The least-squares group lasso with many more columns than rows, by one number for each group.

At the optimum b_g = t_g X_gᵀr for some t ≥ 0, so the residual is r = K⁻¹y with
K = I + Σ_g t_g X_g X_gᵀ. Those t minimise the smooth, convex

    yᵀr/2 + Σ_g t_g (λ w_g)²/2,

and each of its Newton steps is a non-negative least-squares problem. No matrix is larger than the
rows or the nonzero groups, where Newton's method on b needs one as large as the nonzero columns.
"""

import numpy as np
from scipy.linalg.blas import dsyrk, dtrsm, dtrsv
from scipy.linalg.lapack import dpotrf, dpotrs

from penreg_core.common import Bools, Floats, Ints
from penreg_core.solvers.compiled import compiled
from penreg_core.solvers.least_squares.active_set_path import active_set_each
from penreg_core.solvers.linalg.cholesky import add_multiple
from penreg_core.solvers.penalty_terms import L1, LOWER, make_terms, violations

_MAX_STEPS = 40
_GOOD_CONTRACTION = 0.2
_NEAR = 0.03  # a zero group this close to entering takes part in the steps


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
    norms: list[Floats] = []

    def norms_of(x: Floats) -> Floats:
        return np.sqrt(np.add.reduceat(x**2, groups[:-1]))

    for k in range(lambdas.size):
        guess = norms_of(start[k]) if k < len(start) else norms[-1]
        if k >= max(len(start), 2) and lambdas[k] > 0.7 * lambdas[k - 1]:
            onwards = (lambdas[k] - lambdas[k - 1]) / (lambdas[k - 1] - lambdas[k - 2])
            guess = np.maximum(guess + min(onwards, 1.5) * (guess - norms[-2]), 0.0)
        coef[k] = _solve(columns, outcome, terms, groups, lambdas[k : k + 1], guess, tolerance)
        norms.append(norms_of(coef[k]))
    return coef


def _solve(
    columns: Floats,
    outcome: Floats,
    terms: Floats,
    groups: Ints,
    strength: Floats,
    norms: Floats,
    tolerance: float,
) -> Floats:
    """The best found. The caller checks it, and finishes it by another method if need be."""
    thresholds, sizes = strength * terms[L1, groups[:-1]], np.diff(groups)
    t = accepted = norms / thresholds
    lowest, coef = np.inf, np.zeros(len(columns))

    def descent_at(slopes: Floats) -> Floats:
        return (np.add.reduceat(slopes**2, groups[:-1]) - thresholds**2) / 2

    for _ in range(_MAX_STEPS):
        scaled = _scaled(columns, np.sqrt(np.repeat(t, sizes)))
        kernel = np.eye(outcome.size, order="F")
        if len(scaled):
            kernel = dsyrk(1.0, scaled.T, 1.0, kernel, lower=1, overwrite_c=1)
        factor, failed = dpotrf(kernel, lower=1, overwrite_a=1, clean=0)
        if failed:
            break
        residual = dpotrs(factor, outcome, lower=1)[0]
        value = outcome @ residual + t @ thresholds**2
        if not value <= lowest * (1 + 1e-12):
            t = (t + accepted) / 2
            continue
        lowest, accepted = value, t

        slopes = columns @ residual
        is_free = (t > 0) | (descent_at(slopes) > -_NEAR * thresholds**2)
        if not is_free.any():
            return np.zeros(len(columns))
        roots = dtrsm(1.0, factor, _pulls(columns, groups, slopes, is_free).T, lower=1)
        hessian, t = roots.T @ roots, t.copy()
        # The factor costs as much as many steps, so it serves while they converge quickly.
        miss, violation, previous = np.zeros(outcome.size), np.inf, np.inf
        while violation <= _GOOD_CONTRACTION * previous:
            before = t[is_free]
            descent = descent_at(slopes)[is_free] + miss @ roots
            t[is_free] = _non_negative(hessian, descent, before, tolerance * thresholds.min() / 10)
            residual += dtrsv(factor, miss - roots @ (t[is_free] - before), lower=1, trans=1)
            slopes = columns @ residual
            coef = np.repeat(t, sizes) * slopes
            actual = outcome - coef @ columns
            found = violations(terms, groups, coef[None], (columns @ actual)[None], strength)[0]
            if found <= tolerance or found == np.inf:
                return coef
            if found > violation:
                t[is_free] = before
            miss, violation, previous = dtrsv(factor, actual - residual, lower=1), found, violation
    return coef


def _non_negative(hessian: Floats, descent: Floats, t: Floats, tolerance: float) -> Floats:
    terms = make_terms(np.ones(t.size), 0.0, 0.0, np.inf)
    terms[LOWER] = 0.0
    target = descent + hessian @ t
    return active_set_each(hessian[None], target[None], np.zeros(1), terms, tolerance, t[None])[0]


@compiled
def _scaled(columns: Floats, multiples: Floats) -> Floats:
    """Only the columns whose multiple is not zero."""
    kept = np.flatnonzero(multiples)
    scaled = np.empty((kept.size, columns.shape[1]))
    for k, j in enumerate(kept):
        for i in range(columns.shape[1]):
            scaled[k, i] = multiples[j] * columns[j, i]
    return scaled


@compiled
def _pulls(columns: Floats, groups: Ints, slopes: Floats, is_free: Bools) -> Floats:
    """X_g X_gᵀr, a row for each free group."""
    free = np.flatnonzero(is_free)
    pulls = np.zeros((free.size, columns.shape[1]))
    for k, g in enumerate(free):
        for j in range(groups[g], groups[g + 1]):
            add_multiple(pulls[k], slopes[j], columns[j])
    return pulls
