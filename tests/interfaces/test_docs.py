"""The manual's examples run."""

import re
import shlex
import shutil

from support import ROOT

from penreg_core.cli import main

MANUAL = (ROOT / "docs" / "library.md").read_text("utf-8")


def blocks(language):
    return re.findall(rf"```{language}\n(.*?)```", MANUAL, re.DOTALL)


def test_python_examples(monkeypatch):
    monkeypatch.chdir(ROOT)
    names = {}
    for block in blocks("python"):
        exec(block, names)
    assert names["predictions"].shape == (442,)


def test_commands(monkeypatch, tmp_path):
    shutil.copytree(ROOT / "data", tmp_path / "data")
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path))
    for command in "".join(blocks("sh")).splitlines():
        assert main(shlex.split(command)[1:]) == 0, command
