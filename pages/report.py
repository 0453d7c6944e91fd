import sys
from functools import partial

import streamlit as st

from penreg_core.analysis.report_contents import carry_out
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
    resamples_input()
plan = space.revise(compare=compare, validate=validate, subgroup=subgroup)

upload = space.other_files.get("external")
other = upload.source if upload and not upload.error else None
gathered = in_background(
    "report",
    (plan.inputs("report"), other),
    "Gathering the results",
    partial(carry_out, plan, analysis, other, finished=partial(space.finished, plan=plan)),
)
if gathered is None:
    st.stop()
findings = gathered

for omission in findings.omissions:
    st.warning(literal(omission))
with st.container(horizontal=True):
    file_button("Report as HTML", lambda: to_html(manuscript(findings)), "report.html", "primary")
    file_button("Report for Word", lambda: to_word(manuscript(findings)), "report.docx", "primary")
    model_downloads(findings.model)
st.caption("Every test that you ran on the Inference page is included, at these settings.")
if other:
    file_in_use(space, "external", f"So is the external validation on {other.title}.")


def methods() -> None:
    for topic, _, text in methods_text.methods(findings):
        st.markdown(f"**{topic}.** {literal(text)}")


def checklist() -> None:
    show_table(tripod.tripod_frame(findings), "tripod_ai")
    st.markdown(tripod.NOTE)


def code() -> None:
    text = script(findings, other)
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
