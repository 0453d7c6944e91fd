"""Belsley–Kuh–Welsch diagnostics: which predictors carry the same information."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
import scipy.linalg

from penreg_core.common import Floats, Ints
from penreg_core.models.dataset import Dataset
from penreg_core.models.standardise import weighted_columns
from penreg_core.solvers.copies import group_copies, probes
from penreg_core.solvers.quadratic import RANK_TOLERANCE, triangle_of

MODERATE, SEVERE = 30.0, 100.0
INTERCEPT = "(intercept)"
MAP_TERMS = 40
MOST_SEARCHED = 5000  # for strong correlations, whose number grows with the square


class NearDependence(NamedTuple):
    condition_index: float
    members: tuple[str, ...]


@dataclass(frozen=True)
class Decomposition:
    """One scaling of the design. Proportions exist only where least squares is unique."""

    names: tuple[str, ...]
    singular_values: Floats  # decreasing
    proportions: Floats | None  # [k, j]: the share of coefficient j's variance at index k
    loadings: Floats | None

    @property
    def indices(self) -> Floats:
        return self.singular_values[0] / self.singular_values

    @property
    def paper_indices(self) -> Floats:
        """d_i / d_min, as Hbid et al. define them."""
        return self.singular_values / self.singular_values[-1]

    def near_dependences(self) -> list[NearDependence]:
        """The worst first, each with the terms that have over half their variance in it."""
        if self.proportions is None or self.loadings is None:
            return []
        found = []
        for k in np.flatnonzero(self.indices >= MODERATE)[::-1]:
            involved = self.proportions[k] > 0.5
            if involved.sum() < 2:  # a stronger dependence has taken their variance
                size = np.abs(self.loadings[k])
                involved |= size >= min(0.5 * size.max(), np.sort(size)[-2])
            members = tuple(self.names[j] for j in np.flatnonzero(involved))
            found.append(NearDependence(float(self.indices[k]), members))
        return found


@dataclass(frozen=True)
class Collinearity:
    names: tuple[str, ...]
    n_rows: int
    uncentred: Decomposition  # with the intercept, columns of unit length
    centred: Decomposition
    vif: Floats | None  # infinite for a term that others determine exactly; None when p ≥ n
    exact: tuple[tuple[str, ...], ...]
    set_aside: tuple[str, ...]  # one of each exact dependence, so that indices can be computed
    map_names: tuple[str, ...]
    correlation: Floats

    @property
    def is_wide(self) -> bool:
        return self.vif is None


def collinearity(data: Dataset) -> Collinearity:
    """`data` must be prepared."""
    rows = np.flatnonzero(data.row_weights)
    columns, centres, inverse_sd = weighted_columns(
        data.X, rows, data.row_weights[rows] / data.row_weights.sum()
    )
    varying = np.flatnonzero(inverse_sd > 0)
    columns = columns if varying.size == len(columns) else columns[varying]
    names = tuple(data.names[j] for j in varying)
    means = (centres * inverse_sd)[varying]  # in SDs
    n_rows = rows.size // data.copies
    is_wide = len(names) >= n_rows

    vif = None
    kept = np.arange(len(names))
    if is_wide:
        matrix, exact = columns.T, [tuple(group) for group in exact_copies(columns.T)]
    else:
        matrix = triangle_of(columns.T)
        kept, exact = _independent_columns(matrix)
    kept_names = tuple(names[j] for j in kept)
    block = matrix if is_wide else matrix[:, kept]
    centred = _decompose(block, kept_names, is_wide)
    with_intercept = np.block([[np.ones((1, 1)), means[kept]], [np.zeros((len(block), 1)), block]])
    with_intercept /= np.linalg.norm(with_intercept, axis=0)
    uncentred = _decompose(with_intercept, (INTERCEPT, *kept_names), is_wide)
    if centred.loadings is not None:
        vif = np.full(len(names), np.inf)
        vif[kept] = ((centred.loadings / centred.singular_values[:, None]) ** 2).sum(axis=0)
        vif[[j for group in exact for j in group]] = np.inf

    shown = _most_correlated(matrix[:, :MOST_SEARCHED])
    return Collinearity(
        names,
        n_rows,
        uncentred,
        centred,
        vif,
        tuple(tuple(names[j] for j in group) for group in exact),
        tuple(names[j] for j in np.setdiff1d(np.arange(len(names)), kept)),
        tuple(names[j] for j in shown),
        np.clip(matrix[:, shown].T @ matrix[:, shown], -1.0, 1.0),
    )


def exact_copies(X: Floats) -> list[list[int]]:
    """Groups of columns that are the same up to units."""
    directions = probes(len(X))
    seen = (directions - directions.mean(axis=1, keepdims=True)) @ X
    is_constant = np.linalg.norm(seen, axis=0) <= 1e-12 * np.sqrt(len(X)) * np.abs(X[0])
    return [group.tolist() for group in group_copies(seen * ~is_constant)]


def _decompose(matrix: Floats, names: tuple[str, ...], is_wide: bool) -> Decomposition:
    if is_wide:
        singular = np.linalg.svd(matrix, compute_uv=False)
        return Decomposition(names, singular[singular > RANK_TOLERANCE * singular[0]], None, None)
    _, singular, loadings = np.linalg.svd(matrix, full_matrices=False)
    parts = (loadings / singular[:, None]) ** 2
    return Decomposition(names, singular, parts / parts.sum(axis=0), loadings)


def _independent_columns(matrix: Floats) -> tuple[Ints, list[tuple[int, ...]]]:
    """A largest independent set of columns, and each other column with those that determine it."""
    # The slight slope makes the earlier of two copies the one that is kept.
    triangle, order = scipy.linalg.qr(
        matrix * np.linspace(1, 1 - 1e-7, matrix.shape[1]), mode="r", pivoting=True
    )
    rank = int(np.count_nonzero(np.abs(triangle.diagonal()) > RANK_TOLERANCE))
    slopes = scipy.linalg.solve_triangular(triangle[:rank, :rank], triangle[:rank, rank:])
    groups = [
        tuple(sorted([int(column), *order[:rank][np.abs(slope) > 1e-6].tolist()]))
        for column, slope in zip(order[rank:], slopes.T, strict=True)
    ]
    return np.sort(order[:rank]).astype(np.intp), sorted(groups)


def _most_correlated(matrix: Floats) -> Ints:
    n_features = matrix.shape[1]
    strongest = np.empty(n_features)
    for start in range(0, n_features, 500):
        block = np.abs(matrix[:, start : start + 500].T @ matrix)
        np.fill_diagonal(block[:, start:], 0.0)
        strongest[start : start + 500] = block.max(axis=1)
    return np.sort(np.argsort(-strongest.round(12), kind="stable")[:MAP_TERMS])
