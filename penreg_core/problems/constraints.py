"""The set C to which the coefficients are confined, in original units."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from penreg_core.common import Floats
from penreg_core.errors import InputError
from penreg_core.tables.design.restrictions import LinearConstraint

Bound = ArrayLike | Mapping[str, float | None] | None
MOST_LINEAR = 200


@dataclass(frozen=True)
class Constraints:
    """lower ≤ b ≤ upper, and low ≤ rows · b ≤ high."""

    lower: Floats
    upper: Floats
    rows: Floats
    low: Floats
    high: Floats

    @property
    def involved(self) -> np.ndarray:
        return np.isfinite(self.lower) | np.isfinite(self.upper) | self.rows.any(axis=0)

    def per_sd(self, inverse_sd: Floats) -> Constraints:
        """For standardised coefficients. A constant column's is zero, whatever its bounds."""
        varies = inverse_sd > 0
        safe = np.where(varies, inverse_sd, 1.0)
        lower, upper = (
            np.where(varies, self.lower / safe, -np.inf),
            np.where(varies, self.upper / safe, np.inf),
        )
        rows = self.rows * inverse_sd
        kept = ~self.rows[:, ~varies].any(
            axis=1
        )  # a constant's coefficient could take up any slack
        return Constraints(lower, upper, rows[kept], self.low[kept], self.high[kept])

    def in_cvxpy(self, coef: Any) -> list[Any]:
        stated = []
        for values, low, high in (
            (coef, self.lower, self.upper),
            (self.rows @ coef if self.low.size else coef, self.low, self.high),
        ):
            for sign, edge in ((1, low), (-1, high)):
                if (finite := np.flatnonzero(np.isfinite(edge))).size:
                    stated.append(sign * values[finite] >= sign * edge[finite])
        return stated


def make_constraints(
    names: Sequence[str], lower: Bound, upper: Bound, linear: Sequence[LinearConstraint]
) -> Constraints | None:
    """None if nothing is constrained. A set that no coefficients can satisfy is refused."""
    if lower is None and upper is None and not linear:
        return None
    if len(linear) > MOST_LINEAR:
        raise InputError(f"There can be {MOST_LINEAR} linear constraints; got {len(linear):,}.")
    rows = np.array([_by_term(each.multipliers, names, 0.0) for each in linear]).reshape(
        -1, len(names)
    )
    constraints = Constraints(
        _by_term(lower, names, -np.inf),
        _by_term(upper, names, np.inf),
        rows,
        np.array([-np.inf if each.relation == "<=" else each.value for each in linear]),
        np.array([np.inf if each.relation == ">=" else each.value for each in linear]),
    )
    is_empty = (
        (constraints.lower > constraints.upper)
        | (constraints.lower == np.inf)
        | (constraints.upper == -np.inf)
    )
    if is_empty.any():
        raise InputError(
            f"The constraints are infeasible: the lower bound of "
            f"'{names[int(np.argmax(is_empty))]}' is above its upper bound."
        )
    if linear:
        if not (np.isfinite(rows).all() and rows.any(axis=1).all()):
            raise InputError(
                "Each linear constraint needs at least one term, with finite multipliers."
            )
        _check_feasible(constraints)
    return constraints if constraints.involved.any() else None


def _by_term(given: Bound, names: Sequence[str], default: float) -> Floats:
    """One number for all the terms, one for each, or a mapping from some of their names."""
    if isinstance(given, Mapping):
        if unknown := given.keys() - set(names):
            raise InputError(
                f"A constraint names '{min(unknown)}', which is no term of the model. Remove "
                f"that constraint."
            )
        given = [given.get(name) for name in names]  # type: ignore[assignment]
    try:
        values = np.broadcast_to(np.array(given, dtype=float), len(names))
    except TypeError, ValueError:
        raise InputError(
            f"A constraint needs one number, or one for each of the {len(names)} terms."
        ) from None
    return np.where(np.isnan(values), default, values)


def _check_feasible(constraints: Constraints) -> None:
    import cvxpy as cp

    used = constraints.rows.any(axis=0)
    part = Constraints(
        constraints.lower[used],
        constraints.upper[used],
        constraints.rows[:, used],
        constraints.low,
        constraints.high,
    )
    problem = cp.Problem(cp.Minimize(0), part.in_cvxpy(cp.Variable(int(used.sum()))))
    problem.solve(solver=cp.SCIPY)
    if problem.status != cp.OPTIMAL:
        raise InputError(
            "The constraints are infeasible: no coefficients can satisfy all of them at once. "
            "Remove or relax one."
        )
