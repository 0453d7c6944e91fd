"""What kind of outcome a column is, and which of its values is the event."""

from dataclasses import dataclass, replace

import numpy as np

from penreg_core.common import Floats
from penreg_core.errors import InputError
from penreg_core.tables.column import Column
from penreg_core.tables.questions import quote_some
from penreg_core.tables.table import Table
from penreg_core.tables.values import fold

MOST_OUTCOME_LEVELS = 20

_EVENTS = {
    "1",
    "yes",
    "y",
    "true",
    "dead",
    "died",
    "death",
    "deceased",
    "event",
    "case",
    "positive",
    "poor",
    "bad",
    "present",
    "relapse",
    "failed",
    "dependent",
}
_NON_EVENTS = {
    "0",
    "no",
    "n",
    "false",
    "alive",
    "censored",
    "control",
    "negative",
    "good",
    "absent",
    "none",
    "survived",
    "independent",
}
_TIME = {
    "time",
    "days",
    "weeks",
    "months",
    "years",
    "survival",
    "futime",
    "os",
    "pfs",
    "follow",
    "followup",
    "up",
    "fu",
    "to",
    "event",
    "death",
    "in",
    "surv",
}
_STATUS = (
    "event",
    "status",
    "death",
    "died",
    "dead",
    "fustat",
    "relapse",
    "censored",
    "censor",
    "alive",
)
_SURVIVED = ("censored", "censor", "alive", "survived")
_EXPOSURE = {"followup", "follow", "fu", "exposure", "person", "risk"}
_COUNTS = {
    "count",
    "counts",
    "number",
    "num",
    "n",
    "visits",
    "falls",
    "infections",
    "episodes",
    "admissions",
    "readmissions",
    "events",
    "seizures",
    "exacerbations",
    "relapses",
}


@dataclass(frozen=True)
class OutcomeKind:
    """What is left as None is proposed from the data."""

    family: str | None = None
    event: str | None = None  # the level of the outcome, or of `status`, that is the event
    status: str | None = None  # for Cox: the column that says whether the event happened
    exposure: str | None = None  # for Poisson: the column of time at risk, or "" for none
    ties: str = "efron"

    @property
    def companions(self) -> tuple[str, ...]:
        """The other columns that are part of the outcome."""
        own = {"cox": self.status, "poisson": self.exposure}.get(self.family or "")
        return (own,) if own else ()


def can_be_outcome(column: Column) -> bool:
    if column.kind == "text" and column.numbers is None:
        return 2 <= len(column.categories[1]) <= MOST_OUTCOME_LEVELS
    return column.numbers is not None and column.kind != "empty"


def has_two_values(column: Column) -> bool:
    if column.kind == "text":
        return len(column.categories[1]) == 2
    if column.kind != "number" or column.numbers is None:
        return False
    low, high = column.span
    return low < high and not ((column.numbers > low) & (column.numbers < high)).any()


def is_time(column: Column) -> bool:
    """Named as a length of follow-up, and never negative."""
    words = set(column.words)
    is_named = (
        bool(words)
        and words <= _TIME | _EXPOSURE | {"at"}
        and not words <= {"event", "death", "risk", "person"}
    )
    return (
        is_named and column.kind == "number" and column.span[0] >= 0 and not has_two_values(column)
    )


def exposure_candidates(table: Table) -> list[str]:
    return [name for name in table.names if not _EXPOSURE.isdisjoint(table.column(name).words)]


def can_be_status(column: Column) -> bool:
    return can_be_outcome(column) and len(column.categories[1]) in (2, 3, 4)


def propose_family(outcome: Column, status: str | None) -> str:
    """Scores such as the Rankin scale are whole numbers too, so only a name makes a count."""
    if outcome.numbers is None or has_two_values(outcome):
        return "binomial"
    words = set(outcome.words)
    if status and is_time(outcome):
        return "cox"
    is_count = outcome.span[0] >= 0 and words & _COUNTS and not (outcome.numbers % 1 > 0).any()
    return "poisson" if is_count and outcome.span[0] <= 1 else "gaussian"


def status_candidates(table: Table) -> list[str]:
    """By name alone, the likeliest first."""
    columns = [table.column(name) for name in table.names]
    return [column.name for word in _STATUS for column in columns if word in column.words]


def is_plainly_a_status(column: Column) -> bool:
    """`died` or `death event`, but not `smoking status`."""
    return set(column.words) <= {*_STATUS, *_TIME, "vital"} and can_be_status(column)


def propose_event(column: Column, is_status: bool) -> str | None:
    """None if there are more than two values, of which the user has to choose."""
    if not has_two_values(column):
        return None
    first, second = column.categories[1]
    if fold(first) in _EVENTS - {"1"} or fold(second) in _NON_EVENTS:
        first, second = second, first
    # In a column that asks "alive?" or "censored?", the event is the answer no.
    is_plain_answer = fold(first) in ("0", "no", "n", "false")
    is_inverted = is_status and is_plain_answer and not set(_SURVIVED).isdisjoint(column.words)
    return first if is_inverted else second


def with_event(kind: OutcomeKind, column: Column) -> OutcomeKind:
    return (
        kind
        if kind.event is not None
        else replace(kind, event=propose_event(column, kind.family == "cox"))
    )


def event_indicator(column: Column, event: str | None) -> Floats:
    """1 for the event, 0 for any other value, NaN where missing."""
    codes, levels = column.categories
    if len(levels) > MOST_OUTCOME_LEVELS or column.kind in ("date", "empty"):
        raise InputError(
            f"'{column.name}' has {len(levels):,} different values, so it cannot be a yes or no. "
            "For a time to an event, the outcome is the time and the status is the yes or no."
        )
    if event is None:
        raise InputError(
            f"'{column.name}' has {len(levels)} values ({quote_some(levels)}), not 2. "
            "Choose which one counts as the event (--event on the command line)."
        )
    matches = [k for k, level in enumerate(levels) if level == event] or [
        k for k, level in enumerate(levels) if fold(level) == fold(event)
    ]
    if not matches:
        raise InputError(
            f"'{column.name}' has no value “{event}”; it has {quote_some(levels, 12)}."
        )
    return np.where(codes < 0, np.nan, codes == matches[0])
