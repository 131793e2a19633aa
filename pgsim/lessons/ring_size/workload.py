"""The timed tests of "Seq scans roadmap", May 2007.

Heikki Linnakangas ran five commands on TPC-C's stock table, with rings of 1 to 1,024 buffers
and then unpatched ("head"). A run starts with whatever the last left in the caches, so each
series is replayed in the order of his script.

The table, the pool and the page cache are divided by 16, and the counts are
multiplied by as much. The rings and the CPU cache keep their real sizes. With `shrink=1`,
so does everything.
"""

from collections.abc import Iterator, Sequence
from decimal import Decimal
from functools import cache, lru_cache
from typing import Literal, NamedTuple

from pgsim.engine.format.columns import CHAR, DATE, INT2, INT4, NUMERIC, TEXT, VARCHAR, Column
from pgsim.engine.settings import PAGE_SIZE
from pgsim.engine.setup import Setup
from pgsim.experiments import packing
from pgsim.experiments.bench import Bench, Counts, PlainPage, Shape
from pgsim.experiments.hardware import CpuCache, Hardware, RandomPageCache
from pgsim.history.eras import preset
from pgsim.history.old_buffers import FreeListVacuum
from pgsim.history.roadmap import RingsOfOneSize

RingSize = int | Literal["head"]
Runs = dict[RingSize, list[Counts]]  # at full size, in the order in which they were run

MEGABYTE = 2**20 // PAGE_SIZE

# Stated in the mails.
ROWS = 10_000_000  # 100 warehouses
MEMORY = 4096 * MEGABYTE
SHARED_BUFFERS = 1024 * MEGABYTE
CPU_CACHE = 4 * MEGABYTE
RINGS = tuple(2**n for n in range(11))
SELECT_ORDER = (4, 4, 1, 1, 1, 1, 1, 1, 2, 2, 2, *RINGS[2:])
LIMIT_ORDER = (1, 1, 1, 2, 2, *RINGS[2:])
LINEITEM_ROWS = 6_001_215
LINEITEM_RING = 16

# Assumed.
LINEITEM_SHARED_BUFFERS = 32 * MEGABYTE  # the default of the day

SHRINK = 16
RUNS_TO_SETTLE = 5  # after the table is copied
WRITING_RINGS = (*RINGS, 2048, 4096)  # the last two were proposed, but not measured

STOCK = [
    Column("s_i_id", INT4),
    *(Column(name, INT2) for name in ("s_w_id", "s_quantity", "s_order_cnt", "s_remote_cnt")),
    Column("s_ytd", INT4),
    *(Column(f"s_dist_{n:02}", CHAR, 24) for n in range(1, 11)),
    Column("s_data", TEXT),
]
STOCK_ROW = (1, 1, 50, 0, 0, 0, *["x" * 24] * 10, "x" * 38)  # s_data runs from 26 to 50


def may_2007(**switches: object) -> Setup:
    """Short length words had arrived in April."""
    return preset("2007", short_varlena=True, **switches)


@cache
def stock_shape() -> Shape:
    return Shape.of(packing.first_page(may_2007(), STOCK, STOCK_ROW))


def stock_pages() -> int:
    return -(-ROWS // stock_shape().rows)


class Guesses(NamedTuple):
    """What the mails do not say."""

    evicts_at_random: bool = False  # does the page cache?
    kept_by_system: int = 0  # pages of memory
    copying_uses_ring: bool = False  # does the scan of SELECT INTO?


ASSUMED = Guesses()


class Replay:
    """His server, with the stock table loaded and just read from end to end without a ring."""

    def __init__(self, shrink: int = SHRINK, guesses: Guesses = ASSUMED) -> None:
        self.guesses = guesses
        spare = MEMORY - SHARED_BUFFERS - guesses.kept_by_system
        self.hardware = (RandomPageCache if guesses.evicts_at_random else Hardware)(spare // shrink)
        self.bench = Bench(may_2007(shared_buffers=SHARED_BUFFERS // shrink), self.hardware)
        self.pages = stock_pages() // shrink
        self.stock = self.bench.table("stock", self.pages, stock_shape())
        self.copy = self.bench.table("copy", 0, stock_shape())
        self.bench.run(self.bench.select(self.stock))

    def use(self, ring: RingSize) -> None:
        pool = self.bench.pool
        policy = FreeListVacuum(pool) if ring == "head" else RingsOfOneSize(pool, ring)
        self.bench.server.change_rings(policy)

    def time(self, ring: RingSize, command: Iterator[PlainPage]) -> Counts:
        self.use(ring)
        self.bench.pool.checkpoint()
        self.hardware.cpu = CpuCache(CPU_CACHE)  # too small to carry anything over
        counts = self.bench.run(command)
        self.hardware.cpu = None
        return counts * (stock_pages() / self.pages)

    def copy_stock(self, ring: RingSize) -> None:
        self.use(ring if self.guesses.copying_uses_ring else "head")
        self.bench.truncate(self.copy)
        self.bench.run(self.bench.select_into(self.stock, self.copy))

    def delete_a_row_a_page(self, ring: RingSize, *, commit: bool) -> None:
        self.use("head" if ring == "head" else RINGS[-1])
        self.bench.run(self.bench.delete(self.copy, commit=commit))


def replay_reading(shrink: int, guesses: Guesses = ASSUMED) -> dict[str, Runs]:
    tests: dict[str, Runs] = {"select": {}, "vacuum": {}, "limit": {}}
    scripts: list[dict[str, Sequence[RingSize]]] = [
        {"select": SELECT_ORDER, "vacuum": RINGS},
        {"select": ("head", "head"), "vacuum": ("head", "head")},
        # His first test: as many rows, from the start of a larger table.
        {"limit": LIMIT_ORDER},
    ]
    for script in scripts:
        replay = Replay(shrink, guesses)
        for test, order in script.items():
            command = replay.bench.vacuum if test == "vacuum" else replay.bench.select
            for ring in order:
                tests[test].setdefault(ring, []).append(replay.time(ring, command(replay.stock)))
    return tests


@cache
def reading(guesses: Guesses = ASSUMED) -> dict[str, Runs]:
    """The three tests that write nothing, from two models of different sizes."""
    larger, smaller = (replay_reading(n * SHRINK, guesses) for n in (1, 2))
    return {
        test: {
            ring: [
                _corrected(large, small)
                for large, small in zip(runs, smaller[test][ring], strict=True)
            ]
            for ring, runs in by_ring.items()
        }
        for test, by_ring in larger.items()
    }


def _corrected(larger: Counts, smaller: Counts) -> Counts:
    """A ring pushes as many pages out of a small pool as out of a large one, and multiplying up
    would count them 16 times. At 1/32 it counts them 32 times, so the difference shows how much
    to take off. The tests that write take far too long for this to matter.
    """
    return larger - (smaller - larger) * (1 - 1 / SHRINK)


@cache
def vacuum_hintbits(shrink: int = SHRINK, guesses: Guesses = ASSUMED) -> Runs:
    runs: Runs = {}
    order: Sequence[RingSize]
    for order in (WRITING_RINGS, ("head", "head")):
        replay = Replay(shrink, guesses)
        replay.copy_stock("head" if "head" in order else RINGS[-1])
        for ring in order:
            replay.delete_a_row_a_page(ring, commit=False)
            runs.setdefault(ring, []).append(replay.time(ring, replay.bench.vacuum(replay.copy)))
    return runs


@cache
def vacuum_dirty(ring: RingSize, shrink: int = SHRINK, guesses: Guesses = ASSUMED) -> Counts:
    """Each run makes a fresh copy of the table, which floods both caches: so none carries over."""
    replay = Replay(shrink, guesses)
    # The script makes the copy before it changes the setting, so under the last run's ring.
    replay.copy_stock("head" if ring == "head" else ring // 2 or RINGS[-1])
    replay.delete_a_row_a_page(ring, commit=True)
    return replay.time(ring, replay.bench.vacuum(replay.copy))


@cache
def copy(ring: RingSize, logged: bool = True, shrink: int = SHRINK) -> Counts:
    """Each run starts by truncating the table, so none carries over."""
    pages = stock_pages() // shrink
    bench = Bench(may_2007(shared_buffers=SHARED_BUFFERS // shrink))
    if ring != "head":
        bench.server.change_rings(RingsOfOneSize(bench.pool, ring))
    stock = bench.table("stock", 0, stock_shape())
    return bench.run(bench.copy(stock, pages, logged=logged)) * (stock_pages() / pages)


@lru_cache(256)
def on_its_own(test: str, ring: RingSize) -> Counts:
    """A test at a ring size that is not in his script, once the caches have settled."""
    if test.startswith("copy"):
        return copy(ring, logged=test == "copy")
    if test == "vacuum_dirty":
        return vacuum_dirty(ring)
    if test == "vacuum_hintbits":
        replay = Replay()
        replay.copy_stock(RINGS[-1])
        for _ in range(RUNS_TO_SETTLE):
            replay.delete_a_row_a_page(ring, commit=False)
            counts = replay.time(ring, replay.bench.vacuum(replay.copy))
        return counts

    def second_run(shrink: int) -> Counts:
        replay = Replay(shrink)
        command = replay.bench.vacuum if test == "vacuum" else replay.bench.select
        replay.use(ring)
        replay.bench.run(command(replay.stock))
        return replay.time(ring, command(replay.stock))

    return _corrected(second_run(SHRINK), second_run(2 * SHRINK))


@cache
def lineitem(ring: RingSize, shrink: int = SHRINK) -> Counts:
    """CK Tan's count of TPC-H's largest table, which we take to be in the page cache."""
    full_size = packing.table_pages(may_2007(), *_lineitem_row(), LINEITEM_ROWS)
    pages = full_size // shrink  # still more than the pool, which is not scaled
    bench = Bench(may_2007(shared_buffers=LINEITEM_SHARED_BUFFERS), Hardware(pages, CPU_CACHE))
    if ring != "head":
        bench.server.change_rings(RingsOfOneSize(bench.pool, ring))
    table = bench.table("lineitem", pages)
    bench.run(bench.select(table))
    return bench.run(bench.select(table)) * (full_size / pages)


def _lineitem_row() -> tuple[list[Column], tuple[object, ...]]:
    """The columns of the TPC-H specification, with values of typical length."""
    typed: list[tuple[Column, object]] = [
        *((Column(name, INT4), 1) for name in ("order", "part", "supplier", "line")),
        (Column("quantity", NUMERIC), Decimal("25")),
        (Column("price", NUMERIC), Decimal("38255.14")),
        *((Column(name, NUMERIC), Decimal("0.05")) for name in ("discount", "tax")),
        *((Column(name, CHAR, 1), "N") for name in ("flag", "status")),
        *((Column(name, DATE), 0) for name in ("shipped", "committed", "received")),
        (Column("instructions", CHAR, 25), "x" * 25),
        (Column("mode", CHAR, 10), "x" * 10),
        (Column("comment", VARCHAR, 44), "x" * 27),
    ]
    return [column for column, _ in typed], tuple(value for _, value in typed)
