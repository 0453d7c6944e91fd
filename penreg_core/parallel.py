"""The one parallel map, for replicates, bootstrap samples and folds.

Each item carries its own seed and results come back in order, so they do not depend on where or
by how many workers they were computed.
"""

import os
import sys
import threading
import time
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import BrokenExecutor
from contextlib import suppress
from contextvars import ContextVar
from dataclasses import dataclass
from functools import partial
from itertools import takewhile
from typing import Any

from penreg_core.errors import InputError, PenRegError

# Seconds of remaining work that repay starting the worker processes, and using running ones.
COLD_START, WARM_START = 3.0, 0.15
_WORKER_LIFE = 240  # idle workers leave after five minutes
# Threads share a large table instead of copying it, and its kernels release the GIL anyway.
_SHARED_CELLS = 2_000_000
_CELLS_AT_ONCE = 200_000_000
_FEWEST_FOR_THREADS = 150_000  # cells
_THREADED_CELLS = 2**24  # in all the threads of one fit, which each hold copies of the data
_MOST_TRIES = 3  # at one item


@dataclass
class _Pool:
    workers: int | None = None  # None: every core
    cluster: Any = None
    last_used: float = -float("inf")


_pool = _Pool()
_is_in_a_replicate = ContextVar("is in a replicate", default=False)


def use_workers(workers: int | None = None, scheduler: str | None = None) -> None:
    """Called once, at launch."""
    if workers is not None and not 1 <= workers <= 1024:
        raise InputError(f"--workers is a number from 1 to 1,024; got {workers}.")
    if _pool.cluster:
        _pool.cluster.close()
    _pool.workers, _pool.cluster = workers, None
    if scheduler is None:
        return
    try:
        from distributed import Client
    except ImportError:
        raise InputError("--scheduler needs Dask: install PenReg with its [dask] extra.") from None
    try:
        _pool.cluster = Client(scheduler, timeout=10, set_as_default=False)
    except OSError, ValueError:
        raise InputError(f"No Dask scheduler answers at '{scheduler}'.") from None


def scheduler_address() -> str | None:
    return _pool.cluster.scheduler.address if _pool.cluster else None


def is_long(cells: int, n_calls: int) -> bool:
    """Whether calls on data of this size spend their time in kernels, which release the GIL."""
    return cells > _FEWEST_FOR_THREADS and n_calls > 1


def threaded_map[Item, Result](
    function: Callable[[Item], Result], items: Sequence[Item], cells: int
) -> Iterator[Result]:
    """For the parts of one fit, which share memory. Inside a replicate, the cores are taken."""
    if _is_in_a_replicate.get() or not is_long(cells, len(items)):
        return map(function, items)
    from joblib import cpu_count

    workers = min(_pool.workers or cpu_count(), len(items), _THREADED_CELLS // cells)
    return _shared(function, items, "threading", workers) if workers > 1 else map(function, items)


def _as_a_replicate[Item, Result](function: Callable[[Item], Result], item: Item) -> Result:
    with _is_in_a_replicate.set(True):
        return function(item)


def parallel_map[Item, Result](
    function: Callable[[Item], Result], items: Sequence[Item], cells: int = 0
) -> Iterator[Result]:
    """`cells` is the size of the data that each call works on."""
    from joblib import cpu_count

    function = partial(_as_a_replicate, function)
    if _pool.cluster:
        yield from _shared(function, items, "dask", -1, client=_pool.cluster)
        return
    workers = _pool.workers or cpu_count()
    if cells > _SHARED_CELLS:
        yield from _shared(function, items, "threading", min(workers, _CELLS_AT_ONCE // cells))
        return
    # Starting here shows how long an item takes, and compiles the kernels once for all workers.
    for done, item in enumerate(items, start=1):
        started = time.monotonic()
        result = function(item)
        took = time.monotonic() - started
        yield result
        is_warm = started - _pool.last_used < _WORKER_LIFE
        if done == 1 and took < 1 and not is_warm:
            continue  # that time may have gone on loading the kernels
        left = len(items) - done
        if min(workers, left) > 1 and took * left > (WARM_START if is_warm else COLD_START):
            for result in _shared(
                function, items[done:], "loky", workers, initializer=_join, initargs=(os.getpid(),)
            ):
                _pool.last_used = time.monotonic()
                yield result
            return


def _shared[Item, Result](
    function: Callable[[Item], Result],
    items: Sequence[Item],
    backend: str,
    workers: int,
    **options: Any,
) -> Iterator[Result]:
    """If a worker is killed, new ones take up the items whose results have not come back."""
    done, failures = 0, 0
    while done < len(items):
        try:
            for result in _once(function, items[done:], backend, workers, options):
                done, failures = done + 1, 0
                yield result
        except BrokenExecutor:
            failures += 1
            if failures == _MOST_TRIES:
                raise PenRegError(
                    "Worker processes keep being stopped, perhaps for lack of memory. Close other "
                    "programs, and run it again.",
                    "--workers 1",
                ) from None


def _once[Item, Result](
    function: Callable[[Item], Result],
    items: Sequence[Item],
    backend: str,
    workers: int,
    options: dict[str, Any],
) -> Iterator[Result]:
    """On an error or an abandoned loop joblib kills its workers, which other users' jobs share.

    So errors travel as values, and an abandoned loop lets the tasks under way finish.
    """
    from joblib import Parallel, delayed, parallel_config

    stopped = threading.Event()
    # With no arguments, Dask scatters nothing that would be lost with a worker.
    tasks = (
        delayed(partial(_attempt, function, item))()
        for item in takewhile(lambda _: not stopped.is_set(), items)
    )
    # Without max_nbytes=None, large arrays of patient data would be written to temporary files.
    with parallel_config(backend, max_nbytes=None, **options):
        results = Parallel(workers, return_as="generator")(tasks)
    try:
        for result in results:
            if isinstance(result, Exception):
                raise result
            yield result
    finally:
        stopped.set()
        threading.Thread(target=_drain, args=(results,), daemon=True).start()


def _join(parent: int) -> None:
    """A worker gives way to the pages, and does not outlive a parent that was killed."""

    def watch() -> None:
        while os.getppid() == parent:
            time.sleep(1)
        os._exit(0)

    if sys.platform != "win32":
        os.nice(5)
        threading.Thread(target=watch, daemon=True).start()


def _attempt[Item, Result](function: Callable[[Item], Result], item: Item) -> Result | Exception:
    try:
        return function(item)
    except Exception as error:
        return error


def _drain(results: Iterator[object]) -> None:
    with suppress(BrokenExecutor):
        for _ in results:
            pass
