"""Lesson 05: what a large scan does to the cache, and the thread's ideas for stopping it."""

from collections.abc import Hashable, Iterable
from dataclasses import replace
from functools import cache
from itertools import islice
from typing import Any

import altair as alt

from pgsim.arguments import (
    BadArgument,
    check_choice,
    check_number,
    check_switch,
    check_whole,
    wrong,
)
from pgsim.engine.setup import Setup
from pgsim.experiments.bench import Bench
from pgsim.experiments.hardware import Hardware
from pgsim.history.eras import preset
from pgsim.history.roadmap import CacheTrail, RingsOfOneSize
from pgsim.lessons.buffer_cache import workload
from pgsim.lessons.buffer_cache.workload import POOLS, THRESHOLDS
from pgsim.lessons.ring_size import workload as ring_tests
from pgsim.lessons.ring_size.study import RingStudy, work_of
from pgsim.reference_strings import POLICIES, listed, name_of, policy_class, replay
from pgsim.scoring.jobs import shipped
from pgsim.views.charts import bars, draw_panels, lines
from pgsim.views.picture import Picture
from pgsim.views.pool.dial import draw_frame
from pgsim.views.pool.film import Film
from pgsim.views.pool.grid import draw_pools
from pgsim.views.style import BLUE, MUTED, ORANGE

__all__ = ["cliffs", "flood", "hit_rates", "hit_share", "race", "small_pool", "sweeps_away"]

TINY_POOL, TINY_RING, TINY_SCAN = 16, 4, 48
HOT_VISITS = (0, 1, 0)
POOL, HOT_PAGES = 256, 64
RACE_POOL = Setup().shared_buffers // workload.RACE_SHRINK
CLIFF_SHRINK = 512
# Beside a percentage, a bare "60%" would not read as the name of a rule.
RULE_LABELS = {
    "never": "no ring",
    "1 ×": "1 × the pool",
    "60%": "60% of the pool",
    "a quarter": "a quarter, as shipped",
}


def hit_rates(
    references: Iterable[Hashable],
    buffers: Iterable[int] = range(1, 41),
    policies: Iterable[Any] = tuple(POLICIES),
) -> Picture:
    """The same references, replayed under each policy in pools of each size."""
    pages = listed(references)
    sizes, rules = _several("buffers", buffers, 200), _several("policies", policies, 5)
    series = {
        name_of(rule): {size: 100 * replay(pages, size, rule).hit_rate for size in sizes}
        for rule in rules
    }
    if len(series) < len(rules):
        raise BadArgument("two of the policies have the same name")
    x = alt.X("x:Q", title="buffers in the pool", axis={"tickMinStep": 1, "format": "d"})
    y = alt.Y("y:Q", title="hit rate, in per cent", scale={"domain": [0, 100]})
    quoted = sizes[len(sizes) // 4 :: max(len(sizes) // 4, 1)]
    told = [
        f"  {name}: " + ", ".join(f"{points[size]:.0f}% with {size}" for size in quoted)
        for name, points in series.items()
    ]
    title = f"Hit rates on {len(pages):,} references to {len(set(pages)):,} different pages"
    subtitle = "The pool starts empty, so the first reference to each page is always a miss."
    chart = lines(series, "", x, y, 860, 230)
    return draw_panels(title, subtitle, [chart], "\n".join([title, *told]))


def _several(name: str, values: Iterable[Any], most: int) -> list[Any]:
    is_list = isinstance(values, Iterable) and not isinstance(values, str)
    if not is_list or not 0 < len(found := list(islice(values, most + 1))) <= most:
        raise wrong(name, f"a list of 1 to {most} items", values)
    return found


def small_pool(rule: str = "LRU", step: int = 0) -> Picture:
    """Sixteen buffers. Three lookups go to a popular table, and then a large one is scanned."""
    check_choice("rule", rule, POOLS)
    film = _film(rule)
    check_whole("step", step, 0, len(film) - 1)
    return draw_frame(film, step, f"A pool of {TINY_POOL} buffers: {rule}")


@cache
def _film(rule: str) -> Film:
    bench = Bench(replace(POOLS[rule], shared_buffers=TINY_POOL), tracing=True)
    if bench.pool.settings.rings:
        bench.server.change_rings(RingsOfOneSize(bench.pool, TINY_RING))
    hot, old = bench.table("hot", 4).pages, bench.table("old", TINY_POOL - 4).pages
    bench.look_up([*old[:5], hot[0], *old[5:7], hot[1], hot[2], *old[7:11], hot[3], old[11]])
    bench.look_up([*hot, *hot, *hot[2:], hot[3]])
    film = Film(
        bench, "The pool is full. The hot pages are often wanted, and the old ones are not."
    )
    for block in HOT_VISITS:
        bench.look_up([hot[block]])
        film.shoot(f"A lookup visits {hot[block].name}: a hit.", hot[block].buffer)
    film.record(bench.select(bench.table("big", TINY_SCAN)), "The scan asks for")
    return film


def flood(table_to_cache: float = 1.5) -> Picture:
    """Three idle servers, just after the same scan."""
    check_number("table_to_cache", table_to_cache, 0.01, 64)
    pages = round(table_to_cache * POOL)
    pools = {
        rule: workload.flood(replace(settings, shared_buffers=POOL), HOT_PAGES, pages).pool
        for rule, settings in POOLS.items()
    }
    title = f"After one scan of {pages:,} pages, {table_to_cache:g} times the pool"
    subtitle = (
        f"{POOL} buffers, of which {HOT_PAGES} held hot pages and the rest were empty. "
        "The dark part of a square is its usage count."
    )
    return draw_pools(pools, ["hot", "big"], title, subtitle)


def sweeps_away(hot_pages: int) -> float:
    """How many times the pool a scan must be, with no ring, to evict so many hot pages."""
    check_whole("hot_pages", hot_pages, 1, POOL)
    settings = replace(POOLS["clock"], shared_buffers=POOL)
    pages = workload.pages_to_evict_everything(settings, hot_pages)
    assert pages is not None
    return pages / POOL


def hit_share(table_to_cache: float, *, cached_first: bool = False) -> float:
    """The share of its pages that a repeated scan finds in the pool, with no ring."""
    check_number("table_to_cache", table_to_cache, 0.01, 64)
    check_switch("cached_first", cached_first)
    pages = round(table_to_cache * POOL)
    return workload.repeated_scan(_no_ring(POOL, cached_first), pages).hits / pages


def _no_ring(pool: int, cached_first: bool) -> Setup:
    order = CacheTrail if cached_first else None
    return preset(shared_buffers=pool, rings=False, scan_policy=order)


def cliffs(*, cached_first: bool = False) -> Picture:
    """A repeated count(*) on the thread's machine, with no ring, as the table grows."""
    check_switch("cached_first", cached_first)
    gigabyte = 1024 * ring_tests.MEGABYTE // CLIFF_SHRINK
    pool = ring_tests.SHARED_BUFFERS // CLIFF_SHRINK
    os_cache = ring_tests.MEMORY // CLIFF_SHRINK - pool
    study = RingStudy.fitted_to(full=shipped())

    def seconds_per_gigabyte(pages: int, trail: bool) -> float:
        hardware = Hardware(os_cache, max(ring_tests.CPU_CACHE // CLIFF_SHRINK, 1))
        counts = workload.repeated_scan(_no_ring(pool, trail), pages, hardware) * CLIFF_SHRINK
        rows = pages * CLIFF_SHRINK * ring_tests.stock_shape().rows
        return study.total(work_of("select", counts, rows)) * gigabyte / pages

    sizes = sorted({*range(gigabyte // 4, 6 * gigabyte + 1, gigabyte // 4), pool + 1, os_cache + 1})
    orders = {"from page 0": False} | ({"cached pages first": True} if cached_first else {})
    series = {
        name: {pages / gigabyte: seconds_per_gigabyte(pages, trail) for pages in sizes}
        for name, trail in orders.items()
    }
    x = alt.X(
        "x:Q", title="size of the table, in GB", scale={"domain": [0, 6]}, axis={"tickCount": 6}
    )
    chart = lines(series, "", x, alt.Y("y:Q", title="simulated seconds for each GB"), 860, 230)
    regions: list[dict[str, Any]] = [
        {"x": 0.5, "text": "in shared_buffers"},
        {"x": 2, "text": "in the page cache"},
        {"x": 4.5, "text": "on disk"},
    ]
    labels = alt.Chart({"values": regions}).mark_text(color=MUTED, fontSize=12, dy=-8)
    title = "Two cliffs, in simulated time"
    told = [
        f"  {name}: " + ", ".join(f"{points[n]:.2f} s/GB at {n} GB" for n in (1, 2, 3, 3.25, 4, 6))
        for name, points in series.items()
    ]
    return draw_panels(
        title,
        "A repeated count(*) with no ring, and 1 GB of shared_buffers in 4 GB of memory.",
        [chart + labels.encode(x=x, y=alt.value(0), text="text:N")],
        "\n".join([title, *told]),
    )


def race(table_to_cache: float = 1.2, partitions: int = 1, policy: Any = None) -> Picture:
    """Each rule for when to use a ring, on the same mix of lookups and scans.

    A replacement policy of your own runs beside them, in place of the clock and with no ring.
    """
    check_number("table_to_cache", table_to_cache, 0.05, 16)
    check_whole("partitions", partitions, 1, 256)
    runners = dict(THRESHOLDS)
    if policy is not None:
        if (own := policy_class(policy)) is POLICIES["OPT"]:
            raise BadArgument("OPT needs every reference in advance, so it runs only in replay")
        runners[f"{name_of(policy)}, no ring"] = preset(rings=False, replacement_policy=own)
    lost = {
        rule: workload.race(replace(settings, shared_buffers=RACE_POOL), table_to_cache, partitions)
        for rule, settings in runners.items()
    }
    labelled = {RULE_LABELS.get(rule, rule): each for rule, each in lost.items()}
    hot = {f"{rule}: {each.hot:.0%}": 100 * each.hot for rule, each in labelled.items()}
    big = {f"{rule}: {each.big:.0%}": 100 * each.big for rule, each in labelled.items()}
    unit = "misses for each scan, as a percentage of the table's pages"
    panels = [
        bars(
            hot,
            "The hot table is read again",
            unit,
            420,
            35 * len(lost),
            at_least=250,
            colours=[ORANGE.strong],
        ),
        bars(
            big,
            "The scanned table is read again",
            unit,
            420,
            35 * len(lost),
            at_least=100,
            colours=[BLUE.strong],
        ),
    ]
    pages = partitions * workload.partition_pages(RACE_POOL, table_to_cache, partitions)
    title = f"Scanning a table {pages / RACE_POOL:.3g} times the pool"
    title += f", in {partitions} partitions" * (partitions > 1)
    subtitle = (
        f"Shorter is better. The pool is 128 MB at 1/{workload.RACE_SHRINK} scale, "
        f"and the hot table is {workload.HOT_SHARE:.0%} of it."
    )
    told = [f"  {rule}: hot {each.hot:.0%}, scanned {each.big:.0%}" for rule, each in lost.items()]
    return draw_panels(title, subtitle, panels, "\n".join([title, *told]))
