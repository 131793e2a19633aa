"""The same run on a throw-away PostgreSQL, with its own pgbench."""

import os
import re
import subprocess
import time
from collections.abc import Sequence
from contextlib import ExitStack
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any, NamedTuple

from pgsim.arguments import BadArgument
from pgsim.judge.postgres import (
    NoPostgres,
    connect,
    control,
    driver,
    find_programs,
    throwaway_server,
)
from pgsim.sql import Statement
from pgsim.workloads.workload import Workload

ALSO_REAL = ("full_page_writes", "synchronous_commit", "synchronize_seqscans")
RELATIONS = """
    SELECT name, pg_relation_size(id) / 8192, read, hit
    FROM (SELECT relname::text, relid, heap_blks_read, heap_blks_hit FROM pg_statio_user_tables
          UNION ALL SELECT indexrelname, indexrelid, idx_blks_read, idx_blks_hit
                    FROM pg_statio_user_indexes
          UNION ALL SELECT 'pg_toast_' || c.relname, reltoastrelid, toast_blks_read, toast_blks_hit
                    FROM pg_statio_user_tables JOIN pg_class c ON c.oid = relid
                    WHERE pg_relation_size(reltoastrelid) > 0) AS r (name, id, read, hit)
    ORDER BY name"""
TABLES = "SELECT relname::text, n_tup_upd, n_tup_hot_upd FROM pg_stat_user_tables ORDER BY 1"
POSITION = "SELECT (pg_current_wal_insert_lsn() - '0/0')::int8"
OTHERS = "SELECT count(*) - 1 FROM pg_stat_activity WHERE backend_type = 'client backend'"


class RealRun(NamedTuple):
    version: str
    counts: dict[str, Any]
    seconds: float


def check_comparable(workload: Workload) -> None:
    only_ours = [
        name
        for name, value in workload.of_server.items()
        if name not in (*ALSO_REAL, "shared_buffers") and (name, value) != ("autovacuum", False)
    ] + ["--era"] * (str(workload.era) != "15")
    if only_ours:
        is_timed = only_ours[0].startswith("autovacuum")
        advice = "add a script that runs VACUUM instead" if is_timed else "leave that out"
        raise BadArgument(f"a real server cannot be compared under {only_ours[0]}, so {advice}")
    driver()
    find_programs()


def on_postgres(workload: Workload, setup: Sequence[Statement], shared_buffers: int) -> RealRun:
    """pgsim has run all of this already, so it holds nothing that pgsim refuses."""
    settings = {name: workload.of_server[name] for name in ALSO_REAL if name in workload.of_server}
    with ExitStack() as stack:
        dsn = stack.enter_context(throwaway_server(shared_buffers))
        folder = Path(stack.enter_context(TemporaryDirectory()))
        with connect(dsn) as client:
            for name, value in (settings | workload.of_clients).items():
                given = driver().sql.Literal(str(value)).as_string(client)
                client.execute(f"ALTER SYSTEM SET {name} = {given}")
            script = "".join(f"{s.text};\n" + f"{s.data}\\.\n" * bool(s.data) for s in setup)
            _run("psql", "-Xq", "-v", "ON_ERROR_STOP=1", dsn, given=script)
            _wait_until_alone(client)
            before = {name: pages for name, pages, _, _ in client.execute(RELATIONS)}
            client.execute("SELECT pg_stat_reset()")
        control(dsn, "--mode=fast", "restart")

        client = stack.enter_context(connect(dsn))
        [(start,)] = client.execute(POSITION)
        if workload.old_snapshot:
            client.execute("BEGIN ISOLATION LEVEL REPEATABLE READ; SELECT 1")
        report = _run("pgbench", *_flags(workload, folder), dsn)
        client.rollback()
        _wait_until_alone(client)
        [(end,)] = client.execute(POSITION)
        counts = {
            "seed": workload.seed,
            "relations": {
                name: {"pages_before": before.get(name, 0), "pages_after": pages}
                | {"blks_read": read, "blks_hit": hit}
                for name, pages, read, hit in client.execute(RELATIONS)
            },
            "tables": {
                name: {"n_tup_upd": updates, "n_tup_hot_upd": hot}
                for name, updates, hot in client.execute(TABLES)
            },
            "wal_bytes": end - start,
        }
        version = (client.info.parameter_status("server_version") or "").partition(" ")[0]
        rate = float(re.findall(r"tps = ([\d.]+)", report)[0])
        return RealRun(version, counts, workload.transactions * workload.clients / (rate or 1))


def _flags(workload: Workload, folder: Path) -> list[str]:
    flags = ["--no-vacuum", f"-t{workload.transactions}", f"-c{workload.clients}"]
    flags += [f"--random-seed={workload.seed}", f"--scale={workload.scale}"]
    flags += [f"--define={name}={value}" for name, value in workload.variables.items()]
    for number, script in enumerate(workload.scripts):
        (path := folder / f"{number}.sql").write_text(script.text + "\n", encoding="utf-8")
        flags.append(f"--file={path}@{script.weight}")
    return flags


def _run(program: str, *arguments: str, given: str = "") -> str:
    environment = {name: value for name, value in os.environ.items() if not name.startswith("PG")}
    options = "-c jit=off -c max_parallel_workers_per_gather=0 -c timezone=UTC"
    done = subprocess.run(
        [find_programs() / program, *arguments],
        input=given, capture_output=True, encoding="utf-8", check=False,
        env=environment | {"PGOPTIONS": options, "PGCLIENTENCODING": "UTF8"},
    )  # fmt: skip
    if done.returncode:
        raise NoPostgres(f"{program} failed: {' '.join(done.stderr.splitlines()[:3])}")
    return done.stdout


def _wait_until_alone(client: Any) -> None:
    """A session hands in its counts as it exits, which is after its client has."""
    while client.execute(OTHERS).fetchone()[0]:
        time.sleep(0.02)
