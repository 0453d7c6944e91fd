"""What each column is for: the user's choices, over suggestions that come with their reasons."""

import re
from collections.abc import Collection, Mapping
from dataclasses import dataclass, field, replace
from typing import Literal, NamedTuple

import numpy as np

from penreg_core.common import Floats
from penreg_core.errors import InputError
from penreg_core.tables.column import Column
from penreg_core.tables.questions import Question
from penreg_core.tables.table import Table

Role = Literal["number", "category", "id", "weight", "out"]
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

_MOST_SUGGESTED_LEVELS = 100
_PATIENT = {
    "patient",
    "pat",
    "pt",
    "subject",
    "subj",
    "participant",
    "person",
    "case",
    "record",
    "study",
    "child",
    "respondent",
    "individual",
    "sample",
    "animal",
    "student",
}
_SERIAL = {"id", "no", "nr", "num", "number", "code", "key", "identifier", "ref", "#"}
_ALWAYS_ID = {
    "id",
    "pid",
    "mrn",
    "ssn",
    "nhs",
    "uid",
    "uuid",
    "patid",
    "ptid",
    "subjid",
    "usubjid",
    "seqn",
    "patientid",
    "subjectid",
    "studyid",
    "recordid",
    "caseid",
    "name",
}
_MEASUREMENT = {
    "year",
    "yr",
    "age",
    "day",
    "days",
    "week",
    "weeks",
    "month",
    "months",
    "years",
    "hour",
    "hours",
    "time",
    "t",
    "dose",
    "score",
    "temperature",
    "level",
    "minutes",
    "wavelength",
    "height",
    "weight",
    "rank",
    "count",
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


def assign_roles(table: Table, choices: ColumnChoices) -> dict[str, Assigned]:
    """Every column but the outcome, with its role."""
    assigned = {}
    has_id = "id" in choices.roles.values()
    for name in table.names:
        if name == choices.outcome:
            continue
        column = table.column(name, choices.answers.get(name, ()))
        role, reason = suggest_role(column)
        if role == "id" and has_id:
            role, reason = "out", "an identifier"
        if (chosen := choices.roles.get(name, role)) != role:
            role, reason = chosen, "your choice" if chosen == "out" else ""
        if name in choices.other_outcomes:
            role, reason = "out", "another outcome"
        has_id = has_id or role == "id"
        assigned[name] = Assigned(column, role, reason)
    return assigned


def questions_for(table: Table, choices: ColumnChoices) -> list[Question]:
    """The questions, answered or not, about the columns that the analysis uses."""
    outcome = table.column(choices.outcome, choices.answers.get(choices.outcome, ()))
    asked = list(outcome.questions)
    for name, (column, role, _) in assign_roles(table, choices).items():
        if role == "category" and choices.roles.get(name) == "category" and column.levels:
            continue  # its cells are used as they are spelt
        if role in (*PREDICTOR_ROLES, "weight"):
            asked += column.questions
    return asked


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
    columns = map(table.column, table.names)
    return [
        column.name for column in columns if column.numbers is not None and column.kind != "empty"
    ]


def suggest_role(column: Column) -> tuple[Role, str]:
    if column.kind == "empty":
        return "out", "empty"
    if column.kind == "date":
        return "out", "a date"
    words = re.findall(r"[^\W_]+|#", re.sub(r"(?<=[a-z])(?=[A-Z])", " ", column.name).lower())
    if column.kind == "number":
        assert column.numbers is not None
        return _suggest_for_numbers(column, column.numbers, words)
    return _suggest_for_text(column, words)


def _names_a_patient(words: list[str]) -> bool:
    rest = [word for word in words if word not in _SERIAL]
    if words in (["case"], ["study"], ["sample"], ["child"], ["pt"], ["student"]):
        return False  # case or control, which trial, prothrombin time
    if not rest:
        return "id" in words or "identifier" in words
    return len(words) <= 3 and all(word in _PATIENT or word in _ALWAYS_ID for word in rest)


def _suggest_for_numbers(column: Column, numbers: Floats, words: list[str]) -> tuple[Role, str]:
    lowest, highest = np.fmin.reduce(numbers), np.fmax.reduce(numbers)
    if lowest == highest:
        return "out", "never varies"
    if lowest % 1 or highest % 1 or (numbers[:200] % 1 > 0).any():
        return "number", ""
    known = numbers[~np.isnan(numbers)]
    if _is_date(known, lowest, highest, words):
        return "out", "a date"
    if highest - lowest + 1 < known.size:  # values must repeat, so counting them is cheap
        n_distinct = int(np.count_nonzero(np.bincount((known - lowest).astype(np.intp))))
    else:
        n_distinct = np.unique(known).size if column.levels is None else len(column.levels[1])
    is_unique = n_distinct == known.size
    if _names_a_patient(words) and n_distinct > 2:
        return _identifier(is_unique)
    is_serial = bool(words) and words[-1] in _SERIAL and (is_unique or words[-1] == "id")
    if is_serial and n_distinct <= min(known.size / 4, _MOST_SUGGESTED_LEVELS):
        return "category", "codes, by its name"
    is_measurement = column.name == "x" or not _MEASUREMENT.isdisjoint(words)
    if is_serial:
        return "out", "an identifier"
    if is_unique and known.size >= 10 and not is_measurement:
        # Row numbers run without gaps, or nearly so once a few rows have been removed.
        span = highest - lowest + 1
        if span == known.size or (span < 1.5 * known.size and (np.diff(known) > 0).all()):
            return "out", "an identifier: it numbers the rows"
        if lowest >= 1e8 and len(str(int(lowest))) == len(str(int(highest))) and highest > 0:
            return "out", "an identifier: long numbers, all different"
    if 2 < n_distinct <= 7 and known.size > 3 * n_distinct:
        return "number", f"only {n_distinct} values: if they are codes, make it a category"
    return "number", ""


def _is_date(known: Floats, lowest: float, highest: float, words: list[str]) -> bool:
    if lowest >= 19000101 and highest <= 21001231:
        month, day = known // 100 % 100, known % 100
        return bool(((month >= 1) & (month <= 12) & (day >= 1) & (day <= 31)).all())
    # A spreadsheet's day numbers, which only the name can tell from a measurement.
    named = not {"date", "dob", "datum", "admitted", "discharged", "born"}.isdisjoint(words)
    return named and lowest > 366


def _identifier(is_unique: bool) -> tuple[Role, str]:
    if is_unique:
        return "out", "an identifier"
    return "id", "repeats, so each patient's rows stay in one fold"


def _suggest_for_text(column: Column, words: list[str]) -> tuple[Role, str]:
    codes, levels = column.categories
    n_known, n_levels = np.count_nonzero(codes >= 0), len(levels)
    if n_levels < 2:
        has_gaps = n_known < codes.size
        return "out", "has one value and blanks: fill the blanks in" if has_gaps else "never varies"
    sample = list(levels[:200])
    prefixes = {re.sub(r"\d+$", "0", level) for level in sample}
    is_code = len(prefixes) == 1 and sample[0].count(" ") < 2  # P01, P02, …
    is_numbered = is_code and n_levels >= 15 and n_known < 12 * n_levels
    if (_names_a_patient(words) and n_levels > 2) or is_numbered:
        return _identifier(n_levels == n_known)
    is_wordy = sum(len(level.split()) for level in sample) >= 3 * len(sample)
    if n_levels > 0.5 * n_known and (n_levels > 10 or is_wordy or n_levels == n_known > 3):
        return "out", "free text" if is_wordy or n_levels < n_known else "an identifier"
    is_comment = not {"comment", "comments", "note", "notes", "remarks"}.isdisjoint(words)
    if is_comment:
        return "out", "free text"
    if n_levels > _MOST_SUGGESTED_LEVELS:
        return "out", f"has {n_levels:,} different values"
    return "category", ""
