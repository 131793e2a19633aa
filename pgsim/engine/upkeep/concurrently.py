"""CREATE INDEX CONCURRENTLY, which lets writers carry on, and so takes several transactions.

    1. name the index                  from now on, a change to its columns is not HOT
       wait for those who were writing
    2. build it from one snapshot      it is *ready*: writers add entries
       wait for those who were writing
    3. read the table again            and add what came between 1 and 2
       wait for older snapshots        they might want versions that were left out
    4. it is *valid*: queries use it

If a step fails, the index stays, invalid, and goes on preventing HOT updates until it is dropped.
REINDEX CONCURRENTLY builds a copy in this way, and DROP INDEX CONCURRENTLY goes back through it.
"""

from collections.abc import Callable, Iterator
from functools import partial

from pgsim.engine import relcache
from pgsim.engine.btree.index import Index
from pgsim.engine.btree.insert import insert_entry
from pgsim.engine.btree.keys import Entry
from pgsim.engine.locks.modes import Lock
from pgsim.engine.locks.waits import VirtualXid, Waits, patiently
from pgsim.engine.mvcc.session import Session
from pgsim.engine.scans import SeqScan
from pgsim.engine.table import Table
from pgsim.engine.upkeep.index_build import pack


def build(table: Table, indexes: list[Index], session: Session) -> Waits[None]:
    """Steps 2 and 3, once the indexes have been named."""
    yield from wait_for_holders(table, Lock.SHARE, session)
    for index in indexes:
        session.start_statement()
        index.start_empty()
        table.keep_forks_alike()
        entries = list(_entries(table, index, session))
        try:
            live = [entry for entry in entries if entry]
            pack(table, index, live, [], len(entries), session, unique=index.unique)
        except BaseException:
            index.pages.clear()
            raise
        index.ready = True
        announce(table, session)
    yield from wait_for_holders(table, Lock.SHARE, session)
    for index in indexes:
        session.start_statement()
        assert session.snapshot is not None
        oldest, ring = session.snapshot.xmin, session.ring_policy.for_vacuum()
        nodes = [session.read(index, block, ring) for block in range(1, len(index.pages))]
        present = {entry.tid for node in nodes if not node.level for entry in node.entries}
        for entry in _entries(table, index, session):
            if entry and entry.tid not in present:
                yield from patiently(insert_entry, index, entry, session, False)
        _next_transaction(table, session)
        yield from _outwait(partial(_looks_back_to, oldest), "every older snapshot to go", session)


def _looks_back_to(xid: int, peer: Session) -> bool:
    snapshot = peer.kept_snapshot or peer.snapshot
    return snapshot is not None and snapshot.xmin <= xid


def announce(table: Table, session: Session) -> None:
    """Commit a change to an index's entry in the catalog."""
    session.writing_xid()
    relcache.invalidate(table, session)
    _next_transaction(table, session)


def wait_for_holders(table: Table, against: Lock, session: Session) -> Waits[None]:
    """Unlike a request for the lock, this keeps nobody else waiting."""
    yield from _outwait(
        lambda peer: peer.party.holds_against(table, against),
        f"those who are using {table.name} to finish",
        session,
    )


def _entries(table: Table, index: Index, session: Session) -> Iterator[Entry | None]:
    """One for each row that the snapshot sees, or None if a partial index has no use for it."""
    for version in SeqScan(table, session):
        values, root = table.row_of(version), (version.tid[0], version.root)
        tid = root if version.heap_only else version.tid
        yield index.entry_for(values, tid) if index.shape.takes(values) else None


def _next_transaction(table: Table, session: Session) -> None:
    """The lock on the table is the session's, and outlasts each of them."""
    session.end_statement()
    del session.party.held[table]
    session.commit()
    session.party.held[table] = {Lock.SHARE_UPDATE_EXCLUSIVE}


def _outwait(is_in_the_way: Callable[[Session], bool], why: str, session: Session) -> Waits[None]:
    """Only for the transactions that are in the way now, and not for any that come later."""
    manager = session.lock_manager
    others = [peer for peer in session.peers.values() if peer is not session]
    unfinished = list(filter(is_in_the_way, others))
    for peer in unfinished:
        peer.on_finish.append(partial(unfinished.remove, peer))
    while unfinished:
        peer = unfinished[0]
        target = VirtualXid(peer.name)
        manager.take(peer.party, target, Lock.EXCLUSIVE)
        yield from patiently(manager.take, session.party, target, Lock.SHARE, why)
        manager.release(session.party, target)
