"""Losses as functions of the linear predictor η, which has one row for each fit.

Each is a weighted mean over the rows of data, with weights that sum to one.
"""

from abc import ABC, abstractmethod

import numpy as np

from penreg_core.common import Floats
from penreg_core.solvers.compiled import compiled

_BATCH_CELLS = 2**18


class Likelihood(ABC):
    n_intercepts = 1
    is_quadratic = False
    null_intercept: float | Floats = 0.0  # of the fit with no predictors
    curvature = 1.0  # typical, for a column of unit variance

    def intercept_columns(self, n_rows: int) -> Floats:
        """How each intercept enters each row's η. To raise them all must raise every η alike."""
        return np.ones((self.n_intercepts, n_rows))

    @abstractmethod
    def value(self, eta: Floats) -> Floats: ...

    @abstractmethod
    def residual(self, eta: Floats) -> Floats:
        """Minus the derivative in each row's η, in η's precision."""

    @abstractmethod
    def hessians(self, columns: Floats, eta: Floats) -> Floats:
        """In the coefficients of `columns`, which has one row for each."""


class Squares(Likelihood):
    """‖outcome − η‖²/2, for rows that are already centred and weighted."""

    n_intercepts, is_quadratic = 0, True

    def __init__(self, outcome: Floats) -> None:
        self.outcome = outcome

    def value(self, eta: Floats) -> Floats:
        return np.sum((self.outcome - eta) ** 2, axis=1) / 2

    def residual(self, eta: Floats) -> Floats:
        return self.outcome - eta

    def hessians(self, columns: Floats, eta: Floats) -> Floats:
        return (columns @ columns.T)[None]


class Logistic(Likelihood):
    def __init__(self, y: Floats, weights: Floats) -> None:
        self.y, self.weights = y, weights
        risk = float(weights @ y)
        self.null_intercept, self.curvature = np.log(risk / (1 - risk)), risk * (1 - risk)

    def value(self, eta: Floats) -> Floats:
        against = eta * (1 - 2 * self.y)
        return (np.maximum(against, 0) + np.log1p(np.exp(-np.abs(eta)))) @ self.weights

    def residual(self, eta: Floats) -> Floats:
        with np.errstate(over="ignore"):  # infinite odds give the right residual
            return _odds_to_residual(np.exp(eta, order="C"), self.y, self.weights)

    def hessians(self, columns: Floats, eta: Floats) -> Floats:
        odds = np.exp(-np.minimum(np.abs(eta), 35.0))
        return weighted_products(
            columns, self.weights.astype(eta.dtype, copy=False) * odds / np.square(1 + odds)
        )


@compiled
def _odds_to_residual(odds: Floats, y: Floats, weights: Floats) -> Floats:
    """Overwrite the odds with weight × (y − p), in one pass."""
    for k in range(odds.shape[0]):
        for i in range(odds.shape[1]):
            odds[k, i] = weights[i] * (y[i] - 1.0 + 1.0 / (1.0 + odds[k, i]))
    return odds


class Counts(Likelihood):
    """Poisson, with a log link."""

    def __init__(self, y: Floats, weights: Floats, offset: Floats) -> None:
        self.y, self.weights = y, weights
        self.curvature = float(weights @ y)
        self.exposure = np.exp(offset)
        self.null_intercept = float(np.log(self.curvature / (weights @ self.exposure)))

    def _expected(self, eta: Floats) -> Floats:
        return np.exp(np.clip(eta, -300.0, 300.0), dtype=float) * self.exposure

    def value(self, eta: Floats) -> Floats:
        return (self._expected(eta) - self.y * eta) @ self.weights

    def residual(self, eta: Floats) -> Floats:
        return ((self.y - self._expected(eta)) * self.weights).astype(eta.dtype, copy=False)

    def hessians(self, columns: Floats, eta: Floats) -> Floats:
        return weighted_products(
            columns, self.weights * (self._expected(eta) + 1e-15 * self.curvature)
        )


def weighted_products(columns: Floats, weights: Floats) -> Floats:
    """columns · diag(w) · columnsᵀ for each row w of `weights`, in the columns' precision."""
    size, weights = len(columns), weights.astype(columns.dtype, copy=False)
    if size <= 24 and columns.size * len(weights) <= 4 * _BATCH_CELLS:
        scaled = (weights[:, None, :] * columns).reshape(-1, columns.shape[1])
        return (scaled @ columns.T).reshape(-1, size, size).astype(float, copy=False)
    products = np.empty((len(weights), size, size))
    chunk = max(_BATCH_CELLS // size, 2 * size)
    for total, roots in zip(products, np.sqrt(weights), strict=True):
        for start in range(0, roots.size, chunk):
            scaled = columns[:, start : start + chunk] * roots[start : start + chunk]
            total[:] = total + scaled @ scaled.T if start else scaled @ scaled.T
    return products
