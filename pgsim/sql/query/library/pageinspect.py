"""The functions of pageinspect.

They have PostgreSQL 15's names and columns. Unlike the real ones they bring no page into
the buffer pool.
"""

from collections.abc import Iterator

from pgsim.engine import image
from pgsim.engine.btree.index import SPECIAL_SPACE, Index, Node
from pgsim.engine.errors import NotModelled, PgError
from pgsim.engine.format.columns import POINTER_SIZE, VARIABLE, Row
from pgsim.engine.format.encoding import IS_POINTER, data_bytes
from pgsim.engine.format.heap_page import HeapPage, Redirect
from pgsim.engine.format.page import Page
from pgsim.engine.format.tuples import NO_XID, HeapTuple
from pgsim.engine.settings import LINE_POINTER, PAGE_SIZE
from pgsim.engine.table import Table
from pgsim.engine.upkeep.wraparound import on_the_circle
from pgsim.sql.context import Context
from pgsim.sql.query.functions import function

# All of PostgreSQL's, from the lowest bit up, including those that pgsim never sets.
INFOMASK_FLAGS = (
    "HASNULL HASVARWIDTH HASEXTERNAL HASOID_OLD XMAX_KEYSHR_LOCK COMBOCID XMAX_EXCL_LOCK "
    "XMAX_LOCK_ONLY XMIN_COMMITTED XMIN_INVALID XMAX_COMMITTED XMAX_INVALID XMAX_IS_MULTI UPDATED "
    "MOVED_OFF MOVED_IN"
)
COLUMN_COUNT = 0x7FF  # in t_infomask2
INFOMASK2_FLAGS = {0x2000: "KEYS_UPDATED", 0x4000: "HOT_UPDATED", 0x8000: "ONLY_TUPLE"}
COMBINED_FLAGS = {0x0050: "XMAX_SHR_LOCK", 0x0300: "XMIN_FROZEN", 0xC000: "MOVED"}


def look_at(context: Context, name: str | int) -> Table | Index:
    relation = context.named_by(name)
    context.lock_briefly(
        context.server.table_of(relation) if isinstance(relation, Index) else relation
    )
    return relation


def table_named(context: Context, name: str | int) -> Table:
    table = look_at(context, name)
    if not isinstance(table, Table):
        raise PgError("42809", f'relation "{table.name}" is of wrong relation kind')
    return table


def index_named(context: Context, name: str | int) -> Index:
    index = look_at(context, name)
    if not isinstance(index, Index):
        raise PgError("42809", f'"{index.name}" is not a btree index')
    return index


def check_block(block: int) -> None:
    if block < 0:
        raise PgError("22023", "invalid block number")


def _node(context: Context, name: str | int, block: int) -> tuple[Index, Node]:
    index = index_named(context, name)
    if block == 0:
        raise PgError("22023", "block 0 is a meta page")
    check_block(block)
    if block >= len(index.pages):
        raise PgError("XX000", "block number out of range")
    return index, index.peek(block)


@function("get_raw_page(text, int8) page", stateful=True)
def get_raw_page(context: Context, name: str | int, block: int) -> Page:
    relation = look_at(context, name)
    check_block(block)
    if block >= len(relation.pages):
        message = f'block number {block} is out of range for relation "{relation.name}"'
        raise PgError("22023", message)
    return relation.peek(block)


@function("get_raw_page(text, text, int8) page", stateful=True)
def get_raw_page_of_fork(context: Context, name: str | int, fork: str, block: int) -> Page:
    if fork != "main":
        raise NotModelled(f'the raw pages of the fork "{fork}"')
    return get_raw_page(context, name, block)


@function(
    "page_header(page) lsn pg_lsn, checksum flags int2, lower upper special pagesize int4, "
    "version int2, prune_xid xid",
    one_row=True,
)
def page_header(page: HeapPage | Node) -> list[Row]:
    if isinstance(page, HeapPage):
        flags, bounds, prune_xid = page.flags, (page.lower, page.upper, PAGE_SIZE), page.prune_xid
    else:
        assert isinstance(page.fork, Index)
        flags, prune_xid = 0, NO_XID
        bounds = (*image.index_bounds(page.fork, page), PAGE_SIZE - SPECIAL_SPACE)
    sizes = (*bounds, PAGE_SIZE, image.LAYOUT_VERSION)
    return [(page.lsn, 0, flags, *sizes, on_the_circle(prune_xid))]


ITEM_FIELDS = (
    "lp lp_off lp_flags lp_len int2, t_xmin t_xmax xid, t_field3 int4, t_ctid tid, "
    "t_infomask2 t_infomask int4, t_hoff int2, t_bits text, t_oid oid"
)


@function(f"heap_page_items(page) {ITEM_FIELDS}, t_data bytea")
def heap_page_items(page: Page) -> list[Row]:
    table = page.fork
    if not isinstance(page, HeapPage) or not isinstance(table, Table):
        raise NotModelled("reading an index page as a heap page", hint="Use bt_page_items.")
    offsets = page.offsets()
    rows: list[Row] = []
    for slot, item in enumerate(page.items, start=1):
        if not isinstance(item, HeapTuple):
            target = item.target if isinstance(item, Redirect) else 0
            rows.append((slot, target, page.lp_flags[slot - 1], 0, *[None] * 10))
            continue
        values = item.values
        bits = "".join(f"{byte:08b}"[::-1] for byte in image.null_bitmap(values))
        pointer = (slot, offsets[slot], 1, item.length)
        header = (
            *map(on_the_circle, (item.xmin, item.xmax)),
            item.cid,
            item.ctid,
            item.infomask2,
            item.infomask,
        )
        rest = (table.layout.header_size(values), bits if None in values else None, None)
        rows.append((*pointer, *header, *rest, data_bytes(values, table.columns, table.layout)))
    return rows


@function(
    f"heap_page_item_attrs(page, regclass) {ITEM_FIELDS}, t_attrs bytea[]",
    f"heap_page_item_attrs(page, regclass, bool) {ITEM_FIELDS}, t_attrs bytea[]",
    stateful=True,
)
def heap_page_item_attrs(
    context: Context, page: Page, name: str | int, detoast: bool = False
) -> Iterator[Row]:
    for *row, data in heap_page_items(page):
        infomask2, infomask, _, bits = row[8:12]
        yield (*row, split_tuple(context, name, data, infomask, infomask2, bits, detoast))


@function(
    "tuple_data_split(regclass, bytea, int4, int4, text) bytea[]",
    "tuple_data_split(regclass, bytea, int4, int4, text, bool) bytea[]",
    stateful=True,
    strict=False,
)
def split_tuple(
    context: Context,
    name: str | int | None,
    data: bytes | None,
    _infomask: int,
    infomask2: int | None,
    bits: str | None,
    detoast: bool = False,
) -> Row | None:
    """Walk the bytes as PostgreSQL does when it reads a row."""
    if detoast:
        raise NotModelled("detoasting in tuple_data_split or heap_page_item_attrs")
    if data is None or name is None or infomask2 is None:
        return None
    found, start = list[bytes | None](), 0
    for number, column in enumerate(table_named(context, name).columns):
        if number >= infomask2 & COLUMN_COUNT or (bits or "")[number : number + 1] == "0":
            found.append(None)
            continue
        size = column.type.length
        if size != VARIABLE or not any(data[start : start + 1]):  # padding is zeros
            start += -start % column.type.alignment
        if size == VARIABLE:
            word = int.from_bytes(data[start : start + 4], "little")
            first = word & 0xFF
            size = POINTER_SIZE if first == IS_POINTER else first >> 1 if first & 1 else word >> 2
        found.append(data[start : start + size])
        start += size
    if start != len(data):
        raise PgError("XX001", "end of tuple reached without looking at all its data")
    return tuple(found)


@function("heap_tuple_infomask_flags(int4, int4) raw_flags combined_flags text[]", one_row=True)
def infomask_flags(infomask: int, infomask2: int) -> list[Row]:
    raw = [name for bit, name in enumerate(INFOMASK_FLAGS.split()) if infomask >> bit & 1]
    raw += [name for mask, name in INFOMASK2_FLAGS.items() if infomask2 & mask]
    combined = [name for mask, name in COMBINED_FLAGS.items() if infomask & mask == mask]
    return [tuple(tuple(f"HEAP_{name}" for name in names) for names in (raw, combined))]


ITEM_COLUMNS = (
    "itemoffset int2, ctid tid, itemlen int2, nulls vars bool, data text, dead bool, htid tid, "
    "tids tid[]"
)


@function(f"bt_page_items(text, int8) {ITEM_COLUMNS}", stateful=True)
def bt_page_items(context: Context, name: str | int, block: int) -> Iterator[Row]:
    return bt_raw_page_items(context, _node(context, name, block)[1])


@function(f"bt_page_items(page) {ITEM_COLUMNS}", stateful=True)
def bt_raw_page_items(context: Context, node: Page) -> Iterator[Row]:
    if not isinstance(node, Node) or not isinstance(node.fork, Index):
        raise PgError("22023", "input page is not a valid btree page")
    if node.block == 0:
        raise PgError("22023", "block is a meta page")
    if node.deleted_at != NO_XID:
        context.notice(f"page from block {node.block} is deleted")
        return
    for slot, item in enumerate(image.index_items(node.fork, node), start=1):
        flags = (bool(item.info & image.HAS_NULLS), bool(item.info & image.HAS_VARWIDTH))
        dead = None if item.is_pivot else item.dead
        yield (
            slot,
            item.tid,
            item.size,
            *flags,
            item.data.hex(" "),
            dead,
            item.heap_tid,
            tuple(item.posting_list) or None,
        )


@function(
    "bt_page_stats(text, int8) blkno int8, type text, live_items dead_items avg_item_size "
    "page_size free_size int4, btpo_prev btpo_next btpo_level int8, btpo_flags int4",
    one_row=True,
    stateful=True,
)
def bt_page_stats(context: Context, name: str | int, block: int) -> list[Row]:
    index, node = _node(context, name, block)
    if node.deleted_at != NO_XID:
        kind, items = "D" if node.level else "d", []
    else:
        kind = "l" if not node.level else "r" if node is index.root else "i"
        items = image.index_items(index, node)
    dead = sum(item.dead for item in items)
    average = sum(item.size for item in items) // max(len(items), 1)
    lower, upper = image.index_bounds(index, node)
    sizes = (average, PAGE_SIZE, max(upper - lower - LINE_POINTER, 0))
    links = (sibling.block if sibling else 0 for sibling in (node.left, node.right))
    flags = image.index_flags(index, node)
    return [(block, kind, len(items) - dead, dead, *sizes, *links, node.level, flags)]


@function(
    "bt_metap(text) magic version int4, root level fastroot fastlevel last_cleanup_num_delpages "
    "int8, last_cleanup_num_tuples float8, allequalimage bool",
    one_row=True,
    stateful=True,
)
def bt_metap(context: Context, name: str | int) -> list[Row]:
    return [image.metapage(built(index_named(context, name)))]


def built(index: Index) -> Index:
    if not index.pages:  # CREATE INDEX CONCURRENTLY has not got so far, or has failed
        raise PgError("XX001", f'could not read block 0 of index "{index.name}"')
    return index
