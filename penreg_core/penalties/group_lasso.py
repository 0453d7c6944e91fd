"""The group lasso."""

from collections.abc import Hashable, Sequence
from dataclasses import dataclass
from functools import lru_cache
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
import scipy.sparse

from penreg_core.common import Floats, Ints
from penreg_core.errors import InputError
from penreg_core.penalties.penalty import Penalty
from penreg_core.problems.constraints import Constraints
from penreg_core.problems.program import ROUNDING, Variables
from penreg_core.problems.standardise import Standardised

_DENSE_TERMS = 100  # below this, making a sparse matrix costs more than using a dense one


class _Groups(NamedTuple):
    terms: Ints  # group by group
    group: Ints  # of each of those
    weights: Floats  # of each group


@lru_cache(maxsize=1)  # every fold asks for the same
def _codes(labels: tuple[Hashable, ...]) -> Ints:
    return pd.factorize(pd.Series(labels))[0]


def _starts(group: Ints) -> Ints:
    return np.flatnonzero(np.diff(group, prepend=-1, append=-1))


@dataclass(frozen=True)
class GroupLasso(Penalty):
    """Σ_g √p_g ‖b_g‖, or with `orthonormal` Σ_g √p_g sd(Z_g b_g).

    `groups` has one label for each column. By default a category's indicators, a spline's terms
    and an interaction's products are groups, and every other term stands alone.
    """

    groups: Sequence[Hashable] | None = None
    orthonormal: bool = True

    name, label, colour = "group_lasso", "Group lasso", "#E69F00"
    source = "Yuan and Lin 2006"
    selects = True
    summary = "Keeps or drops a whole group together, such as a category's levels or a spline."
    formula = (
        r"\sum_g \sqrt{p_g}\,\lVert b_g \rVert \quad \text{(each group made orthonormal, "
        r"by default)}"
    )
    is_separable = False

    def __post_init__(self) -> None:
        if self.groups is not None:
            object.__setattr__(self, "groups", tuple(self.groups))

    @property
    def first_step(self) -> Penalty:
        return self

    @property
    def weights_key(self) -> Hashable:
        return self

    def _groups(self, training: Standardised) -> _Groups:
        """A forced-in term leaves its group. A group's factor is the mean of its members'."""
        factors = training.data.factors
        labels = training.data.groups if self.groups is None else self.groups
        if labels is not None and len(labels) != factors.size:
            raise InputError(
                f"groups needs one label a column ({factors.size}); got {len(labels)}."
            )
        codes = np.arange(factors.size) if labels is None else _codes(tuple(labels))
        codes = np.where(
            (factors == 0) | (codes < 0), factors.size + np.arange(factors.size), codes
        )
        order = np.argsort(codes, kind="stable")
        order = order[np.isfinite(factors[order])]
        group = np.unique(codes[order], return_inverse=True)[1]
        weights = np.bincount(group, factors[order]) / np.sqrt(np.bincount(group))
        return _Groups(order, group, weights)

    def variables(self, training: Standardised, constraints: Constraints | None) -> Variables:
        n_terms, (terms, group, weights) = training.inverse_sd.size, self._groups(training)
        varies = training.inverse_sd[terms] > 0
        terms, group = terms[varies], group[varies]
        if not terms.size:
            return Variables(self.shape.terms(np.full(n_terms, np.inf)), holds_bounds=True)
        sizes, is_kept = np.bincount(group)[group], np.ones(terms.size, dtype=bool)
        is_plain = not self.orthonormal or sizes.max() == 1
        if is_plain and np.array_equal(terms, np.arange(n_terms)):
            return Variables(self.shape.terms(weights[group]), groups=_starts(group))

        rows, columns, entries = [], [], []
        for size in [1] if is_plain else np.unique(sizes).tolist():  # groups of a size together
            places = np.flatnonzero((sizes == size) | is_plain).reshape(-1, size)
            blocks = np.ones((len(places), 1, 1))
            if size > 1:
                spreads, vectors = training.axes(terms[places])
                is_kept[places] = spreads > 0
                blocks = vectors / np.where(spreads > 0, spreads, 1.0)[:, None, :]
            rows.append(np.repeat(terms[places], size))
            columns.append(np.tile(places, size).ravel())
            entries.append(blocks.ravel())
        row, column, entry = np.concatenate(rows), np.concatenate(columns), np.concatenate(entries)
        used, shape = is_kept[column], (n_terms, int(is_kept.sum()))
        cells = (row[used], np.cumsum(is_kept)[column[used]] - 1)
        transform: Any = (
            np.zeros(shape)
            if n_terms <= _DENSE_TERMS
            else scipy.sparse.csr_array((entry[used], cells), shape)
        )
        if n_terms <= _DENSE_TERMS:
            transform[cells] = entry[used]
        starts, shape = _starts(group[is_kept]), (terms.size, n_terms)
        kinks = weights[group[is_kept]]

        def as_posed(x: Floats, coef: Floats, descent: Floats, lambdas: Floats) -> Floats:
            # Along a direction in which a group does not vary, the loss must be flat.
            flat = scipy.sparse.csr_array((entry[~used], (column[~used], row[~used])), shape)
            # Rounding large coefficients that nearly cancel turns their group's pull.
            posed = np.add.reduceat(coef[:, terms] ** 2, _starts(group)[:-1], axis=1)
            own = np.add.reduceat(x**2, starts[:-1], axis=1)
            turn = ROUNDING * np.sqrt(posed / np.maximum(own, 1e-300)) * kinks[starts[:-1]]
            return np.abs(flat @ descent.T).max(axis=0) + lambdas * turn.sum(axis=1)

        return Variables(
            self.shape.terms(kinks),
            lambda matrix: transform.T @ matrix,
            lambda x: np.ascontiguousarray((transform @ x.T).T),
            starts,
            as_posed=None if used.all() and np.abs(entry).max() < 1e4 else as_posed,
        )

    def in_cvxpy(self, coef: Any, training: Standardised, strength: float, unit: float) -> Any:
        import cvxpy as cp

        total = 0
        terms, group, weights = self._groups(training)
        for number, weight in enumerate(weights):
            members = terms[group == number]
            root = np.eye(members.size)
            if self.orthonormal:
                spreads, vectors = training.axes(members)
                root = (vectors * spreads).T
            total += strength * unit * weight * cp.norm(cp.vec(root @ coef[members], "F"))
        return total
