"""Reloading, forgetting, and many people on one server."""

import os

import numpy as np
import pandas as pd
from playwright.sync_api import expect
from steps import choose, go, press, settle, type_into, upload
from support import INPUTS

CLASS_SIZE = int(os.environ.get("PENREG_CLASS_SIZE", 3))
OUTAGE = int(os.environ.get("PENREG_OUTAGE", 3))  # seconds
STORED = "sessionStorage.getItem('penreg')"


def test_a_reload_keeps_everything_until_it_is_forgotten(page, address):
    upload(page, address, INPUTS / "clean.csv")
    choose(page, "what to predict", "barthel_12w")
    go(page, "Compare")
    type_into(page, "σ grid", "1.5")
    verdict, key = page.locator(".st-key-verdict").inner_text(), page.evaluate(STORED)

    page.reload()
    expect(page.locator(".st-key-verdict")).to_have_text(verdict, use_inner_text=True)
    expect(page.get_by_role("textbox", name="σ grid")).to_have_value("1.5")
    assert page.url == f"{address}/compare" and page.evaluate(STORED) == key
    assert not any(key in cookie["value"] for cookie in page.context.cookies())

    copy = page.context.new_page()  # as "Duplicate tab" makes it
    copy.add_init_script(f"sessionStorage.penreg ??= '{key}'")
    copy.goto(page.url)
    copy.wait_for_function(f"{STORED} !== '{key}'")
    expect(copy.get_by_text("There are no data yet")).to_be_visible()
    copy.close()

    press(page, "Forget my data")
    page.evaluate(f"sessionStorage.penreg = '{key}'")
    page.goto(f"{address}/compare")
    page.wait_for_function(f"{STORED} !== '{key}'")
    settle(page)
    expect(page.get_by_text("There are no data yet")).to_be_visible()


def test_a_closed_tabs_work_is_offered_again_and_a_loss_is_announced(page, address):
    upload(first := page.context.new_page(), address, INPUTS / "clean.csv")
    choose(first, "what to predict", "barthel_12w")
    first.close()
    page.goto(f"{address}/data")
    press(page, "Take it up")
    expect(page.get_by_text("The outcome, 'barthel_12w', is a number")).to_be_visible()

    page.evaluate("sessionStorage.penreg = 'from before a restart'")
    page.reload()
    expect(page.get_by_text("that this tab held are gone")).to_be_visible()


def test_a_class_fits_at_once_beside_a_long_study(page, browser, address, tmp_path):
    """PENREG_CLASS_SIZE=30 runs a full class."""
    tabs = []
    for number in range(CLASS_SIZE):
        X = np.random.default_rng(number).standard_normal((100 + number, 6))
        frame = pd.DataFrame(X[:, 1:]).add_prefix(f"pupil{number}_").assign(y=X[:, :3].sum(axis=1))
        frame.iloc[:, ::-1].to_csv(tmp_path / f"pupil{number}_data.csv", index=False)
        tabs.append(tab := browser.new_context().new_page())
        tab.set_default_timeout(180_000)
        tab.goto(f"{address}/data")
        tab.locator("input[type=file]").set_input_files(tmp_path / f"pupil{number}_data.csv")
        choose(tab, "what to predict", "y")
    buttons = [tab.get_by_role("button", name="Fit the models") for tab in tabs]
    for button in buttons:
        button.wait_for()

    page.goto(f"{address}/study?replicates=10000&n_features=200")
    page.get_by_role("button", name="Run the study").click()
    expect(page.get_by_test_id("stProgress")).to_be_visible()

    for button in buttons:
        button.dispatch_event("click")
    for number, tab in enumerate(tabs):
        expect(tab.locator(".explorer")).to_contain_text(f"pupil{number}_0")
        text = tab.locator("body").inner_text() + tab.locator(".explorer").inner_text()
        assert text.count("pupil") == text.count(f"pupil{number}_") and "went wrong" not in text
    for tab in tabs:
        tab.context.close()
    expect(page.get_by_test_id("stProgress")).to_be_visible()  # the study was running all along
    page.get_by_role("button", name="Cancel").click()
    expect(page.get_by_text("Cancelled.")).to_be_visible()


def test_work_outlasts_a_lost_connection(page, address):
    """PENREG_OUTAGE=150 outlasts the two minutes after which Streamlit drops a session."""
    page.add_init_script(
        """window.WebSocket = class extends WebSocket {
            constructor(...given) { super(...given); window.lastSocket = this; }
        }"""
    )
    upload(page, address, INPUTS / "clean.csv")
    choose(page, "what to predict", "barthel_12w")
    go(page, "Compare")
    type_into(page, "σ grid", "1.5")
    verdict, app = page.locator(".st-key-verdict").inner_text(), page.get_by_test_id("stApp")

    page.context.set_offline(True)
    page.evaluate("lastSocket.close()")  # going offline leaves an open socket as it is
    page.wait_for_timeout(1000 * OUTAGE)
    expect(app).not_to_have_attribute("data-test-connection-state", "CONNECTED")
    page.context.set_offline(False)
    expect(app).to_have_attribute("data-test-connection-state", "CONNECTED", timeout=120_000)

    go(page, "Fit")
    expect(page.get_by_role("textbox", name="σ grid")).to_have_value("1.5")
    go(page, "Compare")
    expect(page.locator(".st-key-verdict")).to_have_text(verdict, use_inner_text=True)
