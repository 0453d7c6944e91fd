"""What censored times show without a model. `y` has the time and the event in its two columns."""

import numpy as np

from penreg_core.common import Floats
from penreg_core.errors import InputError


def kaplan_meier(y: Floats, weights: Floats) -> tuple[Floats, Floats]:
    """The distinct times, and the share free of the event just after each."""
    times, position = np.unique(y[:, 0], return_inverse=True)
    at_risk = np.cumsum(np.bincount(position, weights)[::-1])[::-1]
    events = np.bincount(position, weights * y[:, 1])
    return times, np.cumprod(1 - events / np.maximum(at_risk, np.finfo(float).tiny))


def observed_risk(y: Floats, weights: Floats, horizon: float) -> float:
    times, free = kaplan_meier(y, weights)
    return float(1 - np.append(1.0, free)[np.searchsorted(times, horizon, side="right")])


def status_at(y: Floats, weights: Floats, horizon: float) -> tuple[Floats, Floats]:
    """Whether the event came by the horizon, and weights that make up for earlier censoring."""
    time, event = y.T
    times, position = np.unique(time, return_inverse=True)
    leaving, events = np.bincount(position, weights), np.bincount(position, weights * event)
    # At a tied time, events come first.
    followed = np.cumsum(leaving[::-1])[::-1] - events
    uncensored = np.append(1.0, np.cumprod(1 - (leaving - events) / np.maximum(followed, 1e-300)))
    happened = event * (time <= horizon)
    is_known = (happened > 0) | (time >= horizon)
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
    time, event = y.T
    happened = (event > 0) & (time <= horizon)
    if not (horizon > 0 and happened.any() and (~happened & (time >= horizon)).any()):
        raise InputError(
            f"A horizon of {horizon:g} needs some events by then, and some patients "
            f"still followed. "
            f"Follow-up lasts up to {time.max():.3g}."
        )
