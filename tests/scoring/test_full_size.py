"""The record of the runs at their original size: that it is current, and what it shows."""

from collections import Counter

import pytest

from pgsim import reproduce
from pgsim.engine.heap import prune
from pgsim.lessons.hot_under_load import workload as hot
from pgsim.lessons.hot_under_load.study import HotStudy
from pgsim.lessons.killed_entries.study import KilledStudy
from pgsim.lessons.studies import STUDIES, at_full_size, score
from pgsim.scoring.jobs import shipped
from pgsim.scoring.verdicts import recorded
from tests.scoring.tables import copy_with


def jobs_of(kind):
    # The pace of autovacuum is taken from the record. test_scoreboard.py checks it.
    return kind.fitted_to(full=shipped()).jobs()


@pytest.mark.parametrize("kind", STUDIES)
def test_the_engine_has_not_drifted_from_the_record(kind):
    drifted = [job.name for job in jobs_of(kind) if job.fingerprint() != shipped()[job.name][0]]
    assert drifted == [], "run `make full-size`"


def test_a_change_to_a_rule_shows_as_drift(monkeypatch):
    monkeypatch.setattr(hot, "_run", hot._run.__wrapped__)
    monkeypatch.setattr(prune, "LEAST_WANTED", 4000)
    (job,) = (each for each in jobs_of(HotStudy) if each.name == "hot/small-tables/hot")
    assert job.fingerprint() != shipped()[job.name].fingerprint


def test_the_record_has_every_job_and_no_other():
    assert set(shipped()) == {job.name for kind in STUDIES for job in jobs_of(kind)}


def test_the_sizes_are_the_threads():
    counts = {name: job.counts for name, job in shipped().items()}
    for name in ("accounts-only/head", "accounts-only/hot", "tpcb/head", "tpcb/hot"):
        assert counts[f"hot/{name}"]["updates"]["accounts"] == 4_500_000
        assert counts[f"hot/{name}"]["initial_pages"]["accounts"] == 157_895
    assert {counts[f"visibility/{n}"]["disk"]["rows"] for n in (10, 500, 1500, 2500)} == {2_000_000}
    assert counts["cluster/patch"]["rounds"][10]["live_rows"] == 1_000_000
    assert counts["ring/copy"]["copy"]["1"][0]["dirtied"] == 416_667
    last = KilledStudy.fitted_to(full=shipped()).work("seqscan", "before")[2]
    assert last.tuples_tested == pytest.approx(2 * 12_500, rel=0.01)


def test_each_change_of_verdict_is_explained():
    pairs = zip(recorded(), at_full_size(), strict=True)
    changed = {small.id for small, full in pairs if small.verdict != full.verdict}
    assert changed == {row for study in STUDIES for row in study.changes_with_size}
    assert all(each.note for each in at_full_size() if each.verdict == "missed")


def test_only_the_fitted_rows_reach_the_full_size_either(tmp_path):
    fitted = {each.id for each in at_full_size() if each.verdict == "fitted"}
    path = copy_with(tmp_path, lambda row: row.value if row.id in fitted else row.value * 3 + 1)
    simulated = [each.simulated for each in score("", path, full=shipped())]
    assert simulated == [each.simulated for each in at_full_size()]


def test_a_scoreboard_keeps_the_two_sizes_together():
    scores = reproduce("visibility/")
    scores.reverse()
    assert repr(scores).splitlines()[1].startswith(scores[0].id)
    verdicts = scores.analyse("SELECT verdict FROM scores JOIN full_size USING (id, verdict)").rows
    assert Counter(verdicts) == {("fitted",): 4, ("reproduced",): 2, ("missed",): 1}
