"""The power fails at random: in statements, splits, vacuums and recovery itself."""

from collections import Counter
from contextlib import suppress
from random import Random

import pytest

from pgsim import Database, SqlError
from tests.judge.scripts import FIRST_TINKERER, generate

QUICK, LONG = 16, 600
SEQUENTIAL = "SET enable_indexscan = off; SET enable_bitmapscan = off; SET enable_seqscan = on;"
BY_INDEX = "SET enable_indexscan = on; SET enable_seqscan = off;"


def seeds(first=0):
    slow = pytest.mark.slow
    return [pytest.param(first + n, marks=[slow] * (n >= QUICK)) for n in range(LONG)]


def settings_for(random):
    return {
        "era": random.choice(["15"] * 5 + ["2011", "2007", "2002"]),
        "shared_buffers": random.choice([16, 16, 32, 16384]),
        "max_wal_size": random.choice([0, 0, 2, 16]),
        "full_page_writes": random.random() < 0.5,
        "autovacuum": random.random() < 0.3,
        "autovacuum_naptime": 3,
        "autovacuum_vacuum_threshold": 5,
    }


def recover(db, random):
    while random.random() < 0.3:
        db.recover(crash_after=random.choice([0, 3, 20, 100, 10_000]))
    return db.recover()


def check_pool(db):
    for page in (page for fork in db._server.forks() for page in fork.pages):
        assert page.buffer is not None or not page.dirty
        assert not page.pins


class Shop:
    """Statements on a table with deep indexes and long values, and a dict that does the same."""

    def __init__(self, random):
        self.random, self.rows, self.last = random, {}, 0
        self.width = random.choice([5, 300, 900])
        self.keys = random.choice([3, 40, 10_000])
        self.db = Database(recovery=True, **settings_for(random))
        self.toasts = self.db._server.settings.short_varlena  # older eras' TOAST is not modelled
        self.db.sql("""
            CREATE TABLE t (id int PRIMARY KEY, k text, v int, long text);
            ALTER TABLE t ALTER long SET STORAGE EXTERNAL;
            ALTER TABLE t ALTER k SET STORAGE PLAIN;
            CREATE INDEX by_k ON t (k)""")

    def key(self, number):
        return str(number * 7919 % self.keys).ljust(self.width, "x")

    def key_in_sql(self, number):
        return f"rpad(({number} * 7919 % {self.keys})::text, {self.width}, 'x')"

    def change(self, rows):
        """Some SQL, and the rows as it would leave them."""
        random, rows = self.random, dict(rows)
        low = random.randrange(self.last + 1)
        high = low + random.choice([0, 5, 60, 500])
        chosen, where = [n for n in rows if low <= n <= high], f"WHERE id BETWEEN {low} AND {high}"
        kind = random.choice(
            ["insert"] * 3 + ["hot", "delete"] * 2 + ["key"] + ["long"] * self.toasts
        )
        if kind == "insert":
            first, self.last = self.last + 1, self.last + random.choice([1, 20, 150])
            rows |= {n: (self.key(n), 0, 0) for n in range(first, self.last + 1)}
            new = f"n, {self.key_in_sql('n')}, 0, '' FROM generate_series({first}, {self.last}) n"
            return f"INSERT INTO t SELECT {new}", rows
        if kind == "delete":
            return f"DELETE FROM t {where}", {n: rows[n] for n in rows.keys() - chosen}
        for n in chosen[:4] if kind == "long" else chosen:
            k, v, long = rows[n]
            rows[n] = {
                "hot": (k, v + 1, long),
                "key": (self.key(n + v + 1), v, long),
                "long": (k, v, 5000 + n),
            }[kind]
        assignment = {
            "hot": f"v = v + 1 {where}",
            "key": f"k = {self.key_in_sql('(id + v + 1)')} {where}",
            "long": f"long = repeat('y', 5000 + id) WHERE id IN ({str([0, *chosen[:4]])[1:-1]})",
        }
        return f"UPDATE t SET {assignment[kind]}", rows

    def transaction(self):
        random = self.random
        if random.random() < 0.35:
            upkeep = ["VACUUM t"] * 6 + ["VACUUM FREEZE t", "VACUUM FULL t", "REINDEX TABLE t"]
            return random.choice([*upkeep, "CHECKPOINT", "SELECT count(*) FROM t"]), self.rows
        (first, rows), how = self.change(self.rows), random.random()
        if how < 0.6:
            return first, rows
        second, both = self.change(rows)
        if how < 0.75:
            return f"BEGIN; {first}; SAVEPOINT s; {second}; COMMIT", both
        if how < 0.9:
            return f"BEGIN; {first}; SAVEPOINT s; {second}; ROLLBACK TO s; COMMIT", rows
        return f"BEGIN; {first}; {second}; ROLLBACK", self.rows

    def found(self):
        rows = self.db.sql(f"{SEQUENTIAL} SELECT id, k, v, length(long) FROM t").rows
        for order in ("id", "k"):
            query = f"{BY_INDEX} SELECT id, k, v, length(long) FROM t ORDER BY {order}"
            assert "Index Scan" in repr(self.db.sql(query.replace("SELECT", "EXPLAIN SELECT")))
            assert Counter(self.db.sql(query).rows) == Counter(rows)
        only = self.db.sql("SELECT id FROM t WHERE id > 0").rows  # by the visibility map
        assert [n for (n,) in only] == sorted(row[0] for row in rows)
        return {row[0]: row[1:] for row in rows}


@pytest.mark.parametrize("seed", seeds())
def test_just_the_committed_rows_survive(seed):
    shop = Shop(random := Random(seed))
    db = shop.db
    for _ in range(25):
        sql, afterwards = shop.transaction()
        if random.random() < 0.7:
            db.sql(sql)
            shop.rows = afterwards
            continue
        after = random.randrange(random.choice([4, 30, 300]))
        said = repr(db.crash(sql, after=after, flush=random.random() < 0.7))
        recovery = recover(db, random)
        assert (recovery.faults, recovery.lost_rows, recovery.ghost_rows) == ([], {}, {})
        check_pool(db)
        found = shop.found()
        if "when it has ended" in said:
            assert found == afterwards
        elif db._server.settings.autovacuum or db._server.settings.max_wal_size:
            assert found in (shop.rows, afterwards)  # those two log more after the commit
        else:
            assert found == shop.rows
        shop.rows = found


def contents(db):
    """Of the tables that are logged."""
    names = db.sql("SELECT relname FROM pg_class WHERE relkind = 'r' AND relpersistence = 'p'").rows
    return {name: Counter(db.sql(f"SELECT * FROM {name}").rows) for (name,) in names}


@pytest.mark.parametrize("seed", seeds() + seeds(FIRST_TINKERER))
def test_with_several_sessions_and_changes_to_the_catalog_a_crash_is_like_a_restart(seed):
    random, steps = Random(seed), generate(seed)
    settings = settings_for(random) | {"era": "15"}
    db, twin = Database(recovery=True, **settings), Database(**settings)
    first = random.randrange(len(steps))
    for session, sql in steps[:first]:
        for each in (db, twin):
            each.sql(sql, session, stop_on_error=False)
    db.crash(flush=random.random() < 0.5)
    twin.restart()
    assert recover(db, random).faults == []
    assert contents(db) == contents(twin)

    for session, sql in steps[first:]:
        if random.random() < 0.8:
            db.sql(sql, session, stop_on_error=False)
            continue
        with suppress(SqlError):
            db.crash(f"-- session {session}\n{sql}", after=random.randrange(40), flush=True)
            recovery = recover(db, random)
            assert (recovery.faults, recovery.ghost_rows) == ([], {})
            assert not recovery.lost_rows.keys() & contents(db).keys()
            check_pool(db)


@pytest.mark.parametrize("seed", seeds())
def test_a_broken_rule_gives_wrong_rows_or_an_error_in_sql_and_says_so(seed):
    random, steps = Random(seed), generate(seed)
    broken = random.choice(["write_ahead_rule", "synchronous_commit", "full_page_writes"])
    settings = settings_for(random) | {"era": "15", "shared_buffers": 16, broken: False}
    db = Database(recovery=True, **settings)
    for session, sql in steps:
        db.sql(sql, session, stop_on_error=False)
        dirty = [page for page in db._server.pool.pages if page and page.dirty and page.lsn]
        dirty = [page for page in dirty if page.fork.kind == "main" and page in page.fork.pages]
        if random.random() < 0.15:
            torn = dirty and broken == "full_page_writes" and random.choice(dirty)
            db.crash(**({"tear": torn.fork.name, "block": torn.block} if torn else {}))
            recovery = recover(db, random)
            recovery.picture(**{name: random.choice(all) for name, all in recovery.choices.items()})
            if broken == "synchronous_commit":
                assert recovery.faults == []
