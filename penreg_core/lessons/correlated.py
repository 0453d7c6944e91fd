"""Correlated predictors: who shares an effect, and who finds the true ones."""

from functools import cache

import numpy as np
import plotly.graph_objects as go

from penreg_core.common import Floats
from penreg_core.figures.style import NEUTRAL, PALETTE, chart, named_ticks
from penreg_core.lessons.lesson import SAMPLES, Control, Lesson, Part, View, line, source_from
from penreg_core.models.path import fit_path
from penreg_core.penalties.adaptive_lasso import AdaptiveLasso
from penreg_core.penalties.elastic_net import ElasticNet
from penreg_core.penalties.group_lasso import GroupLasso
from penreg_core.penalties.lasso import Lasso
from penreg_core.penalties.ridge import Ridge
from penreg_core.report.text.wording import percent

SIZES = (25, 50, 100, 250, 1000, 4000)
_SHARERS = (Lasso(), Ridge(), ElasticNet(0.5), GroupLasso((0, 0, 0, 1, 1, 1), orthonormal=False))
_TRIPLETS, _WITH_DECOY = np.array([1.0, 1, 1, 0, 0, 0]), np.array([1.0, 1, 1, 0])
_SELECTORS = (Lasso(), AdaptiveLasso(1.0))
_REPLICATES = 40


def sharing(correlation: float, sample: int) -> View:
    generator = np.random.default_rng(sample)
    X = generator.standard_normal((50, 6))
    X[:, :3] = (
        np.sqrt(correlation) * generator.standard_normal((50, 1))
        + np.sqrt(1 - correlation) * X[:, :3]
    )
    y = X @ _TRIPLETS + 1.5 * generator.standard_normal(50)
    coef = np.array([fit_path(X, y, each, [0.4]).coef[0] for each in _SHARERS])
    traces = [
        go.Bar(
            x=np.arange(len(coef)),
            y=each,
            name=f"x{j + 1}" if j < 3 else "Noise predictors",
            showlegend=j <= 3,
            marker_color=PALETTE[(0, 4, 2)[j]] if j < 3 else NEUTRAL,
            hovertemplate="%{y:.3g}",
        )
        for j, each in enumerate(coef.T)
    ]
    axis = named_ticks([each.label for each in _SHARERS])
    figure = chart(
        traces, "", "Coefficient", xaxis=axis, yaxis={"range": [-0.5, 3.3]}, showlegend=True
    )
    lasso, ridge, net, group = np.count_nonzero(coef[:, :3], axis=1)
    reading = (
        f"x1, x2 and x3 each have a true effect of 1. Of the three, the lasso keeps {lasso}, ridge "
        f"{ridge}, the elastic net {net} and the group lasso {group}."
    )
    return View(
        {"Three predictors with equal effects": figure},
        reading,
        lambda: source_from("three alike", X, y, _TRIPLETS),
    )


def _with_decoy(likeness: float, n_rows: int, replicate: int) -> tuple[Floats, Floats]:
    generator = np.random.default_rng([n_rows, replicate])
    X = generator.standard_normal((n_rows, 4))
    X[:, 3] = likeness * X[:, :3].sum(axis=1) + np.sqrt(1 - 3 * likeness**2) * X[:, 3]
    return X, X @ _WITH_DECOY + 2 * generator.standard_normal(n_rows)


@cache
def _recovered(likeness: float) -> Floats:
    """Each gets its best chance: it counts if any λ on its path keeps exactly the true three."""
    found = np.zeros((2, len(SIZES), _REPLICATES))
    for k, replicate in np.ndindex(found.shape[1:]):
        X, y = _with_decoy(likeness, SIZES[k], replicate)
        for row, penalty in enumerate(_SELECTORS):
            kept = fit_path(X, y, penalty).coef != 0
            found[row, k, replicate] = (kept == (_WITH_DECOY != 0)).all(axis=1).any()
    return found.mean(axis=2)


def recovery(likeness: float) -> View:
    shares = _recovered(likeness)
    traces = [
        line(SIZES, share, kind.label, kind.colour, dash, mode="lines+markers", marker_size=10)
        for share, kind, dash in zip(shares, _SELECTORS, ("solid", "dash"), strict=True)
    ]
    sizes = {"type": "log", "tickvals": SIZES, "ticktext": [f"{size:,}" for size in SIZES]}
    figure = chart(
        traces,
        "Rows (n)",
        "Samples with the true set",
        xaxis=sizes,
        yaxis={"tickformat": ".0%", "range": [-0.04, 1.04]},
        showlegend=True,
    )
    reading = (
        f"A fourth predictor has no "
        f"effect{', but resembles the three that do' if likeness > 0 else ''}. At n = "
        f"{SIZES[-1]:,}, some λ "
        f"keeps exactly those three in {percent(shares[0, -1])} of {_REPLICATES} samples "
        f"for the lasso, and "
        f"{percent(shares[1, -1])} for the adaptive lasso."
    )
    return View(
        {"Finding the true predictors": figure},
        reading,
        lambda: source_from("a decoy", *_with_decoy(likeness, 1000, 0), _WITH_DECOY),
    )


LESSON = Lesson(
    "Correlated predictors",
    "When predictors overlap, which of them gets the credit?",
    "The lasso has no reason to share, so among look-alikes its pick can be chance, or a "
    "decoy. Ridge "
    "and the elastic net even them out, the group lasso keeps all or none, and the adaptive lasso "
    "learns to drop a decoy.",
    (
        Part(
            "Sharing an effect",
            (
                Control(
                    "alike",
                    "Their correlation",
                    (0, 0.5, 0.8, 0.9, 0.95, 0.99, 0.999),
                    0.999,
                    "Correlation",
                ),
                Control("trio", "Sample", SAMPLES, 1, "Sample"),
            ),
            sharing,
        ),
        Part(
            "The adaptive lasso",
            (
                Control(
                    "decoy",
                    "The decoy's correlation with each",
                    (0, 0.15, 0.3, 0.4, 0.5),
                    0.5,
                    "Correlation",
                ),
            ),
            recovery,
            method=AdaptiveLasso.name,
        ),
    ),
)
