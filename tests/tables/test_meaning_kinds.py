"""The same kinds of table under other names, languages and codes. All data are synthetic."""

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from penreg_core import ColumnChoices, InputError, OutcomeKind, accept_likely, fit_path
from penreg_core.tables.design.build import build_design
from penreg_core.tables.meaning.changes import with_correction, with_outcome, with_predictors
from penreg_core.tables.meaning.roles import assign_roles, meaning_of, outcome_kind
from penreg_core.tables.table import read_table


def cohort(seed=0, n=200):
    generator = np.random.default_rng(seed)
    a, b = generator.normal(60, 10, n).round(1), generator.normal(5, 1, n).round(2)
    event, end = generator.exponential(30 * np.exp(-0.03 * (a - 60))), generator.uniform(5, 80, n)
    time, died = np.minimum(event, end).round(2) + 0.01, (event < end).astype(int)
    return pd.DataFrame({"a": a, "b": b}), time, died, generator


def table_of(frame):
    return read_table(frame.to_csv(index=False).encode())


def asked(frame, outcome, **choices):
    meaning = meaning_of(table_of(frame), ColumnChoices(outcome, **choices))
    return [(question.kind, question.column, question.likely) for question in meaning.unanswered]


def accepted(frame, outcome, **choices):
    table = table_of(frame)
    return build_design(table, accept_likely(table, ColumnChoices(outcome, **choices)))


def terms(design):
    return [term.name for term in design.terms]


@pytest.mark.parametrize(
    ("time_name", "status_name", "no", "yes"),
    [
        ("Monate", "verstorben", 0, 1),
        ("tiempo", "muerte", 0, 1),
        ("T", "E", 0, 1),
        ("futime", "fustat", 0, 1),
        ("ADY", "CNSR", 1, 0),
        ("weeks", "censored", "yes", "no"),
        ("pfs_months", "pfs_status", "0:CENSORED", "1:PROGRESSION"),
        ("time_to_stroke", "stroke", "No", "Yes"),
        ("suivi", "etat", "Alive", "Dead"),
        ("months", "tumour_status", 0, 1),
    ],
)
@pytest.mark.parametrize("seed", range(3))
def test_a_time_beside_its_status_is_survival(time_name, status_name, no, yes, seed):
    frame, time, died, _ = cohort(seed)
    design = accepted(
        frame.assign(**{time_name: time, status_name: np.where(died, yes, no)}), time_name
    )
    assert design.y.tolist() == np.column_stack([time, died]).tolist() and terms(design) == [
        "a",
        "b",
    ]


@pytest.mark.parametrize("levels", [("lebt", "tot"), (1, 2), ("A", "B")])
@pytest.mark.parametrize("order", [1, -1])
def test_unfamiliar_codes_are_never_guessed(levels, order):
    frame, time, died, _ = cohort()
    pair = [("months", time), ("zustand", np.take(levels, died))][::order]
    with pytest.raises(InputError, match="still open"):
        accepted(frame.assign(**dict(pair)), "months")


def test_two_plain_statuses_are_a_question():
    frame, time, died, generator = cohort()
    frame = frame.assign(
        relapse=generator.integers(0, 2, 200), died=died, c=frame.b**2, months=time
    )
    assert asked(frame, "months") == [("survival", "months", None)]


@given(seed=st.integers(0, 10**6), n=st.sampled_from([25, 60, 300, 1500]))
@settings(max_examples=60)
def test_an_ordinary_table_is_never_asked_about_its_meaning(seed, n):
    generator = np.random.default_rng(seed)
    frame = pd.DataFrame(
        {
            "age": generator.normal(65, 12, n).round().clip(18, 95),
            "sex": generator.choice(["F", "M"], n),
            "sodium": generator.normal(139, 3, n).round(),
            "crp": generator.lognormal(2, 1, n).round(1),
            "stage": generator.integers(1, 5, n),
            "smoker": generator.integers(0, 2, n),
        }
    )
    signal = 0.04 * (frame.age - 65) + 0.6 * frame.smoker + generator.logistic(size=n)
    for name, y in {"sbp": (135 + 8 * signal).round(), "poor": (signal > 0.3).astype(int)}.items():
        assert asked(frame.assign(**{name: y}), name) == []


@pytest.mark.parametrize(
    ("no", "yes"),
    [("non-responder", "responder"), ("Not readmitted", "Readmitted"), ("disease-free", "sepsis")],
)
def test_the_negated_word_is_not_the_event(no, yes):
    frame, _, died, _ = cohort()
    assert asked(frame := frame.assign(y=np.where(died, yes, no)), "y") == []
    assert accepted(frame, "y").y.tolist() == died.tolist()


@pytest.mark.parametrize("tick", ["Yes", "x", 1])
def test_ticks_and_blanks_can_be_the_outcome(tick):
    frame, _, died, _ = cohort()
    frame = frame.assign(fell=[tick if each else None for each in died])
    assert asked(frame, "fell") == [("blank", "fell", "blank")]
    assert accepted(frame, "fell").y.tolist() == died.tolist()


def test_an_unnamed_exposure_is_found_by_its_slope():
    frame, _, _, generator = cohort(n=400)
    years = generator.uniform(0.2, 6, 400).round(2)
    design = accepted(frame.assign(Jahre=years, falls=generator.poisson(0.8 * years)), "falls")
    assert design.kind.exposure == "Jahre" and design.offset == pytest.approx(np.log(years))
    foreign = frame.assign(Jahre=years, Stuerze=generator.poisson(0.5 * years))
    assert [each[:2] for each in asked(foreign, "Stuerze")] == [("exposure", "Jahre")]


def test_a_tally_under_other_names():
    cells = pd.MultiIndex.from_product([[1, 2, 4, 8], list("AB")], names=["Dosis", "Arm"]).to_frame(
        index=False
    )
    total, cured = (
        np.array([40, 52, 61, 38, 47, 55, 43, 66]),
        np.array([3, 9, 14, 12, 20, 31, 30, 58]),
    )
    wide = accepted(cells.assign(geheilt=cured, behandelt=total), "geheilt")
    long = pd.concat(
        [cells.assign(geheilt=1, Anzahl=cured), cells.assign(geheilt=0, Anzahl=total - cured)]
    )
    for design in (wide, accepted(long, "geheilt")):
        assert (design.n_rows, design.y.sum(), terms(design)) == (
            total.sum(),
            cured.sum(),
            ["Dosis", "Arm=B"],
        )
        assert design.X[:, 0] @ design.y == cells.Dosis @ cured


def leaks():
    _, time, died, generator = cohort(n=300)
    score = generator.normal(size=300).round(2)
    return {
        "a cause given only for the dead": (
            "y",
            died,
            np.where(died, generator.choice(list("ABC"), 300), ""),
        ),
        "a scale that was cut": ("y", (score > 0.5).astype(int), score),
        "the cut of a scale": ("y", score, np.where(score > 0.5, "high", "low")),
        "another unit": ("y", score + 9, (18 * (score + 9)).round()),
        "a rare part of the outcome": ("y", died, died * (generator.random(300) < 0.3)),
        "the time to another endpoint": (
            "months",
            time,
            np.where(generator.random(300) < 0.6, time, time / 3),
        ),
    }


@pytest.mark.parametrize("name", leaks())
def test_a_column_that_gives_the_outcome_away_is_asked_about(name):
    frame, _, died, _ = cohort(n=300)
    outcome, y, leak = leaks()[name]
    frame = frame.assign(**{outcome: y}, **({"died": died} if outcome == "months" else {}))
    frame.insert(0, "z", leak)
    assert ("timing", "z", "later") in asked(frame, outcome, missing="mean")
    assert terms(accepted(frame, outcome, missing="mean")) == ["a", "b"]


def test_a_change_is_not_predicted_from_its_own_end():
    frame, _, _, generator = cohort()
    after = (frame.a + generator.normal(0, 8, 200)).round(1)
    assert terms(accepted(frame.assign(after=after, y=after - frame.a), "y")) == ["a", "b"]


def test_an_unfamiliar_id_is_found_by_what_repeats_with_it():
    frame, _, _, generator = cohort(n=60)
    visits = frame.assign(Fall=generator.permutation(900)[:60] + 100)[["Fall", "a", "b"]]
    visits = visits.sample(180, replace=True, random_state=1).assign(y=generator.normal(size=180))
    design = accepted(visits, "y")
    assert design.n_patients == visits.Fall.nunique() and terms(design) == ["a", "b"]


def test_cox_never_counts_a_death_twice():
    frame, time, died, _ = cohort(n=80)
    once = frame.assign(patient_id=range(80), months=time, died=died)
    visits = once.loc[once.index.repeat(1 + once.index % 3)]
    for roles in ({}, {"patient_id": "out"}):
        assert asked(visits, "months", roles=roles) == [("repeats", "patient_id", None)]
    first = accepted(visits, "months", answers={"patient_id": frozenset({"first-row"})})
    assert first.y.tolist() == accepted(once, "months").y.tolist()
    recurrent = visits.assign(months=visits.months + np.arange(len(visits)) / 100)
    with pytest.raises(InputError, match="repeated events"):
        accepted(recurrent, "months", answers={"patient_id": frozenset({"first-row"})})


def test_late_entry_under_other_names_is_found_by_its_order():
    frame, time, died, _ = cohort()
    frame = frame.assign(Eintritt=frame.a, Austritt=frame.a + time / 12, tot=died).drop(columns="a")
    design = accepted(frame, "Austritt")
    assert design.kind.start == "Eintritt" and terms(design) == ["b"]


def test_numbered_sites_with_no_familiar_name_are_asked_about():
    frame, _, _, generator = cohort()
    frame = frame.assign(
        Klinikum=generator.choice([301, 302, 303, 417, 418], 200), y=generator.normal(size=200)
    )
    assert "Klinikum=417" in terms(accepted(frame, "y"))


@pytest.mark.parametrize(("share", "is_asked"), [(0.03, False), (0.2, True)])
def test_many_gaps_are_a_question(share, is_asked):
    frame, _, died, _ = cohort()
    frame = frame.assign(y=died, b=frame.b.mask(np.arange(200) < 200 * share))
    assert asked(frame, "y") == [("gaps", "b", "multiple")] * is_asked
    assert accepted(frame, "y").recipe.imputations == (10 if is_asked else 1)


def test_near_ties_are_ties_in_the_library_too():
    frame, time, died, generator = cohort()
    whole = np.ceil(time / 10)
    exact, jittered = (
        fit_path(frame, np.column_stack([each, died]), "ridge", 0.05, "cox").coef
        for each in (whole, whole * (1 + generator.normal(0, 1e-15, 200)))
    )
    assert jittered == pytest.approx(exact, rel=1e-9)


def test_another_time_keeps_the_event_and_the_old_one_is_no_predictor():
    frame, time, died, generator = cohort()
    frame = frame.assign(t1=time, t2=generator.permutation(time), code=np.where(died, "P", "Q"))
    table = table_of(frame)
    choices = ColumnChoices("t1", kind=OutcomeKind("cox", "P", "code"))
    changed = with_outcome(table, choices, "t2")
    assert outcome_kind(table, changed) == outcome_kind(table, choices)
    assert terms(build_design(table, changed)) == ["a", "b"]
    assert terms(build_design(table, with_outcome(table, changed, "b"))) == ["a"]


def test_another_endpoint_takes_its_own_status():
    frame, time, died, generator = cohort()
    frame = frame.assign(
        OS_MONTHS=time, OS_STATUS=died, PFS_MONTHS=time / 2, PFS_STATUS=generator.permutation(died)
    )
    table = table_of(frame)
    changed = with_outcome(table, ColumnChoices("OS_MONTHS"), "PFS_MONTHS")
    assert outcome_kind(table, changed).status == "PFS_STATUS"


def test_a_role_and_a_renamed_event_stay_put():
    frame, _, died, generator = cohort()
    table = table_of(frame.assign(ward=generator.integers(1, 4, 200), y=np.where(died, "P", "Q")))
    choices = ColumnChoices("y", {"ward": "category"}, kind=OutcomeKind(event="Q"))
    again = with_predictors(
        table, with_predictors(table, choices, ["a"]), ["a", "ward"], choices.roles
    )
    assert assign_roles(table, again)["ward"].role == "category"
    renamed = with_correction(table, choices, "y", renamed=(("Q", "well"),))
    assert build_design(table, renamed).y.tolist() == (1 - died).tolist()


@pytest.mark.parametrize("name", ["event_free", "survival", "vivant", "graft_functioning"])
def test_a_yes_for_survival_is_never_taken_for_the_event(name):
    frame, time, died, _ = cohort(n=400)
    frame = frame.assign(months=time, **{name: 1 - died})
    if name == "event_free":
        assert accepted(frame, "months").y[:, 1].tolist() == died.tolist()
    else:
        assert asked(frame, "months", kind=OutcomeKind(status=name)) == [("event", name, None)]


def test_follow_up_under_any_name_does_not_predict_the_event():
    frame, time, died, _ = cohort(n=400)
    assert terms(accepted(frame.assign(meses=time, exitus=died), "exitus")) == ["a", "b"]


def test_a_date_of_death_can_be_the_status():
    frame, time, died, _ = cohort()
    dates = pd.Series(pd.Timestamp("2020-01-01") + pd.to_timedelta(30 * time, "D")).dt.date
    frame = frame.assign(fu_months=time, date_of_death=dates.where(died == 1))
    assert accepted(frame, "fu_months").y.tolist() == np.column_stack([time, died]).tolist()


@pytest.mark.parametrize("mark", ["{}+", ">{}"])
def test_censoring_marked_in_the_time_itself_stops(mark):
    frame, time, died, _ = cohort()
    marked = [
        each if ended else mark.format(each)
        for each, ended in zip(time.round(1), died, strict=True)
    ]
    with pytest.raises(InputError, match="marked with"):
        accepted(frame.assign(survival_months=marked), "survival_months")


def test_a_competing_death_in_its_own_column_is_not_censoring():
    frame, time, relapsed, generator = cohort()
    frame = frame.assign(
        months=time, relapse=relapsed, death=(1 - relapsed) * generator.integers(0, 2, 200)
    )
    kind = OutcomeKind(status="relapse")
    assert accepted(frame, "months", kind=kind).kind.competing_name == "death = 1"
    assert terms(
        accepted(frame, "months", kind=kind, answers={"death": frozenset({"censoring"})})
    ) == ["a", "b"]


@pytest.mark.parametrize("others", [[30, 25, 40, 33, 29, 41], [3, 25, 4, 33, 2, 41]])
def test_events_beside_non_events(others):
    cells = pd.DataFrame(
        {
            "dose": [1, 2, 3] * 2,
            "arm": list("AAABBB"),
            "dead": [4, 9, 14, 6, 12, 20],
            "alive": others,
        }
    )
    design = accepted(cells, "dead")
    assert (design.n_rows, design.y.sum()) == (65 + sum(others), 65)


def test_rows_that_were_pasted_twice_count_once():
    frame, _, died, generator = cohort()
    frame = frame.assign(c=generator.integers(0, 2, 200), died=died)
    assert accepted(pd.concat([frame, frame]), "died").y.tolist() == died.tolist()


def test_record_numbers_under_an_unfamiliar_name_are_no_predictor():
    frame, _, died, generator = cohort()
    frame = frame.assign(
        NHC=generator.choice(900_000, 200, replace=False) + 1000,
        cost=generator.lognormal(10, 0.7, 200).round(),
        died=died,
    )
    assert terms(accepted(frame, "died")) == ["a", "b", "cost"]
