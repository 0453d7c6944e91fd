"""The dashboard in Chromium, beside a bare Streamlit page that redraws one Plotly chart."""

import argparse
import shutil
import socket
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import numpy as np
import pandas as pd
from playwright.sync_api import Browser, Page, sync_playwright
from workloads import Workload, generate

from penreg_core.cli.launcher import privacy_flags

BARE = """
import numpy as np, pandas as pd, plotly.graph_objects as go, streamlit as st
seed = st.sidebar.number_input("Seed", 0)
y = pd.Series(np.random.default_rng(seed).standard_normal(100)).cumsum()
st.plotly_chart(go.Figure(go.Scatter(y=y)), key="chart")
"""
_REMEMBER = """() => {
    window.shown = () => JSON.stringify(document.querySelector(".js-plotly-plot")?.data ?? null);
    window.before = shown();
}"""
_CHANGES = 9


@contextmanager
def served(command: list[str]) -> Iterator[str]:
    with socket.create_server(("127.0.0.1", 0)) as probe:
        port = probe.getsockname()[1]
    process = subprocess.Popen(
        [sys.executable, "-m", *command, str(port)], stdout=subprocess.DEVNULL
    )
    try:
        while True:
            try:
                socket.create_connection(("127.0.0.1", port)).close()
                break
            except OSError:
                time.sleep(0.01)
        yield f"http://127.0.0.1:{port}"
    finally:
        process.terminate()
        process.wait()


def new_tab(browser: Browser) -> Page:
    page = browser.new_context(viewport={"width": 1400, "height": 900}).new_page()
    page.set_default_timeout(120_000)
    return page


def redraw(page: Page) -> float:
    """The median time from typing a new seed to the changed chart, which on Fit is its last."""
    times, box = [], page.get_by_role("spinbutton", name="Seed")
    for seed in range(1, _CHANGES + 1):
        page.wait_for_timeout(1500)
        box.fill(str(seed))
        page.evaluate(_REMEMBER)
        started = time.perf_counter()
        box.press("Enter")
        page.wait_for_function("() => ![before, 'null'].includes(shown())", polling=10)
        times.append(time.perf_counter() - started)
    return float(np.median(times))


def main(args: argparse.Namespace) -> None:
    with tempfile.TemporaryDirectory() as folder, sync_playwright() as playwright:
        browser = playwright.chromium.launch(
            executable_path=shutil.which("chromium"), args=["--disable-background-networking"]
        )
        (script := Path(folder, "bare.py")).write_text(BARE)
        bare = ["streamlit", "run", str(script), *privacy_flags(), "--server.port"]
        ours = ["penreg_core", "--no-browser", "--port"]

        def launch(command: list[str]) -> float:
            page, started = new_tab(browser), time.perf_counter()
            with served(command) as address:
                page.goto(address)
                if command is ours:
                    page.get_by_role("button", name="See a worked stroke example").click()
                page.locator(".explorer .band" if command is ours else ".main-svg").first.wait_for()
                took = time.perf_counter() - started
                page.close()
            return took

        ours_launch, bare_launch = (min(launch(each) for _ in range(3)) for each in (ours, bare))
        rows = {"Launch to the example's first chart": (ours_launch, bare_launch)}
        floors = []
        for collects in ("true", "false"):  # Streamlit's default, and PenReg's setting
            with served([*bare[:-1], f"--runner.postScriptGC={collects}", bare[-1]]) as address:
                (page := new_tab(browser)).goto(address)
                floors.append(redraw(page))
        with served(ours) as address:
            for workload in (Workload(495, 15, 0.6), Workload(71, 4088, 0.5)):
                X, y = generate(workload, args.seed)
                pd.DataFrame(X).add_prefix("gene").assign(y=y).iloc[:, ::-1].to_csv(
                    file := Path(folder, "data.csv"), index=False
                )
                (page := new_tab(browser)).goto(f"{address}/data")
                page.locator("input[type=file]").set_input_files(file)
                page.get_by_role("combobox", name="what to predict").click()
                page.get_by_role("option", name="y", exact=True).click()
                page.get_by_role("button", name="Fit the models").click()
                page.locator(".main-svg").first.wait_for()
                page.get_by_test_id("stSidebar").get_by_text("Cross-validation", exact=True).click()
                rows[f"A new seed on Fit, {len(X)} × {X.shape[1]:,}"] = (redraw(page), floors[0])
    print("| In Chromium | PenReg, s | Bare page, s | Ratio |\n|---|---|---|---|")
    for name, (took, least) in rows.items():
        print(f"| {name} | {took:.2f} | {least:.2f} | {took / least:.1f} |")
    print(f"Without a garbage collection after each run, the bare page takes {floors[1]:.2f} s.")
