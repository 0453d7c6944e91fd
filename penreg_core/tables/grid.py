"""Every cell of a text file or a sheet, before the table in it has been found."""

from collections.abc import Sequence
from dataclasses import dataclass, field

import pyarrow as pa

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


def may_contain(column: pa.Array, letters: bytes) -> bool:
    """A search of a text column's raw bytes: quicker than one cell by cell. It never misses."""
    chunks = column.chunks if isinstance(column, pa.ChunkedArray) else [column]
    return any(letters in bytes(chunk.buffers()[2] or b"") for chunk in chunks)
