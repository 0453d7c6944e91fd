"""Files that spread one patient's record over several rows, as REDCap's exports do."""

import re
from dataclasses import replace
from functools import partial
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from penreg_core.common import Bools, Ints
from penreg_core.tables import limits
from penreg_core.tables.column import Cells, words_of
from penreg_core.tables.questions import Option, Question, Unanswered, flag, quote_some
from penreg_core.tables.reading.options import RECORDS
from penreg_core.tables.values import spell_number

# REDCap's own columns, under their raw names or their labels.
_MARKERS = re.compile(r"(?:redcap )?(event) name|(?:redcap )?repeat (instrument|instance)")
_GLANCE = 200


class Regrouped(NamedTuple):
    cells: list[Cells]
    rows: Ints  # for each new row, the first old one that it draws on
    note: str


def regroup(cells: list[Cells], how: str | None) -> Regrouped | None:
    """None for a table whose rows stand by themselves."""
    found = ((_MARKERS.fullmatch(" ".join(words_of(each.name))), each) for each in cells[1:5])
    markers = {match[1] or match[2]: each for match, each in found if match}
    if how == "rows" or not (markers or how or _has_baseline_rows(cells)):
        return None
    record = _codes(cells[0])
    n_records = int(record.max()) + 1
    if n_records == record.size or record.min() < 0:
        return None
    fields = [each for each in cells[1:] if all(each is not one for one in markers.values())]
    sheet = _Records(record, markers, fields)
    if sheet.repeated and how is None:
        raise Unanswered([_how_to_arrange(cells[0].name, sheet, "event" in markers)])
    if how == "visits" and sheet.repeated:
        rows, arranged = sheet.by_visit()
    else:
        rows, arranged = _first_of(record, record >= 0), sheet.by_record(how)
    chosen = f" {RECORDS[how]}." if how and sheet.repeated else ""
    note = (
        f"The {record.size:,} rows hold the records of {n_records:,} patients, named by "
        f"'{cells[0].name}', and were joined into {rows.size:,}.{chosen}"
    )
    kept = [cells[0], *(markers.values() if rows.size > n_records else ())]
    return Regrouped([*(_taken(each, rows) for each in kept), *arranged], rows, note)


class _Records:
    def __init__(self, record: Ints, markers: dict[str, Cells], fields: list[Cells]) -> None:
        self.record, self.markers, self.fields = record, markers, fields
        self.values = [_codes(each) for each in fields]
        self.is_repeated = [_varies_within(record, each) for each in self.values]
        self.repeated = [
            each.name for each, yes in zip(fields, self.is_repeated, strict=True) if yes
        ]
        events = _labels(markers.get("event"), record.size)
        # Each arm of a trial has its own copy of the events.
        self.events = pc.replace_substring_regex(events, r"_arm_\d+$| \(Arm \d+.*\)$", "")
        self.event = self.events.dictionary_encode().indices.to_numpy().astype(np.intp)

    def by_record(self, how: str | None) -> list[Cells]:
        arranged: list[Cells] = []
        for each, values, repeats in zip(self.fields, self.values, self.is_repeated, strict=True):
            if repeats and how == "columns":
                arranged += self._spread(each, values >= 0)
                limits.check_shape(arranged[0].n_rows, len(arranged))
            else:
                arranged.append(self._one_each(each, values >= 0, last=how == "last"))
        return arranged

    def by_visit(self) -> tuple[Ints, list[Cells]]:
        """The rows that hold repeated values, each given what is known of its record."""
        pairs = list(zip(self.values, self.is_repeated, strict=True))
        is_visit = np.logical_or.reduce([values >= 0 for values, repeats in pairs if repeats])
        unvisited = _first_of(self.record, is_visit) < 0
        is_visit[_first_of(self.record, self.record >= 0)[unvisited]] = True
        rows = np.flatnonzero(is_visit)
        at_event = self.record * (self.event.max() + 1) + self.event
        arranged = []
        for each, (values, repeats) in zip(self.fields, pairs, strict=True):
            group = at_event if repeats else self.record
            if repeats and _varies_within(group, values):
                arranged.append(_taken(each, rows))
            else:
                arranged.append(_taken(each, _first_of(group, values >= 0)[group[rows]]))
        return rows, arranged

    def _one_each(self, cells: Cells, is_filled: Bools, last: bool = False) -> Cells:
        rows = _first_of(self.record, is_filled, last)
        events = self.event[rows[rows >= 0]]
        return replace(_taken(cells, rows), occasion=int(np.median(events)) if events.size else 0)

    def _spread(self, cells: Cells, is_filled: Bools) -> list[Cells]:
        """A column for each event, and for each time that the field was filled in at it."""
        rows = np.flatnonzero(is_filled)
        group = (self.record * (self.event.max() + 1) + self.event)[rows]
        order = np.argsort(group, kind="stable")
        turn = np.empty_like(order)
        turn[order] = np.arange(order.size) - np.searchsorted(group[order], group[order])
        if "instance" in self.markers:  # a field may be blank in an earlier instance
            given = _labels(self.markers["instance"], self.record.size).take(rows).to_pylist()
            turn = np.array(
                [int(k) - 1 if k.isdecimal() else t for k, t in zip(given, turn, strict=True)]
            )
        spread = []
        occasions = sorted(set(zip(self.event[rows].tolist(), turn.tolist(), strict=True)))
        limits.check_shape(int(self.record.max()) + 1, len(occasions))
        for event, number in occasions:
            own = rows[(self.event[rows] == event) & (turn == number)]
            label = f"{self.events[own[0]].as_py()} {number + 1 if turn.any() else ''}".strip()
            one = self._one_each(cells, np.isin(np.arange(is_filled.size), own))
            spread.append(replace(one, name=f"{cells.name} ({label})", occasion=event + number))
        return spread


def _how_to_arrange(name: str, sheet: _Records, has_events: bool) -> Question:
    text = (
        f"A patient's record takes several rows, and {quote_some(sheet.repeated)} "
        f"{'was' if len(sheet.repeated) == 1 else 'were'} recorded more than once. "
        "How should the rows be joined?"
    )
    options = {
        how: Option(wording, flag("records", how), partial(replace, records=how))
        for how, wording in RECORDS.items()
    }
    return Question(name, "records", text, options, "columns" if has_events else "visits")


def _has_baseline_rows(cells: list[Cells]) -> bool:
    """Whether the first column repeats in runs, and another is filled in on first rows only."""
    head = np.arange(min(cells[0].n_rows, _GLANCE))
    record = _codes(_taken(cells[0], head))
    if not 8 <= record.max() + 1 <= 0.7 * head.size or (np.diff(record) < 0).any():
        return False
    is_first = np.diff(record, prepend=-1) > 0
    for each in cells[1:30]:
        values = _codes(_taken(each, head))
        if (
            values.max() > 0
            and (values[~is_first] < 0).all()
            and np.mean(values[is_first] >= 0) > 0.8
        ):
            return True
    return False


def _labels(cells: Cells | None, n_rows: int) -> pa.Array:
    if cells is None:
        return pa.repeat("", n_rows)
    if cells.numbers is None:
        return pc.utf8_trim_whitespace(pa.chunked_array([cells.text]).combine_chunks())
    values, index = np.unique(cells.numbers, return_inverse=True)
    spelt = [
        cells.value_labels.get(x) or spell_number(x) if x == x else "" for x in values.tolist()
    ]
    return pa.array(spelt, pa.string()).take(index)


def _codes(cells: Cells) -> Ints:
    """A number for each different cell, in order of appearance; −1 for an empty one."""
    text = _labels(cells, cells.n_rows)
    filled = pc.if_else(pc.is_in(text, pa.array(["", "NA"])), None, text)
    return filled.dictionary_encode().indices.fill_null(-1).to_numpy().astype(np.intp)


def _first_of(group: Ints, among: Bools, last: bool = False) -> Ints:
    """Each group's first row among those given; −1 where it has none."""
    rows = np.flatnonzero(among)[:: -1 if last else 1]
    groups, position = np.unique(group[rows], return_index=True)
    first = np.full(group.max() + 1, -1)
    first[groups] = rows[position]
    return first


def _varies_within(group: Ints, values: Ints) -> bool:
    known = values >= 0
    return bool((values[_first_of(group, known)[group[known]]] != values[known]).any())


def _taken(cells: Cells, rows: Ints) -> Cells:
    if cells.numbers is not None:
        return replace(cells, numbers=np.where(rows < 0, np.nan, cells.numbers[rows]))
    assert cells.text is not None
    return replace(cells, text=cells.text.take(pa.array(rows, mask=rows < 0)).fill_null(""))
