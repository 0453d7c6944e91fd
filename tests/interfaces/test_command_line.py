import json

import numpy as np
import pandas as pd
import pytest
from awkward_files import CASES, EXPECTED
from sklearn.linear_model import Ridge
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from support import INPUTS, outcome_for

from penreg_core import Cox, fit_path
from penreg_core.analysis.settings import parse_grid
from penreg_core.cli import main
from penreg_core.errors import InputError
from penreg_core.penalties.catalogue import PENALTIES

METHODS = {
    "ols": ["--penalty", "least-squares"],
    "lasso": ["--penalty", "lasso"],
    "ridge": ["--penalty", "ridge"],
    "huber_penalty": ["--sigma", "1"],
}


@pytest.fixture
def penreg(capsys):
    def run(command, file, *options, outcome="barthel_12w", status=0):
        assert main([command, str(INPUTS / file), "--outcome", outcome, *options]) == status
        out, err = capsys.readouterr()
        assert not (status and out)
        return json.loads(out) if "--json" in options and not status else out or err

    return run


@pytest.mark.parametrize("case", CASES, ids=lambda case: case.file)
def test_awkward_files_give_their_right_result(penreg, case):
    options = ["--lambda", "0.3", "--missing", "drop", "--json"]
    options += [f"--category={name}" for name in case.categories]
    if case.asks:
        refusal = penreg("fit", case.file, *options, status=2)
        assert all(f"--answer {name}=" in refusal for name in case.asks)
        options.append("--accept")
    for method in case.expected.keys() & METHODS.keys():
        fit = penreg("fit", case.file, *options, *METHODS[method], outcome=case.outcome)
        assert fit["n"] == case.expected["n"]
        case.check(method, fit["intercept"], fit["coefficients"])


@pytest.mark.parametrize(
    ("file", "words"),
    [
        ("constant_column.csv", ["'ward' and 'consent'", "(empty): 'comments'"]),
        ("rare_category.csv", ["Unclassified"]),
        ("duplicate_columns.csv", ["age and age_months are exactly", "nihss and nihss_admission"]),
        ("id_columns.csv", ["(an identifier): 'patient_id' and 'record_no'"]),
        ("units_row.csv", ["units or descriptions under the header): row 2"]),
        ("missing_blank.csv", ["60 rows read, 59 used", "1 row left out because the outcome"]),
        ("numeric_codes.csv", ["'subtype': a number with only 4 values"]),
    ],
)
def test_what_was_done_is_reported(penreg, file, words):
    notes = " ".join(penreg("fit", file, "--json")["notes"])
    assert all(each in notes for each in words)


def test_a_patients_rows_share_a_fold_by_default(penreg):
    options = [
        "repeated_rows.csv",
        "--penalty",
        "lasso",
        "--lambda",
        "0.3",
        "--folds",
        "loo",
        "--json",
    ]
    expected = EXPECTED["repeated_rows.csv"]
    by_patient = penreg("fit", *options, outcome="barthel")["cv_rmse"]
    assert by_patient == pytest.approx(expected["lasso_rmse_leave_one_patient_out"], abs=5e-5)
    by_row = penreg("fit", *options, "--exclude", "patient_id", outcome="barthel")["cv_rmse"]
    assert by_row == pytest.approx(expected["lasso_rmse_leave_one_row_out"], abs=5e-5)
    narrowed = penreg("fit", *options, "--predictors", "week,marker_01", outcome="barthel")
    assert "24 patients" in " ".join(narrowed["notes"])


def test_each_answer_has_its_effect(penreg):
    def fit(answer):
        return penreg(
            "fit", "below_limit.csv", "--answer", f"crp={answer}", "--missing=drop", "--json"
        )

    assert fit("limit-missing")["n"] == 45
    assert fit("limit")["coefficients"]["crp"] != fit("half-limit")["coefficients"]["crp"]


def test_terms_references_and_forcing(penreg):
    fit = penreg(
        "fit",
        "clean.csv",
        "--penalty=lasso",
        "--lambda=1000",
        "--force=age",
        "--log=glucose",
        "--spline=nihss",
        "--interaction=sex:age",
        "--reference=subtype=TACI",
        "--json",
    )
    terms = fit["coefficients"]
    assert {"log(glucose)", "nihss (curve 2)", "sex=M × age", "subtype=LACI"} < terms.keys()
    assert [name for name, value in terms.items() if value] == ["age"]


def test_separation_is_named_and_no_unpenalised_odds_ratio_is_offered(penreg):
    options = {"outcome": "poor_outcome"}
    assert "'nihss' alone separates" in penreg("fit", "separation.csv", status=2, **options)
    fit = penreg(
        "fit", "separation.csv", "--accept", "--penalty=ridge", "--lambda=0.1", "--json", **options
    )
    expected = EXPECTED["separation.csv"]["logistic_ridge_lambda_0.1"]
    assert {"intercept": fit["intercept"], **fit["coefficients"]} == pytest.approx(
        expected, abs=5e-5
    )
    assert (fit["family"], fit["event"]) == ("binomial", "1")
    assert "Separation: nihss" in " ".join(fit["notes"])
    assert "Separation: nihss" in penreg(
        "fit", "separation.csv", "--accept", "--penalty=unpenalised", status=2, **options
    )
    compared = penreg(
        "compare",
        "separation.csv",
        "--accept",
        "--penalty=ridge",
        "--outer-repeats=1",
        "--folds=3",
        "--json",
        **options,
    )
    assert compared["methods"].keys() == {"huber", "ridge", "mean"}


@pytest.mark.parametrize("command", ["fit", "compare"])
def test_two_events_support_nothing(penreg, command):
    assert ("2 events in 60 rows cannot support tuning") in penreg(
        command, "rare_outcome.csv", outcome="died", status=2
    )


def test_the_kind_of_outcome_is_proposed_and_can_be_chosen(penreg, tmp_path):
    X, y = outcome_for("cox", 1, 120, 2)
    frame = pd.DataFrame(
        {"a": X[:, 0], "b": X[:, 1], "time": y[:, 0], "status": np.where(y[:, 1], "Dead", "Alive")}
    )
    frame.assign(falls=outcome_for("poisson", 1, 120, 2)[1], grade=list("ABC") * 40).to_csv(
        file := tmp_path / "a.csv", index=False
    )

    def fit(outcome, *options):
        return penreg(
            "fit",
            file,
            "--predictors=a,b",
            "--penalty=ridge",
            "--lambda=0.1",
            "--json",
            *options,
            outcome=outcome,
        )

    survival = fit("time", "--ties=breslow")
    assert (survival["family"], survival["event"]) == ("cox", "Dead")
    assert list(survival["ratios"].values()) == pytest.approx(
        np.exp(fit_path(X, y, "ridge", 0.1, Cox("breslow")).coef[0])
    )
    assert fit("time", "--family=gaussian")["family"] == "gaussian"
    dead, alive = fit("status"), fit("status", "--event=alive")
    assert dead["intercept"] == pytest.approx(-alive["intercept"])
    unexposed = fit("falls", "--exposure=")
    assert unexposed["family"] == "poisson"
    assert fit("falls", "--exposure=time")["intercept"] < unexposed["intercept"] - 1
    assert fit("grade")["family"] == "multinomial"
    assert "count as the event" in penreg(
        "fit", file, "--family=binomial", outcome="grade", status=2
    )
    assert "in 40 of 120 rows" in " ".join(fit("grade", "--event=B")["notes"])


def test_survival_and_exposure_columns_are_recognised(penreg, tmp_path):
    X, y = outcome_for("cox", 2, 120, 1)
    file, base = tmp_path / "a.csv", pd.DataFrame({"a": X[:, 0], "time": y[:, 0] + 1})

    def fit(outcome, status=0, **columns):
        base.assign(**columns).to_csv(file, index=False)
        return penreg("fit", file, "--penalty=ridge", "--json", outcome=outcome, status=status)

    alive = fit("time", alive=np.where(y[:, 1], "no", "yes"), years=y[:, 0] / 365)
    assert (alive["family"], alive["event"], list(alive["coefficients"])) == ("cox", "no", ["a"])
    assert "Which value of 'status_code' is the event?" in fit(
        "time", 2, status_code=np.arange(120) % 3
    )
    counts = fit("falls", falls=np.arange(120) % 4, followup_days=y[:, 0] + 30)
    assert "per unit of followup_days" in " ".join(counts["notes"])


def test_a_refit_that_cannot_exist_is_not_passed_off_as_one(penreg):
    fit = penreg(
        "fit",
        "separation.csv",
        "--accept",
        "--penalty=lasso_refit",
        "--lambda=0.05",
        "--json",
        outcome="poor_outcome",
    )
    assert "no refit exists" in " ".join(fit["notes"])


@pytest.mark.parametrize("name", PENALTIES)
def test_every_penalty_is_reachable(penreg, name):
    fit = penreg("fit", "clean.csv", "--penalty", name, "--rule=bic", "--json")
    assert fit["cv_rmse"] < 3 and fit["violation"] < 1e-7


def test_groups_orders_and_constraints(penreg):
    def coefficients(*options):
        return penreg("fit", "clean.csv", "--json", *options)["coefficients"]

    grouped = coefficients("--penalty=group_lasso", "--lambda=1.2", "--group=nihss,sex")
    assert grouped["sex=M"] and not coefficients("--penalty=group_lasso", "--lambda=1.2")["sex=M"]
    fused = coefficients("--penalty=total_variation", "--lambda=99", "--order=nihss..glucose")
    frame = pd.read_csv(INPUTS / "clean.csv")
    assert fused["nihss"] * frame.nihss.std() == pytest.approx(
        fused["glucose"] * frame.glucose.std()
    )
    held = coefficients(
        "--constraint=age >= 0", ("--constraint=subtype=PACI + 2*subtype=POCI = 1 - sex=M")
    )
    assert held["age"] == 0
    assert held["subtype=PACI"] + 2 * held["subtype=POCI"] + held["sex=M"] == pytest.approx(1)
    for text, words in (
        ("__import__('os') = 1", "could not be read"),
        ("age + nihss >= 1", "infeasible"),
    ):
        assert words in penreg(
            "fit",
            "clean.csv",
            "--constraint=age<=0",
            "--constraint=nihss<=0",
            f"--constraint={text}",
            status=2,
        )


def test_the_equivalent_scikit_learn_call_gives_the_same_fit(penreg):
    fit = penreg("fit", "single_predictor.csv", "--penalty=ridge", "--lambda=0.3", "--json")
    frame = pd.read_csv(INPUTS / "single_predictor.csv")
    assert fit["equivalents"]["scikit-learn"].startswith("Ridge(alpha=18)")
    theirs = make_pipeline(StandardScaler(), Ridge(alpha=18)).fit(
        frame[["nihss"]], frame.barthel_12w
    )
    assert theirs.predict(frame[["nihss"]] * 0)[0] == pytest.approx(fit["intercept"])
    assert fit["equivalents"]["glmnet"] == (
        f"alpha = 0, lambda = {0.3 * frame.barthel_12w.std(ddof=0):.8g}"
    )


def test_compare_reports_every_method_and_a_verdict(penreg):
    result = penreg("compare", "clean.csv", "--penalty=lasso", "--sigma=1,1.5", "--json")
    assert result["methods"].keys() == {"huber", "lasso", "least_squares", "mean"}
    assert result["methods"]["mean"]["error"] > 3 * result["methods"]["huber"]["error"]
    assert result["verdict"] in penreg("compare", "clean.csv", "--penalty=lasso", "--sigma=1,1.5")


@pytest.mark.parametrize(
    ("arguments", "words"),
    [
        (["absent.csv"], "Cannot open"),
        (["clean.csv", "--exclude=weight"], "no column 'weight'"),
        (["clean.csv", "--lambda=big"], "λ could not be read"),
        (["clean.csv", "--sigma=-1"], "σ must be above zero"),
        (["clean.csv", "--penalty=ridge", "--sigma=1"], "--sigma does not apply"),
        (["clean.csv", "--folds=1"], "2 or more"),
        (["clean.csv", "--log=nihss"], "Use log(x + 1)"),
        (["clean.csv", "--number=sex"], "'sex' holds no numbers"),
        (["clean.csv", "--reference=sex=X"], "no level “X”"),
        (["clean.csv", "--encoding=klingon"], "cannot be read as"),
        (["clean.csv", "--answer=age=maybe"], "is no answer"),
    ],
)
def test_bad_input_exits_2_with_its_cause(penreg, arguments, words):
    assert words in penreg("fit", *arguments, status=2)


@pytest.mark.parametrize(
    ("text", "values"),
    [
        ("1, 1.5, 1.8", (1.8, 1.5, 1)),
        ("1,2,5", (5, 2, 1)),
        ("0,5", (0.5,)),
        ("1,5; 2", (2, 1.5)),
        ("1e-3 2", (2, 0.001)),
        ("0.01 to 100", (100, 10, 1, 0.1, 0.01)),
        ("0, 1", (1, 0)),
    ],
)
def test_grids_are_read_as_people_type_them(text, values):
    assert parse_grid(text, "σ") == pytest.approx(values)


@pytest.mark.parametrize(
    "text", ["1,000", "1,500", "10,000,000", "0.1, 1,000", "1 to 1,000", "2,500.5"]
)
def test_a_comma_that_may_mark_thousands_is_refused(text):
    with pytest.raises(InputError, match="without a comma"):
        parse_grid(text, "λ")


def test_an_option_lists_its_values_without_spaces():
    assert parse_grid("100,500", "σ", is_option=True) == (500, 100)
    with pytest.raises(InputError, match="without a comma"):
        parse_grid("1,000", "λ", is_option=True)
