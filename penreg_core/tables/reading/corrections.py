"""A column's cells, with the user's corrections made before they are read."""

from dataclasses import replace

import numpy as np
import pyarrow as pa

from penreg_core.tables.choices import Correction
from penreg_core.tables.column import Cells
from penreg_core.tables.levels import match_levels
from penreg_core.tables.reading.grid import distinct_cells
from penreg_core.tables.values import fold, is_missing, plain_number, spell_number, tidy


def corrected(cells: Cells, correction: Correction) -> Cells:
    """All corrections start from the cells as written, so their order does not matter."""
    if not (correction.missing or correction.renamed or correction.blank):
        return cells
    new_for = dict(correction.renamed) | dict.fromkeys(correction.missing, "")
    by_number = {plain_number(old): new for old, new in new_for.items()}
    if cells.numbers is None:
        distinct, index = distinct_cells(cells.text)
        spellings = distinct.to_pylist()
        numbers = list(map(plain_number, spellings))
    else:
        values, index = np.unique(cells.numbers, return_inverse=True)
        numbers = values.tolist()
        spellings = [cells.value_labels.get(each) or spell_number(each) for each in numbers]

    news = list(new_for.values())
    positions = match_levels([tidy(each) for each in spellings], list(new_for)).tolist()
    written = [
        news[int(position)]
        if position >= 0
        else by_number.get(number, spelling)
        if not is_missing(fold(spelling))
        else correction.blank or spelling
        for spelling, number, position in zip(spellings, numbers, positions, strict=True)
    ]
    if cells.numbers is not None and not (correction.renamed or correction.blank):
        is_gap = np.array([not each for each in written])
        return replace(cells, numbers=np.where(is_gap[index], np.nan, cells.numbers))
    text = pa.array(written, pa.string()).take(index)
    return replace(cells, numbers=None, text=text, value_labels={})
