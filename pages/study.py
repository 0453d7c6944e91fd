import streamlit as st

from penreg_core.saved.study_file import STUDY_FILE
from penreg_core.simulation.replicates import run
from penreg_core.ui import navigation
from penreg_core.ui.components.widgets import file_button, has_job, live
from penreg_core.ui.panels.study_panel import study_panel
from penreg_core.ui.panels.study_results import study_results

space = navigation.enter(is_simulating=True)
navigation.heading(
    "Study",
    "Draw many synthetic data sets whose truth is known, and see which penalty wins, and why.",
)
study = study_panel()

with st.container(horizontal=True, vertical_alignment="center"):
    clicked = st.button("Run the study", type="primary", icon=":material/play_arrow:")
    about = "`penreg simulate` runs this file from the command line, and resumes if stopped."
    file_button("Download its settings", lambda: STUDY_FILE.write(study), "study.json", about=about)
    st.caption("The page's address holds these settings too, so you can share it.")

if clicked or has_job("study", study):
    live(
        "study",
        study,
        f"Fitting {study.replicates * len(study.scenarios):,} data sets",
        lambda _: run(study),
        lambda results: study_results(study, results),
        restart=clicked,
    )
elif "study" in space.jobs:
    space.abandon("study")
    st.info("The settings have changed. Run the study to see its results.")
