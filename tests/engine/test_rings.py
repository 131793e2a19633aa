"""Rings and synchronized scans, against what PostgreSQL 15.18 was seen to do."""

import pytest

from pgsim import Database, compare
from pgsim.engine.format.columns import CHAR, INT4, Column
from pgsim.engine.format.page import Fork, Page
from pgsim.engine.pool.records import CHANGE
from pgsim.engine.pool.wal import SEGMENT
from pgsim.engine.replacement import Clock
from pgsim.engine.server import Server
from pgsim.engine.setup import Setup
from pgsim.engine.write import bulk, modify
from pgsim.judge.postgres import connect, scratch_database
from pgsim.sql import Connection
from tests.conftest import SMALL_POOL as POOL

CACHED = (
    "SELECT count(*) FROM pg_buffercache "
    "WHERE relfilenode = pg_relation_filenode('r') AND relforknumber = 0"
)
UPDATE = "UPDATE r SET id = id + 1"
# What pg_buffercache shows of the system catalogs after a restart, a connection and that UPDATE.
CATALOG_PAGES = 125
# Each step followed a restart. The counts are the table's pages in pg_buffercache.
#   pages, cold scan, hits and pages after a second scan, VACUUM, COPY, UPDATE, next scan's start
MEASURED = [
    (410, 410, 410, 410, 32, 256, 820, 0),
    (492, 492, 492, 492, 32, 256, 984, 0),
    (532, 32, 32, 64, 32, 256, 1064, 192),
    (1024, 32, 32, 64, 32, 256, 1941, 192),
    (4096, 32, 32, 64, 32, 256, 2044, 192),
    (10240, 32, 32, 64, 32, 256, 2044, 192),
]


class Measured:
    """The same table, taken through the same steps."""

    def __init__(self, pages):
        self.server = Server(Setup(shared_buffers=POOL))
        session = self.server.session()
        columns = [Column("id", INT4), Column("pad", CHAR, 360)]
        self.table = self.server.create_table("r", columns, session)
        with bulk.bulk_load(self.table, session):
            for n in range(20 * pages):
                modify.insert(self.table, (n, " " * 360), session)
        session.commit()

    def run(self, statement):
        return Connection(self.server).execute(statement).rows

    def cached(self):
        return self.run(CACHED)[0][0]

    def cached_after(self, statement, catalog_pages=0):
        self.server.restart()
        for page in table_of(catalog_pages).pages * 2:
            self.server.session().visit(page)
        self.run(statement)
        return self.cached()


@pytest.mark.parametrize(
    ("pages", "cold", "hits", "again", "vacuum", "copy", "update", "start"), MEASURED
)
def test_buffer_counts_as_measured(pages, cold, hits, again, vacuum, copy, update, start):
    r = Measured(pages)
    assert len(r.table.pages) == pages
    assert r.cached() == pytest.approx(copy, rel=0.05)
    assert r.cached_after("VACUUM r") == vacuum

    assert r.cached_after("SELECT count(*) FROM r") == cold
    before = r.table.buffers.hit
    r.run("SELECT count(*) FROM r")
    assert (r.table.buffers.hit - before, r.cached()) == (hits, again)

    r.server.restart()
    assert r.run("SELECT ctid FROM r LIMIT 4010")[-1] == ("(200,10)",)
    assert r.run("SELECT ctid FROM r LIMIT 1") == [(f"({start},1)",)]
    assert r.cached_after(UPDATE, CATALOG_PAGES) == pytest.approx(update, rel=0.05)


def test_an_update_that_just_fills_the_pool_with_no_stand_in_for_the_catalog():
    r = Measured(1024)
    r.cached_after("VACUUM r")
    assert r.cached_after(UPDATE) == pytest.approx(1941, rel=0.05)


LOAD = "CREATE TABLE r AS SELECT n, ''::char(1900) AS pad FROM generate_series(1, 2400) n;"


def test_scans_start_and_wrap_as_on_a_real_server(small_dsn):
    first = "SELECT ctid FROM r LIMIT 1;"
    script = f"""{LOAD} {first}
        SELECT n FROM r WHERE n = 170 LIMIT 1; {first} SELECT n FROM r WHERE n % 400 = 0; {first}
        SET synchronize_seqscans = off; {first} SELECT n FROM r WHERE n = 999 LIMIT 1;
        RESET synchronize_seqscans; SHOW synchronize_seqscans; {first}
        -- session other
        {first} UPDATE r SET n = -n WHERE n % 500 = 0; CREATE INDEX ON r (n); {first}
        VACUUM FULL r; SELECT ctid, n FROM r LIMIT 2"""
    comparison = compare(script, small_dsn)
    assert comparison.agrees, comparison


def test_each_command_takes_as_many_buffers_as_on_a_real_server(small_dsn):
    commands = [LOAD, "SELECT count(*) FROM r", "SELECT count(*) FROM r", "ANALYZE r", "VACUUM r"]
    db, ours, theirs = Database(shared_buffers=POOL), [], []
    with scratch_database(small_dsn) as name, connect(small_dsn, name) as client:
        client.execute("CREATE EXTENSION pg_buffercache")
        here = " AND reldatabase = (SELECT oid FROM pg_database WHERE datname = current_database())"
        for command in commands:
            client.execute(command)
            theirs.append(client.execute(CACHED + here).fetchone()[0])
            ours.append(db.sql(f"{command}; {CACHED}").value)
    assert ours == theirs == [256, 288, 320, 352, 384]


@pytest.fixture
def session():
    return Server(Setup(shared_buffers=64), tracing=True).session()


def table_of(pages):
    table = Fork("t")
    for _ in range(pages):
        Page(table)
    return table


def read_through(ring, pages, session, change=lambda page: None):
    for page in pages:
        session.visit(page, ring)
        change(page)
    return sum(page.buffer is not None for page in pages)


def test_a_ring_gives_up_a_page_that_somebody_else_has_used(session):
    table = table_of(100)
    ring = session.ring_policy.for_scan(table)
    kept = table.peek(3)
    assert read_through(ring, table.pages, session, lambda p: p is kept and session.visit(p)) == 9
    assert kept.buffer is not None


def test_only_a_scan_s_ring_refuses_to_flush_the_log(session):
    policy, pool, wal = session.ring_policy, session.pool, session.pool.wal
    hinted, updated, vacuumed = (table_of(48) for _ in range(3))

    def log(page):
        pool.log(CHANGE, 0, [(page, 10, "changes")])

    assert read_through(policy.for_scan(hinted), hinted.pages, session, pool.mark_dirty) == 8
    assert read_through(policy.for_scan(updated), updated.pages, session, log) == 48
    assert wal.flushes == 0
    assert read_through(policy.for_vacuum(), vacuumed.pages, session, log) == 8
    assert wal.flushes == 48 / 8 - 1


def test_the_log_is_flushed_at_the_end_of_each_segment(session):
    wal = session.pool.wal
    for _ in range(5):
        wal.insert(CHANGE, 0, more=SEGMENT // 2)
    assert (wal.flushes, wal.flushed_lsn) == (2, 2 * SEGMENT)


def test_only_twenty_tables_are_remembered(session):
    policy = session.scan_policy
    tables = [table_of(40) for _ in range(21)]
    for table in tables:
        policy.report(table, 32)
    assert [next(policy.blocks(table)) for table in (tables[1], tables[0])] == [32, 0]


def test_a_restart_rolls_back_and_empties_the_pool():
    db = Database()
    db.sql("CREATE TABLE t (n int); INSERT INTO t VALUES (1); BEGIN; INSERT INTO t VALUES (2)")
    db.restart()
    assert "16,384 empty" in db.buffers().text
    assert db.sql("SELECT n FROM t").rows == [(1,)]
    assert "1 t" in db.buffers().text


def test_a_policy_that_evicts_a_pinned_page_is_told_so():
    class Reckless(Clock):
        def victim(self):
            return self.pool.pages[0]

    session = Server(Setup(shared_buffers=16, replacement_policy=Reckless)).session()
    first, *rest = table_of(17).pages
    session.pin(first)
    with pytest.raises(ValueError, match="page 0 of t, which is pinned"):
        read_through(None, rest, session)
