"""The engine's events, counters and latest log records, as DuckDB tables.

events      statement, session, kind, relation, block, slot, reason
counters    relation, counter, value
wal         lsn, rmgr, len, tx, type, details, blkref, fpi_len, end_lsn, flushed
"""

import json
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import asdict
from datetime import date, datetime, time
from decimal import Decimal
from typing import Any, NamedTuple

from pgsim import browser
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
# By the tag that `tools/site/duckdb.js` gives a value for which JSON has no type.
TAGGED: dict[str, Callable[[Any], object]] = {
    "int": int,
    "float": float,
    "decimal": Decimal,
    "date": date.fromisoformat,
    "time": time.fromisoformat,
    "datetime": datetime.fromisoformat,
    "bytes": bytes,
    "dict": dict,
}

Given = tuple[dict[str, str], Sequence[Row]]  # a table: its columns' types, and its rows


class Answer(NamedTuple):
    columns: list[str]
    kinds: list[str]
    rows: list[tuple[Any, ...]]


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


def ask(query: str, **tables: Given) -> Output:
    check_text("query", query)
    answer = (_in_browser if browser.IN_BROWSER else _natively)(query, tables)
    if answer is None:
        raise wrong("query", "a statement of SQL", query)
    columns, kinds, rows = answer
    cells = [["" if value is None else str(value) for value in row] for row in rows]
    numeric = [any(isinstance(row[n], int | float) for row in rows) for n in range(len(columns))]
    return Output([show_table(columns, cells, numeric)], columns, rows, kinds)


def _natively(query: str, tables: Mapping[str, Given]) -> Answer | None:
    import duckdb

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
                return None
            rows = duck.execute(query).fetchall()
        except duckdb.Error as error:
            raise _refusal(error) from None
        described = duck.description or []
        return Answer([each[0] for each in described], [str(each[1]) for each in described], rows)


def _in_browser(query: str, tables: Mapping[str, Given]) -> Answer | None:
    def untagged(value: dict[str, Any]) -> object:
        ((tag, content),) = value.items()
        return TAGGED[tag](content)

    as_text = {
        name: (types, [[None if each is None else str(each) for each in row] for row in rows])
        for name, (types, rows) in tables.items()
    }
    reply = browser.call("Asking DuckDB", "askDuckDB", query, json.dumps(as_text))
    error, columns, kinds, rows = json.loads(reply, object_hook=untagged)
    if error:
        raise _refusal(error)
    return Answer(columns, kinds, [*map(tuple, rows)]) if columns else None


def _refusal(error: object) -> SqlError:
    return SqlError(f"DuckDB: {error}", "42000")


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
