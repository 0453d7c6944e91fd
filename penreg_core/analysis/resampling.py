"""The paper's stroke analysis, for any data: several methods bootstrapped on several outcomes."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import astuple, dataclass, replace

from penreg_core.analysis.fits import Fits, run_fit
from penreg_core.analysis.plan import Plan
from penreg_core.analysis.separation import check_events
from penreg_core.common import Progress, no_progress, portion
from penreg_core.errors import InputError, PenRegError
from penreg_core.outcomes.kind import OutcomeKind
from penreg_core.resampling.bootstrap import Bootstrap, bootstrap
from penreg_core.tables.choices import ColumnChoices
from penreg_core.tables.design.build import Design, build_design
from penreg_core.tables.meaning.roles import outcome_kind
from penreg_core.tables.questions import Unanswered
from penreg_core.tables.table import Table


@dataclass(frozen=True)
class Resampled:
    fits: Fits  # to all the rows
    bootstrap: Bootstrap


@dataclass(frozen=True)
class ByOutcome:
    outcomes: tuple[Resampled, ...]  # those begun so far
    fraction: float


def choices_for_each(
    table: Table, choices: ColumnChoices, others: Sequence[str]
) -> list[ColumnChoices]:
    """Every outcome gets the same predictors: no outcome, or part of one, predicts another."""
    each = [choices] + [
        replace(choices, outcome=name, kind=OutcomeKind())
        for name in dict.fromkeys(others)
        if name != choices.outcome
    ]
    parts = [name for one in each for name in (one.outcome, *outcome_kind(table, one).companions)]
    return [replace(one, other_outcomes=(*choices.other_outcomes, *parts)) for one in each]


def run_bootstrap(
    table: Table, plan: Plan, progress: Progress = no_progress
) -> Iterator[ByOutcome]:
    """Yields the results so far. Every outcome is checked first, so that a fault shows at once."""
    settings, others, replicates = plan.settings, *astuple(plan.bootstrap)
    designs = [_design(table, each) for each in choices_for_each(table, settings.columns, others)]
    for design in designs:
        with _naming(design):
            check_events(design)
    finished: list[Resampled] = []
    for number, design in enumerate(designs):
        start = number / len(designs)
        with _naming(design):
            fits = run_fit(design, settings, portion(progress, start, start + 0.01 / len(designs)))
            procedures = list(map(settings.procedure, fits.penalties))
            for so_far in bootstrap(fits.splits.data, procedures, replicates):
                share = (so_far.replicates + len(so_far.failures)) / replicates
                latest = Resampled(fits, so_far)
                yield ByOutcome((*finished, latest), (number + share) / len(designs))
        finished.append(latest)


def _design(table: Table, choices: ColumnChoices) -> Design:
    try:
        return build_design(table, choices)
    except Unanswered as error:
        raise InputError(
            f"Outcome '{choices.outcome}': {error} Make it the main outcome to answer that."
        ) from None


@contextmanager
def _naming(design: Design) -> Iterator[None]:
    try:
        yield
    except PenRegError as error:
        raise InputError(f"Outcome '{design.outcome}': {error}") from None
