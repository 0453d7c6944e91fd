"""Effective degrees of freedom: the trace of the map from the outcome to the fit."""

import numpy as np
import scipy.linalg

from penreg_core.common import Floats
from penreg_core.solvers.newton.proximal_newton import Problem
from penreg_core.solvers.penalty_terms import L1, L2, LOWER, SIGMA, UPPER


def degrees_of_freedom(problem: Problem, x: Floats, multipliers: Floats, strength: float) -> float:
    """tr (H + λP)⁻¹H over the directions in which x can move; P is the penalty's curvature."""
    terms, starts = problem.terms, problem.groups
    size = np.abs(x)
    if starts.size:
        size = np.repeat(np.sqrt(np.add.reduceat(x**2, starts[:-1])), np.diff(starts))
    free = np.flatnonzero(((size > 0) | (terms[L1] == 0)) & (terms[LOWER] < x) & (x < terms[UPPER]))
    if not free.size:
        return 0.0
    columns = problem.columns[free]
    nonzero = np.flatnonzero(x)
    (hessian,) = problem.likelihood.hessians(columns, x[None, nonzero] @ problem.columns[nonzero])
    bend = np.diag((terms[L2] * (size <= terms[SIGMA]))[free])
    if starts.size:
        group = np.searchsorted(starts, free, side="right")
        norm = np.maximum(size[free], 1e-300)
        unit = x[free] / norm
        across = (np.eye(free.size) - np.outer(unit, unit)) * (group[:, None] == group)
        bend = across * (terms[L1, free] / norm)[:, None]
    rows, low, high = problem.limits
    if (binding := rows[(multipliers != 0) | (low == high)][:, free]).size:
        moves = scipy.linalg.null_space(binding)
        hessian, bend = moves.T @ hessian @ moves, moves.T @ bend @ moves
    # A trace of ridge gives a direction that the data cannot see no freedom at all.
    total = hessian + strength * bend + np.diag(1e-10 * np.abs(hessian.diagonal()) + 1e-300)
    return float(np.trace(np.linalg.solve(total, hessian)))
