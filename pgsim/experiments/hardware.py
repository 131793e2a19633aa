"""What lies beneath the buffer pool. It counts, and leaves the timing to `pgsim.scoring`.

    disk  -->  the operating system's page cache  -->  a buffer
                                       the copy passes through the CPU cache

A read that misses shared_buffers is only a call to the operating system, which may well
have the page. Sizes are in pages.
"""

from collections import OrderedDict
from collections.abc import Iterable
from contextlib import AbstractContextManager, nullcontext
from random import Random
from typing import Any

from pgsim.engine.format.page import Fork, Page


class CpuCache:
    """Whole pages at a time, and each new one evicts another at random.

    A real one works in lines of 64 bytes, each of which has only a few places to go. Which
    lines collide depends on physical addresses, and those are effectively random.
    """

    def __init__(self, size: int) -> None:
        self.places: list[object] = [None] * size
        self.held: set[object] = set()
        self.random = Random(1).random
        self.misses = 0

    def touch(self, memory: object) -> None:
        if memory not in self.held:
            self.misses += 1
            place = int(self.random() * len(self.places))
            self.held.discard(self.places[place])
            self.places[place] = memory
            self.held.add(memory)


class Hardware:
    """The page cache is taken to be plain LRU. Real ones are a little cleverer."""

    def __init__(self, os_cache: int, cpu_cache: int = 0, read_ahead: int = 1) -> None:
        self.size = os_cache
        self.cached: OrderedDict[Page, None] = OrderedDict()
        self.cpu = CpuCache(cpu_cache) if cpu_cache else None
        self.read_ahead = read_ahead  # the most pages in one request to the disk
        self.last_read: Page | None = None
        self.requests = 0  # from the pool
        self.disk_reads = 0
        self.seeks = 0

    def read(self, page: Page) -> None:
        self.requests += 1
        if page in self.cached:
            self.cached.move_to_end(page)
        else:
            self._read_from_disk(page, self.read_ahead)
        if self.cpu:
            self.cpu.touch(page)  # the page cache's copy
            self.cpu.touch(page.buffer)

    def write(self, page: Page) -> None:
        self._keep(page)

    def truncate(self, fork: Fork[Any], blocks: int) -> None:
        """The page cache lets such pages grow old, like any others."""

    def one_call(self, *, wait: bool = True) -> AbstractContextManager[None]:
        """That changes no count here, only a time: see `disk`."""
        return nullcontext()

    def forget(self, pages: Iterable[Page]) -> None:
        for page in pages:
            self.cached.pop(page, None)

    def _read_from_disk(self, first: Page, most: int) -> None:
        self._move_to(first)
        for page in first.fork.peek_run(first.block, most):
            if page in self.cached:
                break
            self.disk_reads += 1
            self.last_read = page
            self._keep(page)

    def _move_to(self, page: Page) -> None:
        last = self.last_read
        self.seeks += not (last and last.fork is page.fork and last.block + 1 == page.block)

    def _keep(self, page: Page) -> None:
        self.cached[page] = None
        self.cached.move_to_end(page)
        if len(self.cached) > self.size:
            self.cached.popitem(last=False)


class RandomPageCache(Hardware):
    """It evicts any page, and so keeps most of a table that is slightly too large for it."""

    def __init__(self, os_cache: int) -> None:
        super().__init__(os_cache)
        self.places: list[Page] = []  # some of which it has been told to forget
        self.random = Random(1).random

    def _keep(self, page: Page) -> None:
        if page in self.cached:
            return
        while len(self.cached) >= self.size:
            place = int(self.random() * len(self.places))
            self.cached.pop(self.places[place], None)
            self.places[place] = self.places[-1]
            self.places.pop()
        self.cached[page] = None
        self.places.append(page)
