"""Centre and scale training rows, from the rows themselves or from their cross-products."""

from collections.abc import Callable, Hashable
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any, cast

import numpy as np
from scipy.linalg.lapack import dpotrf, dtrtrs

from penreg_core.common import Floats, Ints, with_intercept
from penreg_core.outcomes.family import Observed
from penreg_core.problems.dataset import Dataset
from penreg_core.solvers.compiled import compiled
from penreg_core.solvers.least_squares.quadratic import Quadratic, Rows, principal_axes
from penreg_core.solvers.least_squares.whole_path import Solution
from penreg_core.solvers.newton.likelihoods import Squares
from penreg_core.solvers.newton.smooth import Smooth
from penreg_core.solvers.working_set import Sparse

# A spread this small beside the mean is rounding error: the column is constant.
_CONSTANT = 1e-14
# Subtraction may cancel this share of a sum of squares and still leave enough digits.
_CANCELLATION = 1e-3
_CHUNK_CELLS = 2**17


@dataclass(frozen=True)
class Standardised:
    """A training set's loss on the unit-variance scale, and the way back to original units."""

    data: Dataset  # for its family, factors and constraints; the rows may be a part of it
    loss: Quadratic | Smooth
    means: Floats
    inverse_sd: Floats  # zero for a constant column
    baseline: float | Floats  # the linear predictor of the fit with no predictors
    parent: Standardised | None = None  # all the rows, if these are a fold's
    guesses: dict[Hashable, Sparse] = field(default_factory=dict, repr=False)  # at some paths
    memo: dict[Hashable, Any] = field(default_factory=dict, repr=False)

    @property
    def is_fold(self) -> bool:
        n_rows = np.count_nonzero(self.data.row_weights) // self.data.copies
        return bool(self.parent is not None or self.loss.n_rows < n_rows)

    @property
    def is_quadratic(self) -> bool:
        return isinstance(self.loss, Quadratic)

    @cached_property
    def smooth(self) -> Smooth:
        """The loss as a likelihood. Tall least squares is rotated into p rows."""
        loss = self.loss
        if isinstance(loss, Smooth):
            return loss
        if loss.gram is None:
            columns, outcome = loss.load_rows()
        elif (root := dpotrf(loss.gram, lower=True))[1] == 0 and root[0].diagonal().min() > 0.03:
            columns, outcome = (
                np.ascontiguousarray(root[0]),
                dtrtrs(root[0], loss.target, lower=True)[0],
            )
        else:
            columns, outcome, _ = replace(loss, factors=np.ones(loss.target.size)).spectrum(0.0)
            columns = columns * (self.inverse_sd > 0)[:, None]
        return Smooth(columns, Squares(outcome), np.ones(outcome.size), loss.n_rows)

    def remember[Value](self, key: Hashable, compute: Callable[[], Value]) -> Value:
        """Work that several penalties, or several values of a parameter, share."""
        if key not in self.memo:
            self.memo[key] = compute()
        return cast(Value, self.memo[key])

    def correlations(self, members: Ints) -> Floats:
        columns = self.smooth.columns[members]
        return (columns * self.smooth.weights) @ columns.T

    def axes(self, members: Ints) -> tuple[Floats, Floats]:
        """The SDs of some terms' principal components, and their directions; or of each row's."""
        return principal_axes(self.smooth.columns[members] * np.sqrt(self.smooth.weights))

    def has_full_rank(self) -> bool:
        if isinstance(self.loss, Quadratic):
            return self.loss.penalised.has_full_rank()
        varying = np.flatnonzero((self.inverse_sd > 0) & np.isfinite(self.data.factors))
        if not 0 < varying.size < self.loss.n_rows:
            return False
        return bool(np.linalg.eigvalsh(self.correlations(varying))[0] > 1e-12)

    def intercepts(self, solution: Solution) -> Floats:
        """At the columns' means, for each λ."""
        if solution.intercept is not None:
            return solution.intercept
        return np.full(len(solution.coef), self.baseline)

    def linear_predictor(self, X: Floats, solution: Solution) -> Floats:
        """(lambdas, rows), and any levels, without any offset."""
        coef, used = solution.coef.reshape(-1, self.means.size), np.arange(self.means.size)
        if coef.shape[1] > len(X) > 0:  # most of so many terms may be zero throughout
            used = np.flatnonzero(coef.any(axis=0))
        if used.size < coef.shape[1]:
            coef, X = coef[:, used], X[:, used]
        eta = (((X - self.means[used]) * self.inverse_sd[used]) @ coef.T).T
        eta = eta.reshape(*solution.coef.shape[:-1], len(X)).swapaxes(1, -1)
        return (
            with_intercept(eta, self.intercepts(solution))
            if self.data.family.has_intercept
            else eta
        )


def on_demand(make: Callable[[], Rows]) -> Callable[[], Rows]:
    made: list[Rows] = []  # functools.cache takes longer to set up than a small fold to fit

    def load() -> Rows:
        if not made:
            made.append(make())
        return made[0]

    return load


def standardise(data: Dataset) -> Standardised:
    rows = np.arange(len(data.y))
    if len(rows) <= data.X.shape[1] or not data.family.is_linear:
        return from_rows(data, rows)
    moments = Moments(data)
    total = moments.of(rows)
    return moments.standardise(total, total, rows[:0])


def from_rows(data: Dataset, rows: Ints, parent: Standardised | None = None) -> Standardised:
    """Stacked copies must all be among `rows`."""
    if data.weights is not None:
        rows = rows[data.weights[rows] > 0]
    weights = data.row_weights[rows]
    weights /= weights.sum()
    if not data.family.is_linear:
        observed = Observed(data.family, data.y[rows], weights, data.row_offset[rows])
        likelihood = data.family.likelihood(observed, data.copies)
        is_row: Floats = np.ones(rows.size)
        n_rows = rows.size // data.copies
        if (sources := likelihood.sources) is not None:
            rows, weights, is_row = (
                rows[sources],
                likelihood.weights[0],
                np.where(sources < 0, 0.0, 1.0),
            )
        intercepts = likelihood.intercept_columns(rows.size)
        columns = np.empty((data.X.shape[1] + len(intercepts), rows.size))
        columns[data.X.shape[1] :] = intercepts
        means, inverse_sd = _fill_scaled(columns, data.X, rows, weights, is_row)
        (baseline,) = likelihood.full_intercepts(np.array(likelihood.null_intercept, ndmin=2))
        smooth = Smooth(columns, likelihood, weights, n_rows)
        return Standardised(data, smooth, means, inverse_sd, baseline, parent)
    scaled, means, inverse_sd = weighted_columns(data.X, rows, weights)
    outcome, outcome_mean, inverse = weighted_columns(data.y.reshape(-1, 1), rows, weights)
    centred = outcome[0] / inverse[0] if inverse[0] else outcome[0]
    loss = Quadratic.from_rows(Rows(scaled, centred), data.factors, rows.size)
    return Standardised(data, loss, means, inverse_sd, float(outcome_mean[0]))


def weighted_columns(X: Floats, rows: Ints, weights: Floats) -> tuple[Floats, Floats, Floats]:
    """The columns, centred, weighted and of unit length, one a row; their means; and 1/SD."""
    columns = np.empty((X.shape[1], rows.size))  # NumPy's large pages are quicker to touch
    return columns, *_fill_scaled(columns, X, rows, weights, np.sqrt(weights))


class Moments:
    """Weighted cross-products of (X − shift, y − shift, 1), which add and subtract across rows.

    If X has gaps, they count as zero and each gappy column's indicator is appended. Filling gaps
    with any rows' means is then a linear map of the cross-products.
    """

    def __init__(self, data: Dataset, filled: Dataset | None = None) -> None:
        """`filled` is the data with every gap filled in, if there are gaps."""
        self.data, self.filled = data, filled or data
        # A middle value of the data: it resists outliers and turns a constant into exact zeros.
        stride = max(len(data.y) // 31, 1)
        sample = np.column_stack([self.filled.X[::stride], data.y[::stride]])
        self.shift = np.sort(sample, axis=0)[len(sample) // 2]
        self._weights = data.row_weights
        self._n_rows = np.count_nonzero(self._weights)
        self.gappy = np.flatnonzero(np.isnan(self._weights @ data.X) if filled else ())

    def of(self, rows: Ints) -> Floats:
        width = self.shift.size + 1 + self.gappy.size
        chunk = max(_CHUNK_CELLS // width, 4 * width)
        total = np.zeros((width, width))
        for start in range(0, rows.size, chunk):
            part = rows[start : start + chunk]
            block = _shifted_rows(
                self.data.X, self.data.y, self._weights, self.shift, part, self.gappy
            )
            total += block.T @ block
        return total

    def fill(self, products: Floats, training: Floats) -> Floats:
        """The products once gaps take the means of the rows whose products are `training`."""
        return _filled(products, training, self.gappy) if self.gappy.size else products

    def standardise(self, products: Floats, total: Floats, held_out: Ints) -> Standardised:
        """Standardise the other rows, whose `products` may come by subtraction from `total`."""
        filled, everything = self.fill(products, products), self.fill(total, products)
        gram, target, means, sd, doubtful = _correlations(filled, everything, self.shift)

        def exact() -> Standardised:
            rows = np.delete(np.arange(self._weights.size), held_out)
            if self.gappy.size:
                return from_rows(self.data.take(rows).prepared()[0], np.arange(rows.size))
            return from_rows(self.data, rows)

        if doubtful.size:
            values = np.delete(self.data.X[:, doubtful[doubtful < target.size]], held_out, axis=0)
            if doubtful[-1] == target.size or (values != values[0]).any():
                return exact()
        n_rows = self._n_rows - np.count_nonzero(self._weights[held_out])
        load_rows = on_demand(lambda: cast(Quadratic, exact().loss).load_rows())
        loss = Quadratic(gram, target, float(sd[-1]), int(n_rows), self.data.factors, load_rows)
        inverse_sd = np.divide(1.0, sd[:-1], out=np.zeros(target.size), where=sd[:-1] > 0)
        return Standardised(self.filled, loss, means[:-1], inverse_sd, float(means[-1]))


@compiled
def _filled(products: Floats, training: Floats, gappy: Ints) -> Floats:
    width = len(products) - gappy.size
    mixed, ones = products.copy(), width - 1
    for k, j in enumerate(gappy):
        known = training[ones, ones] - training[ones, width + k]
        mean = training[ones, j] / known if known > 1e-12 * training[ones, ones] else 0.0
        for i in range(len(mixed)):
            mixed[j, i] += mean * mixed[width + k, i]
        for i in range(len(mixed)):
            mixed[i, j] += mean * mixed[i, width + k]
    return np.ascontiguousarray(mixed[:width, :width])


@compiled
def _shifted_rows(
    X: Floats, y: Floats, weights: Floats, shift: Floats, rows: Ints, gappy: Ints
) -> Floats:
    n_features = X.shape[1]
    block = np.empty((rows.size, n_features + 2 + gappy.size))
    for i in range(rows.size):
        source, root = X[rows[i]], np.sqrt(weights[rows[i]])
        for j in range(n_features):
            block[i, j] = root * (source[j] - shift[j])
        block[i, n_features] = root * (y[rows[i]] - shift[n_features])
        block[i, n_features + 1] = root
        for k, j in enumerate(gappy):
            is_gap = np.isnan(source[j])
            block[i, j] = 0.0 if is_gap else block[i, j]
            block[i, n_features + 2 + k] = root * is_gap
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
def _fill_scaled(
    columns: Floats, X: Floats, rows: Ints, weights: Floats, multipliers: Floats
) -> tuple[Floats, Floats]:
    """Write the standardised columns times `multipliers`. Return the means, and 1/SD."""
    n_features = X.shape[1]
    means, inverse_sd = np.empty(n_features), np.zeros(n_features)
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
                column[i] -= offset
                variance += weights[i] * column[i] * column[i]
            means[j] = origin[j] + offset
            inverse = 1.0 / np.sqrt(variance) if variance > (_CONSTANT * means[j]) ** 2 else 0.0
            inverse_sd[j] = inverse
            for i in range(rows.size):
                column[i] *= inverse * multipliers[i]
    return means, inverse_sd
