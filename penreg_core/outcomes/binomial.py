"""A yes or no, fitted by logistic regression."""

from dataclasses import dataclass
from math import ceil, log
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike
from scipy.special import expit, logit

from penreg_core.common import Bools, Floats, Ints
from penreg_core.errors import InputError
from penreg_core.outcomes.family import DEVIANCE, Noise, Observed, Words
from penreg_core.outcomes.independent_rows import IndependentRows
from penreg_core.outcomes.measures import (
    AUC,
    BRIER,
    COX_SNELL,
    SLOPE,
    Predicted,
    calibration_intercept,
)
from penreg_core.outcomes.sample_size import OVERALL_RISK, Z_95, SampleSize, for_a_likelihood
from penreg_core.solvers.newton.likelihoods import Likelihood, Logistic

if TYPE_CHECKING:
    from penreg_core.outcomes.kind import OutcomeKind

SMALLEST_RISK = 1e-5  # one confident mistake must not decide the choice of λ


def _shift(predicted: Predicted) -> float:
    return shift_to_match(predicted.link, predicted.observed.y, predicted.observed.share)


def shift_to_match(link: Floats, y: Floats, share: Floats) -> float:
    shift = 0.0
    for _ in range(100):
        risk = expit(link + shift)
        step = np.clip(share @ (y - risk) / (share @ (risk * (1 - risk))), -1.0, 1.0)
        shift += step
        if not abs(step) > 1e-8:
            break
    return shift if 0 < share @ y < 1 else np.nan


@dataclass(frozen=True)
class Binomial(IndependentRows):
    name = "binomial"
    words = Words(
        label="Yes or no (logistic)",
        noun="a yes or no",
        model="logistic",
        full_model="logistic",
        scale="log odds",
        ratio="odds ratio",
        loss="the mean negative log-likelihood",
        loss_formula=r"\frac1n\sum_i \left[\log(1 + e^{\eta_i}) - y_i\eta_i\right]",
        prediction="1 / (1 + exp(−η))",
        javascript="1 / (1 + Math.exp(-eta))",
        error=DEVIANCE,
    )
    parts = ("event", "trials", "counts_non_events", "at_least")
    is_linear, is_risk, has_group_peers = False, True, True
    measures = (AUC, BRIER, COX_SNELL, SLOPE, calibration_intercept(_shift))
    scores = (AUC, BRIER)
    largest_signal = 50.0

    def recoded(self, y: ArrayLike) -> ArrayLike:
        """Of two classes, the later is the event."""
        if np.ndim(y) != 1:
            return y
        codes, classes = pd.factorize(np.asarray(y), sort=True)
        return codes if len(classes) == 2 and codes.min() >= 0 else y

    def checked(self, y: Floats) -> Floats:
        if not ((y == 0) | (y == 1)).all():
            raise InputError(
                f"The outcome has {np.unique(y).size} values; logistic regression needs 2. "
                "Choose which one counts as the event."
            )
        return y

    def events(self, y: Floats) -> Bools:
        return y > 0

    def scarce(self, y: Floats) -> dict[str, int]:
        return {"event": int(y.sum()), "non-event": len(y) - int(y.sum())}

    def rivals(self, y: Floats) -> Bools:
        return y == 0

    def likelihood(self, observed: Observed, copies: int) -> Likelihood:
        if not np.ptp(observed.y):
            raise InputError(
                "A training set has only one class of outcome: there are too few events."
            )
        return Logistic(observed.y, observed.weights)

    def deviance(self, observed: Observed, eta: Floats) -> Floats:
        return 2 * np.logaddexp(0, eta * (1 - 2 * observed.y)) @ observed.weights

    def held_out_error(self, observed: Observed, held_out: Ints, eta: Floats) -> Floats:
        own, limit = observed.take(held_out), -logit(SMALLEST_RISK)
        return 2 * np.log1p(np.exp(np.clip(eta, -limit, limit) * (1 - 2 * own.y))) @ own.share

    def in_cvxpy(self, observed: Observed, eta: Any) -> Any:
        import cvxpy as cp

        return observed.weights @ cp.logistic(eta) - (observed.weights * observed.y) @ eta

    def link(self, mean: Floats) -> Floats:
        return logit(mean)

    def response(self, eta: Floats) -> Floats:
        return expit(eta)

    def variance(self, mean: Floats) -> Floats:
        return mean * (1 - mean)

    def sample_size(
        self, observed: Observed, n_terms: int, r_squared: float, horizon: float | None
    ) -> SampleSize:
        risk = self.observed_mean(observed, None)
        size = for_a_likelihood(n_terms, r_squared, risk * log(risk) + (1 - risk) * log(1 - risk))
        size.needed[OVERALL_RISK] = ceil((Z_95 / 0.05) ** 2 * risk * (1 - risk))
        return size

    def simulate(self, generator: np.random.Generator, eta: Floats, noise: Noise) -> Floats:
        return (generator.logistic(size=eta.size) < eta).astype(float)

    def quantity(self, outcome: str, horizon: float | None) -> str:
        return "risk"

    def predicted(self, outcome: str, kind: OutcomeKind, unit: str, horizon: float | None) -> str:
        return f"risk of {kind.event_name(outcome)}"

    def headline(self, outcome: str, kind: OutcomeKind, tally: str) -> str:
        return f"Logistic regression: the event is {kind.event_name(outcome)}, in {tally}."

    def details(self, outcome: str, kind: OutcomeKind) -> list[str]:
        return [f"the event being {kind.event_name(outcome)}"]

    def scikit_learn(self, l1_ratio: float, strength: float, n_rows: int) -> str:
        inverse = 1 / (n_rows * strength)
        return f"LogisticRegression(C={inverse:.8g}, l1_ratio={l1_ratio:.8g}, solver='saga')"
