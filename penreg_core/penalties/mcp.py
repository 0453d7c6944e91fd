"""The minimax concave penalty."""

from collections.abc import Sequence
from dataclasses import dataclass

from penreg_core.penalties.penalty import Parameter, Penalty, Values
from penreg_core.solvers.penalty_terms import Shape


@dataclass(frozen=True)
class MCP(Penalty):
    """The slope in |b| is max(λ − |b|/gamma, 0). A fit is a stationary point of the path."""

    gamma: Values = None

    name, label, colour = "mcp", "MCP", "#332288"
    source = "Zhang 2010"
    selects = True
    summary = "Selects as the lasso does, but shrinks less and less as a coefficient grows."
    formula = r"\psi'(|b|) = \max\left(1 - \frac{|b|}{\gamma\lambda w_j},\ 0\right)"
    parameter = Parameter("gamma", "γ", "reach of the shrinkage", "above 1", above=1.0)

    def default_values(self, outcome_sd: float) -> Sequence[float]:
        return (3.0,)

    @property
    def shape(self) -> Shape:
        return Shape(1.0, 0.0, concavity=1 / self.value)
