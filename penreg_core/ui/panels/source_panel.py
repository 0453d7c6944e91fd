"""Where the data come from: a file, pasted cells, an example or a simulation."""

from dataclasses import replace
from typing import Any

import streamlit as st

from penreg_core.analysis.sources import EXAMPLES, open_example, simulated
from penreg_core.errors import PenRegError
from penreg_core.parallel import scheduler_address
from penreg_core.tables.reading.options import DECIMAL_MARKS, RECORDS, SEPARATORS
from penreg_core.tables.table import TEXT, WORKBOOK
from penreg_core.ui.components.widgets import bound, bullets, in_address, literal, say
from penreg_core.ui.panels.questions_panel import question_buttons
from penreg_core.ui.panels.scenario_panel import scenario_panel
from penreg_core.ui.runtime.privacy import served_as
from penreg_core.ui.runtime.workspace import Upload, Workspace

UPLOAD, PASTE, EXAMPLE, SIMULATE = "Upload a file", "Paste cells", "Use an example", "Simulate"
PASTED = "pasted_cells.txt"
SOURCE_KEY = "source"
_ENCODINGS = {
    "utf_8": "UTF-8",
    "utf_16": "UTF-16",
    "cp1252": "Western European",
    "cp1250": "Central European",
    "cp1251": "Cyrillic",
    "cp1253": "Greek",
    "cp1254": "Turkish",
    "cp1255": "Hebrew",
    "cp1256": "Arabic",
    "cp1257": "Baltic",
    "mac_roman": "Old Mac",
    "gb18030": "Chinese, simplified",
    "cp950": "Chinese, traditional",
    "cp932": "Japanese",
    "cp949": "Korean",
}


def source_panel(space: Workspace) -> None:
    kind = st.segmented_control(
        "Where the data come from",
        [UPLOAD, PASTE, EXAMPLE, SIMULATE],
        default=UPLOAD,
        required=True,
        label_visibility="collapsed",
        **in_address(SOURCE_KEY),
    )
    {UPLOAD: _uploader, PASTE: _paste, EXAMPLE: _examples, SIMULATE: _simulation}[kind](space)
    if space.upload is None:
        return
    if space.upload.is_pending:
        with st.spinner("Reading the file…"):
            space.read_upload()
    if space.upload.error and not space.upload.question:
        kept = " The data that were loaded before are still there." if space.source else ""
        st.error(literal(f"{space.upload.name}: {space.upload.error}{kept}"))
    reading_panel(space.upload, "data")


def _uploader(space: Workspace) -> None:
    def take() -> None:
        if file := st.session_state["file"]:
            space.upload = Upload(file.name, file.getvalue())

    st.file_uploader(
        "CSV or text, Excel, .ods, SPSS, Stata, SAS or Parquet, with one row for each patient or "
        f"visit.{'' if scheduler_address() or served_as() else ' It stays on this computer.'}",
        key="file",
        on_change=take,
    )


def _paste(space: Workspace) -> None:
    with st.form("paste", border=False):
        text = st.text_area(
            "Copy the cells in your spreadsheet, names included, and paste them here"
        )
        if st.form_submit_button("Use these cells", type="primary"):
            space.upload = Upload(PASTED, text.encode(errors="replace") + b"\n")


def _examples(space: Workspace) -> None:
    for column, (name, example) in zip(st.columns(len(EXAMPLES)), EXAMPLES.items(), strict=True):
        with column.container(border=True, height="stretch"):
            if st.button(example.title, key=f"example {name}", width="stretch", wrap=True):
                space.load(open_example(name))
            st.caption(literal(example.about.split(". ")[0].removesuffix(".") + "."))


def _simulation(space: Workspace) -> None:
    scenario = scenario_panel()
    if st.button("Generate synthetic data", type="primary"):
        try:
            with st.spinner("Generating…"):
                space.load(simulated(scenario()))
        except PenRegError as error:
            st.error(literal(str(error)))


def reading_panel(upload: Upload, purpose: str) -> None:
    """How the file was read, with an override for each reading."""
    reading = upload.reading
    file_format = reading.format if reading else None

    def option(name: str, key: str) -> dict[str, Any]:
        def change(value: object) -> None:
            try:
                upload.options = replace(upload.options, **{name: value})  # type: ignore[arg-type]
                upload.is_pending = True
            except PenRegError as error:
                upload.error = str(error)

        return bound(f"read {purpose} {key}", getattr(upload.options, name), change)

    def choice(title: str, name: str, names: dict[str, str], width: int = 190) -> None:
        st.selectbox(
            title,
            list(names),
            None,
            names.__getitem__,
            placeholder="Automatic",
            width=width,
            **option(name, name),
        )

    def change_sheet(sheet: str) -> None:
        # Row numbers belong to the sheet that they were chosen for.
        upload.options = replace(
            upload.options, sheet=sheet, header_row=None, first_row=None, last_row=None
        )
        upload.is_pending = True

    def answer(choice: str) -> None:
        assert upload.question is not None
        upload.options = upload.question.options[choice].change(upload.options)
        upload.is_pending = True

    if len(upload.sheets) > 1:
        current = upload.options.sheet or (reading and reading.options.sheet)
        state = bound(f"sheet {purpose}", current, change_sheet)
        st.selectbox("Sheet", upload.sheets, None, placeholder="Choose another", width=320, **state)
    if upload.question:
        with st.container(border=True):
            st.warning("A question to settle before the file can be read.")
            question_buttons(upload.question, answer, purpose)
    if reading and not upload.error:
        say(f"Read as: {reading.summary}")
        bullets(reading.notes)
    with st.expander("Change how the file is read"), st.container(horizontal=True):
        if file_format not in (WORKBOOK, "Parquet"):
            choice("Text encoding", "encoding", _ENCODINGS)
        if file_format in (None, TEXT):
            choice("Separator", "separator", SEPARATORS)
        choice("Decimal mark", "decimal", DECIMAL_MARKS)
        if file_format in (None, TEXT, WORKBOOK):
            for title, name, lowest in (
                ("Row of names (0: none)", "header_row", 0),
                ("First row of data", "first_row", 1),
                ("Last row of data", "last_row", 1),
            ):
                st.number_input(
                    title,
                    lowest,
                    value=None,
                    placeholder="Automatic",
                    width=190,
                    **option(name, name),
                )
        choice("A patient's several rows", "records", RECORDS, 420)
        st.checkbox("Read 45% as 0.45", **option("percent_as_fraction", "percent"))
        st.checkbox("Merge spellings (Male, male)", **option("merge_spellings", "spellings"))
