"""Tom Lane's test of killed index entries, 24 May 2002.

He ran pgbench three times in a row with no VACUUM, before and after the patch, and then both
again with sequential scans forbidden. Each run leaves 5,000 dead tuples in tellers and as
many in branches.

The model divides the accounts, the buffers and the transactions by one number. Tellers and
branches keep their sizes, since dead tuples pile up on each of their keys, and so the five clients
meet on a row as often as they did.
"""

from dataclasses import dataclass, replace
from functools import cache
from itertools import pairwise
from random import Random
from typing import NamedTuple

from pgsim.engine.scans import SeqScan
from pgsim.engine.server import Server
from pgsim.engine.setup import Setup
from pgsim.engine.write import modify
from pgsim.experiments.pgbench import ACCOUNTS_PER_BRANCH, BRANCHES, TPCB, Bank, no_cycle_collection
from pgsim.experiments.work import Amounts
from pgsim.history.dead_tuples import marks_of
from pgsim.history.eras import preset

# Stated in the mail.
SCALE = 10
CLIENTS = 5
TRANSACTIONS = 5000  # in a run
SHARED_BUFFERS = 1024
RUNS = 3

SHRINK = 10


@dataclass(frozen=True)
class Work(Amounts):
    """For each transaction."""

    reads: float  # of pages, into the pool
    tuples_tested: float  # by sequential scans
    heap_fetches: float  # from an index, by scans and by checks for uniqueness
    writes: float = 0
    turns: float = 1
    turns_lost: float = 0  # to row locks

    @property
    def clients_waiting(self) -> float:
        return self.turns_lost / self.turns


def build(name: str, **switches: object) -> Setup:
    """The server before or after the patch."""
    return preset("2002", killed_entries={"before": False, "after": True}[name], **switches)


@cache
def model_runs(
    settings: Setup, seq_scans: bool, shrink: int = SHRINK, keys_first: bool = True
) -> list[Work]:
    with no_cycle_collection():
        bank = Bank(
            replace(settings, shared_buffers=SHARED_BUFFERS // shrink),
            accounts=SCALE * ACCOUNTS_PER_BRANCH // shrink,
            branches=SCALE,
            keys_first=keys_first,
        )
        if seq_scans:
            bank.scanned = [bank.tellers, bank.branches]
        transactions, totals = TRANSACTIONS // shrink, [_totals(bank)]
        for run in range(RUNS):
            for _ in bank.run(TPCB, transactions, CLIENTS, seed=10 * run):
                pass
            totals.append(_totals(bank))
    return [
        Work(*(amount / transactions for amount in (after - before).values()))
        for before, after in pairwise(totals)
    ]


def scaled_up(runs: list[Work]) -> list[Work]:
    """The model's counts, carried on to where the real runs were.

    Only the tests and the heap fetches need that. Each either settles, or rises in a straight line
    with the dead tuples. The third run has five times the dead of the first, so the two are easily
    told apart.
    """

    def carried_on(kind: str, run: int) -> float:
        first, last = runs[0][kind], runs[-1][kind]
        if last < 3 * first:
            return runs[run][kind]
        middle = (run + 0.5) * SHRINK  # of the real run, counted in the model's runs
        return first + (last - first) * (middle - 0.5) / (RUNS - 1)

    return [
        replace(work, **{kind: carried_on(kind, run) for kind in ("tuples_tested", "heap_fetches")})
        for run, work in enumerate(runs)
    ]


def _totals(bank: Bank) -> Work:
    server = bank.server
    fetches = sum(index.stats.heap_fetches for index in server.indexes().values())
    return Work(
        sum(fork.buffers.read for fork in server.forks()),
        # With no HOT chains, a fetch tests one tuple.
        sum(table.stats.tuples_checked for table in server.tables.values()) - fetches,
        fetches,
        sum(fork.buffers.written for fork in server.forks()),
        bank.turns,
        bank.turns_lost,
    )


class ScanWork(NamedTuple):
    tuples_tested: int
    flags_read: int  # in place of a test
    pages_visited: int  # of the table, and of any bitmap


def repeated_scan(policy: type[SeqScan] | None, rows: int) -> ScanWork:
    """Scan a table like branches after one run's updates, and count the work of a second scan."""
    server, random = Server(build("after", seq_scan_policy=policy)), Random(0).random
    session = server.session()
    table = server.create_table("t", BRANCHES, session)
    versions = [modify.insert(table, (n, 0, None), session) for n in range(rows)]
    session.commit()
    for _ in range(TRANSACTIONS):
        session.start_statement()
        old = versions[row := int(random() * rows)]
        versions[row] = modify.update(table, old, old.values, (1,), session)
        session.commit()

    marks, totals = marks_of(table), []
    for _ in range(2):
        session.start_statement()
        list(table.seq_scan(session))
        session.commit()
        visits = sum(each.hit + each.read for each in (table.buffers, marks.bitmap.buffers))
        totals.append((table.stats.tuples_checked, marks.flags_read, visits))
    return ScanWork(*(after - before for before, after in zip(*totals, strict=True)))
