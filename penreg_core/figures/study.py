"""Charts of a simulation study."""

from collections.abc import Mapping, Sequence

import numpy as np
import plotly.graph_objects as go

from penreg_core.common import Floats
from penreg_core.figures.style import (
    ACCENT,
    NEUTRAL,
    SYMBOLS,
    Interval,
    chart,
    colour_of,
    guide_line,
    intervals,
    named_ticks,
    rows_axis,
)
from penreg_core.report.text.study import error_name, labels
from penreg_core.resampling.comparison import MEAN
from penreg_core.simulation import paper
from penreg_core.simulation.replicates import Results
from penreg_core.simulation.study import SWEEPABLE, Study
from penreg_core.simulation.tally import Tally

_TIE_COLOUR = "rgba(122,135,148,0.25)"


def _shown(tally: Tally) -> list[int]:
    """The mean alone is left out where it is so far behind that it would hide the rest."""
    mean = tally.mean()
    is_far = mean[-1] - mean[:-1].max() > 2 * np.ptp(mean[:-1]) + 4 * tally.se()[:-1].max()
    return [k for k in tally.ranking if not (is_far and tally.methods[k].name == MEAN)]


def _row(tally: Tally, k: int, centre: float, margin: float) -> Interval:
    name, label, _ = tally.methods[k]
    return Interval(label, colour_of(name), centre, centre - margin, centre + margin)


def errors(study: Study, tally: Tally) -> go.Figure:
    rows = [_row(tally, k, tally.mean()[k], tally.se()[k]) for k in _shown(tally)]
    return intervals(rows, f"{error_name(study)} (± SE)")


def differences(tally: Tally) -> go.Figure:
    gaps = {k: tally.difference(k, tally.focus) for k in _shown(tally) if k != tally.focus}
    rows = [_row(tally, k, gap.estimate, gap.high - gap.estimate) for k, gap in gaps.items()]
    title = "← better than Huber   ·   difference in error   ·   worse →"
    return intervals(rows, title, shapes=[guide_line(0, vertical=True)])


def _stacked(tally: Tally, parts: Mapping[str, Floats], title: str) -> go.Figure:
    shown = [k for k in tally.ranking if tally.methods[k].name != MEAN]
    bars = [
        go.Bar(
            x=values[shown],
            y=np.arange(len(shown)),
            orientation="h",
            name=name,
            marker_color=colour,
            hovertemplate="%{x:.3g}",
        )
        for (name, values), colour in zip(parts.items(), (ACCENT, "#E69F00"), strict=True)
    ]
    axis = rows_axis(labels(tally, shown))
    figure = chart(bars, title, height=300, yaxis=axis, barmode="stack", showlegend=True)
    return figure.update_layout(legend_traceorder="normal")


def bias_and_variance(tally: Tally) -> go.Figure:
    parts = {"Bias²": tally.squared_bias, "Variance": tally.variance}
    return _stacked(tally, parts, "Squared error, summed over the coefficients")


def selections(tally: Tally) -> go.Figure:
    parts = {"Truly nonzero": tally.mean("true"), "Truly zero": tally.mean("false")}
    return _stacked(tally, parts, "Predictors kept, on average")


def _sweep_axis(values: Sequence[float]) -> dict[str, object]:
    is_wide = min(values) > 0 and max(values) / min(values) >= 10
    ticks = {"tickvals": list(values), "ticktext": [f"{value:,.4g}" for value in values]}
    return {"type": "log" if is_wide else "linear", **ticks}


def curves(study: Study, results: Results, against_huber: bool) -> go.Figure:
    """Along one setting: each method's error, or its paired difference from Huber's."""
    ((setting, values),), first = study.sweeps, results.tallies[0]
    order, traces = np.argsort(values), []
    for k, (name, label, _) in enumerate(first.methods):
        if name == MEAN or (against_huber and k == first.focus):
            continue
        centre, margin = np.transpose(
            [
                _relative_gap(tally, k) if against_huber else (tally.mean()[k], tally.se()[k])
                for tally in results.tallies
            ]
        )
        traces.append(
            go.Scatter(
                x=np.take(values, order),
                y=centre[order],
                error_y={"array": margin[order], "thickness": 1, "width": 3},
                name=label,
                mode="lines+markers",
                line_color=colour_of(name),
                marker={"size": 8, "symbol": SYMBOLS[k % len(SYMBOLS)]},
                hovertemplate="%{y:.4g}",
            )
        )
    means = np.array([tally.mean()[:-1] for tally in results.tallies])
    is_wide = not against_huber and 0 < 20 * means.min() < means.max()
    return chart(
        traces,
        SWEEPABLE[setting],
        "Error above Huber's, %" if against_huber else f"{error_name(study)} (± SE)",
        400,
        _sweep_axis(values),
        {"type": "log", "dtick": "D2", "minorloglabels": "complete"} if is_wide else None,
        showlegend=True,
        shapes=[guide_line(0)] if against_huber else [],
    )


def _relative_gap(tally: Tally, k: int) -> tuple[float, float]:
    gap, unit = tally.difference(k, tally.focus), tally.mean()[tally.focus] / 100 or np.nan
    return gap.estimate / unit, (gap.high - gap.estimate) / unit


def winners_map(study: Study, results: Results) -> go.Figure:
    """A cell is coloured only where one method is clearly best."""
    across, up = study.sweeps
    cells, notes = [], []
    for number, tally in enumerate(results.tallies):
        x, y = divmod(number, len(up.values))
        names, is_clear = labels(tally, tally.leaders), len(tally.leaders) == 1
        colour = colour_of(tally.methods[tally.leaders[0]].name) if is_clear else _TIE_COLOUR
        edges = {"x0": x - 0.49, "x1": x + 0.49, "y0": y - 0.48, "y1": y + 0.48}
        look = {"fillcolor": colour, "opacity": 0.55, "line": {"width": 0}, "layer": "below"}
        cells.append({"type": "rect", **edges, **look})
        is_roomy = len(names) <= 3 and len(across.values) <= 6
        tie = f"Tie:<br>{'<br>'.join(names)}" if is_roomy else f"Tie of {len(names)}"
        notes.append((x, y, f"<b>{names[0]}</b>" if is_clear else tie, ", ".join(names)))
    x_at, y_at, text, hover = zip(*notes, strict=True)
    words = go.Scatter(x=x_at, y=y_at, text=text, hovertext=hover, mode="text", hoverinfo="text")
    xaxis, yaxis = (
        named_ticks([f"{value:,.4g}" for value in values]) | {"range": [-0.5, len(values) - 0.5]}
        for _, values in study.sweeps
    )
    titles = SWEEPABLE[across.setting], SWEEPABLE[up.setting]
    return chart([words], *titles, 110 + 80 * len(up.values), xaxis, yaxis, shapes=cells)


def beside_printed(example: int, tally: Tally) -> go.Figure:
    printed, rows = paper.printed(example), np.arange(len(tally.methods))
    series = {
        "Printed": ([row.mse for row in printed], [row.se for row in printed], NEUTRAL, -0.15),
        "Ours": (tally.mean(), tally.se(), ACCENT, 0.15),
    }
    traces = [
        go.Scatter(
            x=mse,
            y=rows + offset,
            error_x={"array": se, "width": 0},
            name=name,
            mode="markers",
            marker={"color": colour, "size": 9, "symbol": symbol},
            hovertemplate="%{x:.4g}",
        )
        for (name, (mse, se, colour, offset)), symbol in zip(series.items(), SYMBOLS, strict=False)
    ]
    axis = rows_axis(labels(tally, rows.tolist()))
    return chart(traces, "Test MSE (± SE)", "", 120 + 32 * rows.size, None, axis, showlegend=True)
