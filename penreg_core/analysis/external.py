"""A finished model tested on other patients, and any tested predictions split by subgroup."""

from dataclasses import dataclass, replace

import numpy as np

from penreg_core.analysis.new_rows import Scored, score
from penreg_core.analysis.saved_model import SavedModel
from penreg_core.common import Ints
from penreg_core.diagnostics.curves import groups_by
from penreg_core.diagnostics.one_predictor import Observed
from penreg_core.diagnostics.performance import Estimate, Tested
from penreg_core.diagnostics.survival import check_horizon
from penreg_core.errors import InputError
from penreg_core.models.families import Cox, check_family
from penreg_core.selection.comparison import MIN_PATIENTS
from penreg_core.tables.column import Column
from penreg_core.tables.design import outcome_values, patient_labels
from penreg_core.tables.levels import match_levels
from penreg_core.tables.questions import quote_some
from penreg_core.tables.roles import ColumnChoices, column_of
from penreg_core.tables.suggestions import suggest_role, words_of
from penreg_core.tables.table import Table

MOST_SUBGROUPS = 60
_MOST_NUMBERED_GROUPS = 10
_SITE_WORDS = {"centre", "center", "site", "hospital", "clinic", "country", "region", "ward"}


@dataclass(frozen=True)
class External:
    scored: Scored
    rows: Ints  # those that were scored and have an outcome
    tested: Tested
    estimates: dict[str, Estimate]


def validate_externally(
    model: SavedModel, table: Table, patient_column: str | None = None
) -> External:
    """The model is applied as it stands. Gaps are filled in if they were when it was fitted."""
    choices, kind = model.settings.columns, model.kind
    names = {name: table.find(name) for name in (model.outcome, *kind.companions)}
    own = ColumnChoices(
        names[model.outcome],
        answers={new: choices.answers.get(old, frozenset()) for old, new in names.items()},
    )
    for name in names.values():
        if unsettled := [
            each for each in column_of(table, own, name).questions if each.answer is None
        ]:
            raise InputError(f"{unsettled[0].text} Correct or empty those cells in the file.")
    kind = replace(
        kind, status=names.get(kind.status or ""), exposure=names.get(kind.exposure or "")
    )
    if kind.event is not None:
        spellings = column_of(table, own, kind.status or own.outcome).categories[1]
        same = np.flatnonzero(match_levels(spellings, [kind.event]) == 0)
        kind = replace(kind, event=spellings[same[0]] if same.size else kind.event)
    y, exposure = outcome_values(table, own, kind)

    scored = score(model, table, fill=choices.missing != "drop")
    is_usable = ~np.isnan(scored.prediction.eta + y.reshape(len(y), -1).sum(axis=1))
    rows = np.flatnonzero(is_usable if exposure is None else is_usable & (exposure > 0))
    if rows.size < MIN_PATIENTS or not np.ptp(y[rows], axis=0).any():
        raise InputError(
            f"Only {rows.size:,} of {table.n_rows:,} rows have an outcome and can be scored; "
            f"validation needs {MIN_PATIENTS} with differing outcomes. {' '.join(scored.notes[:2])}"
        )
    horizon = model.baseline.horizon if model.baseline else None
    if horizon is not None:
        check_horizon(y[rows], horizon)
    family = Cox(kind.ties) if horizon else check_family(kind.family)
    offset = np.zeros(rows.size) if exposure is None else np.log(exposure[rows])
    identifier = patient_column and table.match(patient_column)
    patients = patient_labels(table.column(identifier), rows, []) if identifier else None
    observed = Observed(family, y[rows], np.ones(rows.size), offset)
    tested = Tested(observed, patients, horizon, model.link(scored.prediction.eta[rows])[None])
    return External(scored, rows, tested, tested.estimates(model.settings.plan.seed))


@dataclass(frozen=True)
class Subgroup:
    name: str
    n_rows: int
    n_events: int | None
    estimates: dict[str, Estimate]  # none, if it is too small


def by_subgroup(tested: Tested, column: Column, rows: Ints | slice, seed: int) -> list[Subgroup]:
    """`rows` are the table's rows that were tested. A measurement is cut into thirds."""
    codes, levels = column.categories
    codes = codes[rows]
    present = np.unique(codes[codes >= 0])
    numbers = None if column.numbers is None or column.kind == "text" else column.numbers[rows]
    is_label = suggest_role(column)[0] != "number" or bool(_SITE_WORDS & set(words_of(column.name)))
    if numbers is not None and present.size > (
        MOST_SUBGROUPS if is_label else _MOST_NUMBERED_GROUPS
    ):
        known = np.flatnonzero(codes >= 0)
        thirds = (known[part] for part in groups_by(numbers[known], 3))
        groups = {
            f"{numbers[part].min():.6g} to {numbers[part].max():.6g}": part for part in thirds
        }
    elif present.size > MOST_SUBGROUPS:
        raise InputError(
            f"'{column.name}' has {present.size:,} different values, such as "
            f"{quote_some(levels[:2])}; subgroups can have {MOST_SUBGROUPS}."
        )
    else:
        groups = {levels[code]: np.flatnonzero(codes == code) for code in present.tolist()}
    if (codes < 0).any():
        groups["(missing)"] = np.flatnonzero(codes < 0)

    def judged(name: str, members: Ints) -> Subgroup:
        # One repeat, ranked across folds: a small group would have few pairs within a fold.
        part = tested.take(members)
        part = replace(part, links=part.links[:1], folds=None)
        events = part.observed.family.events(part.observed.y)
        estimates = part.estimates(seed) if members.size >= MIN_PATIENTS else {}
        return Subgroup(
            name, members.size, None if events is None else int(events.sum()), estimates
        )

    return [judged(*each) for each in groups.items()]
