"""A table of new patients, matched to a model by name and scored row by row."""

import re
from collections import defaultdict
from collections.abc import Callable, Mapping
from dataclasses import dataclass, replace

import numpy as np

from penreg_core.common import Bools, Floats, Ints
from penreg_core.errors import InputError
from penreg_core.saved.model import Input, Prediction, SavedModel
from penreg_core.tables.column import Column, words_of
from penreg_core.tables.design.build import BLANK_LEVEL
from penreg_core.tables.levels import match_levels
from penreg_core.tables.questions import ANSWERS, quote_some
from penreg_core.tables.reading.codes import is_code_beside
from penreg_core.tables.table import Table
from penreg_core.tables.values import fold, is_missing, parse_number, plain_number

# A cell that needs a guess is left unread, unless the model's own data settled the same question.
_CAREFUL = frozenset(
    {"real", "words-missing", "limit-missing", "flagged-missing", "unknown-level", "measured"}
)
_CARRIED_OVER = frozenset({"unknown-missing", *ANSWERS["limits"], *ANSWERS["flags"]})
_MOST_NOTES = 5


@dataclass(frozen=True)
class Scored:
    row_numbers: Ints  # in the file
    values: dict[str, Floats]
    prediction: Prediction  # NaN where a row cannot be scored
    remarks: dict[int, list[str]]  # by position

    def note(self, row: int) -> str:
        remarks = self.remarks.get(row, [])
        more = f" And {len(remarks) - _MOST_NOTES:,} more." if len(remarks) > _MOST_NOTES else ""
        start = "Not scored. " if np.isnan(self.prediction.value[row]).any() else ""
        return start + " ".join(remarks[:_MOST_NOTES]) + more

    @property
    def notes(self) -> list[str]:
        return [f"Row {self.row_numbers[row]}: {self.note(row)}" for row in sorted(self.remarks)]


def with_made_columns(model: SavedModel, table: Table) -> Table:
    """A time that the model made from dates is made again, unless the file has it ready."""
    choices = model.reading
    needed = {model.outcome, *model.kind.companions, *model.input_named}
    durations = tuple(
        each
        for each in choices.durations
        if not needed.isdisjoint((each.name, each.status))
        and table.match(each.name) is None
        and all(map(table.match, each.dates))
    )
    return table.with_durations(replace(choices, durations=durations))


def score(model: SavedModel, table: Table, fill: bool = False, keep_far: bool = False) -> Scored:
    """With `fill`, a gap counts as the fitted patients' average; otherwise its row is skipped.

    `keep_far` scores values far outside the fitted range too, as a validation must.
    """
    table = with_made_columns(model, table)
    if absent := [each.name for each in model.inputs if table.match(each.name) is None]:
        raise InputError(
            f"The model needs the column{'s' if len(absent) > 1 else ''} {quote_some(absent, 10)}. "
            f"The file has {quote_some(table.names, 20)}."
        )
    values, unreadable = {}, {}
    for given in model.inputs:
        values[given.name], unreadable[given.name] = _read(model, given, table)
    return score_values(model, values, table.row_numbers, fill, unreadable, keep_far)


def score_values(
    model: SavedModel,
    values: dict[str, Floats],
    row_numbers: Ints,
    fill: bool = False,
    unreadable: dict[str, dict[int, str]] | None = None,
    keep_far: bool = False,
) -> Scored:
    """`unreadable` says, for a column's rows, why a cell cannot be used."""
    faults: dict[int, list[str]] = defaultdict(list)  # they stop a row, so they are named first
    doubts: dict[int, list[str]] = defaultdict(list)

    def note(
        kind: dict[int, list[str]], rows: Bools, x: Floats, text: Callable[[float], str]
    ) -> None:
        for row, value in zip(np.flatnonzero(rows).tolist(), x[rows].tolist(), strict=True):
            kind[row].append(text(value))

    def check(given: Input, x: Floats) -> None:
        name, causes = given.name, (unreadable or {}).get(given.name, {})
        for row, cause in causes.items():
            faults[row].append(cause)
        is_gap = np.isnan(x)
        is_gap[list(causes)] = False
        is_filled = fill and given.fill  # a stratum or a start has no average
        filled = ", and counts as the average" if is_filled else ""
        note(doubts if is_filled else faults, is_gap, x, lambda _: f"{name} is missing{filled}.")
        no_log = x <= {"": -np.inf, "log": 0.0, "log1p": -1.0}[given.transform]
        note(faults, no_log, x, lambda value: f"{name} is {value:g}, which has no logarithm.")
        fitted = f"the range fitted, {given.low:g} to {given.high:g}"
        lowest, highest = (-np.inf, np.inf) if keep_far else given.accepted
        is_wrong = ((x < lowest) | (x > highest)) & ~no_log
        cause = f"far outside {fitted}"
        if given.has_two_values:
            is_wrong = (x != given.low) & (x != given.high) & ~np.isnan(x) & ~no_log
            cause = f"but can only be {given.low:g} or {given.high:g}"
        note(faults, is_wrong, x, lambda value: f"{name} is {value:g}, {cause}.")
        is_outside = ((x < given.low) | (x > given.high)) & ~no_log & ~is_wrong
        note(doubts, is_outside, x, lambda value: f"{name} is {value:g}, outside {fitted}.")

    for given in model.inputs:
        check(given, values[given.name])
    if model.baseline and (start := model.kind.start) and not keep_far:
        last, x = model.baseline.times[-1], values[start]
        reach = f"so the horizon lies beyond the follow-up, which ended at {last:g}"
        note(
            faults,
            x + model.baseline.horizon > last,
            x,
            lambda value: f"{start} is {value:g}, {reach}.",
        )
    prediction = model.predict(values, row_numbers.size, fill)
    for row in np.flatnonzero(~prediction.is_known).tolist():
        faults.setdefault(row, ["Its values are too large to work with."])
    for part in prediction:
        part[list(faults)] = np.nan
    if model.seen_range:
        declared, eta = model.declared_range, prediction.eta
        low, high = declared or model.seen_range
        which = (
            f"the outcome's range{'' if declared else ' in the fitted data'}, {low:g} to {high:g}"
        )
        held = ", so it is held at the limit" if declared else ""
        note(
            doubts,
            (eta < low) | (eta > high),
            eta,
            lambda value: (
                f"The equation gives {value:.5g}, {'above' if value > high else 'below'} "
                f"{which}{held}."
            ),
        )
    remarks = {row: faults.get(row, []) + doubts.get(row, []) for row in {*faults, *doubts}}
    return Scored(row_numbers, values, prediction, remarks)


def _read(model: SavedModel, given: Input, table: Table) -> tuple[Floats, dict[int, str]]:
    """The values, and why some rows' cells cannot be used."""
    settled, name = (
        model.reading.answers.get(given.name, frozenset()),
        table.find(given.name),
    )
    correction = model.reading.correction(given.name)
    column = table.column(name, settled & _CARRIED_OVER | _CAREFUL, correction)
    if unsettled := [question for question in column.questions if question.answer is None]:
        advice = (
            "Write the dates as 2024-03-31, and leave unknown ones empty."
            if unsettled[0].kind in ("order", "dates")
            else "Write that column as plain numbers, without thousands separators or % signs, "
            "or say which decimal mark the file uses."
        )
        raise InputError(f"{unsettled[0].text} {advice}")
    if given.levels:
        return _levels(given, column)
    if given.unit and column.unit and given.unit != column.unit:
        raise InputError(
            f"'{name}' is in {column.unit} here, but the model was fitted in {given.unit}."
        )
    if column.unit and not given.unit and not _is_stated(column.unit, given):
        raise InputError(
            f"'{name}' is in {column.unit} here, but the model's own data gave no unit: they ran "
            f"from {given.low:g} to {given.high:g}. If the unit is the same, write plain numbers."
        )
    if (given.has_two_values and (given.low, given.high) == (0, 1)) and column.kind == "text":
        codes, spellings = column.categories
        x = np.append(match_levels(spellings, ["0", "1"]), np.nan)[codes]
    elif column.numbers is not None:
        x = column.numbers.copy()
    else:  # too few of its cells are numbers for the column to be read as one
        codes, spellings = column.categories
        x = np.array([*map(plain_number, spellings), np.nan])[codes]

    causes, unread = {}, np.flatnonzero(np.isnan(x))
    for row, text in zip(unread.tolist(), table.as_written(name, unread, correction), strict=True):
        is_limit = text.startswith(("<", ">", "≤", "≥"))
        is_gap = settled & ({"limit-missing"} if is_limit else {"words-missing", "flagged-missing"})
        if not (is_missing(fold(text)) or is_gap):
            causes[row] = f"{given.name} is {quote_some([text])}, not a plain number."
    is_real = np.isin(x, list(map(plain_number, correction.real)))
    coded = np.flatnonzero(is_code_beside(x, given.low, given.high) & ~is_real)
    for row in () if "missing" in settled else coded.tolist():
        causes[row] = f"{given.name} is {x[row]:g}, which looks like a code for missing."
    x[coded] = np.nan
    return x, causes


def _is_stated(unit: str, given: Input) -> bool:
    """As “kg” is in `weight_kg`, and “mmol/l” in a row of units."""
    said = [*words_of(given.title), *re.findall("%", given.title)]
    return set(words_of(unit) or [unit]) <= set(said)


def _typed_number(text: str) -> float:
    """A point is always a decimal mark. So is a comma, unless three digits follow it."""
    return float(text) if re.fullmatch(r"[0-9]{1,3}\.[0-9]{3}", text) else plain_number(text)


def read_typed(model: SavedModel, typed: Mapping[str, str]) -> Scored:
    """One patient, as typed into a form."""
    values, unreadable = {}, {}
    for given in model.inputs:
        name, text = given.name, typed[given.name].strip()
        value = match_levels([text], given.levels)[0] if given.levels else _typed_number(text)
        values[name] = np.array([value])
        if text and np.isnan(value):
            number = parse_number(fold(text))
            advice = (
                "write it without a comma, or with a decimal point"
                if number and number.is_ambiguous
                else "not a plain number"
            )
            unreadable[name] = {0: f"{name} is {quote_some([text])}: {advice}."}
    return score_values(model, values, np.ones(1, dtype=np.intp), unreadable=unreadable)


def _levels(given: Input, column: Column) -> tuple[Floats, dict[int, str]]:
    codes, spellings = column.categories
    blank = given.levels.index(BLANK_LEVEL) if BLANK_LEVEL in given.levels else np.nan
    x = np.append(match_levels(spellings, given.levels), blank)[codes]
    known = quote_some(given.levels, 8)
    return x, {
        row: f"{given.name} is {quote_some([spellings[codes[row]]])}; the model knows {known}."
        for row in np.flatnonzero(np.isnan(x) & (codes >= 0)).tolist()
    }
