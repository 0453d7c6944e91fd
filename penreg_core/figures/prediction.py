"""Charts of one patient's prediction."""

import numpy as np
import plotly.graph_objects as go

from penreg_core.figures.style import (
    ACCENT,
    NEUTRAL,
    Interval,
    band,
    bars,
    chart,
    guide_line,
    intervals,
)
from penreg_core.report.text.prediction import as_typed, predicted_name
from penreg_core.report.text.wording import capitalised
from penreg_core.saved.model import Prediction, SavedModel, Values

MOST_ROWS = 15


def contributions(model: SavedModel, values: Values) -> go.Figure:
    moved = model.contributions(values)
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


def survival(model: SavedModel, prediction: Prediction) -> go.Figure:
    assert model.baseline is not None
    times, (free, low, high) = model.survival(prediction)
    average = 1 - model.on_outcome_scale(np.zeros(1), times)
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
        {"range": [0, 1.02], "tickformat": ".0%"},
        [guide_line(model.baseline.horizon, True)],
    )
    return chart(
        traces, model.outcome, "Free of the event", 360, None, axis, shapes=marks, showlegend=True
    )
