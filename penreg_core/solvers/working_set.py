"""The one loop that solves sparse paths on the few variables that can matter.

A run of steps is solved on a working set. Every other variable's slope is then checked at every
step of the run, and the path resumes from the first step at which one was missed.
"""

from collections.abc import Callable, Iterable
from typing import NamedTuple

import numpy as np

from penreg_core.common import Bools, Floats, Ints
from penreg_core.solvers.compiled import compiled
from penreg_core.solvers.penalty_terms import NO_GROUPS


class Run(NamedTuple):
    path: int  # several paths advance together
    steps: slice
    working: Ints
    start: Floats  # the working variables, at the step before
    tried: Sparse | None  # the first few steps, on a working set that lacked some variables


class Sparse(NamedTuple):
    """A path's coefficients on the variables that it ever uses. It may have ended early."""

    support: Ints
    coef: Floats

    def dense(self, width: int) -> Floats:
        coef = np.zeros((len(self.coef), width))
        coef[:, self.support] = self.coef
        return coef


# For each run: its coefficients, for as many steps as could be solved, and every variable's slope.
Solve = Callable[[list[Run]], Iterable[tuple[Floats, Floats]]]


def working_set_paths(
    solve: Solve,
    starts: Floats,
    slopes: Floats,
    kinks: Floats,
    l1: Floats,
    tolerance: Floats,
    length: int,
    n_extra: Callable[[int], int],
    groups: Ints = NO_GROUPS,
) -> list[Sparse]:
    """`starts`, their `slopes`, and `kinks` have a row for each path.

    A variable enters once its slope passes l1 times its kink: zero if it is free, and infinite if
    it is pinned. `n_extra` says how many to take along beside so many that are in use.
    """
    paths = [
        _Path(start, np.abs(slope), own, n_extra, groups)
        for start, slope, own in zip(starts, slopes, kinks, strict=True)
    ]
    while runs := [
        path.next_run(number, length, l1.size)
        for number, path in enumerate(paths)
        if path.done < l1.size and not path.has_failed
    ]:
        for run, (coef, found) in zip(runs, solve(runs), strict=True):
            paths[run.path].review(run, coef, found, l1[run.steps], tolerance[run.steps])
    return [path.result() for path in paths]


class _Path:
    def __init__(
        self,
        start: Floats,
        slopes: Floats,
        kinks: Floats,
        n_extra: Callable[[int], int],
        groups: Ints,
    ) -> None:
        self.start, self.kinks, self.n_extra, self.groups = start.copy(), kinks, n_extra, groups
        self.per_kink, self.free = 1 / np.maximum(kinks, 1e-30), np.flatnonzero(kinks == 0)
        self.score, self.kept = slopes * self.per_kink, np.flatnonzero(start)
        self.done, self.has_failed, self.n_missed = 0, False, 0
        self.accepted: list[Sparse] = []
        self.tried: Sparse | None = None

    def next_run(self, number: int, length: int, n_steps: int) -> Run:
        score, n_kept = self.score, int(np.count_nonzero(self.kinks[self.kept]))
        score[self.kept] = score[self.free] = np.inf
        cut = max(score.size - self.free.size - n_kept - self.n_extra(n_kept) - self.n_missed, 0)
        # Ties come along, so that of two identical columns the first is always on offer.
        lowest = np.partition(score, cut)[cut]
        is_chosen = score >= max(lowest * (1 - 1e-6), 1e-300)
        is_chosen[np.argmax(score)] = True
        working = whole_groups(self.groups, is_chosen)
        steps = slice(self.done, min(self.done + length, n_steps))
        return Run(number, steps, working, self.start[working], self.tried)

    def review(self, run: Run, coef: Floats, slopes: Floats, l1: Floats, tolerance: Floats) -> None:
        outside = self.kinks.copy()
        outside[run.working] = np.inf
        passed, n_missed = _count_passing(slopes[: len(coef)], outside, l1, tolerance)
        self.done, self.n_missed = self.done + passed, min(n_missed, run.working.size)
        if passed:
            self.accepted.append(Sparse(run.working, coef[:passed]))
            self.start[run.working] = coef[passed - 1]
        self.has_failed = passed == len(coef) < l1.size
        self.tried = Sparse(run.working, coef[passed:]) if passed < len(coef) else None
        if self.tried:
            self.kept = run.working[coef[passed - 1 :].any(axis=0)] if passed else run.working
            missed, last = (np.abs(slopes[k]) / max(l1[k], 1e-30) for k in (passed, len(coef) - 1))
            self.score = np.maximum(missed, last) * self.per_kink
        elif passed:
            self.kept = run.working[coef[-1] != 0]
            now, before = (np.abs(slopes[k]) / max(l1[k], 1e-30) for k in (passed - 1, 0))
            self.score = np.maximum(now, 1.6 * now - 0.6 * before) * self.per_kink

    def result(self) -> Sparse:
        used = [part.support[part.coef.any(axis=0)] for part in self.accepted]
        support = np.unique(np.concatenate([self.free, *used]))
        coef, done = np.zeros((self.done, support.size)), 0
        for own, part in zip(used, self.accepted, strict=True):
            steps, done = slice(done, done + len(part.coef)), done + len(part.coef)
            coef[steps, np.searchsorted(support, own)] = part.coef[:, part.coef.any(axis=0)]
        return Sparse(support, coef)


def whole_groups(groups: Ints, is_chosen: Bools) -> Ints:
    if groups.size:
        is_chosen = np.repeat(np.logical_or.reduceat(is_chosen, groups[:-1]), np.diff(groups))
    return np.flatnonzero(is_chosen)


@compiled
def _count_passing(slopes: Floats, kinks: Floats, l1: Floats, tolerance: Floats) -> tuple[int, int]:
    """How many leading steps have no variable that should enter, and how many the next has."""
    for step in range(len(slopes)):
        missed = 0
        for j in range(kinks.size):
            missed += abs(slopes[step, j]) - l1[step] * kinks[j] > tolerance[step]
        if missed:
            return step, missed
    return len(slopes), 0
