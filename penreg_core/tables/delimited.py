"""CSV, TSV and other delimited text, to a grid of cells."""

import csv
import io
import re
from collections import Counter
from itertools import islice

import charset_normalizer
import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.csv

from penreg_core.errors import InputError
from penreg_core.tables import limits
from penreg_core.tables.grid import Grid
from penreg_core.tables.options import SEPARATORS

_SAMPLE_CHARACTERS = 2**16
_SAMPLE_ROWS = 200
# What a cell looks like when the text was split at the wrong separator.
_UNSPLIT = re.compile(r"[;\t|]|(?<!\d),|,(?!\d)|,\d+[,.]\d+[,.]|\d +-?\d")
_NOT_A_TABLE = "This file is not a table. Save the data as CSV or Excel, and open that."

csv.field_size_limit(limits.MAX_FILE_BYTES)


def decode(content: bytes, encoding: str | None) -> tuple[str, str]:
    """Return the text and the name of its encoding."""
    if encoding:
        try:
            return content.decode(encoding).removeprefix("\ufeff"), encoding
        except (LookupError, UnicodeError):
            raise InputError(f"The file cannot be read as '{encoding}' text.") from None
    match = charset_normalizer.from_bytes(
        content, cp_isolation=["utf_8", "utf_16", "cp1252"], threshold=1.0
    ).best()
    if match is None:
        raise InputError(f"{_NOT_A_TABLE} If it is text in an unusual encoding, choose that.")
    return str(match), match.encoding


def split(text: str, separator: str | None) -> tuple[Grid, str]:
    """Return the cells and the separator between them."""
    if not text or text.isspace():
        raise InputError("The file is empty.")
    start = text[:2000].lstrip().lower()
    if len(re.findall(r"[\x00-\x08\x0e-\x1a]", start)) > 0.02 * len(start) + 2:
        raise InputError(_NOT_A_TABLE)
    if re.match(r'%pdf|<\?xml|<!doctype|<html|<table|\{\\rtf|\[?\s*\{\s*"', start):
        raise InputError(_NOT_A_TABLE)
    separator = separator or max(SEPARATORS, key=lambda mark: _fitness(text, mark))
    sample = _sample(text, separator)
    width = _usual_width(sample)
    if width < 2:
        raise InputError(
            f"No table was found: with the {SEPARATORS[separator]} as separator there is only one "
            "column. A table needs an outcome and at least one predictor."
        )
    encoded = _tidy(text, separator).encode()
    quoted = b'"' in encoded
    if not quoted:
        n_lines = max(encoded.count(b"\n"), encoded.count(b"\r") if b"\r" in encoded else 0)
        limits.check_shape(n_lines, width, spare_rows=limits.SPARE_ROWS)
    columns, odd_rows = _parse(encoded, separator, width, quoted)
    if odd_rows:
        columns = _splice(columns, odd_rows)
    if quoted:
        _check_quotes(columns, separator, width, encoded.count(b'"'))
    grid = Grid(
        columns,
        usual_width=width,
        odd_widths={index: len(cells) for index, cells in odd_rows.items()},
        ends_mid_line=not text.endswith(("\n", "\r")),
        has_row_names=bool(re.match(r'[^\n]*\n"[^"\n]*"', text[: 4 * _SAMPLE_CHARACTERS])),
    )
    return grid, separator


def _tidy(text: str, separator: str) -> str:
    if separator == " ":
        return re.sub(r"(?m)^ | (?=\r?$)", "", re.sub(r"[ \t]+", " ", text))
    if f'{separator} "' in text[:_SAMPLE_CHARACTERS]:  # a quote opens a cell only at its start
        return text.replace(f'{separator} "', f'{separator}"')
    return text


def _sample(text: str, separator: str) -> list[list[str]]:
    """The first rows that are not blank; a few even if they are very long."""
    end = _SAMPLE_CHARACTERS
    while end < min(len(text), 2**22) and len(text[:end].splitlines()) < 12:
        end *= 4
    rows = csv.reader(io.StringIO(_tidy(text[:end], separator), newline=""), delimiter=separator)
    sample = list(islice((row for row in rows if any(map(str.strip, row))), _SAMPLE_ROWS))
    return sample[:-1] if end < len(text) and len(sample) > 1 else sample


def _usual_width(sample: list[list[str]]) -> int:
    counts = Counter(len(row) for row in sample if len(row) > 1)
    return max(counts, key=lambda width: (counts[width], width), default=1)


def _fitness(text: str, separator: str) -> float:
    """High if rows come out equally wide, and cells hold no sign of another separator."""
    sample = _sample(text, separator)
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
    encoded: bytes, separator: str, width: int, quoted: bool
) -> tuple[list[pa.Array], dict[int, list[str]]]:
    """The rows of the usual width as columns, and the others by their position."""
    odd_rows: dict[int, list[str]] = {}

    def set_aside(row: pyarrow.csv.InvalidRow) -> str:
        odd_rows[row.number - 1] = next(csv.reader([row.text], delimiter=separator), [])
        return "skip" if len(odd_rows) <= limits.MAX_ROWS else "error"

    limits.check_shape(1, width)
    names = [str(j) for j in range(width)]
    batches, n_rows = [], 0
    try:
        for batch in pyarrow.csv.open_csv(
            pa.BufferReader(encoded),
            # One thread, or rows come without their numbers. Big blocks keep wide tables whole.
            pyarrow.csv.ReadOptions(
                column_names=names, use_threads=False, block_size=max(2**23, width * 2**13)
            ),
            pyarrow.csv.ParseOptions(
                delimiter=separator,
                newlines_in_values=quoted,
                ignore_empty_lines=False,
                invalid_row_handler=set_aside,
            ),
            pyarrow.csv.ConvertOptions(
                column_types=dict.fromkeys(names, pa.string()), check_utf8=False
            ),
        ):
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


def _check_quotes(columns: list[pa.Array], separator: str, width: int, n_quotes: int) -> None:
    """A quotation mark left open swallows the rows after it into one cell."""
    for column in columns:
        if not any(
            b"\n" in (chunk.buffers()[2] or pa.py_buffer(b"")).to_pybytes()
            for chunk in column.chunks
        ):
            continue
        for index in pc.indices_nonzero(pc.match_substring(column, "\n")).to_pylist():
            lines = column[index].as_py().splitlines()[1:]
            swallowed = sum(line.count(separator) == width - 1 for line in lines)
            if swallowed >= (1 if n_quotes % 2 or width > 4 else 3):
                raise InputError(
                    f'Row {index + 1} has a quotation mark (") that is never closed, so the rows '
                    "after it run into one cell. Remove or close it."
                )
