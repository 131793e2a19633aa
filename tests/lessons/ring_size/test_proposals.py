"""What lessons 07 and 08 say of the proposals that nobody measured."""

import pytest

from pgsim.lessons.proposals import rows_in_batches, ways_of_reading, ways_of_writing
from tests.lessons.running import trials


def test_07_one_scan():
    plain, tan, small, large, asynchronous = trials(ways_of_reading(1, 0.1))
    assert tan[:2] == plain[:2]
    assert tan[2] < plain[2]
    assert tan[3] <= 2
    assert large[0] / plain[0] == pytest.approx(0.9, abs=0.02)
    assert small[2] == 32 + 4096 / 32 - 1
    assert large[2] == 64
    assert asynchronous[0] / plain[0] == pytest.approx(0.5, abs=0.02)


def test_07_two_scans():
    plain, _, _, large, asynchronous = trials(ways_of_reading(2, 0.1))
    assert round(plain[0] / large[0]) == 6
    assert asynchronous[0] == large[0]


def test_07_a_page_of_rows_gets_nearly_all_of_the_gain():
    single, page, _, most = trials(rows_in_batches())
    assert (single[0] - page[0]) / (single[0] - most[0]) > 0.95
    assert most[3] > 32
    assert [each[2] for each in trials(rows_in_batches(1))] == [1, 1, 5, 42]


def test_08_batches_save_a_seventh_of_the_log():
    single, _, page = trials(ways_of_writing("inserts in batches"))
    assert 1 - page[2] / single[2] == pytest.approx(1 / 7, abs=0.01)


def test_08_two_rings_are_best_and_one_large_ring_nearly_as_good():
    shipped, small, large, both = (
        each[0] for each in trials(ways_of_writing("a ring for each pass"))
    )
    assert both < large < 1.3 * both < shipped < small


def test_08_wal_buffers_make_no_difference():
    least, twice, _ = trials(ways_of_writing("wal_buffers"))
    assert least[2] > twice[2] == 0
    assert least[:2] == pytest.approx(twice[:2], rel=0.01)


def test_08_a_writer_has_nothing_to_do_beside_a_ring():
    ring, both, neither, _, quick = trials(ways_of_writing("a background writer"))
    assert ring == both
    assert quick[0] < neither[0] / 20
    assert quick[3] == 1024


def test_08_writes_in_groups_are_the_large_gain():
    single, *_, whole_ring = trials(ways_of_writing("writes in groups"))
    assert single[0] > 8 * whole_ring[0]
