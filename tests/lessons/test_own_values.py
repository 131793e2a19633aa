"""The lessons' functions on values that are on none of their sliders, and on wrong ones."""

import inspect
import re
from xml.etree import ElementTree

import pytest

from pgsim import Database
from pgsim.arguments import BadArgument
from pgsim.experiments import caching
from pgsim.experiments.bench import Bench
from pgsim.lessons import (
    buffer_cache,
    cluster_order,
    hot_under_load,
    killed_entries,
    pages,
    ring_size,
    rings_at_work,
    synchronized_scans,
    visibility_cost,
)
from pgsim.lessons import proposals as ring_proposals
from pgsim.lessons.buffer_cache import cliffs, flood, hit_rates, race, small_pool, workload
from pgsim.lessons.cluster_order import decay, keys, review, with_and_without
from pgsim.lessons.hot_under_load import crowd, pgbench, side_by_side, whole_minute
from pgsim.lessons.killed_entries import proposals, three_runs
from pgsim.lessons.pages import suspect
from pgsim.lessons.ring_size import in_order, sweet_spot, timed
from pgsim.lessons.ring_size.study import RingStudy, work_of
from pgsim.lessons.ring_size.workload import on_its_own
from pgsim.lessons.rings_at_work import (
    block_size,
    dirty_rules,
    read_size,
    small_delete,
    small_scan,
    small_vacuum,
)
from pgsim.lessons.synchronized_scans import partitioned, scans
from pgsim.lessons.visibility_cost import regimes, remedies, spoilt_map
from pgsim.scoring.jobs import shipped
from pgsim.views.charts import bars, draw_panels
from pgsim.views.style import BLUE
from tests.lessons.running import number
from tests.views.legibility import faults, unreadable, words

THIRD = 1 / 3


def table_of(key, rows, pad):
    db = Database()
    db.sql(f"CREATE TABLE t (key int, pad char({pad}))")
    db.sql(f"INSERT INTO t SELECT {key}, '' FROM generate_series(1, {rows}) n")
    return db


OWN_VALUES = [
    (suspect, {"tuple_header": 64, "page_header": 64}),
    (proposals, {"rows": 1}),
    (proposals, {"rows": 20_000}),
    (flood, {"table_to_cache": 0.6}),
    (flood, {"table_to_cache": 64}),
    (race, {"table_to_cache": 0.05, "partitions": 256}),
    (race, {"table_to_cache": 16, "partitions": 3}),
    (cliffs, {"cached_first": True}),
    (crowd, {"clients": 200}),
    (whole_minute, {}),
    (in_order, {}),
    (ring_proposals.ways_of_reading, {"scans": 3, "cpu_ms": 0}),
    (ring_proposals.rows_in_batches, {"limit": 7}),
    (ring_proposals.ways_of_writing, {"idea": "a background writer"}),
    (synchronized_scans.knowing_the_cache, {"gap_ms": 5000}),
    (synchronized_scans.ring_while_shared, {"cpu_ms": 3}),
    (read_size, {}),
    (timed, {"test": "select", "ring": 1000}),
    (timed, {"test": "limit", "ring": "head"}),
    (timed, {"test": "copy", "ring": 3000}),
    (timed, {"test": "vacuum_dirty", "ring": 2}),
    (sweet_spot, {"times": "reported", "ring": 1000}),
    (sweet_spot, {"times": "simulated", "ring": 1000}),
    (block_size, {"cpu_cache_kb": 64}),
    (block_size, {"cpu_cache_kb": 65_536}),
    (dirty_rules, {"one_page_in": 31}),
    (scans, {"count": 4, "table_pages": 16, "gap_ms": 0}),
    (scans, {"count": 4, "table_pages": 257, "gap_ms": 10_000}),
    (scans, {"count": 4, "table_pages": 3001, "gap_ms": 7, "last_cpu_ms": 10, "ring": 1}),
    (scans, {"count": 2, "table_pages": 65_536, "synchronized": False, "os_cache": 16}),
    (partitioned, {"order": "reversed", "gap_ms": 0}),
    (partitioned, {"order": "rotated", "gap_ms": 10_000}),
    (decay, {"rounds": 30, "fillfactor": 10, "churn_percent": THIRD}),
    (with_and_without, {"fillfactor": 35, "churn_percent": 20, "table_to_cache": 10 * THIRD}),
    (review, {"queries_per_insert": THIRD, "churn_percent": 20, "seek_ms": 100, "nights": 2}),
    (review, {"queries_per_insert": 100, "churn_percent": THIRD, "table_to_cache": 10 * THIRD}),
    (regimes, {"width": 0}),
    (regimes, {"width": 10_000}),
    (spoilt_map, {"width": 0, "churn_percent": 100}),
    (spoilt_map, {"width": 1999, "churn_percent": 77.7}),
    (remedies, {"width": 3000, "table_to_cache": 1000, "churn_percent": 100}),
    (
        remedies,
        {"width": 1999, "table_to_cache": THIRD, "churn_percent": THIRD, "keys": "shuffled"},
    ),
]


@pytest.mark.parametrize(
    ("view", "values"), OWN_VALUES, ids=[f"{view.__name__}{values}" for view, values in OWN_VALUES]
)
def test_a_picture_of_one_s_own_values_can_be_read(view, values):
    assert unreadable(view(**values)) == []


@pytest.mark.parametrize(
    ("frame", "settings", "steps"),
    [
        (small_pool, workload.POOLS, 52),
        (small_scan, [1, 3, 12], 25),
        (small_vacuum, ["head", 1, 5, 12], 25),
        (small_delete, caching.DIRTY_BUFFER_RULES, 25),
    ],
)
def test_every_frame_of_a_film_can_be_read(frame, settings, steps):
    pictures = [frame(setting, step) for setting in settings for step in range(steps)]
    assert {fault for picture in pictures for fault in unreadable(picture)} == set()


@pytest.mark.parametrize(
    ("key", "rows", "pad"), [("n", 1, 1900), ("n * 100", 160, 1900), ("-2000000000 + n", 60, 360)]
)
def test_every_key_can_be_read(key, rows, pad):
    db = table_of(key, rows, pad)
    picture = keys(db, 1, 500)
    assert unreadable(picture) == []
    assert {str(key) for (key,) in db.sql("SELECT key FROM t").rows} <= set(words(picture))


def test_runs_may_have_any_names():
    names = [50, "<b> & more", *(f"a very long name indeed {'for a run ' * 9}{n}" for n in (1, 2))]
    assert faults(side_by_side(dict.fromkeys(names, pgbench()))) == []


def test_a_bar_past_the_usual_end_of_its_axis_keeps_its_length():
    chart = bars({"short": 50, "long": 700}, "", "", 300, 100, at_least=100)
    marks = ElementTree.fromstring(draw_panels("", "", [chart], "").svg).iterfind(".//{*}path")
    short, long = (
        float(re.search(r"h([\d.]+)", mark.get("d"))[1])
        for mark in marks
        if mark.get("fill") == BLUE.strong
    )
    assert (long, long / short) == pytest.approx((300, 14), rel=0.01)


@pytest.mark.parametrize("test", ring_size.TITLES)
def test_a_ring_run_on_its_own_agrees_with_the_record(test):
    study = RingStudy.fitted_to(full=shipped())
    seconds = study.total(work_of(test, on_its_own(test, 256)))
    assert seconds == pytest.approx(study.seconds(test, 256), rel=0.03)


def test_a_ring_between_two_recorded_sizes_takes_a_time_between_theirs():
    times = [number(timed("copy", ring), f"Ring of {ring}: # s simulated") for ring in (8, 12, 16)]
    assert times[0] > times[1] > times[2]


def test_nobody_is_said_to_have_measured_a_student_s_ring():
    assert "reported" not in timed("copy", 12).text
    assert "did not try 24" in str(words(sweet_spot("reported", 24)))


def test_the_size_of_the_table_decides_whether_scans_join():
    small, large = (scans(gap_ms=15, table_pages=size).text for size in (256, 257))
    assert ("not synchronized" in small, "Rings of" in small) == (True, False)
    assert "B starts at page 0 " in small
    assert "B starts at page 0 " not in large


def test_updates_do_not_change_how_many_rows_a_page_is_said_to_hold():
    assert "a full one holds 185 rows" in str(words(spoilt_map(10, 100)))


@pytest.mark.parametrize(
    "draw",
    [
        three_runs,
        cliffs,
        lambda: side_by_side({"head": pgbench()}),
        timed,
        in_order,
        read_size,
        scans,
        partitioned,
        review,
        regimes,
        remedies,
    ],
)
def test_a_time_is_called_simulated_in_the_picture_and_in_its_text(draw):
    picture = draw()
    assert "simulated" in str(words(picture)).lower()
    assert "simulated" in picture.text.lower()


MODULES = (
    buffer_cache,
    cluster_order,
    hot_under_load,
    killed_entries,
    ring_proposals,
    ring_size,
    rings_at_work,
    synchronized_scans,
    visibility_cost,
)
FUNCTIONS = [
    function
    for module in MODULES
    for name in module.__all__
    if callable(function := getattr(module, name)) and name != "beside_neighbour"
] + [
    caching.warm,
    workload.flood,
    workload.pages_to_evict_everything,
    workload.repeated_scan,
    workload.race,
    caching.bulk_delete,
]
REQUIRED = {
    "db": Database,
    "references": lambda: "A B A",
    "runs": lambda: {"head": pgbench()},
    "settings": lambda: workload.POOLS["clock"],
    "bench": lambda: Bench(workload.POOLS["clock"]),
}


@pytest.mark.parametrize("function", FUNCTIONS, ids=lambda function: function.__name__)
@pytest.mark.parametrize("value", [[1], -(2**40), float("nan")], ids=str)
def test_any_wrong_argument_is_named_in_one_line(function, value):
    if function is hit_rates and value == [1]:
        value = None  # its arguments are lists
    parameters = inspect.signature(function).parameters.values()
    named = [each for each in parameters if each.kind != each.VAR_KEYWORD]
    required = [each.name for each in named if each.default is each.empty]
    for parameter in named:
        arguments = {name: REQUIRED.get(name, lambda: 1)() for name in required}
        with pytest.raises(BadArgument, match=parameter.name) as error:
            function(**arguments | {parameter.name: value})
        assert "\n" not in str(error.value)


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: caching.bulk_delete(every=0), "every must be a whole number from 1"),
        (lambda: caching.bulk_delete("flsh"), "rule must be one of 'flush'"),
        (lambda: pages.suspect(maxalign=5), "maxalign must be 4 or 8"),
        (lambda: pgbench(prunning=True), "did you mean pruning"),
        (lambda: pgbench(shared_buffers=64), "shared_buffers cannot be set"),
        (lambda: side_by_side({}), "the number of runs must be"),
    ],
)
def test_a_mistake_is_explained(call, message):
    with pytest.raises(BadArgument, match=message):
        call()
