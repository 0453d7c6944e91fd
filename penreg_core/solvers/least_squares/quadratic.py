"""The least-squares loss ‖y − Zb‖²/2, held in whichever form is smaller.

Z and y arrive centred and multiplied by the square roots of row weights that sum to one, and Z
has columns of unit length (or zero, where a predictor is constant).
"""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np

from penreg_core.common import Floats

# Singular values below this share of the largest count as zero. Dropping such a direction and
# rounding in keeping it disturb the gradient about equally.
RANK_TOLERANCE = 3e-9
# Cross-products square the condition number; past this, work from the rows.
MAX_GRAM_CONDITION = 1e8


def triangle_of(matrix: Floats) -> Floats:
    """R of the QR decomposition: the same cross-products in at most as many rows as columns."""
    return np.asarray(np.linalg.qr(matrix, mode="r"))


def principal_axes(columns: Floats) -> tuple[Floats, Floats]:
    """Of a matrix, or each of a stack, with one column a row: its singular values and directions.

    A value that counts as zero is zero. Cross-products are quicker, where they are accurate.
    """
    values, vectors = np.linalg.eigh(columns @ columns.swapaxes(-1, -2))
    if (values[..., 0] > 1e-5 * values[..., -1]).all():
        return np.sqrt(values), vectors
    is_wide = columns.shape[-2] > columns.shape[-1]
    vectors, singular, _ = np.linalg.svd(columns, full_matrices=is_wide)
    lacking = np.zeros((*singular.shape[:-1], columns.shape[-2] - singular.shape[-1]))
    singular = np.concatenate([singular, lacking], axis=-1)
    return singular * (singular > RANK_TOLERANCE * singular[..., :1]), vectors


class Rows(NamedTuple):
    columns: Floats  # (n_features, n_rows): Zᵀ
    outcome: Floats


class Spectrum(NamedTuple):
    """The loss with its rows rotated so that they are orthogonal: ‖outcome − columnsᵀb‖²/2."""

    columns: Floats  # (n_features, rank), each divided by √factor
    outcome: Floats
    eigenvalues: Floats


@dataclass(frozen=True)
class Profile:
    """What is left once the unpenalised columns are regressed out, and how to get them back."""

    loss: Quadratic
    slopes: Floats  # (n_free, n_features): every column regressed on the free ones
    base: Floats  # (n_free,): the outcome regressed on them


@dataclass(frozen=True)
class Quadratic:
    """The loss, with each column's penalty factor. `gram` is None for wide data."""

    gram: Floats | None
    target: Floats  # Zᵀy
    outcome_sd: float
    n_rows: int
    factors: Floats
    load_rows: Callable[[], Rows]

    @classmethod
    def from_rows(cls, rows: Rows, factors: Floats, n_rows: int) -> Quadratic:
        columns, outcome = rows
        gram = columns @ columns.T if len(columns) < outcome.size else None
        sd = float(np.linalg.norm(outcome))
        return cls(gram, columns @ outcome, sd, n_rows, factors, lambda: rows)

    @cached_property
    def scale(self) -> float:
        """The plain lasso's largest λ: the yardstick of every optimality violation."""
        return max(float(np.abs(self.target).max()), 1e-6 * self.outcome_sd, 1e-300)

    @cached_property
    def variances(self) -> Floats:
        if self.gram is not None:
            return self.gram.diagonal()
        columns = self.load_rows().columns
        return np.einsum("ij,ij->i", columns, columns)

    def descent(self, coef: Floats) -> Floats:
        """Minus the gradient at each row of `coef`."""
        if self.gram is not None:
            return self.target - coef @ self.gram
        columns, outcome = self.load_rows()
        return (outcome - coef @ columns) @ columns.T

    def spectrum(self, smallest_lambda: float) -> Spectrum:
        """A decomposition accurate enough for ridge at `smallest_lambda`."""
        values = self._quick_spectrum.eigenvalues
        if (values[0] + smallest_lambda) * MAX_GRAM_CONDITION > values[-1]:
            return self._quick_spectrum
        return self._precise_spectrum

    def has_full_rank(self) -> bool:
        """Whether the columns that vary are linearly independent."""
        varying = np.count_nonzero((self.variances > 0) & np.isfinite(self.factors))
        return bool(varying < self.n_rows and self.spectrum(0.0).eigenvalues.size >= varying)

    def _scaled_columns(self) -> Floats:
        columns = self.load_rows().columns
        return columns if (self.factors == 1).all() else columns / np.sqrt(self.factors)[:, None]

    @cached_property
    def _quick_spectrum(self) -> Spectrum:
        if self.gram is None:
            columns = self._scaled_columns()
            values, vectors = np.linalg.eigh(columns.T @ columns)
            rotated = self.load_rows().outcome @ vectors
            return Spectrum(columns @ vectors, rotated, np.maximum(values, 0.0))
        shrink = 1 / np.sqrt(self.factors)
        values, vectors = np.linalg.eigh(self.gram * np.outer(shrink, shrink))
        values = np.maximum(values, 1e-16 * values[-1])
        roots = np.sqrt(np.maximum(values, 1e-300))
        return Spectrum(vectors * roots, (self.target * shrink) @ vectors / roots, values)

    @cached_property
    def _precise_spectrum(self) -> Spectrum:
        columns, outcome = self._scaled_columns(), self.load_rows().outcome
        if self.gram is not None:
            triangle = triangle_of(np.vstack([columns, outcome]).T)
            columns, outcome = triangle[:, :-1].T, triangle[:, -1]
        left, singular, right = np.linalg.svd(columns, full_matrices=False)
        kept = singular > RANK_TOLERANCE * singular[0]
        rotated = np.ascontiguousarray(left[:, kept] * singular[kept])
        return Spectrum(rotated, right[kept] @ outcome, singular[kept] ** 2)

    @property
    def profile(self) -> Profile | None:
        """The loss with the unpenalised columns minimised out; None if there are none."""
        return None if np.count_nonzero(self.factors) == self.factors.size else self._profile

    @cached_property
    def _profile(self) -> Profile:
        factors = np.where(self.factors == 0, 1.0, self.factors)
        return self._profile_gram(factors) or self._profile_rows(factors)

    @property
    def penalised(self) -> Quadratic:
        """The loss as the penalised columns see it."""
        return profile.loss if (profile := self.profile) else self

    def _profile_gram(self, factors: Floats) -> Profile | None:
        """The Schur complement, where cross-products are accurate enough for it."""
        if self.gram is None:
            return None
        free = self.factors == 0
        block = self.gram[np.ix_(free, free)]
        if np.linalg.eigvalsh(block)[0] < 1e-3:
            return None
        slopes = np.linalg.solve(block, self.gram[free])
        gram = self.gram - self.gram[:, free] @ slopes
        if (gram.diagonal() < 1e-3 * self.variances)[~free].any():
            return None
        base = np.linalg.solve(block, self.target[free])
        target = self.target - base @ self.gram[free]
        gram[free], gram[:, free], target[free] = 0.0, 0.0, 0.0
        loss = Quadratic(
            gram,
            target,
            self.outcome_sd,
            self.n_rows - int(free.sum()),
            factors,
            lambda: self._profile_rows(factors).loss.load_rows(),
        )
        return Profile(loss, slopes, base)

    def _profile_rows(self, factors: Floats) -> Profile:
        free = self.factors == 0
        columns, outcome = self.load_rows()
        left, singular, right = np.linalg.svd(columns[free], full_matrices=False)
        kept = singular > RANK_TOLERANCE * singular[0]
        basis, inverse = right[kept], left[:, kept] / singular[kept]
        shared, explained = columns @ basis.T, basis @ outcome
        rest = columns - shared @ basis
        rest[free | (np.linalg.norm(rest, axis=1) < RANK_TOLERANCE)] = 0.0
        rows = Rows(rest, outcome - explained @ basis)
        loss = Quadratic.from_rows(rows, factors, self.n_rows - len(basis))
        return Profile(loss, inverse @ shared.T, inverse @ explained)
