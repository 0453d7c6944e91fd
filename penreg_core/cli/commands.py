"""The commands that analyse a file."""

from argparse import Namespace
from collections.abc import Sequence
from dataclasses import asdict
from pathlib import Path
from typing import Any

import numpy as np

from penreg_core.analysis.assumptions import Hazards, check_or_why_not
from penreg_core.analysis.chosen_model import Analysis
from penreg_core.analysis.equation_building import finish
from penreg_core.analysis.fits import basis_size, run_comparison, run_fit
from penreg_core.analysis.plan import Plan
from penreg_core.analysis.resampling import run_bootstrap
from penreg_core.analysis.sources import Source
from penreg_core.cli.columns import column_choices
from penreg_core.cli.options import load_source, make_plan, read_options
from penreg_core.cli.output import print_frame, print_json, show_progress, tell
from penreg_core.errors import InputError
from penreg_core.penalties.catalogue import DEFAULT_PENALTIES, grouped_first
from penreg_core.penalties.highly_adaptive import HighlyAdaptiveLasso
from penreg_core.penalties.huber import Huber
from penreg_core.report.documents.calculator import calculator
from penreg_core.report.tables import frames
from penreg_core.report.text import (
    assumptions,
    data_sentences,
    effect_sentences,
    equivalents,
    fit_sentences,
    meaning_sentences,
    verdict,
)
from penreg_core.report.text import bootstrap as bootstrap_words
from penreg_core.report.text.wording import TYPED_LAMBDAS, number, setting
from penreg_core.resampling.comparison import MEAN
from penreg_core.resampling.cross_validation import RULES
from penreg_core.saved.files import write_whole
from penreg_core.saved.model import SavedModel
from penreg_core.saved.model_file import save_model
from penreg_core.tables.design.build import Design, build_design
from penreg_core.tables.meaning.roles import meaning_of

SYNTHETIC = "These data are synthetic."


def fit(args: Namespace) -> None:
    check_outputs([args.file], [args.save, args.calculator])
    source, design, plan, notes = prepare(args, [Huber.name])
    settings = plan.settings
    if len(settings.penalties) > 1:
        raise InputError("fit takes one penalty; compare takes several.")
    fits = run_fit(design, settings, show_progress)
    analysis = Analysis(source, settings, fits)
    model = analysis.model
    if args.save or args.calculator:
        write_model(args, finish(analysis, show_progress))
    scores = fits.scores(model)
    notes += tell([*fit_sentences.model_notes(fits, model), *fit_sentences.fit_notes(fits)])
    check = check_or_why_not(fits, model) if fits.family.proportional else ""
    if not isinstance(check, str):
        notes += tell([assumptions.verdict(design, check)])
    by_copy = fits.coef_by_imputation(model) if fits.n_copies > 1 else None
    if not args.json:
        rule = f"rule: {RULES[settings.rule]}"
        tuned = filter(None, [f"λ = {number(model.strength)}", setting(model.penalty)])
        print(f"{model.penalty.label} fit of {design.outcome}: {', '.join(tuned)} ({rule})\n")
        print_frame(frames.coefficient_frame(fits, model))
        print(fit_sentences.paths_sentence(fits, model))
        print(fit_sentences.curve_sentence(model))
        if scores:
            print(effect_sentences.scores_sentence(scores))
        if by_copy is not None:
            print(fit_sentences.imputation_sentence(model, by_copy))
        return
    result: dict[str, Any] = {
        "penalty": model.penalty.name,
        "lambda": model.strength,
        "rule": settings.rule,
    }
    if model.penalty.parameter:
        result[model.penalty.parameter.field] = model.penalty.value
    result |= {
        "intercept": model.intercept,
        "coefficients": dict(zip(model.names, model.coef.tolist(), strict=True)),
        fits.family.words.error.shown_key: model.cv_error,
        **scores,
        "violation": model.violation,
    }
    if fits.family.words.ratio:
        result["ratios"] = dict(
            zip(model.names, frames.ratios_of(model.coef).tolist(), strict=True)
        )
    if isinstance(check, Hazards):
        result["proportional_hazards"] = assumptions.tests_frame(check).to_dict("records")
    result["equivalents"] = equivalents.equivalents(fits, model)
    if model.sigma is not None:
        result["standing_out"] = fits.standing_out(model)
    if by_copy is not None:
        spread = by_copy.std(axis=0, ddof=1).tolist()
        result["imputation_sd"] = dict(zip(model.names, spread, strict=True))
    _print_result(design, result, notes)


def compare(args: Namespace) -> None:
    _, design, plan, notes = prepare(args, DEFAULT_PENALTIES)
    settings = plan.settings
    comparison, fits = run_comparison(design, settings, show_progress)
    notes += tell([*fit_sentences.fit_notes(fits), *([TYPED_LAMBDAS] if settings.lambdas else [])])
    if not args.json:
        print(verdict.verdict(comparison), end="\n\n")
        print_frame(frames.comparison_frame(comparison))
        print(verdict.method_sentence(comparison))
        return
    methods = {
        name: {
            "error": comparison.error(name),
            "se": comparison.se(name),
            **comparison.scores[name],
            "terms": float(np.mean(comparison.fold_sizes[name])),
            "minus_huber": comparison.difference(name, comparison.reference)._asdict(),
            "minus_mean": comparison.difference(name, MEAN)._asdict(),
        }
        for name in comparison.methods
    }
    result = {
        "methods": methods,
        "winner": comparison.winner,
        "better_than_mean": comparison.better_than_mean,
        "verdict": verdict.verdict(comparison),
    }
    _print_result(design, result, notes)


def bootstrap(args: Namespace) -> None:
    source, design, plan, notes = prepare(args, DEFAULT_PENALTIES)
    for so_far in run_bootstrap(source.table, plan, show_progress):
        show_progress(so_far.fraction)
    outcomes = {}
    notes += tell(bootstrap_words.HOW_TO_READ)
    for result in so_far.outcomes:
        name = result.fits.design.outcome
        coefficients = bootstrap_words.coefficient_frame(result, plan.settings.rule)
        errors = bootstrap_words.error_frame(result)
        notes += tell([bootstrap_words.meaning(result), *bootstrap_words.method_sentences(result)])
        if args.json:
            tables = {"coefficients": coefficients, "errors": errors}
            outcomes[name] = {key: frame.to_dict("records") for key, frame in tables.items()}
        else:
            print(f"{name}: {bootstrap_words.error_sentence(result)}\n")
            print_frame(errors)
            print_frame(coefficients)
    if args.json:
        _print_result(design, {"outcomes": outcomes}, notes)


def write_model(args: Namespace, model: SavedModel) -> None:
    if args.save:
        save_model(model, args.save)
    if args.calculator:
        write_whole(args.calculator, calculator(model))


def check_outputs(inputs: Sequence[str | None], outputs: Sequence[str | None]) -> None:
    """Before any work is done."""
    taken = {Path(name).resolve() for name in inputs if name}
    for name in filter(None, outputs):
        path = Path(name).resolve()
        if path in taken:
            raise InputError(f"'{name}' is named twice, and writing it would destroy it.")
        if path.is_dir() or not path.parent.is_dir():
            raise InputError(f"Cannot write '{name}': it must be a file in a folder that exists.")
        taken.add(path)


def prepare(args: Namespace, penalties: Sequence[str]) -> tuple[Source, Design, Plan, list[str]]:
    source = load_source(args.file, read_options(args), args.accept)
    table, origin = source.table, [SYNTHETIC] if source.is_synthetic else []
    notes = tell([*origin, table.reading.summary, *table.reading.notes])
    columns, accepted = column_choices(args, source)
    if meaning_of(table, columns).kind.fitted_as.has_class_columns:
        penalties = grouped_first(() if args.command == "fit" else penalties)
    plan = make_plan(args, source, columns, penalties)
    design, meaning = build_design(table, columns), meaning_of(table, columns)
    notes += accepted
    notes += tell(data_sentences.answer_notes(table, columns))
    notes += tell(data_sentences.reading_notes(table, columns))
    notes += tell(
        [
            f"{design.rows_read:,} rows read, {design.rows_used:,} used.",
            *(
                [meaning_sentences.row_sentence(table, columns, meaning)]
                if design.count_column
                else []
            ),
            *data_sentences.outcome_sentences(design),
            *(
                [meaning_sentences.time_sentence(table, columns, meaning)]
                if design.kind.is_timed
                else []
            ),
            *([meaning_sentences.centre_sentence(meaning)] if meaning.centre else []),
            *data_sentences.row_flow(design),
            *data_sentences.column_flow(design),
            *([data_sentences.missing_sentence(design)] if design.missing else []),
            *design.notes,
        ]
    )
    for penalty in plan.settings.penalties:
        if isinstance(penalty, HighlyAdaptiveLasso):
            notes += tell(
                [
                    f"The highly adaptive lasso's basis has up to "
                    f"{basis_size(design, penalty):,} functions."
                ]
            )
    return source, design, plan, notes


def _print_result(design: Design, result: dict[str, Any], notes: list[str]) -> None:
    account = {
        "synthetic": SYNTHETIC in notes,
        "family": design.kind.family,
        "event": design.kind.event,
        **asdict(design.family),
        "rows_read": design.rows_read,
        "rows_left_out": {why: rows.size for why, rows in design.rows_left_out.items()},
        "columns_left_out": design.columns_left_out,
        "notes": notes,
    }
    print_json({"n": design.n_rows, "outcome": design.outcome, **result, **account})
