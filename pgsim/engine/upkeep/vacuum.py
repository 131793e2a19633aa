"""VACUUM: the only thing that frees a line pointer that an index has pointed at.

    1. read the table: prune each page, and list its LP_DEAD line pointers
    2. read every index, all of it, and delete the entries on the list
    3. go back to the table, and mark those line pointers LP_UNUSED
    4. give back empty pages, if they are at the end

The order matters. Free a slot before step 2, and an old entry would lead to a new row.

Step 1 also freezes the tuples that are old enough: see `wraparound.py`.

Left out: the list never outgrows maintenance_work_mem, and VACUUM never waits for a pin. Before
9.2 it always did: there it goes ahead as if it had.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from pgsim.engine import relcache
from pgsim.engine.btree import logged as index_log
from pgsim.engine.btree.cleanup import needs_cleanup, vacuum_index
from pgsim.engine.errors import NotModelled
from pgsim.engine.format.heap_page import DEAD, UNUSED, HeapPage
from pgsim.engine.format.tuples import (
    NO_XID,
    HeapTuple,
)
from pgsim.engine.heap import logged
from pgsim.engine.heap.prune import prune
from pgsim.engine.locks.modes import Lock
from pgsim.engine.mvcc.claims import drop_old_multixact, freeze, xids_on
from pgsim.engine.mvcc.reasons import horizon_holder
from pgsim.engine.mvcc.session import Session
from pgsim.engine.mvcc.visibility import fate
from pgsim.engine.pool.records import TRUNCATE
from pgsim.engine.table import Table
from pgsim.engine.trace import plural, show_tid

SHORTEST_SKIP = 32  # skipping fewer pages would only defeat the kernel's read-ahead
BYPASS_SHARE = 0.02
TRUNCATE_PAGES, TRUNCATE_FRACTION = 1000, 16
FREEZE_MIN_AGE, FREEZE_TABLE_AGE, FREEZE_MAX_AGE = 50_000_000, 150_000_000, 200_000_000
FAILSAFE_AGE = 1_600_000_000


@dataclass
class VacuumReport:
    """What VACUUM VERBOSE tells."""

    horizon: int
    pages_before: int
    pages_scanned: int = 0
    pages_removed: int = 0
    tuples_removed: int = 0
    tuples_live: int = 0
    tuples_not_yet_removable: int = 0
    pages_with_dead_items: int = 0
    dead_items: int = 0
    index_scans: int = 0
    aggressive: bool = False
    relfrozenxid_before: int = NO_XID


class Vacuum:
    """One run over one table. With None, the table's options or else VACUUM itself decides."""

    def __init__(
        self,
        table: Table,
        session: Session,
        *,
        freeze: bool = False,
        every_page: bool = False,
        index_cleanup: bool | None = None,
        truncate: bool | None = None,
        freeze_min_age: int = FREEZE_MIN_AGE,
        freeze_table_age: int = FREEZE_TABLE_AGE,
    ) -> None:
        self.table = table
        self.session = session
        self.freeze, self.every_page = freeze, every_page
        self.index_cleanup = (
            table.option("vacuum_index_cleanup", None) if index_cleanup is None else index_cleanup
        )
        self.may_truncate = table.option("vacuum_truncate", True) if truncate is None else truncate
        self.ring = session.ring_policy.for_vacuum()
        self.horizon = session.horizon_for(table)

        now, oldest = session.transactions.next_xid, table.pg_class.relfrozenxid
        self.freeze_limit = self.horizon - min(freeze_min_age, FREEZE_MAX_AGE // 2)
        if freeze or self.freeze_limit < now - FREEZE_MAX_AGE:
            self.freeze_limit = self.horizon
        self.may_freeze = freeze or oldest < self.freeze_limit
        is_old = now - oldest >= min(freeze_table_age, FREEZE_MAX_AGE * 0.95)
        self.aggressive = freeze or every_page or is_old
        if now - oldest > FAILSAFE_AGE and table.settings.vacuum_index_bypass:  # both came in 14
            self.index_cleanup = self.may_truncate = False
            self._note("skipped", f"{table.name} is so old that VACUUM does nothing but freeze.")

        self.report = VacuumReport(self.horizon, len(table.pages))
        self.report.aggressive, self.report.relfrozenxid_before = self.aggressive, oldest
        self.dead_slots: dict[int, list[int]] = {}  # by block
        self.frozen_slots: list[int] = []  # of the page in hand
        self.by_hand = False  # autovacuum does not wait for a pin either, but cannot say so
        self.last_used_block = -1
        self.tuples_missed = 0  # dead, but on a pinned page
        self.oldest_xid = self.horizon  # of all those left on the table

    def run(self) -> VacuumReport:
        self.by_hand = True
        for _ in self.steps():
            pass
        self.table.stats.vacuum_count += 1
        self.table.stats.last_done["vacuum"] = self.session.transactions.next_xid
        return self.report

    def steps(self) -> Iterator[None]:
        """Do the work, pausing after each page so that other sessions can go on meanwhile."""
        table, session, report = self.table, self.session, self.report
        for block in self._blocks_to_scan():
            self._scan_page(session.read_and_pin(table, block, self.ring))
            yield

        self.ring = session.ring_policy.for_second_pass(self.ring)
        indexes = [index for index in table.indexes if index.ready]
        awaiting_reuse = [index.pages_awaiting_reuse for index in indexes]
        if self._indexes_are_worth_it():
            report.index_scans = 1
            if self.by_hand and any(node.pins for index in indexes for node in index.pages):
                raise _must_wait("a page of an index")
            for index in indexes:
                yield from vacuum_index(index, self.dead_slots, session, self.ring)
            for block, slots in self.dead_slots.items():
                page = session.read_and_pin(table, block, self.ring)
                self._free_slots(page, slots)
                self._publish(page)
                session.unpin(page)
                yield
        elif self.index_cleanup is not False:
            for index in filter(needs_cleanup, indexes):
                yield from vacuum_index(index, {}, session, self.ring)

        table.free_space_map.propagate(session)
        if self.may_truncate:
            self._truncate()
        for index, before in zip(indexes, awaiting_reuse, strict=True):
            if index.pages_awaiting_reuse != before:
                index_log.counted_deleted_pages(index, session)
        self._update_statistics()

    def _blocks_to_scan(self) -> Iterator[int]:
        visibility_map = self.table.visibility_map
        skippable = visibility_map.all_frozen if self.aggressive else visibility_map.all_visible
        last = self.report.pages_before - 1  # always read: it decides about truncation
        start = 0
        while start <= last:
            end = start
            while end < last and end in skippable:
                end += 1
            if end - start < SHORTEST_SKIP or self.every_page:
                yield from range(start, end)
            else:
                if not visibility_map.all_frozen.issuperset(range(start, end)):
                    self.oldest_xid = NO_XID  # we cannot tell
                self._note("skipped", f"Pages {start} to {end - 1} are all-visible: not read.")
            yield end
            start = end + 1

    def _scan_page(self, page: HeapPage) -> None:
        table, session, report = self.table, self.session, self.report
        report.pages_scanned += 1
        if page.pins > 1 and table.settings.vacuum_skips_pinned_pages:
            self._scan_pinned_page(page)
            return
        if page.has_gaps():
            page.repack()
            logged.pruned(page, {}, session)
        # Before HOT there was no pruning, and dead tuples kept their bytes until step 3.
        if table.settings.hot or table.settings.pruning:
            occasion = f"VACUUM visits page {page.block}."
            removed, _ = prune(table, page, session, occasion, self.horizon)
            report.tuples_removed += removed

        dead = []
        for slot, item in enumerate(page.items, start=1):
            if item is DEAD or (type(item) is HeapTuple and not self._keep(item, page)):
                dead.append(slot)
            elif item is not UNUSED:
                self.last_used_block = page.block
        self._log_freezing(page)

        if dead:
            report.pages_with_dead_items += 1
            report.dead_items += len(dead)
        if dead and not table.indexes:
            self._free_slots(page, dead)
        elif dead:
            self.dead_slots[page.block] = dead
        if page.block not in self.dead_slots or self.index_cleanup is False:
            self._publish(page)
        session.unpin(page)

    def _scan_pinned_page(self, page: HeapPage) -> None:
        """A statement that is waiting for a lock keeps its pins, and then no tuple may move."""
        table, report = self.table, self.report
        for version in page.tuples():
            if self.aggressive and any(xid < self.freeze_limit for xid in xids_on(version)):
                raise _must_wait(f"page {page.block}, to freeze it")
            self.tuples_missed += not self._keep(version, page)
        self._log_freezing(page)
        dead = [slot for slot, item in enumerate(page.items, start=1) if item is DEAD]
        if dead and table.indexes:
            report.pages_with_dead_items += 1
            report.dead_items += len(dead)
            self.dead_slots[page.block] = dead
        else:
            self.tuples_missed += len(dead)
            table.free_space_map.record(page.block, page.free_space(), self.session)
        if any(
            item is not UNUSED and (item is not DEAD or not table.indexes) for item in page.items
        ):
            self.last_used_block = page.block
        self._note(
            "not pruned", f"Page {page.block} has another pin on it, so VACUUM leaves it.", page
        )
        self.session.unpin(page)

    def _keep(self, version: HeapTuple, page: HeapPage) -> bool:
        verdict = fate(version, page, self.session, self.horizon)
        if verdict == "dead":
            return False
        if verdict == "recently dead":
            self.report.tuples_not_yet_removable += 1
        elif verdict != "being inserted":
            self.report.tuples_live += 1
        may_freeze = self.may_freeze and (page.pins == 1 or self.aggressive)
        if may_freeze and freeze(version, self.freeze_limit, self.session, multixacts=self.freeze):
            self.frozen_slots.append(version.tid[1])
            self._note("frozen", f"{show_tid(version.tid)} loses its old transaction ids.", page)
        elif page.pins == 1 and drop_old_multixact(version, self.session):
            self.frozen_slots.append(version.tid[1])
            self._note("frozen", f"{show_tid(version.tid)} loses its lapsed locks.", page)
        self.oldest_xid = min((self.oldest_xid, *xids_on(version)))
        return True

    def _log_freezing(self, page: HeapPage) -> None:
        if slots := self.frozen_slots:
            self.frozen_slots = []
            logged.frozen(page, slots, self.session)

    def _indexes_are_worth_it(self) -> bool:
        if not self.dead_slots or self.index_cleanup is False:
            return False
        pages = self.report.pages_before
        few = len(self.dead_slots) < int(pages * BYPASS_SHARE)
        if few and self.index_cleanup is None and self.table.settings.vacuum_index_bypass:
            self._note(
                "skipped",
                f"Only {len(self.dead_slots):,} of {pages:,} pages have LP_DEAD line pointers, "
                "under 2%. That is not worth reading the indexes for, so they stay.",
            )
            return False
        return True

    def _free_slots(self, page: HeapPage, slots: list[int]) -> None:
        self.report.tuples_removed += free_slots(page, slots)
        logged.vacuumed(page, slots, self.session)
        count = plural(len(slots), "dead line pointer")
        self._note("slots freed", f"No index points at {count} any longer: now LP_UNUSED.", page)

    def _publish(self, page: HeapPage) -> None:
        """Tell the two maps about a page that VACUUM has finished with."""
        table, session = self.table, self.session
        table.free_space_map.record(page.block, page.free_space(), session)
        if not table.settings.visibility_map or DEAD in page.items:
            return
        frozen, wal = True, session.pool.wal
        for version in page.tuples():
            if fate(version, page, session, self.horizon) != "live":
                return
            is_recent = version.xmin >= self.horizon or wal.could_lose(version.xmin, page)
            if is_recent and not version.frozen:
                return
            frozen = frozen and not xids_on(version)
        table.visibility_map.mark(page, frozen, session)

    def _truncate(self) -> None:
        table, session = self.table, self.session
        pages = len(table.pages)
        spare = pages - (self.last_used_block + 1)
        if pages != self.report.pages_before or spare == 0:
            return
        if spare < min(TRUNCATE_PAGES, pages // TRUNCATE_FRACTION):
            self._note("skipped", "The empty pages at the end are under a sixteenth of the table.")
            return
        session.writing_xid()  # an exclusive lock is logged for standbys, which takes an id
        if other := session.blocker(table, Lock.ACCESS_EXCLUSIVE):
            reason = f'Empty pages stay at the end, as session "{other.name}" is using the table.'
            self._note("skipped", reason)
            return

        keep = pages
        while keep > self.last_used_block + 1:
            page = session.read(table, keep - 1, self.ring)
            if any(item is not UNUSED for item in page.items):
                break
            keep -= 1
        if keep < pages:
            if table.logged:  # and flushed, as the file is cut at once
                session.pool.wal.insert(TRUNCATE, session.xid, (), (table, table.filenode, keep))
                session.pool.wal.flush(session.pool.wal.lsn)
            cut(table, keep, session)
            table.target_blocks.clear()
            self.report.pages_removed = pages - keep
            self._note("truncated", f"The file ends in {plural(pages - keep, 'empty page')}: cut.")

    def _update_statistics(self) -> None:
        table, report = self.table, self.report
        live = self._estimate_live_tuples()
        relcache.update_pg_class(table, live, self.oldest_xid)
        table.stats.n_live_tup = max(live, 0)
        table.stats.spared_by_last_vacuum = report.tuples_not_yet_removable
        table.stats.recount_dead(report.tuples_not_yet_removable + self.tuples_missed)
        table.stats.n_ins_since_vacuum = 0
        reason = (
            f"VACUUM read {plural(report.pages_scanned, 'page')} of {table.name} "
            f"and removed {plural(report.tuples_removed, 'tuple')}."
        )
        if report.tuples_not_yet_removable:
            holder = horizon_holder(self.session.peers.values(), self.session.true_horizon())
            reason += (
                f" It had to leave {plural(report.tuples_not_yet_removable, 'old version')}, "
                f"which {holder} may still need."
            )
        self._note("vacuum", reason)

    def _estimate_live_tuples(self) -> int:
        """Count what was read, and suppose that the rest is as dense as the table was."""
        pages, scanned = self.report.pages_before, self.report.pages_scanned
        live, before = self.report.tuples_live, self.table.pg_class
        if scanned >= pages:
            return live
        if scanned <= 1 or (pages == before.relpages and scanned < pages * 0.02):
            return before.reltuples
        known = before.reltuples >= 0 and before.relpages > 0
        density = before.reltuples / before.relpages if known else live / scanned
        return int(live + density * (pages - scanned) + 0.5)

    def _note(self, kind: str, reason: str, page: HeapPage | None = None) -> None:
        if self.session.trace:
            self.session.trace.note(kind, reason, page or self.table)


def cut(table: Table, blocks: int, session: Session) -> None:
    session.pool.truncate(table, blocks)
    table.free_space_map.truncate(blocks, session)
    table.visibility_map.truncate(blocks, session)


def free_slots(page: HeapPage, slots: Sequence[int]) -> int:
    """Returns the number of them that still had a tuple."""
    tuples = sum(isinstance(page.item(slot), HeapTuple) for slot in slots)
    for slot in slots:
        page.release(slot, UNUSED)
    if tuples:
        page.repack()
    page.drop_unused_tail(keep=1)
    return tuples


def _must_wait(what: str) -> NotModelled:
    hint = "A cursor, or a statement that is waiting for a lock, has it pinned. Let that finish."
    return NotModelled(f"VACUUM waiting for {what}", hint=hint)
