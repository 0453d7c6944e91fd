"""The whole way from training rows to tuned models, which resampling repeats from the start."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from typing import NamedTuple

import numpy as np

from penreg_core.common import Floats, Ints, with_intercept
from penreg_core.models.path import Path, check_lambdas, path_of
from penreg_core.penalties.highly_adaptive import Basis
from penreg_core.penalties.penalty import Penalty
from penreg_core.penalties.unpenalised import LeastSquares
from penreg_core.problems.dataset import Dataset, Steps
from penreg_core.resampling.cross_validation import Rule, tune
from penreg_core.resampling.folds import FoldPlan
from penreg_core.resampling.splits import Splits
from penreg_core.solvers.threads import one_thread


class Tuned(NamedTuple):
    path: Path
    step: int

    @property
    def coef(self) -> Floats:
        """As reported."""
        return self.path.reported.coef[self.step]

    @property
    def intercept(self) -> Floats:
        """One number, or one for each of the outcome's intercepts."""
        return self.path.reported.intercept[self.step]

    @property
    def size(self) -> int:
        """The terms that are kept, for any class."""
        return int(self.coef.reshape(self.path.column_sd.size, -1).any(axis=1).sum())

    @property
    def has_own_terms(self) -> bool:
        return self.path.steps.expand is not None

    def term_sizes(self, n_terms: int) -> Floats:
        """Each term's coefficient per SD, in size; or the sum over the functions made of it."""
        sd, basis = self.path.column_sd, self.path.steps.expand
        sizes = np.abs(self.coef).reshape(sd.size, -1).max(axis=1) * sd
        if not isinstance(basis, Basis):
            return sizes
        totals = np.zeros(n_terms)
        for columns, size in zip(basis.sources, sizes, strict=True):
            totals[list(columns)] += size
        return totals


class Trained(NamedTuple):
    models: list[Tuned]  # one for each procedure
    steps: Steps
    baseline: float | Floats  # the linear predictor of the fit with no predictors

    def linear_predictors(self, X: Floats) -> Floats:
        """(models + 1, rows), without any offset. The last is the mean alone."""
        X, etas = self.steps(X), []
        for path, step in self.models:
            etas.append((path.steps.expand(X) if path.steps.expand else X) @ path.coef[step])
        intercepts = [*(path.intercept[step] for path, step in self.models), self.baseline]
        return with_intercept(np.array([*etas, np.zeros_like(etas[0])]), np.array(intercepts))

    def on_held_out(self, data: Dataset, held_out: Ints) -> tuple[Floats, Floats]:
        """Each model's error on those rows, and their linear predictors."""
        eta = self.linear_predictors(data.X[data.family.rows_to_predict(held_out)])
        errors = data.family.held_out_error(data.observed, held_out, eta)
        return errors, eta if eta.shape[1] == held_out.size else eta[:, held_out]

    @property
    def sizes(self) -> list[int]:
        return [*(model.size for model in self.models), 0]


@dataclass(frozen=True)
class Procedure:
    penalty: Penalty
    lambdas: tuple[float, ...] | None = None
    rule: Rule = "min"
    plan: FoldPlan = field(default_factory=FoldPlan)
    haste: int | None = None  # see `tune`

    @property
    def search(self) -> tuple[FoldPlan, Rule, int | None]:
        return self.plan, self.rule, self.haste

    def with_seed(self, seed: int) -> Procedure:
        return replace(self, plan=replace(self.plan, seed=seed))


def train(procedures: Sequence[Procedure], data: Dataset) -> Trained:
    """Those with the same folds and rule share their work."""
    models: dict[int, Tuned] = {}
    with one_thread():
        for plan, rule, haste in dict.fromkeys(each.search for each in procedures):
            splits, tuned = Splits(data, plan.deal(data.observed), is_inner=True), {}
            for k, each in enumerate(procedures):
                if each.search != (plan, rule, haste):
                    continue
                if isinstance(each.penalty, LeastSquares):
                    path = path_of(splits.whole, each.penalty, np.zeros(1), splits.steps, 0, True)
                    models[k] = Tuned(path, 0)
                else:
                    tuned[k] = each
            grids = [check_lambdas(each.lambdas) for each in tuned.values()]
            fits = tune(splits, [each.penalty for each in tuned.values()], grids, rule, haste=haste)
            for k, fit in zip(tuned, fits, strict=True):
                models[k] = Tuned(fit.path, fit.index(rule))
    return Trained([models[k] for k in sorted(models)], splits.steps, splits.whole.baseline)
