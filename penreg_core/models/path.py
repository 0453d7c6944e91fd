"""One penalty fitted at a sequence of λ."""

from dataclasses import dataclass, field, replace

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from penreg_core.common import Floats
from penreg_core.errors import InputError
from penreg_core.models.dataset import Levels, as_matrix, make_dataset, text_levels
from penreg_core.models.penalties import LeastSquares, Penalty, check_penalty
from penreg_core.models.standardise import Standardised, standardise
from penreg_core.solvers.copies import group_copies, probes
from penreg_core.solvers.paths import Solution
from penreg_core.solvers.quadratic import Quadratic

N_LAMBDAS = 100
MAX_LAMBDAS = 1000


@dataclass(frozen=True)
class Path:
    penalty: Penalty  # with the one value of its parameter that was used
    names: tuple[str, ...]
    lambdas: Floats
    coef: Floats  # (lambdas, columns), in original units
    intercept: Floats
    violation: Floats  # of the optimality conditions, as a share of the lasso's largest λ
    column_sd: Floats
    # A data frame's columns and levels, by which `predict` reads another.
    frame_columns: tuple[object, ...] = ()
    levels: Levels = field(default_factory=dict)

    @property
    def coef_per_sd(self) -> Floats:
        """The coefficients that the penalty acts on: change in outcome per SD of each column."""
        return self.coef * self.column_sd

    def predict(self, X: ArrayLike) -> Floats:
        """Predictions (rows, lambdas). A data frame's columns are matched by name."""
        if isinstance(X, pd.DataFrame) and self.frame_columns:
            if absent := [name for name in self.frame_columns if name not in X.columns]:
                raise InputError(f"X lacks the column '{absent[0]}'.")
            X = X[list(self.frame_columns)]
        matrix, _ = as_matrix(X, self.levels)
        if matrix.shape[1] != len(self.names):
            raise InputError(f"X has {matrix.shape[1]} columns; the fit has {len(self.names)}.")
        return matrix @ self.coef.T + self.intercept

    def for_frame(self, X: ArrayLike) -> "Path":
        if not isinstance(X, pd.DataFrame) or not X.columns.is_unique:
            return self
        return replace(self, frame_columns=tuple(X.columns), levels=text_levels(X))


def fit_path(
    X: ArrayLike,
    y: ArrayLike,
    penalty: Penalty | str,
    lambdas: ArrayLike | None = None,
    family: str = "gaussian",
    *,
    sample_weight: ArrayLike | None = None,
    penalty_factor: ArrayLike | None = None,
) -> Path:
    """Minimise  Σ_i v_i (y_i − b0 − z_iᵀb)²/2 + λ Σ_j w_j ψ(b_j)  at each λ.

    z is X centred and scaled to unit variance, v is `sample_weight` scaled to sum to one, and w
    is `penalty_factor` as given: zero forces a column in. Given lambdas are all fitted and come
    back in the order given. A parameter left as None takes the middle of its default grid.
    """
    penalty = check_penalty(penalty)
    data = make_dataset(X, y, sample_weight, penalty_factor, family)
    if penalty.parameter and isinstance(getattr(penalty, penalty.parameter.field), tuple):
        raise InputError(
            f"fit_path takes one value of {penalty.parameter.field}; "
            "use cross_validate to choose among several."
        )
    training = standardise(data)
    candidates = penalty.candidates(training.loss, training.loss.n_rows)
    chosen = candidates[len(candidates) // 2]
    grid = lambda_grid(chosen, chosen, training.loss, check_lambdas(lambdas))
    return path_of(training, chosen, grid, data.names).for_frame(X)


def path_of(
    training: Standardised, penalty: Penalty, lambdas: Floats, names: tuple[str, ...]
) -> Path:
    coef, violation = solve_in_any_order(training.loss, penalty, lambdas)
    if penalty.shape.sigma < np.inf:
        _share_between_copies(training.loss, coef)
    inverse_sd = training.inverse_sd
    coef *= inverse_sd
    coef += 0.0  # no negative zeros in tables
    sd = np.divide(1.0, inverse_sd, out=np.zeros(inverse_sd.size), where=inverse_sd > 0)
    intercept = training.outcome_mean - coef @ training.means
    return Path(penalty, names, lambdas, coef, intercept, violation, sd)


def _share_between_copies(loss: Quadratic, coef: Floats) -> None:
    """Beyond σ any split between copies is optimal. An even one continues the ridge part's."""
    seen = loss.target - loss.descent(probes(loss.target.size) * loss.scale)
    for group in group_copies(seen * (loss.variances > 0)):
        if (loss.factors[group] == loss.factors[group[0]]).all():
            signs = np.sign(seen[0, group])
            coef[:, group] = np.outer(coef[:, group] @ signs / group.size, signs)


def solve_in_any_order(loss: Quadratic, penalty: Penalty, lambdas: Floats) -> Solution:
    if (lambdas[1:] < lambdas[:-1]).all():
        return penalty.solve(loss, lambdas)
    ascending, position = np.unique(lambdas, return_inverse=True)
    coef, violation = penalty.solve(loss, ascending[::-1].copy())
    return Solution(coef[::-1][position], violation[::-1][position])


def lambda_grid(
    penalty: Penalty, candidate: Penalty, loss: Quadratic, given: Floats | None
) -> Floats:
    if given is not None:
        return given
    if isinstance(penalty, LeastSquares):
        return np.zeros(1)
    top, bottom = penalty.lambda_range(loss, candidate)
    return top * (bottom / top) ** np.linspace(0, 1, N_LAMBDAS)


def check_lambdas(lambdas: ArrayLike | None) -> Floats | None:
    if lambdas is None:
        return None
    try:
        values = np.array(lambdas, dtype=float, ndmin=1)
    except (TypeError, ValueError):
        raise InputError("λ must be a number or a list of numbers.") from None
    if values.ndim != 1 or not 0 < values.size <= MAX_LAMBDAS:
        raise InputError(f"Give from 1 to {MAX_LAMBDAS:,} values of λ; got {values.size:,}.")
    if (bad := values[~(np.isfinite(values) & (values >= 0))]).size:
        raise InputError(f"λ must be zero or a positive number; got {bad[0]:g}.")
    return values
