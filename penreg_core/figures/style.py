"""What every chart shares."""

import html
from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np
import plotly.graph_objects as go

from penreg_core.common import Floats
from penreg_core.penalties.catalogue import kind_of
from penreg_core.resampling.comparison import MEAN

# Readable on the light theme and on the dark.
NEUTRAL = "#7A8794"
ACCENT = "#2B7F9E"
WARM = "#D55E00"
GUIDE = {"color": NEUTRAL, "width": 1, "dash": "dash"}
PALETTE = ("#0072B2", "#D55E00", "#009E73", "#CC79A7", "#E69F00", "#56B4E9", "#6A51C9")
LAMBDA_TITLE = "λ (stronger penalty on the left)"
LAMBDA_AXIS = {"type": "log", "autorange": "reversed", "exponentformat": "power", "dtick": 1}
SYMBOLS = ("circle", "square", "triangle-up", "triangle-down", "cross", "x", "star", "pentagon")


def colour_of(method: str) -> str:
    return "#B8A16B" if method == MEAN else kind_of(method).colour


def literal(text: str, longest: int = 200) -> str:
    """Plotly reads tags and links in text; users' names must stay as they are."""
    short = text if len(text) <= longest else text[: longest - 1] + "…"
    return html.escape(short, quote=False)


def named_ticks(names: Sequence[str]) -> dict[str, Any]:
    """Names as labels of positions, so that "2019" or "1-2" is never read as a number or date."""
    return {
        "tickvals": list(range(len(names))),
        "ticktext": [literal(name, 32) for name in names],
        "showgrid": False,
        "zeroline": False,
        "automargin": True,
    }


def rows_axis(names: Sequence[str]) -> dict[str, Any]:
    """A vertical axis with one name a row, the first at the top."""
    return {**named_ticks(names), "range": [len(names) - 0.5, -0.5]}


def chart(
    traces: Sequence[Any],
    x: str = "",
    y: str = "",
    height: int = 340,
    xaxis: dict[str, Any] | None = None,
    yaxis: dict[str, Any] | None = None,
    **layout: Any,
) -> go.Figure:
    return go.Figure(
        list(traces),
        {
            "height": height,
            "margin": {"l": 10, "r": 10, "t": 34, "b": 10},
            "showlegend": False,
            "legend": {"orientation": "h", "y": 1.02, "yanchor": "bottom", "x": 0},
            "xaxis": {"title": {"text": literal(x)}, "automargin": True, **(xaxis or {})},
            "yaxis": {"title": {"text": literal(y)}, "automargin": True, **(yaxis or {})},
            **layout,
        },
    )


class Interval(NamedTuple):
    label: str
    colour: str
    centre: float
    low: float
    high: float


def intervals(rows: Sequence[Interval], title: str, **layout: Any) -> go.Figure:
    """A point with its interval on each row."""
    traces = [
        go.Scatter(
            x=[centre],
            y=[row],
            name=literal(label),
            mode="markers",
            hovertemplate="%{x:.4g}",
            marker={"color": colour, "size": 11},
            error_x={
                "array": [high - centre],
                "arrayminus": [centre - low],
                "color": colour,
                "thickness": 2,
                "width": 5,
            },
        )
        for row, (label, colour, centre, low, high) in enumerate(rows)
    ]
    axis = rows_axis([row.label for row in rows])
    return chart(traces, title, height=max(300, 90 + 26 * len(rows)), yaxis=axis, **layout)


def bars(rows: Mapping[str, float], title: str, colours: Any = ACCENT, **layout: Any) -> go.Figure:
    trace = go.Bar(
        x=list(rows.values()),
        y=np.arange(len(rows)),
        orientation="h",
        marker_color=colours,
        hovertemplate="%{x:.3g}<extra></extra>",
    )
    return chart(
        [trace], title, height=max(300, 100 + 26 * len(rows)), yaxis=rows_axis(list(rows)), **layout
    )


def tint(colour: str, strength: float) -> str:
    red, green, blue = bytes.fromhex(colour[1:])
    return f"rgba({red}, {green}, {blue}, {strength:.2f})"


def band(x: Floats, low: Floats, high: Floats, colour: str) -> go.Scatter:
    return go.Scatter(
        x=np.append(x, x[::-1]),
        y=np.append(low, high[::-1]),
        mode="lines",
        fill="toself",
        fillcolor=tint(colour, 0.18),
        line={"width": 0},
        hoverinfo="skip",
        showlegend=False,
    )


def diagonal(values: Floats) -> go.Scatter:
    span = [float(np.nanmin(values)), float(np.nanmax(values))]
    return go.Scatter(x=span, y=span, mode="lines", line=GUIDE, hoverinfo="skip", showlegend=False)


def guide_line(at: float, vertical: bool = False) -> dict[str, Any]:
    """A dashed line across the whole chart."""
    fixed, across = ("x", "y") if vertical else ("y", "x")
    return {
        "type": "line",
        "line": GUIDE,
        f"{across}ref": "paper",
        f"{fixed}0": at,
        f"{fixed}1": at,
        f"{across}0": 0,
        f"{across}1": 1,
    }


def label_synthetic(figure: go.Figure) -> go.Figure:
    """Inside the figure, so that the label survives in a saved image."""
    title = {"text": "Synthetic data", "font": {"size": 12, "color": NEUTRAL, "weight": "normal"}}
    place = {"x": 0, "y": 1, "yanchor": "top", "pad": {"t": 4}}
    return figure.update_layout(
        title=title | place, margin_t=50 if figure.layout.showlegend else 34
    )
