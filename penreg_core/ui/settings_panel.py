"""The sidebar of penalties, grids and cross-validation, shared by Fit and Compare."""

from typing import Any

import streamlit as st

from penreg_core.analysis.settings import (
    DEFAULT_PENALTIES,
    LAMBDA_RANGE_POINTS,
    Settings,
    parse_grid,
)
from penreg_core.errors import InputError
from penreg_core.models.penalties import INITIAL_ESTIMATES, PENALTIES, AdaptiveLasso, Huber, Penalty
from penreg_core.report.wording import label, listed, number
from penreg_core.selection.cross_validation import RULES
from penreg_core.selection.folds import LEAVE_ONE_OUT, FoldPlan
from penreg_core.tables.roles import ColumnChoices
from penreg_core.ui.widgets import KEPT, literal

_GRID_HELP = (
    "Leave blank for a grid that suits your data. Or type values, or a range such as 0.01 to 10."
)


def settings_panel(columns: ColumnChoices, nested: bool = False) -> Settings:
    """Every widget is drawn before any value is checked, so that a slip can be corrected."""
    if st.session_state.setdefault("grids are for", columns.outcome) != columns.outcome:
        # λ and σ are in the outcome's units, so they mean nothing for another.
        st.session_state.update({"grids are for": columns.outcome, "grid λ": "", "grid σ": ""})
    with st.sidebar:
        names = st.pills(
            "Penalties",
            list(PENALTIES),
            selection_mode="multi",
            default=DEFAULT_PENALTIES,
            format_func=label,
            key="penalties",
            **KEPT,
            help="\n\n".join(f"**{kind.label}.** {kind.summary}" for kind in PENALTIES.values()),
        )
        if nested:
            st.caption("Huber, least squares and the mean alone always take part.")
        names = [name for name in PENALTIES if name in names or (nested and name == Huber.name)]
        typed = {"λ": _grid("λ", "penalty strength", "A larger λ shrinks the coefficients more.")}
        if Huber.name in names:
            about = "Huber's threshold, in units of the outcome per SD of a predictor."
            typed[Huber.name] = _grid("σ", "Huber's threshold", about)
        initial = "auto"
        others = [name for name in names if PENALTIES[name].parameter and name != Huber.name]
        with st.expander("Other penalties' settings") if others else st.empty():
            for name in others:
                parameter = PENALTIES[name].parameter
                assert parameter is not None
                about = f"{label(name)}'s {parameter.meaning}: {parameter.allowed}."
                typed[name] = _grid(parameter.symbol, f"{label(name).lower()}", about)
            if AdaptiveLasso.name in names:
                initial = st.selectbox(
                    "Adaptive lasso's first fit",
                    list(INITIAL_ESTIMATES),
                    key="initial",
                    **KEPT,
                    format_func=INITIAL_ESTIMATES.__getitem__,
                    help="Automatic uses least squares where it has one answer, and else ridge.",
                )
        rule = st.radio(
            "Which λ to choose",
            list(RULES),
            format_func=RULES.__getitem__,
            key="rule",
            **KEPT,
            help="The one-SE rule takes the strongest penalty whose error is within one standard "
            "error of the lowest. It gives a simpler model that predicts nearly as well.",
        )
        plan, outer = _cross_validation(nested)
    try:
        penalties = tuple(_penalty(name, typed.get(name, ""), initial) for name in names)
        lambdas = parse_grid(typed["λ"], "λ", LAMBDA_RANGE_POINTS)
        return Settings(columns, penalties, lambdas, plan, rule, **outer)
    except InputError as error:
        st.error(literal(str(error)))
        st.stop()


def _grid(symbol: str, subject: str, about: str) -> str:
    text = st.text_input(
        f"{symbol} grid ({subject})",
        placeholder="Automatic",
        key=f"grid {symbol}",
        **KEPT,
        help=f"{about} {_GRID_HELP}",
    )
    try:
        values = parse_grid(text, symbol, LAMBDA_RANGE_POINTS if symbol == "λ" else 5)
    except InputError:
        values = None  # explained on the page, once the panel is complete
    if values:
        st.caption(f"Read as {listed([number(value, 4) for value in values[::-1]], 4)}.")
    return text


def _penalty(name: str, typed: str, initial: str) -> Penalty:
    kind = PENALTIES[name]
    options: dict[str, Any] = {"initial": initial} if kind is AdaptiveLasso else {}
    if kind.parameter:
        options[kind.parameter.field] = parse_grid(typed, kind.parameter.symbol)
    return kind(**options)


def _cross_validation(nested: bool) -> tuple[FoldPlan, dict[str, Any]]:
    with st.expander("Cross-validation"):
        st.caption("A patient's rows always share a fold, if the Data page has a patient ID.")
        each_alone = st.toggle("Leave one out", key="leave one out", **KEPT)
        folds = st.number_input("Folds", 2, 100, 10, key="folds", disabled=each_alone, **KEPT)
        repeats = st.number_input(
            "Repeats",
            1,
            50,
            1,
            key="repeats",
            disabled=each_alone,
            **KEPT,
            help="Repeating with new folds makes the choice of λ depend less on chance.",
        )
        seed = st.number_input("Seed", 0, 10**9, 0, key="seed", **KEPT)
        outer: dict[str, Any] = {}
        if nested:
            outer["outer_folds"] = st.number_input(
                "Outer folds", 3, 50, 10, key="outer folds", **KEPT
            )
            outer["outer_repeats"] = st.number_input(
                "Outer repeats",
                1,
                20,
                None,
                placeholder="Automatic",
                key="outer repeats",
                **KEPT,
                help="Automatic is 3, or 1 from 1,000 patients.",
            )
    return FoldPlan(LEAVE_ONE_OUT if each_alone else folds, repeats, seed), outer
