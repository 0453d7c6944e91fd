"""Excel and OpenDocument sheets, to a grid of cells."""

import io
import re
import zipfile
import zlib
from collections.abc import Iterator
from itertools import islice
from typing import Any

import pyarrow as pa
from python_calamine import (
    CalamineError,
    CalamineWorkbook,
    MergedCellsNotSupported,
    PasswordError,
    SheetTypeEnum,
    SheetVisibleEnum,
)

from penreg_core.errors import InputError
from penreg_core.tables import limits
from penreg_core.tables.grid import Grid
from penreg_core.tables.values import spell_number

_PROTECTED = "The workbook is protected by a password. Save a copy without one, and open that."
_DAMAGED = "The file is damaged or cut short, or is not a workbook. Save it again from Excel."
_DIMENSION = re.compile(rb'<(?:\w+:)?dimension ref="\w+:([A-Z]+)(\d+)"')
_FILLED_CELL = re.compile(rb'<(?:\w+:)?c [^>]*?r="([A-Z]+)(\d+)"[^>]*(?<!/)>')


def read_workbook(content: bytes, sheet: str | None) -> tuple[Grid, str, list[str]]:
    """Return a sheet's cells, its name, and every sheet's name."""
    try:
        if content.startswith(b"PK"):
            _check_archive(content)
        elif "EncryptedPackage".encode("utf-16-le") in content:
            raise InputError(_PROTECTED)
        book = CalamineWorkbook.from_filelike(io.BytesIO(content))
        sheets = [meta for meta in book.sheets_metadata if meta.typ == SheetTypeEnum.WorkSheet]
        names = [meta.name for meta in sheets]
        if sheet is not None and sheet not in names:
            raise InputError(f"There is no sheet '{sheet}'. The sheets are: {', '.join(names)}.")
        visible = [meta.name for meta in sheets if meta.visible == SheetVisibleEnum.Visible]
        chosen = _first_table(book, [sheet] if sheet is not None else visible or names)
        limits.check_shape(chosen.height, chosen.width, "sheet", limits.SPARE_ROWS)
        columns = _columns(chosen)
    except PasswordError:
        raise InputError(_PROTECTED) from None
    except CalamineError, zipfile.BadZipFile, zlib.error:
        raise InputError(_DAMAGED) from None
    return Grid(columns), chosen.name, names


def _first_table(book: CalamineWorkbook, names: list[str]) -> Any:
    """The first sheet that is more than a cover or a page of notes."""
    best, best_size = None, 0
    for name in names:
        try:
            sheet = book.get_sheet_by_name(name, load_merged_cells=True)
        except MergedCellsNotSupported:  # OpenDocument
            sheet = book.get_sheet_by_name(name, load_merged_cells=False)
        if not sheet.height or not sheet.width:
            continue
        head = islice(sheet.iter_rows(), 200)
        size = 1 + sum(any(isinstance(cell, int | float) for cell in row) for row in head) * (
            min(sheet.width, 20) - 1
        )
        if size > 3 * best_size:
            best, best_size = sheet, size
        if best_size > 500:
            break
    if best is None:
        raise InputError(
            f"The sheet '{names[0]}' is empty." if len(names) == 1 else "The workbook is empty."
        )
    return best


def _columns(sheet: Any) -> list[pa.Array]:
    rows, blocks = _with_merged_cells_filled(sheet), []
    while block := list(islice(rows, max(200_000 // sheet.width, 50))):
        blocks.append(
            [pa.array(map(_text, cells), pa.string()) for cells in zip(*block, strict=True)]
        )
    return [pa.chunked_array(chunks) for chunks in zip(*blocks, strict=True)]


def _with_merged_cells_filled(sheet: Any) -> Iterator[list[object]]:
    """A value in cells that are merged down a column belongs to each of their rows."""
    merges: dict[int, list[tuple[int, int]]] = {}
    for (top, left), (bottom, right) in sheet.merged_cell_ranges or ():
        if left == right and 0 <= left - sheet.start[1] < sheet.width:
            merges.setdefault(top, []).append((left - sheet.start[1], bottom))
    carried: dict[int, tuple[object, int]] = {}
    for number, row in enumerate(sheet.iter_rows()):
        carried = {j: each for j, each in carried.items() if each[1] >= number}
        for j, (value, _) in carried.items():
            row[j] = value
        carried |= {j: (row[j], bottom) for j, bottom in merges.get(number, ())}
        yield row


def _text(cell: object) -> str:
    return spell_number(cell) if isinstance(cell, float) else str(cell)


def _check_archive(content: bytes) -> None:
    """The reader lays a sheet out in full, so one stray cell far away can exhaust the memory."""
    with zipfile.ZipFile(io.BytesIO(content)) as archive:
        members = archive.infolist()
        limits.check_unpacked_size(sum(member.file_size for member in members))
        if any(member.flag_bits & 1 for member in members):
            raise InputError(_PROTECTED)
        for member in members:
            if re.fullmatch(r"xl/worksheets/[^/]+\.xml", member.filename):
                with archive.open(member) as sheet:
                    _check_extent(sheet)


def _check_extent(sheet: Any) -> None:
    chunk = sheet.read(2**22)
    declared = _DIMENSION.search(chunk)
    if declared and int(declared[2]) * _column_number(declared[1]) <= limits.MAX_CELLS:
        return
    # Formatting alone can stretch the declared extent: look at the cells that hold something.
    last_row = last_column = 0
    while chunk:
        if cells := _FILLED_CELL.findall(chunk):
            last_row = max(last_row, int(cells[-1][1]))
            last_column = max(last_column, *map(_column_number, {cell[0] for cell in cells}))
        more = sheet.read(2**22)
        chunk = more and chunk[-200:] + more
    if last_row * last_column > limits.MAX_CELLS:
        raise InputError(
            f"A sheet reaches row {last_row:,} and column {last_column:,}, which is more than "
            f"{limits.MAX_CELLS:,} cells. Delete any stray cells far from the table."
        )


def _column_number(letters: bytes) -> int:
    return sum((letter - 64) * 26**power for power, letter in enumerate(reversed(letters)))
