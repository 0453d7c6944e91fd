"""However it is started, the dashboard is private and its deep links work."""

import http.client
import sys
from pathlib import Path

from playwright.sync_api import expect
from steps import press
from support import ROOT

from penreg_core.cli import main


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
    assert_on_loopback_only(address)


def assert_on_loopback_only(address):
    if (sockets := Path("/proc/net/tcp")).exists():
        port = f":{int(address.rpartition(':')[2]):04X}"
        rows = [line.split() for line in sockets.read_text().splitlines()]
        assert {row[1] for row in rows if row[1].endswith(port)} == {f"0100007F{port}"}


def test_streamlit_run_from_another_folder(page, serve, tmp_path):
    command = [sys.executable, "-m", "streamlit", "run", str(ROOT / "app.py"), "--server.port"]
    with serve(command, tmp_path / "log", tmp_path) as address:
        assert_private_and_working(page, address)


def test_serving_others_is_explicit_and_said(page, serve, tmp_path, capsys):
    assert main(["--listen", "127.0.0.2"]) == 2 and "--serve" in capsys.readouterr().err
    command = [sys.executable, "-m", "penreg_core", "--serve", "stats.example", "--port"]
    overruled = {"STREAMLIT_SERVER_ADDRESS": "127.0.0.2"}
    with serve(command, tmp_path / "log", tmp_path, **overruled) as address:
        page.goto(address)
        expect(page.get_by_text("Your data go to the server stats.example")).to_be_visible()
        assert_on_loopback_only(address)
