"""What later mechanisms will rely on: one gate, one reader of xmax, and shortcuts that are safe."""

import ast
from collections import deque

import pytest

from pgsim import Database
from pgsim.course import PACKAGE
from pgsim.engine import scans
from pgsim.engine.heap import chains, shortcuts
from pgsim.engine.mvcc.visibility import is_visible
from pgsim.engine.pool.buffers import BufferPool
from pgsim.engine.replacement import Clock
from tests.judge.scripts import generate


def files_with(folder, matches):
    return {
        path.name
        for path in (PACKAGE / folder).rglob("*.py")
        if path.parent.name != "recovery"  # which deals in pages as they are on the disk
        if any(map(matches, ast.walk(ast.parse(path.read_bytes()))))
    }


def attribute(node, name, but=""):
    owner = ast.unparse(node.value) if getattr(node, "attr", "") == name else None
    return owner is not None and not (but and owner.endswith(but))


def test_a_page_is_picked_from_its_file_only_at_the_gate():
    def picks(node):
        return isinstance(node, ast.Subscript) and attribute(node.value, "pages", but="pool")

    # A heap fills a new file in private memory, as PostgreSQL does.
    assert files_with("", picks) == {"page.py", "buffers.py", "session.py", "heap.py"}


def test_the_engine_peeks_only_to_name_a_page_or_a_version():
    found = files_with("engine", lambda node: attribute(node, "peek"))
    assert found == {"logged.py", "reasons.py", "row_locks.py", "sync_scans.py"}


def test_only_the_tuple_and_its_claims_read_its_xmax():
    found = files_with("engine", lambda node: attribute(node, "xmax"))
    assert found == {
        "tuples.py",
        "claims.py",
        "image.py",
        "transactions.py",
    }  # the last, a snapshot's


def play(steps, **settings):
    db = Database(**settings)
    printed = [str(db.sql(text, session=who, stop_on_error=False)) for who, text in steps]
    counters = db.analyse("SELECT * FROM counters ORDER BY ALL").rows
    return printed, list(db._server.trace.events), counters


@pytest.mark.parametrize("seed", range(4))
def test_no_page_is_changed_outside_the_pool(seed, monkeypatch):
    steps, real, cached = generate(seed), BufferPool.mark_dirty, []

    def mark_dirty(pool, page):
        cached.append(page.buffer is not None)
        real(pool, page)

    monkeypatch.setattr(BufferPool, "mark_dirty", mark_dirty)
    play(steps, shared_buffers=16)
    assert set(cached) == {True}


@pytest.mark.parametrize("seed", range(4, 10))
def test_the_shortcuts_change_nothing(seed, monkeypatch):
    quick, real = play(steps := generate(seed)), shortcuts.Doubts.fates

    def every_fate(doubts, *arguments):
        doubts.slots.clear()
        return real(doubts, *arguments)

    def each_visible(versions, *where):
        return [each for each in versions if is_visible(each, *where)]

    monkeypatch.setattr(shortcuts.Doubts, "fates", every_fate)
    monkeypatch.setattr(scans, "visible_among", each_visible)
    monkeypatch.setattr(chains, "long_dead", lambda *_: False)
    assert play(steps) == quick


class OwnQueue(Clock):
    """As a student would write it. It fails if it is ever told too little, or too much."""

    def __init__(self, pool):
        super().__init__(pool)
        self.queue = deque()

    def loaded(self, page):
        self.queue.append(page)

    def used(self, page):
        self.queue.remove(page)
        self.queue.append(page)

    def removed(self, page):
        self.queue.remove(page)

    def victim(self):
        return next(page for page in self.queue if not page.pins)


@pytest.mark.parametrize(
    "statement",
    [
        "SELECT count(*) FROM t",
        "DROP TABLE t",
        "TRUNCATE t",
        "DELETE FROM t; VACUUM t",
        "VACUUM FULL t",
        "REINDEX TABLE t",
        "BEGIN; CREATE TABLE u AS SELECT * FROM t; CLUSTER t USING t_pkey; ROLLBACK",
    ],
)
def test_a_replacement_policy_hears_of_every_page_that_leaves(statement):
    db = Database(shared_buffers=32, replacement_policy=OwnQueue)
    load = "INSERT INTO {} SELECT n, repeat('x', 900) FROM generate_series(1, 400) n"
    db.sql(f"CREATE TABLE t (id int PRIMARY KEY, v text); {load.format('t')}")
    for script in (statement, f"CREATE TABLE w (id int, v text); {load.format('w')}"):
        db.sql(script)
        pool = db._server.pool
        assert sorted(map(id, pool.replacement.queue)) == sorted(map(id, filter(None, pool.pages)))
    db.restart()
    assert db.sql("SELECT count(*) FROM w").value == 400
