"""VACUUM's pass over an index: delete dead tuples' entries, and unhook leaves left empty.

Half-empty pages are never merged and the file never shrinks. An empty leaf can be reused,
but only after a later VACUUM has seen that no scan could still be on its way there.
"""

from bisect import bisect_left
from collections.abc import Iterator

from pgsim.engine.btree import logged
from pgsim.engine.btree.index import Index, Node
from pgsim.engine.format.tuples import NO_XID
from pgsim.engine.mvcc.session import Session
from pgsim.engine.pool.records import VACUUM_ENTRIES
from pgsim.engine.rings import Ring
from pgsim.engine.settings import PAGE_SIZE
from pgsim.engine.trace import plural

DeadSlots = dict[int, list[int]]  # by block of the table


def needs_cleanup(index: Index) -> bool:
    """Is it worth reading the index with nothing to delete, only to reclaim its empty pages?"""
    return index.pages_awaiting_reuse > len(index.pages) // 20


def vacuum_index(
    index: Index, dead: DeadSlots, session: Session, ring: Ring | None
) -> Iterator[None]:
    """Read every page in the order of the file, pausing after each."""
    horizon = session.refresh_horizon()
    removed = reusable = index.pages_awaiting_reuse = 0
    block = 1
    splits = index.stats.splits
    while block < len(index.pages):  # it can grow while we pause
        node = session.read(index, block, ring)
        if NO_XID < node.deleted_at < horizon:
            index.free_pages.record(block, PAGE_SIZE - 1, session)
            reusable += 1
        elif node.deleted_at != NO_XID:
            index.pages_awaiting_reuse += 1
        elif not node.level:
            removed += _clean_leaf(index, node, dead, block, session)
            # A split may have moved entries to a reused page that we have already passed.
            while index.stats.splits > splits and node.right and node.right.block < block:
                node = node.right
                session.visit(node, ring)
                removed += _clean_leaf(index, node, dead, block, session)
        block += 1
        yield
    if dead:
        index.update_pg_class(sum(len(leaf.entries) for leaf in index.leaves()))
    if reusable:
        index.free_pages.propagate(session)
    if session.trace:
        count = plural(removed, "entry", "entries")
        reason = f"VACUUM read all of {index.name}, and deleted {count}."
        session.trace.note("index vacuumed", reason, index, also=[index.table.place])


def _clean_leaf(index: Index, leaf: Node, dead: DeadSlots, reached: int, session: Session) -> int:
    doomed = {entry for entry in leaf.entries if entry.slot in dead.get(entry.block, ())}
    if doomed:
        logged.remove(VACUUM_ENTRIES, index, leaf, doomed, session)
    # An empty neighbour that had to stay, as the last child of its parent, may now go too.
    while not leaf.entries and leaf.right and (gone := _unhook(index, leaf, session)):
        index.pages_awaiting_reuse += sum(node.block <= reached for node in gone)  # or met later
        leaf = leaf.right
    return len(doomed)


def _unhook(index: Index, leaf: Node, session: Session) -> list[Node]:
    """Hand an empty leaf's range of keys to its right neighbour, if they share a parent."""
    path = path_to(index, leaf, session)
    top = len(path) - 1  # an only child takes its parent with it
    while len(path[top - 1].children) == 1 and path[top - 1].right:
        top -= 1
    parent = path[top - 1]
    position = parent.children.index(path[top])
    if position == len(parent.children) - 1:
        return []

    session.visit(parent)
    drop_child(index, parent, position)
    logged.half_dead(parent, position, path[top:], session)
    unlink(index, path[top:], session)
    return path[top:]


def drop_child(index: Index, parent: Node, position: int) -> None:
    del parent.children[position], parent.entries[position + 1]
    index.recount(parent)


def unlink(index: Index, branch: list[Node], session: Session) -> None:
    """Take pages that no parent leads to out of their levels, from the top down."""
    for depth, node in enumerate(branch):
        left, right = node.left, node.right
        assert right is not None
        changed = [each for each in (right, left, node) if each]
        for each in changed:
            session.pin(each)
        right.left = left
        if left:
            left.right = right
        node.deleted_at = session.transactions.next_xid
        logged.unlinked(index, node, branch[depth + 1 :], session)
        for each in changed:
            session.unpin(each)


def path_to(index: Index, page: Node, session: Session) -> list[Node]:
    """From the root, by the page's high key: the page lies just to the left of that pivot."""
    assert index.root is not None
    assert page.high_key is not None
    path = [index.root]
    while (node := path[-1]).level > page.level:
        session.visit(node)
        path.append(node.children[bisect_left(node.entries, page.high_key, 1) - 1])
    return path
