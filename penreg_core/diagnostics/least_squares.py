"""The classical table of an unpenalised linear model."""

from dataclasses import dataclass

import numpy as np
from scipy.special import stdtr, stdtrit

from penreg_core.common import Floats
from penreg_core.models.dataset import Dataset
from penreg_core.models.standardise import from_rows
from penreg_core.solvers.quadratic import RANK_TOLERANCE, triangle_of


@dataclass(frozen=True)
class LeastSquaresTable:
    """The intercept comes first. Row weights count as precisions, as in R's lm."""

    estimate: Floats
    se: Floats
    residual_df: int
    sigma: float
    r_squared: float

    @property
    def statistic(self) -> Floats:
        return self.estimate / self.se

    @property
    def p(self) -> Floats:
        return 2 * stdtr(self.residual_df, -np.abs(self.statistic))

    @property
    def margin(self) -> Floats:
        """Half the width of the 95% interval."""
        return stdtrit(self.residual_df, 0.975) * self.se


def least_squares_table(data: Dataset) -> LeastSquaresTable | None:
    """None where the fit is not unique, or leaves no residual to measure its error by."""
    if len(data.y) <= data.X.shape[1] + 1:
        return None
    scaled = from_rows(data, np.arange(len(data.y)))
    columns, outcome = scaled.loss.load_rows()
    residual_df = outcome.size - len(columns) - 1
    if residual_df < 1:
        return None
    triangle = triangle_of(np.vstack([columns, outcome]).T)
    left, singular, right = np.linalg.svd(triangle[:-1, :-1])
    unexplained = triangle[-1, -1] ** 2
    if singular[-1] <= RANK_TOLERANCE * singular[0] or unexplained <= 1e-24 * (outcome @ outcome):
        return None
    root = right / singular[:, None] * scaled.inverse_sd  # rootᵀroot = (XᵀX)⁻¹, X centred
    slopes = (triangle[:-1, -1] @ left) @ root
    variances = np.append(1 + np.sum((root @ scaled.means) ** 2), np.sum(root**2, axis=0))
    total_weight = outcome.size if data.weights is None else data.weights.sum()
    return LeastSquaresTable(
        np.append(scaled.outcome_mean - slopes @ scaled.means, slopes),
        np.sqrt(variances * unexplained / residual_df),
        residual_df,
        float(np.sqrt(unexplained * total_weight / residual_df)),
        float(1 - unexplained / (outcome @ outcome)),
    )
