"""Several scans and one disk.

Here time has to be simulated as the scans go, because who is in front decides who reads.
Each scan has a clock of its own, and the one whose clock is earliest takes the next page.
"""

import heapq
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass
from functools import lru_cache
from random import Random
from typing import Literal, NamedTuple

from pgsim.engine.setup import Setup
from pgsim.experiments.bench import Bench, PlainPage
from pgsim.experiments.disk import Disk

Source = Literal["disk", "page cache", "shared_buffers"]

COUNT = 0.01  # ms, for the rows of a page
PAUSE_EVERY = 200  # pages, on average


class Scanner(NamedTuple):
    arrives: float = 0
    ms_per_page: float = COUNT
    tables: tuple[int, ...] = (0,)  # which it reads, in order
    pause_ms: float = 0  # for which it loses its CPU, now and then
    command: Literal["select", "vacuum"] = "select"


@dataclass(frozen=True, kw_only=True)
class Race:
    settings: Setup
    scanners: tuple[Scanner, ...]
    table_pages: int
    os_cache: int
    read_ahead: int = 16
    needs_hints: bool = False  # so that every page read is dirtied
    pool_is_full: bool = False  # of other pages


class Step(NamedTuple):
    finished: float
    position: int  # counting through all the tables, end to end
    source: Source


class Outcome(NamedTuple):
    race: Race
    paths: list[list[Step]]  # by scanner
    disk_reads: int
    seeks: int
    requests: int  # to the disk
    others_evicted: int
    left_in_pool: int

    def sources(self, scanner: int) -> Counter[Source]:
        return Counter(step.source for step in self.paths[scanner])

    def seconds(self, scanner: int) -> float:
        return (self.paths[scanner][-1].finished - self.race.scanners[scanner].arrives) / 1000


@lru_cache(maxsize=8)
def run(race: Race) -> Outcome:
    bench = Bench(race.settings)
    others = bench.table("others", bench.pool.size * race.pool_is_full)
    bench.look_up(others.pages)
    bench.pool.storage = disk = Disk(race.os_cache, race.read_ahead)
    count = 1 + max(table for scanner in race.scanners for table in scanner.tables)
    tables = [bench.table(str(n), race.table_pages) for n in range(count)]
    for page in tables[0].pages:
        page.needs_hints = race.needs_hints

    def scan(number: int) -> Iterator[tuple[int, PlainPage]]:
        session, scanner = bench.server.session(f"scan {number}"), race.scanners[number]
        for table in scanner.tables:
            for page in getattr(bench, scanner.command)(tables[table], session):
                yield table * race.table_pages + page.block, page

    scans, random = [scan(number) for number in range(len(race.scanners))], Random(1).random
    paths: list[list[Step]] = [[] for _ in scans]
    clocks = sorted((scanner.arrives, number) for number, scanner in enumerate(race.scanners))
    while clocks:
        disk.now, number = heapq.heappop(clocks)
        requests, scanner = disk.requests, race.scanners[number]
        if (taken := next(scans[number], None)) is None:
            continue
        position, page = taken
        disk.wait_for(page)
        source: Source = "page cache" if disk.requests > requests else "shared_buffers"
        if page in disk.fresh:
            source = "disk"
            disk.fresh.discard(page)
        now = disk.now + scanner.ms_per_page + scanner.pause_ms * (random() < 1 / PAUSE_EVERY)
        paths[number].append(Step(now, position, source))
        heapq.heappush(clocks, (now, number))
    evicted, left = len(others.pages) - others.cached(), sum(table.cached() for table in tables)
    return Outcome(race, paths, disk.disk_reads, disk.seeks, disk.disk_requests, evicted, left)
