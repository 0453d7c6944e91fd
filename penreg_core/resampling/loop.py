"""The one loop behind comparisons, the bootstrap, validation, sample splitting and studies.

Its one rule: a replicate that cannot be fitted is left out and counted, and if more than a tenth
are, the result is refused. They are the unlucky samples, so the rest would flatter the method.
A cross-validation is a single replicate, and so needs every fold.
"""

from collections import Counter
from collections.abc import Callable, Hashable, Iterable, Iterator, Sequence
from dataclasses import replace
from functools import partial
from typing import Any, Protocol

import numpy as np

from penreg_core.common import Progress, no_progress
from penreg_core.errors import InputError, PenRegError, TooManyFailures
from penreg_core.outcomes.family import Observed
from penreg_core.parallel import parallel_map
from penreg_core.problems.dataset import Dataset
from penreg_core.resampling.draws import Draw, Draws
from penreg_core.resampling.procedure import Procedure, Trained, train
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
) -> Iterator[Result | str]:
    """In order, each task's result or why it has none. `progress` may raise, to stop the work.

    `cells` is the size of a task's data. Each series of tasks holds `n_replicates`.
    """
    attempt, known, failures = partial(_attempt, work), set(memory or ()), Counter[Hashable]()
    fresh = parallel_map(attempt, [task for task in tasks if not known or task not in known], cells)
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


def refit[Result](
    data: Dataset,
    procedures: Sequence[Procedure],
    draws: Draws,
    read: Callable[[Dataset, Draw, Trained], Result],
    progress: Progress = no_progress,
) -> Iterator[Result | str]:
    """Train the procedures from the start on each draw, and `read` what is wanted of them."""
    work = partial(_train_and_read, data, procedures, draws.make, read)
    return repeat(work, draws.tasks, data.X.size, draws.n_replicates, progress)


def _train_and_read[Result](
    data: Dataset,
    procedures: Sequence[Procedure],
    make: Callable[[Observed, Any], Draw],
    read: Callable[[Dataset, Draw, Trained], Result],
    task: object,
) -> Result:
    draw = make(data.observed, task)
    if not draw.held_out.size:
        raise InputError("A resample left no patient out.")
    sample = data.take(draw.training)
    if draw.seed is not None:
        procedures = [each.with_seed(draw.seed) for each in procedures]
    if data.patients is None and (np.diff(draw.training) == 0).any():
        sample = replace(sample, patients=draw.training)  # a row's copies share a fold
    return read(data, draw, train(procedures, sample))
