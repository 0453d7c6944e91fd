"""SPSS, Stata, SAS and Parquet files, which name and type their own columns."""

import io
import re
from dataclasses import replace
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from penreg_core.common import Floats
from penreg_core.errors import InputError
from penreg_core.tables import limits
from penreg_core.tables.column import Cells
from penreg_core.tables.values import spell_clock

TRANSPORT, PORTABLE = "SAS transport", "SPSS portable"
_READSTAT = {
    "SPSS": "read_sav",
    PORTABLE: "read_por",
    "Stata": "read_dta",
    "SAS": "read_sas7bdat",
    TRANSPORT: "read_xport",
}
_DAY = 86400
# For each program: its day zero, and the seconds in a unit of each format that shows a date.
_CALENDARS: dict[str, tuple[str, dict[str, float]]] = {
    "SPSS": ("1582-10-14", {r"[AEJS]?DATE|QYR|MOYR|WKYR|YMDHMS": 1}),
    "Stata": (
        "1960-01-01",
        {
            r"%-?t?d": _DAY,
            r"%-?t[cC]": 1e-3,
            r"%-?tw": 365.25 * _DAY / 52,
            r"%-?tm": 365.25 * _DAY / 12,
            r"%-?tq": 365.25 * _DAY / 4,
            r"%-?th": 365.25 * _DAY / 2,
        },
    ),
    "SAS": (
        "1960-01-01",
        {
            r"DATETIME|.*AMPM(?<!TIMEAMPM)|NLDATM|DT|\w+8601D[TNXZ]|EURDFDT": 1,
            r".*DAT[EX]|.*(YY|MMDD|DDMM)|\w+8601DA|JULIAN|EURDF": _DAY,
        },
    ),
}
_CLOCK = re.compile(r"[DM]?TIME|HHMM|HOUR|MMSS|TOD|\w+8601TM")
_MEMBER = re.compile(rb"HEADER RECORD\*{7}MEMB(?:ER|V8)")


def read_typed(content: bytes, kind: str, encoding: str | None) -> list[Cells]:
    return (
        _read_parquet(content) if kind == "Parquet" else _read_statistical(content, kind, encoding)
    )


def transport_members(content: bytes) -> dict[str, bytes]:
    """A SAS transport file may hold several tables. Each, as a file of its own."""
    found = [match for match in _MEMBER.finditer(content) if match.start() % 80 == 0]
    if not found:
        raise _damaged(TRANSPORT)
    starts = [match.start() for match in found]
    members = {}
    for match, start, stop in zip(found, starts, [*starts[1:], None], strict=True):
        name = content[start + 168 : start + (200 if match[0].endswith(b"V8") else 176)]
        members[name.decode("latin-1").strip()] = content[: starts[0]] + content[start:stop]
    return members


def _damaged(kind: str) -> InputError:
    return InputError(f"The {kind} file is damaged or cut short. Save it again, or save it as CSV.")


def _read_statistical(content: bytes, kind: str, encoding: str | None) -> list[Cells]:
    """Declared missing values arrive as NaN, and labels beside the numbers that they label."""
    import pyreadstat

    if b"ENCRYPTED" in content[:36]:
        raise InputError(f"The {kind} file is protected by a password. Save a copy without one.")
    read = getattr(pyreadstat, _READSTAT[kind])
    options: dict[str, Any] = {"disable_datetime_conversion": True}
    if encoding and kind != PORTABLE:
        options["encoding"] = encoding.replace("_", "-").replace("mac-roman", "macintosh")
    try:
        _, meta = read(io.BytesIO(content), metadataonly=True, **options)
        limits.check_shape(meta.number_rows or 0, meta.number_columns)
        most_rows = min(limits.MAX_ROWS, limits.MAX_CELLS // max(meta.number_columns, 1))
        frame, meta = read(io.BytesIO(content), row_limit=most_rows + 1, **options)
    except (pyreadstat.ReadstatError, pyreadstat.PyreadstatError, UnicodeError) as error:
        if isinstance(error, UnicodeError) or re.search("encoding|character set", str(error)):
            raise InputError(
                f"The text in this {kind} file cannot be read as {encoding or 'UTF-8'}. "
                "Choose its encoding, such as Western European (cp1252).",
                "--encoding cp1252",
            ) from None
        raise _damaged(kind) from None
    limits.check_shape(*frame.shape)
    if kind == TRANSPORT and len(content) % 80:  # its records are 80 bytes, and uncounted
        raise _damaged(kind)
    return [
        _as_shown(
            _cells(
                name,
                pa.array(column, from_pandas=True),
                meta.column_names_to_labels.get(name) or "",
                meta.variable_value_labels.get(name, {}),
            ),
            kind.split()[0],
            meta.original_variable_types.get(name) or "",
        )
        for name, column in frame.items()
    ]


def _as_shown(cells: Cells, program: str, shown_as: str) -> Cells:
    """Only its display format tells a date or a time from any other number."""
    if cells.numbers is None:
        return cells
    zero, units = _CALENDARS[program]
    for pattern, seconds in units.items():
        if re.match(pattern, shown_as):
            return replace(cells, numbers=None, text=_dates(cells.numbers * seconds, zero))
    if _CLOCK.match(shown_as):
        clocks = pa.array(map(spell_clock, cells.numbers.tolist()), pa.string())
        return replace(cells, numbers=None, text=clocks)
    return cells


def _dates(seconds: Floats, zero: str) -> pa.Array:
    since_1970 = np.round(seconds) + np.datetime64(zero, "s").astype(np.int64)
    is_known = np.abs(since_1970) < 3e10  # a thousand years
    stamps = pa.array(np.where(is_known, since_1970, 0).astype("datetime64[s]"), mask=~is_known)
    text = pc.replace_substring(stamps.cast(pa.string()), " 00:00:00", "")
    return pc.coalesce(text, pc.if_else(pa.array(np.isnan(seconds)), "", "unknown"))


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
    return [
        _cells(name, values)
        for name, values in zip(table.column_names, table.columns, strict=True)
        if not re.fullmatch(r"__index_level_\d+__", name)  # pandas' unnamed row labels
    ]


def _cells(
    name: str, values: pa.Array, label: str = "", value_labels: dict[Any, str] | None = None
) -> Cells:
    if pa.types.is_dictionary(values.type):
        values = values.cast(values.type.value_type)
    kind, types = values.type, pa.types
    if types.is_duration(kind):
        minutes = values.to_numpy(zero_copy_only=False) / np.timedelta64(1, "m")
        return Cells(name, numbers=minutes, label=label, unit="minutes")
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
