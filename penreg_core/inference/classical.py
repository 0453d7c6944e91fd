"""The classical table of an unpenalised model."""

from dataclasses import dataclass, replace

import numpy as np
from scipy.special import stdtr, stdtrit

from penreg_core.common import Floats
from penreg_core.penalties.unpenalised import LeastSquares
from penreg_core.problems.dataset import Dataset
from penreg_core.problems.standardise import Standardised, from_rows
from penreg_core.solvers.least_squares.quadratic import RANK_TOLERANCE, Quadratic, triangle_of


@dataclass(frozen=True)
class ClassicalTable:
    """Any intercepts come first."""

    estimate: Floats
    se: Floats
    residual_df: float | Floats = np.inf  # infinite for Wald's normal statistics
    sigma: float | None = None
    r_squared: float | None = None
    dispersion: float = 1.0  # of counts: their variance over what Poisson's law gives
    missing_share: Floats | None = None  # of each variance, under multiple imputation
    widening: float = 1.0  # what the standard errors were multiplied by, for that

    def allowing_for_dispersion(self) -> ClassicalTable:
        """As a quasi-Poisson model would, where the counts vary more than Poisson's law allows."""
        widening = float(np.sqrt(max(self.dispersion, 1.0)))
        return replace(self, se=self.se * widening, widening=widening)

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


def classical_table(data: Dataset) -> ClassicalTable | None:
    """None where the fit is not unique and finite, or its standard errors are not defined.

    For a number, row weights count as precisions, as in R's lm. For other outcomes they could be
    frequencies or sampling weights, which give different errors, so there is no table.
    """
    if len(data.y) <= data.X.shape[1] + 1 or data.constraints:
        return None
    scaled = from_rows(data, np.arange(len(data.y)))
    if isinstance(scaled.loss, Quadratic):
        return _least_squares(scaled, scaled.loss)
    if data.family.has_class_columns and not min(data.family.scarce(data.y).values()):
        return None
    if data.weights is not None or not (scaled.inverse_sd.all() and LeastSquares.exists(scaled)):
        return None
    program = LeastSquares().program(scaled)
    x, (likelihood, columns, *_) = program.solve(np.zeros(1)).coef, program.problem
    (information,) = len(data.y) * likelihood.hessians(columns, x @ columns)
    back, family = _to_original_units(scaled), data.family
    if likelihood.n_classes > 1:
        back = np.kron(back, family.reported(np.eye(likelihood.n_classes)).T).astype(float)
    estimate, dispersion = back @ x[0], 1.0
    if estimate.size != len(family.intercept_names(data.y)) + len(family.term_names(data.names)):
        return None  # these rows lack a grade
    root = np.linalg.solve(information, back.T).T
    if family.has_sandwich:
        moves = root @ family.influence(data.observed, columns, x[0] @ columns)
        return ClassicalTable(estimate, np.linalg.norm(moves, axis=1))
    if data.family.may_be_overdispersed:
        fitted = data.X @ estimate[1:]
        weights, slope = np.ones((1, fitted.size)), np.ones(1)
        at_fit = data.family.derivatives(data.observed, weights, fitted[None], slope, estimate[:1])
        dispersion = float(at_fit.pearson[0] / (fitted.size - estimate.size))
    return ClassicalTable(estimate, np.sqrt(np.sum(back * root, axis=1)), dispersion=dispersion)


def _to_original_units(scaled: Standardised) -> Floats:
    """From the solver's variables to the intercepts, and then the coefficients."""
    n_terms, width = scaled.means.size, len(scaled.smooth.columns)
    slopes = np.eye(n_terms, width) * scaled.inverse_sd[:, None]
    return np.vstack([np.eye(width)[n_terms:] - scaled.means @ slopes, slopes])


def _least_squares(scaled: Standardised, loss: Quadratic) -> ClassicalTable | None:
    columns, outcome = loss.load_rows()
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
    return ClassicalTable(
        np.append(scaled.baseline - slopes @ scaled.means, slopes),
        np.sqrt(variances * unexplained / residual_df),
        residual_df,
        float(np.sqrt(unexplained * scaled.data.row_weights.sum() / residual_df)),
        float(1 - unexplained / (outcome @ outcome)),
    )
