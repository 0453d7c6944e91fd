"""What a fitted model does with one predictor, and how its predictions line up with events."""

from typing import NamedTuple

import numpy as np

from penreg_core.analysis.fits import Fits, Model
from penreg_core.common import Floats
from penreg_core.evaluation.curves import Calibration, calibration, groups_by
from penreg_core.evaluation.performance import Tested
from penreg_core.outcomes.survival import kaplan_meier
from penreg_core.penalties.highly_adaptive import Basis

_AVERAGED_ROWS, _GRID_POINTS = 60, 80


class PartialEffect(NamedTuple):
    name: str
    grid: Floats
    curve: Floats  # the linear predictor, averaged over patients' other terms
    x: Floats  # each row's value of the term
    adjusted: Floats | None  # each row's outcome, with its other terms' effects taken out


def terms_by_effect(fits: Fits, model: Model) -> list[str]:
    """The terms behind the highly adaptive lasso's functions, those that matter most first."""
    weight = model.term_sizes(len(fits.prepared.names))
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
    level = (fitted.mean() if fitted.ndim == 1 else 0.0) - own.mean()
    adjusted = fits.design.y - fitted + own + level if fits.family.is_linear else None
    return PartialEffect(name, grid, curve + level, X[:, j], adjusted)


def grouped_rates(fits: Fits, model: Model, part: str | None = None) -> Calibration:
    """The predicted and the observed share, or rate, of events in each group of rows."""
    observed, link = fits.splits.data.observed, fits.family.marginal(fits.linear_predictor(model))
    tested = Tested(observed, None, link[None])
    return calibration(tested if part is None else tested.parts[part])


def survival_curves(fits: Fits, model: Model) -> list[tuple[Floats, Floats]]:
    """Kaplan–Meier times and shares free of the event, for each third of the predicted risk."""
    curves = []
    for rows in groups_by(fits.linear_predictor(model), 3):
        times, free = kaplan_meier(fits.design.y[rows], fits.splits.data.row_weights[rows])
        curves.append((np.append(0.0, times), np.append(1.0, free)))
    return curves
