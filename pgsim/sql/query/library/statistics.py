"""The pg_stat_ and pg_statio_ views of tables and indexes.

Counters are up to date as soon as a transaction ends. PostgreSQL's lag by up to a second.
"""

from collections.abc import Iterable, Iterator
from dataclasses import fields
from typing import Any

from pgsim.engine.btree.index import Index
from pgsim.engine.format.columns import Row
from pgsim.engine.format.page import BufferCounts, Fork
from pgsim.engine.stats import RowChanges
from pgsim.engine.table import Table
from pgsim.sql.context import Context, time_at
from pgsim.sql.query.functions import function
from pgsim.sql.query.library.catalog import name_of, schema_of
from pgsim.sql.query.system import view

OF_A_TABLE = "relid oid, schemaname relname name"
OF_AN_INDEX = "relid indexrelid oid, schemaname relname indexrelname name"
COUNTERS = (
    "seq_scan seq_tup_read idx_scan idx_tup_fetch n_tup_ins n_tup_upd n_tup_del n_tup_hot_upd "
    "n_live_tup n_dead_tup n_mod_since_analyze n_ins_since_vacuum"
)
JOBS = ("vacuum", "autovacuum", "analyze", "autoanalyze")
GETTERS = {
    "tuples_inserted": "n_tup_ins", "tuples_updated": "n_tup_upd", "tuples_deleted": "n_tup_del",
    "tuples_hot_updated": "n_tup_hot_upd", "live_tuples": "n_live_tup", "dead_tuples": "n_dead_tup",
}  # fmt: skip


def _tables(context: Context) -> Iterator[tuple[Table, Row]]:
    for each in context.relations():
        if isinstance(each, Table):
            yield each, (each.oid, schema_of(each), name_of(each))


def _indexes(context: Context) -> Iterator[tuple[Index, Row]]:
    for each in context.relations():
        if isinstance(each, Index):
            yield (
                each,
                (
                    each.table.oid,
                    each.oid,
                    schema_of(each),
                    name_of(context.server.table_of(each)),
                    name_of(each),
                ),
            )


@view(
    "pg_stat_all_tables",
    f"{OF_A_TABLE}, {COUNTERS} int8, {' '.join(f'last_{job}' for job in JOBS)} timestamptz, "
    f"{' '.join(f'{job}_count' for job in JOBS)} int8",
    complete=True,
)
def table_statistics(context: Context) -> Iterator[Row]:
    for table, names in _tables(context):
        stats = table.stats
        counts = [
            getattr(stats, name) if table.indexes or not name.startswith("idx") else None
            for name in COUNTERS.split()
        ]
        times = [time_at(stats.last_done[job]) if job in stats.last_done else None for job in JOBS]
        yield (*names, *counts, *times, *(getattr(stats, f"{job}_count") for job in JOBS))


@view("pg_stat_xact_all_tables", f"{OF_A_TABLE}, n_tup_ins n_tup_upd n_tup_del n_tup_hot_upd int8")
def transaction_statistics(context: Context) -> Iterator[Row]:
    for table, names in _tables(context):
        so_far = context.session.row_changes.get(table.stats, RowChanges())
        yield (*names, so_far.inserted, so_far.updated, so_far.deleted, so_far.hot_updated)


@view(
    "pg_stat_all_indexes", f"{OF_AN_INDEX}, idx_scan idx_tup_read idx_tup_fetch int8", complete=True
)
def index_statistics(context: Context) -> Iterator[Row]:
    for index, names in _indexes(context):
        yield (*names, index.stats.idx_scan, index.stats.idx_tup_read, index.stats.idx_tup_fetch)


def _blocks(forks: Iterable[Fork[Any]]) -> Row:
    counts = [fork.buffers for fork in forks]
    return (
        (sum(each.read for each in counts), sum(each.hit for each in counts))
        if counts
        else (None, None)
    )


def _heap_and_index_blocks(table: Table | None) -> Row:
    if table is None:
        return (None,) * 4
    return *_blocks([table, table.free_space_map, table.visibility_map]), *_blocks(table.indexes)


@view(
    "pg_statio_all_tables",
    f"{OF_A_TABLE}, heap_blks_read heap_blks_hit idx_blks_read idx_blks_hit toast_blks_read "
    "toast_blks_hit tidx_blks_read tidx_blks_hit int8",
    complete=True,
)
def table_blocks(context: Context) -> Iterator[Row]:
    context.unrepeatable.add("pg_statio_all_tables")
    for table, names in _tables(context):
        yield (*names, *_heap_and_index_blocks(table), *_heap_and_index_blocks(table.toast))


@view("pg_statio_all_indexes", f"{OF_AN_INDEX}, idx_blks_read idx_blks_hit int8", complete=True)
def index_blocks(context: Context) -> Iterator[Row]:
    context.unrepeatable.add("pg_statio_all_indexes")
    return ((*names, *_blocks([index])) for index, names in _indexes(context))


def _register_getters(name: str, counter: str) -> None:
    @function(f"pg_stat_get_{name}(oid) int8", stable=True)
    def get(context: Context, oid: int) -> int:
        return sum(getattr(each.stats, counter) for each, _ in _tables(context) if each.oid == oid)

    if (change := name.removeprefix("tuples_")) != name:

        @function(f"pg_stat_get_xact_{name}(oid) int8", stateful=True)
        def get_so_far(context: Context, oid: int) -> int:
            changes = context.session.row_changes
            tables = (each for each, _ in _tables(context) if each.oid == oid)
            return sum(getattr(changes.get(each.stats, RowChanges()), change) for each in tables)


for _name, _counter in GETTERS.items():
    _register_getters(_name, _counter)


@function("pg_stat_reset() text", "pg_stat_reset_single_table_counters(oid) text", stateful=True)
def reset(context: Context, oid: int | None = None) -> str:
    for relation in context.relations():
        if oid in (None, relation.oid):
            fresh = type(relation.stats)()
            for field in fields(fresh):
                setattr(relation.stats, field.name, getattr(fresh, field.name))
            maps = relation.forks()[1:3] if isinstance(relation, Table) else []
            for fork in (relation, *maps):
                fork.buffers = BufferCounts()
    return ""


@function("pg_stat_force_next_flush|pg_stat_clear_snapshot() text")
def flush_statistics() -> str:
    return ""  # ours are never behind
