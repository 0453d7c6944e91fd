"""Screening, pooling, selective inference and sample splitting."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
import statsmodels.api as sm
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.stats import chi2, t, truncnorm
from statsmodels.stats.multitest import multipletests
from support import INPUTS, case_data, outcome_for, reference_cases, shared

from penreg_core import (
    ColumnChoices,
    FoldPlan,
    InputError,
    Lasso,
    Scenario,
    Settings,
    fit_path,
    open_file,
    run_plain_model,
    run_screening,
    run_selective,
    run_splitting,
    simulated,
)
from penreg_core.inference.classical import classical_table
from penreg_core.inference.pooling import pool, pooled_table
from penreg_core.inference.screening import adjusted, screen
from penreg_core.inference.selective import selective_inference, truncated_tails
from penreg_core.problems.dataset import make_dataset
from penreg_core.report.text.inference import splitting_frame
from penreg_core.tables.design.build import build_design
from penreg_core.tables.meaning.roles import accept_likely


def screened(X, y, family="gaussian", patients=None, **options):
    data = make_dataset(np.nan_to_num(X), y, family=family, **options)
    return screen(X, replace(data, patients=patients).observed)


def design_of(name, outcome="barthel_12w"):
    table = open_file(INPUTS / name).table
    return build_design(table, accept_likely(table, ColumnChoices(outcome)))


@reference_cases("screening")
def test_screening_reference(case):
    found = screened(*case_data(case))
    for name in ("estimate", "se", "p"):
        assert getattr(found, name) == pytest.approx(case[name], rel=1e-8, abs=0)
    for name in ("bonferroni", "holm", "bh"):
        assert adjusted(found.p, name) == pytest.approx(case[name], rel=1e-8, abs=0)


@settings(max_examples=15)  # statsmodels collects garbage on every call
@given(st.lists(st.floats(0, 1), min_size=1, max_size=20))
def test_adjustments_match_statsmodels(p):
    for ours, theirs in (("holm", "holm"), ("bh", "fdr_bh"), ("bonferroni", "bonferroni")):
        assert adjusted(np.array([*p, np.nan]), ours)[:-1] == pytest.approx(
            multipletests(p, method=theirs)[1]
        )


@pytest.mark.parametrize("family", ["gaussian", "binomial", "poisson", "cox"])
def test_screening_with_gaps_matches_one_model_at_a_time(family):
    X, y = outcome_for(family, 4, 150, 3)
    X[np.random.default_rng(0).random(X.shape) < 0.15] = np.nan
    found = screened(X, y, family)
    for j, x in enumerate(X.T):
        known = ~np.isnan(x)
        x, z = x[known], y[known]
        if family == "cox":
            model = sm.PHReg(z[:, 0], x[:, None], z[:, 1], ties="efron")
            fit, zero = model.fit(), np.zeros(1)
            statistic, spread = model.score(zero)[0] ** 2 / -model.hessian(zero)[0, 0], 1
        else:
            kind = getattr(sm.families, family.capitalize())()
            fit = sm.GLM(z, sm.add_constant(x), kind).fit()
            null = sm.GLM(z, np.ones(z.size), kind).fit()
            statistic = null.score_test(x[:, None])[0].item()
            spread = max(fit.pearson_chi2 / fit.df_resid, 1) if family == "poisson" else 1
            statistic /= max(null.pearson_chi2 / null.df_resid, 1) if family == "poisson" else 1
        assert found.estimate[j] == pytest.approx(fit.params[-1], rel=1e-6)
        assert found.se[j] == pytest.approx(fit.bse[-1] * spread**0.5, rel=1e-4)
        if family != "gaussian":
            assert found.p[j] == pytest.approx(chi2.sf(statistic, 1), rel=1e-6)


@pytest.mark.parametrize("family", ["gaussian", "binomial", "poisson", "cox"])
def test_repeated_rows_do_not_make_noise_significant(family):
    _, y = outcome_for(family, 0, 80, 2)
    X, patients = np.random.default_rng(1).standard_normal((80, 2000)), np.repeat(np.arange(80), 4)
    assert np.mean(screened(X[patients], y[patients], family).p < 0.05) > 0.2
    assert 0.03 < np.mean(screened(X[patients], y[patients], family, patients).p < 0.05) < 0.07


def test_a_separating_predictor_has_a_p_value_but_no_odds_ratio():
    design = design_of("separation.csv", "poor_outcome")
    found, j = run_screening(design), [term.name for term in design.terms].index("nihss")
    assert np.isnan(found.estimate[j]) and found.p[j] < 1e-6
    with pytest.raises(InputError, match="Separation"):
        run_plain_model(design, 0)


def test_a_level_is_screened_against_its_reference():
    frame, design = pd.read_csv(INPUTS / "clean.csv"), design_of("clean.csv")
    means = frame.groupby("subtype").barthel_12w.mean()
    j = [term.name for term in design.terms].index("subtype=TACI")
    assert run_screening(design).estimate[j] == pytest.approx(means["TACI"] - means["LACI"])


@reference_cases("refit")
def test_refit_reference(case):
    X, y = case_data(case)
    kept = np.flatnonzero(fit_path(X, y, Lasso(), [case["lambda"]]).coef[0])
    assert [case["columns"][j] for j in kept] == case["selected"]
    table = classical_table(make_dataset(X, y).with_terms(kept))
    for name in ("estimate", "se", "p", "sigma"):
        assert getattr(table, name) == pytest.approx(case[name], rel=1e-8, abs=0)
    refit = fit_path(X, y, "lasso_refit", [case["lambda"]]).coef[0, kept]
    assert refit == pytest.approx(case["estimate"][1:], rel=1e-8, abs=0)


@reference_cases("pooling")
def test_pooling_reference(case):
    frame = pd.read_csv(shared("reference/pbc_imputed.csv"))
    X = np.column_stack(
        [
            frame[name.split("=")[0]] == name.split("=")[1] if "=" in name else frame[name]
            for name in case["columns"]
        ]
    )
    y = frame[[case["outcome"], case["event"]]] if "event" in case else frame[case["outcome"]]
    data = make_dataset(X, y, family=case["family"])
    stored = pool(np.array(case["estimates"]), np.array(case["variances"]), case["dfcom"])
    refitted, expected = pooled_table(replace(data, copies=5)), case["pooled"]
    for table, tolerance in ((stored, 1e-9), (refitted, 1e-6)):
        ours = {
            "estimate": table.estimate,
            "se": table.se,
            "df": table.residual_df,
            "lambda": table.missing_share,
        }
        for name, values in ours.items():
            assert values == pytest.approx(expected[name], rel=tolerance, abs=0)
        assert table.estimate + table.margin == pytest.approx(
            np.array(expected["ci95"])[:, 1], rel=tolerance
        )
        assert table.p == pytest.approx(expected["p"], rel=tolerance, abs=1e-30)


def test_gaps_are_imputed_and_pooled_even_if_the_fit_uses_averages():
    plain = run_plain_model(design_of("missing_blank.csv"), 0)
    assert plain.imputations == 20 and plain.table.missing_share.max() > 0.01


@reference_cases("selective_inference")
def test_selective_reference(case):
    found, exact = (
        selective_inference(make_dataset(*case_data(case)), case["lambda"], case["sigma"]),
        case["exact"],
    )
    assert [case["columns"][j] for j in found.terms] == case["selected"]
    assert found.p == pytest.approx(exact["p_two_sided"], rel=1e-6, abs=0)
    assert np.abs((found.interval - np.transpose(exact["ci"])) / exact["se"]).max() < 1e-4


@given(st.floats(-200, 200), st.floats(1e-3, 30), st.floats(1e-3, 30))
def test_truncated_tails_far_out(x, below, above):
    ours = np.ravel(truncated_tails(*np.array([[x], [below], [above]])))
    theirs = [tail(x, x - below, x + above) for tail in (truncnorm.cdf, truncnorm.sf)]
    assert ours == pytest.approx(theirs, rel=1e-6, abs=1e-300)


@pytest.mark.parametrize(
    "scenario",
    [Scenario(60, 12, n_effects=2), Scenario(40, 384, "none")],
    ids=["tall", "wide noise"],
)
def test_default_selective_intervals_cover_and_null_p_values_are_rare(scenario):
    covered, null = [], []
    for replicate in range(1000):
        X, y, coef = scenario.draw(replicate)
        found = selective_inference(make_dataset(X, y))
        selected = (X - X.mean(axis=0))[:, found.terms] / found.column_sd
        truth = np.linalg.lstsq(selected, X @ coef)[0]
        covered += list((found.interval[0] < truth) & (truth < found.interval[1]))
        null += list(found.p[np.abs(truth) < 1e-9])
    assert 0.93 <= np.mean(covered) <= 0.97
    assert len(null) > 200 and np.mean(np.array(null) < 0.05) <= 0.07


@pytest.mark.parametrize("n_rows", [45, 100])
def test_selective_p_allows_for_a_lambda_set_by_the_estimated_noise(n_rows):
    """With orthogonal predictors, the exact law is Student's t beyond the threshold."""
    noise = np.random.default_rng(0).standard_normal((n_rows, 21))
    basis = np.linalg.qr(noise - noise.mean(axis=0))[0]
    X, df = basis[:, :20], n_rows - 21
    residual = basis[:, 20] * np.sqrt(df)  # a noise SD of exactly 1
    threshold = selective_inference(make_dataset(X, residual)).strength * np.sqrt(n_rows)
    borderline = t.isf(0.025 * t.sf(threshold, df), df)
    found = selective_inference(make_dataset(X, borderline * X[:, 0] + residual))
    assert found.p == pytest.approx([0.05], rel=0.25)


def test_tests_that_would_not_hold_are_refused():
    repeated = design_of("repeated_rows.csv", "barthel")
    for run in (run_selective, lambda design: run_plain_model(design, 0)):
        with pytest.raises(InputError, match="independent"):
            run(repeated)
    with pytest.raises(InputError, match="a number"):
        run_selective(design_of("separation.csv", "poor_outcome"))


@pytest.mark.parametrize("family", ["gaussian", "binomial", "poisson", "cox"])
def test_splitting_finds_the_real_effects_and_no_others(family):
    source = simulated(
        Scenario(300, 8, "typed", coefficients=(1, 0, 0, 0, 0, 0, 0, -0.8), family=family)
    )
    quick = Settings(source.start, lambdas=(0.1, 0.03), plan=FoldPlan(2))
    design = build_design(source.table, source.start)
    frame = splitting_frame(design, run_splitting(design, quick, Lasso()))
    assert set(frame["Term"][frame["Adjusted p"] < 0.05]) == {"x1", "x8"}
    assert "Refitted" in frame and "p" not in frame


def test_forced_terms_count_in_the_noise_estimate_and_are_always_tested():
    X, y, _ = Scenario(60, 6).draw()
    found = selective_inference(make_dataset(X, y, penalty_factor=[1, 1, 0, 1, 0, 1]))
    assert found.noise.sd == pytest.approx(sm.OLS(y, sm.add_constant(X)).fit().scale ** 0.5)
    assert {2, 4} <= set(found.terms)
