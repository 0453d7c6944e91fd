"""Make sure that the cells of a text file's rows land under the right names."""

from collections.abc import Iterator

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from penreg_core.common import Bools, Ints
from penreg_core.errors import InputError
from penreg_core.tables.column import Column
from penreg_core.tables.reading.grid import Grid
from penreg_core.tables.reading.layout import Layout
from penreg_core.tables.reading.options import SEPARATORS, ReadOptions


def aligned_names(
    grid: Grid, layout: Layout, columns: list[pa.Array], names: list[str], options: ReadOptions
) -> list[str]:
    """Refuse rows whose cells would land under the wrong names. Return the names, aligned."""
    assert grid.usual_width is not None
    last = int(layout.body[-1])
    short = [row for row, width in grid.odd_widths.items() if width < grid.usual_width]
    only_last_is_short = [row for row in short if row >= layout.body[0]] == [last]
    is_cut = grid.ends_mid_line and last == grid.n_rows - 1 and only_last_is_short
    if is_cut and options.last_row is None:
        raise InputError(
            f"The file seems cut short: it ends in the middle of row {last + 1}, after "
            f"{grid.odd_widths[last]} of {grid.usual_width} cells. Export it again."
        )
    named = grid.odd_widths.get(
        layout.header if layout.header is not None else -1, grid.usual_width
    )
    if grid.has_row_names and named == grid.usual_width - 1 and filled_rows(columns[named]).size:
        return ["", *names[:-1]]
    for column in columns[named:]:
        if (filled := filled_rows(column)).size:
            raise InputError(
                f"Row {layout.body[filled[0]] + 1} has more cells than the {named} column names. "
                f"A value may hold a {SEPARATORS[options.separator or ',']} without being in "
                "quotes, or a name may be missing."
            )
    return names


def check_short_rows(grid: Grid, layout: Layout, columns: Iterator[Column]) -> None:
    """A short row has either dropped empty cells from its end, which is harmless, or lost one.

    After a lost cell the values are under the wrong names, and seldom fit there.
    """
    assert grid.usual_width is not None
    short = [row for row, width in grid.odd_widths.items() if 1 < width < grid.usual_width]
    is_short = np.isin(layout.body, short)
    if not is_short.any() or np.count_nonzero(~is_short) < 10:
        return
    for column in columns:
        misfit = np.flatnonzero(_out_of_place(column, is_short))
        if misfit.size:
            row = int(layout.body[is_short][misfit[0]])
            raise InputError(
                f"Row {row + 1} has {grid.odd_widths[row]} cells where most have "
                f"{grid.usual_width}, and its value does not fit under '{column.name}'. "
                "Add the missing cell, or empty cells at the end."
            )


def _out_of_place(column: Column, is_short: Bools) -> Bools:
    if column.kind == "number" and column.numbers is not None:
        usual, values = column.numbers[~is_short], column.numbers[is_short]
        low, high = np.fmin.reduce(usual), np.fmax.reduce(usual)
        is_far = (values < 2 * low - high) | (values > 2 * high - low)
        return is_far | ((values % 1 > 0) & ~(usual % 1 > 0).any())
    codes, levels = column.categories
    is_new = ~np.isin(codes[is_short], [-1, *np.unique(codes[~is_short])])
    return is_new & (len(levels) < codes.size / 5)


def filled_rows(column: pa.Array) -> Ints:
    return pc.indices_nonzero(pc.not_equal(pc.utf8_trim_whitespace(column), "")).to_numpy()
