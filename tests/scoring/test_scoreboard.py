"""The whole table: the record is what the engine gives, and nothing leaks into it."""

from collections import Counter

import pytest

from pgsim.lessons.hot_under_load.study import TESTS, HotStudy
from pgsim.lessons.studies import STUDIES, score
from pgsim.scoring.flat_line import flat_line
from pgsim.scoring.jobs import shipped
from pgsim.scoring.reported import read_reported
from pgsim.scoring.verdicts import recorded
from tests.scoring.tables import copy_with

FITTED = {row for study in STUDIES for row in study.fitted_rows}


def test_the_record_is_what_the_engine_gives():
    for now, then in zip(score(), recorded(), strict=True):
        assert now._replace(simulated=pytest.approx(now.simulated)) == then, "run `make notebooks`"


def test_no_reported_value_but_the_fitted_reaches_a_simulated_one(tmp_path):
    path = copy_with(tmp_path, lambda row: row.value if row.id in FITTED else row.value * 3 + 1)
    simulated = [each.simulated for each in score("", path)]
    assert simulated == pytest.approx([each.simulated for each in recorded()])


def test_every_row_is_simulated_and_few_are_fitted():
    assert [each.id for each in recorded()] == list(read_reported())
    assert len(FITTED) <= 25


def test_the_misses_are_the_ones_that_are_explained():
    missed = {each.id for each in recorded() if each.verdict == "missed"}
    assert missed == {row for study in STUDIES for row in study.likely_causes}


def test_the_flat_line_spends_one_row_of_each_series():
    hints = [each for each in flat_line(recorded()) if "vacuum_hintbits" in each.id]
    assert Counter(each.verdict for each in hints) == {"fitted": 1, "reproduced": 11}
    assert len({each.simulated for each in hints}) == 1


@pytest.mark.parametrize("test", TESTS)
def test_the_full_size_ran_with_the_pace_that_the_scale_model_finds(test):
    assert HotStudy.fitted_to().vacuum_pace(test) == pytest.approx(
        HotStudy.fitted_to(full=shipped()).vacuum_pace(test)
    )
