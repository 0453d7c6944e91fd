"""Cox models in which a risk from time zero is not what is estimated."""

from dataclasses import dataclass
from math import log
from typing import TYPE_CHECKING

import numpy as np

from penreg_core.common import Floats
from penreg_core.errors import InputError
from penreg_core.outcomes.cox import CONCORDANCE, Cox
from penreg_core.outcomes.family import Observed
from penreg_core.outcomes.measures import COX_SNELL, SLOPE
from penreg_core.outcomes.sample_size import SampleSize, for_a_likelihood
from penreg_core.outcomes.survival import Times, default_horizon
from penreg_core.ties import with_near_ties_joined

if TYPE_CHECKING:
    from penreg_core.outcomes.kind import OutcomeKind


@dataclass(frozen=True)
class _OfHazardsOnly(Cox):
    """It is judged by its hazards, since no group's observed risk can be set against it."""

    measures = (CONCORDANCE, COX_SNELL, SLOPE._replace(spans_follow_up=True))

    def until(self, observed: Observed, horizon: float | None) -> Observed:
        return observed

    def sample_size(
        self, observed: Observed, n_terms: int, r_squared: float, horizon: float | None
    ) -> SampleSize:
        """The criteria count patients, who may have several rows each."""
        patients = observed.patients
        rows_each = 1.0 if patients is None else len(patients) / np.unique(patients).size
        events = rows_each * float(observed.share @ observed.y[:, 1])
        per_patient = 1 - (1 - r_squared) ** rows_each
        return for_a_likelihood(n_terms, per_patient, events * log(events) - events)


@dataclass(frozen=True)
class CoxFromEntry(_OfHazardsOnly):
    """Rows are at risk from a start of their own. The horizon is a time after that start."""

    y_names = ("start", "stop", "event")
    why_no_curves = (
        "Rows begin at different times, and predictors may change, so no group has an observed "
        "risk to set against the predicted one. There is no calibration curve, AUC or Brier score: "
        "the hazards are validated, but the absolute risks are not."
    )

    def checked(self, y: Floats) -> Floats:
        start, stop = np.split(with_near_ties_joined(y[:, :2].T.ravel()), 2)
        if start.min() < 0 or (start >= stop).any():
            raise InputError(
                f"In {np.count_nonzero((start < 0) | (start >= stop)):,} rows the start is "
                "negative, or not before the stop."
            )
        return Times(stop, super().checked(y[:, 1:])[:, 1], start=start).as_y()

    def horizon(self, y: Floats, given: float | None) -> float:
        spans = np.column_stack([y[:, 0] - Times.of(y).entry, y[:, 1]])
        horizon = default_horizon(spans) if given is None else given
        if not 0 < horizon <= (longest := y[:, 0].max() - Times.of(y).entry.min()):
            raise InputError(f"The horizon is a time after the start, of up to {longest:.3g}.")
        return horizon

    def window(self, y: Floats, horizon: float) -> Floats:
        """A typical row's."""
        start = min(float(np.median(Times.of(y).entry)), y[:, 0].max() - horizon)
        return np.array([start, start + horizon])

    def quantity(self, outcome: str, horizon: float | None) -> str:
        return f"risk within {horizon:g} of a typical start"

    def predicted(self, outcome: str, kind: OutcomeKind, unit: str, horizon: float | None) -> str:
        return f"risk of {kind.event_name(outcome)} within {horizon:g}{unit} after {kind.start}"

    def assumption(self, kind: OutcomeKind) -> str:
        return (
            f"It is for a patient who is free of the event at {kind.start}, and it assumes that "
            "the predictors then stay as they are."
        )


@dataclass(frozen=True)
class CauseSpecific(_OfHazardsOnly):
    """A competing event ends follow-up. That gives hazard ratios, but no risk."""

    words = Cox.words._replace(
        model="cause-specific Cox",
        full_model="cause-specific Cox",
        prediction="exp(η)",
        javascript="Math.exp(eta)",
    )
    is_risk, has_horizon = False, False
    why_no_curves = (
        "A cause-specific model gives hazards, not risks, so there is no calibration curve, AUC or "
        "Brier score. For risks that allow for the competing event, choose Fine–Gray as the kind "
        "of outcome."
    )

    def horizon(self, y: Floats, given: float | None) -> None:  # type: ignore[override]
        if given is not None:
            raise InputError(f"There is no horizon. {self.why_no_curves}", "--family fine_gray")

    def on_outcome_scale(self, link: Floats) -> Floats:
        return np.exp(np.minimum(link, 700.0))

    def quantity(self, outcome: str, horizon: float | None) -> str:
        return "hazard ratio"

    def predicted(self, outcome: str, kind: OutcomeKind, unit: str, horizon: float | None) -> str:
        return f"hazard of {kind.event_name(outcome)}, as a ratio to the average patient's"

    def assumption(self, kind: OutcomeKind) -> str:
        return (
            f"It is no risk: the chance of the event also depends on {kind.competing_name}, which "
            "a Fine–Gray model allows for."
        )
