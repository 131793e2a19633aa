"""What must hold after any script, with no PostgreSQL to ask."""

import signal
from dataclasses import fields
from itertools import count, pairwise

import pytest

from pgsim.engine.btree import split as splitting
from pgsim.engine.btree.index import SPECIAL_SPACE
from pgsim.engine.errors import PgError
from pgsim.engine.format.encoding import data_bytes
from pgsim.engine.format.heap_page import UNUSED, Redirect
from pgsim.engine.heap.chains import first_version, next_version
from pgsim.engine.image import index_items
from pgsim.engine.server import Server
from pgsim.engine.settings import LINE_POINTER, PAGE_SIZE
from pgsim.engine.setup import Setup
from pgsim.history.eras import ERAS
from pgsim.sql import Player, Statement
from tests.judge.scripts import Rivals, Writer, only_fair

SWITCHES = [field.name for field in fields(Setup) if field.type is bool]
VARIANTS = {
    **{name: Setup(**{name: not getattr(Setup(), name)}) for name in SWITCHES},
    **{era: settings for era, settings in ERAS.items() if era != "15"},
    "32-bit": Setup(maxalign=4),
    "tiny cache": Setup(shared_buffers=16),
    "busy autovacuum": Setup(
        autovacuum=True, autovacuum_naptime=1, autovacuum_vacuum_threshold=0,
        autovacuum_pages_per_transaction=3,
    ),
}  # fmt: skip


def answers(steps, settings):
    """Each statement's outcome, less what depends on where rows happen to lie."""
    player, found = Player(Server(settings)), []
    for session, text in steps:
        outcome = player.play(Statement(text, 1, session))[0].outcome
        found.append(
            outcome.sqlstate if isinstance(outcome, PgError) else (outcome.tag, outcome.rows)
        )
    player.cancel(*player.waiting)
    check_storage(player.server)
    return found


def order_free(seed):
    """The order of the rows decides LIMIT, a shift of unique keys, and what a waiter holds."""
    steps = Writer(seed).script(40)
    steps = [step for step in steps if "LIMIT" not in step[1] and "SET id" not in step[1]]
    return only_fair(steps, may_wait=False)


def check_storage(server):
    assert not any(page.pins for fork in server.forks() for page in fork.pages)
    for table in server.tables.values():
        for page in table.pages:
            check_bytes_add_up(table, page)
        for index in table.indexes:
            check_index_matches_heap(index, server)


def check_bytes_add_up(table, page):
    settings = table.settings
    for version in page.tuples():
        data = data_bytes(version.values, table.columns, table.layout)
        assert version.length == table.layout.header_size(version.values) + len(data)
    used = sum(settings.align(version.length) for version in page.tuples())
    assert settings.page_header + LINE_POINTER * len(page.items) + page.hole() + used == PAGE_SIZE
    assert page.hole() >= 0


def check_index_matches_heap(index, server):
    table, aborted = index.table, server.transactions.aborted
    entries = [entry for leaf in index.leaves() for entry in leaf.entries]
    assert all(left < right for left, right in pairwise(entries))
    for leaf in index.leaves():
        used = sum(item.size + LINE_POINTER for item in index_items(index, leaf))
        assert index.settings.page_header + used + leaf.free + SPECIAL_SPACE == PAGE_SIZE
    for *_, (block, slot) in entries:
        assert table.peek(block).item(slot) is not UNUSED

    findable = {entry for leaf in index.leaves() for entry in leaf.unmarked(leaf.entries)}
    for page in table.pages:
        reached = set()
        for root, item in enumerate(page.items, start=1):
            version = first_version(page, root)
            assert version or not isinstance(item, Redirect)
            while version:
                if index.entry_for(version.values, (page.block, root)) in findable:
                    reached.add(version)
                version = next_version(page, version)
        for version in page.tuples():
            if version.xmin not in aborted and version.ended_by in (0, *aborted):
                assert version in reached


@pytest.mark.parametrize("seed", range(102, 110))
def test_no_switch_changes_an_answer_and_storage_stays_sound(seed):
    steps = order_free(seed)
    expected = answers(steps, Setup())
    for name, settings in VARIANTS.items():
        assert answers(steps, settings) == expected, name


@pytest.mark.parametrize("seed", range(6))
@pytest.mark.parametrize("era", ["15", "2002"])
def test_rivals_leave_no_orphan_no_duplicate_and_no_lock(seed, era):
    """Unlike the scripts that PostgreSQL judges, these wake many sessions at once."""
    rivals = Rivals(seed)
    rivals.player = player = Player(Server(ERAS[era]))
    rivals.script(0)
    for _ in range(400):
        session = rivals.random.choice([s for s in "abcdefgh" if s not in player.waiting])
        rivals.play(session, rivals.statement(player.connection(session).context))
    while busy := [s for s, each in player.connections.items() if each.context.in_block]:
        rivals.play(next(s for s in busy if s not in player.waiting), "COMMIT")
    assert not player.waiting
    assert not player.server.lock_manager.queues
    check_storage(player.server)
    parents, children = (
        rivals.play("main", query)[0].outcome.rows
        for query in ("SELECT id FROM p", "SELECT p FROM c WHERE p IS NOT NULL")
    )
    assert len(set(parents)) == len(parents)
    assert set(children) <= set(parents)


@pytest.mark.parametrize("seed", range(200, 212))
def test_no_choice_of_scan_changes_an_answer(seed):
    steps = [step for step in order_free(seed) if not step[1].startswith("SET")]

    def with_only(kind):
        others = {"seqscan", "indexscan", "bitmapscan"} - {kind}
        sessions = sorted({session for session, _ in steps})
        switches = [(each, f"SET enable_{other} = off") for each in sessions for other in others]
        return answers(switches + steps, Setup())

    assert with_only("seqscan") == with_only("indexscan") == with_only("bitmapscan")


@pytest.mark.parametrize("nth_split", [1, 2, 5])
@pytest.mark.usefixtures("stop_button")
def test_an_interrupt_in_the_middle_of_a_split_leaves_the_database_whole(
    sql, monkeypatch, nth_split
):
    move_tail, splits = splitting.move_tail, count(1)

    def interrupted(*arguments):
        pivot = move_tail(*arguments)  # the parent has yet to hear of the new page
        if next(splits) == nth_split:
            signal.raise_signal(signal.SIGINT)
        return pivot

    monkeypatch.setattr(splitting, "move_tail", interrupted)
    with pytest.raises(KeyboardInterrupt):
        sql("INSERT INTO t SELECT -g, g, g FROM generate_series(1, 100000) g")
    assert sql("SELECT n_tup_ins < 5000 FROM pg_stat_user_tables").rows == [(True,)]
    check_storage(sql.server)
    assert sql("INSERT INTO t VALUES (-1); SELECT count(*) FROM t WHERE id < 5000").rows == [
        (1001,)
    ]
