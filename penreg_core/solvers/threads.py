"""Keep linear algebra on one thread, and its scratch memory at hand.

A path is thousands of small products, for which BLAS threads only wait on one another. NumPy and
SciPy each bring a pool of them, and on a busy machine a fit then takes ten times as long.
"""

from functools import cache
from typing import Any

import numpy as np
import scipy.linalg  # noqa: F401  (loads the BLAS that the kernels call)
from threadpoolctl import ThreadpoolController

_controller = cache(ThreadpoolController)


def one_thread() -> Any:
    """Takes effect at once. Used in a `with`, it is undone at the end."""
    return _controller().limit(limits=1, user_api="blas")


# glibc returns large blocks to the system, and faults them in again, until it has seen one freed
# that is larger still. Without this a fit spends up to a third of its time on page faults.
np.empty(30 * 2**20, dtype=np.uint8)
