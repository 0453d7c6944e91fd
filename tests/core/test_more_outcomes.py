"""Ordered scales, classes, competing risks, strata and entry times, on arrays."""

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.testing import assert_allclose
from scipy.special import expit
from support import case_frame, problem, reference_cases, standardised

from penreg_core import (
    MCP,
    AdaptiveLasso,
    ElasticNet,
    GroupLasso,
    HighlyAdaptiveLasso,
    Huber,
    InputError,
    Lasso,
    RelaxedLasso,
    Ridge,
    TotalVariation,
    Unpenalised,
    cross_validate,
    fit_path,
)
from penreg_core.inference.classical import classical_table
from penreg_core.inference.screening import screen
from penreg_core.models.cvxpy_check import check_with_cvxpy
from penreg_core.outcomes.catalogue import FAMILIES
from penreg_core.outcomes.measures import Predicted
from penreg_core.outcomes.survival import observed_risk
from penreg_core.problems.dataset import make_dataset
from penreg_core.solvers.newton.cumulative_logit import CumulativeLogit

KINDS = ["ordinal", "multinomial", "fine_gray", "strata", "entry"]


def sample(kind, seed, n_rows, n_features):
    """Predictors, an outcome, and the options that say what it is. Times have ties."""
    X, y = problem(seed, n_rows, n_features)
    generator, eta = np.random.default_rng(seed + 1), (y - y.mean()) / y.std()
    family = kind if kind in FAMILIES else "cox"
    y, options = FAMILIES[family].simulate(generator, eta, None), {"family": family}
    if y.ndim == 2:
        y[:, 0] = np.ceil(10 * y[:, 0])
    if kind == "entry":
        y = np.column_stack([np.floor(y[:, 0] * generator.random(n_rows)), y])
    if kind in ("strata", "entry"):
        options["strata"] = generator.choice(["a", "b", "c"], n_rows)
    return X, y, options


def cases(family):
    return reference_cases("more_outcomes", where=lambda case: case["family"] == family)


def columns_of(case):
    frame, names = case_frame(case), [name.split("=") for name in case["columns"]]
    columns = [frame[name] == level[0] if level else frame[name] for name, *level in names]
    return frame, np.column_stack(columns).astype(float)


@cases("ordinal")
def test_proportional_odds_match_ordinalnet_and_clm(case):
    frame, X = columns_of(case)
    y, sd, plain = frame[case["outcome"]], standardised(X)[1], case["unpenalised"]
    path = fit_path(X, y, Lasso(), case["lambda"], "ordinal")
    assert_allclose(path.coef * sd, case["coef"] * sd, atol=1e-6)
    assert_allclose(path.intercept, case["intercept"], atol=1e-6)
    assert path.predict(X).shape == (len(X), 5, 7)
    table = classical_table(make_dataset(X, y, family="ordinal"))
    assert_allclose(table.estimate, [*plain["intercept"], *plain["coef"]], atol=1e-6)
    assert_allclose(table.se[6:], plain["se"], rtol=1e-6)


@cases("multinomial")
def test_classes_match_glmnet(case):
    frame, X = columns_of(case)
    penalty = GroupLasso() if case["id"].endswith("_grouped") else Lasso()
    path = fit_path(X, frame[case["outcome"]], penalty, case["lambda"], "multinomial")
    assert path.family.levels == tuple(case["levels"]) and path.coef.shape == (4, 5, 5)
    assert_allclose(path.predict(X[:8]), case["probability"], atol=1e-6)


@cases("cox")
def test_strata_and_start_stop_rows_match_glmnet_and_coxph(case):
    frame, X = columns_of(case)
    y = frame[[*filter(None, [case["start"]]), case["outcome"], case["event"]]]
    options = {"family": "cox", "strata": frame[case["strata"]] if case["strata"] else None}
    path, sd = fit_path(X, y, Lasso(), case["lambda"], **options), standardised(X)[1]
    assert_allclose(path.coef * sd, case["coef"] * sd, atol=1e-6)
    table = classical_table(make_dataset(X, y, **options))
    assert_allclose(table.estimate * sd, case["unpenalised"]["coef"] * sd, atol=1e-6)
    assert_allclose(table.se, case["unpenalised"]["se"], rtol=1e-6)


@cases("fine_gray")
def test_fine_gray_matches_cmprsk(case):
    frame, X = columns_of(case)
    status = frame[case["status"]].map({case["censored"]: 0, case["event"]: 1}).fillna(2)
    data = make_dataset(X, np.column_stack([frame[case["outcome"]], status]), family="fine_gray")
    table, plain, horizon = classical_table(data), case["unpenalised"], case["horizon"]
    assert_allclose(table.estimate, plain["coef"], rtol=1e-6)
    assert_allclose(table.se, plain["se"], rtol=1e-6)
    links = data.family.links(data.observed, X @ table.estimate, np.arange(len(X)), horizon)
    assert_allclose(data.family.on_outcome_scale(links[:8]), plain["risk"], rtol=1e-6)
    assert observed_risk(data.y, data.row_weights, horizon) == pytest.approx(case["aalen_johansen"])


@pytest.mark.parametrize("kind", KINDS)
@pytest.mark.parametrize(
    "penalty",
    [
        *(Lasso(), Ridge(), Huber(0.1), ElasticNet(0.5), AdaptiveLasso(1.0)),
        *(GroupLasso([0, 0, 1, 2, 2]), TotalVariation(), Unpenalised()),
    ],
    ids=lambda penalty: penalty.name,
)
def test_every_penalty_agrees_with_cvxpy(kind, penalty):
    X, y, options = sample(kind, 1, 70, 5)
    options["sample_weight"] = np.random.default_rng(0).integers(1, 4, 70)
    options["penalty_factor"] = [1, 1, 0, 1, 1]
    path = fit_path(X, y, penalty, 0.03, **options)
    check = check_with_cvxpy(make_dataset(X, y, **options), path, 0)
    assert path.coef.any() and check.agrees and check.prediction_difference < 1e-3


@pytest.mark.parametrize("kind", KINDS)
@pytest.mark.parametrize("shape", [(150, 6), (900, 26), (60, 200)], ids=str)
def test_cross_validation_is_the_fits_to_each_fold(kind, shape):
    X, y, options = sample(kind, 2, *shape)
    folds, strata = np.arange(len(y)) % 4, options.pop("strata", None)
    data = make_dataset(X, y, strata=strata, **options)
    for penalty in Lasso(), Huber(0.1), GroupLasso(np.arange(shape[1]) // 2):
        found = cross_validate(X, y, penalty, None, folds=folds, strata=strata, **options)
        assert found.lambdas.size >= 100 and max(found.violation, *found.path.violation) < 1e-7
        errors = []
        for fold in range(4):
            rows, held_out = folds != fold, np.flatnonzero(folds == fold)
            own = None if strata is None else strata[rows]
            path = fit_path(
                X[rows], y[rows], penalty, found.lambdas[:50:7], data.family, strata=own
            )
            eta = path.linear_predictor(X[data.family.rows_to_predict(held_out)]).swapaxes(0, 1)
            errors.append(data.family.held_out_error(data.observed, held_out, eta))
        expected = np.average(errors, axis=0, weights=np.bincount(folds))
        assert_allclose(found.mean[:50:7], expected, rtol=1e-5)


@pytest.mark.parametrize("kind", KINDS)
def test_the_other_penalties_and_rules(kind):
    X, y, options = sample(kind, 3, 150, 4)
    for penalty in RelaxedLasso(), HighlyAdaptiveLasso(num_knots=3), AdaptiveLasso(), MCP():
        if (kind, penalty.name) == ("multinomial", "mcp"):
            with pytest.raises(InputError, match="no single fit for several classes"):
                cross_validate(X, y, penalty, **options)
            continue
        found = cross_validate(X, y, penalty, folds=4, rule="aic", **options)
        assert found.path.coef[found.index("aic")].any() and found.violation < 1e-7


@pytest.mark.parametrize("family", ["ordinal", "multinomial"])
def test_two_levels_are_logistic_regression(family):
    X, y, _ = sample("ordinal", 4, 200, 4)
    y = np.where(y > 1, "yes", "no")
    ours = fit_path(X, y, Lasso(), [0.05, 0.01], family).predict(X)[:, :, 1]
    assert_allclose(ours, fit_path(X, y, Lasso(), [0.05, 0.01], "binomial").predict(X), atol=1e-7)


def test_with_no_competing_event_fine_gray_is_cox():
    X, y, _ = sample("strata", 5, 200, 4)
    breslow = type(FAMILIES["cox"])("breslow")
    ours, cox = (cross_validate(X, y, Lasso(), family=each) for each in ("fine_gray", breslow))
    assert_allclose(ours.mean, cox.mean, rtol=1e-6)


def test_cutting_follow_up_into_stretches_changes_no_fit_and_no_concordance():
    X, y, _ = sample("strata", 6, 120, 3)
    middle = y[:, 0] / 2 + 0.01
    first, second = [0 * middle, middle, 0 * middle], [middle, *y.T]
    cut, twice = np.hstack([first, second]).T, np.vstack([X, X])
    whole = fit_path(X, y, Unpenalised(), family="cox").coef[0]
    assert_allclose(fit_path(twice, cut, Unpenalised(), family="cox").coef[0], whole, rtol=1e-8)
    found = [
        Predicted(data.observed, data.X @ whole).measured(data.family.scores)["concordance"]
        for data in (make_dataset(X, y, family="cox"), make_dataset(twice, cut, family="cox"))
    ]
    assert found[0] == pytest.approx(found[1]) and found[0] > 0.6


@settings(max_examples=25)
@given(st.integers(0, 10**6), st.sampled_from(["ordinal", "multinomial"]), st.integers(0, 3))
def test_a_level_that_a_fold_lacks(seed, family, rare):
    X, y, _ = sample("ordinal", seed, 90, 4)
    y = np.minimum(y, 2)
    y += y >= rare
    y[:2] = rare, rare if seed % 2 else y[1]
    for penalty in Lasso(), Ridge():
        found = cross_validate(X, y, penalty, family=family, folds=5)
        chances = found.path.predict(X)
        assert np.isfinite(found.mean).all() and found.violation < 1e-7 and chances.min() >= 0
        assert_allclose(chances.sum(axis=2), 1)
        assert chances[:, 0, rare].mean() == pytest.approx(np.mean(y == rare), rel=0.02)


def test_levels_come_sorted_or_in_a_categoricals_order():
    X, y, _ = sample("ordinal", 7, 100, 3)
    words = np.array(["none", "mild", "moderate", "severe", "dead"])
    ordered = pd.Categorical(words[y.astype(int)], words, ordered=True)
    path = fit_path(X, ordered, Ridge(), 0.1, "ordinal")
    assert path.family.levels == tuple(words)
    assert_allclose(path.predict(X), fit_path(X, y, Ridge(), 0.1, "ordinal").predict(X))
    assert_allclose(path.predict(X)[:, 0, 2:].sum(axis=1), expit(path.linear_predictor(X)[:, 0, 1]))
    as_text = fit_path(X, list(ordered), Ridge(), 0.1, "multinomial")
    assert as_text.family.levels == tuple(sorted(words))


def test_scikit_survivals_records():
    X, y, _ = sample("strata", 8, 80, 3)
    records = np.array([(bool(e), t) for t, e in y], dtype=[("event", "?"), ("time", "<f8")])
    ours, plain = (fit_path(X, each, Lasso(), 0.05, "cox") for each in (records, y))
    assert ours.coef.any() and (ours.coef == plain.coef).all()


@pytest.mark.parametrize("kind", ["ordinal", "fine_gray", "strata", "entry"])
def test_screening_is_each_predictors_own_model(kind):
    X, y, options = sample(kind, 9, 200, 3)
    gappy, strata = X.copy(), options.pop("strata", None)
    gappy[y == 2 if kind == "ordinal" else slice(20), 1] = np.nan  # a whole grade is missing
    found = screen(gappy, make_dataset(X, y, strata=strata, **options).observed)
    for j, rows in enumerate(~np.isnan(gappy.T)):
        own = None if strata is None else strata[rows]
        table = classical_table(make_dataset(X[rows][:, [j]], y[rows], strata=own, **options))
        assert found.estimate[j] == pytest.approx(table.estimate[-1], rel=1e-5)
        # Screening's sandwich leaves out the small part that the censoring weights add.
        assert found.se[j] == pytest.approx(table.se[-1], rel=0.02 if kind == "fine_gray" else 1e-5)


@pytest.mark.parametrize(
    ("y", "options", "cause"),
    [
        ([[1, 1, 1], [0, 2, 1], [0, 3, 0]], {"family": "cox"}, "not before the stop"),
        ([[1, 3], [2, 1], [3, 0]], {"family": "fine_gray"}, "2 for a competing event"),
        ([1, 1, 1], {"family": "ordinal"}, "has 1 values"),
        (["a", None, "b"], {"family": "multinomial"}, "missing values"),
        ([1, 2, 3], {"strata": [1, 1, 2]}, "Cox regression only"),
        ([1, 2, 3], {"family": "multinomial", "lower": 0}, "bounds and constraints"),
    ],
)
def test_a_bad_outcome_is_named(y, options, cause):
    with pytest.raises(InputError, match=cause):
        fit_path([[1.0], [2.0], [4.0]], y, Lasso(), **options)


def test_cuts_stay_in_order_when_the_end_grades_are_absent():
    likelihood = CumulativeLogit(np.array([1, 2, 3]), np.full(3, 1 / 3), 5)
    cuts = likelihood.full_intercepts(np.array([[1.0, -1.0], [1000.0, -100.0]]))
    assert (np.diff(cuts) < 0).all() and cuts[1, 1:3].tolist() == [1000, -100]
