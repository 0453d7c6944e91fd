"""scikit-learn estimators over the same solvers and cross-validation."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any, Self

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike
from scipy.special import expit
from sklearn.base import BaseEstimator, ClassifierMixin, RegressorMixin
from sklearn.utils.multiclass import check_classification_targets
from sklearn.utils.validation import check_is_fitted, check_X_y, validate_data

from penreg_core.common import Floats
from penreg_core.errors import InputError
from penreg_core.models.path import fit_path
from penreg_core.penalties.catalogue import check_penalty
from penreg_core.penalties.penalty import Penalty
from penreg_core.problems.constraints import Bound
from penreg_core.problems.dataset import as_matrix, text_levels
from penreg_core.resampling.cross_validation import Rule, cross_validate
from penreg_core.resampling.folds import MIN_UNITS
from penreg_core.tables.design.restrictions import LinearConstraint


class _Penalized(BaseEstimator):
    """Parameters
    ----------
    penalty : a penalty such as ``Huber(sigma=1.5)``, or its name.
    lambdas : one λ, several to choose among, or None for a grid from the data.
    cv : a number of folds, "loo", one fold label a row, or a scikit-learn splitter whose test
        sets partition the rows. Unused when there is nothing to choose.
    rule : "min", "1se", "aic", "bic", "gcv" or "lcurve".
    penalty_factor : one a column; zero forces a column in.
    lower, upper, constraints : on the coefficients, in original units; see `fit_path`.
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
        lower: Bound = None,
        upper: Bound = None,
        constraints: Sequence[LinearConstraint] = (),
        random_state: int = 0,
    ) -> None:
        self.penalty = penalty
        self.lambdas = lambdas
        self.cv = cv
        self.rule = rule
        self.penalty_factor = penalty_factor
        self.lower = lower
        self.upper = upper
        self.constraints = constraints
        self.random_state = random_state

    @property
    def _is_fixed(self) -> bool:
        return (
            self.lambdas is not None
            and np.size(self.lambdas) == 1
            and check_penalty(self.penalty).is_specified
        )

    def _validated(self, X: ArrayLike, y: ArrayLike, **options: Any) -> Any:
        """scikit-learn checks a frame's text columns as their indicators."""
        fewest = 2 if self._is_fixed else MIN_UNITS
        if levels := text_levels(X):
            validate_data(self, X, y, skip_check_array=True)
            return X, check_X_y(as_matrix(X, levels)[0], y, ensure_min_samples=fewest, **options)[1]
        X, y = validate_data(self, X, y, ensure_min_samples=fewest, **options)
        if hasattr(self, "feature_names_in_"):  # so that constraints can name columns
            X = pd.DataFrame(X, columns=self.feature_names_in_, copy=False)
        return X, y

    def _fit(
        self, X: Any, y: Any, family: str, sample_weight: ArrayLike | None, groups: ArrayLike | None
    ) -> Self:
        names = ("penalty_factor", "lower", "upper", "constraints")
        shared = {"sample_weight": sample_weight, **{name: getattr(self, name) for name in names}}
        if self._is_fixed:
            self.cv_, index = None, 0
            path = fit_path(X, y, self.penalty, self.lambdas, family, **shared)
        else:
            folds = _as_folds(self.cv, X, y, groups)
            self.cv_ = cv = cross_validate(
                X,
                y,
                self.penalty,
                self.lambdas,
                family,
                folds,
                groups=groups,
                seed=self.random_state,
                rule=self.rule,
                **shared,
            )
            path, index = cv.path, cv.index(self.rule)
        self.coef_, self.intercept_ = path.coef[index].T, path.intercept[index]
        self.lambda_, self.penalty_ = float(path.lambdas[index]), path.penalty
        self.violation_ = float(path.violation[index])
        self._path = replace(path, coef=path.coef[[index]], intercept=path.intercept[[index]])
        return self

    def _linear_predictor(self, X: ArrayLike) -> Floats:
        check_is_fitted(self)
        X = validate_data(self, X, reset=False, skip_check_array=bool(self._path.levels))
        return self._path.linear_predictor(X)[:, 0]


class PenalizedRegressor(RegressorMixin, _Penalized):
    __doc__ = (
        f"Linear regression with a penalty on the standardised coefficients.\n\n    "
        f"{_Penalized.__doc__}"
    )

    def fit(
        self,
        X: ArrayLike,
        y: ArrayLike,
        sample_weight: ArrayLike | None = None,
        groups: ArrayLike | None = None,
    ) -> Self:
        X, y = self._validated(X, y, y_numeric=True)
        return self._fit(X, y, "gaussian", sample_weight, groups)

    def predict(self, X: ArrayLike) -> Floats:
        return self._linear_predictor(X)


class PenalizedClassifier(ClassifierMixin, _Penalized):
    __doc__ = (
        "Penalized logistic regression; the event is `classes_[1]`. More classes get a\n"
        "    multinomial model, or an ordinal one if y is an ordered Categorical."
        f"\n\n    {_Penalized.__doc__}"
    )

    def fit(
        self,
        X: ArrayLike,
        y: ArrayLike,
        sample_weight: ArrayLike | None = None,
        groups: ArrayLike | None = None,
    ) -> Self:
        kind: Any = getattr(y, "dtype", None)
        X, y = self._validated(X, y)
        check_classification_targets(y)
        self.classes_ = np.unique(y)
        if is_ordered := isinstance(kind, pd.CategoricalDtype) and kind.ordered:
            self.classes_ = np.asarray(kind.categories[kind.categories.isin(self.classes_)])
        family = (
            "binomial" if self.classes_.size <= 2 else "ordinal" if is_ordered else "multinomial"
        )
        return self._fit(X, pd.Index(self.classes_).get_indexer(y), family, sample_weight, groups)

    def decision_function(self, X: ArrayLike) -> Floats:
        """The event's log odds; with more classes, each one's log probability."""
        eta = self._linear_predictor(X)
        return eta if eta.ndim == 1 else np.log(np.maximum(self._path.family.response(eta), 1e-300))

    def predict_proba(self, X: ArrayLike) -> Floats:
        eta = self._linear_predictor(X)
        return (
            expit(np.column_stack([-eta, eta]))
            if eta.ndim == 1
            else self._path.family.response(eta)
        )

    def predict(self, X: ArrayLike) -> np.ndarray:
        decision = self.decision_function(X)
        return self.classes_[(decision > 0) * 1 if decision.ndim == 1 else decision.argmax(axis=1)]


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
