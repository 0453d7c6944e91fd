"""Huber is ridge plus lasso; where that wins; and why it is not Huber's robust loss."""

from functools import cache

import numpy as np
import plotly.graph_objects as go

from penreg_core.analysis.sources import simulated
from penreg_core.common import Floats, last_of
from penreg_core.figures import study as study_figures
from penreg_core.figures.style import NEUTRAL, chart, guide_line
from penreg_core.lessons.lesson import Control, Lesson, Part, View, dots, line, source_from
from penreg_core.models.path import fit_path
from penreg_core.penalties.huber import Huber
from penreg_core.penalties.lasso import Lasso
from penreg_core.penalties.ridge import Ridge
from penreg_core.penalties.unpenalised import LeastSquares
from penreg_core.report.text.study import verdict
from penreg_core.report.text.wording import number
from penreg_core.simulation.replicates import run
from penreg_core.simulation.scenario import Scenario
from penreg_core.simulation.study import Study
from penreg_core.simulation.tally import Tally

MIXED = Scenario(50, 40, "mixed", 1.0, "independent", n_effects=3)
SPLIT_STRENGTH = 0.3
_SMALL = np.full(60, 0.3)
_LARGE = np.bincount([10, 30, 50], [5.0, -5.0, 5.0], 60)
_SIGNS = np.random.default_rng(0).choice([-1.0, 1.0], 60)
TRUTHS = {
    "A few large": _LARGE,
    "Many small": _SMALL,
    "Both": _LARGE + _SMALL,
    "Both, mixed signs": _LARGE + _SMALL * _SIGNS,
}
_SHARED_SIGN = " Small effects that share a sign, as here, are the best case for ridge and Huber."
_REPLICATES = 20
_ROBUST_THRESHOLD = 1.345  # noise SDs


def split(sigma: float) -> View:
    X, y, _ = MIXED.draw()
    coef = fit_path(X, y, Huber(sigma), [SPLIT_STRENGTH]).coef_per_sd[0]
    within, place = np.clip(coef, -sigma, sigma), np.arange(1, coef.size + 1)
    parts = (("Ridge part", within, Ridge.colour), ("Lasso part", coef - within, "#E69F00"))
    traces = [
        go.Bar(x=place, y=part, name=name, marker_color=colour, hovertemplate="%{y:.3g}")
        for name, part, colour in parts
    ]
    marks = [guide_line(sigma), guide_line(-sigma)]
    figure = chart(
        traces,
        "Predictor",
        "Coefficient per SD",
        yaxis={"range": [-5, 5]},
        barmode="relative",
        shapes=marks,
        showlegend=True,
    )
    beyond = int(np.sum(np.abs(coef) > sigma))
    reading = (
        f"Every predictor has a ridge part, at most σ in size. {beyond} of the "
        f"{coef.size} also have "
        f"a lasso part{', beyond σ' if beyond else ', so this fit is plain ridge'}."
    )
    return View({"One Huber fit, split at ±σ": figure}, reading, lambda: simulated(MIXED))


@cache
def _contest(truth: str) -> tuple[Study, Tally]:
    scenario = Scenario(
        40, 60, "typed", 1.0, "ar1", 0.7, coefficients=tuple(TRUTHS[truth].tolist())
    )
    study = Study(scenario, (Huber(), Ridge(), Lasso()), replicates=_REPLICATES)
    return study, last_of(run(study)).tallies[0]


def contest(truth: str) -> View:
    study, tally = _contest(truth)
    reading = (
        f"{verdict(tally)} Each was cross-validated on {_REPLICATES} samples of 40 rows and 60 "
        f"correlated predictors.{_SHARED_SIGN * (truth in ('Many small', 'Both'))}"
    )
    return View(
        {"Error on new rows": study_figures.errors(study, tally)},
        reading,
        lambda: simulated(study.scenario),
    )


def _robust_line(x: Floats, y: Floats) -> Floats:
    """Huber's loss, by least squares that keeps turning down the weight of large residuals."""
    weights = np.ones(x.size)
    for _ in range(15):
        fitted = fit_path(x[:, None], y, LeastSquares(), sample_weight=weights).predict(x[:, None])[
            :, 0
        ]
        weights = _ROBUST_THRESHOLD / np.maximum(np.abs(y - fitted), _ROBUST_THRESHOLD)
    return fitted


def outlier(error: float) -> View:
    x = np.linspace(0, 10, 21)
    y = x + np.random.default_rng(1).standard_normal(x.size)
    y[-1] -= error
    penalised = fit_path(x[:, None], y, Huber(1.0), [0.1]).predict(x[:, None])[:, 0]
    robust = _robust_line(x, y)
    traces = [
        dots(x, y, None, NEUTRAL, 10),
        line(x, penalised, "Huber's penalty", Huber.colour),
        line(x, robust, "Huber's robust loss", Ridge.colour, "dash"),
    ]
    figure = chart(traces, "x", "y", yaxis={"range": [-23, 13]}, showlegend=True)
    slopes = [number((each[-1] - each[0]) / 10, 2) for each in (penalised, robust)]
    reading = (
        f"The true slope is 1. The penalty gives {slopes[0]} and the robust loss "
        f"{slopes[1]}. The same "
        "curve is applied to residuals there, and to coefficients here. PenReg fits the penalty."
    )
    return View(
        {"One wrong outcome": figure},
        reading,
        lambda: source_from("one outlier", x[:, None], y, np.ones(1)),
    )


LESSON = Lesson(
    "Huber is ridge plus lasso",
    "What does the Huber penalty do, and when does it pay?",
    "Huber fits a ridge part and a lasso part at once. That can pay when a few large "
    "effects sit among many small ones. It drops no predictor, and it is no defence "
    "against outliers.",
    (
        Part(
            "The split",
            (Control("split", "Huber's σ", (0.03, 0.1, 0.2, 0.3, 0.5, 1, 2, 4), 0.5, "σ"),),
            split,
            method=Huber.name,
        ),
        Part(
            "Where it wins",
            (Control("effects", "The true effects are", list(TRUTHS), "Both", "Sparse"),),
            contest,
            "compare",
        ),
        Part(
            "Not the robust loss",
            (Control("outlier", "The last point's error", range(0, 31, 5), 20, "Outlier"),),
            outlier,
            method=Huber.name,
        ),
    ),
)
