"""Missing values and terms, and that both are learnt inside each training fold."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from scipy.interpolate import CubicSpline
from sklearn.impute import SimpleImputer
from sklearn.model_selection import LeaveOneOut, cross_val_predict
from sklearn.pipeline import make_pipeline

from penreg_core import LeastSquares, PenalizedRegressor, Ridge
from penreg_core.analysis.fits import dataset_of, run_fit
from penreg_core.analysis.settings import Settings
from penreg_core.resampling.folds import FoldPlan
from penreg_core.resampling.splits import Splits
from penreg_core.solvers.least_squares.whole_path import Solution
from penreg_core.tables.choices import ColumnChoices
from penreg_core.tables.design.build import build_design
from penreg_core.tables.design.recipe import spline_curves
from penreg_core.tables.table import read_table


def cohort(n_rows, seed=0):
    """y = a + 2b + 3·[group C]; b and group are missing at random, given a and y."""
    generator = np.random.default_rng(seed)
    a = generator.standard_normal(n_rows)
    b = 0.6 * a + 0.8 * generator.standard_normal(n_rows)
    group = generator.choice(["A", "B", "C"], n_rows)
    y = a + 2 * b + 3 * (group == "C") + generator.standard_normal(n_rows)
    frame = pd.DataFrame({"a": a, "b": b, "group": group, "y": y})
    frame.loc[generator.random(n_rows) < np.where(y > 1, 0.5, 0.1), "b"] = np.nan
    frame.loc[generator.random(n_rows) < 0.15, "group"] = None
    return frame


def design_of(frame, **choices):
    columns = ColumnChoices("y", **{"missing": "mean"} | choices)
    return build_design(read_table(frame.to_csv(index=False).encode()), columns), columns


def fit(frame, penalty, plan=None, **choices):
    design, columns = design_of(frame, **choices)
    fits = run_fit(design, Settings(columns, (penalty,), (0.1,), plan or FoldPlan(3)))
    return fits, fits.model(penalty.name, "min")


def test_every_row_is_accounted_for_and_the_outcome_is_never_filled_in():
    frame = cohort(50).assign(w=[0, np.nan, *[2] * 48])
    frame.loc[[1, 7], "y"] = np.nan
    design, _ = design_of(frame, roles={"w": "weight"})
    left_out = {why: rows.tolist() for why, rows in design.rows_left_out.items()}
    assert left_out == {"the outcome is missing": [3, 9], "the weight is missing or zero": [2]}
    assert design.n_rows == 47
    complete, _ = design_of(frame.drop(columns="w"), missing="drop")
    assert complete.n_rows == len(frame.drop(columns="w").dropna())


def test_the_mean_is_learnt_inside_each_training_fold():
    frame = cohort(30).drop(columns="group")
    pipeline = make_pipeline(SimpleImputer(), PenalizedRegressor(Ridge(), lambdas=0.1))
    predicted = cross_val_predict(pipeline, frame[["a", "b"]], frame.y, cv=LeaveOneOut())
    _, model = fit(frame, Ridge(), FoldPlan("loo"))
    assert model.cv_error == pytest.approx(np.sqrt(np.mean((frame.y - predicted) ** 2)))


def test_multiple_imputation_recovers_what_simpler_methods_bias():
    frame, truth = cohort(4000), [1, 2, 0, 3]
    fits, model = fit(frame, LeastSquares(), missing="multiple")
    assert_allclose(model.coef, truth, atol=0.15)  # about three standard errors
    assert np.abs(fit(frame, LeastSquares())[1].coef - truth).max() > 0.3
    by_copy = fits.coef_by_imputation(model)
    assert by_copy.shape == (10, 4) and by_copy.std(axis=0).min() > 0
    assert set(np.unique(fits.prepared.X[:, 2:])) == {0, 1}


@pytest.mark.parametrize("missing", ["mean", "multiple"])
def test_held_out_rows_inform_nothing_that_is_learnt(missing):
    design, _ = design_of(
        cohort(80), missing=missing, transforms={"b": "spline"}, interactions=(("a", "b"),)
    )
    data, folds = dataset_of(design), FoldPlan(4).draw(80)
    held_out = folds[0][0]
    y, X = data.y.copy(), data.X.copy()
    y[held_out] += 100
    X[held_out, :2] *= 50

    def first_split(changed):
        return next(iter(Splits(changed, folds)))

    before = first_split(data)
    assert_allclose(
        first_split(replace(data, X=X, y=y)).training.loss.target, before.training.loss.target
    )
    # If predictions ignore the outcome, error is a quadratic in its shift with curvature one.
    fit = Solution(np.ones((1, len(data.names))), np.zeros(1))
    errors = [
        first_split(replace(data, y=data.y + k * (y - data.y))).error(fit)[0] for k in (-1, 0, 1)
    ]
    assert errors[0] - 2 * errors[1] + errors[2] == pytest.approx(2 * 100**2)


def test_imputation_does_not_make_noise_predictable():
    frame = cohort(300).assign(y=np.random.default_rng(1).standard_normal(300))
    _, model = fit(frame, LeastSquares(), FoldPlan(10), missing="multiple")
    assert model.cv_error > 0.98 * frame.y.std()


def test_the_spline_spans_natural_cubic_splines():
    knots, x = np.array([1.0, 2.5, 4.0, 9.0]), np.linspace(1, 9, 50)
    natural = CubicSpline(knots, [2, -1, 4, 0], bc_type="natural")(x)
    basis = np.column_stack([np.ones(50), x, spline_curves(x, knots)])
    assert_allclose(basis @ np.linalg.lstsq(basis, natural)[0], natural, atol=1e-10)
    assert_allclose(np.diff(spline_curves(np.arange(10.0, 15), knots), 2, axis=0), 0, atol=1e-10)


@pytest.mark.parametrize("missing", ["mean", "multiple"])
def test_terms_and_imputation_do_not_depend_on_units(missing):
    frame = cohort(120)
    choices = {
        "transforms": {"a": "spline"},
        "interactions": (("a", "b"), ("group", "b")),
        "missing": missing,
    }
    converted = frame.assign(a=frame.a * 1.8 + 32, b=frame.b * 1000 + 5)
    before, after = (fit(each, Ridge(), **choices)[1] for each in (frame, converted))
    assert_allclose(after.coef_per_sd, before.coef_per_sd, atol=1e-8)
    assert after.cv_error == pytest.approx(before.cv_error)


def test_a_log_and_an_interaction_fit_what_they_should():
    frame = cohort(60)[["a"]].assign(dose=np.arange(60) % 9 + 1.0)
    frame["y"] = 2 * frame.a * np.log(frame.dose)
    _, model = fit(frame, LeastSquares(), transforms={"dose": "log"}, interactions=(("a", "dose"),))
    assert dict(zip(model.names, model.coef, strict=True))["a × log(dose)"] == pytest.approx(2)
    assert model.cv_error < 1e-9


def test_ticks_and_blanks_become_a_category_on_request():
    frame = cohort(40).assign(smoker=["x", None] * 20)
    assert "smoker" in design_of(frame)[0].columns_left_out
    design, _ = design_of(frame, roles={"smoker": "category"})
    assert design.X[:, -1].tolist() == [1, 0] * 20


def test_a_lone_value_is_pointed_out():
    design, _ = design_of(cohort(40).assign(height=[1.72, *np.linspace(150, 190, 39)]))
    assert "'height' is 1.72 in row 2" in " ".join(design.notes)
