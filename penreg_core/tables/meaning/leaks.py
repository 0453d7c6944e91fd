"""Predictors that give the outcome away, and so were probably not known before it."""

import math
from typing import NamedTuple

import numpy as np

from penreg_core.common import Floats, Ints
from penreg_core.outcomes.kind import OutcomeKind
from penreg_core.tables.column import Column
from penreg_core.tables.meaning import names
from penreg_core.tables.meaning.events import lead
from penreg_core.tables.meaning.inquiry import Inquiry
from penreg_core.tables.meaning.times import is_status, looks_like_time
from penreg_core.tables.questions import ask

_SAMPLE = 4000  # rows
_MOST_EXAMINED = 200  # columns; of more, those that go most with the outcome
_MOST_LEVELS = 12
_LEAST_AUC, _LEAST_CORRELATION, _LEAST_PURITY = 0.98, 0.97, 0.995
_CHANCE = 1e-3  # of a false alarm in the whole table


class _Target(NamedTuple):
    name: str
    values: Floats
    levels: Ints | None  # if it has few


def ask_about_timing(
    inquiry: Inquiry, kind: OutcomeKind, y: Floats, predictors: list[Column]
) -> None:
    """`predictors` includes those that an earlier answer left out, so that it can be changed."""
    outcome = inquiry.outcome
    rows = np.flatnonzero(~np.isnan(y.reshape(len(y), -1).sum(axis=1)))
    if rows.size < 10:
        return
    sample = rows[:: math.ceil(rows.size / _SAMPLE)]
    parts = zip((outcome.name, kind.status or ""), y.reshape(len(y), -1)[sample].T, strict=False)
    targets = [_target(name, values) for name, values in parts if np.ptp(values)]
    if not targets:
        return
    chance = _CHANCE / max(len(predictors), 1)
    examined = _shortlist(predictors, sample, targets[-1].values)
    shown = {
        column.name: found
        for column in examined
        for target in targets
        if (found := _evidence(column, sample, target, chance))
    }
    if not shown and _is_a_number(kind):
        shown = _sums(examined, sample, targets[0])
    end = names.moment_of(outcome.words)
    for column in predictors:
        said, seen = _by_name(column, outcome, end), shown.get(column.name)
        if not (said or seen) and (
            column.name in inquiry.neighbours or outcome.name in column.name
        ):
            said = _by_kinship(column, outcome, kind, sample, y[sample])
        if said or seen:
            # In a small or very wide study, a real predictor may well separate the outcomes.
            is_later = (
                said or 100 <= rows.size > len(predictors) or not seen or "worked out" in seen
            )
            text = (
                f"'{column.name}' {' and '.join(filter(None, [said, seen]))}. Is it known at the "
                "moment of prediction?"
            )
            answers = inquiry.choices.answers.get(column.name, ())
            inquiry.questions.append(
                ask(column.name, "timing", text, "later" if is_later else "known", answers)
            )


def _is_a_number(kind: OutcomeKind) -> bool:
    """Or a scale, whose grades are much like one."""
    return kind.fitted_as.is_linear or (kind.takes("levels") and not kind.takes("reference"))


def _target(name: str, values: Floats) -> _Target:
    distinct, levels = np.unique(values, return_inverse=True)
    return _Target(name, values, levels if distinct.size <= _MOST_LEVELS else None)


def _by_name(column: Column, outcome: Column, end: float | None) -> str:
    if column.occasion and outcome.occasion:
        return "was recorded after the study's first event"
    if is_status(column):
        return "looks like another outcome"
    if "discharge" in column.words and "discharge" in outcome.words:
        return f"is named for the same moment as '{outcome.name}'"
    if end and (own := names.moment_of(column.words)):
        return f"is named for a time no earlier than that of '{outcome.name}'" if own >= end else ""
    return ""


def _by_kinship(column: Column, outcome: Column, kind: OutcomeKind, rows: Ints, y: Floats) -> str:
    """Weaker evidence counts in a column that is beside the outcome, or named after it."""
    if column.kind != "number" or column.numbers is None:
        return ""
    x = column.numbers[rows]
    if kind.is_yes_or_no and looks_like_time(column) and lead(x, y == 0, y == 1) > 2.5:
        return "looks like a length of follow-up, which the event cuts short"
    known = ~np.isnan(x)
    if (
        not _is_a_number(kind)
        or outcome.name not in column.name
        or names.is_of_a_moment(column.words)
    ):
        return ""
    is_close = (
        known.sum() > 20
        and np.ptp(x[known])
        and np.ptp(y[known])
        and abs(np.corrcoef(x[known], y[known])[0, 1]) > 0.8
    )
    return f"looks like another form of '{outcome.name}'" if is_close else ""


def _shortlist(columns: list[Column], rows: Ints, y: Floats) -> list[Column]:
    if len(columns) <= _MOST_EXAMINED:
        return columns
    rows, y = rows[:200], y[:200] - y[:200].mean()
    x = np.array(
        [
            each.categories[0][rows] if each.numbers is None else each.numbers[rows]
            for each in columns
        ],
        dtype=float,
    )
    with np.errstate(all="ignore"):
        x = np.nan_to_num(
            x - np.nansum(x, axis=1, keepdims=True) / (x == x).sum(axis=1, keepdims=True)
        )
        closeness = np.nan_to_num(np.abs(x @ y) / np.sqrt(np.einsum("ij,ij->i", x, x)))
    return [columns[k] for k in np.argsort(-closeness)[: _MOST_EXAMINED // 4]]


def _evidence(column: Column, rows: Ints, target: _Target, chance: float) -> str:
    is_number = column.kind == "number" and column.numbers is not None
    x = column.numbers[rows] if is_number and column.numbers is not None else None
    has_levels = column.has_at_most(_MOST_LEVELS)
    codes = column.categories[0][rows] if has_levels or x is None else None
    known = ~np.isnan(x) if codes is None and x is not None else np.asarray(codes) >= 0
    if known.sum() < 5:
        return ""
    y, name = target.values[known], f"'{target.name}'"
    if target.levels is not None:
        if (
            not known.all()
            and _pure_level(known.astype(np.intp), target.levels, chance) is not None
        ):
            return f"is filled in, or left empty, for only one value of {name}"
        tabled = codes[known] if codes is not None and has_levels else None
        level = None if tabled is None else _pure_level(tabled, target.levels[known], chance)
        if level is not None:
            return f"gives {name} away wherever it is “{column.categories[1][level]}”"
    if codes is not None and has_levels and _are_apart(codes[known], y, chance):
        return f"could be worked out from {name}"
    if x is None or not np.ptp(x := x[known]) or not np.ptp(y):
        return ""
    correlation = abs(np.corrcoef(x / np.abs(x).max(), y / np.abs(y).max())[0, 1])
    if target.levels is not None and target.levels.max() == 1:
        area = _area(x, y > y.min(), chance) if correlation > 0.1 else 0.0
        return (
            f"alone separates the values of {name} (AUC {area:.3f})" if area >= _LEAST_AUC else ""
        )
    if y.size >= 30 and correlation >= _LEAST_CORRELATION:
        return f"alone nearly determines {name} (correlation {correlation:.3f})"
    is_equal = target.levels is None and np.mean(x == y) > max(0.3, 3 * np.mean(x == y[::-1]))
    return (
        f"equals {name} in {np.mean(x == y):.0%} of the rows" if is_equal and y.size >= 30 else ""
    )


def _pure_level(codes: Ints, levels: Ints, chance: float) -> int | None:
    """A level whose rows all share one outcome, and are too many for that to be luck."""
    width = int(levels.max()) + 1
    table = np.bincount(codes * width + levels, minlength=(codes.max() + 1) * width).reshape(
        -1, width
    )
    sizes, commonest = table.sum(axis=1), table.argmax(axis=1)
    usual = table.sum(axis=0)[commonest] / codes.size
    is_pure = (
        (table.max(axis=1) >= _LEAST_PURITY * sizes) & (sizes >= 0.03 * codes.size) & (usual < 0.9)
    )
    is_pure &= usual**sizes < chance / len(table)
    return int(np.argmax(sizes * is_pure)) if is_pure.any() else None


def _are_apart(codes: Ints, y: Floats, chance: float) -> bool:
    """Whether each level has a range of the outcome to itself, as when a scale is cut in two."""
    ordered = codes[np.lexsort((-codes, y))]
    sizes = np.bincount(codes)
    sizes = sizes[sizes > 0]
    if sizes.size < 2 or np.count_nonzero(np.diff(ordered)) >= sizes.size:
        return False
    changes = np.flatnonzero(np.diff(ordered))
    orders = math.lgamma(codes.size + 1) - sum(
        math.lgamma(size + 1) for size in (*sizes, sizes.size)
    )
    return bool((np.diff(np.sort(y))[changes] > 0).all() and -orders < math.log(chance))


def _area(x: Floats, is_event: np.ndarray, chance: float) -> float:
    """The AUC in whichever direction is larger; zero if there are too few rows to judge."""
    events, others = x[is_event], np.sort(x[~is_event])
    below = np.searchsorted(others, events) + np.searchsorted(others, events, side="right")
    area = float(below.mean() / (2 * others.size))
    area = max(area, 1 - area)
    # Of all orders of the rows, those with so few pairs the wrong way round are at most this many.
    wrong = (1 - area) * events.size * others.size
    orders = math.lgamma(x.size + 1) - math.lgamma(events.size + 1) - math.lgamma(others.size + 1)
    return area if math.pi * math.sqrt(2 * wrong / 3) - orders < math.log(chance / 2) else 0.0


def _sums(columns: list[Column], rows: Ints, target: _Target) -> dict[str, str]:
    """An outcome that is exactly a sum or difference of others, such as a change from baseline."""
    numeric = [each for each in columns if each.kind == "number" and each.numbers is not None]
    if not 2 <= len(numeric) <= 60:
        return {}
    x = np.array([each.numbers[rows[:500]] for each in numeric if each.numbers is not None]).T
    is_dense = np.isnan(x).mean(axis=0) < 0.2
    known = ~np.isnan(x[:, is_dense]).any(axis=1)
    x, y = x[known][:, is_dense], target.values[:500][known]
    if y.size < 2 * x.shape[1] + 10 or not x.size or np.abs(x).max() > 1e60:
        return {}
    x, y = x - x.mean(axis=0), y - y.mean()
    coef = np.linalg.lstsq(x, y)[0]
    used = np.abs(coef) * x.std(axis=0) > 0.01 * y.std()
    if not used.any() or np.std(y - x @ coef) > 0.01 * y.std() or np.ptp(np.abs(coef[used])) > 0.01:
        return {}
    parts = [each.name for each, dense in zip(numeric, is_dense, strict=True) if dense]
    parts = [name for name, is_used in zip(parts, used, strict=True) if is_used]
    # In a change, the later value is added and the baseline is subtracted.
    added = [name for name, sign in zip(parts, coef[used], strict=True) if sign > 0]
    return dict.fromkeys(added, f"is part of the sum from which '{target.name}' was worked out")
