"""Whole jobs as the pages run them, on one thread: from a table, resampled, and at full size."""

import argparse
import time
import tracemalloc
import warnings
from collections.abc import Callable
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd
from sklearn.linear_model import ElasticNetCV, LassoCV, LinearRegression
from sklearn.linear_model import Ridge as SklearnRidge
from sklearn.metrics import r2_score
from sklearn.model_selection import GroupKFold, KFold, RepeatedKFold
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from threadpoolctl import threadpool_limits
from workloads import Workload, best_time, generate

from penreg_core import (
    ColumnChoices,
    ElasticNet,
    Lasso,
    LeastSquares,
    Ridge,
    Settings,
    analyse,
    cross_validate,
)
from penreg_core.analysis.fits import dataset_of, run_comparison, run_fit
from penreg_core.analysis.sources import Source, table_of
from penreg_core.common import Floats
from penreg_core.parallel import use_workers
from penreg_core.resampling.comparison import compare
from penreg_core.tables.design.build import build_design
from penreg_core.tables.table import read_table

CLINIC = Workload(495, 15, 0.6)


def source_of(X: Floats, y: Floats) -> Source:
    return Source("", table_of({f"x{j}": x for j, x in enumerate(X.T)} | {"y": y}, ""))


def with_categories_and_gaps(workload: Workload, seed: int) -> bytes:
    """Every fifth column is a category of three levels, and a third of the columns have gaps."""
    X, y = generate(workload, seed)
    frame, generator = pd.DataFrame(X.round(3)).add_prefix("x"), np.random.default_rng(seed)
    for j, name in enumerate(frame):
        column = (
            pd.cut(frame[name], [-9, -0.5, 0.5, 9], labels=list("abc"))
            if j % 5 == 0
            else frame[name]
        )
        frame[name] = column.mask(generator.random(len(y)) < 0.08 * (j % 3 == 0))
    return frame.copy().assign(y=y).to_csv(index=False).encode()


def tables(seed: int) -> None:
    print("| Lasso CV | From a table, s | Bare matrix, s | Ratio |\n|---|---|---|---|")
    for workload in (CLINIC, Workload(20_000, 40, 0.6), Workload(100, 1000, 0.5)):
        settings = Settings(ColumnChoices("y"), (Lasso(),))
        choices = replace(settings.columns, missing="mean")
        design = build_design(read_table(with_categories_and_gaps(workload, seed)), choices)
        X, y = dataset_of(design).prepared()[0].X, design.y
        ours = best_time(lambda: run_fit(design, settings))  # noqa: B023
        bare = best_time(lambda: cross_validate(X, y, Lasso()))  # noqa: B023
        print(
            f"| {len(X):,} × {X.shape[1]:,} | {ours:.3g} | {bare:.3g} | {ours / bare:.1f} |",
            flush=True,
        )


def sklearn_ridge(X: Floats, y: Floats, folds: Any) -> Any:
    """Its quickest way to K-fold ridge: one SVD a fold, with a target for each λ."""
    strengths, errors = np.geomspace(1e3, 1e-4, 100) * len(y), np.zeros(100)
    for train, test in folds:
        fitted = SklearnRidge(strengths, solver="svd").fit(X[train], np.tile(y[train, None], 100))
        errors += np.sum((fitted.predict(X[test]) - y[test, None]) ** 2, axis=0)
    return SklearnRidge(strengths[errors.argmin()]).fit(X, y)


def sklearn_compare(X: Floats, y: Floats) -> None:
    for train, test in RepeatedKFold(n_splits=10, n_repeats=3, random_state=0).split(X):
        scaler, folds = StandardScaler().fit(X[train]), list(KFold(10).split(train))
        Z, options = scaler.transform(X[train]), {"cv": folds, "eps": 1e-4}
        models = (
            LassoCV(**options),
            ElasticNetCV(l1_ratio=[0.1, 0.5, 0.9], **options),
            LinearRegression(),
        )
        for model in (
            sklearn_ridge(Z, y[train], folds),
            *(each.fit(Z, y[train]) for each in models),
        ):
            model.predict(scaler.transform(X[test]))


def sklearn_validate(X: Floats, y: Floats, replicates: int) -> None:
    generator = np.random.default_rng(0)
    for _ in range(replicates):
        rows = generator.integers(len(y), size=len(y))
        folds = list(GroupKFold(10).split(rows, groups=rows))
        fitted = make_pipeline(StandardScaler(), LassoCV(cv=folds, eps=1e-4)).fit(X[rows], y[rows])
        left_out = np.setdiff1d(np.arange(len(y)), rows)
        r2_score(y[left_out], fitted.predict(X)[left_out])


def resampling(seed: int) -> None:
    X, y = generate(CLINIC, seed)
    source, settings = source_of(X, y), Settings(ColumnChoices("y"), (Lasso(),))
    analysis = analyse(source, settings)
    data, plan = analysis.data, settings.outer_plan(len(y))
    shared = {
        each.name: settings.procedure(each()) for each in (Ridge, Lasso, ElasticNet, LeastSquares)
    }
    jobs: dict[str, tuple[Callable[[], object], Callable[[], object]]] = {
        "Compare, on the methods that both have": (
            lambda: compare(data, shared, Lasso.name, plan),
            lambda: sklearn_compare(X, y),
        ),
        "Validation of the lasso, 500 resamples": (
            lambda: analysis.validate(500),
            lambda: sklearn_validate(X, y, 500),
        ),
    }
    print("\n| 495 × 15 | PenReg, s | scikit-learn, s | Ratio |\n|---|---|---|---|")
    for name, (our_job, their_job) in jobs.items():
        ours, theirs = best_time(our_job), best_time(their_job)
        print(f"| {name} | {ours:.3g} | {theirs:.3g} | {theirs / ours:.1f}× |", flush=True)
    whole = best_time(lambda: run_comparison(analysis.design, Settings(settings.columns)))
    print(f"| Compare at its defaults, with Huber and the adaptive lasso | {whole:.3g} | | |")


def size(seed: int) -> None:
    print("\n| Default Fit | Seconds | Peak memory over the matrix's |\n|---|---|---|")
    shapes = ((100_000, 50), (1_000_000, 50), (500, 5_000), (500, 49_999))
    for n_rows, n_features in shapes:
        source, settings = (
            source_of(*generate(Workload(n_rows, n_features, 0.5), seed)),
            Settings(ColumnChoices("y")),
        )
        tracemalloc.start()
        started = time.perf_counter()
        analyse(source, settings)
        took, peak = time.perf_counter() - started, tracemalloc.get_traced_memory()[1]
        tracemalloc.stop()
        print(
            f"| {n_rows:,} × {n_features:,} | {took:.3g} | "
            f"{peak / (8 * n_rows * n_features):.1f} |",
            flush=True,
        )


def main(args: argparse.Namespace) -> None:
    use_workers(1)
    with threadpool_limits(1), warnings.catch_warnings(action="ignore"):
        for part in (tables, resampling, size):
            part(args.seed)
