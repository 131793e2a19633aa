"""A page as its 8,192 bytes, the way a little-endian PostgreSQL writes it to disk.

The engine never reads these. They are for looking at, and for handing to PostgreSQL's own
pageinspect as proof that the objects add up to a real page.

Left out: the checksum, and the stale bytes that linger in freed space. On an index page
the entries lie in key order, where PostgreSQL leaves them in the order that they came.
"""

import struct
from collections.abc import Sequence
from typing import NamedTuple

from pgsim.engine.btree.index import META_SIZE, SPECIAL_SPACE, Index, Item, Node
from pgsim.engine.btree.keys import Entry
from pgsim.engine.errors import NotModelled
from pgsim.engine.format.columns import VARIABLE, Row
from pgsim.engine.format.encoding import data_bytes
from pgsim.engine.format.heap_page import HeapPage, Redirect
from pgsim.engine.format.tuples import NO_XID, HeapTuple, Tid
from pgsim.engine.settings import LINE_POINTER, PAGE_SIZE, Settings
from pgsim.engine.table import Table
from pgsim.engine.upkeep.wraparound import on_the_circle

TODAY = Settings()
LAYOUT_VERSION = 4
# An index entry's t_info, above its size
NOT_A_TID, HAS_VARWIDTH, HAS_NULLS = 0x2000, 0x4000, 0x8000  # the first, of its TID field
PIVOT_HAS_HEAP_TID = 0x1000  # in a pivot's slot number, above its count of columns
IS_POSTING = 0x2000  # and in a posting list's, above its count of TIDs
# btpo_flags
LEAF, ROOT, DELETED, META, HAS_GARBAGE, HAS_FULL_XID = 0x1, 0x2, 0x4, 0x8, 0x40, 0x100
BTREE_MAGIC, BTREE_VERSION = 0x053162, 4
FULL_XID_SIZE = 8


def null_bitmap(values: Row) -> bytes:
    present = sum((value is not None) << number for number, value in enumerate(values))
    return present.to_bytes((len(values) + 7) // 8, "little")


def heap_image(table: Table, page: HeapPage) -> bytes:
    image = _blank(table.settings, page.lsn, page.flags, page.lower, page.upper, 0, page.prune_xid)
    offsets = page.offsets()
    for slot, item in enumerate(page.items, start=1):
        if isinstance(item, HeapTuple):
            _place(image, slot, offsets[slot], 1, _tuple_bytes(table, item))
        else:
            target = item.target if isinstance(item, Redirect) else 0
            _place(image, slot, target, page.lp_flags[slot - 1])
    return bytes(image)


def _tuple_bytes(table: Table, version: HeapTuple) -> bytes:
    values = version.values
    t_hoff = table.layout.header_size(values)
    xids = map(on_the_circle, (version.xmin, version.xmax))
    header = struct.pack("<III", *xids, version.cid) + _tid(version.ctid)
    header += struct.pack("<HHB", version.infomask2, version.infomask, t_hoff)
    header += null_bitmap(values) if None in values else b""
    return header.ljust(t_hoff, b"\0") + data_bytes(values, table.columns, table.layout)


class IndexItem(NamedTuple):
    """An entry, a posting list or a pivot, field by field."""

    tid: Tid  # a pivot has its child and its count of columns here, and a list its place and length
    size: int
    info: int
    key: Row
    data: bytes
    heap_tid: Tid | None
    dead: bool = False
    is_pivot: bool = False
    posting_list: Sequence[Tid] = ()


def index_items(index: Index, node: Node) -> list[IndexItem]:
    items = []
    if node.high_key is not None:
        items.append(_pivot(index, node.high_key, node.high_key_block))
    if node.level:
        pairs = zip(node.entries, node.children, strict=True)
        return items + [_pivot(index, entry, child.block) for entry, child in pairs]
    return items + [_leaf_item(index, item, item[0] in node.killed) for item in node.items()]


def _plain_item(index: Index, entry: Entry) -> IndexItem:
    columns, key = [part.column for part in index.shape.parts], entry.values
    info = HAS_NULLS if None in key else 0
    for value, column in zip(key, columns, strict=False):
        if value is not None and column.type.length == VARIABLE:
            info |= HAS_VARWIDTH
    data = data_bytes(key, columns, index.layout)
    data = data.ljust(index.settings.align(len(data)), b"\0")
    tid = entry.tid if entry.has_tid else None
    return IndexItem(tid or (0, 0), index.entry_size(entry), info, key, data, tid)


def _leaf_item(index: Index, item: Item, dead: bool) -> IndexItem:
    first = _plain_item(index, item[0])._replace(dead=dead)
    if len(item) == 1:
        return first
    return first._replace(
        tid=(first.size, len(item) | IS_POSTING),
        size=index.item_size(item),
        info=first.info | NOT_A_TID,
        posting_list=[entry.tid for entry in item],
    )


def _pivot(index: Index, entry: Entry, block: int) -> IndexItem:
    item = _plain_item(index, entry)
    tid = (block, len(item.key) | (PIVOT_HAS_HEAP_TID if item.heap_tid else 0))
    size = index.pivot_size(entry)
    return item._replace(tid=tid, size=size, info=item.info | NOT_A_TID, is_pivot=True)


def index_flags(index: Index, node: Node) -> int:
    if node.block == 0:
        return META
    flags = (0 if node.level else LEAF) | (ROOT if node is index.root else 0)
    return (
        flags
        | (HAS_GARBAGE if node.killed else 0)
        | (DELETED | HAS_FULL_XID if node.deleted_at != NO_XID else 0)
    )


def index_bounds(index: Index, node: Node) -> tuple[int, int]:
    """An index page's pd_lower and pd_upper."""
    start = index.settings.page_header
    if node.block == 0 or node.deleted_at != NO_XID:
        return start + (FULL_XID_SIZE if node.block else META_SIZE), PAGE_SIZE - SPECIAL_SPACE
    lower = start + LINE_POINTER * (len(node.entries) - len(node.merged))
    lower += LINE_POINTER * (node.high_key is not None)
    return lower, lower + node.free


def index_image(index: Index, node: Node) -> bytes:
    image = _blank(index.settings, node.lsn, 0, *index_bounds(index, node), SPECIAL_SPACE, NO_XID)
    offset, start = PAGE_SIZE - SPECIAL_SPACE, index.settings.page_header
    left, right = (sibling.block if sibling else 0 for sibling in (node.left, node.right))
    struct.pack_into("<IIIH", image, offset, left, right, node.level, index_flags(index, node))
    if node.block == 0:
        struct.pack_into("<7I4xd?", image, start, *metapage(index))
    elif node.deleted_at != NO_XID:
        struct.pack_into("<Q", image, start, node.deleted_at)
    else:
        for slot, item in enumerate(index_items(index, node), start=1):
            raw = _tid(item.tid) + struct.pack("<H", item.info | item.size)
            raw += null_bitmap(item.key).ljust(8, b"\0") if item.info & HAS_NULLS else b""
            raw += item.data
            if item.is_pivot and item.heap_tid:
                raw += bytes(2) + _tid(item.heap_tid)
            raw += b"".join(map(_tid, item.posting_list))
            offset -= item.size
            _place(image, slot, offset, 3 if item.dead else 1, raw.ljust(item.size, b"\0"))
    return bytes(image)


def metapage(index: Index) -> Row:
    """The fields of block 0, in the order of bt_metap."""
    root, fast = (
        (node.block, node.level) if node else (0, 0) for node in (index.root, index.fast_root())
    )
    cleanup = (index.pages_awaiting_reuse, -1.0)
    return (BTREE_MAGIC, BTREE_VERSION, *root, *fast, *cleanup, index.allequalimage)


def _blank(
    settings: Settings, lsn: int, flags: int, lower: int, upper: int, special: int, prune_xid: int
) -> bytearray:
    for name in ("maxalign", "page_header", "tuple_header", "short_varlena"):
        if getattr(settings, name) != getattr(TODAY, name):
            raise NotModelled(f"the raw bytes of a page with another {name} than today's")
    image = bytearray(PAGE_SIZE)
    fields = (flags, lower, upper, PAGE_SIZE - special, PAGE_SIZE | LAYOUT_VERSION)
    struct.pack_into("<II2x5HI", image, 0, *divmod(lsn, 2**32), *fields, on_the_circle(prune_xid))
    return image


def _place(image: bytearray, slot: int, offset: int, state: int, raw: bytes = b"") -> None:
    pointer = offset | state << 15 | len(raw) << 17
    struct.pack_into("<I", image, TODAY.page_header + LINE_POINTER * (slot - 1), pointer)
    image[offset : offset + len(raw)] = raw


def _tid(tid: Tid) -> bytes:
    return struct.pack("<3H", *divmod(tid[0], 2**16), tid[1])
