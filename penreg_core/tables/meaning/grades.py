"""Outcomes with a few values: whether they are in an order, and which."""

import re
from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from penreg_core.errors import InputError
from penreg_core.outcomes.kind import OutcomeKind
from penreg_core.tables.column import Column
from penreg_core.tables.meaning.events import polarity
from penreg_core.tables.meaning.inquiry import Inquiry, kind_option
from penreg_core.tables.meaning.outcome_values import levels_named
from penreg_core.tables.questions import flag, quote_some
from penreg_core.tables.values import fold

MOST_GRADES = 10
_ROWS_FOR_A_GRADE = 4  # with fewer, a measurement can have so few values by chance
_WORD_SCALES = (
    "none|no|normal|absent minimal slight mild|minor moderate marked|major severe very_severe "
    "critical fatal|dead|death|died",
    "none very_low low medium|moderate|intermediate|middle|normal high very_high",
    "very_poor poor|bad fair|average good very_good excellent",
    "never rarely|seldom sometimes|occasionally often|usually always",
    "strongly_disagree disagree neutral agree strongly_agree",
    "much_worse worse same|unchanged|stable better|improved much_better",
    "recovered independent dependent dead|died",
    "0 i ii iii iv v vi",
)
_SCALES: list[dict[str, float]] = [
    {word.replace("_", " "): k for k, step in enumerate(scale.split()) for word in step.split("|")}
    for scale in _WORD_SCALES
]


def is_a_scale(column: Column) -> bool:
    """Numbers that take only a few values."""
    if column.kind != "number" or column.has_two_values or not column.has_at_most(MOST_GRADES):
        return False
    count = len(column.categories[1])
    return count >= 3 and int(np.sum(~column.missing)) >= _ROWS_FOR_A_GRADE * count


def apparent_order(levels: Sequence[str]) -> tuple[str, ...]:
    """From the words, or from a number in each; empty if they show none."""
    texts = [re.sub(r"^(grade|stage|class) ", "", fold(level)) for level in levels]
    numbers = {text: float(found[0]) for text in texts if (found := re.search(r"\d+", text))}
    for ranks in (*_SCALES, numbers):
        if len({ranks.get(text) for text in texts} - {None}) == len(texts):
            return tuple(levels[k] for k in np.argsort([ranks[text] for text in texts]))
    return ()


def propose_for_words(inquiry: Inquiry, kind: OutcomeKind) -> OutcomeKind:
    """For a text outcome with more than two values."""
    name, levels = inquiry.outcome.name, inquiry.outcome.categories[1]
    if order := apparent_order(levels):
        ordered = kind_option(
            f"Yes: {' < '.join(order)}",
            f"--family ordinal {flag('levels', ','.join(order))}",
            family="ordinal",
            levels=order,
        )
        unordered = kind_option(
            "No, they are classes", "--family multinomial", family="multinomial"
        )
        text = f"Are the values of '{name}' grades, in this order?"
        inquiry.ask(name, "order", text, {"ordered": ordered, "classes": unordered}, "ordered")
        return replace(kind, family="ordinal", levels=order)
    # Values such as "yes", "dead" or "alive" are more likely a yes or no, spelt in several ways.
    return replace(
        kind, family="binomial" if sum(map(bool, map(polarity, levels))) > 1 else "multinomial"
    )


def settle_levels(inquiry: Inquiry, kind: OutcomeKind) -> OutcomeKind:
    column = inquiry.outcome
    if column.kind not in ("number", "text"):
        return kind
    given, (codes, levels) = levels_named(column, kind.levels), column.categories
    if kind.takes("reference"):
        chosen = kind.reference or inquiry.choices.references.get(column.name)
        commonest = levels[int(np.argmax(np.bincount(codes + 1)[1:]))]
        reference = levels_named(column, [chosen])[0] if chosen else commonest
        return replace(kind, levels=tuple(levels), reference=reference)
    order = given or (tuple(levels) if column.kind == "number" else ())
    if not order and apparent_order(levels):
        return propose_for_words(inquiry, kind)
    if lacking := [level for level in levels if level not in order]:
        raise InputError(
            f"Give every value of '{column.name}' its place, from the lowest grade to the highest. "
            f"Still to be placed: {quote_some(lacking, 12)}.",
            "--levels LOWEST,NEXT,HIGHEST",
        )
    return replace(kind, levels=order)


def settle_cut(inquiry: Inquiry, kind: OutcomeKind) -> OutcomeKind:
    """A scale of words is cut by naming the values from `at_least` up."""
    column = inquiry.outcome
    if column.kind != "text" or kind.at_least is None:
        return replace(kind, event=None)
    order = levels_named(column, kind.levels) or apparent_order(column.categories[1])
    if len(order) < len(column.categories[1]):
        raise InputError(
            f"The values of '{column.name}' have no known order. Choose which count as the event.",
            "--event A,B",
        )
    (lowest,) = levels_named(column, [kind.at_least])[:1]
    return replace(kind, event=order[order.index(lowest) :], at_least=None)
