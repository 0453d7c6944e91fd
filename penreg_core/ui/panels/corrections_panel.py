"""Where the user corrects how a column was read, or makes a time from dates."""

from dataclasses import replace
from typing import Any

import streamlit as st

from penreg_core.analysis.sources import Source
from penreg_core.errors import PenRegError
from penreg_core.report.tables.column_table import values_sentence
from penreg_core.report.text.meaning_sentences import duration_sentence
from penreg_core.tables.choices import DAYS_IN, ColumnChoices, Duration
from penreg_core.tables.meaning.changes import with_correction, with_outcome, without_duration
from penreg_core.tables.meaning.inquiry import column_of
from penreg_core.tables.meaning.roles import assign_roles
from penreg_core.ui.components.widgets import bound, kept, literal, say
from penreg_core.ui.runtime.workspace import Workspace

_MOST_VALUES = 200


def corrections_panel(space: Workspace, source: Source, choices: ColumnChoices) -> None:
    table = source.table
    name = st.selectbox(
        "Column to correct",
        table.names,
        None,
        placeholder="Choose a column",
        width=300,
        **kept(f"corrected {space.loads}"),
    )
    if name is None:
        return
    column, correction, written = (
        column_of(table, choices, name),
        choices.correction(name),
        table.spellings(name),
    )
    has_levels = len(written) <= _MOST_VALUES
    say(values_sentence(column))

    def correct(**changes: Any) -> None:
        space.choose(with_correction(table, choices, name, **changes))

    left, middle, right = st.columns(3)
    # Codes lie at the ends of a column of numbers.
    offered = written if has_levels else [*written[:-6:-1], *written[:5]]
    left.multiselect(
        "Values that mean missing",
        list(dict.fromkeys([*correction.missing, *offered])),
        placeholder="Choose or type a value",
        accept_new_options=True,
        select_all=False,
        **bound(
            "missing codes", list(correction.missing), lambda values: correct(missing=tuple(values))
        ),
    )
    middle.text_input(
        "A blank cell means",
        placeholder="Missing",
        help="Type “No” or 0 if only a yes was ever written down.",
        **bound("blank", correction.blank, lambda text: correct(blank=text.strip())),
    )
    assigned = assign_roles(table, choices).get(name)
    if (
        assigned
        and assigned.role == "category"
        and len(levels := column.categories[1]) in range(2, _MOST_VALUES)
    ):
        chosen = choices.references.get(name)
        right.selectbox(
            "Reference level",
            list(levels),
            help="The level that the others are compared with.",
            **bound(
                "reference",
                chosen if chosen in levels else levels[0],
                lambda level: space.choose(
                    replace(choices, references={**choices.references, name: level})
                ),
            ),
        )
    if not has_levels:
        return

    def rename() -> None:
        olds, new = st.session_state[f"levels {name}"], st.session_state[f"new name {name}"].strip()
        if olds:
            correct(
                renamed=tuple(
                    (dict(correction.renamed) | dict.fromkeys(olds, new or olds[0])).items()
                )
            )

    with st.form("rename", clear_on_submit=True, border=False):
        left, middle, right = st.columns(3, vertical_alignment="bottom")
        left.multiselect(
            "Levels to merge or rename", written, key=f"levels {name}", select_all=False
        )
        middle.text_input("Their new name", placeholder="The first one's", key=f"new name {name}")
        right.form_submit_button("Merge or rename", on_click=rename)
    if correction.renamed:
        st.multiselect(
            "Renamed so far",
            correction.renamed,
            format_func=" → ".join,
            wrap=True,
            **bound(
                "renamed", list(correction.renamed), lambda pairs: correct(renamed=tuple(pairs))
            ),
        )


def date_columns(source: Source) -> list[str]:
    """Those read as dates first; then any others that may hold dates among their cells."""
    columns = [source.table.column(name) for name in source.table.names[:500]]
    dates = [each.name for each in columns if each.kind == "date"]
    numbered = [each.name for each in columns if each.is_whole and each.span[0] > 10_000]
    return [
        *dates,
        *numbered,
        *(each.name for each in columns if each.kind == "text" and not each.has_at_most(4)),
    ]


def durations_panel(space: Workspace, source: Source, dates: list[str]) -> None:
    choices = space.choices
    for made in choices.durations if choices else ():
        with st.container(horizontal=True, vertical_alignment="center"):
            say(duration_sentence(made))
            st.button(
                "Remove",
                key=f"remove {made.name}",
                type="tertiary",
                icon=":material/delete:",
                on_click=space.choose,
                args=(choices and without_duration(choices, made),),
            )
    with st.form(f"duration {space.loads}", border=False):
        with st.container(horizontal=True):
            shared: dict[str, Any] = {"options": dates, "index": None, "width": 200}
            start = st.selectbox("From", placeholder="Such as diagnosis", **shared)
            end = st.selectbox("To", placeholder="Such as death", **shared)
            about = "For a time to an event: patients with no date under “To” are censored here."
            last_seen = st.selectbox(
                "Or else to", placeholder="Date last seen", help=about, **shared
            )
            unit = st.selectbox("In", list(DAYS_IN), 1, width=130)
            name = st.text_input("Name", placeholder="Automatic", width=200).strip()
        with st.container(horizontal=True):
            as_outcome = st.form_submit_button("Make it the outcome", type="primary")
            as_column = bool(choices) and st.form_submit_button("Add it as a column")
    if not (as_outcome or as_column):
        return
    if not (start and end):
        st.error("Choose the dates under “From” and “To”.")
        return
    try:
        made = Duration(name or f"{unit} to {end}", start, end, last_seen, unit)
        known = choices or source.default_choices(made.name)
        added = replace(known, durations=(*known.durations, made))
        source.table.with_durations(added)
    except PenRegError as error:
        st.error(literal(str(error)))
        return
    space.choose(with_outcome(source.table, added, made.name) if as_outcome and choices else added)
    st.rerun()
