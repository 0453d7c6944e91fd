"""What the text of one cell means."""

import math
import re
import unicodedata
from functools import partial
from typing import NamedTuple

# "None" is absent on purpose: it is a real level of many clinical variables.
MISSING = frozenset(
    {
        "",
        ".",
        "?",
        "-",
        "--",
        "–",
        "—",
        "na",
        "n/a",
        "n.a.",
        "n.a",
        "nan",
        "null",
        "<na>",
        "#n/a",
        "#nv",
        "#div/0!",
        "#value!",
        "#ref!",
        "#name?",
        "#num!",
        "#null!",
        "#wert!",
    }
)

# Usually a gap, but some studies analyse it as a level.
_UNKNOWN = re.compile(
    r"unknown|missing|refused|declined|no (answer|data|information)|(don'?t|do not) know"
    r"|not (known|recorded|available|documented|asked|done|measured|stated|reported)"
    r"|unk|ni|nask|asku|nav|msk"  # HL7's null flavours
)

_NUMBER = re.compile(
    r"""(?P<limit>[<>]=?|[≤≥])?\s*(?P<open>\()?(?P<sign>[-+])?\s*(?P<currency>[$€£¥])?\s*
    (?P<late_sign>-)?(?P<digits>\d(?:[\d.,'’ ]*\d)?[.]?|[.,]\d+)(?P<exponent>e[-+]?\d+)?
    (?P<trailing_sign>-)?(?P<close>\))?
    (?P<unit>\s*[%‰$€£°][cf]?|\s+[^\W\d][\w/^.%]{0,11}|(?!st|nd|rd|th)[^\W\d]{2}[^\W\d]{0,4}
    (?:/[\w^.]{1,8})?)?""",
    re.VERBOSE,
)
_MONTH = r"(?:jan|feb|m[aä]r|apr|ma[yi]|jun|jul|aug|sep|o[ck]t|nov|de[cz])[a-z]*\.?"
_TIME = r"\d{1,2}:\d{2}(?::\d{2}(?:\.\d+)?)?(?:\s?[ap]m)?(?:z|\s?[-+]\d{2}:?\d{2})?"
_DATE = re.compile(
    rf"""(?:\d{{4}}[-/.]\d{{1,2}}[-/.]\d{{1,2}}|\d{{1,2}}[-/.]\d{{1,2}}[-/.](?:\d{{4}}|\d{{2}})
    |(?:19|20)\d\d-[01]\d|\d{{1,2}}[-. ]*{_MONTH}(?:[-, ]*\d{{2,4}})?
    |{_MONTH}[-\ ]\d{{1,4}}(?:,?\ \d{{4}})?)(?:[t\ ]{_TIME})?
    |{_TIME}""",
    re.VERBOSE,
)


def _grouped(decimal: str, thousands: str) -> re.Pattern[str]:
    gap = f"[{thousands}'’ ]"
    whole = rf"\d*|[1-9]\d{{0,2}}(?:{gap}\d{{3}})+|[1-9]\d?(?:{gap}\d\d)+{gap}\d{{3}}"
    return re.compile(rf"(?:{whole})(?:[{decimal}]\d*)?")


_WITH_POINT, _WITH_COMMA = _grouped(".", ","), _grouped(",", ".")
_PLAIN = re.compile(r"-?[0-9]{1,18}(\.(?:[0-9]{1,2}|[0-9]{4,}))?")
_SPELLED = re.compile(r"(-?\d+\.\d+)e0")
_strip_controls = partial(re.compile(r"\x1b\[[\d;]*m|[\x00\u200b\ufeff]").sub, "")


class Number(NamedTuple):
    """A cell's value if the decimal mark is a point, and if it is a comma; NaN where impossible."""

    with_point: float
    with_comma: float
    limit: str = ""  # "<" or ">" for a value beyond a detection limit
    unit: str = ""

    @property
    def is_ambiguous(self) -> bool:
        return abs(self.with_point - self.with_comma) > 0

    @property
    def mark(self) -> str | None:
        """The decimal mark that this cell proves, if any."""
        return "." if math.isnan(self.with_comma) else "," if math.isnan(self.with_point) else None


def spell_number(value: float) -> str:
    """A stored number as text. The exponent shows that its point was not typed by anyone."""
    if value.is_integer() and abs(value) < 1e15:
        return str(int(value))
    text = repr(value)
    return text if "e" in text or "n" in text else text + "e0"


def unspelled(text: str) -> str:
    return spelled[1] if (spelled := _SPELLED.fullmatch(text)) else text


def spell_clock(seconds: float) -> str:
    """Hours, minutes and seconds, as `minutes_of` reads them."""
    if not math.isfinite(seconds):
        return ""
    minutes, rest = divmod(round(abs(seconds), 3), 60)
    clock = f"{minutes // 60:.0f}:{minutes % 60:02.0f}:{rest:06.3f}".removesuffix(".000")
    return f"-{clock}" if seconds < 0 else clock


def tidy(text: str) -> str:
    """A name or level as it is shown."""
    if not text.isascii() or not text.isprintable():
        text = unicodedata.normalize("NFC", _strip_controls(text))
    return " ".join(unspelled(text).split())


def fold(text: str) -> str:
    """A cell without its differences of case, width and spacing."""
    if not text.isascii() or not text.isprintable():
        text = unicodedata.normalize("NFKC", _strip_controls(text)).replace("−", "-")
    return " ".join(text.split()).casefold()


def is_missing(folded: str) -> bool:
    return folded in MISSING


def is_unknown(folded: str) -> bool:
    return bool(_UNKNOWN.fullmatch(folded.strip("[]()")))


def is_date(folded: str) -> bool:
    return bool(_DATE.fullmatch(folded))


def plain_number(text: str) -> float:
    """NaN unless the cell is a number that can be read in only one way."""
    number = parse_number(fold(text))
    if number is None or number.limit or number.unit or number.is_ambiguous:
        return float("nan")
    return number.with_comma if number.mark == "," else number.with_point


def minutes_of(folded: str) -> float | None:
    """For a cell such as "26:21" or "2:21:30"."""
    match = re.fullmatch(r"(-?)(\d+):([0-5]\d)(?::([0-5]\d(?:\.\d+)?))?", folded)
    if not match:
        return None
    return (60 * int(match[2]) + int(match[3]) + float(match[4] or 0) / 60) * (
        -1 if match[1] else 1
    )


def parse_number(folded: str) -> Number | None:
    if simple := _PLAIN.fullmatch(folded):  # most cells, at a fraction of the cost
        return Number(float(folded), math.nan if simple[1] else float(folded))
    match = _NUMBER.fullmatch(folded.removeprefix("'").replace("–", "-"))
    if not match or bool(match["open"]) != bool(match["close"]):
        return None
    digits, exponent = match["digits"], match["exponent"] or ""
    negative = "-" in (match["sign"], match["late_sign"], match["trailing_sign"]) or match["open"]
    readings = []
    for pattern, decimal in ((_WITH_POINT, "."), (_WITH_COMMA, ",")):
        plain = re.sub(f"[^\\d{decimal}]", "", digits).replace(",", ".")
        value = float(plain + exponent) if pattern.fullmatch(digits) else math.nan
        readings.append(-value if negative else value)
    if exponent:  # never grouped, so either mark is a decimal mark
        readings = [readings["," in digits]] * 2
    if not any(map(math.isfinite, readings)):
        return None
    limit = {"≤": "<", "≥": ">"}.get(mark := (match["limit"] or "")[:1], mark)
    return Number(
        readings[0], readings[1], limit, (match["unit"] or match["currency"] or "").strip()
    )
