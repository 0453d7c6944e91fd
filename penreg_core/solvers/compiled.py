"""The one way in which kernels are compiled."""

import hashlib
from collections.abc import Callable
from pathlib import Path
from typing import Any, cast

import numba
from numba.core import event

_OPTIONS: dict[str, Any] = {
    "nogil": True,
    "error_model": "numpy",
    "no_cfunc_wrapper": True,
    "fastmath": {"reassoc", "contract"},
}


def compiled[Kernel: Callable[..., Any]](function: Kernel) -> Kernel:
    """Compile on first use, cache on disk, and release the GIL while running.

    Reassociation lets sums vectorise. Full fastmath would assume away the infinite penalty
    factors that exclude a column.
    """
    return cast(Kernel, numba.njit(cache=_HAS_CACHE, **_OPTIONS)(_stamped(function)))


def compiled_part[Kernel: Callable[..., Any]](function: Kernel, **options: Any) -> Kernel:
    """For a kernel that only other kernels call. A way in from Python is slow to compile."""
    return cast(Kernel, numba.njit(no_cpython_wrapper=True, **_OPTIONS, **options)(function))


def compiled_leaf[Kernel: Callable[..., Any]](function: Kernel) -> Kernel:
    """For a part that neither allocates nor returns an array, and so need not count references.

    On small problems the counting costs more than the arithmetic. numba has no public option for
    this, and a test fails if `_nrt` stops working.
    """
    return compiled_part(function, _nrt=False)


def merged[Kernel: Callable[..., Any]](function: Kernel) -> Kernel:
    """For a part with one caller. Compiled apart, all that it calls would be optimised twice."""
    return compiled_part(function, inline="always")


def inlined[Kernel: Callable[..., Any]](function: Kernel) -> Kernel:
    """For a function of numbers, so that a loop which calls it can still vectorise."""
    return compiled_part(function, forceinline=True)


def _stamped[Kernel: Callable[..., Any]](function: Kernel) -> Kernel:
    """numba notices a change in a kernel's own file, but not in one that the kernel calls.

    It names the cache after the function, so every name carries a digest of all the solvers.
    """
    function.__qualname__ += f"_{_DIGEST}"
    return function


def _can_cache() -> bool:
    """numba refuses a cache when no folder that it knows of can be written to."""
    try:
        numba.njit(cache=True)(_can_cache)
    except RuntimeError:
        return False
    return True


_HAS_CACHE = _can_cache()
_SOURCES = sorted(Path(__file__).parent.rglob("*.py"))
_DIGEST = hashlib.sha256(b"".join(map(Path.read_bytes, _SOURCES))).hexdigest()[:8]
COMPILING = "Preparing the solvers for this computer. " + (
    "This happens once, and takes under a minute."
    if _HAS_CACHE
    else "This takes under a minute, at every start, since no folder can keep them. "
    "Naming one in the environment variable NUMBA_CACHE_DIR ends that."
)


class _Watch(event.Listener):
    """Counts the compilations under way. Loading a kernel from the cache is not one."""

    depth = 0

    def on_start(self, started: object) -> None:
        self.depth += 1
        while _announcements:
            _announcements.pop()()

    def on_end(self, ended: object) -> None:
        self.depth -= 1


_announcements: list[Callable[[], object]] = []
_watch = _Watch()
event.register("numba:compile", _watch)


def before_compiling(announce: Callable[[], object]) -> None:
    """Called once, if any kernel turns out not to be in the cache."""
    _announcements[:] = [announce]


def is_compiling() -> bool:
    return _watch.depth > 0
