"""Ready-made studies."""

from typing import NamedTuple

from penreg_core.simulation import paper
from penreg_core.simulation.scenario import Scenario
from penreg_core.simulation.study import Study
from penreg_core.simulation.typed_coefficients import parse_runs


class Preset(NamedTuple):
    title: str
    about: str
    study: Study


def _of_example(number: int) -> Preset:
    fair = paper.fair_study(number, paper.default_replicates(number, "fair"), seed=1)
    *rivals, _, tuned_huber = fair.penalties
    return Preset(
        f"The paper's example {number}",
        "The paper's design, with every method tuned by cross-validation. The Paper page also "
        "runs it by the paper's own recipe.",
        Study(fair.scenario, (tuned_huber, *rivals), replicates=fair.replicates),
    )


_SPIKES = parse_runs("0.2×19, 5, 0.2×39, -5, 0.2×39, 5, 0.2×20")

PRESETS = {
    **{f"example-{number}": _of_example(number) for number in paper.EXAMPLES},
    "huber-a": Preset(
        "Huber's best case",
        "Chosen to favour Huber: three large effects among small ones that share a sign, on "
        "strongly correlated predictors.",
        Study(Scenario(60, 120, "typed", 1.0, "ar1", 0.8, coefficients=_SPIKES)),
    ),
    "huber-b": Preset(
        "A more typical win for Huber",
        "Chosen to suit Huber: three large effects among small random ones, with little noise.",
        Study(Scenario(60, 80, "mixed", 1.0, "independent", n_effects=3)),
    ),
    "genes": Preset(
        "384 genes, 40 people",
        "The size of the gene example in Ekstrøm's 2023 lecture. The five real effects and the "
        "correlation are our own choices.",
        Study(Scenario(40, 384, "sparse", 2.0, "blocks", 0.5)),
    ),
}
