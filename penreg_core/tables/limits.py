"""The largest input that is accepted, checked before the memory is spent."""

from penreg_core.errors import InputError

MAX_FILE_BYTES = 200 * 2**20
MAX_UNPACKED_BYTES = 2**30
MAX_ROWS = 2_000_000
MAX_COLUMNS = 50_000
MAX_CELLS = 100_000_000
MAX_LEVELS = 1_000

# Titles, the header and footnotes do not count as data, but they are not yet told apart.
SPARE_ROWS = 100


def check_file_size(n_bytes: int) -> None:
    if n_bytes > MAX_FILE_BYTES:
        raise InputError(
            f"The file is {n_bytes / 2**20:,.0f} MB; the limit is {MAX_FILE_BYTES // 2**20} MB. "
            "Save a copy with only the columns that you need."
        )


def check_unpacked_size(n_bytes: int) -> None:
    if n_bytes > MAX_UNPACKED_BYTES:
        raise InputError(
            f"The file unpacks to {n_bytes / 2**30:,.1f} GB; the limit is 1 GB. "
            "Save a copy with only the sheet and columns that you need."
        )


def check_shape(n_rows: int, n_columns: int, what: str = "table", spare_rows: int = 0) -> None:
    rows = n_rows - spare_rows
    for size, counted, limit, unit in (
        (n_rows, rows, MAX_ROWS, "rows"),
        (n_columns, n_columns, MAX_COLUMNS, "columns"),
        (n_rows * n_columns, rows * n_columns, MAX_CELLS, "cells (rows × columns)"),
    ):
        if counted > limit:
            raise InputError(
                f"The {what} has {size:,} {unit}; the limit is {limit:,}. "
                "Use fewer rows or columns."
            )
