"""Cox's partial likelihood."""

from typing import NamedTuple, Self

import numpy as np
from scipy.special import xlogy

from penreg_core.common import Floats, Ints
from penreg_core.solvers.compiled import compiled
from penreg_core.solvers.exponential import exponential
from penreg_core.solvers.newton.likelihoods import Likelihood
from penreg_core.solvers.newton.risk_sets import RiskSets


class _Risks(NamedTuple):
    """One row for each fit."""

    eta: Floats  # less a shift that keeps its exponential in range
    relative: Floats
    carry: Floats | None
    denominators: Floats  # for each death


class PartialLikelihood(Likelihood):
    n_intercepts = 0

    def __init__(self, sets: RiskSets) -> None:
        self.sets, self.weights = sets, sets.weights
        self.observed = np.zeros(sets.weights.shape)
        self.observed[:, sets.deaths] = sets.weights[:, sets.deaths]
        self.curvature = float(self.observed[0].sum())

    def reweighted(self, weights: Floats) -> Self:
        return type(self)(self.sets.reweighted(weights))

    def of_fits(self, fits: Ints) -> Self:
        return type(self)(self.sets.of_fits(fits))

    def _risks(self, eta: Floats) -> _Risks:
        eta, carry = self.sets.within_range(np.ascontiguousarray(eta, dtype=float))
        relative = exponential(eta)
        denominators = self.sets.sums(relative, self.sets.weights, carry)
        np.maximum(denominators, 1e-300, out=denominators)  # those at risk may have no weight
        return _Risks(eta, relative, carry, denominators)

    def _less_expected(self, observed: Floats, eta: Floats) -> Floats:
        risks = self._risks(eta)
        hazards = np.divide(self.sets.mass, risks.denominators, out=risks.denominators)
        exposure = self.sets.spread(hazards, risks.carry)
        return _less_product(observed, exposure, risks.relative, self.sets.weights)

    def value(self, eta: Floats) -> Floats:
        return self._value(self._risks(eta))

    def _value(self, risks: _Risks) -> Floats:
        logs = np.log(risks.denominators, out=risks.denominators)
        return logs @ self.sets.mass[0] - risks.eta @ self.observed[0]

    @property
    def _saturated(self) -> float:
        return float(np.sum(xlogy(self.sets.mass, self.sets.tied_weight)))

    def deviance(self, eta: Floats) -> Floats:
        """Twice the distance from the saturated model's Breslow likelihood."""
        return 2 * (self.value(eta) - self._saturated)

    def deviance_added(self, eta: Floats, rows: Ints) -> Floats | None:
        """By these rows, to the others'. None where η spans too much for them to share the work."""
        risks, weights = self._risks(eta), self.weights.copy()
        weights[:, rows] = 0.0
        if risks.carry is not None:
            return None
        others = self.reweighted(weights)
        theirs = risks._replace(
            denominators=np.maximum(others.sets.sums(risks.relative, others.sets.weights), 1e-300)
        )
        return 2 * (
            self._value(risks) - self._saturated - others._value(theirs) + others._saturated
        )

    def residual(self, eta: Floats) -> Floats:
        return self._less_expected(self.observed, eta).astype(eta.dtype, copy=False)

    def curvatures(self, eta: Floats) -> Floats:
        return (-self._less_expected(0 * self.observed, eta)).clip(0)

    def coupling(self, columns: Floats, eta: Floats) -> Floats:
        """The products of the risk sets' mean rows."""
        risks, size = self._risks(eta), columns.shape[-2]
        columns = np.ascontiguousarray(columns, dtype=float)
        shares, risk = (
            np.sqrt(self.sets.mass) / risks.denominators,
            risks.relative * self.sets.weights,
        )
        products = np.empty((len(eta), size, size))
        for k in range(len(eta)):
            own, carry = slice(k, k + 1), risks.carry
            means = self.sets.of_fits(own).sums(
                columns[k] if columns.ndim == 3 else columns,
                risk[own],
                None if carry is None else carry[own],
            )
            means *= shares[own]
            products[k] = means @ means.T
        return products

    def hessians(self, columns: Floats, eta: Floats) -> Floats:
        products = super().hessians(columns, eta)
        np.einsum("kii->ki", products)[:] *= 1 + 1e-13  # rounding must not make it indefinite
        return products - self.coupling(columns, eta)


@compiled
def _less_product(observed: Floats, exposure: Floats, relative: Floats, weights: Floats) -> Floats:
    """Overwrite the exposure with the events less those expected."""
    for k in range(len(exposure)):
        own = k % len(weights)
        for i in range(exposure.shape[1]):
            exposure[k, i] = observed[own, i] - exposure[k, i] * relative[k, i] * weights[own, i]
    return exposure
