"""Time PenReg beside glmnet, scikit-learn and CVXPY, in one run and on one thread each.

    python benchmarks/solvers.py [--rscript PATH] [--seed N]
        [--shape ROWS COLUMNS RHO] [--job JOB] [NAME ...]

The job is 10-fold cross-validation plus the full fit, on the same folds and 100 λ. Peers run at
their default tolerances. Each time is the best of a few runs, after compiling.
"""

import argparse
import os
import shutil
import subprocess
import tempfile
import time
import warnings
from collections.abc import Callable
from pathlib import Path
from typing import NamedTuple

import cvxpy as cp
import numpy as np
from sklearn.linear_model import ElasticNetCV, Ridge, enet_path
from sklearn.model_selection import PredefinedSplit
from threadpoolctl import threadpool_limits
from workloads import WORKLOADS, Workload, generate

from penreg_core import ElasticNet, Huber, cross_validate, fit_path
from penreg_core.common import Bools, Floats

# Each job's mixing ratio and family, and the standard workloads that it is timed on.
JOBS = {
    "lasso": (1.0, "gaussian", tuple(WORKLOADS)),
    "ridge": (0.0, "gaussian", tuple(WORKLOADS)),
    "elastic-net": (0.5, "gaussian", tuple(WORKLOADS)),
    "logistic-lasso": (1.0, "binomial", ("clinic", "registry", "omics")),
    "cox-lasso": (1.0, "cox", ("clinic",)),
}


class Timing(NamedTuple):
    seconds: float
    violation: float


class Job(NamedTuple):
    X: Floats  # standardised beforehand, which spares scikit-learn a step
    y: Floats
    l1_ratio: float
    lambdas: Floats
    folds: Floats
    family: str = "gaussian"

    def violation(self, coef: Floats, sigma: float = np.inf) -> float:
        """The same measure for every tool, as a share of the lasso's largest λ.

        `coef` may begin with the intercept.
        """
        intercept, coef = coef[:, : -self.X.shape[1]].sum(axis=1), coef[:, -self.X.shape[1] :]
        lambdas = self.lambdas[: len(coef), None]
        slope = self.descent(coef @ self.X.T + intercept[:, None])
        slope -= lambdas * (1 - self.l1_ratio) * np.clip(coef, -sigma, sigma)
        l1 = lambdas * self.l1_ratio
        distance = np.where(coef == 0, np.abs(slope) - l1, np.abs(slope - l1 * np.sign(coef)))
        return float(distance.max() / self.lambda_max)

    def descent(self, eta: Floats) -> Floats:
        if self.family == "cox":  # no two times are tied
            order = np.argsort(-self.y[:, 0])
            event, risk = self.y[order, 1], np.exp(eta[:, order])
            hazard = np.cumsum((event / np.cumsum(risk, axis=1))[:, ::-1], axis=1)[:, ::-1]
            return (event - risk * hazard) @ self.X[order] / len(order)
        expected = 1 / (1 + np.exp(-eta)) if self.family == "binomial" else eta
        return (self.y - expected) @ self.X / len(self.y)

    @property
    def lambda_max(self) -> float:
        return float(np.abs(self.descent(np.zeros((1, len(self.y))))).max())


def make_job(workload: Workload, l1_ratio: float, seed: int, family: str = "gaussian") -> Job:
    X, y = generate(workload, seed, family)
    X, y = (X - X.mean(0)) / X.std(0), y - y.mean() * (family == "gaussian")
    folds = np.random.default_rng(seed).permutation(len(y)) % 10 + 1.0
    job = Job(X, y, l1_ratio, np.empty(0), folds, family)
    # glmnet's own convention for ridge is the top of a path with a mixing ratio of 0.001.
    top = job.lambda_max / (l1_ratio or 1e-3 * y.std())
    lambdas = top * np.geomspace(1, 1e-4 if X.shape[0] > X.shape[1] else 1e-2, 100)
    return job._replace(lambdas=lambdas)


def best_time(run: Callable[[], object]) -> float:
    times: list[float] = []
    while len(times) < 25 and sum(times) < 3:
        started = time.perf_counter()
        run()
        times.append(time.perf_counter() - started)
    return min(times)


def time_penreg(job: Job) -> Timing:
    def run() -> Floats:
        penalty = ElasticNet(job.l1_ratio)
        path = cross_validate(job.X, job.y, penalty, job.lambdas, job.family, job.folds).path
        return np.column_stack([path.intercept, path.coef])

    violation = job.violation(run())
    return Timing(best_time(run), violation)


def time_glmnet(job: Job, rscript: str) -> Timing:
    scale = job.l1_ratio + (1 - job.l1_ratio) * job.y.std()  # glmnet rescales the outcome
    with tempfile.TemporaryDirectory() as folder:
        arrays = {"x": job.X.T, "y": job.y.T, "lambda": job.lambdas * scale, "folds": job.folds}
        for name, array in arrays.items():
            np.ascontiguousarray(array).tofile(Path(folder, name))
        runs = 5 if job.X.size < 100_000 else 2
        script = Path(__file__).with_name("glmnet.R")
        command = [rscript, script, folder, len(job.y), job.l1_ratio / scale, runs, job.family]
        one_thread = {**os.environ, "OPENBLAS_NUM_THREADS": "1", "OMP_NUM_THREADS": "1"}
        seconds = float(subprocess.check_output(list(map(str, command)), env=one_thread))
        coef = np.fromfile(Path(folder, "coef")).reshape(-1, job.X.shape[1] + (job.family != "cox"))
    return Timing(seconds, job.violation(coef))


def time_sklearn(job: Job) -> Timing:
    if job.l1_ratio == 0:
        return time_sklearn_ridge(job)
    model = ElasticNetCV(l1_ratio=job.l1_ratio, alphas=job.lambdas, cv=PredefinedSplit(job.folds))
    seconds = best_time(lambda: model.fit(job.X, job.y))
    _, coef, _ = enet_path(job.X, job.y, l1_ratio=job.l1_ratio, alphas=job.lambdas)
    return Timing(seconds, job.violation(coef.T))


def time_sklearn_ridge(job: Job) -> Timing:
    """RidgeCV refits each λ for K folds. One SVD a fold, with a target for each λ, is its best."""

    def fit(rows: Bools) -> Ridge:
        targets = np.tile(job.y[rows, None], job.lambdas.size)
        return Ridge(job.lambdas * rows.sum(), solver="svd").fit(job.X[rows], targets)

    def run() -> Floats:
        for fold in np.unique(job.folds):
            fit(job.folds != fold).predict(job.X[job.folds == fold])
        return fit(job.folds > 0).coef_

    return Timing(best_time(run), job.violation(run()))


def time_huber(seed: int) -> tuple[Timing, Timing]:
    """One path of 100 λ, ours and CVXPY's (OSQP, warm-started)."""
    job = make_job(WORKLOADS["paper"], 0.0, seed)
    sigma = 0.03 * job.y.std()
    job = job._replace(lambdas=job.lambdas * 1e-3 / 0.03)  # from where coefficients pass σ

    def ours() -> Floats:
        return fit_path(job.X, job.y, Huber(sigma), job.lambdas).coef

    coef, strength = cp.Variable(job.X.shape[1]), cp.Parameter(nonneg=True)
    loss = cp.sum_squares(job.y - job.X @ coef) / (2 * len(job.y))
    problem = cp.Problem(cp.Minimize(loss + strength * cp.sum(cp.huber(coef, sigma)) / 2))
    started, theirs = time.perf_counter(), []
    for strength.value in job.lambdas:
        problem.solve(solver=cp.OSQP, warm_start=True)
        theirs.append(coef.value)
    peer = Timing(time.perf_counter() - started, job.violation(np.array(theirs), sigma))
    violation = job.violation(ours(), sigma)
    return Timing(best_time(ours), violation), peer


def cell(timing: Timing | None) -> str:
    return f"{timing.seconds:.3g} ({timing.violation:.0e})" if timing else "not run"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("names", nargs="*", help=f"any of {', '.join(WORKLOADS)}, huber")
    parser.add_argument("--rscript", default=shutil.which("Rscript"), help="an R with glmnet")
    parser.add_argument("--seed", type=int, default=1)
    parser.add_argument("--shape", nargs=3, type=float, action="append", default=[])
    parser.add_argument("--job", action="append", choices=JOBS, help="default: all")
    args = parser.parse_args()
    names = args.names or ([] if args.shape else [*WORKLOADS, "huber"])
    workloads = {name: WORKLOADS[name] for name in names if name != "huber"}
    workloads |= {f"{n:.0f} × {p:.0f}": Workload(int(n), int(p), rho) for n, p, rho in args.shape}

    print("Seconds (optimality violation)\n")
    print(
        "| Job | PenReg | glmnet | scikit-learn | Against the faster peer |\n|---|---|---|---|---|"
    )
    for penalty in args.job or JOBS:
        l1_ratio, family, standard = JOBS[penalty]
        for name, workload in workloads.items():
            if name in WORKLOADS and name not in standard and not args.names:
                continue
            job = make_job(workload, l1_ratio, args.seed, family)
            ours, sklearn = time_penreg(job), time_sklearn(job) if family == "gaussian" else None
            glmnet = time_glmnet(job, args.rscript) if args.rscript else None
            fastest = min((peer.seconds for peer in (glmnet, sklearn) if peer), default=np.nan)
            cells = " | ".join(map(cell, (ours, glmnet, sklearn)))
            print(f"| {penalty}, {name} | {cells} | {fastest / ours.seconds:.1f}× |", flush=True)
    if "huber" in names:
        ours, peer = time_huber(args.seed)
        ratio = peer.seconds / ours.seconds
        print(f"\nHuber path, paper: PenReg {cell(ours)}, CVXPY {cell(peer)}, {ratio:.0f}×")


if __name__ == "__main__":
    with threadpool_limits(1), warnings.catch_warnings(action="ignore"):
        main()
