"""Fill in missing predictors: with their means, or by a Markov chain of conditional draws."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from scipy.linalg.lapack import dposv

from penreg_core.common import Floats, Ints

BURN_IN, THINNING = 10, 3
MOST_HELPERS = 25
MOST_INCOMPLETE = 100
_DONORS_EACH_SIDE = 3
_RIDGE = 1e-5
_SWEEPS = 25

Block = tuple[slice, bool]  # a predictor's columns, and whether they are a category's indicators


def observed_means(X: Floats, weights: Floats | None) -> Floats:
    """Zero for a column with nothing observed, which then stays constant."""
    weights = np.ones(len(X)) if weights is None else weights
    means = weights @ X / weights.sum()
    gappy = np.flatnonzero(np.isnan(means))
    values = X[:, gappy]
    known = ~np.isnan(values)
    # Summing differences from a real value keeps a constant column exactly constant.
    origin = np.nan_to_num(values[known.argmax(axis=0), np.arange(gappy.size)])
    total = weights @ np.where(known, values - origin, 0.0)
    means[gappy] = origin + total / np.maximum(weights @ known, np.finfo(float).tiny)
    return means


@dataclass(frozen=True)
class MeanFill:
    """A missing category gets each level's share, so no level is favoured."""

    means: Floats

    def __call__(self, X: Floats) -> Floats:
        return np.where(np.isnan(X), self.means, X)


class _Regression(NamedTuple):
    span: slice
    helpers: Ints
    slopes: Floats  # on centred columns


@dataclass(frozen=True)
class ConditionalFill:
    """For new rows: each gap's expected value given the row's other predictors."""

    means: Floats
    regressions: list[_Regression]

    def __call__(self, X: Floats) -> Floats:
        missing = np.isnan(X)
        centred = np.where(missing, 0.0, X - self.means)
        gaps = [np.flatnonzero(missing[:, each.span.start]) for each in self.regressions]
        for _ in range(_SWEEPS):
            for (span, helpers, slopes), rows in zip(self.regressions, gaps, strict=True):
                if rows.size:
                    centred[rows, span] = centred[rows[:, None], helpers] @ slopes
        return np.where(missing, centred + self.means, X)


def impute_by_chain(
    X: Floats,
    y: Floats,
    weights: Floats | None,
    means: Floats,
    blocks: list[Block],
    copies: int,
    seed: int,
) -> tuple[Floats, ConditionalFill]:
    """Return completed copies of the training rows, stacked, and how to fill in new rows.

    Each incomplete predictor is drawn in turn given the others and the outcome; without the
    outcome, imputation would pull its coefficient towards zero.
    """
    generator = np.random.default_rng(seed)
    weights = np.ones(len(X)) if weights is None else weights
    missing = np.isnan(X)
    n_features = X.shape[1]
    stacked = np.empty((copies, *X.shape))
    current = MeanFill(means)(X)
    # One column a row, for quick gathering: centred predictors, the centred outcome, and ones.
    centred = np.column_stack([current - means, y - weights @ y / weights.sum(), np.ones(len(X))])
    state, rest = np.ascontiguousarray(centred.T), np.arange(n_features, centred.shape[1])
    gaps = [missing[:, span.start] for span, _ in blocks]
    helpers = [
        _helpers(centred[:, :n_features], span, int((~gap).sum()))
        for (span, _), gap in zip(blocks, gaps, strict=True)
    ]
    draws = [
        (span, is_category, np.flatnonzero(gap), np.flatnonzero(~gap), np.append(chosen, rest))
        for (span, is_category), gap, chosen in zip(blocks, gaps, helpers, strict=True)
        if gap.any() and not gap.all()
    ]

    for copy in range(copies):
        for _ in range(THINNING if copy else BURN_IN):
            for span, is_category, absent, present, given in draws:
                # The Bayesian bootstrap carries the uncertainty of the regression itself.
                resampled = np.zeros(len(X))
                resampled[present] = generator.exponential(size=present.size)
                design = state[given]
                expected = _regress(design, state[span], resampled * weights).T @ design
                if is_category:
                    drawn = _draw_level(expected.T[absent] + means[span], generator)
                else:
                    donors = _match(expected[0][present], expected[0][absent], generator)
                    drawn = current[present[donors], span]
                current[absent, span] = drawn
                state[span, absent] = (drawn - means[span]).T
        stacked[copy] = current

    filled, tiled = stacked.reshape(-1, n_features), np.tile(weights, copies)
    means = tiled @ filled / tiled.sum()
    state = (filled - means).T
    regressions = [
        _Regression(span, chosen, _regress(state[chosen], state[span], tiled))
        for (span, _), chosen in zip(blocks, helpers, strict=True)
    ]
    return filled, ConditionalFill(means, regressions)


def _helpers(centred: Floats, span: slice, n_observed: int) -> Ints:
    """The other columns that are most correlated with a predictor, as many as its rows support."""
    length = np.sqrt(np.einsum("ij,ij->j", centred, centred))
    varies = np.ptp(centred, axis=0) > 0
    length[~varies] = np.inf
    strength = (np.abs(centred[:, span].T @ centred) / np.outer(length[span], length)).max(axis=0)
    varies[span] = False
    ranked = np.argsort(-strength.round(9), kind="stable")
    return np.sort(ranked[varies[ranked]][: min(MOST_HELPERS, n_observed // 5)])


def _regress(design: Floats, response: Floats, weights: Floats) -> Floats:
    """Weighted least squares on columns given as rows, with a trace of ridge against dependence."""
    weighted = design * weights
    products = weighted @ design.T
    diagonal = products.reshape(-1)[:: len(design) + 1]
    diagonal += _RIDGE * diagonal + (diagonal == 0)
    slopes = weighted @ response.T
    return dposv(products, slopes)[1] if slopes.size else slopes


def _match(observed: Floats, wanted: Floats, generator: np.random.Generator) -> Ints:
    """Predictive mean matching: a random donor among those with the nearest expected values."""
    jitter = 1e-7 * (observed.max() - observed.min() or 1.0)  # so that tied donors take turns
    observed = observed + jitter * generator.random(observed.size)
    order = observed.argsort()
    rank = observed[order].searchsorted(wanted + jitter * generator.random(wanted.size))
    window = min(2 * _DONORS_EACH_SIDE, observed.size)
    first = np.minimum(np.maximum(rank - _DONORS_EACH_SIDE, 0), observed.size - window)
    return order[first + generator.integers(window, size=wanted.size)]


def _draw_level(shares: Floats, generator: np.random.Generator) -> Floats:
    """Indicators of a level drawn with the predicted probabilities, the reference's included."""
    chances = np.maximum(np.column_stack([1 - shares.sum(axis=1), shares]), 0.0).cumsum(axis=1)
    level = (chances < generator.random((len(shares), 1)) * chances[:, -1:]).sum(axis=1)
    return (level[:, None] == np.arange(1, chances.shape[1])).astype(float)
