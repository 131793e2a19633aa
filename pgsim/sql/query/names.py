"""Which name stands for which place in a row.

    FROM t, generate_series(1, 3) g        (t.id, t.v, the tuple itself, g.g)

A row is one flat tuple, with a run of places for each item of FROM. A subquery has a row of its
own. It reads that of the query around it from `current`, where that is put before it runs.
"""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from operator import attrgetter, itemgetter
from typing import Any, NamedTuple, Self, TypeVar

from pgsim.engine.errors import NotModelled, PgError
from pgsim.engine.format.columns import Column, Row, Type
from pgsim.engine.table import Table, ToastTable
from pgsim.engine.upkeep.wraparound import on_the_circle
from pgsim.engine.write import chunks
from pgsim.engine.write.toast import is_external
from pgsim.sql import drafts
from pgsim.sql.context import Context
from pgsim.sql.definitions import View
from pgsim.sql.syntax.tokens import quote
from pgsim.sql.values import types
from pgsim.sql.values.expression import MARK, OUTER, VOLATILE, Expression, Reads

Planned = TypeVar("Planned")

SYSTEM_COLUMNS: dict[str, tuple[Type, Callable[[Any], Any]]] = {
    "ctid": (types.TID, attrgetter("tid")),
    "xmin": (types.XID, lambda version: on_the_circle(version.xmin)),
    "xmax": (types.XID, lambda version: on_the_circle(version.xmax)),
    "cmin": (types.CID, attrgetter("cid")),
    "cmax": (types.CID, attrgetter("cid")),
}


class Field(NamedTuple):
    relation: str
    name: str
    value: Expression
    hidden: bool = False  # from SELECT *
    merged: bool = False  # by USING, so that it answers only to its full name


class OpenTable(NamedTuple):
    """A table's part of the row is its values, and then the tuple."""

    table: Table
    alias: str
    start: int
    values: list[Expression]
    ctid: Expression

    @property
    def tuple_place(self) -> int:
        return self.start + len(self.values)

    @property
    def label(self) -> str:
        table = self.table
        schema = (
            "pg_toast" if isinstance(table, ToastTable) else "pg_temp" if table.local else "public"
        )
        return f"{MARK}{schema}{MARK}{label(table.name, self.alias)}"


def label(name: str, alias: str) -> str:
    return quote(name) if alias == name else f"{quote(name)} {quote(alias)}"


class Names:
    def __init__(self, context: Context, outer: Self | None = None) -> None:
        self.context = context
        self.outer = outer
        self.view: View | None = outer.view if outer else None  # the one whose query this is in
        self.fields: list[Field] = []
        self.width = 0
        self.relations: list[str] = []
        self.tables: list[OpenTable] = []
        self.common_tables: dict[str, Any] = {}  # those of a WITH
        self.nullable: set[str] = set()  # the relations that an outer join may fill with NULLs
        self.partial_views: list[str] = []  # catalogs, of which we have only some columns
        self.used: set[int] = set()  # the places that anything reads
        self.lent: list[int] = []  # and those that subqueries do
        self.current: Row = ()
        self.group_keys: set[str] = set()
        self.ungrouped: list[Field] = []  # read outside any aggregate or group key

    def declare(self, relation: str) -> None:
        if relation in self.relations:
            raise PgError("42712", f'table name "{relation}" specified more than once')
        self.relations.append(relation)

    def add(self, relation: str, name: str, kind: types.Declared, stored: bool = False) -> None:
        place, reads = self.width, frozenset([self.width])
        twice = any(field[:2] == (relation, name) for field in self.fields)
        text = f"{MARK}{quote(relation)}{MARK}{quote(f'{name}_{place}' if twice else name)}"
        value = Expression(kind.type, itemgetter(place), text, reads, place, *kind[1:], stored)
        self.fields.append(Field(relation, name, value))
        self.width += 1

    def add_table(self, relation: str, table: Table, names: Sequence[str] = ()) -> OpenTable:
        """`names` are others for its first columns."""
        self.declare(relation)
        start, values, renamed = self.width, [], list(names)
        if (toast := table.toast) and not toast.pages:  # there are no chunks to look for yet
            drafts.only_while(lambda: not toast.pages)
        for column, known_as in zip(table.columns, self._names_in(table), strict=True):
            name = renamed.pop(0) if renamed and known_as else known_as
            self.add(relation, name or column.name, declared_as(column), stored=True)
            if table.toast and table.toast.pages and column.type in types.STRINGS:
                self.fields[-1] = self._following_pointers(self.fields[-1], table.toast)
            values.append((self.fields[-1] if name else self.fields.pop()).value)
        if renamed:
            raise too_many_names(relation, len(names) - len(renamed), len(names))
        for name, (kind, get) in SYSTEM_COLUMNS.items():
            text = f"{MARK}{quote(relation)}{MARK}{name}"
            value = Expression(kind, _of_tuple(get, self.width), text, frozenset([self.width]))
            self.fields.append(Field(relation, name, value, hidden=True))
        self.width += 1
        ctid = self.fields[-len(SYSTEM_COLUMNS)].value
        self.tables.append(OpenTable(table, relation, start, values, ctid))
        return self.tables[-1]

    def _names_in(self, table: Table) -> list[str]:
        """Nothing for a column that is dropped, or is newer than the view that reads it."""
        known = (
            self.view.columns_then.setdefault(table, table.columns) if self.view else table.columns
        )
        return [
            known[place].name if place < len(known) and not column.dropped else ""
            for place, column in enumerate(table.columns)
        ]

    def _following_pointers(self, field: Field, toast: ToastTable) -> Field:
        """A value that is out of line costs nothing until an expression asks for it."""
        get = field.value.evaluate

        def evaluate(row: Row) -> Any:
            if is_external(value := get(row)):
                chunks.read(toast, value, self.context.session)
            return value

        return field._replace(value=replace(field.value, evaluate=evaluate))

    def use(self, field: Field) -> Expression:
        self.used |= field.value.reads
        if field.value.text not in self.group_keys:
            self.ungrouped.append(field)
        for table, _, start, values, _ in self.tables if self.view else ():
            assert self.view is not None
            places = field.value.reads & {*range(start, start + len(values))}
            self.view.columns_used |= {(table, place - start) for place in places}
        return field.value

    def around(self) -> Iterator[Self]:
        """This one, and those of the queries that it is inside."""
        scope: Self | None = self
        while scope:
            yield scope
            scope = scope.outer

    def _reach(self, owner: Self, field: Field) -> Expression:
        value = owner.use(field)
        if owner is self:
            return value
        if not value.places:  # an argument of a function
            return value
        owner.lent += value.reads
        get, reads = value.evaluate, frozenset([OUTER])
        return replace(value, evaluate=lambda _: get(owner.current), reads=reads, column=None)

    def nested(self, plan: Callable[[], Planned]) -> tuple[Planned, Reads]:
        """Plan a subquery, and say what it depends on that is not its own."""
        scopes, calls = list(self.around()), self.context.volatile_calls
        before = [len(scope.lent) for scope in scopes]
        planned = plan()
        reads = set(self.lent[before[0] :])
        if any(
            len(scope.lent) > count for scope, count in zip(scopes[1:], before[1:], strict=True)
        ):
            reads.add(OUTER)
        if self.context.volatile_calls > calls:
            reads.add(VOLATILE)
        return planned, frozenset(reads)

    def star(self, relation: str | None) -> list[tuple[str, Expression]]:
        """The columns that `*` or `t.*` stands for."""
        if relation is None:
            if not self.relations:
                raise PgError("42601", "SELECT * with no tables specified is not valid")
            fields = [field for field in self.fields if not (field.hidden or field.merged)]
            return [(field.name, self.use(field)) for field in fields]
        owner = self._owner_of(relation)
        fields = [field for field in owner.fields if field.relation == relation]
        return [(field.name, self._reach(owner, field)) for field in fields if not field.hidden]

    def _owner_of(self, relation: str) -> Self:
        for scope in self.around():
            if relation in scope.relations:
                return scope
        raise PgError("42P01", f'missing FROM-clause entry for table "{relation}"')

    def find(self, name: str, relation: str | None) -> Expression | None:
        for scope in [self._owner_of(relation)] if relation else self.around():
            found = [
                field
                for field in scope.fields
                if field.name == name
                and (field.relation == relation if relation else not field.merged)
            ]
            if len(found) > 1:
                raise PgError("42702", f'column reference "{name}" is ambiguous')
            if found:
                return self._reach(scope, found[0])
        return None

    def is_relation(self, name: str) -> bool:
        return any(name in scope.relations for scope in self.around())

    def whole_row(self, relation: str) -> list[tuple[str, Expression]]:
        if relation in self._owner_of(relation).nullable:
            raise NotModelled("a whole row from the nullable side of an outer join")
        return self.star(relation)

    def no_column(self, name: str, relation: str | None) -> PgError:
        if name[0] == "$" and name[1:].isdigit():
            return PgError("42P02", f"there is no parameter {name}")
        partial = [view for scope in self.around() for view in scope.partial_views]
        if name == "tableoid" or partial:
            return NotModelled(f'a column "{name}" in {" or ".join(partial) or "tables"}')
        shown = f"{relation}.{name}" if relation else f'"{name}"'
        return PgError("42703", f"column {shown} does not exist")


def declared_as(typed: Column | Expression) -> types.Declared:
    return types.Declared(typed.type, typed.limit, typed.scale)


def too_many_names(alias: str, available: int, given: int) -> PgError:
    counts = f"{available} columns available but {given} columns specified"
    return PgError("42P10", f'table "{alias}" has {counts}')


def _of_tuple(get: Callable[[Any], Any], place: int) -> Callable[[Row], Any]:
    return lambda row: None if row[place] is None else get(row[place])
