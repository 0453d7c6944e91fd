"""Every page and tab, for the outcomes with levels, strata, entry times or a competing event."""

import pytest
from cohorts import COHORTS, written
from test_pages import click, coefficients, finished, start, visit

from penreg_core import ColumnChoices, open_file
from penreg_core.analysis.sources import simulated
from penreg_core.simulation.scenario import Scenario


def through_tabs(app, key):
    for label in [tab.label for tab in app.tabs]:
        app.session_state[key] = label
        yield label, finished(finished(app))


@pytest.mark.parametrize("name", COHORTS)
def test_every_page(name, tmp_path):
    app = start(open_file(written(name, tmp_path, n=200)))
    app.session_state["workspace"].choose(ColumnChoices(COHORTS[name][0], kind=COHORTS[name][1]))
    app.session_state["penalties"], app.session_state["outer repeats"] = (
        ["lasso", "least_squares"],
        1,
    )
    app.session_state["outer folds"] = 3
    assert not visit(app, "data").error
    assert any("crp" in term for term in coefficients(visit(app, "fit")))
    seen = [label for label, page in through_tabs(app, "model tab") if not page.error]
    assert len(seen) == len(app.tabs)
    assert any("Proportional" in label for label in seen) == (
        name not in ("multinomial", "fine_gray")
    )
    assert "CVXPY agrees" in click(app, "Check with CVXPY").success[0].value
    for page in "collinearity", "compare", "inference":
        assert (page, name) == ("inference", "multinomial") or not visit(app, page).error
    assert not any(page.error for _, page in through_tabs(visit(app, "validate"), "validation tab"))
    click(finished(visit(app, "predict")), "Fill in a typical patient")
    assert app.header and app.get("plotly_chart") and not app.warning
    assert not any(page.error for _, page in through_tabs(app, "prediction tab"))
    assert any("Model output" in each.value for each in finished(visit(app, "report")).markdown)


@pytest.mark.parametrize("family", ["ordinal", "multinomial", "fine_gray"])
def test_a_simulation_can_be_analysed(family):
    app = visit(start(simulated(Scenario(150, 6, family=family))), "fit")
    assert not app.error and any(term.startswith("x1") for term in coefficients(app))
