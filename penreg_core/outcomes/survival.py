"""What censored times show without a model."""

from typing import NamedTuple

import numpy as np

from penreg_core.common import Floats, Ints
from penreg_core.errors import InputError


class Times(NamedTuple):
    """`y` has the first two as its columns, or else all five, with −1 for any that is absent."""

    time: Floats
    event: Floats
    competing: Floats | None = None
    start: Floats | None = None
    stratum: Floats | None = None

    @classmethod
    def of(cls, y: Floats) -> Times:
        time, event, *rest = y.T
        return cls(time, event, *(None if (each < 0).all() else each for each in rest))

    def as_y(self) -> Floats:
        if all(each is None for each in self[2:]):
            return np.column_stack(self[:2])
        return np.column_stack([np.full(self.time.size, -1) if x is None else x for x in self])

    @property
    def entry(self) -> Floats:
        return np.zeros(self.time.size) if self.start is None else self.start

    @property
    def strata(self) -> Ints:
        return (
            np.zeros(self.time.size, np.intp) if self.stratum is None else self.stratum.astype(int)
        )

    @property
    def ended(self) -> Floats:
        """In either kind of event."""
        return self.event if self.competing is None else self.event + self.competing


def kaplan_meier(y: Floats, weights: Floats) -> tuple[Floats, Floats]:
    """The distinct times, and the share who have not had the event just after each.

    Beside a competing event, that is one minus Aalen and Johansen's cumulative incidence.
    """
    own = Times.of(y)
    times, position = np.unique(own.time, return_inverse=True)
    at_risk = np.cumsum(np.bincount(position, weights)[::-1])[::-1]
    if own.start is not None:
        entered = np.searchsorted(times, own.start, side="right")
        at_risk -= np.cumsum(np.bincount(entered, weights, times.size + 1)[::-1])[::-1][1:]
    at_risk = np.maximum(at_risk, np.finfo(float).tiny)
    free = np.cumprod((1 - np.bincount(position, weights * own.ended) / at_risk).clip(0))
    if own.competing is None:
        return times, free
    hazard = np.bincount(position, weights * own.event) / at_risk
    return times, 1 - np.cumsum(np.append(1.0, free[:-1]) * hazard)


def observed_risk(y: Floats, weights: Floats, horizon: float) -> float:
    times, free = kaplan_meier(y, weights)
    return float(1 - np.append(1.0, free)[np.searchsorted(times, horizon, side="right")])


def status_at(y: Floats, weights: Floats, horizon: float) -> tuple[Floats, Floats]:
    """Whether the event came by the horizon, and weights that make up for earlier censoring."""
    (time, event, *_), ended = Times.of(y), Times.of(y).ended
    times, position = np.unique(time, return_inverse=True)
    leaving, events = np.bincount(position, weights), np.bincount(position, weights * ended)
    # At a tied time, events come first.
    followed = np.cumsum(leaving[::-1])[::-1] - events
    uncensored = np.append(1.0, np.cumprod(1 - (leaving - events) / np.maximum(followed, 1e-300)))
    happened = event * (time <= horizon)
    is_known = (ended > 0) | (time >= horizon)
    chance = uncensored[np.searchsorted(times, np.minimum(time, horizon))]
    return happened, np.divide(
        weights, chance, out=np.zeros(time.size), where=is_known & (chance > 0)
    )


def default_horizon(y: Floats) -> float:
    """The median follow-up, rounded down to two digits; later, if too few events come by then."""
    for share in (0.5, 0.75, 0.9):
        time = float(np.quantile(y[:, 0], share))
        unit = 10.0 ** (np.floor(np.log10(time)) - 1) if time else 1.0
        horizon = float(f"{np.floor(time / unit + 1e-9) * unit:.2g}")
        if horizon and y[y[:, 0] <= horizon, 1].sum() >= y[:, 1].sum() / 4:
            break
    return horizon


def check_horizon(y: Floats, horizon: float) -> None:
    time, event = y.T[:2]
    happened = (event > 0) & (time <= horizon)
    if not (horizon > 0 and happened.any() and (~happened & (time >= horizon)).any()):
        raise InputError(
            f"A horizon of {horizon:g} needs some events by then, and some patients "
            f"still followed. "
            f"Follow-up lasts up to {time.max():.3g}."
        )
