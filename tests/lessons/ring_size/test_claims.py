"""What lessons 07 and 08 say that a student will find by moving their sliders, or on paper."""

import re
from itertools import pairwise

import pytest

from pgsim.experiments.bench import Bench
from pgsim.experiments.hardware import Hardware
from pgsim.history.eras import preset
from pgsim.history.roadmap import RingsOfOneSize
from pgsim.lessons.buffer_cache import hit_share, small_pool
from pgsim.lessons.ring_size import sweet_spot, timed
from pgsim.lessons.rings_at_work import (
    block_size,
    dirty_rules,
    small_delete,
    small_scan,
    small_vacuum,
)
from pgsim.lessons.synchronized_scans import scans
from pgsim.views.style import CHANGED_WASH
from tests.lessons.running import number


def test_07_large_blocks_move_the_curve_two_doublings():
    picture = block_size(1024)
    large = number(picture, r"32 kB blocks: .* #% at ring 32")
    assert large > 80
    assert large == pytest.approx(number(picture, "8 kB blocks: .* #% at ring 128"), abs=2)


def test_07_a_ring_of_one_floods_the_pool():
    assert [number(small_scan(ring, 24), "# big") for ring in (1, 2)] == [16, 2]
    assert "it is pinned" in small_scan(1, 2).text


def test_07_the_baseline_is_mostly_disk():
    baseline = timed("select", "baseline")
    assert number(baseline, "disk reads: # s") > 0.7 * number(baseline, "Baseline: # s")


def test_the_baseline_may_be_called_head():
    assert timed("select", "head").text == timed("select", "baseline").text
    assert small_vacuum("head", 3).text == small_vacuum("baseline", 3).text


@pytest.mark.parametrize(
    ("table_gb", "rings", "pool_cache_and_disk"),
    [(14, False, [0, 0, 14]), (14, True, [4, 10, 0]), (20, True, [4, 0, 16])],
)
def test_07_question_1(table_gb, rings, pool_cache_and_disk):
    gigabyte = 1000
    bench = Bench(preset(shared_buffers=4 * gigabyte, rings=rings), Hardware(12 * gigabyte))
    table = bench.table("t", table_gb * gigabyte)
    bench.look_up(table.pages)
    *_, scan = (bench.run(bench.select(table)) for _ in range(3))
    sources = [scan.hits, scan.reads - scan.disk_reads, scan.disk_reads]
    assert [round(pages / gigabyte) for pages in sources] == pool_cache_and_disk


@pytest.mark.parametrize(("ring", "misses_a_read"), [(8, 1), (1024, 2)])
def test_07_question_2(ring, misses_a_read):
    bench = Bench(preset(), Hardware(20_000, cpu_cache=256))
    bench.server.change_rings(RingsOfOneSize(bench.pool, ring))
    scan = bench.run(bench.select(bench.table("t", 20_000)))
    assert scan.hits == 0
    assert scan.cpu_misses / scan.reads == pytest.approx(misses_a_read, abs=0.05)


def test_08_question_1_before_the_crash():
    bench = Bench(preset())
    pool, wal = bench.pool, bench.server.wal
    a, b, c = pages = bench.table("t", 3).pages
    bench.look_up(pages)
    pool.checkpoint()
    images = []
    for page in (a, b, a, c):
        if page is c:
            wal.commit([1], wait=True)
        before = wal.full_page_images
        bench.log(page)
        images.append(wal.full_page_images - before)
    assert images == [1, 1, 0, 1]
    assert [pool.needs_flush(page) for page in pages] == [False, False, True]


@pytest.mark.parametrize(("ring", "seconds"), [(1, 320), (32, 10)])
def test_08_question_2(ring, seconds):
    bench = Bench(preset(vacuum_ring=ring))
    table = bench.table("t", 64_000)
    for page in table.pages:
        page.has_dead_row = True
    vacuum = bench.run(bench.vacuum(table))
    assert vacuum.wal_flushes * 0.005 == pytest.approx(seconds, rel=0.02)
    assert vacuum.wal_bytes / 2**20 == pytest.approx(500, rel=0.02)


def test_08_the_baseline_flushes_for_each_page_that_it_reads():
    baseline = timed("vacuum_dirty", "baseline")
    assert number(baseline, "# WAL flushes") == number(baseline, "# disk reads")
    assert number(baseline, "WAL flushes: # s") > 0.85 * number(baseline, "Baseline: # s")


def test_08_one_flush_a_lap():
    flushes = [number(small_vacuum(ring, 24), "# flush") for ring in ("baseline", 1, 2, 4, 8)]
    assert flushes == [23, 23, 11, 5, 2]
    assert [step for step in range(10) if "WAL flushed" in small_vacuum(4, step).text] == [5, 9]


@pytest.mark.parametrize(("times", "best"), [("reported", 32), ("simulated", 64)])
def test_08_the_sweet_spot(times, best):
    def worst(ring):
        tests = ("select", "vacuum", "vacuum_dirty", "vacuum_hintbits")
        return max(number(sweet_spot(times, ring), rf"{test}: \+#%") for test in tests)

    assert min((8, 16, 32, 64, 128, 256), key=worst) == best


def test_08_from_ring_4_each_doubling_halves_the_flushes():
    flushes = [number(timed("vacuum_dirty", 2**n), "# WAL flushes") for n in range(7)]
    assert flushes == sorted(flushes, reverse=True)
    assert all(1.9 < more / fewer < 2.1 for more, fewer in pairwise(flushes[2:]))


def test_08_no_ring_makes_copy_faster_than_the_baseline():
    best = number(timed("copy", "baseline"), "Baseline: # s")
    assert all(number(timed("copy", n), f"Ring of {n}: # s") >= best for n in (32, 512, 4096))


def test_08_copy_stops_flushing_at_2048():
    flushes = [number(timed("copy", n), "# WAL flushes") for n in (1024, 2048, 4096, "baseline")]
    assert flushes[0] > flushes[1] == flushes[2] == flushes[3]


def test_08_setting_aside_is_dropping_until_the_list_is_full():
    def totals(rule, step):
        return small_delete(rule, step).text.splitlines()[-1]

    assert min(n for n in range(25) if totals("set aside", n) != totals("drop", n)) == 13


@pytest.mark.parametrize(
    ("frame", "setting", "laps"),
    [
        (small_delete, "set aside", [1]),
        (small_delete, "drop", [1, 17]),
        (small_vacuum, "baseline", [1]),
        (small_scan, 1, [1, 17]),
    ],
)
def test_08_a_lap_is_shaded_only_if_the_hand_made_one(frame, setting, laps):
    whole_face = re.compile(f'<circle [^>]*fill="{CHANGED_WASH}"')
    assert [step for step in range(25) if whole_face.search(frame(setting, step).svg)] == laps


def test_08_the_flush_is_told_before_the_eviction():
    text = small_vacuum(4, 5).text
    assert text.index("WAL flushed") < text.index("evicted")


def test_08_the_rules_when_few_pages_change():
    few = dirty_rules(100)
    assert number(few, "flush: # flushes") > 16_384 // 100
    for rule in ("drop", "set aside"):
        assert number(few, f"{rule}: # flush") == 1
        assert number(few, f"{rule}: .* # evicted") < 200


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: small_pool("FIFO"), "rule must be one of 'LRU'"),
        (lambda: small_pool(step=99), "step must be a whole number from 0 to 51"),
        (lambda: hit_share(1e9), "table_to_cache must be from"),
        (lambda: timed("select", 2000), "ring, unless .* from 1 to 1,024"),
        (lambda: timed("slect"), "test must be one of 'select'"),
        (lambda: scans(ring=0), "ring, unless"),
        (lambda: small_vacuum(ring="tail"), "ring must be a whole number"),
    ],
)
def test_a_bad_argument_is_named(call, message):
    with pytest.raises(ValueError, match=message):
        call()
