"""Charts of one predictor's effect, of events against predictions, and of tuning criteria."""

from collections.abc import Sequence

import numpy as np
import plotly.graph_objects as go

from penreg_core.analysis.effects import PartialEffect
from penreg_core.analysis.fits import Fits, Model
from penreg_core.common import Floats, Ints
from penreg_core.figures.fit import cloud
from penreg_core.figures.style import (
    LAMBDA_AXIS,
    LAMBDA_TITLE,
    NEUTRAL,
    chart,
    guide_line,
    literal,
)
from penreg_core.report.text.wording import capitalised, number
from penreg_core.resampling.criteria import Criteria

_DASHES = ("solid", "dash", "dot")
_MOST_STEPS = 400


def partial_effect(fits: Fits, model: Model, effect: PartialEffect) -> go.Figure:
    is_stepped = getattr(model.penalty, "smoothness_orders", 1) == 0
    line = {"color": model.penalty.colour, "width": 3, "shape": "hv" if is_stepped else "linear"}
    traces = [
        go.Scatter(
            x=effect.grid,
            y=effect.curve,
            mode="lines",
            line=line,
            hovertemplate="%{x:.4g}: %{y:.4g}<extra></extra>",
        )
    ]
    title = capitalised(fits.family.words.scale)
    if effect.adjusted is not None:
        traces.insert(0, cloud(NEUTRAL, effect.x, effect.adjusted))
        title = fits.design.outcome + (
            ", adjusted for the other terms" if len(fits.prepared.names) > 1 else ""
        )
    return chart(traces, effect.name, title, 380)


def coefficient_by_position(model: Model, chain: Ints) -> go.Figure:
    names = [literal(model.names[j], 24) for j in chain]
    steps = go.Scatter(
        y=model.coef_per_sd[chain],
        text=names,
        mode="lines+markers" if chain.size <= 60 else "lines",
        line={"color": model.penalty.colour, "shape": "hvh", "width": 2.5},
        hovertemplate="%{text}: %{y:.4g}<extra></extra>",
    )
    ticks = list(range(0, chain.size, chain.size // 16 + 1))
    axis = {"tickvals": ticks, "ticktext": [names[k] for k in ticks], "zeroline": False}
    return chart([steps], "Position", "Coefficient per SD", xaxis=axis, shapes=[guide_line(0)])


def survival(
    model: Model, curves: list[tuple[Floats, Floats]], time_name: str, is_incidence: bool = False
) -> go.Figure:
    names = {1: ["Everyone"], 2: ["Lower risk", "Higher risk"]}.get(
        len(curves), ["Lowest third", "Middle third", "Highest third"]
    )
    traces = [
        go.Scatter(
            x=times[kept],
            y=1 - free[kept] if is_incidence else free[kept],
            name=name,
            mode="lines",
            hovertemplate="%{x:.4g}: %{y:.1%}",
            line={"color": model.penalty.colour, "shape": "hv", "dash": dash},
        )
        for (times, free), name, dash in zip(curves, names, _DASHES, strict=False)
        for kept in [np.unique(np.linspace(0, times.size - 1, _MOST_STEPS).astype(int))]
    ]
    return chart(
        traces,
        time_name,
        "Cumulative incidence" if is_incidence else "Free of the event",
        380,
        yaxis={"tickformat": ".0%"}
        | ({"rangemode": "tozero"} if is_incidence else {"range": [0, 1.02]}),
        showlegend=True,
    )


def criteria_curves(model: Model, criteria: Criteria) -> go.Figure:
    order = np.argsort(-criteria.lambdas)
    traces = []
    for (rule, scores), dash in zip(criteria.scores.items(), _DASHES, strict=True):
        judged = order[np.isfinite(scores[order])]
        height = (scores[judged] - scores.min()) / (np.ptp(scores[judged]) or 1.0)
        line = {"color": model.penalty.colour, "dash": dash}
        traces.append(
            go.Scatter(
                x=criteria.lambdas[judged],
                y=height,
                name=rule.upper(),
                mode="lines",
                line=line,
                hovertemplate="λ = %{x:.3g}",
            )
        )
    return chart(
        traces,
        LAMBDA_TITLE,
        "Criterion, scaled from 0 to 1",
        xaxis=LAMBDA_AXIS,
        showlegend=True,
    )


def l_curve(
    model: Model,
    misfit: Floats,
    size: Floats,
    values: Sequence[float],
    corner: int,
    symbol: str,
    titles: tuple[str, str],
    is_logarithmic: bool = False,
) -> go.Figure:
    """`values` are the λ, or the parameter, at each point."""
    texts = [f"{symbol} = {number(value)}" for value in values]
    line = go.Scatter(
        x=misfit,
        y=size,
        text=texts,
        mode="lines+markers",
        marker={"size": 4 if len(texts) > 30 else 8},
        line={"color": model.penalty.colour},
        hovertemplate="%{text}<extra></extra>",
    )
    mark = go.Scatter(
        x=[misfit[corner]],
        y=[size[corner]],
        text=[f"corner: {texts[corner]}"],
        mode="markers+text",
        textposition="middle right",
        marker={"symbol": "circle-open", "size": 16, "color": NEUTRAL, "line": {"width": 2}},
        hoverinfo="skip",
        cliponaxis=False,
    )
    axis = {"type": "log" if is_logarithmic else "linear"}
    return chart([line, mark], *titles, xaxis=axis, yaxis=axis)
