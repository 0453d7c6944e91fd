"""The widgets of a study: its design, its methods and its sweeps."""

import re
from dataclasses import replace
from typing import Any

import streamlit as st

from penreg_core.analysis.settings import LAMBDA_RANGE_POINTS, parse_grid
from penreg_core.errors import InputError
from penreg_core.penalties.catalogue import DEFAULT_PENALTIES, PENALTIES
from penreg_core.penalties.huber import Huber
from penreg_core.penalties.unpenalised import Unpenalised
from penreg_core.report.text.glossary import help_on
from penreg_core.report.text.wording import label
from penreg_core.resampling.cross_validation import RULES
from penreg_core.simulation.presets import PRESETS, Preset
from penreg_core.simulation.study import MAX_REPLICATES, SWEEPABLE, WHOLE_NUMBERS, Study, Sweep
from penreg_core.ui.components.widgets import in_address, literal, shown_if
from penreg_core.ui.panels.scenario_panel import scenario_panel, widget_values
from penreg_core.ui.panels.settings_panel import grid_input, typed_penalty

_RIVALS = [name for name in PENALTIES if name not in (Huber.name, Unpenalised.name)]
_SWEEPS = {"vary": "Vary a setting, for curves", "and_vary": "And a second, for a map"}
_SUGGESTED = {
    "noise_sd": "0.5, 1, 2, 4, 8",
    "signal_sd": "0.25, 0.5, 1, 2",
    "n_rows": "25, 50, 100, 200",
    "n_features": "10, 30, 100",
    "n_effects": "1, 3, 6, 10",
    "correlation": "0, 0.5, 0.8, 0.95",
    "condition_number": "1, 10, 100, 1000",
}


def study_panel() -> Study:
    preset, caption = _presets(), st.empty()
    with st.container(border=True):
        scenario = scenario_panel()
    with st.sidebar:
        rivals = st.pills(
            "Methods, besides Huber",
            _RIVALS,
            selection_mode="multi",
            default=DEFAULT_PENALTIES[1:],
            format_func=label,
            help="The group lasso is given blocks of five, and total variation the columns' order.",
            **in_address("rivals"),
        )
        names = [name for name in PENALTIES if name == Huber.name or name in rivals]
        strengths = grid_input("λ", "penalty strength", help_on("λ"), **in_address("lambdas"))
        grids, fields = {}, set[str]()
        for name, kind in PENALTIES.items():
            if parameter := kind.parameter:
                key = f"{name}_{parameter.field}" if parameter.field in fields else parameter.field
                fields.add(parameter.field)
                with shown_if(name in names, key):
                    about = f"The {parameter.meaning}: {parameter.allowed}."
                    grids[name] = grid_input(parameter.symbol, kind.label, about, **in_address(key))
        rule = st.selectbox(
            "Which λ to choose",
            list(RULES),
            0,
            RULES.__getitem__,
            help=help_on("One-SE rule", "Information criteria"),
            **in_address("study_rule"),
        )
        folds = st.number_input(
            "Folds",
            2,
            100,
            Study.folds,
            help=help_on("Cross-validation"),
            **in_address("study_folds"),
        )
    first, second, last = st.columns(3, gap="medium")
    with first:
        sweeps = [_sweep_input("vary")]
    with second:
        sweeps.append(_sweep_input("and_vary"))
    if any(sweeps):
        st.caption("The values typed here take the place of that setting in the design above.")
    replicates = last.number_input(
        "Replicates",
        2,
        MAX_REPLICATES,
        Study.replicates,
        50,
        help=help_on("Replicate"),
        **in_address("replicates"),
    )
    try:
        study = Study(
            scenario(),
            tuple(typed_penalty(name, grids.get(name, ""), {}) for name in names),
            parse_grid(strengths, "λ", LAMBDA_RANGE_POINTS),
            rule,
            folds,
            replicates,
            tuple(_sweep(*each) for each in sweeps if each),
        )
    except InputError as error:
        st.error(literal(str(error)))
        st.stop()
    if preset:
        is_kept = replace(study.scenario, seed=preset.study.scenario.seed) == preset.study.scenario
        caption.caption(preset.about if is_kept else "You have changed this preset's design.")
    return study


def _presets() -> Preset | None:
    def apply() -> None:
        if name := st.session_state["preset"]:
            st.session_state.update(_widget_values(PRESETS[name].study))

    name = st.selectbox(
        "Start from a preset",
        list(PRESETS),
        None,
        lambda name: PRESETS[name].title,
        "preset",
        placeholder="Or design your own below",
        on_change=apply,
        width=420,
    )
    return PRESETS[name] if name else None


def _widget_values(study: Study) -> dict[str, Any]:
    grids = {
        penalty.parameter.field: ", ".join(
            f"{value:g}" for value in sorted(getattr(penalty, penalty.parameter.field) or ())
        )
        for penalty in study.penalties
        if penalty.parameter
    }
    return {
        **widget_values(study.scenario),
        **grids,
        **dict.fromkeys(_SWEEPS),
        "rivals": [penalty.name for penalty in study.penalties if penalty.name in _RIVALS],
        "lambdas": "",
        "study_rule": study.rule,
        "study_folds": study.folds,
        "replicates": study.replicates,
    }


def _sweep_input(key: str) -> tuple[str, str] | None:
    setting = st.selectbox(
        _SWEEPS[key],
        list(SWEEPABLE),
        None,
        SWEEPABLE.__getitem__,
        placeholder="None",
        **in_address(key),
    )
    if setting is None:
        return None
    about = (
        "Type values, or a range such as 1 to 100: five values in equal ratios (equal "
        "steps, from 0)."
    )
    text = st.text_input(
        f"Values of {SWEEPABLE[setting]}",
        _SUGGESTED[setting],
        help=about,
        **in_address(f"{key}_{setting}"),
    )
    return setting, text


def _sweep(setting: str, text: str) -> Sweep:
    if ends := re.fullmatch(r"\s*0\s+to\s+(\S+)\s*", text):  # equal ratios cannot start at zero
        (top, *_) = parse_grid(ends[1], SWEEPABLE[setting]) or (0.0,)
        values = tuple(top * step / 4 for step in range(5))
    else:
        values = parse_grid(text, SWEEPABLE[setting]) or ()
    if setting in WHOLE_NUMBERS and " to " in text:
        values = tuple({float(round(value)) for value in values})
    return Sweep(setting, tuple(sorted(values)))
