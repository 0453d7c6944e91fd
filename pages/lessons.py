from typing import Any

import streamlit as st

from penreg_core.lessons.catalogue import LESSONS
from penreg_core.ui import navigation
from penreg_core.ui.components.widgets import in_address
from penreg_core.ui.panels.lesson_panel import lesson_panel, return_to_lesson

navigation.enter(is_simulating=True)
return_to_lesson()
numbers = range(1, len(LESSONS) + 1)
with st.container(horizontal=True, vertical_alignment="center", gap="medium"):
    number = st.segmented_control(
        "Lesson",
        numbers,
        default=1,
        required=True,
        label_visibility="collapsed",
        **in_address("lesson"),
    )
    st.markdown(f"**{LESSONS[number - 1].title}**", width="content")
    with st.popover("All lessons", type="tertiary"), st.container(gap=None):
        for k, each in enumerate(LESSONS, 1):
            choice: dict[str, Any] = {"on_click": st.session_state.update, "args": ({"lesson": k},)}
            st.button(f"{k} · {each.title}", type="tertiary", **choice)
        st.caption(
            "The page's address holds the lesson and its settings, so you can share this view."
        )
lesson_panel(LESSONS[number - 1], number)
