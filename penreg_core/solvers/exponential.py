"""An exponential that vectorises inside a kernel's loop, which the C library's does not."""

import math

import numpy as np

from penreg_core.common import Floats
from penreg_core.solvers.compiled import compiled, inlined

_LOG_2 = math.log(2)
_SERIES = tuple(1 / math.factorial(power) for power in range(13))


@inlined
def exp(x: float) -> float:
    """Good to about 1e-16 (1 + |x|). Beyond ±300 it stays level, so that products are finite."""
    x = min(max(x, -300.0), 300.0)
    power = np.rint(x * (1 / _LOG_2))
    r, c = x - power * _LOG_2, _SERIES
    square = r * r
    even = c[2] + square * (
        c[4] + square * (c[6] + square * (c[8] + square * (c[10] + square * c[12])))
    )
    odd = c[1] + square * (
        c[3] + square * (c[5] + square * (c[7] + square * (c[9] + square * c[11])))
    )
    scale = np.int64((np.int64(np.int32(power)) + 1023) << 52).view(np.float64)
    return (1.0 + r * odd + square * even) * scale


@compiled
def exponential(x: Floats) -> Floats:
    found = np.empty(x.shape)
    flat, out = x.reshape(-1), found.reshape(-1)
    for i in range(flat.size):
        out[i] = exp(flat[i])
    return found
