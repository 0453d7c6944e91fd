"""One synthetic data set with known coefficients."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from penreg_core.common import Floats
from penreg_core.errors import InputError
from penreg_core.tables import limits

PATTERNS = {
    "sparse": "A few real effects, the rest zero",
    "dense": "Many small effects",
    "mixed": "A few large among many small",
    "grouped": "Runs of equal effects",
    "none": "No effects: pure noise",
}
STRUCTURES = {
    "independent": "Independent",
    "ar1": "Neighbours correlated",
    "blocks": "Correlated blocks of five",
    "condition": "A set condition number",
}
_BLOCK = 5


class Sample(NamedTuple):
    X: Floats
    y: Floats
    coef: Floats


@dataclass(frozen=True)
class Scenario:
    """y = X coef + normal noise. Predictors are normal, with a variance of one on average."""

    n_rows: int = 100
    n_features: int = 30
    pattern: str = "sparse"
    noise_sd: float = 2.0
    structure: str = "ar1"
    correlation: float = 0.5
    condition_number: float = 100.0
    seed: int = 1

    def __post_init__(self) -> None:
        limits.check_shape(self.n_rows, self.n_features, "simulation")
        for is_valid, rule in (
            (self.n_rows >= 5 and self.n_features >= 1, "at least 5 rows and 1 predictor"),
            (self.pattern in PATTERNS, f"a pattern among {', '.join(PATTERNS)}"),
            (self.structure in STRUCTURES, f"a structure among {', '.join(STRUCTURES)}"),
            (0 <= self.noise_sd < 1e12, "a noise SD of zero or more"),
            (self.noise_sd > 0 or self.pattern != "none", "effects, noise, or both"),
            (0 <= self.correlation < 1, "a correlation from 0 up to, but not including, 1"),
            (1 <= self.condition_number <= 1e8, "a condition number from 1 to 100,000,000"),
        ):
            if not is_valid:
                raise InputError(f"A simulation needs {rule}.")

    def draw(self) -> Sample:
        generator = np.random.default_rng(self.seed)
        X, coef = self._predictors(generator), self._coefficients(generator)
        return Sample(X, X @ coef + self.noise_sd * generator.standard_normal(self.n_rows), coef)

    def _predictors(self, generator: np.random.Generator) -> Floats:
        columns = generator.standard_normal((self.n_features, self.n_rows))
        rho = self.correlation
        if self.structure == "ar1":
            for j in range(1, self.n_features):
                columns[j] = rho * columns[j - 1] + np.sqrt(1 - rho**2) * columns[j]
        elif self.structure == "blocks":
            for start in range(0, self.n_features, _BLOCK):
                block = columns[start : start + _BLOCK]
                block *= np.sqrt(1 - rho)
                block += np.sqrt(rho) * generator.standard_normal(self.n_rows)
        elif self.structure == "condition":
            # Evenly spaced singular values, as in Hbid et al., of the centred columns.
            rank = min(self.n_features, self.n_rows - 1)
            columns -= columns.mean(axis=1, keepdims=True)
            left, _, right = np.linalg.svd(columns, full_matrices=False)
            singular = np.linspace(self.condition_number, 1, rank)
            singular *= np.sqrt(columns.size) / np.linalg.norm(singular)
            columns = (left[:, :rank] * singular) @ right[:rank]
        return columns.T

    def _coefficients(self, generator: np.random.Generator) -> Floats:
        size = self.n_features
        few = np.unique(np.linspace(0, size - 1, min(5, (size + 2) // 3)).astype(int))
        signs = np.resize([1.0, -1.0], few.size)
        coef = np.zeros(size)
        if self.pattern == "sparse":
            coef[few] = signs * np.linspace(3, 1, few.size)
        elif self.pattern == "dense":
            coef = 0.5 * generator.standard_normal(size)
        elif self.pattern == "mixed":
            coef = 0.3 * generator.standard_normal(size)
            coef[few] = 4 * signs
        elif self.pattern == "grouped":
            coef = np.array([1.0, 0.0, -1.0, 0.0])[np.arange(size) * 4 // size]
        return coef
