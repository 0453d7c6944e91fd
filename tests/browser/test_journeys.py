"""The product as its users meet it, in Chromium."""

import io
import re

import pandas as pd
import pytest
from playwright.sync_api import expect
from steps import FIVE, chart, choose, go, press, settle, type_into, upload
from support import INPUTS, shared

from penreg_core import Huber, cross_validate


def downloaded(page):
    with page.expect_download() as waiting:
        page.get_by_role("button", name="CSV").first.click()
    return pd.read_csv(io.BytesIO(waiting.value.path().read_bytes()))


def see_the_main_job(page, n_terms):
    go(page, "Fit")
    settle(page)
    for name in FIVE:
        pill = page.get_by_test_id("stSidebar").get_by_role("button", name=name, exact=True)
        expect(pill).to_have_attribute("aria-pressed", "true")
    type_into(page, "σ grid", "0.1, 1, 1.5")
    for name in reversed(FIVE):
        press(page, name)
        expect(page.locator(".explorer .path")).to_have_count(n_terms)
        expect(page.locator(".explorer .band")).to_be_visible()
    expect(page.locator(".hm").first).to_be_visible()
    expect(page.locator(".ytick", has_text="1.5").first).to_be_visible()
    table = downloaded(page)

    go(page, "Collinearity")
    expect(chart(page, "Condition")).to_be_visible()
    expect(page.get_by_text("The largest condition index is")).to_be_visible()
    go(page, "Compare")
    expect(page.locator(".st-key-verdict h3")).to_contain_text("clear")
    expect(page.get_by_text("Read as 0.1, 1 and 1.5.")).to_be_visible()
    expect(chart(page, "Each-method-against-Huber")).to_be_visible()
    return table


def test_from_an_upload_to_the_verdict(page, address):
    path = shared("datasets/prostate.csv")
    upload(page, address, path)
    choose(page, "what to predict", "lpsa")
    page.get_by_role("button", name="Remove train").click()
    expect(page.get_by_text("Columns left out (by choice)")).to_be_visible()
    table = see_the_main_job(page, 8)

    frame = pd.read_csv(path)
    cv = cross_validate(frame.iloc[:, :8], frame.lpsa, Huber([0.1, 1, 1.5]))
    assert table.Coefficient[1:].tolist() == pytest.approx(cv.path.coef[cv.index_min])


def test_from_a_simulation_to_the_verdict(page, address):
    page.goto(address)
    press(page, "Simulate data")
    type_into(page, "Predictors (p)", "12")
    press(page, "Generate synthetic data")
    table = see_the_main_job(page, 12)
    assert set(table.Data) == {"synthetic"}
    assert table["True (synthetic)"].abs().max() == 3
    expect(page.get_by_text("Verdict on these synthetic data")).to_be_visible()


def test_the_example_is_one_click_away_and_its_cursor_needs_no_server(page, address):
    sent = []
    page.on("websocket", lambda socket: socket.on("framesent", lambda frame: sent.append(frame)))
    page.goto(address)
    press(page, "See a worked stroke example")
    readout, listing = page.locator(".explorer .lambda"), page.locator(".explorer ul")
    expect(listing).to_contain_text("nihss")
    before, coefficients, n_sent = readout.inner_text(), listing.inner_text(), len(sent)

    box = page.get_by_role("img", name="Coefficient paths").bounding_box()
    page.mouse.move(box["x"] + 300, box["y"] + 100)
    page.mouse.down()
    page.mouse.move(box["x"] + 150, box["y"] + 100, steps=10)
    page.mouse.up()
    settle(page)
    assert readout.inner_text() != before and listing.inner_text() != coefficients
    assert len({each.get_attribute("transform") for each in page.locator(".cursor").all()}) == 1
    assert len(sent) == n_sent > 0

    dragged = readout.inner_text()
    press(page, "Use this λ for the tables below")
    expect(page.get_by_text("Your own λ =")).to_be_visible()
    expect(readout).to_have_text(dragged)
    press(page, "Check with CVXPY")
    expect(page.get_by_text("CVXPY agrees")).to_be_visible()


def test_long_work_survives_a_touch_and_can_be_cancelled(page, address):
    page.goto(address)
    press(page, "Simulate data")
    type_into(page, "Predictors (p)", "3000")
    press(page, "Generate synthetic data")
    go(page, "Compare")
    bar = page.get_by_test_id("stProgress")
    expect(bar).to_contain_text(re.compile(r"… ([3-9]|\d\d)%"))
    go(page, "Data")
    go(page, "Compare")
    assert int(bar.inner_text().split("…")[1].split("%")[0]) >= 3
    press(page, "Cancel")
    expect(page.get_by_role("button", name="Run again")).to_be_visible()
    expect(page.locator(".st-key-verdict")).to_have_count(0)


def test_questions_and_the_table_of_columns(page, address):
    upload(page, address, INPUTS / "missing_codes.csv")
    choose(page, "what to predict", "barthel_12w")
    expect(page.get_by_role("button", name="Fit the models")).to_have_count(0)
    press(page, "It means missing")
    press(page, "Take the highlighted answer to every question")
    expect(page.get_by_test_id("stMetricValue")).to_have_text(["60", "1", "59", "7"])

    upload(page, address, INPUTS / "numeric_codes.csv")
    choose(page, "what to predict", "barthel_12w")
    grid = page.get_by_test_id("stDataFrame").first.bounding_box()
    page.mouse.click(grid["x"] + 30, grid["y"] + 35 * 3.5)  # the name in subtype's row
    for key in ("ArrowRight", "Enter"):
        page.wait_for_timeout(400)
        page.keyboard.press(key)
    page.get_by_role("option", name="Category").click()
    expect(page.get_by_test_id("stMetricValue")).to_have_text(["60", "0", "60", "7"])

    page.get_by_role("button", name="Remove subtype").click()
    expect(page.get_by_test_id("stMetricValue").last).to_have_text("4")
    choose(page, "Predictors", "subtype")
    expect(page.get_by_test_id("stMetricValue").last).to_have_text("7")  # still a category


def test_pasted_cells(page, address):
    page.goto(f"{address}/data")
    press(page, "Paste cells")
    page.locator("textarea").fill((INPUTS / "decimal_comma.csv").read_text().replace(";", "\t"))
    press(page, "Use these cells")
    expect(page.get_by_text("tab-separated, decimal comma")).to_be_visible()


def test_names_stay_literal(page, address, tmp_path):
    names = [
        "![x](http://127.0.0.1:9/a.png)",
        "dose*age*sex",
        "<b>B</b>",
        "=1+$a$",
        ":red[r] :smile:",
        "www.a.test ->",
    ]
    frame = pd.read_csv(INPUTS / "clean.csv").assign(
        sex=lambda f: f.age % 7, subtype=lambda f: f.age
    )
    frame.set_axis(names, axis=1).to_csv(tmp_path / "_names_.csv", index=False)
    upload(page, address, tmp_path / "_names_.csv")
    choose(page, "what to predict", names[-1])
    go(page, "Fit")
    expect(page.locator(".explorer .name")).to_have_count(5)
    assert sorted(page.locator(".explorer .name").all_inner_texts()) == sorted(names[:-1])
    assert "'=1+$a$" in downloaded(page).Term.tolist()
    go(page, "Collinearity")
    settle(page)
    text = page.get_by_test_id("stMain").inner_text().replace("\u2060", "")
    assert f"{names[0]} and <b>B</b> determine one another" in text
    assert f"_names_.csv · predicting {names[-1]}" in text
    assert set(names[:-1]) <= set(page.locator(".ytick text").all_text_contents())
    expect(
        page.get_by_test_id("stMain").locator("img, a[href*='a.test'], a[href*=':9/']")
    ).to_have_count(0)
