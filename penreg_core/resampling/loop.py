"""The one loop behind tuning, comparisons, the bootstrap, validation, sample splitting and studies.

Its one rule: a replicate that cannot be fitted is left out and counted, and if more than a tenth
are, the result is refused. They are the unlucky samples, so the rest would flatter the method.
A cross-validation is a single replicate, and so needs every fold.
"""

from collections import Counter
from collections.abc import Callable, Hashable, Iterable, Iterator, Sequence
from functools import partial
from typing import Protocol

from penreg_core.common import Progress, no_progress
from penreg_core.errors import PenRegError, TooManyFailures
from penreg_core.parallel import parallel_map, threaded_map
from penreg_core.solvers.threads import one_thread

_MOST_FAILED = 0.1


class Memory[Task, Result](Protocol):
    """Results that outlive the run."""

    def __iter__(self) -> Iterator[Task]: ...
    def get(self, task: Task) -> Result | str | None: ...
    def add(self, task: Task, result: Result | str, /) -> None: ...


def repeat[Task, Result](
    work: Callable[[Task], Result],
    tasks: Sequence[Task],
    cells: int,
    n_replicates: int,
    progress: Progress = no_progress,
    memory: Memory[Task, Result] | None = None,
    series_of: Callable[[Task], Hashable] = lambda _: None,
    shares_memory: bool = False,
) -> Iterator[Result | str]:
    """In order, each task's result or why it has none. `progress` may raise, to stop the work.

    `cells` is the size of a task's data. Each series of tasks holds `n_replicates`. Work that
    `shares_memory` is part of one fit: it stays in this process, and its errors keep their kind.
    """
    attempt, known, failures = partial(_attempt, work), set(memory or ()), Counter[Hashable]()
    new = [task for task in tasks if not known or task not in known]
    fresh = threaded_map(work, new, cells) if shares_memory else parallel_map(attempt, new, cells)
    for done, task in enumerate(tasks, start=1):
        if memory and task in known:
            # Another run of the same study may have finished meanwhile, and cleared it.
            result = memory.get(task) or attempt(task)
        else:
            result = next(fresh)
            if memory:
                memory.add(task, result)
        if isinstance(result, str):
            failures[series_of(task)] += 1
            if failures[series_of(task)] > _MOST_FAILED * n_replicates:
                rule = (
                    f"More than {_MOST_FAILED:.0%} of the replicates could not be fitted, so the "
                    "rest would mislead. "
                )
                raise TooManyFailures(rule + result if n_replicates > 1 else result)
        progress(done / len(tasks))
        yield result


def _attempt[Task, Result](work: Callable[[Task], Result], task: Task) -> Result | str:
    try:
        with one_thread():
            return work(task)
    except PenRegError as error:
        return str(error)


def sorted_out[Result](results: Iterable[Result | str]) -> tuple[list[Result], tuple[str, ...]]:
    """The results, and the reasons for the failures."""
    every = list(results)
    failures = tuple(each for each in every if isinstance(each, str))
    return [each for each in every if not isinstance(each, str)], failures
