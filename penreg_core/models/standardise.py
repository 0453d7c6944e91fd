"""Centre and scale training rows, from the rows themselves or from their cross-products."""

from dataclasses import dataclass
from functools import cache

import numpy as np

from penreg_core.common import Floats, Ints
from penreg_core.models.dataset import Dataset
from penreg_core.solvers.compiled import compiled
from penreg_core.solvers.quadratic import Quadratic, Rows

# A spread this small beside the mean is rounding error: the column is constant.
_CONSTANT = 1e-14
# Subtraction may cancel this share of a sum of squares and still leave enough digits.
_CANCELLATION = 1e-3
_CHUNK_CELLS = 2**17


@dataclass(frozen=True)
class Standardised:
    """A training set's loss on the unit-variance scale, and the way back to original units."""

    loss: Quadratic
    means: Floats
    inverse_sd: Floats  # zero for a constant column
    outcome_mean: float

    def predict(self, X: Floats, coef: Floats) -> Floats:
        """Predictions (rows, lambdas) from standardised coefficients."""
        return ((X - self.means) * self.inverse_sd) @ coef.T + self.outcome_mean


def standardise(data: Dataset) -> Standardised:
    rows = np.arange(len(data.y))
    if len(rows) <= data.X.shape[1]:
        return from_rows(data, rows)
    moments = Moments(data)
    total = moments.of(rows)
    return moments.standardise(total, total, rows)


def from_rows(data: Dataset, rows: Ints) -> Standardised:
    weights: Floats = np.ones(rows.size)
    if data.weights is not None:
        rows = rows[data.weights[rows] > 0]
        weights = data.weights[rows]
    weights = weights / weights.sum()
    columns, means, inverse_sd = _scale_columns(data.X, rows, weights)
    outcome, outcome_mean, inverse = _scale_columns(data.y.reshape(-1, 1), rows, weights)
    centred = outcome[0] / inverse[0] if inverse[0] else outcome[0]
    loss = Quadratic.from_rows(Rows(columns, centred), data.factors, rows.size)
    return Standardised(loss, means, inverse_sd, float(outcome_mean[0]))


class Moments:
    """Weighted cross-products of (X − shift, y − shift, 1), which add and subtract across rows."""

    def __init__(self, data: Dataset) -> None:
        self.data = data
        # A middle value of the data: it resists outliers and turns a constant into exact zeros.
        stride = max(len(data.y) // 31, 1)
        sample = np.column_stack([data.X[::stride], data.y[::stride]])
        self.shift = np.sort(sample, axis=0)[len(sample) // 2]
        self._weights = np.ones(len(data.y)) if data.weights is None else data.weights

    def of(self, rows: Ints) -> Floats:
        width = self.shift.size + 1
        chunk = max(_CHUNK_CELLS // width, 4 * width)
        total = np.zeros((width, width))
        for start in range(0, rows.size, chunk):
            block = _shifted_rows(
                self.data.X, self.data.y, self._weights, self.shift, rows[start : start + chunk]
            )
            total += block.T @ block
        return total

    def standardise(self, products: Floats, total: Floats, rows: Ints) -> Standardised:
        """Standardise `rows`, whose `products` may have come by subtraction from `total`."""
        gram, target, means, sd, doubtful = _correlations(products, total, self.shift)
        exact = cache(lambda: from_rows(self.data, rows))
        if doubtful.size:
            values = self.data.X[np.ix_(rows, doubtful[doubtful < target.size])]
            if doubtful[-1] == target.size or (values != values[0]).any():
                return exact()
        n_rows = rows.size if self.data.weights is None else np.count_nonzero(self._weights[rows])
        loss = Quadratic(
            gram,
            target,
            float(sd[-1]),
            int(n_rows),
            self.data.factors,
            lambda: exact().loss.load_rows(),
        )
        inverse_sd = np.divide(1.0, sd[:-1], out=np.zeros(target.size), where=sd[:-1] > 0)
        return Standardised(loss, means[:-1], inverse_sd, float(means[-1]))


@compiled
def _shifted_rows(X: Floats, y: Floats, weights: Floats, shift: Floats, rows: Ints) -> Floats:
    n_features = X.shape[1]
    block = np.empty((rows.size, n_features + 2))
    for i in range(rows.size):
        source, root = X[rows[i]], np.sqrt(weights[rows[i]])
        for j in range(n_features):
            block[i, j] = root * (source[j] - shift[j])
        block[i, n_features] = root * (y[rows[i]] - shift[n_features])
        block[i, n_features + 1] = root
    return block


@compiled
def _correlations(
    products: Floats, total: Floats, shift: Floats
) -> tuple[Floats, Floats, Floats, Floats, Ints]:
    """Return ZᵀZ, Zᵀy, the means and SDs (the outcome's last), and the doubtful columns.

    A column is doubtful if cancellation has eaten its variance. It is treated as constant.
    """
    n_features = shift.size - 1
    weight = products[-1, -1]
    offsets, sd, inverse = np.empty(shift.size), np.zeros(shift.size), np.zeros(shift.size)
    doubtful = np.empty(shift.size, dtype=np.intp)
    n_doubtful = 0
    for j in range(shift.size):
        offsets[j] = products[-1, j] / weight
        variance = products[j, j] / weight - offsets[j] ** 2
        if variance * weight < _CANCELLATION * total[j, j]:
            doubtful[n_doubtful] = j
            n_doubtful += 1
        elif variance > (_CONSTANT * shift[j]) ** 2:
            sd[j] = np.sqrt(variance)
            inverse[j] = 1.0 / sd[j]
    gram, target = np.empty((n_features, n_features)), np.zeros(n_features)
    share = 1.0 / weight
    for i in range(n_features):
        for j in range(n_features):
            covariance = products[i, j] * share - offsets[i] * offsets[j]
            gram[i, j] = covariance * inverse[i] * inverse[j]
        if sd[-1] > 0.0:
            target[i] = (products[i, n_features] * share - offsets[i] * offsets[-1]) * inverse[i]
    return gram, target, shift + offsets, sd, doubtful[:n_doubtful]


@compiled
def _scale_columns(X: Floats, rows: Ints, weights: Floats) -> tuple[Floats, Floats, Floats]:
    """Return the columns, centred, weighted and of unit length, with their means and 1/SD."""
    n_features = X.shape[1]
    columns = np.empty((n_features, rows.size))
    means, inverse_sd = np.empty(n_features), np.zeros(n_features)
    roots = np.sqrt(weights)
    origin = X[rows[np.argmax(weights)]]
    for first in range(0, n_features, 32):  # a cache-sized strip is transposed at a time
        last = min(first + 32, n_features)
        for i in range(rows.size):
            source = X[rows[i]]
            for j in range(first, last):
                columns[j, i] = source[j] - origin[j]
        for j in range(first, last):
            column = columns[j]
            offset, variance = 0.0, 0.0
            for i in range(rows.size):
                offset += weights[i] * column[i]
            for i in range(rows.size):
                column[i] = (column[i] - offset) * roots[i]
                variance += column[i] * column[i]
            means[j] = origin[j] + offset
            inverse = 1.0 / np.sqrt(variance) if variance > (_CONSTANT * means[j]) ** 2 else 0.0
            inverse_sd[j] = inverse
            for i in range(rows.size):
                column[i] *= inverse
    return columns, means, inverse_sd
