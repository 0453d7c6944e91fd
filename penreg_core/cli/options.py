"""Parsed options, to a table and the same settings object that the pages make."""

import shlex
from argparse import Namespace
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import fields, replace

from penreg_core.analysis.settings import LAMBDA_RANGE_POINTS, Final, Settings, parse_grid
from penreg_core.analysis.sources import Source, open_file
from penreg_core.errors import InputError
from penreg_core.models.catalogue import PENALTIES, check_penalty
from penreg_core.models.penalty import Penalty
from penreg_core.selection.folds import FoldPlan
from penreg_core.tables.design import build_design
from penreg_core.tables.options import DECIMAL_MARKS, SEPARATORS, ReadOptions
from penreg_core.tables.outcome import OutcomeKind
from penreg_core.tables.questions import KIND_OF_ANSWER, Question
from penreg_core.tables.restrictions import parse_constraint, split_bounds
from penreg_core.tables.roles import (
    TRANSFORMS,
    ColumnChoices,
    Role,
    accept_likely,
    questions_for,
    with_predictors,
)
from penreg_core.tables.table import Table

_GRIDS = ("sigma", "l1_ratio", "gamma", "blend")
_OTHER_OPTIONS = (
    "initial",
    "orthonormal",
    "columns",
    "max_degree",
    "smoothness_orders",
    "num_knots",
)
_FLAGS = {"orthonormal": "--plain-groups", "columns": "--order"}


def load_source(args: Namespace) -> Source:
    return open_file(args.file, read_options(args))


def read_options(args: Namespace) -> ReadOptions:
    return ReadOptions(
        args.sheet,
        args.encoding,
        _by_name(SEPARATORS, args.separator),
        _by_name(DECIMAL_MARKS, args.decimal),
        args.header_row,
        args.first_row,
        args.last_row,
        args.percent_as_fraction,
        not args.keep_spellings,
    )


def named_columns(table: Table, given: Sequence[str]) -> list[str]:
    # A name may itself hold commas.
    lists = ([text] if text in table.names else text.split(",") for text in given)
    return [table.find(name) for names in lists for name in names]


def make_settings(args: Namespace, table: Table, default_penalties: Sequence[str]) -> Settings:
    names = [name for given in args.penalty for name in given.split(",")] or default_penalties
    declared = getattr(args, "range", None)
    return Settings(
        _column_choices(args, table),
        _penalties(args, names, table),
        parse_grid(args.lambdas, "λ", LAMBDA_RANGE_POINTS),
        FoldPlan(
            int(args.folds) if args.folds.isdecimal() else args.folds, args.repeats, args.seed
        ),
        args.rule,
        getattr(args, "outer_folds", Settings.outer_folds),
        getattr(args, "outer_repeats", None),
        Final(
            horizon=getattr(args, "horizon", None),
            outcome_range=(declared[0], declared[1]) if declared else None,
        ),
    )


def _by_name(marks: Mapping[str, str], given: str | None) -> str | None:
    return next((mark for mark, name in marks.items() if name == given), given)


def _penalties(args: Namespace, names: Sequence[str], table: Table) -> tuple[Penalty, ...]:
    given: dict[str, object] = {
        option: parse_grid(text, _flag(option))
        for option in _GRIDS
        if (text := getattr(args, option))
    }
    given |= {
        option: value for option in _OTHER_OPTIONS if (value := getattr(args, option)) is not None
    }
    if args.columns:
        first, dots, last = args.columns.partition("..")
        ends = [table.names.index(table.find(name)) for name in (first, last)] if dots else []
        given["columns"] = table.names[ends[0] : ends[1] + 1] if dots else args.columns.split(",")
    kinds = [type(check_penalty(name.strip().lower().replace("-", "_"))) for name in names]
    if args.command in ("compare", "report"):
        kinds.append(PENALTIES["huber"])
    if args.group and PENALTIES["group_lasso"] not in kinds:
        raise InputError("--group applies only to the group lasso.")
    taken = {kind: given.keys() & {each.name for each in fields(kind)} for kind in kinds}
    for option in given.keys() - set().union(*taken.values()):
        raise InputError(f"{_flag(option)} does not apply to {', '.join(names)}.")
    return tuple(kind(**{name: given[name] for name in own}) for kind, own in taken.items())


def _flag(option: str) -> str:
    return _FLAGS.get(option, "--" + option.replace("_", "-"))


def _column_choices(args: Namespace, table: Table) -> ColumnChoices:
    def columns(option: str) -> list[str]:
        return named_columns(table, getattr(args, option))

    def pairs(option: str, mark: str = "=") -> Iterator[tuple[str, str]]:
        for text in getattr(args, option):
            cuts = [k for k, character in enumerate(text) if character == mark]
            if not cuts:
                raise InputError(f"{_flag(option)} needs two parts with “{mark}” between them.")
            cut = next((k for k in cuts if text[:k] in table.names), cuts[0])
            yield table.find(text[:cut]), text[cut + 1 :]

    outcome = table.find(args.outcome)
    roles: dict[str, Role] = {}
    if chosen := columns("predictors"):
        roles = dict(with_predictors(table, ColumnChoices(outcome), chosen).roles)
    by_option: dict[str, Role] = {
        "exclude": "out",
        "number": "number",
        "category": "category",
        "id": "id",
        "weight": "weight",
    }
    for option, role in by_option.items():
        roles |= dict.fromkeys(columns(option), role)

    answers: dict[str, frozenset[str]] = {}
    for name, answer in pairs("answer"):
        if answer not in KIND_OF_ANSWER:
            raise InputError(
                f"“{answer}” is no answer. The answers are: {', '.join(KIND_OF_ANSWER)}."
            )
        answers[name] = answers.get(name, frozenset()) | {answer}
    try:
        factors = {name: float(value) for name, value in pairs("penalty_factor")}
    except InputError:
        raise
    except ValueError:
        raise InputError("--penalty-factor needs a column and a number, as in age=0.5.") from None

    choices = ColumnChoices(
        outcome,
        roles,
        dict(pairs("reference")),
        {name: transform for transform in TRANSFORMS for name in columns(transform)},
        tuple((first, table.find(second)) for first, second in pairs("interaction", ":")),
        factors | dict.fromkeys(columns("force"), 0.0),
        answers,
        args.missing,
        args.imputations,
        kind=_outcome_kind(args, table),
        groups=tuple(tuple(map(table.find, text.split(","))) for text in args.group),
    )
    if args.accept:
        choices = accept_likely(table, choices)
    if unanswered := [each for each in questions_for(table, choices) if each.answer is None]:
        raise InputError(_how_to_answer(unanswered))
    if args.constraint:
        terms = [term.name for term in build_design(table, choices).terms]
        choices = replace(
            choices, **split_bounds([parse_constraint(text, terms) for text in args.constraint])
        )
    return choices


def _outcome_kind(args: Namespace, table: Table) -> OutcomeKind:
    for option, families in (
        ("status", ["cox"]),
        ("exposure", ["poisson"]),
        ("event", ["binomial", "cox"]),
    ):
        if getattr(args, option) and args.family not in (None, *families):
            raise InputError(f"{_flag(option)} does not apply to the {args.family} family.")
    status, exposure = (name and table.find(name) for name in (args.status, args.exposure))
    return OutcomeKind(args.family, args.event, status, exposure, args.ties)


def _how_to_answer(questions: list[Question]) -> str:
    lines = ["Nothing was fitted, because the file could be read in more than one way."]
    for question in questions[:20]:
        lines.append(question.text)
        for answer, wording in question.choices.items():
            option = f"--answer {shlex.quote(f'{question.column}={answer}')}"
            lines.append(f"    {option}: {wording}{' (likely)' * (answer == question.likely)}")
    lines.append(f"--accept takes the likely answer to each ({len(questions):,} in all).")
    return "\n".join(lines)
