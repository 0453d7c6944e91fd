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
from penreg_core.tables.choices import UNCORRECTED, Correction
from penreg_core.tables.column import Cells, Column, Conventions, Kind
from penreg_core.tables.levels import is_yes_or_no, merge_levels, number_levels
from penreg_core.tables.questions import ANSWERS, ask, count_of, quote_some
from penreg_core.tables.reading.codes import HIGH_CODES, LOW_CODES, about_one_code, likely_codes
from penreg_core.tables.reading.corrections import corrected
from penreg_core.tables.reading.grid import distinct_cells
from penreg_core.tables.reading.plain_numbers import cast_numbers, without_missing
from penreg_core.tables.values import (
    Number,
    fold,
    is_date,
    is_missing,
    is_unknown,
    minutes_of,
    parse_number,
    plain_number,
    tidy,
)

_PLAIN_NUMBER = r"^-?\d+([.,](\d{1,2}|\d{4,}))?$"
_FLAGGED = re.compile(r"(.*\d)\s*([a-z]{1,8}|[*!↑↓]+|\(\w+\))")
_LAB_FLAG = re.compile(r"hh?|ll?|hi|lo|high|low|[*!↑↓]+|\([hl]\)")


def interpret(
    cells: Cells,
    conventions: Conventions,
    answers: Collection[str] = (),
    correction: Correction = UNCORRECTED,
) -> Column:
    return _Reader(corrected(cells, correction), conventions, answers, correction.real).read()


class _Reader:
    def __init__(
        self, cells: Cells, conventions: Conventions, answers: Collection[str], real: Sequence[str]
    ) -> None:
        self.cells, self.conventions, self.answers, self.real = cells, conventions, answers, real
        self.questions = list(cells.questions)
        self.notes: list[str] = []
        self.labels: dict[str, Ints] = {}
        self.unit = cells.unit

    def read(self) -> Column:
        if self.cells.numbers is None:
            return self._read_text()
        if self.cells.value_labels:
            return self._read_labelled(self.cells.numbers, self.cells.value_labels)
        numbers = self.cells.numbers
        if self.unit:  # we worked these out, so none is a code
            self.notes.append(f"a time, in {self.unit}")
        else:
            numbers = self._without_codes(numbers)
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
            cells.occasion,
        )

    def _ask(self, kind: str, text: str, likely: str) -> str:
        name = self.cells.name
        self.questions.append(question := ask(name, kind, f"'{name}' {text}", likely, self.answers))
        return question.answer or likely

    def _read_labelled(self, numbers: Floats, labels: dict[float, str]) -> Column:
        present = np.unique(numbers[~np.isnan(numbers)]).tolist()
        if gaps := [each for each in present if fold(labels.get(each, "")).startswith("missing")]:
            self.notes += [
                f"{each:g} is labelled “{labels[each]}”, so it is a gap" for each in gaps
            ]
            numbers = np.where(np.isin(numbers, gaps), np.nan, numbers)
            present = [each for each in present if each not in gaps]
        labelled = [each for each in present if each in labels]
        # A scale may label a few of its values; a category labels (nearly) all of them.
        if len(labelled) > 0.7 * len(present):
            numbers = self._without_codes(numbers)
            levels = self._without_unknown(*number_levels(numbers, labels))
            return self._column("text", np.where(levels[0] < 0, np.nan, numbers), levels)
        steps = np.diff(present)
        ends = zip(present[:1] + present[-1:], (steps[:1], steps[-1:]), strict=False)
        apart = [end for end, step in ends if step.size and step[0] > 5 * np.median(steps)]
        doubtful = [each for each in labelled if each in apart or is_unknown(fold(labels[each]))]
        numbers = self._without_codes(numbers, doubtful)
        return self._column(
            "number" if present else "empty", numbers, number_levels(numbers, labels)
        )

    def _without_codes(self, numbers: Floats, also: Collection[float] = ()) -> Floats:
        codes = sorted({*likely_codes(numbers, self.conventions.n_columns), *also})
        if not codes or not (rest := numbers[~np.isin(numbers, codes) & ~np.isnan(numbers)]).size:
            return numbers
        others = f"its other values run from {rest.min():.6g} to {rest.max():.6g}"
        counts = {f"{code:.10g}": int(np.sum(numbers == code)) for code in codes}
        gaps = list(map(float, self._missing_codes(counts, others)))
        return np.where(np.isin(numbers, gaps), np.nan, numbers) if gaps else numbers

    def _missing_codes(self, counts: dict[str, int], others: str) -> list[str]:
        """Each code is a question of its own: 88 may be an age where 99 is none."""
        gaps = []
        for code, count in counts.items():
            label = self.cells.value_labels.get(plain_number(code))
            found = f"{code} (“{label}”)" if label else code
            text = f"has {found} in {count_of(count, 'row')}; {others}. Is that a code for missing?"
            answer = self._ask("codes", text, "missing")
            if plain_number(code) in map(plain_number, self.real):
                self.questions[-1] = replace(self.questions[-1], answer=(answer := "real"))
            if len(counts) > 1 or self.real:
                self.questions[-1] = about_one_code(self.questions[-1], code)
            if answer == "missing":
                gaps.append(code)
        return gaps

    def _without_unknown(self, codes: Ints, names: list[str]) -> tuple[Ints, list[str]]:
        counts = dict(zip(names, np.bincount(codes + 1, minlength=len(names) + 1)[1:], strict=True))
        numerals = [name for name in names if name.lstrip("-")[:1].isdigit()]
        words = [name for name in names if name not in numerals]
        gaps = []
        if words and all(plain_number(name) in HIGH_CODES | LOW_CODES for name in numerals):
            others = f"its other values are {quote_some(words)}"
            gaps = self._missing_codes({name: int(counts[name]) for name in numerals}, others)
        # Beside a yes and a no, an abbreviation is seldom a third answer.
        is_binary = sum(map(is_yes_or_no, words)) == 2
        unknown = [
            name
            for name in words
            if is_unknown(fold(name))
            or (is_binary and not is_yes_or_no(name) and re.fullmatch(r"[A-Z/.]{1,4}", name))
        ]
        if unknown and len(names) - len(unknown) >= 2:
            rows = count_of(int(sum(counts[name] for name in unknown)), "row")
            text = f"holds {quote_some(unknown)} in {rows}. Does that mean missing?"
            if self._ask("unknown", text, "unknown-missing") == "unknown-missing":
                gaps += unknown
        if not gaps:
            return codes, names
        is_known = np.array([name not in gaps for name in names])
        renumbered = np.append(np.where(is_known, np.cumsum(is_known) - 1, -1), -1)[codes]
        return renumbered, list(compress(names, is_known))

    def _read_clock(self, spellings: pa.Array, index: Ints) -> Column | None:
        """Hours and minutes are a duration, unless they look like the times of a day."""
        if all(minutes_of(fold(cell)) is None for cell in spellings[:3].to_pylist()):
            return None
        folded = list(map(fold, spellings.to_pylist()))
        minutes = [np.nan if is_missing(cell) else minutes_of(cell) for cell in folded]
        if None in minutes:
            return None
        numbers, self.unit = np.array(minutes, dtype=float)[index], "minutes"
        self.notes.append("a time, in minutes")
        if np.nanmax(numbers) > 24 * 60 or np.nanmedian(numbers) < 6 * 60:
            return self._column("number", numbers)
        return self._column("date", numbers, _unmerged_levels(spellings, index))

    def _read_text(self) -> Column:
        """Work on the distinct spellings, of which there are usually few."""
        spellings, index = distinct_cells(self.cells.text)
        if clock := self._read_clock(spellings, index):
            return clock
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
            values[np.asarray(is_plain)] = cast_numbers(pc.replace_substring(plain, ",", "."))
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
            and (bool(words) or set(ANSWERS["limits"]).isdisjoint(self.answers))
        )
        limited = [k for k, number in parsed.items() if number.limit]
        if is_graded and exact and limited and not words:
            question = (
                f"has only {count_of(exact, 'different number')} beside "
                f"{quote_some(tidy(cells[k]) for k in limited)}. Are they measurements?"
            )
            is_measured = any(parsed[k].limit == "<" for k in limited)
            answer = self._ask("grades", question, "measured" if is_measured else "grades")
            is_graded = answer == "grades"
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
        if 0 < plain.size <= min(0.2 * len(spellings), 20):
            found = ((k, spellings[k].as_py()) for k in plain.tolist())
            shapes = {
                _shape(text) for text in spellings[:200].to_pylist() if re.search(r"\d", text)
            }
            self.labels = {
                tidy(text): np.flatnonzero(index == k)
                for k, text in found
                if not is_missing(fold(text)) and _shape(text) not in shapes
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


def _shape(text: str) -> str:
    """The pattern of an ID, in which a capital may stand where another has a digit."""
    shape = re.sub(r"[A-Z0-9]", "0", text.strip())
    return shape if len(shape) > 7 or not shape.isdigit() else text


def _unmerged_levels(spellings: pa.Array, index: Ints) -> tuple[Ints, Sequence[str]]:
    """For identifiers and dates: too many levels to tidy one by one."""
    tidied = pc.ascii_upper(without_missing(spellings))
    if tidied.equals(spellings):
        return index, spellings.to_pandas().array
    keys = tidied.dictionary_encode()
    codes = keys.indices.fill_null(-1).to_numpy().astype(np.intp)
    return codes[index], keys.dictionary.to_pandas().array
