"""What the catalog holds besides tables and indexes: views, sequences and functions.

None of them has a page here. A change to one shows to other sessions when it commits, and is
undone by a rollback. Left out: locks on them.
"""

from dataclasses import dataclass, field
from typing import Any, NamedTuple

from pgsim.engine.format.columns import Column, Type
from pgsim.engine.sequences import Sequence
from pgsim.engine.table import Table
from pgsim.sql.syntax import tree

__all__ = ["Sequence", "Version", "View"]


class Version(NamedTuple):
    value: Any  # None once it has been dropped
    made_by: int
    previous: "Version | None"


@dataclass(eq=False)
class View:
    """Its query goes on meaning what it did, whatever is renamed or added afterwards."""

    name: str
    oid: int
    query: tree.Query
    names: list[str] = field(default_factory=list)  # of its columns
    types: list[Type] = field(default_factory=list)
    sources: dict[str, "Table | View"] = field(default_factory=dict)  # by the name in its query
    columns_then: dict[Table, tuple[Column, ...]] = field(default_factory=dict)
    columns_used: set[tuple[Table, int]] = field(default_factory=set)
    functions_used: set[Any] = field(default_factory=set)
    complete: bool = False  # until then, planning its query fills in the rest
