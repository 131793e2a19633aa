"""A plan that is used again gives what a fresh one would: the same rows, pages and reasons."""

import re
from pathlib import Path
from random import Random

import pytest

from pgsim import Database
from pgsim.sql import Player, split
from pgsim.sql.commands.prepared import Plan
from tests.judge.scripts import FIRST_TINKERER, generate

SCRIPTS = sorted((Path(__file__).parents[1] / "judge/sql").glob("*.sql"))
TABLES = """
    CREATE TABLE t (id int PRIMARY KEY, v int, s text, c char(4), n numeric(6,2));
    CREATE TABLE u (id serial, t int REFERENCES t, tag text);
    INSERT INTO t SELECT n, n % 7, 'k' || n, n, n / 3.0 FROM generate_series(1, 40) n;"""


def twins():
    fresh, reusing = Database(), Database()
    fresh._player = Player(fresh._server, reuses_plans=False)
    return fresh, reusing


def outcome(db, session, sql):
    output = db.sql(sql, session, stop_on_error=False)
    return repr(output), db._trace.latest, db.references(last=1)


def assert_alike(steps):
    fresh, reusing = twins()
    for session, sql in steps:
        assert outcome(reusing, session, sql) == outcome(fresh, session, sql), sql


@pytest.fixture
def reused(monkeypatch):
    """A list that grows each time that a plan is."""
    runs, bind = [], Plan.bind
    monkeypatch.setattr(Plan, "bind", lambda *given: bind(*given) and not runs.append(1))
    return runs


def varied(sql, random):
    def other(number):
        return str(max(int(number[0]) + random.choice([0, 0, 1, -1, 2]), 0))

    return re.sub(r"(?<![\w.'])\d{1,3}(?![\w.'])", other, sql)


def echoed(steps, random):
    """Each query and change, and then more like it."""
    for session, sql in steps:
        yield session, sql
        if sql.upper().startswith(("SELECT", "INSERT", "UPDATE", "DELETE", "WITH")):
            yield from ((session, varied(sql, random)) for _ in range(3))


def seeds(first):
    return [pytest.param(first + n, marks=[pytest.mark.slow] * (n >= 3)) for n in range(200)]


@pytest.mark.parametrize("seed", seeds(0) + seeds(FIRST_TINKERER))
def test_random_scripts(seed, reused):
    assert_alike(echoed(generate(seed), Random(seed)))
    assert reused


@pytest.mark.slow
@pytest.mark.parametrize("path", SCRIPTS, ids=lambda path: path.stem)
def test_the_tour_of_sql(path):
    steps = [(each.session or "main", each.text) for each in split(path.read_text("utf-8"))]
    assert_alike(echoed([step for step in steps if "stdin" not in step[1].lower()], Random(0)))


@pytest.mark.parametrize(
    "statement",
    [
        "UPDATE t SET v = v + -{n} WHERE id = {n} RETURNING v",
        "SELECT c, n FROM t WHERE s = 'k{n}' OR c = '{n}' OR n = {n}.00",
        "SELECT count(*) FROM t WHERE id BETWEEN {n} AND {n} + 5 GROUP BY v ORDER BY 1 LIMIT {n}",
        "SELECT coalesce((SELECT id FROM t WHERE v = {n} LIMIT 1), 0)",
        "SELECT a.id FROM t a JOIN t b ON a.v = b.v + {n} WHERE a.id < 9 ORDER BY 1",
        "INSERT INTO t (id, v) VALUES ({n} * 20, 1) ON CONFLICT (id) DO UPDATE SET v = t.v + {n}",
        "INSERT INTO u (t, tag) VALUES ({n} * 9, repeat('x', {n} * 40000))",
        "SELECT 6 / ({n} - 3) FROM t WHERE v < 0",
        """WITH next AS (SELECT id FROM t WHERE id > {n} LIMIT 1 FOR UPDATE SKIP LOCKED)
           DELETE FROM t USING next WHERE t.id = next.id RETURNING t.id""",
    ],
)
def test_these_are_planned_once(statement, reused):
    assert_alike([("main", TABLES), *(("main", statement.format(n=n)) for n in range(1, 9))])
    assert len(reused) >= 4


@pytest.mark.parametrize(
    ("setup", "statement"),
    [
        ("", "SELECT id, v, s, c, n, -id FROM t ORDER BY {n} LIMIT 3"),
        ("", "SELECT count(*) FROM t WHERE {n} > 4"),
        ("", "SELECT 'abcdefgh'::varchar({n}), interval '{n} days', {n}e1, E'\\{n}'"),
        ("", "SELECT pg_typeof(-214748364{n} - 1), pg_typeof(214748364{n} + 0), pg_typeof({n})"),
        ("", 'SELECT {n} /* it\'s {n} */ AS "{n}"'),
        ("", "SELECT v % {n}, count(*) FROM t GROUP BY v % {n} ORDER BY 1"),
        ("CREATE INDEX ON t (s)", "SELECT id FROM t WHERE s LIKE 'k{n}%'"),
        ("CREATE INDEX ON t (s) WHERE v > 4", "SELECT id FROM t WHERE v > {n}"),
        ("CREATE INDEX ON t ((v + 5))", "SELECT id FROM t WHERE v + {n} = 9"),
        (
            "",
            "SELECT s FROM t WHERE v = 3; CREATE INDEX ON t (v); SELECT s FROM t WHERE v = 3",
        ),
        ("", "SET enable_indexscan = off; SELECT v FROM t WHERE id = {n}; RESET ALL"),
    ],
)
def test_a_value_that_the_plan_could_turn_on(setup, statement):
    steps = [f"{TABLES} {setup}", *(statement.format(n=n) for n in range(1, 10))]
    assert_alike([("main", each.text) for step in steps for each in split(step)])


def test_a_plan_does_not_outlive_its_table_or_jump_a_queue():
    query = ("main", "SELECT * FROM t WHERE id = 1")
    changes = [
        "BEGIN; LOCK t",
        "ALTER TABLE t ADD z int DEFAULT 5; COMMIT",
        "BEGIN; ALTER TABLE t DROP z",
        "ROLLBACK",
        "UPDATE t SET s = (SELECT string_agg(md5(n::text), '') FROM generate_series(1, 200) n)",
        "DROP TABLE u, t",
    ]
    assert_alike([("main", TABLES), *(s for each in changes for s in [*[query] * 3, ("b", each)])])
