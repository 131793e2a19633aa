"""pgbench, PostgreSQL's benchmark: a toy bank, driven straight through the engine.

One TPC-B transaction moves a random amount through three rows and notes that it did:

    UPDATE accounts;  SELECT the account;  UPDATE tellers;  UPDATE branches;  INSERT history

Clients take turns at random, and an UPDATE takes two turns: one to find its row, and one to
change it. In between the client has the page pinned, as a real one does. If the row is
locked it waits just as a student's UPDATE would, keeps the pin, and has no turn until it is woken.
"""

import gc
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from datetime import datetime
from functools import partial
from math import floor
from random import Random
from typing import Literal

from pgsim.engine.btree.keys import equal_to
from pgsim.engine.format.columns import CHAR, INT4, TIMESTAMP, Column, Row
from pgsim.engine.format.tuples import XMAX_INVALID, HeapTuple
from pgsim.engine.locks.modes import Lock, Strength
from pgsim.engine.mvcc.session import Session
from pgsim.engine.scans import IndexScan
from pgsim.engine.server import Server
from pgsim.engine.setup import Setup
from pgsim.engine.table import Table
from pgsim.engine.upkeep.vacuum import Vacuum
from pgsim.engine.write import modify
from pgsim.engine.write.row_locks import RowLocker

ACCOUNTS_PER_BRANCH = 100_000
TELLERS_PER_BRANCH = 10
BLANKS = " " * 84
# Nobody reads history, and its rows are all of one size. Sharing their values saves 0.7 GB.
HISTORY_ROW = (1, 1, 1, 0, datetime(2007, 1, 1), None)
LEFT_OF_A_SPLIT_IN_2002 = 67  # per cent: the last leaf was cut in the ratio of two to one
WRITING = Lock.ROW_EXCLUSIVE

Step = Literal[
    "update account", "select account", "update teller", "update branch", "insert history", "idle"
]
TPCB: tuple[Step, ...] = (
    "update account", "select account", "update teller", "update branch", "insert history",
)  # fmt: skip


@contextmanager
def no_cycle_collection() -> Iterator[None]:
    """Python's collector would spend a third of a run walking tuples that are all in use."""
    was_enabled = gc.isenabled()
    gc.disable()
    try:
        yield
    finally:
        if was_enabled:
            gc.enable()
            gc.collect(0)


def _integers(*names: str) -> list[Column]:
    return [Column(name, INT4) for name in names]


ACCOUNTS = [*_integers("aid", "bid", "abalance"), Column("filler", CHAR, 84)]
TELLERS = [*_integers("tid", "bid", "tbalance"), Column("filler", CHAR, 84)]
BRANCHES = [*_integers("bid", "bbalance"), Column("filler", CHAR, 88)]
HISTORY = [
    *_integers("tid", "bid", "aid", "delta"),
    Column("mtime", TIMESTAMP),
    Column("filler", CHAR, 22),
]


def account_row(aid: int) -> Row:
    return (aid, (aid - 1) // ACCOUNTS_PER_BRANCH + 1, 0, BLANKS)


class Bank:
    """The four tables as `pgbench -i` leaves them: loaded, indexed and vacuumed.

    That of 2002 declared its `keys_first`, so that each index grew with its table's load.
    """

    def __init__(
        self,
        settings: Setup,
        accounts: int,
        branches: int,
        fillfactor: int = 100,
        *,
        keys_first: bool = False,
    ) -> None:
        self.server = Server(settings)
        self.keys_first = keys_first
        self.statements = self.turns = 0
        self.turns_lost = 0  # by clients that were waiting for a lock while another had its turn
        self.scanned: list[Table] = []  # those in which a row is found by reading them all
        tellers = branches * TELLERS_PER_BRANCH
        self.branches = self._load(
            "branches", BRANCHES, ((bid, 0, None) for bid in range(1, branches + 1))
        )
        self.tellers = self._load(
            "tellers",
            TELLERS,
            ((n + 1, n // TELLERS_PER_BRANCH + 1, 0, None) for n in range(tellers)),
        )
        self.accounts = self._load(
            "accounts", ACCOUNTS, map(account_row, range(1, accounts + 1)), fillfactor
        )
        loader = self.server.session()
        self.history = self.server.create_table("history", HISTORY, loader)
        loader.commit()
        self.server.pool.checkpoint()
        self._row_counts = (accounts, tellers, branches)

    def _load(
        self, name: str, columns: Sequence[Column], rows: Iterator[Row], fillfactor: int = 100
    ) -> Table:
        session = self.server.session()
        table = self.server.create_table(name, columns, session, fillfactor=fillfactor)
        add_key = partial(
            self.server.create_index, f"{name}_pkey", table, [0], session, unique=True
        )
        if self.keys_first:
            add_key(fillfactor=LEFT_OF_A_SPLIT_IN_2002)
        for row in rows:
            modify.insert(table, row, session)
        session.commit()
        if not self.keys_first:
            add_key()
        session.commit()
        Vacuum(table, session).run()
        session.commit()
        return table

    def save_memory(self) -> None:
        """Python makes an object of every number over 256. Millions of tuples can share a few."""
        shared: dict[int, int] = {}
        for page in (*self.accounts.pages, *self.history.pages):
            for version in page.tuples():
                version.infomask = shared.setdefault(version.infomask, version.infomask)

    def idle(self, transactions: int) -> None:
        """Let autovacuum finish what it has begun, and all that it begins in that much time."""
        autovacuum = self.server.autovacuum
        for left in (0, transactions):
            while left > 0 or autovacuum.workers or autovacuum.queue:
                autovacuum.tick()
                left -= 1

    def sizes(self) -> dict[str, int]:
        """Pages in each table and index."""
        return {fork.name: len(fork.pages) for fork in self.server.forks() if fork.kind == "main"}

    def run(
        self, script: Sequence[Step], transactions: int, clients: int, seed: int
    ) -> Iterator[int]:
        """Run the benchmark, giving the number of transactions done after each commit."""
        # Only `random()` is promised to give the same numbers in every version of Python.
        turns, keys = Random(seed).random, Random(seed + 1).random
        sessions = [self.server.session(f"client {number + 1}") for number in range(clients)]

        work = {each.party: self._client(each, script, keys) for each in sessions[:transactions]}
        awake, woken = list(work.values()), self.server.lock_manager.woken
        done, count = 0, len(awake)
        while count:
            while woken:
                awake.append(work[woken.popleft()])
            turn = 0
            self.turns += 1
            if count > 1:
                turn = floor(turns() * len(awake))
                self.turns_lost += count - len(awake)
            committed = next(awake[turn])
            if committed is None:
                del awake[turn]
            elif committed:
                done += 1
                if done + count > transactions:  # the others have begun all that are left
                    del awake[turn]
                    count -= 1
                yield done

    def _client(
        self, session: Session, script: Sequence[Step], random: Callable[[], float]
    ) -> Iterator[bool | None]:
        """Yields False when a turn is over, True when it has committed, and None to wait."""
        accounts, tellers, branches = self._row_counts
        while True:
            aid = floor(random() * accounts) + 1
            tid = floor(random() * tellers) + 1
            bid = floor(random() * branches) + 1
            delta = floor(random() * 10_001) - 5000
            session.writing_xid()
            for step in script:
                match step:
                    case "update account":
                        yield from self._add(session, self.accounts, aid, 2, delta)
                    case "insert history":
                        modify.insert(self.history, HISTORY_ROW, session)
                    case "select account":
                        self._find(session, self.accounts, aid)
                    case "update teller":
                        yield from self._add(session, self.tellers, tid, 2, delta)
                    case "update branch":
                        yield from self._add(session, self.branches, bid, 1, delta)
                if step != "idle":
                    session.end_statement(wrote=step != "select account")
                    self.statements += 1
                yield False
            session.commit()
            yield True

    def _add(
        self, session: Session, table: Table, key: int, column: int, delta: int
    ) -> Iterator[bool | None]:
        """UPDATE table SET column = column + delta WHERE its key = key"""
        # No client asks for a lock that conflicts, but VACUUM must see that the table is in use.
        session.party.held[table] = {WRITING}
        version, rest = self._find(session, table, key)
        yield False
        if not version.infomask & XMAX_INVALID:
            newest = yield from RowLocker(table, session).claim(version, Strength.NO_KEY_UPDATE)
            assert newest is not None  # no client deletes a row, or changes its key
            version = newest
        values = list(version.values)
        values[column] += delta
        modify.update(table, version, tuple(values), (column,), session)
        for _ in rest:  # the scan reads on to the end of the key, and kills what it can
            pass

    def _find(
        self, session: Session, table: Table, key: int
    ) -> tuple[HeapTuple, Iterator[HeapTuple]]:
        session.start_statement()
        if table in self.scanned:
            versions: Iterator[HeapTuple] = (
                each for each in table.seq_scan(session) if each.values[0] == key
            )
        else:
            versions = iter(IndexScan(table.indexes[0], equal_to(key), session))
        return next(versions), versions
