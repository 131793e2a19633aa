"""Who may see a tuple, and who still needs it.

A tuple exists for you if its xmin committed before your snapshot and its xmax did not. Take a row
that 100 inserted and 102 updated, and a reader whose snapshot was taken while 102 was running:

    xmin  xmax      to that reader                      to one who comes after 102 commits
    100   102       visible: 102 has not ended it yet   gone
    102     0       not there yet                       visible

The first version is *recently dead* until that reader has finished, and then *dead*.

COMMIT does not go back to the pages, so the first reader has to ask the commit log. It
leaves the answer on the tuple as a *hint bit*, which is how a SELECT comes to write.

Three questions are asked here:

    is_visible    by a query: does my snapshot see this version?
    fate          by pruning and VACUUM: could anybody see it, now or later?
    holds_key     by a unique index: does it conflict with an equal key?
"""

from typing import Literal

from pgsim.engine.format.heap_page import HeapPage
from pgsim.engine.format.tuples import (
    NO_XID,
    XMAX_COMMITTED,
    XMAX_INVALID,
    XMAX_IS_MULTI,
    XMAX_LOCK_ONLY,
    XMIN_COMMITTED,
    XMIN_INVALID,
    HeapTuple,
)
from pgsim.engine.mvcc import reasons
from pgsim.engine.mvcc.claims import hint_lapsed_locks
from pgsim.engine.mvcc.command_ids import cmax, cmin
from pgsim.engine.mvcc.session import Session

# One that is recently dead has been deleted, but an old snapshot may still see it.
Fate = Literal["being inserted", "live", "being deleted", "recently dead", "dead"]


def is_visible(version: HeapTuple, page: HeapPage, session: Session) -> bool:
    snapshot = session.snapshot
    assert snapshot is not None, "call start_statement first"

    if version.xmin in session.xids:
        # A statement must not meet its own output, or an UPDATE would never finish.
        if cmin(version, session) >= session.command_id:
            return False
        # We ended it too, but under a savepoint that has been rolled back.
        if version.ended_by and version.ended_by not in session.xids:
            return not ender_committed(version, page, session)
    elif not version.frozen and (
        snapshot.still_running(version.xmin) or not xmin_committed(version, page, session)
    ):
        return False

    ender = version.ended_by
    if ender == NO_XID:
        return True
    if ender in session.xids:
        return cmax(version, session) >= session.command_id
    return snapshot.still_running(ender) or not ender_committed(version, page, session)


def fate(version: HeapTuple, page: HeapPage, session: Session, horizon: int | None = None) -> Fate:
    """Judge a tuple against `horizon`, or else against the session's own idea of it."""
    running, ender = session.transactions.running, version.ended_by
    if version.xmin in running and not version.frozen:
        return "being deleted" if ender in session.xids else "being inserted"
    if not xmin_committed(version, page, session):
        return "dead"
    if ender in running:
        return "being deleted"
    if ender == NO_XID or not ender_committed(version, page, session):
        if not version.infomask & XMAX_INVALID:
            hint_lapsed_locks(version, page, session)
        return "live"
    gone = session.dead_to_everyone(ender, page) if horizon is None else ender < horizon
    return "dead" if gone else "recently dead"


def holds_key(version: HeapTuple, page: HeapPage, session: Session) -> bool:
    """Uniqueness ignores snapshots: a version counts if it is live, or may still become so."""
    running, ender = session.transactions.running, version.ended_by
    if version.xmin in running:
        if version.xmin not in session.xids or ender == NO_XID:
            return True
    elif not xmin_committed(version, page, session):
        return False
    if ender in running:
        return ender not in session.xids
    if version.infomask & (XMAX_LOCK_ONLY | XMAX_IS_MULTI) == XMAX_LOCK_ONLY:
        hint_lapsed_locks(version, page, session)
    return ender == NO_XID or not ender_committed(version, page, session)


def is_surely_dead(version: HeapTuple, page: HeapPage, session: Session) -> bool:
    """A cheap `fate` for a tuple that has just been tested: it uses only the hint bits."""
    if not session.settings.hint_bits:
        return fate(version, page, session) == "dead"
    if not version.infomask & XMIN_COMMITTED:
        return bool(version.infomask & XMIN_INVALID)
    ended = version.infomask & XMAX_COMMITTED != 0
    return ended and session.dead_to_everyone(version.ended_by, page)


def xmin_committed(version: HeapTuple, page: HeapPage, session: Session) -> bool:
    """How did the inserter's transaction finish? It must have finished."""
    if version.infomask & (XMIN_COMMITTED | XMIN_INVALID):
        return version.infomask & XMIN_COMMITTED != 0
    return _look_up(version.xmin, XMIN_COMMITTED, XMIN_INVALID, version, page, session)


def ender_committed(version: HeapTuple, page: HeapPage, session: Session) -> bool:
    """The same, of the transaction in `version.ended_by`."""
    if version.infomask & XMAX_COMMITTED:
        return True
    if version.infomask & XMAX_IS_MULTI:  # one hint cannot speak for several transactions
        return session.transactions.did_commit(version.ended_by)
    return _look_up(version.ended_by, XMAX_COMMITTED, XMAX_INVALID, version, page, session)


def _look_up(
    xid: int, yes: int, no: int, version: HeapTuple, page: HeapPage, session: Session
) -> bool:
    """Ask the commit log, and leave one of two hints, unless a crash could yet make it untrue."""
    committed = session.transactions.did_commit(xid)
    wal = session.pool.wal
    if session.settings.hint_bits and not (wal.unflushed_commits and wal.could_lose(xid, page)):
        hint = yes if committed else no
        version.infomask |= hint
        session.pool.mark_dirty(page)
        if session.trace:
            reasons.hinted(session.trace, page, version, xid, hint)
    return committed
