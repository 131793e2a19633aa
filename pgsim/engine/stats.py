"""What a table has been through, in PostgreSQL's counters."""

from collections import Counter
from dataclasses import astuple, dataclass, field
from operator import sub


@dataclass(slots=True)
class RowChanges:
    """What one transaction has done to one table so far."""

    inserted: int = 0
    updated: int = 0
    deleted: int = 0
    hot_updated: int = 0

    def since(self, earlier: "RowChanges") -> "RowChanges":
        return RowChanges(*map(sub, astuple(self), astuple(earlier)))


@dataclass(slots=True, eq=False)
class TableStats:
    """The counters of pg_stat_user_tables, and then some that PostgreSQL does not keep."""

    seq_scan: int = 0
    seq_tup_read: int = 0
    idx_scan: int = 0
    idx_tup_fetch: int = 0
    n_tup_ins: int = 0
    n_tup_upd: int = 0
    n_tup_del: int = 0
    n_tup_hot_upd: int = 0
    n_live_tup: int = 0
    n_dead_tup: int = 0
    n_mod_since_analyze: int = 0
    n_ins_since_vacuum: int = 0
    vacuum_count: int = 0
    autovacuum_count: int = 0
    analyze_count: int = 0
    autoanalyze_count: int = 0

    last_done: dict[str, int] = field(default_factory=dict)  # vacuum and the like: the XID then

    tuples_checked: int = 0
    prunes: int = 0
    prunes_blocked_by_pin: int = 0
    spared_by_last_vacuum: int = 0
    dead_but_rewritten: int = 0  # n_dead_tup does not hear of a rewrite
    prunes_held_back: Counter[str] = field(default_factory=Counter)  # by others, and how
    not_hot: Counter[tuple[str, ...]] = field(default_factory=Counter)  # by the indexes to blame

    @property
    def dead_on_pages(self) -> int:
        return max(self.n_dead_tup - self.dead_but_rewritten, 0)

    def recount_dead(self, dead: int) -> None:
        self.n_dead_tup, self.dead_but_rewritten = dead, 0

    def count_transaction(self, changes: RowChanges, committed: bool) -> None:
        """A commit leaves the old versions dead, and a rollback the new ones."""
        inserted, updated, deleted = changes.inserted, changes.updated, changes.deleted
        if inserted:
            self.n_tup_ins += inserted
            self.n_ins_since_vacuum += inserted
        if updated:
            self.n_tup_upd += updated
            self.n_tup_hot_upd += changes.hot_updated
        if deleted:
            self.n_tup_del += deleted
        if committed:
            self.n_live_tup += inserted - deleted
            self.n_dead_tup += updated + deleted
            self.n_mod_since_analyze += inserted + updated + deleted
        else:
            self.n_dead_tup += inserted + updated
