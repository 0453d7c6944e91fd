"""What a user does on a page."""

from playwright.sync_api import expect

FIVE = ["Huber", "Ridge", "Lasso", "Elastic net", "Adaptive lasso"]


def settle(page):
    """Wait until the script has been at rest, with no work in progress, for a moment."""
    page.evaluate("window.busyAt = performance.now()")
    page.wait_for_function(
        """() => {
            const state = document.querySelector("[data-testid=stApp]")?.dataset.testScriptState;
            if (state !== "notRunning" || document.querySelector("[data-testid=stProgress]"))
                window.busyAt = performance.now();
            return performance.now() - window.busyAt > 500;
        }"""
    )


def go(page, name):
    page.get_by_test_id("stTopNavLink").filter(has_text=name).last.click()
    expect(page.get_by_role("heading", name=name, exact=True)).to_be_visible()


def press(page, name):
    page.get_by_test_id("stMain").locator("button").get_by_text(name, exact=True).or_(
        page.locator(".explorer button", has_text=name)
    ).first.click()
    settle(page)


def upload(page, address, path):
    page.goto(f"{address}/data")
    page.locator("input[type=file]").set_input_files(path)
    expect(page.get_by_text("Read as:")).to_be_visible()
    settle(page)


def choose(page, label, option, exact=False):
    box = page.get_by_role("combobox", name=label, exact=exact)
    box.scroll_into_view_if_needed()
    page.wait_for_timeout(200)  # a list closes if the page scrolls under it
    box.click()
    page.get_by_role("option", name=option, exact=True).click()
    settle(page)


def type_into(page, label, text, wait=True):
    box = page.get_by_label(label).and_(page.locator("input"))
    box.fill(text)
    box.press("Enter")
    page.wait_for_timeout(500)
    if wait:
        settle(page)


def chart(page, title):
    return page.locator(f"[class*='st-key-chart-{title}'] .main-svg").first
