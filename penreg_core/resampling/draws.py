"""Ways to divide patients between training and testing, many times over."""

from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

import numpy as np

from penreg_core.common import Ints
from penreg_core.errors import InputError
from penreg_core.outcomes.family import Observed
from penreg_core.problems.dataset import Dataset
from penreg_core.resampling.folds import FoldPlan, Folds, other_rows

MIN_PATIENTS = 10
MAX_REPLICATES = 5000
_MOST_STORED = 100_000_000


class Draw(NamedTuple):
    training: Ints  # in order; a row that is drawn twice comes twice
    held_out: Ints
    seed: int | None = None  # of the tuning's folds, if it is to change


class Draws(NamedTuple):
    """Each is made from its task where it is needed, so that memory does not grow with them."""

    tasks: Sequence[Any]
    make: Callable[[Observed, Any], Draw]
    n_replicates: int


def over_folds(folds: Folds) -> Draws:
    return Draws([rows for repeat in folds for rows in repeat], _without, 1)


def _without(observed: Observed, held_out: Ints) -> Draw:
    return Draw(other_rows(held_out, len(observed.y)), held_out)


def over_resamples(data: Dataset, seed: int, replicates: int, stored_each: int) -> Draws:
    """The bootstrap. `stored_each` is how many numbers are kept of a replicate."""
    check_patients(data, "Resampling")
    most = min(MAX_REPLICATES, _MOST_STORED // stored_each)
    if not 2 <= replicates <= most:
        raise InputError(f"Use from 2 to {most:,} replicates for these data; got {replicates:,}.")
    return Draws([(seed, number) for number in range(replicates)], resample, replicates)


def resample(observed: Observed, seed: tuple[int, int]) -> Draw:
    """With replacement, a whole patient at a time."""
    generator = np.random.default_rng(seed)
    copies = observed.copies_drawn(generator)
    rows = np.repeat(np.arange(copies.size), copies)
    return Draw(rows, np.flatnonzero(copies == 0), int(generator.integers(2**31)))


def over_halves(seed: int, replicates: int) -> Draws:
    return Draws([(seed, number) for number in range(replicates)], _halves, replicates)


def _halves(observed: Observed, seed: tuple[int, int]) -> Draw:
    """Of the half that is held out, one row a patient, so that its rows are independent."""
    generator = np.random.default_rng(seed)
    ((first, second),) = FoldPlan(2, seed=int(generator.integers(2**31))).deal(observed)
    if observed.patients is not None and not observed.family.has_stretches(observed.y):
        second = generator.permutation(second)
        second = second[np.unique(observed.patients[second], return_index=True)[1]]
    return Draw(first, second)


def check_patients(data: Dataset, purpose: str) -> None:
    if (count := data.n_patients) < MIN_PATIENTS:
        raise InputError(f"{purpose} needs at least {MIN_PATIENTS} patients; there are {count}.")
