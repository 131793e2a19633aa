"""The engine's events, counters and latest log records, as DuckDB tables.

events      statement, session, kind, relation, block, slot, reason
counters    relation, counter, value
wal         lsn, rmgr, len, tx, type, details, blkref, fpi_len, end_lsn, flushed
"""

import json
from collections.abc import Iterator, Sequence
from dataclasses import asdict

import duckdb

from pgsim.arguments import check_text, wrong
from pgsim.engine.btree.index import Index
from pgsim.engine.format.columns import Row
from pgsim.engine.recovery.describe import Line
from pgsim.engine.server import Server
from pgsim.engine.table import Table
from pgsim.output import Output, SqlError
from pgsim.views.results import show_table

EVENTS = {
    "statement": "INTEGER",
    "session": "VARCHAR",
    "kind": "VARCHAR",
    "relation": "VARCHAR",
    "block": "INTEGER",
    "slot": "INTEGER",
    "reason": "VARCHAR",
}
COUNTERS = {"relation": "VARCHAR", "counter": "VARCHAR", "value": "BIGINT"}


def columns_of(row: type[tuple[object, ...]]) -> dict[str, str]:
    kinds = {str: "VARCHAR", int: "BIGINT", bool: "BOOLEAN"}
    return {name: kinds[kind] for name, kind in row.__annotations__.items()}


def analyse(server: Server, query: str) -> Output:
    events = list(server.trace.events) if server.trace else []
    records = [Line.of(record, server.wal.flushed_lsn) for record in server.wal.latest]
    counters = list(_counters(server))
    return ask(
        query,
        events=(EVENTS, events),
        counters=(COUNTERS, counters),
        wal=(columns_of(Line), records),
    )


def ask(query: str, **tables: tuple[dict[str, str], Sequence[Row]]) -> Output:
    """Each table is its columns' types and its rows."""
    check_text("query", query)
    # One thread keeps the order of rows the same from run to run.
    with duckdb.connect(config={"threads": 1, "autoinstall_known_extensions": False}) as duck:
        for name, (types, records) in tables.items():
            # One JSON value loads far faster than a row at a time, and needs no pandas.
            data = json.dumps([dict(zip(types, record, strict=True)) for record in records])
            quoted = '"' + name.replace('"', '""') + '"'
            duck.execute(
                f"CREATE TABLE {quoted} AS SELECT unnest(from_json(?, ?), recursive := true)",
                [data, json.dumps([types])],
            )
        try:
            if not duck.extract_statements(query):
                raise wrong("query", "a statement of SQL", query)
            rows = duck.execute(query).fetchall()
        except duckdb.Error as error:
            raise SqlError(f"DuckDB: {error}", "42000") from None
        columns = [column[0] for column in duck.description or []]
        kinds = [str(column[1]) for column in duck.description or []]

    cells = [["" if value is None else str(value) for value in row] for row in rows]
    numeric = [any(isinstance(row[n], int | float) for row in rows) for n in range(len(columns))]
    return Output([show_table(columns, cells, numeric)], columns, rows, kinds)


def _counters(server: Server) -> Iterator[tuple[str | None, str, int]]:
    for table in server.with_toast().values():
        relations: list[Table | Index] = [table, *table.indexes]
        for relation in relations:
            yield relation.name, "pages", len(relation.pages)
            for name, value in asdict(relation.stats).items():
                if isinstance(value, int):
                    yield relation.name, name, value
            for name, value in asdict(relation.buffers).items():
                yield relation.name, f"buffers_{name}", value
    yield None, "commit_log_lookups", server.transactions.commit_log_lookups
    yield None, "wal_bytes", server.wal.bytes
    yield None, "wal_records", server.wal.records
    yield None, "wal_full_page_images", server.wal.full_page_images
    yield None, "wal_flushes", server.wal.flushes
