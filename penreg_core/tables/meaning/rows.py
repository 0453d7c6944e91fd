"""What one row is: a patient, one of a patient's visits, or a tally of many patients."""

import math
from dataclasses import replace
from functools import partial
from itertools import islice

import numpy as np

from penreg_core.common import Bools, Floats, Ints
from penreg_core.outcomes.kind import OutcomeKind
from penreg_core.tables.choices import PREDICTOR_ROLES, ColumnChoices, Role
from penreg_core.tables.column import Column
from penreg_core.tables.meaning import names
from penreg_core.tables.meaning.counts import could_be_count, is_tally
from penreg_core.tables.meaning.inquiry import MOST_SEARCHED, Assigned, Inquiry
from penreg_core.tables.meaning.suggestions import suggest_role
from penreg_core.tables.questions import Option, ask, flag, options_about

_SAMPLE = 5000
_MOST_FOR_COPIES = 20_000  # rows


def propose_centre(inquiry: Inquiry) -> str:
    if inquiry.choices.centre is not None:
        return inquiry.choices.centre
    for column in inquiry.others[:MOST_SEARCHED]:
        terms = names.terms_of(column.words)
        rest = terms - names.SITES - {"id", "code", "no", "nr", "num", "number", "name", "study"}
        is_named = (terms & names.SITES and not rest) or {"data", "access", "group"} <= terms
        # A tumour has a site too, but it is a word.
        is_anatomy = terms == {"site"} and column.kind == "text"
        is_label = is_named and not is_anatomy and (column.kind == "text" or column.is_whole)
        if is_label and 2 <= len(column.categories[1]) <= column.missing.size / 3:
            return column.name
    return ""


def ask_about_rows(inquiry: Inquiry, kind: OutcomeKind, assigned: dict[str, Assigned]) -> None:
    _ask_about_counts(inquiry, kind, assigned)
    _ask_about_ids(inquiry, assigned)
    if not inquiry.questions:
        _ask_about_codes(inquiry, assigned)
    firsts = (each.column for each in islice(assigned.values(), 30))
    if not kind.is_timed or all(suggest_role(each)[0] != "id" for each in firsts):
        _ask_about_copies(inquiry, assigned)


def copied_rows(columns: list[Column]) -> Bools:
    """Rows that repeat an earlier one in all these columns."""
    weights = np.random.default_rng(0).uniform(1, 2, len(columns))
    parts = (
        each.categories[0]
        if each.kind != "number" or each.numbers is None
        else np.nan_to_num(each.numbers, nan=-np.pi)
        for each in columns
    )
    prints = sum(np.sin(weight * part) for weight, part in zip(weights, parts, strict=True))
    return _first_rows(np.asarray(prints)) != np.arange(columns[0].missing.size)


def compared_columns(outcome: Column, assigned: dict[str, Assigned]) -> list[Column]:
    return [outcome, *(each.column for each in islice(assigned.values(), 30))]


def _ask_about_copies(inquiry: Inquiry, assigned: dict[str, Assigned]) -> None:
    """An export pasted twice, or a join gone wrong."""
    columns, n_rows = compared_columns(inquiry.outcome, assigned), inquiry.table.n_rows
    if (
        n_rows > _MOST_FOR_COPIES
        or len(columns) < 4
        or (n_copies := int(copied_rows(columns).sum())) < 0.1 * n_rows
    ):
        return
    # Patients who are described by few values may well be alike.
    variety = math.prod(len(each.categories[1]) for each in columns)
    if variety > 200 * n_rows**2 or (variety > 50 * n_rows and n_copies >= 0.45 * n_rows):
        name = inquiry.outcome.name
        text = f"{n_copies:,} of the {n_rows:,} rows repeat another row exactly. What are they?"
        inquiry.questions.append(
            ask(name, "copies", text, "once", inquiry.choices.answers.get(name, ()))
        )


def _role_option(wording: str, name: str, role: Role) -> Option:
    change = partial(ColumnChoices.with_role, column=name, role=role)
    return Option(wording, flag("exclude" if role == "out" else role, name), change)


def _ask_about_counts(inquiry: Inquiry, kind: OutcomeKind, assigned: dict[str, Assigned]) -> None:
    if inquiry.choices.count is not None or kind.trials or len(assigned) > 20:
        return
    outcome = [inquiry.outcome, *map(inquiry.column, kind.companions)]
    for name, (column, role, _) in assigned.items():
        if not could_be_count(column) or column.has_at_most(3) or inquiry.is_spoken_for(column):
            continue
        is_named = role == "weight" or set(column.words) <= names.HEADCOUNTS | {"of", "no", "cases"}
        varying = [
            other
            for other, role, reason in assigned.values()
            if other is not column and (role in PREDICTOR_ROLES or reason == "by choice")
        ]
        if is_tally([*outcome, *varying], 30 if is_named else 1.5):
            options = {
                "count": Option(
                    f"Yes: a row stands for '{name}' patients",
                    flag("count", name),
                    partial(replace, count=name),
                ),
                "no": Option("No: a row is one patient", "--count ''", partial(replace, count="")),
            }
            text = (
                f"No two rows are alike, as in a table of counts. Does '{name}' say how many "
                "patients a row stands for?"
            )
            is_likely = is_named or inquiry.outcome.missing.size >= 12
            inquiry.ask(name, "count", text, options, "count" if is_likely else None)
            return


def _ask_about_ids(inquiry: Inquiry, assigned: dict[str, Assigned]) -> None:
    """An unfamiliar ID repeats, and with it all that is fixed in a patient."""
    first = [each.column for each in islice(assigned.values(), 30)]
    excluded = (each for each in first if each.name in inquiry.choices.roles)
    if "id" in [
        *(each.role for each in assigned.values()),
        *(suggest_role(each)[0] for each in excluded),
    ]:
        return
    for column in first[:3]:
        name = column.name
        if inquiry.choices.roles.get(name, "out") != "out" or inquiry.is_spoken_for(column):
            continue
        if not (column.kind == "text" or column.is_whole) or column.has_at_most(9):
            continue
        codes = column.categories[0][:_SAMPLE]
        leaders = _first_rows(codes)
        repeats = (leaders != np.arange(codes.size)) & (codes >= 0)
        if not 0.2 < np.mean(repeats) < 0.96 or repeats.sum() < 10:
            continue
        if _comes_in_runs(column, codes) or any(
            _is_fixed(each, codes, leaders, repeats) for each in first
        ):
            options = {
                "id": _role_option("Yes: it identifies the patient", name, "id"),
                "ordinary": options_about(name, "special")["ordinary"],
            }
            text = f"Rows with the same '{name}' look like one patient's. Are they?"
            inquiry.ask(name, "id", text, options, "id")
            return


def _comes_in_runs(column: Column, codes: Ints) -> bool:
    """Equal values are neighbours, and not merely because the file is sorted by a measurement."""
    ends = np.flatnonzero(np.diff(codes))
    if ends.size > 1.05 * np.unique(codes).size or ends.size < 5:
        return False
    is_sorted = not 0.15 < np.mean(np.diff(codes)[ends] > 0) < 0.85
    lengths = np.bincount(np.diff(ends))
    return (
        column.kind == "text" or not is_sorted or int(lengths[2:].max(initial=0)) > 0.7 * ends.size
    )


def _first_rows(codes: Ints) -> Ints:
    _, first, position = np.unique(codes, return_index=True, return_inverse=True)
    return first[position]


def _is_fixed(column: Column, ids: Ints, leaders: Ints, repeats: Bools) -> bool:
    """Constant within each ID, without being worked out from it."""
    if column.kind != "number" or column.numbers is None or column.has_at_most(9):
        return False
    values = np.nan_to_num(column.numbers[: ids.size], nan=column.span[0])
    if not np.ptp(values) or np.mean(values[repeats] == values[leaders[repeats]]) < 0.98:
        return False
    steps = np.sign(np.diff(values[np.unique(ids, return_index=True)[1]]))
    return bool(np.mean(steps[1:] * steps[:-1] < 0) > 0.3)


def _ask_about_codes(inquiry: Inquiry, assigned: dict[str, Assigned]) -> None:
    """A few large whole numbers, such as 301, 302 and 405, are seldom measurements."""
    for name, (column, role, _) in islice(assigned.items(), MOST_SEARCHED):
        if role != "number" or name in inquiry.choices.roles or inquiry.is_spoken_for(column):
            continue
        low, high = column.span
        if (
            low < 100
            or 1900 <= low <= high <= 2100
            or not column.is_whole
            or column.numbers is None
        ):
            continue
        if _looks_like_record_numbers(column.numbers[:_SAMPLE]):
            options = {
                "out": _role_option("Record numbers: leave it out", name, "out"),
                "number": _role_option("Measurements: a number", name, "number"),
            }
            text = (
                f"'{name}' holds large whole numbers, all different and evenly spread. What "
                "are they?"
            )
            inquiry.ask(name, "coded", text, options, "out")
        if not column.has_at_most(min(column.numbers.size // 8, 40)) or column.has_two_values:
            continue
        values = np.array(column.categories[1], dtype=float)
        if (
            (values % 5).any()
            and np.mean(np.diff(values) == 1) > 0.3
            and (values.size <= 4 or high - low > 4 * values.size)
        ):
            options = {
                "category": _role_option("Codes: a category", name, "category"),
                "number": _role_option("Measurements: a number", name, "number"),
            }
            text = (
                f"'{name}' has only {values.size} values, from {low:.0f} to {high:.0f}. What "
                "are they?"
            )
            inquiry.ask(name, "coded", text, options, "category")


def _looks_like_record_numbers(numbers: Floats) -> bool:
    """Measurements crowd around their middle or their lower end; these do neither."""
    known = np.unique(numbers[~np.isnan(numbers)])
    if (
        known.size < max(0.99 * numbers.size, 40)
        or np.median(known) < 10_000
        or not (known % 10).any()
    ):
        return False
    even = np.linspace(known[0], known[-1], known.size)
    return bool(np.abs(known - even).max() < 0.11 * np.ptp(known))


def ask_about_repeats(inquiry: Inquiry, kind: OutcomeKind, assigned: dict[str, Assigned]) -> None:
    """A Cox model takes each row for a patient, and would count one death many times."""
    for name, (column, role, _) in islice(assigned.items(), MOST_SEARCHED):
        if role != "id" and (role != "out" or suggest_role(column)[0] != "id"):
            continue
        codes = column.categories[0]
        leaders = np.where(codes < 0, np.arange(codes.size), _first_rows(codes))
        if not (n_repeats := np.count_nonzero(leaders != np.arange(codes.size))):
            continue
        parts = [inquiry.outcome, *map(inquiry.column, kind.companions)]
        is_copied = all((each.categories[0] == each.categories[0][leaders]).all() for each in parts)
        text = (
            f"'{name}' repeats in {n_repeats:,} rows. A Cox model would take each row for a "
            "patient, and count one patient's event many times. "
            + (
                "Each patient has one time and status."
                if is_copied
                else "PenReg has no model yet for repeated events: keep one row for each patient."
            )
        )
        question = ask(name, "repeats", text, None, inquiry.choices.answers.get(name, ()))
        if not is_copied:
            answer = question.answer if question.answer == "separate" else None
            question = replace(
                question, options={"separate": question.options["separate"]}, answer=answer
            )
        inquiry.questions.append(question)
        return


def later_rows(column: Column) -> Bools:
    """Every row of a patient but the first."""
    codes = column.categories[0]
    return (_first_rows(codes) != np.arange(codes.size)) & (codes >= 0)
