"""Defining keys, CHECK constraints, NOT NULL and foreign keys, and checking rows against them.

Left out: constraints that are deferred or NOT VALID.
"""

from collections.abc import Iterator, Sequence

from pgsim.engine import relcache
from pgsim.engine.btree.index import Index
from pgsim.engine.errors import PgError
from pgsim.engine.format.columns import FLOAT4, FLOAT8, Row, Type
from pgsim.engine.locks.modes import Lock
from pgsim.engine.scans import SeqScan
from pgsim.engine.table import Table
from pgsim.sql.commands import foreign_keys, indexes
from pgsim.sql.commands.catalog import change, change_column, constraint_names, free_name, positions
from pgsim.sql.commands.columns import altered
from pgsim.sql.commands.foreign_keys import ForeignKey
from pgsim.sql.commands.writer import Check
from pgsim.sql.context import Context
from pgsim.sql.query.access import SEQ
from pgsim.sql.query.expressions import Stored
from pgsim.sql.query.names import SYSTEM_COLUMNS
from pgsim.sql.syntax import tree
from pgsim.sql.values.casts import can_cast
from pgsim.sql.values.types import INTEGERS, TIMES


def add_to_new(table: Table, nodes: Sequence[tree.Constraint], context: Context) -> None:
    """Foreign keys come last, as one may refer to a key of the same table."""
    for node in nodes:
        if isinstance(node, tree.Check):
            _add_check(table, node, context)
    made: list[Sequence[str]] = []
    for key in sorted((n for n in nodes if isinstance(n, tree.Key)), key=lambda k: not k.primary):
        if key.primary or key.columns not in made:
            _add_key(table, key, context)
            made.append(key.columns)
    for node in nodes:
        if isinstance(node, tree.ForeignKey):
            _add_foreign_key(table, node, context)


def add(table: Table, node: tree.Constraint, context: Context) -> None:
    """To a table whose rows must already obey it."""
    if isinstance(node, tree.ForeignKey):
        validate(table, _add_foreign_key(table, node, context), context)
    elif isinstance(node, tree.Check):
        validate(table, _add_check(table, node, context), context)
    elif (index := _add_key(table, node, context)) is table.primary_key:
        require_values(table, index.columns, context)


def validate(table: Table, constraint: Check | ForeignKey, context: Context) -> None:
    if isinstance(constraint, ForeignKey):
        _check_types(constraint)
        context.scans_used.add((SEQ, table.name, ""))
        with context.latest_snapshot():
            foreign_keys.validate(constraint, context)
        return
    test = constraint.compile(table, context)
    if any(test.evaluate(row) is False for row in all_rows(table, context)):
        raise violated(constraint, table)


def violated(check: Check, table: Table) -> PgError:
    what = f'check constraint "{check.name}" of relation "{table.name}"'
    return PgError("23514", f"{what} is violated by some row")


def check_present(table: Table, row: Row, places: Sequence[int]) -> None:
    for place in places:
        if row[place] is None:
            column = f'column "{table.columns[place].name}" of relation "{table.name}"'
            raise PgError("23502", f"{column} contains null values")


def all_rows(table: Table, context: Context) -> Iterator[Row]:
    """Those that have been committed, whatever the transaction's own snapshot."""
    with context.latest_snapshot():
        yield from map(table.row_of, SeqScan(table, context.session))


def _add_key(table: Table, key: tree.Key, context: Context) -> Index:
    if key.primary and table.primary_key:
        raise PgError("42P16", f'multiple primary keys for table "{table.name}" are not allowed')
    if len(set(key.columns)) < len(key.columns):
        raise PgError("42701", "a column appears twice in a key")
    if key.using_index:
        index = _adopt(table, key.using_index, key.name, context)
    else:
        parts = [tree.Ordering(tree.Column(name), False, False) for name in key.columns]
        positions(table, key.columns)
        node = tree.CreateIndex(key.name, False, table.name, parts, True, key.options, key.include)
        index = indexes.add(table, node, "pkey" if key.primary else "key", context)
    change(index, context, constraint=True)
    if key.primary:
        change(table, context, primary_key=index)
    return index


def _adopt(table: Table, name: str, new_name: str | None, context: Context) -> Index:
    index = context.find(name)
    if not isinstance(index, Index):
        raise PgError("42704", f'index "{name}" does not exist')
    if index not in table.indexes or index.constraint or not index.valid:
        raise PgError("55000", f'index "{name}" is not free for a constraint of "{table.name}"')
    if not index.could_be_referred_to or any(
        p.descending or p.nulls_first for p in index.shape.key
    ):
        raise PgError("42809", f'"{name}" is not a plain unique index')
    if new_name not in (None, name):
        assert new_name is not None
        context.server.check_name(new_name, table.local, context.session)
        indexes.rename(index, new_name, context)
    return index


def _check_unused(name: str | None, table: Table) -> None:
    if name in constraint_names(table):
        raise PgError("42710", f'constraint "{name}" for relation "{table.name}" already exists')


def require_values(table: Table, places: Sequence[int], context: Context) -> None:
    new = [place for place in places if place not in table.required_columns]
    for row in all_rows(table, context) if new else ():
        check_present(table, row, new)
    for place in new:
        change_column(table, place, altered(table.columns[place], not_null=True), context)


def _add_check(table: Table, node: tree.Check, context: Context) -> Check:
    if any(
        isinstance(part, tree.Column) and part.name in SYSTEM_COLUMNS
        for part in tree.parts_of(node)
    ):
        raise PgError("42P10", "a system column cannot be used in a check constraint")
    check = Check("", Stored.of(node.condition, table))
    columns = [table.columns[place].name for place in check.compile(table, context).places]
    _check_unused(node.name, table)
    name = node.name or free_name(
        table.name,
        columns if len(columns) == 1 else [],
        "check",
        context,
        temporary=bool(table.local),
    )
    change(table, context, constraints=(*table.constraints, check := check._replace(name=name)))
    return check


def _add_foreign_key(table: Table, node: tree.ForeignKey, context: Context) -> ForeignKey:
    _check_unused(node.name, table)
    parent = context.table(node.parent, Lock.SHARE_ROW_EXCLUSIVE)
    columns = positions(table, node.columns)
    index, referred = _referred_key(parent, node.parent_columns)
    if len(columns) != len(referred):
        message = "number of referencing and referenced columns for foreign key disagree"
        raise PgError("42830", message)
    if bool(table.local) != bool(parent.local) or (table.logged and not parent.logged):
        kind = "temporary" if table.local else "permanent" if table.logged else "unlogged"
        raise PgError("42P16", f'constraints on {kind} tables cannot reference "{parent.name}"')
    name = node.name or free_name(
        table.name, node.columns, "fkey", context, temporary=bool(table.local)
    )
    key = ForeignKey(name, table, columns, parent, referred, index, node.on_delete, node.on_update)
    _check_types(key)
    for each in dict.fromkeys((table, parent)):
        change(each, context, constraints=(*each.constraints, key))
        relcache.invalidate(each, context.session)
    return key


def _check_types(key: ForeignKey) -> None:
    for ours, theirs in zip(key.columns, key.parent_columns, strict=True):
        a, b = key.child.columns[ours], key.parent.columns[theirs]
        if not _can_refer(a.type, b.type):
            raise PgError(
                "42804",
                f'foreign key constraint "{key.name}" cannot be implemented',
                detail=f'Key columns "{a.name}" and "{b.name}" are of incompatible types: '
                f"{a.type.name} and {b.type.name}.",
            )


def _referred_key(parent: Table, names: Sequence[str]) -> tuple[Index, list[int]]:
    if not names:
        if not parent.primary_key:
            raise PgError("42704", f'there is no primary key for referenced table "{parent.name}"')
        return parent.primary_key, list(parent.primary_key.columns)
    places = positions(parent, names)
    for index in parent.indexes:
        if index.could_be_referred_to and index.valid and sorted(index.columns) == sorted(places):
            return index, places
    missing = "there is no unique constraint matching given keys"
    raise PgError("42830", f'{missing} for referenced table "{parent.name}"')


def _can_refer(child: Type, parent: Type) -> bool:
    families = (INTEGERS, TIMES, (FLOAT4, FLOAT8))
    return can_cast(child, parent) or any({child, parent} <= set(each) for each in families)
