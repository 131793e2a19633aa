"""Pavan Deolasee's early measurements of HOT, 2007.

He ran pgbench at scale 90 with 90 clients, before and after the patch: once on the accounts
and history tables alone, and once whole (TPC-B). One autovacuum worker served all the tables.

A scale model divides the rows, the clients, the transactions, the buffers, the naptime and
ANALYZE's sample by one number. So each row is updated as often, each page is as likely to be
cached, and the worker is busy for the same share of the run. At 1/90 that is one branch and one
client, and a page stands for 90: too coarse for the small tables, which need the original size.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace
from functools import cache, lru_cache

from pgsim.engine.setup import Setup
from pgsim.engine.upkeep.autovacuum import Task
from pgsim.experiments import packing
from pgsim.experiments.pgbench import (
    ACCOUNTS,
    ACCOUNTS_PER_BRANCH,
    TPCB,
    Bank,
    Step,
    account_row,
    no_cycle_collection,
)
from pgsim.history.eras import preset
from pgsim.history.hot_in_place import ReuseInPlace

# Stated in the mail.
SCALE = 90
CLIENTS = 90
TRANSACTIONS = 4_500_000
FILLFACTOR = 90
SHARED_BUFFERS = 16_384  # 128 MB
NAPTIME_SECONDS = 60

# Assumed: checkpoint_timeout at its default of five minutes, and WAL enough to last that long.
NAPS_PER_CHECKPOINT = 5

ACCOUNTS_ONLY: tuple[Step, ...] = ("update account", "insert history")
TPCB_LARGE_TABLES: tuple[Step, ...] = ("update account", "select account", "insert history")
# The other statements still take their turns, so that locks and pins are held as long.
TPCB_SMALL_TABLES: tuple[Step, ...] = (
    "idle", "idle", "idle", "update teller", "update branch", "idle",
)  # fmt: skip

SHRINK = {ACCOUNTS_ONLY: 300, TPCB: SCALE}
BUILDS: dict[str, dict[str, object]] = {
    "head": {},
    "hot": {"hot": True, "page_policy": ReuseInPlace},  # version 4.0, which the mail measured
    "shipped": {"hot": True, "pruning": True},
}
SAMPLES = 50
SAVE_MEMORY_EVERY = 500_000  # transactions
RUNS_KEPT = 256


Progress = Callable[[float], None]  # is told the share of a run that is done


@dataclass(frozen=True, kw_only=True)
class Workload:
    """One run of pgbench. Everything is as it is in the model, not as in the original."""

    settings: Setup
    script: tuple[Step, ...]
    accounts: int
    branches: int
    clients: int
    transactions: int
    fillfactor: int = FILLFACTOR
    old_snapshot: bool = False  # does some other session hold a snapshot throughout?
    naps_per_checkpoint: int = NAPS_PER_CHECKPOINT
    seed: int = 1
    on_progress: Progress | None = field(default=None, compare=False)


@dataclass(frozen=True, kw_only=True)
class Counts:
    transactions: int
    statements: int
    reads: int
    writes: int
    wal_bytes: int = 0
    # These are by table or index.
    initial_pages: dict[str, int]
    growth: dict[str, int]
    updates: dict[str, int]
    hot_updates: dict[str, int]
    prunes: dict[str, int]
    prunes_blocked_by_pin: dict[str, int]
    pages_over_time: list[tuple[int, dict[str, int]]]
    tasks: Sequence[Task] = ()  # autovacuum's


def build(name: str, maxalign: int) -> Setup:
    """The mail's two servers, of which "head" is the unpatched one, or HOT as it shipped."""
    return preset("2007", maxalign=maxalign, **BUILDS[name])


def scale_model(
    settings: Setup,
    script: tuple[Step, ...],
    *,
    naptime: int,
    vacuum_pace: float,
    shrink: int,
) -> Workload:
    """The mail's run at 1/`shrink`. `naptime` is in the original's transactions.

    Below 1/90 there is no ANALYZE: from so few pages it would miscount the dead tuples.
    """
    threshold = settings.autovacuum_analyze_threshold
    return Workload(
        settings=replace(
            settings,
            shared_buffers=round(SHARED_BUFFERS / shrink),
            autovacuum=True,
            autovacuum_naptime=max(round(naptime / shrink), 1),
            autovacuum_vacuum_threshold=round(settings.autovacuum_vacuum_threshold / shrink),
            autovacuum_analyze_threshold=round(threshold / shrink) if shrink <= SCALE else -1,
            analyze_sample_pages=round(settings.analyze_sample_pages / shrink),
            autovacuum_pages_per_transaction=vacuum_pace,
        ),
        script=script,
        accounts=SCALE * ACCOUNTS_PER_BRANCH // shrink,
        branches=max(SCALE // shrink, 1) if "update branch" in script else 0,
        clients=max(CLIENTS // shrink, 1),
        transactions=TRANSACTIONS // shrink,
    )


def busy_model(settings: Setup, *, transactions: int, clients: int = CLIENTS) -> Workload:
    """Tellers and branches at full size and by themselves, with no vacuum."""
    return Workload(
        settings=replace(settings, autovacuum_naptime=transactions),
        script=TPCB_SMALL_TABLES,
        accounts=0,
        branches=SCALE,
        clients=clients,
        transactions=transactions,
    )


def run(workload: Workload, on_progress: Progress | None = None) -> Counts:
    with no_cycle_collection():
        return _run(replace(workload, on_progress=on_progress))


def for_the_record(workload: Workload, on_progress: Progress | None = None) -> dict[str, object]:
    """No row rests on the log's size, so a change to that need not put the record out of date."""
    counts = vars(run(workload, on_progress))
    return {name: value for name, value in counts.items() if name != "wal_bytes"}


@lru_cache(RUNS_KEPT)  # runs are deterministic
def _run(workload: Workload) -> Counts:
    bank = Bank(workload.settings, workload.accounts, workload.branches, workload.fillfactor)
    server = bank.server
    if workload.old_snapshot:
        server.session("idle").start_statement()

    def traffic() -> tuple[int, int, int]:
        buffers = [fork.buffers for fork in server.forks()]
        return sum(b.read for b in buffers), sum(b.written for b in buffers), server.wal.lsn

    tasks: list[Task] = []
    server.autovacuum.on_done = tasks.append
    initial, traffic_before = bank.sizes(), traffic()
    pages_over_time = [(0, initial)]
    sample_every = max(workload.transactions // SAMPLES, 1)
    checkpoint_every = workload.naps_per_checkpoint * workload.settings.autovacuum_naptime
    for done in bank.run(workload.script, workload.transactions, workload.clients, workload.seed):
        if done % checkpoint_every == 0:
            server.pool.checkpoint()
        if done % SAVE_MEMORY_EVERY == 1 and workload.accounts > SAVE_MEMORY_EVERY:
            bank.save_memory()
        if done % sample_every == 0:
            pages_over_time.append((done, bank.sizes()))
            if workload.on_progress:
                workload.on_progress(done / workload.transactions)

    reads, writes, wal_bytes = (
        now - then for now, then in zip(traffic(), traffic_before, strict=True)
    )
    if workload.settings.autovacuum:  # with the clients gone, VACUUM can get the lock to truncate
        bank.idle(workload.settings.autovacuum_naptime)
    stats = {name: table.stats for name, table in server.tables.items()}
    return Counts(
        transactions=workload.transactions,
        statements=bank.statements,
        reads=reads,
        writes=writes,
        wal_bytes=wal_bytes,
        initial_pages=initial,
        growth={name: pages - initial[name] for name, pages in bank.sizes().items()},
        updates={name: each.n_tup_upd for name, each in stats.items()},
        hot_updates={name: each.n_tup_hot_upd for name, each in stats.items()},
        prunes={name: each.prunes for name, each in stats.items()},
        prunes_blocked_by_pin={name: each.prunes_blocked_by_pin for name, each in stats.items()},
        pages_over_time=pages_over_time,
        tasks=tasks,
    )


@cache
def initial_pages(settings: Setup) -> dict[str, int]:
    """The six sizes at the original scale. The small tables are really loaded."""
    accounts = SCALE * ACCOUNTS_PER_BRANCH
    sizes = Bank(settings, accounts=0, branches=SCALE).sizes()
    del sizes["history"]
    return sizes | {
        "accounts": packing.table_pages(settings, ACCOUNTS, account_row(1), accounts, FILLFACTOR),
        "accounts_pkey": packing.index_pages(settings, ACCOUNTS[0], accounts),
    }
