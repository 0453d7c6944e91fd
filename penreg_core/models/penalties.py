"""The penalties that act on each coefficient by itself."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from penreg_core.common import Floats
from penreg_core.errors import InputError
from penreg_core.models.penalty import Parameter, Penalty, Values
from penreg_core.models.standardise import Standardised
from penreg_core.solvers.least_squares.quadratic import Quadratic
from penreg_core.solvers.least_squares.whole_path import Shape, Solution, ridge

INITIAL_ESTIMATES = {
    "auto": "Automatic",
    "ols": "Least squares",
    "ridge": "Ridge",
    "univariate": "One-at-a-time slopes",
}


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
            return (
                training.is_gaussian or not _free_fit(LeastSquares(), training, 0.0).is_diverging[0]
            )

        return training.remember("least squares exists", find_out)


@dataclass(frozen=True)
class Unpenalised(LeastSquares):
    """The same, under the name that suits outcomes other than a number."""

    name = "unpenalised"
    label = "No penalty"


@dataclass(frozen=True)
class Ridge(Penalty):
    """ψ(b) = b²/2."""

    name = "ridge"
    label = "Ridge"
    colour = "#0072B2"
    summary = "Shrinks every coefficient and keeps them all. Suits many small effects."
    formula = r"\psi(b) = b^2/2"

    @property
    def shape(self) -> Shape:
        return Shape(0.0, 1.0)


@dataclass(frozen=True)
class Lasso(Penalty):
    """ψ(b) = |b|."""

    name = "lasso"
    label = "Lasso"
    selects = True
    colour = "#009E73"
    summary = "Sets weak coefficients to exactly zero. Suits a few real effects."
    formula = r"\psi(b) = |b|"


@dataclass(frozen=True)
class ElasticNet(Penalty):
    """ψ(b) = r|b| + (1 − r)b²/2, with r = `l1_ratio`."""

    l1_ratio: Values = None

    name = "elastic_net"
    label = "Elastic net"
    selects = True
    colour = "#56B4E9"
    summary = "A blend of lasso and ridge that keeps correlated predictors together."
    formula = r"\psi(b) = r\,|b| + (1 - r)\,b^2/2"
    parameter = Parameter("l1_ratio", "r", "mixing ratio", "from 0 to 1", 1.0, zero_allowed=True)

    def default_values(self, outcome_sd: float) -> Sequence[float]:
        # |b| and b² have different units, so a fixed r would change meaning with the outcome's.
        blends = [odds * outcome_sd / (1 + odds * outcome_sd) for odds in (9.0, 1.0, 1 / 9)]
        return [1.0, *blends, 0.0]  # from lasso to ridge, as Huber's σ runs, or it would be outdone

    @property
    def shape(self) -> Shape:
        return Shape(self.value, 1 - self.value)


@dataclass(frozen=True)
class AdaptiveLasso(Penalty):
    """ψ(b) = |b| with w_j = 1/|initial_j|^gamma, the initial estimates being standardised.

    `initial` is "ols", "ridge" (at `ridge_lambda`), "univariate", or "auto": least squares where
    it is unique in every training set, and otherwise ridge.
    """

    gamma: Values = None
    initial: str = "auto"
    ridge_lambda: float = 1.0

    name = "adaptive_lasso"
    label = "Adaptive lasso"
    selects = True
    colour = "#CC79A7"
    summary = "A lasso that goes easier on predictors that looked strong in a first fit."
    formula = r"\psi(b) = |b|, \quad w_j = 1/|\tilde b_j|^{\gamma}"
    parameter = Parameter("gamma", "γ", "weight exponent", "zero or more", zero_allowed=True)

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.initial not in INITIAL_ESTIMATES:
            choices = ", ".join(INITIAL_ESTIMATES)
            raise InputError(f"The initial estimate is one of {choices}; got {self.initial!r}.")
        if not 0 < self.ridge_lambda < np.inf:
            raise InputError(f"ridge_lambda must be above zero; got {self.ridge_lambda!r}.")

    def default_values(self, outcome_sd: float) -> Sequence[float]:
        return (2.0, 1.0, 0.5)

    def candidates(self, training: Standardised, training_rows: int) -> list[Penalty]:
        if self.initial != "auto":
            return super().candidates(training, training_rows)
        # Decided once: λ would not carry over between folds with different kinds of weight.
        unique = training.inverse_sd.size < training_rows and LeastSquares.exists(training)
        return replace(self, initial="ols" if unique else "ridge").candidates(
            training, training_rows
        )

    def adaptive_weights(self, training: Standardised) -> Floats:
        loss, strength = training.loss, self.ridge_lambda if self.initial == "ridge" else 0.0
        if self.initial == "univariate":
            # For a number these are the slopes; otherwise, Newton's first step towards them.
            size = np.abs(loss.target) / (
                1.0 if isinstance(loss, Quadratic) else loss.likelihood.curvature
            )
        elif isinstance(loss, Quadratic):
            size = training.remember(
                ("initial", strength),
                lambda: np.abs(ridge(loss.penalised, np.array([strength]))[0]),
            )
        else:
            size = np.abs(_free_fit(Ridge(), training, strength).coef[0])
        if size.any() and abs((1 + self.value) * np.log10(size.max())) > 250:
            raise InputError(
                f"γ = {self.value:g} makes the adaptive weights too extreme to compute in this "
                "outcome's units. Use a smaller γ."
            )
        with np.errstate(divide="ignore", over="ignore"):
            return size**-self.value

    def lambda_range(self, training: Standardised, candidate: Penalty) -> tuple[float, float]:
        top, bottom = super().lambda_range(training, candidate)
        # A predictor enters near λ = |b|^(1+γ), so a larger γ stretches the path.
        return top, top * max((bottom / top) ** max((1 + candidate.value) / 2, 1.0), 1e-30)


@dataclass(frozen=True)
class Huber(Penalty):
    """ψ(b) = b²/2 up to |b| = sigma, then sigma·(|b| − sigma/2). Sigma has the outcome's units."""

    sigma: Values = None

    name = "huber"
    label = "Huber"
    colour = "#D55E00"
    summary = (
        "Ridge for small coefficients, lasso for those beyond σ. "
        "Suits a few large effects among many small ones."
    )
    formula = (
        r"\psi(b) = \begin{cases} b^2/2 & |b| \le \sigma \\"
        r" \sigma\,(|b| - \sigma/2) & |b| > \sigma \end{cases}"
    )
    parameter = Parameter("sigma", "σ", "threshold", "above zero")

    def default_values(self, outcome_sd: float) -> Sequence[float]:
        return [outcome_sd * share for share in (1.0, 0.3, 0.1, 0.03, 0.01)]

    def candidates(self, training: Standardised, training_rows: int) -> list[Penalty]:
        found = super().candidates(training, training_rows)
        if self.sigma is None and training.inverse_sd.size > 1000:
            # Shared among so many terms, ridge coefficients stay below all of the usual σ.
            found += [Huber(found[0].value * share) for share in (0.003, 0.001)]
        return found

    @property
    def shape(self) -> Shape:
        return Shape(0.0, 1.0, self.value)

    def is_also_solved_by(self, other: Penalty, solution: Solution) -> bool:
        """A σ that no coefficient reaches has no effect, which is usual when terms are many."""
        if not isinstance(other, Huber):
            return False
        return bool(max(solution.coef.max(), -solution.coef.min()) <= min(self.value, other.value))

    def lambda_range(self, training: Standardised, candidate: Penalty) -> tuple[float, float]:
        """One range for every σ, so that their errors form a map."""
        top, bottom = super().lambda_range(training, candidate)
        smallest = min(each.value for each in self.candidates(training, 0))
        # λσ is the lasso part's threshold, so a small σ needs a large λ.
        lasso_top, _ = Lasso().lambda_range(training, Lasso())
        return max(top, lasso_top / smallest), bottom


def _free_fit(penalty: Penalty, training: Standardised, strength: float) -> Any:
    """One fit that ignores the constraints."""

    def fit() -> Solution:
        program, lambdas = penalty.program(training, constrained=False), np.array([strength])
        return program.solution(program.solve(lambdas), lambdas)

    return training.remember(("free fit", strength), fit)
