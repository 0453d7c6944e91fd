"""Find the table in a grid: its header, and the rows above, below and within that are not data."""

import re
from collections import Counter
from dataclasses import dataclass

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from penreg_core.common import Floats, Ints
from penreg_core.errors import InputError
from penreg_core.tables.reading.grid import Grid, may_contain
from penreg_core.tables.reading.options import ReadOptions
from penreg_core.tables.values import Number, fold, is_date, is_missing, parse_number

_HEAD_ROWS, _TAIL_ROWS, _SAMPLE_COLUMNS = 120, 60, 60
_SUMMARY = re.compile(
    r"\b((sub-?)?totals?|sum|means?|average|avg|median|overall|all patients|gesamt|summe|"
    r"mittelwert|totaal|totale|moyenne|media|promedio)\b"
)
_FOOTNOTE = re.compile(r"[*†‡#`]|(notes?|source|abbreviations?|key|legend)\b")
_SUBTOTAL = r"^\s*(sub-?|grand )?total\b"
_MOST_SUMMARY_ROWS = 12


@dataclass(frozen=True)
class Layout:
    """Positions in the grid, from 0."""

    header: int | None
    body: Ints
    skipped: dict[str, Ints]  # why, and which rows
    decimal_marks: frozenset[str]  # those that the sampled numbers prove
    units: int | None  # the row of units or descriptions


class _Sample:
    """The first and last rows, and what they show that an ordinary row looks like."""

    def __init__(self, grid: Grid, filled: Ints) -> None:
        width = len(grid.columns)
        half = _SAMPLE_COLUMNS // 2
        columns = sorted({*range(min(half, width)), *range(max(width - half, 0), width)})
        indices = np.union1d(filled[:_HEAD_ROWS], filled[-_TAIL_ROWS:]).tolist()
        rows = grid.rows(indices, columns)
        self.cells = {i: list(map(fold, row)) for i, row in zip(indices, rows, strict=True)}
        self.numbers = {i: list(map(parse_number, row)) for i, row in self.cells.items()}
        self.counts: list[Counter[str]] = [
            Counter(column) for column in zip(*self.cells.values(), strict=True)
        ]
        self.is_numeric = [
            2 * sum(row[j] is not None for row in self.numbers.values())
            >= max(sum(n for cell, n in counts.items() if not is_missing(cell)) - 2, 1)
            for j, counts in enumerate(self.counts)
        ]
        self.usual_fill = float(np.median([self.fill(i) for i in indices]))

    def fill(self, row: int) -> int:
        return sum(map(bool, self.cells[row]))

    def words(self, row: int) -> list[tuple[int, str]]:
        return [
            (j, cell)
            for j, cell in enumerate(self.cells[row])
            if self.numbers[row][j] is None and not is_missing(cell) and not is_date(cell)
        ]

    def measurements(self, row: int) -> list[Number]:
        pairs = zip(self.numbers[row], self.is_numeric, strict=True)
        return [number for number, is_numeric in pairs if number and is_numeric]

    def stray_words(self, row: int) -> int:
        return sum(self.is_numeric[j] for j, _ in self.words(row))

    def has_usual_level(self, row: int) -> bool:
        return any(
            not self.is_numeric[j] and self.counts[j][cell] > 2 for j, cell in self.words(row)
        )

    def names_the_numbers(self, row: int) -> bool:
        """Whether it has different words over most of the columns of numbers."""
        names = {cell for j, cell in self.words(row) if self.is_numeric[j]}
        return not self.measurements(row) and len(names) > 0.6 * sum(self.is_numeric)

    def looks_like_data(self, row: int) -> bool:
        if not any(self.is_numeric):
            return self.has_usual_level(row)
        measured = len(self.measurements(row))
        return measured > 0 and measured >= self.stray_words(row) and self.is_full(row, 0.5)

    def is_full(self, row: int, share: float) -> bool:
        return self.fill(row) >= max(2.0, share * self.usual_fill)

    def is_prose(self, row: int) -> bool:
        """Words where data would have numbers or its usual levels."""
        if self.measurements(row) or self.has_usual_level(row) or not self.words(row):
            return False
        return self.stray_words(row) > 0 or any(" " in cell for _, cell in self.words(row)[:1])

    def label(self, row: int) -> str:
        """The row's first words, if nothing about them is usual."""
        words = self.words(row)
        return words[0][1] if words and not self.has_usual_level(row) else ""


def find_layout(grid: Grid, options: ReadOptions) -> Layout:
    everything = np.arange(grid.n_rows)
    blank = _rows_matching(grid, [""] * len(grid.columns))
    filled = np.delete(everything, blank)
    if not filled.size:
        raise InputError("The file is empty.")
    sample = _Sample(grid, filled)

    if options.header_row is None:
        header = _find_header(sample, filled[:_HEAD_ROWS].tolist())
    elif options.header_row > grid.n_rows:
        raise InputError(f"There is no row {options.header_row}; the last is {grid.n_rows}.")
    else:
        header = options.header_row - 1 if options.header_row else None
    below = filled if header is None else filled[filled > header]

    if options.first_row is not None:
        first = int(np.searchsorted(below, options.first_row - 1))
    else:
        first = 0
        while first < min(3, below.size - 1) and _is_units_row(sample, int(below[first])):
            first += 1
    if options.last_row is not None:
        end = int(np.searchsorted(below, options.last_row - 1, side="right"))
    else:
        end = _find_end(grid, sample, below, first)
    body = below[first:end]

    repeats = subtotals = everything[:0]
    if header is not None:
        names = [column[header].as_py().strip() for column in grid.columns]
        repeats = _within(_rows_matching(grid, names)[1:], body)
    if options.last_row is None:
        subtotals = _find_subtotals(grid, sample, body)
    if repeats.size or subtotals.size:
        body = body[~np.isin(body, np.concatenate([repeats, subtotals]))]
    if not body.size:
        raise InputError("The file has column names but no rows of data.")
    skipped = {
        "titles or notes above the table": filled[filled < (header or 0)],
        "before the first row you chose"
        if options.first_row
        else "units or descriptions under the header": below[:first],
        "repeats of the header": repeats,
        "subtotals": subtotals,
        "empty": blank[(blank > body[0]) & (blank < body[-1])],
        "after the last row you chose"
        if options.last_row
        else "totals or notes below the table": below[end:],
    }
    sampled = (sample.measurements(row) for row in sample.cells if body[0] <= row <= body[-1])
    marks = frozenset(number.mark for row in sampled for number in row if number.mark)
    units = int(below[0]) if first and options.first_row is None else None
    skipped = {why: rows for why, rows in skipped.items() if rows.size}
    return Layout(header, body, skipped, marks, units)


def _within(rows: Ints, body: Ints) -> Ints:
    return rows[np.isin(rows, body)] if rows.size else rows


def _rows_matching(grid: Grid, cells: list[str]) -> Ints:
    rows: Ints | None = None
    for column, cell in zip(grid.columns, cells, strict=True):
        candidates = column if rows is None else column.take(rows)
        if may_contain(candidates, b" "):
            candidates = pc.utf8_trim_whitespace(candidates)
        same = pc.equal(candidates, cell)
        found = pc.indices_nonzero(same).to_numpy().astype(np.intp)
        rows = found if rows is None else rows[found]
        if not rows.size or (cell and rows.size == 1):
            break
    assert rows is not None
    return rows


def _find_header(sample: _Sample, rows: list[int]) -> int | None:
    """The row with the most different names, of those above the first run of data."""
    n_comments = next((k for k, row in enumerate(rows) if sample.cells[row][0][:1] != "#"), 0)
    if n_comments and sample.names_the_numbers(rows[n_comments]):
        rows = rows[n_comments:]
    is_data = [sample.looks_like_data(row) for row in rows]
    start = next((k for k in range(len(rows)) if all(is_data[k : k + 3])), len(rows))
    # Sparse or untidy patients may come before that run; they are no candidates.
    above = [
        row
        for row in rows[:start]
        if not sample.has_usual_level(row) or sample.names_the_numbers(row)
    ] or rows[:start][:1]

    def names(row: int) -> int:
        return len({cell for _, cell in sample.words(row)})

    if full := [row for row in above if sample.is_full(row, 0.6)]:
        most = max(map(names, full))
        # Of a header and the units or labels under it, the header comes first. A row of group
        # names or a title above it has gaps.
        contenders = [row for row in full if names(row) >= 0.5 * most]
        return max(contenders, key=lambda row: (sample.fill(row), names(row) > 0.8 * most, -row))
    if start == len(rows):
        return rows[0]
    # The names may be numbers themselves: years, doses, wavelengths.
    row = rows[start]
    values = [number.with_point for number in sample.measurements(row)]
    counts_up = len(values) > 2 and len(set(np.diff(values))) == 1 and values[1] > values[0]
    has_name = bool(sample.words(row)) and not sample.has_usual_level(row)
    return row if sample.stray_words(row) or counts_up or has_name else None


def _is_units_row(sample: _Sample, row: int) -> bool:
    if row not in sample.cells:
        return False
    is_rule = all(re.fullmatch(r"(:?[-=]{3,}:?)?", cell) for cell in sample.cells[row])
    # A unit such as "1000/µl" or "10 kg" can pass for a number.
    bare = [number for number in sample.measurements(row) if not number.unit]
    return is_rule or (sample.stray_words(row) > 0 and not bare and not sample.has_usual_level(row))


def _find_end(grid: Grid, sample: _Sample, rows: Ints, first: int) -> int:
    """Walk up through rows that are unlike patients. The table ends above the last sure one.

    A row such as "SD" or "Max" could be a patient, so it goes only if a sure summary is above it.
    """
    end, doubtful = rows.size, 0
    # Under an empty row, less is needed to show that a few last rows are not patients.
    gaps = np.flatnonzero(np.diff(rows[first:]) > 1) + first + 1
    last_gaps = gaps[gaps >= max(rows.size - _MOST_SUMMARY_ROWS, first + 5)]
    apart = int(last_gaps[0]) if 0 < last_gaps.size >= gaps.size - 2 else rows.size
    for position in range(rows.size - 1, first, -1):
        row = int(rows[position])
        if row not in sample.cells or sample.has_usual_level(row) or doubtful > _MOST_SUMMARY_ROWS:
            break
        label = sample.label(row)
        is_note = sample.is_prose(row) or (_FOOTNOTE.match(label) and not sample.is_full(row, 0.8))
        if position >= apart and any(sample.is_numeric) and not sample.measurements(row):
            is_note = is_note or not re.search(r"\d$", label)
        is_named = (
            _SUMMARY.search(label) and len(label.split()) <= 4 and len(sample.words(row)) <= 2
        )
        if (is_note and not doubtful) or is_named:
            end, doubtful = position, 0
        elif re.search(r"\d$", label):
            break  # an ID
        elif _adds_up(grid, sample, rows[first : min(position, apart)], row, position >= apart):
            end, doubtful = position, 0
        elif label or not sample.is_full(row, 1.0) or position >= min(apart, rows.size - 1):
            doubtful += 1
        else:
            break
    return end


def _adds_up(grid: Grid, sample: _Sample, rows: Ints, last: int, is_apart: bool) -> bool:
    """Whether the row `last` sums up the `rows` above it, in every column tried."""
    start, stop = int(rows[0]), int(rows[-1]) + 1
    is_apart = is_apart or not sample.is_full(last, 1.0)
    columns = [j for j in range(min(len(grid.columns), 12)) if sample.numbers[last][j]]
    matches = 0
    for j in columns:
        number = sample.numbers[last][j]
        assert number is not None
        value = number.with_comma if number.mark == "," else number.with_point
        slack = 0.51 * 10.0 ** -len(f"{value:.10g}".partition(".")[2])
        if rows.size > _HEAD_ROWS and not _may_add_up(sample, j, last, value, is_apart):
            return False
        above = _plain_numbers(grid.columns[j].slice(start, stop - start))
        if above.size < 5:
            continue
        others = (np.median(above), above.std(ddof=1), above.std()) if is_apart else ()
        is_sum, *is_other = (
            abs(each - value) <= slack for each in (above.sum(), above.mean(), *others)
        )
        if not (is_sum or any(is_other)):
            return False
        # A patient can be average by chance, but not to several digits in several columns.
        matches += bool((is_sum and abs(value) > np.abs(above).max()) or slack < 0.02 * above.std())
    return matches >= 2


def _may_add_up(sample: _Sample, column: int, row: int, value: float, is_apart: bool) -> bool:
    """A glance at the sampled rows, which spares a long table the sum of its columns."""
    seen = [cells[column] for other, cells in sample.numbers.items() if other < row]
    values = np.array([np.nanmin(number[:2]) for number in seen if number] or [value])
    summaries = (values.mean(), *((np.median(values), values.std()) if is_apart else ()))
    is_near = any(abs(value - each) <= 0.3 * values.std() for each in summaries)
    return bool(abs(value) > np.abs(values).max() or is_near)


def _plain_numbers(text: pa.Array) -> Floats:
    text = pc.replace_substring(pc.utf8_trim_whitespace(text), ",", ".")
    plain = text.filter(pc.match_substring_regex(text, r"^-?\d+(\.\d+)?(e[-+]?\d+)?$"))
    return plain.cast(pa.float64()).to_numpy()


def _find_subtotals(grid: Grid, sample: _Sample, body: Ints) -> Ints:
    """Rows labelled as totals in the first column, unless that is an operation's name."""
    width = min(len(sample.counts), _SAMPLE_COLUMNS // 2)
    column = next((j for j in range(width) if any(sample.counts[j])), 0)
    if not any(may_contain(grid.columns[column], letters) for letters in (b"otal", b"OTAL")):
        return body[:0]
    labelled = pc.match_substring_regex(grid.columns[column], _SUBTOTAL, ignore_case=True)
    found = pc.indices_nonzero(labelled).to_numpy().astype(np.intp)
    found = _within(found, body)
    if not found.size or sample.is_numeric[column]:
        return found
    patients = [sample.numbers[row] for row in np.setdiff1d(list(sample.cells), found).tolist()]
    largest = [
        max((number.with_point for row in patients if (number := row[j])), default=np.inf)
        for j in range(width)
    ]

    def is_total(cells: list[str]) -> bool:
        numbers = [
            (parse_number(fold(cell)), j) for j, cell in enumerate(cells) if cell and j != column
        ]
        beyond = [number is not None and number.with_point > largest[j] for number, j in numbers]
        return all(number for number, _ in numbers) and 2 * sum(beyond) > len(beyond)

    return found[np.array([is_total(cells) for cells in grid.rows(found, range(width))], bool)]
