"""The elastic net."""

from collections.abc import Sequence
from dataclasses import dataclass

from penreg_core.penalties.penalty import Parameter, Penalty, Values
from penreg_core.solvers.penalty_terms import Shape


@dataclass(frozen=True)
class ElasticNet(Penalty):
    """ψ(b) = r|b| + (1 − r)b²/2, with r = `l1_ratio`."""

    l1_ratio: Values = None

    name = "elastic_net"
    source = "Zou and Hastie 2005"
    label = "Elastic net"
    selects = True
    colour = "#56B4E9"
    summary = "A blend of lasso and ridge that keeps correlated predictors together."
    formula = r"\psi(b) = r\,|b| + (1 - r)\,b^2/2"
    parameter = Parameter("l1_ratio", "r", "mixing ratio", "from 0 to 1", 1.0, zero_allowed=True)

    def default_values(self, outcome_sd: float) -> Sequence[float]:
        # |b| and b² have different units, so a fixed r would change meaning with the outcome's.
        blends = [odds * outcome_sd / (1 + odds * outcome_sd) for odds in (9.0, 1.0, 1 / 9)]
        return [1.0, *blends, 0.0]  # from lasso to ridge, as Huber's σ runs, or it would be outdone

    @property
    def shape(self) -> Shape:
        return Shape(self.value, 1 - self.value)
