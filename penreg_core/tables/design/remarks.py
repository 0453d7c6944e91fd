"""Values that are legal, but that the user should look at."""

import numpy as np

from penreg_core.common import Floats, Ints
from penreg_core.tables.table import list_rows


def lone_values(columns: dict[str, Floats], row_numbers: Ints) -> list[str]:
    """A value much further from the rest than they span may be a slip, such as metres among cm."""
    notes = []
    for name, values in columns.items():
        low, high = np.fmin.reduce(values), np.fmax.reduce(values)
        glance = values[:500][(values[:500] > low) & (values[:500] < high)]
        if glance.size and 3 * np.ptp(glance) > high - low:
            continue  # the rest span too much for either end to be far from them
        inner = (values > low) & (values < high)
        if np.count_nonzero(inner) < 10:
            continue
        inner_low, inner_high = (
            values.min(where=inner, initial=high),
            values.max(where=inner, initial=low),
        )
        for lone, gap in ((low, inner_low - low), (high, high - inner_high)):
            if gap > 2 * (inner_high - inner_low) > 0:
                rows = list_rows(np.unique(row_numbers[values == lone]))
                notes.append(
                    f"'{name}' is {lone:.6g} in {rows}, far from every other value: check it."
                )
    return notes
