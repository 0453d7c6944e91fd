"""What each column is for: the user's choices, over suggestions that come with their reasons."""

from collections.abc import Collection, Mapping
from dataclasses import dataclass, field, replace
from typing import NamedTuple

from penreg_core.errors import InputError
from penreg_core.tables.column import Column
from penreg_core.tables.outcome import (
    OutcomeKind,
    can_be_outcome,
    can_be_status,
    exposure_candidates,
    is_plainly_a_status,
    is_time,
    propose_family,
    status_candidates,
    with_event,
)
from penreg_core.tables.questions import ANSWERS, Question, quote_some
from penreg_core.tables.restrictions import LinearConstraint
from penreg_core.tables.suggestions import IDENTIFIER, Role, suggest_role
from penreg_core.tables.table import Table

ROLES: dict[Role, str] = {
    "number": "Number",
    "category": "Category",
    "id": "Patient ID",
    "weight": "Weight",
    "out": "Left out",
}
PREDICTOR_ROLES = ("number", "category")
TRANSFORMS = {"log": "log(x)", "log1p": "log(x + 1)", "spline": "Spline"}
MISSING_METHODS = {
    "mean": "Fill in with the average",
    "multiple": "Multiple imputation",
    "drop": "Complete cases only",
}


@dataclass(frozen=True)
class ColumnChoices:
    """From a table to a design. The mappings hold only what departs from the suggestions."""

    outcome: str
    roles: Mapping[str, Role] = field(default_factory=dict)
    references: Mapping[str, str] = field(default_factory=dict)
    transforms: Mapping[str, str] = field(default_factory=dict)
    interactions: tuple[tuple[str, str], ...] = ()
    factors: Mapping[str, float] = field(default_factory=dict)  # zero forces a predictor in
    answers: Mapping[str, frozenset[str]] = field(default_factory=dict)
    missing: str = "mean"
    imputations: int = 10
    other_outcomes: tuple[str, ...] = ()  # never predictors of this one
    kind: OutcomeKind = field(default_factory=OutcomeKind)
    groups: tuple[tuple[str, ...], ...] = ()  # of columns, for the group lasso
    bounds: Mapping[str, tuple[float | None, float | None]] = field(default_factory=dict)  # by term
    constraints: tuple[LinearConstraint, ...] = ()

    def __post_init__(self) -> None:
        if self.missing not in MISSING_METHODS:
            raise InputError(f"Missing values are handled by one of: {', '.join(MISSING_METHODS)}.")
        if not 2 <= self.imputations <= 100:
            raise InputError(f"Use from 2 to 100 imputations; got {self.imputations}.")
        for name, factor in self.factors.items():
            if not 0 <= factor <= 1e6:
                raise InputError(f"The penalty factor of '{name}' must be from 0 to 1,000,000.")


class Assigned(NamedTuple):
    column: Column
    role: Role
    reason: str = ""


def column_of(table: Table, choices: ColumnChoices, name: str) -> Column:
    return table.column(name, choices.answers.get(name, ()))


def outcome_kind(table: Table, choices: ColumnChoices) -> OutcomeKind:
    """The user's choices about the outcome, completed with proposals."""
    kind, outcome = choices.kind, column_of(table, choices, choices.outcome)
    named = sorted(
        (name for name in status_candidates(table) if name != choices.outcome),
        key=lambda name: not is_plainly_a_status(table.column(name)),
    )
    status = kind.status or next(
        (name for name in named if can_be_status(column_of(table, choices, name))), None
    )
    implied = "cox" if kind.status else "poisson" if kind.exposure else None
    family = kind.family or implied or propose_family(outcome, status)
    is_dichotomised = kind.event and not kind.family and family not in ("cox", implied)
    kind = replace(kind, family="binomial" if is_dichotomised else family)
    if kind.family == "poisson" and kind.exposure is None:
        times = (
            name for name in exposure_candidates(table) if is_time(column_of(table, choices, name))
        )
        return replace(kind, exposure=next(times, None))
    if kind.family == "cox" and status:
        return with_event(replace(kind, status=status), column_of(table, choices, status))
    return with_event(kind, outcome) if kind.family == "binomial" else kind


def time_candidates(table: Table) -> list[str]:
    return [name for name in table.names if is_time(table.column(name))]


def assign_roles(table: Table, choices: ColumnChoices) -> dict[str, Assigned]:
    """Every column but the outcome, with its role."""
    assigned = {}
    has_id = "id" in choices.roles.values()
    kind = outcome_kind(table, choices)
    outcome = (choices.outcome, *kind.companions)
    statuses = [
        name for name in status_candidates(table) if is_plainly_a_status(table.column(name))
    ]
    later = {*times, *statuses} if statuses and (times := time_candidates(table)) else set()
    for name in table.names:
        if name in outcome:
            continue
        column = column_of(table, choices, name)
        role, reason = suggest_role(column)
        if kind.family == "cox" and role == "number" and is_time(column):
            role, reason = "out", "named like the outcome's time, which it may give away"
        elif name in later or "outcome" in column.words:
            role, reason = "out", "named like another outcome, which is not known in advance"
        if role == "id" and has_id:
            role, reason = "out", "an identifier"
        if (chosen := choices.roles.get(name, role)) != role:
            role, reason = chosen, "by choice" if chosen == "out" else ""
        if name in choices.other_outcomes:
            role, reason = "out", "another outcome"
        has_id = has_id or role == "id"
        assigned[name] = Assigned(column, role, reason)
    return assigned


def questions_for(table: Table, choices: ColumnChoices) -> list[Question]:
    """The questions, answered or not, about the columns that the analysis uses."""
    outcome = (choices.outcome, *outcome_kind(table, choices).companions)
    asked = [question for name in outcome for question in column_of(table, choices, name).questions]
    for name, (column, role, _) in assign_roles(table, choices).items():
        if column.labels and (role == "id" or suggest_role(column)[1].startswith(IDENTIFIER)):
            asked.append(_about_labels(column, choices.answers.get(name, frozenset())))
        if role == "category" and choices.roles.get(name) == "category" and column.levels:
            continue  # its cells are used as they are spelt
        if role in (*PREDICTOR_ROLES, "weight"):
            asked += column.questions
    return asked


def _about_labels(column: Column, answers: frozenset[str]) -> Question:
    text = (
        f"'{column.name}' identifies the rows, but also holds {quote_some(column.labels)}. "
        "Are those rows patients?"
    )
    answer = next((answer for answer in ANSWERS["labels"] if answer in answers), None)
    return Question(column.name, "labels", text, "not-patients", answer)


def with_answer(choices: ColumnChoices, question: Question, answer: str) -> ColumnChoices:
    others = choices.answers.get(question.column, frozenset()) - question.choices.keys()
    return replace(
        choices, answers={**choices.answers, question.column: frozenset({*others, answer})}
    )


def accept_likely(table: Table, choices: ColumnChoices) -> ColumnChoices:
    """Open questions are already read by their likely answers, so this raises no new ones."""
    for question in questions_for(table, choices):
        if question.answer is None:
            choices = with_answer(choices, question, question.likely)
    return choices


def with_predictors(table: Table, choices: ColumnChoices, names: Collection[str]) -> ColumnChoices:
    """Make exactly these columns predictors. An ID or weight that is not named keeps its role."""
    roles, wanted = dict(choices.roles), set(names)
    for name, (column, role, _) in assign_roles(table, choices).items():
        if role in PREDICTOR_ROLES and name not in wanted:
            roles[name] = "out"
        elif role not in PREDICTOR_ROLES and name in wanted:
            suggested, _ = suggest_role(column)
            by_kind: Role = "number" if column.kind == "number" else "category"
            roles[name] = suggested if suggested in PREDICTOR_ROLES else by_kind
    return replace(choices, roles=roles)


def outcome_candidates(table: Table) -> list[str]:
    return [name for name in table.names if can_be_outcome(table.column(name))]
