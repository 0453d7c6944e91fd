"""The study in plain sentences, for the user to confirm before anything is fitted."""

import numpy as np

from penreg_core.outcomes.kind import OutcomeKind
from penreg_core.outcomes.survival import Times
from penreg_core.report.text.wording import listed, number
from penreg_core.tables.choices import PREDICTOR_ROLES, ColumnChoices, Duration
from penreg_core.tables.meaning.inquiry import column_of
from penreg_core.tables.meaning.roles import LATER, Meaning
from penreg_core.tables.questions import count_of
from penreg_core.tables.table import Table


def event_values(kind: OutcomeKind) -> str:
    return " or ".join(kind.events)


def is_kind_open(meaning: Meaning) -> bool:
    return any(
        "number" in each.options or each.kind in ("trials", "exposure")
        for each in meaning.unanswered
        if each.kind != "coded"
    )


def outcome_sentence(choices: ColumnChoices, meaning: Meaning) -> str:
    kind, name = meaning.kind, choices.outcome
    if is_kind_open(meaning):
        return f"The outcome is '{name}'. Its kind is asked about below."
    if kind.takes("trials") and kind.trials:
        beside = "against" if kind.counts_non_events else "out of"
        return f"The outcome is '{name}' {beside} '{kind.trials}', fitted by logistic regression."
    words = kind.fitted_as.words
    return f"The outcome, '{name}', is {words.noun}, fitted by {words.model} regression."


def row_sentence(table: Table, choices: ColumnChoices, meaning: Meaning) -> str:
    if meaning.outcome and meaning.outcome.trials is not None:
        return (
            f"A row stands for several patients: {np.nansum(meaning.outcome.trials):,.0f} in all."
        )
    if choices.count:
        numbers = column_of(table, choices, choices.count).numbers
        total = "" if numbers is None else f": {np.nansum(numbers):,.0f} in all"
        return f"A row stands for as many patients as '{choices.count}' says{total}."
    for name, (column, role, _) in meaning.assigned.items():
        if role == "id" and (n_patients := len(column.categories[1])) < (~column.missing).sum():
            if meaning.kind.is_timed and choices.said(name, "first-row"):
                return f"Of each patient in '{name}', only the first row is used."
            if meaning.kind.is_timed and meaning.kind.start:
                return (
                    f"A row is a stretch of follow-up. '{name}' says whose: there are "
                    f"{n_patients:,} patients."
                )
            return (
                f"A row is one visit or sample. '{name}' says whose: there are {n_patients:,} "
                "patients."
            )
    if meaning.kind.is_timed and meaning.kind.start:
        return f"A row is a patient, or a stretch of one's follow-up. There are {table.n_rows:,}."
    return f"A row is one patient, and there are {table.n_rows:,}."


def event_sentence(table: Table, choices: ColumnChoices, meaning: Meaning) -> str:
    kind = meaning.kind
    holder = kind.event_column(choices.outcome)
    if kind.takes("trials") and kind.trials:
        total = f": {np.nansum(meaning.outcome.y):,.0f} in all" if meaning.outcome else ""
        return f"'{holder}' counts the patients who had the event{total}."
    is_cut = kind.takes("at_least") and kind.at_least is not None
    if not (holder and (kind.events or is_cut)):
        return "Which value is the event is still to be chosen."
    text = f"The event is '{holder}' " + (
        f"≥ {kind.at_least}" if is_cut else f"= {event_values(kind)}"
    )
    if meaning.outcome is None:
        return f"{text}."
    y = meaning.outcome.y.reshape(table.n_rows, -1)
    known = ~np.isnan(y.sum(axis=1)) & (y[:, 0] >= 0)
    sizes = column_of(table, choices, choices.count).numbers if choices.count else None
    weights = known * (1.0 if sizes is None else np.nan_to_num(sizes))
    events, total = weights @ np.nan_to_num(y[:, int(kind.is_timed)]), weights.sum()
    noun = "rows" if sizes is None else "patients"
    return f"{text}: {events:,.0f} of the {total:,.0f} {noun} with an outcome had it."


def time_sentence(table: Table, choices: ColumnChoices, meaning: Meaning) -> str:
    kind = meaning.kind
    text = f"The time is '{choices.outcome}'" + (
        f", or else '{kind.other_time}'" if kind.other_time else ""
    )
    text += f", in {kind.unit}" if kind.unit else ", in a unit that the file does not state"
    if meaning.outcome is None or not kind.status:
        return f"{text}."
    own = Times.of(meaning.outcome.y)
    times, events = own.time, own.ended
    text += f", up to {number(np.fmax.reduce(times), 4)}."
    text += f" Each row is at risk from '{kind.start}'." if kind.start else ""
    if kind.competing:
        count = count_of(int(np.nansum(own.ended - own.event)), "row")
        text += f" In {count}, {kind.competing_name} ruled the event out."
    others = [
        each
        for each in column_of(table, choices, kind.status).categories[1]
        if each not in (*kind.events, *(() if kind.competing_in else kind.competing))
    ]
    if not (n_censored := int(np.count_nonzero((events == 0) & (times >= 0)))):
        return f"{text} Nobody is censored."
    return (
        f"{text} It is censored in the {count_of(n_censored, 'row')} with '{kind.status}' = "
        f"{listed(others, joiner='or')}: follow-up ended before any event."
    )


def levels_sentence(kind: OutcomeKind) -> str:
    if kind.takes("reference"):
        others = [level for level in kind.levels if level != kind.reference]
        return f"The odds of {listed(others, 12)} are each set against {kind.reference}."
    return (
        f"From lowest to highest, the grades are {' < '.join(kind.levels) or 'still to be placed'}."
    )


def strata_sentence(kind: OutcomeKind) -> str:
    if kind.strata:
        return f"Each value of '{kind.strata}' has a baseline hazard of its own."
    return "Everyone shares one baseline hazard."


def exposure_sentence(kind: OutcomeKind) -> str:
    if kind.exposure:
        return f"Events were counted during '{kind.exposure}', so the model is of their rate."
    return "Everyone was followed for the same time."


def later_sentence(meaning: Meaning) -> str:
    later = [f"'{name}'" for name, each in meaning.assigned.items() if each.reason == LATER]
    if not later:
        return "Every predictor is known at the moment of prediction."
    return f"Not known at the moment of prediction, and so left out: {listed(later)}."


def predictors_sentence(meaning: Meaning) -> str:
    count = sum(each.role in PREDICTOR_ROLES for each in meaning.assigned.values())
    return f"The outcome is predicted from {count_of(count, 'column')}."


def centre_sentence(meaning: Meaning) -> str:
    if meaning.centre not in meaning.assigned:
        return "No column names a centre."
    column, role, _ = meaning.assigned[meaning.centre]
    use = {"category": "as a category", "number": "as a number"}.get(role)
    return f"'{column.name}' names {len(column.categories[1]):,} centres, and " + (
        f"enters the model {use}." if use else "is left out of the model."
    )


def duration_sentence(made: Duration) -> str:
    otherwise = f", or failing that to {made.last_seen}" if made.last_seen else ""
    return f"'{made.name}' is the time in {made.unit} from {made.start} to {made.end}{otherwise}."


def correction_sentences(choices: ColumnChoices) -> list[str]:
    """What the user did to the file's cells."""
    sentences = list(map(duration_sentence, choices.durations))
    for name, correction in choices.corrections.items():
        missing, renamed, blank = correction.missing, correction.renamed, correction.blank
        done = [f"{listed([f'“{each}”' for each in missing], 12)} as missing"] if missing else []
        done += [f"“{old}” as “{new}”" for old, new in renamed]
        done += [f"a blank as “{blank}”"] if blank else []
        sentences += [f"In '{name}', we read {listed(done, 20)}."] if done else []
    return sentences
