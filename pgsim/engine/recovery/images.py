"""A page as it stood at one moment. An image shares nothing with the page that could change."""

from array import array
from copy import copy
from operator import attrgetter
from typing import Any, Self

from pgsim.engine.btree.index import Index, Node
from pgsim.engine.format.heap_page import HeapPage, Item
from pgsim.engine.format.page import Fork, Page
from pgsim.engine.format.tuples import NO_XID, XMIN_INVALID, HeapTuple
from pgsim.engine.heap.heap import Heap
from pgsim.engine.heap.visibility_map import BLOCKS_PER_PAGE, VisibilityMap
from pgsim.engine.settings import PAGE_SIZE, Settings

HALF = PAGE_SIZE // 2  # as much as a disk writes at once
GARBLED = "It was torn in a crash, and its line pointers lead to the wrong bytes."

_fields_of = attrgetter(*HeapTuple.__slots__)


def bare(items: list[Item]) -> list[Any]:
    """With each tuple as no more than its fields."""
    return [_fields_of(item) if type(item) is HeapTuple else item for item in items]


def clothed(items: list[Any]) -> list[Item]:
    return [_tuple_from(item) if type(item) is tuple else item for item in items]


def _tuple_from(fields: tuple[object, ...]) -> HeapTuple:
    version = HeapTuple.__new__(HeapTuple)
    for name, value in zip(HeapTuple.__slots__, fields, strict=True):
        setattr(version, name, value)
    return version


def reach(fork: Fork[Any], block: int) -> Any:
    """A page of a file, which grows to have it. Those that are added are blank, with no LSN."""
    while len(fork.pages) <= block:
        if isinstance(fork, Heap):
            HeapPage(fork, fork.settings)
        elif isinstance(fork, Index):
            Node(fork, level=0)
        else:
            Page(fork)
    return fork.pages[block]


class Image:
    damage = ""  # why it cannot be read

    def __init__(self, page: Page) -> None:
        self.lsn = page.lsn

    def restore(self, page: Any) -> None:
        page.lsn = self.lsn

    def damaged(self, how: str) -> Self:
        other = copy(self)
        other.damage = how
        return other

    def torn(self, page: Any, old: "Image | None") -> "Image":
        """This image of `page` for the first half, which has the LSN, and `old` for the second."""
        return self


def image_of(page: Page) -> Image:
    if isinstance(page, HeapPage):
        return HeapImage(page)
    if isinstance(page, Node):
        return NodeImage(page) if page.block else MetaImage(page)
    return BitsImage(page)


class HeapImage(Image):
    def __init__(self, page: HeapPage) -> None:
        super().__init__(page)
        self.items, self.lp_flags = bare(page.items), bytes(page.lp_flags)
        self.header = page.lower, page.upper, page.flags, page.prune_xid
        self.arrivals = page.arrivals.tobytes()

    def restore(self, page: HeapPage) -> None:
        super().restore(page)
        page.items, page.lp_flags = clothed(self.items), bytearray(self.lp_flags)
        page.lower, page.upper, page.flags, page.prune_xid = self.header
        page.arrivals = array("H", self.arrivals)

    def torn(self, page: HeapPage, old: Image | None) -> Image:
        """The line pointers are new, and most of the tuples old. Where there was none, zeros."""
        before, mixed = (loose_page(*page.place, page.settings) for _ in range(2))
        if old:
            old.restore(before)
        self.restore(mixed)
        old_offsets = before.offsets()
        for slot, offset in mixed.offsets().items():
            new, was = mixed.item(slot), before.item(slot)
            assert type(new) is HeapTuple
            if offset + new.length <= HALF:
                continue
            is_same = isinstance(was, HeapTuple) and was.values is new.values
            if is_same and old_offsets[slot] == offset:
                mixed.items[slot - 1] = was if offset >= HALF else new
            elif offset + new.length <= before.upper:
                mixed.items[slot - 1] = zeros = HeapTuple((), new.length, XMIN_INVALID, NO_XID, 0)
                zeros.tid, zeros.root = new.tid, slot
            else:
                return self.damaged(GARBLED)
        return HeapImage(mixed)


def loose_page(name: str, block: int, settings: Settings) -> HeapPage:
    """A blank one, that is in no table."""
    page = HeapPage(Fork(name), settings)
    page.block = block
    return page


class NodeImage(Image):
    def __init__(self, node: Node) -> None:
        super().__init__(node)
        self.entries, self.children = list(node.entries), [each.block for each in node.children]
        self.killed, self.merged = frozenset(node.killed), frozenset(node.merged)
        self.siblings = [each.block if each else 0 for each in (node.left, node.right)]
        self.rest = node.level, node.high_key, node.high_key_block, node.free, node.deleted_at

    def restore(self, node: Node) -> None:
        super().restore(node)
        node.entries, node.killed, node.merged = [*self.entries], {*self.killed}, {*self.merged}
        node.children = [reach(node.fork, block) for block in self.children]
        node.left, node.right = (reach(node.fork, n) if n else None for n in self.siblings)
        node.level, node.high_key, node.high_key_block, node.free, node.deleted_at = self.rest

    def torn(self, page: Node, old: Image | None) -> Image:
        return self if old and old.lsn == self.lsn else self.damaged(GARBLED)


class MetaImage(Image):
    def __init__(self, node: Node) -> None:
        super().__init__(node)
        index = node.fork
        assert isinstance(index, Index)
        self.root = index.root.block if index.root else 0
        self.pages_awaiting_reuse = index.pages_awaiting_reuse

    def restore(self, node: Node) -> None:
        super().restore(node)
        index = node.fork
        assert isinstance(index, Index)
        index.root = reach(index, self.root) if self.root else None
        index.pages_awaiting_reuse = self.pages_awaiting_reuse


class BitsImage(Image):
    """A page of the visibility map."""

    def __init__(self, page: Page) -> None:
        super().__init__(page)
        bits = page.fork
        assert isinstance(bits, VisibilityMap)
        self.visible, self.frozen = _on(page, bits.all_visible), _on(page, bits.all_frozen)

    def restore(self, page: Page) -> None:
        super().restore(page)
        bits = page.fork
        assert isinstance(bits, VisibilityMap)
        bits.all_visible = bits.all_visible - _on(page, bits.all_visible) | self.visible
        bits.all_frozen = bits.all_frozen - _on(page, bits.all_frozen) | self.frozen


def _on(page: Page, blocks: set[int]) -> set[int]:
    return {block for block in blocks if block // BLOCKS_PER_PAGE == page.block}
