"""Which rows are used, and what is done about missing values."""

from dataclasses import replace

import streamlit as st

from penreg_core.figures.missing import missing_patterns
from penreg_core.report.text import data_sentences
from penreg_core.report.text.glossary import help_on
from penreg_core.tables.choices import MISSING_METHODS, ColumnChoices
from penreg_core.tables.design.build import Design
from penreg_core.ui.components.widgets import bound, bullets, show_chart
from penreg_core.ui.runtime.workspace import Workspace

_CAPTIONS = (
    "Keeps every patient. Quick, and good for prediction when gaps are few.",
    "Keeps every patient, and shows how much the gaps matter. Slower.",
    "Leaves out every patient with a gap, which can bias the result.",
)


def row_flow(design: Design, notes: list[str]) -> None:
    with st.container(horizontal=True):
        st.metric("Rows read", f"{design.rows_read:,}", border=True)
        st.metric("→ Left out", f"{design.rows_read - design.rows_used:,}", border=True)
        st.metric("→ Used", f"{design.rows_used:,}", border=True)
        st.metric(
            "Terms in the model",
            f"{len(design.terms):,}",
            border=True,
            help="A category becomes one indicator for each level but the reference.",
        )
    bullets(
        [
            *data_sentences.few_events(design),
            *data_sentences.row_flow(design),
            *data_sentences.column_flow(design),
            *design.notes,
            *notes,
        ]
    )


def missing_panel(space: Workspace, choices: ColumnChoices, design: Design | None) -> None:
    """Shown without a design too, since the method may be why there is none."""
    if design and not design.missing:
        return
    left, right = st.columns([2, 3], gap="large")
    with left:
        st.markdown("**Missing predictors**", help=help_on("Imputation"))
        st.radio(
            "What to do with gaps",
            list(MISSING_METHODS),
            format_func=MISSING_METHODS.__getitem__,
            captions=_CAPTIONS,
            label_visibility="collapsed",
            **bound(
                "missing",
                choices.missing or "mean",
                lambda how: space.choose(replace(choices, missing=how)),
            ),
        )
        if choices.missing == "multiple":
            st.number_input(
                "Imputations",
                2,
                100,
                width=160,
                help=help_on("Imputation"),
                **bound(
                    "imputations",
                    choices.imputations,
                    lambda count: space.choose(replace(choices, imputations=count)),
                ),
            )
    if design:
        with right:
            sentence = data_sentences.missing_sentence(design)
            show_chart("Pattern of gaps", missing_patterns(design), sentence)
