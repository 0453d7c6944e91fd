"""The whole way from training rows to tuned models, which resampling repeats from the start."""

from dataclasses import dataclass, field, replace
from typing import NamedTuple

import numpy as np

from penreg_core.common import Floats, Ints
from penreg_core.models.dataset import Dataset, Steps
from penreg_core.models.highly_adaptive import Basis
from penreg_core.models.path import Path, check_lambdas, path_of
from penreg_core.models.penalties import LeastSquares
from penreg_core.models.penalty import Penalty
from penreg_core.selection.cross_validation import Rule, tune
from penreg_core.selection.folds import FoldPlan
from penreg_core.selection.splits import Splits
from penreg_core.solvers.threads import one_thread


class Tuned(NamedTuple):
    path: Path
    step: int

    @property
    def coef(self) -> Floats:
        return self.path.coef[self.step]

    @property
    def intercept(self) -> float:
        return float(self.path.intercept[self.step])

    @property
    def has_own_terms(self) -> bool:
        return self.path.steps.expand is not None

    def term_sizes(self, n_terms: int) -> Floats:
        """Each term's coefficient per SD, in size; or the sum over the functions made of it."""
        sizes, basis = np.abs(self.coef) * self.path.column_sd, self.path.steps.expand
        if not isinstance(basis, Basis):
            return sizes
        totals = np.zeros(n_terms)
        for columns, size in zip(basis.sources, sizes, strict=True):
            totals[list(columns)] += size
        return totals


class Trained(NamedTuple):
    models: list[Tuned]  # one for each of the procedure's penalties
    steps: Steps
    baseline: float  # the linear predictor of the fit with no predictors

    def linear_predictors(self, X: Floats) -> Floats:
        """(models + 1, rows), without any offset. The last is the mean alone."""
        X = self.steps(X)
        eta = np.full((len(self.models) + 1, len(X)), self.baseline)
        for row, model in zip(eta, self.models, strict=False):
            expand = model.path.steps.expand
            row[:] = (expand(X) if expand else X) @ model.coef + model.intercept
        return eta

    @property
    def sizes(self) -> list[int]:
        return [*(int(np.count_nonzero(model.coef)) for model in self.models), 0]


@dataclass(frozen=True)
class Procedure:
    penalties: tuple[Penalty, ...]
    lambdas: tuple[float, ...] | None = None
    rule: Rule = "min"
    plan: FoldPlan = field(default_factory=FoldPlan)

    def with_seed(self, seed: int) -> Procedure:
        return replace(self, plan=replace(self.plan, seed=seed))

    def train_on(self, data: Dataset, patients: Ints | None, rows: Ints) -> Trained:
        return self.train(data.take(rows), None if patients is None else patients[rows])

    def train(self, data: Dataset, patients: Ints | None = None) -> Trained:
        """Rows with the same label in `patients` share a fold."""
        folds = self.plan.draw(len(data.y), patients, data.family.events(data.y))
        tuned = [each for each in self.penalties if not isinstance(each, LeastSquares)]
        with one_thread():
            splits = Splits(data, folds, is_inner=True)
            fits = iter(tune(splits, tuned, [check_lambdas(self.lambdas)] * len(tuned), self.rule))
            models = [
                Tuned(path_of(splits.whole, penalty, np.zeros(1), splits.steps, 0, True), 0)
                if isinstance(penalty, LeastSquares)
                else Tuned((fit := next(fits)).path, fit.index(self.rule))
                for penalty in self.penalties
            ]
        return Trained(models, splits.steps, splits.whole.baseline)
