"""The record of other assumptions is what the models give, and bears out each miss's cause."""

import pytest

from pgsim.lessons.scoreboard import how_sure
from pgsim.lessons.studies import BY_THREAD
from pgsim.scoring.reported import read_reported
from pgsim.scoring.sensitivity import AS_ASSUMED, recorded_variations, simulate, variations
from pgsim.scoring.verdicts import recorded, thread_of
from tests.views.legibility import faults

STALE = "run `make assumptions`"


@pytest.mark.parametrize("thread", BY_THREAD)
def test_the_record_starts_from_the_scoreboard(thread):
    varied = recorded_variations()[thread]
    assert list(varied) == list(variations(BY_THREAD[thread].fitted_to())), STALE
    scores = {each.id: each.simulated for each in recorded(thread)}
    assert varied[AS_ASSUMED] == pytest.approx(scores), STALE
    assert faults(how_sure(thread)) == []


@pytest.mark.parametrize(
    "thread",
    [
        each if each == "visibility" else pytest.param(each, marks=pytest.mark.slow)
        for each in BY_THREAD
    ],
)
def test_the_record_is_what_the_models_give(thread):
    for label, study in variations(BY_THREAD[thread].fitted_to()).items():
        assert simulate(study) == pytest.approx(recorded_variations()[thread][label]), STALE


@pytest.mark.parametrize(
    ("row", "label"),
    [
        ("killed/seqscan/before/run1", "half of a read's cost is CPU"),
        ("killed/seqscan/before/run2", "half of a read's cost is CPU"),
        ("hot/tpcb/head/growth/tellers_pkey", "ANALYZE takes ten times as long"),
        ("hot/tpcb/head/growth/branches_pkey", "ANALYZE takes ten times as long"),
        ("ring/copy/16", "flushes overlap a quarter of the rest"),
        ("ring/vacuum_dirty/32", "flushes overlap a quarter of the rest"),
        ("ring-limit/select/1", "the page cache evicts at random"),
        ("cluster/insert/patch", "a seek costs 4 ms"),
        ("visibility/first-read/500", "or six times"),
    ],
)
def test_a_miss_goes_away_with_its_cause(row, label):
    band, varied = read_reported()[row], recorded_variations()[thread_of(row)]
    assert not band.low <= varied[AS_ASSUMED][row] <= band.high
    assert band.low <= varied[label][row] <= band.high


def test_branches_swell_only_while_they_wait_for_the_one_worker():
    row, varied = "hot/tpcb/head/growth/branches", recorded_variations()["hot"]
    assert varied["three workers"][row] == 0 < read_reported()[row].high < varied[AS_ASSUMED][row]
