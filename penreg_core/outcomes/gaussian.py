"""A number, fitted by least squares."""

from collections.abc import Collection
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

import numpy as np

from penreg_core.common import Floats
from penreg_core.outcomes.family import ErrorNames, Noise, Observed, Words
from penreg_core.outcomes.independent_rows import IndependentRows
from penreg_core.outcomes.measures import (
    COX_SNELL,
    SLOPE,
    Measure,
    calibration_intercept,
    explained,
)
from penreg_core.outcomes.sample_size import SampleSize, anticipated, for_a_number
from penreg_core.solvers.newton.likelihoods import Likelihood, Squares

if TYPE_CHECKING:
    from penreg_core.outcomes.kind import OutcomeKind


@dataclass(frozen=True)
class Gaussian(IndependentRows):
    name = "gaussian"
    words = Words(
        label="A number",
        noun="a number",
        model="linear",
        full_model="linear",
        scale="outcome",
        ratio="",
        loss="half the mean squared error",
        loss_formula=r"\frac{1}{2n}\sum_i (y_i - \eta_i)^2",
        prediction="η",
        javascript="eta",
        error=ErrorNames(
            full="mean squared error",
            short="MSE",
            column="Error (MSE)",
            in_sample="Mean squared residual",
            shown="typical miss",
            shown_column="Typical miss (CV RMSE)",
            shown_key="cv_rmse",
        ),
    )
    parts = ()
    is_linear, is_risk, has_group_peers = True, False, True
    measures = (
        Measure("r2", "R²", explained, (-np.inf, 1)),
        Measure("rmse", "Typical miss (RMSE)", lambda each: each.deviances[0] ** 0.5, (0, np.inf)),
        COX_SNELL._replace(compute=explained),
        SLOPE,
        calibration_intercept(lambda each: each.observed.share @ (each.observed.y - each.link)),
    )
    scores = ()
    largest_signal = np.inf

    def checked(self, y: Floats) -> Floats:
        return y

    def events(self, y: Floats) -> None:
        return None

    def remark(self, name: str, words: Collection[str], y: Floats) -> str | None:
        if np.isin(y, (y.min(), y.max())).all():
            return (
                f"'{name}' has only two values. It is fitted as a number, so coefficients are "
                "differences in its mean, not odds ratios."
            )
        if np.ptp(y) < 7 and not (y % 1).any():
            return (
                f"'{name}' is fitted as a number, so its values count as equally spaced. That is "
                "wrong if they are codes for classes."
            )
        if {"time", "survival", "followup"} & set(words):
            return (
                f"'{name}' is fitted as a plain number. If some patients' follow-up ended before "
                "their event, make it a time to an event (Cox) instead."
            )
        return None

    def likelihood(self, observed: Observed, copies: int) -> Likelihood:
        return Squares(observed.y)

    def deviance(self, observed: Observed, eta: Floats) -> Floats:
        return np.square(eta - observed.y) @ observed.weights

    def shown_error(self, error: Any) -> Any:
        return np.sqrt(np.maximum(error, 0))

    def in_cvxpy(self, observed: Observed, eta: Any) -> Any:
        import cvxpy as cp

        return cp.sum_squares(cp.multiply(np.sqrt(observed.weights), observed.y - eta)) / 2

    def cones(self, y: Floats) -> int:
        return 0

    def link(self, mean: Floats) -> Floats:
        return mean

    def response(self, eta: Floats) -> Floats:
        return eta

    def variance(self, mean: Floats) -> Floats:
        return np.ones((1, 1))

    def sample_size(
        self, observed: Observed, n_terms: int, r_squared: float, horizon: float | None
    ) -> SampleSize:
        y, mean = observed.y, self.observed_mean(observed, None)
        # "Within 10% of the mean" says nothing of an outcome that takes both signs.
        spread = float(np.sqrt(observed.share @ (y - mean) ** 2) / mean) if y.min() >= 0 else None
        r_squared, is_assumed = anticipated(r_squared, 1.0)
        needed = for_a_number(n_terms, r_squared, spread)
        return SampleSize(needed, r_squared, is_assumed, kind="R²")

    def simulate(self, generator: np.random.Generator, eta: Floats, noise: Noise) -> Floats:
        return eta + noise(eta.size)

    def quantity(self, outcome: str, horizon: float | None) -> str:
        return outcome

    def predicted(self, outcome: str, kind: OutcomeKind, unit: str, horizon: float | None) -> str:
        return f"predicted {outcome}{unit}"

    def headline(self, outcome: str, kind: OutcomeKind, tally: str) -> None:
        return None

    def details(self, outcome: str, kind: OutcomeKind) -> list[str]:
        return []

    def scikit_learn(self, l1_ratio: float, strength: float, n_rows: int) -> str:
        if l1_ratio:
            return f"ElasticNet(alpha={strength:.8g}, l1_ratio={l1_ratio:.8g})"
        return f"Ridge(alpha={n_rows * strength:.8g})"
