"""However it is started, the dashboard is private and its deep links work."""

import http.client
import shutil
import subprocess
import sys
import zipfile
from pathlib import Path

from playwright.sync_api import expect
from steps import press
from support import ROOT


def fetch(address, **headers):
    connection = http.client.HTTPConnection(address.removeprefix("http://"))
    connection.request("GET", "/", headers=headers)
    return connection.getresponse()


def assert_private_and_working(page, address):
    page.goto(f"{address}/fit")  # a deep link, on a server that has shown no page yet
    expect(page.get_by_test_id("stTopNavLink").filter(has_text="Compare").last).to_be_visible()
    press(page, "Load the stroke example")
    expect(page.locator(".explorer .band")).to_be_visible()

    assert "default-src 'self'" in fetch(address).headers["Content-Security-Policy"]
    assert fetch(address, Origin="http://other.invalid").status == 403
    if (sockets := Path("/proc/net/tcp")).exists():
        port = f":{int(address.rpartition(':')[2]):04X}"
        rows = [line.split() for line in sockets.read_text().splitlines()]
        assert {row[1] for row in rows if row[1].endswith(port)} == {f"0100007F{port}"}


def test_streamlit_run_from_another_folder(page, serve, tmp_path):
    command = [sys.executable, "-m", "streamlit", "run", str(ROOT / "app.py"), "--server.port"]
    with serve(command, tmp_path / "log", tmp_path) as address:
        assert_private_and_working(page, address)


def test_the_wheel_holds_only_listed_data_and_starts_from_any_folder(page, serve, tmp_path):
    project = tmp_path / "project"
    shutil.copytree(ROOT, project, ignore=shutil.ignore_patterns(".venv", ".git", "*cache*"))
    (project / "data" / "patients.csv").write_text("must not be packed")
    build = [sys.executable, "-m", "hatchling", "build", "-t", "wheel", "-d", str(tmp_path)]
    subprocess.run(build, cwd=project, check=True, capture_output=True)
    with zipfile.ZipFile(next(tmp_path.glob("*.whl"))) as wheel:
        data = {Path(name).name for name in wheel.namelist() if "/data/" in name}
        wheel.extractall(tmp_path / "site")
    assert data == {
        "README.md",
        "longley.csv",
        "stroke_ist.csv",
        "stroke_soop.csv",
        "stroke_synthetic.csv",
    }

    command = [sys.executable, "-m", "penreg_core", "--no-browser", "--port"]
    overruled = {"STREAMLIT_SERVER_ADDRESS": "127.0.0.2", "PYTHONPATH": str(tmp_path / "site")}
    with serve(command, tmp_path / "log", tmp_path, **overruled) as address:
        assert_private_and_working(page, address)
    assert list((tmp_path / "site").rglob("*.nbi")), "the unpacked wheel was not what ran"
