"""The options about a table's columns, to the same choices that the Data page makes."""

from argparse import Namespace
from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import Any

from penreg_core.analysis.resampling import choices_for_each
from penreg_core.analysis.sources import Source
from penreg_core.cli.output import tell
from penreg_core.errors import InputError
from penreg_core.outcomes.catalogue import check_family, families_taking
from penreg_core.outcomes.kind import OutcomeKind
from penreg_core.report.text.data_sentences import answer_note
from penreg_core.tables.choices import TRANSFORMS, ColumnChoices, Duration, Role
from penreg_core.tables.design.build import build_design
from penreg_core.tables.design.restrictions import parse_constraint, split_bounds
from penreg_core.tables.levels import match_levels
from penreg_core.tables.meaning.changes import with_predictors
from penreg_core.tables.meaning.roles import accept_likely, likely_answers, questions_for
from penreg_core.tables.questions import KIND_OF_ANSWER, Question, quote_some
from penreg_core.tables.table import Table

_ROLE_OPTIONS: dict[str, Role] = {
    "exclude": "out",
    "number": "number",
    "category": "category",
    "id": "id",
    "weight": "weight",
}
_PARTS = (
    "status",
    "start",
    "other_time",
    "censored",
    "competing",
    "exposure",
    "trials",
    "event",
    "strata",
    "at_least",
)
_FAMILIES_WITH = {part: families_taking(part) for part in _PARTS}
_FAMILIES_WITH["non_events"] = families_taking("counts_non_events")


def flag_of(option: str) -> str:
    return "--" + option.replace("_", "-")


def named_columns(table: Table, given: Sequence[str]) -> list[str]:
    # A name may itself hold commas.
    lists = ([text] if text in table.names else text.split(",") for text in given)
    return [table.find(name) for names in lists for name in names]


def column_choices(args: Namespace, source: Source) -> tuple[ColumnChoices, list[str]]:
    """And a note of each question that --accept settled about the study."""
    choices = _readings(args, source.table)
    table = source.table.with_durations(choices)
    choices = _roles(args, table, replace(choices, outcome=table.find(args.outcome)))
    choices = replace(choices, other_outcomes=source.outcomes)
    if others := named_columns(table, getattr(args, "also", [])):
        choices, *rest = choices_for_each(source.table, choices, others)
    taken: list[Question] = []
    if args.accept:
        choices, taken = likely_answers(source.table, choices)
        for other in rest if others else ():
            settled = accept_likely(
                source.table, replace(choices, outcome=other.outcome, kind=other.kind)
            )
            choices = replace(settled, outcome=choices.outcome, kind=choices.kind)
    if args.constraint:
        terms = [term.name for term in build_design(source.table, choices).terms]
        constraints = [parse_constraint(text, terms) for text in args.constraint]
        choices = replace(choices, **split_bounds(constraints))
    still_shown = {question.text for question in questions_for(source.table, choices)}
    return choices, tell(answer_note(each) for each in taken if each.text not in still_shown)


def _pairs(
    args: Namespace, table: Table, option: str, mark: str = "="
) -> Iterator[tuple[str, str]]:
    for text in getattr(args, option):
        cuts = [k for k, character in enumerate(text) if character == mark]
        if not cuts:
            raise InputError(f"{flag_of(option)} needs two parts with “{mark}” between them.")
        cut = next((k for k in cuts if text[:k] in table.names), cuts[0])
        yield table.find(text[:cut]), text[cut + 1 :]


def _readings(args: Namespace, table: Table) -> ColumnChoices:
    """What changes the cells, or adds columns. The outcome may be one of those."""
    durations = tuple(_duration(text, table, args.time_unit or "days") for text in args.duration)
    choices = ColumnChoices("", durations=durations)
    named = table.with_durations(choices)
    for name, answer in _pairs(args, named, "answer"):
        if answer not in KIND_OF_ANSWER:
            raise InputError(
                f"“{answer}” is no answer. The answers are: {', '.join(KIND_OF_ANSWER)}."
            )
        choices = choices.answering(name, answer)
    for option, field in (("missing_code", "missing"), ("real_value", "real")):
        for name, values in _pairs(args, named, option):
            known = getattr(choices.correction(name), field)
            choices = choices.correcting(
                name, **{field: (*known, *map(str.strip, values.split(",")))}
            )
    for name, text in _pairs(args, named, "rename"):
        choices = choices.correcting(
            name, renamed=(*choices.correction(name).renamed, *_renamed(named, name, text))
        )
    for name, value in _pairs(args, named, "blank"):
        choices = choices.correcting(name, blank=value)
    return choices


def _duration(text: str, table: Table, unit: str) -> Duration:
    name, _, dates = text.partition("=")
    columns = named_columns(table, [dates]) if dates else []
    if not name.strip() or len(columns) not in (2, 3):
        raise InputError("--duration is NAME=START,END, or NAME=START,END,LAST_SEEN.")
    return Duration(name.strip(), columns[0], columns[1], next(iter(columns[2:]), None), unit)


def _renamed(table: Table, name: str, text: str) -> list[tuple[str, str]]:
    olds, _, new = text.rpartition(":")
    if not (olds and new.strip()):
        raise InputError("--rename is COLUMN=OLD:NEW, or COLUMN=A,B:NEW to merge levels.")
    written = table.spellings(name)
    given = [olds] if olds in written else list(map(str.strip, olds.split(",")))
    for old in given:
        if not (match_levels(written, [old]) >= 0).any():
            raise InputError(f"'{name}' has no value “{old}”; it has {quote_some(written, 12)}.")
    return [(old, new.strip()) for old in given]


def _roles(args: Namespace, table: Table, choices: ColumnChoices) -> ColumnChoices:
    def columns(option: str) -> list[str]:
        return named_columns(table, getattr(args, option))

    try:
        factors = {name: float(value) for name, value in _pairs(args, table, "penalty_factor")}
    except InputError:
        raise
    except ValueError:
        raise InputError("--penalty-factor needs a column and a number, as in age=0.5.") from None
    choices = replace(
        choices,
        references=dict(_pairs(args, table, "reference")),
        transforms={name: transform for transform in TRANSFORMS for name in columns(transform)},
        interactions=tuple((a, table.find(b)) for a, b in _pairs(args, table, "interaction", ":")),
        factors=factors | dict.fromkeys(columns("force"), 0.0),
        missing=args.missing,
        imputations=args.imputations,
        kind=_outcome_kind(args, table),
        groups=tuple(tuple(map(table.find, text.split(","))) for text in args.group),
        count=args.count and table.find(args.count),
        centre=args.centre and table.find(args.centre),
    )
    # To name a column as a predictor is to say that it is one.
    answers, wanted = dict(choices.answers), columns("predictors")
    for name in (*wanted, *columns("force")):
        if not choices.said(name, "later"):
            answers[name] = answers.get(name, frozenset()) | {"known", "ordinary"}
    choices = replace(choices, answers=answers)
    if wanted:
        choices = with_predictors(table, choices, wanted)
    chosen = {name: role for option, role in _ROLE_OPTIONS.items() for name in columns(option)}
    return replace(choices, roles={**choices.roles, **chosen})


def _outcome_kind(args: Namespace, table: Table) -> OutcomeKind:
    if args.family is not None:
        check_family(args.family)
    for option, families in _FAMILIES_WITH.items():
        if getattr(args, option) and args.family not in (None, *families):
            raise InputError(f"{flag_of(option)} does not apply to the {args.family} family.")
    args.trials = args.non_events or args.trials
    columns = ("status", "exposure", "other_time", "start", "strata", "trials")
    named: dict[str, Any] = {
        each: (name := getattr(args, each)) and table.find(name) for each in columns
    }
    return OutcomeKind(
        args.family,
        tuple(args.event) or None,
        ties=args.ties,
        censored=tuple(args.censored),
        competing=tuple(args.competing),
        unit=args.time_unit,
        counts_non_events=bool(args.non_events),
        levels=tuple(args.levels),
        at_least=args.at_least,
        **named,
    )
