"""The bootstrap of several methods and outcomes."""

from dataclasses import replace

import numpy as np
import pytest
import statsmodels.api as sm
from support import ROOT, problem

from penreg_core import Huber, InputError, Lasso, LeastSquares, open_file
from penreg_core.analysis.fits import dataset_of
from penreg_core.analysis.plan import Bootstrapping, Plan
from penreg_core.analysis.resampling import run_bootstrap
from penreg_core.analysis.settings import Settings
from penreg_core.analysis.sources import open_example
from penreg_core.common import last_of
from penreg_core.problems.dataset import make_dataset
from penreg_core.report.text.bootstrap import coefficient_frame
from penreg_core.resampling.bootstrap import bootstrap
from penreg_core.resampling.draws import resample
from penreg_core.resampling.folds import FoldPlan
from penreg_core.resampling.procedure import Procedure
from penreg_core.tables.choices import ColumnChoices
from penreg_core.tables.design.build import build_design


def test_the_bootstrap_sd_is_the_sandwich_standard_error():
    X, y = problem(0, 400, 3)
    found = last_of(bootstrap(make_dataset(X, y), [Procedure(LeastSquares())], 800))
    sandwich = sm.OLS(y, sm.add_constant(X)).fit(cov_type="HC1")
    assert found.coef[:, 0].std(axis=0) == pytest.approx(sandwich.bse, rel=0.1)
    left_out = resample(make_dataset(X, y).observed, (0, 5)).held_out
    residuals = y[left_out] - sm.add_constant(X)[left_out] @ found.coef[5, 0]
    assert found.errors[5, 0] == pytest.approx(np.mean(residuals**2))


def test_patients_are_drawn_whole_and_their_copies_share_a_fold():
    patients = np.repeat(np.arange(20), 3)
    sample = resample(replace(make_dataset(*problem(0, 60, 3)), patients=patients).observed, (1, 2))
    assert (
        sample.training.size == 60
        and np.ptp(np.bincount(sample.training, minlength=60).reshape(20, 3), axis=1).max() == 0
    )
    assert not set(patients[sample.training]) & set(patients[sample.held_out])
    # Copies in different folds would reward memorising them, and noise would then be fitted.
    generator = np.random.default_rng(0)
    data = make_dataset(generator.standard_normal((50, 60)), generator.standard_normal(50))
    found = last_of(bootstrap(data, [Procedure(Lasso(), plan=FoldPlan(5))], 20))
    assert np.median(np.count_nonzero(found.coef[:, 0, 1:], axis=1)) < 15


def test_no_outcome_predicts_another():
    source, others = open_example("stroke_synthetic"), ["barthel_26w", "barthel_52w"]
    choices = ColumnChoices("barthel_12w", missing="multiple", imputations=2)
    settings = Settings(choices, (Lasso(),), plan=FoldPlan(3))
    finished = last_of(
        run_bootstrap(source.table, Plan(settings, bootstrap=Bootstrapping(tuple(others), 4)))
    )
    frames = [coefficient_frame(result, "min") for result in finished.outcomes]
    assert [frame["Outcome"].iloc[0] for frame in frames] == ["barthel_12w", *others]
    assert all(list(frame["Term"]) == list(frames[0]["Term"]) for frame in frames)
    assert len(frames[0]) == 14 and finished.fraction == 1
    with pytest.raises(InputError, match="replicates"):
        last_of(run_bootstrap(source.table, Plan(settings, bootstrap=Bootstrapping((), 10**6))))


def test_resamples_with_nearly_separating_levels_are_all_fitted(tmp_path):
    header, *lines = (ROOT / "data" / "stroke_ist.csv").read_text("utf-8").splitlines()
    (tmp_path / "part.csv").write_text("\n".join([header, *lines[38::40]]), "utf-8")
    choices = open_example("stroke_ist").default_choices("died")
    data = dataset_of(build_design(open_file(tmp_path / "part.csv").table, choices))
    assert last_of(bootstrap(data, [Procedure(Huber(0.01))], 8)).failures == ()
