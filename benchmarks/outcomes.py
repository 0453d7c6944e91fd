"""The lasso's cross-validation for classes, strata and start–stop rows beside glmnet, and for
ordered grades and competing risks beside our own logistic and Cox models on the same rows."""

import argparse
import subprocess
from functools import partial
from typing import Any

import numpy as np
from solvers import PATIENCE, Job, problems, run_outside
from workloads import best_time

from penreg_core import GroupLasso, Lasso, cross_validate
from penreg_core.common import Floats
from penreg_core.parallel import use_workers

KINDS = ("classes", "grouped classes", "strata", "start-stop", "ordinal", "fine-gray")


def outcome_of(kind: str, X: Floats, timed: Floats, seed: int) -> tuple[Floats, dict[str, Any]]:
    """Four classes, seven grades, five strata, or a third of the events competing."""
    generator, (time, event), n_rows = np.random.default_rng(seed), timed.T, len(X)
    if kind.endswith("classes"):
        coef = generator.standard_normal((X.shape[1], 4)) * (
            generator.random((X.shape[1], 1)) < 0.4
        )
        utility = X @ coef / (X @ coef).std() + generator.gumbel(size=(n_rows, 4))
        return utility.argmax(axis=1).astype(float), {"family": "multinomial"}
    if kind == "ordinal":
        return (7 * (time - 1)) // n_rows, {"family": "ordinal"}
    if kind == "fine-gray":
        status = event * (1 + (generator.random(n_rows) < 1 / 3))
        return np.column_stack([time, status]), {"family": "fine_gray"}
    if kind == "strata":
        return timed, {"family": "cox", "strata": generator.integers(5, size=n_rows)}
    start = np.floor(time * generator.random(n_rows)) * (generator.random(n_rows) < 0.5)
    return np.column_stack([start, timed]), {"family": "cox"}


def ratio(kind: str, X: Floats, timed: Floats, args: argparse.Namespace) -> float:
    """The other's time over ours. A glmnet that is stopped gives a lower bound."""
    y, options = outcome_of(kind, X, timed, args.seed)
    folds = (np.random.default_rng(args.seed).permutation(len(X)) % 10 + 1).astype(float)
    penalty = GroupLasso() if kind == "grouped classes" else Lasso()
    tune = partial(cross_validate, X, penalty=penalty, folds=folds)
    lambdas = tune(y, **options).lambdas[:100]
    ours = best_time(lambda: tune(y, lambdas=lambdas, **options))
    if kind in ("ordinal", "fine-gray"):
        plain, family = (y > 3, "binomial") if kind == "ordinal" else (timed, "cox")
        grid = tune(plain, family=family).lambdas[:100]
        return best_time(lambda: tune(plain, lambdas=grid, family=family)) / ours
    if not args.glmnet:
        return np.nan
    job = Job(
        X,
        np.column_stack([y, options["strata"]]) if kind == "strata" else y,
        1.0,
        lambdas,
        folds,
    )
    try:
        return (
            run_outside(job, args.glmnet, "glmnet_outcomes.R", kind, limit=PATIENCE + 10)[0] / ours
        )
    except subprocess.TimeoutExpired:
        return PATIENCE / ours


def main(args: argparse.Namespace) -> None:
    use_workers(1)
    args = argparse.Namespace(**vars(args) | {"size": args.size or ["small", "medium"]})
    for kind in KINDS:
        found: dict[str, list[float]] = {}
        for size, _, X, timed in problems(args, "cox"):
            found.setdefault(size, []).append(ratio(kind, X, timed, args))
        cells = (f"{size} {np.median(each):.2f} ({min(each):.2f})" for size, each in found.items())
        print(f"{kind}, median (worst): {'; '.join(cells)}", flush=True)
