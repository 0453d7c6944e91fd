"""The proportional-odds likelihood, as a logistic one on stacked rows.

With a and b the log odds of reaching a patient's grade and of passing it,

    −log(logistic(a) − logistic(b)) = log(1 + e⁻ᵃ) + log(1 + eᵇ) − log(1 − e^−(a − b)).

The first two parts are a yes and a no. The gap a − b is a difference of intercepts, so the third
part takes one more position for each middle grade, in which every predictor is zero.
"""

from typing import Self

import numpy as np

from penreg_core.common import Floats, Ints
from penreg_core.solvers.compiled import compiled
from penreg_core.solvers.newton.likelihoods import NEVER, Likelihood, Logistic


@compiled
def gap_terms(gaps: Floats, masses: Floats) -> Floats:
    """−mass · log(1 − e^−gap), minus its slope, and its curvature.

    No optimum has a gap below half its grade's mass. There the function goes on as a parabola, so
    that a Newton step which crosses two intercepts can be taken back.
    """
    found = np.empty((3, *gaps.shape))
    for k, j in np.ndindex(gaps.shape):
        mass = masses[k % len(masses), j]
        within = min(max(gaps[k, j], mass / 2, 1e-12), 300.0)
        beyond, growth = min(gaps[k, j] - within, 0.0), np.expm1(within)
        pull, bend = mass / growth, mass / growth * (1 + 1 / growth)
        found[0, k, j] = mass * np.log1p(1 / growth) - beyond * (pull - beyond * bend / 2)
        found[1, k, j], found[2, k, j] = pull - beyond * bend, bend
    return found


class CumulativeLogit(Likelihood):
    """`weights` are by position: a patient's is split between their one or two."""

    sources: Ints

    def __init__(self, grades: Ints, weights: Floats, n_grades: int) -> None:
        present, rank = np.unique(grades, return_inverse=True)
        self.n_intercepts = last = present.size - 1
        reached, missed = np.flatnonzero(rank > 0), np.flatnonzero(rank < last)
        rows = np.append(reached, missed)
        self.sources, self._gaps = np.append(rows, np.full(last - 1, -1)), slice(rows.size, None)
        self._cuts = np.append(rank[reached] - 1, rank[missed])
        self._is_middle = (rank[rows, None] == np.arange(1, last)).astype(float)
        padding = np.zeros(last - 1)
        self._copies = np.append(1 + self._is_middle.sum(axis=1), padding)
        self._first_present = np.searchsorted(present, np.arange(1, n_grades))

        shares = np.append(weights[rows] / self._copies[: rows.size], padding)
        self._logistic = Logistic((np.arange(shares.size) < reached.size).astype(float), shares)
        self._weigh(shares[None])
        masses = np.bincount(rank, weights)
        self.null_intercept = np.log(np.cumsum(masses[::-1])[-2::-1] / np.cumsum(masses)[:-1])
        self.curvature = float(1 - np.sum(masses**3)) / 3

    def _weigh(self, shares: Floats) -> None:
        self.weights, self._logistic = shares, self._logistic.reweighted(shares * self._copies)
        self._masses = shares[:, : self._cuts.size] @ self._is_middle

    def reweighted(self, weights: Floats) -> Self:
        other = super().reweighted(weights)
        other._weigh(weights)
        return other

    def intercept_columns(self, n_rows: int) -> Floats:
        units = np.eye(self.n_intercepts)
        return np.hstack([units[:, self._cuts], -np.diff(units)])

    def full_intercepts(self, intercepts: Floats) -> Floats:
        """A grade that is absent has no chance."""
        above, below = intercepts[:, :1].clip(min=0) - NEVER, intercepts[:, -1:].clip(max=0) + NEVER
        return np.hstack([above, intercepts, below])[:, self._first_present]

    def _gap_terms(self, eta: Floats) -> Floats:
        return gap_terms(eta[:, self._gaps].astype(float, order="C"), self._masses)

    def value(self, eta: Floats) -> Floats:
        return self._logistic.value(eta) + self._gap_terms(eta)[0].sum(axis=1)

    def residual(self, eta: Floats) -> Floats:
        found = self._logistic.residual(eta)
        found[:, self._gaps] = self._gap_terms(eta)[1]
        return found

    def curvatures(self, eta: Floats) -> Floats:
        found = self._logistic.curvatures(eta)
        found[:, self._gaps] = self._gap_terms(eta)[2]
        return found
