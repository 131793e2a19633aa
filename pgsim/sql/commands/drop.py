"""DROP, and what depends on what: without CASCADE, a view or a foreign key stands in the way."""

from collections.abc import Callable, Collection, Sequence
from typing import Any

from pgsim.engine import relcache
from pgsim.engine.btree.index import Index
from pgsim.engine.errors import NotModelled, PgError
from pgsim.engine.locks.modes import Lock
from pgsim.engine.locks.waits import Waits
from pgsim.engine.table import Table, ToastTable
from pgsim.sql import definitions
from pgsim.sql.commands import indexes, sequences
from pgsim.sql.commands.catalog import change, change_column
from pgsim.sql.commands.columns import altered, declared_default, default_of, values_of
from pgsim.sql.commands.foreign_keys import ForeignKey, references_to
from pgsim.sql.commands.views import all_views
from pgsim.sql.commands.writer import checks_of
from pgsim.sql.context import Context
from pgsim.sql.definitions import View
from pgsim.sql.query.functions import Function
from pgsim.sql.syntax import tree
from pgsim.sql.values import types

KINDS = {"table": Table, "index": Index, "view": View, "sequence": definitions.Sequence}


def run(node: tree.Drop, context: Context) -> Waits[str]:
    if node.kind == "function":
        for name, given in zip(node.names, node.argument_types, strict=True):
            _drop_function(name, given, node, context)
        return "DROP FUNCTION"
    if node.concurrently:
        indexes.check_alone("DROP INDEX CONCURRENTLY", context)
        if node.names[1:] or node.cascade:
            raise PgError("0A000", "DROP INDEX CONCURRENTLY takes one index, and no CASCADE")
    doomed = list(
        filter(None, [_look_up(name, node, context) for name in dict.fromkeys(node.names)])
    )
    for each in doomed:
        if isinstance(each, Table):
            drop_table(each, doomed, node.cascade, context)
        elif isinstance(each, Index):
            yield from _drop_named_index(each, node, context)
        elif isinstance(each, View):
            _drop_view(each, doomed, node.cascade, context)
        else:
            _drop_sequence(each, node.cascade, context)
    return f"DROP {node.kind.upper()}"


def _look_up(name: str, node: tree.Drop, context: Context) -> Any:
    kind = node.kind
    found = context.find(name, Lock.ACCESS_EXCLUSIVE) or context.defined("relation", name)
    if found is None:
        missing = f'{kind} "{name}" does not exist'
        if not node.if_exists:
            raise PgError("42704" if kind == "index" else "42P01", missing)
        context.notice(f"{missing}, skipping")
    elif isinstance(getattr(found, "table", found), ToastTable):
        raise NotModelled("dropping a TOAST table or its index")
    elif not isinstance(found, KINDS[kind]):
        raise PgError("42809", f'"{name}" is not {"an" if kind == "index" else "a"} {kind}')
    return found


def give_way(dependent: str, what: str, cascade: bool, context: Context) -> None:
    if not cascade:
        raise PgError(
            "2BP01",
            f"cannot drop {what} because other objects depend on it",
            detail=f"{dependent} depends on {what}",
            hint="Add CASCADE, and that is dropped as well.",
        )
    context.notice(f"drop cascades to {dependent}")


def drop_views(
    depends: Callable[[View], bool],
    what: str,
    doomed: Collection[object],
    cascade: bool,
    context: Context,
) -> None:
    for view in all_views(context):
        if depends(view) and view not in doomed and context.defined("relation", view.name):
            give_way(f"view {view.name}", what, cascade, context)
            _drop_view(view, doomed, cascade, context)


def _drop_view(view: View, doomed: Collection[object], cascade: bool, context: Context) -> None:
    context.define("relation", view.name, None)
    drop_views(
        lambda other: any(each.oid == view.oid for each in other.sources.values()),
        f"view {view.name}", doomed, cascade, context,
    )  # fmt: skip


def drop_table(table: Table, doomed: Collection[object], cascade: bool, context: Context) -> None:
    context.lock(table, Lock.ACCESS_EXCLUSIVE)
    what = f"table {table.name}"
    drop_views(lambda view: table in view.sources.values(), what, doomed, cascade, context)
    for known in context.all_defined("function"):
        for each in [each for each in known if each.definition.table is table]:
            name = each.definition.name
            give_way(f"function {name}", what, cascade, context)
            _remove_function(name, each, cascade, context)
    for key in table.constraints:
        if isinstance(key, ForeignKey):
            drop_foreign_key(key, context, None if key.child in doomed else what, cascade)
    context.server.drop_table(table, context.session)
    for sequence in sequences.owned_by(table, context):
        _drop_sequence(sequence, cascade, context, doomed)


def drop_foreign_key(
    key: ForeignKey, context: Context, because: str | None = None, cascade: bool = False
) -> None:
    if because:
        give_way(f"constraint {key.name} on table {key.child.name}", because, cascade, context)
    for each in (key.child, key.parent):
        context.lock(each, Lock.ACCESS_EXCLUSIVE)
        change(each, context, constraints=tuple(c for c in each.constraints if c is not key))
        relcache.invalidate(each, context.session)


def _drop_named_index(index: Index, node: tree.Drop, context: Context) -> Waits[None]:
    table = context.server.table_of(index)
    gently = node.concurrently and not table.local
    context.lock(table, Lock.SHARE_UPDATE_EXCLUSIVE if gently else Lock.ACCESS_EXCLUSIVE)
    if index.constraint:
        reason = f"constraint {index.name} on table {table.name} requires it"
        raise PgError("2BP01", f"cannot drop index {index.name} because {reason}")
    if gently and not any(key.index is index for key in references_to(table)):
        yield from indexes.drop_concurrently(index, context)
    else:
        drop_index(index, f"index {index.name}", node.cascade, context)


def drop_index(index: Index, what: str, cascade: bool, context: Context) -> None:
    table = context.server.table_of(index)
    for key in references_to(table):
        if key.index is index:
            drop_foreign_key(key, context, what, cascade)
    if index is table.primary_key:
        change(table, context, primary_key=None)
    context.server.drop_index(index, context.session)


def _drop_sequence(
    sequence: definitions.Sequence, cascade: bool, context: Context, doomed: Collection[object] = ()
) -> None:
    what = f"sequence {sequence.name}"
    for table in context.tables():
        for place, column in enumerate(() if table in doomed else table.columns):
            default = declared_default(column)
            if default is sequence or _draws_from(default, sequence):
                give_way(
                    f"default value for column {column.name} of table {table.name}",
                    what,
                    cascade and not sequence.identity,
                    context,
                )
                change_column(table, place, altered(column, default=tree.NULL), context)
    context.define("relation", sequence.name, None)


def _draws_from(default: object, sequence: definitions.Sequence) -> bool:
    parts = list(tree.parts_of(default))
    named = (
        part.text.removeprefix("public.").strip('"')
        for part in parts
        if isinstance(part, tree.Constant)
    )
    return (
        any(isinstance(part, tree.Call) and part.name == "nextval" for part in parts)
        and sequence.name in named
    )


def _drop_function(
    name: str, given: Sequence[tree.TypeName] | None, node: tree.Drop, context: Context
) -> None:
    known: list[Function] = context.defined("function", name) or []
    kinds = None if given is None else [types.declared(each).type for each in given]
    found = [each for each in known if kinds in (None, each.parameters)]
    if len(found) > 1:
        raise PgError("42725", f'function name "{name}" is not unique')
    if not found:
        if not node.if_exists:
            raise PgError("42883", f"function {name} does not exist")
        context.notice(f"function {name} does not exist, skipping")
        return
    _remove_function(name, found[0], node.cascade, context)


def _remove_function(name: str, function: Function, cascade: bool, context: Context) -> None:
    what, signature = f"function {name}", function.signature(name)
    drop_views(lambda view: signature in view.functions_used, what, (), cascade, context)
    known = context.defined("function", name)
    context.define("function", name, [each for each in known if each is not function])
    for table in context.tables():
        if not _still_makes_sense(table, context):
            give_way(f"table {table.name}", what, cascade, context)
            raise NotModelled("DROP FUNCTION ... CASCADE to an index, a constraint or a default")


def _still_makes_sense(table: Table, context: Context) -> bool:
    stored = [check.condition for check in checks_of(table)]
    for written in filter(None, (index.shape.written for index in table.indexes)):
        stored += [*written.key, *filter(None, [written.predicate])]
    try:
        for each in stored:
            each.compile(values_of(table, context), context)
        for column in table.columns:
            default_of(column, context)
    except PgError:
        return False
    return True
