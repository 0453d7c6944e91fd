import streamlit as st

from penreg_core.analysis.separation import SEPARATION
from penreg_core.penalties.unpenalised import LeastSquares
from penreg_core.report.tables import frames
from penreg_core.report.text import data_sentences
from penreg_core.report.text.wording import label, number
from penreg_core.resampling.cross_validation import RULES
from penreg_core.ui import navigation
from penreg_core.ui.components.explorer import path_explorer
from penreg_core.ui.components.widgets import bound, bullets, literal, say, show_table
from penreg_core.ui.panels.model_choice import current_fits, fits_for, shown_method
from penreg_core.ui.panels.model_panel import model_panel
from penreg_core.ui.panels.tuning_panel import criteria_for

space = navigation.enter()
navigation.heading(
    "Fit",
    "The penalty strength λ shrinks the coefficients. Cross-validation picks the λ that best "
    "predicts rows left out of the fit. Drag across the charts to try another.",
)
source, design = navigation.require_design(space)
if source.about:
    st.caption(literal(source.about))
settings, fits = current_fits(space, design, early=True)

if fits.no_plain_fit and fits.no_plain_fit.startswith(SEPARATION):
    st.warning(literal(fits.no_plain_fit))
shown = shown_method(space, fits.penalties)
st.segmented_control(
    "Method shown",
    [penalty.name for penalty in fits.penalties],
    format_func=label,
    required=True,
    label_visibility="collapsed",
    wrap=True,
    **bound("method", shown, lambda name: setattr(space, "method", name)),
)
model = fits.model(shown, settings.rule)
st.caption(f"{model.penalty.summary} Rule for λ: {RULES[settings.rule]}.")
picks = space.picks.current(settings)
if shown in picks:
    with st.container(horizontal=True, vertical_alignment="center"):
        own, chosen = number(picks[shown]), number(model.strength)
        st.markdown(f":blue-badge[Your own λ = {own}] in place of the chosen {chosen}.")
        st.button("Undo", on_click=space.picks.make, args=(settings, shown, None))
    model = fits.model(shown, settings.rule, picks[shown])


def pick(index: int) -> None:
    is_own = index != model.cv.index(settings.rule)
    space.picks.make(settings, shown, float(model.cv.lambdas[index]) if is_own else None)


truth = None if model.has_own_terms else frames.true_coefficients(fits, source.truth)
judged = None
if isinstance(model.penalty, LeastSquares):
    say(
        f"There is no λ to choose. The {model.family.words.error.shown} on held-out rows is "
        f"{number(model.cv_error)}."
    )
else:
    charts = st.container()
    judged = criteria_for(fits, model)
    with charts:
        path_explorer(
            fits,
            model,
            truth,
            judged,
            source.is_synthetic,
            pick,
        )
model_panel(fits, model, truth, judged)

st.subheader("All the methods")
with st.container():
    if all_fits := fits_for(space, design, settings):
        show_table(frames.methods_frame(all_fits, settings.rule, picks), "methods")
        st.caption(
            "Each error here is the best of many tried, so it flatters its method, the more so "
            "with more to tune. Do not rank the methods by it: Compare does that fairly."
        )
with st.expander("Rows and columns used"):
    bullets(
        [
            *data_sentences.outcome_sentences(design),
            *data_sentences.row_flow(design),
            *data_sentences.column_flow(design),
            data_sentences.missing_sentence(design),
            *design.notes,
        ]
    )
navigation.footer(source, "collinearity", "Next: check collinearity")
