"""A file of other patients, for scoring or for external validation."""

from dataclasses import replace

import streamlit as st

from penreg_core.analysis.sources import Source
from penreg_core.saved.model import SavedModel
from penreg_core.tables.reading.options import ReadOptions
from penreg_core.ui.components.widgets import literal
from penreg_core.ui.panels.source_panel import reading_panel
from penreg_core.ui.runtime.workspace import Upload, Workspace


def file_in_use(space: Workspace, purpose: str, text: str) -> None:
    with st.container(horizontal=True, vertical_alignment="center"):
        st.caption(literal(text), width="content")
        st.button(
            "Remove this file",
            type="tertiary",
            icon=":material/close:",
            on_click=space.remove_file,
            args=(purpose,),
        )


def second_file(space: Workspace, purpose: str, label: str, model: SavedModel) -> Source | None:
    key = f"{purpose} file {space.removals}"

    def take() -> None:
        space.other_files.pop(purpose, None)
        if file := st.session_state[key]:
            space.other_files[purpose] = Upload(file.name, file.getvalue(), keeps_text=True)

    st.file_uploader(label, key=key, on_change=take)
    if (upload := space.other_files.get(purpose)) is None:
        return None
    if upload.source is None and upload.options == ReadOptions() and model.percent_as_fraction:
        upload.options = replace(upload.options, percent_as_fraction=True)
    if upload.is_pending:
        with st.spinner("Reading the file…"):
            upload.read()
    file_in_use(space, purpose, upload.name)
    if upload.error and not upload.question:
        st.error(literal(upload.error))
    reading_panel(upload, purpose)
    return upload.source if upload.source and not upload.error else None
