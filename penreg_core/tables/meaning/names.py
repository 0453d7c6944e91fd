"""What a column's name hints at. A hint raises a question; only the plainest settle one."""

import re
from functools import lru_cache

from penreg_core.tables.choices import DAYS_IN
from penreg_core.tables.column import words_of


def _set(text: str) -> frozenset[str]:
    return frozenset(text.split())


_UNITS = {
    **{word: unit for unit in DAYS_IN for word in (unit, unit[:-1])},
    **{"hrs": "hours", "wks": "weeks", "mos": "months", "yrs": "years", "yr": "years"},
}
_SPAN = _set("time survival surv follow followup fu duration") | set(_UNITS)
_JOINING = _set("to in up at of until since last overall vital code flag indicator")
_DEATH = _set("death died dead deceased mortality os")
_ENDPOINTS = _set("os pfs dfs dss rfs efs")
EVENTS = _set("event death died dead deceased mortality relapse recurrence progression failure")
SURVIVED = _set("alive survived censored cnsr free")
UNSURE = _set("censor cens censoring")  # 1 is the event in some files, and censoring in others
_STATUS = _set("status stat") | SURVIVED | UNSURE
_EXPOSURE = _set("followup follow fu exposure person risk pyears pyrs")
COUNTS = _set(
    "count counts number num n visits falls infections episodes admissions readmissions events "
    "seizures exacerbations relapses"
)
HEADCOUNTS = _set("count counts n freq frequency number total patients trials subjects size")
SITES = _set("centre center site hospital clinic")
ENTRY = _set("start entry in begin enter")
_PAST = _set("prior previous last past history before baseline pre")
_PARTS = sorted(
    _SPAN
    | EVENTS
    | _STATUS
    | _EXPOSURE
    | SITES
    | _ENDPOINTS
    | ENTRY - {"in"}
    | {"id", "stop", "t"},
    key=len,
    reverse=True,
)
_PART = re.compile("|".join(_PARTS))
_COMPOUND = re.compile(f"(?:{_PART.pattern}){{2,3}}")
_MOMENT = re.compile(r"\b(\d+) ?(h|d|w|m|y)(?:[a-z]{0,5})\b|\b(day|week|month|year) ?(\d+)\b")
_DAYS_BY_LETTER = {unit[0]: days for unit, days in DAYS_IN.items()}


@lru_cache(maxsize=2**10)
def _parts(word: str) -> tuple[str, ...]:
    return (
        (word,) if word in _PARTS or not _COMPOUND.fullmatch(word) else tuple(_PART.findall(word))
    )


def terms_of(words: list[str]) -> set[str]:
    """With run-together words, such as `survtime`, taken apart."""
    if len(words) == 1 and not _PART.match(words[0]):  # a table of genes has thousands
        return {words[0]}
    return {part for word in words for part in _parts(word)}


def stem(terms: set[str]) -> set[str]:
    """What a time or a status is about: `os` for OS_MONTHS, `relapse` for days_to_relapse."""
    rest = terms - _SPAN - _JOINING - _STATUS - {"event"}
    return {"death" if term in _DEATH else term for term in rest}


def hints_at_time(terms: set[str]) -> bool:
    if any(map(str.isdigit, terms)):  # `mRS at 90 days` is measured at a time, and is none
        terms = terms - set(_UNITS)
    return bool(terms & (_SPAN | _ENDPOINTS)) and not terms & ({"age", "per"} | _PAST - {"last"})


def is_plainly_a_time(terms: set[str]) -> bool:
    """`days` or `time to death`, but not `days of fever`."""
    return (
        hints_at_time(terms)
        and not terms & _STATUS
        and not terms <= {"year", "month", "week", "day", "hour"}  # of the calendar
        and stem(terms) <= EVENTS | _ENDPOINTS | _EXPOSURE
    )


def hints_at_status(terms: set[str]) -> bool:
    return bool(terms & (EVENTS | _STATUS))


def is_plainly_a_status(terms: set[str]) -> bool:
    """`died` or `OS_STATUS`, but not `smoking status` or `heart failure`."""
    return hints_at_status(terms) and stem(terms) <= EVENTS | _ENDPOINTS


def is_plainly_an_exposure(terms: set[str]) -> bool:
    is_span = bool(terms & (_SPAN | {"pyears", "pyrs"})) or terms == {"exposure"}
    return is_span and bool(terms & _EXPOSURE) and stem(terms) <= _EXPOSURE


def unit_in(name: str) -> str | None:
    return next((_UNITS[term] for term in sorted(terms_of(words_of(name))) if term in _UNITS), None)


def is_of_a_moment(words: list[str]) -> bool:
    return not _PAST.isdisjoint(words) or any(map(str.isdigit, "".join(words)))


def moment_of(words: list[str]) -> float | None:
    """The days after baseline that a name such as `dead_6m` or `week8` speaks of."""
    if not _PAST.isdisjoint(words) or not (match := _MOMENT.search(" ".join(words))):
        return None
    return int(match[1] or match[4]) * _DAYS_BY_LETTER[(match[2] or match[3])[0]]
