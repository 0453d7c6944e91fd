"""Whether a model's effects are the same at every time, or at every cut of a scale.

Shrunken coefficients would fail such checks by being shrunk, so the model's terms are refitted.
"""

from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np
from scipy.special import ndtri

from penreg_core.analysis.fits import Fits, Model
from penreg_core.common import Floats, Ints
from penreg_core.evaluation.curves import groups_by
from penreg_core.evaluation.proportional_hazards import Drift, drift_of
from penreg_core.inference.classical import classical_table
from penreg_core.models.path import path_of
from penreg_core.penalties.unpenalised import LeastSquares
from penreg_core.problems.dataset import Dataset, Steps
from penreg_core.problems.standardise import standardise

LEVEL = 0.05
MOST_TERMS = 40
_FEWEST_AT_A_CUT = 10  # on either side
_FEWEST_IN_A_GROUP = 20
_MOST_STRATA_OFFERED = 12


class Effects(NamedTuple):
    """Log ratios: (terms, periods or cuts), beside the one that the model assumes."""

    terms: tuple[str, ...]
    places: tuple[str, ...]
    estimate: Floats
    se: Floats
    common: Floats

    @property
    def departures(self) -> Floats:
        """Each term's largest, in standard errors."""
        return np.abs((self.estimate - self.common[:, None]) / self.se).max(axis=1)


class RiskGap(NamedTuple):
    term: str
    low: float
    high: float
    time: float
    predicted: float
    observed: float


@dataclass(frozen=True)
class Hazards:
    effects: Effects
    predictors: tuple[str, ...]
    drift: Drift
    culprits: tuple[str, ...] = ()  # the predictors that fail, the worst first
    gap: RiskGap | None = None  # by the worst
    strata: str | None = None  # the worst with few enough values


@dataclass(frozen=True)
class Odds:
    effects: Effects

    @property
    def culprits(self) -> list[str]:
        limit, found = -ndtri(LEVEL / 2 / self.effects.estimate.size), self.effects.departures
        return [self.effects.terms[j] for j in np.argsort(-found) if found[j] > limit]


def check_or_why_not(fits: Fits, model: Model) -> Hazards | Odds | str:
    prepared, sizes = fits.prepared, model.term_sizes(len(fits.prepared.names))
    kept = np.sort(np.argsort(-sizes, kind="stable")[: min(np.count_nonzero(sizes), MOST_TERMS)])
    if not kept.size:
        return "The model keeps no term, so there is nothing to check."
    data = prepared.take(np.arange(fits.design.n_rows)).with_terms(kept)
    training = standardise(data)
    if not LeastSquares.exists(training):
        return "The check needs an unpenalised fit of the model's terms, and they have none."
    (coef,) = path_of(training, LeastSquares(), np.zeros(1), Steps(), 0).coef
    if fits.design.kind.is_timed:
        return _hazards(fits, model, data, kept, coef)
    return _odds(data, coef)


def _hazards(fits: Fits, model: Model, data: Dataset, kept: Ints, coef: Floats) -> Hazards:
    design, members = fits.design, dict[str, list[int]]()
    for place, j in enumerate(kept):
        members.setdefault(" × ".join(design.terms[j].sources), []).append(place)
    drift = drift_of(data.observed, data.X, coef, list(map(np.array, members.values())))
    effects = Effects(
        data.names, tuple(f"{x:g}" for x in drift.times), drift.effects, drift.se, coef
    )
    *each, overall = drift.p
    # The best single test and the global one share the chance of a false alarm.
    if min(min(each) * len(each), overall) >= LEVEL / min(len(each), 2):
        return Hazards(effects, tuple(members), drift)
    worst, *rest = sorted(zip(each, members, strict=True))
    culprits = (worst[1], *(name for p, name in rest if p * len(each) < LEVEL))
    gap = None if design.family.why_no_curves else _risk_gap(fits, model, data, members[worst[1]])
    spans = {own.name: own.span for own in design.recipe.predictors}
    coarse = (
        name
        for name in culprits
        if name in spans
        and len(np.unique(np.nan_to_num(design.X[:, spans[name]]), axis=0)) <= _MOST_STRATA_OFFERED
    )
    strata = None if design.kind.strata else next(coarse, None)
    return Hazards(effects, tuple(members), drift, culprits, gap, strata)


def _risk_gap(fits: Fits, model: Model, data: Dataset, terms: list[int]) -> RiskGap | None:
    """Where the model's own risks are furthest from those observed, by these terms' values."""
    observed, family, eta = data.observed, data.family, fits.linear_predictor(model)
    gaps, everyone = [], np.arange(eta.size)
    for exact in np.quantile(data.y[data.y[:, 1] > 0, 0], [0.25, 0.5, 0.75]):
        time = float(f"{exact:.2g}")
        risks = family.on_outcome_scale(family.links(observed, eta, everyone, time))
        for j in terms:
            x = data.X[:, j]
            is_flag = np.unique(x).size == 2
            for rows in [np.flatnonzero(x == x.max())] if is_flag else groups_by(x, 3):
                if rows.size >= _FEWEST_IN_A_GROUP:
                    own = observed.take(rows)
                    pair = float(own.share @ risks[rows]), family.observed_mean(own, time)
                    gaps.append(RiskGap(data.names[j], x[rows].min(), x[rows].max(), time, *pair))
    return max(gaps, key=lambda gap: abs(gap.predicted - gap.observed), default=None)


def _odds(data: Dataset, coef: Floats) -> Odds | str:
    if data.weights is not None:
        return "The check's intervals do not hold with row weights."
    tables = {
        name: table
        for name, cut in data.family.margins(data.observed).items()
        if cut.family.effective_rows(cut.y) >= _FEWEST_AT_A_CUT
        and (table := classical_table(replace(data, y=cut.y, family=cut.family)))
    }
    if len(tables) < 2:
        return "Too few cuts of the scale have enough patients on both sides for a check."
    estimate, se = np.transpose(
        [(each.estimate[1:], each.se[1:]) for each in tables.values()], (1, 2, 0)
    )
    return Odds(Effects(data.names, tuple(tables), estimate, se, coef))
