"""Bias, variance and cross-validation."""

import numpy as np

from penreg_core.analysis.fits import Model
from penreg_core.figures.path_chart import path_chart
from penreg_core.figures.paths import error_curve
from penreg_core.figures.style import ACCENT, LAMBDA_AXIS, NEUTRAL, WARM, chart
from penreg_core.lessons.lesson import SAMPLES, Control, Lesson, Part, View, dots, line, source_from
from penreg_core.models.path import fit_path
from penreg_core.penalties.ridge import Ridge
from penreg_core.report.text.wording import number
from penreg_core.resampling.cross_validation import cross_validate
from penreg_core.simulation.scenario import Scenario

LAMBDAS = np.geomspace(100, 1e-3, 60)
X, _, TRUTH = Scenario(50, 25, "dense").draw()


def outcome(noise_sd: float, sample: int) -> np.ndarray:
    return X @ TRUTH + noise_sd * np.random.default_rng(sample).standard_normal(len(X))


def view(noise_sd: float, sample: int) -> View:
    # Ridge is linear in the outcome, so its average fit is its fit to the noiseless outcome.
    average = fit_path(X, X @ TRUTH, Ridge(), LAMBDAS).predict(X)
    bias = np.mean((average - (X @ TRUTH)[:, None]) ** 2, axis=0)
    spectrum = np.linalg.eigvalsh(np.corrcoef(X.T))
    variance = (
        noise_sd**2 / len(X) * (1 + np.sum((spectrum / (spectrum + LAMBDAS[:, None])) ** 2, axis=1))
    )
    best = int(np.argmin(bias + variance))
    traces = [
        line(LAMBDAS, bias, "Bias²", ACCENT, "dash"),
        line(LAMBDAS, variance, "Variance", WARM, "dot"),
        line(LAMBDAS, bias + variance, "Their sum", NEUTRAL),
        dots([LAMBDAS[best]], [(bias + variance)[best]], None, NEUTRAL, 14),
    ]
    y = outcome(noise_sd, sample)
    cv = cross_validate(X, y, Ridge(), LAMBDAS)
    curve = error_curve(path_chart(Model(cv, cv.index_min)), 0.0)
    for name, index, symbol in (
        ("Minimum", cv.index_min, "circle"),
        ("One SE", cv.index_1se, "diamond"),
    ):
        curve.add_trace(dots([LAMBDAS[index]], [cv.mean[index] ** 0.5], name, WARM, 15, symbol))
    title = "λ (stronger on the left)"
    panels = {
        "Over all possible samples": chart(
            traces, title, "Squared error of the fit", xaxis=LAMBDA_AXIS, showlegend=True
        ),
        "Cross-validation, on one": curve.update_layout(showlegend=True, xaxis_title=title),
    }
    reading = (
        f"The best λ on average is {number(LAMBDAS[best], 2)}. From this one sample, the "
        f"minimum rule "
        f"picks {number(cv.lambda_min, 2)} and the one-SE rule {number(cv.lambda_1se, 2)}."
    )
    return View(
        panels, reading, lambda: source_from(f"noise SD {noise_sd:g}, sample {sample}", X, y, TRUTH)
    )


LESSON = Lesson(
    "Bias, variance and cross-validation",
    "How much shrinking is right, and how can one sample tell?",
    "A larger λ adds bias and removes variance, and the best balance lies in between. "
    "Cross-validation estimates it, roughly. The one-SE rule never shrinks less than the minimum.",
    (
        Part(
            "",
            (
                Control("scatter", "Noise SD", (0.5, 1, 1.5, 2, 3, 4, 6), 1.5, "Noise"),
                Control("draw", "Sample", SAMPLES, 1, "Bias and variance"),
            ),
            view,
            method=Ridge.name,
        ),
    ),
)
