"""Predictors to columns of numbers: logs for numbers, indicators for categories."""

import os
from concurrent.futures import ThreadPoolExecutor

import numpy as np

from penreg_core.common import Floats, Ints
from penreg_core.errors import InputError
from penreg_core.tables import limits
from penreg_core.tables.choices import ColumnChoices
from penreg_core.tables.column import Column
from penreg_core.tables.design.recipe import KNOT_QUANTILES, Predictor
from penreg_core.tables.meaning.inquiry import Assigned
from penreg_core.tables.meaning.outcome_values import numbers_of
from penreg_core.tables.questions import quote_some

_RARE_LEVEL = 5


def encode(
    candidates: list[Assigned], rows: slice | Ints, choices: ColumnChoices, notes: list[str]
) -> tuple[list[Predictor], list[np.ndarray]]:
    """Each predictor with its numbers, or with its indicator's position (−1: the reference)."""
    predictors, values, start = [], [], 0
    for column, role, _ in candidates:
        name, transform = column.name, choices.transforms.get(column.name)
        reference = None
        if role == "number":
            label, data = _transformed(name, numbers_of(column)[rows], transform)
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


def base_matrix(predictors: list[Predictor], values: list[np.ndarray]) -> Floats:
    n_rows, width = len(values[0]), predictors[-1].span.stop
    matrix = np.empty((n_rows, width))
    step = max(2**18 // width, 512)  # a block is filled by column and transposed while in cache

    def fill(start: int) -> None:
        block = np.empty((width, min(step, n_rows - start)))
        for predictor, data in zip(predictors, values, strict=True):
            part = data[start : start + step]
            if predictor.reference is None:
                block[predictor.span.start] = part
            else:
                block[predictor.span] = part == np.arange(len(predictor.labels))[:, None]
                block[predictor.span, np.isnan(part)] = np.nan
        matrix[start : start + step] = block.T

    with ThreadPoolExecutor(os.cpu_count()) as pool:
        list(pool.map(fill, range(0, n_rows, step)))
    return matrix
