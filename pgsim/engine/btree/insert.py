"""Adding an entry: check that the key is free, make room if need be, and put it in order."""

from bisect import bisect_left
from functools import partial

from pgsim.engine.btree import logged
from pgsim.engine.btree.cursor import kill
from pgsim.engine.btree.deletion import delete_bottom_up, delete_killed
from pgsim.engine.btree.index import LARGEST_ENTRY, Index, Node
from pgsim.engine.btree.keys import Entry, equal_to
from pgsim.engine.btree.posting import deduplicate
from pgsim.engine.btree.split import split
from pgsim.engine.errors import PgError
from pgsim.engine.format.tuples import NO_XID, HeapTuple, Tid
from pgsim.engine.heap.chains import search_chain
from pgsim.engine.heap.prune import prune_if_worthwhile
from pgsim.engine.mvcc.savepoints import wait_for
from pgsim.engine.mvcc.session import Session
from pgsim.engine.mvcc.visibility import holds_key
from pgsim.engine.settings import LINE_POINTER, PAGE_SIZE
from pgsim.engine.trace import show_tid


def insert_entry(index: Index, entry: Entry, session: Session, key_untouched: bool) -> None:
    """`key_untouched` says that an UPDATE assigned none of the key's columns."""
    key, size = entry.key, index.entry_size(entry)
    check_entry_size(index, size)
    if index.root is None:
        index.root = index.new_node(0, session)
        logged.new_root(index, index.root, session)

    checking = index.unique and not entry.has_null
    path = index.descend(key if checking else entry, session)
    leaf = path[-1]
    session.pin_again(leaf)
    version_churn = key_untouched
    if checking:
        met_duplicate, rival = _find_rival(index, leaf, entry, session)
        version_churn |= met_duplicate
        if rival:
            session.unpin(leaf)
            wait_for_key(index, rival, session)
            raise _duplicate(index, entry, session)
        if leaf.high_key is not None and entry > leaf.high_key:  # equal keys span several leaves
            session.unpin(leaf)
            path = index.descend(entry, session)
            leaf, version_churn = path[-1], True
            session.pin_again(leaf)

    if not index.settings.write_ahead_rule and entry in leaf.entries:  # left by a crash
        message = f'index "{index.name}" already has an entry for {show_tid(entry.tid)}'
        raise PgError("XX002", message, hint="REINDEX builds it afresh.")
    if not leaf.has_room_for(size):
        _try_to_make_room(index, leaf, entry, version_churn, checking, session)
    if leaf.killed and leaf.merged and _falls_in_killed_list(leaf, entry):
        delete_killed(index, leaf, entry, session)
    index.stats.entries_inserted += 1
    if session.trace:
        reason = partial(_added, index, entry)
        session.trace.note("entry added", reason, leaf, also=index.pages_of([entry]))
    if leaf.has_room_for(size):
        in_a_list = leaf.put(entry) is not entry
        leaf.free -= size + LINE_POINTER
        logged.added(index, leaf, entry, size, in_a_list, session)
    else:
        split(index, path, entry, session)
    session.unpin(leaf)


def _added(index: Index, entry: Entry) -> str:
    return f"{index.name} gets an entry from {index.show_key(entry.key)} to {show_tid(entry.tid)}."


def check_entry_size(index: Index, size: int) -> None:
    if size >= PAGE_SIZE:
        raise PgError("54000", f"index row requires {size} bytes, maximum size is {PAGE_SIZE - 1}")
    if size > LARGEST_ENTRY:
        limit = f'exceeds btree version 4 maximum {LARGEST_ENTRY} for index "{index.name}"'
        raise PgError("54000", f"index row size {size} {limit}")


def _try_to_make_room(
    index: Index, leaf: Node, entry: Entry, version_churn: bool, checking: bool, session: Session
) -> None:
    """A split is for ever, so it is worth some heap fetches to avoid one."""
    size = index.entry_size(entry)
    if leaf.killed and index.settings.deletion_before_split:
        delete_killed(index, leaf, entry, session)
        if leaf.has_room_for(size):
            return
        version_churn = True
    if checking and not version_churn:
        return
    bottom_up = version_churn and index.settings.bottom_up_deletion
    if bottom_up and delete_bottom_up(index, leaf, size, session):
        return
    if index.deduplicates:
        deduplicate(index, leaf, entry, version_churn, session)


def _falls_in_killed_list(leaf: Node, entry: Entry) -> bool:
    position = bisect_left(leaf.entries, entry)
    following = leaf.entries[position : position + 1]
    return any(each in leaf.merged and each in leaf.killed for each in following)


def _find_rival(
    index: Index, first_leaf: Node, entry: Entry, session: Session
) -> tuple[bool, HeapTuple | None]:
    """Visit the heap for each entry with the same key. Were there any, and does one hold it?"""
    key = entry.key
    keys = equal_to(*key)
    met_duplicate = False
    leaf: Node | None = first_leaf
    while leaf:
        session.pin_again(leaf)
        equals = leaf.entries_in(keys)
        met_duplicate = met_duplicate or bool(equals)
        rival, dead = None, []
        for other in leaf.unmarked(equals):
            rival, all_dead = _fetch_holder(index, other.tid, session)
            if rival:
                break
            if all_dead:
                dead.append(other)
        if dead:
            kill(index, leaf, dead, session)
        session.unpin(leaf)
        if rival:
            return True, rival
        leaf = leaf.right if leaf.high_key and leaf.high_key.key == key else None
        if leaf:
            session.visit(leaf)
    return met_duplicate, None


def _fetch_holder(index: Index, tid: Tid, session: Session) -> tuple[HeapTuple | None, bool]:
    index.count_fetch(tid, session)
    table = index.table
    page = session.read_and_pin(table, tid[0])
    prune_if_worthwhile(table, page, session)
    found = search_chain(table, page, tid[1], holds_key, session, may_kill=True)
    session.unpin(page)
    return found


def undecided_by(rival: HeapTuple, session: Session) -> int:
    """Whether a key is taken may hang on another transaction, which has yet to end."""
    running = session.transactions.running
    xids = (xid for xid in (rival.xmin, rival.ended_by) if xid in running)
    return next((xid for xid in xids if xid not in session.xids), NO_XID)


def wait_for_key(index: Index, rival: HeapTuple, session: Session) -> None:
    key = index.show_key(index.entry_for(index.table.row_of(rival), rival.tid))
    wait_for(undecided_by(rival, session), f"key {key} of {index.name}", session)


def _duplicate(index: Index, entry: Entry, session: Session) -> PgError:
    _fetch_holder(index, entry.tid, session)  # PostgreSQL first looks at our own tuple again
    return PgError(
        "23505",
        f'duplicate key value violates unique constraint "{index.name}"',
        detail=f"{index.describe_key(entry)} already exists.",
    )
