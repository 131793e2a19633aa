"""The functions of pg_visibility and pg_freespacemap. Like pageinspect's, they read no buffer."""

from pgsim.engine.btree.index import Index
from pgsim.engine.format.columns import Row
from pgsim.engine.format.heap_page import ALL_VISIBLE
from pgsim.engine.table import Table
from pgsim.sql.context import Context
from pgsim.sql.query.functions import function
from pgsim.sql.query.library.pageinspect import check_block, look_at, table_named


def _marks(table: Table, block: int) -> Row:
    """The map's two bits, and the page's own flag."""
    flagged = 0 <= block < len(table.pages) and bool(table.peek(block).flags & ALL_VISIBLE)
    return (
        block in table.visibility_map.all_visible,
        block in table.visibility_map.all_frozen,
        flagged,
    )


@function(
    "pg_visibility(regclass) blkno int8, all_visible all_frozen pd_all_visible bool", stateful=True
)
def visibility(context: Context, name: str | int) -> list[Row]:
    table = table_named(context, name)
    return [(block, *_marks(table, block)) for block in range(len(table.pages))]


@function(
    "pg_visibility(regclass, int8) all_visible all_frozen pd_all_visible bool",
    stateful=True,
    one_row=True,
)
def visibility_of_block(context: Context, name: str | int, block: int) -> list[Row]:
    check_block(block)
    return [_marks(table_named(context, name), block)]


@function("pg_visibility_map(regclass) blkno int8, all_visible all_frozen bool", stateful=True)
def visibility_map(context: Context, name: str | int) -> list[Row]:
    return [row[:-1] for row in visibility(context, name)]


@function(
    "pg_visibility_map(regclass, int8) all_visible all_frozen bool", stateful=True, one_row=True
)
def visibility_map_of_block(context: Context, name: str | int, block: int) -> list[Row]:
    return [row[:-1] for row in visibility_of_block(context, name, block)]


@function(
    "pg_visibility_map_summary(regclass) all_visible all_frozen int8", stateful=True, one_row=True
)
def visibility_map_summary(context: Context, name: str | int) -> list[Row]:
    marks = table_named(context, name).visibility_map
    return [(len(marks.all_visible), len(marks.all_frozen))]


@function("pg_freespace(regclass, int8) int2", stateful=True)
def free_space_of_block(context: Context, name: str | int, block: int) -> int:
    relation = look_at(context, name)
    check_block(block)
    return (
        relation.free_pages if isinstance(relation, Index) else relation.free_space_map
    ).recorded(block)


@function("pg_freespace(regclass) blkno int8, avail int2", stateful=True)
def free_space(context: Context, name: str | int) -> list[Row]:
    blocks = range(len(look_at(context, name).pages))
    return [(block, free_space_of_block(context, name, block)) for block in blocks]
