"""Lessons 07 and 08: rings small enough to watch, and the thread's ideas that had no numbers."""

from functools import lru_cache

import altair as alt

from pgsim.arguments import check_choice, check_whole
from pgsim.engine.settings import PAGE_SIZE
from pgsim.engine.trace import plural
from pgsim.experiments import caching
from pgsim.experiments.bench import Bench
from pgsim.experiments.caching import DIRTY_BUFFER_RULES
from pgsim.experiments.disk import REQUEST, SEEK, TRANSFER
from pgsim.experiments.hardware import Hardware
from pgsim.history.roadmap import RingsOfOneSize
from pgsim.lessons.ring_size.pictures import BASELINE
from pgsim.lessons.ring_size.workload import RINGS, may_2007
from pgsim.lessons.synchronized_scans import workload as concurrent_scans
from pgsim.lessons.synchronized_scans.workload import Race, Scanner
from pgsim.views.charts import bars, draw_panels, lines
from pgsim.views.picture import Picture
from pgsim.views.pool.dial import draw_frame
from pgsim.views.pool.film import Film
from pgsim.views.style import ORANGE, RED

__all__ = ["block_size", "dirty_rules", "read_size", "small_delete", "small_scan", "small_vacuum"]

TINY_POOL, TINY_TABLE, LARGEST_TINY_RING = 16, 24, 12
DELETE_POOL, DELETE_TABLE, DELETE_RING = 8192, 16_384, 32
COPIES = 4096
KILOBYTES = (8, 16, 32, 64, 128, 256, 512, 1024)


def small_scan(ring: int = 1, step: int = 0) -> Picture:
    """A scan through a ring, in a pool that is full of other pages."""
    return _frame("scan", "flush", ring, step, f"A scan with a ring of {ring}")


def small_vacuum(ring: int | str = 4, step: int = 0) -> Picture:
    """VACUUM of a table with a dead row on every page. `ring` may be "baseline" (or "head")."""
    if ring in (BASELINE, "head"):
        return _frame(
            "vacuum", "flush", BASELINE, step, "The baseline's VACUUM, with the free list"
        )
    return _frame("vacuum", "flush", ring, step, f"VACUUM with a ring of {ring}")


def small_delete(rule: str = "flush", step: int = 0) -> Picture:
    """A scan that deletes a row from every page, with a ring of 4 to begin with."""
    check_choice("rule", rule, DIRTY_BUFFER_RULES)
    return _frame("delete", rule, 4, step, f"A bulk DELETE, and the rule for dirty buffers: {rule}")


def _frame(command: str, rule: str, ring: int | str, step: int, title: str) -> Picture:
    if (command, ring) != ("vacuum", BASELINE):
        check_whole("ring", ring, 1, LARGEST_TINY_RING)
        ring = int(ring)
    check_whole("step", step, 0, TINY_TABLE)
    return draw_frame(_film(command, rule, ring), step, title, log=command != "scan")


@lru_cache(16)
def _film(command: str, rule: str, ring: int | str) -> Film:
    bench = Bench(may_2007(shared_buffers=TINY_POOL), tracing=True)
    if isinstance(ring, int):
        bench.server.change_rings(RingsOfOneSize(bench.pool, ring, DIRTY_BUFFER_RULES[rule]))
    bench.look_up(bench.table("old", TINY_POOL).pages)
    table = bench.table("big", TINY_TABLE)
    for page in table.pages:
        page.has_dead_row = command == "vacuum"
    film = Film(bench, "The pool is full of other pages.")
    steps = getattr(bench, "select" if command == "scan" else command)(table)
    film.record(steps, {"scan": "The scan asks for"}.get(command, f"{command.upper()} changes"))
    return film


def dirty_rules(one_page_in: int = 10) -> Picture:
    """The four rules at a real size, on a scan that changes one page in so many."""
    check_whole("one_page_in", one_page_in, 1, DELETE_TABLE)
    damage = {
        rule or "no ring": caching.bulk_delete(
            rule, DELETE_RING, DELETE_POOL, DELETE_TABLE, one_page_in
        )
        for rule in (None, *DIRTY_BUFFER_RULES)
    }
    flushes = {f"{rule}: {each.flushes:,}": each.flushes for rule, each in damage.items()}
    taken = {f"{rule}: {each.buffers_taken:,}": each.buffers_taken for rule, each in damage.items()}
    most = 1.05 * DELETE_TABLE / DELETE_RING
    panels = [
        bars(
            flushes, "Waits for the WAL", "flushes", 420, 190, at_least=most, colours=[RED.strong]
        ),
        bars(
            taken,
            "Other pages evicted",
            "pages",
            420,
            190,
            at_least=DELETE_POOL,
            colours=[ORANGE.strong],
        ),
    ]
    pages = "every page" if one_page_in == 1 else f"one page in {one_page_in:,}"
    title = f"A DELETE that changes {pages}"
    subtitle = (
        f"Shorter is better. {DELETE_TABLE:,} pages, a full pool of {DELETE_POOL:,}, "
        f"and a ring of {DELETE_RING} to begin with."
    )
    told = [
        f"  {rule}: {plural(int(each.flushes), 'flush', 'flushes')}, {each.buffers_taken:,} evicted"
        for rule, each in damage.items()
    ]
    return draw_panels(title, subtitle, panels, "\n".join([title, *told]))


def block_size(cpu_cache_kb: int = 4096) -> Picture:
    """How often a ring's next buffer has left the CPU cache, with small blocks and large."""
    check_whole("cpu_cache_kb", cpu_cache_kb, 64, 65_536)
    rings = RINGS[1:]
    series = {
        f"{kb} kB blocks": {float(ring): _cold_share(ring, cpu_cache_kb // kb) for ring in rings}
        for kb in (8, 32)
    }
    x = alt.X("x:Q", title="buffers in the ring", scale={"type": "log", "base": 2})
    y = alt.Y("y:Q", title="share of reads", axis={"format": ".0%"}, scale={"domain": [0, 1]})
    title = f"With {cpu_cache_kb:,} kB of CPU cache"
    told = [
        f"  {name}: " + ", ".join(f"{shares[ring]:.0%} at ring {ring}" for ring in (8, 32, 128))
        for name, shares in series.items()
    ]
    chart = lines(series, "Reads into a cold buffer, which has left the CPU cache", x, y, 860)
    subtitle = "Lower is better. A cold buffer has to be fetched from main memory. Simulated."
    return draw_panels(title, subtitle, [chart], "\n".join([title, *told]))


@lru_cache(256)
def _cold_share(ring: int, cpu_cache_blocks: int) -> float:
    bench = Bench(may_2007(shared_buffers=2 * RINGS[-1]), Hardware(1, cpu_cache_blocks))
    bench.server.change_rings(RingsOfOneSize(bench.pool, ring))
    counts = bench.run(bench.select(bench.table("big", COPIES)))
    # The page cache's copy is always cold, and so is every buffer on the first lap.
    return (counts.cpu_misses - COPIES - ring) / (COPIES - ring)


def read_size() -> Picture:
    """What the disk delivers for each size of request, to one scan and to two that compete."""

    def megabytes_a_second(scans: int, kb: int) -> float:
        outcome = concurrent_scans.run(
            Race(
                settings=may_2007(shared_buffers=64),
                scanners=tuple(Scanner(tables=(n,)) for n in range(scans)),
                table_pages=COPIES,
                os_cache=COPIES,
                read_ahead=kb * 1024 // PAGE_SIZE,
            )
        )
        return outcome.disk_reads * PAGE_SIZE / 2**20 / max(map(outcome.seconds, range(scans)))

    series = {
        name: {float(kb): megabytes_a_second(scans, kb) for kb in KILOBYTES}
        for name, scans in (("one scan", 1), ("two scans of different tables", 2))
    }
    x = alt.X("x:Q", title="kB in each request to the disk", scale={"type": "log", "base": 2})
    title = "Larger reads matter most when the disk is shared"
    subtitle = (
        f"A simulated disk: {SEEK:g} ms for a seek, {REQUEST:g} ms for a request "
        f"and {TRANSFER:g} ms for each page."
    )
    told = [
        f"  {name}: "
        + ", ".join(f"{rates[kb]:.0f} MB/s at {kb} kB" for kb in (8, 32, 128, 256, 1024))
        for name, rates in series.items()
    ]
    chart = lines(series, "", x, alt.Y("y:Q", title="simulated MB a second, in total"), 860)
    return draw_panels(title, subtitle, [chart], "\n".join([title, subtitle, *told]))
