"""The details of one fitted model, a tab for each."""

from collections.abc import Callable

import streamlit as st

from penreg_core.analysis.run import Fits, Model
from penreg_core.common import Floats
from penreg_core.figures import fit as figures
from penreg_core.models.cvxpy_check import check_with_cvxpy
from penreg_core.models.penalties import LeastSquares
from penreg_core.report import fit_sentences as sentences
from penreg_core.report import frames
from penreg_core.ui.widgets import (
    bullets,
    download,
    in_background,
    literal,
    say,
    show_chart,
    show_table,
)
from penreg_core.ui.workspace import workspace

OBJECTIVE = (
    r"\min_{b_0,\,b}\ \frac{1}{2n}\sum_i (y_i - b_0 - z_i^\top b)^2 + \lambda \sum_j w_j\,\psi(b_j)"
)


def model_panel(fits: Fits, model: Model, truth: Floats | None) -> None:
    parameter = model.penalty.parameter
    if parameter and len(model.cv.curves) > 1:
        shares_grid = model.sigma is not None
        figure = figures.tuning_map(model) if shares_grid else figures.tuning_curves(model)
        title = (
            f"λ × {parameter.symbol} heat map" if shares_grid else f"Choice of {parameter.symbol}"
        )
        show_chart(title, figure, sentences.map_sentence(model))
    if truth is not None:
        figure = figures.against_truth(model, truth)
        show_chart("Estimates against the truth", figure, sentences.truth_sentence(model, truth))

    sections: dict[str, Callable[[], None]] = {
        "Coefficients": lambda: _coefficients(fits, model, truth),
        "Fitted values and residuals": lambda: _residuals(fits, model),
    }
    if fits.n_copies > 1:
        sections["Across imputations"] = lambda: _imputations(fits, model)
    sections["The mathematics"] = lambda: _mathematics(model)
    tabs = st.tabs(list(sections), key="model tab", on_change="rerun")
    for tab, draw in zip(tabs, sections.values(), strict=True):
        if tab.open:
            with tab:
                draw()
    _exactness(fits, model)


def _coefficients(fits: Fits, model: Model, truth: Floats | None) -> None:
    say(
        f"Each coefficient is the change in {fits.design.outcome} for one unit of its term, the "
        "others held fixed. Per SD puts the terms on one scale."
    )
    frame = frames.coefficient_frame(fits, model, truth)
    show_table(frame)
    download(frames.with_recipe(frame, model), f"coefficients_{model.penalty.name}")
    notes = sentences.fit_notes(fits)
    if not isinstance(model.penalty, LeastSquares):
        notes.insert(
            0, "Penalised coefficients are shrunk on purpose, so they have no ordinary p-values."
        )
    elif fits.classical_table is None:
        notes.insert(0, sentences.no_classical_table(fits))
    bullets(notes)


def _residuals(fits: Fits, model: Model) -> None:
    design, fitted = fits.design, fits.fitted(model)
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


def _mathematics(model: Model) -> None:
    st.latex(OBJECTIVE)
    st.latex(model.penalty.formula)
    st.markdown(
        "The terms $z$ are centred and scaled to unit variance, the outcome is not rescaled, and "
        "the intercept is free. $w_j$ is a term's penalty factor. With row weights, the mean, the "
        "variances and the loss are all weighted."
    )


def _exactness(fits: Fits, model: Model) -> None:
    space = workspace()
    key = (space.jobs["fit"].key, model.penalty, model.index)
    with st.container(border=True):
        with st.container(horizontal=True, vertical_alignment="center"):
            clicked = st.button("Check with CVXPY", icon=":material/verified:")
            st.caption(
                f"This fit meets its optimality conditions to {model.violation:.0e} (the limit is "
                "1e-07). CVXPY can solve the same problem independently."
            )
        if clicked or ("cvxpy" in space.jobs and space.jobs["cvxpy"].key == key):
            check = in_background(
                "cvxpy",
                key,
                "Solving with CVXPY",
                lambda _: check_with_cvxpy(fits.prepared, model.cv.path, model.index),
            )
            if check:
                (st.success if check.agrees else st.warning)(
                    literal(sentences.cvxpy_sentence(check))
                )
