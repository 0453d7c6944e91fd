"""Who is at risk at each event, and the one place where tied events take their turns.

A row is at risk within its stratum from just after its start until its stop. Going back in time,
rows join and leave a running sum: those are the *moves*. Arrays here have a row for each fit, or
else one for all, and a column for each row of data or for each death.
"""

from copy import copy

import numpy as np

from penreg_core.common import Floats, Ints
from penreg_core.solvers.compiled import compiled
from penreg_core.solvers.newton.spans import Spans

LARGEST_ETA = 60.0
_WIDEST_ETA = 14.0  # from which rows that leave a running sum take too many of its digits along
_BY_SPANS = np.empty((1, 0))  # in place of a carry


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
        keys = -(stop if start is None else np.append(stop, start))
        if strata is not None:
            ranks = np.unique(keys, return_inverse=True)[1]
            keys = ranks + np.resize(strata, keys.size) * (ranks.max() + 1)
        order = np.argsort(keys, kind="stable")
        rows, self._signs = order % stop.size, np.where(order < stop.size, 1.0, -1.0)
        self.deaths = rows[(event[rows] > 0) & (order < stop.size)]
        moments = keys[self.deaths]
        is_first = np.diff(moments, prepend=-np.inf) > 0
        self._first, self._tie = np.flatnonzero(is_first), np.cumsum(is_first) - 1
        last_move = np.searchsorted(keys[order], moments, side="right") - 1
        # Unsigned, so that the kernels need not test for a negative index.
        self._indices: tuple[np.ndarray, ...] = tuple(
            each.astype(np.uintp) for each in (rows, last_move, self.deaths, self._tie)
        )
        # What is left of the running sum at each move: nothing, in another stratum.
        self._carry = np.ones((1, rows.size))
        if strata is not None:
            self._carry[0, 1:] = np.diff(strata[rows]) == 0
        self._has_turns = is_efron and self._first.size < self.deaths.size
        self._has_entry, self._spans = start is not None, list[Spans]()  # made once, if needed
        self._weigh(weights)

    def reweighted(self, weights: Floats) -> RiskSets:
        other = copy(self)
        other._weigh(weights)
        return other

    def of_fits(self, fits: Ints | slice) -> RiskSets:
        """Under only some of the rows of weights."""
        if len(self.weights) == 1:
            return self
        other = copy(self)
        for name in ("weights", "mass", "tied_weight", "_removed"):
            setattr(other, name, getattr(self, name)[fits])
        return other

    def _weigh(self, weights: Floats) -> None:
        """Efron's deaths leave one by one, each with their mean weight. Zero weight is no death."""
        self.weights = np.ascontiguousarray(weights)
        self.mass = self.weights.take(self.deaths, axis=1)
        self.tied_weight, self._removed = self.over_ties(self.mass), np.empty((len(weights), 0))
        if self._has_turns:
            present = self.mass > 0
            earlier = np.cumsum(present, axis=1) - present
            share = present / np.maximum(self.over_ties(present.astype(float)), 1.0)
            self._removed = (earlier - earlier.take(self._first[self._tie], axis=1)) * share
            self.mass = share * self.tied_weight

    def over_ties(self, values: Floats) -> Floats:
        """For each death, the sum over all the deaths at its time."""
        if self._first.size == self.deaths.size:
            return values
        return np.add.reduceat(values, self._first, axis=1).take(self._tie, axis=1)

    def within_range(self, eta: Floats) -> tuple[Floats, Floats | None]:
        """η less shifts that keep its exponential finite, and the `carry` that undoes them."""
        if self._has_entry:
            eta = eta - eta.max(axis=1, keepdims=True)
            return eta, _BY_SPANS if eta.min() < -_WIDEST_ETA else None
        if max(eta.max(), -eta.min()) <= LARGEST_ETA:
            return eta, None
        rows = self._indices[0]
        strata = np.split(eta[:, rows], np.flatnonzero(self._carry[0] == 0), axis=1)
        highest = np.hstack([np.maximum.accumulate(each, axis=1) for each in strata])
        # Rows that die together need one unit.
        last_move = self._indices[1].astype(np.intp)
        next_death = np.searchsorted(last_move, np.arange(rows.size))
        highest = highest[:, np.append(last_move, rows.size - 1)[next_death]]
        shift = np.empty(eta.shape)
        shift[:, rows] = highest
        rise = np.diff(highest, prepend=highest[:, :1]).clip(0)
        return np.minimum(eta - shift, 0.0), np.ascontiguousarray(self._carry * np.exp(-rise))

    def sums(self, values: Floats, factors: Floats, carry: Floats | None = None) -> Floats:
        """For each death, the sum of factors × values over its risk set."""
        values, factors = (np.ascontiguousarray(each, dtype=float) for each in (values, factors))
        found = _sums(values, factors, *self._layout(carry), *self._indices)
        if carry is not None and not carry.size:
            found += self._by_spans().at_positions(values * factors)
        return found

    def spread(self, values: Floats, carry: Floats | None = None) -> Floats:
        """The transpose: for each row, the sum over the deaths at which it is at risk."""
        size = self.weights.shape[1]
        found = _spread(np.ascontiguousarray(values), size, *self._layout(carry), *self._indices)
        if carry is not None and not carry.size:
            found += self._by_spans().over_spans(values)
        return found

    def _by_spans(self) -> Spans:
        if not self._spans:
            rows, last_move = (each.astype(np.intp) for each in self._indices[:2])
            ends = np.empty((2, rows.size // 2), dtype=np.intp)
            ends[(self._signs < 0) * 1, rows] = np.searchsorted(last_move, np.arange(rows.size))
            self._spans.append(Spans(ends[0], ends[1], last_move.size))
        return self._spans[0]

    def _layout(self, carry: Floats | None) -> tuple[Floats, Floats, Floats]:
        if carry is not None and not carry.size:  # no row moves, which leaves the ties' turns
            return self._carry, 0 * self._signs, self._removed
        return self._carry if carry is None else carry, self._signs, self._removed


@compiled
def _sums(
    values: Floats,
    factors: Floats,
    carry: Floats,
    signs: Floats,
    removed: Floats,
    rows: Ints,
    last_move: Ints,
    deaths: Ints,
    tie: Ints,
) -> Floats:
    found, after = np.empty((len(values), deaths.size)), np.empty(rows.size)
    tied = np.empty(removed.shape[1])
    for k in range(len(values)):
        own, factor, kept, running = (
            values[k],
            factors[k % len(factors)],
            carry[k % len(carry)],
            0.0,
        )
        for m in range(rows.size):
            running = running * kept[m] + signs[m] * own[rows[m]] * factor[rows[m]]
            after[m] = running
        for d in range(deaths.size):
            found[k, d] = after[last_move[d]]
        tied[:], gone = 0.0, removed[k % len(removed)]
        for d in range(tied.size):
            tied[tie[d]] += own[deaths[d]] * factor[deaths[d]]
        for d in range(tied.size):
            found[k, d] -= gone[d] * tied[tie[d]]
    return found


@compiled
def _spread(
    values: Floats,
    n_rows: int,
    carry: Floats,
    signs: Floats,
    removed: Floats,
    rows: Ints,
    last_move: Ints,
    deaths: Ints,
    tie: Ints,
) -> Floats:
    found, after = np.zeros((len(values), n_rows)), np.empty(rows.size)
    spared = np.empty(removed.shape[1])
    for k in range(len(values)):
        own, kept, running = found[k], carry[k % len(carry)], 0.0
        after[:] = 0.0
        for d in range(deaths.size):
            after[last_move[d]] += values[k, d]
        left = 0.0
        for back in range(rows.size):
            m = np.uintp(rows.size - 1 - back)
            running, left = running * left + after[m], kept[m]
            own[rows[m]] += signs[m] * running
        spared[:], gone = 0.0, removed[k % len(removed)]
        for d in range(spared.size):
            spared[tie[d]] += gone[d] * values[k, d]
        for d in range(spared.size):
            own[deaths[d]] -= spared[tie[d]]
    return found
