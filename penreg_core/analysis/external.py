"""A finished model tested on other patients, and any tested predictions split by subgroup."""

from dataclasses import dataclass, replace
from functools import partial

import numpy as np

from penreg_core.analysis.new_rows import Scored, score, with_made_columns
from penreg_core.common import Ints
from penreg_core.errors import InputError
from penreg_core.evaluation.curves import groups_by
from penreg_core.evaluation.performance import Estimate, Tested
from penreg_core.outcomes.family import Observed
from penreg_core.outcomes.survival import Times, check_horizon
from penreg_core.resampling.draws import MIN_PATIENTS
from penreg_core.saved.model import SavedModel
from penreg_core.tables.column import Column
from penreg_core.tables.design.build import patient_labels, patient_rows
from penreg_core.tables.design.stretches import follow_up_patients
from penreg_core.tables.levels import match_levels
from penreg_core.tables.meaning.names import SITES
from penreg_core.tables.meaning.outcome_values import (
    as_status,
    not_negative,
    outcome_values,
    whole_numbers,
)
from penreg_core.tables.meaning.rows import later_rows
from penreg_core.tables.meaning.suggestions import suggest_role
from penreg_core.tables.questions import quote_some
from penreg_core.tables.table import Table

MOST_SUBGROUPS = 60
_MOST_NUMBERED_GROUPS = 10
_SITE_WORDS = SITES | {"country", "region", "ward"}


@dataclass(frozen=True)
class External:
    scored: Scored
    rows: Ints  # those that were scored and have an outcome
    tested: Tested
    estimates: dict[str, Estimate]
    weight_column: str | None
    name: str = ""  # of the file


def validate_externally(model: SavedModel, table: Table) -> External:
    """The model is applied as it stands. Gaps are filled in if they were when it was fitted."""
    kind, choices, table = model.kind, model.reading, with_made_columns(model, table)
    outcome = outcome_values(model.outcome, kind, partial(_outcome_column, model, table))
    y, exposure, trials = outcome
    scored = score(model, table, fill=choices.missing != "drop", keep_far=True)
    if empty := [name for name, x in scored.values.items() if np.isnan(x).all()]:
        raise InputError(
            f"No value of {quote_some(empty)} can be used. {' '.join(scored.notes[:1])}"
        )
    weight_column, patient_column = (
        name and table.match(name) for name in (model.weight_column, model.patient_column)
    )
    weights = (
        not_negative(table.column(weight_column), "weight the rows")
        if weight_column
        else np.ones(len(y))
    )
    exposure = np.ones(len(y)) if exposure is None else exposure
    is_known = scored.prediction.is_known & ~np.isnan(y.reshape(len(y), -1).sum(axis=1))
    is_used = is_known & (exposure > 0) & (weights > 0)
    count_column = choices.count and table.match(choices.count)
    counts = whole_numbers(table.column(count_column)) if count_column else None
    for sizes in (counts, trials):
        is_used &= sizes is None or sizes > 0
    if kind.is_timed:
        is_used &= y[:, 0] >= 0
        if kind.start:
            is_used &= Times.of(y).entry < y[:, 0]
        elif patient_column and (repeats := later_rows(table.column(patient_column))).any():
            if not choices.said(model.patient_column or "", "first-row"):
                raise InputError(
                    f"'{patient_column}' repeats, but a Cox model needs one row for each patient."
                )
            is_used &= ~repeats
    rows, y = patient_rows(outcome, counts, is_used)
    if rows.size < MIN_PATIENTS or not np.ptp(y, axis=0).any():
        raise InputError(
            f"Only {rows.size:,} of {table.n_rows:,} rows have an outcome and can be scored; "
            f"validation needs {MIN_PATIENTS} with differing outcomes. {' '.join(scored.notes[:2])}"
        )
    horizon = model.baseline.horizon if model.baseline else None
    if model.baseline and horizon is not None:
        longest = model.baseline.times[-1]
        if y[:, 0].max() > 8 * longest:
            raise InputError(
                f"'{model.outcome}' reaches {y[:, 0].max():,.4g} here, but {longest:,.4g} in the "
                "model's own data. It may be in another unit."
            )
        if not kind.start:
            check_horizon(y, horizon)
    patients = patient_labels(table.column(patient_column), rows, []) if patient_column else None
    if kind.is_timed:
        patients = follow_up_patients(
            y, patients, bool(patient_column), table.row_numbers[rows], []
        )
    observed = Observed(kind.fitted_as, y, weights[rows], np.log(exposure[rows]), patients)
    eta = scored.prediction.eta  # without curves, only the hazards are judged
    link = eta if model.family.why_no_curves else model.link(eta, scored.values)
    tested = Tested(observed, horizon, link[None, rows]).with_parts_measured()
    return External(scored, rows, tested, tested.estimates(model.seed), weight_column)


def _outcome_column(model: SavedModel, table: Table, name: str) -> Column:
    """Read as the model's own was. The event's column gets the model's names for its levels."""
    choices = model.reading
    column = table.column(table.find(name), choices.answers.get(name, ()), choices.correction(name))
    column = as_status(column) if name == model.kind.status else column
    for question in column.questions:
        if question.answer is None:
            raise InputError(f"{question.text} Correct or empty those cells in the file.")
    if not model.outcome_levels or name != model.kind.event_column(model.outcome):
        return column
    # Any other value would count as "no event", so each must be one that the model has seen.
    codes, spellings = column.categories
    position = match_levels(spellings, model.outcome_levels)
    if strangers := [spellings[k] for k in np.flatnonzero(np.isnan(position)).tolist()]:
        raise InputError(
            f"'{column.name}' holds {quote_some(strangers)}, but the model was fitted to "
            f"{quote_some(model.outcome_levels, 8)}. Recode or empty those cells in the file."
        )
    known = np.append(position, -1).astype(np.intp)[codes]
    return replace(column, levels=(known, model.outcome_levels))


@dataclass(frozen=True)
class Subgroup:
    name: str
    n_rows: int
    n_events: int | None
    estimates: dict[str, Estimate]


def by_subgroup(tested: Tested, column: Column, rows: Ints, seed: int) -> list[Subgroup]:
    """`rows` are the table's rows that were tested. A measurement is cut into thirds."""
    codes, levels = column.categories
    codes = codes[rows]
    present = np.unique(codes[codes >= 0])
    numbers = None if column.numbers is None or column.kind == "text" else column.numbers[rows]
    is_label = suggest_role(column)[0] != "number" or bool(_SITE_WORDS & set(column.words))
    if numbers is not None and present.size > (
        MOST_SUBGROUPS if is_label else _MOST_NUMBERED_GROUPS
    ):
        known = np.flatnonzero(codes >= 0)
        thirds = (known[part] for part in groups_by(numbers[known], 3))
        groups = {
            f"{numbers[part].min():.6g} to {numbers[part].max():.6g}": part for part in thirds
        }
    else:
        counts = np.bincount(codes + 1)[1:]
        large = np.flatnonzero(counts >= MIN_PATIENTS)
        if not 0 < large.size <= MOST_SUBGROUPS:
            raise InputError(
                f"'{column.name}' has {present.size:,} different values. Subgroups need from 1 to "
                f"{MOST_SUBGROUPS} values with {MIN_PATIENTS} patients each."
            )
        groups = {levels[code]: np.flatnonzero(codes == code) for code in large.tolist()}
        groups["Rarer values, together"] = np.flatnonzero((codes >= 0) & ~np.isin(codes, large))
    groups["(missing)"] = np.flatnonzero(codes < 0)

    def is_large(members: Ints) -> bool:
        """A smaller group says little, and could give a patient's outcome away."""
        labels = tested.observed.patients
        patients = members if labels is None else np.unique(labels[members])
        return patients.size >= MIN_PATIENTS

    if not any(map(is_large, groups.values())):
        raise InputError(f"No value of '{column.name}' is shared by {MIN_PATIENTS} patients.")

    def judged(name: str, members: Ints) -> Subgroup:
        # One repeat, ranked across folds: a small group would have few pairs within a fold.
        part = tested.take(members)
        part = replace(part, links=part.links[:1], folds=None)
        events = part.observed.family.events(part.observed.y)
        count = None if events is None else int(events.sum())
        return Subgroup(name, members.size, count, part.estimates(seed))

    return [judged(name, members) for name, members in groups.items() if is_large(members)]
