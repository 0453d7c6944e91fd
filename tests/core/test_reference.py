"""Against answers from glmnet, R's lm, perturb, CVXPY and NIST."""

import numpy as np
import pytest
from numpy.testing import assert_allclose
from support import case_data, reference_cases, standardised

from penreg_core import AdaptiveLasso, ElasticNet, Huber, LeastSquares, cross_validate, fit_path
from penreg_core.diagnostics.collinearity import collinearity
from penreg_core.diagnostics.least_squares import least_squares_table
from penreg_core.models.dataset import make_dataset


def is_gaussian(case):
    return case["family"] == "gaussian" and "lower" not in case


def scaled_error(X, y, coef, expected, weights=None):
    _, sd = standardised(np.column_stack([X, y]), weights)
    return np.max(np.abs(coef - np.array(expected)) * sd[:-1]) / sd[-1]


@reference_cases(
    "gaussian_paths", "wide_paths", "adaptive_lasso", "huber_penalty", where=is_gaussian
)
def test_path(case):
    X, y = case_data(case)
    weights, factors = case.get("sample_weight"), case.get("penalty_factor")
    penalty = Huber(case["delta"]) if "delta" in case else ElasticNet(case["alpha"])
    path = fit_path(X, y, penalty, case["lambda"], sample_weight=weights, penalty_factor=factors)
    assert np.any(case["coef"])
    assert scaled_error(X, y, path.coef, case["coef"], weights) < 1e-6
    assert np.array_equal(path.coef == 0, np.array(case["coef"]) == 0)
    assert_allclose(
        path.predict(X), X @ np.transpose(case["coef"]) + case["intercept"], atol=1e-5 * y.std()
    )

    size = np.abs(path.coef * standardised(X, weights)[1])
    l1, l2, sigma = penalty.shape
    inside = np.minimum(size, sigma)
    cost = (l1 * size + l2 * inside * (size - inside / 2)) @ (factors or np.ones(X.shape[1]))
    loss = np.average((y[:, None] - path.predict(X)) ** 2, axis=0, weights=weights) / 2
    assert (loss + path.lambdas * cost <= np.array(case["objective"]) * (1 + 1e-9)).all()
    if "lambda_max" in case:
        automatic = fit_path(X, y, penalty, sample_weight=weights, penalty_factor=factors)
        assert automatic.lambdas[0] == pytest.approx(case["lambda_max"], rel=1e-9)


@reference_cases("adaptive_lasso", where=lambda case: case["initial_scale"] == "standardised")
def test_adaptive_weights_are_learnt(case):
    X, y = case_data(case)
    path = fit_path(X, y, AdaptiveLasso(case["gamma"], case["initial"]), case["lambda"])
    tolerance = 1e-4 if case["id"] == "eyedata_ridge" else 1e-6  # as the reference states
    assert scaled_error(X, y, path.coef, case["coef"]) < tolerance


@reference_cases("cross_validation", where=is_gaussian)
def test_cross_validation(case):
    X, y = case_data(case)
    cv = cross_validate(X, y, ElasticNet(case["alpha"]), case["lambda"], folds=case["fold"])
    assert_allclose(cv.mean, case["cvm"], rtol=1e-5)
    assert_allclose(cv.se, case["cvsd"], rtol=1e-5)
    assert (cv.lambda_min, cv.lambda_1se) == (case["lambda_min"], case["lambda_1se"])
    assert (
        scaled_error(X, y, cv.path.coef[[cv.index_min, cv.index_1se]], case["coef_min_1se"]) < 1e-6
    )


@reference_cases("unpenalised", where=is_gaussian)
def test_least_squares(case):
    X, y = case_data(case)
    table = least_squares_table(make_dataset(X, y))
    for name in ("estimate", "se", "statistic", "p", "sigma", "r_squared"):
        assert_allclose(getattr(table, name), case[name], rtol=1e-7)
    for name, value in case.get("nist_certified", {}).items():
        assert_allclose(getattr(table, name), value, rtol=1e-10)
    path = fit_path(X, y, LeastSquares())
    assert_allclose([*path.intercept, *path.coef[0]], case["estimate"], rtol=1e-7)


@reference_cases("collinearity")
def test_collinearity(case):
    result = collinearity(make_dataset(*case_data(case)))
    for name in ("uncentred", "centred"):
        assert_allclose(getattr(result, name).indices, case[name]["condition_index"], rtol=1e-7)
        assert_allclose(getattr(result, name).proportions, case[name]["proportions"], atol=1e-7)
    assert_allclose(result.vif, case["vif"], rtol=1e-7)
