"""A table and the user's choices, to the numbers that are fitted, with every row accounted for."""

from collections.abc import Hashable, Mapping
from dataclasses import dataclass, replace

import numpy as np

from penreg_core.common import Bools, Floats, Ints
from penreg_core.errors import InputError
from penreg_core.tables import limits
from penreg_core.tables.column import Column
from penreg_core.tables.encoding import base_matrix, encode, numbers_of
from penreg_core.tables.imputation import MOST_INCOMPLETE
from penreg_core.tables.outcome import OutcomeKind, event_indicator
from penreg_core.tables.questions import count_of, quote_some
from penreg_core.tables.remarks import lone_values, outcome_notes
from penreg_core.tables.restrictions import LinearConstraint
from penreg_core.tables.roles import (
    PREDICTOR_ROLES,
    Assigned,
    ColumnChoices,
    assign_roles,
    column_of,
    outcome_kind,
    questions_for,
)
from penreg_core.tables.table import Table
from penreg_core.tables.terms import Predictor, Recipe, Term

MIN_ROWS = 5
BLANK_LEVEL = "(blank)"
_MOST_SCREENED = 200


@dataclass(frozen=True)
class Design:
    outcome: str
    X: Floats  # numbers and indicators, NaN where missing; `recipe` turns them into the terms
    y: Floats
    weights: Floats | None
    patients: Ints | None  # set when some patient has several rows
    recipe: Recipe
    terms: tuple[Term, ...]
    factors: Floats
    rows_read: int
    rows_left_out: dict[str, Ints]  # why, and the rows' numbers in the file
    columns_left_out: dict[str, str]  # name, and why
    missing: dict[str, Bools]  # for each incomplete predictor, over the rows with an outcome
    notes: tuple[str, ...]
    kind: OutcomeKind
    offset: Floats | None  # the log of the exposure
    groups: tuple[Hashable, ...]  # a label for each term
    bounds: Mapping[str, tuple[float | None, float | None]]
    constraints: tuple[LinearConstraint, ...]
    rows: slice | Ints  # of the table
    patient_column: str | None
    weight_column: str | None

    @property
    def n_events(self) -> int | None:
        """The rows with an event, or a count above zero; None for a number."""
        events = self.y if self.y.ndim == 1 else self.y[:, 1]
        return None if self.kind.family == "gaussian" else int(np.count_nonzero(events))

    @property
    def n_rows(self) -> int:
        return len(self.y)

    @property
    def n_patients(self) -> int:
        return self.n_rows if self.patients is None else int(self.patients.max()) + 1


def build_design(table: Table, choices: ColumnChoices) -> Design:
    if unanswered := [each for each in questions_for(table, choices) if each.answer is None]:
        raise InputError(f"A question about the data is still open. {unanswered[0].text}")
    assigned = assign_roles(table, choices)
    kind = outcome_kind(table, choices)
    y, exposure = outcome_values(table, choices, kind)
    weight, patient = _only(assigned, "weight"), _only(assigned, "id")
    weights = not_negative(weight, "weight the rows") if weight else None
    left_out = {name: each.reason for name, each in assigned.items() if each.role == "out"}
    for each in assigned.values():
        if each.role == "number":
            numbers_of(each.column)
    candidates = [
        _with_blank_level(each) for each in assigned.values() if each.role in PREDICTOR_ROLES
    ]

    used = np.ones(table.n_rows, dtype=bool)
    rows_left_out: dict[str, Ints] = {}

    def leave_out(rows: Bools, why: str) -> None:
        if (rows := rows & used).any():
            rows_left_out[why] = table.row_numbers[rows]
            used[rows] = False

    for name, each in assigned.items():
        if each.column.labels and "not-patients" in choices.answers.get(name, ()):
            labelled = np.concatenate(list(each.column.labels.values()))
            leave_out(np.isin(np.arange(table.n_rows), labelled), f"'{name}' names no patient")
    leave_out(np.isnan(y if y.ndim == 1 else y.sum(axis=1)), "the outcome is missing")
    if exposure is not None:
        leave_out(~(exposure > 0), "the exposure is missing or zero")
    if weights is not None:
        leave_out(~(weights > 0), "the weight is missing or zero")
    _check_rows(used, choices.outcome, rows_left_out)
    candidates = _that_vary(candidates, used, left_out)
    gaps = {each.column.name: gap for each in candidates if (gap := _missing(each)).any()}
    missing = {name: gap[used] for name, gap in gaps.items() if gap[used].any()}
    if choices.missing == "drop" and missing:
        leave_out(np.logical_or.reduce(list(gaps.values())), "a predictor is missing")
        _check_rows(used, choices.outcome, rows_left_out)
        candidates = _that_vary(candidates, used, left_out)
    if not candidates:
        raise InputError("No predictor is left. Give at least one column a role as a predictor.")
    if not np.ptp(y[used], axis=0).any():
        raise InputError(
            f"The outcome '{choices.outcome}' never varies: there is nothing to predict."
        )

    rows = slice(None) if used.all() else np.flatnonzero(used)
    notes = outcome_notes(choices.outcome, y[rows], kind)
    predictors, values = encode(candidates, rows, choices, notes)
    if len(predictors) <= _MOST_SCREENED:
        numbers = {
            each.labels[0]: data
            for each, data in zip(predictors, values, strict=True)
            if each.reference is None
        }
        notes += lone_values(
            {choices.outcome: y.reshape(len(y), -1)[rows, 0], **numbers}, table.row_numbers[rows]
        )
    recipe = _recipe(predictors, choices, missing)
    terms = tuple(recipe.terms())
    copies = recipe.imputations if recipe.incomplete else 1
    limits.check_shape(int(used.sum()), len(terms), "design")
    if copies * int(used.sum()) * len(terms) > limits.MAX_CELLS:
        raise InputError(
            f"{copies} imputed copies would hold more than {limits.MAX_CELLS:,} cells. "
            "Use fewer imputations, or fill in with the average."
        )
    if len({term.name for term in terms}) < len(terms):
        raise InputError("Two terms would get the same name. Rename columns that contain “=”.")
    factors = [max(choices.factors.get(name, 1.0) for name in term.sources) for term in terms]
    bounds = _bounds_in_use(choices, terms, notes)
    return Design(
        choices.outcome,
        base_matrix(predictors, values),
        np.array(y[rows]),
        None if weights is None else weights[rows] / weights[rows].max(),
        patient_labels(patient, rows, notes) if patient else None,
        recipe,
        terms,
        np.array(factors, dtype=float),
        table.n_rows,
        rows_left_out,
        left_out,
        missing,
        tuple(notes),
        kind,
        None if exposure is None else np.log(exposure[rows]),
        _group_labels(terms, choices.groups),
        bounds,
        choices.constraints,
        rows,
        patient.name if patient else None,
        weight.name if weight else None,
    )


def outcome_values(
    table: Table, choices: ColumnChoices, kind: OutcomeKind
) -> tuple[Floats, Floats | None]:
    """Every row's outcome, and its exposure if there is one."""
    y = _outcome(table, choices, kind)
    if kind.family == "poisson" and kind.exposure:
        return y, not_negative(column_of(table, choices, kind.exposure), "be an exposure")
    return y, None


def _outcome(table: Table, choices: ColumnChoices, kind: OutcomeKind) -> Floats:
    column = column_of(table, choices, choices.outcome)
    if column.kind in ("empty", "date"):
        found = "is empty" if column.kind == "empty" else "holds dates; work out a duration first"
        raise InputError(f"The outcome '{column.name}' {found}.")
    if kind.family == "binomial":
        return event_indicator(column, kind.event)
    if column.numbers is None:
        found = quote_some(column.categories[1][:5], 3)
        raise InputError(f"This kind of outcome is a number, but '{column.name}' holds {found}.")
    if kind.family == "gaussian":
        return numbers_of(column)
    if kind.family == "poisson":
        return not_negative(column, "be a count")
    if kind.status is None:
        raise InputError(
            "For a time to an event, the outcome is the column of times. It also needs the column "
            "that says whether the event happened (--status on the command line)."
        )
    status = event_indicator(column_of(table, choices, kind.status), kind.event)
    return np.column_stack([not_negative(column, "be a time to an event"), status])


def _bounds_in_use(
    choices: ColumnChoices, terms: tuple[Term, ...], notes: list[str]
) -> dict[str, tuple[float | None, float | None]]:
    names = {term.name for term in terms}
    if idle := [name for name in choices.bounds if name not in names]:
        notes.append(
            f"The bounds on {quote_some(idle)} do nothing: the model has no such term now."
        )
    return {name: edges for name, edges in choices.bounds.items() if name in names}


def _group_labels(
    terms: tuple[Term, ...], chosen: tuple[tuple[str, ...], ...]
) -> tuple[Hashable, ...]:
    """Terms from the same columns form a group; a user's group joins its columns' main effects."""
    joined: dict[tuple[str, ...], tuple[str, ...]] = {
        (name,): group[:1] for group in chosen for name in group
    }
    codes: dict[tuple[str, ...], int] = {}
    return tuple(
        codes.setdefault(joined.get(term.sources, term.sources), len(codes)) for term in terms
    )


def _with_blank_level(assigned: Assigned) -> Assigned:
    """A column of ticks is a category only if its blanks are a level."""
    if assigned.role != "category" or len(assigned.column.categories[1]) != 1:
        return assigned
    codes, levels = assigned.column.categories
    return assigned._replace(
        column=replace(assigned.column, levels=(codes + 1, [BLANK_LEVEL, *levels]))
    )


def not_negative(column: Column, purpose: str) -> Floats:
    values = numbers_of(column)
    if column.span[0] < 0:
        raise InputError(f"'{column.name}' has negative values, so it cannot {purpose}.")
    return values


def _only(assigned: dict[str, Assigned], role: str) -> Column | None:
    columns = [each.column for each in assigned.values() if each.role == role]
    if len(columns) > 1:
        what = "patient ID" if role == "id" else role
        raise InputError(
            f"Only one column can be the {what}: '{columns[0].name}' or '{columns[1].name}'."
        )
    return columns[0] if columns else None


def _check_rows(used: Bools, outcome: str, rows_left_out: dict[str, Ints]) -> None:
    if used.sum() < MIN_ROWS:
        why = "".join(
            f" In {count_of(rows.size, 'row')} {why}." for why, rows in rows_left_out.items()
        )
        raise InputError(
            f"Only {count_of(int(used.sum()), 'row')} can be used to predict '{outcome}'; "
            f"at least {MIN_ROWS} are needed.{why}"
        )


def _missing(assigned: Assigned) -> Bools:
    column, role, _ = assigned
    return np.isnan(numbers_of(column)) if role == "number" else column.categories[0] < 0


def _that_vary(candidates: list[Assigned], used: Bools, left_out: dict[str, str]) -> list[Assigned]:
    rows = slice(None) if used.all() else used
    varying = []
    for each in candidates:
        if each.role == "number" and isinstance(rows, slice):
            values = np.array(each.column.span)
        elif each.role == "number":
            values = numbers_of(each.column)[rows]
        else:
            codes = each.column.categories[0][rows]
            values = np.where(codes < 0, np.nan, codes)
        if np.fmin.reduce(values) < np.fmax.reduce(values):
            varying.append(each)
        else:
            left_out[each.column.name] = "never varies in the rows used"
    return varying


def _recipe(
    predictors: list[Predictor], choices: ColumnChoices, missing: dict[str, Bools]
) -> Recipe:
    by_name = {predictor.name: predictor for predictor in predictors}
    pairs: dict[frozenset[str], tuple[Predictor, Predictor]] = {}
    for first, second in choices.interactions:
        if first == second or first not in by_name or second not in by_name:
            raise InputError(
                f"The interaction {first} × {second} needs two predictors that are in use."
            )
        pairs.setdefault(frozenset((first, second)), (by_name[first], by_name[second]))
    n_products = sum(len(first.labels) * len(second.labels) for first, second in pairs.values())
    limits.check_shape(1, predictors[-1].span.stop + n_products, "design")
    incomplete = () if choices.missing == "drop" else tuple(by_name[name] for name in missing)
    imputations = choices.imputations if choices.missing == "multiple" else 1
    if imputations > 1 and len(incomplete) > MOST_INCOMPLETE:
        raise InputError(
            f"{len(incomplete):,} predictors have gaps; multiple imputation handles up to "
            f"{MOST_INCOMPLETE}. Fill in with the average instead."
        )
    return Recipe(tuple(predictors), tuple(pairs.values()), incomplete, imputations)


def patient_labels(column: Column, rows: slice | Ints, notes: list[str]) -> Ints | None:
    codes = column.categories[0][rows].copy()
    unknown = codes < 0
    codes[unknown] = codes.max() + 1 + np.arange(unknown.sum())
    # Numbered by first appearance, so that the folds do not depend on how IDs are spelt.
    _, first, patients = np.unique(codes, return_index=True, return_inverse=True)
    if first.size == codes.size:
        return None
    notes.append(
        f"'{column.name}' repeats: {codes.size:,} rows belong to {first.size:,} patients, and "
        "each patient's rows stay in one fold."
        + (
            f" {count_of(int(unknown.sum()), 'row')} without an ID count as one patient each."
            if unknown.any()
            else ""
        )
    )
    return np.argsort(np.argsort(first))[patients]
