"""Everything that a report holds."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial
from typing import NamedTuple

from penreg_core.analysis.chosen_model import Analysis
from penreg_core.analysis.equation_building import finish
from penreg_core.analysis.external import (
    External,
    Subgroup,
    by_subgroup,
    validate_externally,
)
from penreg_core.analysis.fits import Model, run_collinearity, run_comparison, run_fit
from penreg_core.analysis.inference import PlainModel, SplitTests
from penreg_core.analysis.overlap import check_unseen
from penreg_core.analysis.sources import Source
from penreg_core.common import Progress, no_progress, portion
from penreg_core.diagnostics.collinearity import Collinearity
from penreg_core.diagnostics.screening import Screening
from penreg_core.diagnostics.selective import Selective
from penreg_core.diagnostics.validation import DEFAULT_REPLICATES, Validation
from penreg_core.errors import InputError
from penreg_core.saved.model import SavedModel
from penreg_core.selection.comparison import Comparison
from penreg_core.solvers.threads import one_thread
from penreg_core.tables.meaning.inquiry import column_of


class Subgroups(NamedTuple):
    column: str
    groups: list[Subgroup]


@dataclass(frozen=True)
class Findings:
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
    compare: bool | Comparison = True,
    validate: int | Validation = DEFAULT_REPLICATES,
    subgroup: str | None = None,
    external: Source | None = None,
    progress: Progress = no_progress,
) -> Findings:
    """`validate` is the number of resamples, 0 for none. A finished result may stand for either."""
    design, settings, along_path = analysis.design, analysis.settings, analysis.model
    if subgroup and not validate:
        raise InputError("Performance by subgroup needs the validation.")
    omissions = []

    def attempt[Result](failure: str, work: Callable[[], Result]) -> Result | None:
        try:
            return work()
        except InputError as error:
            omissions.append(f"{failure} {error}")
            return None

    comparison = None if isinstance(compare, bool) else compare
    validation = None if isinstance(validate, int) else validate
    groups = outside = None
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
        if compare is True:
            comparison = attempt(
                "The methods were not compared.",
                lambda: run_comparison(design, settings, portion(progress, 0.1, 0.5))[0],
            )
        if isinstance(validate, int) and validate:
            validation = attempt(
                "The model was not validated.",
                partial(analysis.validate, validate, portion(progress, 0.5, 1.0)),
            )
        if subgroup and validation:
            groups = attempt(
                "There are no subgroups.", partial(subgroups_of, analysis, validation, subgroup)
            )
    return Findings(
        analysis,
        model,
        collinearity,
        along_path,
        comparison,
        validation,
        groups,
        outside,
        omissions=tuple(omissions),
    )
