"""What was proposed in "Seq scans roadmap" (pgsql-hackers, May 2007) and did not ship.

The mails give the ideas and few details. Where a number is ours, it says so.
"""

from collections import Counter
from collections.abc import Callable, Iterator
from typing import Any

from pgsim.engine.format.page import Fork, Page
from pgsim.engine.pool.buffers import BufferPool
from pgsim.engine.replacement import Clock
from pgsim.engine.rings import ReadRing, Ring, RingPolicy
from pgsim.engine.sync_scans import ScanPolicy

# When is a table large?


class RingsAbove(RingPolicy):
    """Another threshold: so many times the pool, or so many blocks whatever the pool."""

    def __init__(self, pool: BufferPool, *, times_pool: float = 0, blocks: int = 0) -> None:
        super().__init__(pool)
        self.smallest = blocks or int(times_pool * pool.size) + 1

    def is_large(self, table: Fork[Any]) -> bool:
        return len(table.pages) >= self.smallest


class RingsFromUsageCounts(RingPolicy):
    """Heikki Linnakangas: no threshold. A scan may have what nobody is using, and a few more."""

    def for_scan(self, table: Fork[Any]) -> Ring | None:
        in_use = sum(1 for page in self.pool.pages if page and page.usage_count)
        return ReadRing(self.pool, self.pool.size - in_use + self.settings.scan_ring)


class RingsOfOneSize(RingPolicy):
    """The patch that was measured: one setting sizes every ring, and none is capped.

    We take it that the measured rings all waited for the log, as the first mail implies.
    """

    def __init__(
        self, pool: BufferPool, size: int, kind: Callable[[BufferPool, int], Ring] = Ring
    ) -> None:
        super().__init__(pool)
        self.size, self.kind = size, kind

    def _ring(self, kind: type[Ring], size: int) -> Ring:
        return self.kind(self.pool, self.size)


class RingForEachPass(RingPolicy):
    """Heikki Linnakangas: VACUUM's first pass mostly reads, and its second writes."""

    def __init__(self, pool: BufferPool, first: int = 4, second: int = 256) -> None:
        super().__init__(pool)
        self.first, self.second = first, second

    def for_vacuum(self) -> Ring:
        return Ring(self.pool, self.first)

    def for_second_pass(self, first: Ring | None) -> Ring | None:
        return first if self.first == self.second else Ring(self.pool, self.second)


class RingsOffWhileShared(RingPolicy):
    """Simon Riggs: a scan uses its ring only while no other scan is reading the same table.

    How it knows is ours: another has had a page within the last lap of the ring.
    """

    def __init__(self, pool: BufferPool) -> None:
        super().__init__(pool)
        self.latest: dict[Fork[Any], Ring] = {}  # whose scan last had a page of each table

    def for_scan(self, table: Fork[Any]) -> Ring | None:
        ring = super().for_scan(table)
        return ring and _RingForOne(self.pool, len(ring.slots), self.latest)


class _RingForOne(ReadRing):
    def __init__(self, pool: BufferPool, size: int, latest: dict[Fork[Any], Ring]) -> None:
        super().__init__(pool, size)
        self.latest, self.pages_alone, self.started = latest, size, False

    def _meet(self, page: Page) -> None:
        other = self.latest.get(page.fork, self) is not self and self.started
        self.pages_alone, self.started = 0 if other else self.pages_alone + 1, True
        self.latest[page.fork] = self

    def read(self, page: Page) -> None:
        self._meet(page)
        self.pool.read(page, self if self.pages_alone >= len(self.slots) else None)

    def used(self, page: Page) -> None:
        self._meet(page)
        super().used(page)


# What should a ring do with a dirty buffer?


class GrowingRing(Ring):
    """Heikki Linnakangas: grow at each flush of the log, and shrink on each lap.

    The steps are ours: it doubles, up to half the pool, and shrinks by one buffer.
    """

    def __init__(self, pool: BufferPool, size: int) -> None:
        super().__init__(pool, size)
        self.smallest = size

    def victim(self) -> Page | None:
        if self.current == len(self.slots) - 1 and len(self.slots) > self.smallest:
            del self.slots[0]
            self.current = -1
        return super().victim()

    def will_flush_for(self, page: Page) -> bool:
        more = max(min(len(self.slots), self.pool.size // 2 - len(self.slots)), 0)
        self.slots[self.current + 1 : self.current + 1] = [None] * more
        if more and (trace := self.pool.trace):
            trace.note("ring grown", f"The ring grows to {len(self.slots):,} slots.")
        return True


class SetAsideRing(Ring):
    """Heikki Linnakangas: collect the dirty buffers, flush once, and put them on the free list.

    The length of the list is ours: an eighth of the pool.
    """

    def __init__(self, pool: BufferPool, size: int) -> None:
        super().__init__(pool, size)
        self.aside: list[Page] = []

    def will_flush_for(self, page: Page) -> bool:
        self.aside.append(page)
        if len(self.aside) >= max(self.pool.size // 8, 2 * len(self.slots)):
            self.pool.wal.flush(self.pool.wal.lsn)
            if trace := self.pool.trace:
                reason = f"{len(self.aside):,} pages are set aside: one flush frees them all."
                trace.note("WAL flushed", reason)
            for each in self.aside:
                if each.buffer is not None and each.usage_count <= 1:
                    self.pool.offer(each)
            self.aside.clear()
        return False


class ClockWithWriter(Clock):
    """A background writer, to which CK Tan would leave dirty pages. It cleans those that the clock
    hand is about to take. Its pace is ours: so many pages for each buffer that is asked for.
    """

    def __init__(self, pool: BufferPool, pace: float = 1) -> None:
        super().__init__(pool)
        self.pace, self.asked = pace, 0
        self.round = max(pool.size // 32, 1)  # buffers asked for, between two of its rounds
        self.written = self.flushes = 0  # by the writer, so no session waited for them

    def loaded(self, page: Page) -> None:
        super().loaded(page)
        self.asked += 1
        if self.asked % self.round == 0:
            pages, flushes = self.pool.pages, self.pool.wal.flushes
            near = (pages[(self.hand + n) % len(pages)] for n in range(2 * self.round))
            due = [each for each in near if each and each.dirty and not each.usage_count]
            chosen = [each for each in due if not each.pins][: int(self.pace * self.round)]
            self.pool.write_out(chosen)
            self.written += len(chosen)
            self.flushes += self.pool.wal.flushes - flushes


# Where should a scan start?


class StartInPageCache(ScanPolicy):
    """Luke Lonergan: start behind the last report, among pages that the operating system has.

    `page_cache` is its size as the server believes it to be: by default effective_cache_size's
    4 GB. Going back half of that is ours.
    """

    def __init__(self, pool: BufferPool, page_cache: int = 524_288) -> None:
        super().__init__(pool)
        self.page_cache = page_cache
        self.pages_read: Counter[Page] = Counter()  # of each table, since nothing lies before those

    def blocks(self, table: Fork[Any]) -> Iterator[int]:
        for block in super().blocks(table):
            self.pages_read[table.peek(0)] += 1
            yield block

    def last_reported(self, table: Fork[Any]) -> int:
        block = super().last_reported(table)
        trail = self.pages_read[table.peek(0)] - self.pool.settings.sync_scan_report_interval
        return (block - max(min(self.page_cache // 2, trail), 0)) % len(table.pages)


class CacheTrail(ScanPolicy):
    """Step 3A: go backwards over what the last scan left in the pool, and then on with the rest."""

    def is_large(self, table: Fork[Any]) -> bool:
        return len(table.pages) > self.pool.size // 10

    def blocks(self, table: Fork[Any]) -> Iterator[int]:
        pages = len(table.pages)
        if not self.is_large(table):
            yield from range(pages)
            return
        end, trail = self.last_reported(table), 0
        while trail < pages and table.peek((end - trail) % pages).buffer is not None:
            yield (end - trail) % pages
            trail += 1
        for step in range(1, pages - trail + 1):
            self.report(table, block := (end + step) % pages)
            yield block
