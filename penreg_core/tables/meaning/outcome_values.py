"""The outcome's columns, to the numbers that are fitted."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from penreg_core.common import Floats
from penreg_core.errors import InputError
from penreg_core.outcomes.kind import OutcomeKind
from penreg_core.outcomes.survival import Times
from penreg_core.tables.column import Column
from penreg_core.tables.levels import match_levels
from penreg_core.tables.questions import quote_some
from penreg_core.tables.values import plain_number
from penreg_core.ties import with_near_ties_joined

MOST_OUTCOME_LEVELS = 20
MOST_STRATA = 200
MOST_NEGATIVE = 0.1  # of times; more than this share is no slip


class Outcome(NamedTuple):
    """For every row of the table."""

    y: Floats  # with trials, the number of events
    exposure: Floats | None = None
    trials: Floats | None = None


def can_be_outcome(column: Column) -> bool:
    if column.kind == "text" and column.numbers is None:
        return 2 <= len(column.categories[1]) <= MOST_OUTCOME_LEVELS or column.is_ticked
    return column.numbers is not None and column.kind not in ("empty", "date")


def as_status(column: Column) -> Column:
    """A column of dates says whether the event happened by having one."""
    if column.kind != "date":
        return column
    levels = (~column.missing).astype(np.intp), ["no date", "a date"]
    return replace(column, kind="text", numbers=None, levels=levels)


def outcome_values(name: str, kind: OutcomeKind, columns: Callable[[str], Column]) -> Outcome:
    column = columns(name)
    if column.kind in ("empty", "date"):
        if column.kind == "empty":
            raise InputError(f"The outcome '{name}' is empty.")
        raise InputError(
            f"The outcome '{name}' holds dates. Make a time from two dates first.",
            "--duration NAME=START,END",
        )
    if kind.takes("levels"):
        return Outcome(_places(column, kind.levels))
    if kind.takes("at_least") and kind.at_least is not None:
        return Outcome(_cut(column, kind.at_least))
    if kind.is_yes_or_no and not kind.trials:
        return Outcome(event_indicator(column, kind.events))
    if column.numbers is None:
        found = quote_some(column.categories[1][:5], 3)
        raise InputError(f"This kind of outcome is a number, but '{name}' holds {found}.")
    if not kind.fitted_as.parts:
        return Outcome(numbers_of(column))
    if kind.takes("exposure"):
        exposure = not_negative(columns(kind.exposure), "be an exposure") if kind.exposure else None
        return Outcome(not_negative(column, "be a count"), exposure)
    if kind.takes("trials") and kind.trials:
        events, trials = (whole_numbers(each) for each in (column, columns(kind.trials)))
        trials = trials + events * kind.counts_non_events
        if (events > trials).any():
            raise InputError(
                f"'{name}' is sometimes above '{kind.trials}', so it is not out of it."
            )
        return Outcome(events, trials=trials)
    if not kind.status:
        raise InputError(
            "For a time to an event, the outcome is the column of times. Choose also the column "
            "that says whether the event happened.",
            "--status COLUMN",
        )
    return Outcome(_follow_up(column, kind, columns).as_y())


def _follow_up(column: Column, kind: OutcomeKind, columns: Callable[[str], Column]) -> Times:
    assert kind.status
    found = Times(
        times_of(column, kind, columns), event_indicator(columns(kind.status), kind.events)
    )
    if kind.competing:
        competing = event_indicator(columns(kind.competing_in or kind.status), kind.competing)
        found = found._replace(competing=np.where(found.event == 0, competing, 0.0))
    if kind.start:
        both = np.append(found.time, not_negative(columns(kind.start), "be a time of entry"))
        time, start = np.split(with_near_ties_joined(both), 2)
        found = found._replace(time=time, start=start)
    if kind.strata:
        codes, levels = columns(kind.strata).categories
        if len(levels) > MOST_STRATA:
            raise InputError(
                f"'{kind.strata}' has {len(levels):,} different values; there can be up to "
                f"{MOST_STRATA} strata."
            )
        found = found._replace(stratum=np.where(codes < 0, np.nan, codes))
    return found


def _places(column: Column, levels: Sequence[str]) -> Floats:
    codes, spellings = column.categories
    return np.append(match_levels(spellings, levels), np.nan)[codes]


def _cut(column: Column, at_least: str) -> Floats:
    if np.isnan(lowest := plain_number(at_least)):
        raise InputError(f"'{column.name}' is cut at a number; got “{at_least[:30]}”.")
    return np.heaviside(numbers_of(column) - lowest, 1.0)


def times_of(column: Column, kind: OutcomeKind, columns: Callable[[str], Column]) -> Floats:
    """A few may be negative: their rows are left out, and named."""
    times = numbers_of(column)
    if kind.other_time:
        times = np.where(np.isnan(times), numbers_of(columns(kind.other_time)), times)
    if np.count_nonzero(times < 0) > max(MOST_NEGATIVE * times.size, 1):
        raise InputError(
            f"'{column.name}' has many negative values, so it cannot be a time to an event."
        )
    return with_near_ties_joined(times)


def numbers_of(column: Column) -> Floats:
    if column.numbers is None:
        raise InputError(f"'{column.name}' holds no numbers. Make it a category, or leave it out.")
    if max(map(abs, column.span)) > 1e60:
        raise InputError(f"'{column.name}' has values too large to be measurements (over 1e60).")
    return column.numbers


def not_negative(column: Column, purpose: str) -> Floats:
    values = numbers_of(column)
    if column.span[0] < 0:
        raise InputError(f"'{column.name}' has negative values, so it cannot {purpose}.")
    return values


def whole_numbers(column: Column) -> Floats:
    values = not_negative(column, "count patients")
    if (values % 1 > 0).any():
        raise InputError(f"'{column.name}' has fractions, so it cannot count patients.")
    return values


def levels_named(column: Column, given: Sequence[str]) -> tuple[str, ...]:
    """The column's own spellings of typed values. A value with commas may be several."""
    levels = column.categories[1]
    if len(levels) > MOST_OUTCOME_LEVELS or column.kind in ("date", "empty"):
        raise InputError(
            f"'{column.name}' has {len(levels):,} different values, too many for a yes or no, "
            "for grades or for classes. "
            "For a time to an event, the outcome is the time and the status is the yes or no."
        )
    found = []
    for text in given:
        parts = (
            [text]
            if match_levels([text], levels)[0] >= 0
            else list(map(str.strip, text.split(",")))
        )
        for part, position in zip(parts, match_levels(parts, levels), strict=True):
            if np.isnan(position):
                raise InputError(
                    f"'{column.name}' has no value “{part}”; it has {quote_some(levels, 12)}."
                )
            found.append(levels[int(position)])
    return tuple(dict.fromkeys(found))


def event_indicator(column: Column, events: Sequence[str]) -> Floats:
    """1 for an event, 0 for any other value, NaN where missing."""
    named, (codes, levels) = levels_named(column, events), column.categories
    if not named:
        raise InputError(
            f"Choose which values of '{column.name}' count as the event.", "--event A,B"
        )
    return np.array([*(level in named for level in levels), np.nan])[codes]
