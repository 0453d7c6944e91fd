"""Ridge regression."""

from dataclasses import dataclass

from penreg_core.penalties.penalty import Penalty
from penreg_core.solvers.penalty_terms import Shape


@dataclass(frozen=True)
class Ridge(Penalty):
    """ψ(b) = b²/2."""

    name = "ridge"
    source = "Hoerl and Kennard 1970"
    label = "Ridge"
    colour = "#0072B2"
    summary = "Shrinks every coefficient and keeps them all. Suits many small effects."
    formula = r"\psi(b) = b^2/2"

    @property
    def shape(self) -> Shape:
        return Shape(0.0, 1.0)
