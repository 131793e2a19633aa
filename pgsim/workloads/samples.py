"""What the counters say at one moment of a run, less what they said when it began."""

from collections.abc import Iterator
from typing import Any, NamedTuple

from pgsim.engine.btree.index import Index
from pgsim.engine.format.page import Fork
from pgsim.engine.server import Server
from pgsim.engine.stats import TableStats
from pgsim.engine.table import Table, ToastTable

KEPT = (
    "n_live_tup", "n_dead_tup", "dead_but_rewritten", "n_mod_since_analyze", "n_ins_since_vacuum",
    "last_done",
)  # fmt: skip
HEADINGS = ("relation", "pages before", "after", "reads", "hits", "updates", "HOT")


class Sample(NamedTuple):
    """Of one relation. The last five count up from the start, and the log is the whole server's."""

    transactions: int
    relation: str
    kind: str  # table, index or toast
    pages: int
    dead_tuples: int
    n_tup_upd: int
    n_tup_hot_upd: int
    blks_read: int
    blks_hit: int
    wal_bytes: int


def relations(server: Server) -> Iterator[Table | Index]:
    for table in server.with_toast().values():
        if not table.local:
            yield table
            yield from () if isinstance(table, ToastTable) else table.indexes


def start_counting(server: Server) -> None:
    """What autovacuum goes by is kept."""
    server.wal.reset_counters()
    for fork in server.forks():
        fork.buffers = type(fork.buffers)()
    for table in server.with_toast().values():
        table.stats = TableStats(**{name: getattr(table.stats, name) for name in KEPT})


class Sampler:
    def __init__(self, server: Server) -> None:
        self.server, self.lsn = server, server.wal.lsn
        self.pages_at_start = {each: len(each.pages) for each in relations(server)}
        self.samples: list[Sample] = []
        self.latest = 0

    def take(self, transactions: int) -> None:
        logged, self.latest = self.server.wal.lsn - self.lsn, transactions
        self.samples += [self._of(each, transactions, logged) for each in relations(self.server)]

    def _of(self, relation: Table | Index, transactions: int, logged: int) -> Sample:
        """As PostgreSQL counts: with a relation's maps, and a new page as one that was read."""
        forks: list[Fork[Any]]
        if isinstance(relation, Index):
            kind, stats, forks = "index", TableStats(), [relation, relation.free_pages]
        else:
            kind, stats = "toast" if isinstance(relation, ToastTable) else "table", relation.stats
            forks = [relation, relation.free_space_map, relation.visibility_map]
        pages = len(relation.pages)
        read, hit = (sum(getattr(f.buffers, name) for f in forks) for name in ("read", "hit"))
        read += max(pages - self.pages_at_start.get(relation, 0), 0)
        read += kind == "index" and read > 0  # its metapage
        counts = stats.dead_on_pages, stats.n_tup_upd, stats.n_tup_hot_upd, read, hit, logged
        return Sample(transactions, relation.name, kind, pages, *counts)
