"""The course as it reaches people who have no clone: a wheel, a git URL, and the book."""

import json
import os
import re
import shutil
import subprocess
import sys
import venv
from importlib.util import find_spec
from pathlib import Path
from urllib.parse import unquote
from urllib.request import ProxyHandler, build_opener

import pytest

from pgsim.course import ROOT
from tests.conftest import skip_unless_ci
from tests.lessons.browser import free_port, wait_for

PIP = [sys.executable, "-m", "pip", "--quiet"]


def run(*command, **options):
    done = subprocess.run(command, capture_output=True, encoding="utf-8", check=False, **options)
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


def try_the_commands(python, folder, environment):
    def pgsim(*arguments):
        return run(python, "-m", "pgsim", *arguments, cwd=folder, env=environment)

    home = run(python, "-c", "import pgsim; print(pgsim.__file__)", cwd=folder, env=environment)
    assert ROOT / "pgsim" not in Path(home.strip()).parents
    assert "new" in pgsim("lab", "course", "--no-launch")
    assert len(list(folder.glob("course/notebooks/*.ipynb"))) == 16
    (folder / "é.sql").write_text("SELECT length('é') + 41", encoding="utf-8")
    assert "42" in pgsim("run", "é.sql")
    assert len(json.loads(pgsim("reproduce", "visibility/", "--json"))) == 7

    command = [python, "-m", "pgsim", "lab", "course", "--no-browser", f"--port={free_port()}"]
    private = {"JUPYTER_CONFIG_DIR": folder / "config", "JUPYTER_DATA_DIR": folder / "data"}
    with subprocess.Popen(
        command, cwd=folder, env=environment | private, stderr=subprocess.PIPE, text=True
    ) as lab:
        try:
            addresses = (re.search(r"(http://127.0.0.1:\d+)(/\S+)\?(\S+)", n) for n in lab.stderr)
            server, opens, token = next(filter(None, addresses)).groups()
            assert opens == "/lab/tree/notebooks/00-start-here.ipynb"
            assert wait_for(int(server.rpartition(":")[2]), lab)
            address = f"{server}/api/contents/exercises?{token}"
            assert len(json.load(build_opener(ProxyHandler({})).open(address))["content"]) == 14
        finally:
            lab.kill()


@pytest.fixture(scope="module")
def built(tmp_path_factory):
    """A folder with the wheel, the source archive, and the wheel installed in site/."""
    if not find_spec("hatchling"):
        skip_unless_ci("needs hatchling")
    folder = tmp_path_factory.mktemp("built")
    run(sys.executable, "-m", "hatchling", "build", "--directory", folder, cwd=ROOT)
    (wheel,) = folder.glob("*.whl")
    run(*PIP, "install", "--no-deps", "--no-compile", "--target", folder / "site", wheel)
    return folder


def test_the_wheel_works_outside_the_checkout(built, tmp_path):
    """With this environment's libraries. A slow test finds out whether they are all declared."""
    # With no UTF-8 by default, as on Windows, a file opened without an encoding would show.
    plain = {"LC_ALL": "C", "PYTHONCOERCECLOCALE": "0", "PYTHONUTF8": "0"}
    try_the_commands(sys.executable, tmp_path, os.environ | plain | {"PYTHONPATH": built / "site"})


def test_nothing_that_is_shipped_holds_a_solution(built):
    shutil.unpack_archive(*built.glob("*.tar.gz"), built / "archive", filter="data")
    notebooks = {path: path.read_bytes() for path in built.rglob("*.ipynb")}
    assert len(notebooks) == 2 * (16 + 14)
    assert [path for path, text in notebooks.items() if b"BEGIN SOLUTION" in text] == []


def test_an_install_hands_out_and_marks(built, tmp_path):
    if not find_spec("nbgrader"):
        skip_unless_ci("needs nbgrader")
    from tests.instructor.classroom import Work

    def pgsim(*arguments):
        environment = os.environ | {"PYTHONPATH": built / "site", "XDG_DATA_HOME": tmp_path}
        run(sys.executable, "-m", "pgsim", *arguments, cwd=tmp_path, env=environment)

    (tmp_path / "roster.csv").write_text("id\nada")
    pgsim("assign", "roster.csv", "--out", "class", "--assignment", "02")
    (copy,) = tmp_path.glob("class/ada/*")
    Work.on(copy).save(copy)
    pgsim("grade", "class", "--out", "results")
    assert "ada,02-row-versions,20,20,ok" in (tmp_path / "results/grades.csv").read_text()


@pytest.mark.slow
def test_the_last_commit_installs_from_a_git_url_and_runs_a_lesson(tmp_path):
    venv.create(tmp_path / "venv", with_pip=True)
    (python,) = (*tmp_path.glob("venv/bin/python"), *tmp_path.glob("venv/Scripts/python.exe"))
    environment = {name: value for name, value in os.environ.items() if name != "PYTHONPATH"}
    run(python, *PIP[1:], "install", f"git+{ROOT.as_uri()}", cwd=tmp_path, env=environment)
    try_the_commands(python, tmp_path, environment)
    execute = "from nbclient.cli import main; main()"
    lesson = "course/notebooks/00-start-here.ipynb"
    run(python, "-c", execute, lesson, cwd=tmp_path, env=environment)


@pytest.mark.slow
def test_the_book_has_every_lesson_and_needs_no_network(tmp_path):
    run(sys.executable, ROOT / "tools/build_book.py", tmp_path)
    lessons = sorted(tmp_path.glob("notebooks/*.html"))
    assert len(lessons) == 16
    for page in tmp_path.rglob("*.html"):
        text = page.read_text(encoding="utf-8")
        needed = re.findall(r'<(?:script|img|link)\b[^>]*?(?:src|href)="([^"?#]+)', text)
        assert [each for each in needed if not (page.parent / unquote(each)).exists()] == []
        if page in lessons:
            assert all(each.name in text for each in lessons if each != page)
            assert re.search(r'<img alt="[^"]{20}', text)
