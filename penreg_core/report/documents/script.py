"""An analysis as a Python script. Users' text enters it only through `repr`."""

import ast
import builtins
import textwrap

from penreg_core.analysis.equation_building import versions
from penreg_core.analysis.report_contents import Findings
from penreg_core.analysis.sources import Source
from penreg_core.report.text.prediction import settings_text

_BODY = """
HERE = Path(__file__).parent
plan = {plan}
source = {source}

if __name__ == "__main__":
    analysis = analyse(source, plan.settings)
    model = finish(analysis)
    print(*equation(model), sep="\\n")
    if len(sys.argv) > 1:
        options = ReadOptions(percent_as_fraction=model.percent_as_fraction)
        scored = score(model, open_file(sys.argv[1], options).table)
        print(scored.prediction.value.tolist(), *scored.notes, sep="\\n")
        sys.exit()
    save_model(model, HERE / "penreg_model.json")
    findings = carry_out(plan, analysis{external})
    write_report(findings, HERE / "penreg_report.html")
"""
_HEAD = '''"""Reproduces an analysis made with PenReg {version}{synthetic}.

{where}Run it with the Python that PenReg is installed in: after `python run.py`, that is
.venv/bin/python in PenReg's folder (on Windows, .venv/Scripts/python).
It writes penreg_model.json and penreg_report.html beside itself.
Given the name of a file of new patients, it prints their predictions instead.
"""

import sys
from pathlib import Path

from penreg_core import (
{imports}
)

sys.stdout.reconfigure(encoding="utf-8")
'''


def script(findings: Findings, other: Source | None = None) -> str:
    """`other` is the file of the external validation."""
    source = findings.analysis.source
    is_file = source.opening.startswith("open_file")
    body = _BODY.format(
        source=_beside(source, "plan.reading"),
        plan=settings_text(findings.plan).replace("\n", "\n" + " " * 7),
        external=f", external={_beside(other, repr(other.options))}" if other else "",
    )
    calls = (node.func for node in ast.walk(ast.parse(body)) if isinstance(node, ast.Call))
    called = {each.id for each in calls if isinstance(each, ast.Name)} - {
        *dir(builtins),
        "Path",
    }
    return (
        _HEAD.format(
            version=versions()["PenReg"],
            synthetic=", on synthetic data" if source.is_synthetic else "",
            where=f"Save it beside the data file{'s' if other else ''}.\n"
            if is_file or other
            else "",
            imports=textwrap.indent(textwrap.fill(", ".join(sorted(called)), 90), "    "),
        )
        + body
    )


def _beside(source: Source, options: str) -> str:
    if (name := source.opening.removeprefix("open_file(")) == source.opening:
        return source.opening
    return f"open_file(HERE / {name[:-1]}, {options})"
