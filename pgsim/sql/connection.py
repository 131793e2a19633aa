"""One client's conversation: statements in, results out, and transactions around them.

Outside BEGIN each statement is a transaction of its own. An error rolls the transaction
back at once; inside BEGIN, everything is then refused until COMMIT or ROLLBACK.

A statement is a generator. If it has to wait for a lock it is kept, and resumed later.
"""

from collections.abc import Callable
from functools import lru_cache, partial
from traceback import clear_frames

from pgsim.engine.errors import NotModelled, PgError
from pgsim.engine.format.columns import TEXT
from pgsim.engine.locks import queues
from pgsim.engine.locks.waits import MustWait, Waits
from pgsim.engine.server import Server
from pgsim.sql import settings
from pgsim.sql.commands import copy, cursors, define, execute, maintain, transactions
from pgsim.sql.commands.explain import explain
from pgsim.sql.commands.prepared import Plans
from pgsim.sql.context import Context
from pgsim.sql.interrupts import interrupts_deferred
from pgsim.sql.limits import SMALLER, PastLimit, too_deep
from pgsim.sql.result import Result
from pgsim.sql.script import CopyData
from pgsim.sql.syntax import tree
from pgsim.sql.syntax.statements import parse

LONGEST_STATEMENT = 1_000_000
ENDINGS = ("commit", "rollback", "rollback to savepoint")  # of a failed state
SHORT = 100

_parse_short = lru_cache(256)(parse)  # BEGIN, SET and their like


class StillWaiting(PgError):
    """A statement was sent to a session that cannot read it yet. Nothing comes of it."""

    def __init__(self, reason: str) -> None:
        super().__init__(
            "55000",
            "this session is still waiting for a lock, so the statement was not run",
            detail=reason,
            hint="COMMIT or ROLLBACK in the session that it waits for, or cancel the wait. "
            "Then send this statement again.",
        )


class Connection:
    def __init__(
        self,
        server: Server,
        name: str = "main",
        peers: dict[str, Context] | None = None,
        *,
        reuses_plans: bool = True,
    ) -> None:
        self.session = server.session(name)
        self.context = Context(server, self.session, {} if peers is None else peers)
        self.plans = Plans(self.context) if reuses_plans else None
        self.hears_interrupts = True  # or else whoever drives it defers them
        self._statement: Waits[Result] | None = None

    def execute(self, text: str, data: CopyData = "") -> Result:
        """Run one statement, until it ends or waits. If it fails or is interrupted, roll back."""
        if self._statement:
            raise StillWaiting(self.why_waiting())
        self.context.start_statement(text)
        self._statement, self.context.active = self._run(text, data), True
        return self.resume()

    def resume(self) -> Result:
        if not self.hears_interrupts:
            return self._resume()
        with interrupts_deferred(self.context):
            return self._resume()

    def _resume(self) -> Result:
        context, statement = self.context, self._statement
        assert statement is not None
        try:
            try:
                context.safe_point()
                next(statement)
                context.safe_point()
                return Result("", waiting=self.why_waiting(), blockers=self.blockers())
            except StopIteration as done:
                result: Result = done.value
                context.safe_point()
        except BaseException as error:
            if isinstance(error, PastLimit | MemoryError):
                clear_frames(error.__traceback__)  # or whoever keeps the error keeps the rows
            statement.close()
            self._statement, context.active, context.cancelled = None, False, False
            transactions.fail(context)
            if limit := _limit_met(error):
                raise limit from None
            raise
        self._statement, context.active = None, False
        if not context.in_block:
            transactions.commit(context)
        result.notices = context.notices
        return result

    def hang_up(self) -> None:
        if self._statement:
            self._statement.close()

    def blockers(self) -> list[str]:
        wait = self.session.party.waiting
        return [party.name for party in wait.as_shown().blockers()] if wait else []

    def why_waiting(self) -> str:
        wait = self.session.party.waiting
        return queues.explain(wait) if wait else f'Session "{self.session.name}" is about to go on.'

    def _run(self, text: str, data: CopyData) -> Waits[Result]:
        if len(text) > LONGEST_STATEMENT:
            raise PastLimit(f"pgsim reads no statement of over {LONGEST_STATEMENT:,} characters")
        context = self.context
        plan, parts = self.plans.find(text) if self.plans and not context.failed else (None, [])
        if plan:
            self.session.start_statement()
            context.queried = True
            if plan.bind(parts):
                result = yield from plan.runnable.run()
                self._end_statement()
                return self._done(result)
        if (node := _parse_short(text) if len(text) < SHORT else parse(text)) is None:
            return Result("")
        if isinstance(node, tree.Control | tree.Savepoint) and node.verb in ENDINGS:
            return (yield from self._dispatch(node, data, parts))
        if context.failed:
            message = (
                "current transaction is aborted, commands ignored until end of transaction block"
            )
            hint = "Run ROLLBACK" + ", or ROLLBACK TO a savepoint" * bool(self.session.savepoints)
            raise PgError("25P02", message, hint=f"{hint}.")
        return self._done((yield from self._dispatch(node, data, parts)))

    def _done(self, result: Result) -> Result:
        context = self.context
        context.next_command()
        if context.xids_consumed:
            context.server.wraparound.consume(context.xids_consumed, context.safe_point)
        return result

    def _dispatch(self, node: tree.Statement, data: CopyData, parts: list[str]) -> Waits[Result]:
        context, session = self.context, self.session

        # These take no snapshot, so they do not start the clock of REPEATABLE READ.
        match node:
            case tree.Control():
                return Result(transactions.control(node, context))
            case tree.Savepoint():
                return Result(transactions.savepoint(node, context))
            case tree.LockTables():
                return Result((yield from transactions.lock_tables(node, context)))
            case tree.Setting("show", name):
                value = settings.show(name, context)
                return Result("SHOW", [settings.heading(name)], [TEXT], [(value,)])
            case tree.Setting(verb):
                transactions.change_setting(node, context)
                return Result(verb.upper())

        session.start_statement()
        context.queried = True
        if isinstance(node, tree.Plannable):
            runnable = execute.Runnable((yield from execute.plan(node, context)))
            if self.plans:
                self.plans.learn(parts)
            result = yield from runnable.run()
        elif isinstance(node, tree.Explain):
            lines = yield from explain(node, context)
            result = Result("EXPLAIN", ["QUERY PLAN"], [TEXT], [(line,) for line in lines])
        elif isinstance(node, tree.Declare | tree.Fetch):
            result = yield from cursors.run(node, context)
        elif isinstance(node, tree.Copy):
            result = Result(f"COPY {(yield from copy.run(node, data, context))}")
        else:
            context.changed_catalog = session.changes_catalog = True
            context.server.catalog_changes += 1
            result = Result((yield from self._change_catalog(node)))
            context.command_used = True
        self._end_statement()
        return result

    def _end_statement(self) -> None:
        self.session.end_statement()
        if self.context.brief_locks:
            self.context.release_brief_locks()

    def _change_catalog(self, node: tree.Upkeep | tree.Definition) -> Waits[str]:
        """One that meets a lock is undone, but for the locks that it has, and later run again."""
        context, session = self.context, self.session
        run: Callable[[], Waits[str]] = (
            partial(maintain.run, node, context)
            if isinstance(node, tree.Upkeep)
            else partial(define.run, node, context)
        )
        if context.cursors and not isinstance(node, tree.CreateTable):
            raise NotModelled("changing the catalog while a cursor is open", hint="CLOSE it first.")
        undo_count, on_commit = len(session.on_rollback), list(session.on_commit)
        while True:
            try:
                return (yield from run())
            except MustWait as stopped:
                afterwards = stopped.rest
            session.undo_since(undo_count)
            session.on_commit, context.notices = list(on_commit), []
            yield
            if afterwards:
                afterwards()
            if isinstance(node, tree.CreateTable):  # its query, like any other, reads what is new
                session.end_statement()
                session.start_statement()


def _limit_met(error: BaseException) -> PgError | None:
    """Python's own limits, met on a user's input, under the names of PostgreSQL's."""
    if isinstance(error, RecursionError):
        return too_deep("The statement has too long a chain of operators.")
    if isinstance(error, MemoryError):  # the machine has less than our own limits allow for
        return PgError("53200", "out of memory", hint=SMALLER)
    if isinstance(error, OverflowError):
        return PgError("22003", "value out of range", hint="pgsim's dates run from year 1 to 9999.")
    return None
