import os
import shutil
import signal
import socket
import subprocess
import sys
import time
from contextlib import contextmanager
from pathlib import Path

import pytest
from playwright.sync_api import expect, sync_playwright
from support import ROOT, skip_outside_ci

# The first fit on a new machine compiles the solvers.
PATIENCE = int(os.environ.get("PENREG_BROWSER_PATIENCE", 90)) * 1000
expect.set_options(timeout=PATIENCE)


@pytest.fixture(scope="session")
def browser():
    with sync_playwright() as playwright:
        names = (
            os.environ.get("PENREG_BROWSER", ""),
            "chromium",
            "chromium-browser",
            "google-chrome",
        )
        found = next(filter(None, map(shutil.which, names)), playwright.chromium.executable_path)
        if not Path(found).exists():
            skip_outside_ci("no Chromium was found on PATH or in PENREG_BROWSER")
        quiet = ["--disable-background-networking", "--disable-component-update", "--disable-quic"]
        yield playwright.chromium.launch(executable_path=found, args=quiet)


@contextmanager
def serving(command, log, cwd, **environment):
    """Run a command whose last word takes a port, and yield its address."""
    with socket.create_server(("127.0.0.1", 0)) as probe:
        port = probe.getsockname()[1]
    with log.open("wb") as output:
        process = subprocess.Popen(
            [*command, str(port)],
            cwd=cwd,
            stdout=output,
            stderr=output,
            start_new_session=True,
            env={**os.environ, **environment},
        )
    try:
        while True:
            assert process.poll() is None, log.read_text("utf-8")
            try:
                socket.create_connection(("127.0.0.1", port), timeout=1).close()
                break
            except OSError:
                time.sleep(0.2)
        yield f"http://127.0.0.1:{port}"
    finally:
        if sys.platform == "win32":
            subprocess.call(["taskkill", "/F", "/T", "/PID", str(process.pid)])
        elif process.poll() is None:
            os.killpg(process.pid, signal.SIGKILL)
        process.wait()


@pytest.fixture(scope="session")
def serve():
    return serving


@pytest.fixture(scope="session")
def address(browser, tmp_path_factory):
    """The dashboard, started with the README's command."""
    log = tmp_path_factory.mktemp("server") / "log"
    with serving([sys.executable, "run.py", "--no-browser", "--port"], log, ROOT) as url:
        yield url
    assert "Error" not in log.read_text("utf-8")


@pytest.fixture
def page(browser):
    """A fresh tab, which must stay on this machine and raise no script error."""
    context = browser.new_context(viewport={"width": 1400, "height": 2400})
    context.set_default_timeout(PATIENCE)
    tab, problems = context.new_page(), []

    def note_if_foreign(request):
        if not request.url.startswith(("http://127.0.0.1:", "ws://127.0.0.1:", "blob:", "data:")):
            problems.append(request.url)

    context.on("request", note_if_foreign)
    tab.on("websocket", note_if_foreign)
    tab.on("pageerror", problems.append)
    yield tab
    text = tab.inner_text("body")
    context.close()
    assert problems == []
    assert "went wrong" not in text and "Traceback" not in text
