"""Charts of the comparison between methods."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import plotly.graph_objects as go

from penreg_core.analysis.fits import Model
from penreg_core.analysis.resampling import Resampled
from penreg_core.common import Floats
from penreg_core.figures.style import (
    NEUTRAL,
    SYMBOLS,
    Interval,
    chart,
    colour_of,
    guide_line,
    intervals,
    literal,
    rows_axis,
)
from penreg_core.report.text.wording import capitalised, in_sentence, label
from penreg_core.resampling.bootstrap import percentile_interval
from penreg_core.resampling.comparison import MEAN, Comparison

MOST_TERMS = 15


def errors(comparison: Comparison) -> go.Figure:
    rows = {name: (comparison.error(name), comparison.se(name)) for name in comparison.methods}
    measure = capitalised(comparison.family.words.error.full)
    return _intervals(rows, f"{measure} on unseen rows (± SE)")


def differences(comparison: Comparison, baseline: str) -> go.Figure:
    """The mean alone is so far off that it would hide the rest; it has its own chart."""
    rows = {}
    for name in comparison.methods:
        if name not in (baseline, MEAN):
            estimate, _, high = comparison.difference(name, baseline)
            rows[name] = (estimate, high - estimate)
    other = "the mean" if baseline == MEAN else in_sentence(baseline)
    title = f"← better than {other}   ·   difference in error   ·   worse →"
    return _intervals(rows, title, shapes=[guide_line(0, vertical=True)])


def model_sizes(comparison: Comparison) -> go.Figure:
    names = [name for name in comparison.methods if name != MEAN]
    sizes = [comparison.fold_sizes[name].mean() for name in names]
    bars = go.Bar(
        x=sizes,
        y=np.arange(len(names)),
        orientation="h",
        text=[f"{size:,.1f}".removesuffix(".0") for size in sizes],
        marker_color=[colour_of(name) for name in names],
        hoverinfo="skip",
    )
    ticks = rows_axis([label(name) for name in names])
    return chart([bars], "Terms kept, on average over the folds", height=300, yaxis=ticks)


def coefficients(models: Sequence[Model], truth: Floats | None) -> go.Figure:
    per_sd = np.array([model.coef_per_sd for model in models])
    shown = np.argsort(-np.median(np.abs(per_sd), axis=0), kind="stable")[:MOST_TERMS]
    names, rows = [models[0].names[j] for j in shown], np.arange(shown.size)
    common = {
        "mode": "markers",
        "text": [literal(name) for name in names],
        "hovertemplate": "%{text}: %{x:.4g}",
    }
    offsets = np.linspace(-0.28, 0.28, len(models))
    traces = [
        go.Scatter(
            x=coef[shown],
            y=rows + offset,
            name=model.penalty.label,
            **common,
            marker={"color": model.penalty.colour, "size": 8, "symbol": symbol},
        )
        for model, coef, offset, symbol in zip(
            models, per_sd, offsets, np.resize(SYMBOLS, len(models)), strict=True
        )
    ]
    if truth is not None:
        marker = {"color": NEUTRAL, "symbol": "line-ns-open", "size": 30, "line": {"width": 2}}
        true = (truth * models[0].path.column_sd)[shown]
        traces.append(go.Scatter(x=true, y=rows, name="True", marker=marker, **common))
    stripes = [
        {
            "type": "rect",
            "xref": "paper",
            "x0": 0,
            "x1": 1,
            "y0": row - 0.5,
            "y1": row + 0.5,
            "fillcolor": "rgba(122,135,148,0.08)",
            "line": {"width": 0},
            "layer": "below",
        }
        for row in rows[::2]
    ]
    scope = f" (the {MOST_TERMS} largest terms)" if per_sd.shape[1] > MOST_TERMS else ""
    return chart(
        traces,
        f"Coefficient per SD{scope}",
        height=120 + 42 * shown.size,
        yaxis=rows_axis(names),
        showlegend=True,
        shapes=[*stripes, guide_line(0, vertical=True)],
    )


def _intervals(rows: dict[str, tuple[float, float]], title: str, **layout: Any) -> go.Figure:
    marks = [
        Interval(label(name), colour_of(name), centre, centre - margin, centre + margin)
        for name, (centre, margin) in rows.items()
    ]
    return intervals(marks, title, **layout)


def out_of_bag(result: Resampled) -> go.Figure:
    errors, marks = result.bootstrap.errors, []
    for name, each in zip(result.fits.by_name, errors.T, strict=False):
        marks.append(
            Interval(label(name), colour_of(name), each.mean(), *percentile_interval(each))
        )
    measure = result.fits.family.words.error.full
    return intervals(marks, f"Out-of-bag {measure}, with the middle 95% of resamples")
