"""The optimality conditions of every penalty and family, worked from the raw data.

Nothing here is shared with the solvers. Each violation is a share of the lasso's largest λ.
"""

import numpy as np
from scipy.optimize import brentq
from scipy.special import expit
from support import standardised


def residuals(family, y, eta, share):
    """Minus the loss's derivative in each row's linear predictor."""
    if family.name == "cox":
        return _cox_residuals(y, eta, share, family.ties == "efron")
    mean = {"gaussian": lambda x: x, "binomial": expit, "poisson": np.exp}[family.name]
    return share * (y - mean(eta))


def _cox_residuals(y, eta, share, is_efron):
    time, event = y.T
    risk, found = share * np.exp(eta - eta.max()), share * event
    for moment in np.unique(time[event > 0]):
        dying = (time == moment) & (event > 0)
        turns = dying.sum() if is_efron else 1
        for turn in range(turns):
            present = risk * (time >= moment) * (1 - dying * turn / turns)
            found = found - share[dying].sum() / turns * present / present.sum()
    return found


def _separable(b, slope, strength, l1, l2, sigma, lower, upper):
    """The distance from each slope to the interval of subgradients, bounds included."""
    slope = slope - strength * l2 * np.clip(b, -sigma, sigma)
    low = np.where(b <= lower, -np.inf, strength * l1 * np.where(b > 0, 1, -1))
    high = np.where(b >= upper, np.inf, strength * l1 * np.where(b < 0, -1, 1))
    return np.maximum(low - slope, slope - high).clip(0).max()


def _grouped(b, slope, strength, penalty, root):
    """`root` is Z with each row times the root of its share."""
    worst, labels = 0.0, np.asarray(penalty.groups)
    for label in set(labels):
        own = labels == label
        reach, pull = strength * np.sqrt(own.sum()), slope[own]
        _, singular, turn = np.linalg.svd(root[:, own], full_matrices=False)
        singular = singular if penalty.orthonormal else np.ones(own.sum())
        x, pull = singular * (turn @ b[own]), turn @ pull
        if x.any():
            gap = pull - reach * singular * x / np.linalg.norm(x)
        else:  # to the nearest point of the ellipsoid of subgradients

            def excess(t, singular=singular, pull=pull, reach=reach):
                return np.linalg.norm(singular * pull / (singular**2 + np.exp(t))) - reach

            t = brentq(excess, -80, 80) if excess(-80) > 0 else -80
            gap = pull * np.exp(t) / (singular**2 + np.exp(t))
        worst = max(worst, np.abs(gap @ turn).max())
    return worst


def _chained(b, slope, strength):
    """A lasso on the steps, whose slopes are the sums from each step to the chain's end."""
    steps, sums = np.diff(b), np.cumsum(slope[::-1])[::-1]
    steps[np.abs(steps) < 1e-13 * np.abs(b).max()] = 0.0  # from the change of units
    return max(abs(sums[0]), _separable(steps, sums[1:], strength, 1, 0, np.inf, -np.inf, np.inf))


_CONCAVE = {
    "mcp": lambda size, reach, gamma: (reach - size / gamma).clip(0),
    "scad": lambda size, reach, gamma: ((gamma * reach - size) / (gamma - 1)).clip(0, reach),
}


def violations(X, y, path, weights=None, factors=1.0, lower=-np.inf, upper=np.inf):
    """At each λ. `factors` includes any adaptive weights."""
    X, penalty, family = path.steps(X), path.penalty, path.family
    share = np.full(len(y), 1 / len(y)) if weights is None else weights / weights.sum()
    Z, sd = standardised(X, share)
    mean = 0.0 if family.name == "cox" else share @ y
    link = {"binomial": lambda p: np.log(p / (1 - p)), "poisson": np.log}.get(family.name, float)
    scale = np.abs(residuals(family, y, np.full(len(y), link(mean)), share) @ Z).max()
    found, edges = [], [edge * np.where(sd > 0, sd, 1.0) for edge in (lower, upper)]
    for strength, coef, intercept in zip(path.lambdas, path.coef, path.intercept, strict=True):
        b = coef * sd
        residual = residuals(family, y, intercept + share @ X @ coef + Z @ b, share)
        # In original units an intercept cannot be written down more finely than this.
        rounding = 1e-15 * np.abs(share @ X) @ np.abs(coef)
        slope = residual @ Z
        if penalty.name == "group_lasso":
            worst = _grouped(b, slope, strength, penalty, Z * np.sqrt(share)[:, None])
        elif penalty.name == "total_variation":
            worst = _chained(b, slope, strength)
        elif penalty.name == "lasso_refit":
            worst = np.abs(slope[b != 0]).max(initial=0.0)
        elif penalty.name in _CONCAVE:
            pull = _CONCAVE[penalty.name](np.abs(b), strength * factors, penalty.gamma)
            worst = _separable(b, slope, pull, 1, 0, np.inf, *edges)
        else:
            worst = _separable(b, slope, strength * factors, *penalty.shape[:3], *edges)
        found.append(max(worst, abs(residual.sum()) - rounding) / scale)
    return np.array(found)


def violation(X, y, path, weights=None, factors=None):
    return violations(X, y, path, weights, 1.0 if factors is None else factors).max()
