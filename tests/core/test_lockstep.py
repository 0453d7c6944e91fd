"""Folds that are solved together get the fits that each would get alone."""

from unittest.mock import patch

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.testing import assert_allclose
from optimality import violations
from support import outcome_for

from penreg_core import (
    AdaptiveLasso,
    ColumnChoices,
    Cox,
    ElasticNet,
    GroupLasso,
    Huber,
    Lasso,
    OutcomeKind,
    Ridge,
    Scenario,
)
from penreg_core.analysis.fits import dataset_of
from penreg_core.analysis.sources import table_of
from penreg_core.common import no_progress
from penreg_core.models.path import lambda_grid, path_of
from penreg_core.penalties.mcp import MCP
from penreg_core.problems.dataset import Steps, make_dataset
from penreg_core.resampling.cross_validation import cross_validate
from penreg_core.resampling.folds import FoldPlan
from penreg_core.resampling.splits import Splits
from penreg_core.resampling.together import fold_set
from penreg_core.tables.design.build import build_design


def folds_of(data, penalty, n_folds=5):
    splits = Splits(data, FoldPlan(n_folds).deal(data.observed))
    lambdas = lambda_grid(penalty, penalty, splits.whole, None)
    batches = splits.for_paths([(penalty, lambdas)], no_progress)
    together = (make() for batch in batches for make in batch)
    return lambdas, zip(together, splits, strict=True)


def check(data, penalty, n_folds=5):
    lambdas, pairs = folds_of(data, penalty, n_folds)
    for together, alone in pairs:
        training, (guess,) = together.training, together.training.guesses.values()
        # By the definition, on the fold's own rows.
        rows = np.setdiff1d(np.flatnonzero(data.row_weights), together.held_out)
        X, path = together.steps(data.X[rows]), path_of(training, penalty, lambdas, Steps(), 0)
        lower = data.constraints.lower if data.constraints else -np.inf
        factors = np.minimum(penalty.factors(training), 1e300)
        assert (
            violations(X, data.y[rows], path, data.row_weights[rows], factors, lower).max() < 1e-7
        )
        ours = penalty.solve(training, lambdas)
        # Where a fit nearly interpolates, a fold's tolerance is too rough for a yardstick.
        with patch("penreg_core.problems.program.TOLERANCE", 1e-9):
            theirs = penalty.solve(alone.training, lambdas)
        assert_allclose(together.error(ours), alone.error(theirs), rtol=1e-4)
        # Nearly every guess needed nothing more.
        guessed = guess.dense(len(training.smooth.columns))[:, : ours.coef.shape[1]]
        assert np.mean((guessed == ours.coef).all(axis=1)) > 0.8


@pytest.mark.parametrize("family", ["binomial", "poisson", Cox(), Cox("breslow")], ids=str)
@pytest.mark.parametrize("shape", [(120, 8), (700, 30), (3500, 30), (80, 400)], ids=str)
def test_each_family_and_shape(family, shape):
    X, y = outcome_for(family, 5, *shape)
    weights = np.random.default_rng(0).integers(8, size=len(y))
    data = make_dataset(X, y, weights, family=family, lower={"x2": 0.0})
    tall = [Ridge(), Huber(0.1), AdaptiveLasso(1.0, "ridge")] if shape[0] > shape[1] else []
    for penalty in (Lasso(), ElasticNet(0.7), *tall):
        check(data, penalty)


@pytest.mark.parametrize("family", ["binomial", "ordinal", "multinomial", "cox"])
@pytest.mark.parametrize("n_rows", [150, 900])
def test_levels_and_groups(family, n_rows):
    X, y, _ = Scenario(n_rows, 27, family=family).draw()
    data, groups = make_dataset(X, y, family=family), np.arange(27) % 10
    for penalty in Lasso(), Ridge(), GroupLasso(groups), GroupLasso(sorted(groups), False):
        lambdas, pairs = folds_of(data, penalty)
        for together, alone in pairs:
            (guess,) = together.training.guesses.values()
            program, ours = penalty.newton(together.training, lambdas)
            assert np.mean((guess.coef == ours.coef).all(axis=1)) > 0.8
            theirs = alone.error(penalty.solve(alone.training, lambdas))
            assert_allclose(together.error(program.solution(ours, lambdas)), theirs, rtol=1e-4)


@pytest.mark.parametrize("n_folds", [3, 30])
def test_with_gaps_and_a_column_that_one_fold_lacks(n_folds):
    X, y = outcome_for("binomial", 6, 300, 6)
    X[np.random.default_rng(0).random(X.shape) < 0.15] = np.nan
    X[:, 5] = np.arange(300) == 7
    table = table_of({**dict(zip("abcdef", X.T, strict=True)), "y": y}, "synthetic")
    choices = ColumnChoices("y", missing="mean", kind=OutcomeKind("binomial"))
    check(dataset_of(build_design(table, choices)), Lasso(), n_folds)


@pytest.mark.parametrize("family", ["binomial", "poisson", "cox"])
@pytest.mark.parametrize("penalty", [Ridge(), Huber(0.1)], ids=["ridge", "huber"])
def test_folds_that_are_wide_when_the_whole_is_not(family, penalty):
    X, y = outcome_for(family, 5, 40, 56)
    lambdas, pairs = folds_of(make_dataset(X, y, family=family), penalty)
    for together, alone in pairs:
        ours, theirs = (penalty.solve(each.training, lambdas) for each in (together, alone))
        assert_allclose(ours.coef, theirs.coef, atol=1e-6)


@pytest.mark.parametrize("shape", [(300, 8), (80, 400)], ids=str)
def test_work_can_be_stopped_in_the_middle_of_a_path(shape):
    def stop(_):
        raise InterruptedError

    data = make_dataset(*outcome_for("binomial", 5, *shape), family="binomial")
    splits = Splits(data, FoldPlan(5).deal(data.observed))
    lambdas = lambda_grid(Lasso(), Lasso(), splits.whole, None)
    with pytest.raises(InterruptedError) as stopped:
        next(splits.for_paths([(Lasso(), lambdas)], stop))
    assert "in_lockstep" in [entry.name for entry in stopped.traceback]


@pytest.mark.filterwarnings("error::RuntimeWarning")
def test_a_column_that_is_known_only_in_one_fold_is_left_out_there():
    X, y = outcome_for("binomial", 6, 90, 3)
    folds = np.split(np.arange(90), 3)
    X[30:, 2] = np.nan
    table = table_of({**dict(zip("abc", X.T, strict=True)), "y": y}, "synthetic")
    choices = ColumnChoices("y", {"c": "number"}, missing="mean", kind=OutcomeKind("binomial"))
    data = dataset_of(build_design(table, choices))
    found = fold_set(Splits(data, [folds]).whole, data, folds)
    assert (found.scale[:, 2] > 0).tolist() == [False, True, True]
    assert found.shift[0, 2] == 0


@settings(max_examples=40)
@given(
    st.integers(0, 10**6),
    st.sampled_from(["binomial", "poisson", "cox"]),
    st.sampled_from([Huber(0.05), ElasticNet(0.3), Lasso(), MCP()]),
)
def test_rare_levels_and_copies_in_a_resample(seed, family, penalty):
    """Their rough Hessians are singular, or indefinite."""
    X, y = outcome_for(family, seed, 400, 8)
    X[:, 0], X[:, 1], X[:, 2] = np.arange(400) < 3, np.arange(400) % 97 == 5, 2 * X[:, 3]
    rows = np.sort(np.random.default_rng(seed).integers(400, size=400))
    found = cross_validate(X[rows], y[rows], penalty, family=family, groups=rows)
    assert found.violation < 1e-7 and violations(X[rows], y[rows], found.path).max() < 1e-7
