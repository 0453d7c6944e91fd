"""Each fold's training problem and held-out error, by the cheapest exact route."""

from collections.abc import Callable, Iterator
from functools import partial
from typing import NamedTuple

import numpy as np

from penreg_core.common import Floats, Ints
from penreg_core.errors import InputError
from penreg_core.models.dataset import Dataset, Transform
from penreg_core.models.standardise import Moments, Standardised, from_rows, standardise
from penreg_core.selection.folds import Folds, other_rows
from penreg_core.solvers.compiled import compiled

_STORED_CELLS = 2**23


class Split(NamedTuple):
    training: Standardised
    error: Callable[[Floats], Floats]  # standardised coefficients -> held-out mean squared error


class Splits:
    """The splits of a data set, made one at a time so that memory does not grow with the folds.

    For tall data one pass gives each fold's cross-products, and a training set's are the total
    minus its fold's.
    """

    def __init__(self, data: Dataset, folds: Folds) -> None:
        self.data = data
        n_rows, n_features = data.X.shape
        weights = np.ones(n_rows) if data.weights is None else data.weights
        self.folds = [[rows for rows in repeat if weights[rows].any()] for repeat in folds]
        if min(map(len, self.folds)) < 2:
            raise InputError("All the rows with a weight above zero fell in one fold.")
        self.shares = [
            np.array([weights[rows].sum() for rows in repeat]) / weights.sum()
            for repeat in self.folds
        ]
        self.count = sum(map(len, self.folds))
        self.training_rows = n_rows - max(rows.size for repeat in folds for rows in repeat)

        self._moments: Moments | None = None
        self._stored: list[Floats] = []
        if data.preparation is None and n_features < self.training_rows:
            self._moments = Moments(data)
            everything = np.arange(n_rows)
            if len(self.folds[0]) * n_features**2 <= max(data.X.size, _STORED_CELLS):
                self._stored = [self._moments.of(rows) for rows in self.folds[0]]
                self._total = sum(self._stored[1:], self._stored[0])
            else:
                self._total = self._moments.of(everything)
            self.whole = self._moments.standardise(self._total, self._total, everything)
            self.prepared, self.transform = data.prepared()
        else:
            self.prepared, self.transform = data.prepared()
            self.whole = standardise(self.prepared)

    def __iter__(self) -> Iterator[Split]:
        every_fold = (rows for repeat in self.folds for rows in repeat)
        for number, held_out in enumerate(every_fold):
            kept = other_rows(held_out, len(self.data.y))
            if self._moments:
                stored = number < len(self._stored)
                products = self._stored[number] if stored else self._moments.of(held_out)
                training = self._moments.standardise(self._total - products, self._total, kept)
                yield Split(training, partial(self._moment_error, training, held_out, products))
            elif self.data.preparation is None:
                training = from_rows(self.data, kept)
                yield Split(training, row_error(training, self.data.take(held_out)))
            else:
                prepared, transform = self.data.take(kept).prepared()
                training = standardise(prepared)
                yield Split(training, row_error(training, self.data.take(held_out), transform))

    def _moment_error(
        self, training: Standardised, held_out: Ints, products: Floats, coef: Floats
    ) -> Floats:
        assert self._moments is not None
        if held_out.size > coef.shape[1]:
            shift = self._moments.shift
            error = _quadratic_error(
                products,
                coef,
                training.inverse_sd,
                training.means - shift[:-1],
                training.outcome_mean - shift[-1],
            )
            if error.size:
                return error
        return row_error(training, self.data.take(held_out))(coef)


def row_error(
    training: Standardised, held_out: Dataset, transform: Transform | None = None
) -> Callable[[Floats], Floats]:
    X = transform(held_out.X) if transform else held_out.X
    weights = np.ones(len(X)) if held_out.weights is None else held_out.weights

    def error(coef: Floats) -> Floats:
        residual = training.predict(X, coef) - held_out.y[:, None]
        return weights @ np.square(residual, out=residual) / weights.sum()

    return error


@compiled
def _quadratic_error(
    products: Floats, coef: Floats, inverse_sd: Floats, offsets: Floats, outcome_offset: float
) -> Floats:
    """Mean squared error from a fold's cross-products; empty if cancellation would spoil it."""
    n_lambdas, n_features = coef.shape
    contrast = np.empty((n_lambdas, n_features + 2))
    for step in range(n_lambdas):
        constant = outcome_offset
        for j in range(n_features):
            contrast[step, j] = coef[step, j] * inverse_sd[j]
            constant -= contrast[step, j] * offsets[j]
        contrast[step, n_features] = -1.0
        contrast[step, n_features + 1] = constant
    mixed = np.dot(contrast, products)
    error = np.empty(n_lambdas)
    for step in range(n_lambdas):
        total, magnitude = 0.0, 0.0
        for j in range(n_features + 2):
            total += mixed[step, j] * contrast[step, j]
            magnitude += products[j, j] * contrast[step, j] ** 2
        if total < 1e-5 * magnitude:
            return error[:0]
        error[step] = total / products[-1, -1]
    return error
