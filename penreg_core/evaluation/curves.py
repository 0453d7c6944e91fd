"""Calibration, ROC and decision curves. They hold groups and grids, never a single patient."""

from typing import NamedTuple

import numpy as np

from penreg_core.common import Floats, Ints
from penreg_core.evaluation.performance import Tested

SMALLEST_GROUP = 5
_Z = 1.959964


class Calibration(NamedTuple):
    predicted: Floats
    observed: Floats
    low: Floats
    high: Floats


def groups_by(values: Floats, count: int) -> list[Ints]:
    """Rows in about equal groups, from the lowest value up. Ties stay together."""
    group = np.searchsorted(np.quantile(values, np.arange(1, count) / count), values)
    groups: list[Ints] = []
    for rows in (np.flatnonzero(group == k) for k in np.unique(group)):
        if groups and groups[-1].size < SMALLEST_GROUP:
            rows = np.append(groups.pop(), rows)
        groups.append(rows)
    if len(groups) > 1 and groups[-1].size < SMALLEST_GROUP:
        groups[-2:] = [np.concatenate(groups[-2:])]
    return groups


def risk_groups(values: Floats) -> list[Ints]:
    return groups_by(values, min(max(values.size // 20, 3), 10))


def calibration(tested: Tested) -> Calibration:
    found = [_group(tested.take(rows)) for rows in risk_groups(tested.predicted)]
    return Calibration(*np.transpose(found))


def _group(tested: Tested) -> tuple[float, float, float, float]:
    observed, family = tested.observed, tested.observed.family
    at_risk = observed.weights * np.exp(observed.offset)
    predicted = float(at_risk @ tested.predicted / at_risk.sum())
    mean = family.observed_mean(observed, tested.horizon)
    values, counts = family.at_horizon(observed, tested.horizon)
    parts = counts if family.is_risk else counts * values - at_risk * mean
    if observed.patients is not None:
        parts = np.bincount(observed.patients, parts) * 1.0
    if not family.is_risk:
        correction = np.sqrt(values.size / max(values.size - 1, 1))
        margin = _Z * np.linalg.norm(parts) / at_risk.sum() * correction
        return predicted, mean, max(mean - margin, family.smallest_mean), mean + margin
    if not parts.any():
        return predicted, np.nan, np.nan, np.nan
    pull = _Z**2 * (parts @ parts) / parts.sum() ** 2  # Wilson's interval, at the effective size
    centre, margin = mean + pull / 2, np.sqrt(pull * mean * (1 - mean) + pull**2 / 4)
    low, high = np.array([centre - margin, centre + margin]) / (1 + pull)
    return predicted, mean, low, high


def _positives(tested: Tested, thresholds: Floats) -> tuple[Floats, Floats]:
    """The shares of all patients who are true, and false, positives at each threshold."""
    happened, counts = tested.observed.family.at_horizon(tested.observed, tested.horizon)
    passed = np.searchsorted(thresholds, tested.predicted, side="right")
    true, false = (
        np.cumsum(np.bincount(passed, counts * each, thresholds.size + 1)[::-1])[::-1][1:]
        for each in (happened, 1 - happened)
    )
    return true / counts.sum(), false / counts.sum()


def roc(tested: Tested) -> tuple[Floats, Floats]:
    """1 − specificity, and sensitivity."""
    predicted = tested.predicted
    lowest = [predicted[rows].min() for rows in groups_by(predicted, 50)]
    true, false = _positives(tested, np.array([*lowest, np.inf]))
    return false / false[0], true / true[0]


def decision_curve(tested: Tested) -> tuple[Floats, Floats, Floats]:
    """Thresholds of risk, and the net benefit of following the model and of treating everyone."""
    highest = np.clip(np.quantile(tested.predicted, 0.95) * 1.3, 0.01, 0.95)
    thresholds = np.linspace(0, round(highest, 2), 51)
    true, false = _positives(tested, thresholds)
    odds = thresholds / (1 - thresholds)
    return thresholds, true - false * odds, true[0] - false[0] * odds
