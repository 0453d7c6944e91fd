import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.testing import assert_allclose
from support import problem

from penreg_core import (
    AdaptiveLasso,
    ElasticNet,
    Huber,
    InputError,
    Lasso,
    Ridge,
    cross_validate,
    fit_path,
)
from penreg_core.problems.dataset import Dataset
from penreg_core.resampling.error_curves import is_cut_off
from penreg_core.resampling.folds import FoldPlan
from penreg_core.resampling.splits import Splits
from penreg_core.tables.design.recipe import Predictor, Recipe

AUTOMATIC = [Ridge(), Lasso(), ElasticNet(), AdaptiveLasso(), Huber()]


def by_hand(X, y, penalty, lambdas, labels, weights):
    squared = np.empty((len(y), len(lambdas)))
    for label in np.unique(labels):
        test = labels == label
        path = fit_path(X[~test], y[~test], penalty, lambdas, sample_weight=weights[~test])
        squared[test] = (y[test, None] - path.predict(X[test])) ** 2
    return np.average(squared, axis=0, weights=weights)


@settings(max_examples=120)
@given(
    seed=st.integers(0, 10**6),
    shape=st.sampled_from([(90, 4), (30, 12), (20, 50)]),
    penalty=st.sampled_from([Ridge(), ElasticNet(0.7), Huber(0.1), AdaptiveLasso(1, "ridge")]),
    trouble=st.sampled_from(["none", "rare level", "outlier", "outcome outlier", "no noise"]),
    n_folds=st.sampled_from([2, 5, 20]),
)
def test_shortcuts_equal_refitting_each_fold(seed, shape, penalty, trouble, n_folds):
    X, y = problem(seed, *shape, noise=0.0 if trouble == "no noise" else 1.0)
    if trouble == "rare level":
        X[:, 1] = np.arange(len(y)) == 3
    X[5, 1] += 1e9 * (trouble == "outlier")
    y[7] += 1e6 * (trouble == "outcome outlier")
    labels, weights = np.arange(len(y)) % n_folds, np.arange(len(y)) % 3 + 1.0
    lambdas = [1.0, 0.1, 1e-4]
    cv = cross_validate(X, y, penalty, lambdas, folds=labels, sample_weight=weights)
    assert_allclose(cv.mean, by_hand(X, y, penalty, lambdas, labels, weights), rtol=1e-6)


@settings(max_examples=60)
@given(
    seed=st.integers(0, 10**6),
    penalty=st.sampled_from(AUTOMATIC),
    shape=st.sampled_from([(60, 6), (25, 40)]),
    power=st.integers(-5, 5),
)
def test_a_change_of_units_changes_nothing(seed, penalty, shape, power):
    X, y = problem(seed, *shape)
    unit = 1.8 * 10.0**power
    converted = X * 10.0 ** np.random.default_rng(seed).integers(-3, 6, X.shape[1]) + 32
    before = cross_validate(X, y, penalty, folds=4)
    after = cross_validate(converted, unit * (y + 32), penalty, folds=4)
    assert (before.index_min, before.index_1se) == (after.index_min, after.index_1se)
    assert_allclose(after.mean / unit**2, before.mean, rtol=1e-6)
    assert_allclose(after.path.coef_per_sd / unit, before.path.coef_per_sd, atol=1e-6)


@pytest.mark.parametrize("penalty", AUTOMATIC, ids=repr)
def test_the_grid_grows_until_the_minimum_is_inside_or_the_curve_is_level(penalty):
    X, y = problem(1, 200, 6, noise=1e-5)
    cv = cross_validate(X, y, penalty)
    assert not is_cut_off(cv)
    assert cv.mean.min() < 2 * 1e-5**2


@pytest.mark.parametrize("penalty", AUTOMATIC, ids=repr)
@pytest.mark.parametrize("shape", [(80, 10), (30, 300)])
def test_the_grid_starts_at_the_mean_alone(penalty, shape):
    X, y = problem(2, *shape)
    for curve in cross_validate(X, y, penalty, folds=3).curves:
        start = fit_path(X, y, curve.penalty, curve.lambdas[0]).predict(X)
        assert start.std() < 0.02 * y.std()


def test_sigma_is_tuned_jointly_on_the_default_or_a_typed_grid():
    X, y = problem(3)
    cv = cross_validate(X, y, Huber())
    assert_allclose(
        [curve.penalty.sigma for curve in cv.curves], y.std() * np.array([1, 0.3, 0.1, 0.03, 0.01])
    )
    typed = cross_validate(X, y, Huber([0.05, 1.5]), [3, 0.3, 0.03])
    singly = [
        cross_validate(X, y, Huber(sigma), [3, 0.3, 0.03]).mean.min() for sigma in (0.05, 1.5)
    ]
    assert typed.mean.min() == min(singly) < max(singly)


def test_the_sigma_grid_reaches_the_coefficients_of_very_wide_data():
    X, y = problem(3, 30, 3000)
    smallest = cross_validate(X, y, Huber(), [1.0], folds=3).curves[-1].penalty
    assert np.abs(fit_path(X, y, smallest, 1.0).coef_per_sd).max() > smallest.sigma


def test_leave_one_out_and_repeats():
    X, y = problem(4, 24, 3)
    each_alone = by_hand(X, y, Lasso(), [0.1], np.arange(24), np.ones(24))
    assert_allclose(cross_validate(X, y, Lasso(), [0.1], folds="loo").mean, each_alone)
    single = []
    for repeat in FoldPlan(4, 3, 7).draw(24):
        labels = np.empty(24)
        for label, rows in enumerate(repeat):
            labels[rows] = label
        single.append(cross_validate(X, y, Lasso(), [0.1], folds=labels))
    repeated = cross_validate(X, y, Lasso(), [0.1], folds=4, repeats=3, seed=7)
    assert_allclose(repeated.mean, np.mean([cv.mean for cv in single]))
    assert_allclose(repeated.se**2, np.mean([cv.se**2 for cv in single]))


@given(
    groups=st.lists(st.integers(0, 15), min_size=20).filter(lambda g: len(set(g)) > 2),
    folds=st.sampled_from([2, 10, "loo"]),
)
def test_folds_partition_the_rows_and_keep_patients_whole(groups, folds):
    for repeat in FoldPlan(folds, 2).draw(len(groups), groups):
        assert sorted(np.concatenate(repeat)) == list(range(len(groups)))
        assert sum(len({groups[row] for row in rows}) for rows in repeat) == len(set(groups))


def test_fold_labels_may_not_split_a_patient():
    X, y = problem(5)
    with pytest.raises(InputError, match="split a group"):
        cross_validate(X, y, Lasso(), folds=np.arange(60) % 3, groups=np.arange(60) // 2)


def test_the_one_se_rule_takes_the_largest_lambda_whatever_the_order():
    X, y = problem(6)
    lambdas = np.geomspace(2, 1e-3, 30)
    down, up = cross_validate(X, y, Lasso(), lambdas), cross_validate(X, y, Lasso(), lambdas[::-1])
    limit = down.mean.min() + down.se[down.mean.argmin()]
    assert down.lambda_1se == up.lambda_1se == lambdas[down.mean <= limit].max() > down.lambda_min


@pytest.mark.parametrize("is_weighted", [False, True])
def test_gaps_filled_through_cross_products_equal_those_filled_row_by_row(is_weighted):
    X, y = problem(5, 80, 5)
    generator = np.random.default_rng(0)
    X[generator.random(X.shape) < [0.3, 0, 0.1, 0.6, 0]] = np.nan
    X[8:, 4] = np.nan  # known in the first fold alone
    weights = generator.uniform(0.2, 1, 80) if is_weighted else None
    columns = tuple(Predictor(f"x{j}", slice(j, j + 1), (f"x{j}",)) for j in range(5))
    data = Dataset(X, y, weights, np.ones(5), tuple("abcde"), Recipe(columns, (), columns, 1))
    folds, lambdas = list(np.arange(80).reshape(10, 8)), np.array([0.5, 0.01])
    for training, error, held_out, _ in Splits(data, [folds]):
        prepared, steps = data.take(np.setdiff1d(np.arange(80), held_out)).prepared()
        path = fit_path(prepared.X, prepared.y, Lasso(), lambdas, sample_weight=prepared.weights)
        misses = (path.predict(steps(X[held_out])) - y[held_out, None]) ** 2
        expected = np.average(misses, axis=0, weights=data.row_weights[held_out])
        assert error(Lasso().solve(training, lambdas)) == pytest.approx(expected, rel=1e-9)


@pytest.mark.parametrize("family", ["gaussian", "binomial"])
def test_a_sigma_gets_the_same_curve_alone_as_in_a_grid(family):
    """Those that no coefficient reaches share one fit."""
    X, y = problem(3, 30, 120)[:2]
    y = y > np.median(y) if family == "binomial" else y / y.std()
    sigmas, lambdas = (10.0, 1.0, 0.3, 0.1, 0.03, 0.01), np.geomspace(30, 0.1, 8)
    curves = cross_validate(X, y, Huber(sigmas), lambdas, family, folds=3).curves
    assert (curves[0].mean == curves[1].mean).all() and curves[0].mean[-1] != curves[-1].mean[-1]
    for sigma, curve in zip(sigmas, curves, strict=True):
        alone = cross_validate(X, y, Huber(sigma), lambdas, family, folds=3)
        assert_allclose(curve.mean, alone.mean, rtol=1e-6)
