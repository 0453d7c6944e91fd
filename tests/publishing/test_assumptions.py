"""The checks of proportional hazards and of proportional odds."""

import numpy as np
import pandas as pd
from cohorts import analysed, cohort, file_of, written
from numpy.testing import assert_allclose
from support import case_frame, reference_cases

from penreg_core import (
    ColumnChoices,
    OutcomeKind,
    Ridge,
    Settings,
    analyse,
    open_file,
)
from penreg_core.analysis.assumptions import check_or_why_not
from penreg_core.evaluation.proportional_hazards import drift_of
from penreg_core.problems.dataset import make_dataset
from penreg_core.report.text import assumptions


@reference_cases("more_outcomes", where=lambda case: "proportional_hazards" in case)
def test_the_check_of_hazards_matches_cox_zph(case):
    frame = case_frame(case)
    X = frame.assign(**{"sex=m": frame.get("sex") == "m"})[case["columns"]].to_numpy(float)
    y = frame[[*filter(None, [case["start"]]), case["outcome"], case["event"]]]
    data = make_dataset(
        X, y, family="cox", strata=frame[case["strata"]] if case["strata"] else None
    )
    coef = np.array(case["unpenalised"]["coef"])
    found = drift_of(data.observed, X, coef, list(np.arange(coef.size)[:, None]))
    assert_allclose(found.chi_square, case["proportional_hazards"]["chisq"], rtol=1e-6)
    assert_allclose(found.p, case["proportional_hazards"]["p"], rtol=1e-5)


def test_crossing_hazards_are_found_and_strata_mend_them(tmp_path):
    frame = cohort("strata", n=900)
    is_west = frame.ward == "west"
    frame.loc[is_west, "months"] = (14 * (frame.months[is_west] / 3) ** 0.35).round(2)
    path = file_of(frame, tmp_path)
    analysis = analyse(open_file(path), Settings(ColumnChoices("months"), (Ridge(),)))
    check = check_or_why_not(analysis.fits, analysis.model)
    assert check.culprits[0] == check.strata == "ward" and check.gap.term == "ward=west"
    assert abs(check.gap.predicted - check.gap.observed) > 0.1
    assert f"{check.gap.observed:.1%} is observed" in assumptions.verdict(analysis.design, check)
    mended = analysed("strata", written("strata", tmp_path, n=900), Ridge())
    assert not check_or_why_not(mended.fits, mended.model).culprits


def test_every_failing_predictor_is_named_and_a_category_is_offered_as_strata(tmp_path):
    draw = np.random.default_rng(0)
    age, is_west, noise = draw.normal(size=2000), draw.random(2000) < 0.5, draw.normal(size=2000)
    # Age and ward matter only before month 1.
    early = draw.exponential(2 * np.exp(-1.5 * age - 1.2 * is_west))
    months = np.where(early < 1, early, 1 + draw.exponential(size=2000))
    ward = np.where(is_west, "west", "east")
    frame = pd.DataFrame({"age": age, "ward": ward, "noise": noise, "months": months + 0.01})
    frame["died"] = (frame.index % 9 > 0) * 1
    choices = ColumnChoices("months", kind=OutcomeKind("cox", status="died"))
    analysis = analyse(open_file(file_of(frame, tmp_path)), Settings(choices, (Ridge(),)))
    check = check_or_why_not(analysis.fits, analysis.model)
    assert check.culprits == ("age", "ward") and check.strata == "ward"
    assert "also fails for ward. As strata, ward" in assumptions.verdict(analysis.design, check)


def test_odds_that_are_not_proportional_are_found(tmp_path):
    frame = cohort("ordinal", n=1500)
    fair = analysed("ordinal", file_of(frame, tmp_path), Ridge())
    assert not check_or_why_not(fair.fits, fair.model).culprits
    is_moved = (frame.ward == "west") & (frame.disability == "severe") & (frame.index % 4 > 0)
    bent = analysed(
        "ordinal",
        file_of(frame.assign(disability=frame.disability.mask(is_moved, "dead")), tmp_path),
        Ridge(),
    )
    assert check_or_why_not(bent.fits, bent.model).culprits == ["ward=west"]
