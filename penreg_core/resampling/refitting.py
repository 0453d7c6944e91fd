"""Whole procedures, trained again from the start on each draw of the patients."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np

from penreg_core.common import Ints, Progress, no_progress
from penreg_core.errors import InputError
from penreg_core.outcomes.family import Observed
from penreg_core.problems.dataset import Dataset
from penreg_core.resampling.cross_validation import CV_RULES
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
    if draw.seed is not None:
        procedures = [each.with_seed(draw.seed) for each in procedures]
    return read(data, draw, train(procedures, _sample(data, draw.training, procedures)))


def _sample(data: Dataset, training: Ints, procedures: Sequence[Procedure]) -> Dataset:
    """A row's copies share a fold. Where nothing counts rows, they are one row with a weight."""
    rows, copies = np.unique(training, return_counts=True)
    if rows.size == training.size:
        return data.take(rows)
    counts_rows = (
        rows.size <= 2 * len(data.names)  # the grid of λ depends on which is the larger
        or (data.preparation and not data.preparation.only_fills_means)
        or any(
            each.rule not in CV_RULES or each.penalty.dataset(data).expansion for each in procedures
        )
    )
    if not (counts_rows or data.family.is_linear):
        return replace(data.take(rows), weights=data.row_weights[rows] * copies)
    sample = data.take(training)
    return replace(sample, patients=training) if data.patients is None else sample
