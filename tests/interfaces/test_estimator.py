import pytest
from numpy.testing import assert_allclose
from sklearn.model_selection import GridSearchCV, GroupKFold, ShuffleSplit
from sklearn.utils.estimator_checks import parametrize_with_checks
from support import problem

from penreg_core import (
    Huber,
    InputError,
    Lasso,
    PenalizedClassifier,
    PenalizedRegressor,
    cross_validate,
)


@parametrize_with_checks(
    [
        PenalizedRegressor(),
        PenalizedRegressor(Lasso(), lambdas=0.01),
        PenalizedClassifier(),
        PenalizedClassifier("ridge", lambdas=0.01),
    ]
)
def test_scikit_learn_checks(estimator, check):
    check(estimator)


def test_it_gives_the_cross_validated_model():
    X, y = problem(1)
    model, cv = PenalizedRegressor(Huber(), rule="1se").fit(X, y), cross_validate(X, y, Huber())
    assert (model.lambda_, model.penalty_) == (cv.lambda_1se, cv.penalty)
    assert_allclose(model.predict(X), cv.path.predict(X)[:, cv.index_1se])


def test_it_works_with_searches_and_splitters():
    X, y = problem(2)
    search = GridSearchCV(PenalizedRegressor("lasso"), {"lambdas": [100.0, 0.01]}).fit(X, y)
    assert search.best_params_ == {"lambdas": 0.01}
    groups = [row // 20 for row in range(60)]
    grouped = PenalizedRegressor("ridge", cv=GroupKFold(3)).fit(X, y, groups=groups)
    assert_allclose(grouped.cv_.mean, cross_validate(X, y, "ridge", folds=groups).mean)
    with pytest.raises(InputError, match="exactly once"):
        PenalizedRegressor(cv=ShuffleSplit(random_state=0)).fit(X, y)
