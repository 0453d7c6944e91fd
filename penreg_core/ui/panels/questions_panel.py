"""The questions to settle before anything is fitted."""

from collections.abc import Callable
from functools import partial

import streamlit as st

from penreg_core.tables.choices import ColumnChoices
from penreg_core.tables.meaning.roles import meaning_of, with_likely
from penreg_core.tables.questions import Question, count_of
from penreg_core.tables.table import Table
from penreg_core.ui.components.widgets import bound, literal, say
from penreg_core.ui.runtime.workspace import Workspace

_MOST_QUESTIONS = 20


def question_buttons(question: Question, answer: Callable[[str], None], key: str) -> None:
    say(question.text)
    with st.container(horizontal=True):
        for choice, wording in question.choices.items():
            st.button(
                literal(wording),
                key=f"answer {key} {choice}",
                type="primary" if choice == question.likely else "secondary",
                on_click=answer,
                args=(choice,),
            )


def questions_panel(space: Workspace, table: Table, choices: ColumnChoices) -> bool:
    """Ask what is open, and show what was answered. Return whether all is settled."""
    meaning = meaning_of(table, choices)
    unanswered = meaning.unanswered

    def answer(question: Question, choice: str) -> None:
        space.choose(question.options[choice].change(choices))

    if unanswered:
        with st.container(border=True):
            st.warning(
                f"{count_of(len(unanswered), 'question')} to settle before anything is fitted."
            )
            for question in unanswered[:_MOST_QUESTIONS]:
                question_buttons(question, partial(answer, question), question.text)
            if sum(bool(each.likely) for each in unanswered) > 1:
                st.button(
                    "Take the highlighted answer to every question",
                    icon=":material/done_all:",
                    on_click=lambda: space.choose(with_likely(choices, unanswered)),
                )
    if answered := [each for each in meaning.questions if each.answer]:
        with st.expander(f"Your answers ({len(answered):,})"):
            for question in answered[: 5 * _MOST_QUESTIONS]:
                st.selectbox(
                    literal(question.text),
                    list(question.choices),
                    format_func=question.choices.__getitem__,
                    **bound(
                        f"answered {question.text}", question.answer, partial(answer, question)
                    ),
                )
    return not unanswered
