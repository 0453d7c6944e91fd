"""The one reader: any supported file to a table, with an account of how it was read."""

import os
from collections.abc import Callable, Collection, Hashable, Iterable
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from copy import copy
from dataclasses import dataclass, field, replace
from functools import cached_property
from pathlib import PurePath
from typing import Any

import numpy as np

from penreg_core.common import Ints
from penreg_core.errors import InputError
from penreg_core.tables import limits
from penreg_core.tables.choices import UNCORRECTED, ColumnChoices, Correction
from penreg_core.tables.column import Cells, Column, Conventions
from penreg_core.tables.levels import number_levels
from penreg_core.tables.questions import Unanswered, count_of, quote_some
from penreg_core.tables.reading import delimited
from penreg_core.tables.reading.alignment import aligned_names, check_short_rows, filled_rows
from penreg_core.tables.reading.corrections import corrected
from penreg_core.tables.reading.grid import Grid
from penreg_core.tables.reading.interpret import interpret
from penreg_core.tables.reading.layout import find_layout
from penreg_core.tables.reading.options import DECIMAL_MARKS, SEPARATORS, ReadOptions
from penreg_core.tables.reading.plain_numbers import read_plain_numbers
from penreg_core.tables.reading.records import regroup
from penreg_core.tables.reading.typed_files import (
    PORTABLE,
    TRANSPORT,
    read_typed,
    transport_members,
)
from penreg_core.tables.reading.workbooks import check_sheet, read_workbook, workbook_sheets
from penreg_core.tables.values import fold, is_missing, tidy, unspelled

TEXT, WORKBOOK = "text", "workbook"
# A file's first bytes say more than its name: many an ".xls" export is tab-separated text.
_SIGNATURES = {
    b"PK\x03\x04": WORKBOOK,
    b"\xd0\xcf\x11\xe0": WORKBOOK,
    b"PAR1\x15": "Parquet",
    b"$FL2": "SPSS",
    b"$FL3": "SPSS",
    b"<stata_dta>": "Stata",
    b"HEADER RECORD*": TRANSPORT,
}
_SUFFIXES = {
    ".sav": "SPSS",
    ".zsav": "SPSS",
    ".dta": "Stata",
    ".sas7bdat": "SAS",
    ".xpt": TRANSPORT,
    ".por": PORTABLE,
    ".parquet": "Parquet",
}
_ENCODING_NAMES = {"utf_8": "UTF-8", "utf_16": "UTF-16", "cp1252": "Windows (Western)"}
_REMEMBERED = 8


@dataclass(frozen=True)
class Reading:
    """How a file was read: `options` holds what was found, as well as what was chosen."""

    format: str
    options: ReadOptions = field(default_factory=ReadOptions)
    sheets: tuple[str, ...] = ()
    skipped: dict[str, Ints] = field(default_factory=dict)  # why, and the rows' numbers
    remarks: tuple[str, ...] = ()
    is_vetted: bool = False  # PenReg's own data, whose rows and columns need no questions

    @property
    def summary(self) -> str:
        found = self.options
        if self.format == TEXT:
            encoding = _ENCODING_NAMES.get(found.encoding or "", found.encoding)
            parts = [f"{encoding} text", f"{SEPARATORS[found.separator or ',']}-separated"]
        elif self.format == WORKBOOK:
            parts = [f"Sheet '{found.sheet}' of {len(self.sheets)}"]
        else:
            return f"{self.format} file."
        parts += [f"decimal {DECIMAL_MARKS[found.decimal]}"] if found.decimal else []
        parts.append(f"names in row {found.header_row}" if found.header_row else "no column names")
        return f"{', '.join(parts)}, data in rows {found.first_row} to {found.last_row:,}."

    @property
    def notes(self) -> list[str]:
        skipped = [f"Not data ({why}): {list_rows(rows)}." for why, rows in self.skipped.items()]
        return [*filter(None, [self.other_sheets]), *skipped, *self.remarks]

    @property
    def other_sheets(self) -> str:
        others = [name for name in self.sheets if name != self.options.sheet]
        noun = "sheet" if self.format == WORKBOOK else "table"
        opened = f"The {noun} “{self.options.sheet}” was opened"
        return f"{opened}; the file also has {quote_some(others, 12)}." if others else ""


class Table:
    """Named columns of equal length. A column is read again when a question gets its answer."""

    def __init__(
        self,
        cells: list[Cells],
        reading: Reading,
        conventions: Conventions | None = None,
        row_numbers: Ints | None = None,
    ) -> None:
        self.reading = reading
        self._conventions = conventions or Conventions()
        self.n_rows = cells[0].n_rows
        self.row_numbers = np.arange(1, self.n_rows + 1) if row_numbers is None else row_numbers

        def read(each: Cells) -> tuple[Cells, Column]:
            each = read_plain_numbers(each, self._conventions)
            return each, interpret(each, self._conventions)

        with ThreadPoolExecutor(os.cpu_count()) as pool:  # Arrow and NumPy release the GIL
            pairs = list((pool.map if self.n_rows > 20_000 else map)(read, cells))
        self._cells = {each.name: each for each, _ in pairs}
        self._as_read = {column.name: column for _, column in pairs}
        self._columns: dict[tuple[str, frozenset[str], Correction], Column] = {}
        self._remembered: dict[Hashable, Any] = {}
        self._made: tuple[str, ...] = ()

    @property
    def names(self) -> list[str]:
        return list(self._cells)

    def column(
        self, name: str, answers: Collection[str] = (), correction: Correction = UNCORRECTED
    ) -> Column:
        if not answers and correction is UNCORRECTED:
            return self._as_read[name]
        key = (name, frozenset(answers), correction)
        if key not in self._columns:
            self._columns[key] = interpret(
                self._cells[name], self._conventions, answers, correction
            )
        return self._columns[key]

    def remember[Value](self, key: Hashable, compute: Callable[[], Value]) -> Value:
        """The last few things that were worked out from this table go when it goes."""
        value: Value = self._remembered.pop(key, None) or compute()
        self._remembered = dict([*self._remembered.items(), (key, value)][-_REMEMBERED:])
        return value

    def with_durations(self, choices: ColumnChoices) -> Table:
        """The same table, with the columns that the user has made from its dates."""
        if not choices.durations or self._made:
            return self
        dates = [name for each in choices.durations for name in each.dates]
        said = [
            (frozenset(choices.answers.get(each, ())), choices.correction(each)) for each in dates
        ]
        return self.remember((choices.durations, *said), lambda: self._extended(choices, dates))

    def _extended(self, choices: ColumnChoices, dates: list[str]) -> Table:
        from penreg_core.tables.reading.dates import duration_cells  # pandas is slow to load

        given = {
            name: corrected(self._cells[self.find(name)], choices.correction(name))
            for name in dates
        }
        cells = dict(self._cells)
        for duration in choices.durations:
            for each in duration_cells(duration, given, choices.answers):
                if each.name in self._cells or (each.name == duration.name and each.name in cells):
                    raise InputError(
                        f"There is already a column '{each.name}'. Give the time another name."
                    )
                cells[each.name] = each
        table = copy(self)
        vars(table).pop("_by_loose_name", None)
        table._cells, table._made = cells, tuple(cells)[len(self._cells) :]
        made = {name: interpret(cells[name], self._conventions) for name in table._made}
        table._as_read, table._columns, table._remembered = self._as_read | made, {}, {}
        return table

    def as_written(self, name: str, rows: Ints, correction: Correction = UNCORRECTED) -> list[str]:
        cells = corrected(self._cells[name], correction)
        if cells.numbers is None:
            assert cells.text is not None
            return [tidy(each or "") for each in cells.text.take(rows).to_pylist()]
        codes, levels = number_levels(cells.numbers[rows], cells.value_labels)
        return [levels[code] if code >= 0 else "" for code in codes.tolist()]

    def as_it_came(self, name: str) -> list[str]:
        if (text := self._cells[name].text) is None:
            return self.as_written(name, np.arange(self.n_rows))
        return list(map(unspelled, text.to_pylist()))

    def spellings(self, name: str) -> list[str]:
        """The different things that its filled cells hold."""
        cells = self._cells[name]
        if cells.numbers is not None:
            return number_levels(cells.numbers, cells.value_labels)[1]
        assert cells.text is not None
        distinct = dict.fromkeys(map(tidy, cells.text.unique().to_pylist()))
        return [each for each in distinct if not is_missing(fold(each))]

    def match(self, name: str) -> str | None:
        """The column that a typed name means, forgiving case and spacing."""
        if name in self._cells:
            return name
        matches = self._by_loose_name.get(_loosely(name), [])
        return matches[0] if len(matches) == 1 else None

    @cached_property
    def _by_loose_name(self) -> dict[str, list[str]]:
        found: dict[str, list[str]] = {}
        for name in self._cells:
            found.setdefault(_loosely(name), []).append(name)
        return found

    def find(self, name: str) -> str:
        if (found := self.match(name)) is not None:
            return found
        listed = ", ".join(self.names[:30]) + (", …" if len(self._cells) > 30 else "")
        raise InputError(f"There is no column '{name}'. The columns are: {listed}.")


def read_table(
    content: bytes,
    file_name: str = "",
    options: ReadOptions | None = None,
    keeps_text: bool = False,
) -> Table:
    """`keeps_text` holds on to the spelling of numbers, for a file that is to be handed back."""
    options = options or ReadOptions()
    limits.check_file_size(len(content))
    if not content:
        raise InputError("The file is empty.")
    kind = _format_of(content, file_name)
    if kind == TEXT:
        text, encoding = delimited.to_utf8(content, options.encoding)
        grid, separator = delimited.split(text, options.separator)
        del text
        return _from_grid(
            grid,
            Reading(TEXT, replace(options, encoding=encoding, separator=separator)),
            keeps_text,
        )
    reading = Reading(kind, options)
    try:
        if kind == WORKBOOK:
            grid, sheet, sheets = read_workbook(content, options.sheet)
            reading = Reading(WORKBOOK, replace(options, sheet=sheet), tuple(sheets))
            return _from_grid(grid, reading, keeps_text)
        if kind == TRANSPORT:
            members = transport_members(content)
            check_sheet(options.sheet, members)
            content = members[sheet := options.sheet or next(iter(members))]
            reading = Reading(kind, replace(options, sheet=sheet), tuple(members))
        cells = read_typed(content, kind, options.encoding)
        return _finish(cells, reading, _conventions(options, (), keeps_text))
    except InputError as error:
        if isinstance(error, Unanswered) or not reading.other_sheets:
            raise
        raise InputError(f"{error} {reading.other_sheets}", error.flag or "--sheet NAME") from None


def sheets_in(content: bytes, file_name: str) -> tuple[str, ...]:
    """To offer the others when the table on one cannot be read."""
    kind = _format_of(content, file_name)
    with suppress(InputError):
        if kind in (WORKBOOK, TRANSPORT):
            return tuple((workbook_sheets if kind == WORKBOOK else transport_members)(content))
    return ()


def _format_of(content: bytes, file_name: str) -> str:
    if b"SPSS PORT FILE" in content[40:62]:
        return PORTABLE
    return next(
        (kind for signature, kind in _SIGNATURES.items() if content.startswith(signature)),
        _SUFFIXES.get(PurePath(file_name).suffix.lower(), TEXT),
    )


def list_rows(rows: Ints) -> str:
    if rows.size > 2 and rows[-1] - rows[0] == rows.size - 1:
        return f"rows {rows[0]} to {rows[-1]}"
    more = f" and {rows.size - 8:,} more" if rows.size > 8 else ""
    return f"row{'s' if rows.size > 1 else ''} {', '.join(map(str, rows[:8]))}{more}"


def _from_grid(grid: Grid, reading: Reading, keeps_text: bool) -> Table:
    layout = find_layout(grid, reading.options)
    body, header = layout.body, layout.header
    names = ["" if header is None else tidy(column[header].as_py()) for column in grid.columns]
    if body[-1] - body[0] + 1 == body.size:
        columns = [column.slice(int(body[0]), body.size) for column in grid.columns]
    else:
        columns = [column.take(body) for column in grid.columns]
    if grid.usual_width is not None:
        names = aligned_names(grid, layout, columns, names, reading.options)

    conventions = _conventions(reading.options, layout.decimal_marks, keeps_text)
    found = replace(
        reading.options,
        decimal=conventions.decimal,
        header_row=0 if header is None else header + 1,
        first_row=int(body[0]) + 1,
        last_row=int(body[-1]) + 1,
    )
    skipped = {why: rows + 1 for why, rows in layout.skipped.items()}
    cells: list[Cells] = []
    is_past_gap = False
    for name, column, whole in zip(names, columns, grid.columns, strict=True):
        label = "" if layout.units is None else tidy(whole[layout.units].as_py()).strip("()[]")
        label = "" if is_missing(fold(label)) else label
        n_filled = filled_rows(column).size if is_past_gap or not name else body.size
        if name or n_filled:
            cells.append(Cells(name, text=column, label=label, is_aside=n_filled < 0.5 * body.size))
        else:
            is_past_gap = bool(cells)
    hidden = (
        f"The sheet has {count_of(grid.n_hidden, 'hidden row')}. Hidden rows are read like "
        "any other."
    )
    reading = replace(
        reading, options=found, skipped=skipped, remarks=(hidden,) if grid.n_hidden else ()
    )
    table = _finish(cells, reading, conventions, body + 1)
    if grid.odd_widths and table.n_rows == body.size:
        check_short_rows(grid, layout, map(table.column, table.names))
    return table


def _conventions(options: ReadOptions, marks: Collection[str], keeps_text: bool) -> Conventions:
    decimal = options.decimal or (next(iter(marks)) if len(marks) == 1 else None)
    no_sign_of_commas = options.separator == "," or not (marks or options.separator == ";")
    return Conventions(
        decimal,
        is_chosen=options.decimal is not None,
        point_is_usual=decimal == "." or (decimal is None and no_sign_of_commas),
        percent_as_fraction=options.percent_as_fraction,
        merge_spellings=options.merge_spellings,
        keeps_text=keeps_text,
    )


def _finish(
    cells: list[Cells], reading: Reading, conventions: Conventions, row_numbers: Ints | None = None
) -> Table:
    if len(cells) < 2:
        raise InputError("No table was found: a table needs an outcome and at least one predictor.")
    if not cells[0].n_rows:
        raise InputError("The file has column names but no rows of data.")
    limits.check_shape(cells[0].n_rows, len(cells))
    remarks = reading.remarks
    if joined := regroup(cells, reading.options.records):
        cells, remarks = joined.cells, (*remarks, joined.note)
        row_numbers = joined.rows + 1 if row_numbers is None else row_numbers[joined.rows]
    names, renamed = _unique_names(each.name for each in cells)
    cells = [
        each if each.name == name else replace(each, name=name)
        for each, name in zip(cells, names, strict=True)
    ]
    reading = replace(reading, remarks=(*remarks, *renamed))
    return Table(cells, reading, replace(conventions, n_columns=len(cells)), row_numbers)


def _unique_names(given: Iterable[str]) -> tuple[list[str], tuple[str, ...]]:
    given = [tidy(name) for name in given]
    taken, seen = set(given), set()
    copies: dict[str, int] = {}
    names, notes = [], []
    for position, name in enumerate(given, start=1):
        if not name or name in seen:
            base = new = name or f"Column {position}"
            while new in taken:
                copies[base] = copies.get(base, 1) + 1
                new = f"{base} ({copies[base]})"
            reason = f"repeats the name '{name}'" if name else "has no name"
            notes.append(f"Column {position} {reason}; it is called '{new}'.")
            taken.add(name := new)
        seen.add(name)
        names.append(name)
    if len(notes) > 5:
        notes[5:] = [f"{len(notes) - 5:,} more columns were renamed in the same way."]
    return names, tuple(notes)


def _loosely(name: str) -> str:
    return fold(name).replace("_", " ")
