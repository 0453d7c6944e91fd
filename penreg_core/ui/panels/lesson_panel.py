"""A lesson, laid out to fill a projector's 1280 × 720."""

from typing import Any

import plotly.graph_objects as go
import streamlit as st

from penreg_core.lessons.catalogue import open_lesson
from penreg_core.lessons.lesson import Control, Lesson
from penreg_core.penalties.catalogue import DEFAULT_PENALTIES
from penreg_core.report.text.glossary import help_on
from penreg_core.solvers.compiled import COMPILING, is_compiling
from penreg_core.ui import navigation
from penreg_core.ui.components.widgets import in_address, literal, show_chart
from penreg_core.ui.runtime.workspace import workspace

_HEIGHT, _FONT = 385, {"size": 16}
_LEFT, _RETURNING = "lesson that was left", "lesson to return to"


def return_to_lesson() -> None:
    """Streamlit empties the address as it changes page, so Back comes here without the lesson.

    On that run the address outranks any value that is set, so the values wait for one more.
    """
    state = st.session_state
    state.update(state.pop(_RETURNING, {}))
    if _LEFT in state:
        state[_RETURNING] = state.pop(_LEFT)
        st.rerun()


def lesson_panel(lesson: Lesson, number: int) -> None:
    st.title(lesson.question)
    picture, side = st.columns([11, 4], gap="medium")
    with side:
        parts = {part.title: part for part in lesson.parts}
        title = lesson.parts[0].title
        if len(parts) > 1:
            title = st.radio(
                "Part", list(parts), label_visibility="collapsed", **in_address(f"part{number}")
            )
        values = [_control(each) for each in parts[title].controls]
        with st.spinner(COMPILING if is_compiling() else "Working it out…"):
            view = parts[title].view(*values)
        st.markdown(literal(view.reading))
        if st.button(
            "Analyse these data",
            icon=":material/arrow_forward:",
            help="It replaces any data that you have loaded. You can undo that.",
        ):
            workspace().load(open_lesson(number, list(parts).index(title), *values))
            method = workspace().method = parts[title].method
            st.session_state["penalties"] = list(dict.fromkeys([*DEFAULT_PENALTIES, method]))
            shown = ["lesson", f"part{number}", *(each.key for each in parts[title].controls)]
            st.session_state[_LEFT] = {
                key: st.session_state[key] for key in shown if key in st.session_state
            }
            st.switch_page(navigation.path_of(parts[title].page))
    with picture, st.container(key="slide"):
        for column, (name, figure) in zip(
            st.columns(len(view.panels)), view.panels.items(), strict=True
        ):
            with column:
                show_chart(name, _enlarged(figure, len(view.panels), name == list(view.panels)[-1]))
        st.info(literal(lesson.takeaway), icon=":material/lightbulb:")


def _control(control: Control) -> Any:
    key, label, values, start, term = control
    state = {"help": help_on(term), **in_address(key)}
    if isinstance(start, str):
        return st.pills(label, values, default=start, required=True, wrap=True, **state)
    return st.select_slider(label, values, start, lambda value: f"{value:g}", **state)


def _enlarged(figure: go.Figure, n_panels: int, is_last: bool) -> go.Figure:
    axis = {"tickfont": _FONT, "title": {"font": _FONT}}
    legend: dict[str, Any] = {"font": {"size": 16 if n_panels == 1 else 13}, "traceorder": "normal"}
    if n_panels > 2:  # one legend, in the last panel's empty corner, serves them all
        legend |= {
            "visible": is_last,
            "orientation": "v",
            "yanchor": "top",
            "bgcolor": "rgba(0,0,0,0)",
        }
    return figure.update_layout(height=_HEIGHT, font=_FONT, xaxis=axis, yaxis=axis, legend=legend)
