"""Whether an outcome counts events: over an exposure, or out of a number of patients."""

import math
from dataclasses import replace
from typing import Any

import numpy as np

from penreg_core.outcomes.kind import OutcomeKind
from penreg_core.tables.column import Column
from penreg_core.tables.meaning import names
from penreg_core.tables.meaning.inquiry import MOST_SEARCHED, Inquiry, kind_option
from penreg_core.tables.questions import flag

_MOST_IN_A_TALLY = 12  # columns


def could_be_count(column: Column) -> bool:
    return column.is_whole and column.span[0] >= 0


def could_be_exposure(column: Column) -> bool:
    return column.kind == "number" and column.span[0] >= 0


def is_named_count(column: Column) -> bool:
    """Scores such as the Rankin scale are whole numbers too, so only a name makes a count."""
    return (
        could_be_count(column) and column.span[0] <= 1 and not names.COUNTS.isdisjoint(column.words)
    )


def is_tally(columns: list[Column], sparseness: float) -> bool:
    """Whether each row is a different combination of values, of which there are few in all."""
    if not 0 < len(columns) <= _MOST_IN_A_TALLY:
        return False
    n_rows = columns[0].missing.size
    if not all(each.has_at_most(min(n_rows // 2, 200)) for each in columns):
        return False
    sizes = [len(each.categories[1]) + each.has_gaps for each in columns]
    if not n_rows <= math.prod(sizes) <= sparseness * n_rows:
        return False
    return len(np.unique([each.categories[0] for each in columns], axis=1).T) == n_rows


def propose_trials(inquiry: Inquiry, kind: OutcomeKind) -> OutcomeKind | None:
    """The kind that is likely, if the outcome may count events among a number of patients."""
    outcome = inquiry.outcome
    if not could_be_count(outcome) or outcome.has_two_values or outcome.numbers is None:
        return None
    for column in inquiry.others[:MOST_SEARCHED]:
        name, words = column.name, set(column.words)
        is_named = words <= names.HEADCOUNTS | {"of", "no", "at", "risk", "tested"}
        if not (is_named or name in inquiry.neighbours) or inquiry.is_spoken_for(column):
            continue
        if not could_be_count(column) or column.numbers is None or column.has_at_most(3):
            continue
        is_within = not (outcome.numbers > column.numbers).any()
        rest = [each for each in inquiry.others if each is not column and not each.has_at_most(1)]
        is_table = is_tally(rest, 2)
        if not (is_table or (is_within and (is_named or _is_capped_by(outcome, column)))):
            continue
        changes: dict[str, Any] = {"family": "binomial", "trials": name}
        options = {
            "trials": kind_option(f"Yes, out of '{name}'", flag("trials", name), **changes),
            "non-events": kind_option(
                f"Yes, and '{name}' counts those who had none",
                flag("non-events", name),
                **changes,
                counts_non_events=True,
            ),
            "no": kind_option("No", "--trials ''", trials=""),
        }
        are_others = not is_within or bool(words & (names.SURVIVED | {"controls", "not", "non"}))
        likely = "non-events" if are_others else "trials"
        if not is_within:
            del options["trials"]
        is_likely = is_named or is_table or kind.takes("trials")
        text = (
            f"'{outcome.name}' and '{name}' look like numbers of patients. Does '{outcome.name}' "
            "count those who had an event?"
        )
        inquiry.ask(outcome.name, "trials", text, options, likely if is_likely else None)
        return replace(kind, **changes, counts_non_events=are_others) if is_likely else None
    return None


def _is_capped_by(outcome: Column, column: Column) -> bool:
    """Of a column that is never below the outcome: whether that is more than chance."""
    assert outcome.numbers is not None and column.numbers is not None
    if names.is_of_a_moment([*outcome.words, *column.words]):
        return False  # a score at two times
    known = ~np.isnan(outcome.numbers + column.numbers)
    events, trials = outcome.numbers[known], np.sort(column.numbers[known])
    by_chance = np.searchsorted(trials, events).sum() / max(trials.size, 1)  # rows above it
    shares_a_word = not set(outcome.words).isdisjoint(column.words)
    return outcome.span[0] < 0.25 * outcome.span[1] and (shares_a_word or bool(by_chance > 8))


def settle_count(inquiry: Inquiry, kind: OutcomeKind) -> OutcomeKind:
    """For a count, or for whole numbers that may be one. The family may be left open."""
    outcome, is_count = inquiry.outcome, kind.takes("exposure")
    if kind.exposure is not None or outcome.numbers is None:
        return kind
    if not is_count and not (could_be_count(outcome) and outcome.span[0] == 0):
        return kind
    found = []
    for column in inquiry.others[:MOST_SEARCHED]:
        if not could_be_exposure(column) or inquiry.is_spoken_for(column):
            continue
        terms = names.terms_of(column.words)
        is_plain, is_hinted = names.is_plainly_an_exposure(terms), names.hints_at_time(terms)
        is_hinted = is_hinted and inquiry.choices.roles.get(column.name) != "out"
        if column.has_two_values and not is_plain:
            continue
        if is_plain and is_count:
            return replace(kind, exposure=column.name)
        is_near = column.name in inquiry.neighbours
        if is_plain or is_hinted or is_near or is_count:
            scales = _scales_with(outcome, column)
            if (
                is_plain
                or (is_hinted and is_count)
                or (scales and (is_count or _is_skewed(outcome)))
            ):
                found.append(
                    (
                        scales and (is_count or is_plain or is_hinted),
                        scales,
                        is_hinted,
                        is_near,
                        column.name,
                    )
                )
    if not found:
        return kind
    is_likely, scales, is_hinted, is_near, name = max(found)
    options = {
        "exposure": kind_option(
            f"Yes: fit the rate per unit of '{name}'",
            flag("exposure", name),
            family="poisson",
            exposure=name,
        ),
        "no": kind_option("No", "--exposure ''", exposure=""),
    }
    is_likely = is_likely and (is_hinted or is_near)
    likely = "exposure" if is_likely else None if scales else "no"
    text = f"Does '{outcome.name}' count events during '{name}', the time or population at risk?"
    inquiry.ask(name, "exposure", text, options, likely)
    return replace(kind, family="poisson", exposure=name) if is_likely else kind


def _is_skewed(column: Column) -> bool:
    """As counts are: most are small, and they vary at least as much as Poisson's law says."""
    assert column.numbers is not None
    counts = column.numbers[~np.isnan(column.numbers)]
    return bool(
        np.mean((counts - counts.mean()) ** 3) > 0.7 * counts.std() ** 3
        and counts.var() > 0.8 * counts.mean()
    )


def _scales_with(count: Column, column: Column) -> bool:
    """Whether twice as much of the column goes with about twice the count."""
    assert count.numbers is not None and column.numbers is not None
    known = ~np.isnan(count.numbers + column.numbers)
    y, x = count.numbers[known], column.numbers[known]
    if y.size < 20 or np.mean(x == 0) > 0.02:
        return False
    is_long = x > np.median(x)
    events = np.array([y[~is_long].sum(), y[is_long].sum()])
    if events.min() < 5 or (ratio := x[is_long].mean() / x[~is_long].mean()) < 1.5:
        return False
    slope = np.log(y[is_long].mean() / y[~is_long].mean()) / np.log(ratio)
    error = np.sqrt((1 / events).sum() * max(y.var() / y.mean(), 1)) / np.log(ratio)
    return bool(slope > 2 * error and abs(slope - 1) < max(2.5 * error, 0.2))
