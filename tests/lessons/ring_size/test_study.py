"""The 73 times of "Seq scans roadmap", its findings, and the page-by-page model behind them."""

from dataclasses import replace

import pytest

from pgsim.engine.scans import SeqScan
from pgsim.engine.server import Server
from pgsim.engine.upkeep.vacuum import Vacuum
from pgsim.engine.write import bulk, modify
from pgsim.experiments.bench import Bench
from pgsim.history.roadmap import RingsOfOneSize
from pgsim.lessons.ring_size import workload as ring_tests
from pgsim.lessons.ring_size.study import RingStudy, row_id, work_of
from pgsim.lessons.ring_size.workload import RINGS, STOCK, STOCK_ROW, may_2007, stock_shape
from pgsim.lessons.studies import at_full_size
from pgsim.scoring.jobs import shipped
from pgsim.scoring.prices import solve_prices
from pgsim.scoring.reported import read_reported
from pgsim.scoring.verdicts import recorded


@pytest.fixture(scope="module", params=[recorded, at_full_size])
def scores(request):
    """test_scoreboard.py and test_full_size.py hold the engine to these."""
    return {each.id: each for each in request.param("ring")}


@pytest.fixture(params=["simulated", "reported"])
def seconds(request, scores):
    """A finding must hold of the mail's times as well as of ours, or it is not his finding."""
    return lambda test, ring: getattr(scores[row_id(test, ring)], request.param)


def test_every_row_is_simulated_and_few_are_fitted(scores):
    verdicts = [each.verdict for each in scores.values()]
    assert len(verdicts) == 73
    assert verdicts.count("fitted") <= 12
    assert verdicts.count("reproduced") >= 55


def test_the_table_comes_to_the_stated_size():
    assert round(ring_tests.stock_pages() * 8192 / 2**30, 1) == 3.2


@pytest.mark.parametrize("test", ["select", "limit", "vacuum"])
def test_a_small_ring_reads_faster_and_the_slope_begins_after_64(seconds, test):
    assert seconds(test, 64) < 1.1 * seconds(test, 4)
    assert seconds(test, 1024) > 1.35 * seconds(test, 4)
    slope = [seconds(test, ring) for ring in RINGS[5:]]
    assert slope == sorted(slope)


def test_a_ring_of_one_ruins_a_query_but_not_vacuum(seconds):
    assert seconds("select", 1) > 4 * seconds("select", 2)
    assert seconds("limit", 1) > 4 * seconds("limit", 2)
    assert seconds("vacuum", 1) < 1.2 * seconds("vacuum", 2)


def test_head_reads_several_times_slower(seconds):
    assert seconds("select", "head") > 7 * seconds("select", 32)
    assert seconds("vacuum", "head") > 4 * seconds("vacuum", 32)


def test_a_dirty_vacuum_on_head_is_a_ring_of_one(seconds, request):
    if request.node.callspec.params["seconds"] == "simulated":
        reason = "ours is 15% quicker, and the mail's 9%: more of its table is in the pool"
        request.applymarker(pytest.mark.xfail(strict=True, reason=reason))
    assert seconds("vacuum_dirty", "head") == pytest.approx(seconds("vacuum_dirty", 1), rel=0.11)


def test_a_ring_of_32_cures_a_dirty_vacuum(seconds):
    assert seconds("vacuum_dirty", "head") > 1.4 * seconds("vacuum_dirty", 2)
    assert 7.5 < seconds("vacuum_dirty", 1) / seconds("vacuum_dirty", 32) < 10


def test_hints_do_not_care_about_the_ring(seconds):
    times = [seconds("vacuum_hintbits", ring) for ring in (*RINGS, "head")]
    assert max(times) < 1.25 * min(times)


def test_a_small_ring_ruins_copy_and_a_large_one_hardly_helps(seconds):
    assert seconds("copy", 1) > 5 * seconds("copy", "head")
    assert seconds("copy", 1024) == pytest.approx(seconds("copy", "head"), rel=0.15)


def test_the_ring_saves_over_a_fifth_on_lineitem(scores):
    assert scores["ring-lineitem/patch"].simulated < 0.8 * scores["ring-lineitem/head"].simulated


@pytest.mark.parametrize("test", ["select", "limit"])
def test_ring_one_carries_over_to_the_next_run(test):
    study = RingStudy.fitted_to(full=shipped())
    first, *_, last = (study.total(work_of(test, run)) for run in study.runs(test, 2))
    assert first > 3 * last


def test_a_slower_log_is_fitted_afresh():
    table = read_reported()
    table["ring/vacuum_dirty/1"] = table["ring/vacuum_dirty/1"]._replace(value=3000)
    usual, slower = (RingStudy.fitted_to(each, full=shipped()) for each in (None, table))
    assert slower.seconds("vacuum_dirty", 1) == pytest.approx(3000)
    assert slower.seconds("copy", 1) > 1.9 * usual.seconds("copy", 1)
    assert slower.seconds("select", 64) == usual.seconds("select", 64)


def test_no_cost_is_ever_negative():
    runs = [({"a": 1, "b": 1}, 10), ({"a": 1, "b": 2}, 8)]
    costs = solve_prices(["a", "b"], runs)
    assert costs["b"] == 0
    assert 8 < costs["a"] < 10


@pytest.mark.parametrize("logged", [True, False], ids=["logged", "unlogged"])
@pytest.mark.parametrize("ring", [1, 2, 8, "head"])
def test_pages_alone_count_the_same_as_real_tuples(ring, logged):
    pages, settings = 150, may_2007(shared_buffers=48)
    if ring != "head":
        settings = replace(settings, ring_policy=lambda pool: RingsOfOneSize(pool, ring))
    bench, server = Bench(settings), Server(settings)
    session = server.session()
    plain, real = bench.table("t", 0, stock_shape()), server.create_table("t", STOCK, session)

    def copy():
        with bulk.bulk_load(real, session, logged=logged):
            for _ in range(pages * stock_shape().rows):
                modify.insert(real, STOCK_ROW, session)
        session.commit()

    def scan(slot=None, commit=True):
        session.start_statement()
        for version in SeqScan(real, session):
            if version.tid[1] == slot:
                modify.delete(real, version, session)
        session.end_statement()
        (session.commit if commit else session.rollback)()

    def vacuum():
        Vacuum(real, session).run()

    def counts(table, wal):
        buffers = table.buffers
        return buffers.read, buffers.dirtied, buffers.written, wal.flushes, wal.bytes

    server.wal.bytes = 0  # a real table logs the index of its TOAST table

    for by_page, by_tuple in [
        (bench.copy(plain, pages, logged=logged), copy),
        (bench.select(plain), scan),
        (bench.vacuum(plain), vacuum),
        (bench.delete(plain, commit=False), lambda: scan(1, commit=False)),
        (bench.vacuum(plain), vacuum),
        (bench.delete(plain), lambda: scan(1)),
        (bench.vacuum(plain), vacuum),
    ]:
        bench.run(by_page)
        by_tuple()
        *ours, our_bytes = counts(plain, bench.server.wal)
        *theirs, their_bytes = counts(real, server.wal)
        assert ours == theirs
        assert our_bytes == pytest.approx(their_bytes, rel=0.02)  # a dead row leaves a hole
        bench.pool.checkpoint()
        server.pool.checkpoint()
