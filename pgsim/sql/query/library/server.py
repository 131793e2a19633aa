"""The server as a whole: its one database, its settings and its buffer pool."""

from collections.abc import Iterator

from pgsim.engine.format.columns import Row
from pgsim.engine.upkeep.wraparound import on_the_circle
from pgsim.sql import settings
from pgsim.sql.context import Context
from pgsim.sql.limits import check_rows
from pgsim.sql.query.functions import function
from pgsim.sql.query.system import view

FORKS = ("main", "fsm", "vm", "init")
DATABASE, DATABASE_NAME, DEFAULT_TABLESPACE = 5, "postgres", 1663


@view("pg_database", "oid oid, datname name, datfrozenxid xid")
def databases(context: Context) -> Iterator[Row]:
    context.unrepeatable.add("pg_database")
    yield (DATABASE, DATABASE_NAME, on_the_circle(context.server.wraparound.datfrozenxid()))


@function("current_database() name", stable=True)
def current_database(context: Context) -> str:
    context.unrepeatable.add("current_database()")
    return DATABASE_NAME


@function("version() text", stable=True)
def version(context: Context) -> str:
    context.unrepeatable.add("version()")
    return "PostgreSQL 15, as pgsim models it"


@view("pg_settings", "name setting unit text")
def setting_list(context: Context) -> Iterator[Row]:
    for name in sorted(settings.KNOWN):
        yield (settings.heading(name), *settings.in_base_units(name, context))


@function("current_setting(text) text", stable=True)
def current_setting(context: Context, name: str) -> str:
    return settings.show(name.lower(), context)


@function("set_config(text, text, bool) text", stateful=True)
def set_config(context: Context, name: str, value: str, local: bool) -> str:
    settings.assign(name.lower(), value, local, context)
    return settings.show(name.lower(), context)


@view(
    "pg_buffercache",
    "bufferid int4, relfilenode reltablespace reldatabase oid, relforknumber int2, "
    "relblocknumber int8, isdirty bool, usagecount int2, pinning_backends int4",
    complete=True,
)
def buffers(context: Context) -> Iterator[Row]:
    pool, files = context.server.pool, dict[object, int]()
    check_rows(pool.size)
    context.unrepeatable.add("pg_buffercache")
    latest = 0
    for fork in context.server.forks():  # a map comes after the relation that it belongs to
        files[fork] = latest = fork.filenode or latest
    for number in range(pool.size):
        if number < len(pool.pages) and (page := pool.pages[number]):
            file = (files.get(page.fork, 0), DEFAULT_TABLESPACE, DATABASE)
            place = (*file, FORKS.index(page.fork.kind), page.block)
            yield (number + 1, *place, page.dirty, page.usage_count, min(page.pins, 1))
        else:
            yield (number + 1, *[None] * 8)
