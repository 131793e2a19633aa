"""What a change to the catalog does to the sessions that are using a table.

Each session remembers the page that it is filling: see `placement.py`. PostgreSQL keeps that with
the session's copy of the table's catalog entry, in its *relation cache*. So any change to the entry
makes the session forget the page, and its next row goes wherever the free space map says.
"""

from functools import partial

from pgsim.engine.format.page import Fork
from pgsim.engine.mvcc.session import Session
from pgsim.engine.table import PgClass, Table


def invalidate(table: Table, session: Session) -> None:
    """The session that makes a change forgets at once, and the others when it commits."""

    def forget() -> None:
        table.target_blocks.pop(session, None)

    forget()
    session.on_rollback.append(forget)
    session.on_commit.append(partial(_forget_targets, table))


def update_pg_class(table: Table, reltuples: int, relfrozenxid: int = 0) -> None:
    """This is done in place, so everyone hears of it at once and no rollback undoes it."""
    fresh = PgClass(
        len(table.pages) if reltuples >= 0 else table.pg_class.relpages,
        reltuples,
        len(table.visibility_map.all_visible),
        max(relfrozenxid, table.pg_class.relfrozenxid),
        any(index.ready for index in table.indexes),
    )
    if fresh != table.pg_class:
        table.pg_class = fresh
        _forget_targets(table)


def _forget_targets(table: Table) -> None:
    """A session that is waiting in the middle of a statement does not hear until that is over."""
    for session in list(table.target_blocks):
        wait = session.party.waiting
        if wait and not isinstance(wait.queue.target, Fork):
            session.after_statement.append(partial(table.target_blocks.pop, session, None))
        else:
            del table.target_blocks[session]
