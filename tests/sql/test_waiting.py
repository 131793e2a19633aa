"""Waiting, as a student meets it. PostgreSQL's own verdict is in tests/judge."""

import json
import signal
from itertools import permutations

import pytest

from pgsim import Database
from pgsim.arguments import BadArgument
from pgsim.cli import main
from pgsim.engine.locks.modes import Strength
from pgsim.engine.write import modify
from pgsim.engine.write.row_locks import RowLocker
from pgsim.output import SqlError
from pgsim.sql import Connection

ADD_ONE = "UPDATE t SET v = v + 1 WHERE id = 1"


@pytest.fixture
def db():
    """Session a has changed row 1."""
    db = Database()
    db.sql(
        "CREATE TABLE t (id int PRIMARY KEY, v int); INSERT INTO t VALUES (1, 0), (2, 0), (3, 0)"
    )
    db.sql(f"BEGIN; {ADD_ONE}", "a")
    return db


def codes(output):
    return [error.sqlstate for error in output.errors]


def test_a_waiter_says_whom_it_waits_for_and_goes_on_with_the_commit(db):
    assert 'waits for transaction 102, in session "a"' in repr(
        db.sql(f"{ADD_ONE} RETURNING v", "b")
    )
    assert db.waiting == {"b": ["a"]}
    assert [kind for kind, _ in db.why().rows].count("waits") == 1
    released = db.sql("COMMIT", "a")
    assert f"session b goes on with: {ADD_ONE}" in repr(released)
    assert (released.value, db.waiting) == (2, {})
    assert "still passes (id = 1)" in dict(db.why().rows)["recheck"]


def test_a_query_that_waits_does_not_pass_for_an_empty_one(db):
    with pytest.raises(BadArgument, match=r'no result yet.*session "a"'):
        db.sql("SELECT 1; SELECT * FROM t FOR UPDATE", "b").rows  # noqa: B018


def test_a_rewrite_merges_two_versions_of_a_unique_key(db):
    db.sql("VACUUM FULL t", "b")
    db.sql("COMMIT", "a")
    assert db.sql("SELECT max(cardinality(tids)) FROM bt_page_items('t_pkey', 1)").value == 2


def test_a_released_statements_error_is_shown_and_not_raised_by_the_commit(db):
    db.sql(f"BEGIN ISOLATION LEVEL REPEATABLE READ; {ADD_ONE}", "b")
    assert codes(db.sql("COMMIT", "a")) == ["40001"]
    assert db.sql("SELECT v FROM t WHERE id = 1").value == 1


def test_a_deadlock_that_is_raised_still_shows_whom_it_released(db):
    db.sql("BEGIN; DELETE FROM t WHERE id = 2", "b")
    db.sql("UPDATE t SET v = 7 WHERE id = 2 RETURNING v", "a")
    with pytest.raises(SqlError, match=r"(?s)deadlock detected.*session a goes on.*7") as caught:
        db.sql(ADD_ONE, "b")
    assert caught.value.sqlstate == "40P01"


def test_a_statement_sent_to_a_waiter_is_refused_and_costs_it_nothing(db):
    db.sql(f"BEGIN; DELETE FROM t WHERE id = 3; {ADD_ONE}", "b")
    with pytest.raises(SqlError, match=r'(?s)still waiting.*session "a"'):
        db.sql("ROLLBACK", "b")
    db.sql("COMMIT; \n-- session b\nCOMMIT", "a")
    assert db.sql("SELECT id, v FROM t ORDER BY id").rows == [(1, 2), (2, 0)]


@pytest.mark.parametrize("by_sql", [False, True])
def test_a_wait_can_be_cancelled_and_the_next_moves_up(db, by_sql):
    for session in "bc":
        db.sql(f"BEGIN; SAVEPOINT s; {ADD_ONE}", session)
    assert db.waiting == {"b": ["a"], "c": ["b"]}
    query = "SELECT pg_cancel_backend(pid) FROM pg_stat_activity WHERE application_name = 'b'"
    assert codes(db.sql(query) if by_sql else db.cancel("b")) == ["57014"]
    assert db.waiting == {"c": ["a"]}
    assert db.sql("ROLLBACK TO s; SELECT count(*) FROM t", "b").value == 3


def test_cancelling_one_that_does_not_wait_names_those_that_do(db):
    db.sql(ADD_ONE, "b")
    with pytest.raises(BadArgument, match='"a" is not waiting for a lock: try session "b"'):
        db.cancel("a")


@pytest.mark.parametrize(
    ("first", "second"),
    [
        ("INSERT INTO t VALUES (0)", "INSERT INTO t VALUES (0)"),
        ("SELECT 1", "TRUNCATE t"),
        ("SELECT 1", "CREATE INDEX ON t (v)"),
        ("CREATE TABLE u (a int)", "CREATE TABLE u (b int)"),
        ("DROP TABLE t", "SELECT * FROM t"),
        ("DROP TABLE t", "CREATE TABLE t (a int)"),
        ("CLUSTER t USING t_pkey", "SELECT pg_relation_size('t')"),
    ],
)
def test_a_cancelled_wait_of_any_kind_leaves_nothing_behind(db, first, second):
    db.sql(first, "a")
    db.sql(second, "b")
    assert db.waiting == {"b": ["a"]}
    db.cancel("b")
    db.sql("ROLLBACK", "a")
    assert db.sql("SELECT count(*), sum(v) FROM t", "b").rows == [(3, 0)]
    assert not db._server.lock_manager.queues


def test_a_restart_ends_every_wait(db):
    db.sql(ADD_ONE, "b")
    db.sql("TRUNCATE t", "c")
    db.restart()
    assert db.sql(f"{ADD_ONE} RETURNING v", "b").value == 1
    assert not any(page.pins for fork in db._server.forks() for page in fork.pages)


@pytest.mark.usefixtures("stop_button")
def test_the_stop_button_cancels_one_released_statement_and_not_the_rest(db, monkeypatch):
    db.sql("UPDATE t SET v = v + 10", "b")
    db.sql(ADD_ONE, "c")
    update = modify.update

    def interrupted(table, old, values, assigned, session):
        if session.name == "b":
            signal.raise_signal(signal.SIGINT)
        return update(table, old, values, assigned, session)

    monkeypatch.setattr(modify, "update", interrupted)
    with pytest.raises(KeyboardInterrupt):
        db.sql("COMMIT", "a")
    assert (db.waiting, db.sql("SELECT sum(v) FROM t").value) == ({}, 2)


def test_an_expression_cannot_wait_once_a_row_has_been_written(db):
    late = "UPDATE t SET v = CASE id WHEN 3 THEN (SELECT v FROM t WHERE id = 1 FOR SHARE) END"
    with pytest.raises(SqlError, match="waiting for a lock in an expression"):
        db.sql(f"{late} WHERE id > 1", "b")
    assert (db.waiting, db.sql("SELECT count(v) FROM t").value) == ({}, 3)


@pytest.mark.parametrize("held", Strength)
@pytest.mark.parametrize("wanted", Strength)
def test_which_row_locks_conflict(db, held, wanted):
    shared = {"KEY_SHARE": "KEY_SHARE SHARE NO_KEY_UPDATE", "SHARE": "KEY_SHARE SHARE"}
    shared |= {"NO_KEY_UPDATE": "KEY_SHARE", "UPDATE": ""}
    db.sql(f"SELECT id FROM t WHERE id = 2 {held.label}", "a")
    found = db.sql(f"SELECT id FROM t WHERE id = 2 {wanted.label} SKIP LOCKED", "b").rows
    assert bool(found) == (wanted.name in shared[held.name].split())


@pytest.mark.parametrize("order", [*permutations("abc")])
def test_whoever_closes_a_cycle_of_three_fails(db, order):
    db.sql("BEGIN; DELETE FROM t WHERE id = 2", "b")
    db.sql("BEGIN; DELETE FROM t WHERE id = 3", "c")
    wants = {"a": 2, "b": 3, "c": 1}
    failures = [
        codes(db.sql(f"DELETE FROM t WHERE id = {wants[name]}", name, stop_on_error=False))
        for name in order
    ]
    assert failures == [[], [], ["40P01"]]


PATTERNS = {
    "each commits at once": ([ADD_ONE], []),
    "each commits later": (["BEGIN", ADD_ONE], ["COMMIT"]),
    "each locks first": (["BEGIN", "SELECT v FROM t WHERE id = 1 FOR UPDATE"], [ADD_ONE, "COMMIT"]),
    "each upserts": (
        ["BEGIN", "INSERT INTO t VALUES (1) ON CONFLICT (id) DO UPDATE SET v = t.v + 1"],
        ["COMMIT"],
    ),
}


def queue_up(db, sessions, before, after):
    names = [f"s{number}" for number in range(sessions)]
    for name in names:
        db.sql(";".join(before), name)
    db.sql("COMMIT", "a")
    for name in names:
        db.sql(";".join(after), name)
    assert db.sql("SELECT v FROM t WHERE id = 1").value == sessions + 1


@pytest.mark.parametrize("pattern", PATTERNS)
def test_ninety_on_one_row_take_a_few_steps_each(db, pattern, monkeypatch):
    steps = []
    for owner, name in ((Connection, "resume"), (RowLocker, "visit")):
        real = getattr(owner, name)
        monkeypatch.setattr(owner, name, lambda *args, real=real: steps.append(1) or real(*args))
    queue_up(db, 90, *PATTERNS[pattern])
    assert len(steps) < 20 * 90  # waking all at each commit would take 4,000 more


def test_those_who_follow_a_row_all_wait_for_its_new_holder(db):
    for name in "bcde":
        db.sql(f"BEGIN; {ADD_ONE}", name)
    db.sql("COMMIT", "a")
    assert db.waiting == {name: ["b"] for name in "cde"}
    db.cancel("c")
    db.sql("COMMIT", "b")
    assert db.waiting == {"e": ["d"]}


@pytest.mark.parametrize("already_asked", [False, True])
def test_a_cycle_through_one_who_follows_a_row_spares_those_in_between(db, already_asked):
    db.sql("BEGIN; DELETE FROM t WHERE id = 2", "e")
    db.sql(f"BEGIN; {ADD_ONE}", "b")
    db.sql("BEGIN; UPDATE t SET v = v + 1 WHERE id <= " + "12"[already_asked], "c")
    for name in "de":
        db.sql(f"BEGIN; {ADD_ONE}", name)
    db.sql("COMMIT", "a")
    output = db.sql("COMMIT", "b")
    if not already_asked:
        output = db.sql("DELETE FROM t WHERE id = 2", "c", stop_on_error=False)
    assert codes(output) == ["40P01"]
    assert not db._player.connections["d"].context.failed


def test_a_script_that_ends_in_a_wait_says_so(tmp_path, capsys):
    path = tmp_path / "stuck.sql"
    path.write_text(
        "CREATE TABLE t AS SELECT 1 AS v;\nBEGIN;\nDELETE FROM t;\n"
        "-- session b\nDELETE FROM t RETURNING v;\nSELECT 1;\n-- session c\nSELECT 2 AS two;\n"
    )
    assert main(["run", str(path), "--json"]) == 0
    printed = capsys.readouterr()
    assert json.loads(printed.out) == [
        {"line": 5, "error": "57014"},
        {"line": 6, "error": "55000"},
        {"line": 8, "columns": ["two"], "rows": [[2]]},
    ]
    assert "stuck.sql:5: the script ended while this statement was waiting" in printed.err
