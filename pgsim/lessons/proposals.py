"""Lessons 07 and 08: what the thread proposed for reading and for writing, and never measured.

The workloads are ours. Each picture names the costs that it has to assume.
"""

from functools import cache, partial
from typing import Any

from pgsim.arguments import check_choice, check_number, check_whole
from pgsim.engine.format.columns import CHAR, INT4, Column
from pgsim.engine.server import Server
from pgsim.engine.settings import PAGE_SIZE
from pgsim.engine.upkeep.vacuum import Vacuum
from pgsim.engine.write import modify
from pgsim.experiments.bench import Bench
from pgsim.experiments.disk import REQUEST, SEEK, TRANSFER
from pgsim.experiments.hardware import Hardware
from pgsim.history.batches import BatchRing, BatchScan, calls_to_scan
from pgsim.history.roadmap import ClockWithWriter, RingForEachPass, RingsOfOneSize
from pgsim.lessons.ring_size import study as costs
from pgsim.lessons.ring_size.workload import CPU_CACHE, may_2007, stock_shape
from pgsim.lessons.synchronized_scans import workload as timed
from pgsim.lessons.synchronized_scans.workload import Race, Scanner
from pgsim.scoring.jobs import shipped
from pgsim.scoring.prices import Prices
from pgsim.views.picture import Picture
from pgsim.views.trials import Measure, draw_trials

__all__ = ["rows_in_batches", "ways_of_reading", "ways_of_writing"]

POOL, PAGES = 1024, 4096
OS_READ_AHEAD = 4  # pages: the 32 kB that the thread found it to be worth
CALL_NS = 16  # 15% of what a row costs, the middle of the 10 to 20% that CK Tan claimed
WRITE_CALL_MS = 0.01
THE_DISK = (
    f"a disk that takes {SEEK:g} ms to seek, {REQUEST:g} ms for a request and {TRANSFER:g} ms "
    f"for a page, and an operating system that reads {OS_READ_AHEAD} pages at a time"
)
SECONDS, MILLISECONDS = (
    Measure("Time", "s", 2, is_time=True),
    Measure("Time", "ms", 1, is_time=True),
)
FLUSHES, EVICTED = Measure("Waits for the log", "flushes"), Measure("Others evicted", "pages")

# Each is a ring's size, and how it batches.
READING: dict[str, tuple[int, dict[str, Any]]] = {
    "a page at a time": (32, {}),
    "four at a time, then thrown out": (16, {"reads": 4, "ahead": 8, "throws_out": True}),
    "32 in one call, ring of 256 kB": (32, {"reads": 32, "two_steps": True}),
    "32 in one call, ring of 512 kB": (64, {"reads": 32, "two_steps": True}),
    "the same, asynchronous": (64, {"reads": 32, "ahead": 28, "asynchronous": True}),
}


@cache
def _prices() -> Prices:
    return costs.RingStudy.fitted_to(full=shipped()).prices


def _race(ring: int, batching: dict[str, Any], scanners: list[Scanner], **rest: Any) -> Race:
    policy = partial(RingsOfOneSize, size=ring, kind=partial(BatchRing, **batching))
    return Race(
        settings=may_2007(shared_buffers=POOL, ring_policy=policy),
        scanners=tuple(scanners),
        table_pages=PAGES,
        os_cache=POOL,
        read_ahead=OS_READ_AHEAD,
        pool_is_full=True,
        **rest,
    )


def ways_of_reading(scans: int = 1, cpu_ms: float = 0.1) -> Picture:
    """So many scans at once, each of its own table on one disk, which spend `cpu_ms` on a page."""
    check_whole("scans", scans, 1, 4)
    check_number("cpu_ms", cpu_ms, 0, 10)
    scanners, trials = [Scanner(0, cpu_ms, (n,)) for n in range(scans)], {}
    for name, way in READING.items():
        outcome = timed.run(_race(*way, scanners))
        seconds = max(map(outcome.seconds, range(scans)))
        trials[name] = (seconds, outcome.requests, outcome.others_evicted, outcome.left_in_pool)
    measures = [SECONDS, Measure("To the disk", "requests"), EVICTED, Measure("Trail", "pages")]
    who = "One scan" if scans == 1 else f"{scans} scans, of different tables"
    return draw_trials(
        f"{who}, with {cpu_ms:g} ms of work on each page",
        f"{PAGES:,} pages from the disk, into a full pool of {POOL:,}. "
        "The trail is what is left in the pool at the end.",
        measures,
        trials,
        f"{THE_DISK}.",
    )


def rows_in_batches(limit: int | str = "none") -> Picture:
    """A scan of a cached table that hands over its rows in batches, to a query with this LIMIT."""
    if limit != "none":
        check_whole('limit, unless it is "none",', limit, 1, 24_000)
    trials = {}
    for rows in (1, 24, 100, 1000):
        server = Server(may_2007(seq_scan_policy=partial(BatchScan, rows=rows)))
        session = server.session()
        table = server.create_table("t", [Column("n", INT4), Column("pad", CHAR, 300)], session)
        for n in range(24_000):
            modify.insert(table, (n, " " * 300), session)
        session.commit()
        session.start_statement()
        hits, pins = table.buffers.hit, 0
        for number, _ in enumerate(table.seq_scan(session), start=1):
            pins = max(pins, len(set(session.pinned)))
            if number == limit:
                break
        a_row = _prices()[costs.ROW_WORK["select"]] * 1e9 - CALL_NS
        time = (a_row * table.stats.seq_tup_read + CALL_NS * calls_to_scan(table)) / 1000
        name = "a row at a time" if rows == 1 else f"{rows:,} rows at a time"
        trials[name] = (time, calls_to_scan(table), table.buffers.hit - hits, pins)
    measures = [
        Measure("Time", "µs", 1, is_time=True),
        Measure("Calls to the scan", "calls"),
        Measure("Visited", "pages"),
        Measure("Pinned at once", "pages"),
    ]
    return draw_trials(
        "A scan of the whole table" if limit == "none" else f"A scan under LIMIT {limit:,}",
        "24,000 rows, 24 to a page, all in the pool.",
        measures,
        trials,
        f"that {CALL_NS} ns of a row's fitted cost is the call, as CK Tan's 10 to 20% implies.",
    )


def ways_of_writing(idea: str = "inserts in batches") -> Picture:
    """One of the thread's five proposals for a job that writes."""
    check_choice("idea", idea, WRITING)
    return WRITING[idea]()


def _full_bench(**settings: Any) -> Bench:
    bench = Bench(may_2007(shared_buffers=POOL, **settings))
    bench.look_up(bench.table("others", POOL).pages)
    return bench


@cache
def _inserts_in_batches() -> Picture:
    trials, rows = {}, stock_shape().rows
    for batch in (1, 4, rows):
        bench = Bench(may_2007())
        counts = bench.run(bench.copy(bench.table("stock", 0, stock_shape()), PAGES, batch=batch))
        seconds = _prices().total(costs.work_of("copy", counts, PAGES * rows))
        name = {1: "a record for each row", rows: "for each page"}.get(batch, f"for {batch} rows")
        trials[name] = (seconds, bench.server.wal.records, counts.wal_bytes / 2**20)
    return draw_trials(
        "Inserts in batches",
        f"COPY of {PAGES * rows:,} rows of the stock table.",
        [SECONDS, Measure("Log records", "records"), Measure("Log", "MB", 1)],
        trials,
        "that a row costs as much in a batch as alone, so only the log is saved. "
        "The costs are those fitted to the thread's times.",
    )


@cache
def _a_ring_for_each_pass() -> Picture:
    trials = {}
    for first, second in ((32, 32), (4, 4), (256, 256), (4, 256)):
        policy = partial(RingForEachPass, first=first, second=second)
        server = Server(may_2007(shared_buffers=POOL, ring_policy=policy))
        session = server.session()
        table = server.create_table("t", [Column("n", INT4), Column("pad", CHAR, 1900)], session)
        versions = [modify.insert(table, (n, " " * 1900), session) for n in range(4 * PAGES)]
        server.create_index("t_n", table, [0], session)
        for version in versions[::16]:
            modify.delete(table, version, session)
        session.commit()
        server.restart()
        server.pool.storage = hardware = Hardware(2 * PAGES, CPU_CACHE)
        flushes = server.wal.flushes
        Vacuum(table, server.session()).run()
        assert hardware.cpu
        work = {costs.FLUSHES: server.wal.flushes - flushes, costs.MEMORY: hardware.cpu.misses}
        name = f"{first} for both" if first == second else f"{first}, and then {second}"
        trials[name] = (1000 * _prices().total(work), *work.values())
    return draw_trials(
        "A ring for each pass of VACUUM",
        f"{PAGES:,} pages and an index, with a dead row on every fourth page.",
        [MILLISECONDS, FLUSHES, Measure("CPU cache misses", "pages")],
        trials,
        "the costs of a flush and a miss that were fitted to the thread's times. "
        "The time is theirs alone, as all else is the same.",
    )


@cache
def _wal_buffers() -> Picture:
    trials, ring = {}, 32
    for pages in (16, 2 * ring, 128):
        bench = _full_bench(wal_buffers=pages, ring_policy=partial(RingsOfOneSize, size=ring))
        table = bench.table("stock", 0, stock_shape())
        counts = bench.run(bench.copy(table, PAGES))
        early = bench.server.wal.buffers_full
        seconds = _prices().total(costs.work_of("copy", counts, PAGES * table.shape.rows))
        seconds += early * WRITE_CALL_MS / 1000
        trials[f"wal_buffers = {pages * PAGE_SIZE // 1024:,} kB"] = (
            seconds,
            counts.wal_flushes,
            early,
        )
    return draw_trials(
        "wal_buffers against the ring",
        f"COPY of {PAGES:,} pages through a ring of {ring}, which is 256 kB.",
        [SECONDS, FLUSHES, Measure("Log written early", "pages")],
        trials,
        f"{WRITE_CALL_MS * 1000:g} µs to hand a page of the log to the operating system, with no "
        "flush. The other costs are those fitted to the thread's times.",
    )


@cache
def _a_background_writer() -> Picture:
    trials = {}
    for name, ring, pace in (
        ("a ring", True, 0),
        ("a ring and a writer", True, 1),
        ("neither", False, 0),
        ("a slow writer", False, 0.25),
        ("a writer that keeps up", False, 1),
    ):
        bench = _full_bench(
            replacement_policy=partial(ClockWithWriter, pace=pace),
            ring_policy=partial(RingsOfOneSize, size=32) if ring else None,
        )
        counts = bench.run(bench.copy(bench.table("stock", 0, stock_shape()), PAGES))
        writer = bench.pool.replacement
        assert isinstance(writer, ClockWithWriter)
        trials[name] = (
            counts.written - writer.written,
            writer.written,
            counts.wal_flushes - writer.flushes,
            POOL - bench.tables[0].cached(),
        )
    return draw_trials(
        "A background writer",
        f"COPY of {PAGES:,} pages, into a full pool of {POOL:,}.",
        [Measure("Session writes", "pages"), Measure("Writer writes", "pages"), FLUSHES, EVICTED],
        trials,
        "the writer's pace: a page for each buffer that is asked for, or a quarter of that. "
        "All else is counted.",
    )


@cache
def _writes_in_groups() -> Picture:
    trials = {}
    for writes in (1, 4, 16, 32):
        vacuum = [Scanner(command="vacuum")]
        outcome = timed.run(_race(32, {"writes": writes}, vacuum, needs_hints=True))
        name = "a page at a time" if writes == 1 else f"{writes} at a time"
        trials[name] = (outcome.seconds(0), outcome.requests, outcome.seeks)
    return draw_trials(
        "Writing a ring's pages in groups",
        f"VACUUM sets a hint on each of {PAGES:,} pages, through a ring of 32.",
        [SECONDS, Measure("To the disk", "requests"), Measure("Seeks", "seeks")],
        trials,
        f"that no cache gathers the writes; {THE_DISK}.",
    )


WRITING = {
    "inserts in batches": _inserts_in_batches,
    "a ring for each pass": _a_ring_for_each_pass,
    "wal_buffers": _wal_buffers,
    "a background writer": _a_background_writer,
    "writes in groups": _writes_in_groups,
}
