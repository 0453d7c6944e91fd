"""What the user has said about a table. Whatever is left as None is proposed from the data."""

from collections.abc import Collection, Mapping
from dataclasses import dataclass, field, replace
from typing import Any, Literal, Self

from penreg_core.errors import InputError
from penreg_core.outcomes.kind import OutcomeKind
from penreg_core.tables.design.restrictions import LinearConstraint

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
DAYS_IN = {"hours": 1 / 24, "days": 1.0, "weeks": 7.0, "months": 365.25 / 12, "years": 365.25}


@dataclass(frozen=True)
class Correction:
    """Of one column's cells, named as the file has them."""

    missing: tuple[str, ...] = ()
    real: tuple[str, ...] = ()  # values that only look like codes for missing
    renamed: tuple[tuple[str, str], ...] = ()  # levels that are given one name merge
    blank: str = ""  # what an empty cell means


@dataclass(frozen=True)
class Duration:
    """A new column: the time from one date to another, or else to the date last seen."""

    name: str
    start: str
    end: str
    last_seen: str | None = None
    unit: str = "days"

    def __post_init__(self) -> None:
        if self.unit not in DAYS_IN:
            raise InputError(f"A time's unit is one of: {', '.join(DAYS_IN)}.")
        if len(set(self.dates)) < len(self.dates):
            raise InputError("A time needs different columns of dates.")

    @property
    def dates(self) -> tuple[str, ...]:
        return (self.start, self.end, *filter(None, [self.last_seen]))

    @property
    def status(self) -> str | None:
        """The second new column, which says whether the end was reached."""
        return f"has {self.end}" if self.last_seen else None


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
    missing: str | None = None  # None: the average if gaps are few, and otherwise a question
    imputations: int = 10
    other_outcomes: tuple[str, ...] = ()  # never predictors of this one
    kind: OutcomeKind = field(default_factory=OutcomeKind)
    groups: tuple[tuple[str, ...], ...] = ()  # of columns, for the group lasso
    bounds: Mapping[str, tuple[float | None, float | None]] = field(default_factory=dict)  # by term
    constraints: tuple[LinearConstraint, ...] = ()
    corrections: Mapping[str, Correction] = field(default_factory=dict)
    durations: tuple[Duration, ...] = ()
    count: str | None = None  # the column that says how many patients a row stands for
    centre: str | None = None

    def __post_init__(self) -> None:
        if self.missing not in (None, *MISSING_METHODS):
            raise InputError(f"Missing values are handled by one of: {', '.join(MISSING_METHODS)}.")
        if not 2 <= self.imputations <= 100:
            raise InputError(f"Use from 2 to 100 imputations; got {self.imputations}.")
        for name, factor in self.factors.items():
            if not 0 <= factor <= 1e6:
                raise InputError(f"The penalty factor of '{name}' must be from 0 to 1,000,000.")

    def said(self, column: str, answer: str) -> bool:
        return answer in self.answers.get(column, ())

    def correction(self, column: str) -> Correction:
        return self.corrections.get(column, UNCORRECTED)

    def answering(self, column: str, answer: str, instead_of: Collection[str] = ()) -> Self:
        others = frozenset(self.answers.get(column, ())).difference(instead_of)
        return replace(self, answers={**self.answers, column: others | {answer}})

    def correcting(self, column: str, **changes: Any) -> Self:
        merged = {**self.corrections, column: replace(self.correction(column), **changes)}
        return replace(self, corrections={k: v for k, v in merged.items() if v != UNCORRECTED})

    def with_kind(self, **changes: Any) -> Self:
        return replace(self, kind=replace(self.kind, **changes))

    def with_role(self, column: str, role: Role) -> Self:
        return replace(self, roles={**self.roles, column: role})


UNCORRECTED = Correction()
