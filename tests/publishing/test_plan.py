"""One value describes an analysis, and says what each of its steps depends on."""

import subprocess
import sys
from dataclasses import replace

import pytest

from penreg_core import (
    Final,
    Inferences,
    InputError,
    Lasso,
    Plan,
    Ridge,
    Settings,
    analyse,
    carry_out,
    open_example,
)
from penreg_core.analysis.inference import TESTS
from penreg_core.report.documents.script import script

SOURCE = open_example("longley")
SETTINGS = Settings(SOURCE.default_choices("employed"), (Ridge(), Lasso()))
STEPS = ["fit", "compare", "bootstrap", *TESTS, "model", "validation", "subgroups", "report"]


@pytest.mark.parametrize(
    ("changes", "stale"),
    [
        ({"rule": "1se"}, "compare bootstrap splitting model validation subgroups report"),
        ({"outer_folds": 4}, "compare model validation subgroups report"),
        ({"final": Final(outcome_range=(0, 1e6))}, "model report"),
        ({"final": Final("lasso")}, "model validation subgroups report"),
        ({"columns": replace(SETTINGS.columns, missing="drop")}, " ".join(STEPS)),
    ],
)
def test_a_change_outdates_the_steps_that_it_bears_on(changes, stale):
    before, after = Plan(SETTINGS), Plan(replace(SETTINGS, **changes))
    assert [step for step in STEPS if before.inputs(step) != after.inputs(step)] == stale.split()


def test_the_findings_and_the_script_follow_the_plan(tmp_path):
    asked = Inferences(screening=True, selective=True, noise_sd=300.0, splitting=True)
    plan = Plan(SETTINGS, compare=False, replicates=20, inferences=asked)
    analysis = analyse(SOURCE, SETTINGS)
    findings = carry_out(plan, analysis)
    assert findings.screening and findings.selective.noise.sd == 300.0
    assert not (findings.plain or findings.comparison)
    assert len(findings.validation.stability.coef) == 20
    assert "Sample splitting needs 20 patients" in findings.omissions[0]

    (tmp_path / "analysis.py").write_text(script(findings), "utf-8")
    subprocess.run([sys.executable, tmp_path / "analysis.py"], check=True, capture_output=True)
    assert "tested by itself" in (tmp_path / "penreg_report.html").read_text("utf-8")
    with pytest.raises(InputError, match="other settings"):
        carry_out(Plan(replace(SETTINGS, rule="1se")), analysis)
