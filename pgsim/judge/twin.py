"""pgsim and PostgreSQL side by side, taking one statement at a time.

pgsim goes first, and PostgreSQL is then made to use the same kind of scan. pgsim also takes
its transaction ids from where PostgreSQL's have got to, so the two can simply be compared.

PostgreSQL runs only what pgsim has understood. Anything else might reach beyond the scratch
database, so it is at most parsed.
"""

from __future__ import annotations

import re
from collections.abc import Iterable
from contextlib import ExitStack, suppress
from copy import copy
from typing import TYPE_CHECKING, NamedTuple

from pgsim.engine.errors import NotModelled, PgError
from pgsim.engine.mvcc.transactions import FIRST_OID
from pgsim.engine.server import Server
from pgsim.engine.setup import Setup
from pgsim.engine.table import Table
from pgsim.judge import plans
from pgsim.judge.backend import TELL_OF_WAITS, Backend, settle
from pgsim.judge.postgres import connect, other_settings, scratch_database
from pgsim.sql import Player, Result, Statement, Turn
from pgsim.sql.commands import modify
from pgsim.sql.commands.define import EXTENSIONS
from pgsim.sql.connection import StillWaiting
from pgsim.sql.context import Context
from pgsim.sql.limits import PastLimit
from pgsim.sql.query.access import BITMAP, INDEX, INDEX_ONLY
from pgsim.sql.query.select import new_scope
from pgsim.sql.settings import JOINS, SCANS
from pgsim.sql.syntax import tree
from pgsim.sql.syntax.reader import BadSyntax
from pgsim.sql.syntax.statements import parse
from pgsim.sql.syntax.tokens import quote, tokenize
from pgsim.sql.values.types import OID, TYPE_OIDS

if TYPE_CHECKING:
    from psycopg.pq.abc import PGresult

    from pgsim.judge.postgres import Client

NO_SUCH_FUNCTION = re.compile("function .* does not exist")
NEVER_SENT = ("53200", "22021", "57014")  # too much, not text, or cancelled
SQLSTATE, MESSAGE = ord("C"), ord("M")
# age() counts from the next id to be given out, and unlike the others does not use it up.
NEXT_IDS = """SELECT x::text::int8 + age(x::xid), mxid_age('1') + 1
              FROM pg_snapshot_xmin(pg_current_snapshot()) x"""
USE_UP = (
    """DO $$ BEGIN FOR n IN 1..{} LOOP PERFORM pg_current_xact_id(); COMMIT; END LOOP; END $$"""
)
FLUSH = """SELECT pg_logical_emit_message(true, 'pgsim', '')
           WHERE pg_current_wal_flush_lsn() < pg_current_wal_insert_lsn()"""
UNCOMPARED_COLUMNS = ("lsn", "checksum")
PLAN_FACTS = re.compile(
    r"(Heap Fetches|Heap Blocks|Rows Removed by Filter|Conflicting Tuples|WAL):.*"
)


class Answer(NamedTuple):
    """A result or an error, reduced to what the two must agree on."""

    status: str
    columns: list[str]
    rows: list[list[str | None]]
    message: str = ""
    sent: bool = True  # if not, this is only pgsim's answer again


WAITING = Answer("waits for a lock", [], [])


class Pair(NamedTuple):
    turn: Turn
    ours: Answer
    theirs: Answer


class Twin:
    def __init__(self, dsn: str, stack: ExitStack, may_checkpoint: bool = False) -> None:
        self.dsn, self.stack, self.may_checkpoint = dsn, stack, may_checkpoint
        self.checkpoint_withheld = False  # so that their full-page images no longer agree
        self.database = stack.enter_context(scratch_database(dsn))
        self.inspector = stack.enter_context(connect(dsn, self.database))
        for extension in EXTENSIONS:
            self.inspector.execute(f"CREATE EXTENSION {extension}")
        self.settings = other_settings(self.inspector)
        # The size of the pool decides which scans are synchronized, and so the order of rows.
        size = "SELECT setting::int FROM pg_settings WHERE name = 'shared_buffers'"
        self.server = Server(Setup(shared_buffers=self.inspector.execute(size).fetchall()[0][0]))
        # Only planning afresh tells which scans to force.
        self.player = Player(self.server, reuses_plans=False)
        self.xids_with_ddl: set[int] = set()  # PostgreSQL spends command ids on its catalog
        self._may_lag = False
        self._after_ddl: set[Context] = set()
        self.backends: dict[str, Backend] = {}
        self.in_step = True  # are the same sessions waiting in both?
        self.raced = False  # did the latest statement set several going at once?
        self.left_alone: list[str] = []  # the other scans that PostgreSQL would have chosen for it
        self.catch_up()

    def catch_up(self) -> None:
        """With the XIDs that PostgreSQL has used before the script."""
        self.server.transactions.skip_to(self._next_xid())

    def play(self, statement: Statement) -> list[Pair]:
        """Its own answers, and then those of any statements that it released on either side."""
        connection = self.player.connection(statement.session)
        name, context = connection.session.name, connection.context
        backend = self._backend(context)
        if name not in self.player.waiting:
            context.next_command()  # as the SETs that go before each statement do in PostgreSQL
        earlier, self.left_alone = dict(self.player.waiting), []
        transactions = self.server.transactions
        first_xid, running = transactions.next_xid, set(transactions.running)
        turns = {turn.session: turn for turn in self.player.play(statement)}
        self._note_ddl(turns, first_xid)
        own = turns[name]
        if isinstance(own.outcome, StillWaiting):
            return [self._pair(own, None)]
        sent = self._send(own, backend, context)
        for turn in turns.values():
            if turn is not own and _is_ours_alone(turn.outcome):
                self.backends[turn.session].cancel(self.inspector)
        settle(self.backends.values(), self.inspector)

        ended = running.union(range(first_xid, transactions.next_xid)) - transactions.running
        self._may_lag = not ended <= transactions.aborted

        pairs = [self._pair(own, backend if sent else None)]
        for other, waited in earlier.items():
            if other in turns or not self.backends[other].busy:
                turn = turns.get(other) or Turn(other, waited, Result("", waiting="still"))
                pairs.append(self._pair(turn, self.backends[other]))
        self.raced = self.player.raced
        self.in_step = all(
            each.busy == (n in self.player.waiting) for n, each in self.backends.items()
        )
        return pairs

    def _note_ddl(self, sessions: Iterable[str], first_xid: int) -> None:
        for context in (self.player.connection(name).context for name in sessions):
            if context.changed_catalog or context in self._after_ddl:
                new = range(first_xid, self.server.transactions.next_xid)
                self.xids_with_ddl.update(context.session.xids, new)
                self._after_ddl.add(context)
            if not context.in_block:
                self._after_ddl.discard(context)

    def _send(self, turn: Turn, backend: Backend, context: Context) -> bool:
        outcome, client = turn.outcome, backend.client
        text = _text_to_send(turn.statement.text, outcome, context)
        if isinstance(outcome, Result) and outcome.tag == "CHECKPOINT" and not self.may_checkpoint:
            text, self.checkpoint_withheld = None, True
        if text is None:
            parsed = None
        elif isinstance(outcome, PgError) and (
            isinstance(outcome, BadSyntax) or NO_SUCH_FUNCTION.match(outcome.message)
        ):
            parsed = backend.result = client.pgconn.prepare(b"", text.encode())
        else:
            self._prepare_for(turn, client, context)
            backend.send(text, turn.statement.data if isinstance(turn.statement.data, str) else "")
            settle(self.backends.values(), self.inspector)
            parsed = None if backend.busy else backend.result
        if context.failed and not backend.busy and not (parsed and parsed.error_field(SQLSTATE)):
            client.pgconn.exec_(b"fail")  # so that its transaction ends as ours did
        return text is not None

    def _pair(self, turn: Turn, backend: Backend | None) -> Pair:
        ours = _our_answer(turn.outcome)
        if backend is None:
            return Pair(turn, ours, ours._replace(sent=False))
        theirs = WAITING if backend.busy or not backend.result else _their_answer(backend.result)
        if self.checkpoint_withheld and ours.status == "EXPLAIN":
            ours, theirs = map(_without_wal, (ours, theirs))
        in_any_order = self.player.connection(turn.session).context.order_is_arbitrary
        if in_any_order and sorted(ours.rows, key=repr) == sorted(theirs.rows, key=repr):
            theirs = theirs._replace(rows=ours.rows)
        return Pair(turn, ours, theirs)

    def owner_of(self, table: Table) -> Backend | None:
        sessions = self.server.local_buffers.items()
        return next(
            (self.backends[each.name] for each, pool in sessions if pool is table.local), None
        )

    def align_xids(self) -> bool:
        """Bring the two counters together again, and say whether they had drifted."""
        transactions = self.server.transactions
        ours, theirs = transactions.next_xid, self._next_xid()
        if theirs > ours:
            transactions.skip_to(theirs)
        if ours > theirs:
            self.inspector.execute(USE_UP.format(ours - theirs))
        # One that had an XID and wrote nothing commits without a flush. Until the WAL writer next
        # wakes, that keeps hints from being set, so the pages would depend on the clock.
        if self.server.wal.unflushed_commits:
            self.server.wal.flush(self.server.wal.lsn)
        if self._may_lag and self.inspector.execute(FLUSH).fetchall():
            transactions.skip_to(self._next_xid())
        return ours != theirs

    def _next_xid(self) -> int:
        """The next multixact's number is taken over on the way."""
        [(xid, multixact)] = self.inspector.execute(NEXT_IDS)
        transactions = self.server.transactions
        transactions.next_multixact = max(transactions.next_multixact, multixact)
        return int(xid)

    def _backend(self, context: Context) -> Backend:
        name = context.session.name
        if name not in self.backends:
            client = connect(self.dsn, self.database, [*self.settings, *TELL_OF_WAITS])
            self.stack.callback(client.close)
            self.backends[name] = Backend(client)
            context.pid = self.backends[name].pid
        return self.backends[name]

    def _prepare_for(self, turn: Turn, client: Client, context: Context) -> None:
        text = turn.statement.text
        # Its counters lag, and one that is late for a VACUUM would be counted twice.
        if context.changed_catalog or "pg_stat" in text.lower():
            for other in self.backends.values():
                if not other.client.pgconn.transaction_status:  # idle, and in no transaction
                    other.client.execute("SELECT pg_stat_force_next_flush()")
        switches = {kind: context.enabled(kind) for kind in (*SCANS, *JOINS)}
        if isinstance(turn.outcome, Result) and not turn.waits and context.scans_used:
            self.left_alone = plans.other_choices(text, client, self.inspector, context)
        if used := {kind for kind, _, _ in context.scans_used} or _scans_to_come(text, context):
            used |= {INDEX} if INDEX_ONLY in used else set()
            if used == {BITMAP}:  # a bitmap of a whole index is only made of an index-only path
                used |= {INDEX_ONLY}
            switches |= {kind: kind in used for kind in SCANS}
        if context.joins_used:
            switches |= {kind: kind in context.joins_used for kind in JOINS}
        # From 18, CLUSTER's choice between the index and a sort goes by cost alone.
        clustering = context.changed_catalog and used == {INDEX}
        settings = [f"enable_{kind} = {on}" for kind, on in switches.items()]
        settings += [f"seq_page_cost = {'1e6' if clustering else 'DEFAULT'}"]
        settings += ["deadlock_timeout = 1", "client_min_messages = log"]
        settings += ["max_parallel_workers_per_gather = 0"]
        settings += ["timezone = UTC", "datestyle = ISO, MDY"]  # or PGTZ would win
        client.pgconn.exec_("; ".join(f"SET {each}" for each in settings).encode())


def _scans_to_come(text: str, context: Context) -> set[str]:
    """Those of a statement that is waiting for a table, and so has yet to be planned."""
    versions = filter(None, context.server.definitions.values())
    if not context.session.party.waiting or not all(context.sees(v.made_by) for v in versions):
        return set()  # a view that another session is changing may not fit its table
    node = parse(text)
    if isinstance(node, tree.Explain | tree.CreateTable):
        node = node.statement if isinstance(node, tree.Explain) else node.query
    rehearsal = copy(context)
    rehearsal.scans_used, rehearsal.subplans = set(), []
    vars(rehearsal)["lock"] = lambda table, mode: None
    if isinstance(node, tree.Plannable):
        with suppress(PgError):
            modify.plan(node, new_scope(rehearsal)).step.effort()
    may_check_keys = any(table.constraints for table in context.tables())
    return {kind for kind, _, _ in rehearsal.scans_used} or ({INDEX} if may_check_keys else set())


def _is_ours_alone(outcome: Result | PgError) -> bool:
    """An error that PostgreSQL would not come to by itself."""
    return isinstance(outcome, PgError) and (
        isinstance(outcome, NotModelled | PastLimit) or outcome.sqlstate in NEVER_SENT
    )


def _may_cancel(text: str) -> bool:
    """On a real server that could hit a stranger."""
    with suppress(PgError):
        return any(token.value == "pg_cancel_backend" for token in tokenize(text))
    return False


def _text_to_send(text: str, outcome: Result | PgError, context: Context) -> str | None:
    if not _is_ours_alone(outcome) and _may_cancel(text):
        return None
    if isinstance(outcome, PgError):
        return None if _is_ours_alone(outcome) else text
    if outcome.tag == "CREATE EXTENSION":  # done already
        return None
    if context.only_in_pgsim or context.xids_consumed:
        return None
    if context.implied_tables is not None:  # a bare VACUUM would take in the shared catalogs
        return (
            f"{text} {', '.join(map(quote, context.implied_tables))}"
            if context.implied_tables
            else None
        )
    return text


def _without_wal(answer: Answer) -> Answer:
    return answer._replace(rows=[row for row in answer.rows if not str(row[0]).startswith("WAL")])


def _our_answer(outcome: Result | PgError) -> Answer:
    if isinstance(outcome, PgError):
        return Answer(f"ERROR {outcome.sqlstate}", [], [], outcome.message)
    if outcome.waiting:
        return WAITING
    return _answer(
        outcome.tag,
        outcome.columns,
        [list(row) for row in outcome.text_rows(null=None)],
        [kind is OID for kind in outcome.column_types],
    )


def _their_answer(result: PGresult) -> Answer:
    if state := result.error_field(SQLSTATE):
        return Answer(
            f"ERROR {state.decode()}", [], [], (result.error_field(MESSAGE) or b"").decode()
        )
    places = range(result.nfields)
    rows = [
        [
            None if (value := result.get_value(row, place)) is None else value.decode()
            for place in places
        ]
        for row in range(result.ntuples)
    ]
    oids = [result.ftype(place) == TYPE_OIDS[OID] for place in places]
    columns = [(result.fname(place) or b"").decode() for place in places]
    return _answer((result.command_status or b"accepted").decode(), columns, rows, oids)


def _answer(
    status: str, columns: list[str], rows: list[list[str | None]], oids: list[bool]
) -> Answer:
    if status == "EXPLAIN":  # costs and times are PostgreSQL's alone
        rows = [[fact[0]] for [line] in rows if (fact := PLAN_FACTS.search(line or ""))]
    elif status.startswith(("SELECT", "FETCH")):
        for row in rows:
            for place, (name, is_oid) in enumerate(zip(columns, oids, strict=True)):
                if name in UNCOMPARED_COLUMNS:
                    row[place] = ""
                elif is_oid and int(row[place] or 0) >= FIRST_OID:  # it numbers many more things
                    row[place] = "an oid"
                elif "pg_toast_" in (text := row[place] or ""):
                    row[place] = re.sub("pg_toast_[0-9]+", "pg_toast_ and an oid", text)
    return Answer(status, columns, rows)
