"""The smoothly clipped absolute deviation."""

from collections.abc import Sequence
from dataclasses import dataclass

from penreg_core.penalties.penalty import Parameter, Penalty, Values
from penreg_core.solvers.penalty_terms import Shape


@dataclass(frozen=True)
class SCAD(Penalty):
    """The slope in |b| is min(λ, max(gamma·λ − |b|, 0)/(gamma − 1))."""

    gamma: Values = None

    name, label, colour = "scad", "SCAD", "#AA4499"
    source = "Fan and Li 2001"
    selects = True
    summary = "The lasso for small coefficients, with no shrinkage at all for large ones."
    formula = (
        r"\psi'(|b|) = \min\left(1,\ \frac{\max(\gamma - |b|/(\lambda w_j),\ 0)}{\gamma - 1}\right)"
    )
    parameter = Parameter("gamma", "γ", "reach of the shrinkage", "above 2", above=2.0)

    def default_values(self, outcome_sd: float) -> Sequence[float]:
        return (3.7,)

    @property
    def shape(self) -> Shape:
        return Shape(1.0, 0.0, concavity=1 / (self.value - 1), onset=1.0)
