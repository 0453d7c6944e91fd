"""The time to an event, fitted by Cox regression."""

from dataclasses import dataclass, replace
from math import ceil, exp, log
from typing import TYPE_CHECKING, Any

import numpy as np

from penreg_core.common import Bools, Floats, Ints
from penreg_core.errors import InputError
from penreg_core.outcomes.family import DEVIANCE, Family, Noise, Observed, Words
from penreg_core.outcomes.measures import (
    AUC,
    BRIER,
    COX_SNELL,
    SLOPE,
    Measure,
    Predicted,
    calibration_intercept,
    ranking,
)
from penreg_core.outcomes.one_predictor import Derivatives
from penreg_core.outcomes.sample_size import OVERALL_RISK, Z_95, SampleSize, for_a_likelihood
from penreg_core.outcomes.survival import check_horizon, default_horizon, observed_risk, status_at
from penreg_core.solvers.newton.partial_likelihood import PartialLikelihood
from penreg_core.solvers.newton.risk_sets import RiskSets
from penreg_core.ties import with_near_ties_joined

if TYPE_CHECKING:
    from penreg_core.outcomes.kind import OutcomeKind

TIES = {"efron": "Efron", "breslow": "Breslow"}


def _concordance(predicted: Predicted) -> float:
    time, event = predicted.observed.y.T
    return ranking(predicted, time, event, predicted.observed.weights)


def _shift(predicted: Predicted) -> float:
    observed = predicted.observed
    seen = observed.family.observed_mean(observed, predicted.horizon)
    return np.subtract(*np.log(-np.log1p(-np.array([seen, observed.share @ predicted.values]))))


_CONCORDANCE = Measure("concordance", "Concordance", _concordance, (0, 1), 0.5, True)


@dataclass(frozen=True)
class Cox(Family):
    """The outcome has two columns: the time, and 1 for an event or 0 for censoring."""

    ties: str = "efron"

    name = "cox"
    words = Words(
        label="Time to an event (Cox)",
        noun="the time to an event",
        model="Cox",
        full_model="Cox proportional hazards",
        scale="log hazard",
        ratio="hazard ratio",
        loss="the negative log partial likelihood over the number of rows",
        loss_formula=(
            r"\frac1n\sum_{i:\,\text{event}} "
            r"\Big[\log\sum_{k:\,t_k \ge t_i} e^{\eta_k} - \eta_i\Big]"
        ),
        prediction="1 − exp(−{hazard} × exp(η))",
        javascript="-Math.expm1(-hazard * Math.exp(eta))",
        error=DEVIANCE,
    )
    parts = ("event", "status", "censored", "competing", "other_time", "start", "ties", "unit")
    y_names = ("time", "event")
    is_linear, is_risk, has_intercept, has_natural_zero = False, True, False, False
    measures = (_CONCORDANCE, AUC, BRIER, COX_SNELL, SLOPE, calibration_intercept(_shift))
    scores = (_CONCORDANCE,)
    largest_signal = 20.0

    def __post_init__(self) -> None:
        if self.ties not in TIES:
            raise InputError(f"Ties are handled by 'efron' or 'breslow'; got {self.ties!r}.")

    def checked(self, y: Floats) -> Floats:
        if y[:, 0].min() < 0:
            raise InputError(f"A time cannot be negative; they go down to {y[:, 0].min():g}.")
        if not np.isin(y[:, 1], (0, 1)).all():
            raise InputError("The outcome's second column must be 1 for an event and 0 otherwise.")
        return np.column_stack([with_near_ties_joined(y[:, 0]), y[:, 1]])

    def events(self, y: Floats) -> Bools:
        return y[:, 1] > 0

    def informative_rows(self, y: Floats) -> int:
        return int(y[:, 1].sum())

    def rivals(self, y: Floats) -> Bools:
        return np.ones(len(y), dtype=bool)

    def imputation_columns(self, observed: Observed) -> Floats:
        """The event, and the Nelson–Aalen cumulative hazard at the patient's time."""
        time, event = observed.y.T
        _, position, counts = np.unique(time, return_inverse=True, return_counts=True)
        hazard = np.cumsum(np.bincount(position, event) / np.cumsum(counts[::-1])[::-1])
        return np.column_stack([event, hazard[position]])

    def _risk_sets(self, y: Floats, weights: Floats, strata: Ints | None = None) -> RiskSets:
        return RiskSets(y[:, 0], y[:, 1], weights, self.ties == "efron", strata=strata)

    def likelihood(self, observed: Observed, copies: int) -> PartialLikelihood:
        """Each copy is a stratum, so that a patient is never tied with a copy of themselves."""
        y, weights = observed.y, observed.weights
        if not y[:, 1].any():
            raise InputError("A training set has no events: there are too few of them.")
        strata = np.arange(len(y)) // (len(y) // copies) if copies > 1 else None
        return PartialLikelihood(self._risk_sets(y, weights[None], strata))

    def deviance(self, observed: Observed, eta: Floats) -> Floats:
        if not observed.weights @ observed.y[:, 1]:
            return np.zeros(len(eta))
        rows = np.flatnonzero(observed.weights)
        return self.likelihood(observed.take(rows), 1).deviance(eta[:, rows])

    def rows_to_predict(self, held_out: Ints) -> slice:
        return slice(None)

    def held_out_error(self, observed: Observed, held_out: Ints, eta: Floats) -> Floats:
        """A fold alone has too few patients at risk for a partial likelihood. Its share is what
        it adds to the training rows' deviance (Verweij and van Houwelingen)."""
        if (added := self.likelihood(observed, 1).deviance_added(eta, held_out)) is None:
            without = observed.weights.copy()
            without[held_out] = 0.0
            added = self.deviance(observed, eta) - self.deviance(observed.weighted(without), eta)
        return added / observed.weights[held_out].sum()

    def in_cvxpy(self, observed: Observed, eta: Any) -> Any:
        import cvxpy as cp

        (time, event), weights = observed.y.T, observed.weights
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

    def cones(self, y: Floats) -> int:
        return int(y[:, 1].sum()) * len(y) // 2

    def null_intercepts(self, observed: Observed, weights: Floats) -> Floats:
        return np.zeros(len(weights))

    def derivatives(
        self, observed: Observed, weights: Floats, x: Floats, slope: Floats, intercept: Floats
    ) -> Derivatives:
        sets, relative = self._risk_sets(observed.y, weights), np.exp(slope[:, None] * x)
        size, mean, square = (sets.sums(relative * x**power, weights) for power in range(3))
        size = np.maximum(size, np.finfo(float).tiny)
        mean /= size
        hazard, deaths = sets.mass / size, sets.deaths
        by_row = weights * relative * (sets.spread(hazard * mean) - x * sets.spread(hazard))
        expected = sets.over_ties(sets.mass * mean) / np.maximum(sets.tied_weight, 1e-300)
        own = weights[:, deaths] * (x[:, deaths] - expected)
        by_row[:, deaths] += own
        information = np.sum(sets.mass * (square / size - mean * mean), axis=1)
        return Derivatives(own.sum(axis=1), information, by_row, intercept, lambda _: intercept)

    def response(self, eta: Floats) -> Floats:
        return np.exp(eta)

    def on_outcome_scale(self, link: Floats) -> Floats:
        return -np.expm1(-np.exp(np.minimum(link, 700.0)))

    def horizon(self, y: Floats, given: float | None) -> float:
        horizon = default_horizon(y) if given is None else given
        check_horizon(y, horizon)
        return horizon

    def cumulative_hazard(self, observed: Observed, eta: Floats, at: Floats) -> Floats:
        """Breslow's estimate, with ties handled as in the fit."""
        weights = observed.weights[None]
        sets = self._risk_sets(observed.y, weights)
        steps = sets.mass / sets.sums(np.exp(np.clip(eta, -300, 300))[None], weights)
        passed = np.searchsorted(observed.y[sets.deaths[::-1], 0], at, side="right")
        return np.append(0.0, np.cumsum(steps[0, ::-1]))[passed]

    def observed_mean(self, observed: Observed, horizon: float | None) -> float:
        assert horizon is not None
        return observed_risk(observed.y, observed.weights, horizon)

    def until(self, observed: Observed, horizon: float | None) -> Observed:
        assert horizon is not None
        time, event = observed.y.T
        y = np.column_stack([np.minimum(time, horizon), event * (time <= horizon)])
        return replace(observed, y=y)

    def at_horizon(self, observed: Observed, horizon: float | None) -> tuple[Floats, Floats]:
        assert horizon is not None
        return status_at(observed.y, observed.weights, horizon)

    def sample_size(
        self, observed: Observed, n_terms: int, r_squared: float, horizon: float | None
    ) -> SampleSize:
        assert horizon is not None
        follow_up, events = (observed.share @ observed.y).tolist()
        size = for_a_likelihood(n_terms, r_squared, events * log(events) - events)
        rate = events / follow_up
        free = exp(-rate * horizon)
        allowed = -log(1 - 0.05 / free) / horizon if free > 0.05 else np.inf
        size.needed[OVERALL_RISK] = max(ceil((Z_95 / allowed) ** 2 * rate / follow_up), 1)
        return size._replace(rate=rate, follow_up=follow_up)

    def simulate(self, generator: np.random.Generator, eta: Floats, noise: Noise) -> Floats:
        event = generator.exponential(np.exp(-eta))
        censoring = generator.exponential(2.5, eta.size)  # about three in ten come first
        return np.column_stack([np.minimum(event, censoring), event <= censoring])

    def target(self, outcome: str, kind: OutcomeKind) -> str:
        return f"{outcome} until {kind.event_name(outcome)}"

    def quantity(self, outcome: str, horizon: float | None) -> str:
        return f"risk by {outcome} = {horizon:g}"

    def predicted(self, outcome: str, kind: OutcomeKind, unit: str, horizon: float | None) -> str:
        event = kind.event_name(outcome) if kind.events else kind.status
        return f"risk of {event} by {outcome} = {horizon:g}{unit}"

    def headline(self, outcome: str, kind: OutcomeKind, tally: str) -> str:
        return f"Cox regression of {outcome}: the event is {kind.event_name(outcome)}, in {tally}."

    def details(self, outcome: str, kind: OutcomeKind) -> list[str]:
        clauses = {
            f"the event being {kind.event_name(outcome)}": True,
            f"with time in {kind.unit}": kind.unit,
            f"taking the time from {kind.other_time} where it was missing": kind.other_time,
            f"treating {' and '.join(kind.censored)} as censoring": kind.censored,
            f"with {TIES[self.ties]}'s handling of ties": True,
            "without a test that the hazards are proportional": True,
        }
        return [clause for clause, applies in clauses.items() if applies]

    def loss_note(self) -> str:
        return f"Tied times follow {TIES[self.ties]}."

    def glmnet_options(self) -> str:
        return f', cox.ties = "{self.ties}"'
