"""Internal validation of a whole procedure: its performance, and how stable its models are."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import partial
from typing import NamedTuple

import numpy as np

from penreg_core.common import Bools, Floats, Ints, Progress, no_progress, portion
from penreg_core.evaluation.performance import Estimate, Tested, estimate_of
from penreg_core.outcomes.catalogue import MEASURES
from penreg_core.outcomes.measures import Predicted
from penreg_core.problems.dataset import Dataset
from penreg_core.resampling.draws import Draw, over_folds, over_resamples
from penreg_core.resampling.folds import FoldPlan
from penreg_core.resampling.loop import sorted_out
from penreg_core.resampling.procedure import Procedure, Trained
from penreg_core.resampling.refitting import refit

DEFAULT_REPLICATES = 200
MOST_TRACKED = 20_000
_ROWS_FOR_A_TERM = 3
_SHUFFLES = 20


@dataclass(frozen=True)
class Stability:
    """One row for each resample."""

    coef: Floats  # NaN for a method with terms of its own
    kept: Bools  # by term
    rows: Ints  # those whose predictions are tracked
    original: Floats  # their predictions by the final model
    predicted: Floats

    @property
    def movement(self) -> Floats:
        """Each row's mean absolute prediction error (Riley and Collins 2023)."""
        return np.abs(self.predicted - self.original).mean(axis=0)

    @property
    def flat(self) -> Stability:
        """Where a row has several risks, it comes once for each."""
        rows = np.repeat(self.rows, self.original[0].size)
        predicted = self.predicted.reshape(len(self.predicted), rows.size)
        return Stability(self.coef, self.kept, rows, self.original.ravel(), predicted)


@dataclass(frozen=True)
class Validation:
    is_nested: bool  # whether performance is by nested cross-validation, not the bootstrap
    apparent: dict[str, float]
    estimates: dict[str, Estimate]
    held_out: Tested
    stability: Stability
    failures: tuple[str, ...]
    fraction: float = 1.0  # of the work; below 1, there are no resamples yet


class _Replicate(NamedTuple):
    out_of_bag: dict[str, float]
    coef: Floats
    kept: Bools
    predicted: Floats


def is_too_wide(data: Dataset) -> bool:
    """With so few rows to a term, a model's fit to its own rows says nothing to correct."""
    size = min(data.family.effective_rows(data.y), data.n_patients)
    return _ROWS_FOR_A_TERM * len(data.names) > size


def held_out(
    data: Dataset,
    procedure: Procedure,
    plan: FoldPlan,
    horizon: float | None = None,
    progress: Progress = no_progress,
) -> Tested:
    """Each row's prediction by the procedure, trained and tuned without that row's fold."""
    drawn = plan.deal(data.observed)
    results = refit(
        data, [procedure], over_folds(drawn), partial(_held_out_link, horizon), progress
    )
    found = sorted_out(results)[0]
    folds = np.empty((len(drawn), len(data.y)), np.intp)
    links = np.empty(folds.shape + found[0].shape[1:])
    for repeat, own in enumerate(drawn):
        for fold, rows in enumerate(own):
            links[repeat, rows], folds[repeat, rows] = found.pop(0), fold
    return Tested(data.observed, horizon, links, folds)


def _links(horizon: float | None, data: Dataset, draw: Draw, trained: Trained) -> Floats:
    eta = trained.linear_predictors(data.X)[0]
    return data.family.links(data.observed, eta, draw.training, horizon)


def _held_out_link(horizon: float | None, data: Dataset, draw: Draw, trained: Trained) -> Floats:
    return _links(horizon, data, draw, trained)[draw.held_out]


def validate_in_stages(
    data: Dataset,
    procedure: Procedure,
    final_eta: Floats,
    outer: FoldPlan,
    replicates: int = DEFAULT_REPLICATES,
    horizon: float | None = None,
    progress: Progress = no_progress,
) -> Iterator[Validation]:
    """`final_eta` is the linear predictor of the procedure's fit to all the rows.

    Nested cross-validation needs no resamples, so its results come first, without stability.
    """
    observed, seed = data.observed, procedure.plan.seed
    generator = np.random.default_rng(seed)
    tracked = np.sort(generator.permutation(len(data.y))[:MOST_TRACKED])
    draws = over_resamples(
        data, seed, replicates, (len(data.names) + tracked.size) * final_eta[0].size
    )
    is_nested = is_too_wide(data)
    plan = outer if is_nested else FoldPlan(outer.folds, 1, outer.seed)
    split = plan.repeats * 10 / (plan.repeats * 10 + replicates)
    tested = held_out(data, procedure, plan, horizon, portion(progress, 0.0, split))
    tested = tested.with_parts_measured()

    link = data.family.links(observed, final_eta, np.arange(len(data.y)), horizon)
    apparent = Predicted(observed, link, horizon).measured()
    original = data.family.on_outcome_scale(link[tracked])
    if is_nested:
        estimates, none = tested.estimates(seed), np.empty((0, 0))
        so_far = Stability(none, none > 0, tracked, original, none)
        yield Validation(is_nested, apparent, estimates, tested, so_far, (), split)

    read, share = partial(_replicate, horizon, tracked), portion(progress, split, 0.995)
    done, failures = sorted_out(refit(data, [procedure], draws, read, share))

    if not is_nested:
        shuffled = [
            Predicted(observed, generator.permutation(link), horizon).measured()
            for _ in range(_SHUFFLES)
        ]
        estimates = {
            name: _corrected(name, value, [each.out_of_bag for each in done], shuffled)
            for name, value in apparent.items()
        }
    _, coef, kept, predicted = map(np.array, zip(*done, strict=True))
    stability = Stability(coef, kept, tracked, original, predicted)
    yield Validation(is_nested, apparent, estimates, tested, stability, failures)


def _corrected(
    name: str, apparent: float, out_of_bag: list[dict[str, float]], shuffled: list[dict[str, float]]
) -> Estimate:
    """Efron and Tibshirani's .632+: the more a model overfits, the less its own rows count."""
    values, by_chance = (np.array([one[name] for one in each]) for each in (out_of_bag, shuffled))
    values, by_chance = values[~np.isnan(values)], by_chance[~np.isnan(by_chance)]
    if not (values.size and by_chance.size) or np.isnan(apparent):
        return Estimate(np.nan, np.nan, np.nan)
    # A nearly empty model has a huge slope, which would take over a mean.
    unseen = float(np.median(values) if name == "slope" else values.mean())
    gain = apparent - by_chance.mean()
    overfit = np.clip((apparent - unseen) / gain, 0.0, 1.0) if abs(gain) > 1e-9 else 1.0
    found = estimate_of(
        name, apparent + 0.632 / (1 - 0.368 * overfit) * (unseen - apparent), values
    )
    # Resamples that keep no predictor all tie. Moving the spread must not lift them off guessing.
    if np.mean(np.abs(values - (useless := MEASURES[name].useless)) < 1e-9) > 0.025:
        return found._replace(low=min(found.low, useless))
    return found


def _replicate(
    horizon: float | None, tracked: Ints, data: Dataset, draw: Draw, trained: Trained
) -> _Replicate:
    (model,), link, n_terms = trained.models, _links(horizon, data, draw, trained), len(data.names)
    return _Replicate(
        Predicted(data.observed.take(draw.held_out), link[draw.held_out], horizon).measured(),
        np.full(len(data.family.term_names(data.names)), np.nan)
        if model.has_own_terms
        else model.coef,
        model.term_sizes(n_terms) > 0,
        data.family.on_outcome_scale(link[tracked]),
    )
