"""pgsim: how PostgreSQL stores data, as a model that you can take apart.

    %load_ext pgsim
    db = pgsim.Database()

    %%sql
    CREATE TABLE t (id int); INSERT INTO t VALUES (1);

    db.page("t")

The names in `__all__` are the public ones. Each is imported when it is first used.
"""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from pgsim.database import Database
    from pgsim.engine.replacement import Policy
    from pgsim.judge import compare
    from pgsim.lessons.reproduction import reproduce
    from pgsim.notebook import load_ipython_extension
    from pgsim.output import SqlError
    from pgsim.reference_strings import replay
    from pgsim.setup_check import check_setup
    from pgsim.views.sliders import sliders
    from pgsim.workloads.report import side_by_side
    from pgsim.workloads.run import bench

__all__ = [
    "Database",
    "Policy",
    "SqlError",
    "bench",
    "check_setup",
    "compare",
    "load_ipython_extension",
    "replay",
    "reproduce",
    "side_by_side",
    "sliders",
]

_HOMES = {
    "Database": "pgsim.database",
    "Policy": "pgsim.engine.replacement",
    "SqlError": "pgsim.output",
    "bench": "pgsim.workloads.run",
    "check_setup": "pgsim.setup_check",
    "compare": "pgsim.judge",
    "load_ipython_extension": "pgsim.notebook",
    "replay": "pgsim.reference_strings",
    "reproduce": "pgsim.lessons.reproduction",
    "side_by_side": "pgsim.workloads.report",
    "sliders": "pgsim.views.sliders",
}


def __getattr__(name: str) -> Any:
    if name == "history":
        return import_module("pgsim.history")
    if name not in _HOMES:
        raise AttributeError(f"module 'pgsim' has no attribute {name!r}")
    return getattr(import_module(_HOMES[name]), name)


def __dir__() -> list[str]:
    return __all__
