"""A disk with a clock, for experiments in which it matters who waits for whom.

It serves one request at a time, and a page that is on its way must be waited for. The thread has
no numbers for this, so the machine is a plausible one of 2007, and no more.
"""

from collections.abc import Iterator
from contextlib import contextmanager

from pgsim.engine.format.page import Page
from pgsim.experiments.hardware import Hardware

# In milliseconds.
SEEK = 8.0
REQUEST = 0.1
TRANSFER = 0.1  # a page: about 80 MB a second
COPY = 0.01  # a page, from the page cache


class Disk(Hardware):
    """A write goes straight to the disk, and is waited for."""

    def __init__(self, os_cache: int, read_ahead: int = 1) -> None:
        super().__init__(os_cache, read_ahead=read_ahead)
        self.now = 0.0  # by the clock of the session whose turn it is
        self.free_at = 0.0
        self.disk_requests = 0
        self.arrives: dict[Page, float] = {}
        self.fresh: set[Page] = set()  # read from the disk, and not used since
        self.call: tuple[list[Page], list[Page]] | None = None

    def read(self, page: Page) -> None:
        with self.one_call():
            assert self.call
            self.call[0].append(page)

    def write(self, page: Page) -> None:
        with self.one_call():
            assert self.call
            self.call[1].append(page)

    @contextmanager
    def one_call(self, *, wait: bool = True) -> Iterator[None]:
        if self.call:
            yield
            return
        reads, writes = self.call = ([], [])
        try:
            yield
        finally:
            self.call = None
        self._write_all(writes)
        self._read_all(reads, wait)

    def wait_for(self, page: Page) -> None:
        self.now = max(self.now, self.arrives.get(page, 0))

    def _write_all(self, pages: list[Page]) -> None:
        seeks = self.seeks
        for page in pages:
            self._move_to(page)
            self.last_read = page
            self._keep(page)
        if pages:
            self.now = self._serve(len(pages), self.seeks - seeks)

    def _read_all(self, pages: list[Page], wait: bool) -> None:
        for number, page in enumerate(pages):
            if page not in self.cached:
                reads, seeks = self.disk_reads, self.seeks
                self._read_from_disk(page, max(self.read_ahead, len(pages) - number))
                fetched = page.fork.peek_run(page.block, self.disk_reads - reads)
                done = self._serve(len(fetched), self.seeks - seeks)
                self.arrives.update(dict.fromkeys(fetched, done))
                self.fresh.update(fetched)
            self.requests += 1
            self._keep(page)
            if wait:
                self.wait_for(page)
            self.now += COPY
            self.arrives[page] = max(self.arrives.get(page, 0), self.now)

    def _serve(self, pages: int, seeks: int) -> float:
        """Returns when the request will be done."""
        self.disk_requests += 1
        self.free_at = max(self.free_at, self.now) + SEEK * seeks + REQUEST + TRANSFER * pages
        return self.free_at
