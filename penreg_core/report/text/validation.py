"""A validation, as tables and sentences."""

from collections.abc import Mapping, Sequence

import numpy as np
import pandas as pd

from penreg_core.analysis.chosen_model import Analysis
from penreg_core.analysis.external import External, Subgroup
from penreg_core.common import Bools
from penreg_core.evaluation.performance import Estimate, Tested
from penreg_core.evaluation.validation import Stability, Validation
from penreg_core.outcomes.measures import Measure
from penreg_core.outcomes.sample_size import FALLBACK_SHARE, OVERALL_RISK, SampleSize
from penreg_core.report.text.data_sentences import redone
from penreg_core.report.text.wording import listed, number, percent, within_sentence
from penreg_core.resampling.bootstrap import percentile_interval
from penreg_core.resampling.error_curves import PATIENCE
from penreg_core.tables.questions import count_of

Estimates = Mapping[str, Estimate]


def main_measure(tested: Tested) -> str:
    return tested.observed.family.measures[0].name


def shown_measures(tested: Tested) -> list[Measure]:
    return [each for each in tested.observed.family.measures if each.label]


def measure_label(measure: Measure, tested: Tested) -> str:
    is_timed = tested.horizon is not None and not measure.spans_follow_up
    return measure.label + (f" at {tested.horizon:g}" if is_timed else "")


def with_interval(estimate: Estimate, level: str = "") -> str:
    """Never more digits than so uncertain a figure can carry."""
    if np.isnan(estimate.value):
        return "not defined"
    is_small = np.nanmax(np.abs(estimate)) < 10
    value, low, high = (
        f"{round(each, 3) + 0.0:.3f}".replace("-", "−") if is_small else number(each)
        for each in estimate
    )
    return value if np.isnan(estimate.low) else f"{value} ({level}{low} to {high})"


def verdict(tested: Tested, estimates: Estimates, where: str) -> str:
    main = tested.observed.family.measures[0]
    estimate, label = (
        estimates[main.name],
        within_sentence(main.label),
    )
    sentence = f"{where}, the {label} is {with_interval(estimate, '95% interval ')}."
    return (
        sentence
        if estimate.low > main.useless
        else f"{sentence} That is not clearly better than guessing."
    )


def calibration_sentence(estimates: Estimates) -> str:
    slope, shift = estimates["slope"], estimates["intercept"]
    if np.isnan(slope.value):
        return "The predictions hardly vary, so there is no calibration slope."
    spread = ("too extreme" if slope.high < 1 else "") + ("too cautious" if slope.low > 1 else "")
    level = ("too high" if shift.high < 0 else "") + ("too low" if shift.low > 0 else "")
    is_vague = not slope.high - slope.low < 1.5
    unclear = (
        "That is too uncertain to judge calibration."
        if is_vague
        else "Neither clearly departs from the ideal."
    )
    faults = listed([each for each in (spread, level and f"{level} on average") if each])
    return (
        f"The slope is {with_interval(slope)} and the intercept {with_interval(shift)}; the ideal "
        "values are 1 and 0. " + (f"The predictions are {faults}." if faults else unclear)
    )


def performance_frame(
    tested: Tested, estimates: Estimates, apparent: Mapping[str, float] | None = None
) -> pd.DataFrame:
    names = [each.name for each in shown_measures(tested)]
    value, low, high = np.transpose([estimates[name] for name in names])
    frame = pd.DataFrame(
        {"Measure": [measure_label(each, tested) for each in shown_measures(tested)]}
    )
    if apparent is not None:
        frame["On its own rows"] = [
            round(apparent[name], 7 if name == "intercept" else 10) + 0.0 for name in names
        ]
        frame["Optimism"] = frame["On its own rows"] - value
    title = "Estimate" if apparent is None else "Internally validated"
    return frame.assign(**{title: value, "95% from": low, "95% to": high})


def parts_frame(tested: Tested, outcome: str) -> pd.DataFrame:
    rows = [
        {
            "Risk of": f"{outcome} {name}",
            "Cases": int(part.observed.y.sum()),
            **{
                one.label: with_interval(tested.by_part[name][one.name])
                for one in shown_measures(part)
            },
        }
        for name, part in tested.parts.items()
    ]
    return pd.DataFrame(rows)


PARTS_NOTE = "Each as a yes or no, on rows that the model had not seen, with 95% intervals."


def method_sentence(analysis: Analysis, validation: Validation) -> str:
    count, held_out = len(validation.stability.coef), validation.held_out
    assert held_out.folds is not None
    is_picked = analysis.settings.final.strength is not None
    is_tuned = analysis.model.cv.has_choice and not is_picked
    folds = f"{held_out.folds.max() + 1}-fold {'nested ' if is_tuned else ''}cross-validation"
    steps = f"{redone(analysis.design, is_tuned)} every time"
    steps += ", but not the choice of λ by eye." if is_picked else "."
    if analysis.procedure.haste:
        steps += (
            f" Each search along λ stopped {PATIENCE} values past its lowest error, a rule that "
            "also gives the final model."
        )
    if lost := len(validation.failures):
        steps += f" {count_of(lost, 'further resample')} could not be fitted."
    if validation.is_nested:
        repeats = f", repeated {len(held_out.links)} times" if len(held_out.links) > 1 else ""
        stability = f"Stability was measured on {count:,} bootstrap resamples of the patients. "
        return (
            "With so few patients or events for each term, correcting a model's own fit fails, so "
            f"performance was measured by {folds}{repeats}. {stability if count else ''}{steps}"
        )
    curves = (
        "" if analysis.design.family.why_no_curves else f"Curves use predictions from {folds}. "
    )
    return (
        "Performance was corrected for optimism by the .632+ bootstrap (Efron and Tibshirani "
        f"1997), on {count:,} resamples of the patients. {curves}{steps}"
    )


def selection_title(analysis: Analysis) -> str:
    """A method that drops nothing has no selection to count."""
    return "Kept" if analysis.model.penalty.selects else "Same sign"


def _term_names(analysis: Analysis) -> tuple[str, ...]:
    return analysis.data.family.term_names(analysis.data.names)


def _term_shares(analysis: Analysis, stability: Stability) -> Bools:
    if analysis.model.penalty.selects:
        return stability.kept
    return np.sign(stability.coef) == np.sign(analysis.model.coef)


def selection_shares(analysis: Analysis, stability: Stability) -> dict[str, float]:
    """For each predictor, the share of resamples that keep any of its terms; or for each term,
    the share in which it has the model's sign."""
    steady = _term_shares(analysis, stability)
    if not analysis.model.penalty.selects:
        return dict(zip(_term_names(analysis), steady.mean(axis=0).tolist(), strict=True))
    terms: dict[str, list[int]] = {}
    for j, term in enumerate(analysis.design.terms):
        for name in term.sources:
            terms.setdefault(name, []).append(j)
    return {name: float(steady[:, own].any(axis=1).mean()) for name, own in terms.items()}


def selection_sentence(analysis: Analysis, shares: Mapping[str, float]) -> str:
    steady = sorted(
        (name for name in shares if shares[name] >= 0.9), key=lambda name: -shares[name]
    )
    found = "every one" if len(steady) == len(shares) else listed(steady, 8) or "none"
    if analysis.model.penalty.selects:
        return f"Kept in at least 90% of resamples: {found}."
    return (
        f"With the model's sign in at least 90% of resamples: {found}. This method drops no term, "
        "so that is no selection. Nor is it a test: a term of no effect gets anything from 50% "
        "to 100%."
    )


def stability_frame(analysis: Analysis, stability: Stability) -> pd.DataFrame:
    frame, model = pd.DataFrame({"Term": _term_names(analysis)}), analysis.model
    if not model.has_own_terms:
        frame["Coefficient"], frame["Bootstrap SD"] = model.coef, stability.coef.std(axis=0, ddof=1)
        frame["95% from"], frame["95% to"] = percentile_interval(stability.coef)
    title = f"{selection_title(analysis)}, %"
    shares = _term_shares(analysis, stability).mean(axis=0)
    frame[title] = 100 * np.repeat(shares, len(frame) // shares.size)
    return frame.sort_values(title, ascending=False, kind="stable") if len(frame) > 60 else frame


def movement_sentence(validation: Validation) -> str:
    moves = validation.stability.flat.movement
    is_risk = validation.held_out.observed.family.is_risk
    typical, most = (
        f"{number(100 * each, 2)} percentage points" if is_risk else number(each, 2)
        for each in (float(moves.mean()), float(np.quantile(moves, 0.95)))
    )
    return (
        f"With another sample of this size, a patient's prediction would move by {typical} on "
        f"average, and for one patient in twenty by {most} or more. The band holds 95% "
        f"of the moves."
    )


def patients_frame(analysis: Analysis, stability: Stability) -> pd.DataFrame:
    low, high = percentile_interval(stability.predicted)
    rows = analysis.source.table.row_numbers[analysis.design.rows][stability.rows]
    columns = {"Prediction": stability.original, "95% from": low, "95% to": high}
    return pd.DataFrame({"Row": rows, **columns, "Average move": stability.movement})


def size_verdict(analysis: Analysis, size: SampleSize) -> str:
    have, need = analysis.design.n_patients, size.required
    judgement = "large enough" if have >= need else "too small"
    return (
        f"By Riley's criteria this sample is {judgement}: {len(analysis.model.names):,} candidate "
        f"terms need {need:,} patients, and there are {have:,}."
    )


def size_method(analysis: Analysis, size: SampleSize) -> str:
    kind = size.kind
    basis = f"the validated {kind}, {size.r_squared:g}"
    if size.is_assumed:
        basis = (
            f"an assumed {kind} of {size.r_squared:g} ({percent(FALLBACK_SHARE)} "
            f"of the most "
            "possible), since the model showed next to no signal"
        )
    rate = ""
    if size.rate is not None:
        rate = (
            f" The event rate was {size.rate:.4g} for each unit of time, over a mean follow-up of "
            f"{size.follow_up:.4g}. "
            f"To know the overall risk at {analysis.horizon:g} to ±5 points takes "
            f"{size.needed[OVERALL_RISK]:,} patients; as in pmsampsize, that is reported, and not "
            "required."
        )
    note = f" {size.note}" if size.note else ""
    return (
        f"The criteria (Riley et al. 2020) were applied after the fact, with {basis}.{note}{rate}"
    )


def size_frame(analysis: Analysis, size: SampleSize) -> pd.DataFrame:
    is_met = [
        "Yes" if analysis.design.n_patients >= need else "No" for need in size.needed.values()
    ]
    return pd.DataFrame(
        {"Criterion": size.needed.keys(), "Patients needed": size.needed.values(), "Met": is_met}
    )


SUBGROUP_NOTE = "On held-out rows, with 95% intervals. A group of under 10 patients is not shown."


def subgroup_frame(column: str, groups: Sequence[Subgroup], tested: Tested) -> pd.DataFrame:
    rows = [
        {
            f"Subgroup of {column}": each.name,
            "Rows": each.n_rows,
            **({} if each.n_events is None else {"Events": each.n_events}),
            **{
                measure_label(one, tested): with_interval(each.estimates[one.name])
                for one in shown_measures(tested)
            },
        }
        for each in groups
    ]
    return pd.DataFrame(rows)


def external_sentence(external: External) -> str:
    scored, observed = external.scored, external.tested.observed
    total, unscored = scored.row_numbers.size, int(np.sum(~scored.prediction.is_known))
    events = observed.family.events(observed.y)
    sentence = f"The model was applied unchanged to {external.rows.size:,} of {total:,} rows"
    sentence += f" of {external.name}" if external.name else ""
    sentence += "." if events is None else f", {events.sum():,} with an event."
    if external.weight_column:
        sentence += f" They were weighted by {external.weight_column}."
    lacking = "the outcome" + (" or a weight" if external.weight_column else "")
    lacking += " or an exposure" if observed.offset.any() else ""
    used = [x[external.rows] for x in scored.values.values()]
    has_gap = np.isnan(used).any(axis=0) if used else np.zeros(external.rows.size, dtype=bool)
    counts = {
        "could not be scored": unscored,
        f"were left out for lack of {lacking}": total - unscored - external.rows.size,
        "of those used had a gap, filled in with the average": int(has_gap.sum()),
        "with no gap had a value or prediction outside the fitted range": len(
            scored.remarks.keys() & set(external.rows[~has_gap].tolist())
        ),
    }
    return " ".join([sentence, *(f"{count:,} {what}." for what, count in counts.items() if count)])
