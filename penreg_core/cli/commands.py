"""The commands that analyse a file."""

from argparse import Namespace
from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from penreg_core.analysis.resampling import choices_for_each, run_bootstrap
from penreg_core.analysis.run import basis_size, run_comparison, run_fit
from penreg_core.analysis.settings import Settings
from penreg_core.cli.options import load_table, make_settings, named_columns
from penreg_core.cli.output import print_frame, print_json, show_progress, tell
from penreg_core.cli.simulate import simulate
from penreg_core.errors import InputError
from penreg_core.models.catalogue import DEFAULT_PENALTIES
from penreg_core.models.highly_adaptive import HighlyAdaptiveLasso
from penreg_core.models.penalties import Huber
from penreg_core.report import bootstrap as bootstrap_words
from penreg_core.report import (
    data_sentences,
    effect_sentences,
    equivalents,
    fit_sentences,
    frames,
    verdict,
)
from penreg_core.report.wording import number, setting
from penreg_core.selection.comparison import FOCUS, MEAN
from penreg_core.selection.cross_validation import RULES
from penreg_core.tables.design import Design, build_design
from penreg_core.tables.table import Table


def fit(args: Namespace) -> None:
    design, settings, notes = _prepare(args, [Huber.name])
    if len(settings.penalties) > 1:
        raise InputError("fit takes one penalty; compare takes several.")
    fits = run_fit(design, settings, show_progress)
    model = fits.model(next(iter(fits.by_name)), settings.rule)
    scores = fits.scores(model)
    notes += tell([*fit_sentences.model_notes(fits, model), *fit_sentences.fit_notes(fits)])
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
        "cv_rmse" if fits.is_gaussian else "cv_deviance": model.cv_error,
        **scores,
        "violation": model.violation,
    }
    if not fits.is_gaussian:
        result["ratios"] = dict(
            zip(model.names, frames.ratios_of(model.coef).tolist(), strict=True)
        )
    result["equivalents"] = equivalents.equivalents(fits, model)
    if model.sigma is not None:
        result["standing_out"] = fits.standing_out(model)
    if by_copy is not None:
        spread = by_copy.std(axis=0, ddof=1).tolist()
        result["imputation_sd"] = dict(zip(model.names, spread, strict=True))
    _print_result(design, result, notes)


def compare(args: Namespace) -> None:
    design, settings, notes = _prepare(args, DEFAULT_PENALTIES)
    comparison, fits = run_comparison(design, settings, show_progress)
    notes += tell(fit_sentences.fit_notes(fits))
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
            "minus_huber": comparison.difference(name, FOCUS)._asdict(),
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
    table = load_table(args)
    others = named_columns(table, args.also)
    design, settings, notes = _prepare(args, DEFAULT_PENALTIES, table, others)
    for so_far in run_bootstrap(table, settings, others, args.replicates):
        show_progress(so_far.fraction)
    outcomes = {}
    notes += tell(bootstrap_words.HOW_TO_READ)
    for result in so_far.outcomes:
        name = result.fits.design.outcome
        coefficients = bootstrap_words.coefficient_frame(result, settings.rule)
        errors = bootstrap_words.error_frame(result)
        notes += tell(bootstrap_words.method_sentences(result))
        if args.json:
            tables = {"coefficients": coefficients, "errors": errors}
            outcomes[name] = {key: frame.to_dict("records") for key, frame in tables.items()}
        else:
            print(f"{name}: {bootstrap_words.error_sentence(result)}\n")
            print_frame(errors)
            print_frame(coefficients)
    if args.json:
        _print_result(design, {"outcomes": outcomes}, notes)


COMMANDS: dict[str, Callable[[Namespace], None]] = {
    command.__name__: command for command in (fit, compare, bootstrap, simulate)
}


def _prepare(
    args: Namespace,
    penalties: Sequence[str],
    table: Table | None = None,
    others: Sequence[str] = (),
) -> tuple[Design, Settings, list[str]]:
    table = table or load_table(args)
    notes = tell([table.reading.summary, *table.reading.notes])
    settings = make_settings(args, table, penalties)
    if others:
        settings = replace(settings, columns=choices_for_each(table, settings.columns, others)[0])
    design = build_design(table, settings.columns)
    notes += tell(data_sentences.answer_notes(table, settings.columns))
    notes += tell(data_sentences.reading_notes(table, settings.columns))
    notes += tell(
        [
            f"{design.rows_read:,} rows read, {design.n_rows:,} used.",
            *data_sentences.outcome_sentences(design),
            *data_sentences.row_flow(design),
            *data_sentences.column_flow(design),
            *([data_sentences.missing_sentence(design)] if design.missing else []),
            *design.notes,
        ]
    )
    for penalty in settings.penalties:
        if isinstance(penalty, HighlyAdaptiveLasso):
            notes += tell(
                [
                    f"The highly adaptive lasso's basis has up to "
                    f"{basis_size(design, penalty):,} functions."
                ]
            )
    return design, settings, notes


def _print_result(design: Design, result: dict[str, Any], notes: list[str]) -> None:
    account = {
        "family": design.kind.family,
        "event": design.kind.event,
        "rows_read": design.rows_read,
        "rows_left_out": {why: rows.size for why, rows in design.rows_left_out.items()},
        "columns_left_out": design.columns_left_out,
        "notes": notes,
    }
    print_json({"n": design.n_rows, "outcome": design.outcome, **result, **account})
