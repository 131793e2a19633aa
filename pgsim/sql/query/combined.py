"""Queries that are made of others: UNION, INTERSECT and EXCEPT, and WITH."""

from collections import Counter
from collections.abc import Callable, Iterable, Iterator
from functools import partial
from itertools import chain, count
from operator import itemgetter

from pgsim.engine.errors import NotModelled, PgError
from pgsim.engine.format.columns import Row
from pgsim.engine.mvcc.session import Closable, Session
from pgsim.sql import drafts
from pgsim.sql.limits import check_rows
from pgsim.sql.query.expressions import Scope
from pgsim.sql.query.names import declared_as
from pgsim.sql.query.plan import Query, Rows, Step, reader
from pgsim.sql.query.steps import DICT_ENTRY, distinct, project
from pgsim.sql.syntax import tree
from pgsim.sql.syntax.tokens import quote
from pgsim.sql.values.casts import cast, settled, unify
from pgsim.sql.values.conditions import comparable
from pgsim.sql.values.expression import VOLATILE, Expression
from pgsim.sql.values.types import Declared

Planner = Callable[[tree.Plannable, Scope], Query]


def plan_set_operation(node: tree.SetOperation, outer: Scope) -> Query:
    context, word = outer.context, node.word.upper()
    left, right = outer.planner(node.left, outer), outer.planner(node.right, outer)
    if left.locks_rows or right.locks_rows:
        raise PgError("0A000", "FOR UPDATE is not allowed with UNION/INTERSECT/EXCEPT")
    pairs = _paired(left, right, word)
    sides = [
        project(each.step, [pair[n] for pair in pairs]) for n, each in enumerate((left, right))
    ]
    columns = [_at(place, *pair) for place, pair in enumerate(pairs)]
    key_of = reader([comparable(column) for column in columns], context)

    def filtered() -> Rows:
        others: Counter[Row] = Counter()
        for row in sides[1].rows():
            if row is None:
                yield None
                continue
            context.memory.hold(row, DICT_ENTRY)
            others[key_of(row)] += 1
        for row in sides[0].rows():
            if row is not None and others[key := key_of(row)]:
                others[key] -= node.keeps_duplicates
                yield from [row] * (word == "INTERSECT")
            elif row is None or word == "EXCEPT":
                yield row
        context.order_is_arbitrary = True

    if word == "UNION":
        step = Step(context, "Append", lambda: chain(sides[0].rows(), sides[1].rows()), sides)
    else:
        step = Step(context, f"HashSetOp {word.title()}", filtered, sides)
    if not node.keeps_duplicates:
        step = distinct(step, columns)
    return Query(lambda: step, left.names, columns)


def _paired(left: Query, right: Query, word: str) -> list[list[Expression]]:
    if len(left.columns) != len(right.columns):
        raise PgError("42601", f"each {word} query must have the same number of columns")
    pairs = zip(left.columns, right.columns, strict=True)
    return [[settled(each) for each in unify(pair, word)] for pair in pairs]


def _at(place: int, one: Expression, other: Expression) -> Expression:
    limit, scale = (one.limit, one.scale) if declared_as(one) == declared_as(other) else (None, 0)
    return Expression(one.type, itemgetter(place), one.text, limit=limit, scale=scale)


class CommonTable:
    """A query of a WITH. Its rows are made as they are asked for, and kept for other readers.

    One that is named only once is `inline`: it is planned as if it stood there.
    """

    scan = "CTE"

    def __init__(self, node: tree.CommonTable, query: Query, varies: bool) -> None:
        self.query, self.varies, self.inline = query, varies, False
        if len(node.columns) > len(query.names):
            counts = (
                f"{len(query.names)} columns available but {len(node.columns)} columns specified"
            )
            raise PgError("42P10", f'WITH query "{node.name}" has {counts}')
        query.names = [*node.columns, *query.names[len(node.columns) :]]
        self.values = [settled(column) for column in query.columns]
        self.kept: list[Row] = []
        self.source: Rows | None = None
        self.scans: list[Closable] = []

    @property
    def columns(self) -> list[tuple[str, Declared]]:
        if not self.query.returns_rows:
            raise PgError("0A000", "a WITH query that is read must have a RETURNING clause")
        return list(zip(self.query.names, map(declared_as, self.values), strict=True))

    def rows(self) -> Rows:
        for position in count():
            while position == len(self.kept):
                if not (more := self._pull()):
                    return
                yield from [None] * (more[0] is None)
            yield self.kept[position]

    def _pull(self) -> list[Row | None]:
        """Its scans must outlast the subquery that happens to start them."""
        step = self.query.step
        session = step.context.session
        self.source = self.source or step.each(reader(self.values, step.context))
        session.scans, others = self.scans, session.scans
        try:
            for row in self.source:
                if row is not None:
                    step.context.memory.hold(row)
                    self.kept.append(row)
                return [row]
            return []
        finally:
            session.scans = others

    def open_in(self, session: Session) -> None:
        self.scans = []  # a run that failed may have left some
        session.scans.append(self)

    def close(self) -> None:
        while self.scans:
            self.scans.pop().close()
        self.kept, self.source = [], None


class _WorkTable(CommonTable):
    """What a recursive query reads under its own name: the rows of the round before."""

    scan = "WorkTable"

    def rows(self) -> Rows:
        return iter(self.kept)


def plan_with(node: tree.With, outer: Scope, plan: Planner) -> Query:
    scope, context = outer.inner(outer), outer.context
    for number, each in enumerate(node.tables):
        if each.name in scope.common_tables:
            raise PgError("42712", f'WITH query name "{each.name}" specified more than once')
        later = [other.name for other in node.tables[number + 1 :]]
        if node.recursive and any(_times_named(name, each.statement) for name in later):
            raise NotModelled("a WITH query that reads a later one")
        recursive = node.recursive and bool(_times_named(each.name, each.statement))
        how = _plan_recursive if recursive else lambda table, scope: plan(table.statement, scope)
        query, reads = scope.nested(lambda: how(each, scope))  # noqa: B023
        common = CommonTable(each, query, bool(reads - {VOLATILE}))
        readers = _times_named(each.name, [node.tables[number + 1 :], node.body])
        plain = query.verb == "SELECT" and not (recursive or query.locks_rows or VOLATILE in reads)
        common.inline = plain and readers == 1 and not each.materialized
        if not common.inline and (readers or query.verb != "SELECT"):
            context.subplans.append((f"CTE {quote(each.name)}", query.step))
            context.session.scans.append(common)
            drafts.before_each_run(partial(common.open_in, context.session))
        scope.common_tables[each.name] = common
    tables: list[CommonTable] = list(scope.common_tables.values())
    writers = [each for each in tables if each.query.verb != "SELECT"]
    body = plan(node.body, scope)
    inner = body.build

    def build() -> Step:
        step = inner()

        def produce() -> Rows:
            for each in tables:
                each.close()
            yield from step.rows()
            for each in reversed(writers):  # whether or not anything has read them
                yield from (None for row in each.rows() if row is None)

        return Step(context, "", produce, [step])

    body.build = build
    return body


def _times_named(name: str, node: object) -> int:
    return sum(
        isinstance(part, tree.Source) and part.origin == name for part in tree.parts_of(node)
    )


def _plan_recursive(node: tree.CommonTable, outer: Scope) -> Query:
    union, context, name = node.statement, outer.context, node.name
    if not isinstance(union, tree.SetOperation) or union.word != "union":
        form = "does not have the form non-recursive-term UNION [ALL] recursive-term"
        raise PgError("42P19", f'recursive query "{name}" {form}')
    if _times_named(name, union.left) or _times_named(name, union.right) > 1:
        where = "only once, and in its recursive term"
        raise PgError("42P19", f'recursive reference to query "{name}" must appear {where}')
    first, scope = outer.planner(union.left, outer), outer.inner(outer)
    work = scope.common_tables[name] = _WorkTable(node, first, varies=True)
    again = outer.planner(union.right, scope)
    first.columns = work.values
    for number, (start, _) in enumerate(_paired(first, again, "UNION")):
        if start.type is not work.values[number].type:
            kinds = (
                f"{work.values[number].type.name} in non-recursive term but type {start.type.name}"
            )
            raise PgError(
                "42804", f'recursive query "{name}" column {number + 1} has type {kinds} overall'
            )
    starting = project(first.step, work.values)
    going_on = project(
        again.step, [cast(a, b.type) for a, b in zip(again.columns, work.values, strict=True)]
    )
    columns = [_at(place, value, value) for place, value in enumerate(work.values)]
    key_of = reader([comparable(column) for column in columns], context)

    def produce() -> Rows:
        seen: set[Row] = set()
        rows: Iterable[Row | None] = starting.rows()
        made = 0
        while True:
            fresh = []
            for row in rows:
                if row is not None and not union.keeps_duplicates:
                    if (key := key_of(row)) in seen:
                        continue
                    seen.add(key)
                if row is not None:
                    check_rows(made := made + 1)
                    fresh.append(row)
                yield row
            if not fresh:
                return
            work.kept, rows = fresh, _one_round(going_on)

    step = Step(context, "Recursive Union", produce, [starting, going_on])
    return Query(lambda: step, first.names, columns)


def _one_round(step: Step) -> Iterator[Row | None]:
    effort = step.effort()
    with step.context.one_pass():
        yield from step.rows()
    step.context.count_pairs(step.effort() - effort)
