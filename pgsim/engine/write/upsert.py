"""INSERT ... ON CONFLICT looks before it writes, so a key that is taken leaves no dead tuple.

Left out: withdrawing the new tuple if another session takes its key after the look. Here nobody
has a turn between the two, unless some other unique index makes us wait.
"""

from collections.abc import Iterator, Sequence

from pgsim.engine.btree.index import Index
from pgsim.engine.btree.insert import undecided_by, wait_for_key
from pgsim.engine.btree.keys import Entry, Key, equal_to
from pgsim.engine.format.columns import Row
from pgsim.engine.format.tuples import HeapTuple
from pgsim.engine.heap import logged
from pgsim.engine.heap.chains import search_chain
from pgsim.engine.locks.modes import Lock
from pgsim.engine.locks.waits import Convoy, Waits, patiently
from pgsim.engine.mvcc.session import Session
from pgsim.engine.mvcc.visibility import holds_key
from pgsim.engine.pool.records import CONFIRM
from pgsim.engine.scans import IndexedScan
from pgsim.engine.table import Table
from pgsim.engine.write.modify import insert_unindexed
from pgsim.engine.write.store import add_entries

SPECULATIVE = 0xFFFE  # no slot has this number


class KeyFinder:
    """Looks for a new row's keys in the indexes that ON CONFLICT names."""

    def __init__(self, indexes: Sequence[Index], mode: Lock, session: Session) -> None:
        self.indexes, self.mode, self.session = indexes, mode, session
        self.convoys: list[Convoy] = []

    def holder(self, values: Row) -> Waits[HeapTuple | None]:
        """The version that has one of them, whatever our snapshot."""
        session = self.session
        for index in (each for each in self.indexes if each.shape.takes(values)):
            entry = index.entry_for(values, (0, 0))
            while not entry.has_null and (holder := _holder_of(entry.key, index, session)):
                convoy = Convoy(index, entry.key, self.mode)
                if not undecided_by(holder, session):
                    return holder
                page = session.read_and_pin(index.table, holder.tid[0])
                if convoy in self.convoys or not (yield from self._join(convoy, index, entry)):
                    yield from patiently(wait_for_key, index, holder, session)
                session.unpin(page)
        return None

    def let_the_next_look(self) -> None:
        while self.convoys:
            self.session.lock_manager.release(self.session.party, self.convoys.pop())

    def _join(self, convoy: Convoy, index: Index, entry: Entry) -> Waits[bool]:
        self.convoys.append(convoy)
        wanted = f"key {index.show_key(entry)} of {index.name}"
        return self.session.lock_manager.join(self.session.party, convoy, wanted)


def _holder_of(key: Key, index: Index, session: Session) -> HeapTuple | None:
    scan = _KeyScan(index, equal_to(*key), session)
    holder = next(iter(scan), None)
    session.scans.pop().close()
    return holder


def insert_speculatively(table: Table, values: Row, session: Session) -> Waits[HeapTuple]:
    """Until it is in every index, the tuple has a token in place of its ctid."""
    version = insert_unindexed(table, values, session)
    session.speculative_insertions += 1
    version.ctid = (session.speculative_insertions, SPECULATIVE)
    yield from patiently(add_entries, table.indexes, version, values, None, session)
    version.ctid = version.tid
    logged.header(CONFIRM, session.read(table, version.tid[0]), version, session)
    return version


class _KeyScan(IndexedScan):
    def __iter__(self) -> Iterator[HeapTuple]:
        self.cursor.keeps_pin = True
        for entry in self.cursor:
            self.cursor.index.count_fetch(entry.tid, self.session)
            page = self.move_to(entry.block)
            holder, all_dead = search_chain(
                self.table, page, entry.slot, holds_key, self.session, may_kill=True
            )
            if holder:
                self.table.stats.idx_tup_fetch += 1
                self.cursor.index.stats.idx_tup_fetch += 1
                yield holder
            elif all_dead:
                self.cursor.kill_current()
