"""Everything that a report holds."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial
from typing import Any, NamedTuple

from penreg_core.analysis.assumptions import Hazards, Odds, check_or_why_not
from penreg_core.analysis.chosen_model import Analysis
from penreg_core.analysis.equation_building import finish
from penreg_core.analysis.external import (
    External,
    Subgroup,
    by_subgroup,
    validate_externally,
)
from penreg_core.analysis.fits import Model, run_collinearity, run_comparison, run_fit
from penreg_core.analysis.inference import TESTS, PlainModel, SplitTests
from penreg_core.analysis.overlap import check_unseen
from penreg_core.analysis.plan import Plan
from penreg_core.analysis.sources import Source
from penreg_core.common import Progress, no_progress, portion
from penreg_core.errors import InputError
from penreg_core.evaluation.collinearity import Collinearity
from penreg_core.evaluation.validation import DEFAULT_REPLICATES, Validation
from penreg_core.inference.screening import Screening
from penreg_core.inference.selective import Selective
from penreg_core.resampling.comparison import Comparison
from penreg_core.saved.model import SavedModel
from penreg_core.solvers.threads import one_thread
from penreg_core.tables.meaning.inquiry import column_of


class Subgroups(NamedTuple):
    column: str
    groups: list[Subgroup]


@dataclass(frozen=True)
class Findings:
    plan: Plan
    analysis: Analysis
    model: SavedModel
    collinearity: Collinearity
    along_path: Model  # the model's penalty along a grid of λ, even if its own λ was given
    comparison: Comparison | None = None
    validation: Validation | None = None
    subgroups: Subgroups | None = None
    external: External | None = None
    screening: Screening | None = None
    plain: PlainModel | None = None
    selective: Selective | None = None
    splitting: SplitTests | None = None
    assumption: Hazards | Odds | str | None = None  # or why it could not be checked
    omissions: tuple[str, ...] = ()  # what was asked for but could not be done, and why


def subgroups_of(analysis: Analysis, validation: Validation, name: str) -> Subgroups:
    table, settings = analysis.source.table, analysis.settings
    column = column_of(table, settings.columns, table.with_durations(settings.columns).find(name))
    return Subgroups(
        column.name,
        by_subgroup(validation.held_out, column, analysis.design.rows, settings.plan.seed),
    )


def external_of(analysis: Analysis, model: SavedModel, other: Source) -> External:
    check_unseen(analysis.source.table, analysis.design.rows, other.table)
    return replace(validate_externally(model, other.table), name=other.title)


def gather(
    analysis: Analysis,
    compare: bool = True,
    validate: int = DEFAULT_REPLICATES,
    subgroup: str | None = None,
    external: Source | None = None,
    progress: Progress = no_progress,
) -> Findings:
    """`validate` is the number of resamples, 0 for none."""
    reading = analysis.source.options
    plan = Plan(analysis.settings, reading, compare, bool(validate), validate, subgroup)
    return carry_out(plan, analysis, external, progress)


def carry_out(
    plan: Plan,
    analysis: Analysis,
    external: Source | None = None,
    progress: Progress = no_progress,
    finished: Callable[[str], Any] = lambda _: None,
) -> Findings:
    """`finished` gives the result of any step of this plan that has been run already."""
    design, settings, along_path = analysis.design, analysis.settings, analysis.model
    if settings != plan.settings:
        raise InputError("The analysis was made with other settings than the plan's.")
    if plan.subgroup and not plan.validate:
        raise InputError("Performance by subgroup needs the validation.")
    omissions = []

    def attempt[Result](failure: str, work: Callable[[], Result]) -> Result | None:
        try:
            return work()
        except InputError as error:
            omissions.append(f"{failure} {error}")
            return None

    comparison = validation = groups = outside = None
    with one_thread():
        if along_path.cv.lambdas.size < 5 and along_path.strength:
            automatic = replace(settings, penalties=(along_path.penalty,), lambdas=None)
            along_path = run_fit(design, automatic).model(along_path.penalty.name, settings.rule)
        model, collinearity = (
            finish(analysis, portion(progress, 0.0, 0.1)),
            run_collinearity(design),
        )
        if external:
            outside = attempt(
                "There is no external validation.",
                partial(external_of, analysis, model, external),
            )
        if plan.compare:
            share = portion(progress, 0.1, 0.5)
            comparison = attempt(
                "The methods were not compared.",
                lambda: (finished("compare") or run_comparison(design, settings, share))[0],
            )
        if plan.validate:
            validation = finished("validation") or attempt(
                "The model was not validated.",
                partial(analysis.validate, plan.replicates, portion(progress, 0.5, 0.95)),
            )
        if plan.subgroup and validation:
            groups = attempt(
                "There are no subgroups.",
                partial(subgroups_of, analysis, validation, plan.subgroup),
            )
        share = portion(progress, 0.95, 1.0)
        tests: dict[str, Any] = {
            step: finished(step)
            or attempt("One test is missing.", partial(run, design, plan, share))
            for step, run in TESTS.items()
            if getattr(plan.inferences, step)
        }
        if design.family.proportional:
            tests["assumption"] = check_or_why_not(analysis.fits, analysis.model)
    found = (analysis, model, collinearity, along_path, comparison, validation, groups, outside)
    return Findings(plan, *found, **tests, omissions=tuple(omissions))
