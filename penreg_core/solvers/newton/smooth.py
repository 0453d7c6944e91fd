"""A likelihood together with the standardised columns that it is fitted on."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from penreg_core.common import Floats
from penreg_core.solvers.newton.likelihoods import Likelihood


@dataclass(frozen=True)
class Smooth:
    columns: Floats  # one row for each predictor, then for each intercept
    likelihood: Likelihood
    weights: Floats  # under which the predictors have unit variance
    n_rows: int

    outcome_sd = 1.0  # a linear predictor has no units

    @property
    def predictors(self) -> Floats:
        return self.columns[: len(self.columns) - self.likelihood.n_intercepts]

    @cached_property
    def target(self) -> Floats:
        """Minus the gradient at the fit with no predictors; of several classes, the steepest."""
        intercepts, count = self.columns[len(self.predictors) :], self.likelihood.n_classes
        null = np.full(count * len(intercepts), self.likelihood.null_intercept)
        eta = (null.reshape(count, -1) @ intercepts).reshape(1, -1)
        slopes = self.likelihood.residual(eta).reshape(count, -1) @ self.predictors.T
        return slopes[0] if count == 1 else np.abs(slopes).max(axis=0)

    @cached_property
    def scale(self) -> float:
        """The plain lasso's largest λ: the yardstick of every optimality violation."""
        return max(float(np.abs(self.target).max()), 1e-4 * self.likelihood.curvature)
