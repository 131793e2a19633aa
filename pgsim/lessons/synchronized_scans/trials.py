"""What the thread wondered about synchronized scans, and never measured."""

from collections import Counter
from functools import partial
from typing import Any

from pgsim.arguments import check_number, check_whole
from pgsim.experiments.disk import SEEK, TRANSFER
from pgsim.history.eras import preset
from pgsim.history.roadmap import RingsOffWhileShared, StartInPageCache
from pgsim.lessons.synchronized_scans.workload import PAUSE_EVERY, Outcome, Race, Scanner, run
from pgsim.views.picture import Picture
from pgsim.views.trials import Measure, draw_trials

POOL, TABLE, OS_CACHE = 1024, 8192, 2048
MOST_PAGES = 65_536
THE_DISK = f"a disk that takes {SEEK:g} ms to seek and {TRANSFER:g} ms for a page"
SLOWEST = Measure("The slower scan", "s", 2, is_time=True)
READ, SEEKS = Measure("From the disk", "pages"), Measure("Seeks", "seeks")
SIZES = f"A table of {TABLE:,} pages, and {POOL:,} buffers."


def _run(
    scanners: list[Scanner], page_cache: int, read_ahead: int = 16, **settings: Any
) -> Outcome:
    return run(
        Race(
            settings=preset(shared_buffers=POOL, **settings),
            scanners=tuple(scanners),
            table_pages=TABLE,
            os_cache=page_cache,
            read_ahead=read_ahead,
            pool_is_full=True,
        )
    )


def _slowest(outcome: Outcome) -> float:
    return max(map(outcome.seconds, range(len(outcome.paths))))


def ring_while_shared(cpu_ms: float = 0.14, page_cache: int = 64) -> Picture:
    """A scan, and then a slower one, which takes `cpu_ms` on each page."""
    check_number("cpu_ms", cpu_ms, 0, 10)
    check_whole("page_cache", page_cache, 16, MOST_PAGES)
    both, trials = [Scanner(), Scanner(400, cpu_ms)], {}
    rules: dict[str, dict[str, Any]] = {
        "always a ring": {},
        "off while shared": {"ring_policy": RingsOffWhileShared},
        "never a ring": {"rings": False},
    }
    for name, settings in rules.items():
        outcome, alone = (_run(scans, page_cache, **settings) for scans in (both, both[:1]))
        evicted = (outcome.others_evicted, alone.others_evicted)
        trials[name] = (_slowest(outcome), outcome.disk_reads, *evicted)
    evictions = [Measure("Evicted by the two", "pages"), Measure("By one alone", "pages")]
    return draw_trials(
        f"The second scan takes {cpu_ms:g} ms on a page",
        f"{SIZES} The pool is full of other pages, and the page cache holds {page_cache:,}.",
        [SLOWEST, READ, *evictions],
        trials,
        f"{THE_DISK}.",
    )


def drift(ring: int = 8, page_cache: int = OS_CACHE, pause_ms: float = 2) -> Picture:
    """Scans that start together, each of which loses its CPU now and then."""
    check_whole("ring", ring, 2, POOL // 8)
    check_whole("page_cache", page_cache, 16, MOST_PAGES)
    check_number("pause_ms", pause_ms, 0, 1000)
    trials = {}
    for count in (2, 4, 8):
        outcome = _run([Scanner(pause_ms=pause_ms)] * count, page_cache, scan_ring=ring)
        sources = sum(map(outcome.sources, range(count)), Counter[str]())
        shares = (sources[each] / TABLE for each in ("disk", "page cache", "shared_buffers"))
        trials[f"{count} scans"] = (_slowest(outcome), *shares)
    places = ("From the disk", "From the page cache", "From the pool")
    return draw_trials(
        f"Scans that drift, with rings of {ring}",
        f"{SIZES} The page cache holds {page_cache:,}. Perfect sharing reads the disk once.",
        [
            SLOWEST._replace(title="The slowest scan"),
            *(Measure(place, "times the table", 1) for place in places),
        ],
        trials,
        f"that a scan pauses for {pause_ms:g} ms once in {PAUSE_EVERY} pages; {THE_DISK}.",
    )


def knowing_the_cache(gap_ms: float = 700) -> Picture:
    """The second scan starts behind the first, by half of what it takes the page cache to hold."""
    check_number("gap_ms", gap_ms, 0, 10_000)
    trials = {}
    for name, believed in (
        ("as released", 0),
        ("knows its size", OS_CACHE),
        ("thinks it 3 times as large", 3 * OS_CACHE),
    ):
        policy = partial(StartInPageCache, page_cache=believed)
        outcome = _run([Scanner(), Scanner(gap_ms)], OS_CACHE, scan_policy=policy)
        trials[name] = (outcome.seconds(0), outcome.seconds(1), outcome.disk_reads, outcome.seeks)
    return draw_trials(
        f"A patch that knows of the page cache, with scans {gap_ms:g} ms apart",
        f"{SIZES} The page cache holds {OS_CACHE:,}.",
        [*(SLOWEST._replace(title=f"Scan {name}") for name in "AB"), READ, SEEKS],
        trials,
        f"a page cache that is LRU, and has no other work; {THE_DISK}.",
    )


def read_ahead(pages: int = 16) -> Picture:
    """Two scans, when the operating system reads so many pages at a time."""
    check_whole("pages", pages, 1, OS_CACHE // 4)
    trials = {}
    for name, together in (("not synchronized", False), ("synchronized", True)):
        outcome = _run([Scanner(), Scanner(400)], OS_CACHE, pages, synchronize_seqscans=together)
        trials[name] = (_slowest(outcome), outcome.disk_reads, outcome.seeks)
    return draw_trials(
        f"The operating system reads {8 * pages:,} kB at a time",
        f"{SIZES} The second scan starts 400 ms after the first.",
        [SLOWEST, READ, SEEKS],
        trials,
        f"{THE_DISK}, and serves requests in turn.",
    )
