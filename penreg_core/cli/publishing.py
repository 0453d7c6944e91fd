"""`penreg predict` and `penreg report`."""

import sys
from argparse import Namespace
from dataclasses import replace
from pathlib import Path

from penreg_core.analysis.chosen_model import analyse
from penreg_core.analysis.new_rows import score
from penreg_core.analysis.report_contents import carry_out
from penreg_core.analysis.sources import open_file, source_of
from penreg_core.cli.commands import check_outputs, prepare, write_model
from penreg_core.cli.options import read_options
from penreg_core.cli.output import print_json, show_progress, tell
from penreg_core.errors import InputError
from penreg_core.outcomes.categories import Categories
from penreg_core.penalties.catalogue import DEFAULT_PENALTIES
from penreg_core.report.documents.manuscript import check_report_name, write_report
from penreg_core.report.tables.exports import to_csv
from penreg_core.report.text import prediction
from penreg_core.resampling.draws import MAX_REPLICATES
from penreg_core.saved.files import read_file
from penreg_core.saved.model_file import open_model
from penreg_core.tables.reading.options import ReadOptions


def predict(args: Namespace) -> None:
    model, options = open_model(args.model), read_options(args)
    options = replace(
        options, percent_as_fraction=options.percent_as_fraction or model.percent_as_fraction
    )
    table = source_of(read_file(args.file), Path(args.file).name, options, keeps_text=True).table
    tell([table.reading.summary, *table.reading.notes, prediction.about(model)])
    tell(filter(None, [model.family.assumption(model.kind)]))
    scored = score(model, table, args.fill)
    notes = tell(scored.notes)
    tell([prediction.scored_sentence(scored)])
    if not args.json:
        frame = prediction.with_columns(prediction.scored_frame(model, scored), model, table)
        sys.stdout.write(
            to_csv(frame, "synthetic" if model.is_synthetic else "").decode("utf-8-sig")
        )
        return
    _, value, low, high, _ = (part.tolist() for part in scored.prediction)
    about: dict[str, object] = {
        "predicts": prediction.predicted_name(model),
        "synthetic": model.is_synthetic,
    }
    if isinstance(family := model.family, Categories):
        margins = {"margins": prediction.margin_names(model), "risks": value}
        about |= {"levels": family.levels, **margins}  # `low` and `high` are of the margins' risks
        value = family.chances(scored.prediction.value).tolist()
    rows = scored.row_numbers.tolist()
    print_json(
        {**about, "rows": rows, "predictions": value, "low": low, "high": high, "notes": notes}
    )


def report(args: Namespace) -> None:
    check_report_name(args.output)
    check_outputs([args.file, args.external], [args.output, args.save, args.calculator])
    if args.replicates and not 20 <= args.replicates <= MAX_REPLICATES:
        raise InputError(f"--replicates is from 20 to {MAX_REPLICATES:,}, or 0 for no validation.")
    source, _, plan, _ = prepare(args, DEFAULT_PENALTIES)
    alike = ReadOptions(
        percent_as_fraction=args.percent_as_fraction, records=source.table.reading.options.records
    )
    other = args.external and open_file(args.external, alike)
    findings = carry_out(plan, analyse(source, plan.settings), other, show_progress)
    write_report(findings, args.output)
    write_model(args, findings.model)
    show_progress(1.0)
    tell([*findings.omissions, f"Wrote {args.output}."])
    if args.json:
        checked = findings.validation
        estimates = checked and {name: each._asdict() for name, each in checked.estimates.items()}
        print_json({"output": args.output, "validation": estimates, "notes": findings.omissions})
