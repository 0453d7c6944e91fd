"""The penalties: each is a term λ Σ_j w_j ψ(b_j) on standardised coefficients.

A penalty's tuning parameter is one number, several to choose among, or None for a grid that
adapts to the data. To add a penalty, write a class and list it in `PENALTIES`.
"""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any, ClassVar, NamedTuple

import numpy as np

from penreg_core.common import Floats
from penreg_core.errors import InputError
from penreg_core.solvers.paths import Shape, Solution, ridge, solve_path
from penreg_core.solvers.quadratic import Quadratic

Values = float | Sequence[float] | None

MAX_VALUES = 30
INITIAL_ESTIMATES = {
    "auto": "Automatic",
    "ols": "Least squares",
    "ridge": "Ridge",
    "univariate": "One-at-a-time slopes",
}


class Parameter(NamedTuple):
    """What is tuned together with λ."""

    field: str
    symbol: str
    meaning: str
    allowed: str
    largest: float = np.inf
    zero_allowed: bool = False


@dataclass(frozen=True)
class Penalty(ABC):
    name: ClassVar[str]
    label: ClassVar[str]
    colour: ClassVar[str]  # from the Okabe–Ito palette, which colour-blind readers can tell apart
    summary: ClassVar[str]
    formula: ClassVar[str]  # LaTeX
    parameter: ClassVar[Parameter | None] = None

    def __post_init__(self) -> None:
        if self.parameter is None or (given := getattr(self, self.parameter.field)) is None:
            return
        field, symbol, _, allowed, largest, zero_allowed = self.parameter
        try:
            values = np.unique(np.asarray(given, dtype=float))
        except (TypeError, ValueError):
            values = np.array([np.nan])
        above = values >= 0 if zero_allowed else values > 0
        if not values.size or not (above & np.isfinite(values) & (values <= largest)).all():
            raise InputError(f"{self.label}: {symbol} must be {allowed}; got {given!r}.")
        if values.size > MAX_VALUES:
            raise InputError(f"{self.label}: at most {MAX_VALUES} values of {symbol} can be tried.")
        tidy = float(values[0]) if values.size == 1 else tuple(values[::-1].tolist())
        object.__setattr__(self, field, tidy)

    @property
    def value(self) -> float:
        """The parameter of a penalty that has just one value of it."""
        assert self.parameter is not None
        return float(getattr(self, self.parameter.field))

    @property
    def is_specified(self) -> bool:
        return self.parameter is None or isinstance(getattr(self, self.parameter.field), float)

    def candidates(self, loss: Quadratic, training_rows: int) -> list[Penalty]:
        """One fully specified penalty for each value of the parameter."""
        if self.parameter is None:
            return [self]
        given = getattr(self, self.parameter.field)
        values = self.default_values(loss.outcome_sd or 1.0) if given is None else np.ravel(given)
        return [replace(self, **{self.parameter.field: float(value)}) for value in values]

    def default_values(self, outcome_sd: float) -> Sequence[float]:
        return ()

    @property
    @abstractmethod
    def shape(self) -> Shape: ...

    def adaptive_weights(self, loss: Quadratic) -> Floats | None:
        """Weights learnt from the training rows, which multiply the penalty factors."""
        return None

    def solve(self, loss: Quadratic, lambdas: Floats) -> Solution:
        return solve_path(loss, self.shape, lambdas, self.adaptive_weights(loss))

    def lambda_range(self, loss: Quadratic, candidate: Penalty) -> tuple[float, float]:
        """From where the fit is all but the mean, to where the penalty has little left to do."""
        inner = loss.penalised
        if candidate.shape.l1 == 0:
            # Effective degrees of freedom are below trace/λ, so the top leaves at most 0.01.
            trace = float(np.sum(inner.variances / inner.factors)) or 1.0
            return 100 * trace, 1e-5 * trace
        adaptive = candidate.adaptive_weights(loss)
        factors = inner.factors if adaptive is None else inner.factors * adaptive
        top = float(np.max(np.abs(inner.target) / factors)) / candidate.shape.l1 or 1.0
        return top, top * (1e-4 if loss.n_rows > loss.target.size else 1e-2)

    def in_cvxpy(self, coef: Any, factors: Floats, unit: float) -> Any:
        """Σ_j factors_j ψ(unit · coef_j), as a CVXPY expression."""
        import cvxpy as cp

        l1, l2, _ = self.shape
        linear, quadratic = factors * l1 * unit, factors * l2 * unit**2 / 2
        return linear @ cp.abs(coef) + quadratic @ cp.square(coef)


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

    def solve(self, loss: Quadratic, lambdas: Floats) -> Solution:
        return solve_path(loss, self.shape, np.zeros(lambdas.size))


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
    colour = "#009E73"
    summary = "Sets weak coefficients to exactly zero. Suits a few real effects."
    formula = r"\psi(b) = |b|"

    @property
    def shape(self) -> Shape:
        return Shape(1.0, 0.0)


@dataclass(frozen=True)
class ElasticNet(Penalty):
    """ψ(b) = r|b| + (1 − r)b²/2, with r = `l1_ratio`."""

    l1_ratio: Values = None

    name = "elastic_net"
    label = "Elastic net"
    colour = "#56B4E9"
    summary = "A blend of lasso and ridge that keeps correlated predictors together."
    formula = r"\psi(b) = r\,|b| + (1 - r)\,b^2/2"
    parameter = Parameter("l1_ratio", "r", "mixing ratio", "from 0 to 1", 1.0, zero_allowed=True)

    def default_values(self, outcome_sd: float) -> Sequence[float]:
        # |b| and b² have different units, so a fixed r would change meaning with the outcome's.
        return [odds * outcome_sd / (1 + odds * outcome_sd) for odds in (9.0, 1.0, 1 / 9)]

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

    def candidates(self, loss: Quadratic, training_rows: int) -> list[Penalty]:
        if self.initial != "auto":
            return super().candidates(loss, training_rows)
        # Decided once: λ would not carry over between folds with different kinds of weight.
        unique = loss.target.size < training_rows and loss.penalised.has_full_rank()
        return replace(self, initial="ols" if unique else "ridge").candidates(loss, training_rows)

    @property
    def shape(self) -> Shape:
        return Shape(1.0, 0.0)

    def adaptive_weights(self, loss: Quadratic) -> Floats:
        if self.initial == "univariate":
            size = np.abs(loss.target)
        else:
            strength = self.ridge_lambda if self.initial == "ridge" else 0.0
            size = np.abs(ridge(loss.penalised, np.array([strength]))[0])
        if size.any() and abs((1 + self.value) * np.log10(size.max())) > 250:
            raise InputError(
                f"γ = {self.value:g} makes the adaptive weights too extreme to compute in this "
                "outcome's units. Use a smaller γ."
            )
        with np.errstate(divide="ignore", over="ignore"):
            return size**-self.value

    def lambda_range(self, loss: Quadratic, candidate: Penalty) -> tuple[float, float]:
        top, bottom = super().lambda_range(loss, candidate)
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

    @property
    def shape(self) -> Shape:
        return Shape(0.0, 1.0, self.value)

    def lambda_range(self, loss: Quadratic, candidate: Penalty) -> tuple[float, float]:
        """One range for every σ, so that their errors form a map."""
        top, bottom = super().lambda_range(loss, candidate)
        smallest = min(each.value for each in self.candidates(loss, loss.n_rows))
        # λσ is the lasso part's threshold, so a small σ needs a large λ.
        lasso_top, _ = Lasso().lambda_range(loss, Lasso())
        return max(top, lasso_top / smallest), bottom

    def in_cvxpy(self, coef: Any, factors: Floats, unit: float) -> Any:
        import cvxpy as cp

        # CVXPY's function is twice ψ.
        return (factors * unit**2 / 2) @ cp.huber(coef, self.value / unit)


PENALTIES: dict[str, type[Penalty]] = {
    kind.name: kind for kind in (Huber, Ridge, Lasso, ElasticNet, AdaptiveLasso, LeastSquares)
}


def check_penalty(penalty: object) -> Penalty:
    """Accept a penalty, or the name of one with its default grid."""
    if isinstance(penalty, Penalty):
        return penalty
    if isinstance(penalty, str) and penalty in PENALTIES:
        return PENALTIES[penalty]()
    raise InputError(
        f"Expected a penalty such as Lasso() or Huber(sigma=1.5), or one of "
        f"{', '.join(PENALTIES)}; got {penalty!r}."
    )
