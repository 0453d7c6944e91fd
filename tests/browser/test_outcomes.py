"""19,435 real patients, from loading to a verdict, for a yes/no and for a survival outcome."""

import pytest
from cohorts import cohort, written
from playwright.sync_api import expect
from steps import chart, choose, go, press, settle, type_into, upload
from support import INPUTS


@pytest.mark.parametrize(
    ("outcome", "event", "ratio", "score"),
    [
        (
            "dead_or_dependent_6m",
            "The event is 'dead_or_dependent_6m' = 1: 12,125 of the 19,285",
            "odds ratio",
            "AUC 0.7",
        ),
        (
            "days",
            "The event is 'died' = 1",
            "hazard ratio",
            "Concordance 0.7",
        ),
    ],
    ids=["binary", "survival"],
)
def test_the_stroke_trial(page, address, outcome, event, ratio, score):
    page.goto(f"{address}/data")
    press(page, "Use an example")
    press(page, "Stroke: the International Stroke Trial")
    choose(page, "what to predict", outcome)
    expect(page.get_by_text(event)).to_be_visible()

    # One rival, one σ and few folds keep the nested comparison short.
    go(page, "Fit")
    sidebar = page.get_by_test_id("stSidebar")
    for name in ("Ridge", "Elastic net", "Adaptive lasso"):
        sidebar.get_by_role("button", name=name, exact=True).click()
        expect(sidebar.get_by_role("button", name=name, exact=True)).to_have_attribute(
            "aria-pressed", "false"
        )
    sidebar.get_by_text("Cross-validation", exact=True).click()
    type_into(page, "σ grid", "0.1", wait=False)
    type_into(page, "Folds", "3")
    expect(page.locator(".explorer .path")).to_have_count(35)
    expect(page.get_by_text(f"Each {ratio} multiplies")).to_be_visible()
    expect(page.get_by_text(score)).to_be_visible()

    go(page, "Compare")
    expect(page.get_by_test_id("stProgress")).to_contain_text("inside every training set")
    page.wait_for_timeout(500)
    if not sidebar.get_by_text("Outer folds").is_visible():  # it may have stayed open
        sidebar.get_by_text("Cross-validation", exact=True).click()
    type_into(page, "Outer folds", "5", wait=False)
    expect(page.get_by_text("with 5 outer folds")).to_be_visible()
    expect(page.locator(".st-key-verdict h3")).to_contain_text("beats the mean alone")
    expect(page.get_by_text("Open Data Commons Attribution License")).to_be_visible()


def test_signs_linear_constraints_and_groups(page, address):
    upload(page, address, INPUTS / "clean.csv")
    choose(page, "what to predict", "barthel_12w")
    page.get_by_text("Groups, for the group lasso").click()
    page.get_by_text("Constraints on the coefficients").click()
    for label, terms in (
        ("Predictors that stay or go together", ["age", "glucose"]),
        ("Zero or less", ["age", "nihss"]),
        ("Terms in a new constraint", ["age", "nihss"]),
    ):
        for term in terms:
            choose(page, label, term)
            page.keyboard.press("Escape")
        if label.startswith("Predictors"):
            press(page, "Add the group")
    expect(page.get_by_text("age + glucose")).to_be_visible()
    press(page, "Add the constraint")
    expect(page.get_by_text("The constraints are infeasible")).to_be_visible()
    page.get_by_role("button", name="Remove", exact=True).last.click()
    settle(page)
    press(page, "Fit the models")
    expect(page.get_by_text("confined to the set C: age ≤ 0 and nihss ≤ 0")).to_be_visible()
    go(page, "Data")
    expect(page.get_by_text("Signs and bounds")).to_be_visible()  # constraints in use stay in view


def test_hazards_that_cross_are_named_and_strata_are_one_click_away(page, address, tmp_path):
    frame = cohort("strata", n=600)
    is_west = frame.ward == "west"
    frame.loc[is_west, "months"] = (14 * (frame.months[is_west] / 3) ** 0.35).round(2)
    frame.to_csv(tmp_path / "synthetic.csv", index=False)
    upload(page, address, tmp_path / "synthetic.csv")
    choose(page, "what to predict", "months")
    press(page, "Fit the models")
    expect(page.get_by_text("the effect of ward changes with time")).to_be_visible()
    page.get_by_role("tab", name="Proportional hazards").click()
    expect(chart(page, "Is-the-effect")).to_be_visible()
    press(page, "Use ward as strata")
    expect(page.get_by_text("the effect of ward changes with time")).to_have_count(0)
    expect(page.locator(".explorer")).not_to_contain_text("ward")
    go(page, "Data")
    expect(page.get_by_text("Each value of 'ward' has a baseline hazard")).to_be_visible()


def test_a_competing_event_leads_to_fine_gray_and_cox_stays_on_offer(page, address, tmp_path):
    upload(page, address, written("fine_gray", tmp_path))
    choose(page, "what to predict", "months")
    choose(page, "The event is any of", "relapse")
    page.keyboard.press("Escape")
    press(page, "A competing event, which rules the event out")
    expect(page.get_by_text("fitted by Fine–Gray regression")).to_be_visible()
    go(page, "Predict")
    press(page, "Fill in a typical patient")
    expect(page.locator(".st-key-prediction h2")).to_contain_text("%")
    expect(chart(page, "Cumulative-incidence")).to_be_visible()

    go(page, "Data")
    choose(page, "Kind of outcome", "Time to an event (Cox)")
    expect(page.get_by_text("fitted by cause-specific Cox regression")).to_be_visible()
    go(page, "Predict")
    press(page, "Fill in a typical patient")
    expect(page.locator(".st-key-prediction")).to_contain_text("It is no risk")
