"""Autovacuum: after each nap, vacuum the tables that have gathered enough dead tuples, and analyze
those that have changed enough.

There is no clock, so time is counted in writing transactions. A worker gets through so many
pages for each one, and the table goes on changing under it. While every worker is busy, the other
tables wait. A VACUUM holds no horizon back, but an ANALYZE does.

A table's own storage parameters go before the settings.
"""

from collections.abc import Callable, Generator, Iterable
from typing import Any, NamedTuple

from pgsim.engine.errors import PgError
from pgsim.engine.format.page import Fork
from pgsim.engine.locks.modes import Lock
from pgsim.engine.mvcc.session import Background, Session
from pgsim.engine.table import Table, ToastTable
from pgsim.engine.upkeep.analyze import Analyze
from pgsim.engine.upkeep.vacuum import FREEZE_MAX_AGE, FREEZE_MIN_AGE, FREEZE_TABLE_AGE, Vacuum

Steps = Generator[None, None, None]


class Task(NamedTuple):
    """One that is done. The times are in transactions."""

    verb: str
    table: str
    began: int
    ended: int


class Autovacuum:
    def __init__(
        self, tables: Callable[[], Iterable[Table]], connect: Callable[[Background], Session]
    ) -> None:
        self.tables = tables
        self.session = connect(self)
        self.settings = self.session.settings
        self.transactions_seen = 0
        self.is_stopped = False
        self.queue: list[Table] = []
        self.workers: dict[Table, Steps] = {}
        self.pages_earned = 0.0
        self.on_done: Callable[[Task], None] = lambda _: None
        self._working = False

    def why_vacuum(self, table: Table) -> str | None:
        stats = table.stats
        age = self.session.transactions.next_xid - table.pg_class.relfrozenxid
        if age > oldest_allowed(table) and not table.local:
            return f"{table.name} is {age:,} transactions old: VACUUM, to prevent wraparound."
        return self._too_many(table, stats.n_dead_tup, "dead tuples", "vacuum") or self._too_many(
            table, stats.n_ins_since_vacuum, "new rows", "vacuum_insert"
        )

    def why_analyze(self, table: Table) -> str | None:
        if isinstance(table, ToastTable):
            return None
        changes = table.stats.n_mod_since_analyze
        return self._too_many(table, changes, "changes since it was analyzed", "analyze")

    def _too_many(self, table: Table, count: int, what: str, rule: str) -> str | None:
        if table.local or not table.option("autovacuum_enabled", True):
            return None
        threshold, settings = f"autovacuum_{rule}_threshold", self.settings
        base = table.option(threshold, getattr(settings, threshold))
        share = getattr(settings, f"autovacuum_{rule.removesuffix('_insert')}_scale_factor")
        share = table.option(f"autovacuum_{rule}_scale_factor", share)
        limit = base + share * max(table.pg_class.reltuples, 0)
        if base >= 0 and count > limit:
            return f"{table.name} has {count:,} {what}, over {int(limit):,}."
        return None

    def run_now(self, table: Table) -> None:
        """If a VACUUM is due, in no time at all."""
        self.cancel(table)
        for _ in self._visit(table, may_analyze=False):
            pass

    def tick(self) -> None:
        """One transaction's worth of time goes by."""
        if self._working or self.is_stopped:  # the transaction was our own, or the power is off
            return
        self.transactions_seen += 1
        is_time = self.transactions_seen % self.settings.autovacuum_naptime == 0
        if is_time and len(self.workers) < self.settings.autovacuum_max_workers:
            self.queue += [
                table
                for table in self.tables()
                if table not in self.workers and table not in self.queue
                if self.why_vacuum(table) or self.why_analyze(table)
            ]
        if self.queue or self.workers:
            self._working = True
            try:
                self._work()
            finally:
                self._working = False

    def cancel(self, table: Fork[Any]) -> None:
        """Give way to a command that needs the table to itself."""
        assert isinstance(table, Table)
        if steps := self.workers.pop(table, None):
            steps.close()
        if table in self.queue:
            self.queue.remove(table)
        if table.toast:
            self.cancel(table.toast)

    def _work(self) -> None:
        self.pages_earned += self.settings.autovacuum_pages_per_transaction
        while (self.queue or self.workers) and self.pages_earned >= 1:
            while self.queue and len(self.workers) < self.settings.autovacuum_max_workers:
                self.workers[self.queue[0]] = self._visit(self.queue[0])
                del self.queue[0]
            # The workers take turns, and share one allowance between them.
            table = next(iter(self.workers))
            steps = self.workers.pop(table)
            if self._take_a_step(steps):
                self.workers[table] = steps
                self.pages_earned -= 1
        if not (self.queue or self.workers):
            self.pages_earned = 0.0

    def _take_a_step(self, steps: Steps) -> bool:
        """Say whether there are more. A worker's error is nobody else's."""
        try:
            return next(steps, "finished") is None
        except PgError:
            self.session.rollback()
            return False

    def _visit(self, table: Table, may_analyze: bool = True) -> Steps:
        session = self.session
        if session.blocker(table, Lock.SHARE_UPDATE_EXCLUSIVE):
            return
        to_analyze = may_analyze and self.why_analyze(table)
        if reason := self.why_vacuum(table):
            began = self._begin("autovacuum", reason, table)
            yield from Vacuum(
                table,
                session,
                freeze_min_age=table.option("autovacuum_freeze_min_age", FREEZE_MIN_AGE),
                freeze_table_age=table.option("autovacuum_freeze_table_age", FREEZE_TABLE_AGE),
            ).steps()
            table.stats.autovacuum_count += 1
            self._end("vacuum", table, began)
        if to_analyze and session.transactions.next_xid < session.transactions.stop_at:
            began = self._begin("autoanalyze", to_analyze, table)
            xid = session.transactions.assign()  # not the session's, which the workers share
            try:
                yield from Analyze(table, session).steps()
                session.pool.wal.commit([xid], wait=True)
            finally:
                session.transactions.finish(xid, committed=True)
            table.stats.autoanalyze_count += 1
            self._end("analyze", table, began)

    def _begin(self, kind: str, reason: str, table: Table) -> int:
        if self.session.trace:
            self.session.trace.note(kind, reason, table)
        return self.transactions_seen

    def _end(self, verb: str, table: Table, began: int) -> None:
        table.stats.last_done[f"auto{verb}"] = self.session.transactions.next_xid
        self.session.commit()
        self.on_done(Task(verb, table.name, began, self.transactions_seen))


def oldest_allowed(table: Table) -> int:
    return min(table.option("autovacuum_freeze_max_age", FREEZE_MAX_AGE), FREEZE_MAX_AGE)
