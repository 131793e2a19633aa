"""What lesson 09 says that a student will find, where nbval never looks."""

from itertools import islice

import pytest

from pgsim import Database
from pgsim.experiments.bench import Bench
from pgsim.history.eras import preset
from pgsim.lessons.synchronized_scans import (
    drift,
    partitioned,
    read_ahead,
    ring_while_shared,
    scans,
)
from tests.lessons.real_server import printed_by_psql
from tests.lessons.running import number, trials


def first_takes(picture):
    return number(picture, "A .* takes # s")


ALONE = first_takes(scans(1))


def test_09_a_scan_alone():
    assert ALONE == 1.04


@pytest.mark.parametrize("count", [2, 3, 4])
@pytest.mark.parametrize("gap_ms", [0, 50, 400, 1000])
def test_09_synchronized_scans_never_slow_each_other(count, gap_ms):
    assert scans(count, gap_ms=gap_ms).text.count(f"takes {ALONE:.2f} s") == count


def test_09_two_scans_for_the_reads_of_one():
    assert number(scans(gap_ms=50), "table # times") < 1.05


def test_09_the_cache_trail_works_without_the_patch_while_it_lasts():
    near, far = (scans(synchronized=False, gap_ms=gap) for gap in (100, 300))
    assert (first_takes(near), number(near, "B .* # from disk")) == (ALONE, 0)
    assert first_takes(far) > 6 * ALONE


def test_09_a_slow_query():
    def a_takes(cpu_ms, os_cache, ring):
        return first_takes(scans(last_cpu_ms=cpu_ms, os_cache=os_cache, ring=ring))

    assert a_takes(0.1, 64, 4) == ALONE
    assert a_takes(0.15, 64, 32) > 3 * a_takes(0.15, 64, "none")
    assert a_takes(0.15, 2048, 32) == a_takes(0.15, 2048, "none") == ALONE
    assert a_takes(0.2, 2048, 32) > 2 * ALONE


def test_09_an_old_report_matters_only_with_no_cache_beneath():
    def together(every, ring, os_cache):
        picture = scans(gap_ms=420, report_every=every, ring=ring, os_cache=os_cache)
        return first_takes(picture) == ALONE

    assert [together(64, ring, 64) for ring in (8, 32, 128)] == [False, False, True]
    assert together(16, 4, 64)
    assert together(1024, 4, 2048)


@pytest.mark.parametrize("order", ["the same", "rotated", "reversed"])
def test_09_partitions_spoil_it(order):
    assert all(first_takes(partitioned(order, gap)) > 2.5 * ALONE for gap in (100, 200, 400, 600))


def test_09_a_complete_scan_leaves_the_order_alone_and_paging_does_not():
    db = Database(shared_buffers=256)
    db.sql("CREATE TABLE r AS SELECT n, ''::char(1900) AS pad FROM generate_series(1, 400) n")
    pages = [db.sql(f"SELECT n FROM r LIMIT 100 OFFSET {100 * n}").rows for n in range(4)]
    assert len({row for page in pages for row in page}) < 400
    first = db.sql("SELECT n FROM r LIMIT 1").value
    assert db.sql("SELECT count(*) FROM r; SELECT n FROM r LIMIT 1").value == first != 1


def test_09_the_first_question():
    bench = Bench(preset(shared_buffers=16_384))
    table = bench.table("t", 10_000)
    a = bench.select(table)
    assert next(islice(a, 4100, None)).block == 4100
    b = bench.select(table, bench.server.session("b"))
    assert [page.block for page in islice(b, 5)] == [4096, 4097, 4098, 4099, 4100]
    for _ in a:
        next(b)
    assert sum(1 for _ in b) == 4096
    assert table.buffers.read == 14_096
    assert next(bench.select(table)).block == 4096


def test_09_on_a_real_server(dsn):
    assert printed_by_psql("09", dsn) == ["0", "1000", "992", "0"]


def test_09_the_ring_off_while_scans_overlap():
    always, riggs, never = trials(ring_while_shared())
    assert max(riggs[0], never[0]) < always[0] / 3
    assert riggs[3] == always[3] < never[3]
    always, _, never = trials(ring_while_shared(page_cache=2048))
    assert always[0] == pytest.approx(never[0], rel=0.05)


def test_09_scans_drift_out_of_a_ring_of_8_and_into_the_page_cache():
    for ring, leaves in ((8, True), (32, False)):
        assert [(row[1], row[2] > 0) for row in trials(drift(ring))] == [(1, leaves)] * 3
    assert [row[1] > 1 for row in trials(drift(8, 64))] == [False, True, False]


def test_09_read_ahead_saves_the_seeks_only_if_it_is_huge():
    (small, _), (large, together) = (trials(read_ahead(pages)) for pages in (4, 512))
    assert small[0] > 10 * together[0]
    assert large[0] < 2 * together[0]
    assert large[1] > 1.4 * together[1]
