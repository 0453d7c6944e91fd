"""Whose work runs now. The job that has had least goes first, so a long study starves nobody."""

import heapq
import os
import threading
import time
from itertools import count

_SLICE = 0.25  # seconds


class Turns:
    def __init__(self, places: int) -> None:
        self._free, self._lock, self._order = places, threading.Lock(), count()
        self._waiting: list[tuple[float, int, threading.Event]] = []

    def take(self, spent: float) -> None:
        with self._lock:
            if self._free:
                self._free -= 1
                return
            heapq.heappush(self._waiting, (spent, next(self._order), called := threading.Event()))
        called.wait()

    def give_up(self) -> None:
        with self._lock:
            if self._waiting:
                heapq.heappop(self._waiting)[2].set()
            else:
                self._free += 1

    def is_owed_to_another(self, spent: float) -> bool:
        with self._lock:
            return bool(self._waiting) and self._waiting[0][0] + _SLICE < spent


class Turn:
    """One job's place. It is given up only in `offer`, between steps of the work."""

    def __init__(self, turns: Turns) -> None:
        self._turns, self._spent, self._since = turns, 0.0, 0.0

    def __enter__(self) -> None:
        self._turns.take(self._spent)
        self._since = time.monotonic()

    def __exit__(self, *_: object) -> None:
        self._spent += time.monotonic() - self._since
        self._turns.give_up()

    def offer(self) -> None:
        if self._turns.is_owed_to_another(self._spent + time.monotonic() - self._since):
            self.__exit__()
            self.__enter__()


TURNS = Turns(max(os.cpu_count() or 1, 3))
