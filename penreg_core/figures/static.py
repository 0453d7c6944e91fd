"""A chart as an SVG or PNG file, for print.

Plotly's own export needs a browser, so Matplotlib redraws the few kinds of mark that we use.
"""

import html
import io
import re
import threading
import warnings
from typing import Any

import numpy as np
import plotly.graph_objects as go
from matplotlib import rc_context, ticker
from matplotlib.axes import Axes
from matplotlib.colors import LinearSegmentedColormap
from matplotlib.figure import Figure
from matplotlib.patches import Rectangle
from matplotlib.transforms import blended_transform_factory

from penreg_core.figures.style import ACCENT, NEUTRAL

WIDTH_INCHES = 6.5
_STYLE: Any = {
    "font.size": 9,
    "text.parse_math": False,  # a name with dollar signs stays text
    "svg.fonttype": "none",
    "svg.hashsalt": "penreg",
    "axes.spines.top": False,
    "axes.spines.right": False,
}
_MARKERS = {"circle": "o", "square": "s", "diamond": "D", "triangle-up": "^", "triangle-down": "v"}
_MARKERS |= {"cross": "P", "x": "X", "star": "*", "pentagon": "p", "line-ns": "|"}
_DASHES = {"dash": "--", "dot": ":", "dashdot": "-."}
_STEPS = {"hv": "steps-post", "hvh": "steps-mid"}
_drawing = threading.Lock()  # Matplotlib's settings are global


def image(figure: go.Figure, kind: str) -> bytes:
    """`kind` is "svg" or "png"."""
    layout, file = figure.layout, io.BytesIO()
    with _drawing, rc_context(_STYLE), warnings.catch_warnings():
        warnings.simplefilter("ignore")  # one about a missing glyph would quote a name
        page = Figure((WIDTH_INCHES, (layout.height or 340) / 100), layout="constrained")
        axes = page.subplots()
        axes.set(**{f"{name}scale": "log" for name in "xy" if layout[f"{name}axis"].type == "log"})
        _bars(axes, [trace for trace in figure.data if trace.type == "bar"], bool(layout.barmode))
        for trace in figure.data:
            if trace.type != "bar":
                {"scatter": _scatter, "heatmap": _heatmap}[trace.type](axes, trace)
        for shape in layout.shapes:
            _shape(axes, shape)
        for note in layout.annotations:
            _annotation(axes, note)
        _axis(axes, "x", layout.xaxis)
        _axis(axes, "y", layout.yaxis)
        if layout.showlegend:
            _legend(page)
        axes.set_title(_plain(layout.title.text), loc="left", fontsize=8, color=NEUTRAL)
        page.savefig(file, format=kind, dpi=300, metadata={"Date": None} if kind == "svg" else None)
    return file.getvalue()


def _legend(page: Figure) -> None:
    """In as many columns as fit the page."""
    for n_columns in range(4, 0, -1):
        legend = page.legend(loc="outside upper center", ncols=n_columns, frameon=False)
        if n_columns == 1 or legend.get_window_extent().width <= page.bbox.width:
            return
        legend.remove()


def _plain(text: object) -> str:
    """Our own tags go; users' text was escaped, and comes back."""
    return html.unescape(re.sub(r"</?b>", "", str(text or "").replace("<br>", "\n")))


def _colour(*choices: Any) -> Any:
    colour = next((each for each in choices if each is not None), ACCENT)
    if not isinstance(colour, str):
        return [_colour(each) for each in colour]
    if colour.startswith("rgba"):
        return tuple(np.array(colour[5:-1].split(","), dtype=float) / (255, 255, 255, 1))
    return colour


def _line(line: Any, default_width: float = 2.0) -> dict[str, Any]:
    width = default_width if line.width is None else line.width
    return {"linewidth": 0.75 * width, "linestyle": _DASHES.get(line.dash, "-")}


def _scatter(axes: Axes, trace: Any) -> None:
    y, mode, marker = np.asarray(trace.y, dtype=float), trace.mode or "lines", trace.marker
    x = np.arange(y.size) if trace.x is None else np.asarray(trace.x)
    colour = _colour(trace.line.color, marker.color)
    label = _label(trace)
    if trace.fill == "toself":
        axes.fill(x, y, color=_colour(trace.fillcolor), linewidth=0, **label)
        label = {}
    if "lines" in mode and trace.line.width != 0:
        steps = _STEPS.get(trace.line.shape, "default")
        axes.plot(
            x, y, color=colour, drawstyle=steps, alpha=trace.opacity, **_line(trace.line), **label
        )
        label = {}
    x_reach, y_reach = (
        None
        if bar.array is None
        else np.abs([bar.array if bar.arrayminus is None else bar.arrayminus, bar.array])
        for bar in (trace.error_x, trace.error_y)
    )
    if x_reach is not None or y_reach is not None:
        axes.errorbar(x, y, y_reach, x_reach, "none", ecolor=colour, linewidth=1, capsize=2)
    if "markers" in mode:
        symbol = marker.symbol or "circle"
        is_open, shape = (
            symbol.endswith("-open") and "line" not in symbol,
            symbol.removesuffix("-open"),
        )
        face = _colour(marker.color, colour)
        axes.scatter(
            x,
            y,
            (0.7 * np.asarray(6 if marker.size is None else marker.size)) ** 2,
            marker=_MARKERS.get(shape, "o"),
            facecolors="none" if is_open else face,
            edgecolors=_colour(marker.line.color, marker.color, colour),
            alpha=marker.opacity,
            zorder=3,
            **label,
        )
    if "text" in mode:
        vertical, horizontal = (trace.textposition or "middle center").split()
        shift = {"top": 6, "bottom": -6, "right": 8, "left": -8}
        place: dict[str, Any] = {
            "xytext": (shift.get(horizontal, 0), shift.get(vertical, 0)),
            "ha": {"right": "left", "left": "right"}.get(horizontal, "center"),
            "va": {"top": "bottom", "bottom": "top"}.get(vertical, "center"),
        }
        for at, text in zip(zip(x, y, strict=True), trace.text, strict=True):
            axes.annotate(_plain(text), at, textcoords="offset points", fontsize=7, **place)


def _bars(axes: Axes, traces: list[Any], is_stacked: bool) -> None:
    base, width = 0.0, 0.8 if is_stacked else 0.8 / max(len(traces), 1)
    for number, trace in enumerate(traces):
        is_flat = trace.orientation == "h"
        place, size = map(np.asarray, (trace.y, trace.x) if is_flat else (trace.x, trace.y))
        shift = 0.0 if is_stacked else (number + 0.5) * width - 0.4
        draw: Any = axes.barh if is_flat else axes.bar
        bars = draw(
            place + shift, size, width, base, color=_colour(trace.marker.color), **_label(trace)
        )
        base = base + size * is_stacked
        if trace.text is not None:
            axes.bar_label(bars, list(map(_plain, trace.text)), padding=2, fontsize=7)


def _label(trace: Any) -> dict[str, Any]:
    """Matplotlib hides a label that starts with an underscore, so each starts with a space."""
    is_shown = trace.name and trace.showlegend is not False
    return {"label": f" {_plain(trace.name)}"} if is_shown else {}


def _heatmap(axes: Axes, trace: Any) -> None:
    shades = [(float(at), _colour(colour)) for at, colour in trace.colorscale]
    z, scale = np.asarray(trace.z, dtype=float), LinearSegmentedColormap.from_list("shades", shades)
    cells = axes.imshow(
        z, scale, vmin=trace.zmin, vmax=trace.zmax, aspect="auto", interpolation="none"
    )
    if trace.showscale is not False:
        axes.figure.colorbar(cells, label=_plain(trace.colorbar.title.text))
    if trace.texttemplate:
        for (row, column), value in np.ndenumerate(z):
            text = trace.text[row][column] if "text" in trace.texttemplate else f"{value:.2f}"
            axes.text(column, row, _plain(text), ha="center", va="center", fontsize=6)


def _frame_of(axes: Axes, item: Any) -> Any:
    return blended_transform_factory(
        *(axes.transAxes if ref == "paper" else axes.transData for ref in (item.xref, item.yref))
    )


def _shape(axes: Axes, shape: Any) -> None:
    if shape.type == "rect":
        size = shape.x1 - shape.x0, shape.y1 - shape.y0
        look = {
            "facecolor": _colour(shape.fillcolor),
            "zorder": 0,
            "transform": _frame_of(axes, shape),
        }
        alpha = shape.opacity if isinstance(look["facecolor"], str) else None
        axes.add_artist(Rectangle((shape.x0, shape.y0), *size, alpha=alpha, **look))
    elif shape.xref == "paper":
        axes.axhline(shape.y0, color=_colour(shape.line.color), **_line(shape.line))
    else:
        axes.axvline(shape.x0, color=_colour(shape.line.color), **_line(shape.line))


def _annotation(axes: Axes, note: Any) -> None:
    """On a logarithmic axis, Plotly places a note by the logarithm."""
    x, y = (
        10**at if ref != "paper" and scale == "log" else at
        for at, ref, scale in (
            (note.x, note.xref, axes.get_xscale()),
            (note.y, note.yref, axes.get_yscale()),
        )
    )
    side = note.xanchor or ({0: "left", 1: "right"}.get(x) if note.xref == "paper" else None)
    look = {
        "ha": side or "center",
        "va": note.yanchor or "center",
        "color": _colour(note.font.color, "black"),
    }
    axes.text(x, y, _plain(note.text), transform=_frame_of(axes, note), fontsize=8, **look)


def _axis(axes: Axes, name: str, given: Any) -> None:
    axis, is_log = getattr(axes, f"{name}axis"), given.type == "log"
    axis.set_label_text(_plain(given.title.text))
    if given.tickvals is not None:
        texts = list(map(_plain, given.ticktext))
        axis.set_ticks(given.tickvals, texts)
        axis.set_minor_locator(ticker.NullLocator())
        if name == "x" and sum(map(len, texts)) > 70:
            axis.set_tick_params(labelrotation=90)
    elif given.tickformat and given.tickformat.endswith("%"):
        axis.set_major_formatter(ticker.PercentFormatter(1.0))
    elif is_log:
        axis.set_major_formatter(ticker.StrMethodFormatter("{x:g}"))
        is_short = np.ptp(np.log10(axis.get_view_interval())) < 2
        axis.set_minor_locator(ticker.LogLocator(subs=(2, 3, 5) if is_short else "auto"))
        axis.set_minor_formatter(ticker.StrMethodFormatter("{x:g}" if is_short else ""))
    if given.scaleanchor:
        axes.set_aspect("equal")
    if given.showticklabels is False:
        axis.set_ticks([])
    if given.range is not None:
        axes.set(
            **{f"{name}lim": 10 ** np.array(given.range, dtype=float) if is_log else given.range}
        )
    elif given.autorange == "reversed":
        axis.set_inverted(True)
