"""384 genes, 40 people: screening, the lasso, and naive against selective p-values."""

import numpy as np

from penreg_core.diagnostics.classical import classical_table
from penreg_core.diagnostics.one_predictor import Observed
from penreg_core.diagnostics.screening import adjusted, screen
from penreg_core.diagnostics.selective import selective_inference
from penreg_core.figures.inference import against_chance
from penreg_core.figures.style import ACCENT, WARM, chart, guide_line, named_ticks
from penreg_core.lessons.lesson import SAMPLES, Control, Lesson, Part, View, dots, source_from
from penreg_core.models.dataset import make_dataset

PEOPLE, GENES = 40, 384
WORLDS = {"Two real genes": 1.2, "Pure noise": 0.0}
REAL = [99, 263]
STRENGTH = 0.3  # fixed before any outcome is drawn, as selective inference needs


def view(world: str, sample: int) -> View:
    generator, truth = np.random.default_rng(sample), np.zeros(GENES)
    truth[REAL] = WORLDS[world]
    X = generator.standard_normal((PEOPLE, GENES))
    data = make_dataset(X, X @ truth + generator.standard_normal(PEOPLE))
    p = screen(X, Observed.of(data)).p
    picked = selective_inference(data, STRENGTH, 1.0)
    refit = classical_table(data.with_terms(picked.terms)) if picked.terms.size else None
    naive = refit.p[1:] if refit else np.empty(0)

    order = np.argsort(naive)
    place, genes = np.arange(order.size), picked.terms[order]
    traces = [
        dots(place, -np.log10(naive[order]), "Naive p", WARM, 13, "diamond"),
        dots(place, -np.log10(picked.p[order]), "Selective p", ACCENT, 13),
    ]
    ticks = named_ticks([f"{j + 1}{'★' * bool(truth[j])}" for j in genes])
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
    is_false = truth[picked.terms] == 0
    reading = (
        f"Alone, {np.sum(p < 0.05)} genes have p < 0.05, and "
        f"{np.sum(adjusted(p, 'holm') < 0.05)} after Holm's adjustment. "
        f"The lasso picks {picked.terms.size}, of which {is_false.sum()} have no effect. "
        f"Of those, {np.sum(naive[is_false] < 0.05)} "
        f"look significant when refitted naively, and {np.sum(picked.p[is_false] < 0.05)} "
        f"by the selective test."
    )
    return View(
        panels,
        reading,
        lambda: source_from(f"{world.lower()}, sample {sample}", X, data.y, truth, prefix="gene"),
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
                    "world", "The truth is", list(WORLDS), "Two real genes", "Selective inference"
                ),
                Control("people", "Sample", SAMPLES, 1, "Sample"),
            ),
            view,
            "inference",
        ),
    ),
)
