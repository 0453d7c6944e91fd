"""The same problem stated in CVXPY, as an independent check of a fit."""

import warnings
from contextlib import suppress
from dataclasses import dataclass, replace

import numpy as np

from penreg_core.common import Floats
from penreg_core.errors import InputError
from penreg_core.models.path import Path
from penreg_core.penalties.lasso import Lasso
from penreg_core.problems.dataset import Dataset
from penreg_core.problems.standardise import standardise
from penreg_core.solvers.least_squares.quadratic import triangle_of
from penreg_core.solvers.penalty_terms import kinks_of, tangent

MAX_CELLS = 1_000_000
MAX_CONES = 40_000


@dataclass(frozen=True)
class CvxpyCheck:
    coef: Floats  # CVXPY's, in original units
    objective: float  # ours
    cvxpy_objective: float
    # The largest, on the scale of the linear predictor; for a number, as a share of its SD.
    coef_difference: float  # per SD of the column
    prediction_difference: float
    agrees: bool  # ours is at least as good a minimiser, up to CVXPY's accuracy
    is_local: bool  # the penalty is concave, so only stationarity was checked


def check_with_cvxpy(data: Dataset, path: Path, index: int) -> CvxpyCheck:
    """Solve `path`'s problem at one λ with Clarabel. `data` must be prepared."""
    import cvxpy as cp

    _check_size(data)
    if is_local := bool(path.penalty.shape.concavity):
        # A stationary point is the optimum of the weighted lasso that touches the penalty there.
        terms = path.penalty.shape.terms(data.factors)
        lasso = tangent(terms, path.coef_per_sd[index], path.lambdas[index])
        data, path = replace(data, factors=kinks_of(lasso)), replace(path, penalty=Lasso())
    training, family = standardise(data), data.family
    weights = data.row_weights / data.row_weights.sum()
    centred = data.X - weights @ data.X
    sd = np.sqrt(weights @ centred**2) * (path.column_sd > 0)
    Z = centred / np.where(sd > 0, sd, np.inf)

    # A number is solved for in units of its SD, where Clarabel's tolerances make sense.
    scaled, unit = cp.Variable(path.coef.shape[1:]), 1.0
    intercept, observed = cp.Variable(path.intercept.shape[1:]), data.observed.weighted(weights)
    if family.is_linear:
        outcome = data.y - weights @ data.y
        unit = float(np.sqrt(weights @ outcome**2)) or 1.0
        system = np.column_stack([Z, outcome / unit]) * np.sqrt(weights)[:, None]
        system = triangle_of(system) if len(Z) > len(sd) + 1 else system
        rotated = replace(observed, y=system[:, -1], weights=np.ones(len(system)))
        loss = family.in_cvxpy(rotated, system[:, :-1] @ scaled)
    else:
        eta = Z @ scaled
        if family.has_intercept:
            eta = eta[:, None] if intercept.ndim == eta.ndim else eta
            eta = eta + (intercept[None] if intercept.ndim else intercept)
        copies = (rows[weights[rows] > 0] for rows in np.arange(len(Z)).reshape(data.copies, -1))
        loss = sum(family.in_cvxpy(observed.take(rows), eta[rows]) for rows in copies)
    objective = loss + path.penalty.in_cvxpy(scaled, training, path.lambdas[index] / unit**2, unit)
    stated = []
    if (absent := np.flatnonzero((sd == 0) | np.isinf(path.penalty.factors(training)))).size:
        stated.append(scaled[absent] == 0)
    if data.constraints:
        stated += data.constraints.per_sd(training.inverse_sd).in_cvxpy(scaled * unit)

    problem = cp.Problem(cp.Minimize(objective), stated)
    for tolerance in (1e-12, 1e-8):
        with warnings.catch_warnings(action="ignore"), suppress(cp.SolverError):
            problem.solve(
                solver=cp.CLARABEL,
                tol_gap_abs=tolerance,
                tol_gap_rel=tolerance,
                tol_feas=tolerance,
                max_step_fraction=0.9,
            )
            if problem.status in cp.settings.SOLUTION_PRESENT:
                break
    else:
        raise InputError("CVXPY could not solve this problem, so there is nothing to compare.")
    theirs, their_objective = scaled.value, float(objective.value)
    scaled.value = ours = (path.coef[index].T * sd).T / unit
    intercept.value = path.intercept[index] + weights @ data.X @ path.coef[index]
    our_objective = float(objective.value)
    gap = family.reported(ours - theirs)
    slack = 1e-7 if stated else 1e-9  # CVXPY gains a little by just missing a constraint
    return CvxpyCheck(
        (theirs.T * unit * training.inverse_sd).T,
        our_objective * unit**2,
        their_objective * unit**2,
        float(np.abs(gap).max()),
        float(np.abs(Z @ gap).max()),
        our_objective <= their_objective + slack * abs(their_objective) + 1e-14,
        is_local,
    )


def _check_size(data: Dataset) -> None:
    n_rows, n_features = data.X.shape
    cells = (min(n_rows, n_features + 1) if data.family.is_linear else n_rows) * n_features
    cones = data.family.cones(data.y[: n_rows // data.copies]) * data.copies
    if cells > MAX_CELLS or cones > MAX_CONES:
        raise InputError(
            f"With {n_features:,} terms and {n_rows:,} rows this problem is too large for CVXPY "
            "to solve in reasonable time. The fit's own optimality check still holds."
        )
