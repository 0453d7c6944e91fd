"""Work that runs in the background, so that touching a widget does not lose it."""

import logging
import threading
import time
from collections.abc import Callable, Generator
from contextlib import closing
from typing import Any

from penreg_core.common import Progress
from penreg_core.errors import PenRegError
from penreg_core.ui.runtime.sharing_cores import TURNS, Turn

UNEXPECTED = (
    "Something went wrong inside PenReg, and nothing was lost. Try other settings; the window "
    "that started PenReg shows where it happened, for a bug report."
)


class _Cancelled(Exception):
    pass


class Job:
    """`key` is whatever the result depends on.

    Work that is a generator yields its results so far, each with the `fraction` that is done.
    """

    def __init__(self, key: object, work: Callable[[Progress], Any]) -> None:
        self.key, self.work = key, work
        self.fraction, self.started = 0.0, time.monotonic()
        self.result: Any = None
        self.error: str | None = None
        self.cancelled = False
        self._turn = Turn(TURNS)
        self.done, self.has_news = threading.Event(), threading.Event()
        threading.Thread(target=self._run, args=(work,), daemon=True).start()

    def cancel(self) -> None:
        self.cancelled = not self.done.is_set() or self.cancelled

    def _report(self, fraction: float) -> None:
        self._turn.offer()
        if self.cancelled:
            raise _Cancelled
        self.fraction = min(fraction, 1.0)

    def _run(self, work: Callable[[Progress], Any]) -> None:
        try:
            with self._turn:
                self._report(0.0)
                result = work(self._report)
                if not isinstance(result, Generator):
                    self.result = result
                    return
                with closing(result):
                    for self.result in result:
                        self.has_news.set()
                        self._report(self.result.fraction)
        except _Cancelled:
            pass
        except Exception as error:
            self.error = explain(error)
        finally:
            self.done.set()
            self.has_news.set()


def explain(error: Exception) -> str:
    """What to tell the user. Only an unexpected error is logged."""
    if isinstance(error, PenRegError):
        return str(error)
    if isinstance(error, MemoryError):
        return "This computer ran out of memory. Use fewer rows or columns."
    logging.getLogger("penreg").error("Unexpected error", exc_info=error)
    return UNEXPECTED
