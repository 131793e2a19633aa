"""The same crashes on a real server, which is stopped in immediate mode."""

import os
import signal
from contextlib import ExitStack
from pathlib import Path

import pytest

from pgsim import Database
from pgsim.judge.postgres import connect, control, throwaway_server
from pgsim.sql import split

FLUSH = "-- session flusher\nINSERT INTO other VALUES (1);"
SETUP = """
    CREATE TABLE other (n int);
    CREATE TABLE t (id int PRIMARY KEY, v int, pad text);
    INSERT INTO t SELECT n, 0, repeat('x', 100) FROM generate_series(1, 40) n;
    SET enable_seqscan = off; SET enable_bitmapscan = off;"""
PAGES = """
    SELECT b, lp, lp_flags, lp_off, lp_len, t_ctid::text, t_infomask, t_infomask2
    FROM generate_series(0, pg_relation_size('t')::int / 8192 - 1) b,
         heap_page_items(get_raw_page('t', b)) ORDER BY b, lp"""
LEAVES = """
    SELECT b, itemoffset, ctid::text, itemlen
    FROM generate_series(1, pg_relation_size('t_pkey')::int / 8192 - 1) b,
         bt_page_items('t_pkey', b) ORDER BY b, itemoffset"""
BITS = "SELECT blkno, all_visible, all_frozen, pd_all_visible FROM pg_visibility('t')"
ROWS = "SELECT id, v, md5(pad) FROM t"


class RealServer:
    def __init__(self, dsn, stack):
        self.dsn, self.stack, self.clients = dsn, stack, {}
        self.data = Path(self.ask("SHOW data_directory")[0][0])
        self.run("CREATE EXTENSION pageinspect; CREATE EXTENSION pg_visibility")

    def client(self, session):
        if session not in self.clients:
            self.clients[session] = connect(self.dsn)
            self.stack.callback(self.clients[session].close)
        return self.clients[session]

    def run(self, script):
        for statement in split(script):
            self.client(statement.session or "main").execute(statement.text)

    def ask(self, query):
        return self.client("main").execute(query).fetchall()

    def control(self, *arguments):
        control(self.dsn, *arguments)
        self.clients = {}

    def crash(self):
        self.control("--mode=immediate", "stop")

    def recover(self):
        self.control("start")


@pytest.fixture(scope="module")
def server(dsn):
    with throwaway_server() as own, ExitStack() as stack:
        yield RealServer(own, stack)


@pytest.fixture
def real(server):
    server.run("DROP TABLE IF EXISTS t, other, u, s; RESET ALL")
    return server


def after_a_crash(real, script, queries):
    db = Database(recovery=True)
    db.sql(script)
    real.run(script)
    for each in (db, real):
        each.crash()
        each.recover()
    return [db.sql(query).rows for query in queries], [real.ask(query) for query in queries]


@pytest.mark.parametrize(
    "script",
    [
        f"""CHECKPOINT; UPDATE t SET v = 1 WHERE id = 3; DELETE FROM t WHERE id = 4;
            BEGIN; UPDATE t SET id = 99 WHERE id = 5; ROLLBACK;
            BEGIN; UPDATE t SET v = 2 WHERE id = 6; DELETE FROM t WHERE id = 7;\n{FLUSH}""",
        f"BEGIN; UPDATE t SET v = 1 WHERE id < 30; CHECKPOINT; DELETE FROM t;\n{FLUSH}",
        f"""CHECKPOINT; INSERT INTO t SELECT n, 0, '' FROM generate_series(41, 500) n;
            BEGIN; INSERT INTO t SELECT -n, 0, '' FROM generate_series(1, 500) n;\n{FLUSH}""",
        f"""INSERT INTO t SELECT n, 0, repeat('x', 100) FROM generate_series(41, 300) n; CHECKPOINT;
            DELETE FROM t WHERE id % 3 = 0 OR id > 200; VACUUM FREEZE t;
            UPDATE t SET v = 1 WHERE id = 1;\n{FLUSH}""",
        f"""ALTER TABLE t ALTER pad SET STORAGE EXTERNAL; CHECKPOINT;
            INSERT INTO t VALUES (50, 0, repeat('long', 3000));
            BEGIN; SAVEPOINT s; DELETE FROM t WHERE id = 50; RELEASE s;\n{FLUSH}""",
    ],
    ids=["every ending", "a stolen page", "splits", "a vacuum", "toast"],
)
def test_recovery_leaves_the_same_pages(real, script):
    ours, theirs = after_a_crash(real, SETUP + script, [PAGES, LEAVES, BITS, ROWS])
    assert ours == theirs


def test_an_unlogged_table_is_empty_and_a_sequence_has_jumped(real):
    script = """CREATE UNLOGGED TABLE u AS SELECT 1; CREATE TABLE s (id serial, n int); CHECKPOINT;
                INSERT INTO s (n) VALUES (1), (2), (3)"""
    queries = ["SELECT * FROM u", "INSERT INTO s (n) VALUES (4) RETURNING id"]
    ours, theirs = after_a_crash(real, script, queries)
    assert ours == theirs == [[], [(34,)]]


@pytest.mark.slow
def test_a_commit_that_did_not_wait_is_lost(real):
    [(writer,)] = real.ask("SELECT pid FROM pg_stat_activity WHERE backend_type = 'walwriter'")
    os.kill(writer, signal.SIGSTOP)  # or it would flush within a fifth of a second
    script = f"{SETUP} CHECKPOINT; SET synchronous_commit = off; DELETE FROM t WHERE id > 1"
    ours, theirs = after_a_crash(real, script, ["SELECT count(*) FROM t"])
    assert ours == theirs == [[(40,)]]


@pytest.mark.parametrize("images", [True, False])
@pytest.mark.parametrize(
    "change",
    [
        "UPDATE t SET v = 1 WHERE id = 3",
        "UPDATE t SET v = 1 WHERE id = 38",
        "DELETE FROM t WHERE id IN (2, 39)",
    ],
)
def test_a_torn_page_ends_the_same(real, images, change):
    real.run(f"ALTER SYSTEM SET full_page_writes = {images}")
    real.control("restart")
    script = f"{SETUP} SELECT count(pad) FROM t; CHECKPOINT; {change}"
    real.run(script)
    [(file, page)] = real.ask("SELECT pg_relation_filepath('t'), get_raw_page('t', 0)")
    real.crash()
    with (real.data / file).open("r+b") as table:
        table.write(page[:4096])
    real.recover()
    real.run("ALTER SYSTEM RESET full_page_writes; SELECT pg_reload_conf()")

    db = Database(recovery=True, full_page_writes=images)
    db.sql(script)
    db.crash(tear="t")
    recovery = db.recover()
    assert db.sql(ROWS).rows == real.ask(ROWS)
    assert bool(recovery.lost_rows or recovery.ghost_rows) != (images or "= 38" in change)
