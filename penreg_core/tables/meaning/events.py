"""Which of a column's values are the event, and what the others are."""

import re
from collections.abc import Sequence
from dataclasses import replace
from functools import partial

import numpy as np

from penreg_core.common import Bools, Floats
from penreg_core.errors import InputError
from penreg_core.outcomes.kind import OutcomeKind
from penreg_core.tables.choices import ColumnChoices
from penreg_core.tables.column import Column
from penreg_core.tables.levels import is_yes_or_no
from penreg_core.tables.meaning import names
from penreg_core.tables.meaning.inquiry import Inquiry, kind_option
from penreg_core.tables.meaning.outcome_values import levels_named
from penreg_core.tables.questions import Option, count_of, flag, quote_some
from penreg_core.tables.values import fold

_DEAD = re.compile(r"(dead|died|death|deceased|expired)\b|do[dc]$")
_ALIVE = re.compile(r"(alive|living|censored|surviv|lost|withdr)|(awd|ned)$")
_EVENT = re.compile(
    r"(1|yes|y|ja|oui|s[ií]|true|event|case|positive|poor|bad|present|relapsed?|failed|dependent|checked)$"
)
_NO_EVENT = re.compile(
    r"(0|-1|no|n|nein|non|false|control|negative|good|absent|none|independent|unchecked)$"
    r"|(no|non|not|without)[-_ ]|.*[-_ ]?free$"
)
_NUMBERED = re.compile(r"([01]) ?[:=.,-] ?(\D.*)")


def polarity(level: str) -> int:
    """1 for a value that plainly is an event, −1 for one that plainly is none, otherwise 0."""
    text = fold(level)
    if numbered := _NUMBERED.fullmatch(text):
        return polarity(numbered[2]) or polarity(numbered[1])
    if _NO_EVENT.match(text) or _ALIVE.match(text):
        return -1
    return int(bool(_DEAD.match(text) or _EVENT.match(text)))


def speaks_of_survival(levels: Sequence[str]) -> bool:
    """Whether its values are the like of “dead” and “alive”."""
    texts = [_NUMBERED.sub(r"\2", fold(level)) for level in levels]
    return any(map(_DEAD.match, texts)) and any(map(_ALIVE.match, texts))


def settle_event(inquiry: Inquiry, kind: OutcomeKind, column: Column) -> OutcomeKind:
    """`column` is the outcome, or for a time the status."""
    is_status = kind.is_timed
    given = levels_named(column, kind.events)
    if column.is_ticked:
        return _ask_about_blanks(inquiry, kind, column)
    events = given or _plain_events(column, is_status)
    if is_status and not given and events and _may_be_inverted(inquiry.outcome, column, events):
        return _ask_which(inquiry, kind, column, is_open=True)
    if not events:
        return _ask_which(inquiry, kind, column)
    kind = replace(kind, event=events[0] if len(events) == 1 else events)
    return _settle_the_rest(inquiry, kind, column) if is_status else kind


def _may_be_inverted(time: Column, status: Column, events: tuple[str, ...]) -> bool:
    """Under an unfamiliar name, a yes may mean “still alive”. The censored tend to last longer."""
    codes, levels = status.categories
    terms = names.terms_of(status.words)
    if not all(map(is_yes_or_no, levels)) or len(levels) != 2 or time.numbers is None:
        return False
    if names.hints_at_status(terms) or status.name.startswith("has "):
        return False
    is_event = codes == levels.index(events[0])
    return (
        bool(terms & {"survival", "surv"})
        or lead(time.numbers, is_event, ~is_event & (codes >= 0)) > 2
    )


def lead(values: Floats, first: Bools, second: Bools) -> float:
    """How far one group's values lie above another's, as a rank test's z."""
    ours, theirs = (values[rows & ~np.isnan(values)] for rows in (first, second))
    theirs, pairs = np.sort(theirs), ours.size * theirs.size
    wins = (np.searchsorted(theirs, ours) + np.searchsorted(theirs, ours, side="right")).sum() / 2
    return float((wins - pairs / 2) / np.sqrt(max(pairs * (ours.size + theirs.size + 1) / 12, 1)))


def _polarities(column: Column, is_status: bool) -> list[int]:
    levels, terms = column.categories[1], names.terms_of(column.words)
    if is_status and "cnsr" in terms and "0" in levels:  # CDISC numbers the reasons for censoring
        return [1 if level == "0" else -1 for level in levels]
    is_coded = column.kind == "number" or all(map(str.isdecimal, levels))
    if is_coded and not set(levels) <= {"-1", "0", "1"}:
        return [-(level == "0" and not terms & (names.SURVIVED | names.UNSURE)) for level in levels]
    signs = list(map(polarity, levels))
    # In a column that asks "alive?" or "censored?", the event is the answer no.
    if is_status and all(map(is_yes_or_no, levels)) and terms & (names.SURVIVED | names.UNSURE):
        return [-sign for sign in signs]
    return signs


def _plain_events(column: Column, is_status: bool) -> tuple[str, ...]:
    levels, signs = column.categories[1], _polarities(column, is_status)
    is_unsure = names.terms_of(column.words) & names.UNSURE and all(map(is_yes_or_no, levels))
    if is_status and is_unsure:
        return ()
    if is_status and max(signs) < 0:
        raise InputError(
            f"'{column.name}' holds only {quote_some(levels)}: nobody had the event, so there is "
            "nothing to model."
        )
    left = [level for level, sign in zip(levels, signs, strict=True) if sign >= 0]
    if len(levels) == 2 and sorted(signs) == [0, 1]:
        return (levels[signs.index(1)],)
    is_plain = len(left) == 1 and (len(levels) == 2 or (is_status and max(signs) > 0))
    return (left[0],) if is_plain else ()


def _counts(column: Column) -> dict[str, int]:
    codes, levels = column.categories
    return dict(
        zip(levels, np.bincount(codes + 1, minlength=len(levels) + 1)[1:].tolist(), strict=True)
    )


def _ask_about_blanks(inquiry: Inquiry, kind: OutcomeKind, column: Column) -> OutcomeKind:
    (level,), name = column.categories[1], column.name
    blank = (
        ("1" if level == "0" else "0")
        if column.kind == "number"
        else "Yes"
        if polarity(level) < 0
        else "No"
    )
    rows = count_of(int(column.missing.sum()), "row")
    change = partial(ColumnChoices.correcting, column=name, blank=blank)
    option = Option(f"A blank means “{blank}”", flag("blank", f"{name}={blank}"), change)
    text = (
        f"'{name}' holds only “{level}”, and is blank in {rows}. It can be part of the outcome "
        f"only if a blank means “{blank}”, and not that nobody knows."
    )
    inquiry.ask(name, "blank", text, {"blank": option}, "blank")
    return kind


def _ask_which(
    inquiry: Inquiry, kind: OutcomeKind, column: Column, is_open: bool = False
) -> OutcomeKind:
    counts, name, is_status = _counts(column), column.name, kind.is_timed
    if not is_status and len(counts) == 1:
        raise InputError(f"The outcome '{name}' never varies: there is nothing to predict.")
    if not is_status and len(counts) > 2:
        raise InputError(
            f"'{name}' has {len(counts)} values ({quote_some(counts, 6)}). Choose which count as "
            "the event, to fit those against the rest; or choose grades or classes as the kind of "
            "outcome.",
            "--event A,B, or --family ordinal or multinomial",
        )
    signs = dict(zip(counts, _polarities(column, is_status), strict=True))
    choices: list[tuple[str, ...]] = [(level,) for level in counts]
    deaths = tuple(level for level, sign in signs.items() if sign > 0)
    choices += [deaths] if len(deaths) > 1 else []

    def option(levels: tuple[str, ...]) -> Option:
        wording = " or ".join(f"“{level}”" for level in levels)
        rows = count_of(sum(counts[level] for level in levels), "row")
        return kind_option(f"{wording} ({rows})", flag("event", ",".join(levels)), event=levels)

    options = {",".join(each): option(each) for each in choices}
    likely = None
    if len(counts) == 2 and len(deaths) == 1 and not is_open:
        likely = deaths[0]
    elif len(counts) == 2 and not is_status and column.kind == "text":
        short, long = sorted(counts, key=len)
        rarer = min(counts, key=counts.__getitem__)
        # A word in front of the other value is its negation, in whatever language.
        if fold(long).endswith(f" {fold(short)}"):
            likely = short
        elif counts[rarer] < 0.35 * sum(counts.values()):
            likely = rarer
    inquiry.ask(name, "event", f"Which value of '{name}' is the event?", options, likely)
    return replace(kind, event=likely)


def _settle_the_rest(inquiry: Inquiry, kind: OutcomeKind, column: Column) -> OutcomeKind:
    """A third value of a status is censoring only if the event could still have followed it."""
    counts, name = _counts(column), column.name
    censored = levels_named(column, kind.censored)
    holder = inquiry.column(kind.competing_in) if kind.competing_in else column
    competing = levels_named(holder, kind.competing)
    ruling_out = () if kind.competing_in else tuple(x for x in competing if x not in kind.events)
    signs = dict(zip(counts, _polarities(column, True), strict=True))
    rest = [level for level in counts if level not in kind.events]
    for level in rest:
        if (
            level in (*censored, *ruling_out)
            or signs[level] < 0
            or (len(rest) == 1 and not _DEAD.match(fold(level)))
        ):
            continue
        text = (
            f"The event is {quote_some(kind.events)}, but '{name}' is also “{level}” in "
            f"{count_of(counts[level], 'row')}. What does that mean?"
        )
        options = {
            "censored": kind_option(
                "Censoring: follow-up ended, and the event could still come",
                flag("censored", level),
                censored=(*censored, level),
            ),
            "competing": kind_option(
                "A competing event, which rules the event out",
                flag("competing", level),
                competing=(*ruling_out, level),
            ),
            "event": kind_option(
                "It counts as the event too",
                flag("event", ",".join((*kind.events, level))),
                event=(*kind.events, level),
            ),
        }
        inquiry.ask(name, "third", text, options, "competing" if _DEAD.match(fold(level)) else None)
        break
    return replace(
        kind, censored=censored, competing=competing if kind.competing_in else ruling_out
    )
