"""The widgets of a simulation's design, shared by the Data and Study pages."""

from collections.abc import Callable, Mapping
from contextlib import suppress
from dataclasses import asdict
from typing import Any

import streamlit as st

from penreg_core.errors import InputError
from penreg_core.outcomes.catalogue import FAMILIES
from penreg_core.report.text.glossary import help_on
from penreg_core.simulation.scenario import COUNTED_PATTERNS, NOISES, PATTERNS, STRUCTURES, Scenario
from penreg_core.simulation.typed_coefficients import as_runs, parse_runs
from penreg_core.tables import limits
from penreg_core.ui.components.widgets import in_address, literal, shown_if

_DEFAULT = Scenario()
_KEYS = {"seed": "data_seed"}  # the others are the fields' own names


def widget_values(scenario: Scenario) -> dict[str, Any]:
    values = asdict(scenario) | {"coefficients": as_runs(scenario.coefficients)}
    return {_KEYS.get(name, name): value for name, value in values.items()}


def scenario_panel() -> Callable[[], Scenario]:
    """Calling the result checks the values, once every widget is drawn and can be corrected."""
    given: dict[str, Any] = {}

    def number(
        name: str, label: str, low: float, high: float, applies: bool = True, **options: Any
    ) -> None:
        options |= in_address(_KEYS.get(name, name))
        if isinstance(low, float):
            options["format"] = "%g"
        value = shown_if(applies, name).number_input(
            label, low, high, getattr(_DEFAULT, name), **options
        )
        given.update({name: value} if applies else {})

    def choice(
        name: str,
        label: str,
        names: Mapping[str, str],
        applies: bool = True,
        about: str | None = None,
    ) -> str:
        start = list(names).index(getattr(_DEFAULT, name))
        value: str = shown_if(applies, name).selectbox(
            label, list(names), start, names.__getitem__, help=about, **in_address(name)
        )
        given.update({name: value} if applies else {})
        return value

    effects, predictors, outcome = st.columns(3, gap="medium")
    with effects:
        pattern = choice("pattern", "True coefficients", PATTERNS, about=help_on("Sparse"))
        typed = shown_if(pattern == "typed", "coefficients").text_input(
            "Values",
            placeholder="3, 1.5, 0×6",
            help="0×6 is a run of six zeros. The number of values sets the number of predictors.",
            **in_address("coefficients"),
        )
        echo = st.empty()
        with suppress(InputError):
            if pattern == "typed" and (values := parse_runs(typed)):
                echo.caption(literal(f"Read as p = {len(values):,}: {as_runs(values)[:120]}"))
        number("n_features", "Predictors (p)", 1, limits.MAX_COLUMNS, pattern != "typed")
        number(
            "n_effects",
            "Number of effects",
            0,
            limits.MAX_COLUMNS,
            pattern in COUNTED_PATTERNS,
            placeholder="A few",
            help="How many are real, or large.",
        )
    with predictors:
        about = help_on(
            "Correlation",
            "Condition number",
            also=(
                "In a study these are the population's: a sample with fewer rows than "
                "predictors cannot show them."
            ),
        )
        structure = choice("structure", "Predictors are", STRUCTURES, about=about)
        is_conditioned = structure in ("condition", "paper")
        number("condition_number", "Condition number", 1.0, 1e8, is_conditioned, step=10.0)
        number("correlation", "Correlation", 0.0, 0.999, structure in ("ar1", "blocks"), step=0.1)
        about = "Rows are drawn from a normal population with this matrix's covariance."
        number(
            "paper_rows", "Rows of the paper's matrix", 2, 10_000, structure == "paper", help=about
        )
        number("n_rows", "Rows (n)", 5, limits.MAX_ROWS)
    with outcome:
        kinds = {name: each.words.label for name, each in FAMILIES.items()}
        family = FAMILIES[choice("family", "The outcome is", kinds, about=help_on("Outcome"))]
        is_number = family.is_linear
        number("noise_sd", "Noise SD", 0.0, 1e6, is_number, step=0.5, help=help_on("Noise"))
        choice("noise", "Noise", NOISES, is_number)
        about = f"The SD of the true {family.words.scale} across patients."
        is_scaled = not is_number and pattern not in ("typed", "none")
        number("signal_sd", "Signal SD", 0.0, 50.0, is_scaled, step=0.25, help=about)
    with effects:
        number("seed", "Seed", 0, 10**9, help=help_on("Seed"))

    def scenario() -> Scenario:
        if pattern == "typed":
            values = parse_runs(typed)
            given.update(coefficients=values, n_features=len(values))
        return Scenario(**given)

    return scenario
