"""BEGIN, COMMIT, ROLLBACK, savepoints, LOCK and SET. None of them takes a snapshot."""

from collections.abc import Sequence

from pgsim.engine.errors import PgError
from pgsim.engine.locks.modes import Lock
from pgsim.engine.locks.waits import Waits, patiently
from pgsim.engine.mvcc import savepoints
from pgsim.engine.table import Table
from pgsim.engine.upkeep import rewrite
from pgsim.sql import settings
from pgsim.sql.commands import drop
from pgsim.sql.context import Context
from pgsim.sql.syntax import tree


def control(node: tree.Control, context: Context) -> str:
    """Returns the command's tag, as the others do."""
    if node.verb in ("commit", "rollback"):
        return _finish(context, keep=node.verb == "commit" and not context.failed)
    if node.verb == "checkpoint":
        context.server.pool.checkpoint()
    elif node.verb == "set transaction":
        if not context.in_block:
            context.notice("SET TRANSACTION can only be used in transaction blocks", "WARNING")
        set_isolation(node.isolation_levels, context)
        return "SET"
    else:
        if context.in_block:
            context.notice("there is already a transaction in progress", "WARNING")
        else:
            context.queried = False
        set_isolation(node.isolation_levels, context)
        context.in_block = True
    return node.verb.upper()


def set_isolation(levels: Sequence[str], context: Context) -> None:
    for level in levels:
        if (level == "repeatable read") != context.session.repeatable_read:
            if context.in_block and context.queried:
                raise PgError(
                    "25001", "SET TRANSACTION ISOLATION LEVEL must be called before any query"
                )
            if context.session.savepoints:
                message = "SET TRANSACTION ISOLATION LEVEL must not be called in a subtransaction"
                raise PgError("25001", message)
            context.session.repeatable_read = level == "repeatable read"


def change_setting(node: tree.Setting, context: Context) -> None:
    """SET or RESET."""
    if len(node.values) > 1 and node.name != "search_path":
        raise PgError("22023", f"SET {node.name} takes only one argument")
    text = ", ".join(map(str, node.values)) if node.values else None
    for name in list(context.settings) if node.name == "ALL" else [node.name]:
        settings.assign(name, text, node.local, context)
    if node.local and not context.in_block:
        context.notice("SET LOCAL can only be used in transaction blocks", "WARNING")


def commit(context: Context) -> None:
    """A temporary table may have asked to be dropped or emptied first."""
    for table, action in list(context.on_commit.items()):
        if table not in context.server.tables.values():
            del context.on_commit[table]
        elif action == "drop":
            drop.drop_table(table, [table], True, context)
        elif table.pages:
            rewrite.truncate(table, context.session)
    context.session.commit()
    context.commands_within, context.session.changes_catalog = 0, False


def _finish(context: Context, keep: bool) -> str:
    if not context.in_block:
        context.notice("there is no transaction in progress", "WARNING")
    if not keep:
        context.session.rollback()
    context.commands_within = 0
    context.in_block = context.failed = context.command_used = False
    return "COMMIT" if keep else "ROLLBACK"


def fail(context: Context) -> None:
    """An error undoes the work since the latest savepoint, or else all, and frees its locks."""
    session = context.session
    if session.savepoints:
        savepoints.roll_back_to(len(session.savepoints) - 1, session)
    else:
        session.rollback()
        context.command_used, context.commands_within = False, 0
    context.failed = context.in_block


def savepoint(node: tree.Savepoint, context: Context) -> str:
    _check_in_block(node.verb.upper(), context)
    session = context.session
    if node.verb == "savepoint":
        savepoints.define(node.name, session)
    elif node.verb == "release savepoint":
        savepoints.release(savepoints.find(node.name, session), session)
    else:
        savepoints.roll_back_to(savepoints.find(node.name, session), session)
        context.failed = False
    return node.verb.split()[0].upper()


def lock_tables(node: tree.LockTables, context: Context) -> Waits[str]:
    _check_in_block("LOCK TABLE", context)
    mode = Lock[node.mode.upper().replace(" ", "_")]
    manager, party = context.server.lock_manager, context.session.party
    for name in node.names:
        table = context.server.dropping.get(name) or context.relation(name)
        if node.nowait and isinstance(table, Table) and not manager.is_free(party, table, mode):
            if mode is Lock.ACCESS_EXCLUSIVE:
                context.session.writing_xid()
            raise PgError("55P03", f'could not obtain lock on relation "{name}"')
        yield from patiently(context.table, name, mode)
    return "LOCK TABLE"


def _check_in_block(what: str, context: Context) -> None:
    if not context.in_block:
        raise PgError("25P01", f"{what} can only be used in transaction blocks")
