"""Jesper Krogh's count(*) of 5 April 2011, and the three remedies that he weighed.

    regimes     his test: the first read after a load, the second, and one from disk
    remedies    ours: the same count with a visibility map, eager TOAST or a slim table

The regimes are about pages alone, so for a slider the engine packs one page and the bench does
the rest. At the original size they run on real tuples, and a test shows that the two agree.
The remedies depend on which rows have changed, so they run on real tuples. Both take `shrink`,
which divides the rows and the caches alike, and give their counts at the original size.
"""

from collections.abc import Callable, Iterable
from dataclasses import dataclass, replace
from functools import lru_cache
from operator import sub
from random import Random
from string import ascii_letters
from typing import NamedTuple

from pgsim.engine.btree.keys import KeyRange
from pgsim.engine.format.columns import INT4, TEXT, Column, Row
from pgsim.engine.format.page import Page
from pgsim.engine.scans import IndexOnlyScan, SeqScan
from pgsim.engine.server import Server
from pgsim.engine.settings import PAGE_SIZE
from pgsim.engine.setup import Setup
from pgsim.engine.table import Table
from pgsim.engine.upkeep.vacuum import Vacuum
from pgsim.engine.write import bulk, modify
from pgsim.experiments import packing
from pgsim.experiments.bench import Bench, Counts, Shape
from pgsim.experiments.hardware import Hardware
from pgsim.experiments.work import Amounts
from pgsim.history.eras import preset
from pgsim.history.slim_table import slim_table

ROWS = 2_000_000
MEMORY = 3 * 2**30 // PAGE_SIZE
SHARED_BUFFERS = 32 * 2**20 // PAGE_SIZE  # the default of the day; the mail does not say
DIRTY_SHARE = 0.2  # of memory, before Linux makes a writer wait: its default vm.dirty_ratio
COLUMNS = (Column("id", INT4), Column("pad", TEXT))

SHRINK = 16
REMEDY_SHRINK = 400
MOST_SHRINK = 1000
SMALLEST_POOL = 16
EAGER = 64  # toast_tuples_per_page, which sets TOAST to work on any row over 120 bytes


@dataclass(frozen=True)
class Work(Amounts):
    """What one count(*) does."""

    rows: float = 0  # tuples and index entries looked at
    hints: float = 0
    copies: float = 0  # of a page, between shared_buffers and the page cache
    disk_reads: float = 0
    disk_writes: float = 0  # those that the query must wait for


def settings_at(shrink: int) -> Setup:
    if isinstance(shrink, bool) or not isinstance(shrink, int) or not 1 <= shrink <= MOST_SHRINK:
        raise ValueError(f"shrink must be a whole number from 1 to {MOST_SHRINK}, not {shrink!r}")
    return preset("2011", shared_buffers=max(SHARED_BUFFERS // shrink, SMALLEST_POOL))


def payload(width: int, *, repetitive: bool = True) -> str:
    return "x" * width if repetitive else "".join(Random(1).choices(ascii_letters, k=width))


@lru_cache(256)
def shape_of(width: int) -> Shape:
    return Shape.of(packing.first_page(preset("2011"), COLUMNS, (1, payload(width))))


def table_pages(width: int) -> int:
    return -(-ROWS // shape_of(width).rows)


@lru_cache(256)
def regimes(
    width: int, shrink: int = SHRINK, dirty_share: float = DIRTY_SHARE, kept_by_system: int = 0
) -> dict[str, Work]:
    """Load, count, count again, empty both caches, and count once more."""
    settings, shape = settings_at(shrink), shape_of(width)
    hardware = Hardware((MEMORY - SHARED_BUFFERS - kept_by_system) // shrink)
    bench = Bench(settings, hardware)
    table = bench.table("t", shape=shape)
    bench.run(bench.copy(table, -(-table_pages(width) // shrink), logged=False))

    def count() -> Work:
        counts: Counts = bench.run(bench.select(table)) * (table_pages(width) / len(table.pages))
        return Work(
            rows=ROWS,
            hints=ROWS * counts.dirtied / table_pages(width),
            copies=counts.reads + counts.written,
            disk_reads=counts.disk_reads,
            disk_writes=max(counts.written - dirty_share * MEMORY, 0),
        )

    first = count()
    bench.pool.checkpoint()
    second = count()
    bench.server.restart()
    hardware.forget(table.pages)
    return {"cached": second, "first-read": first, "disk": count()}


def regimes_on_tuples(width: int, shrink: int) -> dict[str, Work]:
    """The same test with every row there, and its counts as they come."""
    server = Server(settings_at(shrink))
    pool, session = server.pool, server.session()
    pool.storage = hardware = Hardware((MEMORY - SHARED_BUFFERS) // shrink)
    table, text = server.create_table("t", COLUMNS, session), payload(width)
    with bulk.bulk_load(table, session, logged=False):
        for key in range(ROWS // shrink):
            # Each row takes the last one's text, so that it has to be compressed only once.
            text = modify.insert(table, (key, text), session).values[1]
    session.commit()

    def so_far() -> tuple[int, int, int, int]:
        hints = server.transactions.commit_log_lookups
        return hints, table.buffers.read, table.buffers.written, hardware.disk_reads

    def count() -> Work:
        before = so_far()
        session.start_statement()
        rows = sum(1 for _ in SeqScan(table, session))
        session.end_statement()
        hints, reads, written, disk_reads = map(sub, so_far(), before)
        waited_for = max(written - DIRTY_SHARE * MEMORY / shrink, 0)
        return Work(rows, hints, reads + written, disk_reads, waited_for)

    first = count()
    pool.checkpoint()
    second = count()
    pool.restart()
    hardware.forget(table.pages)
    return {"cached": second, "first-read": first, "disk": count()}


class Loaded:
    """A table of real tuples, each a key and then `rest`, loaded and vacuumed."""

    def __init__(
        self, settings: Setup, keys: Iterable[int], rest: Row, *, indexed: bool = True
    ) -> None:
        self.server = Server(settings)
        self.session = session = self.server.session()
        kinds = [INT4, *(TEXT if isinstance(value, str) else INT4 for value in rest)]
        columns = [Column(f"c{number}", kind) for number, kind in enumerate(kinds)]
        self.table = table = self.server.create_table("t", columns, session)
        with bulk.bulk_load(table, session, logged=False):
            self.unchanged = [modify.insert(table, (key, *rest), session) for key in keys]
        session.commit()
        if indexed:
            self.server.create_index("t_pkey", table, [0], session, unique=True)
            session.commit()
        Vacuum(table, session).run()
        session.commit()
        Random(1).shuffle(self.unchanged)

    def update(self, rows: int) -> None:
        """Write new versions of so many more rows, chosen at random. No key changes."""
        chosen, self.unchanged = self.unchanged[:rows], self.unchanged[rows:]
        self.session.start_statement()
        for old in sorted(chosen, key=lambda version: version.tid):
            modify.update(self.table, old, old.values, (), self.session)
        self.session.commit()

    def count_by_index(self) -> int:
        """Returns the heap fetches."""
        self._run(scan := IndexOnlyScan(self.table.indexes[0], KeyRange(), self.session))
        return scan.heap_fetches

    def count(self, table: Table) -> None:
        self._run(SeqScan(table, self.session))

    def _run(self, scan: SeqScan | IndexOnlyScan) -> None:
        self.session.start_statement()
        for _ in scan:
            pass
        self.session.end_statement()
        self.session.commit()


class _Requests(Hardware):
    """Stands beneath the pool, and notes the pages that it is asked for."""

    def __init__(self) -> None:
        super().__init__(0)
        self.pages: list[Page] = []

    def read(self, page: Page) -> None:
        self.pages.append(page)


class Count(NamedTuple):
    """One way to count, on the scale model, once hint bits are set and dead entries killed."""

    rows: int
    requests: list[Page]  # what the pool asks of the operating system
    shrink: int

    def work(self, cache: int) -> Work:
        """When it is run over and over, and the page cache holds so many of the pages."""
        hardware = Hardware(cache)
        for _ in range(2):
            before = hardware.disk_reads
            for page in self.requests:
                hardware.read(page)
        reads = hardware.disk_reads - before
        return Work(self.rows, copies=len(self.requests), disk_reads=reads) * self.shrink


class Remedies(NamedTuple):
    counts: dict[str, Count]
    pages_loaded: int  # by the ordinary table of the scale model, before any churn
    heap_fetches: int
    chunks: int

    def work(self, table_to_cache: float) -> dict[str, Work]:
        """All four get the same memory, which is a fraction of the ordinary table."""
        cache = round(self.pages_loaded / table_to_cache)
        return {name: count.work(cache) for name, count in self.counts.items()}


def load(width: int, shrink: int = REMEDY_SHRINK, *, shuffled: bool = False) -> Loaded:
    """His table with a primary key and text that does not compress, as of release 9.2."""
    settings = replace(settings_at(shrink), index_only_scans=True)
    keys = list(range(ROWS // shrink))
    if shuffled:
        Random(2).shuffle(keys)
    return Loaded(settings, keys, (payload(width, repetitive=False),))


@lru_cache(32)
def remedies(
    width: int, churn: float, shrink: int = REMEDY_SHRINK, *, shuffled: bool = False
) -> Remedies:
    """`churn` is the share of the rows that have been updated since VACUUM."""
    plain, rows = load(width, shrink, shuffled=shuffled), ROWS // shrink
    pages_loaded = len(plain.table.pages)
    plain.update(round(rows * churn))
    counts = {"no remedy": _by_scan(plain, plain.table, shrink)}
    fetches: list[int] = []
    requests = _settled_requests(plain, lambda: fetches.append(plain.count_by_index()))
    counts["visibility map"] = Count(rows + fetches[-1], requests, shrink)
    counts["eager TOAST"], chunks = _with_eager_toast(width, churn, shrink)
    counts["slim table"] = _by_scan(plain, slim_table(plain.table), shrink)
    return Remedies(counts, pages_loaded, fetches[-1] * shrink, chunks * shrink)


@lru_cache(32)
def _with_eager_toast(width: int, churn: float, shrink: int) -> tuple[Count, int]:
    """The count, and how many chunks there are."""
    settings, rows = replace(settings_at(shrink), toast_tuples_per_page=EAGER), ROWS // shrink
    eager = Loaded(settings, range(rows), (payload(width, repetitive=False),), indexed=False)
    eager.update(round(rows * churn))
    assert eager.table.toast
    return _by_scan(eager, eager.table, shrink), eager.table.toast.stats.n_tup_ins


def _by_scan(loaded: Loaded, table: Table, shrink: int) -> Count:
    requests = _settled_requests(loaded, lambda: loaded.count(table))
    return Count(sum(1 for page in table.pages for _ in page.tuples()), requests, shrink)


def _settled_requests(loaded: Loaded, count: Callable[[], object]) -> list[Page]:
    """The second run starts with an empty pool: at full size, not even the index would fit."""
    pool = loaded.server.pool
    count()
    pool.restart()
    pool.storage = requests = _Requests()
    count()
    pool.storage = None
    return requests.pages
