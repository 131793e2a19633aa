"""What a running statement can reach: its session, its settings, and relations by name."""

import re
from collections import deque
from collections.abc import Iterator
from contextlib import contextmanager
from datetime import UTC, datetime, timedelta
from random import Random
from typing import Any, NamedTuple

from pgsim.engine.btree.index import Index
from pgsim.engine.errors import NotModelled, PgError
from pgsim.engine.format.tuples import HeapTuple
from pgsim.engine.locks.modes import Lock
from pgsim.engine.mvcc.session import Session
from pgsim.engine.mvcc.transactions import FIRST_XID
from pgsim.engine.server import Server
from pgsim.engine.table import Table, ToastTable
from pgsim.sql import drafts
from pgsim.sql.definitions import Sequence, Version, View
from pgsim.sql.limits import Memory, check_pairs
from pgsim.sql.syntax.reader import BadSyntax, Public, Reader

CLOCK_START = datetime(2025, 1, 1, tzinfo=UTC)
TOAST_HINT = "The numbers are not the same on every server. In pgsim, that of t is also pg_toast_t."
FIRST_PID = 7001  # there are no processes, and this cannot be mistaken for an XID


def time_at(xid: int) -> datetime:
    return CLOCK_START + timedelta(0, xid - FIRST_XID)


class Change(NamedTuple):
    table: Table
    old: HeapTuple | None
    new: HeapTuple | None


class Cancelled(PgError):
    def __init__(self) -> None:
        super().__init__("57014", "canceling statement due to user request")


class NoSuchOid(PgError):
    def __init__(self, oid: int) -> None:
        super().__init__("XX000", f"could not open relation with OID {oid}")


class Context:
    def __init__(self, server: Server, session: Session, peers: "dict[str, Context]") -> None:
        self.session = session
        self.server = server
        self.peers = peers  # by name, this one included
        self.pid = FIRST_PID + len(peers)
        peers[session.name] = self
        self.settings: dict[str, Any] = {}  # those that SET has changed
        self.last_values: dict[Sequence, int] = {}  # for currval
        self.cursors: dict[str, Any] = {}
        self.on_commit: dict[Table, str] = {}  # "drop" or "delete rows"
        self.random = Random(session.name)
        self.minds_sizes = False  # in choosing a scan: see `query/access.py`
        self.in_block = False  # after BEGIN
        self.queried = False  # and after that, a statement that takes a snapshot
        self.failed = False  # and after an error, until a rollback
        self.command_used = False
        self.commands_within = 0  # that the statement's functions have used
        self.interrupted = self.cancelled = self.active = False
        self.start_statement("")

    def start_statement(self, text: str) -> None:
        self.text = text
        self.notices: list[str] = []
        self.locks_rows = False  # it has a FOR UPDATE, or the like
        self.writes = False  # it has an INSERT, UPDATE or DELETE
        self.rows_written = 0
        self.to_enforce: deque[Change] = deque()  # foreign keys are checked at its end
        self.brief_locks: list[Table] = []
        self.memory = Memory(self.server)
        self.pairs_tried = self.volatile_calls = self.relations_read = self.xids_consumed = 0
        self.subplans: list[tuple[str, Any]] = []  # for EXPLAIN
        self.measuring = False  # under EXPLAIN ANALYZE
        # What a comparison with PostgreSQL needs to know.
        self.scans_used: set[tuple[str, str, str]] = set()  # each one's kind, table and index
        self.joins_used: set[str] = set()
        self.order_is_arbitrary = False
        self.changed_catalog = False
        self.only_in_pgsim = False  # so it is not to be sent
        self.implied_tables: list[str] | None = None  # of a VACUUM or ANALYZE that names none
        self.unrepeatable: set[str] = set()
        if not self.in_block:
            self.xid_at_start, self.lsn_at_start = (
                self.server.transactions.next_xid,
                self.server.wal.lsn,
            )

    @property
    def now(self) -> datetime:
        """There is no clock, so a second passes for each transaction id."""
        return time_at(self.xid_at_start)

    def enabled(self, kind: str) -> bool:
        """Is that kind of scan or join switched on?"""
        return bool(self.settings.get(f"enable_{kind}", True))

    def count_pairs(self, count: int) -> None:
        self.pairs_tried += count
        check_pairs(self.pairs_tried)

    @contextmanager
    def one_pass(self) -> Iterator[None]:
        """For a plan that is run again and again. A scan that it leaves unfinished is closed."""
        scans = self.session.scans
        open_before = len(scans)
        yield
        while len(scans) > open_before:
            scans.pop().close()

    @contextmanager
    def latest_snapshot(self) -> Iterator[None]:
        """For a constraint, which must see all that has committed. The older xmin still holds."""
        session = self.session
        older, session.snapshot = session.snapshot, session.transactions.snapshot()
        assert older is not None
        session.recent_xmin, session.snapshot.xmin = session.snapshot.xmin, older.xmin
        try:
            yield
        finally:
            session.snapshot = older

    def next_command(self) -> None:
        """Let what has been written so far be seen."""
        self.session.command_id += self.command_used + self.commands_within
        self.command_used, self.commands_within = False, 0

    def release_brief_locks(self) -> None:
        while self.brief_locks:
            self.server.lock_manager.release(self.session.party, self.brief_locks.pop())

    def cancel(self) -> None:
        """Whatever it is running fails, when it next has a turn."""
        self.cancelled = self.active
        if self.session.party.waiting:
            self.server.lock_manager.woken.append(self.session.party)
            self.server.lock_manager.stop_waiting(self.session.party)

    def interrupt(self, *_signal: object) -> None:
        self.interrupted = True

    def safe_point(self) -> None:
        """Between two rows no page is half changed, so this is where an interrupt is heard."""
        if self.interrupted or self.cancelled:
            raise Cancelled

    def notice(self, message: str, level: str = "NOTICE") -> None:
        self.notices.append(f"{level}:  {message}")

    def tables(self) -> list[Table]:
        """Its own temporary ones come last, and so hide any others of the same name."""
        server = self.server
        tables = [t for t in server.tables.values() if self.sees(t.created_by)]
        open_to_us = [table for table in tables if server.is_open_to(table, self.session)]
        return sorted(open_to_us, key=lambda table: table.local is not None)

    def indexes(self, table: Table) -> list[Index]:
        return [index for index in table.indexes if self.sees(index.created_by)]

    def sees(self, xid: int) -> bool:
        """A change to the catalog shows to others once it commits, whatever their snapshots."""
        return xid in self.session.xids or xid not in self.server.transactions.running

    def relations(self) -> list[Table | Index]:
        found: list[Table | Index] = []
        for table in self.tables():
            found += [table, *self.indexes(table)]
            found += [table.toast, table.toast.index] if table.toast else []
        return found

    def find(self, name: str, mode: Lock = Lock.ACCESS_SHARE) -> Table | Index | None:
        if numbered := re.fullmatch(r"pg_toast_([0-9]+)(_index)?", name):
            owners = (table for table in self.tables() if str(table.oid) == numbered[1])
            if toast := next((table.toast for table in owners), None):
                return toast.index if numbered[2] else toast
        named = [each for each in self.relations() if each.name == name]
        if isinstance(name, Public):
            named = [each for each in named if not each.local]
        if name in self.server.dropping and not (named and named[-1].local):
            self.lock(self.server.dropping[name], mode)  # whether it exists is not yet known
        return named[-1] if named else None

    def relation(self, name: str, mode: Lock = Lock.ACCESS_SHARE) -> Table | Index:
        if relation := self.find(name, mode):
            return relation
        if other := self.defined("relation", name):
            raise NotModelled(f'this use of the {type(other).__name__.lower()} "{name}"')
        if name.startswith("pg_toast_"):
            raise PgError("42P01", f'relation "{name}" does not exist', hint=TOAST_HINT)
        if name.startswith("pg_"):
            raise NotModelled(f'the catalog "{name}"')
        raise PgError("42P01", f'relation "{name}" does not exist')

    def defined(self, kind: str, name: str) -> Any:
        """A relation that has no pages, or else the functions of that name."""
        version: Version | None = self.server.definitions.get((kind, name))
        while version and not self.sees(version.made_by):
            version = version.previous
        return version and version.value

    def all_defined(self, kind: str) -> list[Any]:
        found = (self.defined(*key) for key in self.server.definitions if key[0] == kind)
        return list(filter(None, found))

    def define(self, kind: str, name: str, value: Any) -> None:
        """None drops it."""
        definitions, session = self.server.definitions, self.session
        before: Version | None = definitions.get((kind, name))
        if before and not self.sees(before.made_by):
            raise NotModelled(f'changing "{name}" before another session commits its own change')
        definitions[kind, name] = Version(value, session.writing_xid(), before)
        session.on_rollback.append(lambda: definitions.update({(kind, name): before}))

    def table(self, name: str, mode: Lock) -> Table:
        table = self.relation(name, mode)
        if isinstance(table, Index):
            raise PgError("42809", f'"{name}" is an index')
        if isinstance(table, ToastTable) and mode not in (
            Lock.ACCESS_SHARE,
            Lock.SHARE_UPDATE_EXCLUSIVE,
        ):
            raise NotModelled(f'changing or locking the TOAST table "{name}"')
        self.lock(table, mode)
        if not self.sees(table.altered_by):
            raise NotModelled(f'using "{name}" before another session commits its ALTER TABLE')
        return table

    def lock(self, table: Table, mode: Lock) -> None:
        if mode is Lock.ACCESS_EXCLUSIVE and mode not in self.session.party.held.get(table, ()):
            self.session.writing_xid()  # that lock is logged for standbys
        self.session.lock(table, mode)
        drafts.locked(table, mode)
        if mode >= Lock.SHARE_UPDATE_EXCLUSIVE:
            self.server.autovacuum.cancel(table)
            # PostgreSQL takes a snapshot to look at the catalog, so the session's own xmin moves.
            self.session.recent_xmin = self.server.transactions.oldest_running()

    def lock_briefly(self, table: Table) -> None:
        """As a function does that only looks at a table."""
        if table not in self.session.party.held:
            self.brief_locks.append(table)
        self.session.lock(table, Lock.ACCESS_SHARE)

    def object_named(self, given: str | int) -> Table | Index | View | Sequence:
        """What a function's argument names, as in pg_relation_size('t'), or its oid."""
        if isinstance(given, int) or (given.isascii() and given.isdigit()):
            for each in (*self.relations(), *self.all_defined("relation")):
                if each.oid == int(given):
                    return each
            raise NoSuchOid(int(given))
        try:
            reader = Reader(given)
            name = reader.relation()
            reader.constant("end")
        except BadSyntax:
            name = given.lower()  # in a string, a reserved word needs no quotes
        return self.find(name) or self.defined("relation", name) or self.relation(name)

    def named_by(self, given: str | int) -> Table | Index:
        if isinstance(found := self.object_named(given), Table | Index):
            return found
        return self.relation(found.name)
