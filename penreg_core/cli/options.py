"""Parsed options, to a table and the same plan that the pages make."""

from argparse import Namespace
from collections.abc import Mapping, Sequence
from dataclasses import fields, replace

from penreg_core.analysis.plan import Bootstrapping, Plan
from penreg_core.analysis.settings import LAMBDA_RANGE_POINTS, Final, Settings, parse_grid
from penreg_core.analysis.sources import Source, open_file
from penreg_core.cli.columns import flag_of, named_columns
from penreg_core.errors import InputError
from penreg_core.penalties.catalogue import PENALTIES, check_penalty
from penreg_core.penalties.penalty import Penalty
from penreg_core.resampling.folds import FoldPlan
from penreg_core.tables.choices import ColumnChoices
from penreg_core.tables.questions import Unanswered
from penreg_core.tables.reading.options import DECIMAL_MARKS, SEPARATORS, ReadOptions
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


def load_source(path: str, options: ReadOptions, accept: bool = False) -> Source:
    try:
        return open_file(path, options)
    except Unanswered as error:
        question = error.questions[0]
        if not (accept and question.likely):
            raise
        return open_file(path, question.options[question.likely].change(options))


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
        args.records,
    )


def make_plan(
    args: Namespace, source: Source, columns: ColumnChoices, default_penalties: Sequence[str]
) -> Plan:
    settings = _settings(args, source.table, columns, default_penalties)
    plan = Plan(settings, source.options, compare=args.command == "compare", validate=False)
    table = source.table.with_durations(columns)
    match args.command:
        case "bootstrap":
            others = tuple(named_columns(table, args.also))
            return replace(plan, bootstrap=Bootstrapping(others, args.replicates))
        case "report":
            return replace(
                plan,
                compare=not args.no_comparison,
                validate=bool(args.replicates),
                replicates=args.replicates,
                subgroup=args.subgroup and table.find(args.subgroup),
            )
    return plan


def _settings(
    args: Namespace, table: Table, columns: ColumnChoices, default_penalties: Sequence[str]
) -> Settings:
    names = [name for given in args.penalty for name in given.split(",")] or default_penalties
    declared = getattr(args, "range", None)
    return Settings(
        columns,
        _penalties(args, names, table),
        parse_grid(args.lambdas, "λ", LAMBDA_RANGE_POINTS, is_option=True),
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
        option: parse_grid(text, _flag(option), is_option=True)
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
    return _FLAGS.get(option, flag_of(option))
