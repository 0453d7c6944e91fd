from dataclasses import replace
from typing import Any

import streamlit as st

from penreg_core.analysis.findings import gather
from penreg_core.analysis.settings import Final
from penreg_core.report import methods_text
from penreg_core.report.document import to_html, to_word
from penreg_core.report.manuscript import manuscript
from penreg_core.report.script import script
from penreg_core.ui import navigation
from penreg_core.ui.chosen import chosen_analysis, model_downloads, resamples_input, validation_key
from penreg_core.ui.validation_panel import subgroup_choice
from penreg_core.ui.widgets import KEPT, file_button, in_background, literal, show_table, show_tabs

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
    compare = st.checkbox("Compare the methods", True, key="report comparison", **KEPT)
    validate = st.checkbox("Validate the model", True, key="report validation", **KEPT)
    subgroup = subgroup_choice(analysis) if validate else None
with st.sidebar:
    replicates = resamples_input() * validate

# Whatever other pages have finished for these settings goes in, so no test that was run is hidden.
upload = space.other_files.get("external")
extras: dict[str, Any] = {
    "external": space.finished(
        "external",
        lambda key: upload and upload.source and key == (analysis.settings, upload.source.table),
    ),
    "screening": space.finished("screening", lambda key: key == choices),
    "plain": space.finished("plain", lambda key: key == (choices, settings.plan.seed)),
    "selective": space.finished("selective", lambda key: key[0] == choices),
    "splitting": space.finished("splitting", lambda key: key[0] == settings),
}
extras = {name: found for name, found in extras.items() if found}
compared = compare and space.finished("compare", lambda key: key == settings)
checked = space.finished("validation", lambda key: key == (validation_key(analysis), replicates))
gathered = in_background(
    "report",
    (analysis.settings, compare, replicates, subgroup),
    "Gathering the results",
    lambda progress: gather(
        analysis, compared[0] if compared else compare, checked or replicates, subgroup, progress
    ),
)
if gathered is None:
    st.stop()
findings = replace(gathered, **extras)

for omission in findings.omissions:
    st.warning(literal(omission))
with st.container(horizontal=True):
    file_button("Report as HTML", lambda: to_html(manuscript(findings)), "report.html", "primary")
    file_button("Report for Word", lambda: to_word(manuscript(findings)), "report.docx", "primary")
    model_downloads(findings.model)
st.caption(
    "Tests that you ran on the Inference page, and an external validation, are included too."
)


def methods() -> None:
    for topic, _, text in methods_text.methods(findings):
        st.markdown(f"**{topic}.** {literal(text)}")


def checklist() -> None:
    show_table(methods_text.tripod_frame(findings), "tripod_ai")
    st.markdown(methods_text.TRIPOD_REST)


def code() -> None:
    text = script(findings, compare, replicates, upload.source if upload else None)
    file_button("Download the script", text.encode, "analysis.py")
    st.code(text, "python")


show_tabs({"Methods text": methods, "TRIPOD+AI": checklist, "Show the code": code}, "report tab")
navigation.footer(source)
