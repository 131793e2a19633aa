"""What each change to an index page puts in the log.

A split is two records or more: one for the two halves, and then the parent's own. So is the removal
of an empty leaf. A crash can come between them.
"""

from collections.abc import Sequence
from typing import NamedTuple

from pgsim.engine.btree.index import Index, Item, Node
from pgsim.engine.btree.keys import Entry
from pgsim.engine.btree.shape import Shape
from pgsim.engine.mvcc.session import Session
from pgsim.engine.pool import records
from pgsim.engine.pool.records import Block, Kind
from pgsim.engine.settings import LINE_POINTER

METADATA = 28


class Split(NamedTuple):
    entry: Entry
    child: int | None  # where that leads, on an inner page
    kept: int  # items
    level: int


def added(
    index: Index, leaf: Node, entry: Entry, size: int, in_a_list: bool, session: Session
) -> None:
    kind = records.INSERT_POST if in_a_list else records.INSERT_LEAF
    facts: tuple[Entry, Shape] = entry, index.shape
    session.pool.log(kind, session.xid, ((leaf, size + 2 * in_a_list, "changes"),), facts)


def added_pivot(
    index: Index, parent: Node, pivot: Entry, left: Node, right: Node, session: Session
) -> None:
    blocks: list[Block] = [(parent, index.pivot_size(pivot), "changes"), (left, 0, "names")]
    was_fast_root = not (left.left or right.right)
    kind = records.INSERT_META if was_fast_root else records.INSERT_UPPER
    session.pool.log(kind, session.xid, blocks + _meta(index) * was_fast_root, (pivot, right.block))


def split(
    index: Index, left: Node, right: Node, facts: Split, in_a_list: bool, session: Session
) -> None:
    """The left half can be cut from the old page. The right half is logged whole."""
    assert left.high_key is not None
    is_left = facts.entry <= left.entries[-1]
    size_of = index.pivot_size if left.level else index.entry_size
    data = index.pivot_size(left.high_key) + size_of(facts.entry) * is_left
    # An entry that joins a list pushes the list's last TID out, and that is the new item.
    goes_left = is_left and not (in_a_list and facts.entry in left.item_at(len(left.entries) - 1))
    blocks: list[Block] = [(left, data, "changes"), (right, _item_bytes(index, right), "rebuilds")]
    if right.right:
        blocks.append((right.right, 0, "changes"))
    if facts.child is not None and (child := index.peek(facts.child).left):
        blocks.append((child, 0, "names"))
    session.pool.log(records.SPLIT_L if goes_left else records.SPLIT_R, session.xid, blocks, facts)


def new_root(index: Index, root: Node, session: Session) -> None:
    blocks: list[Block] = [(root, _item_bytes(index, root), "rebuilds")]
    blocks += [(left, 0, "names") for left in root.children[:1]]
    session.pool.log(records.NEWROOT, session.xid, blocks + _meta(index), root.level)


def deduplicated(leaf: Node, grown: Sequence[Item], session: Session) -> None:
    runs = [(item[0], len(item)) for item in grown]
    session.pool.log(records.DEDUP, session.xid, ((leaf, 4 * len(runs), "changes"),), runs)


def remove(kind: Kind, index: Index, leaf: Node, doomed: set[Entry], session: Session) -> None:
    """An item that goes is named by its slot. One that only shrinks needs a list of its own."""
    data = 2 * len(doomed)
    for item in leaf.items_with(doomed) if leaf.merged else ():
        data += 2 - 2 * len(item) if doomed.issuperset(item) else 4
    index.remove(leaf, doomed)
    session.pool.log(kind, session.xid, ((leaf, data, "changes"),), doomed)


def half_dead(parent: Node, position: int, branch: Sequence[Node], session: Session) -> None:
    blocks: list[Block] = [(branch[-1], 0, "names"), (parent, 0, "changes")]
    facts = position, [node.block for node in branch]
    session.pool.log(records.HALF_DEAD, session.xid, blocks, facts)


def unlinked(index: Index, node: Node, rest: Sequence[Node], session: Session) -> None:
    """`rest` are the pages under it, which go next."""
    blocks: list[Block] = [(node, 0, "rebuilds")]
    blocks += [(sibling, 0, "changes") for sibling in (node.left, node.right) if sibling]
    blocks += [(leaf, 0, "names") for leaf in rest[-1:]]
    one_is_left = not (node.left or (node.right and node.right.right))
    kind = records.UNLINK_META if one_is_left else records.UNLINK
    facts = [each.block for each in rest]
    session.pool.log(kind, session.xid, blocks + _meta(index) * one_is_left, facts)


def counted_deleted_pages(index: Index, session: Session) -> None:
    session.pool.log(records.META_CLEANUP, session.xid, _meta(index), index.pages_awaiting_reuse)


def _meta(index: Index) -> list[Block]:
    return [(index.peek(0), METADATA, "names")]  # it is kept out of the pool


def _item_bytes(index: Index, node: Node) -> int:
    items = len(node.entries) - len(node.merged) + (node.high_key is not None)
    return index.page_capacity - node.free - LINE_POINTER * items
