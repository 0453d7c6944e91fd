"""A scikit-learn estimator over the same solvers and cross-validation."""

from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike
from sklearn.base import BaseEstimator, RegressorMixin
from sklearn.utils.validation import check_is_fitted, validate_data

from penreg_core.common import Floats
from penreg_core.errors import InputError
from penreg_core.models.path import fit_path
from penreg_core.models.penalties import Penalty, check_penalty
from penreg_core.selection.cross_validation import Rule, cross_validate
from penreg_core.selection.folds import MIN_UNITS


class PenalizedRegressor(RegressorMixin, BaseEstimator):
    """Linear regression with a penalty on the standardised coefficients; see `fit_path`.

    Parameters
    ----------
    penalty : a penalty such as ``Huber(sigma=1.5)``, or its name.
    lambdas : one λ, several to choose among, or None for a grid from the data.
    cv : a number of folds, "loo", one fold label a row, or a scikit-learn splitter whose test
        sets partition the rows. Unused when there is nothing to choose.
    rule : "min" or "1se".
    penalty_factor : one a column; zero forces a column in.
    random_state : the seed of the folds.

    Attributes
    ----------
    coef_, intercept_ : in original units.
    lambda_, penalty_ : what was chosen.
    violation_ : of the optimality conditions.
    cv_ : the `CrossValidation`, or None if there was nothing to choose.
    """

    def __init__(
        self,
        penalty: Penalty | str = "huber",
        *,
        lambdas: ArrayLike | None = None,
        cv: Any = 10,
        rule: Rule = "min",
        penalty_factor: ArrayLike | None = None,
        random_state: int = 0,
    ) -> None:
        self.penalty = penalty
        self.lambdas = lambdas
        self.cv = cv
        self.rule = rule
        self.penalty_factor = penalty_factor
        self.random_state = random_state

    def fit(
        self,
        X: ArrayLike,
        y: ArrayLike,
        sample_weight: ArrayLike | None = None,
        groups: ArrayLike | None = None,
    ) -> Self:
        penalty = check_penalty(self.penalty)
        is_fixed = self.lambdas is not None and np.size(self.lambdas) == 1 and penalty.is_specified
        X, y = validate_data(
            self, X, y, y_numeric=True, ensure_min_samples=2 if is_fixed else MIN_UNITS
        )
        shared: dict[str, Any] = {
            "sample_weight": sample_weight,
            "penalty_factor": self.penalty_factor,
        }
        if is_fixed:
            self.cv_, index = None, 0
            path = fit_path(X, y, penalty, self.lambdas, **shared)
        else:
            folds = _as_folds(self.cv, X, y, groups)
            self.cv_ = cv = cross_validate(
                X,
                y,
                penalty,
                self.lambdas,
                folds=folds,
                groups=groups,
                seed=self.random_state,
                **shared,
            )
            path, index = cv.path, cv.index(self.rule)
        self.coef_, self.intercept_ = path.coef[index], float(path.intercept[index])
        self.lambda_, self.penalty_ = float(path.lambdas[index]), path.penalty
        self.violation_ = float(path.violation[index])
        return self

    def predict(self, X: ArrayLike) -> Floats:
        check_is_fitted(self)
        return validate_data(self, X, reset=False) @ self.coef_ + self.intercept_


def _as_folds(cv: Any, X: Any, y: Any, groups: ArrayLike | None) -> Any:
    if isinstance(cv, int | str | np.integer):
        return cv
    splits = list(cv.split(X, y, groups) if hasattr(cv, "split") else cv)
    if not splits or not isinstance(splits[0], tuple | list):
        return splits
    labels = np.full(len(y), -1)
    for number, (_, test) in enumerate(splits):
        labels[test] = number
    if (
        labels.min() < 0
        or any(len(train) + len(test) != len(y) for train, test in splits)
        or (sum(len(test) for _, test in splits) != len(y))
    ):
        raise InputError("cv must hold out every row exactly once, and train on all the others.")
    return labels
