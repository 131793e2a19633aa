"""The buffer pool: shared_buffers, through which every page is read and changed.

A session *pins* a page while it looks at it. Here it wants pages A, B, A and C, with two buffers:

    A   read into buffer 0     [ A |   ]
    B   read into buffer 1     [ A | B ]
    A   a hit                  [ A | B ]
    C   read, and B must go    [ A | C ]     B has had fewer visits

A page that is not here takes the first of these buffers that there is:

    1. the next in the job's ring, if it has one      ../rings.py
    2. one from the free list
    3. the replacement policy's victim                ../replacement.py

If that buffer is dirty its page must be written first, and before that, the page's log.

Left out: the background writer, which does some of those writes early. `history/` has one.
"""

from collections import OrderedDict
from collections.abc import Callable, Iterable, Sequence
from typing import Any

from pgsim.engine.format.page import Fork, Page
from pgsim.engine.pool.records import CHECKPOINT, SHUTDOWN, Block, Kind
from pgsim.engine.pool.seams import Replacement, Storage, Strategy
from pgsim.engine.pool.wal import Wal
from pgsim.engine.settings import PAGE_SIZE, Settings
from pgsim.engine.trace import Trace


class BufferPool:
    def __init__(
        self,
        settings: Settings,
        wal: Wal,
        trace: Trace | None,
        policy: Callable[["BufferPool"], Replacement],
    ) -> None:
        self.settings = settings
        self.size = settings.shared_buffers
        self.wal = wal
        self.trace = trace
        self.storage: Storage | None = None
        self.pages: list[Page | None] = []  # by buffer number; grows to `size` as it fills
        # The free list. Today only empty buffers go on it, but see `offer`.
        self.emptied: list[int] = []
        self.offered: OrderedDict[int, None] = OrderedDict()
        self.policy = policy
        self.replacement = policy(self)

    def read(self, page: Page, ring: Strategy | None = None) -> None:
        """Bring in a page that a session wants to visit."""
        self.admit(page, ring)
        page.fork.buffers.read += 1
        if self.storage:
            self.storage.read(page)

    def admit(self, page: Page, ring: Strategy | None = None) -> None:
        """Give a page a buffer."""
        if (local := page.fork.local) and local is not self:  # a temporary table: see `local.py`
            local.admit(page)
            return
        if self.trace:
            self.trace.refer_to(page)
        if ring and (victim := ring.victim()):
            buffer = self._evict(victim, "Its buffer was next in the ring.")
        else:
            buffer = self._find_buffer()
        self.pages[buffer] = page
        page.buffer = buffer
        self.replacement.loaded(page)
        if ring:
            ring.loaded(page)

    def _find_buffer(self) -> int:
        if self.emptied:
            return self.emptied.pop()
        if len(self.pages) < self.size:
            self.pages.append(None)
            return len(self.pages) - 1
        while self.offered:
            page = self.pages[self.offered.popitem(last=False)[0]]
            if page and not page.pins and not page.usage_count:
                return self._evict(page, "Its buffer was first on the free list.")
        if not isinstance(victim := self.replacement.victim(), Page):
            raise TypeError(f"a policy's victim must be one of the pool's pages, not {victim!r}")
        return self._evict(victim, self.replacement.why)

    def offer(self, page: Page) -> None:
        """Put a page's buffer at the end of the free list. Using the page again will save it."""
        assert page.buffer is not None
        page.usage_count = 0
        self.offered[page.buffer] = None

    def _evict(self, page: Page, why: str) -> int:
        buffer = page.buffer
        if buffer is None or page.pins:
            raise ValueError(f"a policy chose to evict {page.name}, which is pinned or not cached")
        if self.trace:
            cost = "It was dirty, so it had to be written." if page.dirty else "It was clean."
            self.trace.note("evicted", f"Out goes {page.name}. {why} {cost}", page)
        if page.dirty:
            self._write(page)
        self.replacement.removed(page)
        page.buffer = None
        return buffer

    def needs_flush(self, page: Page) -> bool:
        return page.dirty and page.lsn > self.wal.flushed_lsn

    def _write(self, page: Page) -> None:
        if self.settings.write_ahead_rule and self.wal.flush(page.lsn) and self.trace:
            reason = f"The log had to reach disk before {page.name}, which it describes."
            self.trace.note("WAL flushed", reason, page)
        page.fork.buffers.written += 1
        page.dirty = False
        if self.storage:
            self.storage.write(page)

    def mark_dirty(self, page: Page) -> None:
        """Note a change that needs no WAL, because losing it would do no harm: a hint."""
        page.revision += 1
        if not page.dirty:
            page.dirty = True
            page.fork.buffers.dirtied += 1

    def log(
        self, kind: Kind, xid: int, blocks: Sequence[Block], facts: object = (), more: int = 0
    ) -> None:
        """Note a change that must survive a crash. It has been made, and no page has left since."""
        # An unlogged table has no records, and an older era lacks some kinds.
        is_logged = blocks[0][0].fork.logged and (kind.old_main or self.wal.format.has(kind))
        end = self.wal.insert(kind, xid, blocks, facts, more) if is_logged else 0
        for page, _, use in blocks:
            if use != "names":  # a page that it only mentions keeps its LSN
                page.lsn = end or page.lsn
                self.mark_dirty(page)
        if self.settings.max_wal_size and kind.at_rest:
            self.checkpoint_if_due()

    def write_out(self, pages: Iterable[Page | None]) -> None:
        for page in pages:
            if page and page.dirty:
                self._write(page)

    def checkpoint(self, kind: Kind = CHECKPOINT) -> None:
        """Write every dirty page, so that recovery can start from here."""
        self.write_out(self.pages)
        self.wal.checkpoint_lsn = self.wal.lsn
        self.wal.insert(kind, 0)
        self.wal.flush(self.wal.lsn)

    def checkpoint_if_due(self) -> None:
        if 0 < self.settings.max_wal_size * PAGE_SIZE < self.wal.lsn - self.wal.checkpoint_lsn:
            self.checkpoint()
            if self.trace:
                self.trace.note("checkpoint", "The log has outgrown max_wal_size.")

    def discard(self, pages: Iterable[Page]) -> None:
        """Forget pages without writing them."""
        for page in pages:
            if page.buffer is not None:
                pool = page.fork.local or self
                pool.replacement.removed(page)
                pool.pages[page.buffer] = None
                pool.emptied.append(page.buffer)
                page.buffer = None
                page.dirty = False

    def truncate(self, fork: Fork[Any], blocks: int) -> None:
        """Cut a file short."""
        self.discard(fork.pages[blocks:])
        del fork.pages[blocks:]
        if self.storage:
            self.storage.truncate(fork, blocks)

    def restart(self) -> None:
        self.checkpoint(SHUTDOWN)
        self.discard([page for page in self.pages if page])
        self.pages.clear()
        self.emptied.clear()
        self.offered.clear()
        self.replacement = self.policy(self)
