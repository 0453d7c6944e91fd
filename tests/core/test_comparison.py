import numpy as np
import pytest
from scipy import stats
from support import problem

from penreg_core import Huber, InputError, Lasso, LeastSquares, cross_validate
from penreg_core.analysis.fits import run_comparison
from penreg_core.analysis.settings import Settings
from penreg_core.analysis.sources import simulated
from penreg_core.problems.dataset import make_dataset
from penreg_core.report.text.verdict import verdict
from penreg_core.resampling.comparison import Comparison, compare
from penreg_core.resampling.folds import FoldPlan, other_rows
from penreg_core.resampling.procedure import Procedure
from penreg_core.simulation.scenario import Scenario
from penreg_core.tables.design.build import build_design


def compared(scenario, **options):
    source = simulated(scenario)
    settings = Settings(source.default_choices("y"), **options)
    return run_comparison(build_design(source.table, settings.columns), settings)[0]


def made_up(**levels):
    noise = np.random.default_rng(0).normal(0, 0.01, (len(levels), 10))
    errors = {name: level + row for (name, level), row in zip(levels.items(), noise, strict=True)}
    return Comparison(errors, errors, np.full(10, 0.1), 10, 1, "huber")


def test_outer_errors_equal_nested_cross_validation_by_hand():
    X, y = problem(1, 50, 5)
    inner, outer = FoldPlan(3), FoldPlan(5, seed=2)
    procedures = {
        each.name: Procedure(each(), None, "1se", inner) for each in (Huber, Lasso, LeastSquares)
    }
    result = compare(make_dataset(X, y), procedures, "huber", outer)
    for fold, test in enumerate(outer.draw(50)[0]):
        train = other_rows(test, 50)
        for name in ("huber", "lasso", "least_squares"):
            cv = cross_validate(X[train], y[train], name, folds=3)
            error = np.mean((y[test] - cv.path.predict(X[test])[:, cv.index_1se]) ** 2)
            assert result.fold_errors[name][fold] == pytest.approx(error)
        assert result.fold_errors["mean"][fold] == pytest.approx(
            np.mean((y[test] - y[train].mean()) ** 2)
        )


def test_intervals_are_corrected_for_overlap_and_for_several_comparisons():
    result = made_up(huber=1.0, ridge=1.1, lasso=1.2, mean=2.0)
    gaps = result.fold_errors["ridge"] - result.fold_errors["huber"]
    margin = stats.t.isf(0.025 / 5, 9) * gaps.std(ddof=1) * np.sqrt(1 / 10 + 1 / 9)
    expected = gaps.mean() + np.array([0, -margin, margin])
    assert result.difference("ridge", "huber") == pytest.approx(expected, rel=1e-6)


@pytest.mark.parametrize(
    ("levels", "winner", "words"),
    [
        ((1, 2, 2, 3), "huber", "Huber predicts clearly better than every other"),
        ((2, 1, 2, 3), "ridge", "Ridge predicts clearly better than every other"),
        ((2, 1, 1, 3), None, "Huber predicts clearly worse than"),
        ((1, 1, 1, 3), None, "each of them beats the mean alone"),
        ((1, 1, 1, 1), None, "no method was shown to predict better than the mean alone"),
        ((2, 2, 2, 1), "mean", "The mean alone predicts clearly better"),
    ],
)
def test_the_verdict_says_what_the_intervals_show(levels, winner, words):
    result = made_up(**dict(zip(("huber", "ridge", "lasso", "mean"), levels, strict=True)))
    assert result.winner == winner
    assert words in verdict(result)


def test_a_method_does_not_beat_itself_by_rounding():
    errors = {"huber": np.ones(10), "ridge": np.ones(10) + 1e-15, "mean": np.full(10, 2.0)}
    assert Comparison(errors, errors, np.full(10, 0.1), 10, 1, "huber").winner is None


def test_selection_leads_where_few_of_many_predictors_matter():
    wide = compared(Scenario(100, 150, "sparse", 0.5), outer_repeats=1, plan=FoldPlan(3))
    assert wide.beats("lasso", "ridge")
    assert not wide.beats("huber", "adaptive_lasso")


@pytest.mark.parametrize("batch", range(4))
def test_pure_noise_seldom_beats_the_mean(batch):
    """200 data sets in all, each batch held to 5%. benchmarks/honesty.py runs the full defaults."""
    shapes = [(30, 3), (60, 8), (24, 30), (100, 5)]
    claims = [
        compared(
            Scenario(*shapes[batch], "none", seed=seed),
            plan=FoldPlan(3),
            outer_folds=5,
            outer_repeats=2,
        ).better_than_mean
        for seed in range(50)
    ]
    assert sum(map(bool, claims)) <= 2


def test_too_few_patients_are_refused():
    with pytest.raises(InputError, match="at least 10 patients"):
        compared(Scenario(9, 2))
