"""An analysis as a Python script. Users' text enters it only through `repr`."""

import ast
import builtins
import re
import textwrap

from penreg_core.analysis.equation_building import versions
from penreg_core.analysis.report_contents import Findings
from penreg_core.analysis.sources import Source
from penreg_core.report.text.prediction import settings_text

_BODY = """
HERE = Path(__file__).parent
source = {source}
settings = {settings}

if __name__ == "__main__":
    analysis = analyse(source, settings)
    model = finish(analysis)
    print(*equation(model), sep="\\n")
    if len(sys.argv) > 1:
        options = ReadOptions(percent_as_fraction=model.percent_as_fraction)
        scored = score(model, open_file(sys.argv[1], options).table)
        print(scored.prediction.value.tolist(), *scored.notes, sep="\\n")
        sys.exit()
    save_model(model, HERE / "penreg_model.json")
    findings = gather(
        analysis, compare={compare!r}, validate={validate!r}, subgroup={subgroup!r}{external}
    )
{extras}    write_report(findings, HERE / "penreg_report.html")
"""
_HEAD = '''"""Reproduces an analysis made with PenReg {version}{synthetic}.

{where}Run it with the Python that PenReg is installed in: after `python run.py`, that is
.venv/bin/python in PenReg's folder (on Windows, .venv/Scripts/python).
It writes penreg_model.json and penreg_report.html beside itself.
Given the name of a file of new patients, it prints their predictions instead.
"""

import sys
{replace}from pathlib import Path

from penreg_core import (
{imports}
)

sys.stdout.reconfigure(encoding="utf-8")
'''


def script(findings: Findings, compare: bool, replicates: int, other: Source | None = None) -> str:
    """`other` is the file of the external validation."""
    source = findings.analysis.source
    is_file, extras = source.opening.startswith("open_file"), _extras(findings)
    subgroup = findings.subgroups and findings.subgroups.column
    added = "".join(
        f"    findings = replace(findings, {name}={code})\n" for name, code in extras.items()
    )
    settings = settings_text(findings.analysis.settings).replace("\n", "\n" + " " * 11)
    body = _BODY.format(
        source=_beside(source),
        settings=settings,
        compare=compare,
        validate=replicates,
        subgroup=subgroup,
        external=f", external={_beside(other)}" if other else "",
        extras=added,
    )
    calls = (node.func for node in ast.walk(ast.parse(body)) if isinstance(node, ast.Call))
    called = {each.id for each in calls if isinstance(each, ast.Name)} - {
        *dir(builtins),
        "replace",
        "Path",
    }
    return (
        _HEAD.format(
            version=versions()["PenReg"],
            synthetic=", on synthetic data" if source.is_synthetic else "",
            where=f"Save it beside the data file{'s' if other else ''}.\n"
            if is_file or other
            else "",
            replace="from dataclasses import replace\n" if extras else "",
            imports=textwrap.indent(textwrap.fill(", ".join(sorted(called)), 90), "    "),
        )
        + body
    )


def _beside(source: Source) -> str:
    return re.sub(r"^open_file\(", "open_file(HERE / ", source.opening)


def _extras(findings: Findings) -> dict[str, str]:
    """The code for each further part of the findings."""
    calls = {}
    if findings.screening:
        calls["screening"] = "run_screening(analysis.design)"
    if findings.plain:
        calls["plain"] = "run_plain_model(analysis.design, settings.plan.seed)"
    if found := findings.selective:
        strength = found.strength if found.is_strength_given else None
        noise_sd = found.noise.sd if found.noise.source == "given" else None
        calls["selective"] = f"run_selective(analysis.design, {strength!r}, {noise_sd!r})"
    if findings.splitting:
        calls["splitting"] = (
            f"run_splitting(analysis.design, settings, {findings.splitting.penalty!r})"
        )
    return calls
