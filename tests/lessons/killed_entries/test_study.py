"""The killed-tuples mail: its findings, its two sequels, and the same lookups on PostgreSQL 15."""

import re

import pytest

from pgsim import Database
from pgsim.history.dead_tuples import DeadBitmapScan, DeadFlagScan
from pgsim.history.old_planner import index_scan_cost, seq_scan_cost
from pgsim.lessons.killed_entries.study import SERIES, KilledStudy
from pgsim.lessons.studies import score
from pgsim.scoring.jobs import shipped
from pgsim.scoring.machine import queueing_tps, time_that_gives


@pytest.fixture(scope="module")
def tps():
    scores = {each.id: each.simulated for each in score("killed/")}
    return {
        (scan, build): [scores[f"killed/{scan}/{build}/run{n}"] for n in (1, 2, 3)]
        for scan, build in SERIES
    }


def test_only_the_patch_with_index_scans_keeps_most_of_its_speed(tps):
    kept = {series: runs[2] / runs[0] for series, runs in tps.items()}
    assert kept.pop(("indexscan", "after")) > 0.9
    assert max(kept.values()) < 0.8


@pytest.mark.xfail(strict=True, reason="it loses 5%, as the growing tables crowd the pool")
def test_the_patch_with_index_scans_stays_flat(tps):
    first, _, last = tps["indexscan", "after"]
    assert last / first > 0.97


def test_each_remedy_helps_alone_and_forcing_helps_more(tps):
    by_last_run = sorted(tps, key=lambda series: tps[series][2])
    assert by_last_run == SERIES


def test_the_patch_removes_the_heap_fetches_and_leaves_the_scans():
    work_of = KilledStudy.fitted_to().work
    before, after = (work_of("seqscan", build)[2] for build in ("before", "after"))
    assert after.heap_fetches < before.heap_fetches / 50
    assert after.tuples_tested == before.tuples_tested
    forced = work_of("indexscan", "before")[2]
    assert forced.heap_fetches == pytest.approx(2 * before.heap_fetches, rel=0.02)


def test_the_planner_was_right_about_the_tables_that_it_believed_in():
    assert seq_scan_cost(1, 10) < seq_scan_cost(1, 100) < index_scan_cost()


def test_one_client_overlaps_nothing_and_a_crowd_waits_only_for_the_slower():
    assert queueing_tps(10, 30, clients=1) == pytest.approx(25)
    assert queueing_tps(10, 30, clients=200) == pytest.approx(1000 / 30)
    assert time_that_gives(
        queueing_tps(10, 30, 5), lambda ms: queueing_tps(ms, 30, 5)
    ) == pytest.approx(10)
    assert queueing_tps(10, 30, 1.5) == pytest.approx((25 + queueing_tps(10, 30, 2)) / 2)


@pytest.mark.parametrize("policy", [DeadFlagScan, DeadBitmapScan])
def test_a_proposal_spares_what_an_old_snapshot_can_see(policy):
    db = Database("2002", seq_scan_policy=policy)
    db.sql("CREATE TABLE t AS SELECT n FROM generate_series(1, 900) n")
    db.sql("BEGIN ISOLATION LEVEL REPEATABLE READ; SELECT 1", session="old")
    db.sql("DELETE FROM t WHERE n > 10")
    assert db.sql("SELECT count(*) FROM t; SELECT count(*) FROM t").value == 10
    assert db.sql("SELECT count(*) FROM t; COMMIT", session="old").value == 900
    db.sql("SELECT count(*) FROM t; VACUUM t; INSERT INTO t SELECT generate_series(1, 500)")
    assert db.sql("SELECT count(*) FROM t").value == 510


def at_both_sizes():
    small, full = KilledStudy.fitted_to(), KilledStudy.fitted_to(full=shipped())
    return [pair for n in SERIES for pair in zip(small.work(*n), full.work(*n), strict=True)]


def test_the_original_size_makes_as_many_tests_and_heap_fetches():
    for small, full in at_both_sizes():
        for kind in ("tuples_tested", "heap_fetches"):
            is_negligible = max(small[kind], full[kind]) < 25  # where unpatched there are over 250
            assert is_negligible or small[kind] == pytest.approx(full[kind], rel=0.03)


@pytest.mark.xfail(strict=True, reason="the scale model's third run reads up to 3.3% more")
def test_the_original_size_reads_as_many_pages():
    for small, full in at_both_sizes():
        assert small.reads == pytest.approx(full.reads, rel=0.03)


@pytest.mark.slow
@pytest.mark.parametrize(
    ("snapshot_ends", "scan", "expected"),
    [(True, "indexscan", [50, 15]), (False, "indexscan", [37, 37]), (True, "bitmapscan", [37, 37])],
)
def test_lookups_visit_as_many_pages_as_postgres_15_did(snapshot_ends, scan, expected):
    db = Database(hot=False)
    db.sql("""CREATE TABLE t (id int, v int); INSERT INTO t VALUES (1, 0);
              CREATE UNIQUE INDEX ON t (id) WITH (deduplicate_items = off)""")
    db.sql("BEGIN ISOLATION LEVEL REPEATABLE READ; SELECT 1", session="old")
    db.sql("UPDATE t SET v = v + 1 WHERE id = 1;" * 5000)
    if snapshot_ends:
        db.sql("COMMIT", session="old")
    db.sql(f"SET enable_indexscan = off; SET enable_{scan} = on", session="new")
    explain = "EXPLAIN (ANALYZE, BUFFERS) SELECT v FROM t WHERE id = 1"
    plans = [repr(db.sql(explain, session="new")) for _ in expected]
    assert [int(re.search(r"hit=(\d+)", plan)[1]) for plan in plans] == expected
