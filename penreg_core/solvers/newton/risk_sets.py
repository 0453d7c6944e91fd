"""Who is at risk at each event, and the one place where tied events take their turns.

A row is at risk within its stratum from just after its start until its stop. Arrays here have a
row for each row of data, or for each death, and a column for each fit or else one for all.
"""

from copy import copy

import numpy as np

from penreg_core.common import Floats, Ints
from penreg_core.solvers.compiled import compiled, compiled_leaf

_LARGEST_ETA = 60.0
# For each time of death, from the last to the first: where its deaths begin and end, the rows that
# then join the risk set, and those that leave it because they have not yet entered.
_DEATHS, _JOINING, _LEAVING = 0, 2, 4


class RiskSets:
    def __init__(
        self,
        stop: Floats,
        event: Floats,
        weights: Floats,
        is_efron: bool,
        start: Floats | None = None,
        strata: Ints | None = None,
    ) -> None:
        keys = -np.array([stop] if start is None else [stop, start])
        if strata is not None:
            ranks = np.unique(keys, return_inverse=True)[1].reshape(keys.shape)
            keys = ranks + strata * (ranks.max() + 1)
        self._orders = np.argsort(keys, kind="stable")
        by_stop = self._orders[0]
        self.deaths = by_stop[event[by_stop] > 0]
        moments = keys[0, self.deaths]
        is_first = np.diff(moments, prepend=-np.inf) > 0
        self._first, self._tie = np.flatnonzero(is_first), np.cumsum(is_first) - 1

        self._ties = np.zeros((self._first.size, 6), dtype=np.intp)
        self._ties[:, _DEATHS] = self._first
        self._ties[:, _DEATHS + 1] = np.append(self._first[1:], self.deaths.size)
        labels = np.zeros(stop.size) if strata is None else strata[by_stop]
        self._stratum_starts = np.flatnonzero(np.diff(labels)) + 1
        for column, key, order in zip((_JOINING, _LEAVING), keys, self._orders, strict=False):
            ends = np.searchsorted(key[order], moments[is_first], side="right")
            self._ties[:, column + 1] = ends
            opening = np.searchsorted(labels, labels[self._ties[:, _JOINING + 1] - 1])
            self._ties[:, column] = np.maximum(np.append(0, ends[:-1]), opening)
        # What is left of a running sum at the next time of death: nothing, in another stratum.
        self._carry = (self._ties[:, _JOINING] > opening)[:, None].astype(float)

        self._is_efron = is_efron
        self._weigh(weights)

    def reweighted(self, weights: Floats) -> RiskSets:
        other = copy(self)
        other._weigh(weights)
        return other

    def of_fits(self, fits: Ints | slice) -> RiskSets:
        """Under only some of the columns of weights."""
        if self.weights.shape[1] == 1:
            return self
        other = copy(self)
        for name in ("weights", "mass", "tied_weight", "_removed"):
            setattr(other, name, np.ascontiguousarray(getattr(self, name)[:, fits]))
        return other

    def _weigh(self, weights: Floats) -> None:
        """Efron's deaths leave one by one, each with their mean weight. Zero weight is no death."""
        self.weights = np.ascontiguousarray(weights)
        present = weights[self.deaths] > 0
        earlier = np.cumsum(present, axis=0) - present
        share = present / np.maximum(self.over_ties(present * 1.0), 1.0)
        turn = earlier - earlier[self._first][self._tie]
        self._removed = np.ascontiguousarray(turn * share * self._is_efron)
        self.tied_weight = self.over_ties(weights[self.deaths])
        self.mass = share * self.tied_weight

    def over_ties(self, values: Floats) -> Floats:
        """For each death, the sum over all the deaths at its time."""
        return np.add.reduceat(values, self._first)[self._tie]

    def within_range(self, eta: Floats) -> tuple[Floats, Floats | None]:
        """η less shifts that keep its exponential finite, and the `carry` that undoes them."""
        if max(eta.max(), -eta.min()) <= _LARGEST_ETA:
            return eta, None
        if len(self._orders) > 1:  # a row must leave in the unit in which it joined
            return eta - eta.max(axis=0), None
        by_stop, ends = self._orders[0], self._ties[:, _JOINING + 1]
        strata = np.split(eta[by_stop].astype(float), self._stratum_starts)
        highest = np.concatenate([np.maximum.accumulate(each) for each in strata])[ends - 1]
        shift = np.empty(eta.shape)
        shift[by_stop] = highest[np.searchsorted(ends[:-1], np.arange(len(eta)), side="right")]
        rise = np.diff(highest, axis=0, prepend=highest[:1]).clip(0)
        return np.minimum(eta - shift, 0.0), self._carry * np.exp(-rise)

    def sums(self, values: Floats, factors: Floats, carry: Floats | None = None) -> Floats:
        """For each death, the sum of factors × values over its risk set."""
        return _sums(
            np.ascontiguousarray(values, dtype=float),
            np.ascontiguousarray(factors, dtype=float),
            *self._layout(carry),
        )

    def spread(self, values: Floats, carry: Floats | None = None) -> Floats:
        """The transpose: for each row, the sum over the deaths at which it is at risk."""
        return _spread(np.ascontiguousarray(values), *self._layout(carry))

    def _layout(self, carry: Floats | None) -> tuple[Floats, Floats, Ints, Ints, Ints]:
        carry = self._carry if carry is None else np.ascontiguousarray(carry)
        return carry, self._removed, self._ties, self._orders, self.deaths


@compiled_leaf
def _add(total: Floats, sign: float, factors: Floats, values: Floats) -> None:
    if factors.size == 1:
        for k in range(total.size):
            total[k] += sign * factors[0] * values[k]
    else:
        for k in range(total.size):
            total[k] += sign * factors[k] * values[k]


@compiled_leaf
def _carry_over(total: Floats, carry: Floats) -> None:
    if carry.size > 1 or carry[0] != 1.0:
        for k in range(total.size):
            total[k] *= carry[k % carry.size]


@compiled
def _sums(
    values: Floats,
    factors: Floats,
    carry: Floats,
    removed: Floats,
    ties: Ints,
    orders: Ints,
    deaths: Ints,
) -> Floats:
    width = values.shape[1]
    found, running, tied = np.empty((deaths.size, width)), np.zeros(width), np.empty(width)
    for t in range(len(ties)):
        _carry_over(running, carry[t])
        for i in range(ties[t, _JOINING], ties[t, _JOINING + 1]):
            _add(running, 1.0, factors[orders[0, i]], values[orders[0, i]])
        for i in range(ties[t, _LEAVING], ties[t, _LEAVING + 1]):
            _add(running, -1.0, factors[orders[1, i]], values[orders[1, i]])
        first, end = ties[t, _DEATHS], ties[t, _DEATHS + 1]
        for d in range(first, end):
            for k in range(width):
                found[d, k] = running[k]
        if end > first + 1:
            tied[:] = 0.0
            for d in range(first, end):
                _add(tied, 1.0, factors[deaths[d]], values[deaths[d]])
            for d in range(first + 1, end):
                _add(found[d], -1.0, removed[d], tied)
    return found


@compiled
def _spread(
    values: Floats, carry: Floats, removed: Floats, ties: Ints, orders: Ints, deaths: Ints
) -> Floats:
    width = values.shape[1]
    found, running, spared = np.zeros((orders.shape[1], width)), np.zeros(width), np.empty(width)
    for t in range(len(ties) - 1, -1, -1):
        first, end = ties[t, _DEATHS], ties[t, _DEATHS + 1]
        for d in range(first, end):
            for k in range(width):
                running[k] += values[d, k]
        for side in range(len(orders)):
            for i in range(ties[t, _JOINING + 2 * side], ties[t, _JOINING + 2 * side + 1]):
                row = orders[side, i]
                for k in range(width):
                    found[row, k] += (1 - 2 * side) * running[k]
        if end > first + 1:
            spared[:] = 0.0
            for d in range(first + 1, end):
                _add(spared, 1.0, removed[d], values[d])
            for d in range(first, end):
                for k in range(width):
                    found[deaths[d], k] -= spared[k]
        _carry_over(running, carry[t])
    return found
