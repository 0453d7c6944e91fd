"""An event that another can rule out, fitted by Fine and Gray's subdistribution hazard."""

from dataclasses import dataclass, field
from typing import TYPE_CHECKING

import numpy as np

from penreg_core.common import Bools, Floats, Ints
from penreg_core.errors import InputError
from penreg_core.outcomes.cox import Cox
from penreg_core.outcomes.family import Noise, Observed
from penreg_core.outcomes.survival import Times, kaplan_meier
from penreg_core.solvers.newton.subdistribution import SubdistributionSets

if TYPE_CHECKING:
    from penreg_core.outcomes.kind import OutcomeKind

_SIMULATED_SHARE = 0.5  # of average patients, who would have the event in the end


@dataclass(frozen=True)
class FineGray(Cox):
    """A caller's outcome is the time, and 0 for censoring, 1 for the event or 2 for another."""

    ties: str = field(default="breslow", init=False)

    name = "fine_gray"
    words = Cox.words._replace(
        label="Time to an event, with a competing one (Fine–Gray)",
        noun="the time to an event that another can rule out",
        model="Fine–Gray",
        full_model="Fine–Gray subdistribution hazards",
        scale="log subdistribution hazard",
        ratio="subhazard ratio",
        loss_formula=(
            r"\frac1n\sum_{i:\,\text{event}} "
            r"\Big[\log\sum_k g_k(t_i)\, e^{\eta_k} - \eta_i\Big]"
        ),
    )
    parts = ("event", "status", "censored", "competing", "competing_in", "other_time", "unit")
    y_names = ("time", "status")
    has_sandwich, has_glmnet_peer, proportional = True, False, ""

    def checked(self, y: Floats) -> Floats:
        if not np.isin(y[:, 1], (0, 1, 2)).all():
            raise InputError(
                "The outcome's second column must be 0 for censoring, 1 for the event and 2 for a "
                "competing event."
            )
        time, event = super().checked(np.column_stack([y[:, 0], y[:, 1] == 1])).T
        return Times(time, event, (y[:, 1] == 2).astype(float)).as_y()

    def imputation_columns(self, observed: Observed) -> Floats:
        return np.column_stack([super().imputation_columns(observed), _competing(observed.y)])

    def risk_sets(
        self, y: Floats, weights: Floats, copy: Ints | None = None
    ) -> SubdistributionSets:
        return SubdistributionSets(y[:, 0], y[:, 1], _competing(y), weights, copy)

    def ranked_times(self, y: Floats) -> Floats:
        """After a competing event, the event never comes (Wolbers et al. 2009)."""
        return np.where(_competing(y) > 0, 2 * y[:, 0].max() + 1, y[:, 0])

    def presence(self, observed: Observed, moment: float, among: Bools) -> Floats:
        time, competing = observed.y[:, 0], _competing(observed.y)
        censoring = np.column_stack([time, 1 - observed.y[:, 1] - competing])
        times, free = kaplan_meier(censoring, observed.weights)
        before = np.append(1.0, free)[np.searchsorted(times, np.append(time, moment))]
        return np.where(time >= moment, 1.0, competing * before[-1] / before[:-1])

    def influence(self, observed: Observed, columns: Floats, eta: Floats) -> Floats:
        """With the part that comes from estimating the censoring weights, as in cmprsk."""
        weights = observed.weights[None]
        sets, relative = self.risk_sets(observed.y, weights), np.exp(eta - eta.max())[None]
        size, deaths = sets.sums(relative, weights), sets.deaths
        hazard, means = sets.mass / size, sets.sums(columns * relative, weights) / size
        own = relative * (sets.spread(hazard * means) - columns * sets.spread(hazard))
        own[:, deaths] += columns[:, deaths] - means

        def from_then_on(by_death: Floats) -> Floats:
            by_row = np.zeros((len(by_death), eta.size))
            by_row[:, deaths] = by_death * sets.uncensored[:, deaths]
            return np.cumsum(sets.at_each_time(by_row)[:, ::-1], axis=1)[:, ::-1]

        def until_then(by_row: Floats) -> Floats:
            each = sets.at_each_time(by_row * relative * weights * sets.staying)
            return np.cumsum(each, axis=1) - each

        followed = np.cumsum(sets.at_each_time(weights)[:, ::-1], axis=1)[:, ::-1]
        sway = from_then_on(hazard) * until_then(columns)
        sway = (sway - from_then_on(hazard * means) * until_then(np.ones_like(weights))) / followed
        expected = np.cumsum(sway * sets.at_each_time(weights * sets.censored) / followed, axis=1)
        return weights * (own + sets.censored * sway[:, sets.rank] - expected[:, sets.rank])

    def simulate(self, generator: np.random.Generator, eta: Floats, noise: Noise) -> Floats:
        """As Fine and Gray did, so that the model is true."""
        luck = -np.expm1(-generator.exponential(np.exp(-eta)))  # the average patient's incidence
        has_event = luck < _SIMULATED_SHARE
        time = -np.log1p(-np.where(has_event, luck / _SIMULATED_SHARE, generator.random(eta.size)))
        censoring = generator.exponential(2.5, eta.size)
        return np.column_stack([np.minimum(time, censoring), (2 - has_event) * (time <= censoring)])

    def predicted(self, outcome: str, kind: OutcomeKind, unit: str, horizon: float | None) -> str:
        return f"absolute {super().predicted(outcome, kind, unit, horizon)}"

    def assumption(self, kind: OutcomeKind) -> str:
        return f"It allows for {kind.competing_name}, which rules the event out."

    def headline(self, outcome: str, kind: OutcomeKind, tally: str) -> str:
        return (
            f"Fine–Gray regression of {outcome}: the event is {kind.event_name(outcome)}, in "
            f"{tally}, and {kind.competing_name} rules it out. A subhazard ratio above 1 means a "
            "higher absolute risk; it is not a ratio of rates."
        )

    def competing_clause(self, kind: OutcomeKind) -> str:
        return (
            f"with {kind.competing_name} as a competing event and Kaplan–Meier weights for "
            "censoring (Fine and Gray 1999), without a test that the subhazards are proportional"
        )

    def loss_note(self) -> str:
        return (
            "$g_k(t)$ is 1 while a patient is followed, 0 after censoring or the event, and after "
            "a competing event the chance of staying uncensored from then until $t$. Tied times "
            "follow Breslow."
        )


def _competing(y: Floats) -> Floats:
    competing = Times.of(y).competing
    return np.zeros(len(y)) if competing is None else competing
