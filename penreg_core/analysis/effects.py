"""What a fitted model does with one predictor, and how its predictions line up with events."""

from typing import NamedTuple

import numpy as np

from penreg_core.analysis.run import Fits, Model
from penreg_core.common import Floats
from penreg_core.models.highly_adaptive import Basis

_AVERAGED_ROWS, _GRID_POINTS = 60, 80


class PartialEffect(NamedTuple):
    name: str
    grid: Floats
    curve: Floats  # the linear predictor, averaged over patients' other terms
    x: Floats  # each row's value of the term
    adjusted: Floats | None  # each row's outcome, with its other terms' effects taken out


def terms_by_effect(fits: Fits, model: Model) -> list[str]:
    """The terms behind the highly adaptive lasso's functions, those that matter most first."""
    basis = model.cv.path.steps.expand
    assert isinstance(basis, Basis)
    weight = np.zeros(len(fits.prepared.names))
    for columns, size in zip(basis.sources, np.abs(model.coef_per_sd), strict=True):
        weight[list(columns)] += size
    return [fits.prepared.names[j] for j in np.argsort(-weight, kind="stable")]


def partial_effect(fits: Fits, model: Model, name: str) -> PartialEffect:
    basis, steps = model.cv.path.steps.expand, fits.splits.steps
    assert isinstance(basis, Basis)
    X, j = steps(fits.design.X), fits.prepared.names.index(name)
    grid = np.unique(X[:, j])
    if grid.size > _GRID_POINTS:
        grid = np.linspace(grid[0], grid[-1], _GRID_POINTS)
    sample = X[np.random.default_rng(0).permutation(len(X))[:_AVERAGED_ROWS]]
    curve = np.empty(grid.size)
    for k, sample[:, j] in enumerate(grid):
        curve[k] = basis(sample).mean(axis=0) @ model.coef
    fitted = fits.linear_predictor(model)
    own = np.interp(X[:, j], grid, curve)
    level = fitted.mean() - own.mean()
    adjusted = fits.design.y - fitted + own + level if fits.is_gaussian else None
    return PartialEffect(name, grid, curve + level, X[:, j], adjusted)


def risk_groups(fits: Fits, model: Model, count: int) -> list[np.ndarray]:
    """The rows in equal groups, from the lowest prediction to the highest. Ties stay together."""
    eta = fits.linear_predictor(model)
    group = np.searchsorted(np.quantile(eta, np.arange(1, count) / count), eta)
    return [np.flatnonzero(group == k) for k in np.unique(group)]


def grouped_rates(fits: Fits, model: Model) -> tuple[Floats, Floats]:
    """The predicted and the observed share, or rate, of events in each group of rows."""
    design, predicted = fits.design, fits.family.response(fits.linear_predictor(model))
    weights = fits.splits.data.row_weights
    at_risk = weights * np.exp(fits.splits.data.row_offset)
    groups = risk_groups(fits, model, min(max(design.n_rows // 20, 3), 10))
    sums = np.array(
        [[at_risk[g] @ predicted[g], weights[g] @ design.y[g], at_risk[g].sum()] for g in groups]
    )
    return sums[:, 0] / sums[:, 2], sums[:, 1] / sums[:, 2]


def survival_curves(fits: Fits, model: Model) -> list[tuple[Floats, Floats]]:
    """Kaplan–Meier times and shares free of the event, for each third of the predicted risk."""
    design, curves = fits.design, []
    for rows in risk_groups(fits, model, 3):
        weights = fits.splits.data.row_weights[rows]
        times, position = np.unique(design.y[rows, 0], return_inverse=True)
        at_risk = np.cumsum(np.bincount(position, weights)[::-1])[::-1]
        free = np.cumprod(1 - np.bincount(position, weights * design.y[rows, 1]) / at_risk)
        curves.append((np.append(0.0, times), np.append(1.0, free)))
    return curves
