"""Whether an outcome is a time to an event, and which columns belong to it."""

from dataclasses import replace
from typing import NamedTuple

import numpy as np

from penreg_core.common import Bools, Floats
from penreg_core.errors import InputError
from penreg_core.tables.choices import DAYS_IN, OutcomeKind
from penreg_core.tables.column import Column
from penreg_core.tables.levels import is_yes_or_no, match_levels
from penreg_core.tables.meaning import names
from penreg_core.tables.meaning.events import polarity, settle_event, speaks_of_survival
from penreg_core.tables.meaning.inquiry import Inquiry, kind_option
from penreg_core.tables.outcome import MOST_NEGATIVE, event_indicator
from penreg_core.tables.questions import flag, options_about
from penreg_core.tables.suggestions import is_bookkeeping

_MOST_STATUS_LEVELS = 8
_MOST_OFFERED = 5
_MOST_SEARCHED = 300  # columns, for what only their values can show
# How strongly a column looks like the outcome's status.
_ANY, _ADJACENT, _NAMED, _PLAIN, _PAIRED = range(5)


class _Status(NamedTuple):
    column: Column
    strength: int


def could_be_time(column: Column) -> bool:
    if column.kind != "number" or column.numbers is None or column.has_two_values:
        return False
    return column.span[0] >= 0 or bool(np.mean(column.numbers < 0) <= MOST_NEGATIVE)


def is_time(column: Column) -> bool:
    """Named as a length of follow-up."""
    return names.is_plainly_a_time(names.terms_of(column.words)) and could_be_time(column)


def looks_like_time(column: Column) -> bool:
    is_hinted = column.unit in DAYS_IN or names.hints_at_time(names.terms_of(column.words))
    return could_be_time(column) and (is_hinted or _is_skewed(column))


def is_status(column: Column) -> bool:
    """Named as an event, or filled with the like of “dead” and “alive”."""
    if names.is_plainly_a_status(names.terms_of(column.words)):
        return column.has_at_most(_MOST_STATUS_LEVELS)
    is_short = column.kind == "text" and column.has_at_most(_MOST_STATUS_LEVELS)
    return is_short and speaks_of_survival(column.categories[1])


def propose_status(inquiry: Inquiry, kind: OutcomeKind) -> str | None:
    """The status column if the outcome is, or probably is, a time to an event."""
    outcome, is_cox = inquiry.outcome, kind.family == "cox"
    own = next((each for each in inquiry.choices.durations if each.name == outcome.name), None)
    if own and own.status:
        return own.status
    if not (is_cox or could_be_time(outcome)):
        return None
    terms = names.terms_of(outcome.words)
    is_hinted = is_cox or bool(own) or names.hints_at_time(terms)
    found = _statuses(inquiry, terms, kind)
    if not is_hinted:
        found = [each for each in found if each.strength >= _ADJACENT]
    if not found:
        _check_for_split_times(inquiry, is_hinted and not is_cox)
        return None
    best = found[0]
    is_alone = len(found) == 1 or found[1].strength < best.strength
    is_plain = is_cox or names.is_plainly_a_time(terms) or best.strength == _PAIRED or bool(own)
    if is_hinted and is_plain and is_alone and best.strength >= _PLAIN:
        return best.column.name
    side = inquiry.neighbours.get(best.column.name)
    entry = _entry(inquiry) if best.strength >= _NAMED or side == 1 else None
    if entry and entry.is_chained:
        return best.column.name
    is_probable = (
        bool(names.terms_of(best.column.words) & (names.SURVIVED | names.UNSURE))
        or _ends_together(outcome, best.column)
        or bool(entry and entry.is_likely)
    )
    if not (is_probable or is_hinted or _is_skewed(outcome)):
        return None
    is_named = best.strength >= _NAMED
    if is_named and not (is_probable or is_plain or side) and _has_its_time(inquiry, best.column):
        return None
    is_coded = all(map(is_yes_or_no, best.column.categories[1]))
    if is_probable or (side == 1 and (is_named or is_coded)) or (is_hinted and is_named):
        likely = f"status {best.column.name}" if is_alone or side == 1 else None
    else:
        likely = None if is_cox or side == 1 or (side and is_hinted) else "number"
    _ask_for_status(inquiry, [each.column.name for each in found[:_MOST_OFFERED]], is_cox, likely)
    return best.column.name if is_cox or likely not in (None, "number") else None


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
        if not (is_named or position < _MOST_SEARCHED or column.name in inquiry.neighbours):
            continue
        if inquiry.is_spoken_for(column) or not column.has_at_most(_MOST_STATUS_LEVELS):
            continue
        levels, is_plain = column.categories[1], is_status(column)
        if is_bookkeeping(column) or (
            kind.events and not (is_plain or _holds(column, kind.events))
        ):
            continue
        if own_stem and names.stem(terms) == own_stem and (is_plain or len(levels) <= 3):
            strength = _PAIRED
        elif is_plain:
            is_of_another = names.stem(terms) and own_stem and "death" not in own_stem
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
    return bool((match_levels(parts, column.categories[1]) >= 0).any())


def _known(column: Column) -> Floats:
    assert column.numbers is not None
    return column.numbers[~np.isnan(column.numbers)]


def _is_skewed(column: Column) -> bool:
    """As waiting times are: they start near zero, and spread about as far as their mean."""
    times = _known(column)[:5000]
    low, middle = np.quantile(times, [0.05, 0.5])
    is_spread = times.std() > 0.5 * times.mean() and times.mean() > 0.9 * middle
    return bool(low < 0.4 * middle and is_spread and not column.has_at_most(21))


def _ends_together(time: Column, status: Column) -> bool:
    """Whether many rows share the longest time, all with one status: the study's end."""
    if time.numbers is None or time.has_at_most(21):
        return False
    codes = status.categories[0]
    last = codes[time.numbers == time.span[1]]
    return bool(
        last.size > 5 and np.ptp(last) == 0 and np.mean(codes == last[0]) ** last.size < 1e-3
    )


def _ask_for_status(inquiry: Inquiry, offered: list[str], is_cox: bool, likely: str | None) -> None:
    name = inquiry.outcome.name
    options = {
        f"status {each}": kind_option(
            f"{'' if is_cox else 'Yes: '}'{each}' says whether it happened",
            flag("status", each),
            family="cox",
            status=each,
        )
        for each in offered
    }
    text = f"Which column says whether the event happened at the time in '{name}'?"
    if not is_cox:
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
    _check_start(inquiry, kind)
    if not inquiry.questions:
        kind = settle_event(inquiry, kind, inquiry.column(kind.status))
    if not inquiry.questions and kind.other_time is None:
        return _settle_other_time(inquiry, kind)
    return kind


class _Entry(NamedTuple):
    name: str
    is_chained: bool  # each row starts where the one before stopped
    is_likely: bool


def _entry(inquiry: Inquiry) -> _Entry | None:
    """A column that is below the time in every row, though their ranges overlap."""
    outcome, found = inquiry.outcome, []
    assert outcome.numbers is not None
    for column in inquiry.others[:_MOST_SEARCHED]:
        if column.kind != "number" or column.numbers is None or inquiry.is_spoken_for(column):
            continue
        if inquiry.choices.said(column.name, "later"):
            continue
        terms = names.terms_of(column.words)
        is_named = bool(terms & names.ENTRY) and names.stem(terms) <= names.ENTRY | {
            "t",
            *outcome.words,
        }
        if column.span[1] > outcome.span[1] or (column.has_at_most(4) and not is_named):
            continue
        known = ~np.isnan(column.numbers + outcome.numbers)
        start, stop = column.numbers[known], outcome.numbers[known]
        if start.size < 0.9 * known.size or not np.ptp(start) or np.mean(start < stop) < 0.95:
            continue
        is_chained = np.mean(np.isin(start, stop) & (start > start.min())) > 0.05 and (
            np.mean((start[1:] == stop[:-1]) & (start[1:] > start.min())) > 0.08
            and np.mean(start > stop) == 0
        )
        by_chance = 1 - np.mean(np.searchsorted(np.sort(start), stop)) / start.size
        is_ordered = (
            np.mean(start > stop) <= 0.01 and by_chance > 0.06 and by_chance * start.size > 10
        )
        if is_named or is_ordered:
            shares_a_word = not terms.isdisjoint(outcome.words) and not names.hints_at_time(terms)
            is_likely = is_named or shares_a_word or np.corrcoef(start, stop)[0, 1] > 0.8
            found.append(_Entry(column.name, bool(is_chained), bool(is_likely)))
    return max(found, key=lambda each: (each.is_chained, each.is_likely), default=None)


def _check_start(inquiry: Inquiry, kind: OutcomeKind) -> None:
    name = inquiry.outcome.name
    entry = None if kind.start == "" else _entry(inquiry)
    if entry and entry.is_chained and kind.start in (None, entry.name):
        raise InputError(
            f"Each row is a stretch of one patient's follow-up, from '{entry.name}' to '{name}' "
            "(start–stop rows). PenReg has no model for those yet. A plain Cox model would put "
            "every row at risk from time zero, and get the hazard ratios wrong."
        )
    if kind.start and inquiry.column(kind.start).span != (0, 0):
        raise InputError(
            f"Patients come under observation at '{kind.start}', after time zero (late entry). "
            "PenReg has no model for that yet. A plain Cox model would count the time before "
            f"entry as survived. The time from '{kind.start}' to '{name}' can be the outcome."
        )
    if entry and not kind.start and not _is_another_endpoint(inquiry, entry):
        text = f"'{entry.name}' is below '{name}' in nearly every row. What is it?"
        options = {
            "start": kind_option(
                "When the patient came under observation",
                flag("start", entry.name),
                start=entry.name,
            ),
            "later": options_about(entry.name, "timing")["later"],
            "ordinary": options_about(entry.name, "special")["ordinary"]._replace(
                wording="An ordinary predictor"
            ),
        }
        inquiry.ask(entry.name, "start", text, options, "start" if entry.is_likely else None)


def _is_another_endpoint(inquiry: Inquiry, entry: _Entry) -> bool:
    column = inquiry.column(entry.name)
    terms = names.terms_of(column.words)
    return is_time(column) and bool(names.stem(terms)) and not terms & names.ENTRY - {"in"}


def _filling(inquiry: Inquiry, gaps: Bools) -> list[Column]:
    """Columns of times that are filled in where the outcome is not, the likeliest first."""
    scored = []
    for column in inquiry.others[:_MOST_SEARCHED]:
        if could_be_time(column) and np.mean(column.missing[gaps]) < 0.2:
            is_hinted = names.hints_at_time(names.terms_of(column.words))
            score = 2 * (np.mean(column.missing[~gaps]) > 0.5) + is_hinted + is_time(column)
            scored.append((score, column))
    return [column for score, column in sorted(scored, key=lambda each: -each[0]) if score]


def _settle_other_time(inquiry: Inquiry, kind: OutcomeKind) -> OutcomeKind:
    outcome, gaps = inquiry.outcome, inquiry.outcome.missing
    if not (gaps.any() and kind.status):
        return kind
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


def _check_for_split_times(inquiry: Inquiry, applies: bool) -> None:
    """With no status, the time to death and the time last seen may still be two columns."""
    outcome, gaps = inquiry.outcome, inquiry.outcome.missing
    if not (applies and is_time(outcome) and 0.1 < np.mean(gaps) < 0.9):
        return
    for column in _filling(inquiry, gaps)[:1]:
        if is_time(column) and np.mean(column.missing[~gaps]) > 0.5:
            raise InputError(
                f"Where '{outcome.name}' is empty, '{column.name}' holds a time, as if those "
                "patients had not had the event. Add a column that says whether it happened; or, "
                "to leave them out, make the outcome a number.",
                "--family gaussian",
            )
