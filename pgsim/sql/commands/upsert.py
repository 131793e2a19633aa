"""INSERT ... ON CONFLICT: look for the key, and then insert, or lock what has it and update."""

from pgsim.engine.btree.index import Index
from pgsim.engine.errors import NotModelled, PgError
from pgsim.engine.format.columns import Row
from pgsim.engine.format.tuples import HeapTuple
from pgsim.engine.locks.modes import Lock, Strength
from pgsim.engine.locks.waits import Waits, patiently
from pgsim.engine.mvcc.command_ids import cmin
from pgsim.engine.mvcc.visibility import is_visible
from pgsim.engine.trace import show_tid
from pgsim.engine.write.row_locks import not_serializable
from pgsim.engine.write.upsert import KeyFinder
from pgsim.sql import drafts
from pgsim.sql.commands.columns import assignments
from pgsim.sql.commands.writer import Writer
from pgsim.sql.query.expressions import Scope
from pgsim.sql.query.index_paths import implies, key_of, predicate_of
from pgsim.sql.query.names import OpenTable, declared_as
from pgsim.sql.query.select import tests_of
from pgsim.sql.syntax import tree
from pgsim.sql.syntax.tokens import quote
from pgsim.sql.values.conditions import as_test


class Upsert:
    def __init__(self, node: tree.OnConflict, alias: str, writer: Writer, outer: Scope) -> None:
        self.writer, self.table, self.session = writer, writer.table, writer.session
        scope = outer.inner(outer)
        self.arbiters = self._arbiters(node, scope.add_table(alias, self.table), scope)
        scope.declare("excluded")
        for column in self.table.columns:
            scope.add("excluded", column.name, declared_as(column))
        self.changes = assignments(self.table, node.assignments, scope)
        self.condition = node.where and scope.condition("WHERE", node.where)
        keys = {
            place
            for index in self.table.indexes
            if index.could_be_referred_to
            for place in index.columns
        }
        self.strength = Strength.UPDATE if keys & self.changes.keys() else Strength.NO_KEY_UPDATE
        mode = self.strength.mode if self.changes else Lock.ACCESS_SHARE
        self.finder = KeyFinder(self.arbiters, mode, self.session)
        drafts.before_each_run(self.finder.convoys.clear)
        self.inserted = self.conflicting = 0

        self.details = [f"Conflict Resolution: {'UPDATE' if self.changes else 'NOTHING'}"]
        if node.key or node.constraint:
            names = ", ".join(quote(index.name) for index in self.arbiters)
            self.details.append(f"Conflict Arbiter Indexes: {names}")
        if self.condition:
            self.details.append(f"Conflict Filter: {self.condition.text}")

    def findings(self) -> list[str]:
        counts = [f"Tuples Inserted: {self.inserted}", f"Conflicting Tuples: {self.conflicting}"]
        return counts if self.writer.context.measuring else []

    def write(self, values: Row) -> Waits[Row | None]:
        self.writer.check(values)
        while holder := (yield from self.finder.holder(values)):
            if self.changes:
                self._check_not_just_written(holder)
                if not (yield from self.writer.locker.lock_this(holder, self.strength)):
                    self.writer.locker.close()
                    continue  # it changed while we waited, and may no longer have the key
            self.finder.let_the_next_look()
            self.conflicting += 1
            self._check_visible(holder)
            written = yield from self._resolve(holder, values)
            self.writer.locker.close()
            return written
        self.finder.let_the_next_look()
        self.inserted += 1
        try:
            return (yield from self.writer.insert(values, speculative=bool(self.table.indexes)))
        except PgError as error:
            if any(error.message.endswith(f'constraint "{i.name}"') for i in self.arbiters):
                raise NotModelled("a key being taken while ON CONFLICT waits for another") from None
            raise

    def _resolve(self, holder: HeapTuple, proposed: Row) -> Waits[Row | None]:
        both = (*self.table.row_of(holder), holder, *proposed)
        wanted = self.changes and (
            self.condition is None or (yield from patiently(self.condition.evaluate, both))
        )
        if trace := self.session.trace:
            action = "it is updated instead" if wanted else "nothing is written"
            reason = f"{show_tid(holder.tid)} already has the new row's key, so {action}."
            trace.note("conflict", reason, self.table.peek(holder.tid[0]), holder.tid[1])
        if not wanted:
            return None
        values = list(self.table.row_of(holder))
        for place, change in self.changes.items():
            values[place] = yield from patiently(change.evaluate, both)
        self.writer.check(tuple(values))
        return (yield from self.writer.replace(holder, tuple(values), self.changes))

    def _check_not_just_written(self, holder: HeapTuple) -> None:
        session = self.session
        if holder.xmin in session.xids and cmin(holder, session) >= session.command_id:
            raise PgError(
                "21000",
                "ON CONFLICT DO UPDATE command cannot affect row a second time",
                hint="Two of the rows to be inserted have the same key.",
            )

    def _check_visible(self, holder: HeapTuple) -> None:
        session = self.session
        may_be_new = session.repeatable_read and holder.xmin not in session.xids
        if may_be_new and not is_visible(holder, self.table.peek(holder.tid[0]), session):
            raise not_serializable("update")

    def _arbiters(self, node: tree.OnConflict, opened: OpenTable, scope: Scope) -> list[Index]:
        """The indexes in which a conflict is no error."""
        table = self.table
        unique = [index for index in table.indexes if index.unique and index.ready]
        if node.constraint:
            if named := [i for i in unique if i.constraint and i.name == node.constraint]:
                return named
            if any(getattr(each, "name", "") == node.constraint for each in table.constraints):
                raise PgError("42809", "constraint in ON CONFLICT clause has no associated index")
            missing = f'constraint "{node.constraint}" for table "{table.name}" does not exist'
            raise PgError("42704", missing)
        if not node.key:
            if node.assignments:
                raise PgError(
                    "42601",
                    "ON CONFLICT DO UPDATE requires inference specification or constraint name",
                    hint="Name the key, as in ON CONFLICT (id).",
                )
            return unique
        if any(part.descending or part.nulls_first for part in node.key):
            raise PgError("42P10", "an order is not allowed in ON CONFLICT clause")
        wanted = {scope.in_clause("index expressions", part.value).text for part in node.key}
        tests, context = [*map(as_test, tests_of(node.predicate, scope))], scope.context
        if matching := [
            index
            for index in unique
            if index.valid and {value.text for value in key_of(index, opened, context)} == wanted
            if all(implies(tests, goal) for goal in predicate_of(index, opened, context))
        ]:
            return matching
        missing = "there is no unique or exclusion constraint"
        raise PgError("42P10", f"{missing} matching the ON CONFLICT specification")
