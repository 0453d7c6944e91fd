"""Charts of one patient's prediction."""

from itertools import cycle

import numpy as np
import plotly.graph_objects as go

from penreg_core.figures.style import (
    ACCENT,
    NEUTRAL,
    PALETTE,
    Interval,
    band,
    bars,
    chart,
    guide_line,
    intervals,
    literal,
    named_ticks,
    tint,
)
from penreg_core.report.text.prediction import (
    as_typed,
    curve_titles,
    level_chances,
    margin_names,
    predicted_name,
    shown,
)
from penreg_core.report.text.wording import capitalised
from penreg_core.saved.model import Prediction, SavedModel, Values

MOST_ROWS = 15


def chances(model: SavedModel, prediction: Prediction) -> go.Figure:
    """One bar, divided among the grades or classes."""
    found = level_chances(model, prediction.value[0])
    shades = [tint(ACCENT, each) for each in np.linspace(0.2, 1, len(found))]
    colours = cycle(PALETTE) if model.family.has_class_columns else shades
    traces = [
        go.Bar(
            x=[chance],
            y=[0],
            name=f"{literal(level, 32)}: {shown(model, chance)}",
            orientation="h",
            marker={"color": colour, "line": {"color": NEUTRAL, "width": 1}},
            hoverinfo="name",
        )
        for (level, chance), colour in zip(found.items(), colours, strict=False)
    ]
    axis, hidden = {"tickformat": ".0%", "range": [0, 1]}, named_ticks([])
    figure = chart(
        traces, f"Chance of each {model.outcome}", "", 220, axis, hidden, barmode="stack"
    )
    return figure.update_layout(showlegend=True, legend_traceorder="normal")


def contributions(model: SavedModel, values: Values, column: int = 0) -> go.Figure:
    """`column` is the class, if terms have a coefficient for each."""
    moved = {name: np.ravel(each)[column] for name, each in model.contributions(values).items()}
    order = sorted(moved, key=lambda columns: -abs(moved[columns]))
    rows = {
        " × ".join(columns)
        if columns[1:]
        else f"{columns[0]} = {as_typed(model, values, columns[0])}": moved[columns]
        for columns in order[:MOST_ROWS]
    }
    if rest := order[MOST_ROWS:]:
        rows[f"The other {len(rest):,}"] = sum(moved[columns] for columns in rest)
    scale = model.family.scale_of(model.outcome)
    colours = [ACCENT if value > 0 else "#E69F00" for value in rows.values()]
    return bars(rows, f"Change in {scale} from the average patient", colours)


def what_if(
    model: SavedModel, values: Values, name: str, prediction: Prediction | None = None
) -> go.Figure:
    grid, (_, value, low, high, _) = model.what_if(values, name)
    title, axis = (
        capitalised(predicted_name(model)),
        {"tickformat": "~%"} if model.family.is_risk else None,
    )
    if margins := margin_names(model):
        levels = model.input_named[name].levels
        lines = [
            go.Scatter(
                x=grid,
                y=risks,
                name=literal(margin, 40),
                mode="lines+markers" if levels else "lines",
                line_color=colour,
                hovertemplate="%{y:.1%}",
            )
            for margin, risks, colour in zip(margins, value.T, cycle(PALETTE))
        ]
        ticks = named_ticks(levels) if levels else None
        return chart(lines, name, "Chance", 380, ticks, axis, showlegend=True)
    if levels := model.input_named[name].levels:
        rows = [
            Interval(
                f"{name} = {level}",
                ACCENT if k == values[name][0] else NEUTRAL,
                value[k],
                low[k],
                high[k],
            )
            for k, level in enumerate(levels[:40])
        ]
        return intervals(rows, title, xaxis=axis)
    traces = [
        band(grid, low, high, ACCENT),
        go.Scatter(
            x=grid,
            y=value,
            mode="lines",
            line_color=ACCENT,
            hovertemplate="%{x:.4g}: %{y:.3g}<extra></extra>",
        ),
    ]
    if prediction:
        marker = {"color": ACCENT, "size": 12}
        traces.append(go.Scatter(x=values[name], y=prediction.value, mode="markers", marker=marker))
    return chart(traces, name, title, 320, yaxis=axis)


def survival(model: SavedModel, prediction: Prediction, values: Values) -> go.Figure:
    assert model.baseline is not None
    times, (free, low, high) = model.survival(prediction, values)
    average = 1 - model.on_outcome_scale(np.zeros(1), values, times)
    if is_incidence := model.kind.has_competing:  # not to have had it is not to be alive and well
        free, low, high, average = 1 - np.array([free, low, high, average])
    hover = "%{x:.4g}: %{y:.1%}"
    traces = [
        band(times, low, high, ACCENT),
        go.Scatter(
            x=times,
            y=free,
            name="This patient",
            mode="lines",
            line_color=ACCENT,
            hovertemplate=hover,
        ),
        go.Scatter(
            x=times,
            y=average,
            name="The average patient",
            mode="lines",
            line={"color": NEUTRAL, "dash": "dot"},
            hovertemplate=hover,
        ),
    ]
    axis, marks = (
        {"tickformat": "~%"} | ({"rangemode": "tozero"} if is_incidence else {"range": [0, 1.02]}),
        [guide_line(model.baseline.horizon, True)],
    )
    return chart(traces, *curve_titles(model), 360, None, axis, shapes=marks, showlegend=True)
