"""The wheel and a git URL each install into a clean environment, and work from any folder."""

import json
import os
import re
import shutil
import subprocess
import sys
import zipfile
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from playwright.sync_api import expect
from support import INPUTS, ROOT


def installed(requirement, home):
    """The `penreg` command of a new environment, after it has fitted a model."""
    readme = re.search(r"uv tool install .*(?= \.\n)", (ROOT / "README.md").read_text("utf-8"))
    places = {"UV_TOOL_DIR": str(home / "tools"), "UV_TOOL_BIN_DIR": str(home / "bin")}
    install = [sys.executable, "-m", *readme[0].split(), "-q", requirement]
    subprocess.run(install, check=True, env=os.environ | places)
    command = shutil.which("penreg", path=home / "bin")
    fit = [command, "fit", INPUTS / "clean.csv", "--outcome", "barthel_12w", "--penalty", "ridge"]
    found = subprocess.run([*fit, "--json"], cwd=home, capture_output=True, check=True)
    assert json.loads(found.stdout)["n"] == 60 and b"Preparing the solvers" in found.stderr
    return command


def test_clean_installs(page, serve, tmp_path):
    project = tmp_path / "project"
    shutil.copytree(ROOT, project, ignore=shutil.ignore_patterns(".venv", ".uv", ".git", "*cache*"))
    (project / "data" / "patients.csv").write_text("must not be packed")
    build = [sys.executable, "-m", "hatchling", "build", "-t", "wheel", "-d", tmp_path]
    author = ["-c", "user.name=PenReg", "-c", "user.email=penreg@example.invalid"]
    for command in (
        build,
        ["git", "init"],
        ["git", "add", "."],
        ["git", *author, "commit", "-m", "All"],
    ):
        subprocess.run(command, cwd=project, check=True, capture_output=True)
    wheel = next(tmp_path.glob("*.whl"))
    with zipfile.ZipFile(wheel) as archive:
        data = {Path(name).stem for name in archive.namelist() if "/data/" in name}
    assert data == {"README", "longley", "stroke_ist", "stroke_soop", "stroke_synthetic"}

    with ThreadPoolExecutor() as pool:
        homes = tmp_path / "from_wheel", tmp_path / "from_git"
        command, _ = pool.map(installed, (wheel, f"git+{project.as_uri()}"), homes)
    with serve([command, "--no-browser", "--port"], tmp_path / "log", tmp_path) as address:
        page.goto(f"{address}/collinearity")
        page.get_by_role("button", name="Load the stroke example").click()
        expect(page.get_by_text("What depends on what")).to_be_visible()
