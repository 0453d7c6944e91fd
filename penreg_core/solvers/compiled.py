"""The one way in which kernels are compiled."""

from collections.abc import Callable
from typing import Any, TypeVar, cast

import numba

Kernel = TypeVar("Kernel", bound=Callable[..., Any])


def compiled(function: Kernel) -> Kernel:
    """Compile on first use, cache on disk, and release the GIL while running.

    Reassociation lets sums vectorise. Full fastmath would assume away the infinite penalty
    factors that exclude a column.
    """
    jit = numba.njit(cache=True, nogil=True, error_model="numpy", fastmath={"reassoc", "contract"})
    return cast(Kernel, jit(function))
