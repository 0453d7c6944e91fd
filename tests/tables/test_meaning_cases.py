"""Tables whose meaning is easy to mistake, each against a plain twin or a known figure."""

import json
from typing import NamedTuple

import numpy as np
import pandas as pd
import pytest
from support import INPUTS, ROOT, shared

from penreg_core import ColumnChoices, FoldPlan, Ridge, Settings, analyse, gather, open_file
from penreg_core.cli import main

FOLDER = INPUTS / "meaning"


class Case(NamedTuple):
    file: str
    outcome: str
    family: str
    n: int
    figure: tuple = ()  # a term, and its coefficient
    twin: str | None = ""  # "": named after the file
    asks: str = ""  # the option that the question offers
    answer: tuple = ("--accept",)
    twin_options: tuple = ()


CASES = [
    Case("wrong_status.csv", "months", "cox", 120, ("crp", 0.1834)),
    Case("length_of_stay.csv", "days", "gaussian", 120, twin=None),
    Case(
        "cox_event.csv",
        "AVAL",
        "cox",
        120,
        ("LDH", 0.1830),
        asks="--status CNSR",
        twin_options=("--status=died",),
    ),
    Case(
        "survival_as_linear.csv",
        "survtime",
        "cox",
        120,
        ("bilirubin", 0.1600),
        twin_options=("--outcome=surv_time",),
    ),
    Case("negative_time.csv", "time", "cox", 119),
    Case(
        "censored_dropped.csv",
        "days_to_death",
        "cox",
        120,
        ("albumin", 0.3443),
        asks="--other-time days_to_last_followup",
    ),
    Case("event_words.csv", "diagnosis", "binomial", 120, ("lactate", 0.2795)),
    Case("exposure_missed.csv", "exacerbations", "poisson", 120, ("fev", 0.1241)),
    Case("endpoint_leak.csv", "OS_MONTHS", "cox", 120, ("PSA", 0.2976)),
    Case(
        "one_is_dead.csv",
        "months",
        "cox",
        200,
        ("crp", 0.1702),
        "survival_twin.csv",
        "--event 1",
        ("--event=1",),
    ),
    Case(
        "two_event_words.csv",
        "months",
        "cox",
        200,
        ("crp", 0.1702),
        "survival_twin.csv",
        "--event DOC,DOD",
        ("--event=DOD,DOC",),
    ),
    Case("all_died.csv", "months", "cox", 200, ("crp", 0.2030), None),
    Case("near_ties.csv", "months", "cox", 200, ("crp", 0.1506)),
    Case(
        "events_of_trials.csv",
        "cured",
        "binomial",
        1383,
        ("dose", 0.2596),
        "counted_rows_twin.csv",
        "--trials patients",
    ),
    Case(
        "survey_codes.csv",
        "sbp",
        "gaussian",
        112,
        ("smoker", -6.9538),
        asks="--missing-code smoker=7",
    ),
    Case(
        "labelled_missing.sav", "score", "gaussian", 61, ("hb", 2.106), "labelled_missing_twin.csv"
    ),
    Case("missing_words.csv", "score", "gaussian", 49, asks="fever=unknown-missing"),
    Case(
        "code_as_number.csv",
        "CHG",
        "gaussian",
        60,
        twin="code_as_number.csv",
        twin_options=("--category=SITEID",),
    ),
    Case("id_as_predictor.csv", "score", "gaussian", 62, ("hb", 1.5919)),
    Case("real_ids_doubted.csv", "SCORE", "gaussian", 60),
    Case("formatted_date.dta", "score", "gaussian", 80, ("hb", 1.9553), "plain_twin.csv"),
    Case("stored_index.parquet", "score", "gaussian", 80, twin="plain_twin.csv"),
    Case("duration.sav", "score", "gaussian", 60, twin="duration_twin.csv"),
    Case("summary_rows.xlsx", "sbp", "gaussian", 60),
    Case("footer_notes.xlsx", "transfused", "binomial", 120),
    Case("redcap_rows.csv", "hba1c", "gaussian", 60),
    Case("counted_rows.csv", "cured", "binomial", 1383, ("dose", 0.2596), asks="--count count"),
    Case("hidden_rows.xlsx", "score", "gaussian", 80, twin="plain_twin.csv"),
    Case("plain.ods", "score", "gaussian", 80, twin="plain_twin.csv"),
    Case("zip_timestamps.xlsx", "score", "gaussian", 60),
    Case("bad_date.sav", "score", "gaussian", 60),
    Case(
        "legacy_encoding.xpt",
        "SCORE",
        "gaussian",
        60,
        asks="--encoding cp1252",
        answer=("--encoding=cp1252",),
    ),
    Case("spss_portable.por", "SCORE", "gaussian", 60, twin="spss_portable_twin.csv"),
    Case("two_tables.xpt", "score", "gaussian", 80, twin="plain_twin.csv"),
    Case("header_lost.xlsx", "score", "gaussian", 60),
    Case("hash_header.txt", "OS_MONTHS", "cox", 120),
]


@pytest.mark.parametrize("case", CASES, ids=lambda case: case.file)
def test_each_table_gives_its_twins_fit(ridge, case):
    path, options = FOLDER / case.file, ["--missing=drop"]
    if case.asks:
        assert case.asks in ridge(path, case.outcome, *options, stops=True)
    fit = ridge(path, case.outcome, *options, *(case.answer if case.asks else ()))
    assert (fit["family"], fit["n"]) == (case.family, case.n)
    if case.figure:
        assert fit["coefficients"][case.figure[0]] == pytest.approx(case.figure[1], abs=1e-4)
    if case.twin is not None:
        twin = FOLDER / (case.twin or f"{path.stem}_twin{path.suffix}")
        plain = ridge(twin, case.outcome, *options, *case.twin_options)["coefficients"]
        assert sorted(fit["coefficients"].values()) == pytest.approx(sorted(plain.values()))


@pytest.mark.parametrize(
    ("file", "outcome", "note"),
    [
        ("negative_time.csv", "time", "1 row left out because the time is negative (row "),
        ("hidden_rows.xlsx", "score", "20 hidden rows"),
        ("two_tables.xpt", "score", "also has “SECOND”"),
        ("duration.sav", "score", "'onset_to_door': a time, in minutes"),
    ],
)
def test_what_was_found_is_said(ridge, file, outcome, note):
    assert note in " ".join(ridge(FOLDER / file, outcome)["notes"])


@pytest.mark.parametrize(
    ("file", "outcome", "options", "cause"),
    [
        ("start_stop.csv", "event", ["--accept"], "start–stop"),
        ("late_entry.csv", "age_out", ["--status=died"], "--start age_in"),
        ("ordered_words.csv", "disability", [], "none < mild < moderate < severe"),
        ("one_is_dead.csv", "months", ["--accept"], "Which value of 'status'"),
    ],
)
def test_a_model_in_doubt_is_not_fitted(ridge, file, outcome, options, cause):
    assert cause in ridge(FOLDER / file, outcome, *options, stops=True)


@pytest.mark.parametrize(
    ("file", "outcome", "options", "expected"),
    [
        ("start_stop.csv", "stop", [], {"age": 0.0575, "on_dialysis": -0.024}),
        ("start_stop.csv", "stop", ["--exclude=id,start"], {"age": 0.0575, "on_dialysis": -0.024}),
        ("late_entry.csv", "age_out", ["--accept"], {"crp": 0.1813}),
        ("late_entry.csv", "age_out", ["--status=died", "--start=age_in"], {"crp": 0.1813}),
    ],
)
def test_entry_times_give_coxphs_figures(capsys, file, outcome, options, expected):
    given = [str(FOLDER / file), "--outcome", outcome, "--penalty=unpenalised", *options]
    assert main(["fit", *given, "--json"]) == 0
    assert json.loads(capsys.readouterr().out)["coefficients"] == pytest.approx(expected, abs=5e-4)


def test_ordered_words_and_a_death_of_another_cause_get_their_models(ridge):
    ordered = ridge(FOLDER / "ordered_words.csv", "disability", "--accept")
    assert (ordered["family"], ordered["levels"]) == (
        "ordinal",
        ["none", "mild", "moderate", "severe"],
    )
    competing = ridge(FOLDER / "two_event_words.csv", "months", "--event=DOD", "--accept")
    assert competing["family"] == "fine_gray"


def test_a_status_without_any_event_is_refused(ridge, tmp_path):
    pd.read_csv(FOLDER / "all_died.csv").assign(status=0).to_csv(
        file := tmp_path / "a.csv", index=False
    )
    assert "nobody had the event" in ridge(file, "months", "--status=status", stops=True)


def test_counted_patients_are_resampled_one_by_one():
    def auc(name, **choices):
        settings = Settings(ColumnChoices("cured", **choices), (Ridge(),), (0.05,), FoldPlan(3))
        found = gather(analyse(open_file(FOLDER / name), settings), False, 20)
        return found.validation.estimates["auc"].value

    assert auc("counted_rows.csv", count="count") == pytest.approx(0.70, abs=0.02)
    assert auc("counted_rows.csv", count="count") == pytest.approx(
        auc("counted_rows_twin.csv"), abs=0.01
    )


def test_a_count_used_as_a_weight_is_asked_about(ridge):
    assert "--count count" in ridge(
        FOLDER / "counted_rows.csv", "cured", "--weight=count", stops=True
    )


def test_one_and_zero_are_true_and_false_for_new_patients(ridge, tmp_path, capsys):
    ridge(FOLDER / "predict_coding_fit.csv", "score", "--save", model := tmp_path / "model.json")

    def predictions(name):
        assert main(["predict", str(model), str(FOLDER / name), "--json"]) == 0
        return json.loads(capsys.readouterr().out)["predictions"]

    assert np.isfinite(coded := predictions("predict_coding.csv")).all()
    assert coded == predictions("predict_coding_twin.csv")


@pytest.mark.parametrize(
    ("file", "outcome", "leak", "auc"),
    [
        ("stroke_ist.csv", "dead_or_dependent_6m", "recovered_6m", (0.79, 0.805)),
        ("stroke_soop.csv", "poor_outcome", "mrs_discharge", (0.7, 0.9)),
    ],
)
def test_a_later_outcome_in_a_real_file_is_asked_about(ridge, file, outcome, leak, auc):
    assert f"--answer {leak}=later" in ridge(ROOT / "data" / file, outcome, stops=True)
    fit = ridge(ROOT / "data" / file, outcome, "--accept")
    assert leak in fit["columns_left_out"] and auc[0] < fit["auc"] < auc[1]


def test_real_survival_data_get_the_model_that_they_need(ridge):
    heart = ridge(shared("datasets/heart.csv"), "stop", "--accept")
    assert heart["ratios"]["transplant"] == pytest.approx(0.99, abs=0.08)
    mgus, event = shared("datasets/mgus.csv"), "--event=progression"
    assert "--competing died" in ridge(mgus, "months", event, stops=True)
    assert ridge(mgus, "months", event, "--accept")["family"] == "fine_gray"
    assert ridge(mgus, "months", event, "--censored=died")["family"] == "cox"


@pytest.mark.parametrize(
    ("name", "outcome"),
    [
        ("fev", "FEV"),
        ("diabetes", "progression"),
        ("prostate", "lpsa"),
        ("longley", "employed"),
        ("eyedata", "trim32"),
        ("riboflavin", "log_riboflavin"),
        ("cgd", "infections"),
        ("epilepsy", "seizures"),
        ("pbc_visits", "log_bili"),
        ("stroke_barthel", "week8"),
        ("stroke_soop", "mrs_discharge --exclude=poor_outcome"),
        ("birthwt", "low --exclude=bwt"),
    ],
)
def test_a_clean_real_file_fits_unasked(ridge, name, outcome):
    assert ridge(shared(f"datasets/{name}.csv"), *outcome.split())["coefficients"]
