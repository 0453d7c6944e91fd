"""No penalty."""

from dataclasses import dataclass

import numpy as np

from penreg_core.common import Floats
from penreg_core.errors import AccuracyError
from penreg_core.penalties.penalty import Penalty
from penreg_core.problems.standardise import Standardised
from penreg_core.solvers.least_squares.whole_path import Solution
from penreg_core.solvers.penalty_terms import Shape


@dataclass(frozen=True)
class LeastSquares(Penalty):
    """No penalty. Where the fit is not unique, the one with the smallest coefficients."""

    name = "least_squares"
    label = "Least squares"
    colour = "#7A8794"
    summary = "Ordinary regression, with no penalty."
    formula = r"\psi(b) = 0"

    @property
    def shape(self) -> Shape:
        return Shape(0.0, 0.0)

    first_step = None

    def solve(self, training: Standardised, lambdas: Floats, describe: bool = False) -> Solution:
        return (
            super().solve(training, np.zeros(1), describe).take(np.zeros(lambdas.size, dtype=int))
        )

    @staticmethod
    def exists(training: Standardised) -> bool:
        """Whether there is one unpenalised fit, with finite coefficients, constraints aside."""

        def find_out() -> bool:
            if not training.has_full_rank():
                return False
            try:
                return training.is_quadratic or not LeastSquares().free_fit(training, 0.0).diverges
            except AccuracyError:  # the estimates ran away until the likelihood overflowed
                return False

        return training.remember("least squares exists", find_out)


@dataclass(frozen=True)
class Unpenalised(LeastSquares):
    """The same, under the name that suits outcomes other than a number."""

    name = "unpenalised"
    label = "No penalty"
