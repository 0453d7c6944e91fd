"""Several fits to nearly the same rows, as lanes that every pass over the data serves at once."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any, Protocol

import numpy as np

from penreg_core.common import Floats, Ints
from penreg_core.solvers.newton.likelihoods import Likelihood, weighted_products

_SINGLE_ROWS = 3000  # from here, rounding in single precision averages out


@dataclass(frozen=True)
class FoldSet:
    """Fits that each leave some rows out, and standardise the rest for themselves.

    A fit's column j is its `scale` times column j plus its `shift` times `known[partner[j]]`. That
    is a row of ones, with zeros where the column has gaps, which every fit fills with its own mean.
    """

    likelihood: Likelihood  # of all the rows
    columns: Floats
    held_out: Sequence[Ints]  # no row is in two
    scale: Floats
    shift: Floats
    known: Floats
    partner: Ints

    @classmethod
    def of_one(cls, likelihood: Likelihood, columns: Floats) -> FoldSet:
        same, ones = np.ones((1, len(columns))), np.ones((1, columns.shape[1]))
        partner = np.zeros(len(columns), dtype=np.intp)
        return cls(likelihood, columns, [partner[:0]], same, 0 * same, ones, partner)

    @cached_property
    def weights(self) -> Floats:
        return weights_without(self.likelihood.weights[0], self.held_out)

    @cached_property
    def in_single_precision(self) -> np.ndarray:
        return self.columns.astype(np.float32)

    @cached_property
    def shared(self) -> Shared:
        return Shared(self)

    def inward(self, plain: Floats, by_known: Floats, lanes: Any = slice(None)) -> Floats:
        """From products with the shared rows to products with each fit's own columns."""
        return plain * self.scale[lanes] + by_known[..., self.partner] * self.shift[lanes]


def weights_without(weights: Floats, held_out: Sequence[Ints]) -> Floats:
    each = np.tile(weights, (len(held_out), 1))
    for own, rows in zip(each, held_out, strict=True):
        own[rows] = 0.0
    return each / each.sum(axis=1, keepdims=True)


class Lanes(Protocol):
    hessian_cost: float  # in passes

    def descent(self, coef: Floats) -> Floats:
        """One pass: minus each lane's gradient."""
        ...

    def hessians(self, lanes: Ints, is_rough: bool) -> Floats:
        """At the last pass. If they may be rough, they are for nearly all the lanes."""
        ...


class Shared:
    """Every fit on all the columns: a pass is two matrix products."""

    def __init__(self, folds: FoldSet) -> None:
        self.folds, self.likelihood = folds, folds.likelihood.reweighted(folds.weights)
        self.width, n_rows = folds.columns.shape
        single = folds.in_single_precision
        # Single precision is twice as fast, but its Hessians need good conditioning.
        is_tame = np.linalg.eigvalsh(single @ single.T)[0] > 1e-4 * n_rows
        self.rough = np.vstack([folds.columns, folds.known], dtype=np.float32 if is_tame else float)
        self.rows = self.rough
        if is_tame and n_rows < _SINGLE_ROWS:
            self.rows = np.vstack([folds.columns, folds.known])
        self.gather = (folds.partner[:, None] == np.arange(len(folds.known))) * 1.0
        self.can_share = n_rows > 20 * self.width and len(folds.held_out) > 2
        self.hessian_cost = 2 + self.width / (80 if self.can_share else 12)

    def descent(self, coef: Floats) -> Floats:
        folds = self.folds
        outward = np.concatenate(
            [coef * folds.scale, (coef * folds.shift) @ self.gather], axis=1, dtype=self.rows.dtype
        )
        self.eta = outward @ self.rows
        products = self.likelihood.residual(self.eta) @ self.rows.T
        return folds.inward(products[:, : self.width], products[:, self.width :])

    def hessians(self, lanes: Ints, is_rough: bool) -> Floats:
        folds = self.folds
        if is_rough and self.can_share:
            found = self._by_subtraction(self.eta[lanes].mean(axis=0, keepdims=True))[lanes]
        else:
            own = folds.likelihood.reweighted(folds.weights[lanes])
            found = own.hessians(self.rough, self.eta[lanes])
        for _ in "rows", "columns":
            parts = np.split(found, [self.width], axis=2)
            found = folds.inward(parts[0], parts[1], lanes[:, None]).swapaxes(1, 2)
        return found

    @cached_property
    def _blocks(self) -> list[tuple[Ints, Floats]]:
        held_out = self.folds.held_out
        rest = np.delete(np.arange(self.rough.shape[1]), np.concatenate(held_out))
        return [(rows, self.rough.take(rows, axis=1)) for rows in (*held_out, rest)]

    def _by_subtraction(self, eta: Floats) -> Floats:
        """At one η for all, a fit's Hessian is the total less its own rows'."""
        whole = self.folds.likelihood
        curvatures, parts = (
            whole.curvatures(eta),
            np.zeros((len(self._blocks), *[len(self.rough)] * 2)),
        )
        for part, (rows, block) in zip(parts, self._blocks, strict=True):
            if rows.size:
                part[:] = weighted_products(block, curvatures[:, rows])
        shares = np.array([1 - whole.weights[0, rows].sum() for rows in self.folds.held_out])
        found = (parts.sum(axis=0) - parts[:-1]) / shares[:, None, None]
        return found - whole.coupling(self.rough, eta)


class Own:
    """Each of some fits on a working set of its own, padded with columns of zeros."""

    def __init__(self, folds: FoldSet, lanes: Ints, working: Sequence[Ints]) -> None:
        self.likelihood = folds.likelihood.reweighted(folds.weights[lanes])
        self.columns = np.zeros((lanes.size, max(map(len, working)), folds.columns.shape[1]))
        for own, fit, chosen in zip(self.columns, lanes, working, strict=True):
            known = folds.known[folds.partner[chosen]] if len(folds.known) > 1 else 1.0
            np.multiply(
                folds.columns[chosen], folds.scale[fit, chosen, None], out=own[: chosen.size]
            )
            own[: chosen.size] += known * folds.shift[fit, chosen, None]
        self.hessian_cost = 1 + self.columns.shape[1] / 30

    def descent(self, coef: Floats) -> Floats:
        self.eta = np.vecmat(coef, self.columns)
        return np.matvec(self.columns, np.ascontiguousarray(self.likelihood.residual(self.eta)))

    def hessians(self, lanes: Ints, is_rough: bool) -> Floats:
        if lanes.size == len(self.columns):
            return self.likelihood.hessians(self.columns, self.eta)
        own = self.likelihood.reweighted(self.likelihood.weights[lanes])
        return own.hessians(self.columns[lanes], self.eta[lanes])
