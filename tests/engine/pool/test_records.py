"""The log's records. Their sizes are held to PostgreSQL's by the scenarios and random scripts."""

from decimal import Decimal
from itertools import takewhile
from operator import eq

import pytest
from hypothesis import given
from hypothesis import strategies as some

from pgsim import Database
from pgsim.engine.format import columns as types
from pgsim.engine.format.columns import Column, Layout
from pgsim.engine.format.encoding import SharedEnds, data_bytes
from pgsim.engine.setup import Setup
from pgsim.experiments.pgbench import TPCB, Bank

VALUES = {
    types.BOOL: [True, False],
    types.INT2: [0, 1, 256, -1],
    types.INT4: [0, 1, 65536, -1],
    types.INT8: [0, 1, 2**40],
    types.FLOAT8: [0.0, -0.0, 1.5],
    types.NUMERIC: [Decimal("1.0"), Decimal("1.00"), Decimal(12345678)],
    types.TEXT: ["", "abcdef", "abcxef", "é" * 70],
}


@given(some.data(), some.lists(some.sampled_from(list(VALUES)), min_size=1, max_size=9))
def test_the_shared_ends_are_those_of_the_bytes(data, kinds):
    columns = [Column("", kind) for kind in kinds]
    layout = Layout(columns, Setup(maxalign=data.draw(some.sampled_from([4, 8]))))
    draws = [some.sampled_from([*VALUES[kind], None]) for kind in kinds]
    old = tuple(map(data.draw, draws))
    changed = data.draw(some.sets(some.sampled_from(range(len(kinds))), max_size=2))
    new = tuple(data.draw(draws[n]) if n in changed else value for n, value in enumerate(old))

    def shared(one, other):
        count = len(list(takewhile(bool, map(eq, one, other))))
        return count if count >= 3 else 0

    before, after = (data_bytes(row, columns, layout) for row in (old, new))
    front = shared(before, after)
    back = shared(before[front:][::-1], after[front:][::-1])
    length = layout.header_size(new) + len(after)
    assert SharedEnds(columns, layout).between(old, new, length) == (front, back)


def test_a_log_that_is_only_counted_is_as_long_as_one_that_is_kept():
    def logged(max_wal_size):
        bank = Bank(Setup(max_wal_size=max_wal_size), 500, 2, 90)
        list(bank.run(TPCB, 400, 3, 1))
        wal = bank.server.wal
        return wal.lsn, wal.records, wal.bytes, [page.lsn for page in bank.accounts.pages]

    assert logged(0) == logged(2**30)


@pytest.mark.parametrize(("era", "least", "most"), [("15", 65, 75), ("2011", 1040, 1100)])
def test_only_today_s_update_leaves_out_what_it_shares(era, least, most):
    db = Database(era)
    db.sql("CREATE TABLE t AS SELECT 0 AS n, ''::char(1000); UPDATE t SET n = 1")
    assert least <= db.wal().rows[-2].len <= most


def test_the_listing_the_counters_and_explain_agree():
    db = Database()
    db.sql("CREATE TABLE t (n int PRIMARY KEY); INSERT INTO t VALUES (1); CHECKPOINT; BEGIN")
    plan = repr(db.sql("EXPLAIN (ANALYZE, WAL) INSERT INTO t VALUES (2)"))
    rows = db.wal(last=2).rows
    assert f"WAL: records=2 fpi=2 bytes={sum(row.len for row in rows)}" in plan
    assert [(row.rmgr, row.flushed) for row in rows] == [("Heap", False), ("Btree", False)]
    assert db.sql("SELECT pg_current_wal_insert_lsn()::text").value == rows[-1].end_lsn
    counted = db.sql("SELECT wal_records, wal_bytes FROM pg_stat_wal").rows
    assert counted == db.analyse("SELECT count(*), sum(len) FROM wal").rows
