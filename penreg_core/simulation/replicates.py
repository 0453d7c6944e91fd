"""Run a study's replicates, and add them up as they arrive."""

from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import partial
from operator import itemgetter
from typing import Protocol

import numpy as np

from penreg_core.common import at_intervals, no_progress
from penreg_core.resampling.loop import repeat
from penreg_core.simulation.journal import Journal, Task
from penreg_core.simulation.scenario import Scenario
from penreg_core.simulation.tally import MEASURES, Method, Tally, Trial


class Experiment(Protocol):
    @property
    def scenarios(self) -> Sequence[Scenario]: ...
    @property
    def methods(self) -> tuple[Method, ...]: ...
    @property
    def replicates(self) -> int: ...
    @property
    def cells(self) -> int: ...
    def trial(self, cell: int, replicate: int) -> Trial: ...


@dataclass(frozen=True)
class Results:
    tallies: list[Tally]  # one for each scenario
    fraction: float

    @property
    def has_spread(self) -> bool:
        """Whether every scenario has enough replicates for a standard error."""
        return all(tally.replicates > 1 for tally in self.tallies)


def run(experiment: Experiment, journal: Journal | None = None) -> Iterator[Results]:
    """Yields the results so far, from time to time and at the end.

    What the journal holds is not computed again, and what is computed goes into it.
    """
    methods, scenarios = experiment.methods, experiment.scenarios
    # Replicate by replicate, so that a whole sweep takes shape at once.
    tasks = [(k, number) for number in range(experiment.replicates) for k in range(len(scenarios))]
    work, replicates = partial(_trial, experiment), experiment.replicates
    trials = repeat(work, tasks, experiment.cells, replicates, no_progress, journal, itemgetter(0))

    measures = np.empty((len(scenarios), experiment.replicates, len(methods), len(MEASURES)))
    counts, failures = [0] * len(scenarios), [Counter[str]() for _ in scenarios]
    gaps = [np.zeros((len(methods), scenario.n_features)) for scenario in scenarios]
    for done, (trial, is_due) in enumerate(at_intervals(trials), start=1):
        k = tasks[done - 1][0]
        if isinstance(trial, str):
            failures[k][trial] += 1
        else:
            measures[k, counts[k]], gaps[k] = trial.measures, gaps[k] + trial.gaps
            counts[k] += 1
        if is_due or done == len(tasks):
            tallies = [
                Tally(methods, measures[k, :count], gaps[k], failures[k].copy())
                for k, count in enumerate(counts)
            ]
            yield Results(tallies, done / len(tasks))


def _trial(experiment: Experiment, task: Task) -> Trial:
    return experiment.trial(*task)
