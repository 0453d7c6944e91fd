"""A finished model: its predictions, its file, and new patients' files."""

import json
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from analyses import ANALYSES, analysis_of, worked_out
from hypothesis import given
from hypothesis import strategies as st
from support import INPUTS, ROOT

from penreg_core import InputError, equation, finish, open_file, open_model, save_model, score
from penreg_core.cli import main
from penreg_core.saved.model_file import MODEL_FILE
from penreg_core.tables.table import read_table

FIXTURES = ROOT / "tests" / "models"
CLEAN = open_file(INPUTS / "clean.csv").table


@pytest.fixture(scope="module")
def lasso():
    return finish(analysis_of("lasso"))


def scored(model, text, **options):
    return score(model, read_table(text.encode()), **options)


@pytest.mark.parametrize("name", ANALYSES)
def test_the_fit_the_file_and_the_printed_equation_agree(name):
    analysis = analysis_of(name)
    model = finish(analysis)
    assert MODEL_FILE.read(MODEL_FILE.write(model)) == model and len(model.terms) > 2

    found = score(model, analysis.source.table)
    gaps = found.prediction.eta[analysis.design.rows] - analysis.fits.linear_predictor(
        analysis.model
    )
    gaps = gaps[~np.isnan(gaps)]
    assert gaps.size > 50 and np.ptp(gaps) < 1e-9 and (abs(gaps[0]) < 1e-9 or name == "cox")

    values = score(model, CLEAN).prediction.value
    for patient, value in zip(
        pd.read_csv(INPUTS / "clean.csv").to_dict("records"), values, strict=True
    ):
        assert worked_out(equation(model), patient) == pytest.approx(value, rel=1e-6)
    first = {key: x[:1] for key, x in found.values.items()}
    assert model.average_eta + sum(model.contributions(first).values()) == pytest.approx(
        found.prediction.eta[0]
    )


@pytest.mark.parametrize("path", sorted(FIXTURES.glob("version*.json")), ids=lambda path: path.stem)
def test_every_released_format_opens_whole(path):
    model, stored = open_model(path), json.loads(path.read_text("utf-8"))
    expected = json.loads((FIXTURES / "predictions.json").read_text("utf-8"))[path.stem]
    assert np.array(score(model, CLEAN).prediction[1:4])[:, :3] == pytest.approx(np.array(expected))
    if stored["version"] == MODEL_FILE.version:  # or else the format changed without a new version
        assert json.loads(MODEL_FILE.write(model)) == stored
    assert (
        model.settings == stored["settings"] and MODEL_FILE.read(MODEL_FILE.write(model)) == model
    )


def test_new_patients_are_scored_or_named(tmp_path, capsys):
    saved = str(tmp_path / "model.json")
    fit = ["fit", str(INPUTS / "clean.csv"), "--outcome", "barthel_12w", "--penalty", "lasso"]
    assert main([*fit, "--lambda", "0.3", "--save", saved]) == 0
    capsys.readouterr()
    assert main(["predict", saved, str(INPUTS / "new_patients.csv"), "--json"]) == 0
    found = json.loads(capsys.readouterr().out)
    assert found["predictions"] == pytest.approx(
        [16.642, 7.054, None, None, 9.705, 20.977], abs=1e-3
    )
    wanted = [
        "Row 4: Not scored. subtype is “ICH”",
        "Row 5: Not scored. nihss is missing",
        "Row 6: age is 140",
        "above the outcome's range",
    ]
    assert all(part in note for part, note in zip(wanted, found["notes"], strict=True))


@pytest.mark.parametrize(
    "text",
    [
        "age,sex,subtype,nihss,glucose\n64,M,LACI,4,6.1\n",
        "Glucose;NIHSS;Subtype;Sex;Age\n6,1;4;laci ;male;64\n",
        "age,sex,subtype,nihss,glucose\n64,m,LACI,4,6.1\n99,F,LACI,x,high\nold,F,LACI,?,<3\n",
    ],
)
def test_a_patient_as_people_type_one(lasso, text):
    values = scored(lasso, text).prediction.value
    assert values[0] == pytest.approx(16.642, abs=1e-3) and np.isnan(values[1:]).all()


def test_a_code_for_missing_is_not_scored_and_a_gap_is_filled_only_on_request(lasso):
    text = "age,sex,subtype,nihss,glucose\n99,M,LACI,999,6.1\n99,M,LACI,,6.1\n99,M,LACI,4,6.1\n"
    assert np.isnan(scored(lasso, text).prediction.value).tolist() == [True, True, False]
    filled = scored(lasso, text, fill=True)
    assert np.isnan(filled.prediction.value).tolist() == [True, False, False]
    assert "code for missing" in filled.notes[0] and "average" in filled.notes[1]
    with pytest.raises(InputError, match="“glucose”"):
        scored(lasso, "age,sex,subtype,nihss\n64,M,LACI,4\n")


def test_a_declared_range_holds_predictions_and_says_so():
    found = scored(
        finish(analysis_of("gaussian")), "age,sex,subtype,nihss,glucose\n95,M,TACI,40,16\n"
    )
    assert found.prediction.value[0] == found.prediction.low[0] == 0 and "held at" in found.notes[0]


@given(st.data())
def test_a_damaged_file_is_refused_or_unchanged(data):
    content = (FIXTURES / "version1_cox.json").read_bytes()
    at = data.draw(st.integers(0, len(content) - 1))
    damaged = content[:at] + data.draw(st.sampled_from([b"", b"7", b"\xff", b'"', b"-"]))
    damaged += data.draw(st.sampled_from([content[at + 1 :], b""]))
    try:
        assert MODEL_FILE.read(damaged) == MODEL_FILE.read(content)
    except InputError as error:
        assert "damaged" in str(error) or "newer" in str(error)


def test_a_newer_file_is_refused(lasso):
    with pytest.raises(InputError, match="newer PenReg"):
        MODEL_FILE.read(MODEL_FILE.write(lasso).replace(b'"version": 3', b'"version": 4'))


def test_a_failed_save_leaves_the_old_file(lasso, tmp_path, monkeypatch):
    (target := tmp_path / "model.json").write_text("old")

    def full(_):
        raise OSError(28, "No space left on device")

    monkeypatch.setattr("os.fsync", full)
    with pytest.raises(InputError, match="No space"):
        save_model(lasso, target)
    assert list(tmp_path.iterdir()) == [target] and target.read_text() == "old"


def test_the_data_file_is_never_overwritten(tmp_path, capsys):
    data = Path(tmp_path / "data.csv")
    data.write_bytes((INPUTS / "clean.csv").read_bytes())
    assert main(["fit", str(data), "--outcome", "barthel_12w", "--save", str(data)]) == 2
    assert data.read_bytes() == (INPUTS / "clean.csv").read_bytes()
