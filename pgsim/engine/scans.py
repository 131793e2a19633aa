"""The four ways to read a table. They return the same rows and leave different traces.

                     visits                      hints              kills entries
    sequential       every page, once            every tuple        no
    index            a page for each entry       chains it walks    yes
    index-only       pages not all-visible       chains it walks    yes
    bitmap           each matching page, once    chains it walks    no

Say that three entries in a row lead to pages 4, 9 and 4. An index scan visits 4, 9 and 4 again. A
bitmap scan sorts them first, and visits 4 and 9. If only 4 is all-visible, an index-only scan
visits 9 alone.

All of them offer to prune the pages that they visit. A scan keeps its page pinned between
rows, and is closed with its statement if it has not finished by then.

A row can also be fetched by its address: see `tid_scans.py`. Left out: bitmaps that go lossy for
lack of memory.
"""

from abc import ABC, abstractmethod
from collections.abc import Iterable, Iterator
from itertools import groupby
from typing import Any

from pgsim.engine.btree.cursor import Cursor
from pgsim.engine.btree.index import Index
from pgsim.engine.btree.keys import KeyRange
from pgsim.engine.format.columns import Row
from pgsim.engine.format.heap_page import ALL_VISIBLE, HeapPage
from pgsim.engine.format.page import Fork
from pgsim.engine.format.tuples import HeapTuple, Tid
from pgsim.engine.heap.chains import search_chain
from pgsim.engine.heap.heap import Heap
from pgsim.engine.heap.prune import prune_if_worthwhile
from pgsim.engine.heap.shortcuts import visible_among
from pgsim.engine.mvcc import reasons
from pgsim.engine.mvcc.session import Session
from pgsim.engine.mvcc.visibility import is_visible
from pgsim.engine.rings import Ring


def plan_full_read(table: Fork[Any], session: Session) -> tuple[Iterable[int], Ring | None]:
    """The order in which to read all of a table, and the ring to read it through."""
    if table.local:
        return range(len(table.pages)), None
    ring = session.ring_policy.for_scan(table)
    if ring and session.trace:
        reasons.ring_taken(session.trace, table, ring)
    if session.synchronize_seqscans:
        return session.scan_policy.blocks(table), ring
    return range(len(table.pages)), ring


class Scan(ABC):
    def __init__(self, table: Heap, session: Session) -> None:
        self.table = table
        self.session = session
        self.page: HeapPage | None = None
        self.row_page: HeapPage | None = None
        session.scans.append(self)

    @abstractmethod
    def __iter__(self) -> Iterator[object]: ...

    def move_to(self, block: int, ring: Ring | None = None) -> HeapPage:
        if self.page and self.page.block == block:
            return self.page
        if self.page:
            self.session.unpin(self.page)
        self.page = page = self.session.read_and_pin(self.table, block, ring)
        prune_if_worthwhile(self.table, page, self.session)
        return page

    def hold_row(self) -> None:
        """The row last returned has a pin of its own, which outlasts the scan's moving on."""
        if (page := self.page) and page is not self.row_page:
            if self.row_page:
                self.session.unpin(self.row_page)
            self.session.pin_again(page)
            self.row_page = page

    def close(self) -> None:
        if self.page:
            self.session.unpin(self.page)
        if self.row_page:
            self.session.unpin(self.row_page)
        self.page = self.row_page = None


class SeqScan(Scan):
    """A policy seam: the setting `seq_scan_policy` takes a subclass."""

    def __iter__(self) -> Iterator[HeapTuple]:
        stats = self.table.stats
        stats.seq_scan += 1
        blocks, ring = plan_full_read(self.table, self.session)
        for block in blocks:
            if versions := self.visible_on(block, ring):
                self.hold_row()
            for version in versions:
                stats.seq_tup_read += 1
                yield version
        self.close()

    def visible_on(self, block: int, ring: Ring | None) -> list[HeapTuple]:
        """The whole page is judged before any row is returned, whatever the WHERE says."""
        page = self.move_to(block, ring)
        versions = page.tuples()
        if page.flags & ALL_VISIBLE:
            return versions
        self.table.stats.tuples_checked += len(versions)
        return visible_among(versions, page, self.session)


class IndexedScan(Scan):
    """What the other three share: from an index entry to a version."""

    def __init__(self, index: Index, keys: KeyRange, session: Session) -> None:
        Scan.__init__(self, index.table, session)
        self.cursor = Cursor(index, keys, session)
        self.table.stats.idx_scan += 1

    def fetch(self, tid: Tid, *, may_kill: bool = True) -> HeapTuple | None:
        """The version of the current entry's row that our snapshot sees, if any."""
        self.cursor.index.count_fetch(tid, self.session)
        page = self.move_to(tid[0])
        version, all_dead = search_chain(
            self.table, page, tid[1], is_visible, self.session, may_kill=may_kill
        )
        if version:
            self.table.stats.idx_tup_fetch += 1
            if may_kill:  # a bitmap scan's fetches count for the table alone
                self.cursor.index.stats.idx_tup_fetch += 1
        elif all_dead:
            self.cursor.kill_current()
        return version

    def close(self) -> None:
        if self.cursor.leaf:
            self.cursor.leave_leaf()
        Scan.close(self)


class IndexScan(IndexedScan):
    def __iter__(self) -> Iterator[HeapTuple]:
        for entry in self.cursor:
            if version := self.fetch(entry.tid):
                self.hold_row()
                yield version
        self.close()


class IndexOnlyScan(IndexedScan):
    heap_fetches = 0

    def __iter__(self) -> Iterator[Row]:
        """The values of the indexed columns, in the index's order."""
        self.cursor.keeps_pin = True
        visibility_map = self.table.visibility_map
        in_hand = None  # the page of the map that was last read
        for entry in self.cursor:
            block = entry.block
            if (needed := visibility_map.number_for(block)) is not None and needed != in_hand:
                in_hand = needed
                self.session.read(visibility_map, needed)
            # The index has the values, but only the heap knows who may see them.
            if block not in visibility_map.all_visible:
                self.heap_fetches += 1
                if not self.fetch(entry.tid):
                    continue
            yield entry.values
        self.close()


class BitmapScan(IndexedScan):
    heap_blocks = 0

    def __iter__(self) -> Iterator[HeapTuple]:
        return self.visit([entry.tid for entry in self.cursor])

    def visit(self, tids: list[Tid]) -> Iterator[HeapTuple]:
        # By the time it reaches the heap it has left the index, so it cannot kill.
        for _, on_page in groupby(sorted(set(tids)), key=lambda tid: tid[0]):
            self.heap_blocks += 1
            versions = [self.fetch(tid, may_kill=False) for tid in on_page]
            yield from filter(None, versions)
        self.close()
