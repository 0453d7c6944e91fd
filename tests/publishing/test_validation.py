"""Measures of performance, their correction for optimism, and sample size."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
import statsmodels.api as sm
from scipy.special import expit
from sklearn.metrics import brier_score_loss, r2_score, roc_auc_score
from support import INPUTS, outcome_for

import penreg_core as penreg
from penreg_core import (
    ColumnChoices,
    FoldPlan,
    Lasso,
    Ridge,
    Scenario,
    Settings,
    analyse,
    simulated,
)
from penreg_core.analysis.report_contents import subgroups_of
from penreg_core.evaluation import curves, performance
from penreg_core.outcomes.catalogue import FAMILIES
from penreg_core.outcomes.cox import Cox
from penreg_core.outcomes.family import Observed
from penreg_core.outcomes.measures import Predicted
from penreg_core.outcomes.sample_size import for_a_number
from penreg_core.outcomes.survival import observed_risk
from penreg_core.report.text.validation import main_measure


def measure(*given):
    return Predicted(*given).measured()


def sample_size(rows, *given):
    return rows.family.sample_size(rows, *given)


def observed(family, y):
    return Observed(FAMILIES[family], y, np.ones(len(y)), np.zeros(len(y)))


def analysed(scenario, penalty=None, **settings):
    source = simulated(scenario)
    return analyse(
        source, Settings(source.start, (penalty or Ridge(),), plan=FoldPlan(3), **settings)
    )


def test_measures_match_scikit_learn_and_statsmodels():
    X, y = outcome_for("binomial", 0, 300, 2)
    link = X[:, 0] / X[:, 0].std() - 1
    found = measure(observed("binomial", y), link)
    logistic = sm.families.Binomial()
    assert found["auc"] == pytest.approx(roc_auc_score(y, link))
    assert found["brier"] == pytest.approx(brier_score_loss(y, expit(link)))
    assert found["slope"] == pytest.approx(
        sm.GLM(y, sm.add_constant(link), logistic).fit().params[1]
    )
    assert found["intercept"] == pytest.approx(
        sm.GLM(y, np.ones(300), logistic, offset=link).fit().params[0]
    )
    assert measure(observed("gaussian", X[:, 1]), link)["r2"] == pytest.approx(
        r2_score(X[:, 1], link)
    )

    tested = performance.Tested(observed("binomial", y), None, link[None])
    false, true = curves.roc(tested)
    assert -np.trapezoid(true, false) == pytest.approx(found["auc"], abs=0.005)
    for threshold, benefit, _ in np.transpose(curves.decision_curve(tested))[::7]:
        treated = expit(link) >= threshold
        assert benefit == pytest.approx(
            np.mean(treated * (y - (1 - y) * threshold / (1 - threshold)))
        )


def test_censoring_does_not_bias_the_measures_at_a_horizon():
    generator = np.random.default_rng(0)
    eta = generator.standard_normal(60_000)
    event, censoring = generator.exponential(np.exp(-eta)), generator.exponential(1.0, eta.size)
    y, link = np.column_stack([np.minimum(event, censoring), event <= censoring]), eta + np.log(0.7)
    found = measure(observed("cox", y), link, 0.7)
    assert found["auc"] == pytest.approx(roc_auc_score(event <= 0.7, eta), abs=0.005)
    assert found["brier"] == pytest.approx(
        brier_score_loss(event <= 0.7, -np.expm1(-np.exp(link))), abs=0.003
    )
    assert (found["slope"], found["intercept"]) == pytest.approx((1, 0), abs=0.02)


def test_survival_estimates_match_statsmodels():
    X, y = outcome_for("cox", 1, 120, 1)
    curve = sm.SurvfuncRight(*y.T)
    assert observed_risk(y, np.ones(120), curve.surv_times[4]) == pytest.approx(
        1 - curve.surv_prob[4]
    )
    fit = sm.PHReg(y[:, 0], X, y[:, 1]).fit()
    times, before, _ = fit.baseline_cumulative_hazard[0]
    breslow = replace(observed("cox", y), family=Cox("breslow"))
    assert breslow.family.cumulative_hazard(breslow, X @ fit.params, times[:-1])[
        0
    ] == pytest.approx(before[1:])


def test_sample_sizes_match_pmsampsize():
    # What pmsampsize 0.1.0 gives for the three examples in its manual.
    y = np.repeat([1.0, 0.0], [174, 826])
    assert list(sample_size(observed("binomial", y), 24, 0.288, None).needed.values()) == [
        623,
        662,
        221,
    ]
    assert list(for_a_number(25, 0.2, 0.6 / 1.9).values())[:3] == [918, 401, 259]
    y = np.column_stack([np.full(10_000, 2.07), np.arange(10_000) < 1346])
    assert list(sample_size(observed("cox", y), 30, 0.051, 2.0).needed.values())[:2] == [5143, 1039]


@pytest.mark.parametrize(("shape", "is_nested"), [((500, 15), False), ((100, 400), True)])
@pytest.mark.parametrize(("family", "name"), [("gaussian", "r2"), ("binomial", "auc")])
def test_pure_noise_validates_as_useless(shape, is_nested, family, name):
    """A weak penalty overfits most. benchmarks/honesty.py does the same at the defaults."""
    found = []
    for seed in range(12):
        scenario = Scenario(*shape, "none", family=family, seed=seed)
        analysis = analysed(
            scenario, Lasso(), lambdas=(0.05 if is_nested else 0.005,), outer_repeats=1
        )
        checked = analysis.validate(2 if is_nested else 20)
        assert checked.is_nested == is_nested
        found.append((checked.apparent[name], checked.estimates[name].value))
    apparent, validated = np.mean(found, axis=0)
    if family == "gaussian":
        assert validated <= 0.02 < apparent
    else:
        assert abs(validated - 0.5) <= 0.03 and apparent > 0.55


@pytest.mark.parametrize("family", ["gaussian", "binomial", "poisson", "cox"])
def test_intervals_cover_the_performance_on_new_patients(family):
    scenario, misses = Scenario(300, 6, family=family, signal_sd=0.8), []
    for seed in range(6):
        analysis = analysed(replace(scenario, seed=seed), lambdas=(0.1, 0.01))
        checked, model = analysis.validate(50), penreg.finish(analysis)
        X, y, _ = scenario.draw(1, 20_000)
        link = model.link(model.predict({f"x{j}": x for j, x in enumerate(X.T, 1)}, len(y)).eta)
        name = main_measure(checked.held_out)
        _, low, high = checked.estimates[name]
        misses.append(not low < measure(observed(family, y), link, analysis.horizon)[name] < high)
    assert sum(misses) <= 2  # 95% intervals miss more often one time in 450
    assert [group.n_rows for group in subgroups_of(analysis, checked, "x2").groups] == [100] * 3


@pytest.mark.parametrize("family", ["gaussian", "binomial", "poisson", "cox"])
def test_external_validation_on_the_fitted_rows_is_the_apparent_performance(family):
    analysis = analysed(Scenario(120, 4, family=family), lambdas=(0.1,))
    outside = penreg.validate_externally(penreg.finish(analysis), analysis.source.table)
    found = {name: estimate.value for name, estimate in outside.estimates.items()}
    assert found == pytest.approx(analysis.validate(2).apparent, abs=1e-7)


def test_a_patients_other_rows_do_not_flatter_the_model():
    source = penreg.open_file(INPUTS / "repeated_rows.csv")
    checked = analyse(source, Settings(ColumnChoices("barthel"), (Lasso(),))).validate(20)
    assert checked.estimates["r2"].value < 0.1


def test_external_rows_are_accounted_for(tmp_path):
    source = penreg.open_file(INPUTS / "clean.csv")
    model = penreg.finish(analyse(source, Settings(ColumnChoices("barthel_12w"), (Ridge(),))))
    frame = pd.read_csv(INPUTS / "clean.csv").rename(columns=str.upper)
    frame.loc[0, "SUBTYPE"], frame.loc[1, "BARTHEL_12W"], frame.loc[2, "AGE"] = "ICH", None, None
    frame.to_csv(tmp_path / "other.csv", index=False)
    found = penreg.validate_externally(model, penreg.open_file(tmp_path / "other.csv").table)
    assert found.rows.tolist() == list(range(2, 60))
    frame.loc[5, "BARTHEL_12W"] = 999
    frame.to_csv(tmp_path / "other.csv", index=False)
    with pytest.raises(penreg.InputError, match="999"):
        penreg.validate_externally(model, penreg.open_file(tmp_path / "other.csv").table)


@pytest.mark.parametrize("scenario", [Scenario(60, 8, noise="heavy"), Scenario(40, 60)])
def test_conformal_intervals_reach_their_level(scenario):
    covered = []
    for seed in range(60):
        drawn = replace(scenario, seed=seed)
        model = penreg.finish(analysed(drawn, Lasso(), lambdas=(1.0, 0.3, 0.1)))
        X, y, _ = drawn.draw(1, 500)
        found = model.predict({f"x{j}": x for j, x in enumerate(X.T, 1)}, len(y))
        covered.append(np.mean((found.low <= y) & (y <= found.high)))
    assert np.mean(covered) + 2 * np.std(covered) / np.sqrt(60) >= 0.95 > np.mean(covered) - 0.03


def test_the_interval_of_an_unpenalised_risk_is_about_walds():
    scenario = Scenario(600, 3, family="binomial")
    X, y, _ = scenario.draw()
    model = penreg.finish(analysed(scenario, penreg.Unpenalised()))
    ours = model.predict({f"x{j}": x for j, x in enumerate(X.T, 1)}, 600).eta_sd
    fit = sm.GLM(y, sm.add_constant(X), sm.families.Binomial()).fit()
    assert np.median(ours / fit.get_prediction(which="linear").se) == pytest.approx(1, abs=0.15)


def fitted_to(frame, tmp_path, outcome, **choices):
    frame.to_csv(tmp_path / "own.csv", index=False)
    settings = Settings(ColumnChoices(outcome, **choices), (Ridge(),), (0.1,), FoldPlan(3))
    return analyse(penreg.open_file(tmp_path / "own.csv"), settings)


def checked_on(analysis, frame, tmp_path):
    frame.to_csv(tmp_path / "other.csv", index=False)
    table = penreg.open_file(tmp_path / "other.csv").table
    return penreg.validate_externally(penreg.finish(analysis), table)


@pytest.mark.parametrize(
    ("change", "message"),
    [
        (lambda frame: frame.assign(poor=frame.poor + 1), "fitted to “0”, “1”"),
        (
            lambda frame: frame.assign(glucose=frame.glucose.str.replace("mmol/L", "mg/dL")),
            "fitted in mmol/l",
        ),
        (lambda frame: frame.assign(age=None), "No value of “age”"),
    ],
)
def test_an_external_file_that_means_something_else_is_refused(tmp_path, change, message):
    frame = pd.read_csv(INPUTS / "clean.csv")
    poor = (frame.pop("barthel_12w") < 14) * 1
    frame = frame.assign(poor=poor, glucose=frame.glucose.astype(str) + " mmol/L")
    with pytest.raises(penreg.InputError, match=message):
        checked_on(fitted_to(frame, tmp_path, "poor"), change(frame), tmp_path)


def test_external_data_are_read_and_weighted_as_the_models_own_were(tmp_path):
    frame = pd.read_csv(INPUTS / "clean.csv").assign(weight=np.arange(60) % 4 + 1)
    frame.loc[:3, "nihss"] = 99
    analysis = fitted_to(
        frame,
        tmp_path,
        "barthel_12w",
        roles={"weight": "weight"},
        answers={"nihss": frozenset({"missing"})},
    )
    found = checked_on(analysis, frame, tmp_path)
    assert found.estimates["r2"].value == pytest.approx(analysis.validate(2).apparent["r2"])
    limited = frame.astype({"glucose": str}).assign(
        glucose=lambda each: each.glucose.mask(each.index == 9, "<3")
    )
    assert 9 not in checked_on(analysis, limited, tmp_path).rows


def test_no_subgroup_gives_a_patient_away(tmp_path):
    frame = pd.read_csv(INPUTS / "clean.csv")
    frame = frame.assign(
        name=[f"P{k}" for k in range(60)], island=["Orkney"] + ["Lewis", "Skye"] * 29 + ["Skye"]
    )
    analysis = fitted_to(frame, tmp_path, "barthel_12w")
    checked = analysis.validate(2)
    assert [group.name for group in subgroups_of(analysis, checked, "island").groups] == [
        "Lewis",
        "Skye",
    ]
    with pytest.raises(penreg.InputError, match="Subgroups need"):
        subgroups_of(analysis, checked, "name")


@pytest.mark.parametrize("size", [3, 9, 10, 37, 71, 99, 400])
def test_small_groups_join_their_neighbours_and_no_more(size):
    values = np.random.default_rng(size).standard_normal(size)
    groups = curves.groups_by(values, 20)
    assert sorted(np.concatenate(groups)) == list(range(size))
    assert all(min(size, 5) <= rows.size <= max(13, size / 20) for rows in groups)


def test_wide_data_get_their_performance_before_the_resamples():
    source = penreg.simulated(penreg.Scenario(30, 40))
    analysis = analyse(source, Settings(source.start, (Lasso(),), outer_repeats=1))
    early, whole = analysis.validate_in_stages(3, lambda _: None)
    assert early.estimates == whole.estimates and early.fraction < whole.fraction == 1
    assert (len(early.stability.coef), len(whole.stability.coef)) == (0, 3)


def test_cox_needs_what_pmsampsize_says_and_only_reports_the_risks_precision():
    y = np.column_stack([np.full(1000, 2.0), np.arange(1000) < 500])
    size = sample_size(observed("cox", y), 3, 0.30049, 2.0)
    # pmsampsize's two criteria, at the R² that is printed.
    highest = 1 - np.exp(2 * (0.5 * np.log(0.5) - 0.5))
    by_hand = [
        np.ceil(3 / ((s - 1) * np.log(1 - 0.3 / s))) for s in (0.9, 0.3 / (0.3 + 0.05 * highest))
    ]
    assert (size.r_squared, size.required) == (0.3, max(by_hand)) and max(
        size.needed.values()
    ) > size.required
