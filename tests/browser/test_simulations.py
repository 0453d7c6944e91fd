"""The Study, Paper and Bootstrap pages."""

from pathlib import Path

from playwright.sync_api import expect
from steps import chart, choose, press, settle, type_into

from penreg_core.saved.study_file import STUDY_FILE
from penreg_core.simulation.presets import PRESETS


def downloaded_study(page):
    with page.expect_download() as download:
        press(page, "Download its settings")
    return STUDY_FILE.read(Path(download.value.path()).read_bytes())


def test_a_preset_reaches_the_address_the_file_and_the_results(page, address):
    page.goto(f"{address}/study")
    choose(page, "Start from a preset", "The paper's example 1")
    page.goto(page.url)
    # A reloaded tab is drawn twice, and Streamlit drops a download that is asked for meanwhile.
    expect(page.locator("body")).to_have_attribute("data-visit", "settled")
    settle(page)
    assert downloaded_study(page) == PRESETS["example-1"].study
    type_into(page, "Replicates", "10")
    press(page, "Run the study")
    expect(page.get_by_text("Verdict on synthetic data")).to_be_visible()
    expect(chart(page, "Bias-and-variance")).to_be_visible()

    choose(page, "Vary a setting", "Noise SD")
    expect(page.get_by_text("The settings have changed")).to_be_visible()
    press(page, "Run the study")
    expect(chart(page, "Against-Huber")).to_be_visible()


def test_the_paper_under_both_protocols_and_its_stroke_analysis(page, address):
    page.goto(f"{address}/paper?paper_replicates=20")
    expect(page.get_by_text("of the 11 printed errors")).to_be_visible()
    press(page, "A fair protocol")
    expect(page.get_by_text("Verdict on synthetic data")).to_be_visible()
    press(page, "Run the paper's stroke analysis on a synthetic cohort")
    expect(page.get_by_text("neither confirm nor refute")).to_be_visible()
    choose(page, "Missing predictors", "Fill in with the average")
    type_into(page, "Resamples", "20")
    press(page, "Run the bootstrap")
    expect(page.get_by_text("20 resamples of the 476 patients")).to_be_visible()
