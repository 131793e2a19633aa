"""Each switch turns off its own mechanism, and each era has its own layout."""

import pytest

from pgsim import Database
from pgsim.history.eras import preset

ONE_ROW = (
    "CREATE TABLE t (id int PRIMARY KEY, v int, pad char(1500)); INSERT INTO t VALUES (1, 0, '');"
)
UPDATE = "UPDATE t SET v = v + 1 WHERE id = 1;"


def counter(db, name, relation="t"):
    where = "relation IS NULL" if relation is None else f"relation = '{relation}'"
    return db.analyse(f"SELECT value FROM counters WHERE {where} AND counter = '{name}'").value


def after(script, **settings):
    db = Database(**settings)
    db.sql(script)
    return db


@pytest.mark.parametrize(
    ("switch", "name", "relation", "others"),
    [
        ("hot", "n_tup_hot_upd", "t", {}),
        ("pruning", "prunes", "t", {}),
        ("killed_entries", "entries_killed", "t_pkey", {"hot": False}),
        (
            "deletion_before_split",
            "entries_deleted_before_split",
            "t_pkey",
            {"hot": False, "bottom_up_deletion": False},
        ),
        (
            "bottom_up_deletion",
            "entries_deleted_before_split",
            "t_pkey",
            {"hot": False, "killed_entries": False},
        ),
        ("full_page_writes", "wal_full_page_images", None, {}),
    ],
)
def test_a_switch_stops_its_mechanism(switch, name, relation, others):
    script = ONE_ROW + "CHECKPOINT; SELECT pg_stat_reset_shared('wal');" + UPDATE * 420
    assert counter(after(script, **others), name, relation) > 0
    assert counter(after(script, **others, **{switch: False}), name, relation) == 0


def test_without_hint_bits_every_scan_asks_the_commit_log():
    script = "CREATE TABLE t AS SELECT generate_series AS n FROM generate_series(1, 50);"
    script += "SELECT count(*) FROM t;" * 3
    assert counter(after(script), "commit_log_lookups", None) == 50
    assert counter(after(script, hint_bits=False), "commit_log_lookups", None) == 150


def test_without_a_visibility_map_vacuum_marks_nothing():
    script = ONE_ROW + "VACUUM t"
    query = "SELECT all_visible FROM pg_visibility_map('t')"
    assert after(script).sql(query).value is True
    assert after(script, visibility_map=False).sql(query).value is False


@pytest.mark.parametrize(
    ("era", "length", "per_page"), [("2002", 132, 60), ("2007", 124, 63), ("2011", 121, 63)]
)
def test_an_account_in_each_era_on_a_32_bit_machine(era, length, per_page):
    db = Database(era, maxalign=4)
    db.sql("CREATE TABLE a (aid int, bid int, abalance int, filler char(84))")
    db.sql("INSERT INTO a SELECT n, 1, 0, '' FROM generate_series(1, 70) n")
    items = db.sql("SELECT count(*), max(lp_len) FROM heap_page_items(get_raw_page('a', 0))")
    assert items.rows == [(per_page, length)]


def test_before_hot_vacuum_still_frees_dead_tuples():
    db = after(ONE_ROW + UPDATE * 3 + "VACUUM t", era="2007")
    states = db.sql("SELECT lp_flags FROM heap_page_items(get_raw_page('t', 0))").rows
    assert states == [(0,), (0,), (0,), (1,)]
    assert db.sql("SELECT count(*) FROM bt_page_items('t_pkey', 1)").value == 1


@pytest.mark.parametrize(
    ("era", "settings", "message"),
    [
        ("1999", {}, "no era '1999'"),
        ("15", {"prunning": False}, "did you mean pruning"),
        ("15", {"hot": "off"}, "hot must be True or False"),
        ("15", {"shared_buffers": "128MB"}, "shared_buffers must be a whole number"),
        ("15", {"shared_buffers": 2}, "shared_buffers must be from 16"),
        ("15", {"maxalign": 6}, "maxalign must be 4 or 8"),
    ],
)
def test_a_bad_setting_is_named(era, settings, message):
    with pytest.raises((TypeError, ValueError), match=message):
        preset(era, **settings)
