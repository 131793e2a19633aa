"""A server driven a page at a time, for experiments in which the rows do not matter.

The buffer pool, the rings, the order of scans and the log are the engine's own. Only the
tuples are missing: a page just remembers whether it needs hints, or has a dead row. A test
runs the same commands on real tuples, and gets the same counts.
"""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from dataclasses import astuple, dataclass
from typing import NamedTuple

from pgsim.engine.format.page import Fork, Page
from pgsim.engine.heap.logged import HEADER_LOGGED
from pgsim.engine.mvcc.session import Session
from pgsim.engine.pool.records import CHANGE, DELETE, INSERT, VACUUM, Kind
from pgsim.engine.rings import Ring
from pgsim.engine.scans import plan_full_read
from pgsim.engine.server import Server
from pgsim.engine.setup import Setup
from pgsim.engine.table import Table
from pgsim.experiments.hardware import Hardware
from pgsim.experiments.work import Amounts


class Shape(NamedTuple):
    """What a full page of some table is like."""

    rows: int = 24
    tuple_length: int = 329
    hole: int = 0

    @classmethod
    def of(cls, table: Table) -> Shape:
        page = table.peek(0)
        return cls(len(page.items), page.tuples()[0].length, page.hole())


class PlainTable(Fork["PlainPage"]):
    def __init__(self, name: str, shape: Shape) -> None:
        super().__init__(name)
        self.shape = shape

    def cached(self) -> int:
        return sum(page.buffer is not None for page in self.pages)


class PlainPage(Page):
    __slots__ = ("has_dead_row", "needs_hints")
    fork: PlainTable

    def __init__(self, table: PlainTable) -> None:
        super().__init__(table)
        self.has_dead_row = self.needs_hints = False

    def hole(self) -> int:
        return self.fork.shape.hole


@dataclass(frozen=True)
class Counts(Amounts):
    hits: float = 0
    reads: float = 0  # from the operating system, whether or not it had to go to the disk
    disk_reads: float = 0
    seeks: float = 0
    cpu_misses: float = 0
    dirtied: float = 0
    written: float = 0
    wal_bytes: float = 0
    wal_flushes: float = 0


class Bench:
    def __init__(
        self, settings: Setup, hardware: Hardware | None = None, *, tracing: bool = False
    ) -> None:
        self.server = Server(settings, tracing=tracing)
        self.session = self.server.session()
        self.pool = self.server.pool
        self.pool.storage = self.hardware = hardware
        self.tables: list[PlainTable] = []
        self.ring: Ring | None = None  # that of the latest command, for pictures

    def table(self, name: str, pages: int = 0, shape: Shape | None = None) -> PlainTable:
        """A table that is on disk already, and in no cache."""
        self.tables.append(table := PlainTable(name, shape or Shape()))
        for _ in range(pages):
            PlainPage(table).revision = 1
        return table

    def look_up(self, pages: Iterable[PlainPage]) -> None:
        """Visit these pages, as index scans would."""
        for page in pages:
            self.session.visit(page)

    def log(self, page: PlainPage, kind: Kind = CHANGE, data: int = 0) -> None:
        is_new = not page.lsn and not page.revision
        self.pool.log(kind, self.session.xid, ((page, data, "rebuilds" if is_new else "changes"),))

    def truncate(self, table: PlainTable) -> None:
        self.pool.discard(table.pages)
        if self.hardware:
            self.hardware.forget(table.pages)
        table.pages = []

    def counts(self) -> Counts:
        """Everything so far."""
        buffers = [astuple(table.buffers) for table in self.tables]
        hits, reads, dirtied, written = map(sum, zip(*buffers, strict=True))
        below, wal = self.hardware, self.server.wal
        disk = (below.disk_reads, below.seeks) if below else (reads, 0)
        cpu_misses = below.cpu.misses if below and below.cpu else 0
        return Counts(hits, reads, *disk, cpu_misses, dirtied, written, wal.lsn, wal.flushes)

    def run(self, command: Iterator[PlainPage]) -> Counts:
        """Take one of the commands below to its end, and count what it did."""
        before = self.counts()
        for _ in command:
            pass
        return self.counts() - before

    # The commands. Each pauses after every page.

    def select(self, table: PlainTable, session: Session | None = None) -> Iterator[PlainPage]:
        session = session or self.session
        blocks, ring = plan_full_read(table, session)
        self.ring, held = ring, None
        for block in blocks:
            page = session.read_and_pin(table, block, ring)
            if held:  # only now: the last row returned has kept its page pinned until this one
                session.unpin(held)
            held = page
            self._set_hints(page)
            yield page
        session.end_statement()

    def delete(
        self, table: PlainTable, *, every: int = 1, commit: bool = True
    ) -> Iterator[PlainPage]:
        """One row from every so many pages. Rolled back, that leaves only a hint to be set."""
        self.session.writing_xid()
        for page in self.select(table):
            if page.block % every == 0:
                self.session.visit(page)
                self.log(page, DELETE)
                page.has_dead_row, page.needs_hints = commit, True
            yield page
        (self.session.commit if commit else self.session.rollback)()

    def vacuum(self, table: PlainTable, session: Session | None = None) -> Iterator[PlainPage]:
        """Of a table with no index, so in one pass."""
        session = session or self.session
        ring = self.ring = self.server.ring_policy.for_vacuum()
        for block in range(len(table.pages)):
            page = session.read_and_pin(table, block, ring)
            self._set_hints(page)
            if page.has_dead_row:
                page.has_dead_row = False
                self.log(page, VACUUM, 2)
            yield page
            session.unpin(page)

    def copy(
        self, table: PlainTable, pages: int, *, logged: bool = True, batch: int = 1
    ) -> Iterator[PlainPage]:
        """`batch` rows of a page share a record of the log."""
        self.session.writing_xid()
        ring = self.ring = self.server.ring_policy.for_load()
        settings, overhead = self.pool.settings, self.server.wal.format.size(INSERT, 1)
        rows = table.shape.rows
        row = table.shape.tuple_length - settings.tuple_header + HEADER_LOGGED
        sizes = [min(batch, rows - done) * row for done in range(0, rows, batch)]
        per_page = sum(settings.align(overhead + size) for size in sizes)
        table.logged = logged
        for _ in range(pages):
            self.pool.admit(page := PlainPage(table), ring)
            self.log(page, INSERT, per_page - overhead)  # all its rows at once
            self.server.wal.records += (len(sizes) - 1) * logged
            page.needs_hints = True
            yield page
        if not logged:
            self.pool.write_out(table.pages)
        table.logged = True
        self.session.commit()

    def select_into(self, source: PlainTable, target: PlainTable) -> Iterator[PlainPage]:
        """As in 2007: with no log, and no ring for the new pages."""
        for _ in self.select(source):
            self.pool.admit(page := PlainPage(target))
            self.pool.mark_dirty(page)
            page.needs_hints = True
            yield page
        self.pool.write_out(target.pages)

    def _set_hints(self, page: PlainPage) -> None:
        if page.needs_hints:
            page.needs_hints = False
            self.pool.mark_dirty(page)
