"""Total variation, which ties terms together along an order."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from penreg_core.common import Floats, Ints
from penreg_core.errors import InputError
from penreg_core.penalties.penalty import Penalty
from penreg_core.problems.constraints import Constraints
from penreg_core.problems.program import Variables
from penreg_core.problems.standardise import Standardised
from penreg_core.solvers.penalty_terms import NO_GROUPS, violations


@dataclass(frozen=True)
class TotalVariation(Penalty):
    """Σ_j |b_j − b_(j−1)| along `columns` (names or positions; by default all, in order).

    Other columns are adjusted for without a penalty, and so is the chain's common level.
    """

    columns: Sequence[str | int] | None = None

    name, label, colour = "total_variation", "Total variation", "#882255"
    source = "Rudin, Osher and Fatemi 1992"
    summary = "Gives neighbours in an order, such as weeks or doses, equal coefficients per SD."
    formula = r"\sum_j |b_j - b_{j-1}|"
    is_separable = False

    def __post_init__(self) -> None:
        if self.columns is not None:
            object.__setattr__(self, "columns", tuple(self.columns))

    def chain(self, names: Sequence[str]) -> Ints:
        known: dict[object, int] = {key: j for j, name in enumerate(names) for key in (name, j)}
        wanted = names if self.columns is None else self.columns
        if unknown := [column for column in wanted if column not in known]:
            raise InputError(
                f"Total variation names '{unknown[0]}', which is no term of the model."
            )
        chain = np.array([known[column] for column in wanted], dtype=np.intp)
        if chain.size < 2 or np.unique(chain).size < chain.size:
            raise InputError("Total variation needs at least two different terms, in order.")
        return chain

    def _links(self, training: Standardised) -> tuple[Ints, Floats]:
        """The chain, and each step's factor: the smaller of its two ends'."""
        chain, factors = self.chain(training.data.names), training.data.factors
        chain = chain[np.isfinite(factors[chain])]
        return chain, np.minimum(factors[chain[1:]], factors[chain[:-1]])

    def variables(self, training: Standardised, constraints: Constraints | None) -> Variables:
        """A lasso on the steps between neighbours."""
        chain, links = self._links(training)
        varies = training.inverse_sd > 0
        factors = np.where(varies & np.isfinite(training.data.factors), 0.0, np.inf)
        factors[chain] = np.append(0.0, links)[: chain.size]
        factors[chain[np.cumsum(varies[chain][::-1])[::-1] == 0]] = (
            np.inf
        )  # nothing varies from here on

        def pull(matrix: Floats) -> Floats:
            pulled = np.array(matrix, dtype=float)
            pulled[chain] = np.cumsum(pulled[chain[::-1]], axis=0)[::-1]
            return pulled

        def push(x: Floats) -> Floats:
            coef = x.copy()
            coef[:, chain] = np.cumsum(x[:, chain], axis=1)
            return coef

        terms = self.shape.terms(factors)

        def as_posed(x: Floats, coef: Floats, descent: Floats, lambdas: Floats) -> Floats:
            """Sums of many columns round more coarsely than the columns themselves."""
            slopes = np.ascontiguousarray(pull(descent.T).T)
            return violations(terms, NO_GROUPS, np.ascontiguousarray(x), slopes, lambdas)

        is_checked = not (constraints or training.is_fold)
        return Variables(terms, pull, push, as_posed=as_posed if is_checked else None)

    def in_cvxpy(self, coef: Any, training: Standardised, strength: float, unit: float) -> Any:
        import cvxpy as cp

        chain, links = self._links(training)
        varying = chain[training.inverse_sd[chain] > 0]
        if varying.size < chain.size:  # a constant column's coefficient follows a neighbour's
            kept = np.flatnonzero(training.inverse_sd[chain] > 0)
            links = np.minimum.reduceat(links[: kept[-1]], kept[:-1])
        return cp.sum((strength * unit * links) @ cp.abs(coef[varying[1:]] - coef[varying[:-1]]))
