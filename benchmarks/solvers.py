"""Cross-validation beside other tools, on one thread each and on shapes drawn from the seed.

The job is 10-fold cross-validation plus the full fit, on the same folds and 100 λ. Peers run at
their default tolerances. Every tool has the same stopwatch, and compiling is not timed.
"""

import argparse
import os
import shutil
import subprocess
import tempfile
import time
import warnings
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

import cvxpy as cp
import numpy as np
from sklearn.linear_model import ElasticNetCV, Ridge, enet_path
from sklearn.model_selection import PredefinedSplit
from threadpoolctl import threadpool_limits
from workloads import BUDGET, PAPER, SIZES, Workload, best_time, drawn, from_file, generate

from penreg_core import ElasticNet, GroupLasso, Huber, cross_validate, fit_path
from penreg_core.common import Bools, Floats
from penreg_core.parallel import use_workers
from penreg_core.penalties.mcp import MCP
from penreg_core.penalties.penalty import Penalty
from penreg_core.penalties.scad import SCAD

# Each job's mixing ratio and family.
JOBS = {
    "lasso": (1.0, "gaussian"),
    "ridge": (0.0, "gaussian"),
    "elastic-net": (0.5, "gaussian"),
    "logistic-lasso": (1.0, "binomial"),
    "cox-lasso": (1.0, "cox"),
    "group-lasso": (1.0, "gaussian"),
    "mcp": (1.0, "gaussian"),
    "scad": (1.0, "gaussian"),
    "logistic-mcp": (1.0, "binomial"),
    "cox-scad": (1.0, "cox"),
}
CONCAVE: dict[str, Penalty] = {"mcp": MCP(3.0), "scad": SCAD(3.7)}
GROUP_SIZE = 5
PATIENCE = 30  # seconds, after which a peer is stopped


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
    group_size: int = 1
    concave: Penalty | None = None

    def violation(self, coef: Floats, sigma: float = np.inf) -> float:
        """The same measure for every tool, as a share of the lasso's largest λ.

        `coef` may begin with the intercept.
        """
        intercept, coef = coef[:, : -self.X.shape[1]].sum(axis=1), coef[:, -self.X.shape[1] :]
        lambdas = self.lambdas[: len(coef), None]
        slope = self.descent(coef @ self.X.T + intercept[:, None])
        slope -= lambdas * (1 - self.l1_ratio) * np.clip(coef, -sigma, sigma)
        l1 = lambdas * self.l1_ratio
        if self.concave:
            *_, concavity, onset = self.concave.shape
            l1 = l1 - (concavity * (np.abs(coef) - onset * l1)).clip(0, l1)
        if self.group_size > 1:
            shape, l1 = (len(coef), -1, self.group_size), l1 * np.sqrt(self.group_size)
            coef, slope = coef.reshape(shape), slope.reshape(shape)
            size = np.linalg.norm(coef, axis=2)
            gap = slope - l1[:, :, None] * coef / np.maximum(size, 1e-300)[:, :, None]
            return float(np.max(np.linalg.norm(gap, axis=2) - l1 * (size == 0)) / self.lambda_max)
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


def make_job(
    X: Floats, y: Floats, l1_ratio: float, seed: int, family: str = "gaussian", group_size: int = 1
) -> Job:
    X = X[:, : X.shape[1] - X.shape[1] % group_size]
    X, y = (X - X.mean(0)) / X.std(0), y - y.mean() * (family == "gaussian")
    folds = (np.random.default_rng(seed).permutation(len(y)) % 10 + 1).astype(float)
    job = Job(X, y, l1_ratio, np.empty(0), folds, family, group_size)
    # glmnet's own convention for ridge is the top of a path with a mixing ratio of 0.001.
    top = job.lambda_max / (l1_ratio or 1e-3 * y.std())
    if group_size > 1:
        top = np.linalg.norm((y @ X / len(y)).reshape(-1, group_size), axis=1).max() / np.sqrt(
            group_size
        )
    lambdas = top * np.geomspace(1, 1e-4 if X.shape[0] > X.shape[1] else 1e-2, 100)
    return job._replace(lambdas=lambdas)


def time_penreg(job: Job) -> Timing:
    groups = (np.arange(job.X.shape[1]) // job.group_size).tolist()
    penalty = job.concave or (
        GroupLasso(groups, orthonormal=False) if job.group_size > 1 else ElasticNet(job.l1_ratio)
    )

    def run() -> Floats:
        path = cross_validate(job.X, job.y, penalty, job.lambdas, job.family, job.folds).path
        return np.column_stack([path.intercept, path.coef])

    violation = job.violation(run())
    return Timing(best_time(run), violation)


def run_outside(
    job: Job, program: str, script: str, *arguments: object, limit: float | None
) -> tuple[float, Floats]:
    """A peer's seconds, and any coefficients that it wrote."""
    with tempfile.TemporaryDirectory() as folder:
        arrays = {"x": job.X.T, "y": job.y.T, "lambda": job.lambdas, "folds": job.folds}
        for name, array in (arrays | {"coef": np.empty(0)}).items():
            np.ascontiguousarray(array).tofile(Path(folder, name))
        shutil.copy(Path(__file__).with_name("peer.R"), folder)  # R cannot look beside a script
        command = [program, Path(__file__).with_name(script), folder, BUDGET, *arguments]
        one_thread = {**os.environ, "OPENBLAS_NUM_THREADS": "1", "OMP_NUM_THREADS": "1"}
        output = subprocess.check_output(list(map(str, command)), env=one_thread, timeout=limit)
        return float(output), np.fromfile(Path(folder, "coef"))


def time_outside(
    job: Job, program: str, script: str, *arguments: object, scale: float = 1.0
) -> Timing:
    try:
        scaled = job._replace(lambdas=job.lambdas * scale)
        seconds, coef = run_outside(scaled, program, script, *arguments, limit=PATIENCE + 10)
    except subprocess.TimeoutExpired:  # the ten seconds are for starting
        return Timing(np.inf, np.nan)
    return Timing(seconds, job.violation(coef.reshape(-1, job.X.shape[1] + (job.family != "cox"))))


def time_peers(job: Job, args: argparse.Namespace) -> dict[str, Timing]:
    peers = {}
    if job.concave:
        given = job.family, job.concave.label, job.concave.value
        if args.grpreg:
            peers["grpreg"] = time_outside(job, args.grpreg, "grpreg.R", *given)
        if args.skglm and job.family == "gaussian":
            peers["skglm"] = time_outside(job, args.skglm, "skglm_peer.py", *given)
        return peers
    if job.group_size > 1:
        for name, script in (("adelie", "adelie_peer.py"), ("gglasso", "gglasso.R")):
            if program := getattr(args, name):
                peers[name] = time_outside(job, program, script, job.group_size)
        return peers
    if args.glmnet:
        scale = job.l1_ratio + (1 - job.l1_ratio) * job.y.std()  # glmnet rescales the outcome
        arguments = job.l1_ratio / scale, job.family
        peers["glmnet"] = time_outside(job, args.glmnet, "glmnet.R", *arguments, scale=scale)
    return peers | ({"scikit-learn": time_sklearn(job)} if job.family == "gaussian" else {})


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
    job = make_job(*generate(PAPER, seed), 0.0, seed)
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


def cell(timing: Timing) -> str:
    if np.isinf(timing.seconds):
        return f"over {PATIENCE}"
    return f"{timing.seconds:.3g} ({timing.violation:.0e})"


def add_options(parser: argparse.ArgumentParser) -> None:
    for peer in ("glmnet", "gglasso", "grpreg"):
        parser.add_argument(f"--{peer}", metavar="RSCRIPT", help="an R that has it")
    for peer in ("adelie", "skglm"):
        parser.add_argument(f"--{peer}", metavar="PYTHON", help="a Python that has it")
    parser.add_argument("--job", action="append", choices=[*JOBS, "huber"], help="default: all")
    parser.add_argument("--size", action="append", choices=[*SIZES, "none"], help="default: all")
    parser.add_argument("--draws", type=int, default=3, help="shapes of each size")
    parser.add_argument(
        "--shape", nargs=3, type=float, action="append", default=[], metavar=("N", "P", "RHO")
    )
    parser.add_argument(
        "--table", nargs=2, action="append", default=[], metavar=("FILE", "OUTCOME")
    )


def problems(args: argparse.Namespace, family: str) -> Iterator[tuple[str, str, Floats, Floats]]:
    """Each one's size and name, and its data."""
    sizes = {
        size: drawn(size, args.seed, args.draws) for size in SIZES if size in (args.size or SIZES)
    }
    sizes["given"] = [Workload(int(n), int(p), rho) for n, p, rho in args.shape]
    for size, workloads in sizes.items():
        for number, workload in enumerate(workloads):
            yield size, str(workload), *generate(workload, args.seed + number, family)
    for file, outcome in args.table if family != "cox" else ():
        yield "real", Path(file).stem, *from_file(file, outcome, family)


def with_finite_path(job: Job, penalty: Penalty) -> Job:
    """Every tool gets the automatic grid, which ends where a concave fit stops being finite."""
    lambdas = cross_validate(job.X, job.y, penalty, None, job.family, job.folds).lambdas
    return job._replace(lambdas=lambdas[:100], concave=penalty)


def main(args: argparse.Namespace) -> None:
    print("| Job | PenReg, s (violation) | Peers | Against the faster |\n|---|---|---|---|")
    use_workers(1)
    ratios: dict[str, dict[str, list[float]]] = {}
    with threadpool_limits(1), warnings.catch_warnings(action="ignore"):
        for penalty in args.job or [*JOBS, "huber"]:
            if penalty == "huber":
                ours, peer = time_huber(args.seed)
                print_row("Huber path, paper", ours, {"CVXPY": peer})
                continue
            l1_ratio, family = JOBS[penalty]
            for size, name, X, y in problems(args, family):
                group_size = GROUP_SIZE if "group" in penalty else 1
                job = make_job(X, y, l1_ratio, args.seed, family, group_size)
                if concave := CONCAVE.get(penalty.rpartition("-")[2]):
                    job = with_finite_path(job, concave)
                ratio = print_row(f"{penalty}, {name}", time_penreg(job), time_peers(job, args))
                ratios.setdefault(penalty, {}).setdefault(size, []).append(ratio)
    for penalty, by_size in ratios.items():
        cells = (
            f"{size} {np.median(found):.1f} ({min(found):.1f})" for size, found in by_size.items()
        )
        print(f"\n{penalty}, median (worst): {'; '.join(cells)}")


def print_row(name: str, ours: Timing, peers: dict[str, Timing]) -> float:
    fastest = min((peer.seconds for peer in peers.values()), default=np.nan)
    theirs = "; ".join(f"{peer} {cell(timing)}" for peer, timing in peers.items())
    ratio, prefix = min(fastest, PATIENCE) / ours.seconds, "over " if np.isinf(fastest) else ""
    print(f"| {name} | {cell(ours)} | {theirs} | {prefix}{ratio:.1f}× |", flush=True)
    return ratio
