"""The solvers, against CVXPY, scikit-learn and the optimality conditions."""

import numpy as np
import pandas as pd
import pytest
from hypothesis import example, given, settings
from hypothesis import strategies as st
from numpy.testing import assert_allclose
from optimality import violation
from sklearn.linear_model import LinearRegression
from support import problem, standardised
from threadpoolctl import threadpool_info, threadpool_limits

from penreg_core import (
    AccuracyError,
    AdaptiveLasso,
    ElasticNet,
    Huber,
    InputError,
    Lasso,
    LeastSquares,
    Ridge,
    fit_path,
)
from penreg_core.models.cvxpy_check import check_with_cvxpy
from penreg_core.problems.dataset import make_dataset
from penreg_core.solvers.least_squares import whole_path

FIXED_WEIGHTS = [Ridge(), Lasso(), ElasticNet(0.5), ElasticNet(0.02), Huber(0.2), Huber(0.01)]
ADAPTIVE = [AdaptiveLasso(1.5, initial) for initial in ("ols", "ridge", "univariate")]


def with_condition_number(X, condition):
    left, _, right = np.linalg.svd(X - X.mean(0), full_matrices=False)
    return left * np.geomspace(1, 1 / condition, len(right)) @ right


AWKWARD = {
    "plain": lambda X: X,
    "duplicates": lambda X: np.column_stack([X, X[:, :1], -12 * X[:, :2]]),
    "constants": lambda X: np.column_stack([np.full(len(X), 0.1), X, np.zeros(len(X))]),
    "binary": lambda X: (np.median(X, axis=0) < X).astype(float),
    "offset": lambda X: X + 1e9,
    "ill-conditioned": lambda X: with_condition_number(X, 1e8),
    "rank two": lambda X: X[:, :2] @ X[:2, :2] @ X[:2] if X.shape[1] > 1 else X,
}


@settings(max_examples=400)
@given(
    seed=st.integers(0, 10**6),
    shape=st.sampled_from([(40, 1), (40, 6), (25, 24), (12, 30), (15, 400), (150, 60)]),
    awkward=st.sampled_from(sorted(AWKWARD)),
    penalty=st.sampled_from(FIXED_WEIGHTS),
    weighted=st.booleans(),
    factored=st.booleans(),
)
@example(seed=593, shape=(15, 400), awkward="offset", penalty=Ridge(), weighted=True, factored=True)
def test_every_fit_meets_the_optimality_conditions(
    seed, shape, awkward, penalty, weighted, factored
):
    X, y = problem(seed, *shape)
    X, generator = AWKWARD[awkward](X), np.random.default_rng(seed)
    weights = generator.uniform(0.1, 5, len(y)) if weighted else None
    factors = generator.choice([0.3, 1, 4], X.shape[1]) if factored else None
    if factored:
        factors[0] = 0
    path = fit_path(X, y, penalty, sample_weight=weights, penalty_factor=factors)
    assert path.coef.any()
    assert path.violation.max() < 1e-7
    assert violation(X, y, path, weights, factors) < 1e-7


@pytest.mark.parametrize("penalty", FIXED_WEIGHTS + ADAPTIVE, ids=repr)
@pytest.mark.parametrize("shape", [(50, 8), (20, 45)])
def test_cvxpy_finds_the_same_fit(penalty, shape):
    X, y = problem(1, *shape)
    weights, factors = np.arange(len(y)) % 3 + 0.5, np.resize([1, 0.5, 2], X.shape[1])
    factors[1] = 0
    path = fit_path(X, y, penalty, sample_weight=weights, penalty_factor=factors)
    check = check_with_cvxpy(make_dataset(X, y, weights, factors), path, 60)
    assert np.count_nonzero(path.coef[60]) > 1
    assert check.agrees
    assert check.coef_difference < 1e-5


def test_the_cvxpy_check_notices_a_wrong_fit():
    X, y = problem(2)
    path = fit_path(X, y, Huber(0.3), [0.5])
    path.coef[0, 0] *= 1.01
    assert not check_with_cvxpy(make_dataset(X, y), path, 0).agrees


@pytest.mark.parametrize("penalty", [LeastSquares(), *FIXED_WEIGHTS, *ADAPTIVE], ids=repr)
def test_no_penalty_gives_least_squares(penalty):
    X, y = problem(3)
    expected = LinearRegression().fit(X, y)
    path = fit_path(X, y, penalty, [1.0, 0.0])
    assert_allclose(path.coef[1], expected.coef_, rtol=1e-9)
    assert path.intercept[1] == pytest.approx(expected.intercept_)


@pytest.mark.parametrize("penalty", [LeastSquares(), Lasso(), Ridge()], ids=repr)
def test_coefficients_are_recovered_at_a_condition_number_of_1e8(penalty):
    X = with_condition_number(problem(4, 80, 6)[0], 1e8)
    coef = np.arange(1.0, 7.0)
    assert_allclose(fit_path(X, X @ coef, penalty, [0.0]).coef[0], coef, rtol=1e-6)


def test_exactly_tied_predictors_enter_together():
    X = np.array([[a, b, c] for a in (-1, 1) for b in (-1, 1) for c in (-1, 1)], dtype=float)
    path = fit_path(X, X @ [1, 1, -1], Lasso(), [1.0, 0.75, 0.25])
    assert_allclose(path.coef, np.outer([0, 0.25, 0.75], [1, 1, -1]), atol=1e-11)


def test_the_lasso_gives_a_duplicate_to_the_first_copy_and_ridge_shares_it():
    X, y = problem(5)
    doubled = np.column_stack([X, X[:, 0]])
    lasso, ridge = fit_path(doubled, y, Lasso()), fit_path(doubled, y, Ridge())
    assert_allclose(lasso.coef[:, :-1], fit_path(X, y, Lasso()).coef, atol=1e-9)
    assert_allclose(ridge.coef[:, 0], ridge.coef[:, -1], atol=1e-9)


def test_the_path_starts_where_the_first_predictor_enters():
    X, y = problem(6)
    top = fit_path(X, y, Lasso()).lambdas[0]
    assert np.count_nonzero(fit_path(X, y, Lasso(), [top, 0.99 * top]).coef, axis=1).tolist() == [
        0,
        1,
    ]


def test_huber_lies_between_ridge_and_lasso():
    X, y = problem(7)
    assert_allclose(fit_path(X, y, Huber(1e3), [0.3]).coef, fit_path(X, y, Ridge(), [0.3]).coef)
    nearly_lasso = fit_path(X, y, Huber(1e-8), [0.3 / 1e-8]).coef
    assert_allclose(nearly_lasso, fit_path(X, y, Lasso(), [0.3]).coef, atol=1e-6)
    assert nearly_lasso.all()


@pytest.mark.parametrize("penalty", FIXED_WEIGHTS + ADAPTIVE, ids=repr)
def test_a_whole_weight_is_a_repeated_row(penalty):
    X, y = problem(8)
    counts = np.arange(len(y)) % 4
    weighted = fit_path(X, y, penalty, [0.5, 0.05], sample_weight=counts)
    repeated = fit_path(X.repeat(counts, axis=0), y.repeat(counts), penalty, [0.5, 0.05])
    assert_allclose(weighted.predict(X), repeated.predict(X), atol=1e-9)


def test_a_forced_predictor_survives_any_penalty_and_an_infinite_factor_excludes():
    X, y = problem(9, n_features=3)
    for penalty in FIXED_WEIGHTS:
        coef = fit_path(X, y, penalty, [1e14, 0.01], penalty_factor=[0, 1, np.inf]).coef
        assert coef[0, 0] == pytest.approx(np.polyfit(X[:, 0], y, 1)[0])
        assert not coef[:, 2].any()


def test_adaptive_weights_follow_their_definition():
    X, y = problem(10)
    Z, _ = standardised(X)
    weights = np.abs(np.linalg.lstsq(Z, y - y.mean())[0]) ** -0.7
    adaptive = fit_path(X, y, AdaptiveLasso(0.7), [0.1])
    assert adaptive.penalty.initial == "ols"
    assert_allclose(adaptive.coef, fit_path(X, y, Lasso(), [0.1], penalty_factor=weights).coef)
    for deficient in (np.column_stack([X, X[:, 0]]), problem(10, 60, 70)[0]):
        assert fit_path(deficient, y, AdaptiveLasso(1)).penalty.initial == "ridge"


def test_lambdas_come_back_as_given():
    X, y = problem(11)
    path = fit_path(X, y, Lasso(), [0.01, 1.0, 0.01, 0.2])
    assert path.lambdas.tolist() == [0.01, 1.0, 0.01, 0.2]
    for strength, coef in zip(path.lambdas, path.coef, strict=True):
        assert_allclose(coef, fit_path(X, y, Lasso(), strength).coef[0], atol=1e-10)


def test_data_frames_are_encoded_and_matched_by_name():
    X, y = problem(12, n_features=2)
    frame = pd.DataFrame({"age": X[:, 0], "sex": np.where(X[:, 1] > np.median(X[:, 1]), "M", "F")})
    path = fit_path(frame, y, Ridge(), [0.1])
    assert path.names == ("age", "sex=M")
    men = frame[frame.sex == "M"]
    assert_allclose(path.predict(men[["sex", "age"]]), path.predict(frame)[men.index])
    with pytest.raises(InputError, match="levels that were not fitted"):
        path.predict(frame.assign(sex="X"))


def test_a_fit_uses_one_blas_thread_and_gives_the_others_back(monkeypatch):
    def threads():
        return {pool["num_threads"] for pool in threadpool_info() if pool["user_api"] == "blas"}

    exact, during = whole_path.ridge, []
    monkeypatch.setattr(whole_path, "ridge", lambda *args: during.append(threads()) or exact(*args))
    with threadpool_limits(2):
        before = threads()
        fit_path(*problem(13), Ridge())
        assert (during, threads()) == ([{1}], before)


def test_an_inexact_fit_is_refused(monkeypatch):
    exact = whole_path.ridge
    monkeypatch.setattr(
        whole_path, "ridge", lambda loss, lambdas: exact(loss, lambdas) * (1 + 1e-5)
    )
    with pytest.raises(AccuracyError):
        fit_path(*problem(13), Ridge())


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"X": np.full((60, 2), np.nan)}, "'x1' has 60 values that are missing"),
        ({"X": np.arange(60.0)}, "rows and columns"),
        ({"y": np.ones(3)}, "one value a row"),
        ({"y": ["a"] * 60}, "numbers only"),
        ({"lambdas": [-1]}, "zero or a positive"),
        ({"sample_weight": np.zeros(60)}, "not all zero"),
        ({"penalty_factor": [-1] * 8}, "zero .forced in. or positive"),
        ({"penalty": Huber([1, 2])}, "one value of sigma"),
        ({"penalty": "hubert"}, "Expected a penalty"),
        ({"family": "gamma"}, "gamma"),
    ],
)
def test_bad_arguments_are_named(change, message):
    X, y = problem(14)
    with pytest.raises(InputError, match=message):
        fit_path(**{"X": X, "y": y, "penalty": Lasso(), **change})


@pytest.mark.parametrize(
    "make",
    [
        lambda: Huber(0),
        lambda: ElasticNet(1.1),
        lambda: AdaptiveLasso(-1),
        lambda: Huber(np.nan),
        lambda: AdaptiveLasso(1, "guess"),
    ],
)
def test_bad_parameters_are_refused(make):
    with pytest.raises(InputError):
        make()
