"""The time to an event, fitted by Cox regression."""

from dataclasses import dataclass, replace
from math import ceil, exp, log
from typing import TYPE_CHECKING, Any, ClassVar, cast

import numpy as np

from penreg_core.common import Bools, Floats, Ints
from penreg_core.errors import InputError
from penreg_core.outcomes.concordance import concordant_pairs
from penreg_core.outcomes.family import DEVIANCE, Family, Noise, Observed, Words
from penreg_core.outcomes.measures import (
    AUC,
    BRIER,
    COX_SNELL,
    SLOPE,
    Measure,
    Predicted,
    calibration_intercept,
    concordance,
)
from penreg_core.outcomes.one_predictor import Derivatives
from penreg_core.outcomes.sample_size import OVERALL_RISK, Z_95, SampleSize, for_a_likelihood
from penreg_core.outcomes.survival import (
    Times,
    check_horizon,
    default_horizon,
    observed_risk,
    status_at,
)
from penreg_core.solvers.newton.partial_likelihood import PartialLikelihood
from penreg_core.solvers.newton.risk_sets import RiskSets
from penreg_core.ties import with_near_ties_joined

if TYPE_CHECKING:
    from penreg_core.outcomes.kind import OutcomeKind

TIES = {"efron": "Efron", "breslow": "Breslow"}


def _concordance(predicted: Predicted) -> float:
    """Pairs are of one stratum, and the one who lasts longer must have entered by then."""
    observed, own = predicted.observed, Times.of(predicted.observed.y)
    time, weights = cast(Cox, observed.family).ranked_times(observed.y), observed.weights
    folds = own.strata + (own.strata.max() + 1) * (
        0 if predicted.folds is None else predicted.folds
    )

    def pairs(times: Floats, rows: Ints, n_with_events: int) -> Floats:
        events = own.event[rows] * (np.arange(rows.size) < n_with_events)
        link = predicted.link[rows]
        return np.array(concordant_pairs(times, events, link, weights[rows], folds[rows]))

    everyone, failing = np.arange(time.size), np.flatnonzero(own.event)
    found = pairs(time, everyone, time.size)
    if own.start is not None and failing.size:
        too_late = np.append(time[failing], own.start), np.append(failing, everyone), failing.size
        found += pairs(time[failing], failing, failing.size) - pairs(*too_late)
    return np.divide(*found).item()


def _shift(predicted: Predicted) -> float:
    observed = predicted.observed
    seen = observed.family.observed_mean(observed, predicted.horizon)
    return np.subtract(*np.log(-np.log1p(-np.array([seen, observed.share @ predicted.values]))))


CONCORDANCE = concordance(_concordance)


@dataclass(frozen=True)
class Cox(Family):
    """A caller's outcome is the time, and 1 for an event or 0 for censoring. See `Times`."""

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
    parts: ClassVar[tuple[str, ...]] = (
        *("event", "status", "censored", "competing", "competing_in"),
        *("other_time", "start", "strata", "ties", "unit"),
    )
    y_names: ClassVar[tuple[str, ...]] = ("time", "event")
    has_horizon, proportional = True, "hazards"
    is_linear, is_risk, has_intercept, has_natural_zero = False, True, False, False
    measures: ClassVar[tuple[Measure, ...]] = (
        CONCORDANCE,
        AUC,
        BRIER,
        COX_SNELL,
        SLOPE,
        calibration_intercept(_shift),
    )
    scores = (CONCORDANCE,)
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

    def with_strata(self, y: Floats, strata: Ints) -> Floats:
        if "strata" not in self.parts:
            return super().with_strata(y, strata)
        return Times.of(y)._replace(stratum=strata.astype(float)).as_y()

    def has_stretches(self, y: Floats) -> bool:
        return Times.of(y).start is not None

    def effective_rows(self, y: Floats) -> int:
        return self.informative_rows(y)

    def ranked_times(self, y: Floats) -> Floats:
        return y[:, 0]

    def events(self, y: Floats) -> Bools:
        return y[:, 1] > 0

    def informative_rows(self, y: Floats) -> int:
        return int(y[:, 1].sum())

    def rivals(self, y: Floats) -> Bools:
        return np.ones(len(y), dtype=bool)

    def imputation_columns(self, observed: Observed) -> Floats:
        """The event, and the Nelson–Aalen cumulative hazard at the patient's time."""
        time, event = observed.y.T[:2]
        _, position, counts = np.unique(time, return_inverse=True, return_counts=True)
        hazard = np.cumsum(np.bincount(position, event) / np.cumsum(counts[::-1])[::-1])
        own = Times.of(observed.y)
        if own.start is None and own.stratum is None:
            return np.column_stack([event, hazard[position]])
        sets = self.risk_sets(observed.y, ones := np.ones((1, time.size)))
        return np.column_stack([event, sets.spread(sets.mass / sets.sums(ones, ones))[0]])

    def risk_sets(self, y: Floats, weights: Floats, copy: Ints | None = None) -> RiskSets:
        own, strata = Times.of(y), copy
        if own.stratum is not None:
            strata = own.strata + (own.strata.max() + 1) * (0 if copy is None else copy)
        return RiskSets(own.time, own.event, weights, self.ties == "efron", own.start, strata)

    def likelihood(self, observed: Observed, copies: int) -> PartialLikelihood:
        """Each copy is a stratum, so that a patient is never tied with a copy of themselves."""
        y, weights = observed.y, observed.weights
        if not y[:, 1].any():
            raise InputError("A training set has no events: there are too few of them.")
        copy = np.arange(len(y)) // (len(y) // copies) if copies > 1 else None
        return PartialLikelihood(self.risk_sets(y, weights[None], copy))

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

    def presence(self, observed: Observed, moment: float, among: Bools) -> Floats:
        """How far each row is at risk, by the definition."""
        own = Times.of(observed.y)
        has_entered = own.start is None or own.start < moment
        return (among & (own.time >= moment) & has_entered).astype(float)

    def in_cvxpy(self, observed: Observed, eta: Any) -> Any:
        import cvxpy as cp

        own, weights = Times.of(observed.y), observed.weights
        loss, has_event = -(weights * own.event) @ eta, own.event > 0
        for stratum, moment in sorted(
            {*zip(own.strata[has_event], own.time[has_event], strict=True)}
        ):
            among = own.strata == stratum
            shares = weights * self.presence(observed, moment, among)
            at_risk, dying = np.flatnonzero(shares), among & has_event & (own.time == moment)
            turns = int(dying.sum()) if self.ties == "efron" else 1
            for turn in range(turns):
                present = (shares * (1 - dying * turn / turns))[at_risk]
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
        sets, relative = self.risk_sets(observed.y, weights), np.exp(slope[:, None] * x)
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

    def window(self, y: Floats, horizon: float) -> Floats:
        """The times between which a risk is stated."""
        return np.array([-1.0, horizon])

    def links(
        self, observed: Observed, eta: Floats, training: Ints, horizon: float | None
    ) -> Floats:
        eta, fitted = eta - eta[training].mean(), observed.take(training)
        if horizon is None:
            return eta
        window, strata = self.window(observed.y, horizon), Times.of(observed.y).strata
        hazards = np.full(strata.max() + 1, np.nan)
        known = np.diff(self.cumulative_hazard(fitted, eta[training], window))[:, 0]
        hazards[: known.size] = known
        # A stratum that the fit never saw gets its rows' average.
        hazards[np.isnan(hazards)] = hazards[strata[training]].mean()
        return eta + np.log(np.maximum(hazards, 1e-12))[strata]

    def cumulative_hazard(self, observed: Observed, eta: Floats, at: Floats) -> Floats:
        """Breslow's estimate, with ties handled as in the fit. NaN for a stratum with no rows."""
        weights, strata = observed.weights[None], Times.of(observed.y).strata
        sets = self.risk_sets(observed.y, weights)
        sizes = sets.sums(np.exp(np.clip(eta, -300, 300))[None], weights)
        steps, deaths = (sets.mass / np.maximum(sizes, 1e-300))[0], sets.deaths
        passed = np.searchsorted(at, observed.y[deaths, 0])
        found = np.zeros((strata.max() + 1, at.size + 1))
        np.add.at(found, (strata[deaths], passed), steps)
        found[np.bincount(strata) == 0] = np.nan
        return np.cumsum(found[:, :-1], axis=1)

    def observed_mean(self, observed: Observed, horizon: float | None) -> float:
        assert horizon is not None
        return observed_risk(observed.y, observed.weights, horizon)

    def until(self, observed: Observed, horizon: float | None) -> Observed:
        assert horizon is not None
        y, is_later = observed.y.copy(), observed.y[:, 0] > horizon
        y[is_later, 0], y[is_later, 1:3] = horizon, np.minimum(y[is_later, 1:3], 0)
        return replace(observed, y=y)

    def at_horizon(self, observed: Observed, horizon: float | None) -> tuple[Floats, Floats]:
        assert horizon is not None
        return status_at(observed.y, observed.weights, horizon)

    def sample_size(
        self, observed: Observed, n_terms: int, r_squared: float, horizon: float | None
    ) -> SampleSize:
        assert horizon is not None
        follow_up, events = (observed.share @ observed.y[:, :2]).tolist()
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
        within = f", within each {kind.strata}" if kind.strata else ""
        since = f" Rows are at risk from {kind.start}." if kind.start else ""
        return (
            f"{self.words.model[0].upper()}{self.words.model[1:]} regression of {outcome}{within}: "
            f"the event is {kind.event_name(outcome)}, in {tally}.{since}"
        )

    def competing_clause(self, kind: OutcomeKind) -> str:
        return f"with follow-up ending at the competing event, {kind.competing_name}"

    def details(self, outcome: str, kind: OutcomeKind) -> list[str]:
        clauses = {
            f"the event being {kind.event_name(outcome)}": True,
            f"with time in {kind.unit}": kind.unit,
            f"taking the time from {kind.other_time} where it was missing": kind.other_time,
            f"treating {' and '.join(kind.censored)} as censoring": kind.censored,
            f"with {TIES[self.ties]}'s handling of ties": True,
            f"with each row at risk from {kind.start}": kind.start,
            f"with a baseline hazard for each {kind.strata}": kind.strata,
            self.competing_clause(kind): kind.has_competing,
        }
        return [clause for clause, applies in clauses.items() if applies]

    def loss_note(self) -> str:
        return f"Tied times follow {TIES[self.ties]}."

    def glmnet_options(self) -> str:
        return f', cox.ties = "{self.ties}"'
