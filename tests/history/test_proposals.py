"""The roadmap's proposals are settings of any database, and change no answer."""

from functools import partial

import pytest

from pgsim import Database, history
from pgsim.arguments import BadArgument


def rings(size, **batching):
    kind = partial(history.BatchRing, **batching)
    return {"ring_policy": partial(history.RingsOfOneSize, size=size, kind=kind)}


PROPOSALS = {
    "thrown out": rings(16, reads=4, ahead=8, throws_out=True),
    "two steps": rings(32, reads=16, two_steps=True),
    "too small a ring": rings(2, reads=16, ahead=16, asynchronous=True, throws_out=True),
    "grouped writes": rings(8, writes=8),
    "each pass": {"ring_policy": history.RingForEachPass},
    "off while shared": {"ring_policy": history.RingsOffWhileShared},
    "writer": {"replacement_policy": history.ClockWithWriter, "rings": False},
    "page cache": {"scan_policy": partial(history.StartInPageCache, page_cache=100)},
    "rows": {"seq_scan_policy": partial(history.BatchScan, rows=10)},
}


def loaded(**settings):
    db = Database(shared_buffers=64, **settings)
    db.sql("""CREATE TABLE t AS SELECT n, ''::char(1900) pad FROM generate_series(1, 800) n;
              CREATE INDEX ON t (n); VACUUM t""")
    db.restart()
    return db


@pytest.mark.parametrize("name", PROPOSALS)
def test_the_answers_are_the_same_and_no_pin_is_left(name):
    db = loaded(**PROPOSALS[name])
    db.sql("SELECT n FROM t WHERE n + 0 = 500 LIMIT 1; DELETE FROM t WHERE n % 3 = 0; VACUUM t")
    db.sql("UPDATE t SET n = -n WHERE n % 5 = 0")
    left = [-n if n % 5 == 0 else n for n in range(1, 801) if n % 3]
    assert db.sql("SELECT count(*), sum(n) FROM t").rows == [(len(left), sum(left))]
    assert db.sql("SELECT sum(pinning_backends) FROM pg_buffercache").value == 0


@pytest.mark.parametrize("name", ["thrown out", "two steps"])
def test_a_page_that_is_read_ahead_counts_once(name):
    plan = repr(loaded(**PROPOSALS[name]).sql("EXPLAIN (ANALYZE, BUFFERS) SELECT count(*) FROM t"))
    assert "Buffers: shared read=200" in plan


def test_a_read_must_fit_in_the_pool():
    with pytest.raises(BadArgument, match="reads"):
        loaded(**rings(8, reads=64))


@pytest.mark.parametrize(("wal_buffers", "too_few"), [(4, True), (512, False)])
def test_the_log_is_written_early_only_if_its_buffers_fill(wal_buffers, too_few):
    assert bool(loaded(wal_buffers=wal_buffers)._server.wal.buffers_full) == too_few
