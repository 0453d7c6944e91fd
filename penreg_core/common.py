"""Arrays and progress reporting, shared by every layer."""

import time
from collections import deque
from collections.abc import Callable, Iterable, Iterator

import numpy as np
from numpy.typing import NDArray

Floats = NDArray[np.float64]
Ints = NDArray[np.intp]
Bools = NDArray[np.bool_]

# Called with the share of work done. It may raise to stop the work.
Progress = Callable[[float], None]


def no_progress(fraction: float) -> None:
    """Ignore a progress report."""


def portion(progress: Progress, start: float, stop: float) -> Progress:
    """Map a sub-task's 0..1 onto start..stop of the whole."""
    return lambda fraction: progress(start + (stop - start) * fraction)


def at_intervals[Item](items: Iterable[Item], seconds: float = 0.2) -> Iterator[tuple[Item, bool]]:
    """Each item, and whether it is time to report on the work so far."""
    last = -seconds
    for item in items:
        if is_due := time.monotonic() - last >= seconds:
            last = time.monotonic()
        yield item, is_due


def last_of[Item](stages: Iterable[Item]) -> Item:
    """The finished result of work that yields its results so far."""
    return deque(stages, maxlen=1)[0]


def with_intercept(eta: Floats, intercept: Floats) -> Floats:
    """η is (fits, rows), or by class too. With K intercepts, a row gets K linear predictors."""
    return eta.reshape(eta.shape + (1,) * (intercept.ndim + 1 - eta.ndim)) + intercept[:, None]
