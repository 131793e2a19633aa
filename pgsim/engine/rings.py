"""Buffer access strategies, or rings: how a job that reads a whole table avoids flooding the pool.

A ring is a private list of some of the pool's buffers. Each time that the job needs a buffer
it moves one slot on, and reuses the one that it filled a lap ago. Hits never join the ring.

                       buffers    if the page cannot be written until the log is flushed
    a large scan       32         leave it in the pool, and take another buffer
    VACUUM, ANALYZE    32         flush the log
    a bulk load        2,048      flush the log

This is a policy seam: the setting `ring_policy` takes a subclass of `RingPolicy`.
"""

from typing import Any

from pgsim.engine.format.page import Fork, Page
from pgsim.engine.pool.buffers import BufferPool

LARGE_FRACTION = 4  # a table is large if it is over a quarter of the pool
RING_FRACTION = 8  # and no ring may take more than an eighth


class Ring:
    def __init__(self, pool: BufferPool, size: int) -> None:
        self.pool = pool
        self.slots: list[int | None] = [None] * size  # buffer numbers
        self.current = -1

    def read(self, page: Page) -> None:
        """The job wants a page that is not in the pool."""
        self.pool.read(page, self)

    def victim(self) -> Page | None:
        """The page in the next slot, or None if the pool must find this slot a buffer."""
        while True:
            self.current = (self.current + 1) % len(self.slots)
            buffer = self.slots[self.current]
            page = None if buffer is None else self.pool.pages[buffer]
            if page is None:
                return None
            if page.pins or page.usage_count > 1:
                self.let_go(page, "it is pinned" if page.pins else "somebody else has used it")
                return None
            if not self.pool.needs_flush(page) or self.will_flush_for(page):
                return page
            self.let_go(page, "to write it, the log would have to be flushed")

    def will_flush_for(self, page: Page) -> bool:
        """Is this dirty page's buffer worth a wait for the log?"""
        return True

    def let_go(self, page: Page, why: str) -> None:
        self.slots[self.current] = None
        if trace := self.pool.trace:
            trace.note("left the ring", f"The ring leaves {page.name} in the pool: {why}.", page)

    def loaded(self, page: Page) -> None:
        self.slots[self.current] = page.buffer

    def used(self, page: Page) -> None:
        """A job that reads everything says nothing about what is popular."""
        if page.usage_count == 0:
            page.usage_count = 1


class ReadRing(Ring):
    """A scan may turn out to be a bulk UPDATE, and must not then wait for the log every lap."""

    def will_flush_for(self, page: Page) -> bool:
        return False


class RingPolicy:
    """Which jobs get a ring, and of what kind. None means the whole pool."""

    def __init__(self, pool: BufferPool) -> None:
        self.pool = pool
        self.settings = pool.settings

    def is_large(self, table: Fork[Any]) -> bool:
        return len(table.pages) > self.pool.size // LARGE_FRACTION

    def for_scan(self, table: Fork[Any]) -> Ring | None:
        return self._ring(ReadRing, self.settings.scan_ring) if self.is_large(table) else None

    def for_vacuum(self) -> Ring | None:
        return self._ring(Ring, self.settings.vacuum_ring)

    def for_second_pass(self, first: Ring | None) -> Ring | None:
        """VACUUM's, over the indexes and then the pages that had dead tuples."""
        return first

    def for_load(self) -> Ring | None:
        return self._ring(Ring, self.settings.load_ring)

    def _ring(self, kind: type[Ring], size: int) -> Ring | None:
        size = min(size, self.pool.size // RING_FRACTION)
        return kind(self.pool, size) if self.settings.rings else None
