"""From a fit to a published model."""

import ast
import json
import re
import shutil
import subprocess
import sys

import numpy as np
import pandas as pd
import pytest
from analyses import ANALYSES, analysis_of, worked_out
from cohorts import COHORTS, analysed, cohort, written
from playwright.sync_api import expect
from steps import chart, choose, go, press, settle, type_into, upload
from support import INPUTS, other_patients

from penreg_core import Ridge, finish, open_file, score
from penreg_core.cli import main
from penreg_core.report.documents.calculator import calculator

PATIENT = {"age": 83, "sex": "F", "subtype": "TACI", "nihss": 16, "glucose": 8.4}  # bed 2


def saved(page, label, folder):
    with page.expect_download() as download:
        press(page, label)
    path = folder / download.value.suggested_filename
    download.value.save_as(path)
    return path


def open_tab(page, name):
    page.get_by_role("tab", name=name).click()
    settle(page)


def calculated(page, html, patient):
    page.goto("about:blank")
    page.set_content(html)
    for name, value in patient.items():
        field = (
            page.locator("label")
            .filter(has=page.get_by_text(name, exact=True))
            .locator("input, select")
        )
        if field.count():
            field.select_option(label=value) if isinstance(value, str) else field.fill(str(value))
    return [
        float(page.locator("output").get_attribute(f"data-{key}"))
        for key in ("value", "low", "high")
    ]


@pytest.mark.parametrize("name", ANALYSES)
def test_the_calculator_matches_the_model(page, name):
    model, table = finish(analysis_of(name)), open_file(INPUTS / "clean.csv").table
    for row, patient in enumerate(pd.read_csv(INPUTS / "clean.csv", nrows=2).to_dict("records")):
        expected = np.array(score(model, table).prediction[1:4])[:, row]
        assert calculated(page, calculator(model).decode(), patient) == pytest.approx(
            expected, rel=1e-9
        )


@pytest.mark.parametrize("name", COHORTS)
def test_the_calculator_matches_the_model_of_each_outcome(page, name, tmp_path):
    analysis = analysed(name, written(name, tmp_path), Ridge())
    model = finish(analysis)
    found = score(model, analysis.source.table).prediction
    patients = cohort(name).to_dict("records")
    for row in np.flatnonzero(found.is_known)[[0, -1]]:
        patient = {each.name: patients[row][each.name] for each in model.inputs}
        expected = np.array(found[1:4])[:, row].reshape(3, -1)
        shown = calculated(page, calculator(model).decode(), patient)
        assert shown == pytest.approx(expected[:, 0], rel=1e-5)
        if model.kind.levels:
            chances = page.locator("output").get_attribute("data-chances").split(",")
            assert np.array(chances, float) == pytest.approx(model.family.chances(expected[0]))


def test_every_route_gives_the_same_prediction(page, address, tmp_path, capsys):
    upload(page, address, INPUTS / "clean.csv")
    choose(page, "what to predict", "barthel_12w")
    go(page, "Predict")

    def on_the_page():
        for name, value in PATIENT.items():
            choose(page, name, value) if isinstance(value, str) else type_into(
                page, name, str(value)
            )
        return float(page.locator(".st-key-prediction h2").inner_text().split()[0])

    expect(page.get_by_text("Fill in every field.")).to_be_visible()
    rounded = on_the_page()
    for text, cause in (("999", "far outside"), ("", "age is missing")):
        type_into(page, "age", text)
        expect(page.get_by_text(cause)).to_be_visible()
        expect(page.locator(".st-key-prediction")).to_have_count(0)
    type_into(page, "age", str(PATIENT["age"]))
    assert saved(page, "PNG", tmp_path).read_bytes().startswith(b"\x89PNG")
    model_file, calculator_file = (
        saved(page, label, tmp_path) for label in ("Save the model", "Calculator")
    )
    open_tab(page, "The equation")
    found = {"equation": worked_out(page.locator("code").first.inner_text().splitlines(), PATIENT)}

    go(page, "Report")
    open_tab(page, "Show the code")
    script = saved(page, "Download the script", tmp_path)
    assert "Internal validation" in saved(page, "Report as HTML", tmp_path).read_text("utf-8")
    new = INPUTS / "new_patients.csv"
    shutil.copy(INPUTS / "clean.csv", tmp_path)
    printed = subprocess.run(
        [sys.executable, script, new], cwd=tmp_path, capture_output=True, check=True
    ).stdout.decode()
    line = next(line for line in printed.splitlines() if line.startswith("["))
    found["script"] = ast.literal_eval(line.replace("nan", "None"))[1]

    page.evaluate("sessionStorage.clear()")  # a colleague, who has only the file
    page.goto(f"{address}/predict")
    press(page, "A saved model")
    page.locator("input[type=file]").set_input_files(model_file)
    open_tab(page, "A whole file")
    page.locator("input[type=file]").last.set_input_files(new)
    expect(page.get_by_text("4 of 6 rows were scored")).to_be_visible()
    found["reopened"] = (
        pd.read_excel(saved(page, "Excel", tmp_path), engine="calamine").set_index("bed").iloc[1, 1]
    )

    found["calculator"] = calculated(page, calculator_file.read_text("utf-8"), PATIENT)[0]
    for text in ("999", "", "8x"):
        page.locator("label", has_text="age").locator("input").fill(text)
        expect(page.locator("output")).to_have_text("–")
    assert main(["predict", str(model_file), str(new), "--json"]) == 0
    exact = json.loads(capsys.readouterr().out)["predictions"][1]
    assert found == pytest.approx(dict.fromkeys(found, exact), rel=1e-6)
    assert rounded == float(f"{exact:.4g}")


def test_a_full_journey_with_odd_names_stays_on_the_machine(page, address, tmp_path):
    """The `page` fixture records every request."""
    file = INPUTS / "odd_names.csv"
    *predictors, outcome = pd.read_csv(file).columns
    upload(page, address, file)
    choose(page, "what to predict", outcome)
    for name, sign in (
        ("Fit", ".explorer .band"),
        ("Collinearity", ".main-svg"),
        ("Compare", ".st-key-verdict"),
    ):
        go(page, name)
        expect(page.locator(sign).first).to_be_visible()
    go(page, "Inference")
    expect(page.get_by_text(re.compile(r"Holm's keeps \d+:"))).to_be_visible()
    open_tab(page, "After the lasso")
    expect(chart(page, "Selective-intervals")).to_be_visible()
    go(page, "Validate")
    expect(chart(page, "Calibration")).to_be_visible()
    open_tab(page, "External validation")
    page.locator("input[type=file]").set_input_files(other_patients(file, tmp_path))
    expect(page.get_by_text("applied unchanged to 60 of 60 rows")).to_be_visible()
    go(page, "Predict")
    press(page, "Fill in a typical patient")
    expect(chart(page, "What-if")).to_be_visible()
    assert all(name in page.inner_text("body").replace("\u2060", "") for name in predictors)
    go(page, "Report")
    for words in ("Selective inference (Lee", "applied unchanged to 60", ".632+ bootstrap"):
        expect(page.get_by_text(words)).to_be_visible()
    assert page.url == f"{address}/report"
    for file in [saved(page, label, tmp_path) for label in ("Report as HTML", "Calculator")]:
        (opened := page.context.new_page()).set_content(file.read_text("utf-8"))
        assert all(name in opened.inner_text("body") for name in predictors)
    press(page, "Remove this file")
    expect(page.get_by_text("Internal validation.")).to_be_visible()
    expect(page.get_by_text("applied unchanged")).to_have_count(0)
