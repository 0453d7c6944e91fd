"""One of several classes, fitted by softmax with coefficients for every class."""

from dataclasses import dataclass, replace
from functools import partial
from typing import TYPE_CHECKING, Any, cast

import numpy as np

from penreg_core.common import Floats
from penreg_core.errors import InputError
from penreg_core.outcomes.categories import Categories
from penreg_core.outcomes.family import DEVIANCE, Noise, Observed, Words
from penreg_core.outcomes.measures import AUC, COX_SNELL, SLOPE, Measure, Predicted
from penreg_core.outcomes.one_predictor import Derivatives
from penreg_core.solvers.newton.softmax import Softmax

if TYPE_CHECKING:
    from penreg_core.outcomes.kind import OutcomeKind

_SIMULATED_LOADINGS = np.array([0.0, 1.0, -1.0])


def _mean_over_classes(measure: Measure, predicted: Predicted) -> float:
    """Each class against the rest."""
    margins = predicted.observed.family.margins(predicted.observed).values()
    found = np.array(
        [
            measure.compute(replace(predicted, observed=own, link=link))
            for own, link in zip(margins, predicted.link.T, strict=True)
            if 0 < own.share @ own.y < 1 - 1e-12
        ]
    )
    return np.divide(np.nansum(found), np.count_nonzero(~np.isnan(found)))


def _brier(predicted: Predicted) -> float:
    members, _ = predicted.at_horizon
    return float(predicted.observed.share @ np.sum((members - predicted.values) ** 2, axis=1))


def _cox_snell(predicted: Predicted) -> float:
    observed, members = predicted.observed, predicted.at_horizon[0]
    own = observed.share @ np.log(np.maximum(np.vecdot(members, predicted.values), 1e-13))
    return -np.expm1(2 * (cast(Categories, observed.family).null_likelihood(observed) - own))


_AUC = Measure("mean_auc", "Mean AUC", partial(_mean_over_classes, AUC), (0, 1), useless=0.5)
_BRIER = Measure("class_brier", "Summed Brier score", _brier, (0, 2), is_error=True)


@dataclass(frozen=True)
class Multinomial(Categories):
    """The fit treats the classes alike. The `reference` only decides how it is reported."""

    reference: Any = None  # None: the first level

    name = "multinomial"
    words = Words(
        label="One of several classes (multinomial)",
        noun="one of several classes",
        model="multinomial",
        full_model="multinomial logistic",
        scale="log odds",
        ratio="odds ratio",
        loss="the mean negative log-likelihood",
        loss_formula=r"\frac1n\sum_i \Big[\log\sum_k e^{\eta_{ik}} - \eta_{i y_i}\Big]",
        prediction="exp(its η) / the sum of exp(η) over all the classes",
        javascript="1 / (1 + Math.exp(-eta))",
        error=DEVIANCE,
    )
    parts = ("levels", "reference")
    level_noun, simulated_levels = "class", (0, 1, 2)
    has_class_columns = True
    measures = (
        _AUC,
        _BRIER,
        COX_SNELL._replace(compute=_cox_snell),
        SLOPE._replace(compute=partial(_mean_over_classes, SLOPE)),
    )
    scores = (_AUC, _BRIER)

    @property
    def _base(self) -> int:
        return 0 if self.reference is None else self.levels.index(self.reference)

    def margin_names(self) -> list[str]:
        return [f"= {level}" for level in self.levels]

    def margin_values(self, y: Floats) -> Floats:
        return np.eye(len(self.levels))[y.astype(np.intp)]

    def chances(self, risks: Floats) -> Floats:
        return risks

    def marginal(self, eta: Floats) -> Floats:
        odds = np.exp(eta - eta.max(axis=-1, keepdims=True)) + 1e-300
        return np.log(odds) - np.log(odds @ (1 - np.eye(len(self.levels))))

    def against_reference(self, values: Floats) -> Floats:
        return values - values[..., [self._base]]

    def reported(self, values: Floats) -> Floats:
        return np.delete(self.against_reference(values), self._base, axis=-1)

    def term_names(self, names: tuple[str, ...]) -> tuple[str, ...]:
        others = [level for k, level in enumerate(self.levels) if k != self._base]
        return tuple(f"{name} → {level}" for name in names for level in others)

    def intercept_names(self, y: Floats) -> list[str]:
        return list(self.term_names(("(intercept)",)))

    def scarce(self, y: Floats) -> dict[str, int]:
        counts = self.counts(y).tolist()
        return {f"“{level}” case": count for level, count in zip(self.levels, counts, strict=True)}

    def effective_rows(self, y: Floats) -> int:
        """Each term has a coefficient for every class but one."""
        return (len(y) - int(self.counts(y).max())) // (len(self.levels) - 1)

    def likelihood(self, observed: Observed, copies: int) -> Softmax:
        return Softmax(self._codes(observed), observed.weights, len(self.levels))

    def log_chances(self, y: Floats, eta: Floats) -> Floats:
        by_class = np.moveaxis(eta, -1, 0).copy()  # sums along a short last axis are slow
        by_class -= by_class.max(axis=0)
        own = by_class[y.astype(np.intp), :, np.arange(y.size)].T
        return own - np.log(np.exp(by_class).sum(axis=0))

    def in_cvxpy(self, observed: Observed, eta: Any) -> Any:
        import cvxpy as cp

        own = cp.sum(cp.multiply(self.margin_values(observed.y), eta), axis=1)
        return observed.weights @ (cp.log_sum_exp(eta, axis=1) - own)

    def null_intercepts(self, observed: Observed, weights: Floats) -> Floats:
        return np.log(np.maximum(weights @ self.margin_values(observed.y), 1e-300))

    def derivatives(
        self, observed: Observed, weights: Floats, x: Floats, slope: Floats, intercept: Floats
    ) -> Derivatives:
        raise InputError(NO_SINGLE_EFFECT)

    def simulate(self, generator: np.random.Generator, eta: Floats, noise: Noise) -> Floats:
        utilities = np.outer(eta, _SIMULATED_LOADINGS)
        return np.argmax(utilities + generator.gumbel(size=utilities.shape), axis=1).astype(float)

    def as_simulated(self, coef: Floats) -> Floats:
        return coef @ _SIMULATED_LOADINGS / (_SIMULATED_LOADINGS @ _SIMULATED_LOADINGS)

    def affected(self, outcome: str, kind: OutcomeKind) -> str:
        return f"the class after its arrow, against {self.levels[self._base]},"

    def headline(self, outcome: str, kind: OutcomeKind, tally: str) -> str:
        return (
            f"Multinomial regression of {outcome}: {len(self.levels)} classes in no order, with "
            f"odds ratios against {self.levels[self._base]}."
        )

    def details(self, outcome: str, kind: OutcomeKind) -> list[str]:
        return [
            f"with a coefficient for each of the classes {', '.join(map(str, self.levels))}",
            f"reported against {self.levels[self._base]}",
        ]

    def loss_note(self) -> str:
        return (
            "Every class $k$ has its own intercept and coefficients, and the penalty is on all of "
            "them. A group holds its terms' coefficients for every class."
        )


NO_SINGLE_EFFECT = (
    "With several classes a predictor has no single effect, so this test is not offered. Use the "
    "unpenalised model, or make the outcome a yes or no with one class as the event."
)
