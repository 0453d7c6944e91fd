"""The sidebar of penalties, grids and cross-validation, shared by Fit and Compare."""

from typing import Any

import streamlit as st

from penreg_core.analysis.settings import (
    LAMBDA_RANGE_POINTS,
    Settings,
    parse_grid,
)
from penreg_core.errors import InputError
from penreg_core.penalties.catalogue import DEFAULT_PENALTIES, PENALTIES, grouped_first
from penreg_core.penalties.group_lasso import GroupLasso
from penreg_core.penalties.huber import Huber
from penreg_core.penalties.penalty import Penalty
from penreg_core.penalties.unpenalised import LeastSquares, Unpenalised
from penreg_core.report.text.glossary import help_on
from penreg_core.report.text.wording import in_sentence, label, listed, number
from penreg_core.resampling.cross_validation import RULES
from penreg_core.resampling.folds import LEAVE_ONE_OUT, FoldPlan
from penreg_core.tables.choices import ColumnChoices
from penreg_core.tables.design.build import Design
from penreg_core.ui.components.widgets import kept, literal
from penreg_core.ui.panels.penalty_options import OPTIONS
from penreg_core.ui.runtime.workspace import workspace

_GRID_HELP = (
    "Leave blank for a grid that suits your data. Or type values, or a range such as 0.01 to 10."
)


def settings_panel(
    columns: ColumnChoices, design: Design, nested: bool = False, shows_outer: bool = False
) -> Settings:
    """Every widget is drawn before any value is checked, so that a slip can be corrected."""
    subject = (workspace().loads, columns.outcome, design.kind.family)
    if workspace().settings.setdefault("grids are for", subject) != subject:
        # λ and σ are in the outcome's units, so they mean nothing for another, or in another file.
        workspace().settings["grids are for"] = subject
        st.session_state.update({"grid λ": "", "grid σ": ""})
    if design.family.has_class_columns and workspace().settings.get("grouped for") != subject:
        workspace().settings["grouped for"], workspace().method = subject, GroupLasso.name
        chosen = tuple(st.session_state.get("penalties", DEFAULT_PENALTIES))
        st.session_state["penalties"] = list(grouped_first(chosen))
    offered = [name for name in PENALTIES if name != Unpenalised.name]
    is_number = design.family.is_linear
    with st.sidebar:
        names = st.pills(
            "Penalties",
            offered,
            selection_mode="multi",
            default=DEFAULT_PENALTIES,
            format_func=lambda name: label(
                Unpenalised.name if name == LeastSquares.name and not is_number else name
            ),
            **kept("penalties"),
            help="\n\n".join(
                f"**{kind.label}.** {kind.summary}" for kind in map(PENALTIES.__getitem__, offered)
            ),
        )
        if nested:
            st.caption("Huber, no penalty and the mean alone always take part.")
        names = [name for name in PENALTIES if name in names or (nested and name == Huber.name)]
        typed = {"λ": grid_input("λ", "penalty strength", help_on("λ"))}
        if Huber.name in names:
            typed[Huber.name] = grid_input("σ", "Huber's threshold", help_on("σ"))
        options = {}
        others = [
            name
            for name in names
            if name != Huber.name and (PENALTIES[name].parameter or name in OPTIONS)
        ]
        is_unusual = any(name not in DEFAULT_PENALTIES for name in others)
        with st.expander("Other penalties' settings", is_unusual) if others else st.empty():
            for name in reversed(others):
                if parameter := PENALTIES[name].parameter:
                    about = f"{label(name)}'s {parameter.meaning}: {parameter.allowed}."
                    typed[name] = grid_input(
                        parameter.symbol, in_sentence(name), about, **kept(f"grid of {name}")
                    )
                if name in OPTIONS:
                    options[name] = OPTIONS[name](design)
        rule = st.selectbox(
            "Which λ to choose",
            list(RULES),
            format_func=RULES.__getitem__,
            **kept("rule"),
            help=help_on("MSE", "Deviance", "One-SE rule", "Information criteria"),
        )
        plan, outer = _cross_validation(nested or shows_outer)
    try:
        penalties = tuple(
            typed_penalty(name, typed.get(name, ""), options.get(name, {})) for name in names
        )
        lambdas = parse_grid(typed["λ"], "λ", LAMBDA_RANGE_POINTS)
        settings = Settings(columns, penalties, lambdas, plan, rule, **outer)
    except InputError as error:
        st.error(literal(str(error)))
        st.stop()
    workspace().use_settings(settings)
    return settings


def grid_input(symbol: str, subject: str, about: str, **state: Any) -> str:
    text = st.text_input(
        f"{symbol} grid ({subject})",
        placeholder="Automatic",
        **(state or {**kept(f"grid {symbol}")}),
        help=f"{about}\n\n{_GRID_HELP}",
    )
    try:
        values = parse_grid(text, symbol, LAMBDA_RANGE_POINTS if symbol == "λ" else 5)
    except InputError:
        values = None  # explained on the page, once the panel is complete
    echo = st.empty()  # always there, or the widgets below would move and lose their state
    if values:
        echo.caption(f"Read as {listed([number(value, 4) for value in values[::-1]], 4)}.")
    return text


def typed_penalty(name: str, typed: str, chosen: dict[str, Any]) -> Penalty:
    kind = PENALTIES[name]
    options = dict(chosen)
    if kind.parameter:
        options[kind.parameter.field] = parse_grid(typed, kind.parameter.symbol)
    return kind(**options)


def _cross_validation(shows_outer: bool) -> tuple[FoldPlan, dict[str, Any]]:
    with st.expander("Cross-validation", key="cross-validation"):
        st.caption("A patient's rows always share a fold, if the Data page has a patient ID.")
        each_alone = st.toggle(
            "Leave one out", help="Each patient is a fold.", **kept("leave one out")
        )
        folds = st.number_input(
            "Folds",
            2,
            100,
            10,
            help=help_on("Cross-validation"),
            disabled=each_alone,
            **kept("folds"),
        )
        repeats = st.number_input(
            "Repeats",
            1,
            50,
            1,
            disabled=each_alone,
            **kept("repeats"),
            help="Repeating with new folds makes the choice of λ depend less on chance.",
        )
        seed = st.number_input("Seed", 0, 10**9, 0, help=help_on("Seed"), **kept("seed"))
        outer = {
            "outer_folds": st.session_state.get("outer folds", Settings.outer_folds),
            "outer_repeats": st.session_state.get("outer repeats"),
        }
        if shows_outer:
            outer["outer_folds"] = st.number_input(
                "Outer folds",
                3,
                50,
                10,
                help=help_on("Nested cross-validation"),
                **kept("outer folds"),
            )
            outer["outer_repeats"] = st.number_input(
                "Outer repeats",
                1,
                20,
                None,
                placeholder="Automatic",
                **kept("outer repeats"),
                help="Automatic is 3, or 1 from 1,000 patients.",
            )
    return FoldPlan(LEAVE_ONE_OUT if each_alone else folds, repeats, seed), outer
