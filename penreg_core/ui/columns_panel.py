"""The outcome, the predictors, and the questions to settle before fitting."""

from dataclasses import replace
from functools import partial
from typing import Any

import streamlit as st

from penreg_core.analysis.sources import Source
from penreg_core.report.column_table import AS_IS, column_frame, reference_options
from penreg_core.report.glossary import help_on
from penreg_core.tables.design import Design
from penreg_core.tables.questions import Question, count_of
from penreg_core.tables.roles import (
    PREDICTOR_ROLES,
    ROLES,
    TRANSFORMS,
    Assigned,
    ColumnChoices,
    accept_likely,
    assign_roles,
    questions_for,
    with_answer,
    with_predictors,
)
from penreg_core.ui.widgets import bound, literal, say
from penreg_core.ui.workspace import Workspace

_MOST_LISTED = 60
_MOST_ROWS = 300
_MOST_QUESTIONS = 20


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
        space.choose(with_predictors(source.table, choices, names))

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


def questions_panel(space: Workspace, source: Source, choices: ColumnChoices) -> bool:
    """Ask what is open, and show what was answered. Return whether all is settled."""
    questions = space.remember("questions", choices, lambda: questions_for(source.table, choices))
    unanswered = [each for each in questions if each.answer is None]

    def answer(question: Question, choice: str) -> None:
        space.choose(with_answer(choices, question, choice))

    if unanswered:
        with st.container(border=True):
            st.warning(
                f"{count_of(len(unanswered), 'question')} to settle before anything is fitted."
            )
            for question in unanswered[:_MOST_QUESTIONS]:
                say(question.text)
                with st.container(horizontal=True):
                    for choice, wording in question.choices.items():
                        st.button(
                            literal(wording),
                            key=f"answer {question.column} {choice}",
                            type="primary" if choice == question.likely else "secondary",
                            on_click=answer,
                            args=(question, choice),
                        )
            if len(unanswered) > 1:
                st.button(
                    "Take the highlighted answer to every question",
                    icon=":material/done_all:",
                    on_click=lambda: space.choose(accept_likely(source.table, choices)),
                )
    if answered := [each for each in questions if each.answer]:
        with st.expander(f"Your answers ({len(answered):,})"):
            for question in answered[: 5 * _MOST_QUESTIONS]:
                key = f"answered {question.column} {question.kind}"
                st.selectbox(
                    literal(question.text),
                    list(question.choices),
                    format_func=question.choices.__getitem__,
                    **bound(key, question.answer, partial(answer, question)),
                )
    return not unanswered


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
    references = reference_options(shown)
    key = f"columns {space.revision} {wanted}"

    def apply_edits() -> None:
        edited = choices
        for row, changes in st.session_state[key]["edited_rows"].items():
            edited = _edited(edited, shown[int(row)], changes, references)
        space.choose(edited)

    config = st.column_config
    st.data_editor(
        space.remember("columns", (choices, wanted), lambda: column_frame(shown, choices, design)),
        key=key,
        on_change=apply_edits,
        hide_index=True,
        placeholder="",
        height=min(len(shown), 20) * 35 + 38,
        row_height=35,
        disabled=["Column", "Distribution", "Values", "Missing", "Notes"],
        column_config={
            "Role": config.SelectboxColumn("Role", options=list(ROLES.values()), required=True),
            "Distribution": config.BarChartColumn(width=100, y_min=0, color="#2B7F9E"),
            "Values": config.TextColumn(width=190),
            "Reference level": config.SelectboxColumn(
                "Reference level",
                options=list(references),
                help="The level that a category's other levels are compared with.",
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


def _edited(
    choices: ColumnChoices,
    row: Assigned,
    changes: dict[str, Any],
    references: dict[str, tuple[str, str]],
) -> ColumnChoices:
    name = row.column.name
    roles, transforms = dict(choices.roles), dict(choices.transforms)
    levels, factors = dict(choices.references), dict(choices.factors)
    if role := next((role for role, text in ROLES.items() if text == changes.get("Role")), None):
        roles[name] = role
    if "Form" in changes:
        transforms[name] = next(
            (k for k, text in TRANSFORMS.items() if text == changes["Form"]), ""
        )
    if roles.get(name, row.role) == "category" or not transforms.get(name):
        transforms.pop(name, None)
    if changes.get("Reference level"):
        owner, level = references[changes["Reference level"]]
        levels[owner] = level
    elif "Reference level" in changes:
        levels.pop(name, None)
    if "Penalty factor" in changes:
        factors[name] = 1.0 if changes["Penalty factor"] is None else changes["Penalty factor"]
    return replace(choices, roles=roles, transforms=transforms, references=levels, factors=factors)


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
