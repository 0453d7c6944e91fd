"""Grades, classes, competing risks, strata and entry times, from a table to a report."""

import json
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from cohorts import COHORTS, GRADES, analysed, cohort, file_of, written
from numpy.testing import assert_allclose
from sklearn.linear_model import LogisticRegression
from support import shared

from penreg_core import (
    ColumnChoices,
    Final,
    FoldPlan,
    HighlyAdaptiveLasso,
    InputError,
    Lasso,
    OutcomeKind,
    PenalizedClassifier,
    PenalizedRegressor,
    Ridge,
    Scenario,
    Settings,
    Unpenalised,
    analyse,
    equation,
    finish,
    open_example,
    open_file,
    run_plain_model,
    run_screening,
    run_splitting,
    score,
    simulated,
    validate_externally,
)
from penreg_core.cli import main
from penreg_core.saved.model_file import MODEL_FILE
from penreg_core.tables.design.build import build_design
from penreg_core.tables.meaning.roles import meaning_of

EACH = pytest.mark.parametrize("name", COHORTS)


def run(capsys, *arguments):
    code = main([*map(str, arguments), "--json"])
    printed = capsys.readouterr()
    return json.loads(printed.out) if code == 0 else printed.err


@EACH
def test_every_command(name, tmp_path, capsys):
    outcome, _, flags = COHORTS[name]
    data, other = written(name, tmp_path), written(name, tmp_path, 1)
    given = [data, "--outcome", outcome, *flags, "--folds", 4]
    fitted = run(capsys, "fit", *given, "--save", tmp_path / "model.json")
    assert fitted["family"] == (name if name in ("ordinal", "multinomial", "fine_gray") else "cox")
    assert fitted["penalty"] == ("group_lasso" if name == "multinomial" else "huber")
    assert (
        max(
            fitted["coefficients"],
            key=lambda term: "crp" in term and abs(fitted["coefficients"][term]),
        )[:3]
        == "crp"
    )
    assert (
        np.isfinite(
            np.array(
                run(capsys, "predict", tmp_path / "model.json", other)["predictions"], dtype=float
            )
        ).mean()
        > 0.9
    )

    quick = [*given, "--penalty", "lasso"]
    compared = run(capsys, "compare", *quick, "--outer-folds", 5, "--outer-repeats", 1)
    assert compared["methods"]["lasso"]["error"] < compared["methods"]["mean"]["error"]
    assert run(capsys, "bootstrap", *quick, "--replicates", 4)["outcomes"][outcome]["coefficients"]
    options = ["--no-comparison", "--replicates", 20, "--external", other, "--subgroup", "sex"]
    reported = run(capsys, "report", *quick, *options, "--output", tmp_path / "report.html")
    assert reported["notes"] == [] and next(iter(reported["validation"].values()))["value"] > 0.6


@EACH
@pytest.mark.parametrize("penalty", [Ridge(), HighlyAdaptiveLasso(1, 1, 3)], ids=["ridge", "hal"])
def test_a_saved_model_predicts_what_was_fitted(name, penalty, tmp_path):
    frame = cohort(name)
    frame.loc[::17, "bmi"] = np.nan
    analysis = analysed(name, file_of(frame, tmp_path), penalty, transforms={"crp": "spline"})
    model = MODEL_FILE.read(MODEL_FILE.write(finish(analysis)))
    found = score(model, analysis.source.table, fill=True, keep_far=True).prediction
    assert (found.low < found.value).mean() > 0.95 and (found.value < found.high).mean() > 0.95
    data, eta = analysis.data, analysis.fits.linear_predictor(analysis.model)
    links = data.family.links(data.observed, eta, np.arange(len(eta)), analysis.horizon)
    if model.kind.start:
        assert_allclose(found.eta, eta - eta.mean(), atol=1e-9)
    else:
        assert_allclose(found.value, data.family.on_outcome_scale(links), atol=1e-9)
    assert "crp" in " ".join(equation(model))


@pytest.mark.parametrize("name", ["fine_gray", "strata", "ordinal", "multinomial"])
def test_a_true_models_risks_are_calibrated_on_new_patients(name, tmp_path):
    model = finish(analysed(name, written(name, tmp_path, n=4000), Unpenalised()))
    found = validate_externally(model, open_file(written(name, tmp_path, 1, n=6000)).table)
    for estimates in found.tested.by_part.values() or [found.estimates]:
        # The class in the middle is hardly predicted, so its slope is not well known.
        assert (
            abs(estimates["slope"].value - 1) < 0.15
            or estimates["slope"].low < 1 < estimates["slope"].high
        )
        assert abs(estimates["intercept"].value) < 0.15


@pytest.mark.parametrize("name", ["late_entry", "start_stop"])
def test_a_risk_from_entry_is_the_true_one(name, tmp_path):
    model = finish(analysed(name, written(name, tmp_path, n=6000), Unpenalised()))
    frame = cohort(name, 1)
    found = score(model, open_file(file_of(frame, tmp_path)).table).prediction
    rate = np.exp((frame.crp - 10) / 4 + 0.6 * ((frame.sex == "M") - 0.5))
    truth = -np.expm1(-rate * model.baseline.horizon / (5 if name == "late_entry" else 20))
    assert found.is_known.mean() > 0.9 and np.nanmean(np.abs(found.value - truth)) < 0.03


def test_a_cause_specific_model_gives_no_risk(tmp_path, capsys):
    path = written("cause_specific", tmp_path)
    analysis = analysed("cause_specific", path, Unpenalised())
    as_censoring = OutcomeKind(status="status", event="relapse", censored=("died",))
    plain = analyse(
        open_file(path), Settings(ColumnChoices("months", kind=as_censoring), (Unpenalised(),))
    )
    assert_allclose(analysis.model.coef, plain.model.coef)
    model = finish(analysis)
    ratios = score(model, analysis.source.table).prediction.value
    assert model.baseline is None and np.log(ratios).mean() == pytest.approx(0, abs=1e-9)
    assert {"auc", "brier", "intercept"}.isdisjoint(analysis.validate(20).estimates)
    flags = [*COHORTS["cause_specific"][2], "--horizon", 10, "--save", tmp_path / "model.json"]
    assert "Fine–Gray" in run(capsys, "fit", path, "--outcome", "months", *flags)


def test_mgus_gets_its_true_twenty_year_risk():
    source = open_file(shared("datasets/mgus.csv"))
    kind = OutcomeKind(status="status", event="progression", competing=("died",))
    settings = Settings(ColumnChoices("months", kind=kind), (Unpenalised(),))
    settings = replace(settings, final=replace(settings.final, horizon=240.0))
    risks = score(finish(analyse(source, settings)), source.table, fill=True, keep_far=True)
    assert np.nanmean(risks.prediction.value) == pytest.approx(0.10, abs=0.006)


def test_ratios_follow_the_reference_class_and_predictions_do_not(tmp_path):
    path = written("multinomial", tmp_path)
    first, other = (
        analysed("multinomial", path, Unpenalised(), references={"cause": level})
        for level in ("embolic", "other")
    )
    assert first.model.names[:2] == ("crp → lacunar", "crp → other")
    assert other.model.coef[0] == pytest.approx(-first.model.coef[1])
    theirs = LogisticRegression(C=np.inf, solver="newton-cholesky", tol=1e-10).fit(
        first.data.X, first.data.y
    )
    for analysis in first, other:
        ours = score(finish(analysis), analysis.source.table).prediction.value
        assert_allclose(ours, theirs.predict_proba(first.data.X), atol=1e-6)

    from statsmodels.api import MNLogit, add_constant

    table, fitted = (
        run_plain_model(first.design, 0).table,
        MNLogit(first.data.y, add_constant(first.data.X)).fit(disp=0),
    )
    assert_allclose(table.estimate, fitted.params.ravel(), atol=1e-6)
    assert_allclose(table.se, fitted.bse.ravel(), rtol=1e-5)


@EACH
def test_inference_finds_the_real_predictor_or_says_why_not(name, tmp_path):
    analysis = analysed(name, written(name, tmp_path))
    design, settings = analysis.design, analysis.settings
    table = run_plain_model(design, 0).table
    assert table.p[len(design.family.intercept_names(design.y))] < 1e-3
    if name == "multinomial":
        with pytest.raises(InputError, match="no single effect"):
            run_screening(design)
        return
    assert np.argmin(run_screening(design).p) == 0
    assert run_splitting(design, settings, settings.penalties[0]).splitting.p[0] < 0.01


def test_an_interval_is_as_wide_as_its_own_stratum_warrants(tmp_path):
    draw, sizes = np.random.default_rng(0), {"big": 1500, "small": 60, "tiny": 6, "late": 5}
    ward = np.repeat(list(sizes), list(sizes.values()))
    frame = pd.DataFrame({"x": draw.normal(size=ward.size), "ward": ward})
    frame["months"] = draw.exponential(10, ward.size) + 0.01
    frame.loc[ward == "tiny", "months"] = [2, 8, 9, 10, 11, 12]
    frame.loc[ward == "late", "months"] += 6
    frame["died"] = (frame.index % 50 != 49) * 1
    choices = ColumnChoices("months", kind=OutcomeKind("cox", status="died", strata="ward"))
    settings = Settings(choices, (Ridge(),), final=Final(horizon=4))
    model = finish(analyse(open_file(file_of(frame, tmp_path)), settings))
    levels = model.input_named["ward"].levels
    assert set(levels) == {"big", "small", "tiny"}

    found = model.predict({"x": np.zeros(3), "ward": np.arange(3.0)}, 3)
    events = frame[frame.months <= 4].groupby("ward").died.sum()
    # The log of a hazard has an SD of about 1/√events.
    assert_allclose(found.eta_sd, events[list(levels)] ** -0.5, rtol=0.3)


@pytest.mark.parametrize(
    ("values", "family", "is_asked"),
    [
        ([0, 1, 2, 3], "ordinal", False),
        (list(range(11)), "gaussian", False),
        (["Low", "High", "Medium"], "ordinal", True),
        (["stage II", "stage I", "stage IV"], "ordinal", True),
        (["2 - slight", "0 - no symptoms", "10 - dead"], "ordinal", True),
        (["colon", "lung", "breast"], "multinomial", False),
        (["DOD", "DOC", "NED"], "binomial", False),
    ],
    ids=str,
)
def test_the_kind_that_is_proposed(values, family, is_asked, tmp_path):
    frame = cohort("ordinal").drop(columns="disability").assign(result=np.resize(values, 300))
    meaning = meaning_of(open_file(file_of(frame, tmp_path)).table, ColumnChoices("result"))
    assert (meaning.kind.family, bool(meaning.unanswered)) == (family, is_asked)
    if is_asked:
        assert meaning.kind.levels[-1] == values[1 if "Low" in values else 2]


def test_the_worked_example_is_ordinal_and_keeps_its_r_squared():
    source = open_example("stroke_soop")
    settings = Settings(source.default_choices("mrs_discharge"), (Ridge(),))
    ordinal, linear = (
        analyse(source, replace(settings, columns=settings.columns.with_kind(family=family)))
        for family in (None, "gaussian")
    )
    assert ordinal.design.family.levels == tuple("0123456")
    ours, theirs = (each.validate(20).estimates["r2"].value for each in (ordinal, linear))
    assert ours == pytest.approx(theirs, abs=0.03) and theirs > 0.2


def test_a_scale_is_cut_by_number_or_by_word(tmp_path, capsys):
    frame = cohort("ordinal")
    numbers = frame.assign(disability=frame.disability.map(GRADES.index))
    found = [
        run(capsys, "fit", file_of(table, tmp_path), "--outcome", "disability", *flags)
        for table, flags in (
            (frame, ["--event", "severe,dead"]),
            (frame, ["--at-least", "severe"]),
            (numbers, ["--at-least", 3]),
        )
    ]
    assert found[0]["coefficients"] == found[1]["coefficients"] == found[2]["coefficients"]
    assert found[2]["family"] == "binomial" and "disability ≥ 3" in " ".join(found[2]["notes"])


def changed(name, column, rows, value):
    frame = cohort(name)
    frame.loc[rows(frame), column] = value
    return frame


def later(frame):
    return frame.index[frame.start > 0][:2]


@pytest.mark.parametrize(
    ("name", "frame", "said"),
    [
        (
            "multinomial",
            changed("multinomial", "cause", lambda _: [0, 1], "rare"),
            "2 “rare” cases",
        ),
        ("start_stop", changed("start_stop", "start", later, 0.01), "before the same patient's"),
        (
            "start_stop",
            changed("start_stop", "event", lambda x: later(x) - 1, 1),
            "repeated events",
        ),
        (
            "fine_gray",
            changed("fine_gray", "status", lambda x: x.status == "died", "censored"),
            "has no value “died”",
        ),
    ],
    ids=["two patients", "overlap", "second event", "no competing event"],
)
def test_awkward_data_get_a_message(name, frame, said, tmp_path, capsys):
    outcome, _, flags = COHORTS[name]
    assert said in run(capsys, "fit", file_of(frame, tmp_path), "--outcome", outcome, *flags)


def test_fine_gray_without_a_competing_event_points_to_cox(tmp_path, capsys):
    flags = ["--outcome", "months", "--family", "fine_gray"]
    assert "--family cox" in run(capsys, "fit", written("strata", tmp_path), *flags)


def test_awkward_data_get_a_fit(tmp_path):
    rare = changed("ordinal", "disability", lambda x: x.index[x.disability == "dead"][1:], "severe")
    analysis = analysed("ordinal", file_of(rare, tmp_path))
    assert analysis.validate(20).failures == () and finish(analysis).spread

    apart = cohort("multinomial").assign(bmi=lambda x: x.bmi + 40 * (x.cause == "other"))
    analysis = analysed(
        "multinomial", file_of(apart, tmp_path), answers={"bmi": frozenset(["known"])}
    )
    assert analysis.fits.no_plain_fit.startswith("Separation: bmi") and analysis.model.coef.any()

    backwards = changed("start_stop", "start", later, 500.0)
    design = build_design(
        open_file(file_of(backwards, tmp_path)).table,
        ColumnChoices("stop", kind=OutcomeKind(start="start")),
    )
    assert design.rows_left_out["'start' is not before the stop"].size == 2

    idle = changed("strata", "died", lambda x: x.ward == "north", 0)
    analysis = analysed("strata", file_of(idle, tmp_path))
    assert "“north” had the event" in " ".join(analysis.design.notes)
    new = idle[:3].assign(ward=["east", "north", "south"])
    scored = score(finish(analysis), open_file(file_of(new, tmp_path)).table)
    assert scored.prediction.is_known.tolist() == [True, False, False]
    assert "the model knows “east”, “west”" in scored.note(2)


@pytest.mark.parametrize("has_id", [True, False])
def test_a_patients_stretches_share_a_fold(has_id, tmp_path):
    frame = cohort("start_stop")
    analysis = analysed(
        "start_stop", file_of(frame if has_id else frame.drop(columns="id"), tmp_path)
    )
    assert analysis.design.n_patients == 300
    assert sum(frame.id[rows].nunique() for rows in analysis.fits.splits.folds[0]) == 300


def test_a_death_in_a_column_of_its_own_competes(tmp_path, capsys):
    frame = cohort("fine_gray")
    flags = ["--outcome", "months", "--penalty", "lasso"]
    together = run(capsys, "fit", file_of(frame, tmp_path), *flags, *COHORTS["fine_gray"][2])
    apart = frame.drop(columns="status").assign(
        **{name: (frame.status == name) * 1 for name in ("relapse", "died")}
    )
    found = run(capsys, "fit", file_of(apart, tmp_path), *flags, "--status", "relapse", "--accept")
    assert found["family"] == "fine_gray" and found["coefficients"] == together["coefficients"]


def test_the_estimators_take_classes_grades_and_text_columns():
    frame = cohort("ordinal")
    X, words = frame.drop(columns="disability"), frame.disability
    grades = pd.Series(pd.Categorical(words, GRADES, ordered=True))
    ordered, unordered = (
        PenalizedClassifier("ridge", lambdas=0.01).fit(X, y) for y in (grades, words)
    )
    assert tuple(ordered.classes_) == GRADES and ordered.coef_.shape == (5,)
    assert list(unordered.classes_) == sorted(GRADES) and unordered.coef_.shape == (5, 5)
    for model in ordered, unordered:
        chances = model.predict_proba(X)
        assert (model.predict(X) == model.classes_[chances.argmax(axis=1)]).all()
        assert_allclose(
            chances.mean(axis=0), words.value_counts(normalize=True)[model.classes_], atol=0.005
        )
    text, coded = X.drop(columns="crp"), pd.get_dummies(X.drop(columns="crp"), drop_first=True)
    found = [
        PenalizedRegressor("ridge", lambdas=0.1).fit(x, X.crp).predict(x[:2]) for x in (text, coded)
    ]
    assert_allclose(*found)


def test_resamples_that_keep_nothing_are_no_sign_of_skill():
    """On this noise the lasso keeps three terms, and none in most resamples."""
    source = simulated(Scenario(200, 6, "none", family="ordinal", seed=73160011))
    checked = analyse(source, Settings(source.start, (Lasso(),), plan=FoldPlan(5))).validate(100)
    value, low, _ = checked.estimates["concordance"]
    assert not checked.stability.kept.any(axis=1).all() and low <= 0.5 < value
