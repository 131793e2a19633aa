"""DECLARE, FETCH and CLOSE. A cursor is a query that has been left part of the way through.

It keeps its snapshot, and so holds the horizon back even at READ COMMITTED. It keeps its pin, so
the page that it has reached cannot be pruned. And it does not see its own transaction's later work.

Left out: cursors that go backward, lock rows, or outlast their transaction.
"""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from itertools import islice

from pgsim.engine.errors import NotModelled, PgError
from pgsim.engine.format.page import Page
from pgsim.engine.locks.waits import MustWait, Waits
from pgsim.engine.mvcc.session import Closable
from pgsim.sql.commands import execute
from pgsim.sql.context import Context
from pgsim.sql.query.plan import Query, Step
from pgsim.sql.result import Result
from pgsim.sql.syntax import tree


class Cursor:
    def __init__(self, name: str, query: Query, context: Context) -> None:
        session = context.session
        self.name, self.query, self.context = name, query, context
        self.rows = query.step.rows()
        self.snapshot, self.command_id = session.snapshot, session.command_id
        self.scans, session.scans = session.scans, list[Closable]()
        self.pinned: list[Page] = []

    @contextmanager
    def resumed(self) -> Iterator[None]:
        """The session takes up its snapshot, scans and pins, and afterwards its own again."""
        session = self.context.session
        own = session.snapshot, session.command_id, session.scans, session.pinned
        session.snapshot, session.command_id = self.snapshot, self.command_id
        session.scans, session.pinned = self.scans, self.pinned
        try:
            yield
        finally:
            session.snapshot, session.command_id, session.scans, session.pinned = own

    def fetch(self, count: int | None, keep_rows: bool) -> Waits[Result]:
        def produce() -> Iterator[tuple[object, ...] | None]:
            try:
                return iter(list(islice(self.rows, count)))
            except MustWait:
                raise NotModelled("a cursor that has to wait for a lock") from None

        step = Step(self.context, "", produce)
        some = Query(lambda: step, self.query.names, self.query.columns, returns_rows=keep_rows)
        try:
            with self.resumed():
                return (yield from execute.Runnable(some).run())
        except BaseException:
            self.close()
            raise

    def close(self) -> None:
        context = self.context
        if context.cursors.get(self.name) is self:
            del context.cursors[self.name]
            with self.resumed():
                context.session.abandon_statement()
            _keep_the_oldest_snapshot(context)


def run(node: tree.Declare | tree.Fetch, context: Context) -> Waits[Result]:
    if isinstance(node, tree.Declare):
        yield from _declare(node, context)
        return Result("DECLARE CURSOR")
    if node.name is None:
        for each in list(context.cursors.values()):
            each.close()
        return Result("CLOSE CURSOR ALL")
    if not (cursor := context.cursors.get(node.name)):
        raise PgError("34000", f'cursor "{node.name}" does not exist')
    if node.verb == "close":
        cursor.close()
        return Result("CLOSE CURSOR")
    result: Result = yield from cursor.fetch(node.rows, keep_rows=node.verb == "fetch")
    tag = result.tag.replace("SELECT", node.verb.upper())
    return Result(tag) if node.verb == "move" else replace(result, tag=tag)


def _declare(node: tree.Declare, context: Context) -> Waits[None]:
    if not context.in_block:
        raise PgError("25P01", "DECLARE CURSOR can only be used in transaction blocks")
    query = yield from execute.plan(node.query, context)
    if context.locks_rows or context.writes:
        raise NotModelled("a cursor that locks or changes rows")
    if node.name in context.cursors:
        raise PgError("42P03", f'cursor "{node.name}" already exists')
    cursor = context.cursors[node.name] = Cursor(node.name, query, context)
    context.session.on_rollback.append(cursor.close)
    context.session.on_finish.append(cursor.close)
    _keep_the_oldest_snapshot(context)


def _keep_the_oldest_snapshot(context: Context) -> None:
    context.session.kept_snapshot = next((each.snapshot for each in context.cursors.values()), None)
