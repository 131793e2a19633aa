"""A trial of each thing that the lessons need. This must load even where they do not."""

import sys
from collections.abc import Callable, Iterator
from importlib import metadata
from io import BytesIO
from typing import TYPE_CHECKING, Any

from pgsim import browser
from pgsim.output import Output
from pgsim.views.results import Shown, show_error, show_remark

if TYPE_CHECKING:
    from pgsim.database import Database

PNG = b"\x89PNG"


def check_setup() -> Output:
    """Try each thing that the lessons need, and say what to do about any that fails."""
    shown: list[Shown] = []
    rows = []
    for name, (trial, libraries) in CHECKS.items():
        fault = _fault_in_browser(name, trial) if browser.IN_BROWSER else _fault(trial, libraries)
        shown.append(show_error(f"✗ {name}: {fault}") if fault else show_remark(f"✓ {name}"))
        rows.append((name, not fault))
    return Output(shown, ["check", "passed"], rows)


def _fault(trial: Callable[[], bool], libraries: tuple[str, ...]) -> str:
    restart = f"and then restart the kernel. This notebook is running {sys.executable}."
    try:
        if unsuitable := dict(_unsuitable(libraries)):
            wanted = " ".join(f'"{each}"' for each in unsuitable)
            found = " and ".join(unsuitable.values())
            return f"{found} will not do.\nRun  %pip install --upgrade {wanted}  {restart}"
        if trial():
            return ""
        cause = "the answer was wrong"
    except Exception as error:
        cause = f"{type(error).__name__}: {error}"
    upgrade = f", or run  %pip install --upgrade {' '.join(libraries)}  " if libraries else " "
    return (
        f"{cause}\nMend any cross above this one first. If there is none, start Jupyter with "
        f"`pgsim lab`{upgrade}{restart}"
    )


def _fault_in_browser(name: str, trial: Callable[[], bool]) -> str:
    """A trial of charts or DuckDB would fetch 10 MB that this lesson may never need."""
    try:
        if name in ("charts", "DuckDB"):
            browser.call("This", "checkFetchable", name)
        elif not trial():
            return "the answer was wrong. Reload the page."
    except Exception as error:
        return str(error)
    return ""


def _unsuitable(libraries: tuple[str, ...]) -> Iterator[tuple[str, str]]:
    """What pgsim's own metadata asks for, and what is installed instead."""
    from packaging.requirements import Requirement

    try:
        declared = metadata.requires("pgsim") or []
    except metadata.PackageNotFoundError:  # it is being run from a clone
        return
    for wanted in map(Requirement, declared):
        if wanted.name in libraries and not wanted.marker:
            version = _version(wanted.name)
            if version and not wanted.specifier.contains(version, prereleases=True):
                yield str(wanted), f"{wanted.name} {version}"


def _version(library: str) -> str | None:
    try:
        return metadata.version(library)
    except metadata.PackageNotFoundError:  # if it is needed, its trial will say so
        return None


def _small_database() -> "Database":
    from pgsim.database import Database

    database = Database()
    database.sql("CREATE TABLE t (id int PRIMARY KEY); INSERT INTO t VALUES (6), (7)")
    return database


def _sql() -> bool:
    query = "UPDATE t SET id = id * 7 WHERE id IN (5, 6); SELECT max(id) FROM t"
    return bool(_small_database().sql(query).value == 42)


def _pictures() -> bool:
    picture = _small_database().page("t")
    is_shown = "text/html" in picture._repr_mimebundle_()[0]
    return is_shown and (browser.IN_BROWSER or picture.png().startswith(PNG))


def _sliders() -> bool:
    from pgsim.views.sliders import sliders

    picture, drawn = _small_database().page("t"), []

    def view(step: int) -> Any:
        drawn.append(step)
        return picture

    panel = sliders(view, step=range(5)).widget()
    parts = [panel]
    for part in parts:
        parts += getattr(part, "children", ())
        if part.has_trait("index"):
            part.index = 3
    can_be_shown = bool(panel._repr_mimebundle_())
    for part in parts:
        part.close()
    return can_be_shown and 3 in drawn


def _charts() -> bool:
    chart = _small_database().sql("SELECT id FROM t").chart()
    image: Any = BytesIO()
    chart.mark_point().encode(x="id").save(image, format="png")
    return bool(image.getvalue().startswith(PNG))


def _duckdb() -> bool:
    query = "SELECT value FROM counters WHERE relation = 't' AND counter = 'pages'"
    return bool(_small_database().analyse(query).value == 1)


CHECKS: dict[str, tuple[Callable[[], bool], tuple[str, ...]]] = {
    "SQL": (_sql, ()),
    "pictures": (_pictures, ("vl-convert-python",)),
    "sliders": (_sliders, ("ipywidgets", "jupyterlab")),
    "charts": (_charts, ("altair", "narwhals", "numpy", "vl-convert-python")),
    "DuckDB": (_duckdb, ("duckdb",)),
}
