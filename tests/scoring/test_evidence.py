"""Which rows are informative, which have a caveat, and that every place says the same."""

import json
import re
import shutil
from itertools import combinations
from pathlib import Path
from xml.etree import ElementTree

import pytest

import pgsim
from pgsim.arguments import BadArgument
from pgsim.cli import main
from pgsim.lessons.scoreboard import all_scores, on_both, on_record, overview
from pgsim.lessons.studies import score
from pgsim.scoring.jobs import shipped
from pgsim.scoring.verdicts import Score, recorded, series_of, thread_of, weigh
from pgsim.views.lettering import text_width
from pgsim.views.score_text import count_informative, tally
from pgsim.views.scoreboard import draw_scoreboard
from tests.scoring.tables import copy_with

ROOT = Path(__file__).parents[2]


@pytest.fixture(scope="module")
def scores():
    return all_scores()


def prose(path):
    return " ".join((ROOT / path).read_text(encoding="utf-8").split())


def counts(scores):
    return [count_informative(scores), *map(int, re.findall(r"\d+", tally(scores)))]


def test_the_counts(scores):
    assert counts(scores) == [37, 85, 25, 14]
    assert counts(scores.full_size) == [41, 90, 25, 9]
    assert counts(all_scores("flat line")) == [0, 49, 32, 43]


@pytest.mark.parametrize("table", ["scores", "full_size", "rival"])
def test_the_definition_in_sql_agrees(scores, table):
    query = f"""SELECT count(*) FROM {table} s WHERE informative = (
        verdict = 'reproduced' AND NOT EXISTS (FROM {table} f WHERE f.series = s.series
            AND f.verdict = 'fitted' AND f.reported BETWEEN s.low AND s.high))"""
    assert scores.analyse(query, rival=all_scores("flat line")).value == 124


def test_a_row_alone_is_weighed_against_its_whole_series(scores):
    # These have a fitted value in a row that the prefix leaves out.
    for row in ("ring/copy/256", "hot/tpcb/head/tps"):
        alone = score(row, full=shipped())
        assert alone == [each for each in scores.full_size if each.id == row]
        assert not alone[0].informative
    assert score("cluster/select/patch") == recorded("cluster/select/patch")


def test_another_table_s_fitted_values_decide(tmp_path):
    # 3.4 ms is in the bands of both patched queries, and neither simulated value leaves its band.
    moved = {"cluster/select/head/first": 3.4}
    path = copy_with(tmp_path, lambda row: moved.get(row.id, row.value))
    (last,) = pgsim.reproduce("cluster/select/patch/last", path)
    assert (last.verdict, last.informative) == ("reproduced", False)
    assert recorded(last.id)[0].informative


def test_which_rows_have_a_caveat(scores):
    def saying(words, rows):
        return [each.id.removeprefix("hot/") for each in rows if words in each.caveat]

    tiny_indexes = ["tpcb/hot/growth/tellers_pkey", "tpcb/hot/growth/branches_pkey"]
    assert saying("simulated 0", scores) == [
        "accounts-only/hot/growth/accounts",
        "accounts-only/hot/growth/accounts_pkey",
        "tpcb/hot/growth/accounts",
        "tpcb/hot/growth/accounts_pkey",
        *tiny_indexes,
    ]
    assert saying("hundredfold", scores) == tiny_indexes
    assert saying("hundredfold", scores.full_size) == []


@pytest.mark.parametrize(
    ("sibling", "simulated", "said"),
    [
        ("a/2", 10, True),
        ("a/2", 11, False),
        ("a/2", 0, True),
        ("a/2", 1e5, True),
        ("b/2", 0, False),
    ],
)
def test_a_hundredfold_is_either_way_and_within_the_series(sibling, simulated, said):
    passed = Score("a/1", 5, 5, "reproduced", "s", 4, 6, "")
    missed = Score(sibling, 1000, simulated, "missed", "s", 900, 1100, "")
    assert [bool(each.caveat) for each in weigh([passed, missed])] == [said, False]


def test_the_text_and_the_picture_say_it_all(scores):
    picture = draw_scoreboard(scores, scores.full_size)
    for shown in (repr(scores), "".join(ElementTree.fromstring(picture.svg).itertext())):
        assert "37 informative of 124 in the scale model, 41 at full size" in shown
        assert (shown.count("simulated 0"), shown.count("hundredfold")) == (7, 2)
    assert repr(scores).count("reproduced and informative") >= 37


@pytest.mark.parametrize("full", [False, True])
def test_the_json_has_it(capsys, tmp_path, full):
    record = shutil.copy(ROOT / "data/full-size.json", tmp_path)
    assert (
        main(["reproduce", "visibility/disk", "--json", *["--full", "--record", record] * full])
        == 0
    )
    rows = json.loads(capsys.readouterr().out)
    assert [(row["informative"], row["caveat"]) for row in rows] == [
        (True, ""),
        (False, ""),
        (True, ""),
    ]


def test_no_text_overlaps_or_is_clipped(scores):
    huge = [each._replace(reported=1e15, simulated=999_999_999) for each in scores]
    pictures = [draw_scoreboard(scores, scores.full_size), draw_scoreboard(weigh(huge))]
    for picture in (*pictures, overview(), overview("flat line", 10)):
        boxes = []
        for text in ElementTree.fromstring(picture.svg).findall("{*}text"):
            x, y, size = (float(text.get(name)) for name in ("x", "y", "font-size"))
            width = text_width(text.text or "", size) * (1.08 if text.get("font-weight") else 1)
            x -= width * {"middle": 0.5, "end": 1}.get(text.get("text-anchor"), 0)
            assert "…" not in (text.text or "")
            assert 0 < x <= x + width < picture.width
            assert y < picture.height
            boxes.append((x, x + width, y - 0.8 * size, y + 0.2 * size, text.text))
        for a, b in combinations(boxes, 2):
            assert a[1] <= b[0] or b[1] <= a[0] or a[3] <= b[2] or b[3] <= a[2], (a, b)


def test_the_readme_s_figures(scores):
    paragraph = re.search(r"Against the mailing lists(.*?)\[", prose("README.md"))[1]
    (small, *verdicts), (full, *full_verdicts) = counts(scores), counts(scores.full_size)
    figures = list(map(int, re.findall(r"\d+", paragraph)))
    assert figures == [small, len(scores), full, *verdicts, *full_verdicts]


def test_the_method_s_figures(scores):
    text, informative = prose("docs/reproducing.md"), [s for s in scores if s.informative]
    small, full = len(informative), count_informative(scores.full_size)
    assert f"informative for {small} on scale models, and for {full} at the original" in text
    for rows in (scores, scores.full_size, all_scores("flat line")):
        assert f"| {' | '.join(map(str, counts(rows)))} |" in text
    threads = ("killed", "hot", "ring", "cluster", "visibility")
    parts = [[each for each in scores if thread_of(each.id) == name] for name in threads]
    assert re.findall(r"\*\*(\d+ informative.*?)\.\*\*", text) == [
        f"{count_informative(rows)} informative of {tally(rows)}" for rows in parts
    ]
    fitted = {series_of(each.id) for each in scores if each.verdict == "fitted"}
    free = sum(series_of(each.id) not in fitted for each in informative)
    assert f"{free} of the {small} are in a series with no fitted row" in text
    caveats = [each.caveat for each in informative if each.caveat]
    assert f"{len(caveats)} of the {small}, all in the HOT thread" in text
    assert f"too | {sum('simulated 0' in each for each in caveats)} |" in text
    assert f"or more | {sum('hundredfold' in each for each in caveats)} |" in text


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: pgsim.reproduce(5), "prefix must be a string, not 5"),
        (lambda: pgsim.reproduce("hto/"), 'no reported id starts with "hto/"'),
        (lambda: pgsim.reproduce("hot/", 5), "reported must be the path"),
        (lambda: pgsim.reproduce("hot/", "no-such.csv"), "cannot read no-such.csv"),
        (lambda: on_record(None), "prefix must be a string"),
        (lambda: on_record("hto/"), "no reported id"),
        (lambda: on_record("cluster/").analyse(None), "query must be a string, not None"),
        (lambda: on_record("cluster/").analyse("FROM x", x=[1]), "x must be a scoreboard"),
        (lambda: pgsim.Database().analyse(None), "query must be a string"),
        (lambda: pgsim.Database().analyse("-- nothing"), "query must be a statement"),
        (lambda: pgsim.Database().sql("SELECT 1, 2").value, "has 1 row and 2 columns"),
        (lambda: all_scores("x"), "model must be one of"),
        (lambda: overview("x"), "model must be one of"),
        (lambda: overview(band_percent="50"), "band_percent must be from 1 to 100"),
        (lambda: on_both(None, "SELECT 1"), "setup must be a string"),
        (lambda: on_both("", None), "query must be a string"),
        (lambda: on_both("", "SELECT 1; SELECT 2"), "query must be one statement"),
        (lambda: on_both("", "SELECT 1", runs=0), "runs must be a whole number"),
    ],
)
def test_a_wrong_argument_gets_one_line(call, message):
    with pytest.raises(BadArgument, match=message) as caught:
        call()
    assert "\n" not in "\n".join(caught.value._render_traceback_())
