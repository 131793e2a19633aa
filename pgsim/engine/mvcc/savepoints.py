"""Savepoints. Nothing on a page is ever undone, so the work after one has an XID of its own.

    BEGIN           INSERT     xmin 100
    SAVEPOINT s     INSERT     xmin 101
    ROLLBACK TO s                            101 is aborted, and its row is dead
                    INSERT     xmin 102
    COMMIT                                   100 and 102 commit together

Those are *subtransactions*. RELEASE commits nothing: it leaves one to share its parent's fate.

Left out: PostgreSQL keeps only 64 of a transaction's in a snapshot, and looks the rest up.
"""

from collections import defaultdict
from collections.abc import Callable
from copy import copy
from dataclasses import dataclass
from functools import partial

from pgsim.engine.errors import PgError
from pgsim.engine.format.tuples import NO_XID
from pgsim.engine.locks.modes import Lock
from pgsim.engine.locks.waits import Target
from pgsim.engine.mvcc.session import Session
from pgsim.engine.stats import RowChanges, TableStats


@dataclass
class Savepoint:
    """How the transaction stood."""

    name: str
    outer_xid: int
    locks: dict[Target, set[Lock]]
    row_changes: dict[TableStats, RowChanges]
    undo_count: int
    on_commit: list[Callable[[], None]]


def top_xid(session: Session) -> int:
    """That of the transaction as a whole."""
    if not session.savepoints:
        return session.writing_xid()
    first: Savepoint = session.savepoints[0]
    first.outer_xid = first.outer_xid or session.new_xid()
    return first.outer_xid


def open_xids(session: Session) -> list[int]:
    """Those that have not been released, and so can still be waited for."""
    return [xid for xid in (*(each.outer_xid for each in session.savepoints), session.xid) if xid]


def wait_for(xid: int, wanted: str, session: Session) -> None:
    """Until another session's transaction has ended. This may raise `MustWait`."""
    if xid in session.transactions.running:
        if xid in session.transactions.subtransactions:
            owner = next(each for each in session.peers.values() if xid in each.xids)
            xid = xid if xid in open_xids(owner) else min(owner.xids)
        session.lock_manager.wait_for(session.party, xid, wanted)


def define(name: str, session: Session) -> None:
    session.savepoints.append(
        Savepoint(
            name,
            session.xid,
            {target: set(modes) for target, modes in session.party.held.items()},
            {stats: copy(changes) for stats, changes in session.row_changes.items()},
            len(session.on_rollback),
            list(session.on_commit),
        )
    )
    session.xid = NO_XID


def find(name: str, session: Session) -> int:
    """The depth of the latest one of this name."""
    for depth in reversed(range(len(session.savepoints))):
        if session.savepoints[depth].name == name:
            return depth
    raise PgError("3B001", f'savepoint "{name}" does not exist')


def release(depth: int, session: Session) -> None:
    inner = _xids_from(depth, session)
    session.xid = session.savepoints[depth].outer_xid
    del session.savepoints[depth:]
    session.lock_manager.transactions_ended(inner)  # whoever waits for them must look again


def roll_back_to(depth: int, session: Session) -> None:
    """The savepoint itself stays."""
    inner, savepoint = _xids_from(depth, session), session.savepoints[depth]
    session.pool.wal.abort(inner, open_xids(session))
    del session.savepoints[depth + 1 :]
    session.abandon_statement()
    session.undo_since(savepoint.undo_count)
    session.on_commit = list(savepoint.on_commit)
    _write_off_changes(savepoint, session)
    session.xid = NO_XID
    session.xids -= set(inner)
    for xid in inner:
        session.transactions.finish(xid, committed=False)
    session.lock_manager.transactions_ended(inner)
    kept = {target: set(modes) for target, modes in savepoint.locks.items()}
    session.lock_manager.release_since(session.party, kept)
    if session.trace and inner:
        which = " and ".join(map(str, inner)) if len(inner) < 3 else f"{len(inner):,} XIDs"
        reason = f"The commit log now has {which} as aborted. The rest of the transaction goes on."
        session.trace.note("rollback", reason)


def _xids_from(depth: int, session: Session) -> list[int]:
    """A parent gets its XID before its children do, so theirs are all those that follow."""
    deeper = session.savepoints[depth + 1 : depth + 2]
    first = deeper[0].outer_xid if deeper else session.xid
    return sorted(xid for xid in session.xids if xid >= first) if first else []


def _write_off_changes(savepoint: Savepoint, session: Session) -> None:
    """The counters hear of them when the transaction ends, however it does."""
    now, session.row_changes = session.row_changes, defaultdict(RowChanges)
    for stats, changes in now.items():
        kept = session.row_changes[stats] = copy(savepoint.row_changes.get(stats, RowChanges()))
        session.on_finish.append(partial(stats.count_transaction, changes.since(kept), False))
