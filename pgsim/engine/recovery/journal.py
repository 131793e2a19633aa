"""The log as recovery needs it: every record since the last checkpoint, with all that it holds."""

from typing import NamedTuple

from pgsim.engine.btree.index import Index, Node
from pgsim.engine.format.page import Page
from pgsim.engine.pool import records
from pgsim.engine.pool.records import Record, Use
from pgsim.engine.recovery import btree_records, heap_records
from pgsim.engine.recovery.disk import Disk, File, present_file
from pgsim.engine.recovery.heap_records import Body
from pgsim.engine.recovery.images import Image, MetaImage, image_of
from pgsim.engine.sequences import Sequence
from pgsim.engine.server import Server
from pgsim.engine.table import Table

BODIES = heap_records.BODIES | btree_records.BODIES


class PowerCut(BaseException):
    """Like an interrupt, it is nothing that a statement could have done about."""


class Unmark(NamedTuple):
    page: Page
    still_visible: bool


class Kept(NamedTuple):
    """Of the record's own page objects, recovery may ask only which file and block they were."""

    record: Record
    body: Body | None
    images: dict[int, Image]  # by position among its pages
    unmarks: tuple[Unmark, ...]


class Checkpoint(NamedTuple):
    """Where redo starts, and how the commit log and the sequences stood then."""

    lsn: int
    next_xid: int
    running: frozenset[int]
    aborted: frozenset[int]
    next_multixact: int
    sequences: dict[tuple[Sequence, int], int]  # by the sequence and its file's number


class InMemory(NamedTuple):
    """What was nowhere else, as the power failed."""

    dirty_pages: list[str]
    open_transactions: dict[str, int]  # by session


class Journal:
    def __init__(self, server: Server) -> None:
        self.server, self.wal = server, server.wal
        self.wal.keeper, self.wal.is_watched = self, True
        server.pool.storage = self.disk = Disk(server.pool)
        self.kept: list[Kept] = []
        self.records_kept = 0  # ever
        self.durable = self.wal.lsn
        self.checkpoint = self._checkpoint_at(self.wal.lsn, {})
        # What is changed in the catalog in place is as safe as the next flush makes it.
        self.in_place: dict[File, dict[str, object]] = {}
        self.records_until_cut: int | None = None
        self.last_seen: InMemory | None = None
        self._unmarks: list[Unmark] = []

    def keep(self, record: Record) -> None:
        if not self.disk.has_power:
            return
        if self.records_until_cut is not None:
            if self.records_until_cut <= 0 and not self._commits_catalog(record):
                self.cut_power()
                raise PowerCut
            self.records_until_cut -= 1
        images = {
            position: image_of(page)
            for position, (page, _, use) in enumerate(record.blocks)
            if page in record.imaged or _is_logged_whole(page, use)
        }
        for position, image in images.items():
            if record.blocks[position][2] != "names":
                image.lsn = record.end
        if record.kind is records.NEW_PAGE:
            self.disk.put(record.page, images[0])
        body = BODIES[record.kind](record) if record.kind in BODIES else None
        unmarks: tuple[Unmark, ...] = ()
        if self._unmarks and record.blocks:
            unmarks, self._unmarks = tuple(self._unmarks), []
        self.kept.append(Kept(record, body, images, unmarks))
        self.records_kept += 1

    def _commits_catalog(self, record: Record) -> bool:
        """Some of a CONCURRENTLY is done just before its commit, and cannot be undone."""
        sessions = self.server.sessions.values()
        return record.kind is records.COMMIT and any(
            each.changes_catalog and not each.on_rollback and record.xid in each.xids
            for each in sessions
        )

    def cut_power(self) -> InMemory:
        self.disk.has_power, self.records_until_cut, self._unmarks = False, None, []
        self.server.autovacuum.is_stopped = True
        self.last_seen = InMemory(
            [page.name for page in self.server.pool.pages if page and page.dirty],
            {name: min(each.xids) for name, each in self.server.sessions.items() if each.xids},
        )
        return self.last_seen

    def unmarked(self, page: Page, *, still_visible: bool) -> None:
        if page.fork.logged and self.disk.has_power:
            self._unmarks.append(Unmark(page, still_visible))

    def flushed(self, lsn: int) -> None:
        if not self.disk.has_power:
            return
        self.durable = lsn
        if lsn < self.wal.lsn:
            return
        for fork in self.server.forks():
            if isinstance(fork, Table | Index):
                names = ("pg_class", "ready", "valid") if isinstance(fork, Index) else ("pg_class",)
                self.in_place[present_file(fork)] = {name: getattr(fork, name) for name in names}
        if self.kept[-1].record.kind in (records.CHECKPOINT, records.SHUTDOWN):
            self._start_afresh()

    def _start_afresh(self) -> None:
        """The older records will never be needed. Metapages and sequences are written only now."""
        sequences = dict(self.checkpoint.sequences)
        for record, _, images, _ in self.kept:
            for position, image in images.items():
                if isinstance(image, MetaImage):
                    self.disk.put(record.blocks[position][0], image)
            if record.kind is records.SEQUENCE:
                sequences[record.facts[:2]] = record.facts[2]
        sequences |= {(each, each.filenode): each.upcoming for each, _ in sequences}
        self.checkpoint = self._checkpoint_at(self.wal.checkpoint_lsn, sequences)
        del self.kept[:-1]
        # While the catalog is being changed, a rollback may yet bring a file back.
        if not any(session.changes_catalog for session in self.server.sessions.values()):
            forks = self.server.forks()
            self.disk.keep_only(forks)
            for file in self.in_place.keys() - map(present_file, forks):
                del self.in_place[file]

    def _checkpoint_at(self, lsn: int, sequences: dict[tuple[Sequence, int], int]) -> Checkpoint:
        now = self.server.transactions
        running, aborted = frozenset(now.running), frozenset(now.aborted)
        return Checkpoint(lsn, now.next_xid, running, aborted, now.next_multixact, sequences)


def _is_logged_whole(page: Page, use: Use) -> bool:
    return type(page) is Node and (use == "rebuilds" or page.block == 0)
