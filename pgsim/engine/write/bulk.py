"""Loading many rows: COPY, CREATE TABLE AS, and an ALTER TABLE that rewrites.

They go through a ring. Into a file that the same transaction made, they do without the free space
map, and COPY can even write them frozen: if it rolls back, the whole file is thrown away.
"""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager

from pgsim.engine.format.columns import Row
from pgsim.engine.format.heap_page import ALL_VISIBLE
from pgsim.engine.format.tuples import XMIN_FROZEN, HeapTuple
from pgsim.engine.heap import logged as log
from pgsim.engine.mvcc import reasons
from pgsim.engine.mvcc.session import Session
from pgsim.engine.placement import find_page
from pgsim.engine.rings import Ring
from pgsim.engine.table import Table
from pgsim.engine.write import store, toast


@contextmanager
def bulk_load(
    table: Table,
    session: Session,
    *,
    logged: bool = True,
    new_file: bool = True,
    ring: Ring | None = None,
) -> Iterator[None]:
    """A new file can do without the log too, if its pages reach disk before the commit."""
    was_logged = table.logged
    table.appending, table.logged = new_file, logged and was_logged
    table.load_ring = ring or session.ring_policy.for_load()
    try:
        yield
        if not logged:
            session.pool.write_out(table.pages)
    finally:
        table.appending, table.logged, table.load_ring = False, was_logged, None


def formed(table: Table, values: Row, session: Session, *, frozen: bool) -> HeapTuple:
    version = store.form(table, values, session)
    version.infomask |= XMIN_FROZEN * frozen
    if toast.is_called_for(table, version):
        toast.shrink(table, version, session)
    return version


def put_together(table: Table, versions: Sequence[HeapTuple], session: Session) -> None:
    """Those that go on one page share a record. One that starts frozen is marked so."""
    done, align = 0, table.settings.align
    while done < len(versions):
        first = done
        page = find_page(table, align(versions[first].length), session)
        was_empty, frozen = not page.items, versions[first].frozen
        if page.flags & ALL_VISIBLE and not frozen:
            table.visibility_map.clear(page, session)
        while done < len(versions):
            size = align((version := versions[done]).length)
            if done > first and page.free_space() < size + table.reserve:
                break
            page.add(version, size)
            table.doubts.raise_about(page, version)
            if session.trace:
                reasons.inserted(session.trace, page, version)
            done += 1
        log.inserted_together(page, versions[first:done], was_empty, session)
        session.row_changes[table.stats].inserted += done - first
        if was_empty and frozen:
            table.visibility_map.mark(page, True, session)
