"""What lesson 15 says that a student will find, where nbval never looks."""

from itertools import pairwise

import pytest

import pgsim
from tests.lessons.real_server import printed_by_psql
from tests.lessons.running import slider


def over_time(run, relation, column):
    return [getattr(each, column) for each in run.samples if each.relation == relation]


@pytest.mark.parametrize("index_on_state", [True, False])
def test_a_longer_nap_gives_a_larger_table_but_a_flat_one(index_on_state):
    vacuumed, settled = slider("15", "vacuumed").view, []
    for nap in (300, 1000, 3000):
        pages = over_time(vacuumed(nap, index_on_state), "jobs", "pages")
        assert pages[-1] - pages[-len(pages) // 3] <= 2
        settled.append(pages[-1])
    assert settled == sorted(set(settled))


def test_most_lookups_hit_and_the_ring_spares_their_pages():
    def lookups_read(**switch):
        run = pgsim.bench(workload="skewed_reads", transactions=3000, table_to_cache=4, **switch)
        totals = over_time(run, "products", "blks_read")
        steps = [after - before for before, after in pairwise(totals)]
        return [step for step in steps if step < 1000]  # the others have a scan in them

    spared = lookups_read()
    assert sum(spared) < 0.5 * 60 * len(spared)
    assert sum(lookups_read(rings=False)) > sum(spared)


def test_on_a_real_server(dsn):
    first, second, third = (int(line) for line in printed_by_psql("15", dsn) if line.isdigit())
    assert second == pytest.approx(3 * first, abs=2)
    assert third <= second + 1
