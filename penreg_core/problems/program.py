"""Any family, penalty and constraints, as one problem for proximal Newton.

A penalty is stated in variables of its own choosing, in which it is separable or a plain group
lasso. The standardised coefficients are a linear function of those variables.
"""

from collections.abc import Callable
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

import numpy as np

from penreg_core.common import Floats, Ints
from penreg_core.errors import EndOfPath, InputError
from penreg_core.problems.constraints import Constraints
from penreg_core.problems.standardise import Standardised
from penreg_core.solvers.least_squares.whole_path import (
    Solution,
    certified,
    from_the_top,
    with_stepping_stones,
)
from penreg_core.solvers.newton.freedom import degrees_of_freedom
from penreg_core.solvers.newton.from_guesses import concave_path, finish_path, first_diverging
from penreg_core.solvers.newton.newton_path import (
    MAX_WORKING,
    TOLERANCE,
    NewtonPath,
    newton_path,
    restricted,
    slope_sizes_at,
)
from penreg_core.solvers.newton.proximal_newton import Problem
from penreg_core.solvers.newton.softmax import ClassColumns
from penreg_core.solvers.newton.subproblem import Limits
from penreg_core.solvers.penalty_terms import (
    L1,
    L2,
    LOWER,
    NO_GROUPS,
    UPPER,
    Shape,
    costs,
    is_concave,
    make_terms,
    violations,
    with_free,
)
from penreg_core.solvers.working_set import Sparse

_FINAL_TOLERANCE = 1e-9  # for the fit that is reported, rather than a fold's
_UNPENALISED_TOLERANCE = 1e-11
ROUNDING = np.finfo(float).eps


@dataclass(frozen=True)
class Variables:
    """b = T x. `pull` applies Tᵀ to a matrix with a row for each term; `push` gives rows of b."""

    terms: Floats
    pull: Callable[[Floats], Floats] | None = None  # None: the variables are the coefficients
    push: Callable[[Floats], Floats] | None = None
    groups: Ints = field(default_factory=lambda: NO_GROUPS)
    holds_bounds: bool = False  # else they become linear constraints
    # Where T loses directions or digits: from x, b, minus the gradient in b, and λ, to what is
    # violated in b.
    as_posed: Callable[[Floats, Floats, Floats, Floats], Floats] | None = None


def separable_variables(
    training: Standardised, shape: Shape, factors: Floats, constraints: Constraints | None
) -> Variables:
    factors = np.where(training.inverse_sd > 0, factors, np.inf)
    terms = shape.terms(factors)
    if constraints:
        is_pinned = np.isinf(factors)
        if ((constraints.lower > 0) | (constraints.upper < 0))[is_pinned].any():
            raise InputError(
                "The constraints are infeasible: a term that is excluded may not be zero."
            )
        terms[LOWER] = np.maximum(terms[LOWER], constraints.lower)
        terms[UPPER] = np.minimum(terms[UPPER], constraints.upper)
    is_plain = (
        (factors > 0) & np.isfinite(factors) & ~(constraints.involved if constraints else np.False_)
    )
    columns = training.smooth.predictors
    if shape.l1 or not shape.l2 or is_plain.sum() <= 1.5 * columns.shape[1]:
        return Variables(terms, holds_bounds=True)

    # A ridge fit lies in the span of the rows, which has few dimensions. Huber adds a lasso part.
    directions = training.remember(
        ("row space", is_plain.tobytes()),
        lambda: _row_space(columns, np.where(is_plain, factors, np.inf)),
    )
    posed = np.ascontiguousarray(terms[:, is_plain])
    own = np.flatnonzero(~is_plain | np.isfinite(shape.sigma))
    if np.isfinite(shape.sigma):
        terms[:, is_plain] = make_terms(factors[is_plain], shape.sigma, 0.0, np.inf)
    rank = len(directions)

    def push(x: Floats) -> Floats:
        coef = x[:, :rank] @ directions
        coef[:, own] += x[:, rank:]
        return coef

    def as_posed(x: Floats, coef: Floats, descent: Floats, lambdas: Floats) -> Floats:
        coef, descent = (np.compress(is_plain, each, axis=1) for each in (coef, descent))
        return violations(posed, NO_GROUPS, coef, descent, lambdas)

    return Variables(
        np.hstack([make_terms(np.ones(rank), 0.0, shape.l2, np.inf), terms[:, own]]),
        lambda matrix: np.vstack([directions @ matrix, matrix[own]]),
        push,
        holds_bounds=True,
        as_posed=as_posed,
    )


def _row_space(columns: Floats, factors: Floats) -> Floats:
    """Directions for b, one a row, along which the weighted ridge penalty is a plain one."""
    shrink = 1 / np.sqrt(factors)
    scaled = columns * shrink[:, None]
    values, vectors = np.linalg.eigh(scaled.T @ scaled)
    # Centring takes one dimension; are the others distinct?
    if values.size > 1 and values[1] > 1e-6 * values[-1]:
        first = int(values[0] < 1e-13 * values[-1])
        return (vectors[:, first:] / np.sqrt(values[first:])).T @ scaled.T * shrink
    left, singular, _ = np.linalg.svd(scaled, full_matrices=False)
    return left[:, singular > 1e-12 * singular[0]].T * shrink


@dataclass(frozen=True)
class Program:
    training: Standardised
    variables: Variables
    constraints: Constraints | None  # on the standardised coefficients

    @cached_property
    def problem(self) -> Problem:
        smooth, variables = self.training.smooth, self.variables
        columns, terms, groups = smooth.columns, variables.terms, variables.groups
        if variables.pull:
            columns = np.vstack(
                [variables.pull(smooth.predictors), columns[len(smooth.predictors) :]]
            )
        if count := smooth.likelihood.n_intercepts:
            terms = with_free(terms, count)
            groups = np.append(groups, groups[-1] + 1 + np.arange(count)) if groups.size else groups
        matrix: Any = np.ascontiguousarray(columns)
        if (n_classes := smooth.likelihood.n_classes) > 1:
            self._check_suits_classes()
            matrix = ClassColumns.of(matrix, (terms[L1] == 0) & (terms[L2] == 0), n_classes)
            terms, groups = np.repeat(terms, n_classes, axis=1), groups * n_classes
        terms, limits = np.ascontiguousarray(terms), self._limits(len(matrix))
        return Problem(smooth.likelihood, matrix, terms, groups, limits, self.training.loss.scale)

    def _check_suits_classes(self) -> None:
        if self.training.data.constraints:
            raise InputError(
                "With several classes a term has a coefficient for each, so bounds and constraints "
                "cannot be set."
            )
        if is_concave(self.variables.terms):
            raise InputError(
                "MCP and SCAD have no single fit for several classes: where they level off, a "
                "term's coefficients can all move together at no cost. Use the group lasso."
            )

    @property
    def _n_variables(self) -> int:
        """Without the intercepts."""
        return self.variables.terms.shape[1] * self.problem.likelihood.n_classes

    def _limits(self, width: int) -> Limits:
        given, n_terms = self.constraints, self.training.inverse_sd.size
        if given is None:
            return Limits(np.empty((0, width)), np.empty(0), np.empty(0))
        rows, low, high = given.rows, given.low, given.high
        if not self.variables.holds_bounds:
            bounded = np.flatnonzero(np.isfinite(given.lower) | np.isfinite(given.upper))
            if bounded.size > MAX_WORKING / 4:
                raise InputError(
                    f"This penalty takes bounds on up to {MAX_WORKING // 4:,} terms; "
                    f"there are {bounded.size:,}."
                )
            rows = np.vstack([rows, bounded[:, None] == np.arange(n_terms)])
            low, high = np.append(low, given.lower[bounded]), np.append(high, given.upper[bounded])
        rows = self.variables.pull(rows.T).T if self.variables.pull else rows
        length = np.linalg.norm(rows, axis=1)
        kept = length > 0
        padded = np.zeros((int(kept.sum()), width))
        padded[:, : rows.shape[1]] = rows[kept] / length[kept, None]
        return Limits(padded, low[kept] / length[kept], high[kept] / length[kept])

    @cached_property
    def _null(self) -> tuple[Floats, bool]:
        """The fit with every penalised variable at zero, and whether it diverges."""
        problem = self.problem
        start = np.zeros(len(problem.columns))
        start[self._n_variables :] = problem.likelihood.null_intercept
        terms = problem.terms
        free = np.flatnonzero((terms[L1] == 0) & (terms[L2] == 0) & (terms[LOWER] < terms[UPPER]))
        if free.size <= start.size - self._n_variables or free.size == np.count_nonzero(
            terms[LOWER] < terms[UPPER]
        ):
            return start, False
        nothing = Limits(np.empty((0, start.size)), np.empty(0), np.empty(0))
        part = restricted(problem._replace(limits=nothing), free)
        fitted = newton_path(part, np.zeros(1), start[free], tolerance=_UNPENALISED_TOLERANCE)
        start[free] = fitted.coef[0]
        return start, bool(fitted.is_diverging[0]) and not problem.limits.low.size

    @cached_property
    def _null_slopes(self) -> Floats:
        return slope_sizes_at(self.problem, self._null[0])

    @cached_property
    def entry_lambda(self) -> float:
        """Where the first variable with a kink leaves zero; zero if none has one."""
        problem = self.problem
        kinked = (problem.terms[L1] > 0) & (problem.terms[LOWER] < problem.terms[UPPER])
        slope = self._null_slopes
        return float((slope[kinked] / problem.terms[L1, kinked]).max(initial=0.0))

    @property
    def start(self) -> Floats:
        return self._null[0]

    def solve(
        self, lambdas: Floats, similar: NewtonPath | None = None, guess: Sparse | None = None
    ) -> NewtonPath:
        """In the penalty's own variables. Only `solution` certifies the result."""
        problem, tolerance = self.problem, TOLERANCE
        if not self.training.is_fold or (self.variables.pull and not self.variables.groups.size):
            tolerance = _FINAL_TOLERANCE if lambdas[0] > 0 else _UNPENALISED_TOLERANCE
        if guess:
            return finish_path(problem, lambdas, self.start, guess, tolerance)
        if is_concave(problem.terms):  # the answer depends on the way there
            steps, wanted = from_the_top(lambdas, self.entry_lambda)
            return concave_path(problem, steps, self.start, tolerance).take(wanted)
        if len(problem.columns) > problem.columns.shape[1] and self.entry_lambda:
            steps, wanted = with_stepping_stones(lambdas, self.entry_lambda)
            similar = similar if steps is lambdas else None
            path = newton_path(problem, steps, self.start, similar, tolerance, self._null_slopes)
            return path if steps is lambdas else path.take(wanted)
        return newton_path(problem, lambdas, self.start, similar, tolerance)

    def refit(self, x: Floats) -> NewtonPath:
        """No penalty, on the variables that are nonzero in `x` or were never penalised."""
        terms = self.problem.terms
        kept = np.flatnonzero((x != 0) | (terms[L1] == 0))
        if not kept.size:
            return NewtonPath(x[None], np.empty((1, 0)), np.zeros(1), np.zeros(1, dtype=bool), None)
        part = restricted(self.problem, kept)
        part.terms[[L1, L2]] = 0.0
        path = newton_path(part, np.zeros(1), x[kept], tolerance=_FINAL_TOLERANCE)
        coef = np.zeros((1, x.size))
        coef[:, kept] = path.coef
        return path._replace(coef=coef)

    def solution(self, path: NewtonPath, lambdas: Floats, describe: bool = False) -> Solution:
        problem, variables = self.problem, self.variables
        x, intercepts = np.split(path.coef, [self._n_variables], axis=1)
        if (n_classes := problem.likelihood.n_classes) > 1:  # a row for each λ and class
            x = x.reshape(len(x), -1, n_classes).swapaxes(1, 2).reshape(-1, x.shape[1] // n_classes)
        coef = (
            variables.push(x) if variables.push else x.copy() if self.training.parent is None else x
        )
        if self.constraints:
            near = 1e-9 * problem.scale * (not variables.holds_bounds)
            lower, upper = self.constraints.lower, self.constraints.upper
            coef = np.where(coef < lower + near, lower, np.where(coef > upper - near, upper, coef))
        violation = path.violation
        if variables.as_posed:
            columns, constants = np.split(self.training.smooth.columns, [coef.shape[1]])
            eta = coef @ columns + intercepts.reshape(len(coef), -1) @ constants
            residual = problem.likelihood.residual(eta.reshape(lambdas.size, -1))
            descent, each = residual.reshape(eta.shape) @ columns.T, np.repeat(lambdas, n_classes)
            posed = variables.as_posed(x, coef, descent, each).reshape(-1, n_classes)
            violation = np.maximum(violation, posed.max(axis=1) / problem.scale)
        if variables.push:  # huge coefficients that cancel lose digits on the way back
            violation = (
                violation
                + ROUNDING * np.linalg.norm(coef.reshape(lambdas.size, -1), axis=1) / problem.scale
            )
        if is_concave(problem.terms) and not problem.likelihood.is_quadratic:
            _check_finite(problem, path, lambdas, self.training.is_fold)
        solution = Solution(
            coef if n_classes == 1 else coef.reshape(lambdas.size, n_classes, -1),
            violation,
            problem.likelihood.full_intercepts(intercepts) if intercepts.size else None,
            (path.is_diverging & (lambdas == 0)) | self._null[1],
        )
        if describe:
            rows = zip(path.coef, path.multipliers, lambdas, strict=True)
            freedom = np.array([degrees_of_freedom(problem, *row) for row in rows])
            solution = solution._replace(
                freedom=freedom + problem.likelihood.is_quadratic,  # the mean was taken out first
                size=costs(problem.terms, problem.groups, path.coef),
            )
        return certified(solution, lambdas)


def _check_finite(problem: Problem, path: NewtonPath, lambdas: Floats, is_fold: bool) -> None:
    """A fold's fits only predict, so a rare level may run away in them."""
    solved = int(np.isfinite(path.violation).sum())
    first = solved if is_fold else first_diverging(problem, path.coef[:solved], lambdas[:solved])
    if first < lambdas.size:
        error = EndOfPath(
            f"At λ = {lambdas[first]:.3g} this penalty leaves some terms free, and they separate "
            "the outcome, or all but do, so they have no finite fit. "
            "Use a larger λ or γ, or the lasso."
        )
        error.strength = float(lambdas[first])
        raise error
