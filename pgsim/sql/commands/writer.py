"""Writing one row: check it, wait for whoever has it, and hand it to the engine."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import NamedTuple

from pgsim.engine.errors import PgError
from pgsim.engine.format.columns import Row
from pgsim.engine.format.heap_page import HeapPage
from pgsim.engine.format.tuples import XMAX_INVALID, HeapTuple
from pgsim.engine.locks.modes import Strength
from pgsim.engine.locks.waits import MustWait, Waits, finish, patiently
from pgsim.engine.pool.records import MULTI_INSERT
from pgsim.engine.rings import Ring
from pgsim.engine.table import Table
from pgsim.engine.write import bulk, modify, store, toast
from pgsim.engine.write.row_locks import RowLocker, strength_to_update
from pgsim.engine.write.upsert import insert_speculatively
from pgsim.sql import drafts
from pgsim.sql.commands.columns import live_places, values_of
from pgsim.sql.context import Change, Context
from pgsim.sql.query.expressions import Stored
from pgsim.sql.query.locking import recheck
from pgsim.sql.query.plan import Rows, reader
from pgsim.sql.values import types
from pgsim.sql.values.casts import as_condition
from pgsim.sql.values.expression import Expression

LONGEST_SHOWN = 64


class Check(NamedTuple):
    name: str
    condition: Stored

    def compile(self, table: Table, context: Context) -> Expression:
        test = self.condition.compile(values_of(table, context), context, "check constraints")
        return as_condition(test, "CHECK")


def checks_of(table: Table) -> list[Check]:
    return [each for each in table.constraints if isinstance(each, Check)]


class Writer:
    """Its rows are as a scan gives them: the values, the tuple itself, and any other table's."""

    def __init__(self, table: Table, context: Context) -> None:
        self.table, self.context, self.session = table, context, context.session
        checks = sorted(checks_of(table), key=lambda check: check.name)
        self.checks = [(check.name, check.compile(table, context)) for check in checks]
        self.place, self.live = len(table.columns), live_places(table)  # the first is the tuple's
        self.has_foreign_keys = len(checks) < len(table.constraints)
        self.locker = RowLocker(table, self.session)
        self.page: HeapPage | None = None
        drafts.before_each_run(self._forget_pages)

    def _forget_pages(self) -> None:
        """The end of their statement unpinned them."""
        self.page = self.locker.page = None

    def check(self, values: Row) -> None:
        store.check_required(self.table, values)
        for name, test in self.checks:
            if test.evaluate(values) is False:  # NULL passes
                broken = f'relation "{self.table.name}" violates check constraint "{name}"'
                row = shown(self.table, ((place, values[place]) for place in self.live))
                detail = f"Failing row contains ({row})."
                raise PgError("23514", f"new row for {broken}", detail=detail)

    def insert(self, values: Row, *, speculative: bool = False) -> Waits[Row]:
        memory = self.context.memory
        if self.checks:
            self.check(values)
        wide = memory.before_writing(self.table, values)
        try:
            if speculative:
                version = yield from insert_speculatively(self.table, values, self.session)
            else:
                version = modify.insert(self.table, values, self.session)
        except MustWait as stopped:
            version = yield from finish(stopped)
        if wide:
            memory.after_toasting(version.values)
        self._written(None, version)
        return (*values, version)

    def insert_together(
        self, rows: Sequence[Row], ring: Ring | None, *, frozen: bool, singly: bool
    ) -> Waits[None]:
        """As COPY does: all of them into the heap, and then all into the indexes."""
        table, session, memory, versions = self.table, self.session, self.context.memory, []
        rows = [toast.unpacked(table, values, table.layout.variable_columns) for values in rows]
        singly |= bool(table.policies.placement) or not session.pool.wal.format.has(MULTI_INSERT)
        with bulk.bulk_load(table, session, new_file=table.file_made_by in session.xids, ring=ring):
            for values in rows:
                self.context.safe_point()
                wide = memory.before_writing(table, values)
                versions.append(bulk.formed(table, values, session, frozen=frozen))
                memory.after_toasting(versions[-1].values if wide else ())
                if singly:
                    store.put_row(table, values, versions[-1], session)
            if not singly:
                bulk.put_together(table, versions, session)
        for values, version in zip(rows, versions, strict=True):
            yield from patiently(store.add_entries, table.indexes, version, values, None, session)
            self._written(None, version)

    def _unchanged(self, rows: Rows) -> Rows:
        """A join may find a row twice, and only the first time counts."""
        return (
            row for row in rows if row is None or row[self.place].ended_by not in self.session.xids
        )

    def update(
        self, rows: Rows, changes: Mapping[int, Expression], condition: Expression | None
    ) -> Rows:
        read = reader(list(changes.values()), self.context)
        for row in self._unchanged(rows):
            if row is None:
                yield None
                continue
            old, new = row[self.place], self._changed(row, changes, read)
            while self.checks or not old.infomask & XMAX_INVALID:
                self.check(new)
                strength = strength_to_update(self.table, self.table.row_of(old), new)
                newest = yield from self.locker.claim(old, strength)
                if newest is old:
                    break
                newer = recheck(row, newest, condition, self.table, self.context)
                if not newer:
                    old = None
                    break
                old, new = newest, self._changed(newer, changes, read)
            if old:
                yield (yield from self.replace(old, new, changes)) + row[self.place + 1 :]

    def replace(self, old: HeapTuple, values: Row, assigned: Mapping[int, object]) -> Waits[Row]:
        memory = self.context.memory
        if len(self.live) < self.place:
            values = tuple(
                None if c.dropped else v for v, c in zip(values, self.table.columns, strict=True)
            )
        values = toast.unpacked(self.table, values, assigned)
        wide = memory.before_writing(self.table, [*map(values.__getitem__, assigned)])
        try:
            version = modify.update(self.table, old, values, assigned, self.session)
        except MustWait as stopped:
            version = yield from finish(stopped)
        if wide:
            memory.after_toasting(version.values[place] for place in assigned)
        self._written(old, version)
        return (*values, version)

    def delete(self, rows: Rows, condition: Expression | None) -> Rows:
        for row in self._unchanged(rows):
            if row is None:
                yield None
                continue
            found: Row | None = row
            if not row[self.place].infomask & XMAX_INVALID:
                newest = yield from self._claim(row[self.place], Strength.UPDATE)
                found = recheck(row, newest, condition, self.table, self.context)
            if found:
                modify.delete(self.table, found[self.place], self.session)
                self._written(found[self.place], None)
                yield found

    def _claim(self, version: HeapTuple, strength: Strength) -> Waits[HeapTuple | None]:
        """Under a join, the scan that found it may have moved on, and let go of its page."""
        if not any(
            page.fork is self.table and page.block == version.tid[0] for page in self.session.pinned
        ):
            self.locker.visit(version)
        return self.locker.claim(version, strength)

    def close(self) -> None:
        self.locker.close()
        if self.page:
            self.session.unpin(self.page)
        self.page = None

    def _changed(self, row: Row, places: Iterable[int], read: Callable[[Row], Row]) -> Row:
        """The scan passes on only an address. The old row is fetched again, and kept pinned."""
        *values, old = row[: self.place + 1]
        page = self.session.read_and_pin(self.table, old.tid[0])
        if self.page:
            self.session.unpin(self.page)
        self.page = page
        for place, value in zip(places, read(row), strict=True):
            values[place] = value
        return tuple(values)

    def _written(self, old: HeapTuple | None, new: HeapTuple | None) -> None:
        self.context.rows_written += 1
        if self.has_foreign_keys:
            if old:  # it is fetched once more for them, and stays pinned
                self.locker.visit(old)
            self.context.to_enforce.append(Change(self.table, old, new))


def shown(table: Table, values: Iterable[tuple[int, object]]) -> str:
    """Some of a row's values, each given with its place, as an error quotes them."""
    texts = ("null" if v is None else types.show(v, table.columns[n].type) for n, v in values)
    return ", ".join(text[:LONGEST_SHOWN] + "..." * (len(text) > LONGEST_SHOWN) for text in texts)
