import streamlit as st

from penreg_core.analysis.fits import run_collinearity
from penreg_core.figures import collinearity as figures
from penreg_core.report.tables.frames import condition_frame
from penreg_core.report.text import data_sentences as sentences
from penreg_core.report.text.glossary import help_on
from penreg_core.ui import navigation
from penreg_core.ui.components.widgets import bullets, download, in_background, kept, show_chart

BELSLEY, CENTRED, PAPER = "Belsley–Kuh–Welsch", "Centred", "As in Hbid et al."
SCALINGS = {
    BELSLEY: "Scaling: the intercept is included and each column has unit length, uncentred. "
    "An index is the largest singular value over each of the others.",
    CENTRED: "Scaling: each column is centred and has unit length, as the penalties see it. "
    "An index is the largest singular value over each of the others.",
    PAPER: "Scaling: as Belsley–Kuh–Welsch, but an index is each singular value over the smallest, "
    "$d_i/d_{min}$, as Hbid et al. (2020) define it.",
}

space = navigation.enter()
navigation.heading(
    "Collinearity",
    "When predictors carry the same information, ordinary regression cannot tell their effects "
    "apart. A condition index over 30 signals such a near-dependence; over 100, a severe one. So "
    "does a VIF over 10.",
)
source, design = navigation.require_design(space)
result = in_background(
    "collinearity", space.choices, "Measuring", lambda _: run_collinearity(design)
)
if result is None:
    st.stop()

scaling = st.segmented_control(
    "Scaling",
    list(SCALINGS),
    default=BELSLEY,
    required=True,
    help=help_on("Condition number"),
    **kept("scaling"),
)
st.caption(SCALINGS[scaling])
scaled, as_paper = result.centred if scaling == CENTRED else result.uncentred, scaling == PAPER

left, right = st.columns([3, 2], gap="large")
with left:
    sentence = (
        sentences.paper_sentence(scaled)
        if as_paper
        else sentences.condition_sentence(result, scaled)
    )
    show_chart("Condition indices", figures.condition_indices(scaled, as_paper), sentence)
with right, st.container(border=True):
    st.markdown("#### What depends on what")
    bullets(
        sentences.dependence_sentences(result, scaled) or ["No predictors are nearly dependent."]
    )
    if design.recipe.incomplete:
        st.caption("Computed after the gaps were filled in.")
    download(condition_frame(scaled, as_paper), "condition_indices")

if not result.is_wide:
    left, right = st.columns([3, 2], gap="large")
    with left:
        figure = figures.variance_proportions(scaled)
        show_chart(
            "Variance-decomposition proportions", figure, sentences.proportions_sentence(scaled)
        )
    with right:
        figure = figures.inflation_factors(result)
        show_chart("Variance inflation factors (VIF)", figure, sentences.vif_sentence(result))
show_chart("Correlations", figures.correlations(result), sentences.correlation_sentence(result))
navigation.footer(source, "compare", "Next: compare the methods")
