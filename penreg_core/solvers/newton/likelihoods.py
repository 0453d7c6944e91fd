"""Losses as functions of the linear predictor η, which has one row for each fit.

Each is a weighted mean over the rows of data. The weights sum to one, and have a row for each fit
or one for all.
"""

from abc import ABC, abstractmethod
from copy import copy
from typing import Self

import numpy as np

from penreg_core.common import Floats, Ints
from penreg_core.solvers.compiled import compiled
from penreg_core.solvers.exponential import exp, exponential

_BATCH_CELLS = 2**18
NEVER = -30.0  # the log odds of a level that no training row has


class Likelihood(ABC):
    weights: Floats
    n_intercepts = 1
    n_classes = 1  # every column and intercept has a coefficient for each
    sources: Ints | None = None  # if η is longer than the data: each position's row, or −1
    is_quadratic = False
    null_intercept: float | Floats = 0.0  # of the fit with no predictors
    curvature = 1.0  # typical, for a column of unit variance

    def intercept_columns(self, n_rows: int) -> Floats:
        """How each intercept enters each row's η. To raise them all must raise every η alike."""
        return np.ones((self.n_intercepts, n_rows))

    def full_intercepts(self, intercepts: Floats) -> Floats:
        """As the outcome states them, from a row of the solver's for each fit."""
        return intercepts.reshape(-1, *np.shape(self.null_intercept))

    @abstractmethod
    def value(self, eta: Floats) -> Floats: ...

    @abstractmethod
    def residual(self, eta: Floats) -> Floats:
        """Minus the derivative in each row's η, in η's precision."""

    @abstractmethod
    def curvatures(self, eta: Floats) -> Floats:
        """The second derivative in each row's η, apart from any `coupling`."""

    def coupling(self, columns: Floats, eta: Floats) -> Floats | float:
        """What the rows' dependence on one another takes from the Hessians."""
        return 0.0

    def hessians(self, columns: Floats, eta: Floats) -> Floats:
        """In the coefficients of `columns`: one a row, in one matrix or one for each fit."""
        return weighted_products(columns, self.curvatures(eta))

    def joined(self, parts: Floats, layout: object) -> Floats:
        """The Hessians, where `hessians` of a plain matrix gives only their parts."""
        return parts

    def of_fits(self, fits: Ints) -> Self:
        """Under only some of the rows of weights."""
        return self.reweighted(self.weights[fits])

    def reweighted(self, weights: Floats) -> Self:
        """For other fits to the same rows. A weight of zero leaves a row out."""
        other = copy(self)
        other.weights = weights
        return other


class Squares(Likelihood):
    """‖outcome − η‖²/2, for rows that are already centred and weighted."""

    n_intercepts, is_quadratic = 0, True

    def __init__(self, outcome: Floats) -> None:
        self.outcome = outcome

    def value(self, eta: Floats) -> Floats:
        return np.sum((self.outcome - eta) ** 2, axis=1) / 2

    def residual(self, eta: Floats) -> Floats:
        return self.outcome - eta

    def curvatures(self, eta: Floats) -> Floats:
        return np.ones(eta.shape)

    def hessians(self, columns: Floats, eta: Floats) -> Floats:
        return (columns @ columns.T)[None]


class Logistic(Likelihood):
    def __init__(self, y: Floats, weights: Floats) -> None:
        self.y, self.weights = y, weights[None]
        risk = float(weights @ y)
        self.null_intercept, self.curvature = np.log(risk / (1 - risk)), risk * (1 - risk)

    def value(self, eta: Floats) -> Floats:
        against = eta * (1 - 2 * self.y)
        return np.vecdot(np.maximum(against, 0) + np.log1p(np.exp(-np.abs(eta))), self.weights)

    def residual(self, eta: Floats) -> Floats:
        return _logistic_residual(np.ascontiguousarray(eta), self.y, self.weights)

    def curvatures(self, eta: Floats) -> Floats:
        odds = exponential(-np.minimum(np.abs(eta), 35.0, dtype=float, order="C"))
        return self.weights * odds / np.square(1 + odds)


@compiled
def _logistic_residual(eta: Floats, y: Floats, weights: Floats) -> Floats:
    found = np.empty_like(eta)
    for k in range(len(eta)):
        own = weights[k % len(weights)]
        for i in range(y.size):
            found[k, i] = own[i] * (y[i] - 1.0 + 1.0 / (1.0 + exp(eta[k, i])))
    return found


class Counts(Likelihood):
    """Poisson, with a log link."""

    def __init__(self, y: Floats, weights: Floats, offset: Floats) -> None:
        self.y, self.weights = y, weights[None]
        self.curvature = float(weights @ y)
        self.exposure = np.exp(offset)
        self.null_intercept = float(np.log(self.curvature / (weights @ self.exposure)))

    def _expected(self, eta: Floats) -> Floats:
        return exponential(np.ascontiguousarray(eta, dtype=float)) * self.exposure

    def value(self, eta: Floats) -> Floats:
        return np.vecdot(self._expected(eta) - self.y * eta, self.weights)

    def residual(self, eta: Floats) -> Floats:
        return ((self.y - self._expected(eta)) * self.weights).astype(eta.dtype, copy=False)

    def curvatures(self, eta: Floats) -> Floats:
        return self.weights * (self._expected(eta) + 1e-15 * self.curvature)


def weighted_products(columns: Floats, weights: Floats) -> Floats:
    """columns · diag(w) · columnsᵀ for each row w of `weights`, in the columns' precision."""
    size, weights = columns.shape[-2], weights.astype(columns.dtype, copy=False)
    if size <= 24 and size * weights.size <= 4 * _BATCH_CELLS:
        products = (weights[:, None, :] * columns) @ columns.swapaxes(-1, -2)
        return products.astype(float, copy=False)
    products = np.empty((len(weights), size, size))
    chunk = max(_BATCH_CELLS // size, 2 * size)
    for k, (total, roots) in enumerate(zip(products, np.sqrt(weights), strict=True)):
        own = columns[k] if columns.ndim == 3 else columns
        for start in range(0, roots.size, chunk):
            scaled = own[:, start : start + chunk] * roots[start : start + chunk]
            total[:] = total + scaled @ scaled.T if start else scaled @ scaled.T
    return products
