"""The details of one fitted model, a tab for each."""

from collections.abc import Callable

import pandas as pd
import streamlit as st

from penreg_core.analysis import effects
from penreg_core.analysis.fits import Fits, Model
from penreg_core.common import Floats
from penreg_core.figures import effects as effect_figures
from penreg_core.figures import fit as figures
from penreg_core.figures.validation import calibration
from penreg_core.models.cvxpy_check import check_with_cvxpy
from penreg_core.penalties.relaxed import LassoRefit, RelaxedLasso
from penreg_core.penalties.total_variation import TotalVariation
from penreg_core.report.tables import frames
from penreg_core.report.text import effect_sentences, equivalents
from penreg_core.report.text import fit_sentences as sentences
from penreg_core.report.text.data_sentences import constraint_texts
from penreg_core.report.text.wording import listed
from penreg_core.resampling.criteria import Criteria
from penreg_core.ui.components.widgets import (
    bullets,
    has_job,
    in_background,
    literal,
    part_choice,
    say,
    show_chart,
    show_table,
    show_tabs,
)
from penreg_core.ui.panels.assumptions_panel import assumptions_panel, checked_assumption
from penreg_core.ui.panels.tuning_panel import criteria_charts, parameter_chart
from penreg_core.ui.runtime.workspace import workspace


def model_panel(fits: Fits, model: Model, truth: Floats | None, judged: Criteria | None) -> None:
    key = (workspace().jobs["fit"].key, model.penalty, model.index)
    if fits.family.scores:
        scores = in_background(
            "scores", key, "Scoring held-out rows", lambda progress: fits.scores(model, progress)
        )
        if scores:
            say(effect_sentences.scores_sentence(scores))
    check = checked_assumption(fits, model, key) if fits.family.proportional else None
    parameter_chart(model)
    if isinstance(model.penalty, TotalVariation) and not fits.family.has_class_columns:
        chain = model.penalty.chain(model.names)
        figure = effect_figures.coefficient_by_position(model, chain)
        show_chart(
            "Coefficient by position", figure, effect_sentences.position_sentence(model, chain)
        )
    if model.has_own_terms and not fits.family.has_class_columns:
        _partial_effects(fits, model)
    if truth is not None:
        figure = figures.against_truth(model, truth)
        show_chart("Estimates against the truth", figure, sentences.truth_sentence(model, truth))

    sections: dict[str, Callable[[], None]] = {
        "Coefficients": lambda: _coefficients(fits, model, truth),
    }
    if fits.family.is_linear:
        sections["Fitted values and residuals"] = lambda: _residuals(fits, model)
    else:
        sections["Predicted and observed"] = lambda: _events(fits, model)
    if check:
        sections[f"Proportional {fits.family.proportional}"] = lambda: assumptions_panel(
            fits, check
        )
    if judged:
        sections["Other ways to choose λ"] = lambda: criteria_charts(fits, model, judged)
    if fits.n_copies > 1:
        sections["Across imputations"] = lambda: _imputations(fits, model)
    sections["The mathematics"] = lambda: _mathematics(fits, model)
    show_tabs(sections, "model tab")
    if not isinstance(model.penalty, RelaxedLasso | LassoRefit):  # two steps, so no one objective
        _exactness(fits, model, key)


def _coefficients(fits: Fits, model: Model, truth: Floats | None) -> None:
    say(sentences.meaning_sentence(fits, model))
    frame = frames.coefficient_frame(fits, model, truth)
    is_long = len(frame) > 60
    shown = (
        frame.sort_values("Per SD", key=abs, ascending=False, na_position="first")
        if is_long
        else frame
    )
    show_table(shown, f"coefficients_{model.penalty.name}", saved=frames.with_recipe(frame, model))
    bullets([*sentences.model_notes(fits, model), *sentences.fit_notes(fits, model)])


def _residuals(fits: Fits, model: Model) -> None:
    design, fitted = fits.design, fits.linear_predictor(model)
    left, right = st.columns(2, gap="large")
    with left:
        figure = figures.fitted_against_observed(model, fitted, design.y, design.outcome)
        show_chart(
            "Observed against predicted", figure, sentences.fitted_sentence(fits, model, fitted)
        )
    with right:
        figure = figures.residuals(model, fitted, design.y)
        show_chart("Residuals", figure, sentences.residual_sentence(fits, fitted))
    if design.n_rows > figures.MOST_POINTS:
        st.caption(f"The charts show a random {figures.MOST_POINTS:,} of {design.n_rows:,} rows.")


def _events(fits: Fits, model: Model) -> None:
    if fits.design.kind.is_timed:
        curves = effects.survival_curves(fits, model)
        is_incidence = fits.design.kind.has_competing
        figure = effect_figures.survival(model, curves, fits.design.outcome, is_incidence)
        show_chart(
            ("Cumulative incidence" if is_incidence else "Kaplan–Meier curves")
            + " by predicted risk",
            figure,
            effect_sentences.survival_sentence(fits, curves),
        )
        return
    part = part_choice(fits.design.outcome, list(fits.family.margins(fits.splits.data.observed)))
    groups = effects.grouped_rates(fits, model, part)
    figure = calibration(
        groups, fits.family.quantity(fits.design.outcome, None), model.penalty.colour
    )
    show_chart(
        "Observed against predicted, in groups",
        figure,
        effect_sentences.rates_sentence(fits, groups.observed),
    )


def _partial_effects(fits: Fits, model: Model) -> None:
    names = effects.terms_by_effect(fits, model)
    name = names[0]
    if len(names) > 1:
        name = st.selectbox(
            "Show the curve of", names, width=320, help="The strongest effects come first."
        )
    effect = effects.partial_effect(fits, model, name)
    title = "Partial effect" if len(names) > 1 else "The fitted curve"
    show_chart(
        title,
        effect_figures.partial_effect(fits, model, effect),
        effect_sentences.effect_sentence(fits, effect),
    )


def _imputations(fits: Fits, model: Model) -> None:
    by_copy = fits.coef_by_imputation(model)
    st.markdown(
        "The final model is one fit to all the completed copies together, each with an equal "
        "share of the weight. Here it is also refitted to each copy, at the same λ."
    )
    figure = figures.across_imputations(model, by_copy)
    show_chart(
        "Coefficients across imputations", figure, sentences.imputation_sentence(model, by_copy)
    )
    show_table(frames.imputation_frame(model, by_copy), f"imputations_{model.penalty.name}")


def _mathematics(fits: Fits, model: Model) -> None:
    st.latex(equivalents.objective(fits, model))
    st.latex(("" if model.penalty.is_separable else "P(b) = ") + model.penalty.formula)
    st.markdown(
        "The terms $z$ are centred and scaled to unit variance, and the outcome is not rescaled. "
        "$w_j$ is a term's penalty factor. With row weights, the means, the variances and the loss "
        f"are all weighted. {fits.family.loss_note()}"
    )
    if stated := constraint_texts(fits.design):
        say(f"C is the set where {listed(stated, 12)}.")
    if same := equivalents.equivalents(fits, model):
        st.markdown(
            "The same fit in other conventions, given the same terms, family, ties, strata, "
            "weights and bounds:"
        )
        show_table(
            pd.DataFrame({"Where": list(same), "Setting": list(same.values())}), "equivalents"
        )


def _exactness(fits: Fits, model: Model, key: object) -> None:
    with st.container(border=True):
        with st.container(horizontal=True, vertical_alignment="center"):
            clicked = st.button("Check with CVXPY", icon=":material/verified:")
            st.caption(
                f"This fit meets its optimality conditions to {model.violation:.0e} (the limit is "
                "1e-07). CVXPY can solve the same problem independently."
            )
        if clicked or has_job("cvxpy", key):
            check = in_background(
                "cvxpy",
                key,
                "Solving with CVXPY",
                lambda _: check_with_cvxpy(fits.fitted_to(model), model.cv.path, model.index),
            )
            if check:
                (st.success if check.agrees else st.warning)(
                    literal(sentences.cvxpy_sentence(check))
                )
