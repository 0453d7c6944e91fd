"""First guesses at many folds' paths, found together."""

from collections.abc import Sequence
from itertools import cycle
from typing import Any

import numpy as np

from penreg_core.common import Floats, Ints, Progress
from penreg_core.penalties.penalty import Penalty
from penreg_core.problems.dataset import Dataset
from penreg_core.problems.program import Variables
from penreg_core.problems.standardise import Standardised
from penreg_core.solvers.least_squares.whole_path import from_the_top, with_stepping_stones
from penreg_core.solvers.newton.lanes import FoldSet, weights_without
from penreg_core.solvers.newton.lockstep import in_lockstep, suits_lockstep
from penreg_core.solvers.penalty_terms import LOWER, UPPER, Shape, with_free
from penreg_core.solvers.working_set import Sparse

MOST_TOGETHER = 12


def can_go_together(whole: Standardised, data: Dataset) -> bool:
    """Whether each fold's columns are the whole's, with another scale and other means in gaps."""
    is_plain = not data.expansion and (not data.preparation or data.preparation.only_fills_means)
    has_limits = data.constraints is not None and data.constraints.low.size > 0
    return is_plain and not (whole.is_quadratic or has_limits)


def has_every_level(data: Dataset, folds: Sequence[Ints]) -> bool:
    """A fold that lacks a grade has fewer intercepts than the others."""
    if not data.family.margins(data.observed):
        return True
    is_used, levels = data.row_weights > 0, data.y.astype(np.intp)
    counts = np.bincount(levels, is_used)
    return all(
        ((np.bincount(levels[rows], is_used[rows], counts.size) < counts) | (counts == 0)).all()
        for rows in folds
    )


def fold_set(whole: Standardised, data: Dataset, held_out: Sequence[Ints]) -> FoldSet:
    """`data` still has its gaps."""
    smooth, is_used = whole.smooth, data.row_weights > 0
    position, columns = np.cumsum(is_used) - 1, smooth.predictors
    held_out = [position[rows[is_used[rows]]] for rows in held_out]

    partner, known = np.zeros(len(smooth.columns), dtype=np.intp), np.ones((1, is_used.sum()))
    if data.preparation:
        gappy = np.flatnonzero(np.isnan(data.row_weights @ data.X))
        partner[gappy] = 1 + np.arange(gappy.size)
        known = np.vstack([known, ~np.isnan(data.X[:, gappy][is_used].T)])
    if (sources := smooth.likelihood.sources) is not None:
        held_out = [np.flatnonzero(np.isin(sources, rows)) for rows in held_out]
        known = known.take(sources, axis=1) * (sources >= 0)
    weights = weights_without(smooth.weights, held_out)
    # A gap holds the mean of all the rows, which is zero here.
    shares = (weights @ known.T)[:, partner[: len(columns)]]
    is_seen = shares > 0
    means = weights @ columns.T / np.where(is_seen, shares, np.inf)
    squares = np.hstack([weights @ np.square(part).T for part in np.array_split(columns, 8)])
    variances = squares - means**2 * shares
    scale, shift = np.ones((len(weights), partner.size)), np.zeros((len(weights), partner.size))
    varies = is_seen & (variances > 1e-12 * squares)
    scale[:, : len(columns)] = varies / np.sqrt(np.maximum(variances, 1e-300))
    shift[:, : len(columns)] = -means * scale[:, : len(columns)]
    return FoldSet(smooth.likelihood, smooth.columns, held_out, scale, shift, known, partner)


def learn(penalty: Penalty, training: Standardised) -> Floats | Variables:
    """What a penalty takes from a fold's own rows."""
    return penalty.factors(training) if penalty.is_separable else penalty.variables(training, None)


def guess_together(
    folds: FoldSet,
    whole: Standardised,
    penalty: Penalty,
    lambdas: Floats,
    learnt: Sequence[Any],
    progress: Progress,
) -> list[Sparse] | None:
    """`learnt` is `learn`'s for each fold, or for all. None if that would be no quicker."""
    n_terms, shape, limits = whole.inverse_sd.size, penalty.shape, whole.data.constraints
    is_wide = not shape.l1 and n_terms > 1.5 * folds.columns.shape[1]
    if (
        is_wide
        or lambdas[-1] == 0
        or not suits_lockstep(folds, shape.l1 > 0, not penalty.is_separable)
    ):
        return None
    program, turns = penalty.program(whole), None
    steps, wanted = with_stepping_stones(lambdas, program.entry_lambda or lambdas[0])
    if shape.concavity:
        steps, wanted = from_the_top(lambdas, program.entry_lambda)
    scales, groups = folds.scale[:, :n_terms], program.variables.groups
    if penalty.is_separable:
        terms = [_terms(whole, shape, *each) for each in zip(scales, cycle(learnt))]
    elif (
        limits
        or groups[-1:].tolist() != [n_terms]
        or any(not np.array_equal(each.groups, groups) for each in learnt)
    ):
        return None
    else:
        terms = [each.terms for each in learnt[: len(scales)]]
        if program.variables.push:
            turns = np.tile(np.eye(len(folds.columns)), (len(scales), 1, 1))
            for turn, each in zip(turns, learnt, strict=False):
                turn[:n_terms, :n_terms] = each.push(np.eye(n_terms))
    likelihood = folds.likelihood
    every = np.array([with_free(each, likelihood.n_intercepts) for each in terms])
    every = np.repeat(every, likelihood.n_classes, axis=2)
    paths = in_lockstep(folds, program.problem, every, steps, program.start, turns, progress)
    kept = np.arange(steps.size)[wanted]
    return [path._replace(coef=path.coef[kept[kept < len(path.coef)]]) for path in paths]


def _terms(whole: Standardised, shape: Shape, scale: Floats, factors: Floats) -> Floats:
    terms = shape.terms(np.where(scale > 0, factors, np.inf))
    if limits := whole.data.constraints:
        bounds = limits.per_sd(scale * whole.inverse_sd)
        terms[LOWER] = np.maximum(terms[LOWER], bounds.lower)
        terms[UPPER] = np.minimum(terms[UPPER], bounds.upper)
    return terms
