"""From an analysis to the model that is saved: its equation, its interval and its baseline."""

import json
from dataclasses import asdict
from functools import partial
from importlib.metadata import version
from math import ceil
from platform import python_version
from typing import Any

import numpy as np

from penreg_core.analysis.chosen_model import Analysis
from penreg_core.analysis.settings import Settings
from penreg_core.common import Floats, Ints, Progress, no_progress
from penreg_core.errors import TooManyFailures
from penreg_core.evaluation.validation import held_out
from penreg_core.models.path import path_of
from penreg_core.outcomes.survival import Times
from penreg_core.penalties.highly_adaptive import Basis
from penreg_core.penalties.penalty import Penalty
from penreg_core.problems.dataset import Dataset, Steps
from penreg_core.problems.standardise import standardise
from penreg_core.resampling.draws import resample
from penreg_core.resampling.folds import FoldPlan
from penreg_core.resampling.loop import repeat, sorted_out
from penreg_core.saved.formula import columns_in, levels_of, term_formulas
from penreg_core.saved.model import Baseline, Input, SavedModel, Term
from penreg_core.tables.choices import ColumnChoices
from penreg_core.tables.design.recipe import Predictor
from penreg_core.tables.meaning.inquiry import column_of
from penreg_core.tables.meaning.outcome_values import numbers_of

LEVEL = 0.95
SPREAD_REPLICATES = 100
_MOST_SPREAD_CELLS = 500_000


def versions() -> dict[str, str]:
    packages = {"PenReg": "penreg", "NumPy": "numpy", "SciPy": "scipy", "numba": "numba"}
    return {name: version(each) for name, each in packages.items()} | {"Python": python_version()}


def finish(analysis: Analysis, progress: Progress = no_progress) -> SavedModel:
    fits, model, design = analysis.fits, analysis.model, analysis.design
    fitted, basis = fits.fitted_to(model), model.cv.path.steps.expand
    formulas = term_formulas(
        design.recipe, fits.learnt, basis if isinstance(basis, Basis) else None
    )
    path, family = model.cv.path, fits.family
    coef = family.against_reference(path.coef[model.index])
    kept = np.flatnonzero(coef.reshape(len(coef), -1).any(axis=1))
    means = np.average(fitted.X, axis=0, weights=fitted.weights)
    terms = [
        Term(path.names[j], _plain(coef[j]), float(means[j]), tuple(formulas[j])) for j in kept
    ]
    needed = {name for term in terms for name in columns_in(term.formula)}
    # Where the model has no intercept, its constant makes the average patient's η zero.
    own = family.against_reference(path.intercept[model.index])
    intercept = _plain(own if family.has_intercept else -means @ coef)
    baseline, of_baseline = None, list[Input]()
    if analysis.horizon is not None:
        eta = fits.linear_predictor(model) + intercept
        baseline, of_baseline = _baseline(analysis, eta, analysis.horizon)
    table, settings, choices = analysis.source.table, analysis.settings, analysis.settings.columns
    return SavedModel(
        outcome=design.outcome,
        outcome_hint=design.kind.unit or column_of(table, choices, design.outcome).hint,
        outcome_levels=_outcome_levels(analysis),
        kind=design.kind,
        reading=ColumnChoices(
            design.outcome,
            answers=choices.answers,
            corrections=choices.corrections,
            durations=choices.durations,
            count=choices.count,
            missing=choices.missing,
        ),
        percent_as_fraction=table.reading.options.percent_as_fraction,
        weight_column=design.weight_column,
        patient_column=design.patient_column,
        method=model.penalty.name,
        strength=model.strength,
        parameter=model.penalty.value if model.penalty.parameter else None,
        n_rows=design.n_rows,
        n_events=fits.family.total_events(design.y),
        is_synthetic=analysis.source.is_synthetic,
        inputs=(
            *(_input(analysis, each) for each in design.recipe.predictors if each.name in needed),
            *of_baseline,
        ),
        intercept=intercept,
        terms=tuple(terms),
        seen_range=(float(design.y.min()), float(design.y.max()))
        if fits.family.is_linear
        else None,
        declared_range=settings.final.outcome_range,
        margin=_conformal_margin(analysis, progress) if fits.family.is_linear else None,
        spread=() if fits.family.is_linear else _spread(analysis, kept, means, progress),
        baseline=baseline,
        seed=settings.plan.seed,
        settings=_record(settings),
        versions=versions(),
    )


def _plain(values: Floats) -> Any:
    return tuple(values.tolist()) if values.ndim else float(values)


def _record(settings: Settings) -> dict[str, Any]:
    """As JSON would give it back, with its sets in order."""
    penalties = [{"name": each.name, **asdict(each)} for each in settings.penalties]
    text = json.dumps(asdict(settings) | {"penalties": penalties}, default=_as_list_or_text)
    record: dict[str, Any] = json.loads(text, parse_constant=str)
    return record


def _as_list_or_text(value: object) -> object:
    return sorted(value) if isinstance(value, frozenset | set) else str(value)


def _outcome_levels(analysis: Analysis) -> tuple[str, ...]:
    kind = analysis.design.kind
    if not kind.events or kind.takes("levels"):
        return kind.levels if kind.takes("levels") else ()
    name = kind.companions[0] if kind.companions else analysis.design.outcome
    return tuple(column_of(analysis.source.table, analysis.settings.columns, name).categories[1])


def _input(analysis: Analysis, predictor: Predictor) -> Input:
    design = analysis.design
    columns = design.X[:, predictor.span]
    known = ~np.isnan(columns[:, 0])
    fill = np.average(columns[known], axis=0, weights=analysis.data.row_weights[known]).tolist()
    if predictor.reference is not None:
        levels, fill = (predictor.reference, *levels_of(predictor)), [1 - sum(fill), *fill]
        return Input(
            predictor.name,
            levels,
            "",
            "",
            0.0,
            len(levels) - 1.0,
            float(np.argmax(fill)),
            tuple(fill),
        )
    table, choices = analysis.source.table, analysis.settings.columns
    column = column_of(table, choices, predictor.name)
    given = numbers_of(column)[design.rows][known]
    low, high = float(given.min()), float(given.max())
    typical = float(np.clip(float(f"{np.median(given):.4g}"), low, high))
    if column.has_two_values and typical != high:  # the median of a tie lies between them
        typical = low
    transform = choices.transforms.get(predictor.name)
    logarithm: Any = "log" if transform == "log" else "log1p" if transform == "log1p" else ""
    return Input(
        predictor.name,
        (),
        logarithm,
        column.unit,
        low,
        high,
        typical,
        tuple(fill),
        column.hint,
        column.has_two_values,
    )


def _baseline(analysis: Analysis, eta: Floats, horizon: float) -> tuple[Baseline, list[Input]]:
    """On round times, since the exact times of events would be patients' data; and its inputs."""
    longest = analysis.design.y[:, 0].max()
    unit = 10.0 ** np.floor(np.log10(longest / 100))
    step = unit * max(each for each in (1, 2, 5) if each * unit <= longest / 100 * (1 + 1e-9))
    grid = [float(f"{k * step:.6g}") for k in range(int(longest / step + 1e-9) + 1)]
    times = np.unique([*grid, horizon])
    hazards = analysis.data.family.cumulative_hazard(analysis.data.observed, eta, times)
    kind, own, inputs = analysis.design.kind, Times.of(analysis.design.y), []
    column = partial(column_of, analysis.source.table, analysis.settings.columns)
    used = _strata_with_a_risk(analysis)
    main = int(np.argmax(np.bincount(own.strata, own.event)[used]))
    by_stratum = tuple(map(_plain, hazards[used]))
    if kind.strata:
        levels = tuple(column(kind.strata).categories[1][k] for k in used.tolist())
        inputs.append(Input(kind.strata, levels, "", "", 0.0, used.size - 1.0, float(main), ()))
    if kind.start:
        low, high = float(own.entry.min()), float(own.entry.max())
        typical = float(
            np.clip(float(f"{np.median(own.entry):.3g}"), low, max(times[-1] - horizon, low))
        )
        inputs.append(Input(kind.start, (), "", column(kind.start).unit, low, high, typical, ()))
    baseline = Baseline(_plain(times), by_stratum[main], horizon, by_stratum if kind.strata else ())
    return baseline, inputs


def _strata_with_a_risk(analysis: Analysis) -> Ints:
    """One with no event by the horizon has no estimate of its risk, but for an untenable zero."""
    own = Times.of(analysis.design.y)
    is_in_time = own.time <= analysis.horizon if analysis.horizon and own.start is None else True
    return np.flatnonzero(np.bincount(own.strata, own.event * is_in_time))


def _conformal_margin(analysis: Analysis, progress: Progress) -> float | None:
    """Cross-conformal: the misses of the whole procedure on rows that it had not seen."""
    design = analysis.design
    if ceil((design.n_patients + 1) * LEVEL) > design.n_patients:
        return None
    plan = FoldPlan(10, 1, analysis.settings.plan.seed)
    tested = held_out(analysis.data, analysis.procedure, plan, None, progress)
    # Patients, not rows, are what is exchangeable.
    share = LEVEL * (design.n_patients + 1) / design.n_patients
    return float(np.quantile(np.abs(design.y - tested.links[0]), share, method="inverted_cdf"))


def _spread(
    analysis: Analysis, kept: Ints, means: Floats, progress: Progress
) -> tuple[tuple[float, ...], ...]:
    """A square root of the kept coefficients' covariance over resamples, at the chosen λ."""
    model, fitted = analysis.model, analysis.fits.fitted_to(analysis.model)
    count = int(np.clip(_MOST_SPREAD_CELLS // (kept.size + 1), 20, SPREAD_REPLICATES))
    work = partial(_refit, fitted, model.penalty, model.strength, analysis.horizon)
    seeds = [(analysis.settings.plan.seed, number) for number in range(count)]
    try:
        draws, _ = sorted_out(repeat(work, seeds, fitted.X.size, count, progress))
    except TooManyFailures:
        return ()
    intercept, coef = map(np.array, zip(*draws, strict=True))
    coef = coef.reshape(len(draws), means.size, -1)
    if analysis.horizon is not None:
        intercept = intercept[:, _strata_with_a_risk(analysis)]
    # A term that the model dropped is not asked for, so it counts at its mean.
    level = intercept + np.delete(means, kept) @ np.delete(coef, kept, axis=1)
    deviations = np.hstack([level, coef[:, kept].reshape(len(draws), -1)])
    deviations -= deviations.mean(axis=0)
    root = np.linalg.qr(deviations / np.sqrt(len(draws) - 1), mode="r")
    return tuple(map(tuple, np.asarray(root).tolist()))


def _refit(
    fitted: Dataset, penalty: Penalty, strength: float, horizon: float | None, seed: tuple[int, int]
) -> tuple[Floats, Floats]:
    """The intercepts and coefficients. Imputed copies take turns, which carries their spread."""
    rows = np.arange(len(fitted.y)).reshape(fitted.copies, -1)[seed[1] % fitted.copies]
    drawn = rows[resample(fitted.observed.take(rows), seed).training]
    if fitted.family.margins(
        fitted.observed
    ):  # a level that is lost would have an infinite intercept
        firsts = rows[np.unique(fitted.y[rows], return_index=True)[1]]
        drawn = np.append(drawn, firsts[~np.isin(fitted.y[firsts], fitted.y[drawn])])
    sample = fitted.take(drawn)
    path = path_of(standardise(sample), penalty, np.array([strength]), Steps(), 0)
    family, level = fitted.family, path.intercept
    if not family.has_intercept:
        level = _baseline_levels(fitted.take(rows), sample, path.coef[0], horizon)
    return np.ravel(family.against_reference(level)), family.against_reference(path.coef)


def _baseline_levels(
    whole: Dataset, sample: Dataset, coef: Floats, horizon: float | None
) -> Floats:
    """What the sample's baseline adds to η, in each stratum."""
    eta = sample.X @ coef
    added = sample.family.links(sample.observed, eta, np.arange(eta.size), horizon) - eta
    if horizon is None:
        return added[:1]
    # A stratum that drew no event counts a quarter of one, which comes near exact Poisson limits.
    strata, weights = Times.of(whole.y).strata, whole.row_weights
    exposed = np.bincount(strata, weights * np.exp(whole.X @ coef - eta.mean()))
    levels = np.log(weights[weights > 0].min() / 4 / np.maximum(exposed, 1e-300)) - eta.mean()
    np.maximum.at(levels, Times.of(sample.y).strata, added)
    return levels
