"""Why regularise? The 4 × 4 system of Hbid et al. (2020), and Hadamard's conditions."""

import numpy as np

from penreg_core.figures.style import ACCENT, NEUTRAL, WARM, chart, named_ticks
from penreg_core.lessons.lesson import Control, Lesson, Part, View, line, solved, source_from
from penreg_core.penalties.ridge import Ridge
from penreg_core.report.text.wording import number

_ROWS = np.array([[10, 7, 8, 7], [7, 5, 6, 5], [8, 6, 10, 9], [7, 5, 9, 10]], dtype=float)
_OUTCOME, _NUDGE = np.array([32.0, 23.0, 33.0, 31.0]), np.array([0.1, -0.1, 0.1, -0.1])
_UNKNOWNS = ("b₁", "b₂", "b₃", "b₄")
# Which of the equations are used. One that is used twice gets an outcome that is higher by 1.
CASES = {
    "One solution": ([0, 1, 2, 3], "One exact fit exists, but without a penalty it is not stable."),
    "No solution": (
        [0, 1, 2, 3, 3],
        "A fifth equation contradicts the fourth, so no exact fit exists.",
    ),
    "Infinitely many": ([0, 1, 2], "With three equations, the exact fits are not unique."),
    "Both troubles": ([0, 1, 2, 2], "No exact fit exists, and the closest fits are not unique."),
}


def view(case: str, strength: float) -> View:
    used, trouble = CASES[case]
    X, y = _ROWS[used], _OUTCOME[used] + (np.diff(used, prepend=-1) == 0)
    nudged = y + _NUDGE[used]
    before, after, unpenalised = (
        solved(X, each, Ridge(), at)
        for each, at in ((y, strength), (nudged, strength), (nudged, 0))
    )
    place, traces = np.arange(4), []
    if len(set(used)) < 4:
        null = np.linalg.svd(X)[2][-1]
        traces = [
            line(
                place,
                unpenalised + step * null,
                "Equally good fits" if step == 4 else None,
                NEUTRAL,
                width=1,
            )
            for step in (-4, -3, -2, -1, 1, 2, 3, 4)
        ]
        trouble += " Of them all, λ → 0 leads to the one with the smallest penalty."
    traces += [
        line(
            place, before, "Before the nudge", ACCENT, "dash", mode="lines+markers", marker_size=11
        ),
        line(place, after, "After it", WARM, mode="lines+markers", marker_size=11),
    ]
    span = np.ravel([unpenalised, *(trace.y for trace in traces)])
    limits = {"range": [min(span.min(), 0) - 1, span.max() + 1]}
    figure = chart(
        traces,
        "",
        "Coefficient",
        xaxis=named_ticks(_UNKNOWNS) | {"range": [-0.2, 4.2]},
        yaxis=limits,
        showlegend=True,
    )

    def written(coef: np.ndarray) -> str:
        return ", ".join(number(round(each, 2)) for each in coef)

    reading = (
        f"{trouble} Nudging each outcome by 0.1 takes the answer from ({written(before)}) to "
        f"({written(after)})."
    )
    equations = [
        " + ".join(f"{a:g}{b}" for a, b in zip(row, _UNKNOWNS, strict=True)) + f" = {total:g}"
        for row, total in zip(X, y, strict=True)
    ]
    figure.add_annotation(
        text="<br>".join(equations),
        xref="paper",
        yref="paper",
        x=1,
        y=0,
        yanchor="bottom",
        align="right",
        showarrow=False,
        font_size=13,
    )
    about = (
        "The nudged equations, each also with its signs reversed, so that the intercept is zero."
    )
    return View(
        {"The solution, before and after the nudge": figure},
        reading,
        lambda: source_from(
            "the paper's equations", np.vstack([X, -X]), np.append(nudged, -nudged), about=about
        ),
    )


LESSON = Lesson(
    "Why regularise?",
    "Four equations have the answer (1, 1, 1, 1). What if their outcomes are a little off?",
    "Hadamard asked that an answer exist, be unique and be stable. With a ridge penalty there is "
    "always exactly one, and the larger λ is, the less a nudge can move it.",
    (
        Part(
            "",
            (
                Control(
                    "solutions", "The equations have", list(CASES), "One solution", "Well-posed"
                ),
                Control(
                    "steadying",
                    "Penalty strength λ",
                    (0, 0.001, 0.003, 0.01, 0.03, 0.1, 0.3, 1, 3),
                    0,
                    "λ",
                ),
            ),
            view,
            "collinearity",
        ),
    ),
)
