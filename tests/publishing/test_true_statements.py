"""What the pages and the report say, against what was done. All data are synthetic."""

import io
import json
import re
import subprocess
import sys
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from support import INPUTS, program

import penreg_core as penreg
from penreg_core import ColumnChoices, FoldPlan, Huber, InputError, Lasso, ReadOptions, Settings
from penreg_core.analysis.fits import run_comparison
from penreg_core.analysis.new_rows import read_typed
from penreg_core.analysis.report_contents import external_of
from penreg_core.analysis.sources import source_of
from penreg_core.cli import main
from penreg_core.figures import paths
from penreg_core.figures.path_chart import path_chart
from penreg_core.figures.static import image
from penreg_core.report.documents.manuscript import manuscript
from penreg_core.report.documents.script import script
from penreg_core.report.documents.word import to_word
from penreg_core.report.tables import frames, tripod
from penreg_core.report.text import fit_sentences, prediction, validation, verdict
from penreg_core.report.text.methods_text import methods
from penreg_core.tables.design.build import build_design


def cohort(seed, n=200):
    generator = np.random.default_rng(seed)
    frame = pd.DataFrame(
        {
            "id": [f"{k + 1000 * seed + 100:05}" for k in range(n)],
            "hospital": generator.choice(["North", "South"], n),
            "age": generator.normal(68, 10, n).round(),
            "weight": generator.normal(170, 30, n).round(1),
            "lactate": generator.lognormal(0.5, 0.4, n).round(2),
            "sodium": generator.normal(139, 4, n).round(1),
            "diabetes": generator.integers(0, 2, n),
        }
    )
    eta = 0.08 * (frame.age - 68) + frame.lactate - 2 + frame.diabetes
    return frame.assign(died=(generator.logistic(size=n) < eta) * 1)


def opened(frame, name="cohort.csv"):
    return source_of(frame.to_csv(index=False).encode(), name, ReadOptions())


def analysed(*penalties, **settings):
    chosen = Settings(
        ColumnChoices("died"), penalties or (penreg.Ridge(),), plan=FoldPlan(3), **settings
    )
    return penreg.analyse(opened(cohort(0)), chosen)


@pytest.fixture(scope="module")
def analysis():
    return analysed()


@pytest.fixture(scope="module")
def model(analysis):
    return penreg.finish(analysis)


PATIENT = {
    "hospital": "North",
    "age": "70",
    "weight": "160",
    "lactate": "1.2",
    "sodium": "140",
    "diabetes": "1",
}


@pytest.mark.parametrize(
    ("name", "text", "cause"),
    [
        ("age", "", "is missing"),
        ("age", "999", "far outside"),
        ("age", "7O", "not a plain number"),
        ("lactate", "-0.2", "far outside"),
        ("weight", "90 kg", "not a plain number"),
        ("weight", "1,200", "without a comma"),
        ("diabetes", "0.5", "only be 0 or 1"),
        ("diabetes", "2", "only be 0 or 1"),
    ],
)
def test_a_doubtful_value_gives_no_risk(model, name, text, cause):
    found = read_typed(model, PATIENT | {name: text})
    assert np.isnan(found.prediction.value[0]) and cause in found.note(0)


def test_values_as_people_type_them(model):
    risk = read_typed(model, PATIENT).prediction.value[0]
    for text in ("1,2", "1.200"):
        assert read_typed(model, PATIENT | {"lactate": text}).prediction.value[0] == risk
    rows = pd.DataFrame([PATIENT] * 3)
    worded = penreg.score(
        model, opened(rows.assign(diabetes=["Yes", "no", "maybe"])).table
    ).prediction.value
    assert worded[0] == risk > worded[1] and np.isnan(worded[2])
    with pytest.raises(InputError, match="is in kg here"):
        penreg.score(model, opened(rows.assign(weight="90 kg")).table)
    assert [prediction.shown(model, each) for each in (1e-133, 0.5, 1.0)] == [
        "under 0.1%",
        "50%",
        "over 99.9%",
    ]


def test_a_scored_file_has_every_column_as_it_came(model, tmp_path, capsys):
    penreg.save_model(model, tmp_path / "model.json")
    given = cohort(1, 12).astype(str).assign(Note="-1.50", a="x", b="007", c="1e3", d="")
    given.to_csv(tmp_path / "new.csv", index=False)
    assert main(["predict", str(tmp_path / "model.json"), str(tmp_path / "new.csv")]) == 0
    back = pd.read_csv(io.StringIO(capsys.readouterr().out), dtype=str, keep_default_na=False)
    back = back.drop(columns="Note").rename(columns={"Note (in the file)": "Note"})
    assert back[given.columns].to_numpy().tolist() == given.to_numpy().tolist()


NEAR_COPIES = {
    "other IDs": lambda own: own.assign(id=cohort(1).id),
    "a year older": lambda own: own.assign(age=own.age + 1),
    "one column redone": lambda own: own.assign(sodium=cohort(1).sodium),
    "rounded": lambda own: own.round({"weight": 0, "lactate": 1, "sodium": 0}),
    "partly, and rounded": lambda own: pd.concat(
        [cohort(1), own[:60].round({"weight": 0, "lactate": 1})]
    ),
}


@pytest.mark.parametrize("name", NEAR_COPIES)
def test_a_near_copy_is_no_external_validation(analysis, model, name):
    with pytest.raises(InputError, match="needs other patients"):
        external_of(analysis, model, opened(NEAR_COPIES[name](cohort(0))))


def test_other_patients_are_never_taken_for_a_copy(analysis, model):
    for seed, n in enumerate([30, 60, 200, 900] * 5, start=1):
        assert external_of(analysis, model, opened(cohort(seed, n))).rows.size == n


def test_two_huber_penalties_are_two_results():
    found = analysed(Huber(0.01), Huber(5.0), lambdas=(0.3,), outer_folds=3, outer_repeats=1)
    table = frames.methods_frame(found.fits, "min")
    assert table[["Method", "Tuned with λ"]].to_numpy().tolist() == [
        ["Huber", "σ = 0.01"],
        ["Huber 2", "σ = 5"],
    ]
    assert found.model.sigma == 0.01 and found.procedure.penalty == Huber(0.01)
    comparison, _ = run_comparison(found.design, found.settings)
    assert comparison.error("huber") != comparison.error("huber 2")
    assert {"Huber", "Huber 2"} < set(frames.comparison_frame(comparison).Method)


def test_under_separation_no_method_wins():
    table = penreg.open_file(INPUTS / "separation.csv").table
    choices = penreg.accept_likely(table, ColumnChoices("poor_outcome"))
    settings = Settings(
        choices, (penreg.Ridge(),), plan=FoldPlan(3), outer_folds=5, outer_repeats=1
    )
    comparison, _ = run_comparison(build_design(table, choices), settings)
    assert comparison.winner is None and verdict.verdict(comparison) == verdict.SEPARATED


def test_a_criterions_choice_is_not_called_the_lowest_error():
    found = penreg.analyse(
        source := penreg.open_example("diabetes"),
        Settings(source.default_choices("progression"), (Huber(),), rule="bic"),
    ).model
    lowest = min(found.cv.curves, key=lambda curve: curve.mean.min())
    assert lowest.penalty != found.penalty
    assert "The error is lowest" not in fit_sentences.curve_sentence(found)
    assert "The rule chose σ" in fit_sentences.map_sentence(found)


def test_the_saved_paths_chart_has_sigma_and_its_whole_legend():
    frame = cohort(0).add_prefix("a rather long name for ")
    found = penreg.analyse(
        opened(frame), Settings(ColumnChoices(frame.columns[-1]), (Huber(0.1),), plan=FoldPlan(3))
    ).model
    figure = paths.coefficient_paths(path_chart(found), found.strength)
    assert figure.data[0].name == "Within ±σ = 0.1" and max(figure.data[0].y) == 0.1
    from matplotlib.image import imread

    pixels = imread(io.BytesIO(image(figure, "png")))[..., :3]
    assert (pixels[:, :3] == 1).all() and (pixels[:, -3:] == 1).all()


def test_a_method_that_drops_nothing_reports_signs_and_no_selection():
    found = analysed(Huber(0.1))
    stability = found.validate(20).stability
    shares = validation.selection_shares(found, stability)
    signs = np.mean(np.sign(stability.coef) == np.sign(found.model.coef), axis=0)
    assert list(shares.values()) == signs.tolist() and shares["age"] == 1
    assert "Same sign, %" in validation.stability_frame(found, stability)


def test_the_methods_name_only_what_was_run():
    fixed = penreg.gather(analysed(Lasso(), lambdas=(0.02,)), False, 20)
    text = " ".join(each.text for each in methods(fixed))
    assert "Scaling and fitting were redone" in text
    assert not re.search("[Ff]illing in|tuning|impute|compared|external", text)
    assert "new patients" not in str(
        [block for block in manuscript(fixed) if hasattr(block, "frame")]
    )


@pytest.fixture(scope="module")
def findings(analysis):
    other = opened(cohort(1), "second site.csv")
    found = penreg.gather(analysis, False, 20, "hospital", other)
    return replace(found, plain=penreg.run_plain_model(analysis.design, 0))


def test_the_checklist_lists_every_item_in_its_place(findings):
    where = tripod.tripod_frame(findings).set_index("TRIPOD+AI items")["Where"]
    assert {"12d", "12f", "13", "16", "20c", "24"} < set(where.index)
    assert (where["23a"], where["23b"]) == (
        "Internal validation; External validation",
        "Performance by subgroup",
    )
    by_sex = replace(findings, subgroups=findings.subgroups._replace(column="diabetes"))
    where = tripod.tripod_frame(by_sex).set_index("TRIPOD+AI items")["Where"]
    assert "subgroup" in where["23a"] and where["23b"] == "Not examined"


def test_the_word_file_renders_with_its_warnings_and_sources(findings, tmp_path):
    (tmp_path / "report.docx").write_bytes(to_word(manuscript(findings)))
    profile = f"-env:UserInstallation={(tmp_path / 'profile').as_uri()}"
    subprocess.run(
        [program("soffice"), profile, "--headless", "--convert-to", "pdf", "report.docx"],
        cwd=tmp_path,
        check=True,
        capture_output=True,
    )
    boxes = subprocess.check_output(
        [program("pdftotext"), "-bbox", "report.pdf", "-"], cwd=tmp_path, text=True
    )
    words = re.findall(r'xMax="([\d.]+)"[^>]*>([^<]*)</word>', boxes)
    text = " ".join(word for _, word in words)
    assert "second site.csv" in text and "hold only if the predictors were chosen" in text
    assert all(
        title in text
        for title in ("Flow of patients", "Internally validated", "TRIPOD+AI", "References")
    )
    width = float(re.search(r'<page width="([\d.]+)"', boxes)[1])
    assert max(float(right) for right, _ in words) < width - 54  # nothing runs into the margin


def test_the_script_runs_as_it_says_from_any_folder(findings, tmp_path):
    (folder := tmp_path / "study").mkdir()
    cohort(0).to_csv(folder / "cohort.csv", index=False)
    cohort(1).to_csv(folder / "second site.csv", index=False)
    (folder / "analysis.py").write_text(
        script(findings, opened(cohort(1), "second site.csv")), "utf-8"
    )
    subprocess.run(
        [sys.executable, folder / "analysis.py"], cwd=tmp_path, check=True, capture_output=True
    )
    assert penreg.open_model(folder / "penreg_model.json") == findings.model
    assert "second site.csv" in (folder / "penreg_report.html").read_text("utf-8")


def test_json_gives_the_tie_rule(capsys):
    file = INPUTS / "meaning" / "survival_twin.csv"
    assert (
        main(["fit", str(file), "--outcome=months", "--ties=breslow", "--penalty=ridge", "--json"])
        == 0
    )
    assert json.loads(capsys.readouterr().out)["ties"] == "breslow"
