"""INSERT, UPDATE and DELETE. None of them overwrites a value or frees a byte.

    INSERT   adds a tuple, with our transaction id as its xmin
    DELETE   writes our transaction id into a tuple's xmax
    UPDATE   does both, and points the old version's ctid at the new one

Each new tuple needs an entry in every index, with one exception. If an update changes no
indexed column and fits on the same page, it is a *heap-only tuple* (HOT): the indexes go
on pointing at the old version, and readers follow the ctid from there. With an index on id:

                              the page                              the index
    INSERT (7, 'a')           (0,1)                                 7 -> (0,1)
    UPDATE SET v = 'b'        (0,1) -> (0,2), heap-only             no change
    UPDATE SET id = 8         (0,1) -> (0,2) -> (0,3)               7 -> (0,1), 8 -> (0,3)
    DELETE                    all three are still there             no change
"""

from collections.abc import Collection

from pgsim.engine.format.columns import Row
from pgsim.engine.format.heap_page import PAGE_FULL
from pgsim.engine.format.tuples import (
    HASEXTERNAL,
    HEAP_ONLY,
    HOT_UPDATED,
    UPDATED,
    XMAX_INVALID,
    HeapTuple,
)
from pgsim.engine.heap import logged
from pgsim.engine.mvcc import claims, reasons
from pgsim.engine.mvcc.session import Session
from pgsim.engine.placement import find_page
from pgsim.engine.table import Table
from pgsim.engine.write import store, toast


def insert(table: Table, values: Row, session: Session) -> HeapTuple:
    """The heap comes first, so a duplicate key leaves a dead tuple behind."""
    version = insert_unindexed(table, values, session)
    return store.add_entries(table.indexes, version, values, None, session)


def insert_unindexed(table: Table, values: Row, session: Session) -> HeapTuple:
    version = store.form(table, values, session)
    if toast.is_called_for(table, version):
        toast.shrink(table, version, session)
    store.put_row(table, values, version, session)
    return version


def delete(table: Table, version: HeapTuple, session: Session) -> None:
    page = store.end_row(table, version, session)
    if version.infomask & HASEXTERNAL:
        toast.release(table, version.values, (), session)
    if session.trace:
        reasons.deleted(session.trace, page, version)


def update(
    table: Table, old: HeapTuple, values: Row, assigned: Collection[int], session: Session
) -> HeapTuple:
    """Replace a version. `assigned` are the columns that SET names, changed or not."""
    new = store.form(table, values, session)
    new.infomask |= UPDATED
    before = table.row_of(old)
    page = new_page = session.read_and_pin(table, old.tid[0])
    if not old.infomask & XMAX_INVALID:  # somebody may have the row locked
        claims.pass_on(old, new, session)
    held = False  # has TOAST made us let go of the page for a while?
    if toast.is_called_for(table, new) or old.infomask & HASEXTERNAL:
        held = toast.replace(table, page, old, new, session)

    size = table.settings.align(new.length)
    free = page.room_for_update(size, session)
    fits = size <= free  # an update may use the free space that fillfactor leaves
    changed = []  # the indexes that stand in the way of HOT
    for index in table.indexes:
        if index.differs(old.values, values) and (index.ready or table.pg_class.relhasindex):
            changed.append(index)
    hot = fits and not changed and table.settings.hot

    new_key = bool(changed) and any(each.key_changes(before, values) for each in changed)
    # An update that lets go of the page, for TOAST or to find room, keeps the row locked meanwhile.
    if not (fits or held):
        logged.held(page, old, session)
    store.end(table, page, old, new_key, session)
    if held or not fits:
        claims.lock_meanwhile(old, session)

    if not fits:
        page.flags |= PAGE_FULL  # asks the next reader to prune
        new_page = find_page(table, size, session)
    store.put(table, new_page, new, size, session)
    old.ctid = new.tid
    if hot:
        old.infomask2 |= HOT_UPDATED
        new.infomask2 |= HEAP_ONLY
        new.root = old.root
    logged.updated(table, page, old, new_page, new, session)
    session.unpin(page)
    session.row_changes[table.stats].updated += 1
    if session.trace:
        reasons.updated(session.trace, page, old, new, changed, free)
        session.trace.note_changes(table, before, values)

    if not hot:  # every index, even those whose key is the same
        table.stats.not_hot[tuple([index.name for index in changed])] += 1
        return store.add_entries(table.indexes, new, values, assigned, session)
    session.row_changes[table.stats].hot_updated += 1
    return new
