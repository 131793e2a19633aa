"""`pgsim lab`: what a student gets, and that nothing of theirs is ever replaced."""

import json
import re

import pytest

from pgsim import workspace
from pgsim.cli import main
from pgsim.course import ROOT
from pgsim.workspace import LEDGER, lay_out


def contents(folder):
    files = (path for path in folder.rglob("*") if path.is_file() and path.name != LEDGER)
    return {path.relative_to(folder).as_posix(): path.read_bytes() for path in files}


def test_the_course_is_whole_its_links_work_and_it_has_no_solutions(tmp_path):
    folder = tmp_path / "mon cours (été)"
    assert main(["lab", str(folder), "--no-launch"]) == 0
    assert len(list(folder.glob("notebooks/*.ipynb"))) == 16
    assert len(list(folder.glob("exercises/*.ipynb"))) == 14
    assert not (folder / "pgsim").exists()  # which would be imported in place of the package
    for path in (*folder.rglob("*.ipynb"), *folder.rglob("*.md")):
        text = path.read_text(encoding="utf-8")
        assert path.suffix == ".md" or "BEGIN SOLUTION" not in text
        links = re.findall(r"\]\((?!https?:)([\w./-]+\.\w+|\.\./[\w./-]+)[)#]", text)
        assert [link for link in links if not (path.parent / link).exists()] == [], path.name


def test_the_source_is_what_lessons_link_to_and_takes_in_the_whole_core():
    files = workspace.course_files()
    lessons = b"".join(text for name, text in files.items() if name.startswith("notebooks/"))
    source = {name for name in files if name.endswith(".py")}
    assert source == set(re.findall(r"\]\(\.\./(source/[\w/]+\.py)", lessons.decode()))
    core = files["docs/architecture.md"].decode().partition("## The core")[2].partition("\n## ")[0]
    assert len(re.findall(r"\]\(\.\./source/", core)) == 16


def test_run_again_from_inside_it_changes_nothing(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    assert main(["lab", "--no-launch"]) == 0
    monkeypatch.chdir(folder := tmp_path / "pgsim-course")
    (folder / "notebooks/00-start-here.ipynb").write_text("mine")
    before = contents(folder)
    assert main(["lab", "--no-launch"]) == 0
    assert contents(folder) == before
    assert "1 of yours left alone" in capsys.readouterr().out


def test_an_upgrade_replaces_only_what_the_student_left_alone(tmp_path):
    lay_out(tmp_path, {"a.md": b"1", "b.md": b"1", "c.md": b"1", "d.md": b"1"})
    (tmp_path / "b.md").write_bytes(b"mine")
    (tmp_path / "c.md").write_bytes(b"")
    (tmp_path / "d.md").unlink()
    (tmp_path / "e.md").write_bytes(b"mine")
    lay_out(tmp_path, {"a.md": b"2", "b.md": b"2", "c.md": b"1", "d.md": b"2", "e.md": b"2"})
    assert contents(tmp_path) == {
        "a.md": b"2",
        "b.md": b"mine",
        "b-new.md": b"2",
        "c.md": b"",
        "d.md": b"2",
        "e.md": b"mine",
        "e-new.md": b"2",
    }


def test_the_newer_version_is_the_students_too(tmp_path):
    (tmp_path / "a.md").write_bytes(b"mine")
    lay_out(tmp_path, {"a.md": b"1"})
    (tmp_path / "a-new.md").unlink()
    lay_out(tmp_path, {"a.md": b"1"})
    assert contents(tmp_path) == {"a.md": b"mine"}

    lay_out(tmp_path, {"a.md": b"2"})
    (tmp_path / "a-new.md").write_bytes(b"mine too")
    lay_out(tmp_path, {"a.md": b"3"})
    assert contents(tmp_path) == {"a.md": b"mine", "a-new.md": b"mine too", "a-new-new.md": b"3"}


@pytest.mark.parametrize(
    "ledger", [b"", b"[]", b"\xff\xfe", b'{"format": 1, "files": 3}', b'{"format": 9, "files": {}}']
)
def test_without_a_sound_ledger_nothing_is_replaced(tmp_path, ledger):
    lay_out(tmp_path, {"a.md": b"1"})
    (tmp_path / LEDGER).write_bytes(ledger)
    lay_out(tmp_path, {"a.md": b"2"})
    assert contents(tmp_path) == {"a.md": b"1", "a-new.md": b"2"}


def test_a_link_is_not_written_through(tmp_path):
    lay_out(folder := tmp_path / "course", {"a.md": b"1"})
    (folder / "a.md").rename(elsewhere := tmp_path / "kept.md")
    (folder / "a.md").symlink_to(elsewhere)
    lay_out(folder, {"a.md": b"2"})
    assert (folder / "a.md").is_symlink()
    assert elsewhere.read_bytes() == b"1"


def test_an_interruption_leaves_a_true_ledger(tmp_path, monkeypatch):
    real = workspace.write_whole

    def fail_on_b(path, content):
        if path.name == "b.md":
            raise KeyboardInterrupt
        real(path, content)

    with monkeypatch.context() as patch:
        patch.setattr(workspace, "write_whole", fail_on_b)
        with pytest.raises(KeyboardInterrupt):
            lay_out(tmp_path, {"a.md": b"1", "b.md": b"1"})
    assert list(json.loads((tmp_path / LEDGER).read_text())["files"]) == ["a.md"]


def test_a_clone_is_used_as_it_is():
    assert main(["lab", str(ROOT), "--no-launch"]) == 0
    assert not (ROOT / LEDGER).exists()


def test_a_file_in_the_way_is_named(tmp_path, capsys):
    (essay := tmp_path / "essay").write_text("mine")
    assert main(["lab", str(essay), "--no-launch"]) == 2
    assert f"cannot use {essay}: it is a file" in capsys.readouterr().err
    assert essay.read_text() == "mine"
