"""SELECT: read the sources, filter, group, work out the columns, sort, and cut short.

Left out: window functions, and grouping sets.
"""

from collections.abc import Callable, Iterator, Sequence
from operator import itemgetter

from pgsim.engine.errors import NotModelled, PgError
from pgsim.engine.format.columns import INT4, INT8, Row
from pgsim.sql import drafts
from pgsim.sql.context import Context
from pgsim.sql.query import combined, locking, steps
from pgsim.sql.query.access import ScanPlanner, plan_scan
from pgsim.sql.query.expressions import Scope
from pgsim.sql.query.index_paths import Frame, Wanted
from pgsim.sql.query.joins import InnerJoin, OuterJoin, semi_join
from pgsim.sql.query.plan import Query, Rows, SortKey, Step, limit, reader
from pgsim.sql.query.relations import Relation, TableRelation, nothing
from pgsim.sql.query.sources import Sources
from pgsim.sql.syntax import tree
from pgsim.sql.syntax.queries import COMBINED
from pgsim.sql.syntax.tree import Node, Target
from pgsim.sql.values.casts import Need, can_cast, cast, unify
from pgsim.sql.values.conditions import is_null
from pgsim.sql.values.expression import ANYTHING, VOLATILE, Expression, conjuncts_of
from pgsim.sql.values.leaves import heading, literal

MOST_OUTPUTS = 1664


def new_scope(context: Context) -> Scope:
    """That of a whole statement."""
    return Scope(context, None, plan_query)


def plan_query(node: tree.Plannable, outer: Scope) -> Query:
    match node:
        case tree.Select():
            return _Select(node, outer).query
        case tree.Values():
            return _plan_values(node, outer)
        case tree.SetOperation():
            return combined.plan_set_operation(node, outer)
        case tree.With():
            return combined.plan_with(node, outer, plan_query)
    raise PgError("0A000", "a data-modifying statement in WITH must be at the top level")


class _Select:
    """Names and types are settled at once. The steps wait, as a query around it may add a test."""

    def __init__(self, node: tree.Select, outer: Scope) -> None:
        self.node, self.context = node, outer.context
        self.scope = scope = outer.inner(outer)
        self.source = Sources(scope, node.locking).read(node.sources)
        used = set(scope.used)
        self.tests = tests_of(node.where, scope)
        if isinstance(self.source, TableRelation):  # a partial index may make a test needless
            scope.used = used

        self.keys = [self._group_key(key) for key in node.group]
        scope.group_keys = {key.text for key in self.keys} | self._fixed_by_a_key()
        names, self.outputs = select_list(node.targets, scope)
        self.having = node.having and scope.condition("HAVING", node.having, "")
        self.order: list[SortKey] = []
        for key in node.order:
            self.order.append(self._sort_key(key, names))
        on = (tree.Ordering(value, False, False) for value in node.distinct_on)
        self.distinct_on = [self._sort_key(key, names, "DISTINCT ON").value for key in on]
        self.grouped = bool(self.keys or self.having or scope.aggregates)
        if self.grouped:
            steps.check_grouping(scope)
        self.offset, self.limit = (
            _count(node.offset, "OFFSET", outer),
            _count(node.limit, "LIMIT", outer),
        )
        self.locks = locking.asked_for(node, scope)

        # After the scans a row is the columns of the result, and then any others to sort by.
        self.values = list(self.outputs)
        for value in (*(key.value for key in self.order), *self.distinct_on):
            self.values += [value] * all(value is not each for each in self.values)
        if node.distinct and not names:
            raise PgError("42601", "SELECT DISTINCT must have at least one column")
        self._check_distinct()
        self.read = [
            Expression(
                value.type,
                itemgetter(n),
                value.text,
                ANYTHING,
                None,
                value.limit,
                value.scale,
                value.stored,
            )
            for n, value in enumerate(self.values)
        ]
        columns = [a if a.bound else b for a, b in zip(self.outputs, self.read, strict=False)]
        self.query = Query(self._build, names, columns, locks_rows=bool(self.locks))
        if not (self.grouped or node.limit or node.offset or scope.series or self.distinct_on):
            self.query.origins, self.query.tests = self.outputs, self.tests

    def _build(self) -> Step:
        node, scope = self.node, self.scope
        if not (step := self._extremes_from_indexes()):
            step, ordered = self._scan()
            if self.grouped:
                step = steps.group(step, self.keys, self.having, scope)
        else:
            ordered = False
        step = steps.expand_series(step, scope)
        step = steps.project(step, [*self.values, locking.WHOLE_ROW] if self.locks else self.values)
        if node.distinct:
            step = steps.distinct(step, self.read)
        if self.order and not ordered:
            by = [key._replace(value=self._as_read(key.value)) for key in self.order]
            step = steps.sort(step, by, [value.type for value in self.values])
        if self.distinct_on:
            step = steps.distinct(
                step, [*map(self._as_read, self.distinct_on)], in_order=bool(self.order)
            )
        if self.locks:
            read = reader(self.values, self.context)
            step = locking.lock_rows(step, self.locks, all_tests(self.source, self.tests), read)
        if node.offset or node.limit:
            step = limit(step, lambda: (self.offset() or 0, self.limit()))
        return step

    def _as_read(self, value: Expression) -> Expression:
        return next(
            read for each, read in zip(self.values, self.read, strict=True) if each is value
        )

    def _scan(self) -> tuple[Step, bool]:
        """And whether its rows are in order already."""
        source, frame = self.source, Frame((None,) * self.scope.width)
        tests = [test for test in self.tests if not test.constant]
        if self.query.only_existence and (step := semi_join(source, self.tests, frame)):
            return step, False
        if not isinstance(source, TableRelation) or is_hopeless(self.tests):
            return plan_source(source, self.tests), False
        order = [] if self.grouped or self.scope.series else self.order
        limited = self.node.limit not in (None, tree.NULL)
        return plan_scan(
            source.opened, Wanted(tests, self.scope.used, order, limited), frame, self.context
        )

    def _extremes_from_indexes(self) -> Step | None:
        """min(x) is the first row of `WHERE x IS NOT NULL ORDER BY x`, and max(x) the last."""
        source, context, aggregates = self.source, self.context, self.scope.aggregates
        if self.keys or not aggregates or not isinstance(source, TableRelation):
            return None
        plans = []
        for each in aggregates:
            value, backward = each.argument, each.name == "max"
            if each.name not in ("min", "max") or each.condition or VOLATILE in value.reads:
                return None
            tests = [is_null(value, negated=True), *self.tests]
            wanted = Wanted(tests, value.reads, [SortKey(value, backward, backward)], True)
            planner = ScanPlanner(source.opened, wanted, Frame((None,) * self.scope.width), context)
            if not (choice := planner.choose_for_first_row()):
                return None
            plans.append((planner, choice))
        firsts = [limit(planner.build(choice), lambda: (0, 1)) for planner, choice in plans]

        def produce() -> Rows:
            found = []
            for first, each in zip(firsts, aggregates, strict=True):
                found += [each.argument.evaluate(row) for row in first.rows() if row] or [None]
            yield (*[None] * self.scope.width, *found)

        return Step(context, "Result", produce, firsts, condition=self.having)

    def _fixed_by_a_key(self) -> set[str]:
        """A group that has one value of a primary key has one value of each other column too."""
        grouped = {key.column for key in self.keys}
        return {
            value.text
            for table, _, start, values, _ in self.scope.tables
            if table.primary_key and {start + n for n in table.primary_key.columns} <= grouped
            for value in values
        }

    def _group_key(self, node: Node) -> Expression:
        targets, scope, name = self.node.targets, self.scope, _bare_name(node)
        if (position := _position(node, len(targets), "GROUP BY")) is not None:
            if any(_is_many(target.value) for target in targets[: position + 1]):
                raise NotModelled("GROUP BY a position in *")
            node = targets[position].value
        elif name and all(field.name != name for field in scope.fields):
            node = next((target.value for target in targets if heading(target) == name), node)
        return scope.in_clause("GROUP BY", node)

    def _sort_key(self, node: tree.Ordering, names: list[str], clause: str = "ORDER BY") -> SortKey:
        name, outputs = _bare_name(node.value), self.outputs
        named = [output for output, each in zip(outputs, names, strict=True) if each == name]
        if len({output.text for output in named}) > 1:
            raise PgError("42702", f'{clause} "{name}" is ambiguous')
        if (position := _position(node.value, len(outputs), clause)) is not None:
            value = outputs[position]
        else:
            value = named[0] if named else self.scope.compile(node.value)
            earlier = [*outputs, *(key.value for key in self.order)]
            value = next((each for each in earlier if each.text == value.text), value)
            if COMBINED in self.scope.relations and not named:
                raise PgError("0A000", "invalid UNION/INTERSECT/EXCEPT ORDER BY clause")
        return self.scope.sort_key(value, node)

    def _check_distinct(self) -> None:
        if self.node.distinct and len(self.values) > len(self.outputs):
            message = "for SELECT DISTINCT, ORDER BY expressions must appear in select list"
            raise PgError("42P10", message)
        wanted = {value.text for value in self.distinct_on}
        leading = list(dict.fromkeys(key.value.text for key in self.order))[: len(wanted)]
        if not wanted.issuperset(leading):
            message = "SELECT DISTINCT ON expressions must match initial ORDER BY expressions"
            raise PgError("42P10", message)


def tests_of(where: Node | None, scope: Scope) -> list[Expression]:
    return conjuncts_of(where and scope.condition("WHERE", where))


def is_hopeless(tests: Sequence[Expression]) -> bool:
    return any(test.constant and not test.evaluate(()) for test in tests)


def plan_source(source: Relation, tests: Sequence[Expression]) -> Step:
    context = source.context
    if is_hopeless(tests):
        return nothing(context)
    context.order_is_arbitrary |= isinstance(source, InnerJoin | OuterJoin) and not _only_lateral(
        source
    )
    return source.plan(
        [test for test in tests if not test.constant], Frame((None,) * source.scope.width)
    )


def _only_lateral(source: Relation) -> bool:
    return isinstance(source, InnerJoin) and all(member.needs for member in source.members[1:])


def all_tests(source: Relation, tests: Sequence[Expression]) -> list[Expression]:
    """What a row must pass again, if it has changed while the statement waited for it."""
    return [*tests, *(source.on if isinstance(source, InnerJoin) else [])]


def select_list(targets: Sequence[Target], scope: Scope) -> tuple[list[str], list[Expression]]:
    columns: list[tuple[str, Expression]] = []
    for target in targets:
        match target.value:
            case tree.Star(relation):
                columns += scope.star(relation)
            case tree.FieldOf(record, None):
                columns += scope.fields_of(record)
            case value:
                columns.append((heading(target), scope.compile(value)))
        if len(columns) > MOST_OUTPUTS:
            raise PgError("54011", f"target lists can have at most {MOST_OUTPUTS} entries")
    return [name for name, _ in columns], [value for _, value in columns]


def _is_many(node: Node) -> bool:
    return isinstance(node, tree.Star) or (isinstance(node, tree.FieldOf) and node.name is None)


def rows_of(node: tree.Values) -> Sequence[Sequence[Node]]:
    if len({len(row) for row in node.rows}) > 1:
        raise PgError("42601", "VALUES lists must all be the same length")
    return node.rows


def _plan_values(node: tree.Values, outer: Scope) -> Query:
    scope = outer.inner(outer)
    rows = [[scope.in_clause("VALUES lists", part) for part in row] for row in rows_of(node)]
    columns = [unify(column, "VALUES") for column in zip(*rows, strict=True)]

    def produce() -> Iterator[Row]:
        return (tuple(value.evaluate(()) for value in row) for row in zip(*columns, strict=True))

    names = [f"column{number + 1}" for number in range(len(columns))]
    read = [Expression(column[0].type, itemgetter(n), names[n]) for n, column in enumerate(columns)]
    step = Step(outer.context, 'Values Scan on "*VALUES*"', produce, outputs=names, selective=True)
    return Query(lambda: step, names, read)


def _position(node: Node, count: int, clause: str) -> int | None:
    if isinstance(node, tree.Column) and node.name.startswith("$"):
        drafts.not_reusable()
    if not isinstance(node, tree.Constant):
        return None
    if node.kind != "number" or literal(node).type is not INT4:
        raise PgError("42601", f"non-integer constant in {clause}")
    if not 1 <= int(node.text) <= count:
        raise PgError("42P10", f"{clause} position {node.text} is not in select list")
    return int(node.text) - 1


def _bare_name(node: Node) -> str | None:
    return node.name if isinstance(node, tree.Column) and not node.relation else None


def _count(node: Node | None, clause: str, outer: Scope) -> Callable[[], int | None]:
    """The number after LIMIT or OFFSET."""
    value = outer.inner(outer).in_clause(clause, node or tree.NULL)
    if not can_cast(value.type, INT8, Need.ASSIGNMENT):
        message = f"argument of {clause} must be type bigint, not type {value.type.name}"
        raise PgError("42804", message)
    get = cast(value, INT8).evaluate

    def evaluate() -> int | None:
        count: int | None = get(())
        if count and count < 0:
            raise PgError(
                "2201W" if clause == "LIMIT" else "2201X", f"{clause} must not be negative"
            )
        return count

    return evaluate
