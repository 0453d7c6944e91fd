import streamlit as st

from penreg_core.errors import InputError
from penreg_core.report.text import prediction as words
from penreg_core.saved.model_file import MODEL_FILE
from penreg_core.ui import navigation
from penreg_core.ui.components.widgets import kept, literal, say, show_table, show_tabs
from penreg_core.ui.panels import prediction_panel
from penreg_core.ui.panels.model_choice import chosen_analysis, finished_model, model_downloads

FITTED, SAVED = "The model fitted here", "A saved model"

space = navigation.enter()
navigation.heading("Predict", "What about this patient? Type one in, or score a whole file.")
which = st.segmented_control(
    "Which model",
    [FITTED, SAVED],
    default=FITTED,
    required=True,
    label_visibility="collapsed",
    **kept("which model"),
)


def open_saved() -> None:
    file = st.session_state["model file"]
    space.opened, space.opening_error = None, None
    try:
        space.opened_name = file.name if file else ""
        space.opened = file and MODEL_FILE.read(file.getvalue())
    except InputError as error:
        space.opening_error = str(error)


if which == SAVED:
    st.file_uploader("A model that PenReg saved (.json)", key="model file", on_change=open_saved)
    if space.opening_error:
        st.error(literal(space.opening_error))
    found = space.opened
    if found:
        st.caption(literal(f"Open: {space.opened_name}"))
    space.synthetic_on_view = bool(found and found.is_synthetic)
else:
    found = finished_model(chosen_analysis(space, *navigation.require_design(space)))
if found is None:
    st.stop()
model = found


def details(_: object) -> None:
    st.code(
        "\n".join(words.equation(model)),
        None,
        wrap_lines=True,
        height=500 if len(model.terms) > 22 else "content",
    )
    st.caption(literal(words.EQUATION_KEY))
    if model.baseline:
        say(words.baseline_sentence(model))
        show_table(words.baseline_frame(model), "baseline_hazard", words.DIGITS)
    with st.expander("The settings that it was fitted with"):
        st.code(words.settings_text(model.settings), "python", wrap_lines=True)


with st.container(horizontal=True, vertical_alignment="center"):
    say(words.about(model))
    model_downloads(model)
tabs = {
    "One patient": prediction_panel.one_patient,
    "A whole file": prediction_panel.whole_file,
    "The equation": details,
}
show_tabs(tabs, "prediction tab", model)
if which == FITTED and space.source:
    navigation.footer(space.source, "report", "Next: write the report")
else:
    navigation.forget_button("model")
