"""A population with known coefficients, and synthetic samples from it."""

from dataclasses import dataclass
from functools import partial
from typing import NamedTuple

import numpy as np

from penreg_core.common import Floats
from penreg_core.errors import InputError
from penreg_core.outcomes.catalogue import FAMILIES
from penreg_core.outcomes.family import Family
from penreg_core.tables import limits

PATTERNS = {
    "sparse": "A few real effects, the rest zero",
    "dense": "Many small effects",
    "mixed": "A few large among many small",
    "grouped": "Effects in blocks of five",
    "piecewise": "Runs of equal effects",
    "none": "No effects: pure noise",
    "typed": "Typed values or runs",
}
COUNTED_PATTERNS = ("sparse", "mixed", "grouped")  # those that take a number of effects
STRUCTURES = {
    "independent": "Independent",
    "ar1": "Neighbours correlated, AR(1)",
    "blocks": "Correlated blocks of five",
    "condition": "A set condition number",
    "paper": "A set condition number, unscaled (the paper)",
}
NOISES = {"normal": "Normal", "heavy": "Heavy-tailed (Student t, 3 df)"}
BLOCK = 5

_LARGEST_SVD = 4_000_000


class Sample(NamedTuple):
    X: Floats
    y: Floats
    coef: Floats


@dataclass(frozen=True)
class Scenario:
    """The linear predictor is X coef, with no intercept.

    Predictors are normal, with a variance of one on average unless the structure is the paper's.
    The seed fixes the coefficients for every replicate, so that bias has a meaning.
    """

    n_rows: int = 100
    n_features: int = 30
    pattern: str = "sparse"
    noise_sd: float = 2.0
    structure: str = "ar1"
    correlation: float = 0.5
    condition_number: float = 100.0
    seed: int = 1
    coefficients: tuple[float, ...] = ()  # for the pattern "typed"
    n_effects: int | None = None  # the real or the large ones; None: a few
    noise: str = "normal"
    family: str = "gaussian"
    signal_sd: float = 1.0  # a pattern is scaled to this, where the outcome is not a number
    paper_rows: int = 100  # of the matrix whose cross-products are the population's covariance

    def __post_init__(self) -> None:
        limits.check_shape(self.n_rows, self.n_features, "simulation")
        is_typed = self.pattern == "typed"
        for is_valid, rule in (
            (not is_typed or self.coefficients, "coefficients, such as 3, 1.5, 0×6"),
            (self.n_rows >= 5 and self.n_features >= 1, "at least 5 rows and 1 predictor"),
            (self.pattern in PATTERNS, f"a pattern among {', '.join(PATTERNS)}"),
            (self.structure in STRUCTURES, f"a structure among {', '.join(STRUCTURES)}"),
            (self.noise in NOISES, f"a noise among {', '.join(NOISES)}"),
            (self.family in FAMILIES, f"a family among {', '.join(FAMILIES)}"),
            (not is_typed or len(self.coefficients) == self.n_features, "one value a predictor"),
            (all(abs(each) < 1e12 for each in self.coefficients), "coefficients below 1e12"),
            (0 <= (self.n_effects or 0) <= self.n_features, "no more effects than predictors"),
            (0 <= self.noise_sd < 1e12, "a noise SD of zero or more"),
            (0 <= self.signal_sd < 1e12, "a signal SD of zero or more"),
            (0 <= self.correlation < 1, "a correlation from 0 up to, but not including, 1"),
            (1 <= self.condition_number <= 1e8, "a condition number from 1 to 100,000,000"),
            (self.seed >= 0, "a seed of zero or more"),
            (
                self.structure != "paper"
                or (self.paper_rows >= 2 and self.paper_rows * self.n_features <= _LARGEST_SVD),
                f"a paper's matrix of at least 2 rows and at most {_LARGEST_SVD:,} cells",
            ),
        ):
            if not is_valid:
                raise InputError(f"A simulation needs {rule}.")
        signal = self._signal_of(self.coef)
        if self.outcome.is_linear and not (signal or self.noise_sd):
            raise InputError("A simulation needs effects, noise, or both.")
        if signal > (largest := self.outcome.largest_signal) * (1 + 1e-9):
            raise InputError(
                f"The true {self.outcome.words.scale} would have an SD of {signal:.3g}; "
                f"the limit for this kind of outcome is {largest:g}. Use smaller effects."
            )

    @property
    def outcome(self) -> Family:
        return FAMILIES[self.family].for_simulation()

    @property
    def coef(self) -> Floats:
        if self.pattern == "typed":
            return np.array(self.coefficients, dtype=float)
        coef = self._pattern(np.random.default_rng(self.seed))
        if not self.outcome.is_linear and coef.any():
            coef *= self.signal_sd / self._signal_of(coef)
        return coef

    @property
    def typical_sd(self) -> float:
        """Of a predictor."""
        if self.structure != "paper":
            return 1.0
        singular = np.linspace(self.condition_number, 1, min(self.paper_rows, self.n_features))
        return float(np.linalg.norm(singular) / np.sqrt(self.paper_rows * self.n_features))

    def generator(self, replicate: int) -> np.random.Generator:
        return np.random.default_rng(np.random.SeedSequence(self.seed, spawn_key=(replicate,)))

    def draw(self, replicate: int = 0, extra_rows: int = 0) -> Sample:
        """`extra_rows` more come from the same population, to test on."""
        generator, coef = self.generator(replicate), self.coef
        X = self._predictors(generator, self.n_rows + extra_rows)
        y = self.outcome.simulate(generator, X @ coef, partial(self._noise, generator))
        return Sample(X, y, coef)

    def _predictors(self, generator: np.random.Generator, n_rows: int) -> Floats:
        if self.structure == "paper":
            matrix = self.paper_matrix(generator)
            return generator.standard_normal((n_rows, len(matrix))) @ matrix / np.sqrt(len(matrix))
        columns: Floats = generator.standard_normal((self.n_features, n_rows))
        rho = self.correlation
        if self.structure == "ar1":
            for j in range(1, self.n_features):
                columns[j] = rho * columns[j - 1] + np.sqrt(1 - rho**2) * columns[j]
        elif self.structure == "blocks":
            for start in range(0, self.n_features, BLOCK):
                block = columns[start : start + BLOCK]
                block *= np.sqrt(1 - rho)
                block += np.sqrt(rho) * generator.standard_normal(n_rows)
        elif self.structure == "condition":
            columns -= columns.mean(axis=1, keepdims=True)
            columns = self._conditioned(columns, min(self.n_features, n_rows - 1))
            columns *= np.sqrt(columns.size) / np.linalg.norm(columns)
        return np.ascontiguousarray(columns.T)

    def paper_matrix(self, generator: np.random.Generator) -> Floats:
        normal = generator.standard_normal((self.paper_rows, self.n_features))
        return self._conditioned(normal, min(normal.shape))

    def _conditioned(self, matrix: Floats, rank: int) -> Floats:
        """With singular values from the condition number down to 1."""
        if len(matrix) > matrix.shape[1]:
            return self._conditioned(matrix.T, rank).T
        # The paper's even steps make only one direction small; equal ratios make many.
        spacing = np.linspace if self.structure == "paper" else np.geomspace
        singular = spacing(1, self.condition_number, rank)
        if rank == len(matrix) <= matrix.shape[1] / 2:
            # A normal matrix so far from square is well conditioned: cross-products lose nothing.
            squares, left = np.linalg.eigh(matrix @ matrix.T)
            return (left * (singular / np.sqrt(squares))) @ (left.T @ matrix)
        left, _, right = np.linalg.svd(matrix, full_matrices=False)
        return (left[:, :rank] * singular[::-1]) @ right[:rank]

    def _noise(self, generator: np.random.Generator, size: int) -> Floats:
        if self.noise == "heavy":
            return self.noise_sd / np.sqrt(3) * generator.standard_t(3, size)
        return self.noise_sd * generator.standard_normal(size)

    def _pattern(self, generator: np.random.Generator) -> Floats:
        size = self.n_features
        count = min(5, (size + 2) // 3) if self.n_effects is None else self.n_effects
        few = np.linspace(0, size - 1, count).round().astype(int)
        signs, coef = np.resize([1.0, -1.0], count), np.zeros(size)
        if self.pattern == "sparse":
            coef[few] = signs * np.linspace(3, 1, count)
        elif self.pattern == "dense":
            coef = 0.5 * generator.standard_normal(size)
        elif self.pattern == "mixed":
            coef = 0.3 * generator.standard_normal(size)
            coef[few] = 4 * signs
        elif self.pattern == "grouped":
            count = min(2 * BLOCK, (size + 1) // 2) if self.n_effects is None else count
            blocks = np.linspace(0, max(size // BLOCK - 1, 0), -(-count // BLOCK)).round()
            chosen = np.argsort(~np.isin(np.arange(size) // BLOCK, blocks), kind="stable")[:count]
            coef[chosen] = generator.uniform(0.5, 1.5, size)[chosen]
        elif self.pattern == "piecewise":
            coef = np.array([1.0, 0.0, -1.0, 0.0])[np.arange(size) * 4 // size]
        return coef

    def _signal_of(self, coef: Floats) -> float:
        """The SD of X coef; on average over the designs, where the covariance is itself drawn."""
        variance, rho = float(coef @ coef), self.correlation
        if self.structure == "ar1":
            carried = 0.0
            for value in coef.tolist():
                variance += 2 * value * carried
                carried = rho * (carried + value)
        elif self.structure == "blocks":
            sums = np.bincount(np.arange(coef.size) // BLOCK, coef)
            variance = (1 - rho) * variance + rho * float(sums @ sums)
        return self.typical_sd * float(np.sqrt(max(variance, 0.0)))
