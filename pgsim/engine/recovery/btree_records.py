"""What each record about an index page holds, and how to make its change again.

A page that a record rebuilds is in that record whole: a new root, the right half of a split, a page
that has been deleted, and the metapage. Those need no code here.
"""

from bisect import bisect_left

from pgsim.engine.btree.cleanup import drop_child, path_to, unlink
from pgsim.engine.btree.index import Index, Node
from pgsim.engine.btree.split import put, tell_parent
from pgsim.engine.mvcc.session import Session
from pgsim.engine.pool import records
from pgsim.engine.pool.records import Record
from pgsim.engine.recovery.heap_records import Body, Misfit
from pgsim.engine.recovery.images import reach
from pgsim.engine.settings import LINE_POINTER


def _index_of(node: Node) -> Index:
    assert isinstance(node.fork, Index)
    return node.fork


class Add:
    def __init__(self, record: Record) -> None:
        self.entry = record.facts[0]

    def redo(self, leaf: Node, position: int) -> None:
        size = _index_of(leaf).entry_size(self.entry)
        if leaf.level or not leaf.has_room_for(size):
            raise Misfit
        leaf.killed.discard(leaf.put(self.entry))
        leaf.free -= size + LINE_POINTER


class AddPivot:
    def __init__(self, record: Record) -> None:
        self.pivot, self.child = record.facts

    def redo(self, parent: Node, position: int) -> None:
        put(parent, self.pivot, reach(parent.fork, self.child))
        _index_of(parent).recount(parent)


class Split:
    def __init__(self, record: Record) -> None:
        left = record.page
        assert isinstance(left, Node)
        self.facts, self.right = record.facts, record.blocks[1][0].block
        self.high_key = left.high_key, left.high_key_block

    def redo(self, node: Node, position: int) -> None:
        index, (entry, child, kept, level) = _index_of(node), self.facts
        if node.level != level:
            raise Misfit
        if position:  # the old neighbour
            node.left = reach(index, self.right)
            return
        put(node, entry, None if child is None else reach(index, child))
        node.hold(node.items()[:kept])
        del node.children[kept:]
        node.high_key, node.high_key_block = self.high_key
        node.right, node.killed = reach(index, self.right), set()
        index.recount(node)


class Deduplicate:
    def __init__(self, record: Record) -> None:
        self.runs = record.facts

    def redo(self, leaf: Node, position: int) -> None:
        for first, count in self.runs:
            start = bisect_left(leaf.entries, first)
            leaf.merged.update(leaf.entries[start + 1 : start + count])
        leaf.killed = set()
        _index_of(leaf).recount(leaf)


class Remove:
    def __init__(self, record: Record) -> None:
        self.doomed = frozenset(record.facts)

    def redo(self, leaf: Node, position: int) -> None:
        if not self.doomed.issubset(leaf.entries):
            raise Misfit
        _index_of(leaf).remove(leaf, set(self.doomed))


class DropChild:
    def __init__(self, record: Record) -> None:
        self.place = record.facts[0]

    def redo(self, parent: Node, position: int) -> None:
        if self.place + 1 >= len(parent.children):
            raise Misfit
        drop_child(_index_of(parent), parent, self.place)


class Unlink:
    def __init__(self, record: Record) -> None:
        gone = record.page
        assert isinstance(gone, Node)
        assert gone.right is not None
        self.left, self.right = gone.left.block if gone.left else 0, gone.right.block

    def redo(self, node: Node, position: int) -> None:
        if node.block == self.left:
            node.right = reach(node.fork, self.right)
        else:
            node.left = reach(node.fork, self.left) if self.left else None


BODIES: dict[records.Kind, type[Body]] = {
    **dict.fromkeys((records.INSERT_LEAF, records.INSERT_POST), Add),
    **dict.fromkeys((records.INSERT_UPPER, records.INSERT_META), AddPivot),
    **dict.fromkeys((records.SPLIT_L, records.SPLIT_R), Split),
    **dict.fromkeys((records.DELETE_ENTRIES, records.VACUUM_ENTRIES), Remove),
    **dict.fromkeys((records.UNLINK, records.UNLINK_META), Unlink),
    records.DEDUP: Deduplicate,
    records.HALF_DEAD: DropChild,
}


def finish(last: Record, index: Index, session: Session) -> str:
    """If the log ends in the middle of a split or a deletion, do the rest, and say so.

    Recovery did that until 9.4. Now the page is flagged, and the next to come by does it.
    """
    if BODIES.get(last.kind) is Split:
        left, right = (index.peek(page.block) for page, _, _ in last.blocks[:2])
        assert left.high_key is not None
        tell_parent(index, path_to(index, left, session), left.high_key, right, session)
        return f"The log ends in a split of {left.name}. Its parent is told of the new page."
    if BODIES.get(last.kind) in (DropChild, Unlink):
        blocks = last.facts[1] if last.kind is records.HALF_DEAD else last.facts
        if branch := [index.peek(block) for block in blocks]:
            unlink(index, branch, session)
            return f"The log ends in the deletion of {branch[-1].name}, which is now finished."
    return ""
