"""The course in a browser alone, as a student meets it."""

import json
from contextlib import contextmanager

import pytest

import pgsim
from pgsim.cli import main
from pgsim.problems import Student
from tests.lessons import browser
from tests.site.visiting import student, text_of

LESSON = "notebooks/00-start-here.ipynb"
PICTURES = ".jp-OutputArea :is(img, svg[role=img]):visible"
SOON = 60_000  # ms
QUERIES = (
    "SELECT kind, reason, block, slot FROM events",
    "SELECT relation, sum(value), avg(value) FROM counters GROUP BY ALL ORDER BY ALL",
    "SELECT lsn, len, flushed FROM wal LIMIT 3",
    "PIVOT (FROM counters WHERE counter LIKE 'p%') ON counter USING max(value) ORDER BY 1",
    "CREATE TABLE é AS SELECT ';' AS a; -- a remark;\n SELECT * FROM é; ",
    "SELECT -1.50 a, 2::double b, 1.1::float c, NULL d, true e, 9007199254740993 f, 'inf'::real g",
    "SELECT date '1969-01-02' a, timestamp '1969-01-02 03:04:05.678901' b, time '01:02:03.5' c",
    "SELECT [1, NULL] a, {'x': 1.5, 'y': ['z']} b, map {1: 'one'} c, 'a'::blob d",
    "SELECT kind FROM events WHERE false",
)
SETUP = """CREATE TABLE "a,""b" (id int PRIMARY KEY, v text); INSERT INTO "a,""b" VALUES (1, '');
    UPDATE "a,""b" SET v = 'é'"""


@pytest.fixture(scope="module")
def site(build):
    return build("build_live.py", into="live")


@contextmanager
def altered(path, change):
    before = path.read_text(encoding="utf-8")
    path.write_text(change(before), encoding="utf-8")
    try:
        yield
    finally:
        path.write_text(before, encoding="utf-8")


def said(page, code):
    return text_of(student(page, "run", code))


def type_in(page, cell_text, typed):
    page.locator(".jp-CodeCell .cm-content", has_text=cell_text).first.click()
    page.keyboard.press("ControlOrMeta+a")
    page.keyboard.insert_text(typed)


def test_lesson_00_from_its_link_to_a_reload_and_an_update_of_the_site(page, server, site):
    from playwright.sync_api import expect

    page.set_viewport_size({"width": 1366, "height": 5000})
    server.held_back = ".wasm"
    page.goto(server.live(LESSON))
    expect(page.locator(PICTURES)).to_have_count(3, timeout=SOON)
    progress = page.locator("#pgsim-notices [role=status]")
    expect(progress).to_contain_text("Fetching Python", timeout=SOON)
    server.release.set()

    student(page, "opened")
    assert not student(page, "hasOwnCopy")  # so a lesson that is only read follows the site
    assert text_of(student(page, "runAll")[0]["outputs"]).count("✓") == 5
    assert sum(size for _, size in server.sent) < 30e6
    expect(page.locator("#pgsim-notices > *")).to_have_count(0)
    timeline = page.locator(".widget-vbox").first
    timeline.locator(".noUi-handle").press("ArrowLeft")
    expect(timeline.locator("svg")).to_contain_text("Step 6", timeout=SOON)

    type_in(page, "db = pgsim.Database()", "mine = 'kept'")
    student(page, "autosaved", "mine = 'kept'")
    with altered(site / "live/files" / LESSON, lambda text: text.replace('ion": "', 'ion": "2')):
        page.reload()
        expect(page.locator(".jp-Notebook")).to_contain_text("mine = 'kept'", timeout=SOON)
        expect(page.locator(PICTURES)).to_have_count(3, timeout=SOON)
        page.get_by_role("button", name="Open the new one").click()
        expect(page.locator(".lm-TabBar-tab.jp-mod-current")).to_contain_text("here-new.ipynb")
        expect(page.locator(".jp-Notebook:visible")).not_to_contain_text("mine = 'kept'")
    # Students' work is stored under this name, so it must outlast every upgrade of JupyterLite.
    stores = page.evaluate("async () => (await indexedDB.databases()).map((each) => each.name)")
    assert "JupyterLite Storage - /some/course/live/" in stores


@pytest.mark.usefixtures("salts")
def test_a_handed_out_copy_is_uploaded_checked_downloaded_and_marked(page, server, tmp_path):
    from playwright.sync_api import expect

    from tests.instructor.classroom import assign

    assert assign("ada", tmp_path / "class", "--assignment", "01", "--practice") == 0
    (copy,) = tmp_path.glob("class/ada/*")
    page.goto(f"{server.address}/live/lab/index.html")
    with page.expect_file_chooser() as chooser:
        page.locator("[title='Upload Files']").first.click()
    chooser.value.set_files(copy)
    page.locator(".jp-DirListing-item", has_text=copy.stem[:9]).dblclick()
    student(page, "opened")

    student(page, "runAll")
    ada = Student("ada", seed=said(page, "print(me.seed)"))
    type_in(page, "answer_1 = ...", f"answer_1 = {ada._draw('pages.TupleLength').truth()}")
    page.keyboard.press("Shift+Enter")
    page.keyboard.press("Shift+Enter")
    check = page.locator(".jp-CodeCell", has_text="p1.check(answer_1)")
    expect(check.locator(".jp-OutputArea")).to_contain_text("✓", timeout=SOON)

    with page.expect_download() as download:
        browser.command(page, "docmanager:download")
    download.value.save_as(copy)
    assert main(["grade", str(tmp_path / "class"), "--out", str(tmp_path / "results")]) == 0
    assert "ada,01-pages-and-tuples,2,20," in (tmp_path / "results/grades.csv").read_text()


def test_what_differs_in_a_browser_gives_the_same_or_says_why_not(page, server):
    page.goto(server.live(LESSON))
    student(page, "opened")
    student(page, "run", f"import pgsim; db = pgsim.Database(); db.sql({SETUP!r})")
    db = pgsim.Database()
    db.sql(SETUP)
    for query in QUERIES:
        there, here = f"(it := db.analyse({query!r})).columns, it.rows", db.analyse(query)
        assert said(page, f"print({there})") == f"{here.columns} {here.rows}"

    chart = "db.analyse('SELECT counter, value FROM counters').chart()"
    assert "data:image/svg+xml" in json.dumps(student(page, "run", chart))
    student(page, "write", "notebooks/mine.csv", "id\r\n6\r\n36\r\n")
    student(page, "run", "db.sql('CREATE TABLE r (id int)'); db.load_csv('r', 'mine.csv')")
    assert said(page, "db.sql('SELECT sum(id) FROM r').value") == "42"
    student(page, "write", "notebooks/uploaded_late.py", "answer = 42")
    assert said(page, "import uploaded_late; uploaded_late.answer") == "42"
    assert "table_map" in "".join(student(page, "complete", "db.tab"))
    for code, refusal in {
        "db.analyse('SELECT nope')": "DuckDB: Binder Error",
        "db.analyse('-- nothing')": "must be a statement of SQL",
        "db.analyse('SELECT interval 1 day')": "cast this INTERVAL to VARCHAR",
        "db.analyse(\"SELECT json_type('1')\")": "DuckDB: Catalog Error",  # and fetches nothing
        "db.sql('SELECT ' + '(' * 5000 + '1' + ')' * 5000)": "ERROR",
        "db.page('r').png()": "cannot be made in a browser",
        "pgsim.compare('SELECT 1')": "needs a real PostgreSQL, which cannot run in a browser.",
    }.items():
        assert refusal in said(page, code)


def test_an_older_browser_is_told_what_it_lacks_and_runs_the_rest(page, server, site):
    older = "delete WebAssembly.Suspending; delete WebAssembly.promising;"
    page.add_init_script(older)
    with altered(site / "live/kernel/kernel.js", lambda script: older + script):
        page.goto(server.live(LESSON))
        student(page, "opened")
    assert "lacks WebAssembly's JavaScript Promise" in page.inner_text("#pgsim-notices")
    checks = text_of(student(page, "runAll")[0]["outputs"]).splitlines()
    assert [line[0] for line in checks] == [*"✓✓✓✗✗"]
    assert "needs a newer browser" in checks[-1]
    assert [move["changed"] for move in student(page, "moveEveryControl")] == [True, True]
    assert "needs a newer browser" in said(page, "db.sql('SELECT 1').chart()")
