"""The problems on which speed is measured, and the stopwatch."""

import time
from collections.abc import Callable
from pathlib import Path
from typing import NamedTuple

import numpy as np

from penreg_core import ColumnChoices, OutcomeKind, open_example, open_file
from penreg_core.analysis.fits import dataset_of
from penreg_core.analysis.sources import EXAMPLES
from penreg_core.common import Floats
from penreg_core.tables.design.build import build_design
from penreg_core.tables.meaning.roles import accept_likely


class Workload(NamedTuple):
    n_rows: int
    n_features: int
    correlation: float
    has_blocks: bool = False

    def __str__(self) -> str:
        pattern = "blocks" if self.has_blocks else "neighbours"
        return f"{self.n_rows:,} × {self.n_features:,}, {pattern} at {self.correlation:g}"


BUDGET = 1.0  # seconds, for which every tool is run again and again
PAPER = Workload(100, 400, 0.5)
# The ranges of rows and of predictors from which shapes are drawn.
SIZES = {
    "small": ((200, 1_000), (10, 30)),
    "medium": ((1_500, 6_000), (35, 70)),
    "broad": ((2_000, 6_000), (150, 250)),
    "large": ((15_000, 40_000), (25, 70)),
    "wide": ((70, 250), (1_000, 12_000)),
}


def drawn(size: str, seed: int, count: int) -> list[Workload]:
    generator = np.random.default_rng([seed, list(SIZES).index(size)])
    low, high = np.log(SIZES[size]).T
    shapes = np.exp(generator.uniform(low, high, (count, 2))).astype(int).tolist()
    correlations = generator.uniform(0.2, 0.85, count).round(2).tolist()
    pairs = enumerate(zip(shapes, correlations, strict=True))
    return [Workload(n, p, rho, k % 2 == 0) for k, ((n, p), rho) in pairs]


def generate(workload: Workload, seed: int, family: str = "gaussian") -> tuple[Floats, Floats]:
    """Correlation ρ^|i−j|, or ρ within eight blocks; min(20, p/2) nonzero coefficients; and noise
    at half the signal's SD.

    For other families the linear predictor has an SD of 2 (logistic) or 1 (Cox, with about a
    third censored).
    """
    n_rows, n_features, correlation, has_blocks = workload
    generator = np.random.default_rng(seed)
    columns = generator.standard_normal((n_features, n_rows))
    if has_blocks:
        shared = generator.standard_normal((8, n_rows))[np.arange(n_features) % 8]
        columns = np.sqrt(1 - correlation) * columns + np.sqrt(correlation) * shared
    else:
        for j in range(1, n_features):
            columns[j] = correlation * columns[j - 1] + np.sqrt(1 - correlation**2) * columns[j]
    coef = np.zeros(n_features)
    nonzero = generator.choice(n_features, min(20, n_features // 2), replace=False)
    coef[nonzero] = generator.standard_normal(nonzero.size)
    signal = coef @ columns
    if family == "binomial":
        return columns.T.copy(), (
            generator.logistic(size=n_rows) < 2 * signal / signal.std()
        ).astype(float)
    if family == "cox":
        event, censoring = (
            generator.exponential(np.exp(-signal / signal.std())),
            generator.exponential(2.5, n_rows),
        )
        # Ranks, since times that differ only by rounding error would be joined into ties.
        times = np.minimum(event, censoring).argsort().argsort() + 1.0
        return columns.T.copy(), np.column_stack([times, event <= censoring])
    return columns.T.copy(), signal + signal.std() / 2 * generator.standard_normal(n_rows)


def from_file(file: str, outcome: str, family: str) -> tuple[Floats, Floats]:
    """Gaps are filled in beforehand. For logistic regression, the outcome is cut at its mean."""
    name = Path(file).stem
    source = open_example(name) if name in EXAMPLES else open_file(file)
    choices = ColumnChoices(outcome, other_outcomes=source.outcomes, kind=OutcomeKind("gaussian"))
    data, _ = dataset_of(
        build_design(source.table, accept_likely(source.table, choices))
    ).prepared()
    return data.X, (data.y > data.y.mean()).astype(float) if family == "binomial" else data.y


def best_time(run: Callable[[], object]) -> float:
    times: list[float] = []
    while sum(times) < BUDGET:
        started = time.perf_counter()
        run()
        times.append(time.perf_counter() - started)
    return min(times)
