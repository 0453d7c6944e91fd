"""What ordered grades and unordered classes share. `y` holds each row's place among the levels."""

from abc import abstractmethod
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, Any, ClassVar, Self

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike
from scipy.special import expit, xlogy

from penreg_core.common import Bools, Floats, Ints
from penreg_core.errors import InputError
from penreg_core.outcomes.binomial import SMALLEST_RISK, Binomial
from penreg_core.outcomes.family import Observed
from penreg_core.outcomes.independent_rows import RowByRow
from penreg_core.outcomes.sample_size import SampleSize, for_a_likelihood

if TYPE_CHECKING:
    from penreg_core.outcomes.kind import OutcomeKind

MOST_LEVELS = 30


@dataclass(frozen=True)
class Categories(RowByRow):
    levels: tuple[Any, ...] = ()  # fixed beforehand, since a fold or a resample may lack some

    is_linear, is_risk = False, True
    largest_signal = 50.0
    level_noun: ClassVar[str]
    simulated_levels: ClassVar[tuple[int, ...]]

    @abstractmethod
    def log_chances(self, y: Floats, eta: Floats) -> Floats:
        """Of each row's own level."""

    @abstractmethod
    def margin_names(self) -> list[str]:
        """After the outcome's name."""

    @abstractmethod
    def margin_values(self, y: Floats) -> Floats:
        """(rows, margins): whether each row is a yes in each."""

    @abstractmethod
    def chances(self, risks: Floats) -> Floats:
        """Of each level, from the margins' risks."""

    def for_values(self, y: ArrayLike) -> Self:
        if self.levels:
            return self
        values = _as_labels(y)
        is_ordered = isinstance(values.dtype, pd.CategoricalDtype) and values.cat.ordered
        found = values.cat.categories if is_ordered else np.unique(np.asarray(values.dropna()))
        levels = tuple(each for each in found.tolist() if (values == each).any())
        if not 2 <= len(levels) <= MOST_LEVELS:
            raise InputError(
                f"The outcome has {len(levels):,} values; {self.words.model} regression takes from "
                f"2 to {MOST_LEVELS}."
            )
        return replace(self, levels=levels)

    def for_simulation(self) -> Self:
        return replace(self, levels=self.simulated_levels)

    def recoded(self, y: ArrayLike) -> ArrayLike:
        codes = pd.Index(self.levels).get_indexer(pd.Index(np.asarray(_as_labels(y))))
        if codes.min(initial=0) < 0:
            raise InputError("y has missing values, or values that are not among the levels.")
        return codes

    def checked(self, y: Floats) -> Floats:
        return y

    def events(self, y: Floats) -> None:
        return None

    def balance(self, y: Floats) -> Ints:
        return y.astype(np.intp)

    def counts(self, y: Floats, weights: Floats | None = None) -> np.ndarray:
        return np.bincount(y.astype(np.intp), weights, len(self.levels))

    def rivals(self, y: Floats) -> Bools:
        return np.ones(len(y), dtype=bool)

    def imputation_columns(self, observed: Observed) -> Floats:
        return (observed.y[:, None] == np.unique(observed.y)[1:]).astype(float)

    def _codes(self, observed: Observed) -> Ints:
        if not np.ptp(observed.y):
            raise InputError(f"A training set has only one {self.level_noun} of the outcome.")
        return observed.y.astype(np.intp)

    def deviance(self, observed: Observed, eta: Floats) -> Floats:
        return -2 * self.log_chances(observed.y, eta) @ observed.weights

    def held_out_error(self, observed: Observed, held_out: Ints, eta: Floats) -> Floats:
        own = observed.take(held_out)
        return -2 * np.maximum(self.log_chances(own.y, eta), np.log(SMALLEST_RISK)) @ own.share

    def null_likelihood(self, observed: Observed) -> float:
        shares = self.counts(observed.y, observed.share)
        return float(xlogy(shares, shares).sum())

    def cones(self, y: Floats) -> int:
        return len(y) * len(self.levels)

    def on_outcome_scale(self, link: Floats) -> Floats:
        return expit(link)

    def response(self, eta: Floats) -> Floats:
        return self.chances(expit(self.marginal(eta)))

    def margins(self, observed: Observed) -> dict[str, Observed]:
        each = zip(self.margin_names(), self.margin_values(observed.y).T, strict=True)
        return {name: replace(observed, family=Binomial(), y=y.copy()) for name, y in each}

    def observed_mean(self, observed: Observed, horizon: float | None) -> float:
        return float(observed.share @ self.margin_values(observed.y).mean(axis=1))

    def at_horizon(self, observed: Observed, horizon: float | None) -> tuple[Floats, Floats]:
        return self.margin_values(observed.y), observed.weights

    def sample_size(
        self, observed: Observed, n_terms: int, r_squared: float, horizon: float | None
    ) -> SampleSize:
        size = for_a_likelihood(n_terms, r_squared, self.null_likelihood(observed))
        note = (
            "They were derived for a yes or no, and are applied here to the model as a whole: a "
            f"rare {self.level_noun} needs more patients than that."
        )
        return size._replace(note=note)

    def target(self, outcome: str, kind: OutcomeKind) -> str:
        return f"the {self.level_noun} of {outcome}"

    def quantity(self, outcome: str, horizon: float | None) -> str:
        return "risk"

    def predicted(self, outcome: str, kind: OutcomeKind, unit: str, horizon: float | None) -> str:
        return f"chance of each {self.level_noun} of {outcome}"


def _as_labels(y: ArrayLike) -> pd.Series:
    if isinstance(y, pd.Series | pd.Categorical):
        return pd.Series(y)
    values = np.asarray(y)
    if values.ndim != 1 and values.shape[1:] != (1,):
        raise InputError(f"y needs one value a row; its shape is {values.shape}.")
    return pd.Series(values.ravel())
