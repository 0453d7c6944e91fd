"""CSV, TSV and other delimited text, to a grid of cells."""

import csv
import io
import re
from collections import Counter
from contextlib import suppress
from itertools import islice

import charset_normalizer
import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.csv

from penreg_core.errors import InputError
from penreg_core.tables import limits
from penreg_core.tables.reading.grid import Grid, may_contain
from penreg_core.tables.reading.options import SEPARATORS

_SAMPLE_BYTES = 2**16
_SAMPLE_ROWS = 200
# What a cell looks like when the text was split at the wrong separator.
_UNSPLIT = re.compile(r"[;\t|]|(?<!\d),|,(?!\d)|,\d+[,.]\d+[,.]|\d +-?\d")
_NOT_A_TABLE = "This file is not a table. Save the data as CSV or Excel, and open that."

csv.field_size_limit(limits.MAX_FILE_BYTES)


def to_utf8(content: bytes, encoding: str | None) -> tuple[bytes, str]:
    """Return the text as UTF-8, and the name of the encoding that it had."""
    if encoding:
        try:
            return content.decode(encoding).removeprefix("\ufeff").encode(), encoding
        except LookupError, UnicodeError:
            raise InputError(f"The file cannot be read as '{encoding}' text.") from None
    match = charset_normalizer.from_bytes(
        content, cp_isolation=["utf_8", "utf_16", "cp1252"], threshold=1.0
    ).best()
    if match is None:
        raise InputError(f"{_NOT_A_TABLE} If it is text in an unusual encoding, choose that.")
    is_plain = match.encoding == "utf_8" and not match.bom  # spares a large file its copy
    return content if is_plain else str(match).encode(), match.encoding


def split(text: bytes, separator: str | None) -> tuple[Grid, str]:
    """Return the cells and the separator between them."""
    if not text or text.isspace():
        raise InputError("The file is empty.")
    head = _head(text)
    start = head[:2000].lstrip().lower()
    if len(re.findall(r"[\x00-\x08\x0e-\x1a]", start)) > 0.02 * len(start) + 2:
        raise InputError(_NOT_A_TABLE)
    if re.match(r'%pdf|<\?xml|<!doctype|<html|<table|\{\\rtf|\[?\s*\{\s*"', start):
        raise InputError(_NOT_A_TABLE)
    separator = separator or max(SEPARATORS, key=lambda mark: _fitness(head, mark))
    width = _usual_width(_sample(head, separator))
    if width < 2:
        raise InputError(
            f"No table was found: with the {SEPARATORS[separator]} as separator there is only one "
            "column. A table needs an outcome and at least one predictor."
        )
    text = _tidy(text, separator)
    quoted = b'"' in text
    expected_rows = len(head.splitlines()) * len(text) / max(len(head), 1)
    is_small = 2 * expected_rows < min(limits.MAX_ROWS * 1.5, limits.MAX_CELLS / width)
    if not (is_small or quoted):
        n_lines = text.count(b"\n" if "\n" in head else b"\r")
        limits.check_shape(n_lines, width, spare_rows=limits.SPARE_ROWS)
    columns, odd_rows = _parse(text, separator, width, quoted, at_once=is_small or not quoted)
    if odd_rows:
        columns = _splice(columns, odd_rows)
    if quoted:
        _check_quotes(columns, separator, width, text)
    grid = Grid(
        columns,
        usual_width=width,
        odd_widths={index: len(cells) for index, cells in odd_rows.items()},
        ends_mid_line=not text.endswith((b"\n", b"\r")),
        has_row_names=bool(re.match(r'[^\n]*\n"[^"\n]*"', head)),
    )
    return grid, separator


def _tidy(text: bytes, separator: str) -> bytes:
    if separator == " ":
        return re.sub(rb"(?m)^ | (?=\r?$)", b"", re.sub(rb"[ \t]+", b" ", text))
    spaced = f'{separator} "'.encode()  # a quote opens a cell only at its very start
    return text.replace(spaced, spaced[::2]) if spaced in text[:_SAMPLE_BYTES] else text


def _head(text: bytes) -> str:
    """The first whole lines: a few, even if they are very long."""
    end = _SAMPLE_BYTES
    while end < min(len(text), 2**22) and len(text[:end].splitlines()) < 6:
        end *= 2
    lines = text[:end].splitlines(keepends=True)
    return b"".join(lines[:-1] if end < len(text) and lines[1:] else lines).decode(errors="ignore")


def _sample(head: str, separator: str) -> list[list[str]]:
    if separator not in head:
        return []
    tidied = io.StringIO(_tidy(head.encode(), separator).decode(), newline="")
    rows = csv.reader(tidied, delimiter=separator)
    return list(islice((row for row in rows if any(map(str.strip, row))), _SAMPLE_ROWS))


def _usual_width(sample: list[list[str]]) -> int:
    counts = Counter(len(row) for row in sample if len(row) > 1)
    return max(counts, key=lambda width: (counts[width], width), default=1)


def _fitness(head: str, separator: str) -> float:
    """High if rows come out equally wide, and cells hold no sign of another separator."""
    sample = _sample(head, separator)
    width = _usual_width(sample)
    if width < 2:
        return 0.0
    steady = sum(len(row) == width for row in sample) / len(sample)
    split_up = sum(len(row) > 1 for row in sample) / len(sample)
    cells = [cell for row in sample for cell in row[:50] if cell]
    clean = 1 - sum(bool(_UNSPLIT.search(cell)) for cell in cells) / len(cells)
    # On a near tie the rarer mark wins: commas and spaces also occur inside values.
    return steady + split_up + 2 * clean - {",": 0.01, " ": 1.0}.get(separator, 0.0)


def _parse(
    text: bytes, separator: str, width: int, quoted: bool, at_once: bool
) -> tuple[list[pa.Array], dict[int, list[str]]]:
    """The rows of the usual width as columns, and the others by their position."""
    odd_rows: dict[int, list[str]] = {}

    def set_aside(row: pyarrow.csv.InvalidRow) -> str:
        odd_rows[row.number - 1] = next(csv.reader([row.text], delimiter=separator), [])
        return "skip" if len(odd_rows) <= limits.MAX_ROWS else "error"

    limits.check_shape(1, width)
    names = [str(j) for j in range(width)]
    # Big blocks keep a wide table's columns in few pieces.
    reading = pyarrow.csv.ReadOptions(column_names=names, block_size=max(2**21, width * 2**11))
    parsing = pyarrow.csv.ParseOptions(
        delimiter=separator, newlines_in_values=quoted, ignore_empty_lines=False
    )
    types = dict.fromkeys(names, pa.string())
    converting = pyarrow.csv.ConvertOptions(column_types=types, check_utf8=False)
    if at_once:
        with suppress(pa.ArrowInvalid):
            return pyarrow.csv.read_csv(
                pa.BufferReader(text), reading, parsing, converting
            ).columns, {}

    # Only a single thread tells which row is odd, and can stop at the limit.
    reading.use_threads, parsing.invalid_row_handler = False, set_aside
    batches, n_rows = [], 0
    try:
        for batch in pyarrow.csv.open_csv(pa.BufferReader(text), reading, parsing, converting):
            batches.append(batch)
            n_rows += batch.num_rows
            limits.check_shape(n_rows, width, "first part of the table", limits.SPARE_ROWS)
    except pa.ArrowInvalid:
        raise InputError(
            'The rows of this file cannot be told apart. A quotation mark (") may be left open.'
        ) from None
    if not batches:
        raise InputError(_NOT_A_TABLE)
    return pa.Table.from_batches(batches).columns, odd_rows


def _splice(columns: list[pa.Array], odd_rows: dict[int, list[str]]) -> list[pa.Array]:
    """Put the rows of another width back in their places, padded with empty cells."""
    n_usual, n_rows = len(columns[0]), len(columns[0]) + len(odd_rows)
    width = max(len(columns), *map(len, odd_rows.values()))
    limits.check_shape(n_rows, width, spare_rows=limits.SPARE_ROWS)
    is_odd = np.zeros(n_rows, dtype=bool)
    is_odd[list(odd_rows)] = True
    order = pa.array(np.where(is_odd, n_usual + np.cumsum(is_odd), np.cumsum(~is_odd)) - 1)
    blank = pa.chunked_array([pa.repeat("", n_usual)])
    spliced = []
    for j in range(width):
        extra = pa.array([row[j] if j < len(row) else "" for row in odd_rows.values()], pa.string())
        usual = columns[j] if j < len(columns) else blank
        spliced.append(pa.chunked_array([*usual.chunks, extra]).take(order))
    return spliced


def _check_quotes(columns: list[pa.Array], separator: str, width: int, text: bytes) -> None:
    """A quotation mark left open swallows the rows after it into one cell."""
    for column in columns:
        if not may_contain(column, b"\n"):
            continue
        for index in pc.indices_nonzero(pc.match_substring(column, "\n")).to_pylist():
            lines = column[index].as_py().splitlines()[1:]
            swallowed = sum(line.count(separator) == width - 1 for line in lines)
            if swallowed >= (1 if width > 4 or text.count(b'"') % 2 else 3):
                raise InputError(
                    f'Row {index + 1} has a quotation mark (") that is never closed, so the rows '
                    "after it run into one cell. Remove or close it."
                )
