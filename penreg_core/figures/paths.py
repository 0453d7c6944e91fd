"""A `path_chart` standing still, for print. A logarithmic axis has no λ of zero."""

from collections.abc import Mapping
from typing import Any

import numpy as np
import plotly.graph_objects as go

from penreg_core.figures.style import (
    LAMBDA_AXIS,
    LAMBDA_TITLE,
    NEUTRAL,
    PALETTE,
    band,
    chart,
    guide_line,
    literal,
)
from penreg_core.report.text.wording import number


def coefficient_paths(described: Mapping[str, Any], strength: float) -> go.Figure:
    x, sigma = np.trim_zeros(np.array(described["lambdas"]), "b"), described["sigma"]
    names = [path["name"] for path in described["paths"]]
    per_sd = np.transpose([path["values"][: x.size] for path in described["paths"]])
    named, rest = np.split(np.arange(len(names)), [len(PALETTE)])
    traces = [
        go.Scatter(x=x, y=per_sd[:, j], name=literal(names[j], 24), mode="lines", line_color=colour)
        for j, colour in zip(named, PALETTE, strict=False)
    ]
    if rest.size:
        others = go.Scatter(
            x=np.tile(np.append(x, np.nan), rest.size),
            y=np.vstack([per_sd[:, rest], np.full(rest.size, np.nan)]).T.ravel(),
            name="Others" if len(names) == described["terms"] else f"The next {rest.size}",
            mode="lines",
            line={"color": NEUTRAL, "width": 1},
            opacity=0.6,
        )
        traces.insert(0, others)
    marks = [guide_line(strength, vertical=True)] if strength else []
    if sigma is not None:
        # As on the screen, the band stops at the chart's edge.
        ends = np.array([min(per_sd.min(), 0), max(per_sd.max(), 0)]) + 0.05 * np.ptp(
            per_sd
        ) * np.array([-1, 1])
        low, high = np.clip(ends, -sigma, sigma)
        within = band(x[[0, -1]], np.full(2, low), np.full(2, high), described["colour"])
        traces.insert(0, within.update(name=f"Within ±σ = {number(sigma)}", showlegend=True))
        marks += [guide_line(edge) for edge in (low, high) if abs(edge) == sigma]
    return chart(
        traces, LAMBDA_TITLE, described["axisName"], 400, LAMBDA_AXIS, shapes=marks, showlegend=True
    )


def error_curve(described: Mapping[str, Any], strength: float) -> go.Figure:
    x, colour = np.trim_zeros(np.array(described["lambdas"]), "b"), described["colour"]
    low, mean, high = (np.array(described[part][: x.size]) for part in ("low", "error", "high"))
    traces = [
        band(x, low, high, colour),
        go.Scatter(x=x, y=mean, mode="lines", line_color=colour, showlegend=False),
    ]
    title = f"{described['errorName']} (± SE)"
    marks = [guide_line(strength, vertical=True)] if strength else []
    return chart(traces, LAMBDA_TITLE, title, 300, LAMBDA_AXIS, shapes=marks)
