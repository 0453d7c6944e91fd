"""The lessons, as a teacher uses them."""

from playwright.sync_api import expect
from steps import press, settle

from penreg_core.lessons.catalogue import LESSONS

DRAWN = (
    "() => JSON.stringify([...document.querySelectorAll('.js-plotly-plot')].map(each => each.data))"
)


def test_a_control_in_each_lesson_moves_its_figure_and_the_address(page, address):
    page.set_viewport_size({"width": 1280, "height": 720})
    page.goto(f"{address}/lessons")
    for number, lesson in enumerate(LESSONS, 1):
        page.get_by_role("radio", name=str(number), exact=True).click()
        expect(page.get_by_role("heading", name=lesson.question)).to_be_visible()
        settle(page)
        expect(page.locator(".st-key-slide .stAlert")).to_be_in_viewport(ratio=1)
        before, control = page.evaluate(DRAWN), lesson.parts[0].controls[0]
        if isinstance(control.start, str):
            page.get_by_role(
                "radio",
                name=control.values[-1]
                if control.start != control.values[-1]
                else control.values[0],
                exact=True,
            ).click()
        else:
            page.get_by_role("slider").first.press("ArrowLeft")
        page.wait_for_function(f"before => ({DRAWN})() !== before", arg=before)
        assert f"{control.key}=" in page.url

    settle(page)
    shared = page.evaluate(DRAWN)
    page.goto(page.url)
    page.wait_for_function(f"shared => ({DRAWN})() === shared", arg=shared)
    press(page, "Analyse these data")
    expect(page.get_by_text("Synthetic data: a curve")).to_be_visible()
    expect(page.get_by_role("heading", name="The fitted curve")).to_be_visible()
    assert "?" not in page.url


def test_back_returns_to_the_lesson_that_was_left(page, address):
    page.goto(f"{address}/lessons?lesson=5")
    settle(page)
    question = page.get_by_role("heading", level=1).inner_text()
    press(page, "Analyse these data")
    page.wait_for_url(lambda url: "lessons" not in url)
    page.go_back()
    expect(page.get_by_role("heading", level=1)).to_have_text(question)
