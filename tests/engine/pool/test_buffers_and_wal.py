import pytest

from pgsim.engine.errors import PgError
from pgsim.engine.format.page import Fork, Page
from pgsim.engine.pool.records import CHANGE
from pgsim.engine.server import Server
from pgsim.engine.settings import PAGE_SIZE
from pgsim.engine.setup import Setup

BUFFERS = 16


@pytest.fixture
def server():
    return Server(Setup(shared_buffers=BUFFERS), tracing=True)


@pytest.fixture
def session(server):
    return server.session()


@pytest.fixture
def pages():
    fork = Fork("f")
    return [Page(fork) for _ in range(100)]


def test_a_page_is_read_once_and_then_hit(session, pages):
    for _ in range(9):
        session.visit(pages[0])
    counts = pages[0].fork.buffers
    assert (counts.read, counts.hit, pages[0].usage_count) == (1, 8, 5)


def test_a_second_pin_by_one_session_does_not_raise_the_usage_count(server, session, pages):
    session.pin(pages[0])
    session.pin(pages[0])
    assert pages[0].usage_count == 1
    server.session("other").pin(pages[0])
    assert pages[0].usage_count == 2


def test_the_clock_passes_over_popular_and_pinned_pages(session, pages):
    for page in pages[:BUFFERS]:
        session.visit(page)
    session.visit(pages[0])
    session.pin(pages[1])
    session.visit(pages[BUFFERS])
    assert [page.block for page in pages[:BUFFERS] if page.buffer is None] == [2]
    assert pages[1].usage_count == 2


def test_a_pool_of_pinned_pages_is_an_error(session, pages):
    for page in pages[:BUFFERS]:
        session.pin(page)
    with pytest.raises(PgError, match="no unpinned buffers"):
        session.pin(pages[BUFFERS])


def test_the_log_reaches_disk_before_the_page(session, pages):
    wal = session.pool.wal
    session.visit(pages[0])
    session.pool.log(CHANGE, 0, [(pages[0], 10, "changes")])
    assert wal.flushed_lsn < pages[0].lsn
    for page in pages[1:]:
        session.visit(page)
    assert wal.flushed_lsn >= pages[0].lsn
    assert (pages[0].fork.buffers.written, wal.flushes) == (1, 1)
    assert [event.kind for event in session.trace.events][:2] == ["evicted", "WAL flushed"]


def test_a_hint_is_written_without_any_log(session, pages):
    session.visit(pages[0])
    session.pool.mark_dirty(pages[0])
    session.pool.write_out(pages)
    assert (pages[0].fork.buffers.written, session.pool.wal.records) == (1, 0)


def test_only_the_first_change_after_a_checkpoint_logs_the_whole_page(session, pages):
    wal = session.pool.wal
    session.visit(pages[0])
    session.pool.checkpoint()
    session.pool.log(CHANGE, 0, [(pages[0], 10, "changes")])
    session.pool.log(CHANGE, 0, [(pages[0], 10, "changes")])
    assert wal.full_page_images == 1
    assert PAGE_SIZE < wal.lsn < 2 * PAGE_SIZE


def test_only_a_transaction_that_wrote_flushes_at_commit(session):
    session.commit()
    assert session.pool.wal.flushes == 0
    session.writing_xid()
    session.commit()
    assert session.pool.wal.flushes == 1
