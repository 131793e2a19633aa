import pytest

from pgsim import Database

TICK = "INSERT INTO clock VALUES (1);"


def table_with_dead_rows(dead, **settings):
    db = Database(autovacuum=True, autovacuum_naptime=10, **settings)
    db.sql(f"""
        CREATE TABLE clock (n int);
        CREATE TABLE t (id int PRIMARY KEY, pad char(360));
        INSERT INTO t SELECT n, '' FROM generate_series(1, 1000) n;
        VACUUM t;
        DELETE FROM t WHERE id <= {dead};""")
    return db


def vacuums(db):
    return db.sql("SELECT autovacuum_count FROM pg_stat_user_tables WHERE relname = 't'").value


def test_it_needs_more_than_fifty_and_a_fifth_of_the_rows():
    for dead, expected in ((250, 0), (251, 1)):
        db = table_with_dead_rows(dead, autovacuum_analyze_threshold=-1)  # which would recount
        db.sql(TICK * 30)
        assert vacuums(db) == expected


def test_it_waits_for_the_end_of_its_nap_and_says_why_it_ran():
    db = table_with_dead_rows(300)
    db.sql(TICK * 5)
    assert vacuums(db) == 0
    db.sql(TICK)
    assert ("autovacuum", "t has 300 dead tuples, over 250.") in db.why().rows


def test_a_slow_worker_takes_many_transactions_and_lets_the_table_change():
    db = table_with_dead_rows(300, autovacuum_pages_per_transaction=1)
    db.sql("UPDATE t SET id = id + 1000 WHERE id % 1000 = 999;" * 30)
    assert vacuums(db) == 0
    db.sql("UPDATE t SET id = id + 1000 WHERE id % 1000 = 999;" * 60)
    assert vacuums(db) == 1
    assert db.sql("SELECT count(*), max(id) FROM t WHERE id > 0").rows == [(700, 90_999)]


def test_it_gives_way_when_its_table_is_emptied():
    db = table_with_dead_rows(300, autovacuum_pages_per_transaction=1)
    db.sql(TICK * 15 + "TRUNCATE t;" + TICK * 80)
    assert vacuums(db) == 0


def tasks_of(db):
    tasks = []
    db._server.autovacuum.on_done = tasks.append
    return tasks


@pytest.mark.parametrize(("workers", "waits"), [(1, True), (3, False)])
def test_a_small_table_waits_while_every_worker_is_busy(workers, waits):
    db = table_with_dead_rows(
        300, autovacuum_pages_per_transaction=1, autovacuum_max_workers=workers
    )
    tasks = tasks_of(db)
    db.sql("CREATE TABLE small AS SELECT generate_series(1, 99) n;" + TICK * 10)
    db.sql("DELETE FROM small;" + TICK * 200)
    large, small = (
        next(task for task in tasks if task[:2] == ("vacuum", name)) for name in ("t", "small")
    )
    assert (small.began > large.ended) == waits


def test_analyze_needs_more_than_fifty_changes_and_a_tenth_of_the_rows():
    for changed, expected in ((150, 1), (151, 2)):
        db = table_with_dead_rows(0)
        db.sql(TICK * 10 + f"DELETE FROM t WHERE id <= {changed};" + TICK * 10)
        query = "SELECT autoanalyze_count FROM pg_stat_user_tables WHERE relname = 't'"
        assert db.sql(query).value == expected


@pytest.mark.parametrize(("dead", "verb", "holds"), [(300, "vacuum", False), (0, "analyze", True)])
def test_only_analyze_holds_the_horizon_back(dead, verb, holds):
    db = table_with_dead_rows(dead, autovacuum_pages_per_transaction=1)
    db.sql(TICK * 25)
    server = db._server
    assert (server.transactions.next_xid - server.horizon() > 10) == holds
    db.sql("TRUNCATE t")
    assert server.horizon() == server.transactions.next_xid


def test_analyze_reads_a_sample_of_a_large_table():
    db = table_with_dead_rows(0, analyze_sample_pages=10)
    assert "scanned 10 of 50 pages" in repr(db.sql("ANALYZE VERBOSE t"))
    assert db.sql("SELECT reltuples FROM pg_class WHERE relname = 't'").value == 1000
