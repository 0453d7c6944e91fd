"""Charts of a validation. All but `each_patient` hold no single patient's data."""

from collections.abc import Sequence

import numpy as np
import plotly.graph_objects as go

from penreg_core.analysis.external import Subgroup
from penreg_core.evaluation import curves
from penreg_core.evaluation.performance import Tested
from penreg_core.evaluation.validation import Stability
from penreg_core.figures.fit import cloud
from penreg_core.figures.style import (
    ACCENT,
    GUIDE,
    NEUTRAL,
    Interval,
    band,
    bars,
    chart,
    diagonal,
    guide_line,
    intervals,
)
from penreg_core.outcomes.catalogue import MEASURES
from penreg_core.resampling.bootstrap import percentile_interval

MOST_ROWS = 25
_PERCENT = {"tickformat": "~%"}


def _axis_for(unit: str) -> dict[str, str] | None:
    return _PERCENT if unit.startswith("risk") else None


def calibration(groups: curves.Calibration, unit: str, colour: str = ACCENT) -> go.Figure:
    predicted, observed, low, high = groups
    points = go.Scatter(
        x=predicted,
        y=observed,
        error_y={"array": high - observed, "arrayminus": observed - low, "thickness": 1.5},
        mode="markers",
        marker={"color": colour, "size": 10},
        hovertemplate="predicted %{x:.3g}, observed %{y:.3g}<extra></extra>",
    )
    axis = _axis_for(unit)
    traces = [diagonal(np.append(predicted, observed)), points]
    return chart(traces, f"Predicted {unit}", f"Observed {unit}", 380, axis, axis)


def roc(tested: Tested) -> go.Figure:
    false, true = curves.roc(tested)
    line = go.Scatter(
        x=false,
        y=true,
        mode="lines",
        line_color=ACCENT,
        hovertemplate="%{x:.0%}, %{y:.0%}<extra></extra>",
    )
    return chart([diagonal(false), line], "1 − specificity", "Sensitivity", 380, _PERCENT, _PERCENT)


def decision_curve(tested: Tested) -> go.Figure:
    thresholds, model, everyone = curves.decision_curve(tested)
    series = {
        "Follow the model": (model, {"color": ACCENT, "width": 3}),
        "Treat everyone": (everyone, {"color": NEUTRAL}),
        "Treat nobody": (0 * model, GUIDE),
    }
    traces = [
        go.Scatter(
            x=thresholds,
            y=y,
            name=name,
            mode="lines",
            line=line,
            hovertemplate="%{x:.0%}: %{y:.3f}",
        )
        for name, (y, line) in series.items()
    ]
    axis = {"range": [-0.15 * everyone[0], 1.05 * everyone[0]]}
    return chart(
        traces, "Risk at which you would treat", "Net benefit", 380, _PERCENT, axis, showlegend=True
    )


def subgroups(groups: Sequence[Subgroup], measure: str, overall: float) -> go.Figure:
    rows = [Interval(each.name, ACCENT, *each.estimates[measure]) for each in groups]
    marks = [guide_line(overall, vertical=True)] if np.isfinite(overall) else []
    return intervals(rows, f"{MEASURES[measure].label}, with its 95% interval", shapes=marks)


def selection(shares: dict[str, float], title: str) -> go.Figure:
    shown = sorted(shares, key=lambda name: -shares[name])[:MOST_ROWS]
    scope = f" (the top {MOST_ROWS})" if len(shares) > MOST_ROWS else ""
    return bars(
        {name: shares[name] for name in shown}, title + scope, xaxis=_PERCENT | {"range": [0, 1.02]}
    )


def movement(stability: Stability, unit: str) -> go.Figure:
    """In groups of patients, by the final model's prediction."""
    groups = curves.groups_by(stability.original, 20)
    x = np.array([stability.original[rows].mean() for rows in groups])
    ends = percentile_interval(stability.predicted - stability.original)
    low, high = x + np.transpose([ends[:, rows].mean(axis=1) for rows in groups])
    axis = _axis_for(unit)
    traces = [band(x, low, high, ACCENT), diagonal(x)]
    if x.size == 1:
        traces.append(
            go.Scatter(x=[x[0]] * 2, y=[low[0], high[0]], mode="lines", line_color=ACCENT)
        )
    return chart(
        traces, f"Predicted {unit}, by the final model", "By models of resamples", 380, axis, axis
    )


def each_patient(stability: Stability, unit: str) -> go.Figure:
    points, axis = cloud(ACCENT, stability.original, stability.movement), _axis_for(unit)
    return chart(
        [points],
        f"Predicted {unit}, by the final model",
        "Its average move",
        380,
        axis,
        {"rangemode": "tozero", **(axis or {})},
    )
