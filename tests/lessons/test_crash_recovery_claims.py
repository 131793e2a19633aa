"""What lesson 14 says that a student will find, where nbval never looks."""

import re

import pytest

from pgsim import Database
from pgsim.lessons.crash_recovery import DISTANCES, PAGES, UPDATES, costs
from tests.lessons.real_server import printed_by_psql
from tests.lessons.running import slider


@pytest.mark.parametrize(
    ("waits", "others_commit", "left"),
    [(True, "never", 40), (False, "never", 100), (False, "between", 70), (False, "afterwards", 40)],
)
def test_whole_payments_are_lost_from_the_end(waits, others_commit, left):
    found = slider("14", "pay_twice").picture(synchronous_commit=waits, others_commit=others_commit)
    assert found.rows[:2] == [("Ann", left), ("Bob", 200 - left)]


@pytest.mark.parametrize(("rule", "total"), [(True, 200), (False, 170)])
def test_half_a_payment(rule, total):
    found = slider("14", "half_a_payment").picture(write_ahead_rule=rule)
    assert sum(balance for _, balance in found.rows) == total


def test_the_steps_of_redo():
    picture = slider("14", "view").picture
    assert "'Cy'" not in picture(step=0).text
    assert re.search(r"being inserted.*'Bob', 130", picture(step=4).text)
    assert re.search(r"live.*'Bob', 130", picture(step=5).text)
    assert re.search(r"rolled back.*'Cy'", picture(step=6).text)


def test_an_image_repairs_the_torn_page():
    assert "nothing lost" in slider("14", "torn").picture(full_page_writes=True).text


def test_what_checkpoints_cost():
    often, seldom = costs(DISTANCES[0]), costs(DISTANCES[-1])
    image = seldom.image_bytes / PAGES
    assert 90 < image / 71 < 115
    assert often.image_bytes > 0.85 * UPDATES * image
    assert often.records_replayed * 50 < seldom.records_replayed
    without = [costs(every, False).log_bytes for every in DISTANCES]
    assert max(without) < 1.05 * min(without)


def test_with_images_a_newer_page_is_taken_back_and_redone():
    db = Database(recovery=True)
    db.sql("CREATE TABLE t AS SELECT 1 AS n; CHECKPOINT; UPDATE t SET n = 2; UPDATE t SET n = 3")
    db._server.pool.write_out(db._server.pool.pages)
    db.crash()
    recovery = db.recover()
    assert [step.reasons[0][0] for step in recovery.steps[1::2]] == ["restored", "redone"]
    assert recovery.pages_read == 0


def test_on_a_real_server(dsn):
    printed = printed_by_psql("14", dsn)
    first, second = re.findall(r"(?m)^  WAL: records=1( fpi=1)? bytes=(\d+)", "\n".join(printed))
    assert (first[0], second[0]) == (" fpi=1", "")
    assert 65 < int(second[1]) < 75 < 7000 < int(first[1])
    assert printed[-1] == "t"
