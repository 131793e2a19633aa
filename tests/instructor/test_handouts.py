"""What `pgsim assign` puts in a student's hands, and what it keeps back."""

import json
import re
import shutil
import subprocess
import sys
from itertools import permutations

import pytest

from pgsim.cli import main
from pgsim.course import ROOT
from pgsim.instructor.assignments import Installed, as_json, find_assignments
from pgsim.instructor.redaction import redacted
from pgsim.problems import Student
from tests.instructor.classroom import VERSIONS, Work, assign, feedback, grade

pytestmark = pytest.mark.usefixtures("salts")
FILE, TWO = f"{VERSIONS}.ipynb", ("--assignment", "02")
BLOAT = "versions.Bloat"


def student_of(work):
    call = re.search(r"Student\(.*\)", "".join(work.cells[1]["source"]))[0]
    return eval(call)


def solution(work, number, problem):
    names = {f"p{number}": problem}
    exec(work.answer(number)["source"], names)
    return names[f"answer_{number}"]


def test_a_sealed_check_says_only_whether_the_answer_is_well_formed():
    me = student_of(work := Work("ada", VERSIONS, salt="pepper"))
    bloat, leftovers = me.problem(BLOAT), me.problem("versions.Leftovers")
    answers = [
        dict(zip("ABCD", each, strict=True)) for each in permutations(bloat._problem.causes, 4)
    ]
    assert solution(work, 3, bloat) in answers
    verdicts = {bloat.check(each) for each in answers} | set(map(leftovers.check, range(500)))
    assert [(repr(each)[:14], each.share) for each in verdicts] == [("● Well formed.", 0)]
    assert "it has no B" in repr(bloat.check({"A": "purge"}))
    assert "whole number" in repr(leftovers.check(1.5))
    with pytest.raises(ValueError, match="only `pgsim grade`"):
        me.marks(BLOAT, answers[0], out_of=4)
    construction = me.problem("versions.ThreeTruths")
    assert construction.check(solution(work, 4, construction)).share == 1


def test_the_seed_in_a_copy_says_nothing_about_its_diagnosis():
    right = 0
    for number in range(6):
        me = student_of(work := Work(f"s{number}", VERSIONS, salt="pepper"))
        sealed = me.problem(BLOAT)
        assert not hasattr(sealed._problem, "_ailments")
        guess = Student(me.id, seed=me.seed).problem(BLOAT)._problem._ailments
        right += sum(guess[name] == cause for name, cause in solution(work, 3, sealed).items())
    assert right <= 10  # of 24, where chance gives 5


def test_changed_evidence_is_refused_with_what_to_do():
    with pytest.raises(ValueError, match="take this cell again"):
        Student("ada", sealed="eJw")


@pytest.mark.parametrize("assignment", find_assignments(None), ids=lambda each: each.name)
def test_an_install_marks_by_the_same_tests_without_the_solutions(assignment):
    installed = Installed(ROOT / "exercises" / assignment.path.name)
    assert as_json(installed.release) == as_json(assignment.release)
    pairs = zip(installed.master.cells, assignment.master.cells, strict=True)
    assert [
        (a.source, b.source) for a, b in pairs if a.source != b.source and "marks(" in b.source
    ] == []


def test_the_worked_solutions_earn_every_mark_in_sealed_copies(tmp_path):
    assert assign("ada", tmp_path / "class") == 0
    for path in tmp_path.glob("class/ada/*.ipynb"):
        Work.on(path).save(path)
    grade(tmp_path / "class", tmp_path / "out")
    rows = (tmp_path / "out/grades.csv").read_text().splitlines()[1:]
    assert [row.split(",")[2] for row in rows] == ["20"] * 13 + [
        "0"
    ]  # the project is marked by hand


def test_the_feedback_gives_the_verdict_and_no_hidden_test(tmp_path):
    assert assign("ada bo", tmp_path / "class", *TWO) == 0
    loop = "answer_1 = next((n for n in range(999) if p1.check(n).share), -1)"
    Work.on(path := tmp_path / "class/ada" / FILE).write(1, loop).save(path)
    rows = grade(tmp_path / "class", tmp_path / "out")
    assert rows == {"ada": (18, "ok"), "bo": (0, "not attempted")}
    page = re.sub(r"<[^>]*>", "", feedback(tmp_path / "out", "ada", VERSIONS))
    assert (page.count("✓ Right."), page.count("✗ Wrong.")) == (4, 1)
    assert [word for word in ("HIDDEN", "me.marks", "out_of") if word in page] == []


def test_a_practice_copy_checks_everything(tmp_path):
    assert assign("ada", tmp_path / "class", *TWO, "--practice") == 0
    me = student_of(work := Work.on(path := tmp_path / "class/ada" / FILE))
    assert me.problem(BLOAT).check(solution(work, 3, me.problem(BLOAT))).share == 1
    work.save(path)
    assert grade(tmp_path / "class", tmp_path / "out") == {"ada": (20, "ok")}


def test_a_copy_that_checks_itself_is_no_way_round_a_sealed_one(tmp_path):
    assert assign("ada bo cy", tmp_path / "class", *TWO) == 0
    Work("ada", VERSIONS).save(tmp_path / "class/ada" / FILE)
    work = Work.on(path := tmp_path / "class/bo" / FILE)
    work.cells[1]["source"] = Work("bo", VERSIONS).cells[1]["source"]
    work.write(3, "answer_3 = getattr(p3._problem, '_ailments', 0)").save(path)
    rows = grade(tmp_path / "class", tmp_path / "out")
    assert rows["ada"] == (None, "a practice copy, and not the one that was handed out")
    assert rows["bo"] == (16, "another student's seed")


def test_nobody_has_to_remember_a_salt(tmp_path, salts):
    folder = tmp_path / "class"
    assert assign("ada", folder, *TWO, "--salt", "pepper") == 0
    Work.on(folder / "ada" / FILE).save(folder / "ada" / FILE)
    work = (folder / "ada" / FILE).read_text("utf-8")
    assert assign("ada bo", folder, *TWO) == 0
    assert (folder / "ada" / FILE).read_text("utf-8") == work
    assert (
        student_of(Work.on(folder / "bo" / FILE)).seed
        == student_of(Work("bo", VERSIONS, salt="pepper")).seed
    )
    assert not any(b"pepper" in path.read_bytes() for path in folder.glob("*/*"))
    Work.on(folder / "bo" / FILE).save(folder / "bo" / FILE)
    assert grade(folder, tmp_path / "out") == {"ada": (20, "ok"), "bo": (20, "ok")}
    assert not any(b"pepper" in p.read_bytes() for p in tmp_path.glob("out/**/*") if p.is_file())
    assert [path.stat().st_mode & 0o077 for path in salts.iterdir()] == [
        0
    ] or sys.platform == "win32"


def test_a_salt_that_does_not_fit_is_refused_before_anything_is_written(tmp_path, salts, capsys):
    folder, out = tmp_path / "class", tmp_path / "out"
    assert assign("ada bo", folder, *TWO) == 0
    (salt,) = (json.loads(path.read_text())["salt"] for path in salts.iterdir())
    command = ["grade", str(folder), "--out", str(out)]
    assert [main([*command, "--salt", "x"]), assign("cy", folder, *TWO, "--salt", "x")] == [2, 2]
    assert capsys.readouterr().err.count("with another salt") == 2
    shutil.rmtree(salts)  # as on another machine
    assert [main(command), assign("cy", folder, *TWO)] == [2, 2]
    assert capsys.readouterr().err.count("a salt that is not known here") == 2
    assert not out.exists()
    assert not (folder / "cy").exists()
    assert set(grade(folder, out, "--salt", salt).values()) == {(0, "not attempted")}


def test_the_marks_in_the_headings_are_added_up(tmp_path):
    shutil.copytree(ROOT / "exercises/source" / VERSIONS, tmp_path / VERSIONS)
    text = (path := tmp_path / VERSIONS / FILE).read_text("utf-8")
    path.write_text(text.replace('"points": 7', '"points": 12.5'), "utf-8")
    copy = Work("ada", VERSIONS, source=tmp_path).text
    assert "**25.5 marks" in copy
    assert "Write the rule (12.5 marks)" in copy


OWN = b"""
from pgsim.problems import Prediction
from helpers import double, formula as rule
FACTOR = 41

def draw_one(dice):
    return dice.between(1, 9)

class Guess(Prediction):
    hints = ("Think.",)
    def draw(self, dice):
        self.n = double(draw_one(dice))  # which truth() multiplies by 41
    def statement(self):
        return str(self.n)
    def truth(self):
        return self._worked_out()
    def _worked_out(self):
        return rule(double(self.n)) * FACTOR
    mistakes = lambda self: {"Off by one.": self.truth() + 1}
"""
HELPERS = b"def double(n):\n    return 2 * n\ndef formula(n):\n    return n + 777\n"


def test_an_instructor_s_file_loses_its_answers_and_all_that_only_they_use():
    files = redacted({"own.py": OWN, "helpers.py": HELPERS, "rows.csv": b"truth"}, "")
    code = (files["own.py"] + files["helpers.py"]).decode()
    assert [w for w in ("truth", "mistakes", "Off by", "41", "777", "_worked") if w in code] == []
    assert files["rows.csv"] == b"truth"


def test_what_is_left_of_an_instructor_s_files_still_runs(tmp_path):
    for name, content in redacted({"own.py": OWN, "helpers.py": HELPERS}, "").items():
        (tmp_path / name).write_bytes(content)
    code = "import own, pgsim.problems.problem as p; print(own.double(own.draw_one(p.Dice('')))>1)"
    assert subprocess.check_output([sys.executable, "-c", code], cwd=tmp_path).strip() == b"True"
