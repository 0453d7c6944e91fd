"""One patient's form and prediction, and the scoring of a file."""

from collections.abc import Sequence

import numpy as np
import streamlit as st

from penreg_core.analysis.new_rows import Scored, read_typed, score
from penreg_core.figures import prediction as figures
from penreg_core.report.text import prediction as words
from penreg_core.report.text.wording import capitalised
from penreg_core.saved.model import Input, Prediction, SavedModel
from penreg_core.ui.components.widgets import (
    in_background,
    kept,
    literal,
    say,
    show_chart,
    show_table,
)
from penreg_core.ui.panels.second_file import second_file
from penreg_core.ui.runtime.workspace import workspace

MOST_FIELDS = 100


def one_patient(model: SavedModel) -> None:
    if len(model.inputs) > MOST_FIELDS:
        st.info(
            f"This model uses {len(model.inputs):,} predictors, too many for a form. "
            f"Score a file instead."
        )
        return
    # Keyed by the input itself, so that another model's values never carry over.
    keys = {each: f"patient {hash(each)}" for each in model.inputs}
    typical = {
        key: each.levels[int(each.typical)] if each.levels else f"{each.typical:.15g}"
        for each, key in keys.items()
    }
    typed = {}
    with st.container(horizontal=True):
        for each, key in keys.items():
            state = {"width": 200, **kept(key)}
            if options := _options(each):
                typed[each.name] = (
                    st.selectbox(literal(each.title), options, None, placeholder="Choose", **state)
                    or ""
                )
            else:
                typed[each.name] = st.text_input(
                    literal(each.title), placeholder=f"{each.low:g} to {each.high:g}", **state
                )
    if keys:
        with st.container(horizontal=True):
            st.button(
                "Fill in a typical patient", on_click=st.session_state.update, args=(typical,)
            )
            empty = {key: None if _options(each) else "" for each, key in keys.items()}
            st.button(
                "Clear the form", type="tertiary", on_click=st.session_state.update, args=(empty,)
            )
    if keys and not any(typed.values()):
        st.info("Fill in every field.")
    else:
        _explain(model, read_typed(model, typed), 0)


def _options(given: Input) -> Sequence[str]:
    return (
        [f"{each:.15g}" for each in (given.low, given.high)]
        if given.has_two_values
        else given.levels
    )


def _one_value(model: SavedModel, prediction: Prediction) -> None:
    value, low, high = (words.shown(model, each[0]) for each in prediction[1:4])
    interval = f"  (95% interval {low} to {high})" if np.isfinite(prediction.low[0]) else ""
    st.header(literal(value + interval))


def _levels(model: SavedModel, prediction: Prediction) -> None:
    chances = words.level_chances(model, prediction.value[0])
    likeliest = max(chances, key=chances.__getitem__)
    st.header(literal(f"Likeliest: {likeliest}, at {words.shown(model, chances[likeliest])}"))
    show_chart("This patient's chances", figures.chances(model, prediction))
    show_table(words.margins_frame(model, prediction), "chances")


def _explain(model: SavedModel, scored: Scored, row: int) -> None:
    values = {name: x[[row]] for name, x in scored.values.items()}
    prediction = Prediction(*(part[[row]] for part in scored.prediction))
    notice = st.empty()
    if row in scored.remarks:
        notice.warning(literal(scored.note(row)))
    if not prediction.is_known[0]:
        return
    margins, column = words.margin_names(model), 0
    with st.container(border=True, key="prediction"):
        st.caption(
            literal(capitalised(words.predicted_name(model)))
            + (" :orange-badge[Synthetic]" if model.is_synthetic else "")
        )
        (_levels if margins else _one_value)(model, prediction)
        st.caption(literal(words.interval_sentence(model)))
    if model.baseline:
        title = "Cumulative incidence" if model.kind.has_competing else "Survival curve"
        figure = figures.survival(model, prediction, values)
        show_chart(title, figure, "The dashed line is the horizon.")
    if not model.terms:
        st.info("The penalty dropped every predictor, so everyone gets this prediction.")
        return
    left, right = st.columns(2, gap="large")
    with left:
        if model.family.has_class_columns:
            is_reference = ~np.any([term.coef for term in model.terms], axis=0)
            column = int(np.argmax(prediction.value[0] - is_reference))
            sentence = f"Bars to the right favour {margins[column]} over {model.kind.reference}."
        elif margins:
            sentence = "Bars to the right make higher grades likelier than for the average patient."
        else:
            average = words.shown(model, model.on_outcome_scale(model.average_eta, values).item())
            value = words.shown(model, prediction.value[0])
            sentence = (
                f"The bars lead from the average patient's {average} to this patient's {value}."
            )
        show_chart("What drives it", figures.contributions(model, values, column), sentence)
    with right:
        moved = model.contributions(values)
        strongest = max(moved, key=lambda columns: np.abs(moved[columns]).max())[0]
        names, chart = list(model.input_named), st.container()
        name = (
            st.selectbox("Predictor to vary", names, None, placeholder=strongest, key="what if")
            or strongest
        )
        with chart:
            sentence = (
                "How the prediction differs between patients, not what changing it would cause."
            )
            show_chart("What if", figures.what_if(model, values, name, prediction), sentence)


def whole_file(model: SavedModel) -> None:
    label = "A file of new patients. Columns are matched by name, in any order."
    if (other := second_file(workspace(), "scoring", label, model)) is None:
        return
    table = other.table
    fill = st.checkbox(
        "Score rows with gaps too, counting each gap as the fitted patients' average",
        **kept("fill gaps"),
    )
    scored = in_background(
        "scoring", (model, table, fill), "Scoring", lambda _: score(model, table, fill)
    )
    if scored is None:
        return
    say(words.scored_sentence(scored))
    frame = words.with_columns(words.scored_frame(model, scored), model, table)
    show_table(frame.iloc[:, :MOST_FIELDS], "predictions", saved=frame)
    first, last = scored.row_numbers[[0, -1]].tolist()
    number = st.number_input(
        "Explain one row", first, last, None, placeholder="Its number", width=200
    )
    if number is not None and number in scored.row_numbers:
        _explain(model, scored, int(np.searchsorted(scored.row_numbers, number)))
