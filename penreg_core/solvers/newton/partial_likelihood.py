"""Cox's partial likelihood."""

from typing import NamedTuple, Self

import numpy as np
from scipy.special import xlogy

from penreg_core.common import Floats
from penreg_core.solvers.exponential import exponential
from penreg_core.solvers.newton.likelihoods import Likelihood
from penreg_core.solvers.newton.risk_sets import RiskSets


class _Risks(NamedTuple):
    """One column for each fit."""

    eta: Floats  # less a shift that keeps its exponential in range
    relative: Floats
    carry: Floats | None
    denominators: Floats  # for each death


class PartialLikelihood(Likelihood):
    n_intercepts = 0

    def __init__(self, sets: RiskSets) -> None:
        self.sets, self.weights = sets, sets.weights.T
        self.observed = np.zeros(sets.weights.shape)
        self.observed[sets.deaths] = sets.weights[sets.deaths]
        self.curvature = float(self.observed[:, 0].sum())

    def reweighted(self, weights: Floats) -> Self:
        return type(self)(self.sets.reweighted(weights.T))

    def _risks(self, eta: Floats) -> _Risks:
        eta, carry = self.sets.within_range(np.ascontiguousarray(eta.T, dtype=float))
        relative = exponential(eta)
        denominators = self.sets.sums(relative, self.sets.weights, carry)
        denominators += 1e-300  # the last at risk may have no weight
        return _Risks(eta, relative, carry, denominators)

    def _expected_events(self, eta: Floats) -> Floats:
        risks = self._risks(eta)
        hazards = np.divide(self.sets.mass, risks.denominators, out=risks.denominators)
        expected = self.sets.spread(hazards, risks.carry)
        expected *= risks.relative
        expected *= self.sets.weights
        return expected

    def value(self, eta: Floats) -> Floats:
        risks = self._risks(eta)
        logs = np.log(risks.denominators)
        return self.sets.mass[:, 0] @ logs - self.observed[:, 0] @ risks.eta

    def deviance(self, eta: Floats) -> Floats:
        """Twice the distance from the saturated model's Breslow likelihood."""
        return 2 * (self.value(eta) - np.sum(xlogy(self.sets.mass, self.sets.tied_weight)))

    def residual(self, eta: Floats) -> Floats:
        expected = self._expected_events(eta)
        return np.subtract(self.observed, expected, out=expected).T.astype(eta.dtype, copy=False)

    def curvatures(self, eta: Floats) -> Floats:
        return self._expected_events(eta).T.clip(0)

    def coupling(self, columns: Floats, eta: Floats) -> Floats:
        """The products of the risk sets' mean rows."""
        risks, size = self._risks(eta), columns.shape[-2]
        rows = np.ascontiguousarray(columns.swapaxes(-1, -2), dtype=float)
        shares, risk = (
            np.sqrt(self.sets.mass) / risks.denominators,
            risks.relative * self.sets.weights,
        )
        products = np.empty((len(eta), size, size))
        for k in range(len(eta)):
            own, carry = slice(k, k + 1), risks.carry
            means = self.sets.of_fit(k).sums(
                rows[k] if rows.ndim == 3 else rows,
                risk[:, own],
                None if carry is None else carry[:, own],
            )
            means *= shares[:, own]
            products[k] = means.T @ means
        return products

    def hessians(self, columns: Floats, eta: Floats) -> Floats:
        products = super().hessians(columns, eta)
        np.einsum("kii->ki", products)[:] *= 1 + 1e-13  # rounding must not make it indefinite
        return products - self.coupling(columns, eta)
