"""One running database: its tables, its sessions, and what they share."""

from collections.abc import Sequence
from functools import partial
from typing import Any

from pgsim.engine import relcache
from pgsim.engine.btree.index import DEFAULT_FILLFACTOR, Index
from pgsim.engine.btree.shape import Shape
from pgsim.engine.errors import PgError
from pgsim.engine.format.columns import Column
from pgsim.engine.format.page import Fork
from pgsim.engine.locks.modes import Lock
from pgsim.engine.locks.queues import LockManager
from pgsim.engine.locks.waits import MustWait
from pgsim.engine.mvcc.savepoints import wait_for
from pgsim.engine.mvcc.session import Background, Session
from pgsim.engine.mvcc.transactions import Transactions
from pgsim.engine.pool.buffers import BufferPool
from pgsim.engine.pool.local import LocalBuffers
from pgsim.engine.pool.wal import Wal
from pgsim.engine.replacement import Clock
from pgsim.engine.rings import RingPolicy
from pgsim.engine.setup import Setup
from pgsim.engine.sync_scans import ScanPolicy
from pgsim.engine.table import Table, ToastTable
from pgsim.engine.trace import Trace
from pgsim.engine.upkeep.autovacuum import Autovacuum
from pgsim.engine.upkeep.index_build import build, log_whole
from pgsim.engine.upkeep.wraparound import Wraparound
from pgsim.engine.write.chunks import needs_toast_table

RECORDS_REMEMBERED = 2000


class Server:
    def __init__(self, settings: Setup | None = None, *, tracing: bool = False) -> None:
        self.settings = settings = settings or Setup()
        self.trace = Trace() if tracing else None
        self.wal = Wal(settings, RECORDS_REMEMBERED * tracing)
        self.pool = BufferPool(settings, self.wal, self.trace, settings.replacement_policy or Clock)
        self.ring_policy = (settings.ring_policy or RingPolicy)(self.pool)
        self.scan_policy = (settings.scan_policy or ScanPolicy)(self.pool)
        self.transactions = Transactions()
        self.lock_manager = LockManager(self.trace)
        self.tables: dict[str, Table] = {}  # by name, unless two have one: see `register`
        self.definitions: dict[tuple[str, str], Any] = {}  # sql/'s views, sequences and functions
        self.columns_before: dict[Table, list[tuple[int, Sequence[Column]]]] = {}  # by which XID
        self.local_buffers: dict[Session, LocalBuffers] = {}
        self.dropping: dict[str, Table] = {}  # by name: tables and indexes whose DROP may roll back
        self.catalog_changes = 0  # statements that may have made one, and so outdate any plan
        self.sessions: dict[str, Session] = {}  # autovacuum's is not one: it holds no horizon back
        self.autovacuum = Autovacuum(
            lambda: self.with_toast().values(), partial(self._connect, "autovacuum")
        )
        self.wraparound = Wraparound(self.tables.values, self.autovacuum)

    def session(self, name: str = "main") -> Session:
        if name not in self.sessions:
            self.sessions[name] = self._connect(name, self.autovacuum)
            self.lock_manager.parties.append(self.sessions[name].party)
        return self.sessions[name]

    def _connect(self, name: str, autovacuum: Background) -> Session:
        shared = self.pool, self.transactions, self.lock_manager, self.sessions
        return Session(name, *shared, self.ring_policy, self.scan_policy, autovacuum)

    def change_rings(self, policy: RingPolicy) -> None:
        self.ring_policy = policy
        for session in (*self.sessions.values(), self.autovacuum.session):
            session.ring_policy = policy

    def restart(self) -> None:
        """A clean shutdown and a start: the pages survive, and nothing that was only in memory."""
        for session in self.sessions.values():
            session.rollback()
        self.sessions.clear()
        self.local_buffers.clear()
        for table in [each for each in self.tables.values() if each.local]:
            self.unregister(table)
        self.lock_manager.parties.clear()
        self.lock_manager.woken.clear()
        for table in self.with_toast().values():
            self.autovacuum.cancel(table)
            table.target_blocks.clear()
        self.pool.restart()
        self.scan_policy.positions.clear()

    def horizon(self) -> int:
        return self.autovacuum.session.true_horizon()

    def table_of(self, index: Index) -> Table:
        """An index knows only its heap."""
        assert isinstance(index.table, Table)
        return index.table

    def with_toast(self) -> dict[str, Table]:
        """The tables, and then those of their TOAST tables that have any pages."""
        used = [each.toast for each in self.tables.values() if each.toast and each.toast.pages]
        return self.tables | {each.name: each for each in used if each.name not in self.tables}

    def indexes(self) -> dict[str, Index]:
        return {index.name: index for table in self.tables.values() for index in table.indexes}

    def forks(self) -> list[Fork[Any]]:
        return [fork for table in self.tables.values() for fork in table.forks()]

    def is_open_to(self, table: Table, session: Session) -> bool:
        return table.local is None or table.local is self.local_buffers.get(session)

    def register(self, table: Table) -> None:
        """Each session's temporary tables have names of their own."""
        names = (table.name + "'" * primes for primes in range(len(self.tables) + 1))
        self.tables[next(name for name in names if name not in self.tables)] = table

    def unregister(self, table: Table) -> None:
        del self.tables[next(name for name, each in self.tables.items() if each is table)]
        for name, each in list(self.tables.items()):
            if name != each.name and each.name not in self.tables:
                self.register(self.tables.pop(name))

    def create_table(
        self,
        name: str,
        columns: Sequence[Column],
        session: Session,
        *,
        fillfactor: int = 100,
        persistence: str = "permanent",
    ) -> Table:
        local = None
        if persistence == "temporary":
            local = self.local_buffers.setdefault(session, LocalBuffers(self.pool, Clock))
        self.check_name(name, local, session)
        check_fillfactor(fillfactor)
        xmin = self.transactions.snapshot().xmin
        table = Table(name, columns, self.settings, fillfactor, xmin, self.settings.for_tables())
        table.logged, table.local = persistence == "permanent", local
        table.created_by = table.file_made_by = session.writing_xid()
        self._number(table)
        self.provide_toast(table, session)
        session.lock(table, Lock.ACCESS_EXCLUSIVE)
        self.register(table)

        def undo() -> None:
            self.unregister(table)
            self.discard(table.forks())

        session.on_rollback.append(undo)
        return table

    def provide_toast(self, table: Table, session: Session) -> None:
        if not table.toast and needs_toast_table(table):
            table.toast = toast = ToastTable(table)
            toast.pg_class = toast.pg_class._replace(relfrozenxid=self.transactions.snapshot().xmin)
            self._number(toast)
            self._number(toast.index)
            session.on_rollback.append(partial(setattr, table, "toast", None))
            table.keep_forks_alike()
            log_whole(toast.index, session)
        table.keep_forks_alike()

    def _number(self, relation: Table | Index) -> None:
        relation.oid = relation.filenode = next(self.transactions.oids)
        for metapage in relation.pages:
            metapage.filenode = relation.filenode

    def create_index(
        self,
        name: str,
        table: Table,
        on: Shape | Sequence[int],
        session: Session,
        *,
        unique: bool = False,
        fillfactor: int = DEFAULT_FILLFACTOR,
        deduplicate_items: bool = True,
        concurrently: bool = False,
    ) -> Index:
        """`concurrently`, it is only named: see `upkeep/concurrently.py` for the rest."""
        self.check_name(name, table.local, session)
        check_fillfactor(fillfactor)
        session.lock(table, Lock.SHARE_UPDATE_EXCLUSIVE if concurrently else Lock.SHARE)
        self.autovacuum.cancel(table)
        shape = on if isinstance(on, Shape) else Shape.on(table.columns, on)
        index = Index(name, table, shape, unique, fillfactor, deduplicate_items)
        index.created_by = session.writing_xid()
        self._number(index)
        table.indexes.append(index)
        relcache.invalidate(table, session)

        def undo() -> None:
            table.indexes.remove(index)
            self.discard([index, index.free_pages])

        session.on_rollback.append(undo)
        if concurrently:
            index.ready = index.valid = False
            index.pages.clear()
            # This stands until a VACUUM finds that no index is ready.
            table.pg_class = table.pg_class._replace(relhasindex=True)
        else:
            build(table, index, session)
        return index

    def drop_table(self, table: Table, session: Session) -> None:
        for index in list(table.indexes):
            self.drop_index(index, session)
        self._drop(table.name, table, table.forks(), session)
        self.unregister(table)
        session.on_rollback.append(partial(self.register, table))

    def drop_index(self, index: Index, session: Session) -> None:
        table = self.table_of(index)
        self._drop(index.name, table, [index, index.free_pages], session)
        position = table.indexes.index(index)
        del table.indexes[position]
        relcache.invalidate(table, session)
        session.on_rollback.append(lambda: table.indexes.insert(position, index))

    def _drop(self, name: str, table: Table, forks: Sequence[Fork[Any]], session: Session) -> None:
        session.writing_xid()
        session.lock(table, Lock.ACCESS_EXCLUSIVE)
        self.autovacuum.cancel(table)
        self.hold_name(name, table, session)
        session.on_commit.append(lambda: self.discard(forks))

    def hold_name(self, name: str, table: Table, session: Session) -> None:
        """One that is being given up. Whoever asks for it waits for the table, to see if it is."""

        def forget() -> None:
            self.dropping.pop(name, None)

        if not table.local:
            self.dropping[name] = table
            session.on_rollback.append(forget)
            session.on_commit.append(forget)

    def discard(self, forks: Sequence[Fork[Any]]) -> None:
        """Drop these files' pages from the buffer pool."""
        for fork in forks:
            self.pool.discard(fork.pages)

    def check_name(self, name: str, local: LocalBuffers | None, session: Session) -> None:
        """That it is free: in a session's temporary schema, or else in the one that all share."""
        if name in self.dropping and not local:
            session.lock(self.dropping[name], Lock.ACCESS_SHARE)
        for taken in self._relations():
            if taken.name == name and taken.local is local:
                if taken.created_by not in session.xids:
                    self._wait_for_name(taken, session)
                raise PgError("42P07", f'relation "{name}" already exists')

    def _relations(self) -> list[Table | Index]:
        tables = self.tables.values()
        return [*tables, *(index for table in tables for index in table.indexes)]

    def _wait_for_name(self, taken: Table | Index, session: Session) -> None:
        """To PostgreSQL a name is a key like any other, in a unique index of its catalog."""

        def fail_if_it_stands() -> None:
            if taken in self._relations():
                index = "pg_type_typname" if isinstance(taken, Table) else "pg_class_relname"
                message = f'duplicate key value violates unique constraint "{index}_nsp_index"'
                raise PgError(
                    "23505", message, detail=f'Another session made "{taken.name}" first.'
                )

        try:
            if taken.created_by in self.transactions.running:
                session.writing_xid()
                wait_for(taken.created_by, f"the name {taken.name}", session)
        except MustWait as stopped:
            stopped.rest = fail_if_it_stands
            raise


def check_fillfactor(fillfactor: int) -> None:
    if not 10 <= fillfactor <= 100:
        raise PgError(
            "22023",
            f'value {fillfactor} out of bounds for option "fillfactor"',
            detail='Valid values are between "10" and "100".',
        )
