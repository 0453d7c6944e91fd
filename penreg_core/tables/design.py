"""A table and the user's choices, to the numbers that are fitted, with every row accounted for."""

from dataclasses import dataclass

import numpy as np

from penreg_core.common import Bools, Floats, Ints
from penreg_core.errors import InputError
from penreg_core.tables import limits
from penreg_core.tables.column import Column
from penreg_core.tables.imputation import MOST_INCOMPLETE
from penreg_core.tables.questions import count_of, quote_some
from penreg_core.tables.roles import (
    PREDICTOR_ROLES,
    Assigned,
    ColumnChoices,
    assign_roles,
    questions_for,
)
from penreg_core.tables.table import Table
from penreg_core.tables.terms import KNOT_QUANTILES, Predictor, Recipe, Term

MIN_ROWS = 5
_RARE_LEVEL = 5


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
    y = _outcome(table.column(choices.outcome, choices.answers.get(choices.outcome, ())))
    weight, patient = _only(assigned, "weight"), _only(assigned, "id")
    weights = _weights(weight) if weight else None
    left_out = {name: each.reason for name, each in assigned.items() if each.role == "out"}
    candidates = [each for each in assigned.values() if each.role in PREDICTOR_ROLES]

    used = np.ones(table.n_rows, dtype=bool)
    rows_left_out: dict[str, Ints] = {}

    def leave_out(rows: Bools, why: str) -> None:
        if (rows := rows & used).any():
            rows_left_out[why] = table.row_numbers[rows]
            used[rows] = False

    leave_out(np.isnan(y), "the outcome is missing")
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
    if np.ptp(y[used]) == 0:
        raise InputError(
            f"The outcome '{choices.outcome}' never varies: there is nothing to predict."
        )

    rows = slice(None) if used.all() else np.flatnonzero(used)
    notes = _outcome_notes(choices.outcome, y[rows])
    predictors, values = _encode(candidates, rows, choices, notes)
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
    return Design(
        choices.outcome,
        _base_matrix(predictors, values),
        np.array(y[rows]),
        None if weights is None else weights[rows] / weights[rows].max(),
        _patients(patient, rows, notes) if patient else None,
        recipe,
        terms,
        np.array(factors, dtype=float),
        table.n_rows,
        rows_left_out,
        left_out,
        missing,
        tuple(notes),
    )


def _outcome(column: Column) -> Floats:
    if column.kind == "empty":
        raise InputError(f"The outcome '{column.name}' is empty.")
    if column.numbers is None:
        found = "dates" if column.kind == "date" else quote_some(column.categories[1][:5], 3)
        raise InputError(f"The outcome must be a number, but '{column.name}' holds {found}.")
    return _numbers(column)


def _outcome_notes(name: str, y: Floats) -> list[str]:
    if np.isin(y, (y.min(), y.max())).all():
        return [
            f"'{name}' has only two values. It is fitted as a number, so coefficients are "
            "differences in its mean, not odds ratios."
        ]
    return []


def _numbers(column: Column) -> Floats:
    if column.numbers is None:
        raise InputError(f"'{column.name}' holds no numbers. Make it a category, or leave it out.")
    if max(np.fmax.reduce(column.numbers), -np.fmin.reduce(column.numbers)) > 1e60:
        raise InputError(f"'{column.name}' has values too large to be measurements (over 1e60).")
    return column.numbers


def _weights(column: Column) -> Floats:
    weights = _numbers(column)
    if (weights < 0).any():
        raise InputError(f"'{column.name}' has negative values, so it cannot weight the rows.")
    return weights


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
    return np.isnan(_numbers(column)) if role == "number" else column.categories[0] < 0


def _that_vary(candidates: list[Assigned], used: Bools, left_out: dict[str, str]) -> list[Assigned]:
    rows = slice(None) if used.all() else used
    varying = []
    for each in candidates:
        if each.role == "number":
            values = _numbers(each.column)[rows]
        else:
            codes = each.column.categories[0][rows]
            values = np.where(codes < 0, np.nan, codes)
        if np.fmin.reduce(values) < np.fmax.reduce(values):
            varying.append(each)
        else:
            left_out[each.column.name] = "never varies in the rows used"
    return varying


def _encode(
    candidates: list[Assigned], rows: slice | Ints, choices: ColumnChoices, notes: list[str]
) -> tuple[list[Predictor], list[np.ndarray]]:
    """Each predictor with its numbers, or with its indicator's position (−1: the reference)."""
    predictors, values, start = [], [], 0
    for column, role, _ in candidates:
        name, transform = column.name, choices.transforms.get(column.name)
        reference = None
        if role == "number":
            label, data = _transformed(name, _numbers(column)[rows], transform)
            labels: tuple[str, ...] = (label,)
        elif transform:
            raise InputError(f"'{name}' is a category, so it cannot have a log or a spline.")
        else:
            reference, others, data = _positions(column, rows, choices.references.get(name), notes)
            labels = tuple(f"{name}={level}" for level in others)
        span = slice(start, start + len(labels))
        predictors.append(Predictor(name, span, labels, reference, transform == "spline"))
        values.append(data)
        start = span.stop
    return predictors, values


def _transformed(name: str, numbers: Floats, transform: str | None) -> tuple[str, Floats]:
    if transform == "spline":
        n_distinct = np.unique(numbers[~np.isnan(numbers)]).size
        if n_distinct <= len(KNOT_QUANTILES):
            raise InputError(
                f"'{name}' has only {n_distinct} different values; a spline needs "
                f"{len(KNOT_QUANTILES) + 1}. Make it a category instead."
            )
    if transform not in ("log", "log1p"):
        return name, numbers
    lowest = np.nanmin(numbers)
    if lowest <= (0 if transform == "log" else -1):
        advice = " Use log(x + 1) instead." if lowest > -1 else ""
        raise InputError(f"'{name}' goes down to {lowest:g}, which has no logarithm.{advice}")
    if transform == "log":
        return f"log({name})", np.log(numbers)
    return f"log({name} + 1)", np.log1p(numbers)


def _positions(
    column: Column, rows: slice | Ints, reference: str | None, notes: list[str]
) -> tuple[str, list[str], Floats]:
    all_codes, levels = column.categories
    codes = all_codes[rows]
    counts = np.bincount(codes + 1, minlength=len(levels) + 1)[1:]
    if np.count_nonzero(counts) > limits.MAX_LEVELS:
        raise InputError(
            f"'{column.name}' has {np.count_nonzero(counts):,} levels; a category can have "
            f"{limits.MAX_LEVELS:,}. Leave it out, or make it a number."
        )
    present = {levels[code]: code for code in np.flatnonzero(counts).tolist()}
    reference = next(iter(present)) if reference is None else reference
    if reference not in present:
        raise InputError(
            f"'{column.name}' has no level “{reference}” in the rows used. "
            f"Its levels are {quote_some(present, 12)}."
        )
    if rare := [level for level, code in present.items() if counts[code] < _RARE_LEVEL]:
        notes.append(
            f"'{column.name}' has fewer than {_RARE_LEVEL} rows of {quote_some(rare)}: "
            "estimates for so rare a level are unreliable."
        )
    others = [level for level in present if level != reference]
    position = np.full(len(levels) + 1, -1.0)
    position[[present[level] for level in others]] = np.arange(len(others))
    position[-1] = np.nan
    return reference, others, position[codes]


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


def _base_matrix(predictors: list[Predictor], values: list[np.ndarray]) -> Floats:
    n_rows, width = len(values[0]), predictors[-1].span.stop
    matrix = np.empty((n_rows, width))
    step = max(2**18 // width, 512)  # columns are written into rows that are still in cache
    for start in range(0, n_rows, step):
        block = matrix[start : start + step]
        for predictor, data in zip(predictors, values, strict=True):
            part = data[start : start + step]
            if predictor.reference is None:
                block[:, predictor.span.start] = part
            else:
                block[:, predictor.span] = part[:, None] == np.arange(len(predictor.labels))
                block[np.isnan(part), predictor.span] = np.nan
    return matrix


def _patients(column: Column, rows: slice | Ints, notes: list[str]) -> Ints | None:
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
