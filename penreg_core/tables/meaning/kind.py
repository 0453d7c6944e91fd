"""The kind of outcome: the user's choices, completed with proposals and questions."""

from dataclasses import replace

from penreg_core.outcomes.catalogue import families_taking
from penreg_core.outcomes.kind import OutcomeKind
from penreg_core.tables.meaning.counts import is_named_count, propose_trials, settle_count
from penreg_core.tables.meaning.entry import check_no_stretches
from penreg_core.tables.meaning.events import settle_event
from penreg_core.tables.meaning.grades import (
    is_a_scale,
    propose_for_words,
    settle_cut,
    settle_levels,
)
from penreg_core.tables.meaning.inquiry import Inquiry
from penreg_core.tables.meaning.outcome_values import MOST_OUTCOME_LEVELS
from penreg_core.tables.meaning.survival import propose_status, settle_survival, timed_family

_IMPLYING = (
    *("status", "start", "strata", "other_time", "censored", "competing"),
    *("exposure", "trials", "at_least", "levels"),
)


def propose_family(inquiry: Inquiry) -> OutcomeKind:
    """With the columns that complete the outcome. It asks one question at most."""
    kind, outcome = inquiry.choices.kind, inquiry.outcome
    implied = (families_taking(part)[0] for part in _IMPLYING if getattr(kind, part))
    family = kind.family or next(implied, None)
    if not kind.family and kind.competing:
        family = timed_family(kind)
    if family is None and (outcome.kind != "number" or outcome.has_two_values or outcome.is_ticked):
        has_many = outcome.kind == "text" and not outcome.has_at_most(2)
        if has_many and outcome.has_at_most(MOST_OUTCOME_LEVELS) and not kind.events:
            return propose_for_words(inquiry, kind)
        family = "binomial"
    kind = replace(kind, family=family)
    is_count = family is None and not kind.events and is_named_count(outcome)
    may_be_time = kind.may_take("status") and kind.status is None and not is_count
    if may_be_time and (status := propose_status(inquiry, kind)):
        return replace(kind, family=family or "cox", status=status)
    if family is None and kind.events and not inquiry.questions:
        return replace(kind, family="binomial")
    is_open = kind.may_take("trials") and not (kind.events or inquiry.questions)
    if is_open and kind.trials is None and (tallied := propose_trials(inquiry, kind)):
        return tallied
    if is_count:
        kind = replace(kind, family="poisson")
    if kind.may_take("exposure") and not inquiry.questions:
        kind = settle_count(inquiry, kind)
    return replace(kind, family=kind.family or ("ordinal" if is_a_scale(outcome) else "gaussian"))


def settle_details(inquiry: Inquiry, kind: OutcomeKind) -> OutcomeKind:
    """The event, the times or the levels. Raises if they call for a model that PenReg lacks."""
    if kind.is_timed:
        return settle_survival(inquiry, kind)
    if kind.takes("levels") and not inquiry.questions:
        return settle_levels(inquiry, kind)
    if kind.takes("at_least") and kind.at_least is not None:
        return settle_cut(inquiry, kind)
    has_levels = inquiry.outcome.kind in ("number", "text") and not kind.trials
    if kind.is_yes_or_no and has_levels and not inquiry.questions:
        if not inquiry.choices.kind.family:
            check_no_stretches(inquiry)
        return settle_event(inquiry, kind, inquiry.outcome)
    return kind
