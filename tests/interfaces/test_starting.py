"""The README's first command, from any Python; and an install that cannot be written to."""

import json
import os
import shutil
import subprocess
import sys

import pytest
from support import INPUTS, ROOT

FIT = ["fit", INPUTS / "clean.csv", "--outcome=barthel_12w", "--penalty=ridge", "--json"]
VERSION = (ROOT / ".python-version").read_text().strip()


@pytest.fixture
def clone(tmp_path):
    unwanted = shutil.ignore_patterns(".venv", ".uv", ".git", "*cache*", "tests", "docs")
    return shutil.copytree(ROOT, tmp_path / "clone", ignore=unwanted)


def run(*command, **options):
    return subprocess.run(command, capture_output=True, text=True, **options)


def another_python():
    """The newest that is installed here, if it is not ours."""
    listing = "python", "list", "--only-installed", "--output-format=json"
    found = json.loads(run(sys.executable, "-m", "uv", *listing).stdout)
    others = [each["path"] for each in found if not each["version"].startswith(f"{VERSION}.")]
    if not others:
        pytest.skip(f"no Python but {VERSION} is installed")
    return others[0]


def test_another_python_starts_it_and_its_environment_is_rebuilt(clone):
    other = another_python()
    first = run(other, clone / "run.py", "--version")
    assert first.returncode == 0 and "Installing" in first.stderr, first.stderr
    assert "Installing" not in run(other, clone / "run.py", "--version").stderr

    stamp = (clone / ".venv" / "installed").read_bytes()
    run(other, "-m", "venv", "--clear", "--without-pip", clone / ".venv", check=True)
    (clone / ".venv" / "installed").write_bytes(stamp)
    again = run(other, clone / "run.py", *FIT)
    assert json.loads(again.stdout)["n"] == 60 and "Installing" in again.stderr
    # The solvers were compiled then, so no kind of outcome waits for that.
    trial = [
        "fit",
        ROOT / "data" / "stroke_ist.csv",
        "--accept",
        "--folds=3",
        "--predictors=age,subtype",
    ]
    for outcome in (
        "--outcome=died",
        "--outcome=days --status=died",
        "--outcome=days --family=poisson",
    ):
        found = run(other, clone / "run.py", *trial, *outcome.split())
        assert found.returncode == 0 and "Preparing" not in again.stderr + found.stderr, (
            found.stderr
        )


def test_a_python_that_cannot_be_had_is_named(clone):
    (clone / ".python-version").write_text("3.99\n")
    offline = os.environ | {"UV_PYTHON_DOWNLOADS": "never"}
    refused = run(sys.executable, clone / "run.py", env=offline)
    assert refused.returncode == 1 and "Install Python 3.99" in refused.stderr
    assert "Traceback" not in refused.stderr


def test_it_fits_with_nowhere_to_keep_compiled_code(clone, tmp_path):
    # A file where each cache folder would go stops even the superuser.
    (blocked := tmp_path / "blocked").touch()
    for package in clone.glob("penreg_core/**/__init__.py"):
        package.with_name("__pycache__").touch()
    homeless = dict.fromkeys(("HOME", "XDG_CACHE_HOME", "NUMBA_CACHE_DIR"), str(blocked))
    found = run(sys.executable, "-m", "penreg_core", *FIT, cwd=clone, env=os.environ | homeless)
    assert json.loads(found.stdout)["n"] == 60
    assert "NUMBA_CACHE_DIR" in found.stderr and "Traceback" not in found.stderr
