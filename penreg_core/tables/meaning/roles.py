"""What each column is for: the user's choices, over suggestions that come with their reasons."""

from dataclasses import dataclass, replace
from functools import partial

import numpy as np

from penreg_core.common import Bools
from penreg_core.errors import InputError
from penreg_core.outcomes.kind import OutcomeKind
from penreg_core.tables.choices import MISSING_METHODS, PREDICTOR_ROLES, ColumnChoices
from penreg_core.tables.design.imputation import MOST_INCOMPLETE
from penreg_core.tables.meaning import names
from penreg_core.tables.meaning.inquiry import Assigned, Inquiry, column_of
from penreg_core.tables.meaning.kind import propose_family, settle_details
from penreg_core.tables.meaning.leaks import ask_about_timing
from penreg_core.tables.meaning.outcome_values import Outcome, can_be_outcome, outcome_values
from penreg_core.tables.meaning.rows import ask_about_repeats, ask_about_rows, propose_centre
from penreg_core.tables.meaning.suggestions import IDENTIFIER, MOST_SUGGESTED_LEVELS, suggest_role
from penreg_core.tables.meaning.times import could_be_time, is_status, is_time
from penreg_core.tables.questions import Option, Question, ask, flag, quote_some
from penreg_core.tables.table import Table

LATER = "not known at the moment of prediction"
# Shares of gaps from which their handling is asked about: in one predictor, and in any.
_MANY_GAPS, _MANY_INCOMPLETE = 0.1, 0.25


@dataclass(frozen=True)
class Meaning:
    """Where a question is open, the rest follows its likely answer."""

    kind: OutcomeKind
    assigned: dict[str, Assigned]  # every column that is no part of the outcome
    centre: str
    questions: list[Question]  # answered or not
    outcome: Outcome | None  # None while it is in doubt, or cannot be fitted
    stop: tuple[str, str] | None  # why it cannot be, and the remedy on the command line

    @property
    def unanswered(self) -> list[Question]:
        return [question for question in self.questions if question.answer is None]


def meaning_of(table: Table, choices: ColumnChoices) -> Meaning:
    return table.remember(repr(choices), lambda: _work_out(Inquiry(table, choices)))


def outcome_kind(table: Table, choices: ColumnChoices) -> OutcomeKind:
    return meaning_of(table, choices).kind


def assign_roles(table: Table, choices: ColumnChoices) -> dict[str, Assigned]:
    return meaning_of(table, choices).assigned


def questions_for(table: Table, choices: ColumnChoices) -> list[Question]:
    """The questions about the columns that the analysis uses, and those open about the study."""
    return meaning_of(table, choices).questions


def _work_out(inquiry: Inquiry) -> Meaning:
    choices, outcome, stop = inquiry.choices, None, None
    kind = replace(choices.kind, family=choices.kind.family or "cox")  # only a time stops early
    try:
        kind = propose_family(inquiry)
        kind = settle_details(inquiry, kind)
        if not inquiry.questions:
            outcome = outcome_values(choices.outcome, kind, inquiry.column)
    except InputError as error:
        stop = (str(error), error.flag)
    centre = propose_centre(inquiry)
    assigned = _assign(inquiry, kind, centre)
    own = [
        each
        for name in (choices.outcome, *kind.companions)
        for each in inquiry.column(name).questions
    ]
    # A stray word or code in the outcome may be the whole cause of a doubt about its kind.
    if stop and not kind.status and kind.is_timed:
        own = []
    if any(question.answer is None for question in own):
        inquiry.questions.clear()
        outcome = None
    if outcome and not inquiry.table.reading.is_vetted:
        ask_about_rows(inquiry, kind, assigned)
        if kind.is_timed and not kind.start:
            ask_about_repeats(inquiry, kind, assigned)
        if all(question.answer for question in inquiry.questions):
            _ask_about_predictors(inquiry, kind, outcome, assigned)
    about_cells = [] if stop else _about_cells(choices, assigned)
    distinct = {(each.column, each.text): each for each in (*own, *inquiry.questions, *about_cells)}
    return Meaning(kind, assigned, centre, list(distinct.values()), outcome, stop)


def _assign(inquiry: Inquiry, kind: OutcomeKind, centre: str) -> dict[str, Assigned]:
    choices, assigned = inquiry.choices, {}
    has_id = "id" in choices.roles.values()
    endpoints = _other_endpoints(inquiry, kind)
    for column in inquiry.others:
        name = column.name
        if name in kind.companions or name == choices.count:
            continue
        role, reason = suggest_role(column)
        if name == centre:
            is_small = column.has_at_most(MOST_SUGGESTED_LEVELS)
            role, reason = (
                ("category", "the centre")
                if is_small
                else ("out", "the centre, of which there are too many")
            )
        elif any(name in made.dates for made in choices.durations):
            role, reason = "out", "a date"
        elif name in endpoints and role in PREDICTOR_ROLES and not choices.said(name, "known"):
            role, reason = "out", LATER
        if role == "id" and (has_id or choices.said(name, "separate")):
            role, reason = "out", IDENTIFIER
        if (chosen := choices.roles.get(name, role)) != role:
            role, reason = chosen, "by choice" if chosen == "out" else ""
        if choices.said(name, "later") and role in PREDICTOR_ROLES:
            role, reason = "out", LATER
        if name in choices.other_outcomes:
            role, reason = "out", "another outcome"
        has_id = has_id or role == "id"
        assigned[name] = Assigned(column, role, reason)
    return assigned


def _other_endpoints(inquiry: Inquiry, kind: OutcomeKind) -> set[str]:
    """Columns that are plainly follow-up: another time to an event, its status, or an outcome."""
    found = {each.name for each in inquiry.others if "outcome" in each.words}
    for made in inquiry.choices.durations:
        found |= {made.name, made.status} if made.status else set()
    terms = {each.name: names.terms_of(each.words) for each in (inquiry.outcome, *inquiry.others)}
    hinted = [
        inquiry.column(name)
        for name, each in terms.items()
        if names.hints_at_time(each) or names.hints_at_status(each)
    ]
    times = {each.name for each in hinted if is_time(each)}
    statuses = {each.name for each in hinted if is_status(each)}
    if kind.is_timed or (times and statuses):
        found |= times | statuses
    spans = [
        each.name
        for each in hinted
        if names.hints_at_time(terms[each.name]) and could_be_time(each)
    ]
    flags = [
        each.name
        for each in hinted
        if names.hints_at_status(terms[each.name]) and each.has_at_most(3)
    ]
    for span in spans[:100]:
        stem = names.stem(terms[span])
        for status in flags[:100]:
            if stem and stem == names.stem(terms[status]) and (kind.is_timed or status in statuses):
                found |= {span, status}
    return found


def _ask_about_predictors(
    inquiry: Inquiry, kind: OutcomeKind, outcome: Outcome, assigned: dict[str, Assigned]
) -> None:
    choices = inquiry.choices
    candidates = [
        column
        for name, (column, role, reason) in assigned.items()
        if role in PREDICTOR_ROLES or (reason == LATER and choices.said(name, "later"))
    ]
    if not (choices.count or kind.trials):  # a tally's rows are too few to judge by
        ask_about_timing(inquiry, kind, outcome.y, candidates)
    if choices.missing is None:
        leaving = {
            each.column for each in inquiry.questions if (each.answer or each.likely) == "later"
        }
        staying = {name: each for name, each in assigned.items() if name not in leaving}
        _ask_about_gaps(
            inquiry, ~np.isnan(outcome.y.reshape(len(outcome.y), -1).sum(axis=1)), staying
        )


def _ask_about_gaps(inquiry: Inquiry, rows: Bools, assigned: dict[str, Assigned]) -> None:
    gaps = {
        name: gap
        for name, (column, role, _) in assigned.items()
        if role in PREDICTOR_ROLES
        and column.has_gaps
        and not column.is_ticked
        and (gap := column.missing & rows).any()
    }
    if not gaps:
        return
    worst = max(gaps, key=lambda name: np.count_nonzero(gaps[name]))
    share, incomplete = (
        each.sum() / rows.sum() for each in (gaps[worst], np.logical_or.reduce(list(gaps.values())))
    )
    # Among many predictors, most rows have some gap though hardly any cell does.
    if share < _MANY_GAPS and (incomplete < _MANY_INCOMPLETE or len(gaps) > MOST_INCOMPLETE):
        return
    text = (
        f"{incomplete:.0%} of the rows lack a predictor, and '{worst}' is missing in {share:.0%}. "
        "That is enough for the way of filling gaps to change the coefficients. Which should "
        "be used?"
    )
    options = {
        how: Option(wording, flag("missing", how), partial(replace, missing=how))
        for how, wording in MISSING_METHODS.items()
    }
    inquiry.ask(
        worst, "gaps", text, options, "multiple" if len(gaps) <= MOST_INCOMPLETE else "mean"
    )


def _about_cells(choices: ColumnChoices, assigned: dict[str, Assigned]) -> list[Question]:
    asked = []
    for name, (column, role, _) in assigned.items():
        if column.labels and (role == "id" or suggest_role(column)[1].startswith(IDENTIFIER)):
            text = (
                f"'{name}' identifies the rows, but also holds {quote_some(column.labels)}. Are "
                "those rows patients?"
            )
            asked.append(ask(name, "labels", text, "not-patients", choices.answers.get(name, ())))
        if (
            role == "category"
            and choices.roles.get(name) == "category"
            and column.kind == "number"
            and column.levels
        ):
            continue  # its cells are used as they are spelt
        if role in (*PREDICTOR_ROLES, "weight"):
            asked += column.questions
    return asked


def with_likely(choices: ColumnChoices, questions: list[Question]) -> ColumnChoices:
    for question in questions:
        choices = question.options[question.likely].change(choices) if question.likely else choices
    return choices


def likely_answers(table: Table, choices: ColumnChoices) -> tuple[ColumnChoices, list[Question]]:
    """The choices with every likely answer taken, and the questions that this settled."""
    taken: list[Question] = []
    while likely := [each for each in meaning_of(table, choices).unanswered if each.likely]:
        choices = with_likely(choices, likely)
        taken += [replace(question, answer=question.likely) for question in likely]
    return choices, taken


def accept_likely(table: Table, choices: ColumnChoices) -> ColumnChoices:
    """A question that has no likely answer stays open."""
    return likely_answers(table, choices)[0]


def outcome_candidates(table: Table, choices: ColumnChoices) -> list[str]:
    names = table.with_durations(choices).names
    return [name for name in names if can_be_outcome(column_of(table, choices, name))]
