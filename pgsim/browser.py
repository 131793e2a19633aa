"""What is different where the kernel runs inside a web page, as it does on the course's site.

There are no threads, processes or native libraries. The page's own JavaScript, in `tools/site`,
stands in for them, and this is the one way to it.

    what                 elsewhere       there                   the seam
    drawing a chart      vl-convert      Vega                    views/charts.py
    DuckDB               duckdb          its WebAssembly build   analysis.py
    working ahead        a process       a web worker            views/ahead.py
"""

import sys
from collections.abc import Awaitable
from importlib import import_module
from importlib.machinery import ModuleSpec, PathFinder
from pathlib import Path
from typing import Any, TypeVar

IN_BROWSER = sys.platform == "emscripten"
FETCHED_LATE = ("altair", "numpy")  # a lesson with no chart needs neither

T = TypeVar("T")


class NotInBrowser(RuntimeError):
    def _render_traceback_(self) -> list[str]:
        return [str(self)]  # what a notebook shows in place of a traceback


def site() -> Any:
    """What `tools/site/kernel.js` offers."""
    return import_module("pgsim_site")


def can_wait() -> bool:
    return bool(site().hasPromiseIntegration)


def needs_timer_to_wait() -> bool:
    """Python can pause for JavaScript in a cell or a timer, but not in a widget's callback."""
    return IN_BROWSER and can_wait() and not import_module("pyodide.ffi").can_run_sync()


def wait(awaitable: Awaitable[T]) -> T:
    result: T = import_module("pyodide.ffi").run_sync(awaitable)
    return result


def call(purpose: str, function: str, *arguments: object) -> Any:
    """The answer of one of the site's functions, which may first have to fetch a library."""
    if not can_wait():
        raise NotInBrowser(
            f"{purpose} needs a newer browser. This one lacks WebAssembly's JavaScript Promise "
            "Integration (JSPI)."
        )
    try:
        return wait(getattr(site(), function)(*arguments))
    except import_module("pyodide.ffi").JsException as error:
        raise NotInBrowser(f"{purpose} failed: {error.message}") from None


class SecondLook:
    """For the end of `sys.meta_path`, which is asked only for a module that was not found."""

    def find_spec(self, name: str, package: object = None, *_: object) -> ModuleSpec | None:
        if name in FETCHED_LATE:
            call(f"Importing {name}", "fetchPackage", name)
        # A file may have been uploaded since Python listed this folder, and it would not notice.
        sys.path_importer_cache.pop(str(Path.cwd()), None)
        return None if package else PathFinder.find_spec(name)
