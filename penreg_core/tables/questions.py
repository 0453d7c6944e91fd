"""Readings that could be wrong, put to the user before anything is fitted."""

import shlex
from collections.abc import Callable, Collection, Iterable, Mapping
from dataclasses import dataclass
from operator import methodcaller
from typing import Any, NamedTuple

from penreg_core.errors import InputError

# For each kind of question about one column, every answer's name and its wording.
ANSWERS = {
    "codes": {"missing": "It means missing", "real": "It is a real value"},
    "limits": {
        "half-limit": "Use half the limit for <, the limit for >",
        "limit": "Use the limit itself",
        "limit-missing": "Treat them as missing",
    },
    "words": {"words-missing": "Treat them as missing", "category": "The column is a category"},
    "grades": {"grades": "They are grades: a category", "measured": "They are measurements"},
    "unknown": {"unknown-missing": "It means missing", "unknown-level": "It is a level of its own"},
    "flags": {
        "keep-number": "Use the number alone",
        "flagged-missing": "Treat them as missing",
    },
    "labels": {"not-patients": "Leave those rows out", "patients": "They are patients"},
    "marks": {"thousands": "It separates thousands", "decimal": "It is a decimal mark"},
    "percent": {"fractions": "The others are fractions", "points": "All are percentages"},
    "order": {"day-first": "The day comes first", "month-first": "The month comes first"},
    "dates": {"date-unknown": "The date is unknown", "no-date": "The same as an empty cell"},
    "timing": {"later": "Known only later: leave it out", "known": "Known in advance: use it"},
    "repeats": {"first-row": "Use each patient's first row", "separate": "Each row is a patient"},
    "deaths": {
        "competing": "Yes: death ruled the event out",
        "censoring": "No, or it should count as censoring",
    },
    "copies": {"once": "They are copies: use each once", "all-rows": "They are different patients"},
    "special": {"ordinary": "No, it is an ordinary column"},
}
KIND_OF_ANSWER = {answer: kind for kind, answers in ANSWERS.items() for answer in answers}


class Option(NamedTuple):
    wording: str
    flag: str  # the same answer on the command line
    change: Callable[[Any], Any]  # of the column choices; for a whole file, of the read options


@dataclass(frozen=True)
class Question:
    column: str
    kind: str
    text: str
    options: Mapping[str, Option]
    likely: str | None  # None where a guess would be a coin's toss
    answer: str | None = None

    @property
    def choices(self) -> dict[str, str]:
        """Every answer's wording, the likely one first."""
        names = sorted(self.options, key=lambda name: name != self.likely)
        return {name: self.options[name].wording for name in names}


class Unanswered(InputError):
    def __init__(self, questions: list[Question]) -> None:
        super().__init__(f"A question about the data is still open. {questions[0].text}")
        self.questions = questions


def flag(name: str, value: str) -> str:
    return f"--{name} {shlex.quote(value)}"


def options_about(column: str, kind: str) -> dict[str, Option]:
    def option(answer: str, wording: str) -> Option:
        change = methodcaller("answering", column, answer, instead_of=ANSWERS[kind])
        return Option(wording, flag("answer", f"{column}={answer}"), change)

    return {answer: option(answer, wording) for answer, wording in ANSWERS[kind].items()}


def ask(
    column: str, kind: str, text: str, likely: str | None, answers: Collection[str]
) -> Question:
    """A question whose answer is kept among the column's `answers`."""
    answer = next((answer for answer in ANSWERS[kind] if answer in answers), None)
    return Question(column, kind, text, options_about(column, kind), likely, answer)


def quote_some(values: Iterable[str], most: int = 4) -> str:
    shown = [f"“{value[:30]}”" for value in values]
    return ", ".join(shown[:most]) + (f" and {len(shown) - most:,} more" if shown[most:] else "")


def count_of(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'' if count == 1 else 's'}"
