"""384 genes, 40 people: screening, the lasso, and naive against selective p-values."""

from functools import cache

import numpy as np

from penreg_core.common import Floats
from penreg_core.figures.inference import against_chance
from penreg_core.figures.style import ACCENT, WARM, chart, guide_line, named_ticks
from penreg_core.inference.classical import classical_table
from penreg_core.inference.screening import adjusted, screen
from penreg_core.inference.selective import Selective, selective_inference
from penreg_core.lessons.lesson import SAMPLES, Control, Lesson, Part, View, dots, source_from
from penreg_core.problems.dataset import Dataset, make_dataset

PEOPLE, GENES = 40, 384
WORLDS = {"Two real genes": 1.2, "Pure noise": 0.0}
REAL = [99, 263]
STRENGTH = 0.3  # fixed before any outcome is drawn, as selective inference needs


def _tested(world: str, sample: int) -> tuple[Dataset, Floats, Selective, Floats]:
    """The data, the true effects, the selective tests and the naive p-values."""
    generator, truth = np.random.default_rng(sample), np.zeros(GENES)
    truth[REAL] = WORLDS[world]
    X = generator.standard_normal((PEOPLE, GENES))
    data = make_dataset(X, X @ truth + generator.standard_normal(PEOPLE))
    picked = selective_inference(data, STRENGTH, 1.0)
    refit = classical_table(data.with_terms(picked.terms)) if picked.terms.size else None
    return data, truth, picked, refit.p[1:] if refit else np.empty(0)


@cache
def _false_alarms(world: str) -> Floats:
    """Over every sample, the share of useless picks with p < 0.05: naive, then selective."""
    runs = (_tested(world, sample) for sample in SAMPLES)
    p = np.hstack(
        [
            np.array([naive, picked.p])[:, truth[picked.terms] == 0]
            for _, truth, picked, naive in runs
        ]
    )
    return np.mean(p < 0.05, axis=1)


def view(world: str, sample: int) -> View:
    data, truth, picked, naive = _tested(world, sample)
    p = screen(data.X, data.observed).p
    order = np.argsort(naive)
    place, genes = np.arange(order.size), picked.terms[order]
    traces = [
        dots(place, -np.log10(naive[order]), "Naive p", WARM, 13, "diamond"),
        dots(place, -np.log10(picked.p[order]), "Selective p", ACCENT, 13),
    ]
    ticks = named_ticks([f"{j + 1}{'★' if truth[j] else ''}" for j in genes])
    panels = {
        "384 tests, one at a time": against_chance(p, [f"gene{j}" for j in range(1, GENES + 1)]),
        "The lasso's picks": chart(
            traces,
            "Gene (★ is real)",
            "−log₁₀ p (the line is 0.05)",
            xaxis=ticks,
            yaxis={"rangemode": "tozero"},
            shapes=[guide_line(-np.log10(0.05))],
            showlegend=True,
        ),
    }
    naively, selectively = _false_alarms(world)
    reading = (
        f"Alone, {np.sum(p < 0.05)} genes have p < 0.05, and "
        f"{np.sum(adjusted(p, 'holm') < 0.05)} after "
        f"Holm's adjustment. The lasso picks {genes.size}, of which "
        f"{np.sum(truth[genes] == 0)} have no "
        f"effect. Over all {len(SAMPLES)} samples, {naively:.0%} of the useless picks look "
        f"significant when "
        f"refitted naively, and {selectively:.0%} by the selective test."
    )
    return View(
        panels,
        reading,
        lambda: source_from(
            f"{world.lower()}, sample {sample}", data.X, data.y, truth, prefix="gene"
        ),
    )


LESSON = Lesson(
    "384 genes, 40 people",
    "Search enough genes and some will look important. Which can you believe?",
    "One useless gene in twenty passes p < 0.05 by chance, and the lasso picks the luckiest. A "
    "p-value means what it says only if it allows for the search.",
    (
        Part(
            "",
            (
                Control(
                    "world", "The truth is", list(WORLDS), "Two real genes", "Holm's adjustment"
                ),
                Control("people", "Sample", SAMPLES, 1, "p-value"),
            ),
            view,
            "inference",
        ),
    ),
)
