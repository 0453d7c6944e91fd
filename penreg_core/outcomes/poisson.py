"""A count, fitted by Poisson regression, with the log of any exposure as the offset."""

from collections.abc import Collection
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

import numpy as np
from scipy.special import xlogy

from penreg_core.common import Bools, Floats
from penreg_core.errors import InputError
from penreg_core.outcomes.family import DEVIANCE, Noise, Observed, Words
from penreg_core.outcomes.independent_rows import IndependentRows
from penreg_core.outcomes.measures import (
    COX_SNELL,
    SLOPE,
    Measure,
    Predicted,
    calibration_intercept,
    explained,
)
from penreg_core.outcomes.sample_size import SampleSize, for_a_likelihood
from penreg_core.solvers.newton.likelihoods import Counts, Likelihood

if TYPE_CHECKING:
    from penreg_core.outcomes.kind import OutcomeKind


def _shift(predicted: Predicted) -> float:
    observed = predicted.observed
    expected = predicted.values * np.exp(observed.offset)
    return float(np.log(observed.weights @ observed.y / (observed.weights @ expected)))


def _per(kind: OutcomeKind) -> str:
    return f" per unit of {kind.exposure}" if kind.exposure else ""


@dataclass(frozen=True)
class Poisson(IndependentRows):
    name = "poisson"
    words = Words(
        label="A count (Poisson)",
        noun="a count",
        model="Poisson",
        full_model="Poisson",
        scale="log rate",
        ratio="rate ratio",
        loss="the mean negative log-likelihood",
        loss_formula=r"\frac1n\sum_i \left[t_i e^{\eta_i} - y_i(\eta_i + \log t_i)\right]",
        prediction="exp(η)",
        javascript="Math.exp(eta)",
        error=DEVIANCE,
    )
    parts = ("exposure",)
    is_linear, is_risk, may_be_overdispersed = False, False, True
    measures = (
        Measure("explained", "Deviance explained", explained, (-np.inf, 1)),
        COX_SNELL,
        SLOPE,
        calibration_intercept(_shift),
    )
    scores = ()
    largest_signal, smallest_mean = 3.0, 0.0

    def checked(self, y: Floats) -> Floats:
        if y.min() < 0:
            raise InputError(f"A count cannot be negative; the outcome goes down to {y.min():g}.")
        return y

    def events(self, y: Floats) -> Bools:
        return y > 0

    def total_events(self, y: Floats) -> int:
        return round(y.sum())

    def remark(self, name: str, words: Collection[str], y: Floats) -> str | None:
        if (y % 1 > 0).any():
            return f"'{name}' is fitted as a count, though not all its values are whole numbers."
        return None

    def likelihood(self, observed: Observed, copies: int) -> Likelihood:
        if not observed.y.any():
            raise InputError("A training set has no counts above zero: there are too few events.")
        return Counts(observed.y, observed.weights, observed.offset)

    def deviance(self, observed: Observed, eta: Floats) -> Floats:
        y, eta = observed.y, np.minimum(eta + observed.offset, 200.0)
        return 2 * (np.exp(eta) - y * eta + (xlogy(y, y) - y)) @ observed.weights

    def in_cvxpy(self, observed: Observed, eta: Any) -> Any:
        import cvxpy as cp

        eta = eta + observed.offset
        return observed.weights @ cp.exp(eta) - (observed.weights * observed.y) @ eta

    def link(self, mean: Floats) -> Floats:
        return np.log(mean)

    def response(self, eta: Floats) -> Floats:
        return np.exp(np.minimum(eta, 700.0))

    def variance(self, mean: Floats) -> Floats:
        return mean

    def sample_size(
        self, observed: Observed, n_terms: int, r_squared: float, horizon: float | None
    ) -> SampleSize:
        note = "Only their shrinkage criterion carries over to counts."
        return for_a_likelihood(n_terms, r_squared, None)._replace(note=note)

    def simulate(self, generator: np.random.Generator, eta: Floats, noise: Noise) -> Floats:
        return generator.poisson(np.exp(np.minimum(eta, 30.0))).astype(float)

    def quantity(self, outcome: str, horizon: float | None) -> str:
        return "rate"

    def predicted(self, outcome: str, kind: OutcomeKind, unit: str, horizon: float | None) -> str:
        return f"expected {outcome}{_per(kind)}"

    def headline(self, outcome: str, kind: OutcomeKind, tally: str) -> str:
        return f"Poisson regression of the count {outcome}{_per(kind)}."

    def details(self, outcome: str, kind: OutcomeKind) -> list[str]:
        return [f"with {kind.exposure} as the exposure"] if kind.exposure else []

    def scikit_learn(self, l1_ratio: float, strength: float, n_rows: int) -> str | None:
        return None if l1_ratio else f"PoissonRegressor(alpha={strength:.8g})"
