"""What pgsim does not model is refused by name, and what is too big is refused at once."""

import pytest

from pgsim.sql.syntax.reader import DEEPEST
from tests.sql.syntax.test_any_input import NESTINGS, nested

REFUSED = {
    "SELECT * FROM (t JOIN t u USING (id)) j": "an alias for a join",
    "SELECT * FROM t LEFT JOIN t u USING (id) FOR UPDATE": "FOR UPDATE in an outer join",
    "SELECT u FROM t LEFT JOIN t u ON false": "a whole row from the nullable side",
    "SELECT (SELECT max(t.a) FROM t u) FROM t": "an aggregate of an outer query",
    "SELECT (1, 2) < (1, 3)": "comparing rows",
    "SELECT ARRAY[[1]]": "arrays of arrays",
    "SELECT stddev(a) FROM t": "stddev",
    "SELECT relacl FROM pg_class": "relacl",
    "DECLARE c CURSOR WITH HOLD FOR TABLE t": "WITH HOLD",
    "FETCH BACKWARD 1 FROM c": "BACKWARD",
    "SELECT :n": "psql's variables",
    "COPY t TO stdout": "COPY TO",
    "COPY t FROM '/etc/passwd'": "COPY from a file",
    "CREATE TABLE u (a int[])": "integer[]",
    "CREATE MATERIALIZED VIEW u AS SELECT 1": "MATERIALIZED VIEW",
    "CREATE FUNCTION f() RETURNS int AS 'BEGIN END' LANGUAGE plpgsql": "plpgsql",
    "CREATE FUNCTION f() RETURNS void AS 'VACUUM' LANGUAGE sql": "a function with any statement",
    "ALTER TABLE t ALTER a SET COMPRESSION lz4": "COMPRESSION lz4",
    "\\set n 1": "psql",
    "SELECT row_number() OVER () FROM t": "window functions",
    "SELECT a FROM t GROUP BY ROLLUP (a)": "ROLLUP",
    "SELECT * FROM (SELECT * FROM t) s FOR UPDATE": "FOR UPDATE of anything but a table",
    "SELECT * FROM (SELECT * FROM t FOR SHARE) s WHERE a = 1": "a WHERE outside a subquery",
    "SELECT * FROM t TABLESAMPLE SYSTEM (1)": "TABLESAMPLE",
    "SELECT * INTO u FROM t": "SELECT INTO",
    "SELECT 'a' ~ 'b'": "the operator ~",
    "SELECT 'a' LIKE 'b' ESCAPE '!'": "ESCAPE",
    "SELECT repeat(a => 'x')": "named arguments",
    "SELECT substring('abc' FROM 'b')": "SUBSTRING with a pattern",
    "SELECT * FROM pg_catalog.t": "schemas",
    "INSERT INTO t OVERRIDING SYSTEM VALUE VALUES (1)": "OVERRIDING SYSTEM VALUE",
    "SELECT 'NaN'::float8": "NaN",
    "SELECT now() + interval '1 month'": "month",
    "SELECT '01/02/2020'::date": "dates written",
    "SELECT pg_switch_wal()": "pg_switch_wal",
    "SELECT * FROM pg_roles": "pg_roles",
    "SELECT * FROM other.t": "schemas",
    "UPDATE t SET (a, b) = (SELECT 1, 2)": "SET (a, b)",
    "SET lock_timeout = '1s'": "lock_timeout",
    "BEGIN ISOLATION LEVEL SERIALIZABLE": "SERIALIZABLE",
    "CREATE TABLE u (a jsonb)": "jsonb",
    "CREATE TABLE u (a bytea)": "bytea",
    "CREATE TABLE u (a int REFERENCES t INITIALLY DEFERRED)": "INITIALLY",
    "ALTER TABLE t ADD CHECK (a > 0) NOT VALID": "NOT VALID",
    "CREATE TABLE u (a int UNIQUE DEFERRABLE)": "DEFERRABLE",
    'CREATE TABLE u (a text COLLATE "en_US")': "COLLATE",
    "CREATE TABLE u (a int) PARTITION BY RANGE (a)": "PARTITION",
    "CREATE EXTENSION postgis": "postgis",
    "CREATE INDEX ON t USING hash (a)": "hash indexes",
    "VACUUM (PARALLEL 2) t": "PARALLEL",
    "EXPLAIN (FORMAT json) SELECT 1": "FORMAT",
    "SET work_mem = '1MB'": "work_mem",
    "SET max_parallel_workers_per_gather = off": "but 0",
    "\\d t": "psql",
}


@pytest.mark.parametrize(("statement", "name"), REFUSED.items())
def test_refused_by_name(sql, statement, name):
    error = sql.error(statement)
    assert error.sqlstate == "0A000"
    assert name in error.message
    assert list(sql.server.tables) == ["t"]


@pytest.mark.parametrize(
    "statement",
    [
        "SELEC 1",
        "SELECT 1,, 2",
        "SELECT id, FROM t",
        "SELECT * FORM t",
        "SELECT * FROM t LIMIT 1, 2",
        "UPDATE t WHERE id = 1 SET v = 1",
        "SELECT * FROM t LIMIT 1 WHERE id = 1",
        "SELECT * FROM t ORDER id",
        "SELECT 1 < 2 < 3",
        "SELECT (1",
        "SELECT 'open",
        "SELECT 1 /* open",
        "INSERT t VALUES (1)",
        "INSERT INTO t VALUE (1)",
        "UPDATE t v = 1",
        "DELETE t",
        "CREATE TABEL u (a int)",
        "CREATE TABLE u (a int,)",
        "CREATE TABLE u (a int) fillfactor",
        "CREATE INDEX i t (a)",
        "VACUUM t t",
        "CHECKPOINT now",
        "COMMIT please",
        "SELECT 1 SELECT 2",
    ],
)
def test_a_typo_is_a_syntax_error(sql, statement):
    assert sql.error(statement).sqlstate == "42601"


@pytest.mark.parametrize(
    "statement",
    [
        "INSERT INTO t SELECT g FROM generate_series(1001, 1000000000) g",
        "INSERT INTO t SELECT generate_series(1001, 1e9)",
        "INSERT INTO t VALUES (generate_series(1001, 9223372036854775807))",
        "INSERT INTO t SELECT a FROM generate_series(1001, 99999) a, generate_series(1, 99999) b",
        "INSERT INTO t SELECT length(repeat('x', 2000000000))",
        "INSERT INTO t SELECT length(lpad('x', 2000000000))",
    ],
)
def test_too_much_is_refused_before_anything_is_written(sql, statement):
    assert sql.error(statement).sqlstate == "54000"
    assert sql("SELECT n_tup_ins FROM pg_stat_user_tables").rows == [(1000,)]


@pytest.mark.parametrize("kind", NESTINGS)
def test_what_nests_as_deep_as_the_limit_runs(sql, kind):
    assert sql(nested(kind, DEEPEST)).rows == [(1,)]


@pytest.mark.parametrize(("operator", "length"), [("+", 400), ("AND", 10_000), ("OR", 10_000)])
def test_a_long_chain_runs(sql, operator, length):
    chain = f" {operator} ".join(["id" if operator == "+" else "id > 0"] * length)
    [(found,)] = sql(f"SELECT {chain} FROM t WHERE id = 1").rows
    assert found == (length if operator == "+" else True)


@pytest.mark.parametrize(
    "query",
    [
        "SELECT count(*) FROM t x, t y WHERE x.id + y.id < 0",
        "SELECT count(*) FROM t x JOIN t y USING (v) WHERE x.id + y.id < 0",
        "SELECT sum((SELECT count(*) FROM t y WHERE y.b < x.b)) FROM t x",
        "WITH RECURSIVE n AS (SELECT 1 UNION ALL SELECT 1 FROM n, t WHERE id + 0 = 1) TABLE n",
    ],
)
def test_a_runaway_join_meets_its_limit(sql, monkeypatch, query):
    monkeypatch.setattr("pgsim.sql.limits.MOST_PAIRS", 20_000)
    assert "20,000 pairs of rows" in sql.error(query).message


def test_a_function_or_a_view_that_needs_itself_is_stopped(sql):
    sql("""CREATE FUNCTION f(int) RETURNS int AS 'SELECT f($1)' LANGUAGE sql;
           CREATE VIEW w AS SELECT 1 AS n; CREATE OR REPLACE VIEW w AS TABLE w""")
    assert [sql.error(query).sqlstate for query in ("SELECT f(1)", "TABLE w")] == ["54001"] * 2


def test_a_table_stops_growing_at_the_limit(sql, monkeypatch):
    monkeypatch.setattr("pgsim.sql.limits.MOST_PAGES", 8)
    assert sql.error("INSERT INTO t SELECT -id FROM t").sqlstate == "54000"
    assert sql("SELECT count(*) FROM t").rows == [(1000,)]


@pytest.mark.parametrize(
    ("statement", "sqlstate"),
    [
        pytest.param("SELECT " + "(" * 5000 + "1" + ")" * 5000, "54001", id="deep"),
        pytest.param("SELECT 1" + " + id" * 5000 + " FROM t", "54001", id="long chain"),
        pytest.param("SELECT true" + " BETWEEN 't' AND 't' IS TRUE" * 50, "54000", id="doubling"),
        ("SELECT date '9999-12-31' + 1", "22003"),
        ("SELECT 1e999999999", "0A000"),
        ("SELECT '\0'", "22021"),
    ],
)
def test_python_limits_come_out_as_sql_errors(sql, statement, sqlstate):
    assert sql.error(statement).sqlstate == sqlstate
