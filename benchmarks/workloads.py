"""The shipped workloads on pgsim and on PostgreSQL, side by side.

    python benchmarks/workloads.py [--rounds 3]

Both run the same scripts with the same seed and one client, from a cold pool. The setup is not
timed. pgbench and its server share one core, as in `engine.py`, and have fsync off. Each side is
given its median round. The last line is JSON.
"""

import argparse
import json
import time
import tracemalloc
from statistics import geometric_mean, median

from engine import positive, stay_on_one_core

import pgsim
from pgsim.workloads.workload import SHIPPED


def repeated_sql(updates: int = 2000) -> float:
    """What one update by key takes in `db.sql`, which also keeps its reasons and its pages."""
    db = pgsim.Database()
    db.sql("CREATE TABLE t (id int PRIMARY KEY, v int) WITH (fillfactor = 90)")
    db.sql("INSERT INTO t SELECT n, 0 FROM generate_series(1, 20000) n; VACUUM t")
    began = time.perf_counter()
    for n in range(updates):
        db.sql(f"UPDATE t SET v = v + 1 WHERE id = {1 + n * 7919 % 20000}")
    return (time.perf_counter() - began) / updates


def peak_memory(transactions: int) -> int:
    """Of a workload whose tables do not grow."""
    tracemalloc.start()
    pgsim.bench(
        setup="""CREATE TABLE t (id int PRIMARY KEY, v int);
            INSERT INTO t SELECT generate_series(1, 99), 0""",
        scripts="\\set id random(1, 99)\nUPDATE t SET v = v + 1 WHERE id = :id;",
        transactions=transactions,
    )
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    return peak


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("--rounds", type=positive, default=3)
    rounds, ratios = parser.parse_args().rounds, {}
    stay_on_one_core()
    for folder in sorted(SHIPPED.iterdir()):
        runs = [pgsim.bench(workload=folder.name, seed=1, compare=True) for _ in range(rounds)]
        ours = median(run.seconds / run.transactions for run in runs)
        theirs = median(run.real.seconds / run.transactions for run in runs)
        ratios[folder.name] = ours / theirs
        print(f"{folder.name:16} pgsim {ours * 1e6:4.0f} µs  pgbench {theirs * 1e6:4.0f} µs")
    print(f"db.sql, one update by key: {repeated_sql() * 1e6:.0f} µs")
    ratios["geometric_mean"] = geometric_mean(ratios.values())
    ratios["memory_at_10x"] = peak_memory(30_000) / peak_memory(3000)
    print(json.dumps({name: round(ratio, 2) for name, ratio in ratios.items()}))


if __name__ == "__main__":
    main()
