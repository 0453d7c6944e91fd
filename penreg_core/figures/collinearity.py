"""Charts of collinearity."""

import numpy as np
import plotly.graph_objects as go

from penreg_core.evaluation.collinearity import (
    MAP_TERMS,
    MODERATE,
    SEVERE,
    Collinearity,
    Decomposition,
)
from penreg_core.figures.style import (
    ACCENT,
    NEUTRAL,
    chart,
    guide_line,
    literal,
    named_ticks,
    rows_axis,
)
from penreg_core.report.text.wording import number

MOST_INDICES = 12
_SHADES = [[0, "rgba(43,127,158,0.06)"], [1, ACCENT]]
_SIGNED = [[0, "#8E5EA2"], [0.5, "rgba(122,135,148,0.06)"], [1, ACCENT]]


def condition_indices(scaled: Decomposition, as_paper: bool) -> go.Figure:
    indices = scaled.paper_indices if as_paper else scaled.indices
    few = indices.size <= 20
    points = go.Scatter(
        x=np.arange(1, indices.size + 1),
        y=indices,
        mode="lines+markers+text" if few else "lines+markers",
        text=[number(index) for index in indices],
        textposition="top center",
        cliponaxis=False,
        line={"color": ACCENT, "width": 1.5},
        marker={"size": np.where(indices >= MODERATE, 11, 7) if few else 4, "opacity": 1},
        hovertemplate="%{text}<extra></extra>",
    )
    thresholds = {MODERATE: "30: moderate", SEVERE: "100: severe"}
    labels = [
        {
            "text": text,
            "xref": "paper",
            "x": float(as_paper),
            "y": np.log10(at),
            "showarrow": False,
            "yanchor": "bottom",
            "font": {"color": NEUTRAL},
        }
        for at, text in thresholds.items()
    ]
    top = np.log10(max(indices.max(), SEVERE)) * 1.12
    return chart(
        [points],
        "Dimension",
        "Condition index",
        xaxis={"dtick": 1} if few else None,
        yaxis={"type": "log", "range": [-0.1, top], "dtick": 1, "showgrid": False},
        shapes=[guide_line(at) for at in thresholds],
        annotations=labels,
    )


def variance_proportions(scaled: Decomposition) -> go.Figure:
    """The largest indices, against the terms with most of their variance there."""
    assert scaled.proportions is not None
    shares, indices = scaled.proportions[::-1][:MOST_INDICES], scaled.indices[::-1][:MOST_INDICES]
    terms = np.sort(np.argsort(-shares.max(axis=0), kind="stable")[:MAP_TERMS])
    shares, names = shares[:, terms].T, [scaled.names[j] for j in terms]
    heat = go.Heatmap(
        z=shares,
        zmin=0,
        zmax=1,
        colorscale=_SHADES,
        xgap=2,
        ygap=2,
        showscale=False,
        text=[[f"{share:.2f}" if share >= 0.3 else "" for share in row] for row in shares],
        texttemplate="%{text}",
        hovertemplate="%{z:.3f}<extra></extra>",
    )
    is_part = terms.size < len(scaled.names) or indices.size < scaled.indices.size
    return chart(
        [heat],
        "Condition index" + (" (the largest only)" if is_part else ""),
        height=110 + 24 * len(names),
        xaxis=named_ticks([number(index) for index in indices]),
        yaxis=rows_axis(names),
    )


def inflation_factors(result: Collinearity) -> go.Figure:
    assert result.vif is not None
    shown = np.argsort(-result.vif, kind="stable")[:MAP_TERMS]
    vif = result.vif[shown]
    ceiling = 3 * vif[np.isfinite(vif)].max(initial=10.0)
    bars = go.Bar(
        x=np.minimum(vif, ceiling),
        y=np.arange(shown.size),
        orientation="h",
        marker_color=ACCENT,
        text=["infinite" if np.isinf(value) else number(value) for value in vif],
        textposition="outside",
        cliponaxis=False,
        hoverinfo="skip",
    )
    scope = f" (the {MAP_TERMS} largest)" if result.vif.size > MAP_TERMS else ""
    return chart(
        [bars],
        f"Variance inflation factor{scope}",
        height=110 + 24 * shown.size,
        xaxis={"type": "log", "range": [-0.1, np.log10(ceiling) * 1.15], "dtick": 1},
        yaxis=rows_axis([result.names[j] for j in shown]),
        shapes=[guide_line(10, vertical=True)],
    )


def correlations(result: Collinearity) -> go.Figure:
    names = result.map_names
    heat = go.Heatmap(
        z=result.correlation,
        zmin=-1,
        zmax=1,
        colorscale=_SIGNED,
        xgap=1,
        ygap=1,
        colorbar={"thickness": 12},
        texttemplate="%{z:.2f}" if len(names) <= 14 else None,
        text=[[f"{literal(row)} and {literal(column)}" for column in names] for row in names],
        hovertemplate="%{text}: %{z:.3f}<extra></extra>",
    )
    height = 200 + (32 if len(names) <= 14 else 16) * len(names)
    return chart([heat], height=height, xaxis=named_ticks(names), yaxis=rows_axis(names))
