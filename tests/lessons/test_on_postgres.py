"""The lessons tell a student nothing that a real server would contradict."""

from random import Random

import pytest

import pgsim
from pgsim.engine.setup import Setup
from pgsim.judge.postgres import connect, scratch_database
from pgsim.lessons.hot_under_load import pgbench
from tests.conftest import SMALL_POOL
from tests.lessons.running import run_lesson


@pytest.mark.parametrize(
    "lesson", ["00", "01", "02", "03", "04", "05", "06", "08", "09", "10", "11", "13"]
)
def test_every_statement_and_page_of_a_lesson(lesson, request):
    small = lesson in ("05", "09")
    dsn = request.getfixturevalue("small_dsn" if small else "dsn")
    settings = Setup(shared_buffers=SMALL_POOL) if small else Setup()
    databases = [each for each in run_lesson(lesson).makers if each._server.settings == settings]
    assert databases
    for database in databases:
        moments = list(database._recorder.moments)[1:]
        script = "\n".join(f"-- session {each.session}\n{each.sql};" for each in moments)
        # A real server cannot let 60 million go by, so it gets a thousandth, as do the ages.
        if "consume_xids(60000000)" in script:
            script = "SET vacuum_freeze_min_age = 50000;\n" + script.replace("60000000", "60000")
        elif "consume_xids" in script:
            continue
        comparison = pgsim.compare(script, dsn, log=True)
        assert comparison.agrees, comparison


@pytest.mark.parametrize(
    ("hot", "old_snapshot"), [(True, False), (False, False), (True, True)], ids=str
)
def test_the_benchmark_of_lesson_06_on_today_s_server(hot, old_snapshot, dsn):
    ours = pgbench("15", hot=hot, old_snapshot=old_snapshot, maxalign=8)
    updates, random = ours.counts.transactions, Random(2).random
    draws = [random() for _ in range(4 * updates)]  # a client's first of each four is its account
    chosen = [1 + int(each * 2 * updates) for each in draws[::4]]
    with scratch_database(dsn) as name, connect(dsn, name) as main, connect(dsn, name) as idle:
        main.execute(f"""
            CREATE TABLE accounts (aid int, bid int, abalance int, filler char(84))
                WITH (fillfactor = 90);
            INSERT INTO accounts SELECT n, 1, 0, '' FROM generate_series(1, {2 * updates}) n;
            ALTER TABLE accounts ADD PRIMARY KEY (aid)""")
        if not hot:  # an index that stays empty, but makes the column count as indexed
            main.execute("CREATE INDEX ON accounts (abalance) WHERE false")
        if old_snapshot:
            idle.execute("BEGIN ISOLATION LEVEL REPEATABLE READ; SELECT 1")
        measure = "SELECT pg_relation_size('accounts'), pg_relation_size('accounts_pkey')"
        before = main.execute(measure).fetchone()
        main.execute(f"""DO $$ DECLARE chosen int; BEGIN FOREACH chosen IN ARRAY ARRAY{chosen} LOOP
            UPDATE accounts SET abalance = abalance + 1 WHERE aid = chosen;
            COMMIT; END LOOP; END $$""")
        after = main.execute(measure).fetchone()
    growth = [now / then - 1 for now, then in zip(after, before, strict=True)]
    assert growth == pytest.approx([ours.growth("accounts"), ours.growth("accounts_pkey")])
