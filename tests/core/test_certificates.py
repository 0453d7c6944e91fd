"""A fit's certificate is of the problem as it was posed, however hard the design."""

import numpy as np
import pytest
from optimality import violations
from support import standardised

from penreg_core import (
    AccuracyError,
    AdaptiveLasso,
    Cox,
    ElasticNet,
    GroupLasso,
    HighlyAdaptiveLasso,
    Huber,
    Lasso,
    LassoRefit,
    RelaxedLasso,
    Ridge,
    TotalVariation,
    Unpenalised,
    fit_path,
)

FAMILIES = ["gaussian", "binomial", "poisson", Cox("efron"), Cox("breslow")]
DESIGNS = {
    "near copies": lambda base: base[:, :1] + 1e-4 * base,
    "nearer copies": lambda base: base[:, :1] + 3e-6 * base,
    "blocks": lambda base: base[:, np.arange(45) // 5] + 0.1 * base[::-1],
    "exact copies": lambda base: base[:, np.arange(45) // 3] * np.resize([1, -12, 2.54], 45),
    "wild scales": lambda base: (base + base[:, :1] + 1e3) * np.geomspace(1e-7, 1e7, 45),
    "wide": lambda base: np.hstack([base[k::5] for k in range(5)]) + base[:60, :1],
    "wide near copies": lambda base: (
        base[:60, :1] + 1e-4 * np.hstack([base[k::5] for k in range(5)])
    ),
    "wide nearer copies": lambda base: (
        base[:60, :1] + 3e-7 * np.hstack([base[k::5] for k in range(5)])
    ),
}


def hard_problem(design, family, seed=0):
    generator = np.random.default_rng(seed)
    X = DESIGNS[design](generator.normal(size=(300, 45)))
    eta = standardised(X)[0][:, [0, -1]] @ [0.7, 0.3]
    outcomes = {
        "gaussian": eta + generator.normal(size=len(X)),
        "binomial": (generator.logistic(size=len(X)) < eta) * 1.0,
        "poisson": generator.poisson(np.exp(eta / 2)) * 1.0,
    }
    times = np.ceil(8 * generator.exponential(np.exp(-eta / 2)))
    return X, outcomes.get(family, np.column_stack([times, generator.random(len(X)) < 0.7]))


def penalties(width):
    fives = tuple(np.arange(width) // 5)
    return [
        Ridge(),
        Lasso(),
        ElasticNet(0.3),
        Huber(1.0),
        Huber(0.01),
        GroupLasso(fives),
        GroupLasso(fives, orthonormal=False),
        TotalVariation(),
    ]


def check(X, y, path, **given):
    true = violations(X, y, path, **given)
    assert path.lambdas.size >= 20 or path.penalty.name == "unpenalised"
    assert true.max() < 1e-7, path.penalty
    # A certificate may be in another norm, but never far better than the truth.
    assert (true < 3 * path.violation + 2e-9).all(), path.penalty


@pytest.mark.parametrize("family", FAMILIES, ids=str)
@pytest.mark.parametrize("design", DESIGNS)
def test_every_certificate_is_true(design, family):
    X, y = hard_problem(design, family)
    weights = np.random.default_rng(1).uniform(0.2, 3, len(y)) if "copies" in design else None
    for penalty in penalties(X.shape[1]):
        try:
            path = fit_path(X, y, penalty, family=family, sample_weight=weights)
        except AccuracyError:  # past the common level, its steps have only rounding error to fit
            assert penalty == TotalVariation() and "nearer" in design
            continue
        check(X, y, path, weights=weights)


@pytest.mark.parametrize("family", FAMILIES, ids=str)
@pytest.mark.parametrize("design", ["near copies", "wide near copies"])
def test_with_bounds_and_forced_terms(design, family):
    X, y = hard_problem(design, family)
    factors, lower = np.resize([1.0, 2.0, 0.5], X.shape[1]), np.full(X.shape[1], -np.inf)
    factors[0], lower[1:4] = 0.0, 0.0
    for penalty in (Ridge(), Lasso(), Huber(0.05)):
        path = fit_path(X, y, penalty, family=family, penalty_factor=factors, lower=lower)
        check(X, y, path, factors=factors, lower=lower)


@pytest.mark.parametrize("family", FAMILIES, ids=str)
def test_the_penalties_that_take_two_steps(family):
    X, y = hard_problem("blocks", family)
    check(X, y, fit_path(X, y, Unpenalised(), family=family))
    first = fit_path(X, y, Ridge(), 1.0, family).coef_per_sd[0]
    check(
        X, y, fit_path(X, y, AdaptiveLasso(1.0, "ridge"), family=family), factors=1 / np.abs(first)
    )
    lasso, refit, relaxed = (
        fit_path(X, y, each, family=family) for each in (Lasso(), LassoRefit(), RelaxedLasso(0.25))
    )
    check(X, y, refit)
    assert ((refit.coef != 0) == (lasso.coef != 0)).all()
    assert relaxed.coef == pytest.approx(0.25 * lasso.coef + 0.75 * refit.coef, abs=1e-5)

    steps = fit_path(X[:, ::15], y, HighlyAdaptiveLasso(1, 0, 8), family=family)
    check(X[:, ::15], y, steps, factors=1 / standardised(steps.steps(X[:, ::15]))[1])


def test_huber_within_sigma_is_ridge_on_near_copies():
    X, y = hard_problem("near copies", "gaussian")
    huber, ridge = (fit_path(X, y, each, [1e-3, 1e-4]) for each in (Huber(100.0), Ridge()))
    assert huber.coef == pytest.approx(ridge.coef, rel=1e-6)


@pytest.mark.parametrize("design", DESIGNS)
def test_rounding_error_is_never_a_kept_term(design):
    X, y = hard_problem(design, "gaussian")
    for penalty in (Lasso(), ElasticNet(0.9), AdaptiveLasso(2.0), *penalties(X.shape[1])[5:7]):
        sizes = np.abs(fit_path(X, y, penalty).coef_per_sd)
        assert sizes[sizes > 0].min() > 1e-13 * sizes.max(), penalty
