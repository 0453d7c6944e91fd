"""One pass over a table, which gathers what has to be asked."""

from collections.abc import Mapping
from functools import cached_property, partial
from typing import Any, NamedTuple

from penreg_core.tables.choices import ColumnChoices, Role
from penreg_core.tables.column import Column
from penreg_core.tables.meaning.outcome_values import as_status
from penreg_core.tables.questions import Option, Question
from penreg_core.tables.table import Table

MOST_SEARCHED = 300  # columns, for what only their values can show


class Assigned(NamedTuple):
    column: Column
    role: Role
    reason: str = ""


def column_of(table: Table, choices: ColumnChoices, name: str) -> Column:
    """As the user's answers and corrections have it."""
    answers, correction = choices.answers.get(name, ()), choices.correction(name)
    column = table.with_durations(choices).column(name, answers, correction)
    return as_status(column) if name == choices.kind.status else column


class Inquiry:
    def __init__(self, table: Table, choices: ColumnChoices) -> None:
        self.table, self.choices = table.with_durations(choices), choices
        self.questions: list[Question] = []
        self.outcome = self.column(choices.outcome)

    def column(self, name: str) -> Column:
        return column_of(self.table, self.choices, name)

    @cached_property
    def others(self) -> list[Column]:
        """Every column but the outcome."""
        return [self.column(name) for name in self.table.names if name != self.outcome.name]

    @cached_property
    def neighbours(self) -> dict[str, int]:
        """The column before the outcome (−1), and the one after it (1)."""
        names = self.table.names
        at = names.index(self.outcome.name)
        return {names[at + step]: step for step in (-1, 1) if 0 <= at + step < len(names)}

    def is_spoken_for(self, column: Column) -> bool:
        """Whether the user has ruled out a special part for it."""
        return self.choices.said(column.name, "ordinary")

    def ask(
        self, column: str, kind: str, text: str, options: Mapping[str, Option], likely: str | None
    ) -> None:
        """An open question. Its answer changes the choices, so that it is not asked again."""
        self.questions.append(Question(column, kind, text, options, likely))


def kind_option(wording: str, flags: str, **changes: Any) -> Option:
    return Option(wording, flags, partial(ColumnChoices.with_kind, **changes))
