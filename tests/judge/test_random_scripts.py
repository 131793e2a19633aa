"""Scripts that nobody tuned to: every answer and every page must match PostgreSQL's."""

import pytest

from pgsim.judge import compare
from tests.judge.scripts import FIRST_TINKERER, as_script, generate, shrink

QUICK, LONG = [*range(24), *range(FIRST_TINKERER, FIRST_TINKERER + 10)], 2400
# All are in docs/comparing.md. Any change to `scripts.py` gives each seed another script.
KNOWN = {
    "a catalog lookup refreshes PostgreSQL's cached horizon": (
        612, 822, 898, 1140, 1464, 1639, 1693, 2042, 2057, 2079, 2286, 2293,
    ),
    "a transaction that failed after DDL still holds the horizon": (890, 1202, 2364),
    "an index made during a wait changes the scan": (948, 2234, 2368),
    "REINDEX locks the table, and not the index": (2018, 2092, 2225, 2232, 2246),
    "an abort names the file of an index whose build failed": (564, 632, 1162, 1578, 2139),
    "a second TRUNCATE in one transaction has a record": (461, 693, 1305, 1341, 1344, 1807, 1973),
    "CLUSTER sorts, which puts equal keys in another order": (1276,),
    "a session reuses a multixact that it has only read": (
        305, 733, 931, 1285, 1428, 1851, 1883, 1955,
    ),
}  # fmt: skip


def complaint(steps, dsn):
    comparison = compare(as_script(steps), dsn, pages_every=5, log=True)
    xids_drifted = any("transaction ids" in note for note in comparison.notes)
    return repr(comparison) if xids_drifted or not comparison.agrees else None


def case(seed):
    marks = [pytest.mark.slow] if seed not in QUICK else []
    marks += [pytest.mark.xfail(reason=why) for why, seeds in KNOWN.items() if seed in seeds]
    return pytest.param(seed, marks=marks)


@pytest.mark.parametrize("seed", [case(seed) for seed in range(LONG)])
def test_random_script_agrees(seed, dsn):
    steps = generate(seed)
    if complaint(steps, dsn):
        steps = shrink(steps, lambda shorter: complaint(shorter, dsn))
        pytest.fail(f"{as_script(steps)}\n{complaint(steps, dsn)}", pytrace=False)


def test_shrinking_keeps_only_what_the_failure_needs():
    steps = generate(2)
    culprit = next(step for step in steps if step[1].startswith("UPDATE"))
    assert shrink(steps, lambda shorter: culprit in shorter) == [steps[0], culprit]
