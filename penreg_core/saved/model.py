"""A finished model: all that a prediction needs, and no patient's row."""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property
from types import MappingProxyType
from typing import Any, Literal, NamedTuple

import numpy as np

from penreg_core.common import Bools, Floats
from penreg_core.errors import InputError
from penreg_core.outcomes.catalogue import check_family
from penreg_core.outcomes.family import Family
from penreg_core.outcomes.kind import OutcomeKind
from penreg_core.saved.formula import Formula, columns_in, evaluate
from penreg_core.tables.choices import ColumnChoices

# For each input, a number, or the position of a level; NaN where it is missing.
Values = Mapping[str, Floats]

_NO_VALUES: Values = MappingProxyType({})
_Z = 1.959963984540054
_NUDGE = 1e-6  # for the slope of a class's log odds against all the others
_CHUNK_CELLS = 2**22
_SCALES: dict[str, Any] = {
    "": (np.positive,) * 2,
    "log": (np.log, np.exp),
    "log1p": (np.log1p, np.expm1),
}


@dataclass(frozen=True)
class Input:
    name: str
    levels: tuple[str, ...]  # the reference first; none for a number
    transform: Literal["", "log", "log1p"]
    unit: str  # if the cells were written with one
    low: float  # the range that was fitted
    high: float
    typical: float  # the median, or the position of the commonest level
    fill: tuple[float, ...]  # the mean after the transform, or each level's share
    hint: str = ""  # the file's unit or description
    has_two_values: bool = False  # a number that is only ever `low` or `high`

    @property
    def accepted(self) -> tuple[float, float]:
        """A value further outside the fitted range than that range is wide gets no prediction."""
        ends = np.array([self.low, self.high])
        forth, back = _SCALES[self.transform]
        low, high = back(forth(ends) + np.ptp(forth(ends)) * np.array([-1, 1])).tolist()
        return max(low, 0.0) if self.low >= 0 else low, high

    @property
    def title(self) -> str:
        return f"{self.name} ({self.hint})" if self.hint else self.name


@dataclass(frozen=True)
class Term:
    name: str
    coef: Any  # a number, or a tuple with one for each class
    mean: float
    formula: tuple[Any, ...]

    def __post_init__(self) -> None:
        object.__setattr__(self, "formula", _as_tuples(self.formula))


def _as_tuples(part: Any) -> Any:
    """JSON has only lists."""
    return tuple(map(_as_tuples, part)) if isinstance(part, list | tuple) else part


@dataclass(frozen=True)
class Baseline:
    """The cumulative hazard at η = 0, linear between round times."""

    times: tuple[float, ...]
    hazard: tuple[float, ...]
    horizon: float
    by_stratum: tuple[tuple[float, ...], ...] = ()  # in place of `hazard`, in the levels' order

    def at(self, time: Any, stratum: Any = 0) -> Any:
        """NaN where the stratum is."""
        time, stratum = np.broadcast_arrays(time, stratum)
        found = np.full(time.shape, np.nan)
        for k, hazard in enumerate(self.by_stratum or (self.hazard,)):
            found[stratum == k] = np.interp(time[stratum == k], self.times, hazard)
        return found[()]


class Prediction(NamedTuple):
    """With grades or classes, each part has a column for each of the outcome's margins."""

    eta: Floats
    value: Floats  # the outcome, its risk (by any horizon), or its rate
    low: Floats  # of the 95% interval; NaN if the model has none
    high: Floats
    eta_sd: Floats

    @property
    def is_known(self) -> Bools:
        return ~np.isnan(self.eta.reshape(len(self.eta), -1)).any(axis=1)


@dataclass(frozen=True, kw_only=True)
class SavedModel:
    outcome: str
    kind: OutcomeKind
    outcome_levels: tuple[str, ...]  # of the column that holds the event
    weight_column: str | None
    patient_column: str | None
    method: str
    strength: float
    parameter: float | None
    n_rows: int
    n_events: int | None
    is_synthetic: bool
    inputs: tuple[Input, ...]
    intercept: float | tuple[float, ...]  # with several, each row gets a vector of predictions
    terms: tuple[Term, ...]
    seen_range: tuple[float, float] | None  # of an outcome that is a number
    margin: float | None  # of its conformal interval
    # Otherwise, η's SD is ‖spread · (its intercept or its stratum's, terms)‖.
    spread: tuple[tuple[float, ...], ...]
    baseline: Baseline | None
    percent_as_fraction: bool
    reading: ColumnChoices  # those of the choices that bear on reading another table
    declared_range: tuple[float, float] | None  # within which predictions are held
    seed: int
    settings: Mapping[str, Any]  # a record for people: no prediction depends on it
    versions: Mapping[str, str]
    outcome_hint: str

    def __post_init__(self) -> None:
        check_family(self.kind.family)
        try:
            is_sound = bool(np.isfinite(self.predict(self.typical_values(), 1).value).all())
        except LookupError, TypeError, ValueError:
            is_sound = False
        if not is_sound or (self.baseline is None) == self.family.has_horizon:
            raise InputError("The model's equation cannot be worked out.")

    @cached_property
    def family(self) -> Family:
        return self.kind.fitted_as

    @cached_property
    def input_named(self) -> dict[str, Input]:
        return {each.name: each for each in self.inputs}

    def typical_values(self) -> dict[str, Floats]:
        return {each.name: np.array([each.typical]) for each in self.inputs}

    def term_values(self, values: Values, n_rows: int, fill: bool = False) -> Floats:
        """(terms, rows). With `fill`, a missing value counts as the fitted patients' average."""

        def leaf(formula: Formula) -> Floats:
            given, x = self.input_named[formula[1]], values[formula[1]]
            position = given.levels.index(formula[2]) if given.levels else 0
            known = x == position if given.levels else getattr(np, given.transform or "positive")(x)
            return np.where(np.isnan(x), given.fill[position] if fill else np.nan, known)

        with np.errstate(all="ignore"):
            columns = [evaluate(term.formula, leaf) for term in self.terms]
        return np.array(columns).reshape(len(self.terms), n_rows)

    def predict(self, values: Values, n_rows: int, fill: bool = False) -> Prediction:
        count, spread = np.size(self.intercept), np.array(self.spread)
        width = count if self.family.has_class_columns else 1
        coef = np.array([term.coef for term in self.terms]).reshape(len(self.terms), width)
        eta, eta_sd = np.full((2, n_rows, count), np.nan)
        step = max(_CHUNK_CELLS // max(coef.size, len(spread) * count, 1), 1)
        marginal = self.family.marginal
        with np.errstate(all="ignore"):
            for start in range(0, n_rows, step):
                rows = slice(start, start + step)
                part = {name: x[rows] for name, x in values.items()}
                terms = self.term_values(part, len(eta[rows]), fill).T
                own = np.add(self.intercept, terms @ coef)
                eta[rows] = marginal(own)
                if self.spread:
                    levels, slopes = np.hsplit(spread, [spread.shape[1] - coef.size])
                    moves = terms @ slopes.reshape(len(spread), *coef.shape)
                    moves = moves + self._own_levels(levels, part)
                    if self.family.has_class_columns:
                        moves = (marginal(own + _NUDGE * moves) - eta[rows]) / _NUDGE
                    eta_sd[rows] = np.linalg.norm(moves, axis=0)
            shape = (n_rows, *np.shape(self.intercept))
            eta, eta_sd = eta.reshape(shape), eta_sd.reshape(shape)
            eta[~np.isfinite(eta)] = np.nan
            margin = _Z * eta_sd if self.margin is None else self.margin
            ends = np.array([eta, eta - margin, eta + margin])
            value, low, high = self.on_outcome_scale(ends, values)
        eta[np.isnan(value)] = np.nan
        return Prediction(eta, value, low, high, eta_sd)

    def _own_levels(self, levels: Floats, values: Values) -> Floats:
        if not (self.baseline and self.kind.strata):
            return levels[:, None]
        return levels[:, np.nan_to_num(values[self.kind.strata]).astype(np.intp), None]

    def link(self, eta: Floats, values: Values = _NO_VALUES, time: Any = None) -> Floats:
        """`values` give any stratum or start, and `time` is in place of the horizon."""
        if self.baseline is None:
            return eta
        stratum = values[self.kind.strata] if self.kind.strata else 0
        start = values[self.kind.start] if self.kind.start else 0.0
        hazard = self.baseline.at(
            start + (self.baseline.horizon if time is None else time), stratum
        )
        if self.kind.start:
            hazard = hazard - self.baseline.at(start, stratum)
        return eta + np.log(np.maximum(hazard, 1e-300))

    def on_outcome_scale(self, eta: Floats, values: Values, time: Any = None) -> Floats:
        value = self.family.on_outcome_scale(self.link(eta, values, time))
        declared = self.declared_range
        return np.clip(value, *declared) if declared else value

    def survival(self, prediction: Prediction, values: Values) -> tuple[Floats, Floats]:
        """For one patient: times, and the share free of the event with its interval (3, times)."""
        assert self.baseline is not None
        times, reach = np.array(self.baseline.times), _Z * prediction.eta_sd
        times = times[times <= times[-1] - (values[self.kind.start] if self.kind.start else 0)]
        eta = prediction.eta + np.array([[0.0], reach, -reach])
        return times, 1 - self.on_outcome_scale(eta, values, times)

    def contributions(self, values: Values) -> dict[tuple[str, ...], Any]:
        """For one patient: how far each predictor, or pair, moves η from the average patient's."""
        moved: dict[tuple[str, ...], Any] = {}
        for term, (value,) in zip(self.terms, self.term_values(values, 1, fill=True), strict=True):
            columns = tuple(sorted(columns_in(term.formula)))
            moved[columns] = moved.get(columns, 0.0) + np.multiply(term.coef, value - term.mean)
        return moved

    @property
    def average_eta(self) -> Floats:
        moved = sum(np.multiply(term.coef, term.mean) for term in self.terms)
        return self.family.marginal(np.add(self.intercept, moved))

    def what_if(self, values: Values, name: str) -> tuple[Floats, Prediction]:
        """One patient's prediction along a predictor's fitted range, with all else held."""
        given = self.input_named[name]
        grid = np.linspace(given.low, given.high, len(given.levels) or 60)
        held = {key: np.repeat(x, grid.size) for key, x in values.items()}
        return grid, self.predict(held | {name: grid}, grid.size, fill=True)
