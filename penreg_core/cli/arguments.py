"""The command line's options."""

import argparse
from importlib.metadata import version


def make_parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(
        prog="penreg", description="Penalized regression. With no command, opens the dashboard."
    )
    parser.add_argument("--version", action="version", version=version("penreg"))
    parser.add_argument("--port", type=int, help="default: 8501, or the next that is free")
    parser.add_argument("--no-browser", action="store_true", help="do not open a browser")
    parser.add_argument(
        "--serve", metavar="NAME", help="accept other people, who reach it by this name"
    )
    parser.add_argument(
        "--listen", default="127.0.0.1", metavar="ADDRESS", help="with --serve and no proxy"
    )
    _add_workers(parser)
    commands = parser.add_subparsers(dest="command")

    fit = commands.add_parser("fit", help="fit one penalty and print its coefficients")
    _add_analysis(
        fit,
        "huber (default), ridge, lasso, elastic_net, adaptive_lasso, mcp, scad, group_lasso, "
        "total_variation, relaxed_lasso, lasso_refit, hal, least_squares or unpenalised",
    )

    compare = commands.add_parser("compare", help="compare Huber with the other methods")
    _add_analysis(compare, "a method to compare; may be repeated (default: the first five)")
    nested = compare.add_argument_group("nested cross-validation")
    nested.add_argument("--outer-folds", type=int, default=10, metavar="K")
    nested.add_argument(
        "--outer-repeats", type=int, metavar="N", help="default: 3, or 1 from 1,000 patients"
    )

    bootstrap = commands.add_parser("bootstrap", help="bootstrap several methods and outcomes")
    _add_analysis(bootstrap, "a method; may be repeated (default: the first five)")
    bootstrap.add_argument(
        "--also", action="append", default=[], metavar="A,B", help="more outcomes"
    )
    bootstrap.add_argument("--replicates", type=int, default=500, metavar="N")

    simulate = commands.add_parser("simulate", help="run a simulation study; it resumes if stopped")
    what = simulate.add_mutually_exclusive_group(required=True)
    what.add_argument("settings", nargs="?", help="a file downloaded from the Study page")
    what.add_argument("--example", type=int, metavar="N", help="one of the paper's six")
    what.add_argument("--preset", metavar="NAME", help="huber-a, huber-b, genes or example-N")
    simulate.add_argument("--protocol", choices=("paper", "fair"), help="default: paper")
    simulate.add_argument("--replicates", type=int, metavar="N")
    simulate.add_argument("--seed", type=int, metavar="N")
    simulate.add_argument("--json", action="store_true", help="print the result as JSON")

    predict = commands.add_parser("predict", help="score a file with a saved model, as CSV")
    predict.add_argument("model", help="from fit --save, or from the dashboard")
    predict.add_argument("file")
    predict.add_argument("--fill", action="store_true", help="count a gap as the average")
    predict.add_argument("--json", action="store_true", help="print the result as JSON")
    _add_reading(predict)

    report = commands.add_parser("report", help="write a report for a manuscript")
    _add_analysis(
        report, "the first is the model, and the others its rivals (default: the first five)"
    )
    parts = report.add_argument_group("report")
    parts.add_argument("--output", required=True, metavar="FILE", help="a .html or .docx file")
    parts.add_argument("--replicates", type=int, default=200, metavar="N", help="0: no validation")
    parts.add_argument("--no-comparison", action="store_true")
    parts.add_argument("--subgroup", metavar="COLUMN", help="give performance by its values")
    parts.add_argument("--external", metavar="FILE", help="other patients to validate on")

    for command in (fit, report):
        saved = command.add_argument_group("the finished model")
        saved.add_argument("--save", metavar="MODEL", help="write it as JSON")
        saved.add_argument("--calculator", metavar="FILE", help="write it as an HTML calculator")
        saved.add_argument("--horizon", type=float, metavar="TIME", help="for Cox's risks")
        saved.add_argument(
            "--range", type=float, nargs=2, metavar=("LOW", "HIGH"), help="the outcome's limits"
        )
    for command in (fit, compare, bootstrap, simulate, report):
        _add_workers(command)
    parser.set_defaults(workers=None, scheduler=None)
    return parser


def _add_workers(parser: argparse.ArgumentParser) -> None:
    """They may come before a command or after it, so neither place may overwrite the other."""
    where = parser.add_mutually_exclusive_group()
    where.add_argument(
        "--workers", type=int, default=argparse.SUPPRESS, metavar="N", help="default: every core"
    )
    where.add_argument(
        "--scheduler",
        default=argparse.SUPPRESS,
        metavar="ADDRESS",
        help="work on a Dask cluster, to which the data are then sent",
    )


def _add_analysis(parser: argparse.ArgumentParser, penalty_help: str) -> None:
    parser.add_argument("file", help="CSV, text, Excel, .ods, SPSS, Stata, SAS or Parquet")
    parser.add_argument("--outcome", required=True, metavar="COLUMN", help="what to predict")
    parser.add_argument("--json", action="store_true", help="print the result as JSON")

    outcome = parser.add_argument_group("kind of outcome (default: proposed from the data)")
    outcome.add_argument(
        "--family",
        metavar="NAME",
        help="gaussian, binomial, ordinal, multinomial, poisson, cox or fine_gray",
    )
    outcome.add_argument(
        "--at-least", metavar="VALUE", help="cut a scale: this or more is the event"
    )
    for flag, text in (
        ("--event", "the values that count as the event"),
        ("--censored", "for Cox: other values, after which the event could still come"),
        ("--competing", "for a time: values that rule the event out"),
        ("--levels", "for ordinal: the grades, from the lowest to the highest"),
    ):
        outcome.add_argument(flag, action="append", default=[], metavar="A,B", help=text)
    for flag, text in (
        ("--status", "for Cox: whether the event happened"),
        ("--other-time", "for Cox: the time wherever the outcome is empty"),
        ("--start", "for Cox: when each row comes under observation"),
        ("--strata", "for Cox: each value has a baseline hazard of its own"),
        ("--exposure", "for Poisson: the time at risk"),
        ("--trials", "the outcome counts events out of this many patients"),
        ("--non-events", "or this column counts the patients without one"),
        ("--count", "a row stands for this many patients"),
        ("--centre", "the hospital or site"),
    ):
        outcome.add_argument(flag, metavar="COLUMN", help=f"{text}; '' for none")
    outcome.add_argument("--time-unit", choices=("hours", "days", "weeks", "months", "years"))
    outcome.add_argument("--ties", choices=("efron", "breslow"), default="efron")

    model = parser.add_argument_group("penalty (a GRID is 0.3, or 1,1.5,1.8, or '0.01 to 10')")
    model.add_argument("--penalty", action="append", default=[], metavar="NAME", help=penalty_help)
    model.add_argument("--lambda", dest="lambdas", default="", metavar="GRID")
    model.add_argument("--sigma", default="", metavar="GRID", help="Huber's threshold")
    model.add_argument("--l1-ratio", default="", metavar="GRID", help="the elastic net's mixing")
    model.add_argument(
        "--gamma", default="", metavar="GRID", help="of the adaptive lasso, MCP or SCAD"
    )
    model.add_argument("--initial", metavar="NAME", help="its first fit: ols, ridge or univariate")
    model.add_argument(
        "--blend", default="", metavar="GRID", help="the relaxed lasso's share of lasso"
    )
    model.add_argument(
        "--plain-groups",
        dest="orthonormal",
        action="store_const",
        const=False,
        help="do not make groups orthonormal",
    )
    model.add_argument(
        "--order", dest="columns", metavar="A,B,C", help="total variation's terms, or FIRST..LAST"
    )
    model.add_argument("--max-degree", type=int, metavar="N", help="of the highly adaptive lasso")
    model.add_argument(
        "--smoothness-orders", type=int, metavar="N", help="0 for steps, 1 for bends"
    )
    model.add_argument("--num-knots", type=int, metavar="N")

    tuning = parser.add_argument_group("cross-validation")
    tuning.add_argument("--folds", default="10", metavar="K", help="a number, or loo")
    tuning.add_argument("--repeats", type=int, default=1, metavar="N")
    tuning.add_argument(
        "--rule", choices=("min", "1se", "aic", "bic", "gcv", "lcurve"), default="min"
    )
    tuning.add_argument("--seed", type=int, default=0, metavar="N")

    columns = parser.add_argument_group("columns (each may be repeated)")
    for flag, metavar, text in (
        ("--predictors", "A,B", "use only these"),
        ("--exclude", "A,B", "leave these out"),
        ("--number", "A,B", "use as numbers"),
        ("--category", "A,B", "use as categories"),
        ("--reference", "COLUMN=LEVEL", "default: the first in alphabetical order"),
        ("--id", "COLUMN", "keep each patient's rows in one fold"),
        ("--weight", "COLUMN", "row weights"),
        ("--force", "A,B", "never penalise these"),
        ("--penalty-factor", "COLUMN=N", "multiply a column's penalty"),
        ("--log", "A,B", "use log(x)"),
        ("--log1p", "A,B", "use log(x + 1)"),
        ("--spline", "A,B", "use a restricted cubic spline"),
        ("--interaction", "A:B", "add their product"),
        ("--group", "A,B", "one group of the group lasso"),
        ("--constraint", "'A + B = 1'", "a sign, bound or linear constraint, such as 'age >= 0'"),
        ("--answer", "COLUMN=ANSWER", "settle a question about a column"),
        ("--missing-code", "COLUMN=A,B", "these values mean missing"),
        ("--real-value", "COLUMN=A,B", "these only look like codes for missing"),
        ("--rename", "COLUMN=A,B:NEW", "rename a level, or merge several"),
        ("--blank", "COLUMN=VALUE", "what an empty cell means"),
        ("--duration", "NAME=START,END[,LAST_SEEN]", "make a time from dates, in --time-unit"),
    ):
        columns.add_argument(flag, action="append", default=[], metavar=metavar, help=text)
    columns.add_argument("--accept", action="store_true", help="take each question's likely answer")
    columns.add_argument(
        "--missing", choices=("mean", "multiple", "drop"), help="default: mean, if gaps are few"
    )
    columns.add_argument("--imputations", type=int, default=10, metavar="N")
    _add_reading(parser)


def _add_reading(parser: argparse.ArgumentParser) -> None:
    reading = parser.add_argument_group("reading the file (default: worked out from it)")
    reading.add_argument("--sheet", metavar="NAME")
    reading.add_argument("--encoding", metavar="NAME", help="such as cp1250 or shift_jis")
    reading.add_argument("--separator", metavar="NAME", help="comma, semicolon, tab, bar or space")
    reading.add_argument("--decimal", metavar="NAME", help="point or comma")
    reading.add_argument("--header-row", type=int, metavar="N", help="0 if there is none")
    reading.add_argument("--first-row", type=int, metavar="N")
    reading.add_argument("--last-row", type=int, metavar="N")
    reading.add_argument(
        "--records",
        choices=("columns", "visits", "first", "last", "rows"),
        help="how to join a patient's rows, as in a REDCap export",
    )
    reading.add_argument("--percent-as-fraction", action="store_true", help="read 45%% as 0.45")
    reading.add_argument("--keep-spellings", action="store_true", help="keep Male and male apart")
