import streamlit as st

from penreg_core.analysis.fits import dataset_of
from penreg_core.errors import PenRegError
from penreg_core.report.tables.column_table import preview_frame
from penreg_core.report.text.data_sentences import reading_notes
from penreg_core.ui import navigation
from penreg_core.ui.components.widgets import literal, say
from penreg_core.ui.panels import columns_panel, rows_panel
from penreg_core.ui.panels.constraints_panel import constraints_panel, groups_panel
from penreg_core.ui.panels.corrections_panel import corrections_panel, date_columns, durations_panel
from penreg_core.ui.panels.meaning_panel import meaning_panel
from penreg_core.ui.panels.questions_panel import questions_panel
from penreg_core.ui.panels.source_panel import source_panel

space = navigation.enter()
navigation.heading("Data", "Bring a table, then choose what to predict and from what.")
source_panel(space)
source = space.source
if source is None:
    st.stop()

st.divider()
with st.container(horizontal=True, vertical_alignment="center"):
    st.header(literal(source.title), width="stretch")
    navigation.forget_button("top")
navigation.undo_offer(space)
if source.is_synthetic:
    st.badge("Synthetic: no real patients", color="orange")
if source.about:
    say(source.about)
preview = st.expander(
    f"See the table: {source.table.n_rows:,} rows, {len(source.table.names):,} columns",
    key="preview",
    on_change="rerun",
)
if preview.open:
    preview.dataframe(preview_frame(source.table, space.choices), placeholder="")
    preview.caption("Up to 200 rows and 100 columns, as they were understood.")

meaning_panel(space, source)
choices = space.choices
design, is_ready, is_settled = None, False, False
with st.container():
    if choices:
        is_settled = questions_panel(space, source.table, choices)
    if is_settled:
        try:
            design = space.design()
            is_ready = bool(space.remember("checked", choices, lambda: dataset_of(design)))
        except PenRegError as error:
            st.error(literal(str(error)))
    if is_ready and st.button("Fit the models", type="primary", icon=":material/arrow_forward:"):
        st.switch_page(navigation.path_of("fit"))
dates = space.remember("dates", None, lambda: date_columns(source))
if len(dates) > 1 and not source.outcomes:
    with st.expander("Make a time from two dates", key="dates open"):
        durations_panel(space, source, dates)
if choices is None:
    st.stop()
with st.expander(
    "Correct a column: missing codes, levels, reference", key="correct open", on_change="rerun"
) as correcting:
    if correcting.open:
        corrections_panel(space, source, choices)
with st.container():
    if design:
        rows_panel.row_flow(design, reading_notes(source.table, choices))

st.subheader("Columns")
st.markdown("Check each column's role. Double-click a role, form or penalty to change it.")
columns_panel.columns_table(space, source, choices, design)
columns_panel.terms_panel(space, source, choices)
# Drawn only when open: each of their lists of thousands of genes slows the browser.
with st.expander("Groups, for the group lasso", key="groups open", on_change="rerun") as groups:
    if groups.open:
        groups_panel(space, choices, columns_panel.predictors_in_use(space, source, choices))
if design:
    st.session_state.setdefault("constraints open", bool(choices.bounds or choices.constraints))
    with st.expander(
        "Constraints on the coefficients", key="constraints open", on_change="rerun"
    ) as constraints:
        if constraints.open:
            constraints_panel(space, choices, [term.name for term in design.terms])
if is_settled:
    rows_panel.missing_panel(space, choices, design)
navigation.footer(source, "fit" if is_ready else None, "Next: fit the models", forget=False)
