"""Planning and running a query or a change. Either may have to wait for a lock."""

from collections.abc import Callable
from functools import partial

from pgsim.engine.format.columns import LSN, TEXT, Row, Type
from pgsim.engine.locks.waits import MustWait, Waits
from pgsim.sql.commands import foreign_keys, modify
from pgsim.sql.context import Context
from pgsim.sql.query.plan import Query, reader, run_to_end
from pgsim.sql.query.select import new_scope
from pgsim.sql.result import Result
from pgsim.sql.syntax import tree
from pgsim.sql.values import types
from pgsim.sql.values.casts import cast, settled


def plan(node: tree.Plannable, context: Context) -> Waits[Query]:
    """Tables are locked here. At READ COMMITTED, the snapshot that counts is taken after that."""
    while True:
        try:
            context.subplans, context.relations_read = [], 0
            return modify.plan(node, new_scope(context))
        except MustWait:
            pass
        yield
        context.session.end_statement()
        context.session.start_statement()


class Runnable:
    def __init__(self, query: Query, *, keep_rows: bool = True) -> None:
        self.query, self.step = query, query.step
        context = self.step.context
        if any(column.type is types.PAGE for column in query.columns):
            context.unrepeatable.add("a page's LSN")
        columns = [settled(column) for column in query.columns]
        self.kinds = [each.type for each in columns]
        shown = [cast(each, TEXT) if _is_given_as_text(each.type) else each for each in columns]
        self.read = reader(shown, context) if query.returns_rows else None
        if self.read and not keep_rows:
            self.read, self.kinds = partial(_discard, self.read), []
        self.verb = f"{query.verb} {'0 ' * (query.verb == 'INSERT')}"

    def run(self) -> Waits[Result]:
        query, step, context = self.query, self.step, self.step.context
        context.command_used |= context.writes or context.locks_rows
        before = step.returned
        rows = yield from run_to_end(step, self.read, self.kinds)
        if context.to_enforce:
            yield from foreign_keys.enforce(context)
        tag = f"{self.verb}{len(rows) if query.returns_rows else step.returned - before}"
        return Result(tag, query.names, self.kinds, rows, is_query=query.returns_rows)


def _is_given_as_text(kind: Type) -> bool:
    """Python has nothing like it."""
    return kind in (LSN, types.TID, types.POINT, types.INTERVAL, *types.NAMED) or isinstance(
        kind, types.RecordType
    )


def _discard(read: Callable[[Row], Row], row: Row) -> Row:
    """Working a value out may read its TOAST chunks, and EXPLAIN ANALYZE does that too."""
    read(row)
    return ()
