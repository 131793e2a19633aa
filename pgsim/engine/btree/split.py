"""Splitting a full page. The left half keeps its block, and the parent gets a new pivot.

    [ 1 2 3 4 5 6 ] + 7     ->     [ 1 2 3 4 | high key 5 ] <-> [ 5 6 7 ]

A split that reaches the root adds a level. Where to cut is in `split_point`.
"""

from bisect import bisect_left

from pgsim.engine.btree import logged
from pgsim.engine.btree.index import Index, Node
from pgsim.engine.btree.keys import MINUS_INFINITY, Entry, separator
from pgsim.engine.btree.split_point import choose_cut
from pgsim.engine.mvcc.session import Session
from pgsim.engine.settings import LINE_POINTER


def split(
    index: Index, path: list[Node], entry: Entry, session: Session, child: Node | None = None
) -> None:
    """Split the last page of `path` to take `entry`, which on an inner page leads to `child`."""
    left = path[-1]
    session.pin(left)
    cut, why = choose_cut(index, left, put(left, entry, child))
    in_a_list = entry in left.merged
    right = index.new_node(left.level, session)
    session.pin_again(right)
    if left.right:
        session.visit(left.right)
    pivot = move_tail(index, left, right, cut)
    left.killed = set()  # the entries are copied afresh, and their marks are not

    facts = logged.Split(entry, child.block if child else None, cut, left.level)
    logged.split(index, left, right, facts, in_a_list, session)
    session.unpin(right)
    session.unpin(left)
    index.stats.splits += 1
    if session.trace:
        reason = (
            f"Page {left.block} of {index.name} is full. It keeps {len(left.entries)} entries "
            f"and page {right.block} takes {len(right.entries)}: {why}."
        )
        cause = () if left.level else index.pages_of([entry])
        session.trace.note("split", reason, left, also=cause)
    tell_parent(index, path, pivot, right, session)


def move_tail(index: Index, left: Node, right: Node, cut: int) -> Entry:
    """Move the items from `cut` onward to an empty page, and return the pivot between them."""
    if left.merged:
        items = left.items()
        left.hold(items[:cut])
        right.hold(items[cut:])
    else:
        right.entries, left.entries = left.entries[cut:], left.entries[:cut]
    right.children, left.children = left.children[cut:], left.children[:cut]
    right.high_key, right.high_key_block = left.high_key, left.high_key_block
    if left.level:
        pivot, right.entries[0] = right.entries[0], MINUS_INFINITY
        left.high_key_block = right.children[0].block
    else:
        pivot = separator(left.entries[-1], right.entries[0])
        first, *listed = right.item_at(0)  # a posting list has its own offset in that field
        left.high_key_block = index.entry_size(first) if listed else first.block
    left.high_key = pivot

    right.left, right.right = left, left.right
    left.right = right
    if right.right:
        right.right.left = right
    index.recount(left)
    index.recount(right)
    return pivot


def tell_parent(
    index: Index, path: list[Node], pivot: Entry, right: Node, session: Session
) -> None:
    *above, left = path
    if not above:
        index.root = root = index.new_node(left.level + 1, session)
        root.entries, root.children = [MINUS_INFINITY, pivot], [left, right]
        index.recount(root)
        logged.new_root(index, root, session)
        return
    parent, size = above[-1], index.pivot_size(pivot)
    session.visit(parent)
    if parent.has_room_for(size):
        put(parent, pivot, right)
        parent.free -= size + LINE_POINTER
        logged.added_pivot(index, parent, pivot, left, right, session)
    else:
        split(index, above, pivot, session, right)


def put(node: Node, entry: Entry, child: Node | None) -> int:
    """Returns the position of the new item."""
    position = bisect_left(node.entries, node.put(entry))
    if child:
        node.children.insert(position, child)
    return position - len(node.merged.intersection(node.entries[:position]))
