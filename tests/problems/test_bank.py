"""Every problem, for many students: the worked solution is right, and other answers are not."""

import ast
import json
import re
from importlib import import_module
from pathlib import Path

import pytest

from pgsim.problems import Diagnosis, Mechanism, Prediction, Student
from pgsim.problems.problem import plain
from pgsim.problems.student import find_problem
from tests.lessons.running import cells

EXERCISES = Path(__file__).parents[2] / "exercises"
PROJECT = EXERCISES / "source/15-your-own-workload/15-your-own-workload.ipynb"  # marked by hand
SOURCES = sorted(set(EXERCISES.glob("source/*/*.ipynb")) - {PROJECT})
FEW, MANY = 2, 50
SEEDS = [pytest.param(f"s{n}", marks=[pytest.mark.slow] * (n >= FEW)) for n in range(MANY)]
each_source = pytest.mark.parametrize("source", SOURCES, ids=lambda path: path.stem)


def answers(path, student):
    """Run all of a notebook but its checks, and give each problem's name with its answer."""
    names, found = {}, {}
    for code in cells(path, "code"):
        if checked := re.match(r"(\w+)\.check\((\w+)\)", code):
            found[names[checked[1]]._problem] = names[checked[2]]
        else:
            code = code.replace('Student("anyone")', f"Student({student!r})")
            exec(re.sub(r"(?m)^%.*", "", code), names)
    return found


def verdict(problem, answer):
    return problem.verdict(problem.hand_in(answer))


def typical_mistakes(problem):
    """Each with something that the student should be told."""
    if isinstance(problem, Prediction):
        truth = plain(problem.truth())
        wrong = {}
        for text, value in problem.mistakes().items():
            if plain(value) != truth:
                wrong.setdefault(json.dumps(plain(value)), (value, text))
        return list(wrong.values())
    if isinstance(problem, Mechanism):
        return [(function, text) for text, function in problem.mistakes.items()]
    if isinstance(problem, Diagnosis):
        first, second, *rest = problem._ailments.values()
        swapped = dict(zip(problem.patients, [second, first, *rest], strict=True))
        return [(swapped, problem.signs[second])]
    module = type(problem).__module__.rpartition(".")[2]
    mistake = getattr(import_module(f"tests.problems.mistakes.{module}"), type(problem).__name__)
    return [mistake(problem)]


@pytest.mark.parametrize("student", SEEDS)
@each_source
def test_the_solution_is_right_and_a_typical_mistake_is_named(source, student):
    for problem, answer in answers(source, student).items():
        assert problem.statement()
        assert len(problem.hints) >= 2
        assert repr(verdict(problem, answer)) == "✓ Right.", problem
        mistakes = typical_mistakes(problem)
        assert mistakes, problem
        for mistake, words in mistakes:
            feedback = verdict(problem, mistake)
            assert feedback.attempted, (problem, words)
            assert feedback.share < 1, (problem, words)
            assert words in feedback.message, problem


@pytest.mark.parametrize("student", SEEDS)
@each_source
def test_a_blank_is_not_attempted(source, student):
    for problem, answer in answers(EXERCISES / source.name, student).items():
        feedback = verdict(problem, answer)
        assert (feedback.share, feedback.attempted) == (0, False), problem


@pytest.mark.slow
@each_source
def test_a_neighbour_s_numbers_are_mostly_wrong(source):
    """Code is another matter: a function that is right is right for everybody."""
    solved = [answers(source, f"s{n}").items() for n in range(13)]
    for same_problem in zip(*solved, strict=True):
        problems, theirs = zip(*same_problem, strict=True)
        if not callable(theirs[0]):
            copied = [verdict(p, a).share == 1 for p, a in zip(problems[1:], theirs, strict=False)]
            assert sum(copied) <= len(copied) / 3, problems[0]


@each_source
def test_nonsense_is_wrong_and_raises_nothing(source):
    for name in re.findall(r'me\.problem\("(.+)"\)', "\n".join(cells(source, "code"))):
        posed = Student("s0").problem(name)
        for nonsense in (-7.5, "DROP <b>", [[]], {"A": [1]}, object(), lambda: 1 / 0):
            feedback = posed.check(nonsense)
            assert (feedback.share, feedback.attempted) == (0, True), (name, nonsense)
            assert "<b>" not in feedback._repr_html_().partition("</b>")[2]


@each_source
def test_an_assignment_has_about_five_problems_and_most_marks_are_not_for_predictions(source):
    notebook = json.loads(source.read_text(encoding="utf-8"))
    marks = predictions = count = 0
    for cell in notebook["cells"]:
        if points := cell["metadata"].get("nbgrader", {}).get("points"):
            marks, count = marks + points, count + 1
            if cell["cell_type"] == "code":
                call = ast.parse("".join(cell["source"])).body[-1].value
                assert call.keywords[0].value.value == points
                predictions += points * issubclass(find_problem(call.args[0].value), Prediction)
    assert 4 <= count <= 6
    assert predictions < marks / 3
