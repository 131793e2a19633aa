"""Foreign keys are kept by queries, which run once the statement has written all its rows.

    a child is written     SELECT FROM parent WHERE id = ... FOR KEY SHARE     must find a row
    a parent's key goes    SELECT FROM child WHERE parent_id = ...             must find none

The lock on the parent stops anyone from deleting it before the child commits. So inserting a
child writes to the parent's page. And with no index on the child's column, deleting a parent
reads the whole child table.
"""

from collections.abc import Iterator, Sequence
from contextlib import AbstractContextManager, contextmanager, nullcontext
from dataclasses import dataclass
from functools import cached_property

from pgsim.engine.btree.index import Index
from pgsim.engine.errors import PgError
from pgsim.engine.format.columns import Row
from pgsim.engine.format.printing import differs
from pgsim.engine.format.tuples import HeapTuple
from pgsim.engine.locks.modes import Lock, Strength
from pgsim.engine.locks.waits import Waits, patiently
from pgsim.engine.mvcc.transactions import Snapshot
from pgsim.engine.scans import SeqScan
from pgsim.engine.table import Table
from pgsim.engine.write.row_locks import RowLocker, not_serializable
from pgsim.sql.commands.columns import assign, default_of, values_of
from pgsim.sql.commands.writer import Writer, shown
from pgsim.sql.context import Context
from pgsim.sql.query.access import plan_scan
from pgsim.sql.query.expressions import Scope
from pgsim.sql.query.index_paths import Frame, Wanted
from pgsim.sql.query.locking import recheck
from pgsim.sql.query.plan import Rows, Step
from pgsim.sql.values.casts import cast
from pgsim.sql.values.conditions import comparable, compare, connect
from pgsim.sql.values.expression import STEADY, Expression, conjuncts_of, constant
from pgsim.sql.values.types import INTEGERS


@dataclass(eq=False)
class ForeignKey:
    name: str
    child: Table
    columns: Sequence[int]
    parent: Table
    parent_columns: Sequence[int]
    index: Index
    on_delete: str
    on_update: str


def references_to(table: Table) -> list[ForeignKey]:
    return [key for key in table.constraints if isinstance(key, ForeignKey) and key.parent is table]


def enforce(context: Context) -> Waits[None]:
    """A cascade's own changes join the end of the queue."""
    guards: dict[ForeignKey, _Guard] = {}
    while context.to_enforce:
        table, old, new = context.to_enforce.popleft()
        keys = [key for key in table.constraints if isinstance(key, ForeignKey)]
        guards |= {key: _Guard(key, context) for key in keys if key not in guards}
        for key in keys:
            if old and key.parent is table:
                yield from guards[key].parent_changed(old, new)
        for key in keys:
            if new and key.child is table:
                yield from guards[key].child_changed(old, new)
        context.safe_point()


def validate(key: ForeignKey, context: Context) -> None:
    """For a key that is new. It locks no row: the lock on each table keeps writers out."""
    ours, theirs = (
        _columns(key.child, key.columns, context),
        _columns(key.parent, key.parent_columns, context),
    )
    ours = [
        a if a.type in INTEGERS and b.type in INTEGERS else cast(a, b.type)
        for a, b in zip(ours, theirs, strict=True)
    ]

    def keys(table: Table, columns: list[Expression]) -> Iterator[tuple[Row, HeapTuple]]:
        getters = [comparable(column).evaluate for column in columns]
        for version in SeqScan(table, context.session):
            yield tuple(get(table.row_of(version)) for get in getters), version

    children = [pair for pair in keys(key.child, ours) if None not in pair[0]]
    present = {found for found, _ in keys(key.parent, theirs)} if children else set()
    for wanted, version in children:
        if wanted not in present:
            raise _orphan(key, _pick(key.child, version, key.columns))


def _columns(table: Table, places: Sequence[int], context: Context) -> list[Expression]:
    values = values_of(table, context)
    return [values[place] for place in places]


def _pick(table: Table, version: HeapTuple, places: Sequence[int]) -> Row:
    row = table.row_of(version)
    return tuple(row[place] for place in places)


def _key_text(table: Table, places: Sequence[int], values: Row) -> str:
    names = ", ".join(table.columns[place].name for place in places)
    return f"Key ({names})=({shown(table, zip(places, values, strict=True))})"


def _orphan(key: ForeignKey, values: Row) -> PgError:
    missing = _key_text(key.child, key.columns, values)
    return PgError(
        "23503",
        f'insert or update on table "{key.child.name}" '
        f'violates foreign key constraint "{key.name}"',
        detail=f'{missing} is not present in table "{key.parent.name}".',
    )


class _Search:
    """The rows of one table that match a key from another. Planned once, and run for each key."""

    def __init__(
        self, table: Table, places: Sequence[int], given: list[Expression], context: Context
    ) -> None:
        self.table, self.context = table, context
        self.key: Row = ()
        tests = [
            compare("=", column, self._parameter(number, given[number]))
            for number, column in enumerate(_columns(table, places, context))
        ]
        self.condition = connect("AND", tests)

    def _parameter(self, number: int, like: Expression) -> Expression:
        return Expression(like.type, lambda _: self.key[number], f"${number + 1}", STEADY)

    @cached_property
    def step(self) -> Step:
        opened = Scope(self.context).add_table(self.table.name, self.table)
        wanted = Wanted(conjuncts_of(self.condition), [opened.tuple_place])
        return plan_scan(opened, wanted, Frame(()), self.context)[0]

    @contextmanager
    def running(self, key: Row, sees_all: bool) -> Iterator[None]:
        """It is a command of its own, and at READ COMMITTED has a snapshot of its own."""
        context, session = self.context, self.context.session
        context.next_command()
        context.command_used, self.key = True, key
        snapshot: AbstractContextManager[None] = nullcontext()
        if sees_all or not session.repeatable_read:
            snapshot = context.latest_snapshot()
        with context.one_pass(), snapshot:
            yield

    def lock_one(self, key: Row, sees_all: bool) -> Waits[bool]:
        table, context = self.table, self.context
        yield from patiently(context.lock, table, Lock.ROW_SHARE)
        with self.running(key, sees_all):
            locker = RowLocker(table, context.session)
            context.session.scans.append(locker)
            for row in filter(None, self.step.rows()):
                locked = yield from locker.lock(row[-1], Strength.KEY_SHARE)
                if recheck(row, locked, self.condition, table, context):
                    return True
        return False


class _Guard:
    """One statement's checks of one foreign key."""

    def __init__(self, key: ForeignKey, context: Context) -> None:
        self.key, self.context, self.session = key, context, context.session
        ours = _columns(key.child, key.columns, context)
        self.theirs = _columns(key.parent, key.parent_columns, context)
        self.parent_of = _Search(key.parent, key.parent_columns, ours, context)
        self.other_parent = _Search(key.parent, key.parent_columns, self.theirs, context)
        self.children_of = _Search(key.child, key.columns, self.theirs, context)

    def child_changed(self, old: HeapTuple | None, new: HeapTuple) -> Waits[None]:
        key, ours = self.key, self.session.xids
        values = _pick(key.child, new, key.columns)
        # If the old version is ours too, its own check may have been passed over.
        unchanged = old and old.xmin not in ours and _pick(key.child, old, key.columns) == values
        if not old or not (unchanged or None in values):  # a trigger is told only where it is
            self.session.read(key.child, new.tid[0])
        if None in values or unchanged or new.ended_by in ours:
            return
        self._note(f"{key.name} looks for the new row's parent in {key.parent.name}, to lock it.")
        if not (yield from self.parent_of.lock_one(values, sees_all=False)):
            raise _orphan(key, values)

    def parent_changed(self, old: HeapTuple, new: HeapTuple | None) -> Waits[None]:
        values = _pick(self.key.parent, old, self.key.parent_columns)
        after = new and _pick(self.key.parent, new, self.key.parent_columns)
        if None in values or (after and not any(map(differs, values, after))):
            return
        action = self.key.on_update if new else self.key.on_delete
        self._note(f"{self.key.name} looks for the row's children in {self.key.child.name}.")
        if action not in ("no action", "restrict"):
            yield from self._follow(values, action, new)
        else:
            yield from patiently(self.context.lock, self.key.child, Lock.ROW_SHARE)
        if action in ("no action", "set default"):  # another row may have taken the key over
            if (yield from self.other_parent.lock_one(values, sees_all=True)):
                return
        elif action != "restrict":
            return
        if (yield from self.children_of.lock_one(values, sees_all=True)):
            key = self.key
            gone = _key_text(key.parent, key.parent_columns, values)
            raise PgError(
                "23503",
                f'update or delete on table "{key.parent.name}" violates foreign key '
                f'constraint "{key.name}" on table "{key.child.name}"',
                detail=f'{gone} is still referenced from table "{key.child.name}".',
            )

    def _follow(self, values: Row, action: str, new: HeapTuple | None) -> Waits[None]:
        """Do to the children what was done to their parent, or cut them loose."""
        child, search, snapshot = self.key.child, self.children_of, self.session.snapshot
        yield from patiently(self.context.lock, child, Lock.ROW_EXCLUSIVE)
        with search.running(values, sees_all=True):
            writer = Writer(child, self.context)
            self.session.scans.append(writer)
            rows = search.step.rows()
            if self.session.repeatable_read and snapshot:
                rows = self._known_to(snapshot, rows)
            if action == "cascade" and not new:
                written = writer.delete(rows, search.condition)
            else:
                written = writer.update(rows, self._changes(action, new), search.condition)
            yield from (None for row in written if row is None)

    def _known_to(self, snapshot: Snapshot, rows: Rows) -> Rows:
        """REPEATABLE READ may not change a row that it cannot see, nor leave an orphan."""
        for row in filter(None, rows):
            if row[-1].xmin not in self.session.xids and snapshot.still_running(row[-1].xmin):
                raise not_serializable("update")
            yield row

    def _changes(self, action: str, new: HeapTuple | None) -> dict[int, Expression]:
        changes = {}
        for place, source in zip(self.key.columns, self.theirs, strict=True):
            column = self.key.child.columns[place]
            if action == "set default":
                changes[place] = default_of(column, self.context)
            else:
                value = source.evaluate(new.values) if new and action == "cascade" else None
                changes[place] = assign(constant(value, source.type, source.text), column)
        return changes

    def _note(self, reason: str) -> None:
        if self.session.trace:
            self.session.trace.note("foreign key", reason)
