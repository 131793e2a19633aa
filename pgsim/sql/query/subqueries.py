"""A query inside an expression: for its one value, as an array, or after EXISTS, IN, ANY or ALL.

One that reads nothing of the query around it runs once, when it is first needed. Any other is
*correlated*, and runs again for each row.
"""

from collections.abc import Callable, Sequence
from typing import Any

from pgsim.engine.errors import NotModelled, PgError
from pgsim.engine.format.columns import BOOL, Row, Type
from pgsim.engine.locks.waits import MustWait, Waits
from pgsim.sql import drafts
from pgsim.sql.query.names import Names
from pgsim.sql.query.plan import Query, Step, limit, reader, run_to_end
from pgsim.sql.values import types
from pgsim.sql.values.casts import settled
from pgsim.sql.values.expression import STABLE, VOLATILE, Expression, Reads


class Subquery:
    def __init__(self, query: Query, reads: Reads, text: str, scope: Names) -> None:
        self.query, self.text, self.scope = query, text, scope
        self.correlated = bool(reads - {VOLATILE})
        self.reads = reads if self.correlated else frozenset([STABLE])
        self.columns = [settled(column) for column in query.columns]
        plans = scope.context.subplans
        plans.append((f"{'Sub' if self.correlated else 'Init'}Plan {len(plans) + 1}", query.step))

    def only_column(self) -> Expression:
        if len(self.columns) != 1:
            raise PgError("42601", "subquery must return only one column")
        return self.columns[0]

    def value(self) -> Expression:
        column = self.only_column()

        def the_one(rows: list[Row]) -> Any:
            if len(rows) > 1:
                message = "more than one row returned by a subquery used as an expression"
                raise PgError("21000", message)
            return rows[0][0] if rows else None

        return self.giving(column.type, the_one, [column], most=2)

    def exists(self) -> Expression:
        return self.giving(BOOL, bool, [], most=1)

    def array(self) -> Expression:
        column = self.only_column()
        kind = types.array_of(column.type)
        return self.giving(kind, lambda rows: tuple(value for (value,) in rows), [column])

    def giving(
        self,
        kind: Type,
        summary: Callable[[list[Row]], Any],
        columns: Sequence[Expression],
        most: int | None = None,
    ) -> Expression:
        """What `summary` makes of those columns of its rows."""
        step = self.query.step
        if most:
            step = limit(step, lambda: (0, most))
        read = reader(columns, step.context)
        if self.correlated:
            return Expression(kind, self._each_time(step, read, summary), self.text, self.reads)
        found: list[Any] = []

        def find() -> Waits[None]:
            rows = yield from run_to_end(step, read, [column.type for column in columns])
            found.append(summary(rows))

        finding = find()

        def start_again() -> None:
            nonlocal finding
            found.clear()
            finding = find()

        drafts.before_each_run(start_again)

        def evaluate(_: Row) -> Any:
            for _wait in () if found else finding:
                raise MustWait
            return found[0]

        return Expression(kind, evaluate, self.text, self.reads)

    def _each_time(
        self, step: Step, read: Callable[[Row], Row], summary: Callable[[list[Row]], Any]
    ) -> Callable[[Row], Any]:
        context, scope = step.context, self.scope

        def evaluate(row: Row) -> Any:
            scope.current, rows = row, []
            held, effort = context.memory.held, step.effort()
            with context.one_pass():
                for found in step.rows():
                    if found is None:
                        raise NotModelled("waiting for a row lock in a correlated subquery")
                    rows.append(read(found))
                    context.memory.hold(rows[-1])
            context.memory.held = held
            context.count_pairs(step.effort() - effort)
            return summary(rows)

        return evaluate
