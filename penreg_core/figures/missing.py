"""The pattern of missing values."""

import numpy as np
import plotly.graph_objects as go

from penreg_core.figures.style import ACCENT, chart, named_ticks, rows_axis
from penreg_core.tables.design.build import Design
from penreg_core.tables.questions import count_of

MOST_COLUMNS, MOST_PATTERNS = 24, 10


def missing_patterns(design: Design) -> go.Figure:
    """The commonest combinations of gaps, among the predictors with most gaps."""
    names = sorted(design.missing, key=lambda name: -design.missing[name].sum())[:MOST_COLUMNS]
    codes = sum(design.missing[name].astype(np.int64) << k for k, name in enumerate(names))
    patterns, counts = np.unique(codes, return_counts=True)
    common = np.argsort(-counts, kind="stable")[:MOST_PATTERNS]
    gaps = (patterns[common, None] >> np.arange(len(names))) & 1
    heat = go.Heatmap(
        z=gaps,
        zmin=0,
        zmax=1,
        colorscale=[[0, "rgba(122,135,148,0.12)"], [1, ACCENT]],
        text=np.where(gaps, "missing", ""),
        texttemplate="%{text}" if len(names) <= 8 else None,
        showscale=False,
        xgap=3,
        ygap=3,
        hoverinfo="skip",
    )
    is_part = patterns.size > MOST_PATTERNS or len(design.missing) > MOST_COLUMNS
    return chart(
        [heat],
        "Only the commonest patterns and the gappiest predictors" if is_part else "",
        height=100 + 28 * common.size,
        xaxis=named_ticks(names),
        yaxis=rows_axis([count_of(int(count), "row") for count in counts[common]]),
    )
