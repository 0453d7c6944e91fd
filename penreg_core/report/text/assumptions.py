"""The checks of proportional hazards and of proportional odds, in words."""

import pandas as pd

from penreg_core.analysis.assumptions import MOST_TERMS, Hazards, Odds, RiskGap
from penreg_core.report.text.wording import listed, number, percent
from penreg_core.tables.design.build import Design


def verdict(design: Design, check: Hazards | Odds) -> str:
    if isinstance(check, Odds):
        if not check.culprits:
            return "No term's odds ratio clearly differs between the cuts of the scale."
        return (
            f"The odds are not proportional for {listed(check.culprits)}: the effect depends on "
            "where the scale is cut. The common odds ratio is then an average, and the chances of "
            "single grades can be off. A multinomial model, or one cut as a yes or no, does not "
            "assume this."
        )
    if not check.culprits:
        return (
            "There is no clear sign that any hazard ratio changes with time (p = "
            f"{number(check.drift.p[-1], 2)} for all together). A small study can miss one."
        )
    worst, *others = check.culprits
    p = check.drift.p[check.predictors.index(worst)]
    remedy = (
        f"As strata, {check.strata} gets a baseline hazard for each value, and no hazard ratio."
        if check.strata
        else f"Groups of {worst} as strata, or a shorter follow-up, can mend that."
    )
    harm = _gap(design, check.gap) if check.gap else "Its hazard ratio is an average over time."
    also = f" The check also fails for {listed(others)}." if others else ""
    return (
        f"The hazards are not proportional: the effect of {worst} changes with time "
        f"(p = {number(p, 2)}). {harm}{also} {remedy}"
    )


def _gap(design: Design, gap: RiskGap) -> str:
    who = f"{gap.term} from {number(gap.low)} to {number(gap.high)}"
    if gap.low == gap.high:
        who = gap.term if "=" in gap.term and gap.low == 1 else f"{gap.term} = {number(gap.low)}"
    return (
        f"That bends the risks. At worst, for patients with {who}, the model gives "
        f"{percent(gap.predicted)} by {design.outcome} = {gap.time:g}, where "
        f"{percent(gap.observed)} is observed."
    )


def method(check: Hazards | Odds) -> str:
    count = len(check.effects.terms)
    terms = f"the model's {f'{count} strongest ' if count == MOST_TERMS else ''}terms"
    if isinstance(check, Odds):
        return (
            f"Proportional odds were checked by refitting {terms} without a penalty, in a logistic "
            "regression at each cut of the scale that had enough patients on both sides."
        )
    return (
        f"Proportional hazards were checked on an unpenalised refit of {terms}, by score tests for "
        "a trend in Kaplan–Meier time (Grambsch and Therneau 1994)."
    )


def tests_frame(check: Hazards) -> pd.DataFrame:
    drift = check.drift
    columns = {"χ²": drift.chi_square, "Degrees of freedom": drift.freedom, "p": drift.p}
    return pd.DataFrame({"Predictor": [*check.predictors, "All together"], **columns})


def chart_sentence(check: Hazards | Odds) -> str:
    place = "at each cut" if isinstance(check, Odds) else "in each period of follow-up"
    return (
        f"The points are the effect {place}, with 95% intervals. If the assumption holds, they "
        "scatter around the dashed line."
    )
