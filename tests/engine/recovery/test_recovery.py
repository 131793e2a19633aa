"""What survives a crash, what a broken rule loses, and what a student is told."""

import signal

import pytest

from pgsim import Database, SqlError
from pgsim.arguments import BadArgument
from pgsim.engine.recovery import replay
from pgsim.history import ReuseInPlace
from tests.views.legibility import faults

TABLE = """CREATE TABLE t (id int PRIMARY KEY, v text);
           INSERT INTO t SELECT n, 'old' FROM generate_series(1, 3) n; CHECKPOINT;"""
FLOOD = "SELECT count(*) FROM big;"
BIG = "CREATE TABLE big AS SELECT ''::char(1900) AS pad FROM generate_series(1, 200);"


def database(sql="", **settings):
    db = Database(recovery=True, **settings)
    db.sql(TABLE + sql)
    return db


def crashed(db, **how):
    db.crash(**how)
    return db.recover()


def ids(db):
    return [n for (n,) in db.sql("SELECT id FROM t ORDER BY id").rows]


def kinds(recovery):
    return [kind for step in recovery.steps for kind, _ in step.reasons]


def test_a_commit_survives_though_its_page_was_never_written():
    db = database("INSERT INTO t VALUES (4, 'new'); BEGIN; DELETE FROM t")
    assert dict(db.crash().rows) == {
        "dirty pages": "page 0 of t, page 1 of t_pkey",
        "unflushed log": "4 records, after 0/5A8",
        "open transactions": "103 in main",
        "commits that were reported": "none",
    }
    assert "'new'" not in db.page("t").text
    assert kinds(db.recover()) == ["checkpoint", "restored", "restored", "committed"]
    assert ids(db) == [1, 2, 3, 4]


def test_what_never_committed_is_on_the_page_and_is_ignored():
    db = database("BEGIN; INSERT INTO t VALUES (4, 'new'); CHECKPOINT")
    assert "no COMMIT for 102" in repr(crashed(db))
    assert "lp 4 rolled back" in db.page("t").text
    assert ids(db) == [1, 2, 3]


def test_it_is_redo_and_nothing_else_that_brings_rows_back(monkeypatch):
    monkeypatch.setattr(replay, "apply", lambda *_: "skipped")
    db = database("INSERT INTO t VALUES (4, 'new')")
    assert crashed(db).lost_rows == {"t": [(4, "new")]}
    assert ids(db) == [1, 2, 3]


def test_a_page_that_was_written_is_skipped():
    db = database(f"{BIG} CHECKPOINT", full_page_writes=False, shared_buffers=16, rings=False)
    db.sql(f"DELETE FROM t WHERE id = 1; {FLOOD * 6} DELETE FROM t WHERE id = 2")
    assert kinds(crashed(db)) == ["checkpoint", "skipped", "committed", "redone", "committed"]


def test_a_commit_that_did_not_wait_is_lost_whole():
    db = database("SET synchronous_commit = off; UPDATE t SET v = 'new' WHERE id = 1")
    assert dict(db.crash().rows)["commits that were reported"] == "102"
    recovery = db.recover()
    assert (recovery.lost_rows, recovery.ghost_rows) == ({"t": [(1, "new")]}, {"t": [(1, "old")]})
    assert recovery.faults == []


def test_a_later_flush_saves_it():
    db = database("SET synchronous_commit = off; DELETE FROM t WHERE id = 1")
    db.sql("DELETE FROM t WHERE id = 2", session="careful")
    assert crashed(db).ghost_rows == {}
    assert ids(db) == [3]


@pytest.mark.parametrize("rule", [True, False])
def test_without_the_rule_a_stranger_s_commit_adopts_a_lost_row(rule):
    db = database(f"{BIG} CHECKPOINT", write_ahead_rule=rule, shared_buffers=16, rings=False)
    db.sql(f"BEGIN; INSERT INTO t VALUES (4, 'never committed'); {FLOOD * 6}")
    assert any("will be given out again" in fault for fault in crashed(db).faults) != rule
    db.sql("CREATE TABLE other (n int)")
    assert ids(db) == [1, 2, 3] + [4] * (not rule)


@pytest.mark.parametrize("images", [True, False])
def test_a_torn_page_needs_its_image(images):
    db = database("UPDATE t SET v = 'new' WHERE id = 1", full_page_writes=images)
    recovery = crashed(db, tear="t")
    assert kinds(recovery)[1] == ("restored" if images else "skipped")
    assert recovery.lost_rows == ({} if images else {"t": [(1, "new")]})


def test_a_torn_index_is_refused_until_it_is_rebuilt():
    db = database("INSERT INTO t VALUES (4, 'new')", full_page_writes=False)
    assert "cannot be read" in crashed(db, tear="t_pkey", block=1).faults[0]
    with pytest.raises(SqlError, match="invalid page in block 1"):
        db.sql("INSERT INTO t VALUES (5, 'new')")
    db.sql("REINDEX TABLE t; INSERT INTO t VALUES (5, 'new')")
    assert ids(db) == [1, 2, 3, 4, 5]


def test_a_torn_page_of_chunks_is_noticed():
    db = database("ALTER TABLE t ALTER v SET STORAGE EXTERNAL", full_page_writes=False)
    db.sql("INSERT INTO t VALUES (4, repeat('x', 2100)); CHECKPOINT")
    db.sql("INSERT INTO t VALUES (5, repeat('y', 2100))")
    assert "t has 1 long value with chunks missing." in crashed(db, tear="pg_toast_t").faults
    with pytest.raises(SqlError, match="missing chunk number 0"):
        db.sql("SELECT md5(v) FROM t")


def test_an_unlogged_table_comes_back_empty_and_can_be_used():
    db = database(
        "CREATE UNLOGGED TABLE u (id int PRIMARY KEY); INSERT INTO u VALUES (1); CHECKPOINT"
    )
    assert "u is unlogged, so it comes back empty" in repr(crashed(db))
    assert db.sql("INSERT INTO u VALUES (1); SELECT count(*) FROM u").value == 1


@pytest.mark.parametrize("after", range(2, 8))
def test_a_crash_in_a_split_leaves_a_tree(after):
    db = database("INSERT INTO t SELECT n, '' FROM generate_series(4, 406) n")
    db.crash("INSERT INTO t VALUES (407, ''), (408, ''), (409, '')", after=after, flush=True)
    recovery = db.recover()
    assert recovery.faults == []
    assert ("ends in a split" in repr(recovery)) == (recovery.steps[-1].record.type == "SPLIT_R")
    assert db.sql("SET enable_seqscan = off; SELECT count(*) FROM t WHERE id > 0").value == 406


def test_whoever_was_waiting_does_not_go_on_after_the_power_fails():
    db = database("BEGIN; DELETE FROM t WHERE id = 1")
    db.sql("DELETE FROM t", session="b")
    db.crash("DELETE FROM t WHERE id = 2", after=0)
    assert db.recover().ghost_rows == db.waiting == {}
    assert ids(db) == [1, 2, 3]


def test_a_second_crash_does_no_harm_and_a_restart_recovers():
    db = database("INSERT INTO t VALUES (4, 'new')")
    db.crash()
    assert "The power fails again" in repr(db.recover(crash_after=2))
    with pytest.raises(SqlError, match=r"db\.recover\(\)") as caught:
        db.sql("SELECT 1")
    assert caught.value.sqlstate == "57P03"
    db.restart()
    assert ids(db) == [1, 2, 3, 4]


@pytest.mark.usefixtures("stop_button")
def test_the_stop_button_is_a_second_crash(monkeypatch):
    db = database("INSERT INTO t VALUES (4, 'new')")
    db.crash()
    with monkeypatch.context() as patch:
        patch.setattr(replay.Replay, "_clear_bits", lambda *_: signal.raise_signal(signal.SIGINT))
        with pytest.raises(KeyboardInterrupt):
            db.recover()
    db.recover()
    assert ids(db) == [1, 2, 3, 4]


def test_checkpoints_bound_what_is_kept():
    db = database(max_wal_size=4)
    db.sql("INSERT INTO t SELECT n, '' FROM generate_series(4, 5000) n")
    assert sum(step.record.len for step in crashed(db).steps) < 6 * 8192
    assert len(ids(db)) == 5000


def test_every_record_of_a_long_recovery_has_its_step():
    recovery = crashed(database("INSERT INTO t SELECT n, '' FROM generate_series(4, 1500) n"))
    assert all(step.reasons for step in recovery.steps)
    assert recovery.steps[2344].record.lsn in recovery.picture(thousands=2, step=345).text
    assert "nothing lost" in repr(recovery)


def test_the_pictures_can_be_read_and_do_not_change_with_the_database():
    db = database("""CREATE TABLE "<b> & a long name that goes on and on" (k text UNIQUE);
        INSERT INTO "<b> & a long name that goes on and on" VALUES (repeat('<i>', 90));
        DELETE FROM t WHERE id = 1; VACUUM; INSERT INTO t VALUES (4, ''); BEGIN; DELETE FROM t""")
    log, recovery = db.wal(), crashed(db, flush=True)
    pictures = [recovery.picture(step=step) for step in recovery.choices["step"]]
    assert [fault for each in (log, *pictures) for fault in faults(each)] == []
    db.sql("ALTER TABLE t DROP v; VACUUM FULL t; DROP TABLE t")
    crashed(db)
    assert [recovery.picture(step=step) for step in recovery.choices["step"]] == pictures


def test_the_timeline_keeps_what_was_known_before_the_crash():
    db = database("SET synchronous_commit = off; INSERT INTO t VALUES (4, 'new')")
    before = db.timeline("t").picture().text
    step = db.timeline("t").start["step"]
    crashed(db)
    db.sql("BEGIN; INSERT INTO t VALUES (5, ''); ROLLBACK")  # with the same XID
    assert db.timeline("t").picture(step=step).text == before


def test_a_database_with_nothing_in_it():
    db = Database(recovery=True)
    assert db.wal().rows == []
    assert "nothing lost" in repr(crashed(db))


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda db: Database().crash(), r"pgsim.Database\(recovery=True\)"),
        (lambda db: Database().recover(), r"pgsim.Database\(recovery=True\)"),
        (lambda db: Database(recovery="yes"), "recovery must be True or False"),
        (lambda db: Database(recovery=True, page_policy=ReuseInPlace), "cannot redo"),
        (lambda db: db.recover(), r"db.crash\(\) comes first"),
        (lambda db: db.crash(tear="t"), "change one first"),
        (lambda db: db.crash(tear="nowhere"), "there is no table"),
        (lambda db: db.crash("SELECT 1", tear="t"), "not both"),
        (lambda db: db.crash(after=3), "during="),
        (lambda db: db.crash("SELECT 1", after=-1), "after must be"),
        (lambda db: db.crash(3), "during must be a string"),
        (lambda db: db.crash("SELECT nonsense"), "does not exist"),
        (lambda db: db.wal(last=0), "last must be"),
    ],
)
def test_a_mistake_is_named_and_crashes_nothing(call, message):
    db = database()
    with pytest.raises((BadArgument, SqlError), match=message):
        call(db)
    db.sql("INSERT INTO t VALUES (4, ''), (5, '')")
    assert ids(db) == [1, 2, 3, 4, 5]


@pytest.mark.parametrize("images", [True, False])
def test_a_torn_page_whose_tuples_had_moved(images):
    db = database("DELETE FROM t WHERE id = 1; VACUUM t", full_page_writes=images)
    recovery = crashed(db, tear="t")
    assert (recovery.ghost_rows, bool(recovery.faults)) == ({}, not images)
    if images:
        assert ids(db) == [2, 3]
    else:
        with pytest.raises(SqlError, match="invalid page in block 0"):
            ids(db)


@pytest.mark.parametrize(("ending", "upcoming"), [("COMMIT", 1), ("ROLLBACK", 34), ("", 34)])
def test_a_sequence_restarts_only_with_its_transaction(ending, upcoming):
    db = database("CREATE TABLE s (id serial); INSERT INTO s DEFAULT VALUES")
    db.sql(f"BEGIN; TRUNCATE s RESTART IDENTITY; {ending}")
    crashed(db, flush=True)
    assert db.sql("INSERT INTO s DEFAULT VALUES RETURNING id").value == upcoming


def test_a_sequence_is_not_wound_back_by_a_checkpoint_during_a_restart():
    db = database("CREATE TABLE s (id serial PRIMARY KEY); INSERT INTO s DEFAULT VALUES")
    db.sql("BEGIN; TRUNCATE s RESTART IDENTITY; CHECKPOINT")
    crashed(db)
    assert db.sql("INSERT INTO s DEFAULT VALUES RETURNING id").value > 1


def test_an_unlogged_table_s_sequence_starts_again():
    db = database("CREATE UNLOGGED TABLE s (id serial); INSERT INTO s DEFAULT VALUES; CHECKPOINT")
    crashed(db)
    assert db.sql("INSERT INTO s DEFAULT VALUES RETURNING id").value == 1


def test_a_change_to_the_catalog_can_be_cut_off_before_its_commit():
    db = database()
    assert "has logged 0 records" in repr(db.crash("DROP TABLE t", after=0))
    db.recover()
    assert ids(db) == [1, 2, 3]


def test_a_version_with_a_column_that_was_never_committed_can_be_drawn():
    db = database("BEGIN; ALTER TABLE t ADD z int; UPDATE t SET z = 5")
    assert "lp 4 rolled back" in repr(crashed(db, flush=True))
    with pytest.raises(BadArgument, match="a column that was rolled back"):
        db.row("t", slot=4)
