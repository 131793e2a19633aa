"""Lesson 09: scans that share a disk, with and without knowing of each other."""

from pgsim.arguments import check_choice, check_number, check_switch, check_whole
from pgsim.engine.rings import LARGE_FRACTION, RING_FRACTION
from pgsim.engine.trace import plural
from pgsim.history.eras import preset
from pgsim.lessons.synchronized_scans import workload as concurrent_scans
from pgsim.lessons.synchronized_scans.pictures import draw_scans
from pgsim.lessons.synchronized_scans.trials import (
    MOST_PAGES,
    OS_CACHE,
    POOL,
    TABLE,
    drift,
    knowing_the_cache,
    read_ahead,
    ring_while_shared,
)
from pgsim.lessons.synchronized_scans.workload import COUNT, Race, Scanner
from pgsim.views.picture import Picture

__all__ = ["drift", "knowing_the_cache", "partitioned", "read_ahead", "ring_while_shared", "scans"]

PARTITIONS = 4
ORDERS = {"the same": (0, 1, 2, 3), "rotated": (1, 2, 3, 0), "reversed": (3, 2, 1, 0)}


def scans(
    count: int = 2,
    *,
    synchronized: bool = True,
    gap_ms: float = 400,
    last_cpu_ms: float = COUNT,
    ring: int | str = 32,
    report_every: int = 16,
    os_cache: int = OS_CACHE,
    table_pages: int = TABLE,
) -> Picture:
    """Scans of one table that arrive `gap_ms` apart. The last takes `last_cpu_ms` on each page."""
    check_whole("count", count, 1, 4)
    check_switch("synchronized", synchronized)
    check_whole("table_pages", table_pages, 16, MOST_PAGES)
    check_number("gap_ms", gap_ms, 0, 10_000)
    check_number("last_cpu_ms", last_cpu_ms, 0, 10)
    check_whole("report_every", report_every, 1, MOST_PAGES)
    check_whole("os_cache", os_cache, 16, MOST_PAGES)
    if ring != "none":
        check_whole('ring, unless it is "none",', ring, 1, POOL // RING_FRACTION)
    settings = preset(
        shared_buffers=POOL,
        synchronize_seqscans=synchronized,
        sync_scan_report_interval=int(report_every),
        **({"rings": False} if ring == "none" else {"scan_ring": int(ring)}),
    )
    scanners = [Scanner(arrives=number * gap_ms) for number in range(count)]
    scanners[-1] = scanners[-1]._replace(ms_per_page=last_cpu_ms)
    race = Race(
        settings=settings, scanners=tuple(scanners), table_pages=table_pages, os_cache=os_cache
    )
    large = table_pages > POOL // LARGE_FRACTION
    title = f"{plural(count, 'scan')}, {'' if synchronized and large else 'not '}synchronized"
    subtitle = (
        f"A table of {table_pages:,} pages, {POOL:,} buffers and a page cache of {os_cache:,}. "
    )
    if large:
        subtitle += "No ring." if ring == "none" else f"Rings of {ring}."
        subtitle += f" A report every {plural(report_every, 'page')}." * synchronized
    else:
        subtitle += "Up to a quarter of the pool, a scan has no ring and makes no reports."
    return draw_scans(concurrent_scans.run(race), title, subtitle)


def partitioned(order: str = "the same", gap_ms: float = 100) -> Picture:
    """Two synchronized scans of a table in four partitions. `order` is the second scan's."""
    check_choice("order", order, ORDERS)
    check_number("gap_ms", gap_ms, 0, 10_000)
    race = Race(
        settings=preset(shared_buffers=POOL),
        scanners=(Scanner(tables=ORDERS["the same"]), Scanner(gap_ms, tables=ORDERS[order])),
        table_pages=TABLE // PARTITIONS,
        os_cache=OS_CACHE // 2,
    )
    title = f"Four partitions, which B takes in {order} order"
    subtitle = (
        f"Each is {race.table_pages:,} pages, and they are drawn one above another. "
        f"{POOL:,} buffers and a page cache of {race.os_cache:,}."
    )
    return draw_scans(concurrent_scans.run(race), title, subtitle)
