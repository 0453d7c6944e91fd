"""What the user has said about the outcome's columns."""

from dataclasses import dataclass, replace

from penreg_core.outcomes.catalogue import FAMILIES, check_family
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

    @property
    def events(self) -> tuple[str, ...]:
        return (self.event,) if isinstance(self.event, str) else tuple(self.event or ())

    @property
    def fitted_as(self) -> Family:
        family = check_family(self.family)
        return replace(family, **{name: getattr(self, name) for name in vars(family)})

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
        parts = filter(self.takes, ("status", "other_time", "start", "exposure", "trials"))
        return tuple(filter(None, (getattr(self, part) for part in parts)))

    def event_column(self, outcome: str) -> str | None:
        return self.status if self.is_timed else outcome

    def event_name(self, outcome: str) -> str:
        if not self.events:
            return outcome
        return f"{self.event_column(outcome)} = {' or '.join(self.events)}"
