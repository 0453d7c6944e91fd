"""The time between two columns of dates."""

from collections.abc import Collection, Mapping
from datetime import date

import numpy as np
import pandas as pd

from penreg_core.common import Floats
from penreg_core.errors import InputError
from penreg_core.tables.choices import DAYS_IN, Duration
from penreg_core.tables.column import Cells
from penreg_core.tables.questions import Question, ask, count_of, quote_some
from penreg_core.tables.reading.grid import distinct_cells
from penreg_core.tables.values import fold, is_missing, is_unknown, spell_number

_NUMERIC = (
    r"^(?P<first>\d\d?)(?P<mark>[-/.])(?P<second>\d\d?)[-/.](?P<year>\d{4}|\d\d)(?P<time> .+)?$"
)
_ISO = r"\d{4}[-/.]\d\d?[-/.]\d\d?(?:[t ].*)?|(?:19|20)\d{6}"
_NAMED = r"(?:\d\d?[-. ]*[a-z]{3,9}\.?[-, ]*|[a-z]{3,9}\.? \d\d?,? )\d{4}(?: .*)?"
_SHORT_YEAR = r"^(\d\d?[-. ]*[a-z]{3,9}\.?[-, ]*)(\d\d)$"
_SPREADSHEET_DAY = r"[1-7]\d{4}(?:\.\d+(?:e0)?)?"
_SPREADSHEET_1970 = 25569


def duration_cells(
    duration: Duration, cells: Mapping[str, Cells], answers: Mapping[str, Collection[str]]
) -> list[Cells]:
    """The time, and beside it, if there is a date last seen, whether the end was reached."""
    columns = [_Dates(cells[name], answers.get(name, ())) for name in duration.dates]
    proven = {column.order for column in columns} - {None}
    start, end, *last = (column.days(proven) for column in columns)
    asked = tuple(question for column in columns for question in column.questions)
    stop = np.where(columns[1].is_empty, last[0], end) if last else end
    time = np.round((stop - start) / DAYS_IN[duration.unit], 8)
    made = [Cells(duration.name, time, unit=duration.unit, questions=asked)]
    if duration.status:
        made.append(Cells(duration.status, np.where(np.isnan(time), np.nan, ~columns[1].is_empty)))
    return made


class _Dates:
    """Works on a column's distinct spellings."""

    def __init__(self, cells: Cells, answers: Collection[str]) -> None:
        self.name, self.answers = cells.name, answers
        self.questions: list[Question] = []
        if cells.numbers is None:
            distinct, self.index = distinct_cells(cells.text)
            spellings = distinct.to_pylist()
        else:
            values, self.index = np.unique(cells.numbers, return_inverse=True)
            spellings = list(map(spell_number, values.tolist()))
        self.text = pd.Series(list(map(fold, spellings)), dtype="str")
        self.parts = self.text.str.extract(_NUMERIC).dropna(subset="first")
        self.is_empty = self.text.map(is_missing).to_numpy(bool)[self.index]
        if self.is_empty.all():
            raise InputError(f"'{self.name}' holds no dates: it is empty.")
        first, second = (self.parts[each].astype(int) > 12 for each in ("first", "second"))
        day_first, month_first = (first & ~second).sum(), (second & ~first).sum()
        if min(day_first, month_first) > 0.1 * max(day_first, month_first):
            raise InputError(
                f"'{self.name}' mixes dates with the day first and dates with the month first. "
                "Write them all in one way, such as 2024-03-31."
            )
        self.order = (
            "month-first" if month_first > day_first else "day-first" if day_first else None
        )

    def days(self, proven: set[str | None]) -> Floats:
        """Since 1970; NaN where there is no date."""
        text = self.text.str.replace(_SHORT_YEAR, lambda m: m[1] + _year(m[2]), regex=True)
        if len(parts := self.parts):
            is_day_first = self._order(proven) == "day-first"
            month, day = ("second", "first") if is_day_first else ("first", "second")
            calendar = parts["year"].map(_year) + "-" + parts[month] + "-" + parts[day]
            text[parts.index] = calendar + parts["time"].fillna("")
        days = np.full(len(text), np.nan)
        for pattern, form in ((_ISO, "ISO8601"), (f"{_ISO}|{_NAMED}", "mixed")):
            wanted = text.str.fullmatch(pattern).to_numpy(bool) & np.isnan(days)
            if form == "mixed":  # it would take a thirteenth month for a day
                wanted &= ~text.str.match(r"\d{4}[-/.]?(1[3-9]|[2-9]\d)").to_numpy(bool)
            read = pd.to_datetime(text[wanted].str.upper(), errors="coerce", utc=True, format=form)
            days[wanted] = (read - pd.Timestamp(0, unit="s", tz="UTC")).dt.total_seconds() / 86400
        is_serial = text.str.fullmatch(_SPREADSHEET_DAY).to_numpy(bool)
        days[is_serial] = text[is_serial].astype(float) - _SPREADSHEET_1970
        self._settle_unread(days)
        return days[self.index]

    def _order(self, proven: set[str | None]) -> str | None:
        if self.order or len(proven) == 1:
            return self.order or next(iter(proven))
        if (self.parts["mark"] == ".").all():  # nobody puts the month first with full stops
            return "day-first"
        example = self.text[self.parts.index[0]]
        text = f"'{self.name}' has dates such as “{example}”. Which comes first?"
        self.questions.append(ask(self.name, "order", text, None, self.answers))
        return self.questions[-1].answer or "day-first"

    def _settle_unread(self, days: Floats) -> None:
        is_unread = np.isnan(days)[self.index] & ~self.is_empty
        if not is_unread.any():
            return
        unread = self.text[np.unique(self.index[is_unread])].tolist()
        if np.isnan(days).all():
            raise InputError(f"'{self.name}' holds no dates: it has {quote_some(unread)}.")
        text = (
            f"'{self.name}' has {quote_some(unread)} in {count_of(int(is_unread.sum()), 'row')}, "
            "which is not a whole date. What does it mean?"
        )
        is_lost = any(is_unknown(each) or any(map(str.isdigit, each)) for each in unread)
        question = ask(self.name, "dates", text, "date-unknown" if is_lost else None, self.answers)
        self.questions.append(question)
        if question.answer == "no-date":
            self.is_empty |= is_unread


def _year(written: str) -> str:
    """Two digits mean the latest such year that is not in the future."""
    if len(written) == 4:
        return written
    return str(2000 + int(written) - 100 * (2000 + int(written) > date.today().year))
