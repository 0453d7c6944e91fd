"""`penreg simulate`."""

import sqlite3
from argparse import Namespace
from contextlib import closing
from dataclasses import replace
from typing import Any

import platformdirs

from penreg_core.cli.output import print_frame, print_json, show_progress, tell
from penreg_core.errors import InputError
from penreg_core.report.text import study as words
from penreg_core.saved.files import read_file
from penreg_core.saved.study_file import STUDY_FILE
from penreg_core.simulation import paper
from penreg_core.simulation.journal import Journal
from penreg_core.simulation.presets import PRESETS
from penreg_core.simulation.replicates import Results, run
from penreg_core.simulation.study import Study


def simulate(args: Namespace) -> None:
    experiment = _experiment(args)
    notes = tell(["All data are synthetic."])
    results = _resumed(experiment)
    notes += tell(words.failure_notes(results))
    first = results.tallies[0]
    if isinstance(experiment, Study):
        verdict = words.sweep_verdict(results) if experiment.sweeps else words.verdict(first)
        frame = words.study_frame(experiment, results)
        notes += tell([words.method_sentence(experiment, results)])
    else:
        verdict = words.paper_verdict(experiment.example, first)
        frame = words.paper_frame(experiment.example, first)
        notes += tell([f"The recipe is inferred. Printed figures: {paper.CREDIT}"])
    if args.json:
        facts = {"replicates": experiment.replicates, "seed": experiment.scenarios[0].seed}
        rows = _rows(experiment, results)
        print_json({"synthetic": True, **facts, "rows": rows, "verdict": verdict, "notes": notes})
    else:
        print(f"Synthetic data. {verdict}\n")
        print_frame(frame)


def _experiment(args: Namespace) -> Study | paper.PaperRecipe:
    if args.example is not None:
        seed = 1 if args.seed is None else args.seed
        return paper.experiment(args.example, args.protocol or "paper", args.replicates, seed)
    if args.protocol:
        raise InputError("--protocol applies only to --example.")
    if args.preset is not None and args.preset not in PRESETS:
        raise InputError(f"The presets are {', '.join(PRESETS)}; got '{args.preset}'.")
    study = PRESETS[args.preset].study if args.preset else STUDY_FILE.read(read_file(args.settings))
    if args.seed is not None:
        study = replace(study, scenario=replace(study.scenario, seed=args.seed))
    return study if args.replicates is None else replace(study, replicates=args.replicates)


def _resumed(experiment: Study | paper.PaperRecipe) -> Results:
    path = platformdirs.user_cache_path("penreg") / "studies.sqlite"
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        journal = Journal(path, experiment)
    except OSError, sqlite3.Error:
        tell([f"'{path}' cannot be used, so an interrupted run will start again."])
        journal = Journal(":memory:", experiment)
    with closing(journal):
        if finished := sum(number < experiment.replicates for _, number in journal):
            tell([f"Resuming: {finished:,} replicates were already finished."])
        for results in run(experiment, journal):
            show_progress(results.fraction)
        journal.discard()
    return results


def _rows(experiment: Study | paper.PaperRecipe, results: Results) -> list[dict[str, Any]]:
    rows = []
    for cell, tally in enumerate(results.tallies):
        columns: dict[str, Any] = {
            "mse": tally.mean(),
            "se": tally.se(),
            "nonzero": tally.mean("size"),
        }
        if isinstance(experiment, Study):
            error = experiment.scenario.outcome.words.error.short.lower()
            columns = {error: columns.pop("mse"), **columns}
            columns |= {
                "win_rate": tally.win_rates,
                "true_selections": tally.mean("true"),
                "false_selections": tally.mean("false"),
                "squared_bias": tally.squared_bias,
                "variance": tally.variance,
            }
        else:
            far = paper.distances(experiment.example, tally)
            columns["printed_mse"] = [row.mse for row in paper.printed(experiment.example)]
            columns |= {f"{name}_distance": values for name, values in far._asdict().items()}
        for k, (name, _, parameters) in enumerate(tally.methods):
            row: dict[str, Any] = {"method": name, "parameters": parameters}
            row |= {key: values[k] for key, values in columns.items()}
            if isinstance(experiment, Study):
                row["minus_huber"] = tally.difference(k, tally.focus)._asdict()
                row |= {"setting": experiment.swept_values[cell]} if experiment.sweeps else {}
            rows.append(row)
    return rows
