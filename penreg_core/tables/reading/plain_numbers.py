"""Columns of ordinary numbers, converted from text in bulk."""

from dataclasses import replace

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from penreg_core.common import Floats
from penreg_core.tables.column import Cells, Conventions
from penreg_core.tables.reading.grid import may_contain
from penreg_core.tables.values import MISSING

_MISSING_SPELLINGS = pa.array(sorted({*MISSING, *map(str.upper, MISSING), "NaN"}))
# Looked up once: for a wide table, that takes longer than the casts.
_CAST, _TO_FLOAT = pc.get_function("cast"), pc.CastOptions.safe(pa.float64())


def read_plain_numbers(cells: Cells, conventions: Conventions) -> Cells:
    """Convert text that holds only ordinary numbers, in bulk; leave any other as it is."""
    if cells.text is None:
        return cells
    text = cells.text
    if not conventions.point_is_usual:
        if may_contain(text, b".") and pc.any(pc.match_substring(text, ".")).as_py():
            return cells
        if conventions.decimal == ",":
            text = _commas_to_points(text)
    numbers = cast_numbers(text)
    if numbers is None and cast_numbers(_without_blanks(text[:500])) is not None:
        numbers = cast_numbers(_without_blanks(text))
    if numbers is None and cast_numbers(without_missing(text[:50])) is not None:
        numbers = cast_numbers(without_missing(text))
    if numbers is None or np.isinf(numbers).any():
        return cells
    if not np.abs(numbers[:50]).max(initial=0) < 1e15 and np.fmax.reduce(numbers) >= 1e15:
        return cells  # long identifiers would lose their last digits
    return replace(cells, numbers=numbers, text=cells.text if conventions.keeps_text else None)


def _commas_to_points(text: pa.Array) -> pa.Array:
    """One byte for another, so the cells' offsets stand."""
    swapped = []
    for chunk in text.chunks if isinstance(text, pa.ChunkedArray) else [text]:
        validity, offsets, data = chunk.buffers()
        buffers = [validity, offsets, pa.py_buffer(bytes(data or b"").replace(b",", b"."))]
        swapped.append(pa.Array.from_buffers(chunk.type, len(chunk), buffers, offset=chunk.offset))
    return pa.chunked_array(swapped)


def _without_blanks(text: pa.Array) -> pa.Array:
    return pc.if_else(pc.binary_length(text).cast(pa.bool_()), text, None)


def without_missing(text: pa.Array) -> pa.Array:
    text = pc.ascii_trim_whitespace(text)
    return pc.if_else(pc.is_in(text, _MISSING_SPELLINGS), None, text)


def cast_numbers(text: pa.Array) -> Floats | None:
    try:
        if len(text) > 5000:
            text[:500].cast(pa.float64())  # a cast that fails is slow: find out early
        return _CAST.call([text], _TO_FLOAT).to_numpy(zero_copy_only=False)
    except pa.ArrowInvalid:
        return None
