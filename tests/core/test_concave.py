"""MCP and SCAD: ncvreg's answers where those are unique, and stationary points everywhere."""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.testing import assert_allclose
from optimality import violations
from support import case_data, outcome_for, reference_cases, standardised
from test_certificates import DESIGNS, hard_problem

from penreg_core import (
    MCP,
    SCAD,
    AccuracyError,
    InputError,
    Lasso,
    LinearConstraint,
    Unpenalised,
    cross_validate,
    fit_path,
)
from penreg_core.models.cvxpy_check import check_with_cvxpy
from penreg_core.problems.dataset import make_dataset

FAMILIES = ["gaussian", "binomial", "poisson", "cox"]


@reference_cases("more_outcomes", where=lambda case: case["id"] in ("mcp", "scad"))
def test_ncvregs_paths(case):
    X, y = case_data(case)
    path = fit_path(X, y, {"mcp": MCP, "scad": SCAD}[case["id"]](case["gamma"]), case["lambda"])
    assert np.array_equal(path.coef == 0, np.array(case["coef"]) == 0)
    assert np.abs((path.coef - case["coef"]) * standardised(X)[1]).max() < 1e-6 * y.std()
    assert_allclose(path.intercept, case["intercept"], atol=1e-5)


def test_uncorrelated_predictors_get_the_thresholding_rules():
    generator = np.random.default_rng(0)
    noise = generator.normal(size=(60, 20))
    X, z = np.linalg.qr(noise - noise.mean(axis=0))[0] * 60**0.5, np.linspace(-4.6, 4.9, 20)
    soft = np.sign(z) * (np.abs(z) - 1).clip(0)
    firm = np.where(np.abs(z) > 3, z, soft * 3 / 2)
    middle = (2.7 * z - np.sign(z) * 3.7) / 1.7
    clipped = np.select([np.abs(z) <= 2, np.abs(z) <= 3.7], [soft, middle], z)
    assert_allclose(fit_path(X, X @ z, MCP(), 1.0).coef[0], firm, atol=1e-9)
    assert_allclose(fit_path(X, X @ z, SCAD(), 1.0).coef[0], clipped, atol=1e-9)


@pytest.mark.parametrize("family", FAMILIES)
@pytest.mark.parametrize("design", DESIGNS)
def test_hard_designs_end_at_stationary_points(design, family):
    X, y = hard_problem(design, family)
    for penalty in (MCP(), SCAD()):
        path = fit_path(X, y, penalty, family=family)
        assert path.coef.any() and violations(X, y, path).max() < 1e-7


@settings(max_examples=40)
@given(
    st.integers(0, 10**6),
    st.sampled_from(FAMILIES),
    st.sampled_from([(40, 6), (200, 30), (50, 300)]),
    st.sampled_from([MCP(1.2), MCP(), SCAD(2.1), SCAD()]),
)
def test_with_weights_bounds_and_forced_terms(seed, family, shape, penalty):
    X, y = outcome_for(family, seed, *shape)
    weights = np.random.default_rng(seed).uniform(0.5, 2, len(y))
    factors, lower = np.resize([1.0, 2.0, 0.5], shape[1]), np.full(shape[1], -np.inf)
    factors[1], lower[2:5] = 0.0, 0.0
    options = {"sample_weight": weights, "penalty_factor": factors, "lower": lower}
    path = fit_path(X, y, penalty, family=family, **options)
    assert violations(X, y, path, weights, factors, lower).max() < 1e-7
    assert (path.coef >= lower).all()


@pytest.mark.parametrize("family", FAMILIES)
def test_from_the_lasso_to_no_penalty(family):
    X, y = outcome_for(family, 1, 300, 6)
    lasso = fit_path(X, y, Lasso(), family=family)
    for kind in (MCP, SCAD):
        almost = fit_path(X, y, kind(1e9), lasso.lambdas, family)
        assert_allclose(almost.coef_per_sd, lasso.coef_per_sd, atol=1e-6)
        last = fit_path(X, y, kind(), lasso.lambdas[-1], family).coef_per_sd
        assert_allclose(last, fit_path(X, y, Unpenalised(), family=family).coef_per_sd, atol=1e-6)


@pytest.mark.parametrize("family", FAMILIES)
def test_cvxpy_confirms_a_constrained_fit(family):
    X, y = outcome_for(family, 2, 80, 5)
    options = {"family": family, "constraints": [LinearConstraint({"x1": 1, "x3": 1}, "=", 0.01)]}
    path = fit_path(X, y, SCAD(), [0.1, 0.03], **options)
    check = check_with_cvxpy(make_dataset(X, y, **options), path, 1)
    assert check.agrees and check.is_local and check.coef_difference < 2e-3
    assert_allclose(path.coef[:, 0] + path.coef[:, 2], 0.01, atol=1e-8)


def test_a_fold_never_sees_the_rows_that_test_it():
    X, y = outcome_for("binomial", 3, 150, 12)
    labels, observed = np.arange(150) % 3, make_dataset(X, y, family="binomial").observed
    lambdas = fit_path(X, y, MCP(), family="binomial").lambdas[:40]
    errors = []
    for test in (labels == k for k in range(3)):
        path = fit_path(X[~test], y[~test], MCP(), lambdas, "binomial")
        eta = path.linear_predictor(X[test]).T
        errors.append(path.family.held_out_error(observed, np.flatnonzero(test), eta))
    found = cross_validate(X, y, MCP(), lambdas, "binomial", labels)
    assert_allclose(found.mean, np.mean(errors, axis=0), rtol=1e-5)


def test_a_path_ends_where_its_estimates_would_be_infinite():
    X, y = outcome_for("binomial", 4, 400, 4)
    X[:, 3] = (np.arange(400) < 12) & (y == 0)  # a rare level, with no events
    found = cross_validate(X, y, MCP(), family="binomial")
    assert 5 < found.lambdas.size < 100 and np.abs(found.path.coef[:, 3]).max() < 8
    with pytest.raises(AccuracyError, match="separate the outcome"):
        fit_path(X, y, MCP(), 1e-4, "binomial")


@pytest.mark.parametrize(("kind", "gamma"), [(MCP, 1.0), (MCP, [3, 0.5]), (SCAD, 2.0)])
def test_too_small_a_gamma_is_refused(kind, gamma):
    with pytest.raises(InputError, match="γ must be above"):
        kind(gamma)
