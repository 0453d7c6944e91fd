"""Designs, studies and sweeps."""

from collections import Counter
from dataclasses import replace
from io import StringIO

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from support import ROOT

from penreg_core import Huber, InputError, Lasso, LeastSquares, Ridge
from penreg_core.analysis.fits import run_collinearity
from penreg_core.analysis.sources import open_example
from penreg_core.common import last_of
from penreg_core.figures.study import winners_map
from penreg_core.outcomes.catalogue import FAMILIES
from penreg_core.penalties.catalogue import PENALTIES
from penreg_core.report.text.study import failure_notes, sweep_verdict, verdict
from penreg_core.saved.study_file import STUDY_FILE
from penreg_core.simulation.cohort import stroke_cohort
from penreg_core.simulation.presets import PRESETS
from penreg_core.simulation.replicates import run
from penreg_core.simulation.scenario import Scenario
from penreg_core.simulation.study import Study, Sweep
from penreg_core.simulation.tally import Method, Tally
from penreg_core.simulation.typed_coefficients import as_runs, parse_runs
from penreg_core.tables.design.build import build_design


@given(st.lists(st.sampled_from([0.0, 1.5, -2.0, 1e-7, 300.0]), max_size=30))
def test_runs_survive_being_written_and_read(values):
    assert parse_runs(as_runs(values)) == tuple(values)


@pytest.mark.parametrize(
    "text", ["3, 1.5, 0×2", "3,1.5,0,0", "3 1,5 0 x 2", "3; 1,5; 0*2;", "[3, 1.5, 0, 0]"]
)
def test_coefficients_as_people_type_them(text):
    assert parse_runs(text) == (3, 1.5, 0, 0)


@pytest.mark.parametrize("text", ["3, 1,5, 2", "three", "1×999999999", "2×1.5"])
def test_coefficients_that_cannot_be_read_are_refused(text):
    with pytest.raises(InputError):
        parse_runs(text)


@pytest.mark.parametrize("structure", ["independent", "ar1", "blocks"])
def test_other_families_have_the_stated_signal(structure):
    scenario = Scenario(
        40_000, 12, "piecewise", structure=structure, family="poisson", signal_sd=0.7
    )
    X, y, coef = scenario.draw()
    assert np.std(X @ coef) == pytest.approx(0.7, rel=0.02)
    assert y.mean() == pytest.approx(np.exp(0.7**2 / 2), rel=0.02)


def test_heavy_tails_are_student_t_with_the_stated_sd():
    y = Scenario(200_000, 1, "none", 2.0, noise="heavy").draw().y
    assert np.quantile(y, 0.975) == pytest.approx(3.182 * 2 / np.sqrt(3), rel=0.02)


def test_least_squares_has_its_textbook_error_and_no_bias():
    n, p = 30, 5
    scenario = Scenario(n, p, noise_sd=2.0, structure="independent")
    study = Study(scenario, (Huber(1.0), LeastSquares()), (1e3,), folds=2, replicates=600)
    (tally,) = last_of(run(study)).tallies
    variance = 4 * p / (n - p - 2)
    assert abs(tally.mean()[1] - (4 + variance) * (1 + 1 / n)) < 3 * tally.se()[1]
    assert abs(tally.variance[1] - variance) < 3 * tally.se("coef_error")[1]
    assert tally.squared_bias[1] < 0.01
    assert tally.squared_bias[0] == pytest.approx(scenario.coef @ scenario.coef, rel=0.01)
    assert (tally.mean("true")[1], tally.mean("false")[1]) == (2, 3)


@pytest.mark.parametrize("family", list(FAMILIES))
def test_every_penalty_runs_in_every_family(family):
    penalties = tuple(kind() for name, kind in PENALTIES.items() if name != "unpenalised")
    if FAMILIES[family].has_class_columns:
        penalties = tuple(each for each in penalties if each.name not in ("mcp", "scad"))
    study = Study(Scenario(150, 3, family=family), penalties, (0.1, 0.01), folds=2, replicates=2)
    (tally,) = last_of(run(study)).tallies
    assert (tally.mean()[:-1] < tally.mean()[-1]).all()  # each beats the mean alone
    assert tally.win_rates.sum() == pytest.approx(1)


def test_equal_methods_are_seldom_told_apart():
    generator, claims = np.random.default_rng(0), 0
    methods = tuple(Method("huber", str(k)) for k in range(5))
    for _ in range(400):
        measures = 10 + generator.standard_normal((30, 5, 5))
        claims += len(Tally(methods, measures, np.zeros((5, 1)), Counter()).leaders) < 5
    assert claims <= 0.05 * 400 + 2 * np.sqrt(0.05 * 0.95 * 400)


def test_a_map_shows_wins_as_wins_and_ties_as_ties():
    sweeps = (Sweep("noise_sd", (0.5, 1.0)), Sweep("n_effects", (0.0, 2.0)))
    study = Study(Scenario(30, 20), (Huber(1e6), Ridge(), Lasso()), replicates=40, sweeps=sweeps)
    results = last_of(run(study))
    cells = winners_map(study, results).data[0].text
    assert [cell.startswith("<b>Lasso") for cell in cells] == [False, True, False, True]
    assert "Lasso in 2 of the 4" in sweep_verdict(results)
    # With so large a σ, Huber is ridge.
    pair = replace(study, penalties=study.penalties[:2], lambdas=(0.1,), sweeps=(), replicates=10)
    (tally,) = last_of(run(pair)).tallies
    assert verdict(tally).startswith("A tie") and tally.win_rates[0] == tally.win_rates[1]


def test_a_sweep_equals_its_separate_studies():
    base = Study(Scenario(20, 4), (Huber(),), replicates=3)
    swept = last_of(run(replace(base, sweeps=(Sweep("n_rows", (20.0, 35.0)),))))
    alone = last_of(run(replace(base, scenario=Scenario(35, 4))))
    assert np.array_equal(swept.tallies[1].measures, alone.tallies[0].measures)


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"sweeps": (Sweep("condition_number", (1, 10)),)}, "needs predictors with a set"),
        ({"sweeps": (Sweep("n_rows", (10.5, 20)),)}, "whole numbers"),
        ({"sweeps": (Sweep("n_rows", (2, 20)),)}, "at least 5 rows"),
        ({"sweeps": (Sweep("n_rows", (9, 20)),) * 2}, "different settings"),
        ({"replicates": 10**6}, "replicates"),
        ({"scenario": Scenario(100_000, 500)}, "the limit is"),
    ],
)
def test_a_faulty_study_is_refused_before_it_runs(changes, message):
    with pytest.raises(InputError, match=message):
        Study(**changes)


def test_replicates_that_cannot_be_fitted_are_counted_and_too_many_refused():
    # Of 9 tosses, 4% have under two heads or two tails; of 6, 22%.
    study = Study(Scenario(9, 2, "none", family="binomial"), (Huber(),), (0.1,), replicates=200)
    results = last_of(run(study))
    (tally,), (note,) = results.tallies, failure_notes(results)
    assert tally.replicates + tally.failures.total() == 200 and "too few events" in note
    with pytest.raises(InputError, match=r"More than 10%.*too few events"):
        last_of(run(replace(study, scenario=replace(study.scenario, n_rows=6))))


@pytest.mark.parametrize("name", PRESETS)
def test_settings_survive_their_file(name):
    study = replace(PRESETS[name].study, sweeps=(Sweep("noise_sd", (1.0, 2.0)),))
    assert STUDY_FILE.read(STUDY_FILE.write(study)) == study


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        (b'"version": 1', b'"version": 2', "newer PenReg"),
        (b'"replicates"', b'"replicats"', "replicats"),
        (b'"n_rows": 100', b'"n_rows": "many"', "scenario.n_rows"),
        (b'"sigma": null', b'"sigma": -1', "above zero"),
        (b'"ridge"', b'"bridge"', "bridge"),
        (b"}", b"", "damaged"),
    ],
)
def test_a_damaged_settings_file_is_refused(old, new, message):
    with pytest.raises(InputError, match=message):
        STUDY_FILE.read(STUDY_FILE.write(Study()).replace(old, new, 1))


def test_the_bundled_cohort_is_the_generators_and_has_the_papers_structure():
    cohort = pd.read_csv(ROOT / "data" / "stroke_synthetic.csv")
    assert cohort.equals(pd.read_csv(StringIO(stroke_cohort().to_csv(index=False))))
    assert len(cohort) == 495 and cohort.ethnic_group.nunique() == cohort.subtype.nunique() == 5
    barthel = cohort.filter(like="barthel")
    assert barthel.min().min() == 0 and barthel.max().max() == 20 and barthel.isna().any().all()
    source = open_example("stroke_synthetic")
    design = build_design(source.table, source.default_choices("barthel_12w"))
    assert source.is_synthetic and len(design.terms) == 13
    assert run_collinearity(design).uncentred.indices.max() > 100
