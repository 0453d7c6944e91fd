"""How a file is read. Whatever is left as None is worked out from the file."""

from dataclasses import dataclass

from penreg_core.errors import InputError

SEPARATORS = {",": "comma", ";": "semicolon", "\t": "tab", "|": "bar", " ": "space"}
DECIMAL_MARKS = {".": "point", ",": "comma"}
RECORDS = {
    "columns": "One row for each patient, with a column for each time",
    "visits": "One row for each visit, each with the patient's other values",
    "first": "One row for each patient, with the first value",
    "last": "One row for each patient, with the last value",
    "rows": "Leave the rows as they are",
}


@dataclass(frozen=True)
class ReadOptions:
    """Rows are numbered from 1, as a spreadsheet shows them."""

    sheet: str | None = None
    encoding: str | None = None
    separator: str | None = None
    decimal: str | None = None
    header_row: int | None = None  # 0: the columns have no names
    first_row: int | None = None
    last_row: int | None = None
    percent_as_fraction: bool = False
    merge_spellings: bool = True
    records: str | None = None  # how to join a patient's rows, where a record takes several

    def __post_init__(self) -> None:
        if self.records not in (None, *RECORDS):
            raise InputError(f"A record's rows are joined by one of: {', '.join(RECORDS)}.")
        if self.separator not in (None, *SEPARATORS):
            raise InputError(f"The separator is one of: {', '.join(SEPARATORS.values())}.")
        if self.decimal not in (None, *DECIMAL_MARKS):
            raise InputError("The decimal mark is a point or a comma.")
        if (self.header_row or 0) < 0 or min(self.first_row or 1, self.last_row or 1) < 1:
            raise InputError("Rows are numbered from 1.")
