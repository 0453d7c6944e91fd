"""Read one column's cells as numbers or as levels, asking where a guess could be wrong."""

import re
from collections import Counter
from collections.abc import Collection, Sequence
from dataclasses import replace
from itertools import compress

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from penreg_core.common import Floats, Ints
from penreg_core.tables import limits
from penreg_core.tables.column import Cells, Column, Conventions, Kind
from penreg_core.tables.grid import may_contain
from penreg_core.tables.levels import merge_levels, number_levels
from penreg_core.tables.questions import ANSWERS, Question, count_of, likely_codes, quote_some
from penreg_core.tables.values import (
    MISSING,
    UNKNOWN,
    Number,
    fold,
    is_date,
    is_missing,
    parse_number,
    tidy,
)

_MISSING_SPELLINGS = pa.array(sorted({*MISSING, *map(str.upper, MISSING), "NaN"}))
_PLAIN_NUMBER = r"^-?\d+([.,](\d{1,2}|\d{4,}))?$"
_FLAGGED = re.compile(r"(.*\d)\s*([a-z]{1,8}|[*!↑↓]+|\(\w+\))")
_LAB_FLAG = re.compile(r"hh?|ll?|hi|lo|high|low|[*!↑↓]+|\([hl]\)")


def read_plain_numbers(cells: Cells, conventions: Conventions) -> Cells:
    """Convert text that holds only ordinary numbers, in bulk; leave any other as it is."""
    if cells.text is None:
        return cells
    text = cells.text
    if not conventions.point_is_usual:
        if may_contain(text, b".") and pc.any(pc.match_substring(text, ".")).as_py():
            return cells
        if conventions.decimal == ",":
            text = _commas_to_points(text)
    numbers = _cast(text)
    if numbers is None and _cast(_without_blanks(text[:500])) is not None:
        numbers = _cast(_without_blanks(text))
    if numbers is None and _cast(_without_missing(text[:50])) is not None:
        numbers = _cast(_without_missing(text))
    if numbers is None or np.isinf(numbers).any():
        return cells
    if not np.abs(numbers[:50]).max(initial=0) < 1e15 and np.fmax.reduce(numbers) >= 1e15:
        return cells  # long identifiers would lose their last digits
    return replace(cells, numbers=numbers, text=None)


def _commas_to_points(text: pa.Array) -> pa.Array:
    """One byte for another, so the cells' offsets stand."""
    swapped = []
    for chunk in text.chunks if isinstance(text, pa.ChunkedArray) else [text]:
        validity, offsets, data = chunk.buffers()
        buffers = [validity, offsets, pa.py_buffer(bytes(data or b"").replace(b",", b"."))]
        swapped.append(pa.Array.from_buffers(chunk.type, len(chunk), buffers, offset=chunk.offset))
    return pa.chunked_array(swapped)


def _without_blanks(text: pa.Array) -> pa.Array:
    return pc.if_else(pc.binary_length(text).cast(pa.bool_()), text, None)


def _without_missing(text: pa.Array) -> pa.Array:
    text = pc.ascii_trim_whitespace(text)
    return pc.if_else(pc.is_in(text, _MISSING_SPELLINGS), None, text)


def _cast(text: pa.Array) -> Floats | None:
    try:
        if len(text) > 5000:
            text[:500].cast(pa.float64())  # a cast that fails is slow: find out early
        return text.cast(pa.float64()).to_numpy(zero_copy_only=False)
    except pa.ArrowInvalid:
        return None


def interpret(cells: Cells, conventions: Conventions, answers: Collection[str] = ()) -> Column:
    return _Reader(cells, conventions, answers).read()


class _Reader:
    def __init__(self, cells: Cells, conventions: Conventions, answers: Collection[str]) -> None:
        self.cells, self.conventions, self.answers = cells, conventions, answers
        self.questions: list[Question] = []
        self.notes: list[str] = []
        self.labels: dict[str, Ints] = {}
        self.unit = ""

    def read(self) -> Column:
        if self.cells.numbers is None:
            return self._read_text()
        numbers = self._without_codes(self.cells.numbers)
        if labels := self.cells.value_labels:
            # A scale may label a few of its values; a category labels (nearly) all of them.
            present = np.unique(numbers[~np.isnan(numbers)])
            labelled = sum(value in labels for value in present)
            kind: Kind = "text" if labelled > 0.7 * present.size else "number"
            return self._column(kind, numbers, number_levels(numbers, labels))
        return self._column("empty" if np.isnan(np.fmax.reduce(numbers)) else "number", numbers)

    def _column(
        self, kind: Kind, numbers: Floats | None, levels: tuple[Ints, Sequence[str]] | None = None
    ) -> Column:
        cells, asked, notes = self.cells, tuple(self.questions), tuple(self.notes)
        return Column(
            cells.name,
            cells.label,
            kind,
            numbers,
            levels,
            asked,
            notes,
            cells.is_aside,
            self.labels,
            self.unit,
        )

    def _ask(self, kind: str, text: str, likely: str) -> str:
        answer = next((answer for answer in ANSWERS[kind] if answer in self.answers), None)
        name = self.cells.name
        self.questions.append(Question(name, kind, f"'{name}' {text}", likely, answer))
        return answer or likely

    def _without_codes(self, numbers: Floats) -> Floats:
        codes = likely_codes(numbers)
        if not codes:
            return numbers
        coded = np.isin(numbers, codes)
        listed = " and ".join(f"{code:.10g}" for code in codes)
        rest = numbers[~coded]
        text = (
            f"has {listed} in {count_of(int(coded.sum()), 'row')}; its other values run from "
            f"{np.nanmin(rest):.6g} to {np.nanmax(rest):.6g}. Is that a code for missing?"
        )
        is_missing_code = self._ask("codes", text, "missing") == "missing"
        return np.where(coded, np.nan, numbers) if is_missing_code else numbers

    def _without_unknown(self, codes: Ints, names: list[str]) -> tuple[Ints, list[str]]:
        is_known = np.array([fold(name) not in UNKNOWN for name in names])
        if is_known.all() or is_known.sum() < 2:
            return codes, names
        renumbered = np.append(np.where(is_known, np.cumsum(is_known) - 1, -1), -1)[codes]
        rows = count_of(int(np.sum((renumbered < 0) & (codes >= 0))), "row")
        text = f"holds {quote_some(compress(names, ~is_known))} in {rows}. Does that mean missing?"
        if self._ask("unknown", text, "unknown-missing") == "unknown-level":
            return codes, names
        return renumbered, list(compress(names, is_known))

    def _read_text(self) -> Column:
        """Work on the distinct spellings, of which there are usually few."""
        text = self.cells.text
        assert text is not None
        encoded = text.combine_chunks() if isinstance(text, pa.ChunkedArray) else text
        encoded = encoded.dictionary_encode()
        spellings, index = encoded.dictionary, encoded.indices.to_numpy()
        counts = np.bincount(index, minlength=len(spellings))
        values = np.full(len(spellings), np.nan)
        unread = np.arange(len(spellings))
        marks: set[str | None] = set()
        self._find_labels(spellings, index)
        if len(spellings) > limits.MAX_LEVELS:
            sample = [fold(cell) for cell in spellings[:: len(spellings) // 200].to_pylist()]
            if sum(parse_number(cell) is not None for cell in sample) < len(sample) / 2:
                kind: Kind = "date" if sum(map(is_date, sample)) > 0.8 * len(sample) else "text"
                return self._column(kind, None, _unmerged_levels(spellings, index))
            is_plain = pc.match_substring_regex(spellings, _PLAIN_NUMBER)
            plain, unread = spellings.filter(is_plain), np.flatnonzero(pc.invert(is_plain))
            values[np.asarray(is_plain)] = _cast(pc.replace_substring(plain, ",", "."))
            marks = {mark for mark in ".," if pc.any(pc.match_substring(plain, mark)).as_py()}

        cells = dict(zip(unread.tolist(), spellings.take(unread).to_pylist(), strict=True))
        folded = {k: fold(cell) for k, cell in cells.items()}
        filled = {k: cell for k, cell in folded.items() if not is_missing(cell)}
        parsed = {k: number for k, cell in filled.items() if (number := parse_number(cell))}
        n_plain = len(spellings) - len(cells)
        n_filled = len(index) - counts[[k for k in cells if k not in filled]].sum()
        if not n_filled:
            return self._column("empty", np.full(len(index), np.nan))
        if counts[[k for k, cell in filled.items() if is_date(cell)]].sum() > 0.8 * n_filled:
            return self._column("date", None, _unmerged_levels(spellings, index))

        units = Counter({number.unit: 0 for number in parsed.values() if number.unit})
        for k, number in parsed.items():
            units[number.unit] += counts[k] if number.unit else 0
        unit = units.most_common(1)[0][0] if units else ""
        if units[unit] < 0.5 * n_filled and unit != "%":
            unit = ""  # "5 days" among bare numbers may be on another scale
        parsed = {k: number for k, number in parsed.items() if number.unit in ("", unit)}
        words = [k for k in filled if k not in parsed]
        exact = n_plain + sum(not number.limit for number in parsed.values())
        n_words = int(counts[words].sum())
        is_graded = (
            exact <= 6
            and all(  # 0, 1, 2, "3+", "4a", ">5"
                filled[k][0] in "<>≤≥0123456789" for k in filled
            )
            and exact < len(filled)
        )
        is_numeric = exact > 0 and (2 * n_words <= n_filled or exact >= max(8, len(words)))

        levels = None
        if not n_plain:
            levels, merged = merge_levels(
                list(cells.values()), counts, index, self.conventions.merge_spellings
            )
        if is_graded or not is_numeric:
            if not n_plain:
                self.notes += merged
            levels = levels and self._without_unknown(*levels)
            return self._column("text", None, levels or _unmerged_levels(spellings, index))
        words = self._read_flags(words, parsed, cells, counts)
        if words:
            listed = quote_some(tidy(cells[k]) for k in words)
            question = (
                f"holds numbers, but also {listed} ({count_of(int(counts[words].sum()), 'row')})."
            )
            likely = "category" if exact <= 6 and n_words > 0.1 * n_filled else "words-missing"
            if self._ask("words", question, likely) == "category":
                return self._column("text", None, levels or _unmerged_levels(spellings, index))

        self._read_marks(values, parsed, cells, marks)
        self._read_limits(values, parsed, cells, counts)
        self._read_unit(values, parsed, unit)
        numbers = self._without_codes(values[index])
        too_long = np.fmax.reduce(numbers) >= 1e15
        return self._column(
            "number", numbers, _unmerged_levels(spellings, index) if too_long else None
        )

    def _find_labels(self, spellings: pa.Array, index: Ints) -> None:
        if len(spellings) < 10:
            return
        without_digits = pc.binary_length(pc.ascii_rtrim(spellings, "0123456789"))
        unusual = np.flatnonzero(pc.equal(without_digits, pc.binary_length(spellings)))
        plain = unusual[~np.asarray(pc.match_substring_regex(spellings.take(unusual), r"\d"), bool)]
        if plain.size <= min(0.2 * len(spellings), 20):
            found = ((k, spellings[k].as_py()) for k in plain.tolist())
            self.labels = {
                tidy(text): np.flatnonzero(index == k)
                for k, text in found
                if not is_missing(fold(text))
            }

    def _read_flags(
        self, words: list[int], parsed: dict[int, Number], cells: dict[int, str], counts: Ints
    ) -> list[int]:
        """Numbers with a laboratory's flag or a stray unit. Return the words that are left."""
        flagged = {
            k: (number, match[2])
            for k in words
            if (match := _FLAGGED.fullmatch(fold(cells[k]))) and (number := parse_number(match[1]))
        }
        if flagged:
            listed = quote_some(tidy(cells[k]) for k in flagged)
            rows = count_of(int(counts[list(flagged)].sum()), "row")
            question = f"has a flag or unit after the number in {rows}: {listed}."
            are_flags = all(_LAB_FLAG.fullmatch(flag) for _, flag in flagged.values())
            likely = "keep-number" if are_flags else "flagged-missing"
            if self._ask("flags", question, likely) == "keep-number":
                parsed.update({k: number for k, (number, _) in flagged.items()})
        return [k for k in words if k not in flagged]

    def _read_marks(
        self,
        values: Floats,
        parsed: dict[int, Number],
        cells: dict[int, str],
        marks: set[str | None],
    ) -> None:
        """Settle "1,234" by the column's other values, then by the file's, then by asking."""
        proven = (marks | {number.mark for number in parsed.values()}) - {None}
        unclear = [k for k, number in parsed.items() if number.is_ambiguous]
        decimal = self.conventions.decimal
        if proven and not self.conventions.is_chosen:
            decimal = proven.pop() if len(proven) == 1 else None
        if unclear and decimal is None:
            example = next((cells[k] for k in unclear if "," in cells[k]), cells[unclear[0]])
            mark, other = (",", ".") if "," in example else (".", ",")
            decimal = "."
            if mark == "," or not self.conventions.point_is_usual:
                low, high = sorted(parsed[next(k for k in unclear if cells[k] == example)][:2])
                question = (
                    f"has values such as “{tidy(example)}”, which could be {high:.10g} or "
                    f"{low:.10g}. What does the “{mark}” mean?"
                )
                # Where commas separate the cells, they are seldom decimal marks.
                is_decimal = (mark == ",") != self.conventions.point_is_usual
                answer = self._ask("marks", question, "decimal" if is_decimal else "thousands")
                decimal = mark if answer == "decimal" else other
        for k, number in parsed.items():
            values[k] = number.with_comma if (number.mark or decimal) == "," else number.with_point

    def _read_limits(
        self, values: Floats, parsed: dict[int, Number], cells: dict[int, str], counts: Ints
    ) -> None:
        if beyond := [k for k, number in parsed.items() if number.limit]:
            question = (
                f"has {quote_some(tidy(cells[k]) for k in beyond)} in "
                f"{count_of(int(counts[beyond].sum()), 'row')}. Which number should stand in?"
            )
            answer = self._ask("limits", question, "half-limit")
            if answer == "limit-missing":
                values[beyond] = np.nan
            elif answer == "half-limit":
                values[[k for k in beyond if parsed[k].limit == "<" and values[k] > 0]] /= 2

    def _read_unit(self, values: Floats, parsed: dict[int, Number], unit: str) -> None:
        self.unit = unit
        if unit != "%":
            self.notes += [f"the unit “{unit}” is read past"] if unit else []
            return
        bare = np.isfinite(values)
        bare[[k for k, number in parsed.items() if number.unit]] = False
        if values[bare].any() and np.abs(values[bare]).max() <= 1:
            question = "has some values with a % sign and others, none above 1, without."
            if self._ask("percent", question, "fractions") == "fractions":
                values[bare] *= 100
        if self.conventions.percent_as_fraction:
            values /= 100
        self.notes.append(f"45% is read as {0.45 if self.conventions.percent_as_fraction else 45}")


def _unmerged_levels(spellings: pa.Array, index: Ints) -> tuple[Ints, Sequence[str]]:
    """For identifiers and dates: too many levels to tidy one by one."""
    tidied = pc.ascii_upper(_without_missing(spellings))
    if tidied.equals(spellings):
        return index, spellings.to_pandas().array
    keys = tidied.dictionary_encode()
    codes = keys.indices.fill_null(-1).to_numpy().astype(np.intp)
    return codes[index], keys.dictionary.to_pandas().array
