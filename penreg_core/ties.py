"""Times that differ only by rounding error."""

import numpy as np

from penreg_core.common import Floats

_TOLERANCE = np.sqrt(np.finfo(float).eps)


def with_near_ties_joined(times: Floats) -> Floats:
    """Each run of nearly equal times becomes its first. The tolerance is that of R's survival."""
    known = ~np.isnan(times)
    distinct = np.unique(times[known])
    if distinct.size < 2:
        return times
    starts_run = np.diff(distinct, prepend=-np.inf) > _TOLERANCE * np.abs(distinct).mean()
    if starts_run.all():
        return times
    firsts = distinct[starts_run]
    return np.where(known, firsts[np.searchsorted(firsts, times, side="right") - 1], np.nan)
