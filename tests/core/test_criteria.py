import numpy as np
import pytest
from numpy.testing import assert_allclose
from support import outcome_for, problem, standardised

from penreg_core import (
    ElasticNet,
    GroupLasso,
    Huber,
    Lasso,
    LinearConstraint,
    Ridge,
    TotalVariation,
    Unpenalised,
    cross_validate,
    fit_path,
)
from penreg_core.problems.dataset import make_dataset
from penreg_core.problems.standardise import standardise
from penreg_core.resampling.criteria import criteria_of, find_corner


def criteria(X, y, penalty, lambdas, **options):
    return criteria_of(
        standardise(make_dataset(X, y, **options)), penalty, np.array(lambdas, dtype=float)
    )


@pytest.mark.parametrize("shape", [(25, 6), (12, 30)])
@pytest.mark.parametrize(
    "options",
    [{}, {"lower": {"x1": 0, "x2": 0}, "constraints": [LinearConstraint({"x3": 1, "x4": 1}, "=")]}],
    ids=["free", "constrained"],
)
@pytest.mark.parametrize(
    "kind", ["ridge", "lasso", "elastic net", "huber", "group", "total variation"]
)
def test_degrees_of_freedom_are_the_fits_divergence(shape, options, kind):
    X, y = problem(1, *shape)
    penalty = {
        "ridge": Ridge(),
        "lasso": Lasso(),
        "elastic net": ElasticNet(0.5),
        "huber": Huber(0.2),
        "group": GroupLasso(np.arange(shape[1]) // 2),
        "total variation": TotalVariation(),
    }[kind]

    def fitted(outcome):
        return fit_path(X, outcome, penalty, 0.2, **options).predict(X)[:, 0]

    nudges = 1e-4 * np.eye(len(y))
    divergence = (
        sum((fitted(y + nudge) - fitted(y - nudge))[i] for i, nudge in enumerate(nudges)) / 2e-4
    )
    assert criteria(X, y, penalty, [0.2], **options).freedom[0] == pytest.approx(
        divergence, abs=1e-3
    )


def test_the_criteria_follow_their_definitions():
    X, y = problem(2, 40, 5)
    Z, _ = standardised(X)
    hat = Z @ np.linalg.solve(Z.T @ Z + 40 * 0.3 * np.eye(5), Z.T) + 1 / 40
    misfit, freedom = np.mean((y - hat @ y) ** 2), np.trace(hat)
    expected = [
        40 * np.log(misfit) + 2 * freedom,
        40 * np.log(misfit) + np.log(40) * freedom,
        misfit / (1 - freedom / 40) ** 2,
    ]
    assert_allclose(np.ravel(list(criteria(X, y, Ridge(), [0.3]).scores.values())), expected)

    X, y = outcome_for("binomial", 2, 200, 4)
    risk = fit_path(X, y, Unpenalised(), family="binomial").predict(X)[:, 0]
    aic = -2 * np.log(np.where(y, risk, 1 - risk)).sum() + 2 * 5
    assert criteria(X, y, Unpenalised(), [0], family="binomial").scores["aic"][0] == pytest.approx(
        aic
    )


def test_the_corner_of_an_l_is_found():
    misfit, size = np.array([1e4, 1e2, 1.1, 1.05, 1.0]), np.array([1.0, 1.05, 1.1, 1e2, 1e4])
    assert find_corner(misfit, size) == (2, True)


@pytest.mark.parametrize("rule", ["aic", "bic", "gcv", "lcurve"])
def test_each_rule_chooses_lambda_and_sigma_whatever_the_units(rule):
    X, y = problem(3, 80, 10)
    first, second = (cross_validate(X, unit * y, Huber(), folds=3, rule=rule) for unit in (1, 1000))
    assert 0 < first.index(rule) == second.index(rule) < 99
    assert second.penalty.sigma == pytest.approx(1000 * first.penalty.sigma)


def test_criteria_do_not_run_to_interpolation_on_wide_data():
    X, y = problem(4, 30, 100)
    cv = cross_validate(X, y, Lasso(), folds=3, rule="aic")
    assert np.count_nonzero(cv.path.coef[cv.index("aic")]) < 15


def test_ridge_on_nothing_but_copies_of_one_column():
    x, noise = np.random.default_rng(0).normal(size=(2, 80))
    y, lambdas = x + noise, np.array([1, 0.1, 0.01])
    found = cross_validate(np.column_stack([x, x, x]), y, Ridge(), rule="bic", lambdas=lambdas)
    each = np.polyfit(x, y, 1)[0] / (3 + lambdas)
    assert np.allclose(found.path.coef, each[:, None], rtol=1e-9, atol=0)
