"""Rows that come under observation after time zero."""

from dataclasses import replace
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from penreg_core.common import Floats
from penreg_core.errors import InputError
from penreg_core.outcomes.kind import OutcomeKind
from penreg_core.tables.meaning import names
from penreg_core.tables.meaning.inquiry import MOST_SEARCHED, Inquiry, kind_option
from penreg_core.tables.meaning.times import is_time
from penreg_core.tables.questions import flag, options_about


class Entry(NamedTuple):
    name: str
    is_chained: bool  # each row starts where the one before stopped
    is_likely: bool


def find_entry(inquiry: Inquiry) -> Entry | None:
    """A column that is below the time in every row, though their ranges overlap."""
    outcome, found = inquiry.outcome, []
    assert outcome.numbers is not None
    for column in inquiry.others[:MOST_SEARCHED]:
        if column.kind != "number" or column.numbers is None or inquiry.is_spoken_for(column):
            continue
        if inquiry.choices.said(column.name, "later"):
            continue
        terms = names.terms_of(column.words)
        is_named = bool(terms & names.ENTRY) and names.stem(terms) <= names.ENTRY | {
            "t",
            *outcome.words,
        }
        is_near = column.name in inquiry.neighbours
        if column.span[1] > outcome.span[1] or (
            column.has_at_most(4) and not (is_named or is_near)
        ):
            continue
        known = ~np.isnan(column.numbers + outcome.numbers)
        start, stop = column.numbers[known], outcome.numbers[known]
        if start.size < 0.9 * known.size or not np.ptp(start) or np.mean(start < stop) < 0.95:
            continue
        is_chained = _is_chained(start, stop)
        by_chance = 1 - np.mean(np.searchsorted(np.sort(start), stop)) / start.size
        is_ordered = (
            np.mean(start > stop) <= 0.01 and by_chance > 0.06 and by_chance * start.size > 10
        )
        is_excluded = inquiry.choices.roles.get(column.name) == "out" and not is_near
        if is_named or is_chained or (is_ordered and not is_excluded and not column.has_at_most(4)):
            shares_a_word = not terms.isdisjoint(outcome.words) and not names.hints_at_time(terms)
            is_likely = (
                is_named or shares_a_word or (is_near and np.corrcoef(start, stop)[0, 1] > 0.8)
            )
            found.append(Entry(column.name, bool(is_chained), bool(is_likely)))
    return max(found, key=lambda each: (each.is_chained, each.is_likely), default=None)


def _is_chained(start: Floats, stop: Floats) -> bool:
    """Whether many rows start where the one before stopped."""
    follows_on = (start[1:] == stop[:-1]) & (start[1:] > np.fmin.reduce(start))
    return bool(
        start.size > 10
        and np.mean(follows_on) > 0.08
        and not (start > stop).any()
        and np.mean(start < stop) > 0.95
    )


def check_no_stretches(inquiry: Inquiry) -> None:
    """In start–stop rows, the status is no yes or no about a patient."""
    for start, stop in pairwise(inquiry.others[:30]):
        if (
            start.numbers is not None
            and stop.numbers is not None
            and _is_chained(start.numbers[:2000], stop.numbers[:2000])
        ):
            raise InputError(
                f"Each row is a stretch of one patient's follow-up, from '{start.name}' to "
                f"'{stop.name}' (start–stop rows). Make '{stop.name}' the outcome, as a time to an "
                "event. A model that took each row for a patient would get the effects wrong.",
                f"{flag('outcome', stop.name)} {flag('status', inquiry.outcome.name)}",
            )


def settle_start(inquiry: Inquiry, kind: OutcomeKind) -> OutcomeKind:
    name = inquiry.outcome.name
    entry = find_entry(inquiry) if kind.start is None else None
    if entry and entry.is_chained:
        kind = replace(kind, start=entry.name)
    elif kind.start and inquiry.column(kind.start).span == (0, 0):
        kind = replace(kind, start="")
    if (kind.start and not kind.takes("start")) or (kind.strata and not kind.takes("strata")):
        raise InputError(
            f"{kind.fitted_as.words.model} regression takes neither strata nor times of entry. Cox "
            "regression does, and gives cause-specific hazard ratios beside a competing event.",
            "--family cox",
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
    return kind


def _is_another_endpoint(inquiry: Inquiry, entry: Entry) -> bool:
    column = inquiry.column(entry.name)
    terms = names.terms_of(column.words)
    return is_time(column) and bool(names.stem(terms)) and not terms & names.ENTRY - {"in"}
