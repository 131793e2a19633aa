"""The items of FROM. Each has a run of places in the row, and can be planned with some tests."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable, Sequence
from dataclasses import replace

from pgsim.engine.format.columns import Row
from pgsim.sql.context import Context
from pgsim.sql.query.access import plan_scan
from pgsim.sql.query.index_paths import Frame, Wanted
from pgsim.sql.query.names import Names, OpenTable
from pgsim.sql.query.plan import Query, Rows, Step, reader
from pgsim.sql.values.casts import settled
from pgsim.sql.values.conditions import all_of
from pgsim.sql.values.expression import OUTER, STEADY, VOLATILE, Expression, Reads


class Relation(ABC):
    def __init__(self, scope: Names, start: int, reads: Reads = frozenset()) -> None:
        """It has the places from `start` to the end of the scope, as that is now."""
        self.scope, self.context = scope, scope.context
        self.start, self.end = start, scope.width
        self.places = frozenset(range(start, scope.width))
        self.needs = frozenset(place for place in reads if place >= 0) - self.places  # if lateral
        self.varies = OUTER in reads  # from one run of its query to the next
        self.size: int | None = None  # if that is known before it runs

    @abstractmethod
    def plan(self, tests: Sequence[Expression], frame: Frame) -> Step:
        """Its rows that pass, each with what the frame's row has in the other places."""


class TableRelation(Relation):
    def __init__(self, scope: Names, opened: OpenTable) -> None:
        super().__init__(scope, opened.start)
        self.opened = opened

    def plan(self, tests: Sequence[Expression], frame: Frame) -> Step:
        return plan_scan(self.opened, Wanted(tests, self.scope.used), frame, self.context)[0]


class Generated(Relation):
    """Rows that come from no page: a function's, a system view's, or those that WITH has kept."""

    def __init__(
        self,
        scope: Names,
        start: int,
        title: str,
        rows: Callable[[Row], Iterable[Row | None]],
        reads: Reads = frozenset(),
    ) -> None:
        super().__init__(scope, start, reads)
        self.title, self.rows = title, rows
        self.outputs = [
            field.value.text for field in scope.fields if field.value.reads <= self.places
        ]
        self.alias = scope.relations[-1] if self.places else ""
        self.when_verbose: list[str] = []

    def plan(self, tests: Sequence[Expression], frame: Frame) -> Step:
        def produce() -> Iterable[Row | None]:
            before, after = frame.row[: self.start], frame.row[self.end :]
            rows = self.rows(frame.row)
            if not (before or after):
                return rows
            return (None if row is None else (*before, *row, *after) for row in rows)

        step = Step(self.context, self.title, produce, condition=all_of(tests))
        step.outputs, step.alias, step.when_verbose = self.outputs, self.alias, self.when_verbose
        return step


class Derived(Generated):
    """A subquery or a view. A test that one of its indexes could answer is moved inside."""

    def __init__(self, scope: Names, start: int, label: str, query: Query, reads: Reads) -> None:
        super().__init__(scope, start, f"Subquery Scan on {label}", self._rows, reads)
        self.query = query
        self.read = reader([settled(column) for column in query.columns], scope.context)

    def _rows(self, outer: Row) -> Rows:
        if self.needs:
            self.scope.current = outer
        return self.query.step.each(self.read)

    def plan(self, tests: Sequence[Expression], frame: Frame) -> Step:
        step = super().plan([test for test in tests if not self._move_inside(test)], frame)
        step.below, step.selective = [self.query.step], self.query.step.selective
        if not step.condition:  # PostgreSQL shows no step that has nothing to do
            step.title = ""
        return step

    def _move_inside(self, test: Expression) -> bool:
        if not (self.query.origins and test.restrictions and len(test.reads - STEADY) == 1):
            return False
        subject = test.restrictions[0].subject
        if subject.column is None or subject.column not in self.places:
            return False
        origin, padding = self.query.origins[subject.column - self.start], (None,) * subject.column
        if VOLATILE in origin.reads or origin.bound:
            return False
        inner = replace(origin, type=subject.type)
        self.query.tests.append(
            Expression(
                test.type,
                lambda row: test.evaluate((*padding, origin.evaluate(row))),
                test.text.replace(subject.text, origin.text),
                origin.reads | (test.reads & STEADY),
                restrictions=tuple(
                    each._replace(
                        subject=inner, looser=each.looser.replace(subject.text, origin.text)
                    )
                    for each in test.restrictions
                    if each.reads <= STEADY
                ),
            )
        )
        return True


def one_empty_row(scope: Names) -> Relation:
    """For a query with no FROM."""
    return Generated(scope, scope.width, "Result", lambda _: [()])


def nothing(context: Context) -> Step:
    return Step(context, "Result", list, details=["One-Time Filter: false"])
