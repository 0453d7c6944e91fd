"""What the user has said about the outcome's columns."""

from dataclasses import dataclass

from penreg_core.outcomes.catalogue import FAMILIES, check_family, variant
from penreg_core.outcomes.family import Family


@dataclass(frozen=True)
class OutcomeKind:
    """In a field that names a column, "" says that there is none."""

    family: str | None = None
    event: str | tuple[str, ...] | None = None  # the values of the outcome, or of `status`
    status: str | None = None  # the column that says whether the event happened
    exposure: str | None = None  # the column of time at risk
    ties: str = "efron"
    censored: tuple[str, ...] = ()  # values of `status` after which the event could still come
    competing: tuple[str, ...] = ()  # and those that rule it out
    other_time: str | None = None  # the column with the times that the outcome lacks
    start: str | None = None  # the column of times at which rows enter
    unit: str | None = None  # of the time
    trials: str | None = None  # the outcome counts events, out of this column
    counts_non_events: bool = False  # or else that column counts the patients without an event
    levels: tuple[str, ...] = ()  # the grades from lowest to highest, or the classes
    reference: str | None = None  # the class that the others are set against
    at_least: str | None = None  # the event is a value of this or more
    strata: str | None = None  # the column by whose values the baseline hazard differs
    competing_in: str | None = None  # a column of its own that holds the `competing` values

    @property
    def events(self) -> tuple[str, ...]:
        return (self.event,) if isinstance(self.event, str) else tuple(self.event or ())

    @property
    def fitted_as(self) -> Family:
        family = check_family(self.family).for_kind(self)
        return variant(family, bool(self.start), self.has_competing)

    @property
    def has_competing(self) -> bool:
        return bool(self.competing)

    @property
    def competing_name(self) -> str:
        return f"{self.competing_in or self.status} = {' or '.join(self.competing)}"

    def takes(self, part: str) -> bool:
        """Whether the family, if there is one yet, makes use of this field."""
        return self.family in FAMILIES and part in FAMILIES[self.family].parts

    def may_take(self, part: str) -> bool:
        return self.family is None or self.takes(part)

    @property
    def is_timed(self) -> bool:
        """Whether the outcome's column holds times, and `status` the events."""
        return self.takes("status")

    @property
    def is_yes_or_no(self) -> bool:
        """Whether the outcome's own column holds the events."""
        return self.takes("event") and not self.is_timed

    @property
    def companions(self) -> tuple[str, ...]:
        """The other columns that are part of the outcome."""
        every = ("status", "other_time", "start", "strata", "competing_in", "exposure", "trials")
        parts = filter(self.takes, every)
        return tuple(filter(None, (getattr(self, part) for part in parts)))

    def event_column(self, outcome: str) -> str | None:
        return self.status if self.is_timed else outcome

    def event_name(self, outcome: str) -> str:
        if self.at_least is not None and self.takes("at_least"):
            return f"{outcome} ≥ {self.at_least}"
        if not self.events:
            return outcome
        return f"{self.event_column(outcome)} = {' or '.join(self.events)}"
