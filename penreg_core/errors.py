"""Errors whose message is written for the user and is safe to show."""


class PenRegError(ValueError):
    """Base of every error that a page or the command line shows as it stands."""

    def __init__(self, message: str, flag: str = "") -> None:
        super().__init__(message)
        self.flag = flag  # the remedy on the command line, which pages do not show


class InputError(PenRegError):
    """The data or settings cannot be analysed; the message names the cause."""


class AccuracyError(PenRegError):
    """A fit missed the optimality tolerance and is refused."""

    strength = 0.0  # the largest λ that failed


class EndOfPath(AccuracyError):
    """A concave penalty's path has no finite fit from this λ down."""


class SeparationError(InputError):
    """Terms without a penalty predict some outcomes perfectly, so no finite estimate exists."""


class TooManyFailures(InputError):
    """So many replicates could not be fitted that the rest would mislead."""
