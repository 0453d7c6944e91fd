"""Many paths' held-out errors. Folds are the outer loop, so that paths share a fold's work."""

from collections.abc import Callable, Hashable
from functools import partial
from threading import Lock
from typing import NamedTuple

import numpy as np

from penreg_core.common import Floats, Progress, last_of
from penreg_core.errors import AccuracyError
from penreg_core.models.path import as_far_as_exact, solve_in_any_order
from penreg_core.parallel import is_long
from penreg_core.penalties.penalty import Penalty
from penreg_core.resampling.error_curves import Curve
from penreg_core.resampling.loop import repeat
from penreg_core.resampling.splits import Split, Splits


class Job(NamedTuple):
    penalty: Penalty
    lambdas: Floats
    is_automatic: bool

    @property
    def key(self) -> Hashable:
        """Equal for jobs with the same answer, such as the lasso and the elastic net's end."""
        penalty = self.penalty
        path = penalty.path_key(self.lambdas) if penalty.first_step is penalty else penalty
        return path, self.lambdas.tobytes(), self.is_automatic


def error_curves(splits: Splits, grids: list[list[Job]], progress: Progress) -> list[list[Curve]]:
    """A grid's curves have one length, so that they form a map."""
    splits.lighten()
    jobs = list({job.key: job for grid in grids for job in grid}.values())
    tally = _Tally(splits, jobs, progress)
    first = 0
    for batch in splits.for_paths([job[:2] for job in jobs], lambda _: tally.report()):
        folds = list(enumerate(batch, start=first))
        last_of(repeat(tally.add, folds, splits.cells, 1, shares_memory=True))
        first += len(batch)

    position, curves = {job.key: k for k, job in enumerate(jobs)}, []
    for grid in grids:
        span = [position[job.key] for job in grid]
        size = tally.sizes[:, span].min()
        curves.append(
            [
                Curve(
                    job.penalty,
                    job.lambdas[:size],
                    *_summarise(tally.errors[k][:, :size], splits.shares),
                    float(tally.violations[k][:, :size].max()),
                )
                for k, job in zip(span, grid, strict=True)
            ]
        )
    return curves


class _Tally:
    """For each job, a row for each fold."""

    def __init__(self, splits: Splits, jobs: list[Job], progress: Progress) -> None:
        self.errors, self.violations = (
            [np.empty((splits.count, job.lambdas.size)) for job in jobs] for _ in "ev"
        )
        self.sizes = np.tile([job.lambdas.size for job in jobs], (splits.count, 1))
        # Folds that may run side by side must not depend on which of them ends first.
        self._is_in_turn = not is_long(splits.cells, splits.count)
        self._jobs, self._progress, self._lock, self._done = jobs, progress, Lock(), 0

    def report(self, done: int = 0) -> None:
        with self._lock:
            self._progress(self._done / self.sizes.size)
            self._done += done

    def add(self, task: tuple[int, Callable[[], Split]]) -> None:
        (fold, make), jobs, solution = task, self._jobs, None
        split, sizes = make(), self.sizes[fold]
        if fold and self._is_in_turn:
            sizes[:] = self.sizes[fold - 1]
        for k, (penalty, lambdas, is_automatic) in enumerate(jobs):
            self.report(1)
            if (
                solution
                and penalty.is_also_solved_by(jobs[k - 1].penalty, solution)
                and np.array_equal(lambdas[: sizes[k]], jobs[k - 1].lambdas[: sizes[k - 1]])
            ):
                for found in self.errors, self.violations:
                    found[k][fold] = found[k - 1][fold]
                continue
            solve, solution = partial(solve_in_any_order, split.training, penalty), None
            try:
                solution = as_far_as_exact(solve, lambdas[: sizes[k]], is_automatic)
            except AccuracyError as error:
                error.args = (f"{penalty.label}: {error}",)
                raise
            size = sizes[k] = solution.violation.size
            self.errors[k][fold, :size] = split.error(solution)
            self.violations[k][fold, :size] = solution.violation


def _summarise(errors: Floats, shares: list[Floats]) -> tuple[Floats, Floats]:
    """Repeats are averaged. They reuse the same rows, so they do not shrink the SE."""
    mean, variance, start = np.zeros(errors.shape[1]), np.zeros(errors.shape[1]), 0
    unit = np.abs(errors).max() or 1.0  # squared errors of squares can overflow
    for share in shares:
        repeat = errors[start : start + share.size] / unit
        centre = share @ repeat
        mean += centre
        variance += share @ (repeat - centre) ** 2 / (share.size - 1)
        start += share.size
    return unit * mean / len(shares), unit * np.sqrt(variance / len(shares))
