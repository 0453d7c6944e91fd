"""What every penalty is: a term λ Σ_j w_j ψ(b_j) on standardised coefficients.

A penalty's tuning parameter is one number, several to choose among, or None for a grid that
adapts to the data.
"""

from collections.abc import Hashable, Sequence
from dataclasses import dataclass, replace
from typing import Any, ClassVar, NamedTuple

import numpy as np

from penreg_core.common import Floats
from penreg_core.errors import InputError
from penreg_core.problems.constraints import Constraints
from penreg_core.problems.dataset import Dataset
from penreg_core.problems.program import Program, Variables, separable_variables
from penreg_core.problems.standardise import Standardised
from penreg_core.solvers.least_squares.quadratic import Quadratic
from penreg_core.solvers.least_squares.whole_path import Solution, solve_path
from penreg_core.solvers.newton.newton_path import NewtonPath
from penreg_core.solvers.penalty_terms import Shape

Values = float | Sequence[float] | None

MAX_VALUES = 30


class Parameter(NamedTuple):
    """What is tuned together with λ."""

    field: str
    symbol: str
    meaning: str
    allowed: str
    largest: float = np.inf
    zero_allowed: bool = False
    above: float = 0.0


@dataclass(frozen=True)
class Penalty:
    name: ClassVar[str]
    label: ClassVar[str]
    colour: ClassVar[str]  # Okabe and Ito's colour-blind-safe set, for the five main ones
    summary: ClassVar[str]
    formula: ClassVar[str]  # LaTeX
    source: ClassVar[str] = ""  # the words that cite it
    parameter: ClassVar[Parameter | None] = None
    selects: ClassVar[bool] = False  # whether it sets terms to exactly zero
    is_separable: ClassVar[bool] = True  # whether `shape` says all there is to say

    def __post_init__(self) -> None:
        if self.parameter is None or (given := getattr(self, self.parameter.field)) is None:
            return
        field, symbol, _, allowed, largest, zero_allowed, floor = self.parameter
        if type(given) is float and floor < given <= largest and given < np.inf:
            return  # as every candidate of a grid is
        try:
            values = np.unique(np.asarray(given, dtype=float))
        except TypeError, ValueError:
            values = np.array([np.nan])
        above = values >= 0 if zero_allowed else values > floor
        if not values.size or not (above & np.isfinite(values) & (values <= largest)).all():
            raise InputError(f"{self.label}: {symbol} must be {allowed}; got {given!r}.")
        if values.size > MAX_VALUES:
            raise InputError(f"{self.label}: at most {MAX_VALUES} values of {symbol} can be tried.")
        tidy = float(values[0]) if values.size == 1 else tuple(values[::-1].tolist())
        object.__setattr__(self, field, tidy)

    @property
    def value(self) -> float:
        """The parameter of a penalty that has just one value of it."""
        assert self.parameter is not None
        return float(getattr(self, self.parameter.field))

    @property
    def is_specified(self) -> bool:
        return self.parameter is None or isinstance(getattr(self, self.parameter.field), float)

    def candidates(self, training: Standardised, training_rows: int) -> list[Penalty]:
        """One fully specified penalty for each value of the parameter."""
        if self.parameter is None:
            return [self]
        given = getattr(self, self.parameter.field)
        values = (
            self.default_values(training.loss.outcome_sd or 1.0)
            if given is None
            else np.ravel(given)
        )
        return [replace(self, **{self.parameter.field: float(value)}) for value in values]

    def default_values(self, outcome_sd: float) -> Sequence[float]:
        return ()

    @property
    def shape(self) -> Shape:
        return Shape(1.0, 0.0)

    def is_also_solved_by(self, other: Penalty, solution: Solution) -> bool:
        """Whether `other`'s solution is this penalty's too, at the same λ."""
        return False

    def dataset(self, data: Dataset) -> Dataset:
        """The data as this penalty wants them, if it has columns of its own to learn."""
        return data

    def adaptive_weights(self, training: Standardised) -> Floats | None:
        """Weights learnt from the training rows, which multiply the penalty factors."""
        return None

    def factors(self, training: Standardised) -> Floats:
        given, adaptive = training.data.factors, self.adaptive_weights(training)
        return given if adaptive is None else given * np.where(given > 0, adaptive, 1.0)

    def variables(self, training: Standardised, constraints: Constraints | None) -> Variables:
        return separable_variables(training, self.shape, self.factors(training), constraints)

    def program(self, training: Standardised, constrained: bool = True) -> Program:
        given = training.data.constraints if constrained else None
        constraints = given and given.per_sd(training.inverse_sd)
        return Program(training, self.variables(training, constraints), constraints)

    def solve(self, training: Standardised, lambdas: Floats, describe: bool = False) -> Solution:
        """At decreasing `lambdas`. With `describe`, also each fit's degrees of freedom and size."""
        loss = training.loss
        if (
            isinstance(loss, Quadratic)
            and self.is_separable
            and not (describe or training.data.constraints)
        ):
            return solve_path(loss, self.shape, lambdas, self.adaptive_weights(training))
        program, path = self.newton(training, lambdas)
        return program.solution(path, lambdas, describe)

    @property
    def first_step(self) -> Penalty | None:
        """The penalty whose path `solve` needs, if folds can follow that together."""
        return self if self.is_separable else None

    def path_key(self, lambdas: Floats) -> Hashable:
        """Equal for penalties with the same path. A grid that is cut short keeps its key."""
        return self.shape, self.weights_key, lambdas[:2].tobytes()

    @property
    def weights_key(self) -> Hashable:
        """What any weights or variables that are learnt depend on, besides the rows."""
        return None

    def newton(self, training: Standardised, lambdas: Floats) -> tuple[Program, NewtonPath]:
        """With many rows to a term, a fold starts from the fit to all the rows, which is close."""
        program, parent = self.program(training), training.parent
        # A guess is of coefficients, and a fold can be wide enough for other variables by itself.
        is_recast = self.is_separable and program.variables.pull
        guess = None if is_recast else training.guesses.get(self.path_key(lambdas))
        if guess or self.shape.concavity:
            return program, program.solve(lambdas, guess=guess)
        whole = parent or training
        is_close = whole.loss.n_rows > 12 * whole.inverse_sd.size and not program.variables.pull
        if training.is_quadratic or not is_close or program.problem.limits.low.size:
            return program, program.solve(lambdas)
        key = (self, lambdas.tobytes())
        shared = whole.remember(
            key, lambda: (self.program(whole) if parent else program).solve(lambdas)
        )
        if parent is None:
            return program, shared
        # A column that is constant in only one of the two can give them different variables.
        is_alike = shared.coef.shape[1] == len(program.problem.columns)
        is_usable = is_alike and not (shared.is_diverging.any() or lambdas[-1] == 0)
        return program, program.solve(lambdas, shared if is_usable else None)

    def free_fit(self, training: Standardised, strength: float) -> Solution:
        """One fit that ignores the constraints."""

        def fit() -> Solution:
            program, lambdas = self.program(training, constrained=False), np.array([strength])
            return program.solution(program.solve(lambdas), lambdas)

        return training.remember(("free fit", self.shape if strength else None, strength), fit)

    def lambda_range(self, training: Standardised, candidate: Penalty) -> tuple[float, float]:
        """From where the fit is all but the mean, to where the penalty has little left to do."""
        loss, factors = training.loss, training.data.factors
        if candidate.shape.l1 == 0:
            # Effective degrees of freedom are below trace/λ, so the top leaves at most 0.01.
            counted = factors[(factors > 0) & (training.inverse_sd > 0)]
            curvature = 1.0 if isinstance(loss, Quadratic) else loss.likelihood.curvature
            trace = curvature * float(np.sum(1 / counted)) or 1.0
            return 100 * trace, 1e-5 * trace
        if isinstance(loss, Quadratic) and candidate.is_separable:
            factors = candidate.factors(training)
            top = (
                float(np.max(np.abs(loss.penalised.target) / np.where(factors > 0, factors, 1.0)))
                / candidate.shape.l1
            )
        else:
            top = candidate.program(training, constrained=False).entry_lambda
        if not candidate.is_separable and top < 1e-7 * loss.scale:
            top = loss.scale  # the unpenalised terms leave nothing to explain
        top, is_tall = top or 1.0, loss.n_rows > factors.size
        if candidate.shape.concavity:
            # Terms can enter with a jump, so the grid starts where the folds have none either.
            return 1.5 * top, top * (1e-3 if is_tall else 5e-2)
        return top, top * (1e-4 if is_tall else 1e-2)

    def in_cvxpy(self, coef: Any, training: Standardised, strength: float, unit: float) -> Any:
        """strength Σ_j w_j ψ(unit · coef_j), as a CVXPY expression."""
        import cvxpy as cp

        l1, l2, sigma, *_ = self.shape
        factors = self.factors(training)
        weights = strength * np.where(np.isinf(factors), 0.0, factors)
        linear = weights * l1 * unit
        if training.is_quadratic and not training.data.constraints:
            # No gradient exceeds one here, so a larger threshold changes only the conditioning.
            linear = np.minimum(linear, 2.0)
        # CVXPY's Huber function is twice ours.
        squares = cp.huber(coef, sigma / unit) if sigma < np.inf else cp.square(coef)
        return cp.sum(linear @ cp.abs(coef) + (weights * l2 * unit**2 / 2) @ squares)
