"""CREATE TABLE and TRUNCATE."""

from collections.abc import Sequence

from pgsim.engine import relcache
from pgsim.engine.errors import NotModelled, PgError
from pgsim.engine.format.columns import CHAR, Column
from pgsim.engine.locks.modes import Lock
from pgsim.engine.locks.waits import Waits
from pgsim.engine.table import Table
from pgsim.engine.upkeep import rewrite
from pgsim.engine.write.bulk import bulk_load
from pgsim.sql import definitions
from pgsim.sql.commands import constraints, indexes, modify, options, sequences
from pgsim.sql.commands.catalog import check_free, skips
from pgsim.sql.commands.columns import (
    altered,
    check_default,
    declared_default,
    identity_of,
    live_places,
)
from pgsim.sql.commands.foreign_keys import enforce, references_to
from pgsim.sql.commands.writer import Writer, checks_of
from pgsim.sql.context import Context
from pgsim.sql.query.names import SYSTEM_COLUMNS
from pgsim.sql.query.plan import reader
from pgsim.sql.query.select import new_scope
from pgsim.sql.syntax import tree
from pgsim.sql.syntax.reader import Public
from pgsim.sql.values import types
from pgsim.sql.values.casts import settled

MOST_COLUMNS = 1600
SERIALS = {"smallserial": "int2", "serial2": "int2", "serial": "int4", "serial4": "int4"}
SERIALS |= {"bigserial": "int8", "serial8": "int8"}


def create(node: tree.CreateTable, context: Context) -> Waits[str]:
    name, temporary, session = str(node.name), node.persistence == "temporary", context.session
    if temporary and isinstance(node.name, Public):
        raise PgError("42P16", "cannot create temporary relation in non-temporary schema")
    if node.on_commit and not temporary:
        raise PgError("42P16", "ON COMMIT can only be used on temporary tables")
    query = node.query and modify.plan(node.query, new_scope(context))
    tag = "CREATE TABLE AS" if query else "CREATE TABLE"
    if node.if_not_exists and skips(name, context, temporary=temporary):
        return tag
    texts = options.checked(node.options, options.OF_A_TABLE)
    columns, given = [], list(node.constraints)
    for each in node.columns:
        columns += (
            _like(each, given, context)
            if isinstance(each, tree.Like)
            else [new_column(each, name, context)]
        )
    if query:
        values = [settled(value) for value in query.columns]
        if len(node.names) > len(values):
            raise PgError("42601", "too many column names were specified")
        pairs = zip([*node.names, *query.names[len(node.names) :]], values, strict=True)
        columns = [
            Column(name, value.type, value.limit, scale=value.scale) for name, value in pairs
        ]

    required = {
        name for key in given if isinstance(key, tree.Key) and key.primary for name in key.columns
    }
    if any(isinstance(key, tree.Key) and key.using_index for key in given):
        raise PgError("0A000", "cannot use an existing index in CREATE TABLE")
    columns = [altered(c, not_null=True) if c.name in required else c for c in columns]
    check_columns(columns, context)
    check_free(name, context, temporary=temporary)
    table = context.server.create_table(name, columns, session, persistence=node.persistence)
    options.put(table, texts, context)
    own_sequences(table)
    constraints.add_to_new(table, given, context)
    for each in node.columns:
        if isinstance(each, tree.Like) and "indexes" in each.including:
            indexes.copy_plain(context.table(each.table, Lock.ACCESS_SHARE), table, context)
    if node.on_commit in ("drop", "delete rows"):
        context.on_commit[table] = node.on_commit
    if query is None or not node.with_data:
        return tag
    session.command_id += 1
    read, writer = reader(values, context), Writer(table, context)
    with bulk_load(table, session):
        for row in query.step.rows():
            yield from [None] if row is None else writer.insert(read(row))
    yield from enforce(context)
    relcache.invalidate(table, session)
    return f"SELECT {query.step.returned}"


def new_column(node: tree.ColumnDefinition, table: str, context: Context) -> Column:
    name, written, not_null = node.name, node.type, set(node.not_null)
    defaults: list[tree.Node | str] = list(node.defaults)
    if written.name in SERIALS:
        written = written._replace(name=SERIALS[written.name])
        defaults.append("")
    kind, limit, scale = types.declared(written)
    if len(defaults) > 1:
        raise PgError("42601", f'multiple default values specified for column "{name}"')
    default: definitions.Sequence | tree.Node = tree.NULL
    for given in defaults:
        default = (
            sequences.behind(table, name, kind, given, context) if isinstance(given, str) else given
        )
        not_null |= {True} if isinstance(given, str) else set()
    if len(not_null) > 1:
        raise PgError("42601", f'conflicting NULL/NOT NULL declarations for column "{name}"')
    return altered(Column(name, kind, limit, True in not_null, scale), default=default)


def own_sequences(table: Table) -> None:
    for place, column in enumerate(table.columns):
        if isinstance(default := declared_default(column), definitions.Sequence):
            default.owner = default.owner or (table, place)


def _like(node: tree.Like, given: list[tree.Constraint], context: Context) -> list[Column]:
    """It adds the keys and checks that are to be copied to `given`."""
    table, columns = context.table(node.table, Lock.ACCESS_SHARE), list[Column]()
    for column in (table.columns[place] for place in live_places(table)):
        if identity_of(column) and "identity" in node.including:
            raise NotModelled("LIKE with an identity column")
        keeps = "defaults" in node.including and not identity_of(column)
        default, storage = (
            declared_default(column) if keeps else tree.NULL,
            column.storage * ("storage" in node.including),
        )
        columns.append(altered(column, default=default, storage=storage, missing=None))
    if "constraints" in node.including:
        given += [tree.Check(each.name, each.condition.node) for each in checks_of(table)]
    for index in table.indexes if "indexes" in node.including else ():
        if not index.constraint:
            continue
        key, included = (
            [part.column.name for part in parts]
            for parts in (index.shape.key, index.shape.included)
        )
        given.append(
            tree.Key(
                None, key, index is table.primary_key, included, [*index.options_as_given.items()]
            )
        )
    return columns


def check_columns(columns: Sequence[Column], context: Context) -> None:
    if len(columns) > MOST_COLUMNS:
        raise PgError("54011", f"tables can have at most {MOST_COLUMNS} columns")
    seen = set()
    for column in columns:
        if column.name in (*SYSTEM_COLUMNS, "tableoid"):
            raise PgError(
                "42701", f'column name "{column.name}" conflicts with a system column name'
            )
        if column.name in seen:
            raise PgError("42701", f'column "{column.name}" specified more than once')
        if column.type not in types.STORABLE or (column.type is CHAR and column.limit is None):
            raise NotModelled(f"columns of type {types.NAMES.get(column.type, column.type.name)}")
        seen.add(column.name)
        check_default(column, context)


def truncate(node: tree.Truncate, context: Context) -> str:
    names, restart, cascade = node
    tables = [context.table(name, Lock.ACCESS_EXCLUSIVE) for name in dict.fromkeys(names)]
    for table in tables:  # which grows
        for child in (key.child for key in references_to(table) if key.child not in tables):
            if not cascade:
                raise PgError(
                    "0A000",
                    "cannot truncate a table referenced in a foreign key constraint",
                    detail=f'Table "{child.name}" references "{table.name}".',
                    hint=f'Name "{child.name}" too, or add CASCADE.',
                )
            context.notice(f'truncate cascades to table "{child.name}"')
            context.lock(child, Lock.ACCESS_EXCLUSIVE)
            tables.append(child)
    for table in tables:
        rewrite.truncate(table, context.session)
        for sequence in sequences.owned_by(table, context) if restart else ():
            sequences.restart(sequence, sequence.start, context)
    return "TRUNCATE TABLE"
