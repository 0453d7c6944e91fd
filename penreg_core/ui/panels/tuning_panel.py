"""How λ and the penalty's parameter were chosen, and how else they could be."""

from collections.abc import Sequence

import streamlit as st

from penreg_core.analysis.fits import Fits, Model
from penreg_core.figures import effects
from penreg_core.figures import fit as figures
from penreg_core.report.text import effect_sentences, fit_sentences
from penreg_core.report.text.glossary import help_on
from penreg_core.report.text.wording import number
from penreg_core.resampling.criteria import Criteria, best_by, l_curve_across
from penreg_core.resampling.error_curves import Curve
from penreg_core.ui.components.widgets import in_background, kept, show_chart
from penreg_core.ui.runtime.workspace import workspace

_QUICK_WORK = 2e7  # rows × terms², under which the criteria are computed unasked


def criteria_for(fits: Fits, model: Model) -> Criteria | None:
    """None while they are unwanted or still being computed."""
    if model.cv.lambdas.size < 3:
        return None
    n_terms = len(model.names)
    is_quick = fits.design.n_rows * n_terms * min(n_terms, fits.design.n_rows) < _QUICK_WORK
    label = "Mark AIC, BIC, GCV and the L-curve's corner"
    if not st.toggle(
        label, is_quick, help=help_on("Information criteria"), **kept(f"criteria {is_quick}")
    ):
        return None
    judged = _judged("criteria", fits, [model.cv])
    return judged[0] if judged else None


def _judged(name: str, fits: Fits, curves: Sequence[Curve]) -> list[Criteria] | None:
    key = (workspace().jobs["fit"].key, curves[0].penalty)
    label = "Computing degrees of freedom"
    return in_background(name, key, label, lambda progress: fits.criteria(curves, progress))


def parameter_chart(model: Model) -> None:
    parameter = model.penalty.parameter
    if parameter and len(model.cv.curves) > 1:
        is_map = model.sigma is not None
        figure = figures.tuning_map(model) if is_map else figures.tuning_curves(model)
        title = f"λ × {parameter.symbol} heat map" if is_map else f"Choice of {parameter.symbol}"
        show_chart(title, figure, fit_sentences.map_sentence(model))


def criteria_charts(fits: Fits, model: Model, own: Criteria) -> None:
    misfit = fits.family.words.error.in_sample
    left, right = st.columns(2, gap="large")
    with left:
        show_chart(
            "AIC, BIC and GCV",
            effects.criteria_curves(model, own),
            effect_sentences.criteria_sentence(own),
        )
    with right:
        corner, is_logarithmic = own.corner
        titles = (misfit, "Size of the penalty term")
        figure = effects.l_curve(
            model, own.deviance, own.size, own.lambdas.tolist(), corner, "λ", titles, is_logarithmic
        )
        show_chart("L-curve for λ", figure, effect_sentences.corner_sentence(own))
    has_sigmas = model.sigma is not None and len(model.cv.curves) > 2
    if has_sigmas and (judged := _judged("criteria by σ", fits, model.cv.curves)):
        corner, values = (
            best_by("lcurve", judged),
            [curve.penalty.value for curve in model.cv.curves],
        )
        strength, *points = l_curve_across(judged)
        figure = effects.l_curve(
            model,
            points[0],
            points[1],
            values,
            corner,
            "σ",
            (misfit, ("Length of the coefficients")),
        )
        sentence = (
            f"With λ held at {number(strength)}, the corner is at σ = {number(values[corner])}."
        )
        show_chart("L-curve for σ", figure, sentence)
    st.caption("To choose λ by one of these, pick it in the sidebar under “Which λ to choose”.")
