"""Corrected readings, times made from dates, and records that take several rows."""

import json
from datetime import timedelta

import numpy as np
import openpyxl
import pandas as pd
import pyreadstat
import pytest
from hypothesis import given
from hypothesis import strategies as st

from penreg_core import (
    ColumnChoices,
    Duration,
    InputError,
    ReadOptions,
    open_file,
    open_model,
    validate_externally,
)
from penreg_core.cli import main
from penreg_core.tables.meaning.inquiry import column_of
from penreg_core.tables.table import read_table

N = 120


@pytest.fixture
def saved(tmp_path):
    def save(frame, name="data.csv"):
        frame.to_csv(tmp_path / name, index=False)
        return tmp_path / name

    return save


def synthetic(seed=0):
    generator = np.random.default_rng(seed)
    age = generator.normal(70, 12, N).round().clip(40, 95)
    frame = pd.DataFrame({"age": age, "ferritin": generator.lognormal(6, 1, N).round(1)})
    return frame.assign(y=(0.3 * age + generator.normal(0, 4, N)).round(1)), generator


def test_codes_in_wide_and_yes_no_columns_are_asked_about_one_by_one(ridge, saved):
    frame, generator = synthetic()
    frame = frame.assign(
        statin=generator.choice(["Yes", "No"], N), score=generator.integers(0, 20, N)
    )
    coded, plain = frame.copy(), frame.astype({"score": float})
    for name, rows, code in (
        ("ferritin", [3, 9, 20], 999),
        ("statin", [4, 5], "999"),
        ("score", [7, 8], 99),
    ):
        coded.loc[rows, name], plain.loc[rows, name] = code, None
    coded.loc[[11, 12], "score"] = plain.loc[[11, 12], "score"] = 88
    questions = ridge(saved(coded), "y", stops=True)
    assert all(
        each in questions
        for each in ("'ferritin' has 999", "'statin' has 999", "score=88", "score=99")
    )
    fit = ridge(saved(coded), "y", "--real-value=score=88", "--accept")
    assert fit["coefficients"] == pytest.approx(
        ridge(saved(plain), "y", "--answer=score=real")["coefficients"]
    )


def test_declared_codes_and_merged_levels_reach_new_patients(ridge, saved, tmp_path, capsys):
    frame, generator = synthetic()
    plain = frame.assign(smoker=generator.choice(["never", "ever"], N))
    plain.loc[[2, 6], "age"] = None
    kept = plain.assign(
        age=plain.age.fillna(41.5),
        smoker=np.where(plain.smoker == "ever", generator.choice(["ex", "current"], N), "never"),
    )
    options = [
        "--missing-code=age=41.5",
        "--rename=smoker=ex,current:ever",
        "--save",
        model := tmp_path / "m.json",
    ]
    assert ridge(saved(kept), "y", *options)["coefficients"] == pytest.approx(
        ridge(saved(plain), "y")["coefficients"]
    )

    def predictions(rows):
        assert main(["predict", str(model), str(saved(rows)), "--json", "--fill"]) == 0
        return json.loads(capsys.readouterr().out)["predictions"]

    assert predictions(kept) == pytest.approx(predictions(plain))
    assert "no value “former”" in ridge(saved(kept), "y", "--rename=smoker=former:ever", stops=True)


def test_one_stray_level_does_not_keep_y_from_yes(ridge, saved):
    frame, _ = synthetic()
    frame = frame.assign(y=["Y"] * 30 + ["Yes"] * 20 + ["N"] * 40 + ["no"] * 29 + ["maybe"]).sample(
        frac=1, random_state=0
    )
    fit = ridge(saved(frame), "y", "--missing-code=y=maybe")
    assert "in 50 of 119 rows" in " ".join(fit["notes"])


def test_few_numbers_beside_a_limit_can_stay_a_number(ridge, saved):
    frame, generator = synthetic()
    crp = generator.choice(["<5", "6", "8", "12"], N)
    plain = ridge(saved(frame.assign(crp=np.char.replace(crp, "<5", "2.5"))), "y")
    assert ridge(saved(frame.assign(crp=crp)), "y", "--accept")["coefficients"] == pytest.approx(
        plain["coefficients"]
    )


def dated(seed=0):
    frame, generator = synthetic(seed)
    start = pd.Timestamp("2018-01-01") + pd.to_timedelta(generator.integers(0, 900, N), "D")
    days, died = generator.integers(1, 1500, N), generator.integers(0, 2, N)
    end = pd.Series(start + pd.to_timedelta(days, "D"))
    frame = frame.drop(columns="y")
    dates = {"diagnosed": start, "death": end.where(died == 1), "seen": end.where(died == 0, start)}
    return frame.assign(**dates), frame.assign(days=days, died=died)


DURATION = "--duration=days=diagnosed,death,seen"


@pytest.mark.parametrize(
    "form",
    [
        "%Y-%m-%d",
        "%d/%m/%Y",
        "%m/%d/%y",
        "%d.%m.%Y",
        "%d-%b-%y",
        "%B %d, %Y",
        "%Y%m%d",
        "xlsx",
        "sav",
        "dta",
        "xpt",
    ],
)
def test_a_time_from_dates_is_the_time_itself(ridge, saved, tmp_path, form):
    dates, plain = dated()
    file = tmp_path / f"dates.{'csv' if '%' in form else form}"
    if "%" in form:
        dates.to_csv(file, index=False, date_format=form)
    elif form == "xlsx":
        dates.to_excel(file, index=False)
    else:
        {"sav": pyreadstat.write_sav, "dta": pyreadstat.write_dta, "xpt": pyreadstat.write_xport}[
            form
        ](dates, file)
    fit = ridge(file, "days", DURATION)
    assert fit["family"] == "cox" and fit["coefficients"] == pytest.approx(
        ridge(saved(plain), "days")["coefficients"]
    )


def test_a_model_of_dates_is_validated_on_dates(ridge, saved, tmp_path):
    ridge(saved(dated()[0]), "days", DURATION, "--save", tmp_path / "m.json")
    dates, plain = dated(1)
    found = validate_externally(open_model(tmp_path / "m.json"), open_file(saved(dates)).table)
    assert found.tested.observed.y.tolist() == plain[["days", "died"]].to_numpy().tolist()


def test_doubtful_dates_are_questions(ridge, saved):
    dates, _ = dated()
    early = {
        name: dates[name].map(lambda day: day.replace(day=1 + day.day % 12), na_action="ignore")
        for name in dates.columns[2:]
    }
    file = saved(
        dates.assign(**{name: each.dt.strftime("%d/%m/%Y") for name, each in early.items()})
    )
    assert "diagnosed=day-first" in ridge(file, "days", DURATION, "--accept", stops=True)
    worded = dates.assign(death=dates.death.dt.strftime("%Y-%m-%d").fillna("alive"))
    assert "death=no-date" in ridge(saved(worded), "days", DURATION, "--accept", stops=True)
    assert ridge(saved(worded), "days", DURATION, "--answer=death=no-date")["n"] == N
    assert "holds no dates" in ridge(saved(dates), "t", "--duration=t=age,seen", stops=True)


@given(
    st.lists(
        st.tuples(
            st.dates(pd.Timestamp("1900-03-01").date(), pd.Timestamp("2050-01-01").date()),
            st.integers(-50, 30_000),
        ),
        min_size=3,
        max_size=8,
    )
)
def test_any_dates_give_their_difference(pairs):
    lines = [
        f"{k},{start:%Y-%m-%d},{start + timedelta(days):%d.%m.%Y}"
        for k, (start, days) in enumerate(pairs)
    ]
    table = read_table("\n".join(["k,a,b", *lines, ""]).encode())
    choices = ColumnChoices("t", durations=(Duration("t", "a", "b", unit="weeks"),))
    assert column_of(table, choices, "t").numbers == pytest.approx([days / 7 for _, days in pairs])


def test_a_spreadsheets_durations_and_other_sheets(tmp_path):
    book = openpyxl.Workbook()
    book.active.title, other = "Ward A", book.create_sheet("Ward B")
    book.active.append(["wait", "y"])
    for k in range(30):
        book.active.append([timedelta(minutes=95 * k + 5), k % 7])
    other.append(["only one column"])
    book.save(file := tmp_path / "a.xlsx")
    table = open_file(file).table
    assert table.column("wait").numbers.tolist() == [95 * k + 5 for k in range(30)]
    assert "also has “Ward B”" in table.reading.notes[0]
    with pytest.raises(InputError, match="also has “Ward A”"):
        open_file(file, ReadOptions(sheet="Ward B"))


def export():
    """A longitudinal REDCap export, and its plain twin."""
    frame, generator = synthetic()
    plain = frame.assign(record_id=np.arange(1, N + 1), y0=generator.normal(20, 4, N).round(1))
    arm = np.where(plain.record_id % 2, "_arm_1", "_arm_2")
    first = (
        plain.drop(columns="y")
        .rename(columns={"y0": "y"})
        .assign(redcap_event_name="baseline" + arm, intake_complete=2)
    )
    later = plain[["record_id", "y"]].assign(
        redcap_event_name="month_6" + arm, visit_complete=generator.integers(0, 3, N)
    )
    rows = pd.concat([first, later]).sort_values("record_id", kind="stable")
    rows = rows[
        [
            "record_id",
            "redcap_event_name",
            "age",
            "ferritin",
            "intake_complete",
            "y",
            "visit_complete",
        ]
    ]
    return rows, plain.drop(columns="record_id")


def test_events_become_columns_and_forms_are_no_predictors(ridge, saved):
    rows, plain = export()
    assert "--records columns" in ridge(saved(rows), "y", stops=True)
    fit = ridge(saved(rows), "y (month_6)", "--accept")
    assert list(fit["coefficients"]) == ["age", "ferritin", "y (baseline)"]
    assert list(fit["coefficients"].values()) == pytest.approx(
        list(ridge(saved(plain), "y")["coefficients"].values())
    )


def test_a_value_from_a_later_event_is_asked_about(ridge, saved):
    rows, _ = export()
    rows["mood"] = np.where(rows.age.isna(), np.arange(2 * N) % 11, np.nan)
    assert "mood=later" in ridge(saved(rows), "y (month_6)", "--records=columns", stops=True)


@pytest.mark.parametrize("has_markers", [True, False])
def test_repeated_instruments(has_markers):
    lines = ["id,redcap_repeat_instrument,redcap_repeat_instance,age,hb"]
    for k in range(1, 21):
        lines += [
            f"{k},,,{50 + k},",
            *(f"{k},labs,{turn},,{k + turn / 10}" for turn in range(1, 1 + k % 3)),
        ]
    if not has_markers:
        lines = [",".join(np.delete(line.split(","), [1, 2])) for line in lines]

    def column(how, name):
        return (
            read_table("\n".join([*lines, ""]).encode(), "", ReadOptions(records=how))
            .column(name)
            .numbers
        )

    with pytest.raises(InputError, match="recorded more than once"):
        column(None, "hb")
    assert column("first", "hb")[:3] == pytest.approx([1.1, 2.1, np.nan], nan_ok=True)
    assert column("last", "hb")[:3] == pytest.approx([1.1, 2.2, np.nan], nan_ok=True)
    assert column("columns", "hb (2)")[:3] == pytest.approx([np.nan, 2.2, np.nan], nan_ok=True)
    assert column("visits", "hb")[:4] == pytest.approx([1.1, 2.1, 2.2, np.nan], nan_ok=True)
    assert column("visits", "age")[:4].tolist() == [51, 52, 52, 53]
