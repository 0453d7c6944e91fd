"""Excel and OpenDocument sheets, to a grid of cells."""

import io
import re
import struct
import zipfile
import zlib
from collections.abc import Collection, Iterator
from contextlib import contextmanager
from datetime import timedelta
from itertools import islice
from typing import Any
from xml.etree import ElementTree
from xml.sax.saxutils import escape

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
from penreg_core.tables.reading.grid import Grid
from penreg_core.tables.values import spell_clock, spell_number

_PROTECTED = "The workbook is protected by a password. Save a copy without one, and open that."
_DAMAGED = "The file is damaged or cut short, or is not a workbook. Save it again from Excel."
_DIMENSION = re.compile(rb'<(?:\w+:)?dimension ref="\w+:([A-Z]+)(\d+)"')
_FILLED_CELL = re.compile(rb'<(?:\w+:)?c [^>]*?r="([A-Z]+)(\d+)"[^>]*(?<!/)>')
_HIDDEN = re.compile(rb'<(?:\w+:)?row [^>]*hidden="(?:1|true)"[^>]*(?<!/)>')
_COLLAPSED = re.compile(rb'<table:table-row [^>]*table:visibility="(?:collapse|filter)"')


def read_workbook(content: bytes, sheet: str | None) -> tuple[Grid, str, list[str]]:
    """Return a sheet's cells, its name, and every sheet's name."""
    with _opened(content) as book:
        names = _sheet_names(book)
        check_sheet(sheet, names)
        shown = (meta for meta in book.sheets_metadata if meta.visible == SheetVisibleEnum.Visible)
        visible = [meta.name for meta in shown if meta.name in names]
        chosen, merged = _first_table(book, [sheet] if sheet is not None else visible or names)
        limits.check_shape(chosen.height, chosen.width, "sheet", limits.SPARE_ROWS)
        grid = Grid(_columns(chosen, merged), n_hidden=_count_hidden(content, chosen.name))
    return grid, chosen.name, names


def workbook_sheets(content: bytes) -> list[str]:
    with _opened(content) as book:
        return _sheet_names(book)


def check_sheet(sheet: str | None, names: Collection[str]) -> None:
    if sheet is not None and sheet not in names:
        raise InputError(f"There is no sheet '{sheet}'. The sheets are: {', '.join(names)}.")


@contextmanager
def _opened(content: bytes) -> Iterator[CalamineWorkbook]:
    try:
        if content.startswith(b"PK"):
            content = _checked_archive(content)
        elif "EncryptedPackage".encode("utf-16-le") in content:
            raise InputError(_PROTECTED)
        yield CalamineWorkbook.from_filelike(io.BytesIO(content))
    except PasswordError:
        raise InputError(_PROTECTED) from None
    except (
        CalamineError,
        zipfile.BadZipFile,
        zlib.error,
        struct.error,
        KeyError,
        ElementTree.ParseError,
    ):
        raise InputError(_DAMAGED) from None


def _sheet_names(book: CalamineWorkbook) -> list[str]:
    return [meta.name for meta in book.sheets_metadata if meta.typ == SheetTypeEnum.WorkSheet]


def _count_hidden(content: bytes, sheet: str) -> int:
    """Rows that are hidden or filtered out. An .xls file's are not looked for."""
    if not content.startswith(b"PK"):
        return 0
    with zipfile.ZipFile(io.BytesIO(content)) as archive:
        if "content.xml" in archive.namelist():
            own = f'table:name="{escape(sheet)}"'.encode()
            tables = archive.read("content.xml").split(b"<table:table ")
            return sum(len(_COLLAPSED.findall(each)) for each in tables if each.startswith(own))
        if "xl/workbook.xml" not in archive.namelist():
            return 0
        sheets = ElementTree.fromstring(archive.read("xl/workbook.xml")).iterfind(".//{*}sheet")
        own_keys = next((each.attrib for each in sheets if each.get("name") == sheet), {})
        link = next((value for key, value in own_keys.items() if key.endswith("}id")), None)
        links = ElementTree.fromstring(archive.read("xl/_rels/workbook.xml.rels"))
        target = {each.get("Id"): each.get("Target", "") for each in links}[link]
        cells = archive.read(target[1:] if target.startswith("/") else f"xl/{target}")
    return len(_HIDDEN.findall(cells)) if b' hidden="' in cells else 0


def _first_table(book: CalamineWorkbook, names: list[str]) -> tuple[Any, Any]:
    """The first sheet that is more than a cover or a page of notes, and its merged cells."""
    best, best_size = None, 0
    for name in names:
        try:
            sheet = book.get_sheet_by_name(name, load_merged_cells=True)
            merged = sheet.merged_cell_ranges
        except MergedCellsNotSupported:  # OpenDocument
            sheet, merged = book.get_sheet_by_name(name, load_merged_cells=False), None
        if not sheet.height or not sheet.width:
            continue
        head = islice(sheet.iter_rows(), 200)
        size = 1 + sum(any(isinstance(cell, int | float) for cell in row) for row in head) * (
            min(sheet.width, 20) - 1
        )
        if size > 3 * best_size:
            best, best_size = (sheet, merged), size
        if best_size > 500:
            break
    if best is None:
        raise InputError(
            f"The sheet '{names[0]}' is empty." if len(names) == 1 else "The workbook is empty."
        )
    return best


def _columns(sheet: Any, merged: Any) -> list[pa.Array]:
    rows, blocks = _with_merged_cells_filled(sheet, merged), []
    while block := list(islice(rows, max(200_000 // sheet.width, 50))):
        blocks.append(
            [pa.array(map(_text, cells), pa.string()) for cells in zip(*block, strict=True)]
        )
    return [pa.chunked_array(chunks) for chunks in zip(*blocks, strict=True)]


def _with_merged_cells_filled(sheet: Any, merged: Any) -> Iterator[list[object]]:
    """A value in cells that are merged down a column belongs to each of their rows."""
    merges: dict[int, list[tuple[int, int]]] = {}
    for (top, left), (bottom, right) in merged or ():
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
    if isinstance(cell, float):
        return spell_number(cell)
    return spell_clock(cell.total_seconds()) if isinstance(cell, timedelta) else str(cell)


def _checked_archive(content: bytes) -> bytes:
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
        # Some programs stamp a part with two different times, which the reader takes for damage.
        if all(_local_stamp(content, member) == member.date_time for member in members):
            return content
        with zipfile.ZipFile(repacked := io.BytesIO(), "w") as copy:
            for member in members:
                copy.writestr(member.filename, archive.read(member))
    return repacked.getvalue()


def _local_stamp(content: bytes, member: zipfile.ZipInfo) -> tuple[int, ...]:
    time, day = struct.unpack_from("<HH", content, member.header_offset + 10)
    return 1980 + (day >> 9), day >> 5 & 15, day & 31, time >> 11, time >> 5 & 63, 2 * (time & 31)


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
