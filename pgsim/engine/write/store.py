"""The steps that every write is made of: form a tuple, put it on a page, or end a version.

    INSERT    form           put    log    an entry in each index
    DELETE            end           log
    UPDATE    form    end    put    log    the same, unless it is HOT

`modify.py` puts them in that order. Whoever ends a version has first made sure that it is free:
see `row_locks.py`.
"""

from collections.abc import Collection
from functools import partial

from pgsim.engine.btree.index import Index
from pgsim.engine.btree.insert import insert_entry
from pgsim.engine.errors import PgError
from pgsim.engine.format.columns import Row
from pgsim.engine.format.heap_page import ALL_VISIBLE, HeapPage
from pgsim.engine.format.tuples import HASNULL, HASVARWIDTH, NO_XID, HeapTuple
from pgsim.engine.heap import logged
from pgsim.engine.locks.waits import MustWait
from pgsim.engine.mvcc import claims, reasons
from pgsim.engine.mvcc.command_ids import stamp_cmax
from pgsim.engine.mvcc.session import Session
from pgsim.engine.placement import find_page, suggested_page
from pgsim.engine.pool.records import DELETE
from pgsim.engine.table import Table


def form(table: Table, values: Row, session: Session) -> HeapTuple:
    """A tuple of ours that is on no page yet, and may be too wide for one."""
    layout, infomask = table.layout, 0
    if None in values:
        infomask = HASNULL
        check_required(table, values)
    for number in layout.variable_columns:
        if values[number] is not None:
            infomask |= HASVARWIDTH
    header = layout.bitmap_header if infomask & HASNULL else layout.plain_header
    length = header + layout.data_size(values)
    if length > table.toast_threshold and not infomask & HASVARWIDTH:  # TOAST cannot help
        check_length(table, length)
    xid = session.xid or session.writing_xid()
    return HeapTuple(values, length, infomask, xid, session.command_id)


def check_required(table: Table, values: Row) -> None:
    for number in table.required_columns:
        if values[number] is None:
            raise PgError(
                "23502",
                f'null value in column "{table.columns[number].name}" '
                f'of relation "{table.name}" violates not-null constraint',
            )


def check_length(table: Table, length: int) -> None:
    if length > table.largest_tuple:
        raise PgError("54000", f"row is too big: size {length}, maximum size {table.largest_tuple}")


def put_row(table: Table, values: Row, version: HeapTuple, session: Session) -> None:
    """Find a new row a page. `values` are as they were before any TOAST."""
    size = table.settings.align(version.length)
    page = suggested_page(table, values, size, session) if table.policies.placement else None
    page = page or find_page(table, size, session)
    put(table, page, version, size, session)
    logged.inserted(page, version, session)
    session.row_changes[table.stats].inserted += 1
    if session.trace:
        reasons.inserted(session.trace, page, version)


def add_entries(
    indexes: list[Index],
    version: HeapTuple,
    values: Row,
    assigned: Collection[int] | None,
    session: Session,
) -> HeapTuple:
    """`assigned` are the columns that an UPDATE names. A unique index may make us wait."""
    for index in indexes:
        if not (index.ready and index.shape.takes(values)):
            continue
        untouched = assigned is not None and index.key_reads.isdisjoint(assigned)
        try:
            insert_entry(index, index.entry_for(values, version.tid), session, untouched)
        except MustWait as stopped:  # it will go on from this index
            left = indexes[indexes.index(index) :]
            stopped.rest = partial(add_entries, left, version, values, assigned, session)
            raise
    return version


def end_row(table: Table, version: HeapTuple, session: Session) -> HeapPage:
    """End a version that is to have no successor."""
    session.writing_xid()
    page = session.read_and_pin(table, version.tid[0])
    end(table, page, version, keys_updated=True, session=session)
    version.ctid = version.tid
    logged.header(DELETE, page, version, session)
    session.unpin(page)
    session.row_changes[table.stats].deleted += 1
    return page


def end(
    table: Table, page: HeapPage, version: HeapTuple, keys_updated: bool, session: Session
) -> None:
    """Write our XID in its xmax. `keys_updated`: the row's unique keys do not outlive it."""
    stamp_cmax(version, session)
    claims.end(version, keys_updated, session)
    table.doubts.raise_about(page, version)
    if page.prune_xid == NO_XID or session.xid < page.prune_xid:
        page.prune_xid = session.xid
    if page.flags & ALL_VISIBLE:
        table.visibility_map.clear(page, session)


def put(table: Table, page: HeapPage, version: HeapTuple, size: int, session: Session) -> None:
    if page.flags & ALL_VISIBLE:
        table.visibility_map.clear(page, session)
    page.add(version, size)
    table.doubts.raise_about(page, version)
