"""Several fits to nearly the same rows, as lanes that every pass over the data serves at once."""

from collections.abc import Sequence
from copy import copy
from dataclasses import dataclass
from functools import cached_property
from typing import Protocol, Self

import numpy as np

from penreg_core.common import Floats, Ints
from penreg_core.solvers.compiled import compiled
from penreg_core.solvers.newton.likelihoods import Likelihood, weighted_products

_FEWEST_FOR_SINGLE = 24  # columns; with fewer, the products are not what takes the time
_MOST_DRIFT = 0.03  # the sum of squared moves that single precision may carry
_AHEAD = 0.4  # of the way since the last Hessian, at which the next is taken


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

    def slopes(self, residual: Floats, lanes: Ints, is_rough: bool = False) -> Floats:
        """Of each of these fits' own columns, for as many rows of `residual` each."""
        rows = self.in_single_precision if is_rough else self.columns
        products = np.hstack(
            [residual.astype(rows.dtype) @ rows.T, residual @ self.known.T], dtype=float
        )
        return _inward(products, self.scale[lanes], self.shift[lanes], self.partner)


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

    layout: object
    turns: Floats | None

    # At the last pass, in terms of the shared columns.
    point: Floats
    eta: Floats
    residual: Floats
    products: Floats

    def __init__(self, folds: FoldSet) -> None:
        self.folds, self.likelihood = folds, folds.likelihood.reweighted(folds.weights)
        self.width, n_rows = folds.columns.shape
        self.single = np.vstack([folds.columns, folds.known], dtype=np.float32)
        # Single precision is twice as fast, but its Hessians need good conditioning.
        own = self.single[: self.width]
        is_tame = np.linalg.eigvalsh(own @ own.T)[0] > 1e-4 * n_rows
        if self.width < _FEWEST_FOR_SINGLE or not is_tame:
            self.double = np.vstack([folds.columns, folds.known])
        self.rough: np.ndarray = self.single if is_tame else self.double
        # With fewer rows the folds differ too much for one Hessian, and their own cost little.
        self.can_share = (
            n_rows > min(20 * self.width, 5 * self.width + 600) and len(folds.held_out) > 2
        )
        self.hessian_cost = 1.5 + self.width / (50 if self.can_share else 8)
        self.hessian_cost *= self.likelihood.n_classes
        held_out = folds.held_out
        rest = np.delete(np.arange(n_rows), np.concatenate(held_out))
        self._blocks: list[tuple[Ints, np.ndarray]] = [
            (rows, self.rough.take(rows, axis=1)) for rows in (*held_out, rest) if self.can_share
        ]
        self.eta_before: Floats | None = None
        self.drift = np.inf

    def for_path(self, layout: object, turns: Floats | None) -> Self:
        """`layout` is a problem's columns. A fit's `turns` has its variables' coefficients."""
        other = copy(self)
        other.layout, other.turns = layout, turns
        return other

    def descent(self, coef: Floats) -> Floats:
        if self.turns is None and self.likelihood.n_classes == 1:
            return self._descent(coef)
        by_class = coef.reshape(len(coef), self.width, -1).swapaxes(1, 2)
        by_class = by_class if self.turns is None else by_class @ self.turns
        found = self._descent(by_class.reshape(-1, self.width))
        found = found.reshape(by_class.shape).swapaxes(1, 2)
        return (found if self.turns is None else self.turns @ found).reshape(coef.shape)

    def _residual(self) -> Floats:
        by_fit = self.eta.reshape(len(self.folds.held_out), -1)
        return np.ascontiguousarray(self.likelihood.residual(by_fit)).reshape(self.eta.shape)

    def _descent(self, coef: Floats) -> Floats:
        """Single precision carries only changes, whose rounding error is as small as they are."""
        maps = self.folds.scale, self.folds.shift, self.folds.partner
        point = _outward(np.ascontiguousarray(coef), *maps, len(self.single))
        if self.width < _FEWEST_FOR_SINGLE:
            self.eta = point @ self.double
            return _inward(self._residual() @ self.double.T, *maps)
        if self.drift < _MOST_DRIFT:
            move = (point - self.point).astype(np.float32)
            self.drift += np.fmax.reduce(np.vecdot(move, move))
        if self.drift < _MOST_DRIFT:
            _add_to(self.eta, move @ self.single)
            residual = self._residual()
            self.products += _difference(residual, self.residual) @ self.single.T
        else:
            columns, known, self.drift = self.folds.columns, self.folds.known, 0.0
            self.eta = point[:, : self.width] @ columns + point[:, self.width :] @ known
            residual = self._residual()
            self.products = np.hstack([residual @ columns.T, residual @ known.T])
        self.point, self.residual = point, residual
        return _inward(self.products, *maps)

    def hessians(self, lanes: Ints, is_rough: bool) -> Floats:
        folds, eta = self.folds, self.eta.reshape(len(self.folds.held_out), -1)[lanes]
        if is_rough:
            eta = eta.mean(axis=0, keepdims=True) if self.can_share else eta
            before, self.eta_before = self.eta_before, eta
            if before is not None and before.shape == eta.shape:
                eta = eta + _AHEAD * (eta - before)
        if is_rough and self.can_share:
            found = self._by_subtraction(eta)[lanes]
        else:
            found = self.likelihood.of_fits(lanes).hessians(self.rough, eta)
        maps = folds.scale[lanes], folds.shift[lanes], folds.partner
        count = found.size // len(self.single) ** 2
        for _ in "rows", "columns":
            half = _inward(np.ascontiguousarray(found).reshape(-1, len(self.single)), *maps)
            if self.turns is not None:
                half = half.reshape(lanes.size, -1, self.width) @ self.turns[lanes].swapaxes(1, 2)
            found = half.reshape(count, -1, self.width).swapaxes(1, 2)
        return self.likelihood.joined(found, self.layout)

    def _by_subtraction(self, eta: Floats) -> Floats:
        """At one η for all, a fit's Hessian is the total less its own rows'."""
        whole = self.folds.likelihood
        curvatures = whole.curvatures(eta).reshape(-1, self.rough.shape[1])
        parts = np.zeros((len(self._blocks), len(curvatures), *[len(self.rough)] * 2))
        for part, (rows, block) in zip(parts, self._blocks, strict=True):
            if rows.size:
                part[:] = weighted_products(block, curvatures[:, rows])
        shares = np.array([1 - whole.weights[0, rows].sum() for rows in self.folds.held_out])
        found = (parts.sum(axis=0) - parts[:-1]) / shares[:, None, None, None]
        return found - whole.coupling(self.rough, eta)


class Own:
    """Each of some fits on a working set of its own, padded with columns of zeros."""

    def __init__(self, folds: FoldSet, lanes: Ints, working: Sequence[Ints]) -> None:
        self.likelihood = folds.likelihood.reweighted(folds.weights[lanes])
        self.columns = np.zeros((lanes.size, max(map(len, working)), folds.columns.shape[1]))
        for own, fit, chosen in zip(self.columns, lanes, working, strict=True):
            known = folds.known[folds.partner[chosen]] if len(folds.known) > 1 else folds.known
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
        return self.likelihood.of_fits(lanes).hessians(self.columns[lanes], self.eta[lanes])


@compiled
def _outward(coef: Floats, scale: Floats, shift: Floats, partner: Ints, width: int) -> Floats:
    """Each fit's coefficients, as those of the shared columns and then of the `known` rows."""
    shared = np.zeros((len(coef), width))
    for i in range(len(coef)):
        k = i * len(scale) // len(coef)
        for j in range(partner.size):
            shared[i, j] = coef[i, j] * scale[k, j]
            shared[i, partner.size + partner[j]] += coef[i, j] * shift[k, j]
    return shared


@compiled
def _inward(products: Floats, scale: Floats, shift: Floats, partner: Ints) -> Floats:
    """The transpose. Each fit may have several rows of products, one after another."""
    own = np.empty((len(products), partner.size))
    for i in range(len(products)):
        k = i * len(scale) // len(products)
        for j in range(partner.size):
            own[i, j] = (
                products[i, j] * scale[k, j] + products[i, partner.size + partner[j]] * shift[k, j]
            )
    return own


@compiled
def _add_to(total: Floats, change: np.ndarray) -> None:
    for k in range(len(total)):
        for i in range(total.shape[1]):
            total[k, i] += change[k, i]


@compiled
def _difference(new: Floats, old: Floats) -> np.ndarray:
    change = np.empty(new.shape, dtype=np.float32)
    for k in range(len(new)):
        for i in range(new.shape[1]):
            change[k, i] = new[k, i] - old[k, i]
    return change
