"""Numbers that may be codes for a missing value."""

import math
from dataclasses import replace

import numpy as np

from penreg_core.common import Floats, Ints
from penreg_core.tables.choices import ColumnChoices
from penreg_core.tables.questions import Option, Question, flag


def _numbers(text: str) -> frozenset[float]:
    return frozenset(map(float, text.split()))


HIGH_CODES = _numbers(
    "9 77 88 97 98 99 99.9 99.99 666 777 888 997 998 999 999.9 999.99 "
    "7777 8888 9997 9998 9999 9999.9 88888 99999 999999 9999999"
)
LOW_CODES = _numbers(
    "-1 -7 -8 -9 -66 -77 -88 -97 -98 -99 -99.9 -777 -888 -998 -999 -999.9 -9999 -99999"
)
# Surveys number their answers from 1, and keep these for "refused" and "don't know".
_SURVEY_CODES = HIGH_CODES | {7.0, 8.0}
_AMONG_VALUES = (99.0, 888.0, 999.0, 9999.0)
_GLANCE = 500


def likely_codes(numbers: Floats, n_columns: int = 1) -> list[float]:
    """Values that lie apart from the column's others, or that are too common among them."""
    lowest, highest = float(np.fmin.reduce(numbers)), float(np.fmax.reduce(numbers))
    inside = [
        code for code in _AMONG_VALUES if lowest < code <= highest and _stands_out(code, numbers)
    ]
    is_customary = highest in _SURVEY_CODES or lowest in LOW_CODES
    if not (is_customary or inside or _may_have_far_end(numbers, lowest, highest)):
        return []
    values, counts = np.unique(numbers[~np.isnan(numbers)], return_counts=True)
    found = _customary_ends(values, counts)
    rest = ~np.isin(values, found)
    values, counts = values[rest], counts[rest]
    found += _far_ends(values, counts)
    # The more columns there are, the more of them hold such a value by chance.
    rarity = min(0.02, 0.3 / n_columns)
    found += [
        code for code in inside if code not in found and _chance(code, values, counts) < rarity
    ]
    return sorted(found)


def is_code_beside(numbers: Floats, low: float, high: float) -> np.ndarray:
    """Customary missing-value codes that lie apart from a range of real values."""
    reach = (high - low) / 2
    is_high = np.isin(numbers, list(_SURVEY_CODES if high < 4 else HIGH_CODES))
    is_low = np.isin(numbers, list(LOW_CODES)) & ((numbers < low - reach) | (low >= 0))
    return is_high & (numbers > high + reach) | is_low


def about_one_code(question: Question, code: str) -> Question:
    """The same question, with answers that leave the column's other codes open."""
    name = question.column

    def option(answer: str, flag_name: str) -> Option:
        def change(choices: ColumnChoices) -> ColumnChoices:
            known = choices.correction(name)
            lists = {
                key: tuple(each for each in getattr(known, key) if each != code)
                for key in ("missing", "real")
            }
            return choices.correcting(name, **lists | {answer: (*lists[answer], code)})

        return Option(question.options[answer].wording, flag(flag_name, f"{name}={code}"), change)

    options = {"missing": option("missing", "missing-code"), "real": option("real", "real-value")}
    return replace(question, options=options)


def _stands_out(code: float, numbers: Floats) -> bool:
    """Commoner than the numbers on either side. This spares most long columns their sorting."""
    count = np.count_nonzero(numbers == code)
    if count < (3 if code == 99 else 1):
        return False
    return bool(count > np.count_nonzero((numbers == code - 1) | (numbers == code + 1)))


def _customary_ends(values: Floats, counts: Ints) -> list[float]:
    is_survey = np.count_nonzero((values > 3) & (values < 7)) == 0 and not (values % 1).any()
    n_low = _leading(values, LOW_CODES)
    n_high = _leading(values[::-1], _SURVEY_CODES if is_survey else HIGH_CODES)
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
            return rest[: k + 1].tolist() + found
    return found


def _leading(values: Floats, codes: frozenset[float]) -> int:
    return next((k for k, value in enumerate(values) if value not in codes), values.size)


def _stands_apart(code: float, count: int, below: Floats) -> bool:
    if below.size < 2:
        return below.size == 1 and code >= 99 and abs(below[0]) < 10
    gap, spread = code - below[-1], below[-1] - below[0]
    return bool(gap > spread * (0.5 if count > 2 and code > 9 else 1.0))


def _may_have_far_end(numbers: Floats, lowest: float, highest: float) -> bool:
    """A look at the first rows spares most columns their sorting."""
    if highest - lowest < 3 or (lowest != 0 and highest % 1):
        return False
    glance = numbers[:_GLANCE]
    inner = glance[(glance > lowest) & (glance < highest)]
    if not inner.size:
        return False
    low, high = inner.min(), inner.max()
    return bool(highest - high > high - low or (lowest == 0 and low > 0.15 * high))


def _far_ends(values: Floats, counts: Ints) -> list[float]:
    """A value of the file's own choosing, such as 555 or 0, that repeats far from the rest."""
    if values.size < 12:
        return []
    found, repeats = [], (counts >= 3) & (counts < 0.15 * counts.sum())
    if repeats[-1] and values[-1] - values[-2] > values[-2] - values[0]:
        found.append(float(values[-1]))
    if repeats[0] and values[0] == 0:
        rest = np.repeat(values[1:], counts[1:])
        if values[1] > rest.std() and rest.mean() > 3.5 * rest.std():
            found.append(0.0)
    return found


def _chance(code: float, values: Floats, counts: Ints) -> float:
    """That the code would be so common, were it a measurement like its neighbours."""
    count = int(counts[values == code].sum())
    if not count or values.size < 12:
        return 1.0
    others = values != code
    values, counts = values[others], counts[others]
    nearest = np.argsort(np.abs(values - code))[:10]
    whole = max(np.average(values % 1 == 0, weights=counts), 0.01)
    near = values[nearest]
    density = counts[nearest].sum() / (2 * np.abs(near - code).max())
    if code < values[-1] and count > 1:
        density *= 1.5  # neighbours only estimate it
    # Whole numbers may come in steps, as years do when they are written in months.
    step = 1 if (near % 1).any() else math.gcd(int(code), *map(int, near))
    expected = float(density * whole * step)
    # Ages are often capped at 99, and percentages crowd there.
    if count <= expected or (code == 99 and (count < 8 * expected or 98 <= values[-1] <= 100)):
        return 1.0
    # The first term of Poisson's tail, and a geometric bound on the others.
    first = math.exp(count * math.log(expected) - expected - math.lgamma(count + 1))
    return first / (1 - expected / (count + 1))
