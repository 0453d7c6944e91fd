"""Readings that could be wrong, put to the user before anything is fitted."""

from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np

from penreg_core.common import Floats

# For each kind of question, every answer's name (unique across kinds) and its wording.
ANSWERS = {
    "codes": {"missing": "They mean missing", "real": "They are real values"},
    "limits": {
        "half-limit": "Use half the limit for <, the limit for >",
        "limit": "Use the limit itself",
        "limit-missing": "Treat them as missing",
    },
    "words": {"words-missing": "Treat them as missing", "category": "The column is a category"},
    "unknown": {"unknown-missing": "It means missing", "unknown-level": "It is a level of its own"},
    "flags": {
        "keep-number": "Use the number alone",
        "flagged-missing": "Treat them as missing",
    },
    "labels": {"not-patients": "Leave those rows out", "patients": "They are patients"},
    "marks": {"thousands": "It separates thousands", "decimal": "It is a decimal mark"},
    "percent": {"fractions": "The others are fractions", "points": "All are percentages"},
}
KIND_OF_ANSWER = {answer: kind for kind, answers in ANSWERS.items() for answer in answers}

_HIGH_CODES = frozenset(
    {
        9,
        77,
        88,
        97,
        98,
        99,
        99.9,
        99.99,
        666,
        777,
        888,
        997,
        998,
        999,
        999.9,
        999.99,
        7777,
        8888,
        9997,
        9998,
        9999,
        9999.9,
        88888,
        99999,
        999999,
        9999999,
    }
)
_LOW_CODES = frozenset(
    {
        -1,
        -7,
        -8,
        -9,
        -66,
        -77,
        -88,
        -97,
        -98,
        -99,
        -99.9,
        -777,
        -888,
        -998,
        -999,
        -999.9,
        -9999,
        -99999,
    }
)


@dataclass(frozen=True)
class Question:
    column: str
    kind: str
    text: str
    likely: str
    answer: str | None

    @property
    def choices(self) -> dict[str, str]:
        """Every answer's wording, the likely one first."""
        return {self.likely: "", **ANSWERS[self.kind]}


def quote_some(values: Iterable[str], most: int = 4) -> str:
    shown = [f"“{value[:30]}”" for value in values]
    return ", ".join(shown[:most]) + (f" and {len(shown) - most:,} more" if shown[most:] else "")


def count_of(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'' if count == 1 else 's'}"


def likely_codes(numbers: Floats) -> list[float]:
    """Customary missing-value codes that lie apart from the column's other values."""
    lowest, highest = np.fmin.reduce(numbers), np.fmax.reduce(numbers)
    has_spike = highest > 999 and np.count_nonzero(numbers == 999) > 2
    if not (highest in _HIGH_CODES or lowest in _LOW_CODES or has_spike):
        return []
    values, counts = np.unique(numbers[~np.isnan(numbers)], return_counts=True)
    n_low, n_high = _leading(values, _LOW_CODES), _leading(values[::-1], _HIGH_CODES)
    found: list[float] = []
    for k in range(values.size - n_high, values.size):
        if _stands_apart(values[k], counts[k], values[min(n_low, k - 1) : k] if k else values[:0]):
            found = values[k:].tolist()
            break
    rest = values[: values.size - len(found)]
    for k in range(min(n_low, rest.size - 1) - 1, -1, -1):
        above = rest[k + 1 :]
        is_rare = counts[k] < 0.15 * counts.sum()
        # −1 may also be a score or a contrast code, so it needs more to go on.
        out_of_place = above[0] >= 0 and (
            rest[k] < -1 or above.size >= 6 or (above.size > 1 and (is_rare or above[0] >= 1))
        )
        if out_of_place or _stands_apart(-rest[k], counts[k], -above[::-1]):
            found = rest[: k + 1].tolist() + found
            break
    if has_spike and 999 not in found:
        nearby = counts[(values > 800) & (values < 1200) & (values != 999)]
        if counts[values == 999][0] > 4 * nearby.max(initial=0.5) + 0.002 * counts.sum():
            found.append(999.0)
    return found


def is_code_beside(numbers: Floats, low: float, high: float) -> np.ndarray:
    """Customary missing-value codes that lie apart from a range of real values."""
    reach = (high - low) / 2
    is_high = np.isin(numbers, list(_HIGH_CODES)) & (numbers > high + reach)
    is_low = np.isin(numbers, list(_LOW_CODES)) & ((numbers < low - reach) | (low >= 0))
    return is_high | is_low


def _leading(values: Floats, codes: frozenset[float]) -> int:
    return next((k for k, value in enumerate(values) if value not in codes), values.size)


def _stands_apart(code: float, count: int, below: Floats) -> bool:
    if below.size < 2:
        return below.size == 1 and code >= 99 and abs(below[0]) < 10
    gap, spread = code - below[-1], below[-1] - below[0]
    return bool(gap > spread * (0.5 if count > 2 and code > 9 else 1.0))
