"""CREATE and ALTER SEQUENCE, and the sequence behind a serial or identity column."""

from pgsim.engine.errors import NotModelled, PgError
from pgsim.engine.format.columns import INT8, Type
from pgsim.engine.locks.modes import Lock
from pgsim.engine.table import Table
from pgsim.sql.commands.catalog import change, free_name, is_taken, skips
from pgsim.sql.commands.columns import place_of
from pgsim.sql.context import Context
from pgsim.sql.definitions import Sequence
from pgsim.sql.syntax import tree
from pgsim.sql.values import types


def create(node: tree.CreateSequence, context: Context) -> str:
    if not (node.if_not_exists and skips(node.name, context)):
        _make(str(node.name), INT8, node.options, context)
    return "CREATE SEQUENCE"


def behind(
    table: str, column: str, kind: Type, identity: str, context: Context, options: tree.Options = ()
) -> Sequence:
    if kind not in types.INTEGERS:
        raise PgError("22023", "identity column type must be smallint, integer, or bigint")
    name = dict(options).get("sequence name") or free_name(table, [column], "seq", context)
    sequence = _make(
        str(name), kind, [each for each in options if each[0] != "sequence name"], context
    )
    sequence.identity = identity
    return sequence


def _make(name: str, kind: Type, options: tree.Options, context: Context) -> Sequence:
    if is_taken(name, context):
        raise PgError("42P07", f'relation "{name}" already exists')
    given = _checked(options)
    if (
        "as" in given
        and (kind := types.declared(tree.TypeName(given["as"])).type) not in types.INTEGERS
    ):
        raise PgError("22023", "sequence type must be smallint, integer, or bigint")
    step, most = _number(given, "increment", 1), 2 ** (8 * kind.length - 1) - 1
    low = _number(given, "minvalue", 1 if step > 0 else -most - 1)
    high = _number(given, "maxvalue", most if step > 0 else -1)
    start = _number(given, "start", low if step > 0 else high)
    if not (step and -most - 1 <= low < high <= most and low <= start <= high):
        raise PgError("22023", "the sequence's start, step and bounds do not go together")
    sequence = Sequence(
        name, next(context.server.transactions.oids), step, start, (low, high), start
    )
    context.define("relation", name, sequence)
    sequence.log(0, context.session)
    _adjust(sequence, given, context)
    return sequence


def alter(node: tree.AlterSequence, context: Context) -> str:
    if not isinstance(sequence := context.defined("relation", node.name), Sequence):
        found = sequence or context.relation(node.name)
        raise PgError("42809", f'"{found.name}" is not a sequence')
    given = _checked(node.options)
    if others := given.keys() - {"restart", "owned by", "cache"}:
        raise NotModelled(f"ALTER SEQUENCE ... {min(others).upper()}")
    _adjust(sequence, given, context)
    return "ALTER SEQUENCE"


def _checked(options: tree.Options) -> dict[str, str]:
    if len({name.removeprefix("no ") for name, _ in options}) < len(
        options
    ) or "sequence name" in dict(options):
        raise PgError("42601", "conflicting or redundant options")
    given = {name: str(value or "") for name, value in options}
    if _number(given, "cache", 1) != 1:
        raise NotModelled("a sequence with a CACHE")
    return given


def _number(given: dict[str, str], name: str, default: int) -> int:
    number: int = types.read(given[name], INT8) if given.get(name) else default
    return number


def restart(sequence: Sequence, upcoming: int, context: Context) -> None:
    filenode = next(context.server.transactions.oids)
    change(sequence, context, upcoming=upcoming, filenode=filenode, logged_ahead=0)
    sequence.log(0, context.session)


def _adjust(sequence: Sequence, given: dict[str, str], context: Context) -> None:
    if "restart" in given:
        low, high = sequence.bounds
        if not low <= (upcoming := _number(given, "restart", sequence.start)) <= high:
            raise PgError("22023", f"RESTART value ({upcoming}) is out of bounds")
        restart(sequence, upcoming, context)
    if given.get("owned by") == "none":
        change(sequence, context, owner=None)
    elif "owned by" in given:
        name, _, column = given["owned by"].rpartition(".")
        if not name:
            raise PgError("42601", "invalid OWNED BY option")
        table = context.table(name, Lock.ACCESS_SHARE)
        change(sequence, context, owner=(table, place_of(table, column)))


def owned_by(table: Table, context: Context, place: int | None = None) -> list[Sequence]:
    return [
        each
        for each in context.all_defined("relation")
        if isinstance(each, Sequence) and each.owner and each.owner[0] is table
        if place in (None, each.owner[1])
    ]
