"""Functions in LANGUAGE sql. Each call plans the body afresh, with the arguments in scope."""

from collections import deque
from collections.abc import Iterator, Sequence
from contextlib import AbstractContextManager, contextmanager, nullcontext
from dataclasses import replace
from typing import Any

from pgsim.engine.errors import NotModelled, PgError
from pgsim.engine.format.columns import TEXT, Row, Type
from pgsim.engine.table import Table
from pgsim.sql.commands import foreign_keys, modify
from pgsim.sql.commands.columns import live_places
from pgsim.sql.context import Context
from pgsim.sql.query.expressions import Scope
from pgsim.sql.query.functions import Function
from pgsim.sql.query.library.catalog import regclass
from pgsim.sql.query.names import Field
from pgsim.sql.query.plan import Query, reader
from pgsim.sql.query.select import new_scope
from pgsim.sql.script import split
from pgsim.sql.settings import value_of
from pgsim.sql.syntax import tree
from pgsim.sql.syntax.statements import parse
from pgsim.sql.values import types
from pgsim.sql.values.casts import Need, can_cast, cast, settled
from pgsim.sql.values.expression import STABLE, VOLATILE, Expression, constant

DEPENDS_ON = {"immutable": None, "stable": STABLE, "volatile": VOLATILE}


def create(node: tree.CreateFunction, context: Context) -> str:
    routine = Routine(node, context)
    others: list[Function] = context.defined("function", node.name) or []
    for same in (each for each in others if each.parameters == routine.parameters):
        if not node.or_replace:
            raise PgError(
                "42723", f'function "{node.name}" already exists with same argument types'
            )
        if (same.result, same.one_row) != (routine.result, routine.function.one_row):
            raise PgError("42P13", "cannot change return type of existing function")
    kept = [each for each in others if each.parameters != routine.parameters]
    context.define("function", node.name, [*kept, routine.function])
    if value_of("check_function_bodies", context):
        routine.check(context)
    return "CREATE FUNCTION"


class Routine:
    def __init__(self, node: tree.CreateFunction, context: Context) -> None:
        if len(set(node.options)) < len(node.options):
            raise PgError("42601", "conflicting or redundant options")
        if node.body is None or "language" not in node.options:
            raise PgError("42P13", f"no {'language' if node.body else 'function body'} specified")
        self.node, self.name = node, node.name
        self.inputs = [each for each in node.parameters if each.mode != "out"]
        if any(_table_called(each.type, context) for each in node.parameters):
            raise NotModelled("a table's row as a function's parameter")
        self.parameters = [types.declared(each.type).type for each in self.inputs]
        self.table = node.returns and _table_called(node.returns, context)  # whose rows it returns
        self.returns_nothing = node.returns == tree.TypeName("void", [])
        self.result = self._result()
        self.statements = _statements(node.body)
        defaults = [each.default is not None for each in self.inputs]
        if defaults != sorted(defaults):
            raise PgError(
                "42P13", "input parameters after one with a default value must also have defaults"
            )
        self.function = Function(
            self.parameters, self.result, self.run, DEPENDS_ON[node.volatility], True,
            not node.many_rows, "strict" in node.options, sum(defaults), self,
        )  # fmt: skip

    def current(self) -> Function:
        """The table that it returns may have other columns by now."""
        self.result = self._result()
        return self.function._replace(result=self.result)

    def _result(self) -> Type | dict[str, Type]:
        node = self.node
        outputs = {
            each.name or f"column{number}": types.declared(each.type).type
            for number, each in enumerate((p for p in node.parameters if p.mode != "in"), start=1)
        }
        if outputs:
            return outputs if node.many_rows or len(outputs) > 1 else next(iter(outputs.values()))
        if node.returns is None:
            raise PgError("42P13", "function result type must be specified")
        if table := self.table:
            return {table.columns[n].name: table.columns[n].type for n in live_places(table)}
        kind = TEXT if self.returns_nothing else types.declared(node.returns).type
        return {self.name: kind} if node.many_rows else kind

    def check(self, context: Context) -> None:
        scope = self._scope(context, [None] * len(self.inputs))
        queries = [modify.plan(statement, scope) for statement in self.statements]
        if not self.returns_nothing:
            self._columns(queries[-1] if queries else None)

    def _scope(self, context: Context, arguments: Sequence[Any]) -> Scope:
        scope = new_scope(context)
        scope.relations.append(self.name)
        for number, (given, kind) in enumerate(zip(self.inputs, self.parameters, strict=True)):
            if number < len(arguments):
                value = arguments[number]
            else:
                default = Scope(context).in_clause(
                    "DEFAULT expressions", given.default or tree.NULL
                )
                value = cast(default, kind).evaluate(())
            if kind is types.REGCLASS and value is not None:
                value = regclass(context, value)
            known = replace(constant(value, kind, f"${number + 1}"), reads=frozenset([STABLE]))
            scope.fields += [
                Field(self.name, name, known) for name in (known.text, given.name) if name
            ]
        return scope

    def _columns(self, last: Query | None) -> list[Expression]:
        kinds = [self.result] if isinstance(self.result, Type) else list(self.result.values())
        columns = [settled(each) for each in last.columns] if last and last.returns_rows else []
        fits = (can_cast(a.type, b, Need.ASSIGNMENT) for a, b in zip(columns, kinds, strict=True))
        if len(columns) != len(kinds) or not all(fits):
            declared = "record" if len(kinds) > 1 else kinds[0].name
            given = ", ".join(column.type.name for column in columns) or "nothing"
            raise PgError(
                "42P13",
                f"return type mismatch in function declared to return {declared}",
                detail=f"Its last statement gives {given}.",
            )
        return list(map(cast, columns, kinds))

    def run(self, context: Context, *arguments: Any) -> Any:
        scope, rows = self._scope(context, arguments), list[Row]()
        volatile = self.node.volatility == "volatile"
        held, subplans, relations = (
            context.memory.held,
            len(context.subplans),
            context.relations_read,
        )
        with _commands_of_its_own(context) if volatile else nullcontext():
            for statement in self.statements:
                rows = self._run_one(statement, scope, volatile)
        del context.subplans[subplans:]
        context.relations_read = relations
        if not context.writes:
            context.memory.held = held
        if self.returns_nothing:
            return None
        if isinstance(self.result, Type):
            return rows[0][0] if rows else None
        return rows if self.node.many_rows else rows[:1] or None

    def _run_one(self, statement: tree.Plannable, scope: Scope, volatile: bool) -> list[Row]:
        context, session, rows = scope.context, scope.context.session, []
        snapshot: AbstractContextManager[None] = nullcontext()
        if volatile and session.snapshot and not session.repeatable_read:
            snapshot = context.latest_snapshot()
        with context.one_pass(), snapshot:
            query = modify.plan(statement, scope)
            if query.verb != "SELECT" and not volatile:
                raise PgError("0A000", f"{query.verb} is not allowed in a non-volatile function")
            is_last = statement is self.statements[-1] and not self.returns_nothing
            read = reader(self._columns(query) if is_last else query.columns, context)
            for row in query.step.rows():
                rows.append(read(_unless_waiting(row)))
                context.memory.hold(rows[-1])
                if is_last and not self.node.many_rows and query.verb == "SELECT":
                    break
        if volatile:
            context.command_used |= query.verb != "SELECT" or query.locks_rows
            for wait in foreign_keys.enforce(context):
                _unless_waiting(wait)
            context.next_command()
        return rows


def _table_called(kind: tree.TypeName, context: Context) -> Table | None:
    found = None if kind.name in types.BY_NAME else context.find(kind.name)
    return found if isinstance(found, Table) else None


def _unless_waiting(row: Row | None) -> Row:
    if row is None:
        raise NotModelled("waiting for a row lock inside a function")
    return row


@contextmanager
def _commands_of_its_own(context: Context) -> Iterator[None]:
    """A volatile function sees what its caller has written so far. The caller does not see its."""
    session = context.session
    outer, used, pending = session.command_id, context.command_used, context.to_enforce
    context.next_command()
    context.to_enforce = deque()
    try:
        yield
    finally:
        context.commands_within = session.command_id - outer - used
        session.command_id, context.command_used, context.to_enforce = outer, used, pending


def _statements(body: str | tree.Query) -> list[tree.Plannable]:
    statements = []
    for node in [parse(each.text) for each in split(body)] if isinstance(body, str) else [body]:
        if not isinstance(node, tree.Plannable):
            raise NotModelled("a function with any statement but SELECT, INSERT, UPDATE and DELETE")
        statements.append(node)
    return statements
