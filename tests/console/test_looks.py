"""Every page at a phone's width, in the theme that the browser asks for."""

import pytest
from playwright.sync_api import expect

from console.navigation import VIEWS
from tests.console.browsing import sign_in

pytestmark = pytest.mark.long

# The texts whose contrast is below WCAG's 4.5, and the boxes that would have to be scrolled sideways.
FLAWS = """() => {
    const light = colour => colour.match(/[\\d.]+/g).slice(0, 3).map(c => c / 255)
        .map(c => c <= 0.04045 ? c / 12.92 : ((c + 0.055) / 1.055) ** 2.4)
        .reduce((sum, c, i) => sum + c * [0.2126, 0.7152, 0.0722][i], 0.05);
    const behind = e => {
        const colour = getComputedStyle(e).backgroundColor;
        return colour.startsWith("rgb(") ? colour : behind(e.parentElement);
    };
    const faint = [...document.querySelectorAll(".tw *")].filter(e => {
        const ratio = light(getComputedStyle(e).color) / light(behind(e));
        return e.textContent && Math.max(ratio, 1 / ratio) < 4.5;
    });
    const wide = [...document.querySelectorAll("[data-testid=stMain], .sheet")]
        .filter(e => e.scrollWidth > e.clientWidth + 1);
    return [...faint, ...wide].map(e => e.outerHTML.slice(0, 200));
}"""


@pytest.mark.parametrize(("scheme", "background"), [("light", "rgb(248, 250, 252)"), ("dark", "rgb(14, 21, 33)")])
def test_every_page_is_legible_and_fits_a_phone(page, origin, failure, doubt, scheme, background):
    key = "a-long-key-" * 9
    notification = failure(key=key)
    page.emulate_media(color_scheme=scheme)
    page.set_viewport_size({"width": 390, "height": 844})
    page.goto(origin)
    sign_in(page)
    app = page.get_by_test_id("stApp")
    expect(app).to_have_css("background-color", background)

    for view in VIEWS:
        query = {"notification": f"?id={notification}", "search": "?q=ada"}.get(view.path, "")
        page.goto(f"{origin}/{'' if view is VIEWS[0] else view.path}{query}")
        expect(page.locator(".tw h1")).to_be_visible()
        expect(app).to_have_attribute("data-test-script-state", "notRunning")

        assert page.evaluate(FLAWS) == [], view.path

    page.goto(f"{origin}/broadcasts?key={key}")
    page.get_by_role("button", name="Recall").click()
    expect(page.get_by_text("for good?")).to_be_visible()
    assert page.evaluate(FLAWS) == []
