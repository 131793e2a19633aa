"""Workloads against what PostgreSQL counted, and the command as people will type it."""

import json
import signal
from pathlib import Path
from xml.etree import ElementTree

import pytest

import pgsim
from pgsim.arguments import BadArgument
from pgsim.cli import main
from pgsim.workloads.samples import Sampler
from pgsim.workloads.workload import SHIPPED
from tests.views.legibility import faults

RECORDED = sorted((Path(__file__).parent / "recorded").glob("*.json"))
TABLE = """CREATE TABLE t (id int PRIMARY KEY, a int, b int, pad char(200));
           INSERT INTO t SELECT n, 0, 0, '' FROM generate_series(1, 300) n;
           CREATE INDEX by_b ON t (b); VACUUM ANALYZE;"""
BUMP = "\\set id random(1, 300)\nUPDATE t SET a = a + 1 WHERE id = :id;"


def bench(**changes):
    return pgsim.bench(**{"setup": TABLE, "scripts": BUMP, "transactions": 400} | changes)


def assert_close(ours, theirs):
    assert (ours["seed"], ours["tables"]) == (theirs["seed"], theirs["tables"])
    assert ours["relations"].keys() == theirs["relations"].keys()
    for name, real in theirs["relations"].items():
        own = ours["relations"][name]
        assert own.keys() == real.keys()
        for pages in ("pages_before", "pages_after"):
            assert own[pages] == pytest.approx(real[pages], abs=1), name
        assert own["blks_hit"] == pytest.approx(real["blks_hit"], rel=0.03), name
    assert abs(ours["wal_bytes"] - theirs["wal_bytes"]) <= 0.05 * theirs["wal_bytes"] + 20_000


@pytest.mark.parametrize("run", [0, *(pytest.param(n, marks=pytest.mark.slow) for n in (1, 2))])
@pytest.mark.parametrize("path", RECORDED, ids=lambda path: path.stem)
def test_the_shipped_workloads_count_what_postgres_did(path, run, capsys, monkeypatch):
    recorded = json.loads(path.read_text(encoding="utf-8"))
    theirs = recorded["runs"][run]
    monkeypatch.chdir(SHIPPED / path.stem)
    scripts = " ".join(f"-f {name}@{weight}" for name, weight in recorded["scripts"].items())
    flags = f"--setup setup.sql {scripts} -t {recorded['transactions']} --json"
    flags += f" --random-seed={theirs['seed']} --set shared_buffers={recorded['shared_buffers']}"
    assert main(["bench", *flags.split()]) == 0
    ours = json.loads(capsys.readouterr().out)
    assert ours.keys() == theirs.keys()
    assert_close(ours, theirs)


OTHERS = {
    "long values": {
        "setup": """CREATE TABLE docs (id int PRIMARY KEY, body text);
            ALTER TABLE docs ALTER body SET STORAGE EXTERNAL;
            INSERT INTO docs SELECT n, repeat('x', 3000) FROM generate_series(1, 300) n;
            VACUUM ANALYZE""",
        "scripts": """\\set id random_gaussian(1, 300, 3)
            \\set size random_exponential(100, 9000, 2.5)
            UPDATE docs SET body = repeat('y', :size) WHERE id = :id;""",
        "enable_seqscan": "off",
    },
    "a tiny table": {
        "setup": TABLE.replace("300", "20"),
        "scripts": BUMP.replace("300", "20"),
    },
    "a variant": {"fillfactor": 70, "then": "DROP INDEX by_b", "old_snapshot": True},
    "a foreign key": {
        "setup": TABLE
        + "CREATE TABLE child (id serial PRIMARY KEY, t int REFERENCES t, n numeric)",
        "scripts": {
            """\\set id permute(random_zipfian(0, 299, 1.3), 300) + 1
               BEGIN; INSERT INTO child (t, n) VALUES (:id, :price) RETURNING id AS made \\gset
               \\if :made % 5 = 0
                   ROLLBACK;
               \\else
                   UPDATE t SET b = :made WHERE id = :id; COMMIT;
               \\endif""": 3,
            BUMP: 1,
        },
        "variables": {"price": 1.5},
    },
    "tpcb-like": {"flags": "-b tpcb@3 -N -S"},
}


@pytest.mark.parametrize(
    "name",
    [pytest.param(name, marks=[pytest.mark.slow] * (name == "tpcb-like")) for name in OTHERS],
)
def test_others_agree_with_real_pgbench(name, dsn):
    given = {"seed": 7} | OTHERS[name]
    if flags := given.pop("flags", ""):
        run = pgsim.bench(flags, transactions=1500, compare=True, **given)
    else:
        run = bench(compare=True, transactions=1500, **given)
    assert_close(run.counts, run.counts["postgres"])
    assert "PostgreSQL 15" in repr(run)


def causes(run):
    return " / ".join(f"{each.count} {each.cause}" for each in run.findings)


def test_every_update_that_was_not_hot_has_a_cause():
    run = bench(scripts={BUMP: 3, BUMP.replace("a = a", "b = b"): 1})
    counts = run.counts["tables"]["t"]
    not_hot = [each for each in run.findings if "HOT" in each.topic]
    assert sum(each.count for each in not_hot) == counts["n_tup_upd"] - counts["n_tup_hot_upd"]
    assert "changed a column of by_b" in causes(run)
    assert "found no room on their page, at fillfactor 100" in causes(run)


@pytest.mark.parametrize(
    ("changes", "cause"),
    [
        ({"era": "2007"}, "400 could not be, as HOT is off"),
        ({"old_snapshot": True}, "could not prune it, because of the old snapshot"),
        ({"old_snapshot": True}, "no VACUUM will help while the old snapshot lasts"),
        ({}, "wait for a VACUUM, and autovacuum is off"),
        (
            {"autovacuum": True, "then": "ALTER TABLE t SET (autovacuum_enabled = off)"},
            "autovacuum is off",
        ),
        (
            {"old_snapshot": True, "autovacuum": "on", "autovacuum_naptime": 150},
            "spared by the last",
        ),
    ],
)
def test_the_causes(changes, cause):
    assert cause in causes(bench(**changes))


@pytest.mark.parametrize("rewrite", ["VACUUM FULL t", "CLUSTER t USING by_b"])
def test_a_rewrite_leaves_no_dead_tuples(rewrite):
    run = bench(scripts=f"UPDATE t SET b = b + 1; {rewrite};", transactions=3)
    assert "dead" not in causes(run)
    assert {each.dead_tuples for each in run.samples} == {0}


@pytest.mark.parametrize(
    ("call", "words"),
    [
        (lambda: pgsim.bench(setup=TABLE), "a setup but no script"),
        (lambda: bench(transaction=5), "did you mean transactions"),
        (lambda: bench(scripts="\\set s 1\nUPDATE t SET pad = :'s';"), "pgbench's is ':s'"),
        (lambda: bench(autovacuum=True, compare=True), "a script that runs VACUUM"),
        (lambda: pgsim.side_by_side(bench(), bench()), "a dict"),
    ],
)
def test_a_habit_from_elsewhere_is_put_right(call, words):
    with pytest.raises(BadArgument, match=words):
        call()


def test_the_cures():
    def hot(**changes):
        return bench(**changes).counts["tables"]["t"]["n_tup_hot_upd"]

    assert hot() < hot(fillfactor=80) == 400
    indexed = BUMP.replace("a = a", "b = b")
    assert hot(scripts=indexed) == 0 < hot(scripts=indexed, then="DROP INDEX by_b")


def test_the_pool_is_cold_and_can_be_sized_against_the_table():
    def reads(**changes):
        big = TABLE.replace("1, 300", "1, 3000")
        read = "\\set id random(1, 3000)\nSELECT a FROM t WHERE id = :id"
        return bench(setup=big, scripts=read, **changes).counts["relations"]["t"]

    cached = reads()
    assert 0.9 * cached["pages_after"] < cached["blks_read"] <= cached["pages_after"]
    assert reads(table_to_cache=4)["blks_read"] > 3 * cached["blks_read"]
    assert reads(shared_buffers="256kB") == reads(shared_buffers=32) != cached


def test_clients_wait_for_each_other_and_a_deadlock_is_counted():
    script = (
        "BEGIN;" + "\n\\set id random(1, 3)\nUPDATE t SET a = a + 1 WHERE id = :id;" * 2 + "END"
    )
    run = bench(scripts=script, clients=5, transactions=40)
    assert run.transactions == 200
    assert run.waits > 20
    assert run.failures["deadlock"] > 0
    assert run.counts == bench(scripts=script, clients=5, transactions=40).counts


@pytest.mark.usefixtures("stop_button")
def test_an_interrupt_keeps_what_was_measured(monkeypatch):
    take = Sampler.take

    def take_and_stop(sampler, done):
        take(sampler, done)
        if done == 80:
            signal.raise_signal(signal.SIGINT)

    monkeypatch.setattr(Sampler, "take", take_and_stop)
    run = bench()
    assert repr(run).startswith("Interrupted after 80 transactions")
    assert run.counts["tables"]["t"]["n_tup_upd"] == run.counts["interrupted_after"] == 80


def test_samples_sliders_and_variants():
    run = bench()
    query = "SELECT max(n_tup_upd), count(*) FROM samples WHERE relation = 't'"
    assert run.analyse(query).rows == [(400, 51)]
    both = pgsim.side_by_side({"as it is": run, "<cured>": bench(fillfactor=80)})
    assert "<cured>: 400 transactions" in both.text
    under_sliders = pgsim.sliders(lambda fillfactor: bench(fillfactor=fillfactor), fillfactor=[90])
    assert faults(both) == faults(under_sliders.picture()) == []


@pytest.mark.parametrize(
    "script", ["SELECT 1", "\\set x 1", "CREATE TEMP TABLE u (); DROP TABLE u"]
)
def test_a_run_with_nothing_to_draw(script):
    assert "2 transactions" in pgsim.bench(scripts=script, transactions=2).report().text


def test_the_page_keeps_a_script_as_text(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("<i>.sql").write_text("SELECT '</pre><script>é'\r\n", encoding="utf-16")
    assert main(["bench", "-f", "<i>.sql", "--html", "report.html"]) == 0
    page = Path("report.html").read_text(encoding="utf-8")
    assert "&lt;/pre&gt;&lt;script&gt;é" in page
    assert "<i>" not in page
    ElementTree.fromstring(page[page.index("<svg") : page.rindex("</svg>") + 6])


@pytest.mark.parametrize(
    ("flags", "message"),
    [
        ("-T 10", "pgsim has no -T"),
        ("--frobnicate", "--frobnicate"),
        ("-f missing.sql", "cannot read missing.sql"),
        ("-b nothing", "one of tpcb-like"),
        ("-b s", "one of tpcb-like"),
        ("-S -t 0", "transactions must be"),
        ("-b select@x", "the weight of select"),
        ("-b select@0", "a weight above 0"),
        ("-S -D x", "NAME=VALUE"),
        ("-S --set shared_bufers=1", "did you mean shared_buffers"),
        ("-S --set shared_buffers=8kB", "shared_buffers must be from 16"),
        ("-S --set autovacuum_naptime=1min", "there is no clock"),
        ("-S --set enable_seqscan=perhaps", "enable_seqscan"),
        ("-S --set ring_policy=os", "must name a policy"),
        ("-S --set hot=off --compare", "cannot be compared under hot"),
        ("-S -s 100", "scale must be"),
        ("--workload ..", "counter_ff100, job_queue"),
        ("--then 'x", "never closed"),
    ],
)
def test_a_wrong_flag_is_named(flags, message):
    with pytest.raises(BadArgument, match=message):
        pgsim.bench(flags)


def test_the_command_s_status(tmp_path, capsys):
    (script := tmp_path / "s.sql").write_text("SELECT 1;\nSELECT * FROM nowhere;\n")
    assert main(["bench", "-f", str(script)]) == 1
    assert f'{script}, line 2: ERROR:  42P01: relation "nowhere"' in capsys.readouterr().err
    assert main(["bench", "-f", str(script), "--html", str(script)]) == 2
    assert script.read_text().startswith("SELECT")
