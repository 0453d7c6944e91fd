"""The lasso."""

from dataclasses import dataclass

from penreg_core.penalties.penalty import Penalty


@dataclass(frozen=True)
class Lasso(Penalty):
    """ψ(b) = |b|."""

    name = "lasso"
    source = "Tibshirani 1996"
    label = "Lasso"
    selects = True
    colour = "#009E73"
    summary = "Sets weak coefficients to exactly zero. Suits a few real effects."
    formula = r"\psi(b) = |b|"
