"""An analysis as a Python script. Users' text enters it only through `repr`."""

import re
import textwrap

import penreg_core
from penreg_core.analysis.findings import Findings
from penreg_core.analysis.finishing import versions
from penreg_core.analysis.sources import Source
from penreg_core.report.prediction import settings_text
from penreg_core.simulation.scenario import Scenario
from penreg_core.tables.options import ReadOptions

_BODY = """
source = {source}
settings = {settings}

analysis = analyse(source, settings)
model = finish(analysis)
print(*equation(model), sep="\\n")

if __name__ == "__main__" and len(sys.argv) > 1:
    options = ReadOptions(percent_as_fraction=model.percent_as_fraction)
    scored = score(model, open_file(sys.argv[1], options).table)
    print(scored.prediction.value.tolist(), *scored.notes, sep="\\n")
elif __name__ == "__main__":
    save_model(model, "penreg_model.json")
    findings = gather(analysis, compare={compare!r}, validate={validate!r}, subgroup={subgroup!r})
{extras}    write_report(findings, "penreg_report.html")
"""
_HEAD = '''"""Reproduces an analysis made with PenReg {version}{synthetic}.

Run it{where} to write penreg_model.json and penreg_report.html.
Given the name of a file of new patients, it prints their predictions instead.
"""

import sys
{replace}
from penreg_core import (
{imports}
)
'''


def script(findings: Findings, compare: bool, replicates: int, other: Source | None = None) -> str:
    """`other` is the file of the external validation."""
    source = findings.analysis.source
    is_file, opening, extras = (
        isinstance(source.origin, ReadOptions),
        _opening(source),
        _extras(findings, other),
    )
    subgroup = findings.subgroups and findings.subgroups.column
    added = "".join(
        f"    findings = replace(findings, {name}={code})\n" for name, code in extras.items()
    )
    settings = settings_text(findings.model).replace("\n", "\n" + " " * 11)
    body = _BODY.format(
        source=opening,
        settings=settings,
        compare=compare,
        validate=replicates,
        subgroup=subgroup,
        extras=added,
    )
    called = set(re.findall(r"(\w+)\(", body))
    return (
        _HEAD.format(
            version=versions()["PenReg"],
            synthetic=", on synthetic data" * source.is_synthetic,
            where=" in the folder of the data file" * is_file,
            replace="from dataclasses import replace\n" * bool(extras),
            imports=textwrap.indent(
                textwrap.fill(", ".join(sorted(called & {*penreg_core.__all__})), 90), "    "
            ),
        )
        + body
    )


def _opening(source: Source) -> str:
    if isinstance(source.origin, ReadOptions):
        options = "" if source.origin == ReadOptions() else f", {source.origin!r}"
        return f"open_file({source.title!r}{options})"
    function = "simulated" if isinstance(source.origin, Scenario) else "open_example"
    return f"{function}({source.origin!r})"


def _extras(findings: Findings, other: Source | None) -> dict[str, str]:
    """The code for each further part of the findings."""
    calls = {}
    if findings.external and other:
        table = f"{_opening(other)}.table"
        calls["external"] = f"validate_externally(model, {table}, analysis.design.patient_column)"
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
