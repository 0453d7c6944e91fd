"""Confirming and correcting what a table means, on synthetic files."""

import numpy as np
import pandas as pd
from playwright.sync_api import expect
from steps import choose, go, press, settle, type_into, upload
from support import INPUTS

FOLDER = INPUTS / "meaning"


def audit(path, n=150):
    generator = np.random.default_rng(3)
    start = pd.Series(
        pd.Timestamp("2019-01-01") + pd.to_timedelta(generator.integers(0, 700, n), "D")
    )
    end, died = start + pd.to_timedelta(generator.integers(1, 900, n), "D"), np.arange(n) % 3 > 0
    frame = pd.DataFrame(
        {
            "Age": generator.integers(40, 90, n),
            "Smoker": generator.choice(["never", "ex", "current"], n),
            "Surgery": start,
            "Death": end.where(died),
            "Last seen": end.where(~died),
            "Cause": np.where(died, generator.choice(["cancer", "cardiac"], n), None),
        }
    )
    with pd.ExcelWriter(path) as book:
        frame.to_excel(book, sheet_name="Patients", index=False)
        frame[["Age"]].to_excel(book, sheet_name="Ages", index=False)
    return path


def test_a_hand_kept_workbook_becomes_a_survival_study(page, address, tmp_path):
    upload(page, address, audit(tmp_path / "synthetic_audit.xlsx"))
    choose(page, "Sheet", "Ages")
    expect(page.get_by_text("the file also has “Patients”")).to_be_visible()
    choose(page, "Sheet", "Patients")
    page.get_by_text("Make a time from two dates").click()
    settle(page)  # a list closes while its expander is still opening
    for label, column in (("From", "Surgery"), ("To", "Death"), ("Or else to", "Last seen")):
        choose(page, label, column, exact=True)
    press(page, "Make it the outcome")
    expect(page.get_by_text("100 of the 150 rows with an outcome had it")).to_be_visible()
    expect(page.get_by_role("button", name="Fit the models")).to_have_count(0)
    press(page, "Known only later: leave it out")
    expect(page.get_by_text("and so left out: 'Cause'")).to_be_visible()

    page.get_by_text("Correct a column: missing").click()
    choose(page, "Column to correct", "Smoker")
    for level in ("ex", "current"):
        choose(page, "Levels to merge or rename", level)
        page.keyboard.press("Escape")
    page.get_by_label("Their new name").fill("ever")
    press(page, "Merge or rename")
    choose(page, "Reference level", "never")
    press(page, "Fit the models")
    expect(page.locator(".explorer .name")).to_have_count(2)
    assert sorted(page.locator(".explorer .name").all_inner_texts()) == ["Age", "Smoker=ever"]


def test_choices_stay_put_and_a_grid_does_not_follow_to_the_next_file(page, address):
    upload(page, address, FOLDER / "one_is_dead.csv")
    choose(page, "what to predict", "months")
    press(page, "“1” (137 rows)")
    choose(page, "what to predict", "crp")
    expect(page.get_by_text("and so left out: 'months' and 'status'")).to_be_visible()
    choose(page, "what to predict", "months")
    expect(page.get_by_text("The event is 'status' = 1: 137 of the 200")).to_be_visible()
    press(page, "Fit the models")
    type_into(page, "λ grid", "0.05")

    go(page, "Data")
    page.locator("input[type=file]").set_input_files(FOLDER / "survival_twin.csv")
    expect(page.get_by_role("heading", name="survival_twin.csv")).to_be_visible()
    settle(page)
    choose(page, "what to predict", "months")
    press(page, "Fit the models")
    expect(page.get_by_label("λ grid").and_(page.locator("input"))).to_have_value("")


def test_an_order_is_confirmed_and_a_yes_or_no_is_one_click_away(page, address):
    upload(page, address, FOLDER / "ordered_words.csv")
    choose(page, "what to predict", "disability")
    expect(page.get_by_role("button", name="Fit the models")).to_have_count(0)
    press(page, "Yes: none < mild < moderate < severe")
    expect(page.get_by_role("button", name="Fit the models")).to_be_visible()
    choose(page, "Kind of outcome", "Yes or no (logistic)")
    expect(page.get_by_text("Choose which count as the event")).to_be_visible()
    assert "--" not in page.get_by_test_id("stMain").inner_text()
    for level in ("moderate", "severe"):
        choose(page, "The event is any of", level)
        page.keyboard.press("Escape")
    expect(page.get_by_text("The event is 'disability' = moderate or severe")).to_be_visible()
    expect(page.get_by_role("button", name="Fit the models")).to_be_visible()


def test_the_table_of_columns_keeps_its_place_after_an_edit(page, address, tmp_path):
    X = np.random.default_rng(0).standard_normal((80, 46))
    frame = pd.DataFrame(X, columns=["y", *(f"x{j}" for j in range(45))])
    frame.to_csv(tmp_path / "t.csv", index=False)
    page.set_viewport_size({"width": 1400, "height": 800})  # a laptop's, where the page scrolls
    upload(page, address, tmp_path / "t.csv")
    choose(page, "what to predict", "y")
    table, terms = page.get_by_test_id("stDataFrame").first, page.get_by_test_id("stMetricValue")
    expect(terms.last).to_have_text("45")
    table.scroll_into_view_if_needed()
    scroller = table.locator(".dvn-scroller")
    scroller.evaluate("grid => grid.scrollTop = 700")
    settle(page)
    box = table.bounding_box()
    page.mouse.click(box["x"] + 30, box["y"] + 35 * 10.5)
    for key in ("ArrowRight", "Enter"):
        page.wait_for_timeout(400)
        page.keyboard.press(key)
    page.get_by_role("option", name="Left out").click()
    expect(terms.last).to_have_text("44")
    settle(page)
    assert scroller.evaluate("grid => grid.scrollTop") == 700
    assert abs(table.bounding_box()["y"] - box["y"]) < 35
