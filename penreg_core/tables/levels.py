"""A category's levels, merged across spellings and put in order."""

import re
from collections.abc import Sequence

import numpy as np

from penreg_core.common import Floats, Ints
from penreg_core.tables.questions import quote_some
from penreg_core.tables.values import fold, is_missing, tidy

Levels = tuple[Ints, list[str]]

_YES_OR_NO = {"y": "yes", "true": "yes", "1": "yes", "n": "no", "false": "no", "0": "no"}
_SHORT_FORMS = ({"m": "male", "f": "female"}, _YES_OR_NO)


def merge_levels(
    spellings: list[str], counts: Ints, index: Ints, merge: bool
) -> tuple[Levels, list[str]]:
    """Return each row's level, named by its commonest spelling, and notes on what was merged."""
    shown = [tidy(spelling) for spelling in spellings]
    folded = [fold(spelling) for spelling in spellings]
    present = set(folded)
    # Beside "+", a dash is a negative test result. "AA", "Aa" and "aa" are three genotypes.
    dash_is_level = any(set(cell) == {"+"} for cell in present)
    is_genotype = all(re.fullmatch(r"([a-z])/?\1", cell) or is_missing(cell) for cell in present)
    long_forms = _long_forms(folded, counts)

    groups: dict[str, dict[str, list[int]]] = {}
    for k, cell in enumerate(folded):
        if is_missing(cell) and not (dash_is_level and cell in ("-", "--", "–")):
            continue
        key = (
            long_forms.get(cell, cell.removesuffix(".")) if merge and not is_genotype else shown[k]
        )
        groups.setdefault(key, {}).setdefault(shown[k], []).append(k)

    named = {
        max(sorted(group), key=lambda name: counts[group[name]].sum()): group
        for group in groups.values()
    }
    names = sorted(named, key=_alphabetical)
    codes = np.full(len(spellings), -1)
    notes = []
    for code, name in enumerate(names):
        codes[[k for members in named[name].values() for k in members]] = code
        if others := [other for other in named[name] if other != name]:
            notes.append(f"{quote_some(others)} read as “{name}”")
    return (codes[index], names), notes


def _long_forms(folded: list[str], counts: Ints) -> dict[str, str]:
    """The short forms that most of the cells are, or stand for: a stray level does not count."""
    n_filled = sum(n for cell, n in zip(folded, counts, strict=True) if not is_missing(cell))
    for forms in _SHORT_FORMS:
        if "2" in folded:  # then 1 need not be yes
            forms = {short: long for short, long in forms.items() if not short.isdigit()}
        known = [cell in forms or cell in forms.values() for cell in folded]
        if 2 * counts[known].sum() > n_filled:
            return forms
    return {}


def is_yes_or_no(level: str) -> bool:
    return _YES_OR_NO.get(folded := fold(level), folded) in ("yes", "no")


def match_levels(spellings: Sequence[str], levels: Sequence[str]) -> Floats:
    """Each spelling's position among known levels, forgiving what `merge_levels` does; else NaN."""

    def key(text: str) -> str:
        folded = fold(text).removesuffix(".")
        return next((forms[folded] for forms in _SHORT_FORMS if folded in forms), folded)

    by_key: dict[str, float] = {}
    for position, level in enumerate(levels):
        by_key[key(level)] = np.nan if key(level) in by_key else position
    exact = {level: position for position, level in enumerate(levels)}
    # Case tells genotypes apart, so there it is not forgiven.
    is_genotype = all(re.fullmatch(r"([a-z])/?\1", fold(level)) for level in levels)
    return np.array(
        [
            exact.get(each, np.nan if is_genotype else by_key.get(key(each), np.nan))
            for each in spellings
        ],
        dtype=float,
    )


def number_levels(numbers: Floats, labels: dict[float, str]) -> Levels:
    """Numbers as levels: in numerical order, or alphabetical where they have labels."""
    known = ~np.isnan(numbers)
    values, position = np.unique(numbers[known], return_inverse=True)
    names = [tidy(labels.get(value, "")) or f"{value:.15g}" for value in values.tolist()]
    if labels:
        ordered = sorted(set(names), key=_alphabetical)
        rank = {name: code for code, name in enumerate(ordered)}
        position, names = np.array([rank[name] for name in names], dtype=np.intp)[position], ordered
    codes = np.full(numbers.size, -1)
    codes[known] = position
    return codes, names


def _alphabetical(name: str) -> tuple[list[str], str]:
    """Whatever the case, and with "2" before "10"."""
    return [
        part.zfill(20) if part.isdigit() else part
        for part in re.split(r"(\d+)", fold(name))
        if part
    ], name
