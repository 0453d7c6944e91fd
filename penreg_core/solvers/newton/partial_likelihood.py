"""Cox's partial likelihood, with Efron's or Breslow's handling of tied times.

Rows arrive sorted from the longest time to the shortest, so a risk set is a prefix. Several
imputed copies of the rows are several strata: a patient is never tied with a copy of themselves.
"""

from typing import NamedTuple

import numpy as np

from penreg_core.common import Floats, Ints
from penreg_core.solvers.compiled import compiled
from penreg_core.solvers.linalg.cholesky import add_multiple
from penreg_core.solvers.newton.likelihoods import Likelihood, weighted_products

_LARGEST_ETA = 60.0


class _Deaths(NamedTuple):
    """One entry for each death, in the order of the rows."""

    row: Ints
    first_tied: Ints  # the first death at the same time
    risk_end: Ints  # the risk set is the rows before this one
    removed: Floats  # the share of the tied deaths that Efron takes out of the risk set
    weight: Floats  # the mean weight of the tied deaths


class _Sums(NamedTuple):
    eta: Floats  # less a shift that keeps its exponential in range
    risk: Floats
    carry: (
        Floats  # converts a sum over the earlier rows to this row's shift; one row if there is none
    )
    expected: Floats  # events, for each row
    denominators: Floats  # for each death


class PartialLikelihood(Likelihood):
    has_intercept = False

    def __init__(
        self, time: Floats, event: Floats, weights: Floats, efron: bool, copies: int = 1
    ) -> None:
        size = time.size // copies
        time, event, self.weights = time[:size], event[:size], weights[:size]
        self.observed, self.copies = self.weights * event, copies
        self.curvature = float(self.observed.sum() * copies)
        self.last_tied = np.searchsorted(-time, -time, side="right") - 1
        row = np.flatnonzero(event)
        _, first, tie, count = np.unique(
            -time[row], return_index=True, return_inverse=True, return_counts=True
        )
        self.tied_weight = np.bincount(tie, self.weights[row])
        self.deaths = _Deaths(
            row,
            first[tie],
            self.last_tied[row] + 1,
            (np.arange(row.size) - first[tie]) / count[tie] * efron,
            (self.tied_weight / count)[tie],
        )

    def _sums(self, eta: Floats) -> _Sums:
        """One row for each stratum of each fit."""
        eta, carry = eta.reshape(-1, self.weights.size), np.ones((1, self.weights.size))
        if max(eta.max(), -eta.min()) > _LARGEST_ETA:
            # Risks would leave floating point's range, so each risk set's highest is the unit.
            shift = np.maximum.accumulate(eta, axis=1, dtype=float)[:, self.last_tied]
            carry = np.ascontiguousarray(np.exp(-np.diff(shift, axis=1, prepend=shift[:, :1])))
            eta = eta - shift
        risk = np.multiply(np.exp(eta), self.weights, order="C")
        return _Sums(eta, risk, carry, *_expected_events(risk, carry, self.deaths))

    def value(self, eta: Floats) -> Floats:
        sums = self._sums(eta)
        by_stratum = np.log(sums.denominators) @ self.deaths.weight - sums.eta @ self.observed
        return by_stratum.reshape(len(eta), -1).sum(axis=1)

    def deviance(self, eta: Floats) -> Floats:
        """Twice the distance from the saturated model's Breslow likelihood."""
        return 2 * (self.value(eta) - self.copies * self.tied_weight @ np.log(self.tied_weight))

    def residual(self, eta: Floats) -> Floats:
        expected = self._sums(eta).expected
        return (
            np.subtract(self.observed, expected, out=expected)
            .reshape(eta.shape)
            .astype(eta.dtype, copy=False)
        )

    def hessians(self, columns: Floats, eta: Floats) -> Floats:
        _, risk, carry, expected, denominators = self._sums(eta)
        products = weighted_products(columns, expected.reshape(eta.shape))
        np.einsum("kii->ki", products)[:] *= 1 + 1e-13  # rounding must not make it indefinite
        strata = np.ascontiguousarray(columns.T, dtype=float).reshape(
            self.copies, self.weights.size, -1
        )
        for k in range(len(risk)):
            means = _risk_set_means(
                strata[k % self.copies],
                risk[k],
                carry[k % len(carry)],
                denominators[k],
                self.deaths,
            )
            products[k // self.copies] -= means.T @ means
        return products


@compiled
def _expected_events(risk: Floats, carry: Floats, deaths: _Deaths) -> tuple[Floats, Floats]:
    n_fits, n_rows = risk.shape
    n_deaths = deaths.row.size
    expected, denominators = np.empty((n_fits, n_rows)), np.empty((n_fits, n_deaths))
    tied = np.empty(n_deaths)
    for k in range(n_fits):
        carried = carry[k % len(carry)]
        for d in range(n_deaths):
            tied[d] = 0.0
            tied[deaths.first_tied[d]] += risk[k, deaths.row[d]]
        at_risk, row = 0.0, 0
        for d in range(n_deaths):
            while row < deaths.risk_end[d]:
                at_risk = at_risk * carried[row] + risk[k, row]
                row += 1
            denominators[k, d] = at_risk - deaths.removed[d] * tied[deaths.first_tied[d]]
        for d in range(n_deaths):  # now the hazard that each tie's own deaths are spared
            tied[d] = 0.0
            tied[deaths.first_tied[d]] += deaths.removed[d] * deaths.weight[d] / denominators[k, d]
        hazard, d = 0.0, n_deaths - 1
        for row in range(n_rows - 1, -1, -1):
            while d >= 0 and deaths.risk_end[d] > row:
                hazard += deaths.weight[d] / denominators[k, d]
                d -= 1
            expected[k, row] = risk[k, row] * hazard
            hazard *= carried[row]
        for d in range(n_deaths):
            row = deaths.row[d]
            expected[k, row] = max(
                expected[k, row] - risk[k, row] * tied[deaths.first_tied[d]], 0.0
            )
    return expected, denominators


@compiled
def _risk_set_means(
    rows: Floats, risk: Floats, carry: Floats, denominators: Floats, deaths: _Deaths
) -> Floats:
    """Each death's risk-weighted mean row, times the root of its weight."""
    n_deaths, width = deaths.row.size, rows.shape[1]
    means, at_risk, tied = np.empty((n_deaths, width)), np.zeros(width), np.zeros(width)
    row = 0
    for d in range(n_deaths):
        while row < deaths.risk_end[d]:
            for j in range(width):
                at_risk[j] = at_risk[j] * carry[row] + risk[row] * rows[row, j]
            row += 1
        if deaths.first_tied[d] == d:
            tied[:] = 0.0
            for other in range(d, n_deaths):
                if deaths.first_tied[other] != d:
                    break
                add_multiple(tied, risk[deaths.row[other]], rows[deaths.row[other]])
        share = np.sqrt(deaths.weight[d]) / denominators[d]
        for j in range(width):
            means[d, j] = share * (at_risk[j] - deaths.removed[d] * tied[j])
    return means
