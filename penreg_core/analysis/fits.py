"""Settings and a design, to results."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np

from penreg_core.analysis.separation import (
    FEWEST_TO_COMPARE,
    SEPARATION,
    check_events,
    why_no_plain_fit,
)
from penreg_core.analysis.settings import Settings
from penreg_core.common import Floats, Progress, last_of, no_progress, portion, with_intercept
from penreg_core.errors import SeparationError
from penreg_core.evaluation.collinearity import Collinearity, collinearity, exact_copies
from penreg_core.inference.classical import ClassicalTable, classical_table
from penreg_core.models.path import Path, check_lambdas, linear, path_of
from penreg_core.outcomes.family import Family
from penreg_core.penalties.catalogue import method_keys
from penreg_core.penalties.highly_adaptive import HighlyAdaptiveLasso
from penreg_core.penalties.huber import Huber
from penreg_core.penalties.penalty import Penalty
from penreg_core.penalties.unpenalised import LeastSquares, Unpenalised
from penreg_core.problems.constraints import make_constraints
from penreg_core.problems.dataset import Dataset, Steps
from penreg_core.problems.standardise import standardise
from penreg_core.resampling.comparison import Comparison, compare
from penreg_core.resampling.criteria import Criteria
from penreg_core.resampling.cross_validation import CrossValidation, Rule, judge, tune
from penreg_core.resampling.error_curves import Curve
from penreg_core.resampling.procedure import Tuned
from penreg_core.resampling.splits import Splits
from penreg_core.tables.design.build import Design
from penreg_core.tables.design.recipe import Learnt

LEADING = Huber.name  # the method that pages set the others against
Picks = Mapping[str, float]  # by method, a λ in place of the rule's


@dataclass(frozen=True)
class Model:
    """One penalty at one λ of its path."""

    cv: CrossValidation
    index: int

    @property
    def penalty(self) -> Penalty:
        return self.cv.penalty

    @property
    def path(self) -> Path:
        """As it is reported."""
        return self.cv.path.reported

    @property
    def names(self) -> tuple[str, ...]:
        return self.path.names

    def for_each_name(self, by_term: Any) -> np.ndarray:
        """With several classes, a term has a name for each but the reference."""
        return np.repeat(by_term, len(self.names) // len(self.cv.path.names))

    @property
    def strength(self) -> float:
        return float(self.cv.lambdas[self.index])

    @property
    def intercept(self) -> Any:
        """A number, or a tuple for an outcome with several."""
        own = self.path.intercept[self.index]
        return tuple(own.tolist()) if own.ndim else float(own)

    @property
    def coef(self) -> Floats:
        return self.path.coef[self.index]

    @property
    def coef_per_sd(self) -> Floats:
        return self.coef * self.path.column_sd

    @property
    def family(self) -> Family:
        return self.cv.path.family

    @property
    def cv_error(self) -> float:
        """The root mean squared error for a number, and otherwise the mean deviance."""
        return float(self.family.shown_error(self.cv.mean[self.index]))

    @property
    def has_own_terms(self) -> bool:
        return self.cv.path.steps.expand is not None

    def term_sizes(self, n_terms: int) -> Floats:
        return Tuned(self.cv.path, self.index).term_sizes(n_terms)

    @property
    def violation(self) -> float:
        return float(self.cv.path.violation[self.index])

    @property
    def sigma(self) -> float | None:
        """If it is a threshold for the coefficients as they are reported."""
        is_huber = isinstance(self.penalty, Huber) and not self.family.has_class_columns
        return self.penalty.value if is_huber else None

    @property
    def size(self) -> int:
        return Tuned(self.cv.path, self.index).size


@dataclass(frozen=True)
class Fits:
    design: Design
    splits: Splits
    by_name: dict[str, CrossValidation]
    no_plain_fit: str | None  # why there is no unpenalised model, if there is none
    penalties: tuple[Penalty, ...]  # as they were asked for, with their grids

    @property
    def fraction(self) -> float:
        """Of the penalties, the share that is fitted so far."""
        return len(self.by_name) / len(self.penalties)

    @property
    def prepared(self) -> Dataset:
        """The design's terms; stacked, under multiple imputation."""
        return self.splits.prepared

    @property
    def learnt(self) -> Learnt | None:
        prepare = self.splits.steps.prepare
        return prepare if isinstance(prepare, Learnt) else None

    @property
    def family(self) -> Family:
        return self.splits.data.family

    @property
    def asked(self) -> dict[str, Penalty]:
        return dict(zip(method_keys(self.penalties), self.penalties, strict=True))

    def models(self, rule: Rule, picks: Picks | None = None) -> dict[str, Model]:
        return {name: self.model(name, rule, (picks or {}).get(name)) for name in self.by_name}

    def fitted_to(self, model: Model) -> Dataset:
        """The design's terms, or the columns that the penalty made of them."""
        return self.splits.for_penalty(model.penalty).prepared

    def criteria(self, curves: Sequence[Curve], progress: Progress = no_progress) -> list[Criteria]:
        """For some values of one penalty's parameter."""
        return judge(self.splits.for_penalty(curves[0].penalty).whole, curves, progress)

    def scores(self, model: Model, progress: Progress = no_progress) -> dict[str, float]:
        splits = self.splits.for_penalty(model.penalty)
        return splits.scores(model.penalty, model.strength, progress)

    def model(self, name: str, rule: Rule, strength: float | None = None) -> Model:
        """At the rule's λ, or at the nearest to one that was picked by hand."""
        cv = self.by_name[name]
        return Model(
            cv,
            cv.index(rule) if strength is None else int(np.argmin(np.abs(cv.lambdas - strength))),
        )

    @property
    def n_copies(self) -> int:
        return self.prepared.copies

    def standing_out(self, model: Model) -> list[str]:
        """Huber's penalised terms beyond σ, the largest first."""
        size = np.abs(model.coef_per_sd) * model.for_each_name(self.fitted_to(model).factors > 0)
        beyond = np.flatnonzero(size > (model.sigma or np.inf))
        return [model.names[j] for j in beyond[np.argsort(-size[beyond])]]

    def linear_predictor(self, model: Model) -> Floats:
        """As a new patient would be predicted: gaps are filled in without the outcome."""
        X = self.fitted_to(model).X if self.n_copies == 1 else model.cv.path.steps(self.design.X)
        path, step = model.cv.path, slice(model.index, model.index + 1)
        return with_intercept(linear(X, path.coef[step]), path.intercept[step])[0]

    def coef_by_imputation(self, model: Model) -> Floats:
        """The model refitted to each completed copy at the same λ: (copies, terms)."""
        stacked, strength = self.fitted_to(model), np.array([model.strength])
        copies = (
            standardise(stacked.take(rows))
            for rows in np.arange(len(stacked.y)).reshape(self.n_copies, -1)
        )
        return np.vstack(
            [
                path_of(copy, model.penalty, strength, Steps(), 0, True).reported.coef
                for copy in copies
            ]
        )

    @cached_property
    def classical_table(self) -> ClassicalTable | None:
        """None unless its assumptions can hold: independent rows, none of them filled in."""
        if self.design.has_dependent_rows or self.design.recipe.incomplete:
            return None
        return classical_table(self.prepared)

    @cached_property
    def copies(self) -> list[list[str]]:
        return [[self.prepared.names[j] for j in group] for group in exact_copies(self.prepared.X)]


def dataset_of(design: Design, seed: int = 0) -> Dataset:
    check_events(design)
    recipe = replace(design.recipe, seed=seed) if design.recipe.has_anything_to_learn else None
    names = tuple(term.name for term in design.terms)
    lower, upper = (
        {name: edges[k] for name, edges in design.bounds.items()} or None for k in (0, 1)
    )
    constraints = make_constraints(names, lower, upper, design.constraints)
    return Dataset(
        design.X,
        design.y,
        design.weights,
        design.factors,
        names,
        recipe,
        design.family,
        design.offset,
        design.groups,
        constraints,
        patients=design.patients,
    )


def basis_size(design: Design, penalty: HighlyAdaptiveLasso) -> int:
    """Before repeated functions are removed. One that is too large is refused."""
    quick = replace(design, recipe=replace(design.recipe, imputations=1))
    return sum(len(knots) for _, knots in penalty.knots(dataset_of(quick).prepared()[0]))


def run_fit(design: Design, settings: Settings, progress: Progress = no_progress) -> Fits:
    return last_of(fit_in_stages(design, settings, progress))


def run_comparison(
    design: Design, settings: Settings, progress: Progress = no_progress
) -> tuple[Comparison, Fits]:
    """With each method's fit to all the rows. Huber and the unpenalised model always take part."""
    check_events(design, FEWEST_TO_COMPARE)
    chosen = settings.penalties
    absent = (
        kind for kind in (Huber, LeastSquares) if not any(isinstance(each, kind) for each in chosen)
    )
    wanted = replace(settings, penalties=(*chosen, *(kind() for kind in absent)))
    fits = run_fit(design, wanted, portion(progress, 0.0, 0.05))
    comparison = compare(
        fits.splits.data,
        {key: settings.procedure(penalty) for key, penalty in fits.asked.items()},
        LEADING,
        settings.outer_plan(design.n_patients),
        portion(progress, 0.05, 1.0),
    )
    return replace(comparison, is_separated=_is_separated(comparison, fits)), fits


def _is_separated(comparison: Comparison, fits: Fits) -> bool:
    """Not merely by a rare level, or by overfitting: so well that the errors fall without end."""
    if not (fits.no_plain_fit or "").startswith(SEPARATION):
        return False
    ranking = [each.get(fits.family.measures[0].name, 0.0) for each in comparison.scores.values()]
    has_no_floor = any(
        cv.lambda_min == cv.lambdas.min() < cv.lambdas.max() for cv in fits.by_name.values()
    )
    return has_no_floor or max(ranking) >= 0.99


def run_collinearity(design: Design) -> Collinearity:
    return collinearity(dataset_of(design).prepared()[0])


def fit_in_stages(
    design: Design,
    settings: Settings,
    progress: Progress,
    first: str | None = None,
    earlier: Fits | None = None,
) -> Iterator[Fits]:
    """The penalty named `first` alone, and then all of them.

    `earlier` fits must differ in nothing but their penalties. Those that are unchanged are kept.
    """
    data = dataset_of(design, settings.plan.seed)
    splits = Splits(data, settings.plan.deal(data.observed))
    no_plain_fit = why_no_plain_fit(splits.whole)
    penalties = _offered(settings.penalties, data.family.is_linear, no_plain_fit)
    if not penalties:
        raise SeparationError(no_plain_fit or "")
    typed = check_lambdas(settings.lambdas)
    asked = dict(zip(method_keys(penalties), penalties, strict=True))
    found = {
        key: earlier.by_name[key]
        for key, each in asked.items()
        if earlier and earlier.asked.get(key) == each and key in earlier.by_name
    }
    # A second pass over the folds would repeat their imputations, which cost more than the fits.
    is_urgent = first in asked and len(asked) > 1 and splits.prepared.copies == 1
    for stage in ([first], asked) if is_urgent else (asked,):
        if wanted := {
            key: each for key, each in asked.items() if key in stage and key not in found
        }:
            lambdas = [
                None if isinstance(each, LeastSquares) else typed for each in wanted.values()
            ]
            start, end = len(found), len(found) + len(wanted)
            share = portion(progress, start / len(asked), end / len(asked))
            tuned = tune(splits, list(wanted.values()), lambdas, settings.rule, share)
            found |= zip(wanted, tuned, strict=True)
        by_name = {key: found[key] for key in asked if key in found}
        yield Fits(design, splits, by_name, no_plain_fit, tuple(penalties))


def _offered(
    penalties: Sequence[Penalty], is_linear: bool, no_plain_fit: str | None
) -> list[Penalty]:
    """The unpenalised model goes by the name that suits the outcome, or goes if there is none."""
    offered = [
        penalty for penalty in dict.fromkeys(penalties) if not isinstance(penalty, LeastSquares)
    ]
    if any(isinstance(each, LeastSquares) for each in penalties) and not no_plain_fit:
        offered.append(LeastSquares() if is_linear else Unpenalised())
    return offered
