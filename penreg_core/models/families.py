"""The kinds of outcome: what each accepts, its loss, and how its predictions are scored."""

from abc import ABC, abstractmethod
from dataclasses import dataclass
from typing import Any, ClassVar

import numpy as np
from scipy.special import expit, xlogy

from penreg_core.common import Floats
from penreg_core.errors import InputError
from penreg_core.solvers.newton.likelihoods import Counts, Likelihood, Logistic, Squares
from penreg_core.solvers.newton.partial_likelihood import PartialLikelihood

TIES = {"efron": "Efron", "breslow": "Breslow"}
_SMALLEST_RISK = 1e-5  # one confident mistake must not decide the choice of λ


@dataclass(frozen=True)
class Family(ABC):
    """η is the linear predictor, with one row for each fit and the offset already added."""

    name: ClassVar[str]
    label: ClassVar[str]
    error_name: ClassVar[str] = "deviance"
    ratio_name: ClassVar[str] = ""  # what exp(coefficient) is
    scale_name: ClassVar[str]  # what η is
    loss_formula: ClassVar[str]  # LaTeX

    def check(self, y: Floats) -> None:  # noqa: B027
        """Raise unless `y` is an outcome of this kind."""

    def events(self, y: Floats) -> np.ndarray | None:
        """Which rows had the event. Folds share them out evenly."""
        return None

    def row_order(self, y: Floats) -> np.ndarray | None:
        return None

    def imputation_columns(self, y: Floats, offset: Floats) -> Floats:
        """The outcome, as columns that help to impute a training row's predictors."""
        return y[:, None]

    def response(self, eta: Floats) -> Floats:
        return np.exp(eta)

    def shown_error(self, error: Any) -> Any:
        """The cross-validated error, on the scale that users are shown."""
        return error

    @abstractmethod
    def likelihood(self, y: Floats, weights: Floats, offset: Floats, copies: int) -> Likelihood: ...

    @abstractmethod
    def deviance(self, y: Floats, eta: Floats, weights: Floats) -> Floats:
        """Summed over the rows."""

    def held_out_deviance(self, y: Floats, eta: Floats, weights: Floats) -> Floats:
        return self.deviance(y, eta, weights)

    @abstractmethod
    def in_cvxpy(self, y: Floats, eta: Any, weights: Floats) -> Any:
        """The loss, written independently of our likelihoods."""


@dataclass(frozen=True)
class Gaussian(Family):
    name, label, error_name = "gaussian", "A number", "typical miss"
    scale_name = "outcome"
    loss_formula = r"\frac{1}{2n}\sum_i (y_i - \eta_i)^2"

    def response(self, eta: Floats) -> Floats:
        return eta

    def shown_error(self, error: Any) -> Any:
        return np.sqrt(np.maximum(error, 0))

    def likelihood(self, y: Floats, weights: Floats, offset: Floats, copies: int) -> Likelihood:
        return Squares(y)

    def deviance(self, y: Floats, eta: Floats, weights: Floats) -> Floats:
        return np.square(eta - y) @ weights

    def in_cvxpy(self, y: Floats, eta: Any, weights: Floats) -> Any:
        import cvxpy as cp

        return cp.sum_squares(cp.multiply(np.sqrt(weights), y - eta)) / 2


@dataclass(frozen=True)
class Binomial(Family):
    name, label, ratio_name = "binomial", "Yes or no (logistic)", "odds ratio"
    scale_name = "log odds"
    loss_formula = r"\frac1n\sum_i \left[\log(1 + e^{\eta_i}) - y_i\eta_i\right]"

    def check(self, y: Floats) -> None:
        if not ((y == 0) | (y == 1)).all():
            raise InputError(
                f"The outcome has {np.unique(y).size} values; logistic regression needs 2. "
                "Choose which one counts as the event."
            )

    def events(self, y: Floats) -> np.ndarray:
        return y > 0

    def response(self, eta: Floats) -> Floats:
        return expit(eta)

    def likelihood(self, y: Floats, weights: Floats, offset: Floats, copies: int) -> Likelihood:
        if y.min() == y.max():
            raise InputError(
                "A training set has only one class of outcome: there are too few events."
            )
        return Logistic(y, weights)

    def deviance(self, y: Floats, eta: Floats, weights: Floats) -> Floats:
        return 2 * np.logaddexp(0, eta * (1 - 2 * y)) @ weights

    def held_out_deviance(self, y: Floats, eta: Floats, weights: Floats) -> Floats:
        limit = np.log((1 - _SMALLEST_RISK) / _SMALLEST_RISK)
        return 2 * np.log1p(np.exp(np.clip(eta, -limit, limit) * (1 - 2 * y))) @ weights

    def in_cvxpy(self, y: Floats, eta: Any, weights: Floats) -> Any:
        import cvxpy as cp

        return weights @ cp.logistic(eta) - (weights * y) @ eta


@dataclass(frozen=True)
class Poisson(Family):
    name, label, ratio_name = "poisson", "A count (Poisson)", "rate ratio"
    scale_name = "log rate"
    loss_formula = r"\frac1n\sum_i \left[t_i e^{\eta_i} - y_i(\eta_i + \log t_i)\right]"

    def check(self, y: Floats) -> None:
        if y.min() < 0:
            raise InputError(f"A count cannot be negative; the outcome goes down to {y.min():g}.")

    def events(self, y: Floats) -> np.ndarray:
        return y > 0

    def imputation_columns(self, y: Floats, offset: Floats) -> Floats:
        return np.column_stack([y, np.exp(offset)] if np.ptp(offset) else [y])

    def likelihood(self, y: Floats, weights: Floats, offset: Floats, copies: int) -> Likelihood:
        if not y.any():
            raise InputError("A training set has no counts above zero: there are too few events.")
        return Counts(y, weights, offset)

    def deviance(self, y: Floats, eta: Floats, weights: Floats) -> Floats:
        eta = np.minimum(eta, 200.0)
        return 2 * (np.exp(eta) - y * eta + (xlogy(y, y) - y)) @ weights

    def in_cvxpy(self, y: Floats, eta: Any, weights: Floats) -> Any:
        import cvxpy as cp

        return weights @ cp.exp(eta) - (weights * y) @ eta


@dataclass(frozen=True)
class Cox(Family):
    """The outcome has two columns: the time, and 1 for an event or 0 for censoring."""

    ties: str = "efron"

    name, label, ratio_name = "cox", "Time to an event (Cox)", "hazard ratio"
    scale_name = "log hazard"
    loss_formula = (
        r"\frac1n\sum_{i:\,\text{event}} \Big[\log\sum_{k:\,t_k \ge t_i} e^{\eta_k} - \eta_i\Big]"
    )

    def __post_init__(self) -> None:
        if self.ties not in TIES:
            raise InputError(f"Ties are handled by 'efron' or 'breslow'; got {self.ties!r}.")

    def check(self, y: Floats) -> None:
        if y[:, 0].min() < 0:
            raise InputError(f"A time cannot be negative; they go down to {y[:, 0].min():g}.")
        if not np.isin(y[:, 1], (0, 1)).all():
            raise InputError("The outcome's second column must be 1 for an event and 0 otherwise.")

    def events(self, y: Floats) -> np.ndarray:
        return y[:, 1] > 0

    def row_order(self, y: Floats) -> np.ndarray:
        return np.argsort(-y[:, 0], kind="stable")

    def imputation_columns(self, y: Floats, offset: Floats) -> Floats:
        """The event, and the Nelson–Aalen cumulative hazard at the patient's time."""
        _, position, counts = np.unique(y[:, 0], return_inverse=True, return_counts=True)
        hazard = np.cumsum(np.bincount(position, y[:, 1]) / np.cumsum(counts[::-1])[::-1])
        return np.column_stack([y[:, 1], hazard[position]])

    def likelihood(self, y: Floats, weights: Floats, offset: Floats, copies: int) -> Likelihood:
        if not y[:, 1].any():
            raise InputError("A training set has no events: there are too few of them.")
        return PartialLikelihood(y[:, 0], y[:, 1], weights, self.ties == "efron", copies)

    def deviance(self, y: Floats, eta: Floats, weights: Floats) -> Floats:
        order = self.row_order(y)
        order = order[weights[order] > 0]
        likelihood = PartialLikelihood(
            y[order, 0], y[order, 1], weights[order], self.ties == "efron"
        )
        return likelihood.deviance(eta.take(order, axis=1))

    def in_cvxpy(self, y: Floats, eta: Any, weights: Floats) -> Any:
        import cvxpy as cp

        time, event = y.T
        loss = -(weights * event) @ eta
        for moment in np.unique(time[event > 0]):
            at_risk, dying = np.flatnonzero(time >= moment), (time == moment) & (event > 0)
            turns = int(dying.sum()) if self.ties == "efron" else 1
            for turn in range(turns):
                present = (weights * (1 - dying * turn / turns))[at_risk]
                loss += (
                    weights[dying].sum() / turns * cp.log_sum_exp(eta[at_risk] + np.log(present))
                )
        return loss


FAMILIES: dict[str, Family] = {
    each.name: each for each in (Gaussian(), Binomial(), Poisson(), Cox())
}


def check_family(family: object) -> Family:
    if isinstance(family, Family):
        return family
    if isinstance(family, str) and family in FAMILIES:
        return FAMILIES[family]
    raise InputError(f"The family is one of {', '.join(FAMILIES)}; got {family!r}.")
