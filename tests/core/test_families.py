"""Every family with every penalty, with and without weights and constraints, against CVXPY."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.testing import assert_allclose
from sklearn.linear_model import LogisticRegression, PoissonRegressor
from sklearn.metrics import brier_score_loss, roc_auc_score
from support import outcome_for, problem, standardised

from penreg_core import (
    AdaptiveLasso,
    Cox,
    ElasticNet,
    GroupLasso,
    HighlyAdaptiveLasso,
    Huber,
    InputError,
    Lasso,
    LassoRefit,
    LinearConstraint,
    RelaxedLasso,
    Ridge,
    SeparationError,
    TotalVariation,
    Unpenalised,
    cross_validate,
    fit_path,
)
from penreg_core.models.cvxpy_check import check_with_cvxpy
from penreg_core.models.path import path_of
from penreg_core.outcomes.concordance import concordant_pairs
from penreg_core.problems.dataset import make_dataset
from penreg_core.problems.standardise import standardise
from penreg_core.resampling.folds import FoldPlan, folds_from_labels
from penreg_core.resampling.splits import Splits

FAMILIES = ["gaussian", "binomial", "poisson", Cox(), Cox("breslow")]
PENALTIES = [
    Ridge(),
    Lasso(),
    ElasticNet(0.4),
    AdaptiveLasso(1, "ridge"),
    Huber(0.1),
    GroupLasso([0, 0, 0, 1, 1, 2]),
    GroupLasso([0, 0, 0, 1, 1, 2], orthonormal=False),
    TotalVariation([4, 0, 1, 2]),
    HighlyAdaptiveLasso(2, 1, 3),
    Unpenalised(),
]


def assert_optimal(X, y, penalty, share=0.05, **options):
    """At a λ well along the path: feasible, and no worse than CVXPY's fit."""
    path = fit_path(X, y, penalty, **options)
    index = int(
        np.argmin(np.abs(np.log((path.lambdas + 1e-300) / (share * path.lambdas[0] + 1e-300))))
    )
    index = 60 if penalty.shape.l1 == 0 and path.lambdas.size > 1 else index
    data, _ = penalty.dataset(make_dataset(X, y, **options)).prepared()
    check = check_with_cvxpy(data, path, index)
    assert path.coef[index].any()
    assert check.agrees
    assert check.prediction_difference < 2e-3  # CVXPY's own accuracy on exponential cones
    if limits := data.constraints:
        assert ((limits.lower <= path.coef) & (path.coef <= limits.upper)).all()
        values = path.coef @ limits.rows.T
        assert ((limits.low - 1e-8 <= values) & (values <= limits.high + 1e-8)).all()


@pytest.mark.parametrize("family", FAMILIES, ids=str)
@pytest.mark.parametrize("penalty", PENALTIES, ids=lambda penalty: penalty.name)
@settings(max_examples=2)
@given(seed=st.integers(0, 10**6))
def test_every_pair_with_and_without_weights_and_bounds(family, penalty, seed):
    X, y = outcome_for(family, seed, 45 if isinstance(family, Cox) else 90, 6)
    generator = np.random.default_rng(seed)
    bounds = {
        "lower": [0, -np.inf, -0.01, -np.inf, 0.02, -np.inf],
        "upper": [np.inf, 0, 0.01, np.inf, np.inf, np.inf],
    }
    if penalty.name == "hal":
        bounds = {"lower": {"x1": 0}, "upper": {"x2": 0}}
    for weights in (None, generator.uniform(0.3, 3, len(y))):
        for limits in ({}, bounds):
            assert_optimal(X, y, penalty, family=family, sample_weight=weights, **limits)


@pytest.mark.parametrize("family", FAMILIES[:4], ids=str)
@pytest.mark.parametrize(
    "penalty", [p for p in PENALTIES if p.name != "hal"], ids=lambda penalty: penalty.name
)
def test_linear_constraints_with_a_forced_term(family, penalty):
    X, y = outcome_for(family, 1, 50, 6)
    constraints = [
        LinearConstraint({"x1": 1, "x2": 1, "x3": 1}, "=", 0.1),
        LinearConstraint([0, 0, 0, 1, -1, 0], ">="),
    ]
    assert_optimal(
        X, y, penalty, family=family, constraints=constraints, penalty_factor=[1, 2, 1, 1, 1, 0]
    )


@pytest.mark.parametrize("family", FAMILIES[:4], ids=str)
@pytest.mark.parametrize(
    "penalty",
    [
        Ridge(),
        Lasso(),
        ElasticNet(0.5),
        Huber(0.01),
        GroupLasso(np.arange(180) // 4),
        TotalVariation(),
    ],
    ids=lambda penalty: penalty.name,
)
def test_more_terms_than_rows(family, penalty):
    X, y = outcome_for(family, 2, 30, 180)
    assert_optimal(X, y, penalty, 0.3, family=family, upper={"x1": 0, "x3": 0})


def test_scikit_learn_agrees():
    X, y = outcome_for("binomial", 3, 200, 5)
    Z, sd = standardised(X)
    theirs = LogisticRegression(C=1 / (200 * 0.05), tol=1e-12, solver="newton-cholesky").fit(Z, y)
    assert_allclose(fit_path(X, y, Ridge(), 0.05, "binomial").coef * sd, theirs.coef_, atol=1e-7)
    exposure = np.arange(200) % 5 + 1.0
    _, counts = outcome_for("poisson", 3, 200, 5)
    rates = PoissonRegressor(alpha=0.05 / exposure.mean(), tol=1e-12, solver="newton-cholesky")
    rates.fit(Z, counts / exposure, sample_weight=exposure)
    assert_allclose(
        fit_path(X, counts, Ridge(), 0.05, "poisson", exposure=exposure).predict(X)[:, 0],
        rates.predict(Z),
        rtol=1e-6,
    )


@pytest.mark.parametrize("family", FAMILIES[:4], ids=str)
@pytest.mark.parametrize("bounded", [False, True])
def test_the_relaxed_lasso_blends_the_lasso_with_its_refit(family, bounded):
    X, y = outcome_for(family, 4, 150, 6)
    options = {
        "family": family,
        "sample_weight": np.arange(150) % 3 + 1.0,
        "upper": 0.05 if bounded else None,
    }
    strength = 0.3 * fit_path(X, y, Lasso(), **options).lambdas[0]
    lasso, refit, half = (
        fit_path(X, y, each, strength, **options).coef[0]
        for each in (Lasso(), LassoRefit(), RelaxedLasso(0.5))
    )
    kept = lasso != 0
    assert 0 < kept.sum() < 6
    assert_allclose(
        refit[kept], fit_path(X[:, kept], y, Unpenalised(), **options).coef[0], atol=1e-7
    )
    assert_allclose(half, (lasso + refit) / 2, atol=1e-9)


@pytest.mark.parametrize("family", FAMILIES[:4], ids=str)
def test_group_lasso_predictions_do_not_depend_on_the_reference_level(family):
    X, y = outcome_for(family, 5, 120, 3)
    level = pd.qcut(X[:, 0], 4, labels=list("abcd"))
    frames = [
        pd.DataFrame({"level": level.reorder_categories(list(order)), "x": X[:, 2]})
        for order in ("abcd", "cadb")
    ]
    first, second = (
        fit_path(frame, y, GroupLasso(), family=family).linear_predictor(frame) for frame in frames
    )
    assert_allclose(first - first[0], second - second[0], atol=1e-6)


@pytest.mark.parametrize("family", FAMILIES[1:3], ids=str)
@pytest.mark.parametrize("n_rows", [40, 400])
def test_folds_equal_fits_made_from_scratch(family, n_rows):
    X, y = outcome_for(family, 6, n_rows, 5)
    X[:, 4] = np.arange(n_rows) == 0  # constant in one training set
    labels, lambdas = np.arange(n_rows) % 4, [0.1, 0.03, 0.01]
    cv, total = cross_validate(X, y, Huber(0.2), lambdas, family, labels), 0
    for test in (labels == k for k in range(4)):
        path = fit_path(X[~test], y[~test], Huber(0.2), lambdas, family)
        observed, eta = make_dataset(X, y, family=family).observed, path.linear_predictor(X[test]).T
        total += test.sum() * path.family.held_out_error(observed, np.flatnonzero(test), eta)
    assert_allclose(cv.mean, total / n_rows, rtol=1e-5)


def test_imputed_copies_of_a_patient_are_not_tied_with_each_other():
    X, y = outcome_for(Cox(), 7, 60, 4)
    stacked = replace(make_dataset(np.tile(X, (3, 1)), np.tile(y, (3, 1)), family="cox"), copies=3)
    path = path_of(standardise(stacked), Ridge(), np.array([0.1]), None, 4)
    assert_allclose(path.coef, fit_path(X, y, Ridge(), 0.1, "cox").coef, atol=1e-8)


def test_cox_holds_when_risks_span_more_than_floating_point():
    time = np.arange(1.0, 401.0)
    path = fit_path(-time[:, None], np.column_stack([time, np.ones(400)]), Lasso(), 1e-4, "cox")
    # Every death has the highest risk of its risk set, so the optimum solves a geometric series.
    slope = path.coef[0, 0]
    expected = np.mean(
        [np.average(np.arange(k), weights=np.exp(-slope * np.arange(k))) for k in range(1, 401)]
    )
    assert slope * 400 > 800
    assert expected / time.std() == pytest.approx(1e-4, rel=1e-4)


def test_separation_is_refused_without_a_penalty_and_fitted_with_one():
    X, _ = problem(8, 50, 3)
    y = X[:, 0] > np.median(X[:, 0])
    with pytest.raises(SeparationError):
        fit_path(X, y, Unpenalised(), family="binomial")
    with pytest.raises(SeparationError):
        fit_path(X, y, Lasso(), family="binomial", penalty_factor=[0, 1, 1])
    lasso, relaxed = (fit_path(X, y, each, 0.05, "binomial") for each in (Lasso(), LassoRefit()))
    assert_allclose(relaxed.coef, lasso.coef)


@given(n_events=st.integers(2, 30), folds=st.integers(2, 10), seed=st.integers(0, 99))
def test_events_are_shared_evenly_between_folds(n_events, folds, seed):
    events = np.arange(60) < n_events
    counts = [
        (events[rows].sum(), rows.size)
        for rows in FoldPlan(folds, 1, seed).draw(60, None, events)[0]
    ]
    assert np.ptp(counts, axis=0).max() <= 1


def test_auc_and_the_brier_score_are_scikit_learns():
    X, y = outcome_for("binomial", 9, 80, 3)
    risk, weights = np.round(X[:, 0]), np.arange(80) % 3 + 1.0
    assert np.divide(
        *concordant_pairs(1 - y, y, risk, weights, np.zeros(80, int))
    ) == pytest.approx(roc_auc_score(y, risk, sample_weight=weights))
    labels = np.arange(80) % 2
    predicted = np.empty(80)
    for test in (labels == 0, labels == 1):
        predicted[test] = fit_path(X[~test], y[~test], Ridge(), 0.1, "binomial").predict(X[test])[
            :, 0
        ]
    splits = Splits(make_dataset(X, y, family="binomial"), folds_from_labels(labels, 80))
    assert splits.scores(Ridge(), 0.1)["brier"] == pytest.approx(
        brier_score_loss(y, predicted), rel=1e-6
    )


def test_a_sign_makes_the_highly_adaptive_curve_monotone_and_a_large_basis_is_refused():
    x = np.linspace(0, 6, 150)[:, None]
    y = x[:, 0] + 2 * np.sin(2 * x[:, 0])
    free, rising = (
        fit_path(x, y, HighlyAdaptiveLasso(), lower=lower).predict(x)[:, -1] for lower in (None, 0)
    )
    assert np.abs(free - y).max() < 0.3
    assert np.diff(rising).min() >= 0
    with pytest.raises(InputError, match="Lower max_degree or num_knots"):
        fit_path(*problem(10, 50, 300), HighlyAdaptiveLasso(2))


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"lower": 1, "upper": 0}, "infeasible"),
        ({"upper": 0, "constraints": [LinearConstraint({"x1": 1, "x2": 1}, "=", 1)]}, "infeasible"),
        ({"lower": {"age": 0}}, "no term"),
        ({"family": "binomial"}, "needs 2"),
        ({"family": "cox"}, "time and event"),
        ({"family": "poisson"}, "cannot be negative"),
        ({"exposure": np.ones(60)}, "Poisson family only"),
    ],
)
def test_bad_arguments_are_named(options, message):
    X, y = problem(11)
    with pytest.raises(InputError, match=message):
        fit_path(X, y - y.mean(), Lasso(), **options)


@pytest.mark.parametrize("family", ["binomial", "poisson", "cox"])
def test_a_fold_in_which_no_grouped_column_varies(family):
    _, y = outcome_for(family, 0, 60, 2)
    X = np.column_stack([np.arange(60) < 2, np.ones(60)]).astype(float)
    folds = np.arange(60) // 20
    grouped = cross_validate(X, y, GroupLasso([0, 1]), [0.1, 0.01], family, folds)
    alone = cross_validate(X[:, :1], y, Lasso(), [0.1, 0.01], family, folds)
    assert_allclose(grouped.mean, alone.mean, rtol=1e-6)
