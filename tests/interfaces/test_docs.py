"""The manual's examples run."""

import re
import shlex

import pytest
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


@pytest.mark.parametrize("command", "".join(blocks("sh")).splitlines())
def test_commands(command, monkeypatch):
    monkeypatch.chdir(ROOT)
    assert main(shlex.split(command)[1:]) == 0
