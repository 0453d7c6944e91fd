"""Penalties are priors."""

import numpy as np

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
from penreg_core.penalties.huber import Huber
from penreg_core.penalties.lasso import Lasso
from penreg_core.penalties.ridge import Ridge
from penreg_core.report.text.wording import in_sentence, number

PRIORS = {"Gaussian": Ridge(), "Laplace": Lasso(), "Huber": Huber(0.75)}
_GRID = np.linspace(-10, 12, 2201)  # wide enough to hold all but a trace of each curve


def view(prior: str, estimate: float) -> View:
    penalty = PRIORS[prior]
    belief, evidence = np.exp(-penalty.shape.cost(_GRID)), np.exp(-((_GRID - estimate) ** 2) / 2)
    belief, evidence, posterior = (
        each / np.trapezoid(each, _GRID) for each in (belief, evidence, belief * evidence)
    )
    (mode,) = solved(np.eye(1), np.array([float(estimate)]), penalty, 1.0)
    traces = [
        line(_GRID, belief, "Prior", penalty.colour, "dot"),
        line(_GRID, evidence, "Likelihood", NEUTRAL, "dash"),
        line(_GRID, posterior, "Posterior", penalty.colour, width=4.5),
        dots([mode], [np.interp(mode, _GRID, posterior)], "Its mode", penalty.colour, 16),
    ]
    figure = chart(
        traces,
        "Coefficient",
        "Density",
        xaxis={"range": [-4, 7]},
        yaxis={"range": [0, 0.8]},
        showlegend=True,
    )
    reading = (
        f"The data alone say {number(estimate)}, with a standard error of 1. The "
        f"posterior peaks at "
        f"{number(round(mode, 3))}, which is what {in_sentence(penalty.name)} gives at λ = 1."
    )
    return View(
        {"Prior × likelihood = posterior": figure},
        reading,
        lambda: with_exact_slopes(np.eye(1), np.array([float(estimate)])),
    )


LESSON = Lesson(
    "Penalties are priors",
    "If you believed beforehand that effects are usually small, what would you estimate?",
    "A penalised estimate is the peak of a posterior, whose prior is exp(−λψ). A Gaussian prior "
    "gives ridge, a Laplace prior the lasso, and a Gaussian middle with Laplace tails gives Huber.",
    (
        Part(
            "",
            (
                Control("prior", "Prior", list(PRIORS), "Laplace", "Prior"),
                Control(
                    "evidence",
                    "Estimate from the data alone",
                    tuple(k / 2 for k in range(9)),
                    2.5,
                    "Likelihood",
                ),
            ),
            view,
        ),
    ),
)
