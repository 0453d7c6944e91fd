"""The adaptive lasso."""

from collections.abc import Hashable, Sequence
from dataclasses import dataclass, replace

import numpy as np

from penreg_core.common import Floats
from penreg_core.errors import InputError
from penreg_core.penalties.penalty import Parameter, Penalty, Values
from penreg_core.penalties.ridge import Ridge
from penreg_core.penalties.unpenalised import LeastSquares
from penreg_core.problems.standardise import Standardised
from penreg_core.solvers.least_squares.quadratic import Quadratic
from penreg_core.solvers.least_squares.whole_path import ridge

INITIAL_ESTIMATES = {
    "auto": "Automatic",
    "ols": "Least squares",
    "ridge": "Ridge",
    "univariate": "One-at-a-time slopes",
}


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
    source = "Zou 2006"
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

    @property
    def weights_key(self) -> Hashable:
        return self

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
            first = Ridge().free_fit(training, strength).coef[0]
            # With several classes, a term has one weight: by how far it sets them apart.
            size = (
                np.abs(first) if first.ndim == 1 else np.linalg.norm(first - first.mean(0), axis=0)
            )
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
