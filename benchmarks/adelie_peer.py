"""Times adelie on a problem written by solvers.py. It needs an environment of its own."""

import sys
import time
from pathlib import Path

import adelie
import numpy as np

folder, budget, size = Path(sys.argv[1]), float(sys.argv[2]), int(sys.argv[3])
y, lambdas, folds = (np.fromfile(folder / name) for name in ("y", "lambda", "folds"))
X = np.fromfile(folder / "x").reshape(-1, y.size).T


def fit(rows: np.ndarray) -> np.ndarray:
    """cv_grpnet draws its own folds and λ, so the folds are looped here, which is also quicker."""
    state = adelie.grpnet(
        np.asfortranarray(X[rows]),
        adelie.glm.gaussian(y[rows]),
        groups=np.arange(0, X.shape[1], size),
        lmda_path=lambdas,
        early_exit=False,
        progress_bar=False,
    )
    return np.column_stack([state.intercepts, state.betas.toarray()])


times: list[float] = []
while sum(times) < budget:
    started = time.perf_counter()
    for fold in np.unique(folds):
        fit(folds != fold)[:, 1:] @ X[folds == fold].T
    coef = fit(folds > 0)
    times.append(time.perf_counter() - started)
coef.tofile(folder / "coef")
print(min(times))
