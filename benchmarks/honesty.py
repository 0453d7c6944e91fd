"""Whether tests, intervals and validations keep their promises at their defaults."""

import argparse
from collections.abc import Callable
from dataclasses import replace
from typing import Any

import numpy as np

from penreg_core import (
    FoldPlan,
    Huber,
    Lasso,
    Scenario,
    Settings,
    analyse,
    finish,
    run_splitting,
    simulated,
)
from penreg_core.analysis.chosen_model import Analysis
from penreg_core.analysis.fits import run_comparison
from penreg_core.evaluation import curves
from penreg_core.evaluation.performance import Tested
from penreg_core.inference.selective import selective_inference
from penreg_core.outcomes.family import Observed
from penreg_core.outcomes.measures import Predicted
from penreg_core.parallel import use_workers
from penreg_core.problems.dataset import make_dataset
from penreg_core.report.text.validation import main_measure
from penreg_core.solvers.threads import one_thread


def analysed(scenario: Scenario) -> Analysis:
    source = simulated(scenario)
    assert source.start is not None
    return analyse(source, Settings(source.start, (Huber(),)))


def new_patients(scenario: Scenario, count: int) -> tuple[dict[str, np.ndarray], np.ndarray]:
    X, y, _ = scenario.draw(1, count - scenario.n_rows)
    return {f"x{j}": x for j, x in enumerate(X.T, 1)}, y


def selective(scenario: Scenario) -> dict[str, Any]:
    X, y, coef = scenario.draw()
    found = selective_inference(make_dataset(X, y))
    truth = np.linalg.lstsq((X - X.mean(axis=0))[:, found.terms] / found.column_sd, X @ coef)[0]
    covered = (found.interval[0] < truth) & (truth < found.interval[1])
    return {"coverage": covered, "null p < 0.05": found.p[np.abs(truth) < 1e-9] < 0.05}


def conformal(scenario: Scenario) -> dict[str, Any]:
    values, y = new_patients(scenario, 1000)
    found = finish(analysed(scenario)).predict(values, len(y))
    return {"coverage": np.mean((found.low <= y) & (y <= found.high))}


def noise(scenario: Scenario) -> dict[str, Any]:
    analysis = analysed(scenario)
    # Wide data's performance is by nested cross-validation, which needs no resamples.
    checked = analysis.validate(2 if scenario.n_features > scenario.n_rows else 200)
    name = main_measure(checked.held_out)
    return {
        f"apparent {name}": checked.apparent[name],
        f"validated {name}": checked.estimates[name].value,
    }


def intervals(scenario: Scenario) -> dict[str, Any]:
    analysis, (values, y) = analysed(scenario), new_patients(scenario, 20_000)
    checked, model = (
        analysis.validate(2 if scenario.n_features > scenario.n_rows else 200),
        finish(analysis),
    )
    observed = Observed(analysis.data.family, y, np.ones(len(y)), np.zeros(len(y)))
    truth = Predicted(
        observed, model.link(model.predict(values, len(y)).eta), analysis.horizon
    ).measured()
    name = main_measure(checked.held_out)
    value, low, high = checked.estimates[name]
    return {f"coverage of {name}": low < truth[name] < high, "its bias": value - truth[name]}


def comparison(scenario: Scenario) -> dict[str, Any]:
    analysis = analysed(scenario)
    found, _ = run_comparison(analysis.design, Settings(analysis.settings.columns))
    return {"claims to beat the mean": bool(found.better_than_mean)}


def splitting(scenario: Scenario) -> dict[str, Any]:
    analysis = analysed(scenario)
    p = run_splitting(analysis.design, analysis.settings, Lasso()).splitting.p
    return {"any false finding": (p[scenario.coef == 0] < 0.05).any()}


def _briefly(scenario: Scenario) -> Analysis:
    """Huber and the lasso on five folds, so that slower outcomes get enough data sets."""
    source = simulated(scenario)
    assert source.start is not None
    return analyse(source, Settings(source.start, (Lasso(), Huber()), plan=FoldPlan(5)))


def skill(scenario: Scenario) -> dict[str, Any]:
    checked = _briefly(scenario).validate(100)
    main = checked.held_out.observed.family.measures[0]
    value, low, _ = checked.estimates[main.name]
    found = {"apparent": checked.apparent[main.name], f"validated {main.name}": value}
    return found | {"claims skill": low > main.useless}


def winner(scenario: Scenario) -> dict[str, Any]:
    analysis = _briefly(scenario)
    found, _ = run_comparison(analysis.design, analysis.settings)
    return {"names a winner": bool(found.winner), "beats the mean": bool(found.better_than_mean)}


def calibration(scenario: Scenario) -> dict[str, Any]:
    analysis, (values, y) = _briefly(scenario), new_patients(scenario, 20_000)
    model, family = finish(analysis), scenario.outcome
    observed = Observed(family, family.checked(y), np.ones(len(y)), np.zeros(len(y)))
    tested = Tested(observed, analysis.horizon, model.link(model.predict(values, len(y)).eta)[None])
    gaps = [curves.calibration(each) for each in tested.parts.values() or [tested]]
    slope = Predicted(observed, tested.links[0], analysis.horizon).measured()["slope"]
    return {"slope": slope, "miss": np.mean([abs(g.predicted - g.observed).mean() for g in gaps])}


NEWER = ("ordinal", "multinomial", "fine_gray")
CHECKS: dict[Callable[[Scenario], dict[str, Any]], list[tuple[Scenario, int]]] = {
    selective: [
        (Scenario(100, 20), 4000),
        (Scenario(30, 8, noise_sd=3.0), 4000),
        (Scenario(100, 20, "none"), 4000),
        (Scenario(45, 20, "none"), 4000),
        (Scenario(40, 384, "none"), 4000),
        (Scenario(100, 400), 4000),
    ],
    conformal: [(Scenario(100, 15, noise="heavy"), 1000), (Scenario(40, 60), 300)],
    noise: [
        (Scenario(500, 15, "none"), 20),
        (Scenario(100, 400, "none"), 12),
        (Scenario(500, 15, "none", family="binomial"), 12),
        (Scenario(100, 400, "none", family="binomial"), 8),
    ],
    intervals: [(Scenario(150, 10, noise_sd=4.0), 60), (Scenario(60, 80, noise_sd=3.0), 60)],
    comparison: [
        (Scenario(*shape, "none"), 50) for shape in ((20, 3), (50, 10), (200, 8), (30, 40))
    ],
    splitting: [(Scenario(80, 100), 60)],
    skill: [(Scenario(200, 6, "none", family=family), 40) for family in NEWER],
    winner: [(Scenario(200, 6, "none", family=family), 40) for family in NEWER],
    calibration: [(Scenario(2000, 10, family=family), 5) for family in NEWER],
}


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seed", type=int, required=True)
    parser.add_argument("--only", choices=[check.__name__ for check in CHECKS])
    parser.add_argument("--workers", type=int)
    args = parser.parse_args()
    use_workers(args.workers)
    one_thread()
    for check, cases in CHECKS.items():
        for scenario, count in cases if args.only in (None, check.__name__) else ():
            drawn = [replace(scenario, seed=args.seed * 10_000 + k) for k in range(count)]
            found = [check(each) for each in drawn]
            pooled = {name: np.hstack([each[name] for each in found]) for name in found[0]}
            means = (
                f"{name} {each.mean():.3f} of {each.size:,}"
                for name, each in pooled.items()
                if each.size
            )
            shape = (
                f"{scenario.n_rows} × {scenario.n_features}, {scenario.pattern}, {scenario.family}"
            )
            print(f"{check.__name__}, {shape}, {count:,} data sets: {'; '.join(means)}", flush=True)
