"""Several connections, taking turns. Whoever a statement releases goes on straight after it."""

from textwrap import shorten
from typing import NamedTuple

from pgsim.engine.errors import PgError
from pgsim.engine.recovery.journal import PowerCut
from pgsim.engine.server import Server
from pgsim.sql.connection import Connection
from pgsim.sql.context import Context
from pgsim.sql.result import Result
from pgsim.sql.script import Statement


class Turn(NamedTuple):
    """What came of a statement. One that has to wait has another turn later."""

    session: str
    statement: Statement
    outcome: Result | PgError
    in_block: bool = False  # afterwards

    @property
    def waits(self) -> bool:
        return isinstance(self.outcome, Result) and bool(self.outcome.waiting)

    @property
    def going_on(self) -> str:
        start = shorten(self.statement.text, 70, placeholder=" ...")
        return f"session {self.session} goes on with: {start}"


class Player:
    def __init__(self, server: Server, *, reuses_plans: bool = True) -> None:
        self.server, self._reuses_plans = server, reuses_plans
        self.connections: dict[str, Connection] = {}
        self.waiting: dict[str, Statement] = {}  # by session
        self.raced = False  # in the latest `play`, would two have been running at once?
        self._contexts: dict[str, Context] = {}

    def connection(self, name: str | None) -> Connection:
        name = name or "main"
        if name not in self.connections:
            self.connections[name] = Connection(
                self.server, name, self._contexts, reuses_plans=self._reuses_plans
            )
        return self.connections[name]

    def play(self, statement: Statement) -> list[Turn]:
        """Its own turn, and then those of the statements that were waiting and could go on."""
        connection, turns = self.connection(statement.session), list[Turn]()
        self.raced, self.server.lock_manager.last_cycle = False, []
        try:
            turns.append(self._turn(connection, statement, resuming=False))
        finally:
            self._resume_all(turns)
        return turns

    def blockers(self) -> dict[str, list[str]]:
        """For each session that waits, those that it waits for."""
        return {name: self.connections[name].blockers() for name in self.waiting}

    def cancel(self, *sessions: str) -> list[Turn]:
        """Their statements fail, as under Ctrl-C in psql."""
        turns: list[Turn] = []
        for name in sessions:
            self.connections[name].context.cancel()
        self._resume_all(turns)
        return turns

    def hang_up(self) -> None:
        for connection in self.connections.values():
            connection.hang_up()

    def _resume_all(self, turns: list[Turn]) -> None:
        """The stop button cancels one statement, and must not leave the rest asleep for ever."""
        woken, interrupted = self.server.lock_manager.woken, False
        while woken:
            name = woken.popleft().name
            if turns and turns[-1].session == name and turns[-1].waits:  # it need not have stopped
                turns.pop()
            self.raced |= bool(woken)
            if self.server.trace:
                self.server.trace.resume(name, self._contexts[name].cancelled)
            try:
                turns.append(self._turn(self.connections[name], self.waiting.pop(name), True))
            except KeyboardInterrupt:
                interrupted = True
        if interrupted:
            raise KeyboardInterrupt

    def _turn(self, connection: Connection, statement: Statement, resuming: bool) -> Turn:
        name, manager = connection.session.name, self.server.lock_manager
        early = manager.woken_early
        try:
            if resuming:
                outcome = connection.resume()
            else:
                outcome = connection.execute(statement.text, statement.data)
        except PgError as error:
            return Turn(name, statement, error, connection.context.in_block)
        except PowerCut:
            manager.woken.clear()
            raise
        finally:
            self.raced |= manager.woken_early > early
        if outcome.waiting:
            self.waiting[name] = statement
        return Turn(name, statement, outcome, connection.context.in_block)
