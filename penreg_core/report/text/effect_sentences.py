"""What the charts of effects, events and tuning criteria show, for these data."""

import numpy as np

from penreg_core.analysis.effects import PartialEffect
from penreg_core.analysis.fits import Fits, Model
from penreg_core.common import Floats, Ints
from penreg_core.outcomes.catalogue import MEASURES
from penreg_core.report.text.wording import listed, number, percent, within_sentence
from penreg_core.resampling.criteria import Criteria
from penreg_core.resampling.cross_validation import CV_RULES, RULES
from penreg_core.tables.questions import count_of


def scores_sentence(scores: dict[str, float]) -> str:
    ranks = " (0.5 is chance, 1 is perfect)"
    parts = [
        f"{within_sentence(MEASURES[name].label)} {value:.3f}"
        + (" (lower is better)" if MEASURES[name].is_error else ranks)
        for name, value in scores.items()
    ]
    return f"On held-out rows: {listed(parts)}."


def rates_sentence(fits: Fits, observed: Floats) -> str:
    shown = percent if fits.family.is_risk else number
    if observed.size == 1:
        return f"The model gives every row the same prediction, {shown(observed[0])}."
    return (
        f"Observed events run from {shown(observed[0])} in the group predicted lowest to "
        f"{shown(observed[-1])} in the highest; these are the rows that the model was fitted to."
    )


def survival_sentence(fits: Fits, curves: list[tuple[Floats, Floats]]) -> str:
    if len(curves) == 1:
        return "The model gives every patient the same risk."
    time = float(np.median(fits.design.y[:, 0]))
    low, *_, high = (free[np.searchsorted(times, time, side="right") - 1] for times, free in curves)
    if fits.design.kind.has_competing:
        return (
            f"By {fits.design.outcome} = {number(time)}, {percent(1 - low)} of the lowest group "
            f"and {percent(1 - high)} of the highest have had the event. These Aalen–Johansen "
            "estimates allow for the competing event; the rows are those the model was fitted to."
        )
    return (
        f"At {fits.design.outcome} = {number(time)}, {percent(low)} of the lowest-risk "
        f"group are free of the event "
        f"and {percent(high)} of the highest; these are the rows that the model was fitted to."
    )


def effect_sentence(fits: Fits, effect: PartialEffect) -> str:
    name, grid, curve, *_ = effect
    subject = fits.family.scale_of(fits.design.outcome)
    span = float(np.ptp(curve))
    if span <= 1e-10 * np.abs(curve).max():
        return f"The model does not use {name}."
    steps = np.diff(curve)
    if (steps >= -1e-9 * span).all() or (steps <= 1e-9 * span).all():
        verb = "rises" if curve[-1] > curve[0] else "falls"
        return (
            f"The predicted {subject} {verb} by {number(span)} as {name} goes from "
            f"{number(grid[0])} to {number(grid[-1])}."
        )
    return (
        f"The predicted {subject} is lowest at {name} = {number(grid[np.argmin(curve)])} and "
        f"highest, by {number(span)}, at {number(grid[np.argmax(curve)])}."
    )


def position_sentence(model: Model, chain: Ints) -> str:
    per_sd = model.coef_per_sd[chain]
    jumps = np.flatnonzero(np.abs(np.diff(per_sd)) > 1e-9 * np.abs(per_sd).max()) + 1
    if not jumps.size:
        return f"All {chain.size:,} terms share one coefficient per SD, {number(per_sd[0])}."
    return (
        f"The {chain.size:,} terms fall into {count_of(jumps.size + 1, 'level')}, changing at "
        f"{listed([model.names[chain[k]] for k in jumps])}."
    )


def criteria_sentence(criteria: Criteria) -> str:
    picks = [
        f"{text} picks λ = {number(criteria.lambdas[k])} ({number(criteria.freedom[k])} "
        f"degrees of freedom)"
        for rule, text in RULES.items()
        if rule in criteria.scores and rule not in CV_RULES
        for k in [criteria.index(rule)]
    ]
    return f"{listed(picks)}."


def corner_sentence(criteria: Criteria) -> str:
    position, is_logarithmic = criteria.corner
    start = (
        f"The corner, where more size stops buying much fit, is at λ = "
        f"{number(criteria.lambdas[position])}"
    )
    return (
        f"{start}." if is_logarithmic else f"{start}; log axes show none, so plain ones are used."
    )
