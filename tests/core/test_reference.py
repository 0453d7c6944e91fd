"""Against answers from glmnet, R's lm, perturb, CVXPY and NIST."""

import numpy as np
import pytest
from numpy.testing import assert_allclose
from support import case_data, case_frame, reference_cases, standardised

from penreg_core import (
    AdaptiveLasso,
    Cox,
    ElasticNet,
    GroupLasso,
    HighlyAdaptiveLasso,
    Huber,
    LeastSquares,
    RelaxedLasso,
    TotalVariation,
    cross_validate,
    fit_path,
)
from penreg_core.evaluation.collinearity import collinearity
from penreg_core.inference.classical import classical_table
from penreg_core.outcomes.concordance import concordant_pairs
from penreg_core.problems.dataset import make_dataset


def options_of(case):
    options = {"family": Cox(case["ties"]) if "ties" in case else case["family"]}
    options |= {
        key: case[key]
        for key in ("sample_weight", "penalty_factor", "lower", "upper")
        if key in case
    }
    return options | (
        {"exposure": case_frame(case)[case["exposure"]]} if "exposure" in case else {}
    )


def penalty_of(case):
    return {
        "huber": lambda: Huber(case["delta"]),
        "elastic_net": lambda: ElasticNet(case["alpha"]),
        "group": lambda: GroupLasso(case["group"], orthonormal=False),
        "group_orthonormal": lambda: GroupLasso(case["group"]),
        "total_variation": TotalVariation,
    }[case["penalty"]]()


def scaled_error(case, X, y, coef, expected):
    weights = case.get("sample_weight")
    unit = standardised(y[:, None], weights)[1][0] if case["family"] == "gaussian" else 1
    return np.max(np.abs(coef - np.array(expected)) * standardised(X, weights)[1]) / unit


def objective(case, X, y, path):
    """By the definitions, apart from the partial likelihood, which has a test of its own."""
    weights = np.array(case.get("sample_weight", np.ones(len(y))), dtype=float)
    weights /= weights.sum()
    eta = path.linear_predictor(X).T + np.log(np.asarray(options_of(case).get("exposure", 1)))
    if case["family"] == "cox":
        likelihood = path.family.likelihood(make_dataset(X, y, family=path.family).observed, 1)
        loss = likelihood.value(eta) / len(y)
    else:
        by_row = {
            "gaussian": lambda: (y - eta) ** 2 / 2,
            "binomial": lambda: np.logaddexp(0, eta) - y * eta,
            "poisson": lambda: np.exp(eta) - y * eta,
        }
        loss = by_row[case["family"]]() @ weights
    Z, sd = standardised(X, weights)
    b = path.coef * sd
    if "group" in case:
        groups = [np.flatnonzero(np.equal(case["group"], g)) for g in set(case["group"])]
        parts = [
            b[:, g] @ Z[:, g].T / np.sqrt(len(y)) if path.penalty.orthonormal else b[:, g]
            for g in groups
        ]
        cost = sum(
            np.sqrt(g.size) * np.linalg.norm(part, axis=1)
            for g, part in zip(groups, parts, strict=True)
        )
    elif case["penalty"] == "total_variation":
        cost = np.abs(np.diff(b)).sum(axis=1)
    else:
        l1, l2, sigma, *_ = path.penalty.shape
        inside = np.minimum(np.abs(b), sigma)
        cost = (l1 * np.abs(b) + l2 * inside * (np.abs(b) - inside / 2)) @ case.get(
            "penalty_factor", np.ones(len(sd))
        )
    return loss + path.lambdas * cost


@reference_cases(
    "gaussian_paths",
    "wide_paths",
    "adaptive_lasso",
    "huber_penalty",
    "glm_paths",
    "cox_paths",
    "group_lasso",
    "total_variation",
)
def test_path(case):
    X, y = case_data(case)
    path = fit_path(X, y, penalty_of(case), case["lambda"], **options_of(case))
    assert np.any(case["coef"])
    assert scaled_error(case, X, y, path.coef, case["coef"]) < 1e-6
    assert np.array_equal(path.coef == 0, np.array(case["coef"]) == 0)
    expected = X @ np.transpose(case["coef"]) + case.get("intercept", 0)
    assert_allclose(path.linear_predictor(X), expected, atol=1e-5 * max(expected.std(), 1))
    assert (objective(case, X, y, path) <= np.array(case["objective"]) * (1 + 1e-9)).all()
    if "lambda_max" in case:
        automatic = fit_path(X, y, penalty_of(case), **options_of(case))
        assert automatic.lambdas[0] == pytest.approx(case["lambda_max"], rel=1e-9)


@reference_cases("adaptive_lasso", where=lambda case: case["initial_scale"] == "standardised")
def test_adaptive_weights_are_learnt(case):
    X, y = case_data(case)
    path = fit_path(X, y, AdaptiveLasso(case["gamma"], case["initial"]), case["lambda"])
    tolerance = 1e-4 if case["id"] == "eyedata_ridge" else 1e-6  # as the reference states
    assert scaled_error(case, X, y, path.coef, case["coef"]) < tolerance


@reference_cases("relaxed_lasso")
def test_relaxed_lasso(case):
    X, y = case_data(case)
    for relaxed in case["relaxed"]:
        path = fit_path(X, y, RelaxedLasso(relaxed["gamma"]), case["lambda"])
        assert scaled_error(case, X, y, path.coef, relaxed["coef"]) < 1e-6


@reference_cases("hal", where=lambda case: "fitted" in case)
def test_highly_adaptive_lasso_exactly(case):
    X, y = case_data(case)
    path = fit_path(X, y, HighlyAdaptiveLasso(case["max_degree"], 0, None), case["lambda"])
    assert_allclose(path.predict(X).T, case["fitted"], atol=1e-5)
    value = np.mean((y - path.predict(X).T) ** 2, axis=1) / 2 + path.lambdas * np.abs(
        path.coef
    ).sum(axis=1)
    assert_allclose(value, case["objective"], rtol=1e-9)


@reference_cases("hal", where=lambda case: "runs" in case)
def test_highly_adaptive_lasso_predicts_about_as_well_as_hal9001(case):
    X, y = case_data(case)
    test = np.isin(np.arange(len(y)), case["test_rows"])
    for run in case["runs"]:
        penalty = HighlyAdaptiveLasso(run["max_degree"], run["smoothness_order"], run["num_knots"])
        cv = cross_validate(X[~test], y[~test], penalty, folds=case["fold"])
        error = np.mean((y[test] - cv.path.predict(X[test])[:, cv.index_min]) ** 2)
        assert error < 1.15 * run["test_mse"]


@reference_cases("cross_validation")
def test_cross_validation(case):
    X, y = case_data(case)
    cv = cross_validate(
        X, y, penalty_of(case), case["lambda"], folds=case["fold"], **options_of(case)
    )
    assert_allclose(cv.mean, case["cvm"], rtol=1e-5)
    assert_allclose(cv.se, case["cvsd"], rtol=1e-5)
    assert (cv.lambda_min, cv.lambda_1se) == (case["lambda_min"], case["lambda_1se"])
    chosen = cv.path.coef[[cv.index_min, cv.index_1se]]
    assert scaled_error(case, X, y, chosen, case["coef_min_1se"]) < 1e-6


@reference_cases("unpenalised")
def test_unpenalised(case):
    X, y = case_data(case)
    data = make_dataset(X, y, **options_of(case))
    table = classical_table(data)
    for name in {"estimate", "se", "statistic", "p", "sigma", "r_squared"} & case.keys():
        assert_allclose(getattr(table, name), case[name], rtol=1e-7)
    for name, value in case.get("nist_certified", {}).items():
        assert_allclose(getattr(table, name), value, rtol=1e-10)
    path = fit_path(X, y, LeastSquares(), **options_of(case))
    assert_allclose(
        [*path.intercept, *path.coef[0]][-len(case["estimate"]) :], case["estimate"], rtol=1e-7
    )
    eta, ones = path.linear_predictor(X).T, np.ones(len(y))
    if "deviance" in case:
        assert data.family.deviance(data.observed, eta) == pytest.approx(case["deviance"], rel=1e-7)
    if "concordance" in case:
        gain = data.family.deviance(data.observed, 0 * eta) - data.family.deviance(
            data.observed, eta
        )
        assert gain / 2 == pytest.approx(case["loglik"] - case["loglik_null"], rel=1e-7)
        assert np.divide(*concordant_pairs(*y.T, eta[0], ones, 0 * ones)) == pytest.approx(
            case["concordance"], rel=1e-7
        )


@reference_cases("collinearity")
def test_collinearity(case):
    result = collinearity(make_dataset(*case_data(case)))
    for name in ("uncentred", "centred"):
        assert_allclose(getattr(result, name).indices, case[name]["condition_index"], rtol=1e-7)
        assert_allclose(getattr(result, name).proportions, case[name]["proportions"], atol=1e-7)
    assert_allclose(result.vif, case["vif"], rtol=1e-7)
