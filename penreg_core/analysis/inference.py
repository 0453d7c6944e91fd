"""Which predictors are real: the tests that suit a design, or why one does not."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from penreg_core.analysis.fits import Fits, Model, dataset_of, run_fit
from penreg_core.analysis.plan import Plan
from penreg_core.analysis.separation import why_no_plain_fit
from penreg_core.analysis.settings import Settings
from penreg_core.common import Progress, no_progress, portion
from penreg_core.errors import InputError
from penreg_core.inference.classical import ClassicalTable
from penreg_core.inference.pooling import pooled_table
from penreg_core.inference.screening import Screening, screen
from penreg_core.inference.selective import Selective, selective_inference
from penreg_core.inference.splitting import Splitting, split_and_test
from penreg_core.models.path import path_of
from penreg_core.outcomes.multinomial import NO_SINGLE_EFFECT
from penreg_core.penalties.penalty import Penalty
from penreg_core.penalties.unpenalised import LeastSquares
from penreg_core.problems.dataset import Dataset, Steps
from penreg_core.problems.standardise import standardise
from penreg_core.tables import limits
from penreg_core.tables.design.build import Design
from penreg_core.tables.design.imputation import MOST_INCOMPLETE

IMPUTATIONS = 20
MOST_PLAIN_TERMS = 2000
_FEWEST_TO_SPLIT = 20


def run_screening(design: Design, progress: Progress = no_progress) -> Screening:
    """Each level of a category is set against its reference, on their rows alone."""
    _check_single_effect(design)
    X = design.X
    if wide := [each.span for each in design.recipe.predictors if len(each.labels) > 1]:
        X = X.copy()
        for span in wide:
            X[:, span][X[:, span].sum(axis=1, keepdims=True) > X[:, span]] = np.nan
    return screen(X, dataset_of(design).observed, progress)


def _for_tests(design: Design, seed: int) -> Dataset:
    """Gaps are imputed many times if possible: one filled-in value would count as measured."""
    recipe = design.recipe
    is_feasible = (
        len(recipe.incomplete) <= MOST_INCOMPLETE
        and IMPUTATIONS * design.n_rows * len(design.terms) <= limits.MAX_CELLS
    )
    if recipe.incomplete and recipe.imputations == 1 and is_feasible:
        design = replace(design, recipe=replace(recipe, imputations=IMPUTATIONS))
    return dataset_of(design, seed)


def _check_single_effect(design: Design) -> None:
    if design.family.has_class_columns:
        raise InputError(NO_SINGLE_EFFECT)


def _check_weights(design: Design) -> None:
    if design.weights is not None and not design.family.is_linear:
        raise InputError("These tests do not hold with row weights, for this kind of outcome.")


def _check_independence(design: Design) -> None:
    if design.has_dependent_rows:
        raise InputError(
            "These tests would treat a patient's rows as independent. Screening and sample "
            "splitting allow for repeated rows."
        )
    if design.bounds or design.constraints:
        raise InputError("These tests do not hold with constraints on the coefficients.")


@dataclass(frozen=True)
class PlainModel:
    table: ClassicalTable
    imputations: int


def run_plain_model(design: Design, seed: int) -> PlainModel:
    _check_weights(design)
    _check_independence(design)
    if len(design.terms) >= min(design.n_rows - 1, MOST_PLAIN_TERMS):
        raise InputError(
            f"With {len(design.terms):,} terms and {design.n_rows:,} rows, there is no unpenalised "
            f"table: it needs more rows than terms, and under {MOST_PLAIN_TERMS:,} terms."
        )
    stacked, _ = _for_tests(design, seed).prepared()
    if design.recipe.incomplete and stacked.copies == 1:
        raise InputError(
            "There are too many gaps to impute, and filled-in values are not measured."
        )
    if (table := pooled_table(stacked)) is None:
        raise InputError(
            why_no_plain_fit(standardise(stacked))
            or "The unpenalised model fits exactly or has no single answer, so it has no tests. "
            "The Collinearity page names terms that determine one another."
        )
    return PlainModel(table.allowing_for_dispersion(), stacked.copies)


def run_selective(
    design: Design, strength: float | None = None, noise_sd: float | None = None
) -> Selective:
    if not design.family.is_linear:
        raise InputError(
            "Exact selective tests need an outcome that is a number. Use "
            + ("the unpenalised model." if design.family.has_class_columns else "sample splitting.")
        )
    _check_independence(design)
    if not all(each is None or 0 < each < np.inf for each in (strength, noise_sd)):
        raise InputError("λ and the noise SD must be above zero.")
    # Multiple imputation looks at the outcome, and the predictors must be fixed without it.
    once = replace(design, recipe=replace(design.recipe, imputations=1))
    return selective_inference(dataset_of(once).prepared()[0], strength, noise_sd)


@dataclass(frozen=True)
class SplitTests:
    splitting: Splitting
    penalty: Penalty  # as it was asked for
    model: Model  # fitted to all the rows
    refit: np.ndarray | None  # its terms without a penalty; None if they have no such fit


def run_splitting(
    design: Design, settings: Settings, penalty: Penalty, progress: Progress = no_progress
) -> SplitTests:
    _check_single_effect(design)
    _check_weights(design)
    if design.n_patients < _FEWEST_TO_SPLIT:
        raise InputError(
            f"Sample splitting needs {_FEWEST_TO_SPLIT} patients; there are {design.n_patients}."
        )
    fits = run_fit(design, replace(settings, penalties=(penalty,)), portion(progress, 0.0, 0.05))
    model = fits.model(penalty.name, settings.rule)
    testing = _for_tests(design, settings.plan.seed).preparation
    splitting = split_and_test(
        fits.splits.data,
        settings.procedure(penalty),
        testing,
        portion(progress, 0.05, 1.0),
    )
    return SplitTests(splitting, penalty, model, refitted(fits, model))


# By the step of a plan: how it is run.
TESTS: dict[str, Callable[[Design, Plan, Progress], Any]] = {
    "screening": lambda design, _, progress: run_screening(design, progress),
    "plain": lambda design, plan, _: run_plain_model(design, plan.settings.plan.seed),
    "selective": lambda design, plan, _: run_selective(
        design, plan.inferences.selective_strength, plan.inferences.noise_sd
    ),
    "splitting": lambda design, plan, progress: run_splitting(
        design, plan.settings, plan.selector, progress
    ),
}


def refitted(fits: Fits, model: Model) -> np.ndarray | None:
    """Estimates only: their ordinary p-values would ignore that the terms were selected."""
    kept, coef = np.flatnonzero(model.coef), np.zeros(model.coef.size)
    if model.has_own_terms or not kept.size:
        return None if model.has_own_terms else coef
    training = standardise(fits.prepared.with_terms(kept))
    if not LeastSquares.exists(training):
        return None
    coef[kept] = path_of(training, LeastSquares(), np.zeros(1), Steps(), 0).coef[0]
    return coef
