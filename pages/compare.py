import streamlit as st

from penreg_core.analysis.fits import run_comparison
from penreg_core.figures import comparison as figures
from penreg_core.report.tables import frames
from penreg_core.report.text import verdict
from penreg_core.report.text.wording import TYPED_LAMBDAS, in_sentence, listed
from penreg_core.resampling.comparison import MEAN
from penreg_core.ui import navigation
from penreg_core.ui.components.widgets import (
    literal,
    run_step,
    show_chart,
    show_table,
    show_verdict,
)
from penreg_core.ui.panels.settings_panel import settings_panel

space = navigation.enter()
navigation.heading(
    "Compare",
    "Does the Huber penalty predict new patients better than the other methods, than no "
    "penalty, or than simply guessing the mean?",
)
source, design = navigation.require_design(space)
assert space.choices is not None
settings = settings_panel(space.choices, design, nested=True)
result = run_step(
    "compare",
    "Tuning every method inside every training set",
    lambda progress: run_comparison(design, settings, progress),
)
if result is None:
    st.stop()
comparison, fits = result

title = "Verdict on these synthetic data" if source.is_synthetic else "Verdict"
show_verdict(title, verdict.verdict(comparison), verdict.method_sentence(comparison))
if settings.lambdas:
    st.warning(TYPED_LAMBDAS)
if fits.no_plain_fit:
    st.info(literal(fits.no_plain_fit))

left, right = st.columns(2, gap="large")
with left:
    sentence = verdict.errors_sentence(comparison, design.outcome)
    show_chart("Prediction error", figures.errors(comparison), sentence)
with right:
    sentence = verdict.differences_sentence(comparison)
    show_chart(
        "Each method against Huber", figures.differences(comparison, comparison.reference), sentence
    )
left, right = st.columns(2, gap="large")
with left:
    sentence = verdict.against_mean_sentence(comparison)
    show_chart(
        "Each method against the mean alone", figures.differences(comparison, MEAN), sentence
    )
with right:
    show_chart("Model size", figures.model_sizes(comparison), verdict.sizes_sentence(comparison))
show_table(frames.comparison_frame(comparison), "comparison")

picks = space.picks.current(settings)
by_name = {
    name: each for name, each in fits.models(settings.rule, picks).items() if not each.has_own_terms
}
models = list(by_name.values())
truth = frames.true_coefficients(fits, source.truth)
sentence = verdict.coefficients_sentence(models)
if own := [in_sentence(name) for name in by_name if name in picks]:
    sentence += (
        f" Here {listed(own)} {'is' if len(own) == 1 else 'are'} at your own λ. The errors above "
        "are at the rule's, "
        "since a choice by eye cannot be repeated inside each training set."
    )
show_chart("Coefficients side by side", figures.coefficients(models, truth), sentence)
with st.expander("The coefficients in original units"):
    show_table(frames.side_by_side_frame(fits, by_name, truth), "coefficients")
navigation.footer(source, "inference", "Next: see which predictors are real")
