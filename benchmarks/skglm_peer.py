"""Times skglm's least-squares MCP or SCAD on a problem written by solvers.py."""

import sys
import time
from pathlib import Path

import numpy as np
from skglm.datafits import Quadratic
from skglm.penalties import SCAD, MCPenalty
from skglm.solvers import AndersonCD

folder, budget, gamma = Path(sys.argv[1]), float(sys.argv[2]), float(sys.argv[5])
y, lambdas, folds = (np.fromfile(folder / name) for name in ("y", "lambda", "folds"))
X = np.fromfile(folder / "x").reshape(-1, y.size).T
penalty = {"MCP": MCPenalty, "SCAD": SCAD}[sys.argv[4]](lambdas[0], gamma)


def fit(rows: np.ndarray) -> np.ndarray:
    """Each row has the coefficients, then the intercept."""
    solver = AndersonCD(fit_intercept=True)
    found = solver.path(np.asfortranarray(X[rows]), y[rows], Quadratic(), penalty, lambdas)
    return np.asarray(found[1].T)


times: list[float] = []
coef = fit(folds > 0)  # this compiles it, untimed
while sum(times) < budget:
    started = time.perf_counter()
    for fold in np.unique(folds):
        fit(folds != fold)[:, :-1] @ X[folds == fold].T
    coef = fit(folds > 0)
    times.append(time.perf_counter() - started)
np.roll(coef, 1, axis=1).tofile(folder / "coef")
print(min(times))
