"""Run a lesson in this process, to do what nbval never does: move sliders, and go back."""

import json
import re
from contextlib import redirect_stdout
from functools import cache
from io import StringIO
from pathlib import Path
from typing import NamedTuple
from unittest.mock import patch

from IPython.core.interactiveshell import InteractiveShell
from traitlets.config import Config

from pgsim import Database
from pgsim.views.picture import Picture
from pgsim.views.sliders import Sliders

NOTEBOOKS = Path(__file__).parents[2] / "notebooks"
LESSONS = sorted(NOTEBOOKS.glob("*.ipynb"))
SAID_BY_IPYTHON = r"The pgsim extension is already loaded.*\n.*\n|Out\[\d+\]"


def cells(path, kind):
    notebook = json.loads(path.read_text(encoding="utf-8"))
    return ["".join(cell["source"]) for cell in notebook["cells"] if cell["cell_type"] == kind]


def sets_of_controls(path):
    """Each leaves a note of where it was saved."""
    return path.read_text(encoding="utf-8").count("Run the cell to get its controls")


def section(path, heading):
    """The prose under a second-level heading."""
    prose = "\n".join(cells(path, "markdown"))
    return re.search(rf"(?ms)^## {heading}\n(.*?)(?=^## |\Z)", prose)[1]


class Cell(NamedTuple):
    section: str  # the nearest heading above
    source: str
    varies: bool  # from run to run, as real times do


class LessonRun:
    """A lesson after Run All. Its cells can be run again."""

    def __init__(self, path):
        self.shell = new_shell()
        self.cells = list(_code_cells(path))
        self.sliders = []  # each with the name of its function
        self.makers = {}  # of each database that Run All made, the cell
        self.users = {}  # and the cells that ran SQL on it
        self.outputs = {}
        for cell in self.cells:
            self.outputs[cell], result = self._run_and_watch(cell)
            if isinstance(result, Sliders):
                self.sliders.append((result.view.__name__, result))

    def run(self, cell):
        """All that the cell showed, and its value."""
        with redirect_stdout(StringIO()) as printed:
            outcome = self.shell.run_cell(cell.source)
        outcome.raise_error()
        picture = getattr(outcome.result, "first", outcome.result)
        shown = re.sub(SAID_BY_IPYTHON, "", printed.getvalue())
        return (shown, repr(outcome.result), _drawn(picture)), outcome.result

    def _run_and_watch(self, cell):
        real_init, real_sql = Database.__init__, Database.sql

        def init(database, *era, **settings):
            real_init(database, *era, **settings)
            self.makers[database] = cell

        def sql(database, *script, **options):
            self.users.setdefault(database, set()).add(cell)
            return real_sql(database, *script, **options)

        with patch.object(Database, "__init__", init), patch.object(Database, "sql", sql):
            return self.run(cell)


def _code_cells(path):
    section = ""
    for cell in json.loads(path.read_text(encoding="utf-8"))["cells"]:
        source = "".join(cell["source"])
        if cell["cell_type"] == "markdown":
            section = [section, *re.findall(r"(?m)^#+ (.*)", source)][-1]
        elif not source.startswith("pgsim.reproduce("):  # slow, with no state, and nbval runs it
            yield Cell(section, source, "nbval-ignore-output" in cell["metadata"].get("tags", []))


def _drawn(picture):
    return picture.svg if isinstance(picture, Picture) else ""


@cache
def run_lesson(number):
    (path,) = NOTEBOOKS.glob(f"{number}-*.ipynb")
    return LessonRun(path)


def new_shell():
    shell = InteractiveShell(config=Config({"HistoryManager": {"enabled": False}}))
    shell.display_formatter.mimebundle_formatter.enabled = False
    return shell


def sliders_of(number):
    return run_lesson(number).sliders


def slider(number, name):
    return next(each for called, each in sliders_of(number) if called == name)


def number(picture, pattern):
    """The number that stands at # in the picture's text."""
    found = re.search(pattern.replace("#", r"(\d[\d,]*(?:\.\d+)?)"), picture.text)[1]
    return (float if "." in found else int)(found.replace(",", ""))


def trials(picture):
    """The numbers of each row of a `draw_trials`."""
    rows = [line.partition(": ")[2] for line in picture.text.splitlines() if line.startswith("  ")]
    return [[float(n.replace(",", "")) for n in re.findall(r"\d[\d,.]*", row)] for row in rows]
