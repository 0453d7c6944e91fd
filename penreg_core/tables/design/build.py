"""A table and the user's choices, to the numbers that are fitted, with every row accounted for."""

from collections.abc import Hashable, Mapping
from dataclasses import dataclass, replace

import numpy as np

from penreg_core.common import Bools, Floats, Ints
from penreg_core.errors import InputError
from penreg_core.outcomes.family import Family
from penreg_core.outcomes.kind import OutcomeKind
from penreg_core.outcomes.survival import Times
from penreg_core.tables import limits
from penreg_core.tables.choices import PREDICTOR_ROLES, ColumnChoices
from penreg_core.tables.column import Column, words_of
from penreg_core.tables.design.encoding import base_matrix, encode
from penreg_core.tables.design.imputation import MOST_INCOMPLETE
from penreg_core.tables.design.recipe import Predictor, Recipe, Term
from penreg_core.tables.design.remarks import lone_values
from penreg_core.tables.design.restrictions import LinearConstraint
from penreg_core.tables.design.stretches import follow_up_patients
from penreg_core.tables.meaning.inquiry import Assigned, column_of
from penreg_core.tables.meaning.outcome_values import (
    Outcome,
    not_negative,
    numbers_of,
    whole_numbers,
)
from penreg_core.tables.meaning.roles import meaning_of
from penreg_core.tables.meaning.rows import compared_columns, copied_rows, later_rows
from penreg_core.tables.questions import Unanswered, count_of, quote_some
from penreg_core.tables.table import Table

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
    rows: Ints  # of the table; one that stands for many patients comes once for each
    patient_column: str | None
    weight_column: str | None
    count_column: str | None
    centre_column: str | None

    @property
    def rows_used(self) -> int:
        """Of the table's own."""
        return self.rows_read - sum(rows.size for rows in self.rows_left_out.values())

    @property
    def family(self) -> Family:
        return self.kind.fitted_as

    @property
    def n_events(self) -> int | None:
        """The rows with an event, or a count above zero; None for a number."""
        events = self.family.events(self.y)
        return None if events is None else int(events.sum())

    @property
    def event_name(self) -> str:
        return self.kind.event_name(self.outcome)

    @property
    def has_dependent_rows(self) -> bool:
        return self.patients is not None and not self.family.has_stretches(self.y)

    @property
    def n_rows(self) -> int:
        return len(self.y)

    @property
    def n_patients(self) -> int:
        return self.n_rows if self.patients is None else int(self.patients.max()) + 1


def build_design(table: Table, choices: ColumnChoices) -> Design:
    meaning = meaning_of(table, choices)
    if meaning.unanswered:
        raise Unanswered(meaning.unanswered)
    if meaning.stop:
        raise InputError(*meaning.stop)
    assert meaning.outcome is not None
    assigned, kind, (y, exposure, trials) = meaning.assigned, meaning.kind, meaning.outcome
    counts = whole_numbers(column_of(table, choices, choices.count)) if choices.count else None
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
        if kind.is_timed and choices.said(name, "first-row"):
            leave_out(later_rows(each.column), "it is not the patient's first row")
    if choices.said(choices.outcome, "once"):
        compared = compared_columns(column_of(table, choices, choices.outcome), assigned)
        leave_out(copied_rows(compared), "it is a copy of another row")
    if kind.is_timed and kind.strata:
        leave_out(column_of(table, choices, kind.strata).missing, "the stratum is missing")
    leave_out(np.isnan(y if y.ndim == 1 else y.sum(axis=1)), "the outcome is missing")
    if kind.is_timed:
        leave_out(y[:, 0] < 0, "the time is negative")
        if kind.start:
            leave_out(Times.of(y).entry >= y[:, 0], f"'{kind.start}' is not before the stop")
    for sizes in (counts, trials):
        if sizes is not None:
            leave_out(~(sizes > 0), "the row stands for no patients")
    if exposure is not None:
        leave_out(~(exposure > 0), "the exposure is missing or zero")
    if weights is not None:
        leave_out(~(weights > 0), "the weight is missing or zero")
    rows, outcomes = patient_rows(meaning.outcome, counts, used)
    _check_rows(rows, choices.outcome, rows_left_out)
    candidates = _that_vary(candidates, used, left_out)
    gaps = {each.column.name: gap for each in candidates if (gap := _missing(each)).any()}
    missing = {name: gap[rows] for name, gap in gaps.items() if gap[used].any()}
    if choices.missing == "drop" and missing:
        leave_out(np.logical_or.reduce(list(gaps.values())), "a predictor is missing")
        rows, outcomes = patient_rows(meaning.outcome, counts, used)
        _check_rows(rows, choices.outcome, rows_left_out)
        candidates = _that_vary(candidates, used, left_out)
    if not candidates:
        raise InputError("No predictor is left. Give at least one column a role as a predictor.")
    if not np.ptp(outcomes, axis=0).any():
        raise InputError(
            f"The outcome '{choices.outcome}' never varies: there is nothing to predict."
        )

    limits.check_shape(rows.size, len(candidates), "design")
    if kind.takes("levels"):
        kind, outcomes = _with_levels_in_use(kind, outcomes)
    remark = kind.fitted_as.remark(choices.outcome, words_of(choices.outcome), outcomes)
    notes = [remark] if remark else []
    every = slice(None) if rows.size == used.sum() == table.n_rows else rows  # spares a copy
    predictors, values = encode(candidates, every, choices, notes)
    if len(predictors) <= _MOST_SCREENED:
        numbers = {
            each.labels[0]: data
            for each, data in zip(predictors, values, strict=True)
            if each.reference is None
        }
        notes += lone_values(
            {choices.outcome: outcomes.reshape(rows.size, -1)[:, 0], **numbers},
            table.row_numbers[rows],
        )
    recipe = _recipe(predictors, choices, missing)
    terms = tuple(recipe.terms())
    copies = recipe.imputations if recipe.incomplete else 1
    limits.check_shape(rows.size, len(terms), "design")
    if copies * rows.size * len(terms) > limits.MAX_CELLS:
        raise InputError(
            f"{copies} imputed copies would hold more than {limits.MAX_CELLS:,} cells. "
            "Use fewer imputations, or fill in with the average."
        )
    if len({term.name for term in terms}) < len(terms):
        raise InputError("Two terms would get the same name. Rename columns that contain “=”.")
    factors = [max(choices.factors.get(name, 1.0) for name in term.sources) for term in terms]
    bounds = _bounds_in_use(choices, terms, notes)
    patients = patient_labels(patient, rows, notes) if patient else None
    if kind.is_timed:
        patients = follow_up_patients(
            outcomes, patients, bool(patient), table.row_numbers[rows], notes
        )
        notes += _idle_strata(table, choices, kind, outcomes)
    return Design(
        choices.outcome,
        base_matrix(predictors, values),
        outcomes,
        None if weights is None else weights[rows] / weights[rows].max(),
        patients,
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
        choices.count or kind.trials or None,
        meaning.centre or None,
    )


def _with_levels_in_use(kind: OutcomeKind, y: Floats) -> tuple[OutcomeKind, Floats]:
    used, places = np.unique(y.astype(np.intp), return_inverse=True)
    levels = tuple(kind.levels[k] for k in used.tolist())
    reference = kind.reference if kind.reference in levels else None
    return replace(kind, levels=levels, reference=reference), places.astype(float)


def _idle_strata(table: Table, choices: ColumnChoices, kind: OutcomeKind, y: Floats) -> list[str]:
    if not kind.strata:
        return []
    strata, levels = Times.of(y).strata, column_of(table, choices, kind.strata).categories[1]
    idle = np.flatnonzero((np.bincount(strata) > 0) & (np.bincount(strata, y[:, 1]) == 0))
    named = quote_some(levels[k] for k in idle.tolist())
    return [
        f"Nobody with '{kind.strata}' = {named} had the event, so those rows add nothing to the "
        "fit, and no risk is given for them."
    ][: idle.size]


def patient_rows(outcome: Outcome, counts: Floats | None, used: Bools) -> tuple[Ints, Floats]:
    """A row that stands for many patients, once for each; and every patient's outcome.

    As weights they would give the same fit, but a fold or resample would take all or none.
    """
    rows = np.flatnonzero(used)
    if counts is not None:
        rows = _repeated(rows, counts[rows])
    if outcome.trials is None:
        return rows, outcome.y[rows]
    events = outcome.y[rows]
    sizes = np.column_stack([events, outcome.trials[rows] - events]).ravel()
    halves = _repeated(np.arange(sizes.size), sizes)
    return rows[halves // 2], (halves % 2 == 0).astype(float)


def _repeated(rows: Ints, times: Floats) -> Ints:
    if times.sum() > limits.MAX_ROWS:
        raise InputError(
            f"The rows stand for {times.sum():,.0f} patients; the limit is {limits.MAX_ROWS:,}."
        )
    return np.repeat(rows, times.astype(np.intp))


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


def _only(assigned: dict[str, Assigned], role: str) -> Column | None:
    columns = [each.column for each in assigned.values() if each.role == role]
    if len(columns) > 1:
        what = "patient ID" if role == "id" else role
        raise InputError(
            f"Only one column can be the {what}: '{columns[0].name}' or '{columns[1].name}'."
        )
    return columns[0] if columns else None


def _check_rows(used: Ints, outcome: str, rows_left_out: dict[str, Ints]) -> None:
    if used.size < MIN_ROWS:
        why = "".join(
            f" In {count_of(rows.size, 'row')} {why}." for why, rows in rows_left_out.items()
        )
        raise InputError(
            f"Only {count_of(used.size, 'row')} can be used to predict '{outcome}'; "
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


def patient_labels(column: Column, rows: Ints, notes: list[str]) -> Ints | None:
    codes = column.categories[0][rows]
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
