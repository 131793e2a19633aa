"""Every lesson and assignment, from the site that `make site` builds, in two browsers."""

import json
from contextlib import closing
from importlib.util import find_spec

import pytest

from pgsim.course import ROOT
from tests.conftest import skip_unless_ci
from tests.lessons.running import LESSONS, cells, sets_of_controls
from tests.site.visiting import Firefox, find_firefox, student, text_of

pytestmark = pytest.mark.slow

SOLVED = sorted(ROOT.glob("exercises/source/*/*.ipynb"))
NO_SERVER = "This needs a real PostgreSQL, which cannot run in a browser."
WHO_DREW = """import sys, pgsim
def view(n=0):
    who = "the kernel" if "pyodide_kernel" in sys.modules or not n else "a worker"
    return pgsim.Database().sql(f"SELECT {n} AS n").chart().properties(title=f"{n} by {who}")
pgsim.sliders(view, n=range(40)).work_ahead()"""


@pytest.fixture(scope="module")
def site(build):
    return build("build_book.py", "--live")


@pytest.fixture(params=["Chromium", "Firefox"])
def either(request):
    if request.param == "Chromium":
        yield request.getfixturevalue("page")
        return
    if not (find_spec("selenium") and find_firefox()):
        skip_unless_ci("needs selenium, Firefox and geckodriver")
    with closing(Firefox()) as firefox:
        yield firefox


def check_outputs(path, shown):
    saved = [c for c in json.loads(path.read_bytes())["cells"] if c["cell_type"] == "code"]
    for natively, here in zip(saved, shown, strict=True):
        assert here["execution_count"]
        assert "error" not in [output["output_type"] for output in here["outputs"]]
        if "nbval-ignore-output" in natively["metadata"].get("tags", []):
            assert NO_SERVER in text_of(here["outputs"])
        else:
            assert text_of(here["outputs"]) == text_of(natively["outputs"])


@pytest.mark.parametrize("lesson", LESSONS, ids=lambda path: path.stem)
def test_a_lesson_gives_its_saved_results_and_every_control_works(either, server, lesson):
    either.goto(server.live(f"notebooks/{lesson.name}"))
    student(either, "opened")
    check_outputs(lesson, student(either, "runAll"))
    moves = student(either, "moveEveryControl")
    assert len(moves) >= sets_of_controls(lesson) > 0
    assert [m for m in moves if m["error"] or not (m["changed"] and m["cameBack"])] == []


@pytest.mark.parametrize("solved", SOLVED, ids=lambda path: path.stem)
def test_an_assignment_poses_the_same_problems_and_passes_its_solutions(either, server, solved):
    either.goto(server.live(f"exercises/{solved.name}"))
    student(either, "opened")
    student(either, "fillIn", cells(solved, "code"))
    check_outputs(solved, student(either, "runAll"))


def test_neighbours_are_drawn_ahead_and_a_held_key_ends_on_the_right_picture(page, server):
    from playwright.sync_api import expect

    page.goto(server.live(f"notebooks/{LESSONS[0].name}"))
    student(page, "opened")
    student(page, "fillIn", [WHO_DREW, *[""] * len(cells(LESSONS[0], "code"))])
    student(page, "runAll")
    student(page, "run", "import asyncio; from pgsim.views import ahead")
    student(page, "run", "while ahead._busy_in_browser: await asyncio.sleep(0.1)")
    handle, picture = page.locator(".noUi-handle"), page.locator(".widget-vbox svg[role=img]")
    handle.press("ArrowRight")
    expect(picture).to_contain_text("1 by a worker", timeout=60_000)
    for _ in range(30):
        handle.press("ArrowRight", delay=10)
    expect(picture).to_contain_text("31 by", timeout=60_000)
    expect(page.locator(".widget-vbox [role=status]")).to_have_count(0)


def test_the_front_page_steps_with_no_script_and_each_page_leads_to_its_notebook(page, server):
    still = page.context.browser.new_page(java_script_enabled=False)
    still.goto(f"{server.address}/")
    frame = still.locator(".stepper svg:visible")
    assert "2 tuples" in frame.get_attribute("aria-label")
    still.get_by_text("Update one").click()
    assert "lp 1 dead" in frame.get_attribute("aria-label")
    still.keyboard.press("ArrowRight")
    assert "6 tuples" in frame.get_attribute("aria-label")
    still.keyboard.press("ArrowRight")
    assert "Pruning frees 4 tuples" in frame.get_attribute("aria-label")

    for path in (*LESSONS, *ROOT.glob("exercises/*.ipynb")):
        page.goto(f"{server.address}/{path.parent.name}/{path.stem}.html")
        leads_to = page.locator("a.button").evaluate("link => link.href")
        assert leads_to == server.live(f"{path.parent.name}/{path.name}")
    page.goto(f"{server.address}/")
    page.get_by_role("link", name="Take the five-minute tour").click()
    assert "Start here" in page.inner_text(".jp-Notebook h1")


def test_the_site_holds_no_solution(site):
    pages = (path for path in site.rglob("*") if path.suffix in (".ipynb", ".html"))
    told = [path.name for path in pages if b"### BEGIN SOLUTION" in path.read_bytes()]
    assert told == ["instructors.html"]  # which shows how to write one
