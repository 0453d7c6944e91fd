"""Charts of tests."""

from collections.abc import Sequence

import numpy as np
import plotly.graph_objects as go

from penreg_core.common import Floats
from penreg_core.figures.style import (
    ACCENT,
    GUIDE,
    NEUTRAL,
    Interval,
    chart,
    guide_line,
    intervals,
    literal,
)
from penreg_core.inference.screening import adjusted
from penreg_core.inference.selective import Selective

MOST_ROWS = 25
_MOST_POINTS = 1500


def against_chance(p: Floats, names: Sequence[str]) -> go.Figure:
    """Sorted p-values beside those that pure noise would give. The dull middle is thinned."""
    count = int(np.sum(~np.isnan(p)))
    ranks = np.unique(np.geomspace(1, max(count, 1), 3 * _MOST_POINTS).astype(int) - 1)[:count]
    shown = np.argsort(p)[ranks]
    expected, found = -np.log10((ranks + 1) / (count + 1)), -np.log10(np.maximum(p[shown], 1e-300))
    passes = adjusted(p, "holm")[shown] < 0.05
    traces = [
        go.Scatter(
            x=expected[part],
            y=found[part],
            text=[literal(names[j]) for j in shown[part]],
            name=name,
            mode="markers",
            marker={"color": colour, "size": 8},
            hovertemplate="%{text}<extra></extra>",
        )
        for name, part, colour in (
            ("Passes Holm's adjustment", passes, ACCENT),
            ("Fails it" if passes.any() else "Fails Holm's adjustment", ~passes, NEUTRAL),
        )
        if part.any()
    ]
    span = [0, expected.max(initial=1.0)]
    traces.append(
        go.Scatter(x=span, y=span, mode="lines", line=GUIDE, name="Pure noise", hoverinfo="skip")
    )
    return chart(traces, "−log₁₀ p expected by chance", "−log₁₀ p found", 360, showlegend=True)


def selective_intervals(found: Selective, names: Sequence[str]) -> go.Figure:
    """An interval can be endless, so the axis stops a little past the estimates."""
    shown = np.argsort(found.p, kind="stable")[:MOST_ROWS]
    reach = 1.5 * np.max(np.abs(found.estimate) + 3 * found.se)
    low, high = np.clip(found.interval, -2 * reach, 2 * reach)
    rows = [
        Interval(
            names[found.terms[j]],
            ACCENT if found.p[j] < 0.05 else NEUTRAL,
            found.estimate[j],
            low[j],
            high[j],
        )
        for j in shown
    ]
    ends = np.clip([min(low[shown].min(), 0.0), max(high[shown].max(), 0.0)], -reach, reach)
    axis = {"range": ends + np.array([-0.03, 0.03]) * np.ptp(ends)}
    title = "Coefficient per SD, with its selective 95% interval"
    return intervals(rows, title, xaxis=axis, shapes=[guide_line(0, vertical=True)])
