"""HOT 4.0 gives the same rows as PostgreSQL's own rule, and moves no tuple to do it."""

from itertools import pairwise
from random import Random

import pytest

from pgsim import Database
from pgsim.history import ReuseInPlace

LONG, SHORT = 1900, 600


def patched(era="15"):
    return Database(era, hot=True, pruning=False, page_policy=ReuseInPlace)


def one_row(db, lengths):
    db.sql("CREATE TABLE t (id int PRIMARY KEY, note text)")
    db.sql(f"INSERT INTO t VALUES (1, repeat('x', {LONG}))")
    for length in lengths:
        db.sql(f"UPDATE t SET note = repeat('x', {length})")
    return db


def hot_updates(db):
    return db.sql("SELECT n_tup_hot_upd FROM pg_stat_user_tables").value


def test_rows_of_one_size_reuse_their_holes_for_ever():
    assert hot_updates(one_row(patched(), [LONG] * 40)) == 40


def test_a_short_row_spoils_a_long_hole_until_vacuum():
    lengths = [LONG] * 3 + [SHORT] * 3 + [LONG]
    spoilt, vacuumed, shipped = (one_row(db, lengths) for db in (patched(), patched(), Database()))
    vacuumed.sql("VACUUM t")
    for db in (spoilt, vacuumed, shipped):
        db.sql(f"UPDATE t SET note = repeat('x', {LONG})")
    assert [hot_updates(db) for db in (spoilt, vacuumed, shipped)] == [7, 8, 8]


def test_another_session_s_pin_is_no_obstacle():
    outcomes = []
    for db in (one_row(patched(), [LONG] * 3), one_row(Database(), [LONG] * 3)):
        reader = db._server.session("reader")
        reader.read_and_pin(db._server.tables["t"], 0)
        db.sql(f"UPDATE t SET note = repeat('x', {LONG})")
        outcomes.append(hot_updates(db))
    assert outcomes == [4, 3]


def statement(dice, number):
    row, length = dice.randint(1, 30), dice.choice([200, 200, 50, 400])
    return dice.choice(
        [
            *[("main", f"UPDATE t SET s = repeat('y', {length}) WHERE id = {row}")] * 12,
            ("main", f"BEGIN; UPDATE t SET s = 'z' WHERE id = {row}; ROLLBACK"),
            ("main", "VACUUM t"),
            ("main", f"INSERT INTO t VALUES ({100 + number}, 'q')"),
            ("main", f"UPDATE t SET id = id + 1000 WHERE id = {row}"),
            ("old", "COMMIT; BEGIN ISOLATION LEVEL REPEATABLE READ; SELECT 1"),
            ("old", "COMMIT; SELECT 1"),
            ("old", "SELECT * FROM t WHERE id > 0 ORDER BY id"),
        ]
    )


@pytest.mark.parametrize("seed", range(6))
def test_the_rows_are_the_same_and_no_two_tuples_overlap(seed):
    dice, era = Random(seed), ["15", "2007"][seed % 2]
    both = patched(era), Database(era)
    for db in both:
        db.sql("CREATE TABLE t (id int PRIMARY KEY, s text)")
        db.sql("INSERT INTO t SELECT n, repeat('x', 200) FROM generate_series(1, 30) n")
    places = {}
    for number in range(120):
        session, text = statement(dice, number)
        ours, theirs = (db.sql(text, session) for db in both)
        assert "SELECT" not in text or ours.rows == theirs.rows
        if text == "VACUUM t":
            places.clear()
        for page in both[0]._server.tables["t"].pages:
            starts = {each: page.offsets()[each.tid[1]] for each in page.tuples()}
            assert all(places.setdefault(each, start) == start for each, start in starts.items())
            spans = sorted((start, start + each.length) for each, start in starts.items())
            ends = [(0, page.lower), (page.upper, page.upper), *spans, (8192, 8192)]
            assert all(before[1] <= after[0] for before, after in pairwise(ends))
