"""How many bytes a relation takes, or a value, and which file it is in."""

from collections.abc import Callable
from dataclasses import replace
from functools import wraps
from operator import itemgetter
from typing import Any

from pgsim.engine.btree.index import Index
from pgsim.engine.errors import NotModelled, PgError
from pgsim.engine.format.columns import BYTEA, INT4, VARIABLE, Column, Layout, Toasted, stored_size
from pgsim.engine.format.page import Fork
from pgsim.engine.settings import PAGE_SIZE
from pgsim.engine.table import Table
from pgsim.engine.write.toast import is_external
from pgsim.sql.context import Context, NoSuchOid
from pgsim.sql.definitions import Sequence, View
from pgsim.sql.query.functions import function
from pgsim.sql.query.library.catalog import regclass
from pgsim.sql.query.library.pageinspect import look_at
from pgsim.sql.query.library.server import DATABASE, FORKS
from pgsim.sql.values import types
from pgsim.sql.values.casts import settled
from pgsim.sql.values.expression import Expression, apply

Relation = Table | Index


def _measuring(pages_of: Callable[..., int]) -> Callable[..., int | None]:
    """An oid that names nothing has no size, and a view an empty one."""

    @wraps(pages_of)
    def size(context: Context, name: str | int, *more: str) -> int | None:
        try:
            found = context.object_named(name)
        except NoSuchOid:
            return None
        if isinstance(found, View | Sequence):
            return PAGE_SIZE * (
                isinstance(found, Sequence)
                and pages_of is not indexes_pages
                and more in ((), ("main",))
            )
        return PAGE_SIZE * pages_of(look_at(context, name), *more)

    return size


def fork_pages(relation: Relation, kind: str = "main") -> int:
    if kind not in FORKS:
        hint = 'Valid fork names are "main", "fsm", "vm", and "init".'
        raise PgError("22023", "invalid fork name", hint=hint)
    if kind == "init":  # what a crash resets an unlogged relation to: for an index, its metapage
        return isinstance(relation, Index) and not (relation.logged or relation.local)
    forks: list[Fork[Any]] = [relation]
    forks += (
        [relation.free_pages]
        if isinstance(relation, Index)
        else [relation.free_space_map, relation.visibility_map]
    )
    return sum(len(fork.pages) for fork in forks if fork.kind == kind)


def table_pages(relation: Relation) -> int:
    toast = relation.toast if isinstance(relation, Table) else None
    return sum(fork_pages(relation, kind) for kind in FORKS) + (total_pages(toast) if toast else 0)


def indexes_pages(relation: Relation) -> int:
    return sum(map(table_pages, relation.indexes)) if isinstance(relation, Table) else 0


def total_pages(relation: Relation) -> int:
    return table_pages(relation) + indexes_pages(relation)


for _signature, _pages in (
    ("pg_relation_size(regclass)", fork_pages),
    ("pg_relation_size(regclass, text)", fork_pages),
    ("pg_table_size(regclass)", table_pages),
    ("pg_indexes_size(regclass)", indexes_pages),
    ("pg_total_relation_size(regclass)", total_pages),
):
    function(f"{_signature} int8", stateful=True)(_measuring(_pages))


@function("pg_relation_filenode(regclass) oid", stable=True)
def relation_filenode(context: Context, name: str | int) -> int | None:
    try:
        found = context.object_named(name)
    except NoSuchOid:
        return None
    return None if isinstance(found, View) else getattr(found, "filenode", found.oid)


@function("pg_relation_filepath(regclass) text", stable=True)
def relation_filepath(context: Context, name: str | int) -> str | None:
    context.unrepeatable.add("pg_relation_filepath()")
    filenode = relation_filenode(context, name)
    return None if filenode is None else f"base/{DATABASE}/{filenode}"


@function("pg_filenode_relation(oid, oid) regclass", stable=True)
def filenode_relation(context: Context, _tablespace: int, filenode: int) -> int | None:
    found = (each for each in context.relations() if each.filenode == filenode)
    return next((regclass(context, each.oid) for each in found), None)


def column_size(value: Expression, context: Context, *, built: bool) -> Expression:
    """pg_column_size, of one value or of a whole row.

    A row is measured with its pointers followed. If it is `built` by ROW(...) and has any, it
    is decompressed as well.
    """
    is_literal, value = value.type is types.UNKNOWN, settled(value)
    kinds = (
        [kind for _, kind in value.type.fields]
        if isinstance(value.type, types.RecordType)
        else [value.type]
    )
    for kind in kinds:
        if kind.length == VARIABLE and kind not in (*types.STORABLE, BYTEA):
            raise NotModelled(f"pg_column_size of {kind.name}")
    layout = Layout([Column("", kind) for kind in kinds], context.server.settings)
    text = f"pg_column_size({value.text})"

    def row_size(row: Any) -> int:
        if built and any(map(is_external, row)):
            row = tuple(str(each) if isinstance(each, Toasted) else each for each in row)
        row = tuple(each.brought_in() if is_external(each) else each for each in row)
        return layout.header_size(row) + layout.data_size(row)

    if isinstance(value.type, types.RecordType):
        return apply(row_size, [value], INT4, text)
    if value.stored and value.column is not None:  # a pointer knows the size: no chunk is read
        value = replace(value, evaluate=itemgetter(value.column))

    def size(datum: Any) -> int:
        if isinstance(datum, Toasted):
            return len(datum.payload) + (0 if is_external(datum) else 4)
        if is_literal:
            return stored_size(datum) + 1  # a C string
        # A short length word is only for values that have been stored.
        if value.type.length == VARIABLE and not value.stored and value.type is not BYTEA:
            return stored_size(datum) + 4
        return layout.data_size((datum,))

    return apply(size, [value], INT4, text)
