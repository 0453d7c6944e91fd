"""The wide group lasso's own solver, without the method that would finish its work."""

import cvxpy as cp
import numpy as np
import pytest
from numpy.testing import assert_allclose

from penreg_core import GroupLasso, fit_path
from penreg_core.solvers.groups.group_dual import group_dual_path
from penreg_core.solvers.penalty_terms import make_terms


@pytest.mark.parametrize("seed", range(4))
def test_it_matches_cvxpy_with_uneven_and_repeated_groups(seed):
    generator = np.random.default_rng(seed)
    sizes = np.append([3, 3], generator.integers(1, 7, 25))
    groups, weights = np.append(0, np.cumsum(sizes)), np.sqrt(sizes)
    columns = generator.standard_normal((groups[-1], 20)) + seed * generator.standard_normal(20)
    columns[3:6] = columns[:3]
    y = columns[:10].sum(axis=0) + generator.standard_normal(20)
    top = (np.sqrt(np.add.reduceat((columns @ y) ** 2, groups[:-1])) / weights).max()
    lambdas = top * np.geomspace(1.1, 1e-3, 25)
    terms = make_terms(np.repeat(weights, sizes), 1.0, 0.0, np.inf)
    start = np.zeros((1, len(columns)))
    coef = group_dual_path(columns, y, terms, groups, lambdas, start, 1e-10 * top)

    assert not coef[0].any()
    b = cp.Variable(len(columns))
    norms = cp.hstack([cp.norm(b[j : j + size]) for j, size in zip(groups, sizes, strict=False)])
    for k in (3, 12, 24):
        objective = cp.sum_squares(y - b @ columns) / 2 + lambdas[k] * weights @ norms
        theirs = cp.Problem(cp.Minimize(objective)).solve(cp.CLARABEL)
        b.value = coef[k]
        assert_allclose(objective.value, theirs, rtol=1e-6)


@pytest.mark.parametrize("factor", [1.0, 0.0])
def test_a_wide_path_meets_the_optimality_conditions(factor):
    generator = np.random.default_rng(0)
    X = generator.standard_normal((30, 1000))
    X = (X - X.mean(axis=0)) / X.std(axis=0)
    y = X[:, :12].sum(axis=1) + generator.standard_normal(30)
    factors = np.repeat([factor] + [1.0] * 249, 4)
    path = fit_path(X, y, GroupLasso(np.arange(1000) // 4, False), penalty_factor=factors)
    for strength, b in zip(path.lambdas[10::20], path.coef[10::20], strict=True):
        slopes, b = ((y - y.mean() - X @ b) @ X / 30).reshape(-1, 4), b.reshape(-1, 4)
        size, limit = np.linalg.norm(b, axis=1), 2 * strength * factors[::4]
        on = size > 0
        assert_allclose(slopes[on], (limit[on] / size[on])[:, None] * b[on], atol=1e-7)
        assert on.any() and (np.linalg.norm(slopes[~on], axis=1) <= limit[~on] + 1e-7).all()
