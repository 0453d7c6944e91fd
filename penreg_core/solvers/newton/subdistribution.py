"""Fine and Gray's risk sets: a patient with a competing event stays, as far as they would have
stayed uncensored."""

from copy import copy

import numpy as np

from penreg_core.common import Floats, Ints
from penreg_core.solvers.newton.risk_sets import LARGEST_ETA, RiskSets


class SubdistributionSets(RiskSets):
    def __init__(
        self,
        time: Floats,
        event: Floats,
        competing: Floats,
        weights: Floats,
        strata: Ints | None = None,
    ) -> None:
        self.rank = np.unique(time, return_inverse=True)[1]
        self._by_time, self._competing = np.argsort(self.rank, kind="stable"), competing
        self._firsts = np.flatnonzero(np.diff(self.rank[self._by_time], prepend=-1))
        self.censored = 1 - event - competing
        super().__init__(time, event, weights, False, strata=strata)
        # With time reversed, those at risk are the ones whose competing event came before.
        self._earlier = RiskSets(
            -self.rank - competing / 2, event, weights[:1], False, None, strata
        )
        place = np.empty(time.size, dtype=np.intp)
        place[self._earlier.deaths] = np.arange(self.deaths.size)
        self._there, self._back = place[self.deaths], np.argsort(place[self.deaths])

    def at_each_time(self, values: Floats) -> Floats:
        """Sums over the rows that share each distinct time, from the first to the last."""
        return np.add.reduceat(values.take(self._by_time, axis=1), self._firsts, axis=1)

    def _weigh(self, weights: Floats) -> None:
        super()._weigh(weights)
        followed = np.cumsum(self.at_each_time(self.weights)[:, ::-1], axis=1)[:, ::-1]
        lost = self.at_each_time(self.weights * self.censored) / np.maximum(followed, 1e-300)
        before = np.cumprod(np.hstack([np.ones((len(lost), 1)), 1 - lost[:, :-1]]), axis=1)
        self.uncensored = np.maximum(before, 1e-100).take(self.rank, axis=1)  # just before its time
        self.staying = self._competing / self.uncensored
        self._at_deaths = self.uncensored.take(self.deaths, axis=1)

    def of_fits(self, fits: Ints | slice) -> RiskSets:
        if len(self.weights) == 1:
            return self
        other = copy(super().of_fits(fits))
        for name in ("uncensored", "staying", "_at_deaths"):
            setattr(other, name, getattr(self, name)[fits])
        return other

    def within_range(self, eta: Floats) -> tuple[Floats, Floats | None]:
        is_tame = max(eta.max(), -eta.min()) <= LARGEST_ETA
        return eta if is_tame else eta - eta.max(axis=1, keepdims=True), None

    def sums(self, values: Floats, factors: Floats, carry: Floats | None = None) -> Floats:
        earlier = self._earlier.sums(values, factors * self.staying).take(self._there, axis=1)
        return super().sums(values, factors) + self._at_deaths * earlier

    def spread(self, values: Floats, carry: Floats | None = None) -> Floats:
        later = self._earlier.spread((values * self._at_deaths).take(self._back, axis=1))
        return super().spread(values) + self.staying * later
