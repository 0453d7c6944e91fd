"""The highly adaptive lasso: a lasso on steps or hinges at many knots, and on their products."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import combinations
from math import comb

import numpy as np

from penreg_core.common import Floats, Ints
from penreg_core.errors import InputError
from penreg_core.penalties.penalty import Penalty
from penreg_core.problems.constraints import Constraints
from penreg_core.problems.dataset import Dataset, Transform
from penreg_core.problems.standardise import Standardised
from penreg_core.solvers.linalg.copies import probes

MAX_FUNCTIONS = 20_000
MAX_BASIS_CELLS = 20_000_000

Knots = list[tuple[tuple[int, ...], Floats]]  # some columns, and one row of knots for each function


@dataclass(frozen=True)
class Basis:
    """Forced-in columns, then products of steps x ≥ knot or of hinges (x − knot)₊."""

    knots: Knots
    has_hinges: bool
    linear: Ints

    def __call__(self, X: Floats) -> Floats:
        parts = [X[:, self.linear]]
        for columns, knots in self.knots:
            product = np.ones((len(X), len(knots)))
            for j, at in zip(columns, knots.T, strict=True):
                gap = X[:, j, None] - at
                product *= np.maximum(gap, 0.0) if self.has_hinges else gap >= 0
            parts.append(product)
        return np.hstack(parts)

    @property
    def sources(self) -> list[tuple[int, ...]]:
        """The columns behind each function."""
        return [(int(j),) for j in self.linear] + [
            columns for columns, knots in self.knots for _ in knots
        ]

    def describe(self, names: Sequence[str], lowest: Floats) -> tuple[str, ...]:
        def factor(j: int, at: float) -> str:
            if not self.has_hinges:
                return f"[{names[j]} ≥ {at:.10g}]"
            if at == 0 == lowest[j]:
                return names[j]
            return f"({names[j]} {'−' if at >= 0 else '+'} {abs(at):.10g})₊"

        products = (
            " × ".join(map(factor, columns, row, strict=True))
            for columns, knots in self.knots
            for row in knots
        )
        return (*(names[j] for j in self.linear), *products)


@dataclass(frozen=True)
class HighlyAdaptiveLasso(Penalty):
    """A lasso on an unstandardised basis that is learnt from the training rows.

    `max_degree` is how many predictors a function may combine. `smoothness_orders` is 0 for steps
    and 1 for hinges. `num_knots` is the number of quantiles used for each degree: one number,
    halved at each higher degree; one for each degree; or None for every observed value.
    """

    max_degree: int = 1
    smoothness_orders: int = 1
    num_knots: int | Sequence[int] | None = 20

    name, label, colour = "hal", "Highly adaptive lasso", "#6A51C9"
    source = "Benkeser and van der Laan 2016"
    selects = True
    summary = "Learns curves, and on request interactions, as a lasso on many small steps or bends."
    formula = (
        r"\psi(b) = |b| \text{ on basis functions } \prod_{j \in s} (x_j - "
        r"k_j)_+^{\,\text{order}}, \text{ with } w = \prod_{j \in s} "
        r"\mathrm{sd}(x_j)^{\,\text{order}}"
    )

    def __post_init__(self) -> None:
        if self.max_degree not in (1, 2, 3):
            raise InputError(f"max_degree is 1, 2 or 3; got {self.max_degree!r}.")
        if self.smoothness_orders not in (0, 1):
            raise InputError(f"smoothness_orders is 0 or 1; got {self.smoothness_orders!r}.")
        if self.num_knots is not None:
            counts = np.ravel(self.num_knots)
            if (
                counts.dtype.kind not in "iu"
                or counts.size not in (1, self.max_degree)
                or counts.min() < 2
            ):
                raise InputError("num_knots is a whole number from 2, or one such for each degree.")
            object.__setattr__(
                self, "num_knots", tuple(counts.tolist()) if counts.size > 1 else int(counts[0])
            )

    def dataset(self, data: Dataset) -> Dataset:
        return replace(data, expansion=self._expand)

    def adaptive_weights(self, training: Standardised) -> Floats:
        return np.where(training.inverse_sd > 0, training.inverse_sd, np.inf)

    def lambda_range(self, training: Standardised, candidate: Penalty) -> tuple[float, float]:
        top, _ = super().lambda_range(training, candidate)
        # Hinges are nearly parallel, so a bend needs a smaller λ to enter than a step does.
        return top, top * (1e-4 if self.smoothness_orders else 1e-3)

    def knots(self, data: Dataset) -> Knots:
        """Each observed combination of the columns, rounded down to their quantiles."""
        X = data.X if data.weights is None else data.X[data.weights > 0]
        usable = np.flatnonzero(np.isfinite(data.factors) & (np.ptp(X, axis=0) > 0)).tolist()
        found: Knots = []
        size = 0
        for degree in range(1, self.max_degree + 1):
            self._check_size(size + comb(len(usable), degree), len(data.X), degree)
            grids = {j: self._grid(X[:, j], degree) for j in usable}
            places = {j: np.searchsorted(grids[j], X[:, j], side="right") - 1 for j in usable}
            for columns in combinations(usable, degree):
                shape = [grids[j].size for j in columns]
                seen = np.unravel_index(
                    np.unique(np.ravel_multi_index([places[j] for j in columns], shape)), shape
                )
                # A hinge at the highest value is zero.
                useful = np.logical_and.reduce(
                    [
                        grids[j][k] < X[:, j].max() if self.smoothness_orders else k >= 0
                        for j, k in zip(columns, seen, strict=True)
                    ]
                )
                knots = np.column_stack(
                    [grids[j][k[useful]] for j, k in zip(columns, seen, strict=True)]
                )
                found.append((columns, knots))
                self._check_size(size := size + len(knots), len(data.X), degree)
        return found

    def _grid(self, values: Floats, degree: int) -> Floats:
        count = self.num_knots
        if isinstance(count, int):
            count = max(count // 2 ** (degree - 1), 2)
        elif count is not None:
            count = count[degree - 1]
        distinct = np.unique(values)
        if count is None or distinct.size <= count:
            return distinct
        return np.unique(np.quantile(values, np.linspace(0, 1, count), method="inverted_cdf"))

    def _check_size(self, size: int, n_rows: int, degree: int) -> None:
        most = min(MAX_FUNCTIONS, MAX_BASIS_CELLS // n_rows)
        if size > most:
            setting = (
                "max_degree or num_knots" if degree > 1 else "num_knots, or use fewer predictors"
            )
            raise InputError(
                f"The highly adaptive lasso's basis would have at least {size:,} functions; with "
                f"{n_rows:,} rows the limit is {most:,}. Lower {setting}."
            )

    def _expand(self, data: Dataset) -> tuple[Dataset, Transform]:
        basis = Basis(
            self.knots(data), self.smoothness_orders == 1, np.flatnonzero(data.factors == 0)
        )
        X = basis(data.X)
        # A function that repeats an earlier, and so simpler, one is dropped.
        prints = np.char.mod("%.11e", probes(len(X))[0] @ X)
        is_kept = np.zeros(X.shape[1], dtype=bool)
        is_kept[np.unique(prints, return_index=True)[1]] = True
        is_kept &= np.ptp(X, axis=0) > 0
        is_kept[: basis.linear.size] = True
        if not is_kept.any():
            raise InputError("No predictor varies, so the highly adaptive lasso has no basis.")
        ends = np.cumsum([basis.linear.size, *(len(knots) for _, knots in basis.knots)])
        kept = [
            (columns, knots[is_kept[start:end]])
            for (columns, knots), start, end in zip(basis.knots, ends, ends[1:], strict=False)
        ]
        basis = replace(basis, knots=[each for each in kept if len(each[1])])
        sources = basis.sources
        # A hinge is penalised as if its column had unit variance, so that units do not matter.
        scale = data.X.std(axis=0) ** self.smoothness_orders
        factors = np.array(
            [(data.factors[list(each)].max() or 1.0) * scale[list(each)].prod() for each in sources]
        )
        factors[: basis.linear.size] = 0.0
        expanded = replace(
            data,
            X=np.ascontiguousarray(X[:, is_kept]),
            factors=factors,
            names=basis.describe(data.names, data.X.min(axis=0)),
            groups=None,
            constraints=_monotone(data.constraints, sources),
        )
        return expanded, basis


def _monotone(
    constraints: Constraints | None, sources: list[tuple[int, ...]]
) -> Constraints | None:
    """Every function rises with its columns, so a sign on a column makes its curve monotone."""
    if constraints is None:
        return None
    edges = np.concatenate([constraints.lower, constraints.upper])
    if constraints.low.size or edges[np.isfinite(edges)].any():
        raise InputError(
            "The highly adaptive lasso has no single coefficient for a predictor. It takes only "
            "sign constraints (a bound of 0), which make that predictor's curve monotone."
        )
    lower = np.array([constraints.lower[list(columns)].max() for columns in sources])
    upper = np.array([constraints.upper[list(columns)].min() for columns in sources])
    return Constraints(lower, upper, np.empty((0, len(sources))), np.empty(0), np.empty(0))
