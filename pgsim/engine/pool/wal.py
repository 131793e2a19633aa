"""The write-ahead log. A change is safe once its record is on disk, so the page can wait.

Two rules make that true: a commit flushes the log up to its own record, and a page is not
written until the log is flushed up to the page's last record. Just after a checkpoint, in bytes
from there:

                  log's end   flushed to   the page's LSN
    INSERT        152         0            152              with an image of the page
    INSERT        216         0            216              the page could not be written yet
    COMMIT        256         256          216              safe, though the page is still dirty

`records.py` has each kind of record and its size. `../recovery/` keeps records and replays them.
"""

from collections import deque
from collections.abc import Iterable, Sequence

from pgsim.engine.format.page import Page
from pgsim.engine.pool.records import ABORT, COMMIT, Block, Format, Kind, Record
from pgsim.engine.pool.seams import Keeper
from pgsim.engine.settings import PAGE_SIZE, Settings

SEGMENT = 16 * 2**20  # the log is kept in files of this size, and each is flushed as it fills
SEGMENT_HEADER = 16


class Wal:
    def __init__(self, settings: Settings, remembered: int = 0) -> None:
        self.settings, self.format = settings, Format(settings)
        # A log sequence number is a byte position in the log.
        self.lsn = self.flushed_lsn = self.format.page_header + SEGMENT_HEADER
        self.checkpoint_lsn, self.page_end = self.lsn, PAGE_SIZE
        self.unflushed_commits: dict[int, int] = {}  # by XID, with synchronous_commit off
        self.latest: deque[Record] = deque(maxlen=remembered)
        self.keeper: Keeper | None = None  # only with recovery on
        self.is_watched = bool(remembered or settings.max_wal_size)  # or are records only counted?
        self.reset_counters()

    def reset_counters(self) -> None:
        self.records = self.bytes = self.full_page_images = self.flushes = 0
        self.buffers_full = 0  # pages written early, though not flushed, for want of wal_buffers

    def insert(
        self, kind: Kind, xid: int, blocks: Sequence[Block] = (), facts: object = (), more: int = 0
    ) -> int:
        """Add a record. Returns where it ends, which is its pages' new LSN.

        `blocks` are the pages that it changes, `facts` are what redo must know besides, and `more`
        is how many bytes it has beyond the usual for its kind.
        """
        size, start = self.format.size(kind, len(blocks), more), self.lsn
        imaged: tuple[Page, ...] = ()
        for page, data, use in blocks:
            # A crash can tear a page in half. So its first change after a checkpoint logs it all.
            if page.lsn <= self.checkpoint_lsn and use in self.format.uses_imaged:
                imaged += (page,)
                data = self.format.image_header + self.format.image(page)
                self.full_page_images += 1
            size += data
        self.lsn = start + size + -size % self.settings.maxalign
        if self.lsn > self.page_end:
            start = self._turn_pages(start)
        self.records += 1
        self.bytes += size
        if self.is_watched:
            image_bytes = sum(map(self.format.image, imaged)) if imaged else 0
            fields = start, self.lsn, size, kind, xid, blocks, imaged, image_bytes, facts
            record = tuple.__new__(Record, fields)  # Record(*fields), but quicker
            if self.keeper:
                self.keeper.keep(record)
            self.latest.append(record)
        return self.lsn

    def _turn_pages(self, start: int) -> int:
        """The log has pages of its own, each with a header. Returns where the record starts."""
        while (boundary := self.page_end) < self.lsn:
            header = self.format.page_header + SEGMENT_HEADER * (boundary % SEGMENT == 0)
            if boundary % SEGMENT == 0 and boundary > self.flushed_lsn:
                self._flush_to(boundary)
            self.lsn += header
            start += header * (start == boundary)
            self.page_end += PAGE_SIZE
        return start

    def commit(self, xids: list[int], wait: bool) -> None:
        """The first is the transaction's own, and the rest its subtransactions'."""
        end = self.insert(COMMIT, xids[0], (), xids, _list_of(xids) if xids[1:] else 0)
        if not wait:
            self.unflushed_commits.update(dict.fromkeys(xids, end))
        if wait or len(self.unflushed_commits) >= self.settings.wal_writer_delay:
            self._flush_to(end)

    def abort(self, xids: Iterable[int], unreleased: Iterable[int]) -> None:
        """Each savepoint has a record of its own. None is flushed: no record means the same."""
        left = sorted(xids)
        for first in sorted(set(unreleased).intersection(left), reverse=True):
            left, inner = left[: left.index(first)], left[left.index(first) :]
            self.insert(ABORT, first, (), inner, _list_of(inner) if inner[1:] else 0)

    def could_lose(self, xid: int, page: Page) -> bool:
        """Could this page reach the disk before that commit does? Then it must not tell of it."""
        lsn = self.unflushed_commits.get(xid, 0)
        return lsn > self.flushed_lsn and lsn > page.lsn and page.fork.logged

    def flush(self, lsn: int) -> bool:
        """Make the log durable up to `lsn`, and say whether that took a disk write."""
        if lsn <= self.flushed_lsn or self.lsn == self.flushed_lsn:
            return False
        self._flush_to(self.lsn)
        return True

    def _flush_to(self, lsn: int) -> None:
        if (pages := (lsn - self.flushed_lsn) // PAGE_SIZE) > self.settings.wal_buffers:
            self.buffers_full += pages - self.settings.wal_buffers
        self.flushed_lsn = lsn
        self.flushes += 1
        if self.unflushed_commits and lsn == self.lsn:
            self.unflushed_commits.clear()
        if self.keeper:
            self.keeper.flushed(lsn)


def _list_of(xids: list[int]) -> int:
    """The bytes that it takes to list the subtransactions among these."""
    return 4 * len(xids) + 4
