"""What a column is probably for, judged from its name and values, with the reason."""

import re

import numpy as np

from penreg_core.common import Floats
from penreg_core.tables.choices import Role
from penreg_core.tables.column import Column

IDENTIFIER = "an identifier"
_TWO_NUMBERS = re.compile(r"\d+ ?[/+'x] ?\d+\"?")
MOST_SUGGESTED_LEVELS = 100
_FORM_STATES = {"0", "1", "2", "incomplete", "unverified", "complete"}
_PATIENT = {
    "patient",
    "pat",
    "pt",
    "subject",
    "subj",
    "participant",
    "person",
    "case",
    "record",
    "study",
    "child",
    "respondent",
    "individual",
    "sample",
    "animal",
    "student",
}
_SERIAL = {"id", "no", "nr", "num", "number", "code", "key", "identifier", "ref", "#"}
_NUMBERED = {
    "hospital",
    "unit",
    "bed",
    "serial",
    "trial",
    "file",
    "row",
    "admission",
    "episode",
    "lab",
    "s",
    "sl",
    "sr",
}
_ALWAYS_ID = {
    "id",
    "pid",
    "mrn",
    "urn",
    "chart",
    "chi",
    "accession",
    "ssn",
    "nhs",
    "uid",
    "uuid",
    "patid",
    "ptid",
    "subjid",
    "usubjid",
    "seqn",
    "patientid",
    "subjectid",
    "studyid",
    "recordid",
    "caseid",
    "name",
}
_MEASUREMENT = {
    "year",
    "yr",
    "age",
    "day",
    "days",
    "week",
    "weeks",
    "month",
    "months",
    "years",
    "hour",
    "hours",
    "time",
    "t",
    "dose",
    "score",
    "temperature",
    "level",
    "minutes",
    "wavelength",
    "height",
    "weight",
    "rank",
    "count",
}


def suggest_role(column: Column) -> tuple[Role, str]:
    if column.kind == "empty":
        return "out", "empty"
    if column.kind == "date":
        return "out", "a date or time"
    if column.is_aside:
        return "out", "a few cells beside the table"
    words = column.words
    if is_bookkeeping(column):
        return "out", "REDCap's bookkeeping"
    if column.kind == "number":
        assert column.numbers is not None
        return _suggest_for_numbers(column, column.numbers, words)
    return _suggest_for_text(column, words)


def is_bookkeeping(column: Column) -> bool:
    words = column.words
    if words[:1] == ["redcap"]:
        return words[-1] not in ("group", "name")  # but the centre and the visit are data
    if words[:1] == ["repeat"]:
        return words[1:] in (["instrument"], ["instance"])
    is_named = words[-1:] == ["complete"] or (words[:1] == ["complete"] and "?" in column.name)
    if not (is_named and column.has_at_most(3)):
        return False
    states = {level.lower() for level in column.categories[1]}
    return states <= _FORM_STATES and states != {"0", "1"}


def _names_a_patient(words: list[str]) -> bool:
    rest = [word for word in words if word not in _SERIAL]
    if words in (["case"], ["study"], ["sample"], ["child"], ["pt"], ["student"]):
        return False  # case or control, which trial, prothrombin time
    if not rest:
        return "id" in words or "identifier" in words
    return len(words) <= 3 and all(word in _PATIENT or word in _ALWAYS_ID for word in rest)


def _suggest_for_numbers(column: Column, numbers: Floats, words: list[str]) -> tuple[Role, str]:
    lowest, highest = column.span
    if lowest == highest:
        return "out", "never varies"
    if lowest % 1 or highest % 1 or (numbers[:200] % 1 > 0).any():
        return "number", ""
    known = numbers[~np.isnan(numbers)]
    if _is_date(known, lowest, highest, words):
        return "out", "a date"
    if highest - lowest + 1 < known.size:  # values must repeat, so counting them is cheap
        n_distinct = int(np.count_nonzero(np.bincount((known - lowest).astype(np.intp))))
    else:
        n_distinct = np.unique(known).size if column.levels is None else len(column.levels[1])
    is_unique = n_distinct == known.size
    if _names_a_patient(words) and n_distinct > 2:
        return _identifier(is_unique)
    # "NO" may be nitric oxide, so a serial number has to be long or to number something.
    is_numbering = lowest >= 1000 or len(words) == 1 or not _NUMBERED.isdisjoint(words)
    is_serial = bool(words) and (
        words[-1] == "id" or (words[-1] in _SERIAL and is_unique and is_numbering)
    )
    if is_serial and n_distinct <= min(known.size / 4, MOST_SUGGESTED_LEVELS):
        return "category", "codes, by its name"
    is_measurement = column.name == "x" or not _MEASUREMENT.isdisjoint(words)
    if is_serial:
        return "out", IDENTIFIER
    if is_unique and known.size >= 10 and not is_measurement:
        # Row numbers run without gaps, or nearly so once a few rows have been removed.
        span = highest - lowest + 1
        if span == known.size or (span < 1.5 * known.size and (np.diff(known) > 0).all()):
            return "out", f"{IDENTIFIER}: it numbers the rows"
        if lowest >= 1e8 and len(str(int(lowest))) == len(str(int(highest))) and highest > 0:
            return "out", f"{IDENTIFIER}: long numbers, all different"
        if lowest >= 10_000 and len(str(int(lowest))) == len(str(int(highest))):
            return "number", "whole values, all different: if it is an identifier, leave it out"
    # Drawn at random, so many values of so short a range would repeat far more often.
    fills_its_range = n_distinct >= max(0.9 * known.size, 0.9 * (highest - lowest + 1), 20)
    if fills_its_range and not is_measurement:
        return "out", f"{IDENTIFIER}: it numbers the rows"
    is_counting = n_distinct == highest - lowest + 1 and (np.diff(known) >= 0).all()
    if (
        is_counting
        and lowest in (0, 1)
        and n_distinct >= 10
        and known.size < 12 * n_distinct
        and not is_measurement
    ):
        return _identifier(is_unique)  # 1, 1, 2, 2, 3, …: each patient's rows in turn
    if lowest in (0, 1) and 2 < n_distinct <= 7 and known.size > 3 * n_distinct:
        return "number", f"only {n_distinct} values: if they are codes, make it a category"
    return "number", ""


def _is_date(known: Floats, lowest: float, highest: float, words: list[str]) -> bool:
    if lowest >= 19000101 and highest <= 21001231:
        month, day = known // 100 % 100, known % 100
        return bool(((month >= 1) & (month <= 12) & (day >= 1) & (day <= 31)).all())
    # A spreadsheet's day numbers, which only the name can tell from a measurement.
    named = not {"date", "dob", "datum", "admitted", "discharged", "born"}.isdisjoint(words)
    return named and lowest > 366


def _identifier(is_unique: bool) -> tuple[Role, str]:
    if is_unique:
        return "out", IDENTIFIER
    return "id", "repeats, so each patient's rows stay in one fold"


def _suggest_for_text(column: Column, words: list[str]) -> tuple[Role, str]:
    codes, levels = column.categories
    n_known, n_levels = np.count_nonzero(codes >= 0), len(levels)
    if n_levels < 2:
        has_gaps = n_known < codes.size
        return (
            "out",
            "one value and blanks: make it a category if blank means no"
            if has_gaps
            else "never varies",
        )
    sample = list(levels[:200])
    prefixes = {re.sub(r"\d+$", "0", level) for level in sample}
    is_code = len(prefixes) == 1 and sample[0].count(" ") < 2  # P01, P02, …
    is_numbered = is_code and n_levels >= 15 and n_known < 12 * n_levels
    if (_names_a_patient(words) and n_levels > 2) or is_numbered:
        return _identifier(n_levels == n_known)
    if n_levels > 8 and sum(bool(_TWO_NUMBERS.fullmatch(level)) for level in sample) > 0.8 * len(
        sample
    ):
        return "out", "two numbers in one cell: give each a column"
    is_wordy = sum(len(level.split()) for level in sample) >= 3 * len(sample)
    if n_levels > 0.5 * n_known and (n_levels > 10 or is_wordy or n_levels == n_known > 3):
        return "out", "free text" if is_wordy or n_levels < n_known else IDENTIFIER
    is_comment = not {"comment", "comments", "note", "notes", "remarks"}.isdisjoint(words)
    if is_comment:
        return "out", "free text"
    if n_levels > MOST_SUGGESTED_LEVELS:
        return "out", f"has {n_levels:,} different values"
    return "category", ""
