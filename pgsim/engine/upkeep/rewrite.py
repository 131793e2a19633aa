"""CLUSTER, VACUUM FULL, TRUNCATE and some ALTER TABLEs: a new file, and new indexes.

    old file   [ 3 x 1 ] [ x x 4 ] [ 2 x x ]      x: dead
    new file   [ 1 2 3 ] [ 4     ]                CLUSTER: in the order of an index

Rows are copied with their headers, frozen if they are old enough. Versions that a snapshot
may still need come too, but no longer as HOT chains. The old file stays until the commit,
so a rollback only has to switch back. Values that are out of line go to a new TOAST table.

Left out: CLUSTER by sorting. It gives the same order, except among equal keys.
"""

from collections.abc import Callable, Iterable, Iterator
from copy import copy
from dataclasses import replace
from typing import Any

from pgsim.engine import relcache
from pgsim.engine.btree.index import Index
from pgsim.engine.btree.keys import KeyRange
from pgsim.engine.format.columns import Row
from pgsim.engine.format.heap_page import HeapPage
from pgsim.engine.format.page import Fork
from pgsim.engine.format.tuples import HASEXTERNAL, HASNULL, HASVARWIDTH, UPDATED, HeapTuple, Tid
from pgsim.engine.heap.chains import first_version, next_version
from pgsim.engine.heap.shortcuts import Doubts
from pgsim.engine.heap.visibility_map import VisibilityMap
from pgsim.engine.locks.modes import Lock
from pgsim.engine.mvcc.claims import freeze
from pgsim.engine.mvcc.session import Session
from pgsim.engine.mvcc.visibility import fate
from pgsim.engine.scans import IndexedScan, plan_full_read
from pgsim.engine.stats import RowChanges
from pgsim.engine.table import PgClass, Table
from pgsim.engine.trace import plural
from pgsim.engine.upkeep.index_build import build, log_whole
from pgsim.engine.write import chunks
from pgsim.engine.write.bulk import bulk_load
from pgsim.engine.write.modify import insert_unindexed
from pgsim.engine.write.toast import is_external, shrink

Link = tuple[int, Tid]  # an update: its transaction, and the old TID of what it wrote


def truncate(table: Table, session: Session) -> None:
    _take_over(table, session)
    _start_new_files(table, session)
    if table.toast:
        log_whole(table.toast.index, session)
    for index in table.indexes:
        reindex(table, index, session, trusting=True)
    uncounted = session.row_changes[table.stats]
    # PostgreSQL keeps that one.
    session.row_changes[table.stats] = RowChanges(hot_updated=uncounted.hot_updated)

    def reset_counters() -> None:
        table.stats.n_live_tup = table.stats.n_ins_since_vacuum = 0
        table.stats.recount_dead(0)

    session.on_commit.append(reset_counters)
    session.on_rollback.append(lambda: session.row_changes.update({table.stats: uncounted}))
    if session.trace:
        session.trace.note("rewritten", f"{table.name} gets a new, empty file.", table)


def rewrite(table: Table, order: Index | None, session: Session) -> tuple[int, int]:
    """Copy what is still needed. Returns the numbers of tuples left behind and kept."""
    _take_over(table, session)
    horizon = session.horizon_for(table)
    versions = _EveryVersion(order, KeyRange(), session) if order else _by_page(table, session)
    judged = [
        (version, fate(version, page, session, horizon) != "dead") for page, version in versions
    ]
    pages_before = len(table.pages)
    for version, needed in judged:
        if needed and table.toast and version.infomask & HASEXTERNAL:
            for pointer in filter(is_external, version.values):
                chunks.read(table.toast, pointer, session)
    _start_new_files(table, session)
    _drop_needless_toast(table, session)
    copier = _Copier(table, horizon, session)
    table.appending = True
    for version, needed in judged:
        if needed:
            copier.copy(version)
        else:
            copier.waiting.pop((version.xmin, version.tid), None)  # its forerunner is dead too
    for _, orphan in copier.waiting.values():
        copier.append(orphan)
    table.appending = False
    _forget_missing_values(table)

    # Like an index build, this writes straight to the file and not through the buffer pool.
    log_whole(table, session)
    kept = sum(len(page.items) for page in table.pages)
    table.pg_class = table.pg_class._replace(relpages=len(table.pages), reltuples=kept)
    stats = table.stats
    stats.dead_but_rewritten = stats.n_dead_tup - max(kept - stats.n_live_tup, 0)
    for index in table.indexes:
        reindex(table, index, session, trusting=True)
    if session.trace:
        how = f"in the order of {order.name}" if order else "in their old order"
        reason = (
            f"{table.name} gets a new file of {plural(len(table.pages), 'page')} in place of "
            f"{pages_before:,}, with {plural(kept, 'tuple')} {how}."
        )
        session.trace.note("rewritten", reason, table)
    return len(judged) - kept, kept


def refill(table: Table, rows: Iterable[Row], session: Session) -> None:
    """ALTER TABLE's way: the rows are new ones, so an older snapshot finds the table empty."""
    _take_over(table, session)
    _start_new_files(table, session)
    _drop_needless_toast(table, session)
    _forget_missing_values(table)
    counted = copy(session.row_changes[table.stats])
    with bulk_load(table, session):
        for row in rows:
            insert_unindexed(table, row, session)
    session.row_changes[table.stats] = counted
    for index in table.indexes:
        reindex(table, index, session)
    if session.trace:
        reason = f"{table.name} gets a new file, in which every row is written afresh."
        session.trace.note("rewritten", reason, table)


def _drop_needless_toast(table: Table, session: Session) -> None:
    if not chunks.needs_toast_table(table):
        table.toast = None
    elif table.toast:
        log_whole(table.toast.index, session)


def _forget_missing_values(table: Table) -> None:
    table.define([replace(column, missing=None) for column in table.columns])


def reindex(table: Table, index: Index, session: Session, *, trusting: bool = False) -> None:
    # PostgreSQL locks only the index so strongly, but every query opens every index.
    _take_over(table, session)
    session.lock(table, Lock.SHARE)
    _set_aside(index, lambda: [index, index.free_pages], session)
    index.start_empty()
    if not (trusting and index.unique):  # or else nobody has checked its keys
        index.ready = index.valid = True
    build(table, index, session, trusting=trusting)


def _take_over(table: Table, session: Session) -> None:
    session.writing_xid()
    session.lock(table, Lock.ACCESS_EXCLUSIVE)
    session.autovacuum.cancel(table)
    relcache.invalidate(table, session)


def _by_page(table: Table, session: Session) -> Iterator[tuple[HeapPage, HeapTuple]]:
    table.stats.seq_scan += 1
    blocks, ring = plan_full_read(table, session)
    for block in blocks:
        page = session.read(table, block, ring)
        for version in page.tuples():
            table.stats.seq_tup_read += 1
            yield page, version


class _EveryVersion(IndexedScan):
    """An index scan with no snapshot. It prunes and kills like any other, as a rollback shows."""

    def __iter__(self) -> Iterator[tuple[HeapPage, HeapTuple]]:
        self.cursor.keeps_pin = True
        for entry in self.cursor:
            page = self.move_to(entry.block)
            version = first_version(page, entry.slot)
            if version is None and self.session.settings.killed_entries:
                self.cursor.kill_current()
            while version:
                self.table.stats.idx_tup_fetch += 1
                self.hold_row()
                yield page, version
                version = next_version(page, version)
        self.close()


def _start_new_files(table: Table, session: Session) -> None:
    _set_aside(table, lambda: [table, table.free_space_map, table.visibility_map], session)
    table.pages, table.doubts, table.file_made_by = [], Doubts(), session.xid
    table.free_space_map = table.policies.free_space(table.name)
    table.visibility_map = VisibilityMap(table.name)
    oldest = session.horizon_for(table) if table.local else session.true_horizon()
    table.pg_class = PgClass(0, -1, 0, oldest, bool(table.indexes))
    if toast := table.toast:
        relcache.invalidate(toast, session)
        _start_new_files(toast, session)
        _set_aside(toast.index, lambda: [toast.index, toast.index.free_pages], session)
        toast.index.start_empty()
    table.keep_forks_alike()


def _set_aside(
    relation: Table | Index, forks: Callable[[], list[Fork[Any]]], session: Session
) -> None:
    """Keep a relation's present files until it is known which ones the transaction leaves."""
    before = vars(relation).copy()
    relation.filenode = next(session.transactions.oids)
    old_pages = [page for fork in forks() for page in fork.pages]

    def switch_back() -> None:
        session.pool.discard(page for fork in forks() for page in fork.pages)
        vars(relation).update(before)

    session.on_rollback.append(switch_back)
    session.on_commit.append(lambda: session.pool.discard(old_pages))


class _Copier:
    """Fills the new file. An old version's ctid must lead to its successor's *new* TID."""

    def __init__(self, table: Table, horizon: int, session: Session) -> None:
        self.table = table
        self.session = session
        self.horizon = horizon
        self.dropped = {n for n, column in enumerate(table.columns) if column.dropped}
        self.moved: dict[Link, Tid] = {}  # successors that came first, and where they went
        self.waiting: dict[Link, tuple[Tid, HeapTuple]] = {}  # held back until theirs comes

    def copy(self, old: HeapTuple) -> None:
        new = copy(old)
        if len(old.values) < len(self.table.columns) or self.dropped:
            self._reform(new)
        new.infomask2 = len(new.values)  # no chain survives
        freeze(new, self.horizon, self.session)
        old_tid, successor = old.tid, None
        replaced = old.ended_by and old.ended_by not in self.session.transactions.aborted
        if replaced and old.ctid != old.tid:
            successor = self.moved.pop((old.ended_by, old.ctid), None)
            if successor is None:
                self.waiting[old.ended_by, old.ctid] = (old.tid, new)
                return
        while True:
            self.append(new)
            new.ctid = successor or new.tid
            if not new.infomask & UPDATED or new.frozen:
                return
            link, successor = (new.xmin, old_tid), new.tid
            if link not in self.waiting:
                self.moved[link] = successor
                return
            old_tid, new = self.waiting.pop(link)

    def _reform(self, version: HeapTuple) -> None:
        """Added columns are written out at last, and dropped ones give up their bytes."""
        row = self.table.row_of(version)
        values = tuple(None if n in self.dropped else value for n, value in enumerate(row))
        layout = self.table.layout
        version.values = values
        version.length = layout.header_size(values) + layout.data_size(values)
        varies = any(values[column] is not None for column in layout.variable_columns)
        version.infomask &= ~(HASNULL | HASVARWIDTH)
        version.infomask |= HASNULL * (None in values) | HASVARWIDTH * varies

    def append(self, version: HeapTuple) -> None:
        table = self.table
        if version.infomask & HASEXTERNAL or version.length > table.toast_threshold:
            shrink(table, version, self.session, keep_ids=True)
        table.append_unbuffered(version)
