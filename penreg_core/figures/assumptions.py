"""One term's effect in each period of follow-up, or at each cut of a scale."""

import numpy as np
import plotly.graph_objects as go

from penreg_core.analysis.assumptions import Effects
from penreg_core.figures.style import ACCENT, chart, guide_line, named_ticks
from penreg_core.outcomes.sample_size import Z_95
from penreg_core.tables.design.build import Design


def effect_by_place(design: Design, effects: Effects, term: str) -> go.Figure:
    j = effects.terms.index(term)
    estimate, margin = effects.estimate[j], Z_95 * effects.se[j]
    points = go.Scatter(
        x=np.arange(estimate.size),
        y=estimate,
        error_y={"array": margin, "thickness": 1.5},
        mode="lines+markers",
        line_color=ACCENT,
        marker={"size": 10},
        hovertemplate="%{y:.3g}<extra></extra>",
    )
    place = f"{design.outcome}, mid-period" if design.kind.is_timed else f"Cut of {design.outcome}"
    return chart(
        [points],
        place,
        f"Log {design.family.words.ratio} of {term}",
        360,
        named_ticks(effects.places),
        shapes=[guide_line(effects.common[j])],
    )
