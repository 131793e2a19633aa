"""TOAST: what becomes of a row so wide that four would not fit on a page.

    as given      | header | id | 2,500 bytes of text ......................... |
    compressed    | header | id | 41 bytes |
    out of line   | header | id | pointer |   ->  chunks in the TOAST table

The widest string is compressed, and then the next widest, until the row is short enough. If
that will not do, the widest are moved out. Narrower rows are left alone, however well they
would compress. An UPDATE that does not assign a value keeps its pointer, and shares its chunks.

That is EXTENDED storage. EXTERNAL never compresses, and PLAIN does neither. MAIN comes after all
the others, and moves out only what would not fit on a page.

Left out: compressing a numeric, and TOAST as it was before 8.3.
"""

from collections.abc import Iterable
from typing import TypeGuard

from pgsim.engine.errors import NotModelled
from pgsim.engine.format.columns import (
    NUMERIC,
    POINTER_SIZE,
    Row,
    Toasted,
    stored_size,
)
from pgsim.engine.format.compression import SHORTEST_INPUT, compressed
from pgsim.engine.format.heap_page import HeapPage
from pgsim.engine.format.tuples import HASEXTERNAL, HeapTuple
from pgsim.engine.heap import logged
from pgsim.engine.mvcc.session import Session
from pgsim.engine.table import Table
from pgsim.engine.write import chunks
from pgsim.engine.write.store import check_length


def is_external(value: object) -> TypeGuard[Toasted]:
    return isinstance(value, Toasted) and value.chunk_id is not None


def is_called_for(table: Table, version: HeapTuple) -> bool:
    """Is it too wide, or does it have a value that was taken from a row that was?"""
    for number in table.layout.variable_columns:
        value = version.values[number]
        if type(value) is Toasted or (value is not None and version.length > table.toast_threshold):
            return True
    return False


def shrink(
    table: Table, version: HeapTuple, session: Session, old: Row = (), *, keep_ids: bool = False
) -> None:
    """Bring a tuple that is on no page yet down to size. `old` is the row that it replaces."""
    values, layout = _with_length_words(table, version.values, old), table.layout
    length = layout.header_size(values) + layout.data_size(values)
    if length > table.toast_threshold or any(map(is_external, values + old)):
        if not table.settings.short_varlena:
            raise NotModelled(
                f"TOAST as it was before 8.3, and this row is over {table.toast_threshold:,} bytes",
                hint="Use shorter values, or a later era.",
            )
        frozen = version.frozen and not keep_ids
        values = _Shrinker(table, values, old, keep_ids, frozen, session).run()
    version.values, version.length = values, layout.header_size(values) + layout.data_size(values)
    version.infomask &= ~HASEXTERNAL
    if any(map(is_external, values)):
        version.infomask |= HASEXTERNAL
    check_length(table, version.length)


def replace(table: Table, page: HeapPage, old: HeapTuple, new: HeapTuple, session: Session) -> bool:
    """An update's part. Had it anything to compress or to do with chunks, which takes time?"""
    too_wide = new.length > table.toast_threshold
    if takes_time := too_wide or any(map(is_external, old.values + new.values)):
        logged.held(page, old, session)
    shrink(table, new, session, table.row_of(old))
    release(table, old.values, new.values, session)
    return takes_time


def unpacked(table: Table, values: Row, places: Iterable[int]) -> Row:
    """PLAIN storage leaves a new string its four-byte length word. An INSERT shortens it first."""
    plain = {n for n in places if table.columns[n].storage == "plain" and type(values[n]) is str}
    plain.intersection_update(table.layout.variable_columns)
    return tuple(Toasted(v) if n in plain else v for n, v in enumerate(values)) if plain else values


def _with_length_words(table: Table, values: Row, old: Row) -> Row:
    row = list(values)
    for column, value in enumerate(values):
        if table.columns[column].storage != "plain":
            if isinstance(value, Toasted) and not (value.compressed or is_external(value)):
                row[column] = str(value)
        elif is_external(value) and not (old and value is old[column]):
            row[column] = Toasted(value)
    return tuple(row)


def release(table: Table, old: Row, kept: Row, session: Session) -> None:
    """Delete the chunks of each value of a version that its successor does not share."""
    for value in filter(is_external, old):
        if table.toast and not any(value is each for each in kept):
            chunks.delete(table.toast, value, session)


class _Shrinker:
    def __init__(
        self, table: Table, values: Row, old: Row, keep_ids: bool, frozen: bool, session: Session
    ) -> None:
        self.table = table
        self.session = session
        self.frozen = frozen
        self.row = list(values)
        self.room = table.toast_tuple_target - table.layout.header_size(values)
        self.ids: dict[int, int | None] = {}
        for column, value in enumerate(values):
            # A pointer is good only for the row that owns it. Anything else is a copy.
            if is_external(value) and not (old and value is old[column]):
                self.row[column] = value.brought_in()
                self.ids[column] = value.chunk_id if keep_ids else None

    def run(self) -> Row:
        for column in self._widest_first("", "extended", "external"):
            if self._too_wide() and not isinstance(self.row[column], Toasted):
                if self.table.columns[column].storage != "external":
                    self._compress(column)
                if self._size(column) > self.room:  # shrinking the others cannot save this one
                    self._move_out(column)
        for column in self._widest_first("", "extended", "external"):
            if self._too_wide():
                self._move_out(column)
        for column in self._widest_first("main"):
            if self._too_wide() and not isinstance(self.row[column], Toasted):
                self._compress(column)
        if self._too_wide():
            for value, declared in zip(self.row, self.table.columns, strict=True):
                if declared.type is NUMERIC and value and stored_size(value) >= SHORTEST_INPUT:
                    raise NotModelled("TOAST of a numeric", hint="Use fewer digits.")
        self.room += self.table.largest_tuple - self.table.toast_tuple_target
        for column in self._widest_first("main"):
            if self._too_wide():
                self._move_out(column)
        return tuple(self.row)

    def _too_wide(self) -> bool:
        return self.table.layout.data_size(tuple(self.row)) > self.room

    def _size(self, column: int) -> int:
        length_word, size, _ = self.table.layout.variable_shape(self.row[column])
        return length_word + size

    def _widest_first(self, *storage: str) -> list[int]:
        """The strings that are longer than a pointer, in columns with such storage."""
        least = self.table.settings.align(POINTER_SIZE)
        strings = [
            n
            for n in self.table.layout.variable_columns
            if isinstance(self.row[n], str) and self.table.columns[n].storage in storage
        ]
        return sorted((n for n in strings if self._size(n) > least), key=self._size, reverse=True)

    def _compress(self, column: int) -> None:
        if (shrunk := compressed(self.row[column])) and shrunk.compressed:
            self.row[column], sizes = shrunk, (stored_size(shrunk), len(shrunk.compressed))
            self._note("compressed", column, "goes from {:,} bytes to {:,}".format(*sizes))
        else:
            self._note("not compressed", column, "will not shrink by enough")

    def _move_out(self, column: int) -> None:
        if toast := self.table.toast:
            self._note("moved out", column, f"goes to {toast.name}, and leaves a pointer")
            self.row[column] = chunks.save(
                toast, self.row[column], self.session, self.ids.get(column), self.frozen
            )

    def _note(self, kind: str, column: int, outcome: str) -> None:
        if self.session.trace:
            name, target = self.table.columns[column].name, self.table.toast_tuple_target
            reason = f"The row is over {target:,} bytes. {name} {outcome}."
            self.session.trace.note_new_row(kind, reason, self.table)
