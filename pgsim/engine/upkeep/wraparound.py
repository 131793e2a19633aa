"""Why tuples must be frozen: an XID has 32 bits, and is used again after four billion.

So XIDs are compared on a circle. The two billion before the next one are the past, and the other
two billion the future. A row whose xmin fell that far behind would vanish. Three things prevent it:

    a table's age       what happens
    150 million         a VACUUM also reads the pages that are all-visible, to freeze them
    200 million         autovacuum comes, even if it is switched off
    2,144 million       no more XIDs are given out, so nothing can be written

Its age is counted from relfrozenxid, before which it has no XID left unfrozen.

Here an XID is a Python integer, which is never used again, like the 64-bit one that
pg_current_xact_id() shows. `on_the_circle` gives the 32 bits that a page would hold.

Left out: the catalogs' own ages, the warnings in the last 37 million, and multixacts' circle.
"""

from collections.abc import Callable, Iterable

from pgsim.engine.mvcc.transactions import CIRCLE
from pgsim.engine.table import Table
from pgsim.engine.upkeep.autovacuum import Autovacuum, oldest_allowed

SAFETY_MARGIN = 3_000_000
STOP_AGE = CIRCLE // 2 - 1 - SAFETY_MARGIN


def on_the_circle(xid: int) -> int:
    return xid % CIRCLE if xid >= CIRCLE else xid


class Wraparound:
    def __init__(self, tables: Callable[[], Iterable[Table]], autovacuum: Autovacuum) -> None:
        self.tables, self.autovacuum = tables, autovacuum
        self.session = autovacuum.session
        self.transactions = self.session.transactions

    def datfrozenxid(self) -> int:
        frozen = [table.pg_class.relfrozenxid for table in self._with_toast()]
        return min([self.session.true_horizon(), *frozen])

    def update_limit(self) -> None:
        self.transactions.stop_at = self.datfrozenxid() + STOP_AGE

    def consume(self, count: int, pause: Callable[[], None]) -> None:
        """Let that many transactions go by, none of which touches a table."""
        transactions = self.transactions
        goal = transactions.next_xid + count
        self.update_limit()
        while (now := transactions.next_xid) < goal:
            transactions.check_limit()
            due = {t: t.pg_class.relfrozenxid + oldest_allowed(t) + 1 for t in self._with_toast()}
            transactions.skip_to(
                min(goal, transactions.stop_at, *(xid for xid in due.values() if xid > now))
            )
            if self.session.settings.max_wal_size:  # their commits would have filled it
                self.session.pool.checkpoint()
            for table, xid in due.items():
                if xid <= transactions.next_xid:
                    self.autovacuum.run_now(table)
            self.update_limit()
            pause()

    def _with_toast(self) -> list[Table]:
        return [each for table in self.tables() for each in (table, table.toast) if each]
