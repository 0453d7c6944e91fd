"""Coefficient paths and the cross-validation curve, standing still."""

import numpy as np
import plotly.graph_objects as go

from penreg_core.analysis.fits import Model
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
from penreg_core.report.text.wording import capitalised, number

MOST_PATHS = 100


def _positive(model: Model) -> np.ndarray:
    """Positions on the path, from the largest λ down. A logarithmic axis has no zero."""
    lambdas = model.cv.lambdas
    return np.argsort(-lambdas, kind="stable")[: np.count_nonzero(lambdas)]


def coefficient_paths(model: Model, strength: float) -> go.Figure:
    steps = _positive(model)
    x, per_sd = model.cv.lambdas[steps], model.cv.path.coef_per_sd[steps]
    order = np.lexsort((-np.abs(per_sd).max(axis=0), -np.abs(model.coef_per_sd)))[:MOST_PATHS]
    named, rest = order[: len(PALETTE)], order[len(PALETTE) :]
    traces = [
        go.Scatter(
            x=x, y=per_sd[:, j], name=literal(model.names[j], 24), mode="lines", line_color=colour
        )
        for j, colour in zip(named, PALETTE, strict=False)
    ]
    if rest.size:
        others = go.Scatter(
            x=np.tile(np.append(x, np.nan), rest.size),
            y=np.vstack([per_sd[:, rest], np.full(rest.size, np.nan)]).T.ravel(),
            name="Others" if order.size == per_sd.shape[1] else f"The next {rest.size}",
            mode="lines",
            line={"color": NEUTRAL, "width": 1},
            opacity=0.6,
        )
        traces.insert(0, others)
    marks = [guide_line(strength, vertical=True)] if strength else []
    if model.sigma is not None:
        # As on the screen, the band stops at the chart's edge.
        ends = np.array([min(per_sd.min(), 0), max(per_sd.max(), 0)]) + 0.05 * np.ptp(
            per_sd
        ) * np.array([-1, 1])
        low, high = np.clip(ends, -model.sigma, model.sigma)
        within = band(x[[0, -1]], np.full(2, low), np.full(2, high), model.penalty.colour)
        traces.insert(0, within.update(name=f"Within ±σ = {number(model.sigma)}", showlegend=True))
        marks += [guide_line(edge) for edge in (low, high) if abs(edge) == model.sigma]
    return chart(
        traces, LAMBDA_TITLE, "Coefficient per SD", 400, LAMBDA_AXIS, shapes=marks, showlegend=True
    )


def error_curve(model: Model, strength: float) -> go.Figure:
    steps, cv, colour = _positive(model), model.cv, model.penalty.colour
    low, mean, high = (model.family.shown_error(cv.mean + k * cv.se)[steps] for k in (-1, 0, 1))
    x = cv.lambdas[steps]
    traces = [
        band(x, low, high, colour),
        go.Scatter(x=x, y=mean, mode="lines", line_color=colour, showlegend=False),
    ]
    title = f"{capitalised(model.family.words.error.shown)} (± SE)"
    marks = [guide_line(strength, vertical=True)] if strength else []
    return chart(traces, LAMBDA_TITLE, title, 300, LAMBDA_AXIS, shapes=marks)
