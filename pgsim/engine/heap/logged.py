"""What each change to a heap page puts in the log. It is logged as soon as it is whole."""

from collections.abc import Mapping, Sequence
from operator import countOf

from pgsim.engine.format.heap_page import HeapPage, Redirect, Stub
from pgsim.engine.format.tuples import HEAP_ONLY, HeapTuple
from pgsim.engine.heap.heap import Heap
from pgsim.engine.heap.shortcuts import only_counted
from pgsim.engine.mvcc.session import Session
from pgsim.engine.pool import records
from pgsim.engine.pool.records import Block, Kind, Use

HEADER_LOGGED = 5  # of a tuple's: recovery can work the rest out
FREEZE_PLAN = 12


def inserted(page: HeapPage, version: HeapTuple, session: Session) -> None:
    data = version.length - page.settings.tuple_header + HEADER_LOGGED
    use: Use = "changes" if len(page.items) > 1 else "rebuilds"
    if not only_counted(records.INSERT, page, data, session):
        session.pool.log(records.INSERT, session.xid, ((page, data, use),), version.tid[1])


def inserted_together(
    page: HeapPage, versions: Sequence[HeapTuple], was_empty: bool, session: Session
) -> None:
    data = 0
    for version in versions:
        data += data % 2 + 2 + HEADER_LOGGED + version.length - page.settings.tuple_header
    slots = [version.tid[1] for version in versions]
    use: Use = "rebuilds" if was_empty else "changes"
    more = 0 if was_empty else 2 * len(slots)
    session.pool.log(records.MULTI_INSERT, session.xid, ((page, data, use),), slots, more)


def header(kind: Kind, page: HeapPage, version: HeapTuple, session: Session) -> None:
    """A change to nothing but one tuple's header, such as its xmax."""
    session.pool.log(kind, session.xid, ((page, 0, "changes"),), version.tid[1])


def held(page: HeapPage, version: HeapTuple, session: Session) -> None:
    """An update that must let go of its page for a while leaves a lock on the old version."""
    if session.pool.wal.format.is_modern:
        header(records.LOCK, page, version, session)


def updated(
    heap: Heap,
    page: HeapPage,
    old: HeapTuple,
    new_page: HeapPage,
    new: HeapTuple,
    session: Session,
) -> None:
    """On the same page, recovery can copy from the old version the bytes that the two share."""
    pool, data = session.pool, new.length - heap.settings.tuple_header + HEADER_LOGGED
    if new_page is not page:
        use: Use = "changes" if len(new_page.items) > 1 else "rebuilds"
        blocks: list[Block] = [(new_page, data, use), (page, 0, "changes")]
        pool.log(records.UPDATE, session.xid, blocks, (old.tid[1], new.tid[1]))
        return
    if pool.wal.format.is_modern and heap.logged:
        front, back = heap.shared_ends.between(old.values, new.values, new.length)
        data -= (front and front - 2) + (back and back - 2)
    kind = records.HOT_UPDATE if new.infomask2 & HEAP_ONLY else records.UPDATE
    if not only_counted(kind, page, data, session):
        pool.log(kind, session.xid, ((page, data, "changes"),), (old.tid[1], new.tid[1]))


def pruned(page: HeapPage, changes: Mapping[int, Redirect | Stub], session: Session) -> None:
    data = 2 * (len(changes) + countOf(map(type, changes.values()), Redirect))
    if not only_counted(records.PRUNE, page, data, session):
        session.pool.log(records.PRUNE, session.xid, ((page, data, "changes"),), changes)


def vacuumed(page: HeapPage, slots: Sequence[int], session: Session) -> None:
    session.pool.log(records.VACUUM, session.xid, ((page, 2 * len(slots), "changes"),), slots)


def frozen(page: HeapPage, slots: Sequence[int], session: Session) -> None:
    data = len(slots) * (FREEZE_PLAN if session.pool.wal.format.is_modern else 2)
    session.pool.log(records.FREEZE, session.xid, ((page, data, "changes"),), slots)
