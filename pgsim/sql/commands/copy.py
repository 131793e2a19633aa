"""COPY ... FROM stdin. It gathers up to 1,000 rows before it writes any, so a row that cannot be
read leaves fewer dead tuples behind than an INSERT would.
"""

from collections.abc import Iterable, Iterator
from itertools import islice
from operator import itemgetter

from pgsim.engine.errors import NotModelled, PgError
from pgsim.engine.format.columns import Row
from pgsim.engine.locks.modes import Lock
from pgsim.engine.locks.waits import Waits, patiently
from pgsim.engine.table import Table
from pgsim.sql.commands import foreign_keys
from pgsim.sql.commands.columns import assign, default_of, places_named
from pgsim.sql.commands.writer import Writer
from pgsim.sql.context import Context
from pgsim.sql.copy_formats import csv_records, text_records
from pgsim.sql.script import CopyData, Record
from pgsim.sql.syntax import tree
from pgsim.sql.values.expression import VOLATILE, Expression
from pgsim.sql.values.types import UNKNOWN, read_bool

MOST_GATHERED, MOST_BYTES = 1000, 65535
OPTIONS = ("format", "freeze", "header", "delimiter", "null", "quote", "escape", "encoding")


def run(node: tree.Copy, data: CopyData, context: Context) -> Waits[int]:
    """Returns the number of rows."""
    table = yield from patiently(context.table, node.table, Lock.ROW_EXCLUSIVE)
    places, options, session = (
        places_named(table, node.columns),
        _options(node.options),
        context.session,
    )
    records = _records(data, options) if isinstance(data, str) else data
    freeze = _switch("freeze", options)
    if freeze and table.file_made_by != session.xid:
        why = "the table was not created or truncated in the current subtransaction"
        raise PgError("55000", f"cannot perform COPY FREEZE because {why}")
    values = [
        assign(Expression(UNKNOWN, itemgetter(places.index(n)), "", frozenset([0])), column)
        if n in places
        else default_of(column, context)
        for n, column in enumerate(table.columns)
    ]
    # A default that could do anything might look at the table, so then each row is written at once.
    singly = any(
        VOLATILE in value.reads and not value.text.startswith("nextval(") for value in values
    )
    writer, ring = Writer(table, context), session.ring_policy.for_load()
    context.command_used, gathered, size, count = True, [], 0, 0
    for line, fields in records:
        gathered.append(_row(table, places, values, writer, line, tuple(fields)))
        size += sum(len((field or "").encode()) + 1 for field in fields) - 1
        count += 1
        if singly or len(gathered) == MOST_GATHERED or size >= MOST_BYTES:
            yield from writer.insert_together(gathered, ring, frozen=freeze, singly=singly)
            gathered, size = [], 0
    yield from writer.insert_together(gathered, ring, frozen=freeze, singly=singly)
    yield from foreign_keys.enforce(context)
    return count


def _row(
    table: Table,
    places: list[int],
    values: list[Expression],
    writer: Writer,
    line: int,
    fields: Row,
) -> Row:
    row: list[object] = [None] * len(values)
    where = ""
    try:
        if len(fields) > len(places) and fields != ("",):
            raise PgError("22P04", "extra data after last expected column")
        for place in (*places, *(n for n in range(len(values)) if n not in places)):
            if place in places[len(fields) :]:
                where = ""
                raise PgError("22P04", f'missing data for column "{table.columns[place].name}"')
            where = f", column {table.columns[place].name}"
            row[place] = values[place].evaluate(fields)
        where = ""
        writer.check(tuple(row))
    except PgError as error:
        error.context = f"COPY {table.name}, line {line}{where}"
        raise
    return tuple(row)


def _options(given: tree.Options) -> dict[str, str]:
    options: dict[str, str] = {}
    for name, value in given:
        if name in options:
            raise PgError("42601", "conflicting or redundant options")
        if name not in OPTIONS:
            raise PgError("42601", f'option "{name}" not recognized')
        if value is None and name not in ("freeze", "header"):
            raise PgError("42601", f"{name} requires a parameter")
        options[name] = "true" if value is None else str(value)
    if options.get("format") == "binary" or options.get("header") == "match":
        raise NotModelled("COPY in binary, or with HEADER MATCH")
    if options.get("encoding", "utf8").lower() not in ("utf8", "utf-8"):
        raise NotModelled("COPY with an ENCODING")
    if options.get("format", "csv") not in ("csv", "text"):
        raise PgError("22023", f'COPY format "{options["format"]}" not recognized')
    for name in ("delimiter", "quote", "escape"):
        if name in options and len(options[name].encode()) != 1:
            raise PgError("0A000", f"COPY {name} must be a single one-byte character")
        if name in options and name != "delimiter" and options.get("format") != "csv":
            raise PgError("0A000", f"COPY {name} available only in CSV mode")
    return options


def _switch(name: str, options: dict[str, str]) -> bool:
    if (truth := read_bool(options.get(name, "off"))) is None:
        raise PgError("42601", f"{name} requires a Boolean value")
    return truth


def _records(data: str, options: dict[str, str]) -> Iterable[Record]:
    is_csv, quote = options.get("format") == "csv", options.get("quote", '"')
    delimiter = options.get("delimiter", "," if is_csv else "\t")
    if delimiter in ("\n\r" + quote if is_csv else "\n\r\\.") or (
        not is_csv and delimiter.isalnum() and not delimiter.isupper()
    ):
        raise PgError("22023", f'COPY delimiter cannot be "{delimiter}"')
    records: Iterator[Record] = (
        csv_records(data, delimiter, options.get("null", ""), quote, options.get("escape", quote))
        if is_csv
        else text_records(data, delimiter, options.get("null", "\\N"))
    )
    return islice(records, _switch("header", options), None)
