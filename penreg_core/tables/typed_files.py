"""SPSS, Stata, SAS and Parquet files, which name and type their own columns."""

import io
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from penreg_core.errors import InputError
from penreg_core.tables import limits
from penreg_core.tables.column import Cells

_READSTAT = {
    "SPSS": "read_sav",
    "Stata": "read_dta",
    "SAS": "read_sas7bdat",
    "SAS transport": "read_xport",
}


def read_typed(content: bytes, kind: str) -> list[Cells]:
    return _read_parquet(content) if kind == "Parquet" else _read_statistical(content, kind)


def _damaged(kind: str) -> InputError:
    return InputError(f"The {kind} file is damaged or cut short. Save it again, or save it as CSV.")


def _read_statistical(content: bytes, kind: str) -> list[Cells]:
    """Declared missing values arrive as NaN, and labels beside the numbers that they label."""
    import pyreadstat

    if b"ENCRYPTED" in content[:36]:
        raise InputError(f"The {kind} file is protected by a password. Save a copy without one.")
    read = getattr(pyreadstat, _READSTAT[kind])
    try:
        _, meta = read(io.BytesIO(content), metadataonly=True)
        limits.check_shape(meta.number_rows or 0, meta.number_columns)
        most_rows = min(limits.MAX_ROWS, limits.MAX_CELLS // max(meta.number_columns, 1))
        frame, meta = read(io.BytesIO(content), row_limit=most_rows + 1)
    except pyreadstat.ReadstatError, pyreadstat.PyreadstatError, UnicodeError, OverflowError:
        raise _damaged(kind) from None
    limits.check_shape(*frame.shape)
    if kind == "SAS transport" and len(content) % 80:  # its records are 80 bytes, and uncounted
        raise _damaged(kind)
    return [
        _cells(
            name,
            pa.array(column, from_pandas=True),
            meta.column_names_to_labels.get(name) or "",
            meta.variable_value_labels.get(name, {}),
        )
        for name, column in frame.items()
    ]


def _read_parquet(content: bytes) -> list[Cells]:
    import pyarrow.parquet

    try:
        file = pyarrow.parquet.ParquetFile(pa.BufferReader(content))
        meta = file.metadata
        limits.check_shape(meta.num_rows, meta.num_columns)
        groups = range(meta.num_row_groups)
        limits.check_unpacked_size(sum(meta.row_group(k).total_byte_size for k in groups))
        batches, unpacked = [], 0
        for batch in file.iter_batches(batch_size=2**14):  # repeated text swells when decoded
            batches.append(batch)
            limits.check_unpacked_size(unpacked := unpacked + batch.nbytes)
        table = pa.Table.from_batches(batches, file.schema_arrow)
    except pa.ArrowException, OSError:
        raise _damaged("Parquet") from None
    return [_cells(*pair) for pair in zip(table.column_names, table.columns, strict=True)]


def _cells(
    name: str, values: pa.Array, label: str = "", value_labels: dict[Any, str] | None = None
) -> Cells:
    if pa.types.is_dictionary(values.type):
        values = values.cast(values.type.value_type)
    kind, types = values.type, pa.types
    if types.is_integer(kind) or types.is_floating(kind) or types.is_decimal(kind):
        numbers = values.cast(pa.float64(), safe=False).to_numpy(zero_copy_only=False)
        if not np.isinf(numbers).any():
            return Cells(name, numbers=numbers, label=label, value_labels=value_labels or {})
    try:
        text = pc.fill_null(values.cast(pa.string()), "")
    except pa.ArrowException:  # lists, records and raw bytes
        text = pa.repeat("", len(values))
    if value_labels:
        text = pa.array([value_labels.get(cell, cell) for cell in text.to_pylist()], pa.string())
    return Cells(name, text=text, label=label)
