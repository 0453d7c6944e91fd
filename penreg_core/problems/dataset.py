"""Validated numbers, ready to fit."""

from collections.abc import Callable, Hashable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, Protocol

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from penreg_core.common import Floats, Ints
from penreg_core.errors import InputError
from penreg_core.outcomes.catalogue import FAMILIES, family_for
from penreg_core.outcomes.family import Family, Observed
from penreg_core.problems.constraints import Bound, Constraints, make_constraints
from penreg_core.tables.design.restrictions import LinearConstraint

Transform = Callable[[Floats], Floats]
Levels = dict[Any, list[Any]]

_LARGEST_VALUE = 1e140  # squares and their sums must not overflow


class Preparation(Protocol):
    """Whatever must be learnt from training rows before fitting, such as imputation or knots."""

    @property
    def only_fills_means(self) -> bool: ...

    def learn(self, X: Floats, y: Floats, weights: Floats | None) -> tuple[Floats, Transform]:
        """Return the training design (one or more stacked copies), and how to prepare new rows."""
        ...


@dataclass(frozen=True)
class Steps:
    """Takes new rows through what was learnt: first the preparation, then a penalty's expansion."""

    prepare: Transform | None = None
    expand: Transform | None = None

    def __call__(self, X: Floats) -> Floats:
        X = self.prepare(X) if self.prepare else X
        return self.expand(X) if self.expand else X


@dataclass(frozen=True)
class Dataset:
    """Rows to fit. Names, factors, groups and constraints are of the prepared terms."""

    X: Floats
    y: Floats
    weights: Floats | None
    factors: Floats
    names: tuple[str, ...]
    preparation: Preparation | None = None
    family: Family = FAMILIES["gaussian"]
    offset: Floats | None = None
    groups: Sequence[Hashable] | None = None
    constraints: Constraints | None = None
    expansion: Callable[[Dataset], tuple[Dataset, Transform]] | None = None
    copies: int = 1  # of the rows, stacked
    patients: Ints | None = None  # rows with one label share a fold, and are resampled together

    @property
    def learns(self) -> bool:
        return bool(self.preparation or self.expansion)

    @cached_property
    def row_weights(self) -> Floats:
        return np.ones(len(self.y)) if self.weights is None else self.weights

    @property
    def row_offset(self) -> Floats:
        return np.zeros(len(self.y)) if self.offset is None else self.offset

    @cached_property
    def observed(self) -> Observed:
        return Observed(self.family, self.y, self.row_weights, self.row_offset, self.patients)

    @property
    def n_patients(self) -> int:
        return len(self.y) if self.patients is None else np.unique(self.patients).size

    def take(self, rows: Ints) -> Dataset:
        return replace(self._with_outcomes_of(rows), X=self.X[rows], copies=1)

    def with_terms(self, terms: Ints) -> Dataset:
        """Some of the prepared terms, free of any groups and constraints."""
        X, names = np.ascontiguousarray(self.X[:, terms]), tuple(self.names[j] for j in terms)
        return replace(
            self, X=X, names=names, factors=self.factors[terms], groups=None, constraints=None
        )

    def _with_outcomes_of(self, rows: Ints) -> Dataset:
        by_row = {name: getattr(self, name) for name in ("y", "weights", "offset", "patients")}
        return replace(self, **{name: x[rows] for name, x in by_row.items() if x is not None})

    def prepared(self) -> tuple[Dataset, Steps]:
        """Learn the preparation from these rows alone."""
        data, prepare, expand = self, None, None
        if self.preparation:
            outcome = self.family.imputation_columns(self.observed)
            X, prepare = self.preparation.learn(self.X, outcome, self.weights)
            data = self._with_outcomes_of(np.arange(len(X)) % len(self.X))
            data = replace(data, X=X, preparation=None, copies=len(X) // len(self.X))
        if self.expansion:
            data, expand = self.expansion(replace(data, expansion=None))
        return data, Steps(prepare, expand)


def make_dataset(
    X: ArrayLike,
    y: ArrayLike,
    sample_weight: ArrayLike | None = None,
    penalty_factor: ArrayLike | None = None,
    family: object = "gaussian",
    exposure: ArrayLike | None = None,
    lower: Bound = None,
    upper: Bound = None,
    constraints: Sequence[LinearConstraint] = (),
    strata: ArrayLike | None = None,
) -> Dataset:
    """Check a caller's arrays once, so that nothing downstream has to."""
    y = _plain(y)
    family, levels = family_for(family, y), text_levels(X)
    matrix, names = as_matrix(X, levels)
    n_rows, n_features = matrix.shape
    if n_rows < 2 or n_features < 1:
        raise InputError(f"X is {n_rows} × {n_features}; a fit needs 2 rows and 1 column.")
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
    offset = None
    if exposure is not None:
        times = _vector(exposure, "exposure", n_rows, "row")
        if "exposure" not in family.parts or not (np.isfinite(times).all() and times.min() > 0):
            raise InputError("An exposure is for the Poisson family only, and must be above zero.")
        offset = np.log(times)
    groups = None
    if isinstance(X, pd.DataFrame) and levels:
        widths = [len(levels[name]) - 1 if name in levels else 1 for name in X.columns]
        groups = np.repeat(np.arange(len(widths)), widths).tolist()
    outcome, limits = (
        _outcome(y, family, n_rows),
        make_constraints(names, lower, upper, constraints),
    )
    if strata is not None:
        outcome = family.with_strata(outcome, encode_labels(strata, n_rows, "strata"))
    return Dataset(matrix, outcome, weights, factors, names, None, family, offset, groups, limits)


def _plain(y: ArrayLike) -> ArrayLike:
    """scikit-survival's outcomes are records of whether the event happened, and then the time."""
    if not isinstance(y, np.ndarray) or not (names := y.dtype.names):
        return y
    return np.column_stack(
        [y[name] for name in sorted(names, key=lambda name: y[name].dtype == bool)]
    )


def encode_labels(labels: ArrayLike, n_rows: int, name: str) -> Ints:
    values = np.asarray(labels)
    if values.shape != (n_rows,):
        raise InputError(f"{name} needs one label a row ({n_rows}); its shape is {values.shape}.")
    codes, _ = pd.factorize(values)
    if codes.min() < 0:
        raise InputError(f"{name} has missing labels.")
    return codes


def _outcome(y: ArrayLike, family: Family, n_rows: int) -> Floats:
    y, names = family.recoded(y), family.y_names
    outcome = _vector(y, "y", n_rows, "row") if len(names) == 1 else _numbers(y, "y")
    if len(names) > 1 and outcome.shape != (n_rows, len(names)):
        raise InputError(
            f"For {family.words.model}, y needs {n_rows} rows of {' and '.join(names)}; its shape "
            f"is {outcome.shape}."
        )
    check_finite(outcome.reshape(n_rows, -1), ("y",) * len(names))
    return family.checked(outcome)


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
    except TypeError, ValueError:
        raise InputError(f"{name} must hold numbers only, with none missing.") from None


def _vector(values: ArrayLike, name: str, size: int, unit: str) -> Floats:
    vector = _numbers(values, name)
    if vector.shape not in ((size,), (size, 1)):
        raise InputError(f"{name} needs one value a {unit} ({size}); its shape is {vector.shape}.")
    return vector.reshape(size)
