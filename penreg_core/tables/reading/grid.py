"""Every cell of a text file or a sheet, before the table in it has been found."""

from collections.abc import Sequence
from dataclasses import dataclass, field

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from penreg_core.common import Ints


@dataclass(frozen=True)
class Grid:
    columns: list[pa.Array]  # text, with "" for an empty cell
    # Text files only: the usual number of cells in a row, and the rows that have another.
    usual_width: int | None = None
    odd_widths: dict[int, int] = field(default_factory=dict)
    ends_mid_line: bool = False
    has_row_names: bool = False  # R's habit: the first column is quoted and has no heading
    n_hidden: int = 0  # rows that a spreadsheet does not show

    @property
    def n_rows(self) -> int:
        return len(self.columns[0]) if self.columns else 0

    def rows(self, indices: Sequence[int] | Ints, columns: Sequence[int]) -> list[list[str]]:
        wanted = pa.array(indices, pa.int64())
        cells = [self.columns[j].take(wanted).to_pylist() for j in columns]
        return [[cell.strip() for cell in row] for row in zip(*cells, strict=True)]


def distinct_cells(column: pa.Array) -> tuple[pa.Array, Ints]:
    """A text column's different cells, and each row's position among them."""
    text = column.combine_chunks() if isinstance(column, pa.ChunkedArray) else column
    # IDs are often in order, which is far quicker to see than that none repeats.
    if all(pc.all(pc.less(part[:-1], part[1:])).as_py() for part in (text[:100], text)):
        return text, np.arange(len(text))
    encoded = text.dictionary_encode()
    return encoded.dictionary, encoded.indices.to_numpy()


def may_contain(column: pa.Array, letters: bytes) -> bool:
    """A search of a text column's raw bytes: quicker than one cell by cell. It never misses."""
    chunks = column.chunks if isinstance(column, pa.ChunkedArray) else [column]
    return any(letters in bytes(chunk.buffers()[2] or b"") for chunk in chunks)
