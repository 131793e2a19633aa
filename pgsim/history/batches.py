"""Doing several things at a time, as "Seq scans roadmap" proposed for reads, writes and rows.

    a page at a time     claim read  claim read  claim read  claim read
    in two steps         claim claim claim claim  [ read read read read ]      one request

The mails give the ideas and few details. Where a rule is ours, it says so.
"""

from collections import deque
from collections.abc import Iterator
from contextlib import AbstractContextManager, nullcontext
from itertools import islice
from weakref import WeakKeyDictionary

from pgsim.arguments import check_switch, check_whole
from pgsim.engine.format.page import Page
from pgsim.engine.format.tuples import HeapTuple
from pgsim.engine.heap.heap import Heap
from pgsim.engine.mvcc.session import Session
from pgsim.engine.pool.buffers import BufferPool
from pgsim.engine.rings import Ring
from pgsim.engine.scans import SeqScan

MOST_AT_A_TIME = 4096


class BatchRing(Ring):
    """A ring that reads `reads` pages at a time, and writes up to `writes`.

    ahead           it reads on when no more than so many are left unused
    two_steps       Andreas Zeugswetter: claim all the buffers, and then fill them in one call
    asynchronous    Gregory Stark: go on working while they are read
    throws_out      CK Tan: empty a buffer as soon as the job has finished with its page

    Tan's patch pinned what it had read ahead. Ours leaves those pages to their usage counts.
    """

    def __init__(
        self,
        pool: BufferPool,
        size: int,
        *,
        reads: int = 1,
        writes: int = 1,
        ahead: int = 0,
        two_steps: bool = False,
        asynchronous: bool = False,
        throws_out: bool = False,
    ) -> None:
        super().__init__(pool, size)
        check_whole("reads", reads, 1, min(MOST_AT_A_TIME, pool.size // 2))
        check_whole("writes", writes, 1, MOST_AT_A_TIME)
        check_whole("ahead", ahead, 0, MOST_AT_A_TIME)
        switches = {"two_steps": two_steps, "asynchronous": asynchronous, "throws_out": throws_out}
        for name, value in switches.items():
            check_switch(name, value)
        self.reads, self.writes, self.ahead = reads, writes, ahead
        self.two_steps, self.asynchronous = two_steps or asynchronous, asynchronous
        self.throws_out = throws_out
        self.unused: set[Page] = set()
        self.next_block = 0  # the first that it has not tried to read
        self.behind: deque[Page] = deque()

    def read(self, page: Page) -> None:
        self._read_from(page, page.block, wait=True)
        self._arrive_at(page)

    def used(self, page: Page) -> None:
        super().used(page)
        if page in self.unused:
            page.fork.buffers.hit -= 1  # it has been counted as read
            self._arrive_at(page)

    def _arrive_at(self, page: Page) -> None:
        self.unused.discard(page)
        if self.throws_out:
            while self.behind and not self.behind[0].pins:
                if not (done := self.behind.popleft()).dirty and done.usage_count <= 1:
                    self.slots = [None if each == done.buffer else each for each in self.slots]
                    self.pool.discard([done])
            self.behind.append(page)
        page.pins += 1
        while self.next_block - page.block <= self.ahead and self.next_block < len(page.fork.pages):
            self._read_from(page, self.next_block, wait=not self.asynchronous)
        page.pins -= 1

    def _read_from(self, near: Page, block: int, *, wait: bool) -> None:
        batch = [each for each in near.fork.peek_run(block, self.reads) if each.buffer is None]
        self.next_block = block + self.reads
        self.unused.update(batch)
        claimed = []
        try:
            with self._one_call(wait) if self.two_steps else nullcontext():
                for page in batch:
                    self.pool.read(page, self)
                    page.pins += 1
                    claimed.append(page)
        finally:
            for page in claimed:
                page.pins -= 1

    def victim(self) -> Page | None:
        page = super().victim()
        if page and page.dirty and self.writes > 1:
            slots = (self.slots[self.current :] + self.slots[: self.current])[: self.writes]
            group = [self.pool.pages[buffer] for buffer in slots if buffer is not None]
            with self._one_call(wait=True):
                self.pool.write_out(each for each in group if each and not each.pins)
        return page

    def _one_call(self, wait: bool) -> AbstractContextManager[None]:
        return self.pool.storage.one_call(wait=wait) if self.pool.storage else nullcontext()


_calls: WeakKeyDictionary[Heap, int] = WeakKeyDictionary()


def calls_to_scan(table: Heap) -> int:
    """How often a `BatchScan` has been asked for more."""
    return _calls.get(table, 0)


class BatchScan(SeqScan):
    """CK Tan: a scan hands over `rows` rows at a time, and so may read pages that nobody wants."""

    def __init__(self, table: Heap, session: Session, rows: int = 100) -> None:
        check_whole("rows", rows, 1, MOST_AT_A_TIME)
        super().__init__(table, session)
        self.rows = rows

    def __iter__(self) -> Iterator[HeapTuple]:
        versions = super().__iter__()
        while True:
            batch, pinned = [], list[Page]()
            for version in islice(versions, self.rows):
                batch.append(version)
                if self.page and self.page not in pinned[-1:]:  # a row points into its buffer
                    self.session.pin_again(self.page)
                    pinned.append(self.page)
            if not batch:
                return
            _calls[self.table] = calls_to_scan(self.table) + 1
            yield from batch
            for page in pinned:
                self.session.unpin(page)
