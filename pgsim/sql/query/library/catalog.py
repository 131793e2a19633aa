"""pg_class and the other catalogs, as views of your own relations. None lists the system's."""

import re
from collections.abc import Iterator
from dataclasses import replace
from typing import Any

from pgsim.engine.btree.index import Index
from pgsim.engine.btree.shape import Part
from pgsim.engine.errors import NotModelled
from pgsim.engine.format.columns import BOOL, CHAR, INT8, NUMERIC, VARIABLE, Column, Row, Type
from pgsim.engine.table import Table, ToastTable
from pgsim.engine.upkeep.wraparound import on_the_circle
from pgsim.sql.context import Context, NoSuchOid
from pgsim.sql.definitions import Sequence, View
from pgsim.sql.query.functions import function
from pgsim.sql.query.names import SYSTEM_COLUMNS
from pgsim.sql.query.system import view
from pgsim.sql.syntax.tokens import quote
from pgsim.sql.values import types
from pgsim.sql.values.types import NAMESPACES, TYPE_OIDS, Named

Anything = Table | Index | View | Sequence

HEAP, BTREE = 2, 403  # the access methods' oids
ALIGNMENTS = {1: "c", 2: "s", 4: "i", 8: "d"}
STORAGES = {"plain": "p", "main": "m", "external": "e", "extended": "x"}
OTHER_TYPES = [  # which no column can have here, but people look up
    (114, Type("json", VARIABLE, 4), "x"),
    (142, Type("xml", VARIABLE, 4), "x"),
    (790, Type("money", 8, 8), "p"),
    (869, Type("inet", VARIABLE, 4), "m"),
    (1083, Type("time", 8, 8), "p"),
    (3802, Type("jsonb", VARIABLE, 4), "x"),
]
SEQUENCE_COLUMNS = [
    Column(name, kind)
    for name, kind in (("last_value", INT8), ("log_cnt", INT8), ("is_called", BOOL))
]
KINDS = {ToastTable: "t", Table: "r", Index: "i", View: "v", Sequence: "S"}


def schema_of(relation: Anything) -> str:
    table = relation.table if isinstance(relation, Index) else relation
    if isinstance(table, ToastTable):
        return "pg_toast"
    return "pg_temp" if isinstance(table, Table) and table.local else "public"


def name_of(relation: Anything) -> str:
    """pgsim's own name for a TOAST table works too, and is what pictures use."""
    table = relation.table if isinstance(relation, Index) else relation
    if not isinstance(table, ToastTable):
        return relation.name
    return f"pg_toast_{table.owner.oid}" + "_index" * (table is not relation)


def regclass(context: Context, given: str | int) -> int:
    try:
        found = context.object_named(given)
    except NoSuchOid:
        return int(given)
    return Named(found.oid, "pg_toast." * (schema_of(found) == "pg_toast") + quote(name_of(found)))


@function("to_regclass(text) regclass", stable=True)
def to_regclass(context: Context, name: str) -> int | None:
    plain = name.removeprefix("public.")
    known = context.find(plain.strip('"') if '"' in plain else plain.lower()) or context.defined(
        "relation", plain
    )
    return regclass(context, name) if known else None


def _everything(context: Context) -> list[Anything]:
    return [*context.relations(), *context.all_defined("relation")]


def _columns(relation: Anything, context: Context) -> list[Column]:
    if isinstance(relation, Index):
        return [
            replace(part.column, name=_attname(part)) if part.place is None else part.column
            for part in relation.shape.parts
        ]
    if isinstance(relation, View):
        return list(map(Column, relation.names, relation.types))
    if isinstance(relation, Sequence):
        return SEQUENCE_COLUMNS
    session = context.session
    for xid, columns in context.server.columns_before.get(relation, ()):
        if xid not in session.xids and session.snapshot and session.snapshot.still_running(xid):
            return list(columns)  # a query of the catalog has a snapshot, like any other
    return list(relation.columns)


def _is_call(part: Part) -> bool:
    return bool(re.match(r"\w+\(", part.column.name))


def _attname(part: Part) -> str:
    return part.column.name.partition("(")[0] if _is_call(part) else "expr"


def _persistence(table: Table | Index | None) -> str:
    return "p" if table is None else "t" if table.local else "p" if table.logged else "u"


def _options(relation: Table | Index) -> Row | None:
    owner = relation.owner if isinstance(relation, ToastTable) else relation
    shown = [
        f"{name.removeprefix('toast.')}={text}"
        for name, text in owner.options_as_given.items()
        if name.startswith("toast.") == (owner is not relation)
    ]
    return tuple(shown) or None


@view(
    "pg_class",
    "oid oid, relname name, relnamespace relam relfilenode reltablespace oid, relpages int4, "
    "reltuples float4, relallvisible int4, reltoastrelid oid, relhasindex bool, "
    "relpersistence relkind char, relnatts int2, relfrozenxid xid, reloptions text[]",
)
def classes(context: Context) -> Iterator[Row]:
    for each in _everything(context):
        naming = (each.oid, name_of(each), NAMESPACES[schema_of(each)])
        kind = (KINDS[type(each)], len(_columns(each, context)))
        if isinstance(each, View):
            yield (*naming, 0, 0, 0, 0, -1.0, 0, 0, False, "p", *kind, 0, None)
            continue
        if isinstance(each, Sequence):
            persistence = _persistence(each.owner and each.owner[0])
            yield (*naming, 0, each.oid, 0, 1, 1.0, 0, 0, False, persistence, *kind, 0, None)
            continue
        pages, tuples, visible, frozen, indexed = (*each.pg_class, 0, 0, False)[:5]
        toast = each.toast.oid if isinstance(each, Table) and each.toast else 0
        persistence = _persistence(each)
        yield (
            *naming, BTREE if isinstance(each, Index) else HEAP, each.filenode, 0, pages,
            float(tuples), visible, toast, indexed or isinstance(each, ToastTable), persistence,
            *kind, on_the_circle(frozen), _options(each),
        )  # fmt: skip


def _storage(kind: Type) -> str:
    return "plain" if kind.length != VARIABLE else "main" if kind is NUMERIC else "extended"


def _layout(kind: Type) -> Row:
    return kind.length, kind.length in ALIGNMENTS, ALIGNMENTS[kind.alignment]


def _modifier(column: Column) -> int:
    if column.limit is None or column.type in types.TIMES:
        return -1 if column.limit is None else column.limit
    return 4 + (
        column.limit << 16 | column.scale & 0x7FF if column.type is NUMERIC else column.limit
    )


@view(
    "pg_attribute",
    "attrelid oid, attname name, atttypid oid, attlen attnum int2, atttypmod int4, attbyval bool, "
    "attalign attstorage attcompression char, "
    "attnotnull atthasdef atthasmissing attisdropped bool, attmissingval text",
)
def attributes(context: Context) -> Iterator[Row]:
    kinds = {name: kind for name, (kind, _) in SYSTEM_COLUMNS.items()} | {"tableoid": types.OID}
    order = ("tableoid", "cmax", "xmax", "cmin", "xmin", "ctid")
    system = [Column(name, kinds[name], not_null=True) for name in order]
    for relation in _everything(context):
        hidden = list(enumerate(system, start=-len(system))) * isinstance(relation, Table)
        for number, column in hidden + list(enumerate(_columns(relation, context), start=1)):
            length, by_value, alignment = _layout(column.type)
            kind, missing = 0 if column.dropped else TYPE_OIDS.get(column.type), column.missing
            storage = (
                "plain"
                if isinstance(relation, ToastTable)
                else column.storage or _storage(column.type)
            )
            yield (
                relation.oid, column.name, kind, length, number, _modifier(column), by_value,
                alignment, STORAGES[storage], "", column.not_null and isinstance(relation, Table),
                bool(getattr(column, "has_default", False)), missing is not None, column.dropped,
                None if missing is None else types.show((missing,), types.array_of(column.type)),
            )  # fmt: skip


@view("pg_type", "oid oid, typname name, typlen int2, typbyval bool, typalign typstorage char")
def known_types(_: Context) -> Iterator[Row]:
    for kind, oid in TYPE_OIDS.items():
        yield (oid, types.NAMES[kind], *_layout(kind), STORAGES[_storage(kind)])
    for oid, kind, storage in OTHER_TYPES:
        yield (oid, kind.name, *_layout(kind), storage)


@function("format_type(oid, int4) text", strict=False)
def format_type(oid: int | None, modifier: int | None) -> str | None:
    kind = next((kind for kind, each in TYPE_OIDS.items() if each == oid), None)
    if kind is None:
        if oid:
            raise NotModelled(f"the type with oid {oid}")
        return None if oid is None else "-"
    if modifier is None or modifier < 0:
        return "bpchar" if kind is CHAR and modifier else kind.name
    if kind in types.TIMES:
        return kind.name.replace("timestamp", f"timestamp({modifier})")
    size = modifier - 4
    return f"numeric({size >> 16},{size & 0x7FF})" if kind is NUMERIC else f"{kind.name}({size})"


def _indexes(context: Context) -> list[Index]:
    return [each for each in context.relations() if isinstance(each, Index)]


@view(
    "pg_index",
    "indexrelid indrelid oid, indnatts indnkeyatts int2, "
    "indisunique indisprimary indisclustered indisvalid indcheckxmin indisready bool",
)
def index_flags(context: Context) -> Iterator[Row]:
    for index in _indexes(context):
        table = context.server.table_of(index)
        primary = index is table.primary_key or isinstance(table, ToastTable)
        yield (
            index.oid, table.oid, len(index.shape.parts), index.key_columns, index.unique, primary,
            index is table.clustered_on, index.valid, bool(index.hidden_from_xmin), index.ready,
        )  # fmt: skip


@view("pg_indexes", "schemaname tablename indexname tablespace name, indexdef text", complete=True)
def index_list(context: Context) -> Iterator[Row]:
    for index in _indexes(context):
        if (schema := schema_of(index)) != "pg_toast":
            yield (schema, index.table.name, index.name, None, index_definition(context, index.oid))


@function("pg_get_indexdef(oid) text", stable=True)
def index_definition(context: Context, oid: int) -> str | None:
    index = next((each for each in _indexes(context) if each.oid == oid), None)
    if index is None:
        return None

    def written(part: Part) -> str:
        name = part.column.name
        return quote(name) if part.place is not None else name if _is_call(part) else f"({name})"

    def listed(parts: Any) -> str:
        return ", ".join(
            written(part)
            + " DESC" * part.descending
            + (" NULLS FIRST" if part.nulls_first else " NULLS LAST")
            * (part.nulls_first != part.descending)
            for part in parts
        )

    shape, options = (
        index.shape,
        [f"{n}='{v}'" if v[0].isdigit() else f"{n}={v}" for n, v in index.options_as_given.items()],
    )
    on = f"{schema_of(index)}.{quote(index.table.name)} USING btree ({listed(shape.key)})"
    return (
        f"CREATE {'UNIQUE ' * index.unique}INDEX {quote(index.name)} ON {on}"
        + f" INCLUDE ({listed(shape.included)})" * bool(shape.included)
        + f" WITH ({', '.join(options)})" * bool(options)
        + (f" WHERE {shape.predicate.column.name}" if shape.predicate else "")
    )


@view("pg_tables", "schemaname tablename name, hasindexes bool")
def table_list(context: Context) -> Iterator[Row]:
    return ((schema_of(each), each.name, each.pg_class.relhasindex) for each in context.tables())


@view("pg_namespace", "oid oid, nspname name")
def namespaces(_: Context) -> Iterator[Row]:
    return ((oid, name) for name, oid in NAMESPACES.items())


@view("pg_am", "oid oid, amname name")
def access_methods(_: Context) -> Iterator[Row]:
    return iter([(HEAP, "heap"), (BTREE, "btree")])
