"""Beyond straight lines: the highly adaptive lasso as a smoother."""

from functools import cache

import numpy as np

from penreg_core.common import Floats
from penreg_core.figures.style import NEUTRAL, chart
from penreg_core.lessons.lesson import Control, Lesson, Part, View, dots, line, source_from
from penreg_core.penalties.highly_adaptive import HighlyAdaptiveLasso
from penreg_core.report.text.wording import number
from penreg_core.resampling.cross_validation import CrossValidation, cross_validate

PIECES = {"Bends": 1, "Steps": 0}
STRENGTHS = (0.00001, 0.0001, 0.0003, 0.001, 0.003, 0.01, 0.03, 0.1, 0.3)


def true_curve(x: Floats) -> Floats:
    return np.sin(x) + 0.15 * x


_generator = np.random.default_rng(0)
X = np.sort(_generator.uniform(0, 10, (120, 1)), axis=0)
Y = true_curve(X[:, 0]) + 0.35 * _generator.standard_normal(len(X))


@cache
def _fitted(order: int) -> CrossValidation:
    return cross_validate(X, Y, HighlyAdaptiveLasso(1, order, 60), STRENGTHS)


def view(pieces: str, strength: float) -> View:
    cv, step = _fitted(PIECES[pieces]), STRENGTHS.index(strength)
    grid = np.linspace(X[0, 0], X[-1, 0], 800)
    traces = [
        dots(X[:, 0], Y, None, NEUTRAL, 8, opacity=0.55),
        line(grid, true_curve(grid), "The truth", NEUTRAL, "dash", 2.5),
        line(
            grid,
            cv.path.predict(grid[:, None])[:, step],
            "The fit",
            HighlyAdaptiveLasso.colour,
            width=4.5,
        ),
    ]
    figure = chart(traces, "x", "y", yaxis={"range": [-1.4, 3.2]}, showlegend=True)
    coef = cv.path.coef[step]
    reading = (
        f"The lasso keeps {np.count_nonzero(coef)} of {coef.size} possible "
        f"{pieces.lower()}, and misses held-out "
        f"points by {number(cv.mean[step] ** 0.5)}. Cross-validation prefers λ = "
        f"{cv.lambda_min:g}, which misses by "
        f"{number(cv.mean.min() ** 0.5)}."
    )
    return View(
        {"A curve made of simple pieces": figure},
        reading,
        lambda: source_from("a curve", X, Y),
    )


LESSON = Lesson(
    "Beyond straight lines",
    "Can the lasso draw a curve, without being told its shape?",
    "Offer the lasso a bend or a step at many places, and it keeps those that the data pay for. A "
    "smaller λ always fits these points at least as closely, but not always new ones.",
    (
        Part(
            "",
            (
                Control("pieces", "Pieces", list(PIECES), "Bends", "Highly adaptive lasso"),
                Control("smoothing", "Penalty strength λ", STRENGTHS, 0.001, "λ"),
            ),
            view,
            method=HighlyAdaptiveLasso.name,
        ),
    ),
)
