"""pgbench's language: its values against the real one's, and its mistakes."""

import subprocess

import pytest

import pgsim
from pgsim.arguments import BadArgument
from pgsim.engine.server import Server
from pgsim.judge.postgres import connect, driver, find_programs, scratch_database
from pgsim.sql.connection import Connection
from pgsim.workloads.clients import Clients
from pgsim.workloads.script import Script, Source
from pgsim.workloads.workload import Workload

EXPRESSIONS = r"""
    random(1, 10); random(-5000, 5000); random(7, 7); random(0, 4611686018427387904)
    random_exponential(1, 1000, 3.5); random_gaussian(1, 1000, 2.5); random_zipfian(1, 1000, 1.5)
    random_zipfian(5, 100000, 1.01); random_zipfian(1, 3, 1000); :default_seed; :random_seed
    hash(:r); hash_murmur2(-:r, 5432); hash_fnv1a(:r); hash_fnv1a(-10, -3); :client_id + :scale
    permute(:r, 1000); permute(-:r, 17, 42); permute(:r, 2); permute(3, 1); permute(:r, 1 << 62)
    1 + 2 * 3 - -4; 7 / 2; -7 / 2; 7 / -2.0; -7 % 3; mod(7, -3); 7.6 % 2; 1e3; .5 + 1.; 1 / 3.0
    1 | 2 # 7 & 6; 1 << 3 >> 1; ~ 5 + 1; -8 >> 1; -9223372036854775808; int(2.5) + int(3.5)
    1 < 2; 2.0 <> 2; 3 != 4 AND false; NOT false OR NULL; NULL OR true; true AND NULL; not 1 = 2
    1 IS NULL; NULL IS NOT NULL; 1 IS TRUE; true is true; (1 = 0) IS FALSE; NULL ISNULL; 1 NOTNULL
    CASE WHEN :r > 500 THEN 1.5 WHEN :r > 100 THEN 2 END; CASE WHEN 0 THEN 1 / 0 ELSE 3 END
    abs(-3); ABS(-3.5); double(3); exp(1); ln(2); sqrt(2.0); pi(); pow(2, 10); power(2.0, -1)
    greatest(1, 2.5, 3); least(4, 2, 9); least(NULL, 1); 1 + NULL; :given * 2; :word AND true
    false AND random(1, 9) > 1; random(1, 1000000); 1 / 0.0; ln(0)"""
SCRIPT = "\\set r random(1, 1000)\n" + "".join(
    f"\\set x {expression.strip()}\nINSERT INTO t (x) VALUES (':x');\n"
    for expression in EXPRESSIONS.strip().replace("\n", ";").split(";")
)
SCRIPT += r"""
    -- a comment, with a ; and a \set in it
    \set long 1 + \
              2
    SELECT :long AS a, 'it''s; \x' AS b, :r > 500 AS c, 1.50 AS d \gset p_
    SELECT 1 AS never WHERE false \aset
    \sleep 1 us
    \if :p_c
        \if :r > 750
            INSERT INTO t (x) VALUES (':p_a::text :unknown');
        \endif
    \elif :r > 250
        INSERT INTO t (x) VALUES (:p_d::text)
    \else
        \set x :p_d * 2
        INSERT INTO t (x) VALUES (':x'); INSERT INTO t (x)
            VALUES ('two');
    \endif"""
TABLE, FOUND = "CREATE TABLE t (n serial, x text)", "SELECT lower(x) FROM t ORDER BY n"


@pytest.mark.parametrize("seed", [0, 5, 2**63 + 11])
def test_every_value_is_pgbench_s(seed, dsn, tmp_path):
    sources = [Source("a", SCRIPT, 3), Source("b", "INSERT INTO t (x) VALUES ('b')", 2)]
    variables = {"given": "2.25", "word": "yes"}
    workload = Workload(scripts=sources, transactions=25, seed=seed, variables=variables)
    (ours := Connection(server := Server())).execute(TABLE)
    list(Clients(server, [*map(Script, sources)], workload).run())

    flags = ["-n", "-t25", f"--random-seed={seed}", *(f"-D{n}={v}" for n, v in variables.items())]
    for name, text, weight in sources:
        (tmp_path / name).write_text(text)
        flags.append(f"-f{tmp_path / name}@{weight}")
    with scratch_database(dsn) as name, connect(dsn, name) as theirs:
        theirs.execute(TABLE)
        there = driver().conninfo.make_conninfo(dsn, dbname=name)
        subprocess.run([find_programs() / "pgbench", *flags, there], check=True)
        assert ours.execute(FOUND).rows == theirs.execute(FOUND).fetchall()


@pytest.mark.parametrize(
    ("mistake", "message"),
    [
        ("\\set x random(1, 10", "ends too soon"),
        ("\\set x randm(1, 10)", "no function randm: try random"),
        ("\\set x random(1)", "random takes 2 arguments"),
        ("\\set x 1 < 2 < 3", 'syntax error at "<"'),
        ("\\set x y", "a variable is written :y"),
        ("\\set x 1;", 'syntax error at ";"'),
        ("\\set :x 1", "no colon"),
        ("\\set x :y", "nothing sets the variable y"),
        ("\\set x 99999999999999999999", "too large"),
        ("\\set x " + "(" * 900, "too deeply nested"),
        ("SELECT :y;", "nothing sets the variable y"),
        ("SELEC 1;", 'syntax error at or near "SELEC"'),
        ("SELECT 'open;", "unterminated quoted string"),
        ("SELECT rank() OVER ();", "window"),
        ("COPY t FROM stdin;", "belongs in the setup"),
        ("\\shell ls", r"does not run \\shell"),
        ("\\setshell x ls", r"does not run \\setshell"),
        ("\\startpipeline", r"does not run \\startpipeline"),
        ("\\endfi", r"try \\endif"),
        ("\\gset", "takes the place of a query's semicolon"),
        ("\\if 1", r"has no \\endif"),
        ("\\else", r"has no \\if"),
        ("\\sleep soon", "needs a number"),
    ],
)
def test_a_mistake_is_found_before_the_setup_runs(mistake, message):
    with pytest.raises(BadArgument, match=f"^script 1, line 3: .*{message}"):
        pgsim.bench(setup="SELECT 1 / 0", scripts=f"SELECT 1;\n-- and then\n{mistake}\nSELECT 2;")


@pytest.mark.parametrize(
    ("mistake", "message"),
    [
        ("\\set x 1 / 0", "division by zero"),
        ("\\set x 9223372036854775807 + 1", "too large"),
        ("\\set x random(2, 1)", "is empty"),
        ("\\set x random_zipfian(1, 9, 0.9)", "from 1.001"),
        ("\\set x true + 1", "true is not a number"),
        ("\\set x 1 AND 1", "need true or false"),
        ("\\set x :x", "has not been set yet"),
        ("SELECT 1 AS x WHERE false \\gset", "gave 0"),
        ("SELECT 1 \\gset", "with AS"),
        ("BEGIN;", "still open"),
    ],
)
def test_one_that_shows_only_in_the_run_has_its_line_too(mistake, message):
    with pytest.raises(BadArgument, match=f"^script 1, line 2: .*{message}"):
        pgsim.bench(scripts=f"SELECT 1;\n{mistake}")


def test_a_mistake_in_the_setup_has_its_line():
    with pytest.raises(pgsim.SqlError, match=r"^the setup, line 3: .*syntax error"):
        pgsim.bench(setup="SELECT 1 / 0;\nCREATE TABLE t (\n a int,, b int)", scripts="SELECT 1")


def test_a_variable_may_name_a_table():
    script = "\\set n random(1, 2)\nINSERT INTO :prefix:n VALUES (1)"
    setup = "CREATE TABLE t1 (a int); CREATE TABLE t2 (a int)"
    run = pgsim.bench("-D prefix=t", setup=setup, scripts=script)
    assert [each["pages_after"] for each in run.counts["relations"].values()] == [1, 1]
