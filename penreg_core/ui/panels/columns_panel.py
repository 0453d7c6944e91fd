"""The outcome, the predictors, and the questions to settle before fitting."""

from dataclasses import replace
from typing import Any

import streamlit as st

from penreg_core.analysis.sources import Source
from penreg_core.report.tables.column_table import AS_IS, column_frame
from penreg_core.report.text.glossary import help_on
from penreg_core.tables.choices import PREDICTOR_ROLES, ROLES, TRANSFORMS, ColumnChoices
from penreg_core.tables.design.build import Design
from penreg_core.tables.meaning.changes import with_predictors
from penreg_core.tables.meaning.inquiry import Assigned
from penreg_core.tables.meaning.roles import LATER, assign_roles
from penreg_core.ui.components.widgets import bound
from penreg_core.ui.runtime.workspace import Workspace

_MOST_LISTED = 60
_MOST_ROWS = 300


def assigned_columns(
    space: Workspace, source: Source, choices: ColumnChoices
) -> dict[str, Assigned]:
    """An example's other outcomes are not on offer."""

    def assign() -> dict[str, Assigned]:
        assigned = assign_roles(source.table, choices)
        return {name: each for name, each in assigned.items() if name not in source.outcomes}

    assigned: dict[str, Assigned] = space.remember("roles", choices, assign)
    return assigned


def predictor_picker(space: Workspace, source: Source, choices: ColumnChoices) -> None:
    assigned = assigned_columns(space, source, choices)
    in_use = predictors_in_use(space, source, choices)

    def use(names: list[str]) -> None:
        space.choose(with_predictors(source.table, choices, names, space.earlier_roles))

    if len(assigned) <= _MOST_LISTED:
        st.multiselect(
            "Predictors",
            list(assigned),
            wrap=True,
            help=help_on("Predictor"),
            **bound("predictors", in_use, use),
        )
        return
    unused = [name for name, each in assigned.items() if each.role not in PREDICTOR_ROLES]
    st.multiselect(
        f"Columns that are not predictors (the other {len(in_use):,} are)",
        list(assigned),
        **bound("unused", unused, lambda names: use(list(assigned.keys() - set(names)))),
    )


def columns_table(
    space: Workspace, source: Source, choices: ColumnChoices, design: Design | None
) -> None:
    assigned = list(assigned_columns(space, source, choices).values())
    wanted = ""
    if len(assigned) > _MOST_ROWS:
        wanted = st.text_input("Find columns by name", key="find column", width=320).casefold()
        st.caption(f"Of {len(assigned):,} columns, the first {_MOST_ROWS} that match are shown.")
    shown = [each for each in assigned if wanted in each.column.name.casefold()][:_MOST_ROWS]
    if not shown:
        return
    key = f"columns {space.revision} {wanted}"

    def apply_edits() -> None:
        """Under the same key the table keeps its place, and goes on showing every edit."""
        edited, edits = choices, st.session_state[key]["edited_rows"]
        for row, changes in edits.items():
            edited = _edited(edited, shown[int(row)], changes)
        is_overruled = any(
            changes.get("Form") in TRANSFORMS.values()
            and shown[int(row)].column.name not in edited.transforms
            for row, changes in edits.items()
        )
        space.choose(edited, redraw=is_overruled)

    config = st.column_config
    st.data_editor(
        space.remember("columns", (choices, wanted), lambda: column_frame(shown, choices, design)),
        key=key,
        on_change=apply_edits,
        hide_index=True,
        placeholder="",
        height=min(len(shown), 20) * 35 + 38,
        row_height=35,
        disabled=["Column", "Distribution", "Values", "Missing", "Reference level", "Notes"],
        column_config={
            "Role": config.SelectboxColumn("Role", options=list(ROLES.values()), required=True),
            "Distribution": config.BarChartColumn(width=100, y_min=0, color="#2B7F9E"),
            "Values": config.TextColumn(width=190),
            "Reference level": config.TextColumn(
                help=(
                    "The level that the others are compared with. Change it under “Correct a "
                    "column”."
                ),
            ),
            "Form": config.SelectboxColumn(
                "Form",
                options=[AS_IS, *TRANSFORMS.values()],
                help="A log suits skewed values; a spline lets the effect curve.",
            ),
            "Penalty factor": config.NumberColumn(
                "Penalty",
                min_value=0,
                max_value=10**6,
                format="× %g",
                help="Multiplies this predictor's penalty. 0 forces it in, unpenalised.",
            ),
        },
    )


def _edited(choices: ColumnChoices, row: Assigned, changes: dict[str, Any]) -> ColumnChoices:
    name = row.column.name
    transforms, factors = dict(choices.transforms), dict(choices.factors)
    role = next((role for role, text in ROLES.items() if text == changes.get("Role")), row.role)
    if role != row.role:
        choices = choices.with_role(name, role)
        if row.reason == LATER:
            choices = choices.answering(name, "known", instead_of=["later"])
    if "Form" in changes:
        transforms[name] = next(
            (k for k, text in TRANSFORMS.items() if text == changes["Form"]), ""
        )
    if role == "category" or not transforms.get(name):
        transforms.pop(name, None)
    if "Penalty factor" in changes:
        factors[name] = 1.0 if changes["Penalty factor"] is None else changes["Penalty factor"]
    return replace(choices, transforms=transforms, factors=factors)


def predictors_in_use(space: Workspace, source: Source, choices: ColumnChoices) -> list[str]:
    assigned = assigned_columns(space, source, choices)
    return [name for name, each in assigned.items() if each.role in PREDICTOR_ROLES]


def terms_panel(space: Workspace, source: Source, choices: ColumnChoices) -> None:
    in_use = predictors_in_use(space, source, choices)
    forced = [name for name in in_use if choices.factors.get(name) == 0]

    def force(names: list[str]) -> None:
        others = {name: factor for name, factor in choices.factors.items() if factor}
        space.choose(replace(choices, factors=others | dict.fromkeys(names, 0.0)))

    def interact(pairs: list[tuple[str, str]]) -> None:
        space.choose(replace(choices, interactions=tuple(pairs)))

    def add(pair: list[str]) -> None:
        if len(pair) == 2:
            known = [each for each in choices.interactions if set(each) != set(pair)]
            interact([*known, (pair[0], pair[1])])

    left, right = st.columns(2)
    left.multiselect(
        "Always keep in the model, unpenalised",
        in_use,
        placeholder="None",
        help="For example the treatment, or known confounders.",
        **bound("forced", forced, force),
    )
    pair_key = f"pair {space.revision}"
    right.multiselect(
        "Add an interaction",
        in_use,
        placeholder="Choose two predictors",
        max_selections=2,
        help=help_on("Interaction"),
        key=pair_key,
        select_all=False,
        on_change=lambda: add(st.session_state[pair_key]),
    )
    if choices.interactions:
        right.multiselect(
            "Interactions",
            choices.interactions,
            format_func=" × ".join,
            wrap=True,
            **bound("interactions", list(choices.interactions), interact),
        )
