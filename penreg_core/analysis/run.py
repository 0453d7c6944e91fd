"""Settings and a design, to results."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from penreg_core.analysis.settings import Settings
from penreg_core.common import Floats, Progress, no_progress, portion
from penreg_core.diagnostics.collinearity import Collinearity, collinearity, exact_copies
from penreg_core.diagnostics.least_squares import LeastSquaresTable, least_squares_table
from penreg_core.models.dataset import Dataset
from penreg_core.models.path import check_lambdas, path_of
from penreg_core.models.penalties import Huber, LeastSquares, Penalty
from penreg_core.models.standardise import standardise
from penreg_core.selection.comparison import Comparison, compare, contenders
from penreg_core.selection.cross_validation import CrossValidation, Rule, tune
from penreg_core.selection.splits import Splits
from penreg_core.tables.design import Design
from penreg_core.tables.terms import Learnt


@dataclass(frozen=True)
class Model:
    """One penalty at one λ of its path."""

    cv: CrossValidation
    index: int

    @property
    def penalty(self) -> Penalty:
        return self.cv.penalty

    @property
    def names(self) -> tuple[str, ...]:
        return self.cv.path.names

    @property
    def strength(self) -> float:
        return float(self.cv.lambdas[self.index])

    @property
    def intercept(self) -> float:
        return float(self.cv.path.intercept[self.index])

    @property
    def coef(self) -> Floats:
        return self.cv.path.coef[self.index]

    @property
    def coef_per_sd(self) -> Floats:
        return self.coef * self.cv.path.column_sd

    @property
    def cv_rmse(self) -> float:
        return float(np.sqrt(self.cv.mean[self.index]))

    @property
    def violation(self) -> float:
        return float(self.cv.path.violation[self.index])

    @property
    def sigma(self) -> float | None:
        return self.penalty.value if isinstance(self.penalty, Huber) else None


@dataclass(frozen=True)
class Fits:
    design: Design
    prepared: Dataset  # the terms that were fitted; stacked, under multiple imputation
    learnt: Learnt | None
    by_name: dict[str, CrossValidation]

    def model(self, name: str, rule: Rule) -> Model:
        return Model(self.by_name[name], self.by_name[name].index(rule))

    @property
    def n_copies(self) -> int:
        return len(self.prepared.y) // self.design.n_rows

    def standing_out(self, model: Model) -> list[str]:
        """Huber's penalised terms beyond σ, the largest first."""
        size = np.abs(model.coef_per_sd) * (self.design.factors > 0)
        beyond = np.flatnonzero(size > (model.sigma or np.inf))
        return [model.names[j] for j in beyond[np.argsort(-size[beyond])]]

    def fitted(self, model: Model) -> Floats:
        """As a new patient would be predicted: gaps are filled in without the outcome."""
        X = self.prepared.X
        if self.n_copies > 1 and self.learnt:
            X = self.learnt(self.design.X)
        return X @ model.coef + model.intercept

    def coef_by_imputation(self, model: Model) -> Floats:
        """The model refitted to each completed copy at the same λ: (copies, terms)."""
        rows = np.arange(len(self.prepared.y)).reshape(self.n_copies, -1)
        copies = (standardise(self.prepared.take(each)) for each in rows)
        strength = np.array([model.strength])
        return np.vstack(
            [path_of(copy, model.penalty, strength, model.names).coef for copy in copies]
        )

    @cached_property
    def classical_table(self) -> LeastSquaresTable | None:
        """None unless its assumptions can hold: independent rows, none of them filled in."""
        if self.design.patients is not None or self.design.recipe.incomplete:
            return None
        return least_squares_table(self.prepared)

    @cached_property
    def copies(self) -> list[list[str]]:
        return [[self.prepared.names[j] for j in group] for group in exact_copies(self.prepared.X)]


def dataset_of(design: Design, seed: int = 0) -> Dataset:
    recipe = replace(design.recipe, seed=seed) if design.recipe.has_anything_to_learn else None
    names = tuple(term.name for term in design.terms)
    return Dataset(design.X, design.y, design.weights, design.factors, names, recipe)


def run_fit(design: Design, settings: Settings, progress: Progress = no_progress) -> Fits:
    return _fit(design, settings, settings.penalties, progress)


def run_comparison(
    design: Design, settings: Settings, progress: Progress = no_progress
) -> tuple[Comparison, Fits]:
    """The comparison, and each method's fit to all the rows."""
    penalties = contenders(settings.penalties)
    comparison = compare(
        dataset_of(design, settings.plan.seed),
        design.patients,
        penalties,
        check_lambdas(settings.lambdas),
        settings.rule,
        settings.plan,
        settings.outer_plan(design.n_patients),
        portion(progress, 0.0, 0.95),
    )
    return comparison, _fit(design, settings, penalties, portion(progress, 0.95, 1.0))


def run_collinearity(design: Design) -> Collinearity:
    return collinearity(dataset_of(design).prepared()[0], design.n_rows)


def _fit(
    design: Design, settings: Settings, penalties: Sequence[Penalty], progress: Progress
) -> Fits:
    folds = settings.plan.draw(design.n_rows, design.patients)
    splits = Splits(dataset_of(design, settings.plan.seed), folds)
    typed = check_lambdas(settings.lambdas)
    lambdas = [None if isinstance(penalty, LeastSquares) else typed for penalty in penalties]
    results = tune(splits, penalties, lambdas, progress)
    learnt = splits.transform if isinstance(splits.transform, Learnt) else None
    return Fits(design, splits.prepared, learnt, {cv.penalty.name: cv for cv in results})
