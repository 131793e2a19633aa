"""From a syntax tree to an Expression. Types are checked and constants worked out here, before
any page is read.
"""

from collections.abc import Callable, Sequence
from dataclasses import replace
from operator import itemgetter
from sys import getsizeof
from typing import Any, NamedTuple

from pgsim.engine.errors import NotModelled, PgError
from pgsim.engine.format.columns import BOOL, INT4, TEXT, VARCHAR, Row, Type
from pgsim.engine.table import Table
from pgsim.sql.context import Context
from pgsim.sql.limits import LONGEST_STRING, PastLimit
from pgsim.sql.query import functions
from pgsim.sql.query.library import catalog, sizes
from pgsim.sql.query.names import Field, Names
from pgsim.sql.query.plan import Query, SortKey
from pgsim.sql.query.subqueries import Subquery
from pgsim.sql.syntax import tree
from pgsim.sql.syntax.tree import Node
from pgsim.sql.values import aggregates, composites, conditions, operators, types
from pgsim.sql.values.casts import as_condition, cast, cast_to_declared, label, settled, unify
from pgsim.sql.values.expression import OUTER, VOLATILE, Expression, apply, constant, reads_of
from pgsim.sql.values.leaves import literal
from pgsim.sql.values.types import UNKNOWN

Planner = Callable[[tree.Plannable, "Scope"], Query]


def _no_subqueries(_: tree.Plannable, scope: "Scope") -> Query:
    raise PgError("0A000", f"cannot use subquery in {scope.clause.removesuffix('s')}")


class Scope(Names):
    def __init__(
        self, context: Context, outer: "Scope | None" = None, planner: Planner = _no_subqueries
    ) -> None:
        super().__init__(context, outer)
        self.planner = planner
        self.clause = ""  # set where aggregates are not allowed
        self.aggregates: list[aggregates.Aggregate] = []  # their results go after the row
        self.series: list[Expression] = []  # or else generate_series in the select list does

    def inner(self, outer: "Scope | None") -> "Scope":
        scope = Scope(self.context, outer, self.planner)
        scope.view = self.view
        return scope

    def condition(self, what: str, node: Node, clause: str | None = None) -> Expression:
        clause = what if clause is None else clause
        return as_condition(self.in_clause(clause, node) if clause else self.compile(node), what)

    def sort_key(self, value: Expression, node: tree.Ordering) -> SortKey:
        if value.type in conditions.UNORDERED:
            message = f"could not identify an ordering operator for type {value.type.name}"
            raise PgError("42883", message, hint="Cast it: xmin::text::bigint.")
        return SortKey(value, node.descending, node.nulls_first)

    def in_clause(self, clause: str, node: Node) -> Expression:
        """Compile an expression that is about one row, and so can have no aggregate in it."""
        before, self.clause, read = self.clause, clause, len(self.ungrouped)
        value = self.compile(node)
        self.clause = before
        del self.ungrouped[read:]
        return value

    def compile(self, node: Node) -> Expression:
        read = len(self.ungrouped)
        value = self._compile(node)
        if not value.reads and value.type in types.LONG:
            self.context.memory.take(getsizeof(value.evaluate(())))
        if len(value.text) > LONGEST_STRING:  # BETWEEN and others repeat their first operand
            raise PastLimit("pgsim cannot write out so long an expression")
        if value.text in self.group_keys:
            del self.ungrouped[read:]
        return value

    def _compile(self, node: Node) -> Expression:
        match node:
            case tree.Constant():
                return literal(node)
            case tree.Column(name, relation):
                return self._column(name, relation)
            case tree.Star(relation):
                return composites.record(self.whole_row(relation or ""))
            case tree.Operator(symbol, [operand]):
                return operators.unary(symbol, self.compile(operand))
            case tree.Operator(symbol, [tree.Form("row") as left, tree.Form("row") as right]):
                return composites.compare_rows(symbol, self._values(left), self._values(right))
            case tree.Operator(_, [tree.Form("row"), tree.Subquery(use="value")]):
                raise NotModelled(
                    "comparing a row with a subquery", hint="IN can take the place of =."
                )
            case tree.Operator(symbol, operands):
                return conditions.binary(symbol, *map(self.compile, operands))
            case tree.Logic("NOT", [operand]):
                return conditions.negation(as_condition(self.compile(operand), "NOT"))
            case tree.Logic(word, operands):
                tests = [as_condition(self.compile(operand), word) for operand in operands]
                return conditions.connect(word, tests)
            case tree.Is():
                return self._is(node)
            case tree.In():
                return self._in(node)
            case tree.Quantified():
                return self._quantified(node)
            case tree.Between(value, bounds, symmetric):
                inside, low, high = map(self.compile, [value, *bounds])
                ways = [(low, high), (high, low)] if symmetric else [(low, high)]
                return conditions.connect("OR", [conditions.between(inside, *way) for way in ways])
            case tree.Cast():
                return self._cast(node)
            case tree.Case():
                return self._case(node)
            case tree.Call():
                return self._call(node)
            case tree.Form():
                return self._form(node)
            case tree.Subscript(value, place):
                return composites.element(self.compile(value), self.compile(place))
            case tree.Slice(value, first, last):
                ends = (self.compile(end) if end else None for end in (first, last))
                return composites.part(self.compile(value), *ends)
            case tree.FieldOf(value, name):
                return self._field(value, name)
            case tree.Subquery(use=use):
                subquery = self._subquery(node)
                return {
                    "value": subquery.value,
                    "exists": subquery.exists,
                    "array": subquery.array,
                }[use]()

    def _column(self, name: str, relation: str | None) -> Expression:
        if found := self.find(name, relation):
            return found
        if relation is None and self.is_relation(name):
            return composites.record(self.whole_row(name))
        raise self.no_column(name, relation)

    def _values(self, row: tree.Form) -> list[Expression]:
        values: list[Expression] = []
        for each in row.arguments:
            many = isinstance(each, tree.Star) and self.star(each.relation)
            values += [value for _, value in many] if many else [self.compile(each)]
        return values

    def fields_of(self, node: Node) -> list[tuple[str, Expression]]:
        return composites.fields(self.compile(node))

    def _field(self, node: Node, name: str | None) -> Expression:
        if name is None:
            raise PgError("0A000", 'row expansion via "*" is not supported here')
        if found := dict(self.fields_of(node)).get(name):
            return found
        raise PgError("42703", f'could not identify column "{name}" in record data type')

    def _subquery(self, node: tree.Subquery) -> Subquery:
        query, reads = self.nested(lambda: self.planner(node.query, self))
        query.only_existence = node.use == "exists"
        return Subquery(
            query,
            reads,
            "EXISTS " * query.only_existence + "ARRAY" * (node.use == "array") + node.text,
            self,
        )

    def _in(self, node: tree.In) -> Expression:
        if isinstance(node.value, tree.Form) and node.value.name == "row":
            each = (tree.Operator("=", [node.value, choice]) for choice in node.choices)
            return conditions.connect("OR", [*map(self.compile, each)])
        value, choices = self.compile(node.value), [*map(self.compile, node.choices)]
        if value.type in types.NAMED and len(choices) > 1:
            choices = [
                self._converted(each, value.type) if each.type is UNKNOWN else each
                for each in choices
            ]
        return conditions.is_in(value, choices)

    def _quantified(self, node: tree.Quantified) -> Expression:
        symbol, left, over, every = node
        is_row = isinstance(left, tree.Form) and left.name == "row"
        values = (
            self._values(left) if isinstance(left, tree.Form) and is_row else [self.compile(left)]
        )
        if isinstance(over, tree.Subquery) and over.use == "value":
            subquery = self._subquery(over)
            if (more := len(subquery.columns) - len(values)) != 0:
                raise PgError("42601", f"subquery has too {'many' if more > 0 else 'few'} columns")
            choices = composites.Choices(subquery.columns, subquery.giving)
        elif is_row:
            raise NotModelled("a row with ANY or ALL of an array")
        else:
            choices = composites.choices_in(self.compile(over), values[0])
        return composites.quantified(symbol, values, choices, every)

    def _is(self, node: tree.Is) -> Expression:
        value, what = self.compile(node.value), node.what
        if what != "null":
            value = as_condition(value, "IS")
        if what in ("null", "unknown"):
            return conditions.is_null(value, negated=node.negated)
        truth, text = what == "true", f"({value.text} IS {what.upper()})"
        test = apply(lambda found: found is truth, [value], BOOL, text, strict=False)
        return conditions.negation(test) if node.negated else test

    def _form(self, node: tree.Form, kind: Type | None = None) -> Expression:
        if node.name == "default":
            raise PgError("42601", "DEFAULT is not allowed in this context")
        if node.name == "row":
            return composites.record(
                [(f"f{n}", v) for n, v in enumerate(self._values(node), start=1)]
            )
        arguments = [*map(self.compile, node.arguments)]
        if node.name == "array":
            return composites.array(arguments, kind)
        if node.name == "collate":
            if arguments[0].type not in (*types.STRINGS, UNKNOWN):
                raise PgError(
                    "42804", f"collations are not supported by type {arguments[0].type.name}"
                )
            return arguments[0]
        if node.name == "same":
            return conditions.is_same(*arguments)
        if not arguments:  # CURRENT_DATE and its like
            return self.call("now", [])[0]
        return functions.choice(node.name, arguments)

    def _cast(self, node: tree.Cast) -> Expression:
        to = types.declared(node.type)
        if isinstance(node.value, tree.Form) and isinstance(to.type, types.ArrayType):
            inner = self._form(node.value, to.type.element)
        else:
            inner = self.compile(node.value)
        value = cast_to_declared(
            self._converted(inner, to.type) if to.type is types.REGCLASS else inner,
            to,
            explicit=True,
        )
        if value is inner:
            return value
        size = (
            "" if to.limit is None else f"({to.limit},{to.scale})" if to.scale else f"({to.limit})"
        )
        text = inner.text if inner.bound else f"({inner.text})"
        relabelled = {inner.type, to.type} <= {TEXT, VARCHAR} and not size  # an index will still do
        return replace(
            value,
            text=f"{text}::{label(to.type)}{size}",
            column=inner.column if relabelled else None,
        )

    def _converted(self, value: Expression, kind: Type) -> Expression:
        value = cast(value, kind)
        if kind is not types.REGCLASS:
            return value
        return apply(lambda given: catalog.regclass(self.context, given), [value], kind, value.text)

    def _case(self, node: tree.Case) -> Expression:
        subject = settled(self.compile(node.subject)) if node.subject else None
        tests: list[Expression] = []
        results = []
        for when, then in node.branches:
            test = self.compile(when)
            test = (
                conditions.compare("=", subject, test)
                if subject
                else as_condition(test, "CASE/WHEN")
            )
            results.append(self._branch(then, tests, test))
            tests.append(test)
        otherwise = self._branch(node.otherwise, tests)
        otherwise, *results = unify([otherwise, *results], "CASE")
        branches = list(zip(tests, results, strict=True))

        def evaluate(row: Row) -> Any:
            return next(
                (then for test, then in branches if test.evaluate(row)), otherwise
            ).evaluate(row)

        text = " ".join(f"WHEN {test.text} THEN {then.text}" for test, then in branches)
        text, reads = (
            f"CASE {text} ELSE {otherwise.text} END",
            reads_of([*tests, *results, otherwise]),
        )
        return Expression(otherwise.type, evaluate, text, reads)

    def _branch(
        self, node: Node, earlier: list[Expression], test: Expression | None = None
    ) -> Expression:
        """Constants are worked out early, but 1/0 is no error where it can never be reached."""
        try:
            return self.compile(node)
        except PgError as error:
            shadowed = any(each.constant and each.evaluate(()) for each in earlier)
            never = shadowed or (test and test.constant and not test.evaluate(()))
            if never and error.sqlstate.startswith("22"):
                return constant(None, UNKNOWN, "NULL")
            raise

    def call(self, name: str, arguments: list[Expression]) -> tuple[Expression, functions.Function]:
        value, function = functions.call(name, arguments, self.context)
        if self.view and function.definition:
            self.view.functions_used.add(function.signature(name))
        return value, function

    def _call(self, node: tree.Call) -> Expression:
        name, nodes = node.name, node.arguments
        if name in aggregates.NAMES:
            return self._aggregate(node)
        if name == "pg_column_size" and len(nodes) == 1:
            check_plain(node)
            built = isinstance(nodes[0], tree.Form) and nodes[0].name == "row"
            return sizes.column_size(self.compile(nodes[0]), self.context, built=built)
        arguments = [*map(self.compile, nodes)]
        if special := functions.special_form(name, arguments):
            check_plain(node)
            return special
        value, function = self.call(name, arguments)
        check_plain(node)
        if isinstance(function.result, Type):
            return value
        values, kind = composites.one_value_a_row(value, function.result)
        if function.one_row:
            return apply(lambda found: next(iter(found), None), [values], kind, value.text)
        if self.clause not in ("", "VALUES"):
            raise PgError("0A000", f"set-returning functions are not allowed in {self.clause}")
        if self.series and max(values.reads, default=-1) >= self.width:
            raise NotModelled("one function that returns rows inside another")
        self.series.append(values)
        place = self.width + len(self.series) - 1
        return Expression(kind, itemgetter(place), value.text, frozenset([place, VOLATILE]))

    def _aggregate(self, node: tree.Call) -> Expression:
        name, distinct = node.name, node.distinct
        condition = node.filter and as_condition(self.in_clause("FILTER", node.filter), "FILTER")
        if self.clause:
            raise PgError("42803", f"aggregate functions are not allowed in {self.clause}")
        arguments = [self.in_clause("an aggregate's argument", each) for each in node.arguments]
        if name == "count" and node.star:
            arguments = [constant(1, INT4, "*")]
        if OUTER in (reads := reads_of(arguments)) and max(reads) < 0:
            raise NotModelled("an aggregate of an outer query's columns")
        order = [
            self.sort_key(self.in_clause("an aggregate's argument", key.value), key)
            for key in node.order
        ]
        if distinct and arguments:  # it sorts them
            self.sort_key(arguments[0], tree.Ordering(node, False, False))
        if distinct and any(key.value.text != arguments[0].text for key in order):
            raise PgError(
                "42P10",
                "in an aggregate with DISTINCT, ORDER BY expressions must appear in argument list",
            )
        found = aggregates.aggregate(name, arguments)._replace(
            distinct=distinct, condition=condition, order=order
        )
        self.aggregates.append(found)
        place = self.width + len(self.aggregates) - 1
        text = f"{name}({'DISTINCT ' * distinct}{found.argument.text})"
        text += f" FILTER {condition.text}" if condition else ""
        text += "".join(f" BY {key.value.text}{' DESC' * key.descending}" for key in order)
        return Expression(found.type, itemgetter(place), text, frozenset([place]))


class Stored(NamedTuple):
    """An expression in the catalog. It has the names that the columns had when it was written."""

    node: Node
    table: str
    names: tuple[str, ...]

    @classmethod
    def of(cls, node: Node, table: Table) -> "Stored":
        return cls(node, table.name, tuple("" if c.dropped else c.name for c in table.columns))

    def compile(
        self, columns: Sequence[Expression], context: Context, clause: str = ""
    ) -> Expression:
        scope = Scope(context)
        scope.relations = [self.table]
        scope.fields = [Field(self.table, *pair) for pair in zip(self.names, columns, strict=False)]
        return scope.in_clause(clause or "this expression", self.node)


def check_plain(call: tree.Call) -> None:
    """A call of what has turned out not to be an aggregate."""
    parts = {
        f"{call.name}(*)": call.star,
        "DISTINCT": call.distinct,
        "ORDER BY": call.order,
        "FILTER": call.filter,
    }
    for part in filter(parts.get, parts):
        raise PgError("42809", f"{part} specified, but {call.name} is not an aggregate function")
