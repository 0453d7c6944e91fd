"""How well predictions for unseen rows match their outcomes, with intervals."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np

from penreg_core.common import Floats, Ints
from penreg_core.outcomes.catalogue import MEASURES
from penreg_core.outcomes.family import Observed
from penreg_core.outcomes.measures import Predicted


class Estimate(NamedTuple):
    value: float
    low: float
    high: float


def estimate_of(name: str, value: float, spread: Floats, widening: float = 1.0) -> Estimate:
    """The middle 95% of `spread`, moved so that its median is at the value."""
    spread = spread[np.isfinite(spread)]
    if spread.size < 10:
        return Estimate(value, np.nan, np.nan)
    low, middle, high = np.quantile(spread, [0.025, 0.5, 0.975])
    ends = value + widening * np.array([low - middle, high - middle])
    return Estimate(value, *np.clip(ends, *MEASURES[name].bounds).tolist())


@dataclass(frozen=True)
class Tested:
    """Predictions for rows that their models never saw: new data, or held-out folds."""

    observed: Observed
    horizon: float | None
    links: Floats  # (repeats, rows), and a third axis if there are several intercepts
    folds: Ints | None = None  # (repeats, rows)

    @property
    def predicted(self) -> Floats:
        return self.observed.family.on_outcome_scale(self.links[0])

    @cached_property
    def parts(self) -> dict[str, Tested]:
        """Each cut of a scale, or each class, as a yes or no; if it has both."""
        margins = enumerate(self.observed.family.margins(self.observed).items())
        return {
            name: Tested(own, None, self.links[..., k], self.folds)
            for k, (name, own) in margins
            if np.ptp(own.y)
        }

    @cached_property
    def by_part(self) -> dict[str, dict[str, Estimate]]:
        return {name: part.estimates(0) for name, part in self.parts.items()}

    def with_parts_measured(self) -> Tested:
        """While a job is still running, so that no page has to wait for it."""
        _ = self.by_part
        return self

    def quantity(self, outcome: str) -> str:
        return self.observed.family.quantity(outcome, self.horizon)

    def take(self, rows: Ints) -> Tested:
        folds = None if self.folds is None else self.folds[:, rows]
        return Tested(self.observed.take(rows), self.horizon, self.links[:, rows], folds)

    def estimates(self, seed: int) -> dict[str, Estimate]:
        """Intervals resample these patients, and allow for overlapping training sets."""
        generator = np.random.default_rng(seed)
        folds: Sequence[Ints | None] = (
            [None] * len(self.links) if self.folds is None else list(self.folds)
        )

        def average(weights: Floats) -> dict[str, float]:
            observed = self.observed.weighted(weights)
            each = [
                Predicted(observed, link, self.horizon, fold).measured()
                for link, fold in zip(self.links, folds, strict=True)
            ]
            return {name: float(np.mean([one[name] for one in each])) for name in each[0]}

        draws = [
            average(self.observed.weights * self.observed.copies_drawn(generator))
            for _ in range(int(np.clip(4_000_000 // self.links.size, 40, 200)))
        ]
        n_folds = 0 if self.folds is None else int(self.folds.max()) + 1
        widening = np.sqrt(1 + n_folds / (n_folds - 1)) if n_folds > 1 else 1.0  # Nadeau and Bengio
        return {
            name: estimate_of(name, value, np.array([draw[name] for draw in draws]), widening)
            for name, value in average(self.observed.weights).items()
        }
