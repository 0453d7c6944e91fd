"""Internal validation of a whole procedure: its performance, and how stable its models are."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import partial
from typing import NamedTuple

import numpy as np

from penreg_core.common import Bools, Floats, Ints, Progress, no_progress, portion
from penreg_core.diagnostics.one_predictor import Observed
from penreg_core.diagnostics.performance import (
    Estimate,
    Tested,
    estimate_of,
    measure,
    on_outcome_scale,
)
from penreg_core.diagnostics.splitting import effective_rows
from penreg_core.diagnostics.survival import cumulative_hazard
from penreg_core.errors import PenRegError
from penreg_core.models.dataset import Dataset
from penreg_core.parallel import parallel_map
from penreg_core.selection.bootstrap import check_failures, check_size, resample
from penreg_core.selection.folds import FoldPlan, other_rows
from penreg_core.selection.procedure import Procedure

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


def is_too_wide(data: Dataset, patients: Ints | None) -> bool:
    """With so few rows to a term, a model's fit to its own rows says nothing to correct."""
    size = (
        effective_rows(data)
        if patients is None
        else min(effective_rows(data), int(patients.max()) + 1)
    )
    return bool(_ROWS_FOR_A_TERM * len(data.names) > size)


def link_of(eta: Floats, training: Observed, training_eta: Floats, horizon: float | None) -> Floats:
    if horizon is None:
        return eta
    centre = training_eta.mean()
    (hazard,) = cumulative_hazard(training, training_eta - centre, np.array([horizon]))
    return eta - centre + np.log(max(hazard, 1e-12))


def held_out(
    data: Dataset,
    patients: Ints | None,
    procedure: Procedure,
    plan: FoldPlan,
    horizon: float | None = None,
    progress: Progress = no_progress,
) -> Tested:
    """Each row's prediction by the procedure, trained and tuned without that row's fold."""
    drawn = plan.draw(len(data.y), patients, data.family.events(data.y))
    links, folds = np.empty((len(drawn), len(data.y))), np.empty((len(drawn), len(data.y)), np.intp)
    tasks = [(r, k, rows) for r, repeat in enumerate(drawn) for k, rows in enumerate(repeat)]
    work = partial(_held_out_link, data, patients, procedure, horizon)
    for done, link in enumerate(parallel_map(work, [task[2] for task in tasks], data.X.size)):
        repeat, fold, rows = tasks[done]
        links[repeat, rows], folds[repeat, rows] = link, fold
        progress((done + 1) / len(tasks))
    return Tested(Observed.of(data), patients, horizon, links, folds)


def _held_out_link(
    data: Dataset, patients: Ints | None, procedure: Procedure, horizon: float | None, rows: Ints
) -> Floats:
    kept = other_rows(rows, len(data.y))
    eta = procedure.train_on(data, patients, kept).linear_predictors(data.X)[0]
    return link_of(eta[rows], Observed.of(data).take(kept), eta[kept], horizon)


def validate_in_stages(
    data: Dataset,
    patients: Ints | None,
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
    observed, seed = Observed.of(data), procedure.plan.seed
    generator = np.random.default_rng(seed)
    tracked = np.sort(generator.permutation(len(data.y))[:MOST_TRACKED])
    check_size(data, patients, replicates, len(data.names) + tracked.size)
    is_nested = is_too_wide(data, patients)
    plan = outer if is_nested else FoldPlan(outer.folds, 1, outer.seed)
    split = plan.repeats * 10 / (plan.repeats * 10 + replicates)
    tested = held_out(data, patients, procedure, plan, horizon, portion(progress, 0.0, split))

    link = link_of(final_eta, observed, final_eta, horizon)
    apparent = measure(observed, link, horizon)
    original = on_outcome_scale(data.family, link[tracked])
    if is_nested:
        estimates, none = tested.estimates(seed), np.empty((0, 0))
        so_far = Stability(none, none > 0, tracked, original, none)
        yield Validation(is_nested, apparent, estimates, tested, so_far, (), split)

    done, failures = list[_Replicate](), list[str]()
    work = partial(_replicate, data, patients, procedure, horizon, tracked)
    for result in parallel_map(work, range(replicates), data.X.size):
        if isinstance(result, str):
            failures.append(result)
            check_failures(failures, replicates)
        else:
            done.append(result)
        progress(split + (1 - split) * (len(done) + len(failures)) / (replicates + 1))

    if not is_nested:
        shuffled = [
            measure(observed, generator.permutation(link), horizon) for _ in range(_SHUFFLES)
        ]
        estimates = {
            name: _corrected(name, value, [each.out_of_bag for each in done], shuffled)
            for name, value in apparent.items()
        }
    _, coef, kept, predicted = map(np.array, zip(*done, strict=True))
    stability = Stability(coef, kept, tracked, original, predicted)
    yield Validation(is_nested, apparent, estimates, tested, stability, tuple(failures))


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
    return estimate_of(name, apparent + 0.632 / (1 - 0.368 * overfit) * (unseen - apparent), values)


def _replicate(
    data: Dataset,
    patients: Ints | None,
    procedure: Procedure,
    horizon: float | None,
    tracked: Ints,
    number: int,
) -> _Replicate | str:
    sample, observed = (
        resample(len(data.y), patients, procedure.plan.seed, number),
        Observed.of(data),
    )
    try:
        trained = sample.train(data, procedure)
    except PenRegError as error:
        return str(error)
    (model,), eta = trained.models, trained.linear_predictors(data.X)[0]
    link, n_terms = (
        link_of(eta, observed.take(sample.rows), eta[sample.rows], horizon),
        len(data.names),
    )
    return _Replicate(
        measure(observed.take(sample.out_of_bag), link[sample.out_of_bag], horizon),
        np.full(n_terms, np.nan) if model.has_own_terms else model.coef,
        model.term_sizes(n_terms) > 0,
        on_outcome_scale(data.family, link[tracked]),
    )
