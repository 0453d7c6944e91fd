"""The same problem stated in CVXPY, as an independent check of a fit."""

import warnings
from dataclasses import dataclass

import numpy as np

from penreg_core.common import Floats
from penreg_core.errors import InputError
from penreg_core.models.dataset import Dataset
from penreg_core.models.path import Path
from penreg_core.models.standardise import standardise
from penreg_core.solvers.quadratic import triangle_of

MAX_CELLS = 1_000_000


@dataclass(frozen=True)
class CvxpyCheck:
    coef: Floats  # CVXPY's, in original units
    objective: float  # ours
    cvxpy_objective: float
    coef_difference: float  # the largest, per SD of the column, as a share of the outcome's SD
    prediction_difference: float  # the largest, as a share of the outcome's SD
    agrees: bool  # ours is at least as good a minimiser, up to rounding


def check_with_cvxpy(data: Dataset, path: Path, index: int) -> CvxpyCheck:
    """Solve `path`'s problem at one λ with Clarabel. `data` must be prepared."""
    import cvxpy as cp

    n_rows, n_features = data.X.shape
    if min(n_rows, n_features + 1) * n_features > MAX_CELLS:
        raise InputError(
            f"With {n_features:,} terms and {n_rows:,} rows this problem is too large for CVXPY "
            "to solve in reasonable time. The fit's own optimality check still holds."
        )
    weights = np.ones(n_rows) if data.weights is None else data.weights
    weights = weights / weights.sum()
    adaptive = path.penalty.adaptive_weights(standardise(data).loss)
    factors = data.factors * np.where(data.factors > 0, 1.0 if adaptive is None else adaptive, 1.0)
    used = (path.column_sd > 0) & np.isfinite(factors)

    centred = data.X[:, used] - weights @ data.X[:, used]
    sd = np.sqrt(weights @ centred**2)
    outcome = data.y - weights @ data.y
    unit = float(np.sqrt(weights @ outcome**2)) or 1.0
    system = np.column_stack([centred / sd, outcome / unit]) * np.sqrt(weights)[:, None]
    if n_rows > n_features + 1:
        system = triangle_of(system)

    # Solved in units of the outcome's SD, where Clarabel's tolerances make sense.
    scaled = cp.Variable(int(used.sum()))
    strength = path.lambdas[index] * factors[used] / unit**2
    if l1 := path.penalty.shape.l1:
        # No gradient exceeds one here, so a larger threshold changes only the conditioning.
        strength = np.minimum(strength, 2 / (l1 * unit))
    objective = cp.sum_squares(system[:, -1] - system[:, :-1] @ scaled) / 2
    objective += path.penalty.in_cvxpy(scaled, strength, unit)
    try:
        with warnings.catch_warnings(action="ignore"):
            cp.Problem(cp.Minimize(objective)).solve(
                solver=cp.CLARABEL, tol_gap_abs=1e-12, tol_gap_rel=1e-12, tol_feas=1e-12
            )
    except cp.SolverError:
        scaled.value = None
    if scaled.value is None:
        raise InputError("CVXPY could not solve this problem, so there is nothing to compare.")
    theirs, their_objective = scaled.value, float(objective.value)
    scaled.value = ours = path.coef[index, used] * sd / unit
    coef = np.zeros(n_features)
    coef[used] = theirs * unit / sd
    return CvxpyCheck(
        coef,
        float(objective.value) * unit**2,
        their_objective * unit**2,
        float(np.abs(ours - theirs).max()),
        float(np.abs(centred @ ((ours - theirs) / sd)).max()),
        float(objective.value) <= their_objective * (1 + 1e-9) + 1e-14,
    )
