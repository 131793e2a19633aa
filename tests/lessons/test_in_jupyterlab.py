"""What nbval cannot see: that the pictures show in a real JupyterLab, and the controls work."""

import shutil
from contextlib import contextmanager
from importlib.util import find_spec

import pytest

from tests.conftest import skip_unless_ci
from tests.lessons import browser
from tests.lessons.running import LESSONS, sets_of_controls

PICTURES = ".jp-OutputArea :is(img, svg[role=img]):visible"


@pytest.fixture(scope="module", autouse=True)
def chromium():
    if not (find_spec("playwright") and browser.find_chromium()):
        skip_unless_ci("needs playwright and Chromium")


@pytest.fixture(scope="module")
def address(tmp_path_factory):
    with browser.jupyterlab(tmp_path_factory.mktemp("lab")) as address:
        yield address


@pytest.mark.parametrize(
    "lesson",
    [LESSONS[0], *(pytest.param(lesson, marks=pytest.mark.slow) for lesson in LESSONS[1:])],
    ids=lambda path: path.stem,
)
def test_every_control_changes_its_picture(address, lesson):
    from playwright.sync_api import expect

    with browser.offline_page() as page:
        browser.open_lesson(page, address(lesson.name))
        expect(page.locator(".jp-OutputArea img").first).to_be_attached()
        assert "model not found" not in page.text_content(".jp-Notebook")

        browser.run_all(page)
        with_controls = page.locator(".jp-OutputArea-output:has(.widget-vbox)")
        expect(with_controls).to_have_count(sets_of_controls(lesson), timeout=browser.PATIENCE)
        expect(page.locator(".jp-OutputArea [data-mime-type$=stderr]")).to_have_count(0)

        for output in with_controls.all():
            picture = output.locator(browser.SHOWN)
            for control in output.locator(".noUi-handle, .widget-toggle-buttons").all():
                before = picture.evaluate("shown => shown.outerHTML")
                move(control)
                expect(picture).not_to_have_js_property("outerHTML", before, timeout=60_000)
                expect(output.locator("pre.jp-RenderedText")).to_have_count(0)


def test_saved_pictures_come_back_after_a_restart_trusted_or_not(tmp_path):
    from playwright.sync_api import expect

    @contextmanager
    def lesson():
        with browser.jupyterlab(tmp_path) as address, browser.offline_page(height=5000) as page:
            browser.open_lesson(page, address(LESSONS[0].name))
            yield page

    def pictures(page):
        expect(page.locator(PICTURES)).to_have_count(3, timeout=60_000)
        label = "each => each.alt ?? each.ariaLabel"
        return [each.evaluate(label) for each in page.locator(PICTURES).all()]

    with lesson() as page:
        browser.run_all(page)
        expect(page.locator(".pgsim-controls:visible")).to_have_count(2, timeout=60_000)
        live = pictures(page)
        expect(page.locator(".pgsim-saved:visible")).to_have_count(0)
        browser.command(page, "docmanager:save")
    assert live[0].startswith("Page 0 of stock")

    with lesson() as page:
        dead = page.get_by_text("model not found")
        expect(dead).to_have_count(2, timeout=60_000)
        assert pictures(page) == live
        assert not any(each.is_visible() for each in dead.all())
        expect(page.locator(".pgsim-saved:visible").first).to_contain_text("step = 7")

    shutil.rmtree(tmp_path / "data")  # and with it the record of what is trusted
    with lesson() as page:
        assert pictures(page) == live
        expect(page.locator(".jp-OutputArea img")).to_have_count(3)
        assert "widget" not in "".join(page.locator(".jp-OutputArea").all_inner_texts())


def test_a_typed_number_and_a_link_to_a_section(address):
    from playwright.sync_api import expect

    with browser.offline_page() as page:
        browser.open_lesson(page, address("05-the-buffer-cache.ipynb"))
        browser.run_all(page)
        flood = page.locator(".widget-vbox", has_text="table to cache").first
        flood.locator("input").fill("5")
        flood.locator("input").press("Enter")
        expect(flood.locator("svg")).to_contain_text("5 times", timeout=60_000)
        expect(flood.locator("svg")).not_to_contain_text("1.5 times")

        page.get_by_role("link", name="Seq scans roadmap").click()
        expect(page.locator(".jp-MarkdownViewer h2", has_text="Sources")).to_be_in_viewport(
            timeout=60_000
        )


def move(control):
    if control.get_attribute("role") == "slider":
        position = float(control.get_attribute("aria-valuenow"))
        last = float(control.get_attribute("aria-valuemax"))
        control.press("Home" if position > last / 2 else "End")
    else:
        control.locator("button:not(.mod-active)").first.click()
