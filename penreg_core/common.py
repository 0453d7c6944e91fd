"""Array aliases and progress reporting, shared by every layer."""

from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.typing import NDArray

Floats = NDArray[np.floating[Any]]
Ints = NDArray[np.intp]
Bools = NDArray[np.bool_]

# Called with the share of work done. It may raise to stop the work.
Progress = Callable[[float], None]


def no_progress(fraction: float) -> None:
    """Ignore a progress report."""


def portion(progress: Progress, start: float, stop: float) -> Progress:
    """Map a sub-task's 0..1 onto start..stop of the whole."""
    return lambda fraction: progress(start + (stop - start) * fraction)
