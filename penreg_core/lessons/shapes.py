"""What a penalty does: its cost, its pull, its shrinkage rule, and the same in two dimensions."""

import numpy as np

from penreg_core.common import Floats
from penreg_core.figures.style import NEUTRAL, chart
from penreg_core.lessons.lesson import (
    Control,
    Lesson,
    Part,
    View,
    dots,
    line,
    solved,
    with_exact_slopes,
)
from penreg_core.penalties.adaptive_lasso import AdaptiveLasso
from penreg_core.penalties.elastic_net import ElasticNet
from penreg_core.penalties.huber import Huber
from penreg_core.penalties.lasso import Lasso
from penreg_core.penalties.penalty import Penalty
from penreg_core.penalties.ridge import Ridge
from penreg_core.report.text.wording import number

GRID = np.linspace(-4, 4, 161)
ESTIMATE = np.array([2.0, 0.6])
_DASHES = ("dash", "dot", "dashdot", "solid")
_PLANE_PENALTIES = {each.label: each for each in (Ridge(), Lasso(), ElasticNet(0.5), Huber(0.4))}
_PLANE_STRENGTH = 0.8


def rules(strength: float, sigma: float) -> View:
    penalties = (Ridge(), Lasso(), ElasticNet(0.5), Huber(sigma))
    alone = np.eye(GRID.size)  # each estimate on the grid is a problem of its own
    curves = {
        "Cost ψ": [each.shape.cost(GRID) for each in penalties],
        "Pull ψ′": [each.shape.pull(GRID) for each in penalties],
        "Shrinkage": [solved(alone, GRID, each, strength) for each in penalties],
    }
    traces = {
        title: [
            line(GRID, y, each.label, each.colour, dash, 3)
            for y, each, dash in zip(ys, penalties, _DASHES, strict=True)
        ]
        for title, ys in curves.items()
    }
    adaptive = solved(alone, GRID, Lasso(), strength, 1 / np.maximum(np.abs(GRID), 1e-9))
    traces["Shrinkage"] += [
        line(GRID, adaptive, AdaptiveLasso.label, AdaptiveLasso.colour, width=2),
        line(GRID, GRID, None, NEUTRAL, width=1),
    ]
    panels = {
        title: chart(
            each,
            "Unpenalised estimate" if title == "Shrinkage" else "Coefficient",
            yaxis={"range": [0 if "Cost" in title else -4, 4]},
            showlegend=True,
        )
        for title, each in traces.items()
    }
    ridge, lasso, _, huber = (
        number(round(float(np.interp(3, GRID, each)), 2)) for each in curves["Shrinkage"]
    )
    reading = (
        f"An estimate of 3 becomes {ridge} under ridge, {lasso} under the lasso and "
        f"{huber} under Huber, "
        "whose pull stops growing at σ. The adaptive lasso's pull fades as the estimate grows."
    )
    return View(
        panels, reading, lambda: with_exact_slopes(np.eye(4), np.array([3.0, 1.5, 0.5, 0.1]))
    )


def _level_set(penalty: Penalty, level: float) -> Floats:
    """The penalty grows along every ray from zero, so bisection finds the level."""
    angle = np.linspace(0, 2 * np.pi, 361)
    rays, low, high = np.array([np.cos(angle), np.sin(angle)]), np.zeros(361), np.full(361, 8.0)
    for _ in range(40):
        middle = (low + high) / 2
        is_inside = penalty.shape.cost(middle * rays).sum(axis=0) < level
        low, high = np.where(is_inside, middle, low), np.where(is_inside, high, middle)
    return low * rays


def plane(name: str, correlation: float) -> View:
    penalty, gram = _PLANE_PENALTIES[name], np.array([[1, correlation], [correlation, 1]])
    root = np.linalg.cholesky(gram).T
    fit = solved(root, root @ ESTIMATE, penalty, _PLANE_STRENGTH)
    angle = np.linspace(0, 2 * np.pi, 361)
    contour = np.linalg.solve(root, [np.cos(angle), np.sin(angle)]) * np.linalg.norm(
        root @ (fit - ESTIMATE)
    )
    traces = [
        line(
            ESTIMATE[0] + size * contour[0],
            ESTIMATE[1] + size * contour[1],
            "Equal misfit" if size == 1 else None,
            NEUTRAL,
            width=3 if size == 1 else 1,
        )
        for size in (1, 0.5, 1.5, 2)
    ]
    edge = _level_set(penalty, penalty.shape.cost(fit).sum())
    traces += [
        line(edge[0], edge[1], "Equal penalty", penalty.colour),
        dots(ESTIMATE[:1], ESTIMATE[1:], "Least squares", NEUTRAL, 14, "x"),
        dots(fit[:1], fit[1:], "The fit", penalty.colour, 16),
    ]
    axes = {"range": [-2.5, 4.5], "zeroline": True}, {"range": [-2, 2.4], "scaleanchor": "x"}
    figure = chart(traces, "b₁", "b₂", xaxis=axes[0], yaxis=axes[1], showlegend=True)
    where = (
        "at a corner, so b₂ is exactly zero"
        if fit[1] == 0
        else "off the axes, so both predictors stay"
    )
    reading = f"The two curves touch at ({number(fit[0], 2)}, {number(fit[1], 2)}): {where}."
    return View(
        {"Where the misfit meets the penalty": figure},
        reading,
        lambda: with_exact_slopes(gram, ESTIMATE),
    )


LESSON = Lesson(
    "What a penalty does",
    "Every penalty pulls coefficients towards zero. Why do only some get them there?",
    "A coefficient is dropped only by a penalty with a corner at zero, where the pull "
    "stays strong. "
    "The lasso and the elastic net have one. Ridge and Huber do not.",
    (
        Part(
            "One coefficient",
            (
                Control("pull", "Penalty strength λ", (0.25, 0.5, 0.75, 1, 1.5, 2, 3), 1, "ψ"),
                Control("threshold", "Huber's σ", (0.25, 0.5, 0.75, 1, 1.5, 2, 3), 0.75, "σ"),
            ),
            rules,
        ),
        Part(
            "Two coefficients",
            (
                Control("level_set", "Penalty", list(_PLANE_PENALTIES), "Lasso", "Penalty"),
                Control(
                    "tilt",
                    "Correlation of the predictors",
                    (-0.8, -0.6, -0.4, -0.2, 0, 0.2, 0.4, 0.6, 0.8),
                    0,
                    "Correlation",
                ),
            ),
            plane,
        ),
    ),
)
