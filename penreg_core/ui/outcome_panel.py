"""The outcome: its column, its kind, and which value is the event."""

from dataclasses import replace
from typing import Any

import streamlit as st

from penreg_core.analysis.sources import Source
from penreg_core.models.families import FAMILIES, TIES
from penreg_core.report.glossary import help_on
from penreg_core.tables.outcome import MOST_OUTCOME_LEVELS, can_be_outcome, has_two_values
from penreg_core.tables.roles import ColumnChoices, column_of, outcome_kind, time_candidates
from penreg_core.ui.widgets import bound
from penreg_core.ui.workspace import Workspace


def outcome_panel(space: Workspace, source: Source) -> None:
    options = space.remember("outcomes", None, source.outcome_options)
    if not options:
        st.error("No column could be an outcome. Check how the file was read, above.")
    current = space.choices.outcome if space.choices else None
    with st.container(horizontal=True):
        st.selectbox(
            "Outcome: what to predict",
            options,
            placeholder="Choose a column",
            width=320,
            help=help_on("Outcome"),
            **bound("outcome", current, lambda name: space.choose_outcome(name) if name else None),
        )
        if space.choices:
            _kind(space, source, space.choices)


def _kind(space: Workspace, source: Source, choices: ColumnChoices) -> None:
    table, kind = source.table, outcome_kind(source.table, choices)

    def field(name: str, width: int = 250, **resets: None) -> dict[str, Any]:
        def change(value: str | None) -> None:
            value = value or ("" if name == "exposure" else None)
            changed = replace(choices, kind=replace(kind, **{name: value, **resets}))  # type: ignore[arg-type]
            is_status = value == "cox" and has_two_values(table.column(choices.outcome))
            if is_status and (times := time_candidates(table)):  # the outcome is then the time
                survival = replace(kind, family=value, status=choices.outcome)
                changed = replace(choices, outcome=times[0], kind=survival)
            space.choose(changed)

        return {"width": width, **bound(f"outcome {name}", getattr(kind, name) or None, change)}

    st.selectbox(
        "Kind of outcome",
        list(FAMILIES),
        format_func=lambda name: FAMILIES[name].label,
        help="Proposed from the column's values and name. Change it if it is wrong.",
        **field("family", event=None),
    )
    others = [name for name in table.names if name != choices.outcome]
    if kind.family == "poisson":
        numeric = [name for name in others if table.column(name).kind == "number"]
        st.selectbox(
            "Exposure, if follow-up differs",
            numeric,
            None,
            placeholder="None",
            help=help_on("Exposure"),
            **field("exposure"),
        )
    if kind.family == "cox":
        statuses = [name for name in others if can_be_outcome(table.column(name))]
        st.selectbox(
            "Did the event happen?",
            statuses,
            None,
            placeholder="Choose a column",
            help=help_on("Event"),
            **field("status", event=None),
        )
    if holder := {"binomial": choices.outcome, "cox": kind.status}.get(kind.family or ""):
        levels = list(column_of(table, choices, holder).categories[1][:MOST_OUTCOME_LEVELS])
        st.selectbox(
            "The event is the value",
            levels,
            None,
            placeholder="Choose a value",
            help=help_on("Event"),
            **field("event", 180),
        )
    if kind.family == "cox":
        st.selectbox(
            "Tied times",
            list(TIES),
            format_func=TIES.__getitem__,
            help=help_on("Tied times"),
            **field("ties", 130),
        )
