"""Whether an outcome is a time to an event, and which columns belong to it."""

import re
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from penreg_core.common import Bools
from penreg_core.errors import InputError
from penreg_core.outcomes.kind import OutcomeKind
from penreg_core.tables.choices import Duration
from penreg_core.tables.column import Column
from penreg_core.tables.levels import is_yes_or_no, match_levels
from penreg_core.tables.meaning import names
from penreg_core.tables.meaning.entry import find_entry, settle_start
from penreg_core.tables.meaning.events import polarity, settle_event
from penreg_core.tables.meaning.inquiry import MOST_SEARCHED, Inquiry, kind_option
from penreg_core.tables.meaning.outcome_values import as_status, event_indicator
from penreg_core.tables.meaning.suggestions import is_bookkeeping
from penreg_core.tables.meaning.times import (
    MOST_STATUS_LEVELS,
    could_be_time,
    is_skewed,
    is_status,
    is_time,
)
from penreg_core.tables.questions import ask, flag

_MOST_OFFERED = 5
# How strongly a column looks like the outcome's status.
_ANY, _ADJACENT, _NAMED, _PLAIN, _PAIRED = range(5)


class _Status(NamedTuple):
    column: Column
    strength: int


def propose_status(inquiry: Inquiry, kind: OutcomeKind) -> str | None:
    """The status column if the outcome is, or probably is, a time to an event."""
    outcome, is_timed = inquiry.outcome, kind.is_timed
    own = next((each for each in inquiry.choices.durations if each.name == outcome.name), None)
    if own and own.status:
        return own.status
    if not (is_timed or could_be_time(outcome)):
        return None
    terms = names.terms_of(outcome.words)
    is_hinted = is_timed or bool(own) or names.hints_at_time(terms)
    found = _statuses(inquiry, terms, kind)
    if not is_hinted:
        found = [each for each in found if each.strength >= _ADJACENT]
    if is_hinted and not is_timed and not (found and found[0].strength >= _NAMED):
        _check_for_hidden_censoring(inquiry, own)
    if not found:
        return None
    best = found[0]
    is_alone = len(found) == 1 or found[1].strength < best.strength
    is_plain = is_timed or names.is_plainly_a_time(terms) or best.strength == _PAIRED or bool(own)
    if (
        is_hinted
        and is_plain
        and is_alone
        and best.strength >= (_NAMED if is_timed else _PLAIN)
        and best.column.kind != "date"
    ):
        return best.column.name
    side = inquiry.neighbours.get(best.column.name)
    entry = find_entry(inquiry) if best.strength >= _NAMED or side == 1 else None
    if entry and entry.is_chained:
        return best.column.name
    is_probable = (
        bool(names.terms_of(best.column.words) & (names.SURVIVED | names.UNSURE))
        or _ends_together(outcome, best.column)
        or bool(entry and entry.is_likely)
    )
    if not (is_probable or is_hinted or is_skewed(outcome)):
        return None
    is_named = best.strength >= _NAMED
    if is_named and not (is_probable or is_plain or side) and _has_its_time(inquiry, best.column):
        return None
    is_coded = all(map(is_yes_or_no, best.column.categories[1][:3]))
    if is_probable or (side == 1 and (is_named or is_coded)) or (is_hinted and is_named):
        likely = f"status {best.column.name}" if is_alone or side == 1 else None
    else:
        likely = None if is_timed or side == 1 or (side and is_plain) else "number"
    _ask_for_status(inquiry, [each.column.name for each in found[:_MOST_OFFERED]], is_timed, likely)
    return best.column.name if is_timed or likely not in (None, "number") else None


def _has_its_time(inquiry: Inquiry, status: Column) -> bool:
    """Whether another column is plainly the time that goes with it."""
    at = next(k for k, column in enumerate(inquiry.others) if column is status)
    return any(map(is_time, inquiry.others[max(at - 1, 0) : at + 2]))


def _statuses(inquiry: Inquiry, time_terms: set[str], kind: OutcomeKind) -> list[_Status]:
    """The likeliest first."""
    found, own_stem = [], names.stem(time_terms)
    for position, column in enumerate(inquiry.others):
        terms = names.terms_of(column.words)
        is_named = names.hints_at_status(terms) or bool(own_stem and names.stem(terms) == own_stem)
        if not (is_named or position < MOST_SEARCHED or column.name in inquiry.neighbours):
            continue
        if (
            column.kind == "date"
            and names.hints_at_time(time_terms)
            and not inquiry.choices.durations
        ):
            if 0.05 < np.mean(column.missing) < 0.95:  # a date of death is there only for the dead
                found.append(_Status(column, _NAMED if is_named else _ANY))
            continue
        if inquiry.is_spoken_for(column) or not column.has_at_most(MOST_STATUS_LEVELS):
            continue
        levels, is_plain = column.categories[1], is_status(column)
        if is_bookkeeping(column) or (
            kind.events and not (is_plain or _holds(column, kind.events))
        ):
            continue
        if own_stem and names.stem(terms) == own_stem and (is_plain or len(levels) <= 3):
            strength = _PAIRED
        elif is_plain:
            is_of_another = names.stem(terms) and own_stem
            strength = _NAMED if is_of_another else _PLAIN
        elif _is_a_trait(column, terms):
            continue
        elif column.name in inquiry.neighbours and (
            len(levels) == 2 or _has_third_value(inquiry, column)
        ):
            strength = _ADJACENT
        elif len(levels) == 2 and all(map(is_yes_or_no, levels)):
            strength = _ANY
        else:
            continue
        found.append(_Status(column, strength))
    found = [each for each in found if _holds(each.column, kind.events)] or found
    return sorted(
        found, key=lambda each: (-each.strength, -inquiry.neighbours.get(each.column.name, -2))
    )


def _is_a_trait(column: Column, terms: set[str]) -> bool:
    """Sex, or a “marital status” whose values name no event."""
    levels = column.categories[1]
    if terms & {"sex", "gender"} or {each[0].lower() for each in levels} == {"f", "m"}:
        return True
    return "status" in terms and column.kind == "text" and not any(map(polarity, levels))


def _has_third_value(inquiry: Inquiry, column: Column) -> bool:
    """A status with competing events, in its usual place after the time."""
    return (
        inquiry.neighbours[column.name] == 1
        and len(column.categories[1]) in (3, 4)
        and (column.span[0] == 0 if column.kind == "number" else True)
    )


def _holds(column: Column, events: tuple[str, ...]) -> bool:
    parts = [part.strip() for each in events for part in (each, *each.split(","))]
    return bool((match_levels(parts, as_status(column).categories[1]) >= 0).any())


def _ends_together(time: Column, status: Column) -> bool:
    """Whether many rows share the longest time, all with one status: the study's end."""
    if time.numbers is None or time.has_at_most(21):
        return False
    codes = status.categories[0]
    last = codes[time.numbers == time.span[1]]
    return bool(
        last.size > 5 and np.ptp(last) == 0 and np.mean(codes == last[0]) ** last.size < 1e-3
    )


def _ask_for_status(
    inquiry: Inquiry, offered: list[str], is_timed: bool, likely: str | None
) -> None:
    name = inquiry.outcome.name
    options = {
        f"status {each}": kind_option(
            f"{'' if is_timed else 'Yes: '}'{each}' says whether it happened",
            flag("status", each),
            status=each,
        )
        for each in offered
    }
    text = f"Which column says whether the event happened at the time in '{name}'?"
    if not is_timed:
        text = f"Is '{name}' the time to an event that some patients had not yet had?"
        options["number"] = kind_option(
            "No, it is a plain number", "--family gaussian", family="gaussian"
        )
    inquiry.ask(name, "survival", text, options, likely)


def settle_survival(inquiry: Inquiry, kind: OutcomeKind) -> OutcomeKind:
    """Each step waits for the answer to the one before."""
    outcome = inquiry.outcome
    kind = replace(
        kind,
        unit=kind.unit
        or outcome.unit
        or names.unit_in(outcome.name)
        or names.unit_in(outcome.label),
    )
    if not kind.status or inquiry.questions or outcome.numbers is None:
        return kind
    kind = settle_start(inquiry, kind)
    if not inquiry.questions and kind.status:
        kind = settle_event(inquiry, kind, inquiry.column(kind.status))
    if not inquiry.questions and kind.other_time is None:
        kind = _settle_other_time(inquiry, kind)
    if not inquiry.questions:
        kind = _settle_deaths(inquiry, kind)
    if kind.fitted_as.has_sandwich and not (inquiry.questions or kind.competing):
        raise InputError(
            f"No value of '{kind.status}' is a competing event. Name one, or choose Cox: "
            "without one, that is the same model.",
            "--competing A,B, or --family cox",
        )
    return kind


def _settle_deaths(inquiry: Inquiry, kind: OutcomeKind) -> OutcomeKind:
    """A death that ends follow-up for another event may be in a column of its own."""
    others = [each for each in inquiry.others[:MOST_SEARCHED] if each.name not in kind.companions]
    deaths = [
        each
        for each in others
        if each.has_two_values
        and is_status(each)
        and names.stem(names.terms_of(each.words)) == {"death"}
    ]
    if not (deaths and kind.status) or kind.competing or any(map(is_time, others)):
        return kind
    column, is_censored = deaths[0], event_indicator(inquiry.column(kind.status), kind.events) == 0
    has_died = np.array([*(polarity(level) > 0 for level in column.categories[1]), False])
    n_deaths = int(np.count_nonzero(has_died[column.categories[0]] & is_censored))
    dead = tuple(level for level in column.categories[1] if polarity(level) > 0)
    if inquiry.choices.said(column.name, "competing") and dead:
        kind = replace(kind, competing=dead, competing_in=column.name)
        return replace(kind, family=inquiry.choices.kind.family or timed_family(kind))
    if n_deaths > 0.03 * is_censored.sum() and not inquiry.choices.said(column.name, "censoring"):
        text = (
            f"By '{column.name}', {n_deaths:,} of the patients without the event died. Did that "
            "end their follow-up?"
        )
        inquiry.questions.append(ask(column.name, "deaths", text, "competing", ()))
    return kind


def timed_family(kind: OutcomeKind) -> str:
    """Fine–Gray gives risks beside a competing event, but takes neither strata nor entry times."""
    return "fine_gray" if kind.competing and not (kind.start or kind.strata) else "cox"


def _filling(inquiry: Inquiry, gaps: Bools) -> list[Column]:
    """Columns of times that are filled in where the outcome is not, the likeliest first."""
    scored = []
    for column in inquiry.others[:MOST_SEARCHED]:
        if could_be_time(column) and np.mean(column.missing[gaps]) < 0.2:
            is_hinted = names.hints_at_time(names.terms_of(column.words))
            score = 2 * (np.mean(column.missing[~gaps]) > 0.5) + is_hinted + is_time(column)
            scored.append((score, column))
    return [column for score, column in sorted(scored, key=lambda each: -each[0]) if score]


def _settle_other_time(inquiry: Inquiry, kind: OutcomeKind) -> OutcomeKind:
    outcome, gaps = inquiry.outcome, inquiry.outcome.missing
    if not (gaps.any() and kind.status):
        return kind
    for made in (each for each in inquiry.choices.durations if each.status == kind.status):
        if (share := np.mean(gaps & ~inquiry.column(made.start).missing)) > 0.1:
            raise InputError(
                f"{share:.0%} of the patients have no date under '{made.end}' or "
                f"'{made.last_seen}'. "
                "Leaving them out could bias every result. Give the date on which each was "
                "last seen.",
                "--other-time '' leaves them out",
            )
    status = event_indicator(inquiry.column(kind.status), kind.events)
    without, having = (np.mean(gaps[status == k]) if (status == k).any() else 0.0 for k in (0, 1))
    if abs(without - having) < 0.5:
        return kind
    who = "without" if without > having else "with"
    found = [each.name for each in _filling(inquiry, gaps & ~np.isnan(status))[:_MOST_OFFERED]]
    text = (
        f"'{outcome.name}' is missing for {max(without, having):.0%} of the patients {who} "
        "the event."
    )
    if not found:
        raise InputError(
            f"{text} Leaving them out would bias every result. Add the time for which each was "
            "followed."
        )
    options = {
        name: kind_option(f"In '{name}'", flag("other-time", name), other_time=name)
        for name in found
    }
    inquiry.ask(outcome.name, "other time", f"{text} Where is their time?", options, found[0])
    return replace(kind, other_time=found[0])


def _check_for_hidden_censoring(inquiry: Inquiry, made: Duration | None) -> None:
    """Signs that some times are censored, in a table with no status to say which."""
    outcome, gaps = inquiry.outcome, inquiry.outcome.missing
    sign, remedy = "", "Add a column that says whether the event happened"
    if any(re.search(r"\d ?\+”|“[>≥]", each.text) for each in outcome.questions):
        sign = f"Some times in '{outcome.name}' are marked with “+” or “>”"
    elif made and np.mean(gaps) > 0.1:
        sign = f"{np.mean(gaps):.0%} of the patients have no time to '{made.end}'"
        remedy = "Make the time again, with the date on which they were last seen"
    elif is_time(outcome) and 0.1 < np.mean(gaps) < 0.9:
        for column in _filling(inquiry, gaps)[:1]:
            if is_time(column) and np.mean(column.missing[~gaps]) > 0.5:
                sign = f"Where '{outcome.name}' is empty, '{column.name}' holds a time"
    if sign:
        raise InputError(
            f"{sign}, as if those had not had the event. {remedy}; or, if that is not so, choose "
            "a number as the kind of outcome.",
            "--family gaussian",
        )
