"""One connection: its transaction, its snapshot, and the pins and locks that it holds.

    session.start_statement()                 # takes a snapshot
    page = session.read_and_pin(table, 0)     # through the buffer pool
    ...                                       # the first write takes an XID
    session.end_statement()                   # releases the pins, and perhaps the snapshot
    session.commit()                          # flushes the log, and releases the locks

Concurrency is sessions taking turns. Left out: SERIALIZABLE.
"""

from collections import defaultdict
from collections.abc import Callable, Mapping
from typing import Any, Protocol

from pgsim.engine.format.page import Fork, Page, PageType
from pgsim.engine.format.tuples import NO_XID, MultiXact
from pgsim.engine.locks.modes import Lock
from pgsim.engine.locks.queues import LockManager
from pgsim.engine.locks.waits import Party
from pgsim.engine.mvcc.transactions import Snapshot, Transactions
from pgsim.engine.pool.buffers import BufferPool
from pgsim.engine.rings import Ring, RingPolicy
from pgsim.engine.stats import RowChanges, TableStats
from pgsim.engine.sync_scans import ScanPolicy


class Closable(Protocol):
    def close(self) -> None: ...


class Background(Protocol):
    """Work that goes on between transactions: autovacuum."""

    def tick(self) -> None: ...

    def cancel(self, table: Fork[Any]) -> None: ...


class Session:
    def __init__(
        self,
        name: str,
        pool: BufferPool,
        transactions: Transactions,
        lock_manager: LockManager,
        peers: Mapping[str, "Session"],
        ring_policy: RingPolicy,
        scan_policy: ScanPolicy,
        autovacuum: Background,
    ) -> None:
        self.name = name
        self.pool, self.settings, self.trace = pool, pool.settings, pool.trace
        self.transactions, self.lock_manager = transactions, lock_manager
        self.peers = peers  # every open session, by name
        self.ring_policy, self.scan_policy = ring_policy, scan_policy
        self.autovacuum = autovacuum
        self.synchronize_seqscans = self.settings.synchronize_seqscans
        self.synchronous_commit = self.settings.synchronous_commit

        # The transaction.
        self.xid = NO_XID  # the one that it writes with now
        self.xids: set[int] = set()  # all that are its own: after a savepoint there are several
        self.repeatable_read = False
        self.snapshot: Snapshot | None = None
        self.kept_snapshot: Snapshot | None = None  # an older one, that a cursor still uses
        self.command_id = 0  # counts its statements that write
        self.row_changes: dict[TableStats, RowChanges] = defaultdict(RowChanges)
        self.changes_catalog = False  # the catalog has no log here, so such a commit always waits
        self.on_rollback: list[Callable[[], None]] = []  # the catalog has no row versions
        self.on_commit: list[Callable[[], None]] = []
        self.on_finish: list[Callable[[], None]] = []

        # The statement.
        self.pinned: list[Page] = []
        self.scans: list[Closable] = []
        self.after_statement: list[Callable[[], object]] = []

        # The horizon as this session last saw it: see `dead_to_everyone`.
        self.horizon = NO_XID
        self.recent_xmin = NO_XID  # of its latest snapshot
        self._recent_xmin_at_refresh = NO_XID

        # Kept here for mechanisms outside the core.
        self.party = Party(name, self.xids)  # locks/: what it holds, and what it waits for
        self.savepoints: list[Any] = []  # savepoints.py
        self.combo_ids: dict[tuple[int, int], int] = {}  # command_ids.py
        self.combo_pairs: list[tuple[int, int]] = []
        self.multixacts: dict[object, MultiXact] = {}  # claims.py: those it has met, by members
        self.first_multixact = 0  # it can be a member of none before this
        self.speculative_insertions = 0  # write/upsert.py

    # Statements and transactions

    def start_statement(self) -> None:
        """READ COMMITTED takes a snapshot for each statement, REPEATABLE READ only the first."""
        if self.snapshot is None:
            self.snapshot = self.transactions.snapshot()
            self.recent_xmin = self.snapshot.xmin

    def end_statement(self, wrote: bool = False) -> None:
        while self.scans:
            self.scans.pop().close()
        if self.pinned:
            self._release_pins()
        while self.after_statement:
            self.after_statement.pop()()
        if wrote:
            self.command_id += 1
        if not self.repeatable_read:
            self.snapshot = None

    def abandon_statement(self) -> None:
        self.scans.clear()
        self._release_pins()
        self.end_statement()

    def writing_xid(self) -> int:
        """A transaction gets its XID when it first writes. Readers never need one."""
        if self.xid == NO_XID:
            for savepoint in self.savepoints:
                savepoint.outer_xid = savepoint.outer_xid or self.new_xid()
            self.xid = self.new_xid()
        return self.xid

    def new_xid(self) -> int:
        xid = self.transactions.assign()
        if self.xids:
            self.transactions.subtransactions.add(xid)
        self.xids.add(xid)
        return xid

    def commit(self) -> None:
        if self.xids:
            self.pool.wal.commit(sorted(self.xids), self.synchronous_commit or self.changes_catalog)
        for finish in self.on_commit:
            finish()
        self._finish(committed=True)

    def rollback(self) -> None:
        self.abandon_statement()
        self.undo_since(0)
        self.pool.wal.abort(self.xids, [self.xid, *(each.outer_xid for each in self.savepoints)])
        self.changes_catalog = False
        self._finish(committed=False)

    def undo_since(self, count: int) -> None:
        while len(self.on_rollback) > count:
            self.on_rollback.pop()()

    def _finish(self, committed: bool) -> None:
        for stats, changes in self.row_changes.items():
            stats.count_transaction(changes, committed)
        while self.on_finish:
            self.on_finish.pop()()
        xids = [*self.xids]
        for xid in xids:
            self.transactions.finish(xid, committed)
        if self.lock_manager.queues:
            self.lock_manager.transactions_ended(sorted(xids))
            self.lock_manager.release_since(self.party, {})
        self.xid, self.command_id, self.first_multixact = NO_XID, 0, 0
        self.repeatable_read, self.snapshot = False, None
        self.xids.clear()
        self.party.held.clear()
        self.row_changes.clear()
        self.on_rollback.clear()
        self.on_commit.clear()
        if self.savepoints or self.combo_pairs or self.multixacts:
            self.savepoints, self.combo_pairs, self.combo_ids, self.multixacts = [], [], {}, {}
        if xids and self.trace:
            kind, outcome = ("commit", "committed") if committed else ("rollback", "aborted")
            which = f"{min(xids)}{' and its subtransactions' * (len(xids) > 1)}"
            reason = f"The commit log now has {which} as {outcome}. That touched no table page."
            self.trace.note(kind, reason)
        if self.settings.max_wal_size:
            self.pool.checkpoint_if_due()
        if xids and self.settings.autovacuum:
            self.autovacuum.tick()

    # The horizon

    def dead_to_everyone(self, xid: int, page: Page) -> bool:
        """Is `xid` older than every snapshot, so that nobody can see what it deleted?

        Finding the horizon means looking at every session. So the answer is kept, and is
        sought again only if this session's own xmin has moved since. It can lag.
        """
        if xid < self.horizon:
            return True
        if page.fork.local:
            return xid < self.horizon_for(page.fork)
        if xid < self.recent_xmin and self.recent_xmin != self._recent_xmin_at_refresh:
            self.refresh_horizon()
        return xid < self.horizon

    def true_horizon(self) -> int:
        in_use = [each.kept_snapshot or each.snapshot for each in self.peers.values()]
        return self.transactions.horizon(in_use)

    def horizon_for(self, table: Fork[Any]) -> int:
        """No other session can read a temporary table, so their snapshots do not count."""
        if table.local:
            return min(self.xids, default=self.transactions.latest_finished + 1)
        return self.refresh_horizon()

    def refresh_horizon(self) -> int:
        self.horizon = self.true_horizon()
        self._recent_xmin_at_refresh = self.recent_xmin
        return self.horizon

    # Pages

    def read(self, fork: Fork[PageType], block: int, ring: Ring | None = None) -> PageType:
        """The gate to a file's pages. A link between pages, as in an index, goes by `visit`."""
        self.visit(page := fork.pages[block], ring)
        return page

    def read_and_pin(self, fork: Fork[PageType], block: int, ring: Ring | None = None) -> PageType:
        self.visit(page := fork.pages[block], ring)
        page.pins += 1
        self.pinned.append(page)
        return page

    def visit(self, page: Page, ring: Ring | None = None) -> None:
        """Look at a page. That takes no pin, as nobody else has a turn meanwhile."""
        if page.buffer is None:
            (ring or self.pool).read(page)
        else:
            page.fork.buffers.hit += 1
            if self.trace:
                self.trace.refer_to(page)
            if page not in self.pinned:  # a second pin adds nothing to the usage count
                (page.fork.local or ring or self.pool.replacement).used(page)

    def pin(self, page: Page) -> None:
        self.visit(page)
        self.pin_again(page)

    def pin_again(self, page: Page) -> None:
        """Take another pin on a page that is already pinned. It does not count as a visit."""
        page.pins += 1
        self.pinned.append(page)

    def pinned_page(self, fork: Fork[PageType], block: int) -> PageType:
        """One that the session has in hand. That is no visit either."""
        assert fork.pages[block] in self.pinned
        return fork.pages[block]

    def unpin(self, page: Page) -> None:
        page.pins -= 1
        self.pinned.remove(page)

    def _release_pins(self) -> None:
        while self.pinned:
            self.pinned.pop().pins -= 1

    # Locks

    def lock(self, table: Fork[Any], mode: Lock) -> None:
        """This may raise `MustWait`: see `locks/waits.py`."""
        self.lock_manager.take(self.party, table, mode)

    def blocker(self, table: Fork[Any], mode: Lock) -> Party | None:
        return self.lock_manager.blocker(self.party, table, mode)
