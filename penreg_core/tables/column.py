"""A column as its file holds it, and as it is understood."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import Literal

import numpy as np
import pyarrow as pa

from penreg_core.common import Floats, Ints
from penreg_core.tables.levels import number_levels
from penreg_core.tables.questions import Question

Kind = Literal["number", "text", "date", "empty"]
_WORD, _HUMP = re.compile(r"[^\W_]+|#"), re.compile(r"(?<=[a-z])(?=[A-Z])")


def words_of(name: str) -> list[str]:
    return _WORD.findall(name if name.islower() else _HUMP.sub(" ", name).lower())


@dataclass(frozen=True)
class Cells:
    """A column as its file holds it: numbers, or text still to be read."""

    name: str
    numbers: Floats | None = None
    text: pa.Array | None = None
    label: str = ""
    value_labels: dict[float, str] = field(default_factory=dict)
    is_aside: bool = False  # a few cells beside the table, rather than a column of it
    unit: str = ""
    occasion: int = 0  # of a study's events, the one at which it was recorded; 0 for the first
    questions: tuple[Question, ...] = ()  # about the columns that it was made from

    @property
    def n_rows(self) -> int:
        return len(self.text or ()) if self.numbers is None else self.numbers.size


@dataclass(frozen=True)
class Conventions:
    decimal: str | None = None  # the mark that the rest of the file proves, or the user chose
    is_chosen: bool = False
    point_is_usual: bool = True  # whether "1.234" may be read without evidence
    percent_as_fraction: bool = False
    merge_spellings: bool = True
    n_columns: int = 1
    keeps_text: bool = False


@dataclass(frozen=True)
class Column:
    """Where a question is still open, the values follow its likely answer."""

    name: str
    label: str
    kind: Kind
    numbers: Floats | None  # NaN where missing
    levels: tuple[Ints, Sequence[str]] | None = None  # codes (−1 where missing) and their names
    questions: tuple[Question, ...] = ()
    notes: tuple[str, ...] = ()
    is_aside: bool = False
    # Words among cells that otherwise hold digits, and their rows. In an ID they mark non-patients.
    labels: dict[str, Ints] = field(default_factory=dict)
    unit: str = ""
    occasion: int = 0

    @property
    def hint(self) -> str:
        """What someone who types or reads a value must know, where the file says."""
        said = self.label if self.label.casefold() != self.name.casefold() else ""
        return (said or self.unit)[:60] if self.kind == "number" else ""

    @cached_property
    def words(self) -> list[str]:
        return words_of(self.name)

    @cached_property
    def categories(self) -> tuple[Ints, Sequence[str]]:
        if self.levels is not None:
            return self.levels
        assert self.numbers is not None
        return number_levels(self.numbers, {})

    @cached_property
    def span(self) -> tuple[float, float]:
        """The smallest and largest number; NaN if there is none."""
        assert self.numbers is not None
        return float(np.fmin.reduce(self.numbers)), float(np.fmax.reduce(self.numbers))

    @property
    def missing(self) -> np.ndarray:
        if self.kind == "number" and self.numbers is not None:
            return np.isnan(self.numbers)
        return self.categories[0] < 0

    @cached_property
    def has_gaps(self) -> bool:
        return bool(self.missing.any())

    @property
    def is_ticked(self) -> bool:
        """Whether it holds one value, and blanks."""
        return self.has_gaps and self.has_at_most(1)

    @cached_property
    def has_two_values(self) -> bool:
        if self.kind == "text":
            return len(self.categories[1]) == 2
        if self.kind != "number" or self.numbers is None:
            return False
        low, high = self.span
        return low < high and not any(
            ((part > low) & (part < high)).any() for part in (self.numbers[:50], self.numbers)
        )

    @cached_property
    def is_whole(self) -> bool:
        """Whether it holds whole numbers only."""
        if self.kind != "number" or self.numbers is None or self.span[0] % 1 or self.span[1] % 1:
            return False
        return not any((np.floor(part) < part).any() for part in (self.numbers[:50], self.numbers))

    def has_at_most(self, n_values: int) -> bool:
        if self.kind == "number" and self.numbers is not None and self.levels is None:
            glance = {each for each in self.numbers[: 5 * n_values].tolist() if each == each}
            if len(glance) > n_values:
                return False
        return self.kind in ("number", "text") and len(self.categories[1]) <= n_values
