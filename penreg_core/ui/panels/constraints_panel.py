"""Groups of predictors, and bounds and linear constraints on coefficients."""

from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd
import streamlit as st

from penreg_core.report.text.glossary import help_on
from penreg_core.tables.choices import ColumnChoices
from penreg_core.tables.design.restrictions import RELATIONS, LinearConstraint
from penreg_core.ui.components.widgets import bound, literal, say
from penreg_core.ui.runtime.workspace import Workspace

_SIGNS = {"Zero or more": (0.0, None), "Zero or less": (None, 0.0)}


def groups_panel(space: Workspace, choices: ColumnChoices, predictors: list[str]) -> None:
    st.markdown("A category's levels and a spline's terms already form a group. Add your own here.")
    with (
        st.form("group", clear_on_submit=True, border=False),
        st.container(horizontal=True, vertical_alignment="bottom"),
    ):
        members = st.multiselect("Predictors that stay or go together", predictors)
        if st.form_submit_button("Add the group") and len(members) > 1:
            kept = (
                tuple(name for name in group if name not in members) for group in choices.groups
            )
            space.choose(
                replace(
                    choices, groups=(*(group for group in kept if len(group) > 1), tuple(members))
                )
            )
            st.rerun()
    _removable(space, choices, "groups", [" + ".join(group) for group in choices.groups])


def constraints_panel(space: Workspace, choices: ColumnChoices, terms: list[str]) -> None:
    st.markdown("**Signs and bounds**, in each term's own units. Leave a cell empty for no bound.")
    _bounds(space, choices, terms)
    st.markdown(
        "**Linear constraints**, such as “these sum to 1”, or “this one minus that is at least 0”."
    )
    involved = st.multiselect(
        "Terms in a new constraint", terms, key=f"constrained {space.revision}"
    )
    if involved:
        _new_constraint(space, choices, involved)
    _removable(space, choices, "constraints", list(map(str, choices.constraints)))


def _bounds(space: Workspace, choices: ColumnChoices, terms: list[str]) -> None:
    def set_bounds(bounds: dict[str, Any]) -> None:
        space.choose(
            replace(
                choices,
                bounds={name: edges for name, edges in bounds.items() if edges != (None, None)},
            )
        )

    for column, (title, edges) in zip(st.columns(len(_SIGNS)), _SIGNS.items(), strict=True):

        def set_sign(names: list[str], edges: Any = edges) -> None:
            set_bounds(
                {name: own for name, own in choices.bounds.items() if own != edges}
                | dict.fromkeys(names, edges)
            )

        signed = [name for name in terms if choices.bounds.get(name) == edges]
        column.multiselect(
            title,
            terms,
            help=help_on("Constraint"),
            placeholder="None",
            **bound(f"sign {title}", signed, set_sign),
        )

    shown = list(dict.fromkeys([*terms[:300], *choices.bounds]))
    edges_of = [choices.bounds.get(name, (None, None)) for name in shown]
    key = f"bounds {space.revision}"

    def apply_edits() -> None:
        edited = dict(choices.bounds)
        for row, changes in st.session_state[key]["edited_rows"].items():
            lowest, highest = edges_of[int(row)]
            edited[shown[int(row)]] = (
                changes.get("At least", lowest),
                changes.get("At most", highest),
            )
        set_bounds(edited)

    frame = pd.DataFrame(edges_of, columns=["At least", "At most"], dtype=float)
    frame.insert(0, "Term", shown)
    st.data_editor(
        frame,
        key=key,
        on_change=apply_edits,
        hide_index=True,
        disabled=["Term"],
        placeholder="",
        height=min(len(shown), 7) * 35 + 38,
        row_height=35,
    )


def _new_constraint(space: Workspace, choices: ColumnChoices, involved: list[str]) -> None:
    table = st.data_editor(
        pd.DataFrame({"Term": involved, "Multiplier": 1.0}),
        key=f"multipliers {space.revision} {involved}",
        hide_index=True,
        disabled=["Term"],
        width=420,
        column_config={"Multiplier": st.column_config.NumberColumn(required=True)},
    )
    with st.container(horizontal=True, vertical_alignment="bottom"):
        relation = st.selectbox(
            "Their weighted sum is", list(RELATIONS), format_func=RELATIONS.__getitem__, width=170
        )
        value = st.number_input("Value", value=1.0, format="%g", width=170)
        multipliers = dict(zip(involved, np.nan_to_num(table["Multiplier"]).tolist(), strict=True))
        constraint = LinearConstraint(multipliers, relation, value)
        st.button(
            "Add the constraint",
            type="primary",
            on_click=lambda: space.choose(
                replace(choices, constraints=(*choices.constraints, constraint))
            ),
        )
    st.caption(literal(str(constraint)))


def _removable(space: Workspace, choices: ColumnChoices, field: str, texts: list[str]) -> None:
    def remove(position: int) -> None:
        items = getattr(choices, field)
        space.choose(replace(choices, **{field: items[:position] + items[position + 1 :]}))

    for position, text in enumerate(texts):
        with st.container(horizontal=True, vertical_alignment="center"):
            st.button("Remove", key=f"remove {field} {position}", on_click=remove, args=(position,))
            say(text)
