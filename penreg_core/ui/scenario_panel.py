"""The widgets of a simulation's design, shared by the Data and Study pages."""

from collections.abc import Callable, Mapping
from dataclasses import asdict
from typing import Any

import streamlit as st

from penreg_core.models.families import FAMILIES
from penreg_core.simulation.runs import as_runs, parse_runs
from penreg_core.simulation.scenario import COUNTED_PATTERNS, NOISES, PATTERNS, STRUCTURES, Scenario
from penreg_core.tables import limits
from penreg_core.ui.widgets import IN_ADDRESS

_DEFAULT = Scenario()
_KEYS = {"seed": "data_seed"}  # the others are the fields' own names


def widget_values(scenario: Scenario) -> dict[str, Any]:
    values = asdict(scenario) | {"coefficients": as_runs(scenario.coefficients)}
    return {_KEYS.get(name, name): value for name, value in values.items()}


def scenario_panel() -> Callable[[], Scenario]:
    """Calling the result checks the values, once every widget is drawn and can be corrected."""
    given: dict[str, Any] = {}

    def number(name: str, label: str, low: float, high: float, **options: Any) -> None:
        if isinstance(low, float):
            options["format"] = "%g"
        key, value = _KEYS.get(name, name), getattr(_DEFAULT, name)
        given[name] = st.number_input(label, low, high, value, key=key, **options, **IN_ADDRESS)

    def choice(name: str, label: str, names: Mapping[str, str], about: str | None = None) -> None:
        start = list(names).index(getattr(_DEFAULT, name))
        given[name] = st.selectbox(
            label, list(names), start, names.__getitem__, name, about, **IN_ADDRESS
        )

    effects, predictors, outcome = st.columns(3, gap="medium")
    typed = None
    with effects:
        choice("pattern", "True coefficients", PATTERNS)
        if given["pattern"] == "typed":
            about = "0×6 is a run of six zeros. Their number sets the number of predictors."
            typed = st.text_input(
                "Values", placeholder="3, 1.5, 0×6", key="coefficients", help=about, **IN_ADDRESS
            )
        else:
            number("n_features", "Predictors (p)", 1, limits.MAX_COLUMNS)
        if given["pattern"] in COUNTED_PATTERNS:
            about = "How many are real, or large. Blocks are filled whole."
            options = {"placeholder": "Up to 5", "help": about}
            number("n_effects", "Number of effects", 0, limits.MAX_COLUMNS, **options)
    with predictors:
        about = (
            "The condition number is the largest singular value of the predictors over the "
            "smallest. The higher it is, the more they overlap."
        )
        choice("structure", "Predictors are", STRUCTURES, about)
        if given["structure"] in ("condition", "paper"):
            number("condition_number", "Condition number", 1.0, 1e8, step=10.0)
        elif given["structure"] != "independent":
            number("correlation", "Correlation", 0.0, 0.999, step=0.1)
        if given["structure"] == "paper":
            about = "Rows are drawn from a normal population with this matrix's covariance."
            number("paper_rows", "Rows of the paper's matrix", 2, 10_000, help=about)
        number("n_rows", "Rows (n)", 5, limits.MAX_ROWS)
    with outcome:
        choice("family", "The outcome is", {name: each.label for name, each in FAMILIES.items()})
        left, right = st.columns(2)
        if given["family"] == "gaussian":
            with left:
                number("noise_sd", "Noise SD", 0.0, 1e6, step=0.5)
            with right:
                choice("noise", "Noise", NOISES)
        elif typed is None:
            about = f"The SD of the true {FAMILIES[given['family']].scale_name} across patients."
            with left:
                number("signal_sd", "Signal SD", 0.0, 50.0, step=0.25, help=about)
        number("seed", "Seed", 0, 10**9)

    def scenario() -> Scenario:
        if typed is not None:
            values = parse_runs(typed)
            given.update(coefficients=values, n_features=len(values))
        return Scenario(**given)

    return scenario
