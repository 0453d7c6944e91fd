"""Cox's partial likelihood."""

from typing import NamedTuple

import numpy as np

from penreg_core.common import Floats
from penreg_core.solvers.newton.likelihoods import Likelihood, weighted_products
from penreg_core.solvers.newton.risk_sets import RiskSets


class _Risks(NamedTuple):
    """One column for each fit."""

    eta: Floats  # less a shift that keeps its exponential in range
    relative: Floats
    carry: Floats | None
    denominators: Floats  # for each death


class PartialLikelihood(Likelihood):
    n_intercepts = 0

    def __init__(self, sets: RiskSets, weights: Floats) -> None:
        self.sets, self.weights = sets, weights[:, None]
        self.observed = np.zeros(weights.size)
        self.observed[sets.deaths] = weights[sets.deaths]
        self.curvature = float(self.observed.sum())

    def _risks(self, eta: Floats) -> _Risks:
        eta, carry = self.sets.within_range(eta.T)
        relative = np.exp(np.ascontiguousarray(eta)).astype(float, copy=False)
        return _Risks(eta, relative, carry, self.sets.sums(relative, self.weights, carry))

    def _expected_events(self, risks: _Risks) -> Floats:
        expected = self.sets.spread(self.sets.mass / risks.denominators, risks.carry)
        expected *= risks.relative
        expected *= self.weights
        return expected.T

    def value(self, eta: Floats) -> Floats:
        risks = self._risks(eta)
        return self.sets.mass[:, 0] @ np.log(risks.denominators) - self.observed @ risks.eta

    def deviance(self, eta: Floats) -> Floats:
        """Twice the distance from the saturated model's Breslow likelihood."""
        return 2 * (self.value(eta) - np.sum(self.sets.mass * np.log(self.sets.tied_weight)))

    def residual(self, eta: Floats) -> Floats:
        expected = self._expected_events(self._risks(eta))
        return np.subtract(self.observed, expected, out=expected).astype(eta.dtype, copy=False)

    def hessians(self, columns: Floats, eta: Floats) -> Floats:
        risks = self._risks(eta)
        products = weighted_products(columns, self._expected_events(risks).clip(0))
        np.einsum("kii->ki", products)[:] *= 1 + 1e-13  # rounding must not make it indefinite
        rows, roots = np.ascontiguousarray(columns.T, dtype=float), np.sqrt(self.sets.mass)
        for k, product in enumerate(products):
            carry = None if risks.carry is None else risks.carry[:, [k]]
            means = self.sets.sums(rows, risks.relative[:, [k]] * self.weights, carry)
            means *= roots / risks.denominators[:, [k]]
            product -= means.T @ means
        return products
