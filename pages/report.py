import sys
from collections.abc import Callable
from dataclasses import replace
from functools import partial
from typing import Any

import streamlit as st

from penreg_core.analysis.report_contents import gather
from penreg_core.analysis.settings import Final
from penreg_core.report.documents.document import to_html
from penreg_core.report.documents.manuscript import manuscript
from penreg_core.report.documents.script import script
from penreg_core.report.documents.word import to_word
from penreg_core.report.tables import tripod
from penreg_core.report.text import methods_text
from penreg_core.report.text.glossary import help_on
from penreg_core.ui import navigation
from penreg_core.ui.components.widgets import (
    file_button,
    in_background,
    kept,
    literal,
    show_table,
    show_tabs,
)
from penreg_core.ui.panels.model_choice import (
    chosen_analysis,
    model_downloads,
    resamples_input,
    validation_key,
)
from penreg_core.ui.panels.second_file import file_in_use
from penreg_core.ui.panels.source_panel import PASTED
from penreg_core.ui.panels.validation_panel import subgroup_choice
from penreg_core.ui.runtime.privacy import served_as

space = navigation.enter()
navigation.heading(
    "Report",
    "Everything that a manuscript needs from this analysis, with methods written from what was "
    "run. It holds no patient's row.",
)
source, design = navigation.require_design(space)
analysis = chosen_analysis(space, source, design)
settings, choices = replace(analysis.settings, final=Final()), analysis.settings.columns
with st.container(horizontal=True, vertical_alignment="bottom", gap="medium"):
    compare = st.checkbox(
        "Compare the methods",
        True,
        help=help_on("Nested cross-validation"),
        **kept("report comparison"),
    )
    validate = st.checkbox(
        "Validate the model",
        True,
        help=help_on("Optimism", "Calibration"),
        **kept("report validation"),
    )
    subgroup = subgroup_choice(analysis) if validate else None
with st.sidebar:
    replicates = resamples_input() * validate

# Whatever other pages have finished for these settings goes in, so no test that was run is hidden.
is_current: dict[str, Callable[[Any], bool]] = {
    "screening": lambda key: key == choices,
    "plain": lambda key: key == (choices, settings.plan.seed),
    "selective": lambda key: key[0] == choices,
    "splitting": lambda key: key[0] == settings,
}
tests = {name: found for name, test in is_current.items() if (found := space.finished(name, test))}
upload = space.other_files.get("external")
other = upload.source if upload and not upload.error else None
compared = compare and space.finished("compare", lambda key: key == settings)
checked = space.finished("validation", lambda key: key == (validation_key(analysis), replicates))
gathered = in_background(
    "report",
    (analysis.settings, compare, replicates, subgroup, other),
    "Gathering the results",
    lambda progress: gather(
        analysis,
        compared[0] if compared else compare,
        checked or replicates,
        subgroup,
        other,
        progress,
    ),
)
if gathered is None:
    st.stop()
findings = replace(gathered, **tests)

for omission in findings.omissions:
    st.warning(literal(omission))
if any(
    name in space.jobs and not space.jobs[name].error for name in is_current.keys() - tests.keys()
):
    st.warning(
        "Some tests on the Inference page are unfinished, or were run with other settings, and are "
        "left out. Open them there again to include them."
    )
with st.container(horizontal=True):
    file_button("Report as HTML", lambda: to_html(manuscript(findings)), "report.html", "primary")
    file_button("Report for Word", lambda: to_word(manuscript(findings)), "report.docx", "primary")
    model_downloads(findings.model)
st.caption("Tests that you ran on the Inference page are included too.")
if other:
    file_in_use(space, "external", f"So is the external validation on {other.title}.")


def methods() -> None:
    for topic, _, text in methods_text.methods(findings):
        st.markdown(f"**{topic}.** {literal(text)}")


def checklist() -> None:
    show_table(tripod.tripod_frame(findings), "tripod_ai")
    st.markdown(tripod.NOTE)


def code() -> None:
    text = script(findings, compare, replicates, other)
    file_button("Download the script", text.encode, "analysis.py")
    if space.upload and space.upload.name == PASTED:
        about = "The script reads them from this file, saved beside it."
        file_button(
            "Download the pasted cells", partial(bytes, space.upload.content), PASTED, about=about
        )
    if not served_as():
        st.markdown("Save it beside the data file, and run it in a terminal there:")
        st.code(f'"{sys.executable}" analysis.py', None)
    st.code(text, "python")


show_tabs({"Methods text": methods, "TRIPOD+AI": checklist, "Show the code": code}, "report tab")
navigation.footer(source)
