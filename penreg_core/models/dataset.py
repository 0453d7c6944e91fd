"""Validated numbers, ready to fit."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Any, Protocol

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from penreg_core.common import Floats, Ints
from penreg_core.errors import InputError

Transform = Callable[[Floats], Floats]
Levels = dict[Any, list[Any]]

_LARGEST_VALUE = 1e140  # squares and their sums must not overflow


class Preparation(Protocol):
    """Whatever must be learnt from training rows before fitting, such as imputation or knots."""

    def learn(self, X: Floats, y: Floats, weights: Floats | None) -> tuple[Floats, Transform]:
        """Return the training design (one or more stacked copies), and how to prepare new rows."""
        ...


@dataclass(frozen=True)
class Dataset:
    """Rows to fit. `names` and `factors` describe the columns that `preparation` produces."""

    X: Floats
    y: Floats
    weights: Floats | None
    factors: Floats
    names: tuple[str, ...]
    preparation: Preparation | None = None

    def take(self, rows: Ints) -> Dataset:
        weights = None if self.weights is None else self.weights[rows]
        return replace(self, X=self.X[rows], y=self.y[rows], weights=weights)

    def prepared(self) -> tuple[Dataset, Transform]:
        """Learn the preparation from these rows alone."""
        if self.preparation is None:
            return self, lambda X: X
        X, transform = self.preparation.learn(self.X, self.y, self.weights)
        copies = len(X) // len(self.X)
        weights = None if self.weights is None else np.tile(self.weights, copies)
        return Dataset(X, np.tile(self.y, copies), weights, self.factors, self.names), transform


def make_dataset(
    X: ArrayLike,
    y: ArrayLike,
    sample_weight: ArrayLike | None = None,
    penalty_factor: ArrayLike | None = None,
    family: object = "gaussian",
) -> Dataset:
    """Check a caller's arrays once, so that nothing downstream has to."""
    if family != "gaussian":
        raise InputError(f"The family {family!r} is not available; the only one is 'gaussian'.")
    matrix, names = as_matrix(X, text_levels(X))
    n_rows, n_features = matrix.shape
    if n_rows < 2 or n_features < 1:
        raise InputError(f"X is {n_rows} × {n_features}; a fit needs 2 rows and 1 column.")
    outcome = _vector(y, "y", n_rows, "row")
    check_finite(outcome[:, None], ("y",))
    weights = None
    if sample_weight is not None:
        weights = _vector(sample_weight, "sample_weight", n_rows, "row")
        if not (np.isfinite(weights).all() and weights.min() >= 0 and weights.any()):
            raise InputError("Row weights must be finite, not negative, and not all zero.")
        weights = weights / weights.max()
    factors: Floats = np.ones(n_features)
    if penalty_factor is not None:
        factors = _vector(penalty_factor, "penalty_factor", n_features, "column")
        if not (factors >= 0).all():
            raise InputError("Penalty factors must be zero (forced in) or positive.")
    return Dataset(matrix, outcome, weights, factors, names)


def text_levels(X: ArrayLike) -> Levels:
    """The levels of each text or categorical column of a data frame, the reference first."""
    if not isinstance(X, pd.DataFrame):
        return {}
    text = X.select_dtypes(include=["object", "string", "category"]).infer_objects()
    return {
        name: list(column.astype("category").cat.categories)
        for name, column in text.items()
        if not pd.api.types.is_numeric_dtype(column)
    }


def as_matrix(X: ArrayLike, levels: Levels) -> tuple[Floats, tuple[str, ...]]:
    """Numbers and column names, with each column in `levels` replaced by its indicators."""
    if isinstance(X, pd.DataFrame) and levels:
        X = pd.concat([_indicators(column, levels.get(name)) for name, column in X.items()], axis=1)
    matrix = _numbers(X, "X")
    if matrix.ndim != 2:
        raise InputError(f"X must be a table of rows and columns; its shape is {matrix.shape}.")
    if isinstance(X, pd.DataFrame):
        names = tuple(map(str, X.columns))
    else:
        names = tuple(f"x{j}" for j in range(1, matrix.shape[1] + 1))
    check_finite(matrix, names)
    return matrix, names


def check_finite(matrix: Floats, names: tuple[str, ...]) -> None:
    flat = matrix.reshape(-1)
    with np.errstate(over="ignore", invalid="ignore"):
        if flat @ flat < _LARGEST_VALUE**2:
            return
    bad = ~(np.abs(matrix) < _LARGEST_VALUE)
    if bad.any():
        column = int(np.argmax(bad.any(axis=0)))
        raise InputError(
            f"'{names[column]}' has {bad[:, column].sum()} values that are missing (NaN), "
            "infinite or too large to square. Remove or fill in those rows."
        )


def _indicators(column: pd.Series, levels: list[Any] | None) -> pd.Series | pd.DataFrame:
    if levels is None:
        return column
    if not column.isin(levels).all():
        raise InputError(f"'{column.name}' has missing values, or levels that were not fitted.")
    return pd.DataFrame({f"{column.name}={level}": column == level for level in levels[1:]})


def _numbers(values: ArrayLike, name: str) -> Floats:
    try:
        # Kernels are compiled for writable, contiguous arrays only.
        return np.require(values, np.float64, ["C", "W", "E"])
    except (TypeError, ValueError):
        raise InputError(f"{name} must hold numbers only, with none missing.") from None


def _vector(values: ArrayLike, name: str, size: int, unit: str) -> Floats:
    vector = _numbers(values, name)
    if vector.shape not in ((size,), (size, 1)):
        raise InputError(f"{name} needs one value a {unit} ({size}); its shape is {vector.shape}.")
    return vector.reshape(size)
