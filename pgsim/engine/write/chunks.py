"""The TOAST table: where a table keeps the values that it has moved out of line.

    chunk_id  chunk_seq  chunk_data
       16384          0  1,996 bytes        four chunks fill a page
       16384          1  the rest

It is an ordinary table with an ordinary index, and needs VACUUM like any other. But a reader
does not test its tuples: whoever can see the pointer may have the chunks.
"""

from collections.abc import Iterator

from pgsim.engine.btree.keys import equal_to
from pgsim.engine.errors import PgError
from pgsim.engine.format.columns import NUMERIC, VARIABLE, Toasted
from pgsim.engine.format.heap_page import HeapPage, widest_tuple
from pgsim.engine.format.tuples import XMIN_FROZEN, HeapTuple
from pgsim.engine.locks.modes import Lock
from pgsim.engine.mvcc import reasons
from pgsim.engine.mvcc.session import Session
from pgsim.engine.mvcc.visibility import ender_committed, xmin_committed
from pgsim.engine.scans import IndexedScan
from pgsim.engine.table import Table, ToastTable
from pgsim.engine.write import store

CHUNKS_PER_PAGE = 4


def needs_toast_table(table: Table) -> bool:
    """Could a row ever be too wide, at four bytes to a character?"""
    size, columns = 0, [column for column in table.columns if not column.dropped]
    if all(column.type.length != VARIABLE or column.storage == "plain" for column in columns):
        return False
    for column in columns:
        size += -size % column.type.alignment
        if column.type.length != VARIABLE:
            size += column.type.length
        elif column.limit is None:
            return True
        elif column.type is NUMERIC:
            size += 8 + 2 * ((column.limit + 6) // 4)
        else:
            size += 4 + 4 * column.limit
    longest = table.layout.bitmap_header + table.settings.align(size)
    return longest > table.toast_threshold


def chunk_size(toast: ToastTable) -> int:
    overhead = toast.layout.plain_header + toast.layout.data_size((0, 0, b""))
    return widest_tuple(toast.settings, CHUNKS_PER_PAGE) - overhead


def chunks_in(toast: ToastTable, pointer: Toasted) -> int:
    return -(-len(pointer.payload) // chunk_size(toast))


def save(
    toast: ToastTable, value: str, session: Session, chunk_id: int | None, frozen: bool
) -> Toasted:
    """Returns the pointer. A rewrite gives the old id, which two versions may share."""
    compressed = value.compressed if isinstance(value, Toasted) else None
    if chunk_id is None:
        chunk_id, toast.next_id = toast.next_id, toast.next_id + 1
    elif list(_ChunkScan(toast, chunk_id, session)):
        return Toasted(value, compressed, chunk_id)
    session.lock(toast, Lock.ROW_EXCLUSIVE)
    toast.appending = toast.owner.appending
    pointer = Toasted(value, compressed, chunk_id)
    payload, size = pointer.payload, chunk_size(toast)
    for number, start in enumerate(range(0, len(payload), size)):
        row = (chunk_id, number, payload[start : start + size])
        chunk = store.form(toast, row, session)
        chunk.infomask |= XMIN_FROZEN * frozen
        store.put_row(toast, row, chunk, session)
        store.add_entries(toast.indexes, chunk, row, None, session)
    return pointer


def read(toast: ToastTable, pointer: Toasted, session: Session) -> None:
    """Visit the pages that it takes to put a value together again."""
    found = [chunk.values[:2] for _, chunk in _ChunkScan(toast, pointer.chunk_id, session)]
    for number in range(chunks_in(toast, pointer)):
        if found[number : number + 1] != [(pointer.chunk_id, number)]:
            where = f"for toast value {pointer.chunk_id} in {toast.name}"
            raise PgError("XX001", f"missing chunk number {number} {where}")


def delete(toast: ToastTable, pointer: Toasted, session: Session) -> None:
    session.lock(toast, Lock.ROW_EXCLUSIVE)
    for page, chunk in _ChunkScan(toast, pointer.chunk_id, session):
        if chunk.xmin not in session.xids:  # a writer does test it, and so leaves hints
            xmin_committed(chunk, page, session)
        if chunk.ended_by:
            ender_committed(chunk, page, session)
        store.end_row(toast, chunk, session)
        if session.trace:
            reasons.deleted(session.trace, page, chunk)


class _ChunkScan(IndexedScan):
    def __init__(self, table: ToastTable, chunk_id: int | None, session: Session) -> None:
        super().__init__(table.index, equal_to(chunk_id), session)

    def __iter__(self) -> Iterator[tuple[HeapPage, HeapTuple]]:
        for entry in self.cursor:
            page = self.move_to(entry.block)
            if isinstance(chunk := page.item(entry.slot), HeapTuple):
                self.hold_row()
                yield page, chunk
        self.close()
        self.session.scans.remove(self)  # a statement may open one for every row
