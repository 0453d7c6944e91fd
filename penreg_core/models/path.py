"""One penalty fitted at a sequence of λ."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property, partial

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from penreg_core.common import Floats, with_intercept
from penreg_core.errors import AccuracyError, EndOfPath, InputError, SeparationError
from penreg_core.outcomes.family import Family
from penreg_core.penalties.catalogue import check_penalty
from penreg_core.penalties.penalty import Penalty
from penreg_core.penalties.unpenalised import LeastSquares
from penreg_core.problems.constraints import Bound
from penreg_core.problems.dataset import Levels, Steps, as_matrix, make_dataset, text_levels
from penreg_core.problems.standardise import Standardised, standardise
from penreg_core.solvers.least_squares.quadratic import Quadratic
from penreg_core.solvers.least_squares.whole_path import Solution
from penreg_core.solvers.linalg.copies import group_copies, probes
from penreg_core.solvers.threads import one_thread
from penreg_core.tables.design.restrictions import LinearConstraint

N_LAMBDAS = 100
MAX_LAMBDAS = 1000
_DUST = 1e-13


@dataclass(frozen=True)
class Path:
    penalty: Penalty  # with the one value of its parameter that was used
    names: tuple[str, ...]
    lambdas: Floats
    coef: Floats  # (lambdas, columns), in original units; with classes, a third axis for them
    intercept: Floats  # (lambdas,), or (lambdas, K) for an outcome with several
    violation: Floats  # of the optimality conditions, as a share of the lasso's largest λ
    column_sd: Floats
    family: Family
    steps: Steps  # from the columns given to the columns fitted, where a penalty makes its own
    n_inputs: int
    # A data frame's columns and levels, by which `predict` reads another.
    frame_columns: tuple[object, ...] = ()
    levels: Levels = field(default_factory=dict)

    @property
    def coef_per_sd(self) -> Floats:
        """The change in the linear predictor per SD of each column."""
        return (self.coef.swapaxes(1, -1) * self.column_sd).swapaxes(1, -1)

    @cached_property
    def reported(self) -> Path:
        """For tables and charts: with classes, a column for each term and other class."""
        if self.coef.ndim == 2:
            return self
        coef = self.family.reported(self.coef)
        return replace(
            self,
            names=self.family.term_names(self.names),
            coef=coef.reshape(len(coef), -1),
            intercept=self.family.reported(self.intercept),
            column_sd=np.repeat(self.column_sd, coef.shape[2]),
        )

    def linear_predictor(self, X: ArrayLike) -> Floats:
        """(rows, lambdas), and any levels. A data frame's columns are matched by name."""
        if isinstance(X, pd.DataFrame) and self.frame_columns:
            if absent := [name for name in self.frame_columns if name not in X.columns]:
                raise InputError(f"X lacks the column '{absent[0]}'.")
            X = X[list(self.frame_columns)]
        matrix, _ = as_matrix(X, self.levels)
        if matrix.shape[1] != self.n_inputs:
            raise InputError(f"X has {matrix.shape[1]} columns; the fit has {self.n_inputs}.")
        return with_intercept(linear(self.steps(matrix), self.coef), self.intercept).swapaxes(0, 1)

    def predict(self, X: ArrayLike) -> Floats:
        """The outcome, the event's probability, each level's, the rate, or the relative hazard."""
        return self.family.response(self.linear_predictor(X))

    def for_frame(self, X: ArrayLike) -> Path:
        if not isinstance(X, pd.DataFrame) or not X.columns.is_unique:
            return self
        return replace(self, frame_columns=tuple(X.columns), levels=text_levels(X))


def linear(X: Floats, coef: Floats) -> Floats:
    """(fits, rows), and any classes."""
    return coef @ X.T if coef.ndim == 2 else X @ coef


def fit_path(
    X: ArrayLike,
    y: ArrayLike,
    penalty: Penalty | str,
    lambdas: ArrayLike | None = None,
    family: Family | str = "gaussian",
    *,
    sample_weight: ArrayLike | None = None,
    penalty_factor: ArrayLike | None = None,
    exposure: ArrayLike | None = None,
    lower: Bound = None,
    upper: Bound = None,
    constraints: Sequence[LinearConstraint] = (),
    strata: ArrayLike | None = None,
) -> Path:
    """Minimise  loss(b0 + Z b) + λ Σ_j w_j ψ(b_j)  at each λ, within the bounds and constraints.

    The loss is half the mean squared error, or the mean negative log (partial) likelihood. Z is
    X centred and scaled to unit variance, and w is `penalty_factor` as given: zero forces a column
    in. Bounds and constraints are in original units. Given lambdas are all fitted and come back
    in the order given. A parameter left as None takes the middle of its default grid.
    """
    penalty = check_penalty(penalty)
    data = make_dataset(
        X, y, sample_weight, penalty_factor, family, exposure, lower, upper, constraints, strata
    )
    if penalty.parameter and isinstance(getattr(penalty, penalty.parameter.field), tuple):
        raise InputError(
            f"fit_path takes one value of {penalty.parameter.field}; "
            "use cross_validate to choose among several."
        )
    with one_thread():
        prepared, steps = penalty.dataset(data).prepared()
        training = standardise(prepared)
        candidates = penalty.candidates(training, training.loss.n_rows)
        chosen = candidates[len(candidates) // 2]
        grid = lambda_grid(chosen, chosen, training, check_lambdas(lambdas))
        fit = partial(path_of, training, chosen, steps=steps, n_inputs=data.X.shape[1])
        return as_far_as_exact(fit, grid, lambdas is None).for_frame(X)


def path_of(
    training: Standardised,
    penalty: Penalty,
    lambdas: Floats,
    steps: Steps,
    n_inputs: int,
    only_predicts: bool = False,
) -> Path:
    """A fit that `only_predicts` is never shown, so its coefficients need not mean anything."""
    limits = training.data.constraints
    if (
        limits
        and not only_predicts
        and (idle := limits.rows.any(axis=0) & (training.inverse_sd == 0)).any()
    ):
        raise InputError(
            f"'{training.data.names[np.argmax(idle)]}' never varies, so it cannot be part "
            f"of a linear constraint."
        )
    solution = solve_in_any_order(training, penalty, lambdas)
    if solution.diverges and not only_predicts:
        raise SeparationError(
            "The terms that have no penalty separate the outcome: they predict some "
            "rows perfectly, "
            "so their estimates are infinite. Penalise them, or leave them out."
        )
    data, coef, inverse_sd = training.data, solution.coef, training.inverse_sd
    if penalty.shape.sigma < np.inf:
        _share_between_copies(training, coef.reshape(-1, inverse_sd.size))
    if penalty.selects:
        _sweep_dust(training, penalty, lambdas, coef)
    coef *= inverse_sd
    if data.constraints:  # exactly, and for constant columns too
        np.clip(coef, data.constraints.lower, data.constraints.upper, out=coef)
    coef += 0.0  # no negative zeros in tables
    sd = np.divide(1.0, inverse_sd, out=np.zeros(inverse_sd.size), where=inverse_sd > 0)
    intercept = np.zeros(lambdas.size)
    if data.family.has_intercept:
        # Summed in pairs: a dot product of many large means loses the intercept's last digits.
        at_means = (coef * training.means).sum(axis=-1)
        intercept = (training.intercepts(solution).T - at_means.T).T
    return Path(
        penalty,
        data.names,
        lambdas,
        coef.swapaxes(1, -1),
        intercept,
        solution.violation,
        sd,
        data.family,
        steps,
        n_inputs,
    )


def _share_between_copies(training: Standardised, coef: Floats) -> None:
    """Beyond σ any split between copies is optimal. An even one continues the ridge part's."""
    loss, data = training.loss, training.data
    gram = loss.gram if isinstance(loss, Quadratic) else None
    seen = _probed(training.smooth.predictors if gram is None else gram)
    if data.constraints:
        seen[:, data.constraints.involved] = 0.0
    groups = group_copies(seen)
    if groups and isinstance(loss, Quadratic) and gram is not None:
        # Cross-products square a difference, so columns that are merely close look alike in them.
        seen = _probed(loss.load_rows().columns) * seen.any(axis=0)
        groups = group_copies(seen)
    for group in groups:
        if (data.factors[group] == data.factors[group[0]]).all():
            signs = np.sign(seen[0, group])
            coef[:, group] = np.outer(coef[:, group] @ signs / group.size, signs)


def _probed(columns: Floats) -> Floats:
    return probes(columns.shape[1]) @ columns.T


def _sweep_dust(training: Standardised, penalty: Penalty, lambdas: Floats, coef: Floats) -> None:
    """A coefficient too small to move any gradient is rounding error, and no kept term."""
    strengths = lambdas.reshape(-1, *[1] * (coef.ndim - 1))
    ridge = penalty.shape.l2 * strengths * np.minimum(training.data.factors, 1e12)
    unit = training.loss.scale if training.is_quadratic else min(training.loss.scale, 1.0)
    coef[np.abs(coef) < _DUST * unit / (1 + ridge)] = 0.0


def solve_in_any_order(
    training: Standardised, penalty: Penalty, lambdas: Floats, describe: bool = False
) -> Solution:
    if (lambdas[1:] < lambdas[:-1]).all():
        return penalty.solve(training, lambdas, describe)
    ascending, position = np.unique(lambdas, return_inverse=True)
    return penalty.solve(training, ascending[::-1].copy(), describe).take(
        ascending.size - 1 - position
    )


def as_far_as_exact[Result](
    solve: Callable[[Floats], Result], lambdas: Floats, is_automatic: bool
) -> Result:
    """An automatic grid stops where double precision does. A given one is whole or refused."""
    while True:
        try:
            return solve(lambdas)
        except AccuracyError as error:
            lambdas = lambdas[lambdas > error.strength]
            fewest = 1 if isinstance(error, EndOfPath) else N_LAMBDAS // 5
            if not is_automatic or lambdas.size < fewest:
                raise


def lambda_grid(
    penalty: Penalty, candidate: Penalty, training: Standardised, given: Floats | None
) -> Floats:
    if given is not None:
        return given
    if isinstance(penalty, LeastSquares):
        return np.zeros(1)
    top, bottom = penalty.lambda_range(training, candidate)
    return top * (bottom / top) ** np.linspace(0, 1, N_LAMBDAS)


def check_lambdas(lambdas: ArrayLike | None) -> Floats | None:
    if lambdas is None:
        return None
    try:
        values = np.array(lambdas, dtype=float, ndmin=1)
    except TypeError, ValueError:
        raise InputError("λ must be a number or a list of numbers.") from None
    if values.ndim != 1 or not 0 < values.size <= MAX_LAMBDAS:
        raise InputError(f"Give from 1 to {MAX_LAMBDAS:,} values of λ; got {values.size:,}.")
    if (bad := values[~(np.isfinite(values) & (values >= 0))]).size:
        raise InputError(f"λ must be zero or a positive number; got {bad[0]:g}.")
    return values
