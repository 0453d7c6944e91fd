"""Whole procedures, trained again from the start on each draw of the patients."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np

from penreg_core.common import Progress, no_progress
from penreg_core.errors import InputError
from penreg_core.outcomes.family import Observed
from penreg_core.problems.dataset import Dataset
from penreg_core.resampling.draws import Draw, Draws
from penreg_core.resampling.loop import repeat
from penreg_core.resampling.procedure import Procedure, Trained, train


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
