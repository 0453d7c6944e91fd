"""How a file is read. Whatever is left as None is worked out from the file."""

from dataclasses import dataclass

from penreg_core.errors import InputError

SEPARATORS = {",": "comma", ";": "semicolon", "\t": "tab", "|": "bar", " ": "space"}
DECIMAL_MARKS = {".": "point", ",": "comma"}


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

    def __post_init__(self) -> None:
        if self.separator not in (None, *SEPARATORS):
            raise InputError(f"The separator is one of: {', '.join(SEPARATORS.values())}.")
        if self.decimal not in (None, *DECIMAL_MARKS):
            raise InputError("The decimal mark is a point or a comma.")
        if (self.header_row or 0) < 0 or min(self.first_row or 1, self.last_row or 1) < 1:
            raise InputError("Rows are numbered from 1.")
