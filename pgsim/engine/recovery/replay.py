"""Redo: from the last checkpoint, do again whatever the disk has not heard of.

    the record ends at 216     the page on disk has LSN 152     it is behind: make the change
    the record ends at 216     the page on disk has LSN 216     it has the change: leave it

Every change is made again, whether or not its transaction went on to commit. Nothing is undone. A
transaction with no COMMIT record counts as aborted, and that hides all that it did.

Pages go through the pool, so some may be written before the end. A second crash does no harm.
"""

from collections.abc import Callable
from contextlib import suppress
from typing import Any, Literal, NamedTuple

from pgsim.engine.btree.index import Index
from pgsim.engine.format.heap_page import ALL_VISIBLE, HeapPage
from pgsim.engine.format.page import BufferCounts, Page
from pgsim.engine.format.tuples import NO_XID
from pgsim.engine.heap.visibility_map import BLOCKS_PER_PAGE
from pgsim.engine.pool import records
from pgsim.engine.pool.records import Record
from pgsim.engine.recovery import btree_records, damage
from pgsim.engine.recovery.disk import File, file_of, present_file
from pgsim.engine.recovery.heap_records import Misfit
from pgsim.engine.recovery.images import HeapImage, Image, MetaImage, image_of, loose_page, reach
from pgsim.engine.recovery.journal import Journal, Kept
from pgsim.engine.settings import PAGE_SIZE
from pgsim.engine.table import Table
from pgsim.engine.upkeep.vacuum import cut

Action = Literal["restored", "rebuilt", "redone", "skipped", "no page", "no file", "misfit"]
APPLIED = ("restored", "rebuilt", "redone")
NEARLY_FULL = PAGE_SIZE // 5
MISFIT = "A record of the log did not fit it. PostgreSQL would have refused to start."


class Outcome(NamedTuple):
    """What came of one record, for one of its pages."""

    position: int
    action: Action
    page_lsn: int  # beforehand


class Step(NamedTuple):
    kept: Kept
    outcomes: tuple[Outcome, ...]


class Start(NamedTuple):
    """All that recovery has to go on, beside the records."""

    lsn: int
    files: dict[File, dict[int, Image]]
    in_doubt: frozenset[int]
    next_xid: int


def apply(kept: Kept, position: int, page: Any) -> Action:
    """The whole rule, for one page."""
    record, use = kept.record, kept.record.blocks[position][2]
    if image := kept.images.get(position):  # whatever its LSN, for a torn page may lie about that
        image.restore(page)
        return "restored" if record.blocks[position][0] in record.imaged else "rebuilt"
    if use == "rebuilds":
        HeapImage(loose_page(page.fork.name, page.block, page.settings)).restore(page)
    elif page.lsn >= record.end:
        return "skipped"
    if use == "names":  # a page that VISIBLE is about
        page.flags |= ALL_VISIBLE
        return "redone"
    assert kept.body is not None
    kept.body.redo(page, position)
    page.lsn = record.end
    for unmarked, still_visible in kept.unmarks:
        if unmarked is record.blocks[position][0] and not still_visible:
            page.flags &= ~ALL_VISIBLE
    return "rebuilt" if use == "rebuilds" else "redone"


class Replay:
    def __init__(self, journal: Journal) -> None:
        self.journal, self.disk, self.server = journal, journal.disk, journal.server
        self.session = self.server.autovacuum.session  # which is nobody's, and holds nothing back
        self.files = {present_file(fork) for fork in self.server.forks()}
        files = {file: dict(images) for file, images in self.disk.files.items()}
        known = self.server.transactions
        self.start = Start(journal.checkpoint.lsn, files, frozenset(known.running), known.next_xid)
        self.steps: list[Step] = []
        self.has_ended = False
        self.pages_read = 0
        self.aborted: list[int] = []
        self.remarks: list[str] = []
        self.faults: list[str] = []

    def redo(self, most: int | None = None, pause: Callable[[], None] = lambda: None) -> None:
        self.disk.refuses_damage = False
        for kept in self.journal.kept[:most]:
            self._redo_whole(kept.record)
            self._clear_bits(kept)
            outcomes = [self._redo_page(kept, n) for n in range(len(kept.record.blocks))]
            self.steps.append(Step(kept, tuple(filter(None, outcomes))))
            pause()

    def _redo_whole(self, record: Record) -> None:
        """The records that are about no one page."""
        transactions, facts = self.server.transactions, record.facts
        if record.kind in (records.COMMIT, records.ABORT):
            for xid in facts:
                transactions.finish(xid, committed=record.kind is records.COMMIT)
        elif record.kind is records.MULTIXACT:
            transactions.multixacts[facts], transactions.next_multixact = facts, facts + 1
        elif record.kind is records.SEQUENCE:
            sequence, filenode, upcoming = facts
            sequence.restore(filenode, upcoming)
        elif record.kind is records.TRUNCATE and facts[:2] in self.files:
            cut(facts[0], facts[2], self.session)

    def _clear_bits(self, kept: Kept) -> None:
        """Whether or not the heap page needs the change: the map may be behind it."""
        for page, still_visible in kept.unmarks:
            if file_of(page) in self.files and isinstance(page.fork, Table):
                bits = page.fork.visibility_map
                if bits.number_for(page.block) is not None:
                    own = self.session.read(bits, page.block // BLOCKS_PER_PAGE)
                    bits.forget(page.block, still_visible=still_visible)
                    self.server.pool.mark_dirty(own)

    def _redo_page(self, kept: Kept, position: int) -> Outcome | None:
        named, _, use = kept.record.blocks[position]
        image, fork, pool = kept.images.get(position), named.fork, self.server.pool
        if use == "names" and not (image or kept.record.kind is records.VISIBLE):
            return None
        if file_of(named) not in self.files or (isinstance(fork, Index) and not fork.ready):
            return Outcome(position, "no file", 0)
        afresh = bool(image) or use == "rebuilds"
        is_there = named.block < len(fork.pages) and fork.peek(named.block).lsn
        if not (afresh or is_there or fork.kind == "vm"):
            return Outcome(position, "no page", 0)
        page = reach(fork, named.block)
        if isinstance(image, MetaImage):
            return Outcome(position, apply(kept, position, page), 0)
        is_damaged = bool(self.disk.damage_to(page))
        if is_damaged and not afresh:
            is_behind = page.lsn < kept.record.end and use != "names"
            return Outcome(position, "misfit" if is_behind else "skipped", page.lsn)
        if page.buffer is None and afresh:  # there is no need to read it
            pool.admit(page)
        else:
            self.pages_read += page.buffer is None
            self.session.visit(page)
        outcome = Outcome(position, "misfit", page.lsn)
        with suppress(Misfit):
            outcome = outcome._replace(action=apply(kept, position, page))
        if outcome.action == "misfit":
            pool.discard([page])
            self.disk.put(page, image_of(page).damaged(MISFIT))
        elif outcome.action in APPLIED:
            pool.mark_dirty(page)
            pool.write_out([page] * is_damaged)
            self._note_free_space(kept.record, page)
        return outcome

    def _note_free_space(self, record: Record, page: Page) -> None:
        """That map is not logged, so redo tells it of the larger changes."""
        if isinstance(page, HeapPage) and isinstance(page.fork, Table):
            frees = record.kind in (records.PRUNE, records.VACUUM, records.VISIBLE)
            fills = record.kind in (records.INSERT, records.MULTI_INSERT, records.UPDATE)
            if frees or (fills and page.free_space() < NEARLY_FULL):
                page.fork.free_space_map.record(page.block, page.free_space(), self.session)

    def finish(self) -> None:
        server, transactions = self.server, self.server.transactions
        self.aborted = sorted(transactions.running)
        for xid in self.aborted:
            transactions.finish(xid, committed=False)
        self.faults = damage.pages_ahead_of_the_log(self.journal)
        self._finish_last_change()
        for table in server.tables.values():
            for each in filter(None, (table, table.toast)):
                self.faults += damage.inspect(each, self.journal)
                self._put_maps_right(each)
        server.pool.checkpoint(records.SHUTDOWN)
        server.wraparound.update_limit()
        self.disk.refuses_damage = True
        server.pool.discard(
            page for page in server.pool.pages if page and self.disk.damage_to(page)
        )
        self._reset_counters()
        self.has_ended, server.autovacuum.is_stopped = True, False

    def _finish_last_change(self) -> None:
        about_pages = (kept.record for kept in reversed(self.journal.kept) if kept.record.blocks)
        last = next(about_pages, None)
        if last and file_of(last.page) in self.files and isinstance(index := last.page.fork, Index):
            is_sound = index.ready and not (
                self.faults or any(map(self.disk.damage_to, index.pages))
            )
            if is_sound and (remark := btree_records.finish(last, index, self.session)):
                self.remarks.append(remark)

    def _put_maps_right(self, table: Table) -> None:
        """A map of free space must offer no page that is not there, or that an index is using."""
        table.free_space_map.truncate(len(table.pages), self.session)
        for index in table.indexes:
            index.free_pages.truncate(len(index.pages), self.session)
            for node in index.pages:
                if node.deleted_at == NO_XID and index.free_pages.recorded(node.block):
                    index.free_pages.record(node.block, 0, self.session)

    def _reset_counters(self) -> None:
        self.server.wal.reset_counters()
        for fork in self.server.forks():
            fork.buffers = BufferCounts()
            if isinstance(fork, Table | Index):
                vars(fork)["stats"] = type(fork.stats)()
