"""Belsley–Kuh–Welsch diagnostics: which predictors carry the same information."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
import scipy.linalg
from scipy.sparse.csgraph import connected_components

from penreg_core.common import Floats, Ints
from penreg_core.outcomes.family import INTERCEPT
from penreg_core.problems.dataset import Dataset
from penreg_core.problems.standardise import weighted_columns
from penreg_core.solvers.least_squares.quadratic import RANK_TOLERANCE, triangle_of
from penreg_core.solvers.linalg.copies import group_copies, probes

MODERATE, SEVERE = 30.0, 100.0
HIGH_VIF = 10.0

MAP_TERMS = 40
MOST_SEARCHED = 5000  # for strong correlations, whose number grows with the square


class NearDependence(NamedTuple):
    condition_index: float
    members: tuple[str, ...]
    vif: float  # the largest among them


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

    def near_dependences(self, scaled: Decomposition) -> list[NearDependence]:
        """Sets of terms that move together, the worst first.

        Near-equal indices share their terms' variance at random, so a term is involved if the
        high indices together hold over half of it (Belsley), or if its VIF is high. Correlations,
        plain and partial, then tell the sets apart.
        """
        centred = self.centred
        if scaled.proportions is None or centred.loadings is None:
            return []
        roots = centred.loadings * centred.singular_values[:, None]
        inverse_roots = centred.loadings / centred.singular_values[:, None]
        vif, first = (inverse_roots**2).sum(axis=0), len(scaled.names) - len(centred.names)
        is_weak = scaled.proportions[scaled.indices >= MODERATE].sum(axis=0) > 0.5
        involved = np.flatnonzero(is_weak[first:] | (vif > HIGH_VIF))
        partial = np.abs(inverse_roots[:, involved].T @ inverse_roots) / np.sqrt(
            np.outer(vif[involved], vif)
        )
        is_linked = (partial[:, involved] > 0.5) | (
            np.abs(roots[:, involved].T @ roots[:, involved]) > 0.7
        )
        n_sets, labels = connected_components(is_linked, directed=False)
        found: dict[tuple[str, ...], NearDependence] = {}
        for own in (labels == label for label in range(n_sets)):
            core = involved[own]
            # A lone term with a high VIF is a blend of others, each of which holds a part of it.
            least = 0.2 if core.size == 1 and vif[core[0]] > HIGH_VIF else 0.5
            terms = np.flatnonzero((partial[own] > least).any(axis=0))
            shares = scaled.proportions[:, first + core].max(axis=1)
            worst = np.flatnonzero(shares >= 0.5 * shares.max())[-1]
            has_intercept = (
                first and is_weak[0] and (terms.size == 1 or scaled.proportions[worst, 0] > 0.5)
            )
            members = ((INTERCEPT,) if has_intercept else ()) + tuple(
                centred.names[j] for j in terms
            )
            if len(members) > 1 or vif[core[0]] > HIGH_VIF:
                found[members] = NearDependence(
                    float(scaled.indices[worst]), members, float(vif[terms].max())
                )
        return sorted(found.values(), reverse=True)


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
