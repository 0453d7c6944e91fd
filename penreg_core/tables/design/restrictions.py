"""Linear constraints on coefficients, as users state them. Text is parsed, never evaluated."""

import math
import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from penreg_core.errors import InputError

RELATIONS = {"=": "=", ">=": "≥", "<=": "≤"}
_NUMBER = r"(?:\d+\.?\d*|\.\d+)(?:[eE][-+]?\d+)?"


@dataclass(frozen=True)
class LinearConstraint:
    """Σ multiplier × coefficient, then "=", ">=" or "<=", then a value; in original units."""

    multipliers: Mapping[str, float] | Sequence[float]
    relation: str
    value: float = 0.0

    def __post_init__(self) -> None:
        if self.relation not in RELATIONS or not math.isfinite(self.value):
            raise InputError("A constraint needs a relation (=, >= or <=) and a finite value.")

    def __str__(self) -> str:
        given = self.multipliers
        pairs = (
            given.items()
            if isinstance(given, Mapping)
            else ((f"x{j}", v) for j, v in enumerate(given, 1))
        )
        parts = [
            f"{'−' if size < 0 else '+'} {f'{abs(size):g} × ' if abs(size) != 1 else ''}{name}"
            for name, size in pairs
            if size
        ]
        return f"{' '.join(parts).removeprefix('+ ')} {RELATIONS[self.relation]} {self.value:g}"


def parse_constraint(text: str, names: Sequence[str]) -> LinearConstraint:
    """Read "a + b = 1" or "2*a >= b", where the names are terms of the model."""
    known = "|".join(
        re.escape(name) for name in sorted(names, key=len, reverse=True) if name in text
    )
    term = rf"(?:(?P<size>{_NUMBER})\s*\*?\s*)?(?P<name>{known or '(?!)'})"
    token = re.compile(
        rf"\s*(?P<sign>[-+])?\s*(?:{term}|(?P<constant>{_NUMBER}))\s*(?P<relation>>=|<=|==?)?"
    )
    multipliers: dict[str, float] = {}
    value, side, relations, position, needs_sign = 0.0, 1, [], 0, False
    while (match := token.match(text, position)) and (match["sign"] or not needs_sign):
        sign = side * (-1 if match["sign"] == "-" else 1)
        if match["name"]:
            multipliers[match["name"]] = multipliers.get(match["name"], 0.0) + sign * float(
                match["size"] or 1
            )
        else:
            value -= sign * float(match["constant"])
        position, needs_sign = match.end(), not match["relation"]
        if match["relation"]:
            side = -1
            relations.append(match["relation"].replace("==", "="))
    if text[position:].strip() or len(relations) != 1 or not needs_sign:
        raise InputError(
            f"The constraint “{text}” could not be read. Use the model's terms with +, -, numbers "
            "and one of =, >= or <=, as in: a + b = 1, or a >= 2*b. "
            f"The terms are: {', '.join(names[:20])}{', …' if len(names) > 20 else ''}."
        )
    return LinearConstraint(multipliers, relations[0], value + 0.0)


def split_bounds(constraints: Sequence[LinearConstraint]) -> dict[str, Any]:
    """The `bounds` and other `constraints` among these. One on a single term is a bound."""
    bounds: dict[str, tuple[float | None, float | None]] = {}
    general = []
    for each in constraints:
        pairs = list(each.multipliers.items()) if isinstance(each.multipliers, Mapping) else []
        if len(pairs) != 1 or not pairs[0][1]:
            general.append(each)
            continue
        ((name, size),) = pairs
        edge, (low, high) = each.value / size + 0.0, bounds.get(name, (None, None))
        if each.relation != ("<=" if size > 0 else ">="):
            low = edge if low is None else max(low, edge)
        if each.relation != (">=" if size > 0 else "<="):
            high = edge if high is None else min(high, edge)
        bounds[name] = (low, high)
    return {"bounds": bounds, "constraints": tuple(general)}
