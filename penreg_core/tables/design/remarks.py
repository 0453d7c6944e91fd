"""Values that are legal, but that the user should look at."""

import numpy as np

from penreg_core.common import Floats, Ints
from penreg_core.tables.choices import OutcomeKind
from penreg_core.tables.column import words_of
from penreg_core.tables.table import list_rows


def outcome_notes(name: str, y: Floats, kind: OutcomeKind) -> list[str]:
    if kind.family == "gaussian" and np.isin(y, (y.min(), y.max())).all():
        return [
            f"'{name}' has only two values. It is fitted as a number, so coefficients are "
            "differences in its mean, not odds ratios."
        ]
    if kind.family == "gaussian" and np.ptp(y) < 7 and not (y % 1).any():
        return [
            f"'{name}' is fitted as a number, so its values count as equally spaced. That is "
            "wrong if they are codes for classes."
        ]
    if kind.family == "gaussian" and {"time", "survival", "followup"} & set(words_of(name)):
        return [
            f"'{name}' is fitted as a plain number. If some patients' follow-up ended before their "
            "event, make it a time to an event (Cox) instead."
        ]
    if kind.family == "poisson" and (y % 1 > 0).any():
        return [f"'{name}' is fitted as a count, though not all its values are whole numbers."]
    return []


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
