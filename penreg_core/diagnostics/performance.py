"""How well predictions match outcomes.

A prediction is on its link scale: the outcome, the log odds, the log rate, or for Cox the log of
the cumulative hazard at the horizon. That makes those of different fits comparable.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any, NamedTuple

import numpy as np
from scipy.special import expit

from penreg_core.common import Floats, Ints
from penreg_core.diagnostics.one_predictor import Observed, regress_each
from penreg_core.diagnostics.survival import at_horizon, observed_risk
from penreg_core.models.families import Binomial, Cox, Family, Gaussian, Poisson
from penreg_core.selection.scores import concordant_pairs

MEASURES = {
    "r2": "R²",
    "rmse": "Typical miss (RMSE)",
    "explained": "Deviance explained",
    "concordance": "Concordance",
    "auc": "AUC",
    "brier": "Brier score",
    "slope": "Calibration slope",
    "intercept": "Calibration intercept",
}
COX_SNELL = "cox_snell"  # measured for the sample-size criteria, and not shown
_BOUNDS = {"r2": (-np.inf, 1), "explained": (-np.inf, 1), "rmse": (0, np.inf)} | dict.fromkeys(
    ("concordance", "auc", "brier"), (0, 1)
)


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
    return Estimate(value, *np.clip(ends, *_BOUNDS.get(name, (-np.inf, np.inf))).tolist())


def on_outcome_scale(family: Family, link: Floats) -> Floats:
    """The outcome, its risk (for Cox, by the horizon), or its rate."""
    if isinstance(family, Gaussian | Binomial):
        return family.response(link)
    rate = np.exp(np.minimum(link, 700.0))
    return -np.expm1(-rate) if isinstance(family, Cox) else rate


def as_yes_or_no(observed: Observed, horizon: float | None) -> tuple[Floats, Floats]:
    """Each row's event, and its weight."""
    if horizon is None:
        return observed.y, observed.weights
    return at_horizon(observed.y, observed.weights, horizon)


def measure(
    observed: Observed, link: Floats, horizon: float | None = None, folds: Ints | None = None
) -> dict[str, float]:
    """NaN where a measure is undefined. Given `folds`, rows are ranked only within a fold."""
    family, y, weights = observed.family, observed.y, observed.weights
    share, predicted = weights / weights.sum(), on_outcome_scale(family, link)
    found: dict[str, Any] = {}
    shift: Any
    with np.errstate(all="ignore"):
        if isinstance(family, Gaussian):
            error, variance = share @ (y - link) ** 2, share @ (y - share @ y) ** 2
            found = {"r2": 1 - error / variance, "rmse": np.sqrt(error)}
            found[COX_SNELL], shift = found["r2"], share @ (y - link)
        elif isinstance(family, Poisson):
            exposure = np.exp(observed.offset)
            null = np.full(link.size, np.log(share @ y / (share @ exposure)))
            fitted, empty = family.deviance(y, np.array([link, null]) + observed.offset, share)
            found = {"explained": 1 - fitted / empty, COX_SNELL: -np.expm1(fitted - empty)}
            shift = np.log(share @ y / (share @ (predicted * exposure)))
        else:
            happened, counts = as_yes_or_no(observed, horizon)
            null = np.zeros(link.size)
            if horizon is None:
                null += np.log(share @ y / (1 - share @ y))
                shift = _logistic_shift(y, link, share)
            else:
                found["concordance"] = _ranking(y[:, 0], y[:, 1], link, weights, folds)
                risks = np.array([observed_risk(y, weights, horizon), share @ predicted])
                shift = np.subtract(*np.log(-np.log1p(-risks)))
            found["auc"] = _ranking(1 - happened, happened, link, counts, folds)
            found["brier"] = counts @ (happened - predicted) ** 2 / counts.sum()
            has_events = horizon is None or (weights @ y[:, 1]) > 0
            fitted, empty = (
                family.deviance(y, np.array([link, null]), share) if has_events else (0, 0)
            )
            found[COX_SNELL] = -np.expm1(fitted - empty)
        found |= {"slope": _slope(observed, link, horizon), "intercept": shift}
    return {name: float(value) if np.isfinite(value) else np.nan for name, value in found.items()}


def _ranking(
    time: Floats, event: Floats, risk: Floats, weights: Floats, folds: Ints | None
) -> float:
    parts = [slice(None)] if folds is None else [folds == fold for fold in np.unique(folds)]
    concordant, pairs = np.sum(
        [concordant_pairs(time[part], event[part], risk[part], weights[part]) for part in parts],
        axis=0,
    )
    return float(concordant / pairs)


def _slope(observed: Observed, link: Floats, horizon: float | None) -> float:
    if horizon is not None:  # follow-up beyond the horizon says nothing about this prediction
        time, event = observed.y.T
        y = np.column_stack([np.minimum(time, horizon), event * (time <= horizon)])
        order = np.argsort(-y[:, 0], kind="stable")
        observed, link = replace(observed, y=y).take(order), link[order]
    fitted = regress_each(link[None], observed)
    return float(fitted.slope[0] / fitted.sd[0])


def _logistic_shift(y: Floats, link: Floats, share: Floats) -> float:
    """What must be added to every log odds for the mean risk to be right."""
    shift = 0.0
    for _ in range(100):
        risk = expit(link + shift)
        step = np.clip(share @ (y - risk) / (share @ (risk * (1 - risk))), -1.0, 1.0)
        shift += step
        if not abs(step) > 1e-8:
            break
    return shift if 0 < share @ y < 1 else np.nan


@dataclass(frozen=True)
class Tested:
    """Predictions for rows that their models never saw: new data, or held-out folds."""

    observed: Observed
    patients: Ints | None
    horizon: float | None
    links: Floats  # (repeats, rows)
    folds: Ints | None = None  # (repeats, rows)

    @property
    def predicted(self) -> Floats:
        return on_outcome_scale(self.observed.family, self.links[0])

    def take(self, rows: Ints) -> Tested:
        patients = None if self.patients is None else self.patients[rows]
        folds = None if self.folds is None else self.folds[:, rows]
        return Tested(self.observed.take(rows), patients, self.horizon, self.links[:, rows], folds)

    def estimates(self, seed: int) -> dict[str, Estimate]:
        """Intervals resample these patients, and allow for overlapping training sets."""
        n_rows = self.links.shape[1]
        labels = (
            np.arange(n_rows)
            if self.patients is None
            else np.unique(self.patients, return_inverse=True)[1]
        )
        generator, count = np.random.default_rng(seed), int(labels.max()) + 1
        folds: Sequence[Ints | None] = (
            [None] * len(self.links) if self.folds is None else list(self.folds)
        )

        def average(weights: Floats) -> dict[str, float]:
            observed = replace(self.observed, weights=weights)
            each = [
                measure(observed, link, self.horizon, fold)
                for link, fold in zip(self.links, folds, strict=True)
            ]
            return {name: float(np.mean([one[name] for one in each])) for name in each[0]}

        draws = [
            average(
                self.observed.weights
                * np.bincount(generator.integers(count, size=count), minlength=count)[labels]
            )
            for _ in range(int(np.clip(4_000_000 // self.links.size, 40, 200)))
        ]
        n_folds = 0 if self.folds is None else int(self.folds.max()) + 1
        widening = np.sqrt(1 + n_folds / (n_folds - 1)) if n_folds > 1 else 1.0  # Nadeau and Bengio
        return {
            name: estimate_of(name, value, np.array([draw[name] for draw in draws]), widening)
            for name, value in average(self.observed.weights).items()
        }
