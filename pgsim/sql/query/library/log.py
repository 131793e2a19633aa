"""Positions in the write-ahead log, and its counters. The catalog's records are not in it."""

from collections.abc import Iterator
from decimal import Decimal

from pgsim.engine.errors import NotModelled
from pgsim.engine.format.columns import Row
from pgsim.engine.pool.wal import SEGMENT, Wal
from pgsim.sql.context import Context
from pgsim.sql.query.functions import function
from pgsim.sql.query.system import view

TIMELINE = 1


def _wal(context: Context) -> Wal:
    context.unrepeatable.add("the log's position")
    return context.server.wal


@function("pg_current_wal_insert_lsn() pg_lsn", stateful=True)
def inserted(context: Context) -> int:
    return _wal(context).lsn


@function("pg_current_wal_flush_lsn() pg_lsn", stateful=True)
def flushed(context: Context) -> int:
    return _wal(context).flushed_lsn


@function("pg_current_wal_lsn() pg_lsn", stateful=True)
def written(context: Context) -> int:
    """Handed to the operating system: as if the WAL writer woke between any two transactions."""
    wal = _wal(context)
    return max(wal.flushed_lsn, context.lsn_at_start)


@function("pg_wal_lsn_diff(pg_lsn, pg_lsn) numeric")
def distance(later: int, earlier: int) -> Decimal:
    return Decimal(later - earlier)


@function("pg_walfile_name(pg_lsn) text")
def file_name(lsn: int) -> str:
    return "{:08X}{:08X}{:08X}".format(TIMELINE, *divmod((lsn - 1) % 2**64 // SEGMENT, 256))


@function("pg_control_checkpoint() checkpoint_lsn redo_lsn pg_lsn", stateful=True, one_row=True)
def last_checkpoint(context: Context) -> list[Row]:
    """A checkpoint here takes no time, so its record is the first that recovery reads."""
    return [(_wal(context).checkpoint_lsn,) * 2]


@view("pg_stat_wal", "wal_records wal_fpi int8, wal_bytes numeric, wal_buffers_full wal_sync int8")
def counters(context: Context) -> Iterator[Row]:
    context.unrepeatable.add("pg_stat_wal")
    wal = context.server.wal
    yield wal.records, wal.full_page_images, Decimal(wal.bytes), wal.buffers_full, wal.flushes


@function("pg_stat_reset_shared(text) text", stateful=True)
def reset(context: Context, target: str) -> str:
    if target != "wal":
        raise NotModelled(f'the shared counters "{target}"')
    context.only_in_pgsim = True  # they are the whole server's
    context.server.wal.reset_counters()
    return ""
