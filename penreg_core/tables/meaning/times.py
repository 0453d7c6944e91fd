"""Columns that look like a time, or like the status that goes with one."""

import numpy as np

from penreg_core.common import Floats
from penreg_core.tables.choices import DAYS_IN
from penreg_core.tables.column import Column
from penreg_core.tables.meaning import names
from penreg_core.tables.meaning.events import speaks_of_survival
from penreg_core.tables.meaning.outcome_values import MOST_NEGATIVE

MOST_STATUS_LEVELS = 8


def could_be_time(column: Column) -> bool:
    if column.kind != "number" or column.numbers is None or column.has_two_values:
        return False
    return column.span[0] >= 0 or bool(np.mean(column.numbers < 0) <= MOST_NEGATIVE)


def is_time(column: Column) -> bool:
    """Named as a length of follow-up."""
    return names.is_plainly_a_time(names.terms_of(column.words)) and could_be_time(column)


def looks_like_time(column: Column) -> bool:
    is_hinted = column.unit in DAYS_IN or names.hints_at_time(names.terms_of(column.words))
    return could_be_time(column) and (is_hinted or is_skewed(column))


def is_status(column: Column) -> bool:
    """Named as an event, or filled with the like of “dead” and “alive”."""
    if names.is_plainly_a_status(names.terms_of(column.words)):
        return column.has_at_most(int(np.clip(column.missing.size // 8, 3, MOST_STATUS_LEVELS)))
    is_short = column.kind == "text" and column.has_at_most(MOST_STATUS_LEVELS)
    return is_short and speaks_of_survival(column.categories[1])


def _known(column: Column) -> Floats:
    assert column.numbers is not None
    return column.numbers[~np.isnan(column.numbers)]


def is_skewed(column: Column) -> bool:
    """As waiting times are: they start near zero, and spread about as far as their mean."""
    times = _known(column)[:5000]
    low, middle = np.quantile(times, [0.05, 0.5])
    is_spread = times.std() > 0.5 * times.mean() and times.mean() > 0.9 * middle
    return bool(low < 0.4 * middle and is_spread and not column.has_at_most(21))
