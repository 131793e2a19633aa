"""Transaction IDs (XIDs), the commit log (pg_xact) and snapshots: what all sessions share.

A snapshot divides the XIDs into those that had finished when it was taken and
those that had not:

    ... 101 102 | 103 104 105 106 | 107 108 ...
       finished | xmin   running?  | xmax: all in the future

If 103 and 105 were still running, that snapshot is `Snapshot(103, 107, {103, 105})`. It sees what
104 and 106 committed. It will never see what 105 did, however soon 105 commits.

Our XIDs never start again from the beginning, as PostgreSQL's do: see `upkeep/wraparound.py`.
"""

from collections.abc import Iterable
from dataclasses import dataclass
from itertools import count

from pgsim.engine.errors import PgError
from pgsim.engine.format.tuples import MultiXact

FIRST_XID = 100  # anything from 3 up would do; three digits cannot be mistaken for a slot
CIRCLE = 2**32
FIRST_OID = 16384


@dataclass(slots=True)
class Snapshot:
    xmin: int
    xmax: int
    running: frozenset[int]

    def still_running(self, xid: int) -> bool:
        """Was `xid` unfinished when this was taken? If so its work is never seen."""
        return xid >= self.xmax or xid in self.running


class Transactions:
    def __init__(self) -> None:
        self.next_xid = FIRST_XID
        self.latest_finished = FIRST_XID - 1
        self.running: set[int] = set()
        self.aborted: set[int] = set()  # the commit log: any other finished XID committed
        self.commit_log_lookups = 0
        self.subtransactions: set[int] = set()  # the XIDs that were given out under a savepoint
        self.multixacts: dict[int, MultiXact] = {}
        self.next_multixact = 1
        self.stop_at = CIRCLE // 2
        self.oids = count(FIRST_OID)  # for relations and their files

    def assign(self) -> int:
        self.check_limit()
        xid = self.next_xid
        self.next_xid += 1 if (xid + 1) % CIRCLE else 4  # 0, 1 and 2 have special meanings
        self.running.add(xid)
        return xid

    def check_limit(self) -> None:
        if self.next_xid >= self.stop_at:
            raise PgError(
                "54000",
                "database is not accepting commands to avoid wraparound data loss",
                hint="End the oldest transaction, if one is open, and then run VACUUM.",
            )

    def skip_to(self, xid: int) -> None:
        """As if others had used up the XIDs before `xid`, and committed."""
        self.next_xid = xid + max(3 - xid % CIRCLE, 0)
        self.latest_finished = self.next_xid - 1

    def finish(self, xid: int, committed: bool) -> None:
        self.running.remove(xid)
        if not committed:
            self.aborted.add(xid)
        if xid > self.latest_finished:
            self.latest_finished = xid

    def did_commit(self, xid: int) -> bool:
        """Look a finished transaction up in the commit log."""
        self.commit_log_lookups += 1
        return xid not in self.aborted and xid < self.next_xid

    def snapshot(self) -> Snapshot:
        return Snapshot(self.oldest_running(), self.latest_finished + 1, frozenset(self.running))

    def oldest_running(self) -> int:
        """Counting any XID after the last to finish as running."""
        oldest = self.latest_finished + 1
        for xid in self.running:
            if xid < oldest:
                oldest = xid
        return oldest

    def horizon(self, in_use: Iterable[Snapshot | None]) -> int:
        """The oldest transaction that anybody still thinks of as running.

        What was deleted before it is dead to everyone. There is one horizon for the whole
        database, so a snapshot holds back even the tables that it never reads.
        """
        horizon = self.oldest_running()
        for snapshot in in_use:
            if snapshot and snapshot.xmin < horizon:
                horizon = snapshot.xmin
        return horizon
