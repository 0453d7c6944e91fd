"""A document as a Word file, with tables ruled as journals print them."""

import io
from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd

from penreg_core.figures.static import WIDTH_INCHES, image
from penreg_core.report.documents.document import (
    NOT_IN_XML,
    Block,
    Figure,
    Heading,
    Lines,
    Table,
    cells_of,
    with_numbers,
)

_TEXT_INCHES = 6.5
_LETTER_INCHES, _PADDING_INCHES = 0.078, 0.16  # at 9 points
_RULE = {"val": "single", "sz": "6"}


def to_word(blocks: Sequence[Block]) -> bytes:
    import docx
    from docx.shared import Inches, Pt, RGBColor

    document, file = docx.Document(), io.BytesIO()
    document.core_properties.author, document.core_properties.comments = "PenReg", ""
    (section,), caption_font = document.sections, document.styles["Caption"].font
    section.left_margin = section.right_margin = Inches(1)
    document.styles["Normal"].font.name = "Arial"
    document.styles["Normal"].font.size = Pt(10)
    caption_font.bold, caption_font.color.rgb = False, RGBColor(0, 0, 0)
    footer = section.footer.paragraphs[0]
    footer.style = "Normal"
    footer.alignment = 1  # centred
    _add(_add(section.footer.part.element.p_lst[0], "fldSimple", instr="PAGE"), "r")
    for block in with_numbers(blocks):
        match block:
            case Heading(text, level):
                document.add_heading(_legal(text), level - 1)
            case Lines(lines):
                font = document.add_paragraph().add_run(_legal("\n".join(lines))).font
                font.name, font.size = "Consolas", Pt(9)
            case Figure(caption, figure):
                holder = document.add_paragraph()
                holder.add_run().add_picture(io.BytesIO(image(figure, "png")), Inches(WIDTH_INCHES))
                holder.paragraph_format.keep_with_next = True
                document.add_paragraph(_legal(caption), "Caption")
            case Table(caption, frame):
                title = document.add_paragraph(_legal(caption), "Caption")
                title.paragraph_format.keep_with_next = True
                _add_table(document, frame)
                document.add_paragraph()
            case _:
                document.add_paragraph(_legal(block))
    document.save(file)
    return file.getvalue()


def _legal(text: str) -> str:
    return NOT_IN_XML.sub("", text)


def _add(parent: Any, tag: str, **attributes: str) -> Any:
    """For what python-docx has no call for."""
    from docx.oxml import OxmlElement
    from docx.oxml.ns import qn

    element = OxmlElement(f"w:{tag}", {qn(f"w:{key}"): each for key, each in attributes.items()})
    parent.append(element)
    return element


def _add_table(document: Any, frame: pd.DataFrame) -> None:
    from docx.shared import Inches, Pt

    is_number = [dtype.kind in "if" for dtype in frame.dtypes]
    body = [
        [
            text.replace(" ", "\u00a0") if whole else text
            for text, whole in zip(row, is_number, strict=True)
        ]
        for row in cells_of(frame)
    ]
    rows = [list(frame.columns), *body]
    widths, scale = _widths(rows)
    table = document.add_table(0, len(widths))
    table.autofit = False
    for column, width in zip(table.columns, widths, strict=True):
        column.width = Inches(width)
    for number, texts in enumerate(rows):
        row = table.add_row()
        element = document.element.body.tbl_lst[-1].tr_lst[-1]
        options = element.get_or_add_trPr()
        for option in ("cantSplit", "tblHeader")[: 1 + (number == 0)]:
            _add(options, option)
        sides = ("top", "bottom") if number == 0 else (("bottom",) if number == len(body) else ())
        for cell, markup, text, is_right in zip(
            row.cells, element.tc_lst, texts, is_number, strict=True
        ):
            if sides:
                borders = _add(markup.get_or_add_tcPr(), "tcBorders")
                for side in sides:
                    _add(borders, side, **_RULE)
            (paragraph,) = cell.paragraphs
            paragraph.alignment = 2 * is_right
            layout, font = paragraph.paragraph_format, paragraph.add_run(_legal(text)).font
            layout.space_before = layout.space_after = Pt(1.5)
            layout.keep_with_next = number < min(3, len(body))
            font.size, font.bold = Pt(int(18 * scale) / 2), number == 0


def _widths(rows: Sequence[Sequence[str]]) -> tuple[list[float], float]:
    """In inches, so that no word or number is broken; and how far the type must shrink."""
    columns = list(zip(*rows, strict=True))
    least = np.array(
        [min(max(len(word) for text in each for word in text.split(" ")), 22) for each in columns]
    )
    most = np.maximum([max(map(len, each[1:]), default=0) for each in columns], least) + 1
    room = (_TEXT_INCHES - _PADDING_INCHES * len(columns)) / _LETTER_INCHES
    scale = float(np.clip(room / least.sum(), 0.65, 1.0))
    spare = max(room - least.sum(), 0.0)
    letters = scale * least + spare * (most - least) / (most - least).sum()
    return (letters * _LETTER_INCHES + _PADDING_INCHES).tolist(), scale
