"""What lesson 12 says that a student will find."""

import re
from types import SimpleNamespace

import pytest

from pgsim import SqlError
from pgsim.lessons.scoreboard import all_scores, on_both, overview
from pgsim.scoring.reported import Reported
from pgsim.scoring.verdicts import judge, weigh
from pgsim.views.score_text import count_informative, show_verdict
from tests.lessons.real_server import printed_by_psql
from tests.lessons.running import NOTEBOOKS, cells, new_shell, number

LESSON = NOTEBOOKS / "12-the-scoreboard.ipynb"
SETUP = """CREATE TABLE jobs (queue int, id int);
           CREATE INDEX ON jobs (queue) WITH (deduplicate_items = off);
           INSERT INTO jobs SELECT 1, n FROM generate_series(1, 50000) n;
           DELETE FROM jobs WHERE id < 50000;
           SET enable_seqscan = off; SET enable_bitmapscan = off"""
QUERY = "SELECT id FROM jobs WHERE queue = 1"


def test_narrow_bands_cost_both_models_and_the_gap_stays():
    def reproduced(model):
        return [number(overview(model, share), "# reproduced") for share in (100, 50, 10)]

    assert reproduced("pgsim") == [85, 67, 34]
    assert reproduced("flat line") == [49, 39, 12]


def test_narrow_bands_are_weighed_afresh():
    def informative(model):
        return [number(overview(model, share), "# informative") for share in (100, 50, 10)]

    assert informative("pgsim") == [37, 32, 22]
    assert informative("flat line") == [0, 0, 0]


def test_the_prose_has_the_computed_figures():
    scores, text = all_scores(), " ".join(cells(LESSON, "markdown"))
    informative = count_informative(scores)
    passed = sum(each.verdict == "reproduced" for each in scores)
    rings = count_informative([each for each in scores if each.id.startswith("ring")])
    assert f"**{informative}** as evidence.\n\nWe could have said {passed}," in text
    assert f"{passed - informative} of our {passed}. The other {informative}," in text
    assert f"only {rings} of those are diamonds" in text
    assert f"the score is {count_informative(scores.full_size)} informative" in text
    slope = [each.id for each in scores if each.informative and "vacuum_dirty" in each.id]
    assert slope == [f"ring/vacuum_dirty/{ring}" for ring in (2, 4, 8, 16)]


def test_the_verdicts_of_the_first_question():
    model = {100: 100, 60: 64, 50: 57, 42: 43, 40: 40}
    study = SimpleNamespace(fitted_rows={"q/100": "", "q/40": ""}, likely_causes={}, full=None)
    scores = [
        judge(Reported(f"q/{value}", value, "s", 0.9 * value, 1.1 * value), ours, study)
        for value, ours in model.items()
    ]
    assert list(map(show_verdict, weigh(scores)[1:-1])) == [
        "reproduced and informative",
        "missed",
        "reproduced, not informative",
    ]


def test_on_a_real_server_the_pages_repeat_and_the_times_do_not(dsn):
    printed = "\n".join(printed_by_psql("12", dsn))
    scans = re.findall(r"Seq Scan.*\n *Buffers: shared hit=(\d+)", printed)
    assert list(map(int, scans)) == [-(-100_000 // (8168 // 36))] * 5 == [443] * 5
    assert len(set(re.findall(r"Execution Time: (\S+)", printed))) > 1


def test_any_cell_gives_the_same_again_after_all_have_run(monkeypatch, tmp_path):
    monkeypatch.setenv("PGSIM_POSTGRES", str(tmp_path))  # a real server's times never repeat
    shell, sources = new_shell(), cells(LESSON, "code")

    def run(source):
        outcome = shell.run_cell(source)
        outcome.raise_error()
        return getattr(outcome.result, "to_dict", outcome.result.__repr__)()

    first = list(map(run, sources))
    assert list(map(run, reversed(sources))) == first[::-1]


def test_a_real_server_visits_the_same_pages(dsn):
    _, ours, theirs, _ = zip(*on_both(SETUP, QUERY).rows, strict=True)
    assert ours == theirs
    assert int(ours[0]) > 3 * int(ours[1])
    assert len(set(ours[1:])) == 1


def test_what_only_the_real_server_refuses_is_shown_as_its_error(dsn):
    with pytest.raises(SqlError, match="PostgreSQL: function get_raw_page"):
        on_both("CREATE TABLE t AS SELECT 1", "SELECT * FROM heap_page_items(get_raw_page('t', 0))")


def test_with_no_server_the_student_still_gets_half_and_is_told_how_to_get_the_rest(
    monkeypatch, tmp_path
):
    monkeypatch.setenv("PGSIM_POSTGRES", str(tmp_path))
    found = on_both("CREATE TABLE t AS SELECT 1", "SELECT * FROM t", runs=1)
    assert found.rows == [("1", "1")]
    assert "install" in repr(found).lower()
