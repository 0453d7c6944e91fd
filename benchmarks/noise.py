"""How often Compare, at its defaults, claims that a method beats the mean on pure noise.

python benchmarks/noise.py [FIRST_SEED]
"""

import sys
from concurrent.futures import ProcessPoolExecutor

from threadpoolctl import threadpool_limits

from penreg_core.analysis.run import run_comparison
from penreg_core.analysis.settings import Settings
from penreg_core.analysis.sources import simulated
from penreg_core.simulation.scenario import Scenario
from penreg_core.tables.design import build_design

SHAPES = [(20, 3), (50, 10), (200, 8), (30, 40)]
PER_SHAPE = 50


def claims(scenario: Scenario) -> bool:
    source = simulated(scenario)
    settings = Settings(source.default_choices("y"))
    with threadpool_limits(1):
        comparison, _ = run_comparison(build_design(source.table, settings.columns), settings)
    return bool(comparison.better_than_mean)


if __name__ == "__main__":
    first = int(sys.argv[1]) if sys.argv[1:] else 1000
    with ProcessPoolExecutor() as pool:
        for n_rows, n_features in SHAPES:
            seeds = range(first, first + PER_SHAPE)
            scenarios = [Scenario(n_rows, n_features, "none", seed=seed) for seed in seeds]
            found = sum(pool.map(claims, scenarios))
            print(f"{n_rows} × {n_features}: {found} of {PER_SHAPE}", flush=True)
