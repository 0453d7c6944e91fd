import json

import pytest
from awkward_files import CASES, EXPECTED
from support import INPUTS

from penreg_core.analysis.settings import parse_grid
from penreg_core.cli import main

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
