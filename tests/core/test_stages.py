"""The Fit page's shortcuts change when results arrive, and never what they are."""

from dataclasses import replace

import pytest
from numpy.testing import assert_array_equal

from penreg_core import Huber, Scenario, Settings, simulated
from penreg_core.analysis.fits import fit_in_stages, run_fit
from penreg_core.common import no_progress
from penreg_core.tables.design.build import build_design


@pytest.mark.parametrize(
    "scenario", [Scenario(40, 6), Scenario(20, 50, noise_sd=0.0), Scenario(60, 4, family="cox")]
)
def test_fits_made_in_stages_or_kept_equal_those_made_at_once(scenario):
    source = simulated(scenario)
    settings = Settings(source.start)
    design = build_design(source.table, settings.columns)
    first, staged = fit_in_stages(design, settings, no_progress, "lasso")
    assert list(first.by_name) == ["lasso"] and staged.by_name["lasso"] is first.by_name["lasso"]

    changed = replace(settings, penalties=(Huber(0.2), *settings.penalties[1:]))
    (kept,) = fit_in_stages(design, changed, no_progress, earlier=staged)
    assert kept.by_name["ridge"] is staged.by_name["ridge"]
    for found, asked in ((staged, settings), (kept, changed)):
        at_once = run_fit(design, asked)
        assert list(found.by_name) == list(at_once.by_name)
        for name, cv in at_once.by_name.items():
            assert_array_equal(found.by_name[name].mean, cv.mean)
            assert_array_equal(found.by_name[name].path.coef, cv.path.coef)
