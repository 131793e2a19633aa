"""What the catalog holds besides tables and indexes: views, sequences and functions.

None of them has a page here. A change to one shows to other sessions when it commits, and is
undone by a rollback. Left out: locks on them, and a sequence's own page.
"""

from dataclasses import dataclass, field
from typing import Any, NamedTuple

from pgsim.engine.errors import PgError
from pgsim.engine.format.columns import Column, Type
from pgsim.engine.mvcc.session import Session
from pgsim.engine.pool.records import SEQUENCE
from pgsim.engine.table import Table
from pgsim.sql.syntax import tree

PAGE_AND_TUPLE = 61  # the bytes that a sequence's own page adds to its record


class Version(NamedTuple):
    value: Any  # None once it has been dropped
    made_by: int
    previous: "Version | None"


@dataclass(eq=False)
class Sequence:
    """A rollback does not wind it back."""

    name: str
    oid: int
    increment: int = 1
    start: int = 1
    bounds: tuple[int, int] = (1, 2**63 - 1)
    upcoming: int = 1
    logged_ahead: int = 0  # values that it can give before it must write to the log again
    logged_at: int = 0  # and they count only until the next checkpoint
    filenode: int = 0  # RESTART gives it another, so that a rollback can go back
    owner: tuple[Table, int] | None = None  # the column that it is dropped with
    identity: str = ""  # "always" or "by default"

    @property
    def is_unlogged(self) -> bool:
        return self.owner is not None and not self.owner[0].logged

    def log(self, ahead: int, session: Session) -> None:
        """After a crash it goes on from the end of what it logged, which leaves a gap."""
        wal, upcoming = session.pool.wal, self.upcoming + ahead * self.increment
        if not self.is_unlogged:
            wal.insert(SEQUENCE, session.xid, (), (self, self.filenode, upcoming), PAGE_AND_TUPLE)
        self.logged_ahead, self.logged_at = ahead, wal.lsn

    def next(self) -> int:
        low, high = self.bounds
        if not low <= self.upcoming <= high:
            end = ("maximum", high) if self.increment > 0 else ("minimum", low)
            raise PgError(
                "2200H", f'nextval: reached {end[0]} value of sequence "{self.name}" ({end[1]})'
            )
        self.upcoming += self.increment
        return self.upcoming - self.increment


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
