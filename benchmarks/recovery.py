"""What the log costs, with recovery off and on.

    python benchmarks/recovery.py [--against CLONE] [--rounds 5]

Each run is a fresh process, and each figure the best of the rounds. With `--against`, another clone
of pgsim takes its turn too, with recovery off. The last line is JSON.
"""

import argparse
import json
import os
import subprocess
import sys
from pathlib import Path

TIMED = """
import gc, time, pgsim
from pgsim.engine.setup import Setup
from pgsim.experiments.pgbench import TPCB, Bank, no_cycle_collection
{setup}
gc.collect()  # or the setup's garbage may be charged to the run
began = time.process_time()
{run}
print(time.process_time() - began)
"""
TABLE = "db = pgsim.Database({options}); db.sql('CREATE TABLE t (id int PRIMARY KEY, v int)')"
LOAD = "db.sql('INSERT INTO t SELECT n, 0 FROM generate_series(1, 50000) n')"
WORKLOADS = {
    "TPC-B on the engine": (
        "bank = Bank(Setup(), 50_000, 1, 90)",
        "with no_cycle_collection(): list(bank.run(TPCB, 10_000, 1, 1))",
    ),
    "a load in SQL": (TABLE, LOAD),
    "updates by key in SQL": (
        f"{TABLE}; {LOAD}",
        "for n in range(1500): db.sql(f'UPDATE t SET v = v + 1 WHERE id = {n * 31}')",
    ),
}
KEPT = f"""
import pgsim
{TABLE.format(options="recovery=True, max_wal_size=256")}; {LOAD}
most = 0
for _ in range(SIZE):
    db.sql("UPDATE t SET v = v + 1 WHERE id % 10 = 0")
    most = max(most, len(db._server.wal.keeper.kept))
print(most)
"""


def run(code: str, clone: Path) -> float:
    environment = os.environ | {"PYTHONPATH": str(clone)}
    command = [sys.executable, "-c", code]
    return float(subprocess.check_output(command, cwd=clone, env=environment))


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("--against", type=Path, metavar="CLONE")
    parser.add_argument("--rounds", type=int, default=5)
    args, here, figures = parser.parse_args(), Path(__file__).parents[1], {}
    for name, (setup, timed) in WORKLOADS.items():
        sides = {"off": (here, "")}
        if "{options}" in setup:
            sides["on"] = here, "recovery=True"
        if args.against:
            sides["clone"] = args.against.resolve(), ""
        best = dict.fromkeys(sides, float("inf"))
        for _ in range(args.rounds):
            for side, (clone, options) in sides.items():
                code = TIMED.format(setup=setup.replace("{options}", options), run=timed)
                best[side] = min(best[side], run(code, clone))
        if "on" in best:
            figures[f"{name}: recovery on, against off"] = best["on"] / best["off"]
        if "clone" in best:
            figures[f"{name}: recovery off, against the clone"] = best["off"] / best["clone"]
    few, many = (run(KEPT.replace("SIZE", size), here) for size in ("10", "40"))
    figures["most records kept, with four times the updates"] = many / few
    for name, ratio in figures.items():
        print(f"{name:60}{ratio:6.2f}")
    print(json.dumps({name: round(ratio, 2) for name, ratio in figures.items()}))


if __name__ == "__main__":
    main()
