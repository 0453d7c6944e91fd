"""Start–stop rows: whose they are, and whether they make one follow-up for each patient."""

import numpy as np

from penreg_core.common import Floats, Ints
from penreg_core.errors import InputError
from penreg_core.outcomes.survival import Times
from penreg_core.tables.questions import count_of


def patients_by_chaining(y: Floats, notes: list[str]) -> Ints | None:
    """For a table with no ID."""
    own = Times.of(y)
    follows_on = (own.entry[1:] == own.time[:-1]) & (own.ended[:-1] == 0)
    # In a table of late entries, a few rows follow on by chance.
    if follows_on.mean() <= 0.08:
        return None
    patients = np.append(0, np.cumsum(~follows_on))
    notes.append(
        f"No column identifies the patient, so a row that starts where the one above stopped "
        f"counts as the same patient's. That makes {patients[-1] + 1:,} patients."
    )
    return patients


def check_follow_up(y: Floats, patients: Ints, row_numbers: Ints) -> None:
    order = np.lexsort((Times.of(y).entry, patients))
    own, is_same = Times.of(y[order]), np.diff(patients[order]) == 0
    for is_wrong, what, remedy in (
        (
            own.entry[1:] < own.time[:-1],
            "before the same patient's last row has stopped",
            "That would count the patient twice. Correct the times.",
        ),
        (
            own.ended[:-1] > 0,
            "after the same patient's event",
            "PenReg has no model for repeated events: keep each patient's rows up to the first.",
        ),
    ):
        if (rows := row_numbers[order[1:][is_same & is_wrong]]).size:
            verb = "starts" if rows.size == 1 else "start"
            raise InputError(
                f"{count_of(rows.size, 'row')} {verb} {what} (the first is row {rows.min()}). "
                f"{remedy}"
            )


def follow_up_patients(
    y: Floats, patients: Ints | None, has_id: bool, row_numbers: Ints, notes: list[str]
) -> Ints | None:
    if Times.of(y).start is None:
        return patients
    patients = patients if has_id else patients_by_chaining(y, notes)
    if patients is not None:
        check_follow_up(y, patients, row_numbers)
    return patients
