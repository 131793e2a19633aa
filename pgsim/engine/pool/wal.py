"""The write-ahead log. A change is safe once its record is on disk, so the page can wait.

Two rules make that true: a commit flushes the log up to its own record, and a page is not
written until the log is flushed up to the page's last record. Just after a checkpoint, in bytes
from there:

                  log's end   flushed to   the page's LSN
    INSERT        152         0            152              with an image of the page
    INSERT        216         0            216              the page could not be written yet
    COMMIT        256         256          216              safe, though the page is still dirty

`records.py` has their kinds and sizes, and `../recovery/` keeps them and replays them.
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
        self.checkpoint_lsn = self.lsn
        self.unflushed_commits: dict[int, int] = {}  # by XID, with synchronous_commit off
        self.latest: deque[Record] = deque(maxlen=remembered)
        self.keeper: Keeper | None = None
        self.reset_counters()

    def reset_counters(self) -> None:
        self.records = self.bytes = self.full_page_images = self.flushes = 0
        self.buffers_full = 0  # pages written early, though not flushed, for want of wal_buffers

    def insert(
        self, kind: Kind, xid: int, blocks: Sequence[Block] = (), facts: object = (), more: int = 0
    ) -> None:
        size, image_bytes = self.format.size(kind, len(blocks), more), 0
        imaged: tuple[Page, ...] = ()
        for page, data, use in blocks:
            if use == "copies" or (use == "changes" and self.wants_image(page)):
                imaged += (page,)
                image_bytes += self.format.image(page)
                data = self.format.image_header
            size += data
        size, start = size + image_bytes, self.lsn
        self.lsn += size + -size % self.settings.maxalign
        if (self.lsn - 1) // PAGE_SIZE > (start - 1) // PAGE_SIZE:
            start = self._turn_pages(start)
        for page, _, use in blocks:
            if use != "names":
                page.lsn = self.lsn
        self.records += 1
        self.bytes += size
        self.full_page_images += len(imaged)
        if self.latest.maxlen or self.keeper:
            record = Record(start, self.lsn, size, kind, xid, blocks, imaged, image_bytes, facts)
            if self.keeper:
                self.keeper.keep(record)
            self.latest.append(record)

    def wants_image(self, page: Page) -> bool:
        """A crash can tear a page in half. So its first change after a checkpoint logs it all."""
        return page.lsn <= self.checkpoint_lsn and self.settings.full_page_writes

    def _turn_pages(self, start: int) -> int:
        """The log has pages of its own, each with a header. Returns where the record starts."""
        boundary = start + -start % PAGE_SIZE
        while boundary < self.lsn:
            header = self.format.page_header + SEGMENT_HEADER * (boundary % SEGMENT == 0)
            if boundary % SEGMENT == 0 and boundary > self.flushed_lsn:
                self._flush_to(boundary)
            self.lsn += header
            start += header * (start == boundary)
            boundary += PAGE_SIZE
        return start

    def commit(self, xids: list[int], wait: bool) -> None:
        """The first is the transaction's own, and the rest its subtransactions'."""
        self.insert(COMMIT, xids[0], (), xids, _list_of(xids))
        if not wait:
            self.unflushed_commits.update(dict.fromkeys(xids, self.lsn))
        if wait or len(self.unflushed_commits) >= self.settings.wal_writer_delay:
            self.flush(self.lsn)

    def abort(self, xids: Iterable[int], unreleased: Iterable[int]) -> None:
        """Each savepoint has a record of its own. None is flushed: no record means the same."""
        left = sorted(xids)
        for first in sorted(set(unreleased).intersection(left), reverse=True):
            left, inner = left[: left.index(first)], left[left.index(first) :]
            self.insert(ABORT, first, (), inner, _list_of(inner))

    def could_lose(self, xid: int, page: Page) -> bool:
        """Could this page reach the disk before that commit does? Then it must not tell of it."""
        lsn = self.unflushed_commits.get(xid, 0)
        return lsn > self.flushed_lsn and lsn > page.lsn and page.fork.logged

    def flush(self, lsn: int) -> bool:
        """Make the log durable up to `lsn`, and say whether that took a disk write."""
        if lsn <= self.flushed_lsn or self.lsn == self.flushed_lsn:
            return False
        self._flush_to(self.lsn)
        self.unflushed_commits.clear()
        return True

    def _flush_to(self, lsn: int) -> None:
        if (pages := (lsn - self.flushed_lsn) // PAGE_SIZE) > self.settings.wal_buffers:
            self.buffers_full += pages - self.settings.wal_buffers
        self.flushed_lsn = lsn
        self.flushes += 1
        if self.keeper:
            self.keeper.flushed(lsn)


def _list_of(xids: list[int]) -> int:
    return 4 * len(xids) + 4 if len(xids) > 1 else 0
