"""The lasso's selection, with some or all of its shrinkage undone."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from penreg_core.common import Floats
from penreg_core.errors import InputError
from penreg_core.penalties.lasso import Lasso
from penreg_core.penalties.penalty import Parameter, Penalty, Values
from penreg_core.problems.standardise import Standardised
from penreg_core.solvers.least_squares.whole_path import MAX_VIOLATION, Solution
from penreg_core.solvers.newton.newton_path import NewtonPath


@dataclass(frozen=True)
class RelaxedLasso(Penalty):
    """blend × lasso + (1 − blend) × the unpenalised refit on the lasso's terms.

    Where those terms separate the outcome there is no refit, and the lasso stands in for it.
    """

    blend: Values = None

    name, label, colour = "relaxed_lasso", "Relaxed lasso", "#999933"
    source = "Hastie, Tibshirani and Tibshirani 2020"
    selects = True
    summary = "Selects as the lasso does, then shrinks the selected coefficients less."
    formula = (
        r"\psi(b) = |b|; \quad \text{then } \varphi\,\hat b_{\text{lasso}} + (1 - "
        r"\varphi)\,\hat b_{\text{refit}}"
    )
    parameter = Parameter("blend", "φ", "lasso's share", "from 0 to 1", 1.0, zero_allowed=True)

    first_step = Lasso()

    def default_values(self, outcome_sd: float) -> Sequence[float]:
        return (1.0, 0.75, 0.5, 0.25, 0.0)

    def solve(self, training: Standardised, lambdas: Floats, describe: bool = False) -> Solution:
        key = ("lasso and refit", lambdas.tobytes(), describe)
        lasso, refit = training.remember(key, lambda: _both(training, lambdas, describe))

        def blended(ours: Floats, theirs: Any) -> Floats:
            return theirs + self.value * (ours - theirs) if self.value < 1 else ours.copy()

        intercept = None if lasso.intercept is None else blended(lasso.intercept, refit.intercept)
        violation = np.maximum(lasso.violation, refit.violation)
        return lasso._replace(
            coef=blended(lasso.coef, refit.coef), intercept=intercept, violation=violation
        )

    def in_cvxpy(self, coef: Any, training: Standardised, strength: float, unit: float) -> Any:
        raise InputError(
            f"{self.label} takes two steps, so it has no single objective to give to CVXPY. "
            "Check the lasso, which is its first step."
        )


@dataclass(frozen=True)
class LassoRefit(Penalty):
    """The relaxed lasso at blend 0: the plain refit on the selected terms."""

    name, label, colour = "lasso_refit", "Refitted lasso", "#117733"
    source = "Hastie, Tibshirani and Tibshirani 2020"
    selects = True
    summary = "Selects as the lasso does, then fits the selected terms with no penalty."
    formula = r"\psi(b) = |b|; \quad \text{then no penalty on the terms kept}"

    def solve(self, training: Standardised, lambdas: Floats, describe: bool = False) -> Solution:
        return RelaxedLasso(0.0).solve(training, lambdas, describe)

    first_step = Lasso()
    in_cvxpy = RelaxedLasso.in_cvxpy


def lacks_refit(training: Standardised, strength: float) -> bool:
    """Whether the lasso's terms at this λ separate the outcome."""
    program, path = Lasso().newton(training, np.array([strength]))
    return not _is_usable(program.refit(path.coef[0]), training)


def _is_usable(refit: NewtonPath, training: Standardised) -> bool:
    """Newton's method can fail on a likelihood only where it has no finite optimum."""
    return training.is_quadratic or bool(
        refit.violation[0] <= MAX_VIOLATION and not refit.is_diverging[0]
    )


def _both(training: Standardised, lambdas: Floats, describe: bool) -> tuple[Solution, Solution]:
    program, path = Lasso().newton(training, lambdas)
    coef, violation = path.coef.copy(), path.violation.copy()
    refits = {}
    for k, x in enumerate(path.coef):
        support = np.flatnonzero(x).tobytes()
        if support not in refits:
            refits[support] = program.refit(x)
        refit = refits[support]
        if _is_usable(refit, training):
            coef[k], violation[k] = refit.coef[0], refit.violation[0]
    refitted = program.solution(path._replace(coef=coef, violation=violation), lambdas)
    return program.solution(path, lambdas, describe), refitted
