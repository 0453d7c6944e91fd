import streamlit as st

from penreg_core.report.text import validation as words
from penreg_core.ui import navigation
from penreg_core.ui.components.widgets import show_tabs, show_verdict
from penreg_core.ui.panels import validation_panel
from penreg_core.ui.panels.model_choice import chosen_analysis, resamples_input

space = navigation.enter()
navigation.heading(
    "Validate",
    "How well will it do on new patients? A model always looks better on its own rows, so the "
    "whole recipe is repeated on resamples and judged on the patients left out.",
)
source, design = navigation.require_design(space)
analysis = chosen_analysis(space, source, design)
with st.sidebar:
    resamples_input()
with st.container():
    checked = validation_panel.validated(analysis, early=True)
if checked is None:
    st.stop()

show_verdict(
    "Verdict on these synthetic data" if source.is_synthetic else "Verdict",
    words.verdict(checked.held_out, checked.estimates, "On internal validation"),
    words.method_sentence(analysis, checked),
)
tabs = {
    "Performance": validation_panel.performance,
    "Stability": validation_panel.stability,
    "Subgroups": validation_panel.subgroups,
    "Sample size": validation_panel.sample_size,
    "External validation": validation_panel.external,
}
show_tabs(tabs, "validation tab", analysis, checked)
navigation.footer(source, "predict", "Next: predict for a patient")
