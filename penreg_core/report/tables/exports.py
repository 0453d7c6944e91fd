"""Tables as files in which no text can become a formula.

`origin` labels every row, so that synthetic results stay labelled wherever they are pasted.
"""

import io
import re
from typing import Any

import pandas as pd

_EXCEL_ROWS, _EXCEL_COLUMNS = 2**20, 2**14
_NUMBER = re.compile(r"-?(0|[1-9][0-9]{0,13})(\.[0-9]*[1-9])?")  # and no ID such as 00101


def to_csv(frame: pd.DataFrame, origin: str = "") -> bytes:
    """Spreadsheets open it as UTF-8."""
    safe = _labelled(frame, origin)
    for name in safe.select_dtypes(exclude="number"):
        safe[name] = safe[name].map(_as_text)
    return safe.rename(columns=_as_text).to_csv(index=False).encode("utf-8-sig")


def fits_in_excel(frame: pd.DataFrame) -> bool:
    return len(frame) < _EXCEL_ROWS and len(frame.columns) < _EXCEL_COLUMNS


def to_excel(frame: pd.DataFrame, origin: str = "") -> bytes:
    def as_string(sheet: Any, row: int, column: int, text: str, *style: Any) -> Any:
        if row and _NUMBER.fullmatch(text):
            return sheet.write_number(row, column, float(text), *style)
        return sheet.write_string(row, column, text, *style) if text else 0

    file = io.BytesIO()
    # In memory, because its temporary files would put patient data on the disk.
    with pd.ExcelWriter(
        file, "xlsxwriter", engine_kwargs={"options": {"in_memory": True}}
    ) as writer:
        sheet = writer.book.add_worksheet("PenReg")
        sheet.add_write_handler(str, as_string)
        _labelled(frame, origin).to_excel(
            writer, sheet_name="PenReg", index=False, freeze_panes=(1, 0)
        )
        sheet.autofit()
    return file.getvalue()


def _labelled(frame: pd.DataFrame, origin: str) -> pd.DataFrame:
    name = "Origin of the data" if "Data" in frame else "Data"
    return frame.assign(**{name: origin}) if origin else frame.copy()


def _as_text(cell: object) -> object:
    is_risky = isinstance(cell, str) and cell.lstrip().startswith(("=", "+", "-", "@"))
    return f"'{cell}" if is_risky and not re.fullmatch(r"-[\d.,]+", str(cell)) else cell
