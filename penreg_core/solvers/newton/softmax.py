"""The multinomial likelihood. η holds one class's rows after another's."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from penreg_core.common import Bools, Floats, Ints
from penreg_core.solvers.compiled import compiled
from penreg_core.solvers.exponential import exp
from penreg_core.solvers.newton.likelihoods import NEVER, Likelihood, weighted_products


@dataclass(frozen=True)
class ClassColumns:
    """Stands in for the matrix with a row for each term and class, which is nearly all zeros."""

    base: np.ndarray  # a row for each term
    is_free: Bools  # by term: it has no penalty, so only its differences between classes count
    n_classes: int
    terms: Ints  # of each variable
    classes: Ints
    is_transposed: bool = False

    __array_ufunc__ = None  # so that an array leaves `array @ self` to us

    @classmethod
    def of(cls, base: Floats, is_free: Bools, n_classes: int) -> ClassColumns:
        return cls(
            base, is_free, n_classes, *np.divmod(np.arange(len(base) * n_classes), n_classes)
        )

    def __len__(self) -> int:
        return self.terms.size

    @property
    def shape(self) -> tuple[int, int]:
        return len(self), self.n_classes * self.base.shape[1]

    @property
    def size(self) -> int:
        return self.n_classes * self.base.size

    @property
    def dtype(self) -> np.dtype:
        return self.base.dtype

    @property
    def T(self) -> ClassColumns:
        return replace(self, is_transposed=not self.is_transposed)

    def astype(self, dtype: Any) -> ClassColumns:
        return replace(self, base=self.base.astype(dtype))

    def __getitem__(self, chosen: Ints | Bools) -> ClassColumns:
        used, terms = np.unique(self.terms[chosen], return_inverse=True)
        base, is_free = self.base[used], self.is_free[used]
        return ClassColumns(base, is_free, self.n_classes, terms, self.classes[chosen])

    def __rmatmul__(self, left: np.ndarray) -> np.ndarray:
        (n_terms, n_rows), count = self.base.shape, len(left) * self.n_classes
        if self.is_transposed:
            products = left.reshape(count, n_rows) @ self.base.T
            places = self.classes * n_terms + self.terms
            return products.reshape(len(left), -1).take(places, axis=1)
        coef = np.zeros((len(left), self.n_classes, n_terms), dtype=left.dtype)
        coef[:, self.classes, self.terms] = left
        return (coef.reshape(count, n_terms) @ self.base).reshape(len(left), -1)

    def __matmul__(self, transposed: ClassColumns) -> np.ndarray:
        products = self.base @ transposed.base.T
        is_same = self.classes[:, None] == transposed.classes
        return products[self.terms[:, None], transposed.terms] * is_same


class Softmax(Likelihood):
    """A class that is absent has no chance, and nothing moves its coefficients."""

    def __init__(self, classes: Ints, weights: Floats, n_classes: int) -> None:
        self.n_classes, self.weights = n_classes, weights[None]
        self.members = (classes == np.arange(n_classes)[:, None]).astype(float)
        shares = self.members @ weights
        self.is_present = shares > 0
        logs = np.log(shares, out=np.full(n_classes, NEVER), where=self.is_present)
        self.null_intercept = logs - logs[self.is_present].mean()
        self.curvature = float(np.mean((shares * (1 - shares))[self.is_present]))

    def _by_class(self, eta: Floats) -> Floats:
        return np.ascontiguousarray(eta).reshape(len(eta), self.n_classes, -1)

    def value(self, eta: Floats) -> Floats:
        present = self._by_class(eta)[:, self.is_present].astype(float, copy=False)
        present = present - present.max(axis=1, keepdims=True)
        own = np.sum(present * self.members[self.is_present], axis=1)
        return (np.log(np.exp(present).sum(axis=1)) - own) @ self.weights[0]

    def residual(self, eta: Floats) -> Floats:
        found = _residual(self._by_class(eta), self.members, self.weights, self.is_present)
        return found.reshape(eta.shape)

    def curvatures(self, eta: Floats) -> Floats:
        """One for each pair of classes."""
        nobody, negative = np.zeros(self.members.shape), -np.ones(self.weights[:1].shape)
        chances = _residual(self._by_class(eta.astype(float)), nobody, negative, self.is_present)
        first, second = np.triu_indices(self.n_classes, 1)
        floor = 1e-15 * (self.is_present[first] & self.is_present[second])[:, None]
        return (chances[:, first] * chances[:, second] + floor) * self.weights[:, None]

    def hessians(self, columns: Any, eta: Floats) -> Floats:
        """Each pair of classes adds a logistic regression's, in the difference between the two.

        Given a plain matrix, it returns those, to be `joined` later.
        """
        if not isinstance(columns, ClassColumns):
            return weighted_products(columns, self.curvatures(eta).reshape(-1, columns.shape[1]))
        return self.joined(self.hessians(columns.base, eta), columns)

    def joined(self, parts: Floats, layout: Any) -> Floats:
        count, terms, classes, size = self.n_classes, layout.terms, layout.classes, len(layout.base)
        first, second = np.triu_indices(count, 1)
        block = np.diag(first.size + np.arange(count))
        block[first, second] = block[second, first] = np.arange(first.size)
        places = (block[classes[:, None], classes] * size + terms[:, None]) * size + terms
        pairs = parts.reshape(-1, first.size, size * size)
        blocks = np.hstack([-pairs, (np.eye(count)[first] + np.eye(count)[second]).T @ pairs])
        found = blocks.reshape(len(pairs), -1).take(places, axis=1)
        # The loss is flat in a free term's level over the classes, so no step should go that way.
        for term in np.flatnonzero(layout.is_free & (np.bincount(terms) == count)):
            own = np.flatnonzero((terms == term) & self.is_present[classes])
            found[:, own[:, None], own] += self.curvature / count
        return found


@compiled
def _residual(eta: Floats, members: Floats, weights: Floats, is_present: Bools) -> Floats:
    n_rows = members.shape[1]
    found, odds, total = np.zeros_like(eta), np.empty(members.shape), np.empty(n_rows)
    for fit in range(len(eta)):
        total[:], own = 0.0, weights[fit % len(weights)]
        for k in range(len(members)):
            for i in range(n_rows if is_present[k] else 0):
                odds[k, i] = exp(eta[fit, k, i])
                total[i] += odds[k, i]
        for i in range(n_rows):
            total[i] = 1.0 / total[i]
        for k in range(len(members)):
            for i in range(n_rows if is_present[k] else 0):
                found[fit, k, i] = own[i] * (members[k, i] - odds[k, i] * total[i])
    return found
