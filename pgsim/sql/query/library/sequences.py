"""nextval and its like."""

from pgsim.engine.errors import PgError
from pgsim.engine.mvcc.savepoints import top_xid
from pgsim.engine.table import Table
from pgsim.sql.context import Context
from pgsim.sql.definitions import Sequence
from pgsim.sql.query.functions import function
from pgsim.sql.syntax.tokens import quote

LOGGED_AHEAD = 32


def _sequence(context: Context, name: str | int) -> Sequence:
    if isinstance(found := context.object_named(name), Sequence):
        return found
    raise PgError("42809", f'"{found.name}" is not a sequence')


def advance(context: Context, sequence: Sequence) -> int:
    context.last_values[sequence] = sequence.next()
    sequence.logged_ahead -= 1
    if sequence.logged_ahead < 0 or sequence.logged_at <= context.server.wal.checkpoint_lsn:
        top_xid(context.session)
        sequence.log(LOGGED_AHEAD, context.session)
    return context.last_values[sequence]


@function("nextval(regclass) int8", stateful=True)
def next_value(context: Context, name: str | int) -> int:
    return advance(context, _sequence(context, name))


@function("currval(regclass) int8", stateful=True)
def current_value(context: Context, name: str | int) -> int:
    if (sequence := _sequence(context, name)) not in context.last_values:
        message = f'currval of sequence "{sequence.name}" is not yet defined in this session'
        raise PgError("55000", message)
    return context.last_values[sequence]


@function("setval(regclass, int8) int8", "setval(regclass, int8, bool) int8", stateful=True)
def set_value(context: Context, name: str | int, value: int, used: bool = True) -> int:
    sequence = _sequence(context, name)
    low, high = sequence.bounds
    if not low <= value <= high:
        where = f'for sequence "{sequence.name}" ({low}..{high})'
        raise PgError("22003", f"setval: value {value} is out of bounds {where}")
    top_xid(context.session)
    sequence.upcoming = value + sequence.increment * used
    sequence.log(0, context.session)
    context.last_values |= {sequence: value} if used else {}
    return value


@function("pg_get_serial_sequence(text, text) text", stable=True)
def serial_sequence(context: Context, name: str, column: str) -> str | None:
    table = context.named_by(name)
    names = [each.name for each in table.columns] if isinstance(table, Table) else []
    if column not in names:
        raise PgError("42703", f'column "{column}" of relation "{table.name}" does not exist')
    for each in context.all_defined("relation"):
        if isinstance(each, Sequence) and each.owner == (table, names.index(column)):
            return f"public.{quote(each.name)}"
    return None
