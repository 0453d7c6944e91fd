"""The pages' logic, without a browser."""

import logging
import os
import threading
import time
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from awkward_files import CASES
from streamlit.testing.v1 import AppTest
from support import INPUTS, ROOT, outcome_for

from penreg_core.analysis.sources import EXAMPLES, open_example, simulated
from penreg_core.penalties.catalogue import PENALTIES
from penreg_core.report.tables.exports import to_csv
from penreg_core.simulation.scenario import Scenario
from penreg_core.tables.design.build import build_design
from penreg_core.ui.runtime import privacy, visits
from penreg_core.ui.runtime.jobs import UNEXPECTED, Job
from penreg_core.ui.runtime.workspace import Workspace

RESULT_PAGES = ["fit", "collinearity", "compare"]


def finished(app_or_widget):
    app = app_or_widget.run()
    for job in list(app.session_state["workspace"].jobs.values()):
        assert job.done.wait(120)
    app.run()
    assert not app.exception
    assert all("went wrong" not in error.value for error in app.error)
    return app


def visit(app, page):
    return finished(app.switch_page(f"pages/{page}.py"))


def start(source=None):
    app = AppTest.from_file(ROOT / "app.py", default_timeout=120).run()
    if source:
        app.session_state["workspace"].load(source)
    return app


def upload(app, name, content=None):
    visit(app, "data").file_uploader[0].upload(name, content or (INPUTS / name).read_bytes())
    return finished(app)


def click(app, label):
    next(button for button in app.button if button.label.startswith(label)).click()
    return finished(app)


def coefficients(app):
    table = next(each.value for each in app.dataframe if "Coefficient" in each.value)
    return dict(zip(table["Term"], table["Coefficient"], strict=True))


@pytest.mark.parametrize("case", CASES, ids=lambda case: case.file)
def test_awkward_files_give_their_right_result(case):
    app = upload(start(), case.file)
    finished(app.selectbox(key="outcome").select(case.outcome))
    if case.asks:
        assert "still open" in visit(app, "fit").warning[0].value
        click(visit(app, "data"), "Take the highlighted" if len(case.asks) > 1 else "Use half")
    space = app.session_state["workspace"]
    if case.categories:  # the table of columns is a canvas, which the browser tests edit
        space.choose(replace(space.choices, roles=dict.fromkeys(case.categories, "category")))
    if case.expected["n"] < 60:
        assert app.metric[2].value == "59"
        finished(app.radio(key="missing").set_value("drop"))
    assert app.metric[2].value == str(case.expected["n"])

    visit(app, "fit").text_input(key="grid λ").set_value("0.3")
    app.text_input(key="grid σ").set_value("1")
    for method in case.expected.keys() & {"lasso", "ridge", "huber_penalty"}:
        space.method = method.removesuffix("_penalty")
        found = coefficients(finished(app))
        case.check(method, found.pop("(intercept)"), found)
    assert visit(app, "collinearity").get("plotly_chart")


@pytest.mark.parametrize("page", ["data", *RESULT_PAGES])
def test_a_cold_deep_link_says_what_to_do_first(page):
    app = (
        AppTest.from_file(ROOT / "app.py", default_timeout=60).switch_page(f"pages/{page}.py").run()
    )
    assert not app.exception
    assert app.file_uploader if page == "data" else app.info[0].value == "There are no data yet."


@pytest.mark.parametrize("name", EXAMPLES)
def test_an_example_never_predicts_one_outcome_from_another(name):
    source = open_example(name)
    for outcome in source.outcomes:
        design = build_design(source.table, source.default_choices(outcome))
        assert not {column for term in design.terms for column in term.sources} & {*source.outcomes}
    app = visit(start(source), "data")
    assert not {*app.multiselect(key="predictors").options} & {*source.outcomes}
    assert coefficients(visit(app, "fit"))


@pytest.mark.parametrize(
    "scenario",
    [
        Scenario(20, 400),
        Scenario(12, 1),
        Scenario(30, 4, noise_sd=0),
        Scenario(30, 5, "none"),
        Scenario(30, 6, structure="condition", condition_number=1e8),
    ],
    ids=["wide", "one predictor", "no noise", "pure noise", "ill-conditioned"],
)
def test_extreme_simulations_reach_every_page_and_stay_labelled(scenario):
    app = start(simulated(scenario))
    app.session_state["outer repeats"] = 1
    for page in RESULT_PAGES:
        assert not visit(app, page).error
        assert any("Synthetic" in caption.value for caption in app.caption)
        charts = app.get("plotly_chart")
        assert charts
        assert all("Synthetic data" in chart.proto.spec for chart in charts)


@pytest.mark.parametrize("outcome", ["y", "event", "falls", "time"])
def test_every_penalty_shows_every_view_for_every_outcome(outcome):
    X, y = outcome_for("cox", 1, 90, 3)
    frame = pd.DataFrame(X, columns=["a", "b", "c"]).assign(ward=list("ABC") * 30)
    frame.loc[::9, "b"] = None
    outcomes = {
        "y": outcome_for("gaussian", 1, 90, 3)[1],
        "falls": outcome_for("poisson", 1, 90, 3)[1],
        "time": y[:, 0],
    }
    frame = frame.assign(**{"event": y[:, 1], outcome: outcomes.get(outcome, y[:, 1])})
    app = upload(start(), "synthetic.csv", frame.to_csv(index=False).encode())
    finished(app.selectbox(key="outcome").select(outcome))
    space = app.session_state["workspace"]
    known = replace(space.choices, missing="mean").answering("event", "known")
    space.choose(known.answering("event", "ordinary") if outcome == "y" else known)
    app.session_state["penalties"] = [name for name in PENALTIES if name != "unpenalised"]
    app.session_state["folds"] = app.session_state["outer folds"] = 3
    app.session_state["outer repeats"] = 1
    visit(app, "fit")
    tabs = [
        "Coefficients",
        ("Fitted values and residuals") if outcome == "y" else "Predicted and observed",
        "Other ways to choose λ",
        "The mathematics",
    ]
    assert len(space.jobs["fit"].result.by_name) == 13
    for turn, name in enumerate(space.jobs["fit"].result.by_name):
        space.method = name
        for app.session_state["model tab"] in tabs if turn < 1 else tabs[turn % 2 :: 2]:
            assert not finished(app).error
    assert not visit(app, "compare").error
    assert len(app.dataframe[0].value) == 14


def test_choices_survive_changing_page_and_a_bad_grid_hides_the_old_result():
    app = visit(start(open_example("longley")), "fit")
    before = coefficients(finished(app.text_input(key="grid σ").set_value("100, 500")))
    visit(app, "collinearity")
    assert coefficients(visit(app, "fit")) == before
    finished(app.text_input(key="grid σ").set_value("abc"))
    assert "could not be read" in app.error[0].value
    assert not app.dataframe


def test_an_unreadable_file_leaves_the_previous_data():
    app = upload(start(open_example("longley")), "cut.xlsx", b"PK\x03\x04 and no more")
    assert "cut short" in app.error[0].value
    assert app.metric[0].value == "16"


def test_multiple_imputation_shows_how_coefficients_vary():
    app = visit(start(open_example("stroke_soop")), "data")
    finished(app.radio(key="missing").set_value("multiple"))
    visit(app, "fit")
    app.session_state["model tab"] = "Across imputations"
    table = app.run().dataframe[0].value.set_index("Term")
    assert (
        table.loc["bmi", "Lowest"] < table.loc["bmi", "Final model"] < table.loc["bmi", "Highest"]
    )


def test_a_job_stops_when_cancelled_or_when_its_workspace_goes():
    def endless(progress):
        while not threading.Event().wait(0.01):
            progress(0.5)

    cancelled, space = Job("a", endless), Workspace()
    orphan = space.jobs["fit"] = Job("b", endless)
    cancelled.cancel()
    space.clear()
    assert cancelled.done.wait(10) and orphan.done.wait(10)
    assert cancelled.result is None and cancelled.error is None


def test_an_unexpected_error_reaches_neither_the_page_nor_the_log(caplog):
    usual = logging.getLogRecordFactory()
    privacy.keep_values_out_of_logs()
    try:
        job = Job("a", lambda progress: float("a cell of patient data"))
        assert job.done.wait(10)
    finally:
        logging.setLogRecordFactory(usual)
    assert job.error == UNEXPECTED
    assert "ValueError" in caplog.text and "patient data" not in caplog.text


def test_downloads_hold_no_formulas():
    frame = pd.DataFrame({"=Term": ["=1+1", "@x", "-a", "+b", "age"], "Value": [-1.5] * 5})
    lines = to_csv(frame, "synthetic").decode("utf-8-sig").splitlines()
    assert lines[:2] == ["'=Term,Value,Data", "'=1+1,-1.5,synthetic"]
    assert [line[0] for line in lines[2:]] == ["'", "'", "'", "a"]


def test_long_jobs_do_not_starve_a_short_one():
    def endless(progress):
        while True:
            time.sleep(0.01)
            progress(0.5)

    long_jobs = [Job(number, endless) for number in range((os.cpu_count() or 1) + 5)]
    short = Job("short", lambda progress: "done")
    assert short.done.wait(30) and short.result == "done"
    for job in long_jobs:
        job.cancel()
    assert all(job.done.wait(30) for job in long_jobs)


def test_workspaces_are_bounded_and_freed_once_their_tab_has_gone(monkeypatch):
    monkeypatch.setattr(visits, "_visits", {})
    monkeypatch.setattr(visits, "MAX_WORKSPACES", 2)
    monkeypatch.setattr(visits, "is_connected", lambda session: True)
    spaces = [start(open_example("longley")).session_state["workspace"] for _ in range(2)]
    assert "its limit" in start().error[0].value

    job = spaces[0].jobs["fit"] = Job(
        "long", lambda progress: [progress(0) or time.sleep(0.01) for _ in range(9000)]
    )
    monkeypatch.setattr(visits, "is_connected", lambda session: False)
    assert visits.sweep() == [] and spaces[0].source  # it may be a reload
    monkeypatch.setattr(visits, "GRACE", 0.0)
    monkeypatch.setattr(visits, "SERVED_GRACE", 0.0)
    visits.sweep()
    assert all(space.source for space in spaces) and not job.done.is_set()  # on one's own computer
    monkeypatch.setattr(visits, "served_as", lambda: "class.example")
    visits.sweep()
    assert job.done.wait(10)
    assert [space.source for space in spaces] == [None, None] and not start().error


def test_every_number_follows_a_pick_and_each_method_keeps_its_own():
    app = visit(start(open_example("diabetes")), "fit")
    space = app.session_state["workspace"]
    settings, fits = space.plan.settings, space.jobs["fit"].result
    own = {name: float(fits.by_name[name].lambdas[20]) for name in ("huber", "lasso")}
    for name, strength in own.items():
        space.picks.make(settings, name, strength)
    methods = finished(app).dataframe[-1].value.set_index("Method")
    assert methods["λ"][["Huber", "Lasso"]].tolist() == list(own.values())
    assert methods["Terms kept"]["Lasso"] == np.count_nonzero(fits.by_name["lasso"].path.coef[20])

    app.session_state["outer folds"], app.session_state["outer repeats"] = 3, 1
    side_by_side = visit(app, "compare").dataframe[-1].value
    assert side_by_side["Lasso"][1:].tolist() == pytest.approx(fits.by_name["lasso"].path.coef[20])
    app.session_state["report validation"] = False
    text = " ".join(each.value for each in visit(app, "report").markdown)
    assert "with 3 outer folds" in text and "picked by eye" in text

    app.session_state["grid σ"] = "5"
    assert "Your own λ for Huber was cleared" in visit(app, "fit").info[0].value
    assert app.dataframe[-1].value.set_index("Method")["λ"]["Lasso"] == own["lasso"]


@pytest.mark.parametrize("prose", [False, True])
def test_replaced_work_comes_back(prose):
    app = upload(start(), "clean.csv", (INPUTS / "clean.csv").read_bytes())
    finished(app.selectbox(key="outcome").select("barthel_12w"))
    app.session_state["grid λ"] = ""
    finished(visit(app, "fit").text_input(key="grid λ").set_value("0.3"))
    space = app.session_state["workspace"]
    choices, fits = space.choices, space.jobs["fit"].result
    if prose:
        upload(visit(app, "data"), "letter.txt", b"Dear team, hello\n" + b"well, that is all\n" * 9)
    else:
        for name in ("longley", "diabetes"):
            space.load(open_example(name))
        visit(app, "fit")
    assert space.choices != choices
    finished(next(each for each in app.button if each.label == "Go back to it").click())
    assert space.choices == choices and space.upload.name == "clean.csv"
    assert visit(app, "fit").text_input(key="grid λ").value == "0.3"
    assert space.jobs["fit"].result is fits
