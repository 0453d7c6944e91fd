"""19,435 real patients, from loading to a verdict, for a yes/no and for a survival outcome."""

import pytest
from playwright.sync_api import expect
from steps import choose, go, press, settle


@pytest.mark.parametrize(
    ("outcome", "event", "ratio", "score"),
    [
        (
            "dead_or_dependent_6m",
            ("the event is dead_or_dependent_6m = 1, in 12,125 of 19,285"),
            "odds ratio",
            "AUC 0.7",
        ),
        (
            "days",
            ("Cox regression of days: the event is died = 1"),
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
    for label, text in (("σ grid", "0.1"), ("Folds", "3")):
        box = sidebar.get_by_label(label).and_(page.locator("input"))
        box.fill(text)
        box.press("Enter")
    settle(page)
    expect(page.locator(".explorer .path")).to_have_count(35)
    expect(page.get_by_text(f"Each {ratio} multiplies")).to_be_visible()
    expect(page.get_by_text(score)).to_be_visible()

    go(page, "Compare")
    expect(page.locator(".st-key-verdict h3")).to_contain_text("beats the mean alone")
    expect(page.get_by_text("Open Data Commons Attribution License")).to_be_visible()
