"""ANALYZE: count the live and dead tuples afresh. It sets hints as it reads, but never prunes.

Of a large table it reads only a sample of the pages. Left out: the statistics about each column,
since there is no planner to use them.
"""

from collections.abc import Iterator
from random import Random

from pgsim.engine import relcache
from pgsim.engine.format.heap_page import DEAD, HeapPage
from pgsim.engine.mvcc.session import Session
from pgsim.engine.mvcc.visibility import fate
from pgsim.engine.stats import RowChanges
from pgsim.engine.table import Table


class Analyze:
    def __init__(self, table: Table, session: Session) -> None:
        self.table, self.session = table, session
        self.horizon = session.horizon_for(table)
        self.pages = len(table.pages)
        self.blocks = _sample(self.pages, table.settings.analyze_sample_pages)
        self.live = self.dead = 0  # on those
        self.taken = {index: 0 for index in table.indexes if index.shape.predicate}

    def run(self) -> "Analyze":
        for _ in self.steps():
            pass
        if self.live:
            self.session.writing_xid()  # PostgreSQL writes its findings to pg_statistic
        self.table.stats.analyze_count += 1
        self.table.stats.last_done["analyze"] = self.session.transactions.next_xid
        return self

    def steps(self) -> Iterator[None]:
        """Pauses after each page."""
        ring = self.session.ring_policy.for_vacuum()
        for block in self.blocks:
            self._count(self.session.read(self.table, block, ring))
            yield
        self._publish()

    def _count(self, page: HeapPage) -> None:
        session = self.session
        self.dead += page.items.count(DEAD)
        for version in page.tuples():
            # Another session's unfinished work is counted when it finishes. Ours counts now.
            verdict = fate(version, page, session, self.horizon)
            if verdict == "being inserted":
                self.live += version.xmin in session.xids
            elif verdict == "live" or (
                verdict == "being deleted" and version.ended_by not in session.xids
            ):
                self.live += 1
                for index in self.taken:
                    self.taken[index] += index.shape.takes(self.table.row_of(version))
            else:
                self.dead += 1

    def _publish(self) -> None:
        def in_all(count: int) -> int:
            return round(count * self.pages / len(self.blocks)) if count else 0

        table, stats, live = self.table, self.table.stats, in_all(self.live)
        relcache.update_pg_class(table, live)
        for index in table.indexes:
            index.update_pg_class(in_all(self.taken.get(index, self.live)))
        ours = self.session.row_changes.get(stats, RowChanges())  # our commit will add these again
        stats.n_live_tup = max(live - ours.inserted + ours.deleted, 0)
        stats.recount_dead(max(in_all(self.dead) - ours.updated - ours.deleted, 0))
        stats.n_mod_since_analyze = 0


def _sample(pages: int, most: int) -> list[int]:
    """In the order of the file, each page as likely as any other."""
    random, blocks = Random(pages).random, list[int]()
    for block in range(pages):
        if random() * (pages - block) < most - len(blocks):
            blocks.append(block)
    return blocks
