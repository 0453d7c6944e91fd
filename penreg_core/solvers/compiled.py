"""The one way in which kernels are compiled."""

from collections.abc import Callable
from typing import Any, TypeVar, cast

import numba
from numba.core import event

Kernel = TypeVar("Kernel", bound=Callable[..., Any])
COMPILING = "Preparing the solvers for this computer. This happens once, and takes under a minute."
_OPTIONS: dict[str, Any] = {
    "cache": True,
    "nogil": True,
    "error_model": "numpy",
    "fastmath": {"reassoc", "contract"},
}


def compiled(function: Kernel) -> Kernel:
    """Compile on first use, cache on disk, and release the GIL while running.

    Reassociation lets sums vectorise. Full fastmath would assume away the infinite penalty
    factors that exclude a column.
    """
    return cast(Kernel, numba.njit(**_OPTIONS)(function))


def compiled_leaf(function: Kernel) -> Kernel:
    """The same, for a kernel that allocates nothing and so need not count references.

    On small problems the counting costs more than the arithmetic.
    """
    return cast(Kernel, numba.njit(_nrt=False, **_OPTIONS)(function))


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
