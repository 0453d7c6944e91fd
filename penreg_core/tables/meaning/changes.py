"""Changes of mind about a table, which leave the user's other choices as they were."""

from collections.abc import Collection, Iterable, Mapping
from dataclasses import replace
from typing import Any

from penreg_core.outcomes.kind import OutcomeKind
from penreg_core.tables.choices import PREDICTOR_ROLES, ColumnChoices, Duration, Role
from penreg_core.tables.limits import MAX_LEVELS
from penreg_core.tables.meaning.inquiry import column_of
from penreg_core.tables.meaning.roles import LATER, assign_roles, outcome_kind
from penreg_core.tables.meaning.suggestions import suggest_role
from penreg_core.tables.meaning.times import looks_like_time
from penreg_core.tables.table import Table


def with_predictors(
    table: Table,
    choices: ColumnChoices,
    names: Collection[str],
    earlier: Mapping[str, Role] | None = None,
) -> ColumnChoices:
    """Make exactly these columns predictors, in the roles that they had `earlier`.

    An ID or weight that is not named keeps its role.
    """
    roles, wanted = dict(choices.roles), set(names)
    for name, (column, role, reason) in assign_roles(table, choices).items():
        if role in PREDICTOR_ROLES and name not in wanted:
            roles[name] = "out"
        elif role not in PREDICTOR_ROLES and name in wanted:
            suggested = (earlier or {}).get(name) or suggest_role(column)[0]
            by_kind: Role = "number" if column.kind == "number" else "category"
            roles[name] = suggested if suggested in PREDICTOR_ROLES else by_kind
            if reason == LATER:
                choices = choices.answering(name, "known", instead_of=["later"])
    return replace(choices, roles=roles)


def later_columns(table: Table, choices: ColumnChoices) -> list[str]:
    return [name for name, each in assign_roles(table, choices).items() if each.reason == LATER]


def with_later(table: Table, choices: ColumnChoices, names: Collection[str]) -> ColumnChoices:
    """Exactly these columns are not known at the moment of prediction."""
    for name in set(later_columns(table, choices)) ^ set(names):
        choices = choices.answering(name, "later" if name in names else "known", ["later", "known"])
    return choices


def with_patient_id(table: Table, choices: ColumnChoices, name: str) -> ColumnChoices:
    """With "", each row is a patient."""
    for other, (_, role, _) in assign_roles(table, choices).items():
        if role == "id" and other != name:
            choices = choices.with_role(other, "out").answering(other, "separate", ["first-row"])
    if not name:
        return choices
    answers = {**choices.answers, name: choices.answers.get(name, frozenset()) - {"separate"}}
    return replace(choices, answers=answers).with_role(name, "id")


def with_correction(
    table: Table, choices: ColumnChoices, name: str, **changes: Any
) -> ColumnChoices:
    """A chosen event or reference level follows its new name, and is forgotten if it is gone."""
    kind, choices = outcome_kind(table, choices), choices.correcting(name, **changes)
    renamed, column = dict(choices.correction(name).renamed), column_of(table, choices, name)
    levels = column.categories[1] if column.has_at_most(MAX_LEVELS) else ()

    def following(values: Iterable[str]) -> tuple[str, ...]:
        return tuple(new for old in values if (new := renamed.get(old, old)) in levels)

    references = dict(choices.references)
    if name in references and (still := following([references.pop(name)])):
        references[name] = still[0]
    choices = replace(choices, references=references)
    if name != kind.event_column(choices.outcome):
        return choices
    said = choices.kind
    return choices.with_kind(
        event=following(said.events) or None,
        censored=following(said.censored),
        competing=said.competing if said.competing_in else following(said.competing),
        levels=tuple(dict.fromkeys(following(said.levels))),
        reference=next(iter(following([said.reference or ""])), None),
    )


def with_outcome(
    table: Table,
    choices: ColumnChoices,
    name: str,
    earlier: OutcomeKind | None = None,
    is_time: bool = False,
) -> ColumnChoices:
    """The outcome that is given up does not become a predictor, and another time keeps its event.

    `earlier` is what the user said when `name` was last the outcome.
    """
    before = outcome_kind(table, choices)
    changed = replace(choices, outcome=name, kind=earlier or OutcomeKind())
    for part in {choices.outcome, *before.companions} - {name}:
        changed = changed.answering(part, "later", instead_of=["known"])
    if not before.is_timed or not (is_time or looks_like_time(column_of(table, choices, name))):
        return changed
    if earlier and earlier.is_timed:
        return changed
    proposed = outcome_kind(table, changed)
    if proposed.is_timed and _has_own_status(table, changed, proposed, before):
        return changed
    return replace(changed, kind=replace(before, other_time=None, start=None, unit=None))


def _has_own_status(
    table: Table, choices: ColumnChoices, proposed: OutcomeKind, before: OutcomeKind
) -> bool:
    """As DSS_MONTHS has DSS_STATUS, and a time made from dates has its own."""
    if not proposed.status or proposed.status == before.status:
        return False
    if any(each.status == proposed.status for each in choices.durations):
        return True
    time, status = (column_of(table, choices, each) for each in (choices.outcome, proposed.status))
    return not set(time.words).isdisjoint(status.words)


def without_duration(choices: ColumnChoices, duration: Duration) -> ColumnChoices | None:
    """None if the outcome goes with it."""
    gone = {duration.name, duration.status}
    if not gone.isdisjoint([choices.outcome, *choices.kind.companions]):
        return None
    return replace(
        choices,
        durations=tuple(each for each in choices.durations if each != duration),
        interactions=tuple(pair for pair in choices.interactions if gone.isdisjoint(pair)),
    )
