"""ALTER TABLE. Most changes are to the catalog alone, however large the table.

    no page changes    ADD COLUMN with no default, or one that is the same for every row
                       DROP COLUMN, RENAME, SET STORAGE, SET DEFAULT
                       a type that only allows more, as varchar(10) to varchar(20) or text
    reads the table    SET NOT NULL, ADD CONSTRAINT
    rewrites it        ADD COLUMN with a default that varies, any other type, SET LOGGED

Several changes in one statement share one rewrite.
"""

from functools import partial

from pgsim.engine import relcache
from pgsim.engine.btree.index import Index
from pgsim.engine.errors import NotModelled, PgError
from pgsim.engine.locks.modes import Lock
from pgsim.engine.table import Table
from pgsim.engine.upkeep import rewrite
from pgsim.sql.commands import constraints, drop, indexes, options
from pgsim.sql.commands.alter_columns import ColumnChanges
from pgsim.sql.commands.catalog import change, check_free
from pgsim.sql.commands.foreign_keys import ForeignKey
from pgsim.sql.commands.writer import Check, checks_of
from pgsim.sql.context import Context
from pgsim.sql.syntax import tree

ORDER = (tree.DropPart, tree.ChangeType, tree.AddColumn)  # and then the rest, as they were written
LOOSENING = (("default", tree.NULL), ("not null", False))


def run(node: tree.AlterTable, context: Context) -> str:
    tag = f"ALTER {node.kind.upper()}"
    found = context.find(node.name) or context.defined("relation", node.name)
    if node.if_exists and not found:
        context.notice(f'relation "{node.name}" does not exist, skipping')
        return tag
    found = found or context.relation(node.name)
    if node.kind not in ("table", type(found).__name__.lower()):
        raise PgError(
            "42809", f'"{node.name}" is not {"an" if node.kind == "index" else "a"} {node.kind}'
        )
    changes = [
        c for c in node.changes if not (isinstance(c, tree.ChangeTable) and c.what == "owner")
    ]
    if not changes:  # pgsim has no roles
        context.only_in_pgsim = True
    elif len(changes) < len(node.changes):
        raise NotModelled("OWNER TO beside other changes")
    elif isinstance(found, Index):
        _alter_index(found, changes, context)
    else:
        table = context.table(node.name, max(map(_lock_for, changes)))
        to_undo = len(context.session.on_rollback)
        _alter_table(table, changes, context)
        if len(context.session.on_rollback) > to_undo:  # or else it found nothing to do
            relcache.invalidate(table, context.session)
    return tag


def _lock_for(node: tree.Change) -> Lock:
    match node:
        case (
            tree.SetOptions()
            | tree.ChangeTable("clustered on")
            | tree.ChangeColumn(what="statistics")
        ):
            return Lock.SHARE_UPDATE_EXCLUSIVE
        case tree.ForeignKey():
            return Lock.SHARE_ROW_EXCLUSIVE
    return Lock.ACCESS_EXCLUSIVE


def _alter_index(index: Index, changes: list[tree.Change], context: Context) -> None:
    table = context.server.table_of(index)
    context.lock(table, Lock.SHARE_UPDATE_EXCLUSIVE)
    for each in changes:
        match each:
            case tree.SetOptions():
                options.alter(index, each, context)
            case tree.Rename(None, name):
                _check_new_name(name, table, context)
                indexes.rename(index, name, context)
            case _:
                raise PgError("42809", f'"{index.name}" is an index, and cannot be altered so')


def _check_new_name(name: str, table: Table, context: Context) -> None:
    check_free(name, context, temporary=bool(table.local))
    context.server.check_name(name, table.local, context.session)


def _turn(node: tree.Change) -> int:
    if isinstance(node, tree.ChangeColumn) and node[1:] in LOOSENING:
        return 0
    return (*ORDER, type(node)).index(type(node))


def _alter_table(table: Table, changes: list[tree.Change], context: Context) -> None:
    columns, added = ColumnChanges(table, context), list[tree.Constraint]()
    for each in sorted(changes, key=_turn):
        match each:
            case tree.DropPart("constraint"):
                _drop_constraint(table, each, context)
            case tree.DropPart():
                columns.drop(each)
            case tree.ChangeType():
                columns.change_type(each)
            case tree.AddColumn():
                added += each.constraints if columns.add(each) else []
            case tree.ChangeColumn():
                columns.change(each)
            case tree.Rename(None, name):
                _rename(table, name, context)
            case tree.Rename(str(old), name):
                columns.rename(old, name)
            case tree.SetOptions():
                options.alter(table, each, context)
                change(table, context, altered_by=context.session.writing_xid())
                if table.toast:
                    relcache.invalidate(table.toast, context.session)
            case tree.ChangeTable("logged", logged):
                columns.rewrites |= _set_logged(table, logged, context)
            case tree.ChangeTable(_, name):
                change(table, context, clustered_on=name and clustering_index(table, name, context))
            case tree.Key() | tree.Check() | tree.ForeignKey():
                added.append(each)
    context.server.provide_toast(table, context.session)
    if columns.rewrites:
        _rewrite(table, columns, context)
    columns.finish()
    for constraint in added:
        constraints.add(table, constraint, context)


def _rewrite(table: Table, columns: ColumnChanges, context: Context) -> None:
    """A row that breaks a constraint stops it there."""
    checks = [each for each in columns.to_validate if isinstance(each, Check)]
    tests, rows = [(check, check.compile(table, context)) for check in checks], []
    for row in map(columns.converted, constraints.all_rows(table, context)):
        context.safe_point()
        constraints.check_present(table, row, [*table.required_columns, *columns.required])
        for check, test in tests:
            if test.evaluate(row) is False:
                raise constraints.violated(check, table)
        context.memory.before_writing(table, row)
        rows.append(row)
    rewrite.refill(table, rows, context.session)
    context.session.command_id += 1  # so that a constraint is checked against them


def clustering_index(table: Table, name: str, context: Context) -> Index:
    index = context.find(name)
    if index is None:
        raise PgError("42704", f'index "{name}" for table "{table.name}" does not exist')
    if not isinstance(index, Index) or index not in table.indexes:
        raise PgError("42809", f'"{name}" is not an index for table "{table.name}"')
    if index.shape.predicate or not index.valid:
        raise PgError(
            "0A000", f'cannot cluster on {"partial" if index.valid else "invalid"} index "{name}"'
        )
    return index


def _drop_constraint(table: Table, node: tree.DropPart, context: Context) -> None:
    what = f"constraint {node.name} on table {table.name}"
    for index in table.indexes:
        if index.constraint and index.name == node.name:
            drop.drop_index(index, what, node.cascade, context)
            return
    for each in table.constraints:
        if isinstance(each, ForeignKey) and each.child is table and each.name == node.name:
            drop.drop_foreign_key(each, context)
            return
    for check in checks_of(table):
        if check.name == node.name:
            change(
                table, context, constraints=tuple(c for c in table.constraints if c is not check)
            )
            return
    missing = f'constraint "{node.name}" of relation "{table.name}" does not exist'
    if not node.if_exists:
        raise PgError("42704", missing)
    context.notice(f"{missing}, skipping")


def _rename(table: Table, name: str, context: Context) -> None:
    server, session = context.server, context.session
    _check_new_name(name, table, context)
    server.hold_name(table.name, table, session)

    def call_it(new: str) -> None:
        server.unregister(table)
        table.name = table.free_space_map.name = table.visibility_map.name = new
        if toast := table.toast:
            toast.name = toast.free_space_map.name = toast.visibility_map.name = f"pg_toast_{new}"
            toast.index.name = toast.index.free_pages.name = f"{toast.name}_index"
        server.register(table)

    session.writing_xid()
    session.on_rollback.append(partial(call_it, table.name))
    call_it(name)


def _set_logged(table: Table, logged: bool, context: Context) -> bool:
    """Say whether that is a change."""
    if table.local:
        raise PgError(
            "42P16", f'cannot change logged status of table "{table.name}" because it is temporary'
        )
    for key in (each for each in table.constraints if isinstance(each, ForeignKey)):
        child, parent = (
            logged if each is table else each.logged for each in (key.child, key.parent)
        )
        if child and not parent:
            raise PgError(
                "42P16", f'constraint "{key.name}" needs "{key.parent.name}" to be logged'
            )
    if table.logged == logged:
        return False
    context.session.on_rollback.append(table.keep_forks_alike)
    change(table, context, logged=logged)
    return True
