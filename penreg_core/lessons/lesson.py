"""What a lesson is made of."""

from collections.abc import Callable, Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np
import plotly.graph_objects as go

from penreg_core.analysis.sources import Source, table_of
from penreg_core.common import Floats
from penreg_core.penalties.lasso import Lasso
from penreg_core.penalties.penalty import Penalty
from penreg_core.solvers.least_squares.quadratic import Quadratic, Rows
from penreg_core.solvers.least_squares.whole_path import solve_path


class Control(NamedTuple):
    """A slider if its values are numbers, and otherwise a row of buttons."""

    key: str  # in the page's address
    label: str
    values: Sequence[Any]
    start: Any
    term: str  # of the glossary


class View(NamedTuple):
    panels: Mapping[str, go.Figure]  # of the one figure, by title
    reading: str  # what these settings show
    data: Callable[[], Source]


class Part(NamedTuple):
    title: str
    controls: tuple[Control, ...]
    view: Callable[..., View]  # given the controls' values
    page: str = "fit"  # where its data open
    method: str = Lasso.name  # the one that is shown there


class Lesson(NamedTuple):
    title: str
    question: str
    takeaway: str  # true at every setting
    parts: tuple[Part, ...]


SAMPLES = range(1, 21)


def source_from(
    title: str,
    X: Floats,
    y: Floats,
    truth: Floats | None = None,
    about: str = "",
    prefix: str = "x",
) -> Source:
    names = [f"{prefix}{j}" for j in range(1, X.shape[1] + 1)]
    table = table_of({**dict(zip(names, X.T, strict=True)), "y": y}, "lesson")
    known = None if truth is None else dict(zip(names, truth.tolist(), strict=True))
    return Source(
        f"Synthetic data: {title}", table, about, outcomes=("y",), truth=known, is_synthetic=True
    )


def solved(
    X: Floats, y: Floats, penalty: Penalty, strength: float, weights: Floats | None = None
) -> Floats:
    """Minimise ‖y − Xb‖²/2 + λ Σ ψ(b), as on a blackboard: no intercept and no scaling."""
    loss = Quadratic.from_rows(
        Rows(np.ascontiguousarray(X.T, float), y), np.ones(X.shape[1]), len(y)
    )
    return solve_path(loss, penalty.shape, np.array([float(strength)]), weights).coef[0]


def with_exact_slopes(correlation: Floats, slopes: Floats, n_rows: int = 50) -> Source:
    """Data whose correlations and least-squares slopes are exactly these."""
    drawn = np.random.default_rng(0).standard_normal((n_rows, slopes.size + 1))
    basis = np.linalg.qr(drawn - drawn.mean(axis=0))[0] * np.sqrt(n_rows)
    X = basis[:, 1:] @ np.linalg.cholesky(correlation).T
    about = "Made so that least squares gives exactly the lesson's unpenalised estimate."
    return source_from("a lesson's estimate", X, X @ slopes + basis[:, 0], about=about)


def line(
    x: Any,
    y: Any,
    name: str | None,
    colour: str,
    dash: str = "solid",
    width: float = 3.5,
    **options: Any,
) -> go.Scatter:
    look = {"color": colour, "dash": dash, "width": width}
    options = {"mode": "lines", "showlegend": name is not None, **options}
    return go.Scatter(x=x, y=y, name=name, line=look, hovertemplate="%{y:.3g}", **options)


def dots(
    x: Any,
    y: Any,
    name: str | None,
    colour: str,
    size: float = 8,
    symbol: str = "circle",
    opacity: float = 1,
) -> go.Scatter:
    look = {"color": colour, "size": size, "symbol": symbol, "opacity": opacity}
    return go.Scatter(
        x=x,
        y=y,
        name=name,
        mode="markers",
        marker=look,
        showlegend=name is not None,
        hoverinfo="skip",
    )
