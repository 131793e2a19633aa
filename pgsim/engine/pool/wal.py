"""The write-ahead log. A change is safe once its record is on disk, so the page can wait.

Two rules make that true: a commit flushes the log up to its own record, and a page is not
written until the log is flushed up to the page's last record. The log is kept in files of
16 MB, and each is also flushed as it fills. Just after a checkpoint, in bytes from there:

                  log's end   flushed to   the page's LSN
    INSERT        144         0            144              with an image of the page
    INSERT        208         0            208              the page could not be written yet
    COMMIT        248         248          208              safe, though the page is still dirty

Records are counted, not kept, so there is no crash recovery. Their sizes are close to
PostgreSQL 15's but not exact: an update, for one, is charged for its whole new tuple.
"""

from pgsim.engine.format.page import Page
from pgsim.engine.settings import PAGE_SIZE, Settings

RECORD_HEADER = 26
BLOCK_REFERENCE = 20
COMMIT_RECORD = 34
SEGMENT = 16 * 2**20


class Wal:
    def __init__(self, settings: Settings) -> None:
        self.settings = settings
        self.lsn = 0  # a log sequence number is a byte position in the log
        self.flushed_lsn = 0
        self.checkpoint_lsn = 0
        self.segment_end = SEGMENT
        self.records = 0
        self.full_page_images = 0
        self.flushes = 0
        self.buffers_full = 0  # pages written early, though not flushed, for want of wal_buffers

    def append(self, size: int) -> int:
        self.records += 1
        self.lsn += size + -size % self.settings.maxalign
        if self.lsn >= self.segment_end:
            self._flush_to(self.segment_end)
            self.segment_end += SEGMENT
        return self.lsn

    def record_change(self, page: Page, payload: int) -> None:
        # A crash can tear a page in half. So the first change after a checkpoint logs all
        # of it, unless the page is new and the record can rebuild it from nothing.
        if page.lsn <= self.checkpoint_lsn and self.settings.full_page_writes:
            is_new = not page.lsn and not page.revision
            if not is_new:
                payload = PAGE_SIZE - page.hole()
                self.full_page_images += 1
        page.lsn = self.append(RECORD_HEADER + BLOCK_REFERENCE + payload)

    def flush(self, lsn: int) -> bool:
        """Make the log durable up to `lsn`, and say whether that took a disk write."""
        if lsn <= self.flushed_lsn:
            return False
        self._flush_to(self.lsn)
        return True

    def _flush_to(self, lsn: int) -> None:
        if (pages := (lsn - self.flushed_lsn) // PAGE_SIZE) > self.settings.wal_buffers:
            self.buffers_full += pages - self.settings.wal_buffers
        self.flushed_lsn = lsn
        self.flushes += 1
