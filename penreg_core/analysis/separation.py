"""Whether an outcome has enough events, and whether predictors foretell it perfectly."""

from dataclasses import replace

import numpy as np

from penreg_core.errors import InputError
from penreg_core.penalties.unpenalised import LeastSquares
from penreg_core.problems.dataset import Dataset
from penreg_core.problems.standardise import Standardised
from penreg_core.tables.design.build import Design
from penreg_core.tables.questions import count_of

FEWEST_TO_TUNE, FEWEST_TO_COMPARE = 5, 10
SEPARATION = "Separation"  # how that reason begins


def check_events(design: Design, fewest: int = FEWEST_TO_TUNE) -> None:
    for noun, count in design.family.scarce(design.y).items():
        if count < fewest:
            purpose = (
                "tuning or validation" if count < FEWEST_TO_TUNE else "a comparison of methods"
            )
            merge = " Merge that class with another." if design.family.has_class_columns else ""
            raise InputError(
                f"{count_of(count, noun)} in {design.n_rows:,} rows cannot support {purpose}: "
                f"at least {fewest} are needed, and a trustworthy model needs many more.{merge}"
            )


def why_no_plain_fit(whole: Standardised) -> str | None:
    """Why a yes/no, count or survival outcome has no unpenalised model; None if it has one."""
    if whole.is_quadratic or LeastSquares.exists(whole):
        return None
    ratio = whole.data.family.words.ratio
    culprits = _separating_terms(whole.data)
    if not culprits and not whole.has_full_rank():
        return (
            f"The terms are too many, or exactly dependent, so there are no unpenalised {ratio}s."
        )
    named = ", ".join(culprits[:5]) + (f" and {len(culprits) - 5:,} more" if culprits[5:] else "")
    return (
        f"{SEPARATION}: {named or 'a combination of the predictors'} can foretell the outcome "
        f"perfectly in some or all rows. An unpenalised {ratio} would be infinite or "
        f"zero, so none is "
        "given. Penalised ones are finite, but their size there depends on λ more than on the data."
    )


def _separating_terms(data: Dataset) -> list[str]:
    if margins := data.family.margins(data.observed):
        each = (
            replace(data, y=own.y, family=own.family) for own in margins.values() if np.ptp(own.y)
        )
        return list(dict.fromkeys(name for own in each for name in _separating_terms(own)))
    events = data.family.events(data.y)
    assert events is not None
    among_events = data.X[events]
    others = data.X[data.family.rivals(data.y)]
    gap = np.maximum(
        among_events.min(axis=0) - others.max(axis=0), others.min(axis=0) - among_events.max(axis=0)
    )
    found = np.flatnonzero((gap >= 0) & (np.ptp(data.X, axis=0) > 0))
    return [data.names[j] for j in sorted(found, key=lambda j: gap[j] == 0)]  # complete ones first
