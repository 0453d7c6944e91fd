"""Who was analysed, in counts and summaries only."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import partial

import numpy as np
import pandas as pd

from penreg_core.analysis.chosen_model import Analysis
from penreg_core.evaluation.curves import SMALLEST_GROUP
from penreg_core.report.text.wording import number, percent
from penreg_core.tables.column import Column
from penreg_core.tables.design.build import Design
from penreg_core.tables.meaning.inquiry import column_of
from penreg_core.tables.meaning.outcome_values import times_of

MOST_PREDICTORS = 50
_MOST_LEVELS = 12


def flow_frame(design: Design) -> pd.DataFrame:
    counts = {"Rows in the data": design.rows_read}
    counts |= {f"Left out because {why}": rows.size for why, rows in design.rows_left_out.items()}
    counts["Rows analysed"] = design.rows_used
    if design.patients is not None or design.count_column:
        counts["Patients analysed"] = design.n_patients
    if design.n_events is not None:
        counts[f"{'Patients' if design.count_column else 'Rows'} with an event"] = design.n_events
    return pd.DataFrame({"Step": counts.keys(), "Count": counts.values()})


def baseline_frame(analysis: Analysis, predictors: Sequence[str]) -> pd.DataFrame:
    """The outcome and the named predictors, overall and, for an event, by whether it happened."""
    design, table, choices = analysis.design, analysis.source.table, analysis.settings.columns
    rows = design.rows
    groups = {"All": rows}
    if (events := analysis.data.family.events(design.y)) is not None and not events.all():
        groups |= {"No event": rows[~events], "Event": rows[events]}
    categories = {each.name for each in design.recipe.predictors if each.reference is not None}
    categories |= {design.outcome} if design.kind.takes("levels") else set()
    outcomes = () if design.kind.is_yes_or_no else (design.outcome,)
    columns = [column_of(table, choices, name) for name in (*predictors, *outcomes)]
    if design.kind.is_timed and design.kind.other_time:
        times = times_of(columns[-1], design.kind, partial(column_of, table, choices))
        columns[-1] = replace(columns[-1], numbers=times)
    lines = [
        line
        for column in columns
        for line in _summaries(column, column.name in categories, list(groups.values()))
    ]
    size = "n = {:,}" if design.patients is None else "{:,} rows"
    titles = [f"{name} ({size.format(members.size)})" for name, members in groups.items()]
    return pd.DataFrame(lines, columns=["Characteristic", *titles, "Missing"])


def _summaries(
    column: Column, is_category: bool, groups: Sequence[np.ndarray]
) -> Iterator[list[str]]:
    if not (is_category or column.has_two_values):
        assert column.numbers is not None
        known = [(values := column.numbers[rows])[~np.isnan(values)] for rows in groups]
        quartiles = (
            map(number, np.quantile(each, [0.5, 0.25, 0.75])) if each.size else "–––"
            for each in known
        )
        title = f"{column.name} ({column.hint})" if column.hint else column.name
        cells = ["{} ({} to {})".format(*each) for each in quartiles]
        yield [f"{title}, median (IQR)", *cells, f"{groups[0].size - known[0].size:,}"]
        return
    codes, levels = column.categories
    is_ticked = len(levels) == 1  # its blanks are a level, not gaps
    counts = np.array([np.bincount(codes[rows] + 1, minlength=len(levels) + 1) for rows in groups])
    yield [f"{column.name}, n (%)", *[""] * len(groups), f"{0 if is_ticked else counts[0, 0]:,}"]
    totals = np.maximum(counts[:, int(not is_ticked) :].sum(axis=1), 1)
    present = np.flatnonzero(counts[0, 1:])
    commonest = np.sort(present[np.argsort(-counts[0, 1:][present], kind="stable")[:_MOST_LEVELS]])
    by_level = {levels[k]: counts[:, k + 1] for k in commonest.tolist()}
    if present.size > commonest.size:
        by_level[f"{present.size - commonest.size} other levels"] = counts[:, 1:].sum(axis=1) - sum(
            by_level.values()
        )
    for level, each in by_level.items():
        cells = [
            f"{count:,} ({percent(count / total)})"
            for count, total in zip(each, totals, strict=True)
        ]
        if each[0] < SMALLEST_GROUP:  # so few could be recognised, and their outcomes read off
            cells = [f"under {SMALLEST_GROUP}", *[""] * (len(groups) - 1)]
        yield [f"\u2003{level}", *cells, ""]
