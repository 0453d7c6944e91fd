"""Charts of one fitted model."""

import numpy as np
import plotly.graph_objects as go

from penreg_core.analysis.fits import Model
from penreg_core.common import Floats
from penreg_core.figures.style import (
    LAMBDA_TITLE,
    NEUTRAL,
    chart,
    diagonal,
    guide_line,
    literal,
    rows_axis,
    tint,
)
from penreg_core.penalties.huber import Huber
from penreg_core.penalties.lasso import Lasso
from penreg_core.penalties.ridge import Ridge
from penreg_core.report.text.wording import capitalised, number
from penreg_core.resampling.error_curves import best_curve

MOST_POINTS = 3000
MOST_TERMS = 25


def tuning_map(model: Model) -> go.Figure:
    """Cross-validated error over λ and the penalty's own parameter, for a shared grid of λ."""
    cv, parameter = model.cv, model.penalty.parameter
    assert parameter is not None
    order = np.argsort(-cv.lambdas)
    errors = model.family.shown_error(np.array([curve.mean[order] for curve in cv.curves]))
    lowest = best_curve(cv.curves)
    values = [number(curve.penalty.value) for curve in cv.curves]
    lambdas = [number(value) for value in cv.lambdas[order]]
    # A root scale spends the colours on the valley, where the choice is made.
    steps = np.linspace(0, 1, 9)
    shades = [[step**3, tint(model.penalty.colour, 1 - 0.94 * step)] for step in steps]
    heat = go.Heatmap(
        z=errors,
        colorscale=shades,
        colorbar={"title": {"text": capitalised(model.family.words.error.shown)}, "thickness": 12},
        text=np.array(
            [[f"λ = {each}, {parameter.symbol} = {value}" for each in lambdas] for value in values]
        ),
        hovertemplate="%{text}<br>error %{z:.4g}<extra></extra>",
        ygap=2,
    )
    best = go.Scatter(
        x=[int(np.argmax(order == lowest.index_min))],
        y=[[curve.penalty for curve in cv.curves].index(lowest.penalty)],
        mode="markers",
        marker={
            "symbol": "x",
            "size": 13,
            "color": "white",
            "line": {"color": "black", "width": 1},
        },
        hovertemplate="lowest error<extra></extra>",
    )
    ticks = np.unique(np.linspace(0, order.size - 1, 8).astype(int))
    return chart(
        [heat, best],
        LAMBDA_TITLE,
        f"{parameter.symbol} ({parameter.meaning})",
        xaxis={
            "tickvals": ticks,
            "ticktext": [lambdas[k] for k in ticks],
            "zeroline": False,
            "range": [-0.5, order.size - 0.5],
        },
        yaxis=rows_axis(values),
    )


def tuning_curves(model: Model) -> go.Figure:
    """The lowest error at each value of a parameter whose λ grids differ."""
    cv, parameter = model.cv, model.penalty.parameter
    assert parameter is not None
    curves = cv.curves[::-1]
    mean = np.array([curve.mean[curve.index_min] for curve in curves])
    se = np.array([curve.se[curve.index_min] for curve in curves])
    shown = model.family.shown_error
    points = go.Scatter(
        x=[number(curve.penalty.value, 4) for curve in curves],
        y=shown(mean),
        error_y={
            "array": shown(mean + se) - shown(mean),
            "arrayminus": shown(mean) - shown(mean - se),
        },
        mode="markers",
        marker={"color": model.penalty.colour, "size": 10},
        hovertemplate="%{y:.4g}<extra></extra>",
    )
    x_title = f"{parameter.symbol} ({parameter.meaning})"
    return chart(
        [points],
        x_title,
        f"{capitalised(model.family.words.error.shown)} at its best λ (± SE)",
        xaxis={"type": "category"},
    )


def fitted_against_observed(model: Model, fitted: Floats, y: Floats, outcome: str) -> go.Figure:
    return chart(
        [cloud(model.penalty.colour, fitted, y), diagonal(fitted)],
        "Predicted",
        f"Observed {outcome}",
    )


def residuals(model: Model, fitted: Floats, y: Floats) -> go.Figure:
    points = cloud(model.penalty.colour, fitted, y - fitted)
    return chart([points], "Predicted", "Observed minus predicted", shapes=[guide_line(0)])


def against_truth(model: Model, truth: Floats) -> go.Figure:
    shown = np.sort(np.argsort(-np.maximum(np.abs(truth), np.abs(model.coef)))[:MOST_POINTS])
    names = [literal(model.names[j]) for j in shown]
    common = {
        "x": shown + 1,
        "mode": "markers",
        "text": names,
        "hovertemplate": "%{text}: %{y:.4g}<extra></extra>",
    }
    true = {"symbol": "diamond-open", "size": 10, "color": NEUTRAL, "line": {"width": 1.5}}
    traces = [
        go.Scatter(y=truth[shown], name="True", marker=true, **common),
        go.Scatter(
            y=model.coef[shown],
            name=model.penalty.label,
            marker={"color": model.penalty.colour, "size": 7},
            **common,
        ),
    ]
    scope = f" (the {MOST_POINTS:,} largest)" if truth.size > MOST_POINTS else ""
    return chart(traces, f"Term{scope}", "Coefficient", showlegend=True)


def across_imputations(model: Model, by_copy: Floats) -> go.Figure:
    shown = np.argsort(-np.abs(model.coef_per_sd), kind="stable")[:MOST_TERMS]
    rows, hover = np.arange(shown.size), "%{x:.4g}<extra></extra>"
    each = go.Scatter(
        x=(by_copy * model.path.column_sd)[:, shown].ravel(),
        y=np.tile(rows, len(by_copy)),
        name="One imputation",
        mode="markers",
        hovertemplate=hover,
        marker={"color": NEUTRAL, "symbol": "line-ns-open", "size": 14},
    )
    final = go.Scatter(
        x=model.coef_per_sd[shown],
        y=rows,
        name="Final model",
        mode="markers",
        hovertemplate=hover,
        marker={"color": model.penalty.colour, "size": 8},
    )
    return chart(
        [each, final],
        "Coefficient per SD",
        height=110 + 26 * shown.size,
        showlegend=True,
        yaxis=rows_axis([model.names[j] for j in shown]),
        shapes=[guide_line(0, vertical=True)],
    )


def penalty_shapes() -> go.Figure:
    """ψ for the three penalties that have a shape of their own, with σ = 1."""
    b = np.linspace(-3, 3, 121)
    traces = [
        go.Scatter(
            x=b,
            y=each.shape.cost(b),
            name=each.label,
            hoverinfo="skip",
            line={"color": each.colour, "width": 3},
        )
        for each in (Ridge(), Lasso(), Huber(1.0))
    ]
    ticks = {"tickvals": [-1, 0, 1], "ticktext": ["−σ", "0", "σ"], "showgrid": True}
    return chart(
        traces,
        "Size of a coefficient",
        "What it costs",
        280,
        ticks,
        {"range": [0, 3.2], "showticklabels": False, "showgrid": False},
        showlegend=True,
    )


def cloud(colour: str, x: Floats, y: Floats) -> go.Scatter:
    rows = np.random.default_rng(0).permutation(x.size)[:MOST_POINTS]
    marker = {"color": colour, "size": 6, "opacity": 0.6 if x.size < 500 else 0.3}
    hover = "%{x:.4g}, %{y:.4g}<extra></extra>"
    return go.Scatter(x=x[rows], y=y[rows], mode="markers", marker=marker, hovertemplate=hover)
