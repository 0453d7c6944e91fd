"""What a column is taken for, and when the user is asked."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from support import shared

from penreg_core.tables.choices import ColumnChoices
from penreg_core.tables.meaning.roles import assign_roles
from penreg_core.tables.meaning.suggestions import suggest_role
from penreg_core.tables.table import read_table

RANDOM = np.random.default_rng(0)
AGES = RANDOM.integers(45, 91, 60).tolist()


def column(values, name="value", answers=(), separator=","):
    frame = pd.DataFrame({"y": np.arange(len(values)) % 7, name: values})
    return read_table(frame.to_csv(index=False, sep=separator).encode()).column(name, answers)


@pytest.mark.parametrize(
    ("name", "values", "role"),
    [
        ("patient_id", RANDOM.permutation(9000)[:60], "out"),
        ("Hospital No.", RANDOM.permutation(9000)[:60], "out"),
        ("serial", RANDOM.permutation(60) + 1001, "out"),
        ("code", [f"K{k}Z" for k in range(60)], "out"),
        ("SubjectID", np.arange(60) // 3, "id"),
        ("who", [f"P{k // 3:02}" for k in range(60)], "id"),
        ("site_id", np.arange(60) % 4, "category"),
        ("seen", [f"{k % 28 + 1}/0{k % 9 + 1}/2021" for k in range(60)], "out"),
        ("seen", [20210101 + k % 28 for k in range(60)], "out"),
        ("history", [f"fell at home on day {k % 50}" for k in range(60)], "out"),
        ("year", np.arange(1947, 2007), "number"),
        ("birth weight", RANDOM.permutation(3000)[:60] + 1500, "number"),
        ("platelets", np.sort(RANDOM.permutation(300_000)[:60]), "number"),
        ("patient_age", AGES, "number"),
        ("number of falls", np.arange(60) % 9, "number"),
        ("case", np.arange(60) % 2, "number"),
        ("Exhaled NO", RANDOM.permutation(90)[:60], "number"),
        ("URN", RANDOM.permutation(9000)[:60] + 500_000, "out"),
        ("pt", np.arange(60) // 2 + 1, "id"),
        ("pressure", [f"{100 + k}/{60 + k % 20}" for k in range(60)], "out"),
        ("lipid", RANDOM.normal(size=60), "number"),
        ("parity", ["0", "1", "2", "3+"] * 15, "category"),
    ],
)
def test_suggested_roles(name, values, role):
    found = column(values, name)
    assert suggest_role(found)[0] == role
    assert role != "out" or suggest_role(found)[1]
    assert not found.questions


@pytest.mark.parametrize(
    ("values", "codes"),
    [
        ([*AGES, 999], [999]),
        ([*AGES, 888, 999, -9], [888, 999, -9]),
        ([*AGES, -1], [-1]),
        ([0, 1] * 20 + [9], [9]),
        ([*range(26)] * 2 + [99], [99]),
        ([*range(50, 1500, 13)] + [999] * 8, [999]),
        ([*AGES, 99], []),
        ([*range(100)] * 2, []),
        ([*range(10)] * 5, []),
        ([-1, 0, 1] * 20, []),
        ([*range(-9, 10)] * 3, []),
    ],
)
def test_missing_value_codes_are_asked_about(values, codes):
    found = column(values)
    assert [question.kind for question in found.questions] == ["codes"] * len(codes)
    assert np.array_equal(np.isnan(found.numbers), np.isin(values, codes))
    assert column(values, answers={"real"}).numbers.tolist() == values


@pytest.mark.parametrize(
    ("last", "kind", "answers"),
    [
        ("<5", "limits", {"half-limit": 2.5, "limit": 5, "limit-missing": np.nan}),
        (">200", "limits", {"half-limit": 200}),
        ("refused", "words", {"words-missing": np.nan}),
        ("5 days", "flags", {"flagged-missing": np.nan}),
        ("91.5 H", "flags", {"keep-number": 91.5}),
        ("1,234", "marks", {"thousands": 1234, "decimal": 1.234}),
    ],
)
def test_doubtful_cells_are_asked_about(last, kind, answers):
    assert [question.kind for question in column([*AGES, last]).questions] == [kind]
    for answer, value in answers.items():
        assert_allclose(column([*AGES, last], answers={answer}).numbers, [*AGES, value])


def test_other_values_settle_a_mark_without_asking():
    for values, expected in [
        (["1,234", "12,5"], 1.234),
        (["1,234", "12.5"], 1234),
        (["1,234", "1,234,567"], 1234),
        (["1.234", "2.345"], 1.234),
    ]:
        found = column(values * 5)
        assert (found.numbers[0], found.questions) == (expected, ())
    assert column(["1.234", "2.345"] * 5, separator=";").questions


def test_percentages_mixed_with_fractions_are_asked_about():
    assert column(["45%", "0.5"] * 5).questions
    assert column(["45%", "0.5"] * 5, answers={"fractions"}).numbers[:2].tolist() == [45, 50]


@pytest.mark.parametrize(
    ("values", "levels"),
    [
        (["Male", "male ", "Male", "MALE", "F", "f"], ["F", "Male"]),
        (["None", "Mild", "NA"], ["Mild", "None"]),
        (["AA", "Aa", "aa"], ["AA", "Aa", "aa"]),
        (["-", "+", "++"], ["+", "++", "-"]),
        (["ward 10", "ward 2"], ["ward 2", "ward 10"]),
    ],
)
def test_levels(values, levels):
    assert column(values * 5).categories[1] == levels


def test_long_identifiers_keep_every_digit():
    assert len(column([10**17 + k // 2 for k in range(40)], "patient_id").categories[1]) == 20


def test_real_clean_files_raise_no_question_and_lose_no_measurement():
    other_outcomes = {
        "pbc": {"time", "years", "death"},
        "stroke_ist": {"days", "outcome_6m"},
        "mgus": {"id", "months"},
    }
    for path in shared("datasets").glob("*.csv"):
        table = read_table(path.read_bytes())
        choices = ColumnChoices(table.names[-1])
        assert table.n_rows == len(pd.read_csv(path))
        assert not [question for name in table.names for question in table.column(name).questions]
        roles = assign_roles(table, choices)
        left_out = {name for name, each in roles.items() if each.role == "out"}
        assert left_out - {"subject"} == other_outcomes.get(path.stem, set())
