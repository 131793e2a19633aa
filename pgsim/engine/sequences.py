"""A sequence: a counter that no rollback winds back, and that a crash can only move on.

It logs some values ahead of those that it has given out, so that most calls write no record.

Left out: its own page.
"""

from dataclasses import dataclass

from pgsim.engine.errors import PgError
from pgsim.engine.mvcc.session import Session
from pgsim.engine.pool.records import SEQUENCE
from pgsim.engine.table import Table

PAGE_AND_TUPLE = 61  # the bytes that a sequence's own page adds to its record


@dataclass(eq=False)
class Sequence:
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

    def restore(self, filenode: int, upcoming: int) -> None:
        """To where a checkpoint or a record had it, unless it has had a new file since."""
        if self.filenode == filenode:
            self.upcoming, self.logged_ahead = upcoming, 0

    def next(self) -> int:
        low, high = self.bounds
        if not low <= self.upcoming <= high:
            end = ("maximum", high) if self.increment > 0 else ("minimum", low)
            raise PgError(
                "2200H", f'nextval: reached {end[0]} value of sequence "{self.name}" ({end[1]})'
            )
        self.upcoming += self.increment
        return self.upcoming - self.increment
