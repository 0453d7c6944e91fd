"""All that the rest of PenReg needs to know of a kind of outcome.

η is the linear predictor, without any offset. It has a row for each fit and a column for each row
of data, and a third axis if there are several intercepts. A *link* is η made comparable between
fits: the outcome, the log odds, the log rate, or the log cumulative hazard at a horizon.
"""

from abc import ABC, abstractmethod
from annotationlib import Format, get_annotations
from collections.abc import Callable, Collection
from dataclasses import dataclass, fields, replace
from typing import TYPE_CHECKING, Any, ClassVar, NamedTuple, Self

import numpy as np
from numpy.typing import ArrayLike

from penreg_core.common import Bools, Floats, Ints
from penreg_core.errors import InputError
from penreg_core.solvers.newton.likelihoods import Likelihood

if TYPE_CHECKING:
    from penreg_core.outcomes.kind import OutcomeKind
    from penreg_core.outcomes.measures import Measure
    from penreg_core.outcomes.one_predictor import Derivatives
    from penreg_core.outcomes.sample_size import SampleSize

INTERCEPT = "(intercept)"
Noise = Callable[[int], Floats]  # draws that many errors


@dataclass(frozen=True)
class Observed:
    """The outcome's side of some rows."""

    family: Family
    y: Floats
    weights: Floats
    offset: Floats
    patients: Ints | None = None  # a label for each row, if some patient has several

    def take(self, rows: Ints) -> Observed:
        patients = None if self.patients is None else self.patients[rows]
        return Observed(self.family, self.y[rows], self.weights[rows], self.offset[rows], patients)

    def weighted(self, weights: Floats) -> Observed:
        return replace(self, weights=weights)

    @property
    def share(self) -> Floats:
        return self.weights / self.weights.sum()

    def copies_drawn(self, generator: np.random.Generator) -> Ints:
        """How often each row comes in a resample of the patients."""
        labels = np.arange(len(self.y)) if self.patients is None else self.patients
        if self.patients is not None:
            labels = np.unique(labels, return_inverse=True)[1]
        count = int(labels.max()) + 1
        return np.bincount(generator.integers(count, size=count), minlength=count)[labels]


class ErrorNames(NamedTuple):
    """What the loss on unseen rows is called."""

    full: str
    short: str
    column: str
    in_sample: str
    shown: str  # after `Family.shown_error`
    shown_column: str
    shown_key: str


DEVIANCE = ErrorNames(
    "deviance", "deviance", "Deviance", "Mean deviance", "deviance", "CV deviance", "cv_deviance"
)


class Words(NamedTuple):
    label: str  # in a list of choices
    noun: str  # "The outcome is …"
    model: str  # "… regression"
    full_model: str  # the same, in a manuscript
    scale: str  # what η is
    ratio: str  # what exp(coefficient) is, if anything
    loss: str
    loss_formula: str  # LaTeX
    prediction: str  # as a function of η, with {hazard} for the baseline's
    javascript: str  # the same, of `eta` and `hazard`
    error: ErrorNames


@dataclass(frozen=True)
class Family(ABC):
    """A subclass with a `name` must supply every part below that has no default."""

    name: ClassVar[str]
    words: ClassVar[Words]
    parts: ClassVar[tuple[str, ...]]  # the fields of `OutcomeKind` that it uses
    y_names: ClassVar[tuple[str, ...]]  # of y's columns; with one, y is a vector
    is_linear: ClassVar[bool]  # η is the outcome itself, fitted by least squares
    is_risk: ClassVar[bool]  # predictions are chances of an event
    has_intercept: ClassVar[bool]
    measures: ClassVar[tuple[Measure, ...]]  # of performance, the main one first
    scores: ClassVar[tuple[Measure, ...]]  # those that Fit and Compare show
    largest_signal: ClassVar[float]  # the SD of η beyond which a simulation overflows
    smallest_mean: ClassVar[float] = -np.inf
    has_natural_zero: ClassVar[bool] = True  # so that a share of the error means something
    may_be_overdispersed: ClassVar[bool] = False
    has_group_peers: ClassVar[bool] = False  # grpreg and gglasso fit it with the same λ
    has_glmnet_peer: ClassVar[bool] = True
    has_class_columns: ClassVar[bool] = False  # every term has a coefficient for each class
    has_horizon: ClassVar[bool] = False
    has_sandwich: ClassVar[bool] = False  # its loss is no likelihood, so see `influence`
    proportional: ClassVar[str] = ""  # "hazards" or "odds", if that assumption is checked
    why_no_curves: ClassVar[str] = ""  # if predictions cannot be set against observed risks

    def __init_subclass__(cls) -> None:
        wanted = get_annotations(Family, format=Format.FORWARDREF)
        lacking = [
            name
            for name in {*wanted, *Family.__abstractmethods__}
            if not hasattr(cls, name) or getattr(getattr(cls, name), "__isabstractmethod__", False)
        ]
        if "name" in vars(cls) and lacking:
            raise TypeError(f"The outcome {cls.name!r} lacks: {', '.join(sorted(lacking))}.")

    # What the outcome's values are.

    def for_values(self, y: ArrayLike) -> Self:
        """With whatever it has to know of a caller's labels."""
        return self

    def for_kind(self, kind: OutcomeKind) -> Self:
        own = (each.name for each in fields(self) if each.init)
        return replace(self, **{name: getattr(kind, name) for name in own})

    def for_simulation(self) -> Self:
        return self

    def with_strata(self, y: Floats, strata: Ints) -> Floats:
        raise InputError("Strata are for Cox regression only.")

    def has_stretches(self, y: Floats) -> bool:
        """Whether a patient's rows are parts of one follow-up, and so count once together."""
        return False

    def recoded(self, y: ArrayLike) -> ArrayLike:
        """A caller's labels as numbers."""
        return y

    @abstractmethod
    def checked(self, y: Floats) -> Floats:
        """As it is fitted. Raises unless `y` is an outcome of this kind."""

    @abstractmethod
    def events(self, y: Floats) -> Bools | None:
        """Which rows had the event."""

    def balance(self, y: Floats) -> np.ndarray | None:
        """A label for each row. Folds share each out evenly."""
        return self.events(y)

    def total_events(self, y: Floats) -> int | None:
        return None if (events := self.events(y)) is None else int(events.sum())

    def scarce(self, y: Floats) -> dict[str, int]:
        """By name, each kind of row of which a model needs enough."""
        return {} if (events := self.events(y)) is None else {"event": int(events.sum())}

    def effective_rows(self, y: Floats) -> int:
        """What limits the number of terms."""
        return min(self.scarce(y).values()) if self.is_risk else len(y)

    def intercept_names(self, y: Floats) -> list[str]:
        return [INTERCEPT] if self.has_intercept else []

    def term_names(self, names: tuple[str, ...]) -> tuple[str, ...]:
        """Of the coefficients that are `reported`."""
        return names

    def reported(self, values: Floats) -> Floats:
        """Coefficients or intercepts as users see them. Any classes are along the last axis."""
        return values

    def against_reference(self, values: Floats) -> Floats:
        """The same, but keeping the reference class's zeros."""
        return values

    @abstractmethod
    def informative_rows(self, y: Floats) -> int:
        """The sample size of BIC, and of degrees of freedom."""

    @abstractmethod
    def rivals(self, y: Floats) -> Bools:
        """The rows from which a term must set the events apart to separate the outcome."""

    @abstractmethod
    def imputation_columns(self, observed: Observed) -> Floats:
        """The outcome, as columns that help to impute a training row's predictors."""

    def remark(self, name: str, words: Collection[str], y: Floats) -> str | None:
        """On a column that is legal as this outcome, but may not be one. `words` are its name's."""
        return None

    # The loss.

    @abstractmethod
    def likelihood(self, observed: Observed, copies: int) -> Likelihood:
        """The weights sum to one, and the rows may be several imputed copies, stacked."""

    @abstractmethod
    def deviance(self, observed: Observed, eta: Floats) -> Floats:
        """Summed over the rows."""

    @abstractmethod
    def rows_to_predict(self, held_out: Ints) -> Ints | slice: ...

    @abstractmethod
    def held_out_error(self, observed: Observed, held_out: Ints, eta: Floats) -> Floats:
        """The mean over the held-out rows, given η at `rows_to_predict`."""

    def shown_error(self, error: Any) -> Any:
        """That error, on the scale that users are shown."""
        return error

    @abstractmethod
    def in_cvxpy(self, observed: Observed, eta: Any) -> Any:
        """The loss, written independently of our likelihoods."""

    @abstractmethod
    def cones(self, y: Floats) -> int:
        """How many exponential cones that takes."""

    @abstractmethod
    def null_intercepts(self, observed: Observed, weights: Floats) -> Floats:
        """For regressions on one predictor, each with its row of `weights`."""

    @abstractmethod
    def derivatives(
        self, observed: Observed, weights: Floats, x: Floats, slope: Floats, intercept: Floats
    ) -> Derivatives:
        """Of those regressions."""

    def influence(self, observed: Observed, columns: Floats, eta: Floats) -> Floats:
        """(columns, rows): each row's part of the score, if the outcome `has_sandwich`."""
        raise NotImplementedError

    # Predictions.

    def marginal(self, eta: Floats) -> Floats:
        """A row's several η, as the log odds of its `margins`."""
        return eta

    def margins(self, observed: Observed) -> dict[str, Observed]:
        """If predictions are vectors, the yes or no that each of their parts is about."""
        return {}

    def links(
        self, observed: Observed, eta: Floats, training: Ints, horizon: float | None
    ) -> Floats:
        """For all these rows, from one fit to those in `training`."""
        return self.marginal(eta)

    @abstractmethod
    def response(self, eta: Floats) -> Floats:
        """What `Path.predict` gives."""

    @abstractmethod
    def on_outcome_scale(self, link: Floats) -> Floats: ...

    def horizon(self, y: Floats, given: float | None) -> float | None:
        """The time by which risks are stated, checked against the follow-up."""
        if given is not None:
            raise InputError("A horizon is for a time to an event only.")
        return None

    def cumulative_hazard(self, observed: Observed, eta: Floats, at: Floats) -> Floats:
        """For a patient whose η is zero, a row for each stratum, if it `has_horizon`."""
        raise NotImplementedError

    @abstractmethod
    def observed_mean(self, observed: Observed, horizon: float | None) -> float:
        """What the mean prediction for these rows should be."""

    @abstractmethod
    def until(self, observed: Observed, horizon: float | None) -> Observed:
        """What was known of these rows at the horizon."""

    @abstractmethod
    def at_horizon(self, observed: Observed, horizon: float | None) -> tuple[Floats, Floats]:
        """Each row's value for its prediction to be set against, and its weight."""

    @abstractmethod
    def sample_size(
        self, observed: Observed, n_terms: int, r_squared: float, horizon: float | None
    ) -> SampleSize: ...

    @abstractmethod
    def simulate(self, generator: np.random.Generator, eta: Floats, noise: Noise) -> Floats:
        """Outcomes for one η a row."""

    def as_simulated(self, coef: Floats) -> Floats:
        """A fit's coefficients, as estimates of those behind a simulation's η."""
        return coef

    # Words. `outcome` is the name of its column.

    def scale_of(self, outcome: str) -> str:
        return outcome if self.is_linear else self.words.scale

    @abstractmethod
    def target(self, outcome: str, kind: OutcomeKind) -> str:
        """After "predicting"."""

    def affected(self, outcome: str, kind: OutcomeKind) -> str:
        """After "the odds of"."""
        return kind.event_name(outcome)

    def assumption(self, kind: OutcomeKind) -> str:
        """What a prediction takes for granted, where that needs saying."""
        return ""

    @abstractmethod
    def quantity(self, outcome: str, horizon: float | None) -> str:
        """What is predicted, in brief."""

    @abstractmethod
    def predicted(self, outcome: str, kind: OutcomeKind, unit: str, horizon: float | None) -> str:
        """The same in full. `unit` is empty, or in brackets after a space."""

    @abstractmethod
    def headline(self, outcome: str, kind: OutcomeKind, tally: str) -> str | None:
        """Which model was fitted, where that needs saying. `tally` counts the events."""

    @abstractmethod
    def details(self, outcome: str, kind: OutcomeKind) -> list[str]:
        """Clauses for a manuscript's methods."""

    def loss_note(self) -> str:
        """What the loss's formula leaves out."""
        return ""

    def glmnet_options(self) -> str:
        return ""

    def scikit_learn(self, l1_ratio: float, strength: float, n_rows: int) -> str | None:
        """The estimator there that gives the same elastic net, if there is one."""
        return None
