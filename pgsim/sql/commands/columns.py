"""What goes into a column: its default, or a value in the column's own type."""

from collections.abc import Sequence
from dataclasses import dataclass, fields
from functools import partial
from typing import Any

from pgsim.engine.errors import PgError
from pgsim.engine.format.columns import CHAR, INT8, Column
from pgsim.engine.table import Table
from pgsim.sql import definitions
from pgsim.sql.context import Context
from pgsim.sql.query.expressions import Scope
from pgsim.sql.query.library.sequences import advance
from pgsim.sql.query.names import SYSTEM_COLUMNS, declared_as
from pgsim.sql.syntax import tree
from pgsim.sql.values.casts import Need, can_cast, cast_to_declared
from pgsim.sql.values.expression import ANYTHING, Expression, apply, constant


@dataclass(frozen=True, slots=True)
class DefaultedColumn(Column):
    """The engine is always given whole rows, and so knows nothing of defaults."""

    default: definitions.Sequence | tree.Node = tree.NULL

    @property
    def has_default(self) -> bool:
        return self.default != tree.NULL and not identity_of(self)


def altered(column: Column, **changes: Any) -> DefaultedColumn:
    return DefaultedColumn(
        **{each.name: getattr(column, each.name) for each in fields(column)} | changes
    )


def declared_default(column: Column) -> definitions.Sequence | tree.Node:
    return column.default if isinstance(column, DefaultedColumn) else tree.NULL


def identity_of(column: Column) -> str:
    default = declared_default(column)
    return default.identity if isinstance(default, definitions.Sequence) else ""


def live_places(table: Table) -> list[int]:
    return [place for place, column in enumerate(table.columns) if not column.dropped]


def values_of(table: Table, context: Context) -> list[Expression]:
    """Its columns, in a row that has nothing else."""
    scope = Scope(context)
    for column in table.columns:
        scope.add(table.name, column.name, declared_as(column), stored=True)
    return [field.value for field in scope.fields]


def assign(value: Expression, column: Column) -> Expression:
    if not can_cast(value.type, column.type, Need.ASSIGNMENT):
        raise PgError(
            "42804",
            f'column "{column.name}" is of type {column.type.name} '
            f"but expression is of type {value.type.name}",
            hint="You will need to rewrite or cast the expression.",
        )
    return cast_to_declared(value, declared_as(column), explicit=False)


def default_of(column: Column, context: Context) -> Expression:
    default = declared_default(column)
    if default is tree.NULL:
        return constant(None, column.type, "NULL")
    if isinstance(default, definitions.Sequence):
        text = f"nextval('{default.name}'::regclass)"
        return assign(
            apply(partial(advance, context, default), [], INT8, text, also_reads=ANYTHING), column
        )
    return assign(Scope(context).in_clause("DEFAULT expressions", default), column)


def check_default(column: Column, context: Context) -> None:
    """One that is too long, or divides by zero, fails only when it is used."""
    try:
        default_of(column, context)
    except PgError as error:
        if error.sqlstate not in ("22001", "22012"):
            raise


def place_of(table: Table, name: str) -> int:
    known = [column.name for column in table.columns]
    if name in SYSTEM_COLUMNS:
        raise PgError("0A000", f'cannot assign to system column "{name}"')
    if name not in known:
        raise PgError("42703", f'column "{name}" of relation "{table.name}" does not exist')
    return known.index(name)


def places_named(table: Table, names: Sequence[str]) -> list[int]:
    """Those that an INSERT or a COPY lists, or else all."""
    places = [place_of(table, name) for name in names] or live_places(table)
    for place in places if names else ():
        if places.count(place) > 1:
            raise PgError("42701", f'column "{table.columns[place].name}" specified more than once')
    return places


def compile_value(node: tree.Node, scope: Scope, clause: str) -> Expression | None:
    """None stands for DEFAULT."""
    return None if node is tree.DEFAULT else scope.in_clause(clause, node)


def value_for(column: Column, value: Expression | None, context: Context) -> Expression:
    if value is not None and identity_of(column) == "always":
        raise PgError("428C9", f'cannot insert a non-DEFAULT value into column "{column.name}"')
    value = default_of(column, context) if value is None else assign(value, column)
    if value.bound and column.type is CHAR:  # it has been padded already
        context.memory.take(column.limit or 0)
    return value


def assignments(
    table: Table, pairs: Sequence[tuple[str, tree.Node]], scope: Scope
) -> dict[int, Expression]:
    """Those of a SET, by the column's place."""
    changes: dict[int, Expression] = {}
    for name, value in pairs:
        place = place_of(table, name)
        column = table.columns[place]
        if place in changes:
            raise PgError("42601", f'multiple assignments to same column "{column.name}"')
        changes[place] = value_for(column, compile_value(value, scope, "UPDATE"), scope.context)
    return changes
