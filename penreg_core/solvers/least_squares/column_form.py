"""Elastic-net and concave paths in column form, for more columns than rows."""

from functools import partial

import numpy as np

from penreg_core.common import Bools, Floats
from penreg_core.solvers.compiled import compiled
from penreg_core.solvers.least_squares.active_set_path import active_set_path
from penreg_core.solvers.least_squares.dual_newton import dual_newton_path
from penreg_core.solvers.penalty_terms import kinks_of
from penreg_core.solvers.working_set import Run, working_set_paths

_RUN_LENGTH = 16


def column_form_path(
    columns: Floats,
    outcome: Floats,
    row_weights: Floats,
    l1: Floats,
    l2: Floats,
    terms: Floats,
    tolerance: Floats,
    start: Floats | None = None,
) -> tuple[Floats, Floats]:
    """Return the coefficients and minus the loss's gradient; see `active_set` for the problem.

    Where a coefficient is surely zero, the gradient may have only single precision.
    """
    n_features, n_rows = columns.shape
    n_steps = l1.size

    start = np.zeros(n_features) if start is None else start
    if n_features <= max(6 * n_rows, 200):
        coef = _solve_run(columns, outcome, row_weights, l1, l2, terms, tolerance, start)
        return coef, ((outcome - coef @ columns) * row_weights) @ columns.T

    descent, kinks = np.empty((n_steps, n_features)), kinks_of(terms)
    rough = _Rough(columns)

    def solve(run: Run) -> tuple[Floats, Floats]:
        steps, subset = run.steps, columns[run.working]
        own = np.ascontiguousarray(terms[:, run.working])
        weights = row_weights[steps] if len(row_weights) > 1 else row_weights
        coef = _solve_run(
            subset, outcome, weights, l1[steps], l2[steps], own, tolerance[steps], run.start
        )
        rough.write_slopes((outcome - coef @ subset) * weights, l1[steps], kinks, descent[steps])
        return coef, descent[steps]

    used = np.flatnonzero(start)
    slopes = columns @ ((outcome - start[used] @ columns[used]) * row_weights[0])
    (path,) = working_set_paths(
        partial(map, solve),
        start[None],
        slopes[None],
        kinks[None],
        l1,
        tolerance,
        _RUN_LENGTH,
        lambda n_kept: 100 + n_kept // 2,
    )
    return path.dense(n_features), descent


class _Rough:
    """Single precision shows, with its rounding error bounded, that most columns stay at zero."""

    @np.errstate(all="ignore")  # a column that overflows is never ruled out
    def __init__(self, columns: Floats) -> None:
        self.columns, self.single = columns, columns.astype(np.float32)
        lengths = np.sqrt(np.vecdot(self.single, self.single), dtype=float)
        self.errors = (columns.shape[1] + 4) * 2.0**-23 * lengths + 1e-18

    @np.errstate(all="ignore")
    def write_slopes(self, residuals: Floats, l1: Floats, kinks: Floats, slopes: Floats) -> None:
        """Exact for every column that may reach its kink."""
        sizes = np.linalg.norm(residuals, axis=1) + 1e-300
        found = (residuals / sizes[:, None]).astype(np.float32) @ self.single.T
        near = np.flatnonzero(_may_reach(found, sizes, self.errors, l1, kinks, slopes))
        slopes[:, near] = residuals @ self.columns[near].T


@compiled
def _may_reach(
    found: np.ndarray, sizes: Floats, errors: Floats, l1: Floats, kinks: Floats, slopes: Floats
) -> Bools:
    is_near = np.zeros(kinks.size, dtype=np.bool_)
    for k in range(len(found)):
        for j in range(kinks.size):
            slopes[k, j] = sizes[k] * found[k, j]
            is_near[j] |= not abs(slopes[k, j]) + sizes[k] * errors[j] < l1[k] * kinks[j]
    return is_near


def _solve_run(
    columns: Floats,
    outcome: Floats,
    row_weights: Floats,
    l1: Floats,
    l2: Floats,
    terms: Floats,
    tolerance: Floats,
    start: Floats,
) -> Floats:
    """The active-set method while its system is not much larger, then Newton on the residual."""
    n_features, n_rows = columns.shape
    # The residual form divides by l2, so a slight ridge stays with the active-set method.
    kinks = kinks_of(terms)
    has_ridge = l2[-1] > 0 and l2[-1] * kinks.min(initial=np.inf) > 1e-6
    capacity = n_features
    if has_ridge:
        # Over a long step many columns enter at once, which costs the residual form far less.
        share = 0.5 if (l2[1:] < 0.5 * l2[:-1]).any() else 1.5
        capacity = min(n_features, int(share * n_rows) + 16)
    elif not l2.any():
        capacity = min(n_features, 2 * n_rows + 16)
    coef, _ = active_set_path(
        columns, outcome, False, row_weights, l1, l2, terms, tolerance, start, capacity
    )
    done = len(coef)
    if done == l1.size:
        return coef
    start = coef[-1] if done else start
    if has_ridge:
        rest = dual_newton_path(
            columns, outcome, l1[done:], l2[done:], kinks, tolerance[done:], start
        )
    else:
        rest = np.tile(start, (l1.size - done, 1))  # fails the optimality check, and is refused
    return np.vstack([coef, rest])
