"""Adjusting for other variables, on invented children shaped like a classic lung-function study."""

from functools import cache

import numpy as np

from penreg_core.analysis.sources import Source, table_of
from penreg_core.common import Floats
from penreg_core.figures.style import ACCENT, NEUTRAL, WARM, chart, named_ticks
from penreg_core.inference.classical import classical_table
from penreg_core.lessons.lesson import Control, Lesson, Part, View, dots, line
from penreg_core.penalties.unpenalised import LeastSquares
from penreg_core.problems.dataset import make_dataset

TRUTH = {"smokes": -0.25, "age": 0.06, "height": 3.5}
ADJUSTMENTS = {
    "Nothing": (),
    "Age": ("age",),
    "Height": ("height",),
    "Age and height": ("age", "height"),
}
_CHILDREN = 654


@cache
def children() -> dict[str, Floats]:
    generator = np.random.default_rng(0)
    age = np.clip(generator.normal(10, 3, _CHILDREN), 3, 19)
    height = 1.85 - np.exp(-age / 8) + generator.normal(0, 0.07, _CHILDREN)
    smokes = (generator.logistic(size=_CHILDREN) < 0.7 * (age - 14.5)).astype(float)
    columns = {"smokes": smokes, "age": age.round(1), "height": height.round(2)}
    lungs = sum(TRUTH[name] * each for name, each in columns.items()) - 3.35
    return columns | {"lung_volume": (lungs + generator.normal(0, 0.3, _CHILDREN)).round(2)}


def view(adjustment: str) -> View:
    data = children()
    X = np.column_stack([data[name] for name in ("smokes", *ADJUSTMENTS[adjustment])])
    y, smokes = data["lung_volume"], data["smokes"] > 0
    table = classical_table(make_dataset(X, y))
    assert table is not None
    adjusted = y - (X - X.mean(axis=0))[:, 1:] @ table.estimate[2:]
    across = smokes + np.random.default_rng(0).uniform(-0.25, 0.25, y.size)
    groups = (("Non-smokers", ~smokes, ACCENT, "circle"), ("Smokers", smokes, WARM, "diamond"))
    by_age = [
        dots(data["age"][rows], y[rows], name, colour, 7, symbol, 0.6)
        for name, rows, colour, symbol in groups
    ]
    strips = [
        dots(across[rows], adjusted[rows], None, colour, 7, symbol, 0.35)
        for _, rows, colour, symbol in groups
    ]
    means = [adjusted[rows].mean() for _, rows, _, _ in groups]
    strips.append(
        line([0, 1], means, "Means", NEUTRAL, width=5, mode="lines+markers", marker_size=14)
    )
    limits, names = {"range": [0, 5]}, named_ticks([name for name, *_ in groups])
    panels = {
        "Smokers are older": chart(
            by_age, "Age, years", "Lung volume, litres", yaxis=limits, showlegend=True
        ),
        "The comparison": chart(
            strips,
            "",
            "Lung volume" + (", adjusted" if X.shape[1] > 1 else ""),
            xaxis=names,
            yaxis=limits,
            showlegend=True,
        ),
    }
    gap, margin = table.estimate[1], table.margin[1]
    low, high = (f"{gap + side * margin:+.2f}".replace("-", "−") for side in (-1, 1))
    reading = (
        f"Adjusted for {adjustment.lower()}, smokers' lungs hold {abs(gap):.2f} litres "
        f"{'more' if gap > 0 else 'less'}. The difference's 95% interval is {low} to {high}. "
        f"These children were made so that smoking takes away {-TRUTH['smokes']}."
    )
    title = "Synthetic data: children's lungs"
    return View(
        panels,
        reading,
        lambda: Source(
            title, table_of(data, "lesson"), outcomes=("lung_volume",), is_synthetic=True
        ),
    )


LESSON = Lesson(
    "Adjusting for other variables",
    "Children who smoke have larger lungs. Does smoking help?",
    "A coefficient compares people who are alike in the model's other predictors. Leave out "
    "something that goes with both the predictor and the outcome, and even its sign can be wrong.",
    (
        Part(
            "",
            (Control("adjust", "Adjust for", list(ADJUSTMENTS), "Nothing", "Confounding"),),
            view,
            method=LeastSquares.name,
        ),
    ),
)
