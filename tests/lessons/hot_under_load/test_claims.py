"""What lesson 06 says that a student will find, where nbval never looks."""

import re

import pytest

from pgsim import Database
from pgsim.judge.postgres import connect, scratch_database
from pgsim.lessons.hot_under_load import pgbench
from pgsim.scoring.machine import Machine
from tests.lessons.real_server import printed_by_psql
from tests.lessons.running import number, run_lesson, slider


def both(**knobs):
    return pgbench(**knobs), pgbench(**knobs, hot=True, pruning=True)


def test_06_a_large_cache_takes_away_the_gain_but_not_the_bloat():
    baseline, patched = both(table_to_cache=0.5)
    assert baseline.tps == patched.tps
    assert baseline.growth("accounts") == pgbench().growth("accounts")


def test_06_hot_hardly_needs_free_space():
    baseline, patched = both(fillfactor=100)
    assert baseline.growth("accounts") > pgbench().growth("accounts")
    assert patched.counts.hot_updates["accounts"] > 0.95 * patched.counts.transactions


def test_06_a_low_fillfactor_saves_the_baseline_s_table_but_not_its_index():
    baseline, patched = both(fillfactor=50)
    assert baseline.growth("accounts") < 0.01
    assert baseline.growth("accounts_pkey") > 0.9
    assert patched.tps <= both()[1].tps


@pytest.mark.parametrize("fillfactor", [50, 90, 100])
def test_06_the_caption_has_the_size_of_the_table_that_was_run(fillfactor):
    run = pgbench(fillfactor=fillfactor, table_to_cache=9.6)
    cache = pgbench().counts.initial_pages["accounts"] / 9.6
    stated = float(re.search(r"table (\S+) times the cache", run.setting)[1])
    assert stated == pytest.approx(run.counts.initial_pages["accounts"] / cache, rel=0.03)


def test_06_it_takes_a_crowd_to_block_a_prune():
    picture = slider("06", "crowd").picture
    assert re.search(r"branches: \+0 pages.* 0 blocked", picture(clients=1).text)
    assert number(picture(clients=90), "# blocked") > number(picture(clients=90), "# prunes")


def in_lesson(name):
    return run_lesson("06").shell.user_ns[name]


def script_of_bank(more_sql):
    return [each.sql for each in list(in_lesson("bank")(more_sql)._recorder.moments)[1:]]


def test_06_the_bank_starts_with_17_pages_and_5():
    sizes = "SELECT pg_relation_size('accounts') / 8192, pg_relation_size('by_id') / 8192"
    assert in_lesson("bank")().sql(sizes).rows == [(17, 5)]


@pytest.mark.parametrize(("indexed", "pages"), [(False, 1), (True, 3)])
def test_06_a_real_update_dirties_as_many_pages(indexed, pages, dsn):
    """`compare` passes over EXPLAIN."""
    with scratch_database(dsn) as name, connect(dsn, name) as client:
        for statement in script_of_bank(in_lesson("INDEX_BALANCE") * indexed):
            client.execute(statement)
        plan = "\n".join(line for (line,) in client.execute(in_lesson("ONE_UPDATE")))
    assert int(re.search(r"dirtied=(\d+)", plan)[1]) == pages


@pytest.mark.parametrize(
    ("switch", "column", "start"), [("pruning", 3, 17), ("bottom_up_deletion", 4, 5)]
)
def test_06_pruning_protects_the_table_and_bottom_up_deletion_the_index(switch, column, start):
    db = Database(**{switch: False})
    db.sql(";".join(script_of_bank(in_lesson("INDEX_BALANCE"))))
    assert in_lesson("pay_interest")(db).rows[0][column] > start


def test_06_the_same_benchmark_on_15():
    assert "0.97 page writes a transaction, 1,939 tps" in repr(pgbench("15"))
    assert "table +36%, index +91%" in repr(pgbench("15", old_snapshot=True))


def test_06_the_first_question():
    machine = Machine(ms_per_write=0.5, ms_per_statement=0.8)
    assert machine.limits(1 + 3, 1) == pytest.approx({"disk": 500, "CPU": 1250})
    assert machine.limits(1, 1) == pytest.approx({"disk": 2000, "CPU": 1250})


def test_06_the_thresholds_follow_from_a_real_server_s_defaults(dsn):
    with connect(dsn) as client:
        query = "SELECT name, boot_val::float FROM pg_settings WHERE name ~ '^autovacuum_vacuum_'"
        default = dict(client.execute(query).fetchall())
        capped = client.info.server_version >= 180000

    def threshold(rows):
        share = default["autovacuum_vacuum_scale_factor"] * rows
        cap = default.get("autovacuum_vacuum_max_threshold", float("inf"))
        return min(default["autovacuum_vacuum_threshold"] + share, cap)

    assert [threshold(1000), threshold(10_000)] == [250, 2050]
    assert round(threshold(2_000_000_000) / 5000) == (20_000 if capped else 80_000)


def test_06_on_a_real_server(dsn):
    first, second = (
        [int(field) for field in line.split("|")] for line in printed_by_psql("06", dsn) if line
    )
    assert (first[:2], second[:2]) == ([10_000, 10_000], [20_000, 10_000])
    assert first[2] < 2050 < second[2]
