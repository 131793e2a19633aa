"""The aggregates. Each folds a group's values that are not NULL into a total, as they come."""

from collections.abc import Callable, Sequence
from decimal import Decimal
from functools import reduce
from operator import add, and_, or_
from sys import getsizeof
from typing import Any, NamedTuple

from pgsim.engine.errors import NotModelled, PgError
from pgsim.engine.format.columns import (
    BOOL,
    FLOAT4,
    FLOAT8,
    INT8,
    LETTER,
    LSN,
    NAME,
    NUMERIC,
    TEXT,
    VARCHAR,
    Type,
)
from pgsim.sql.limits import Memory, check_length
from pgsim.sql.values import types
from pgsim.sql.values.casts import cast, settled
from pgsim.sql.values.conditions import comparable_form
from pgsim.sql.values.expression import Expression
from pgsim.sql.values.operators import divide_numeric
from pgsim.sql.values.types import EXACT, in_range

FOLDING = ("count", "sum", "avg", "min", "max", "bool_and", "bool_or", "every", "bit_and", "bit_or")
COLLECTING = ("string_agg", "array_agg")
NAMES = (*FOLDING, *COLLECTING)
ORDERED = (*types.NUMBERS, *types.STRINGS, *types.TIMES, types.TID, types.XID8, types.OID, LSN)


PLACE_IN_A_SET = 64  # bytes


class Aggregate(NamedTuple):
    argument: Expression
    type: Type
    fold: Callable[[Any, Any], Any] | None  # count and the two that collect have none
    finish: Callable[[Any, int], Any] = lambda total, _count: total
    separator: str | None = None  # of string_agg
    distinct: bool = False
    condition: Expression | None = None  # FILTER (WHERE ...)
    order: Sequence[Any] = ()  # the sort keys of its own ORDER BY
    name: str = ""

    @property
    def takes_nulls(self) -> bool:
        return isinstance(self.type, types.ArrayType)

    def start(self, memory: Memory) -> "Tally":
        if self.distinct or self.name in COLLECTING:
            return _Keeping(self, memory)
        return (_OfStrings if self.type in types.STRINGS else Tally)(self, memory)


class Tally:
    """One aggregate of one group, so far."""

    __slots__ = ("aggregate", "count", "memory", "total")

    def __init__(self, aggregate: Aggregate, memory: Memory) -> None:
        self.aggregate, self.memory = aggregate, memory
        self.count = 0
        self.total: Any = None

    def add(self, value: Any) -> None:
        if fold := self.aggregate.fold:
            self.total = fold(self.total, value) if self.count else value
        self.count += 1

    def result(self) -> Any:
        if not self.aggregate.fold:
            return self.count
        return self.aggregate.finish(self.total, self.count) if self.count else None


class _OfStrings(Tally):
    __slots__ = ()

    def add(self, value: Any) -> None:
        before = self.total
        super().add(value)
        if self.total is not before:
            self.memory.take(getsizeof(self.total) - getsizeof(before))


class _Keeping(Tally):
    """DISTINCT, string_agg and array_agg need every value until the end."""

    __slots__ = ("kept", "length")

    def __init__(self, aggregate: Aggregate, memory: Memory) -> None:
        super().__init__(aggregate, memory)
        self.kept: Any = {} if aggregate.distinct else []
        self.length = -len(aggregate.separator or "")
        memory.take(getsizeof(self.kept))

    def add(self, value: Any) -> None:
        if not self.aggregate.distinct:
            self.kept.append(value)
            self.memory.take(8 + getsizeof(value))
        elif value in self.kept:
            return
        else:
            self.kept[value] = None
            self.memory.take(PLACE_IN_A_SET + getsizeof(value))
        if self.aggregate.separator is not None:
            self.length += len(self.aggregate.separator) + len(value)
            check_length(self.length)

    def result(self) -> Any:
        aggregate = self.aggregate
        rank = comparable_form(types.record_of(("", aggregate.argument.type)))
        assert rank is not None
        values = list(self.kept)
        if aggregate.distinct and not aggregate.order:
            values.sort(key=lambda value: rank((value,)))
        if aggregate.takes_nulls:
            return tuple(values) or None
        if aggregate.separator is not None:
            self.memory.take(self.length)
            return aggregate.separator.join(values) if values else None
        self.count = len(values)
        if aggregate.fold and values:
            self.total = reduce(aggregate.fold, values)
        return super().result()


def aggregate(name: str, arguments: Sequence[Expression]) -> Aggregate:
    return _aggregate(name, arguments)._replace(name=name)


def _aggregate(name: str, arguments: Sequence[Expression]) -> Aggregate:
    given = ", ".join(argument.type.name for argument in arguments)
    missing = PgError("42883", f"function {name}({given}) does not exist")
    if name == "count" and not arguments:
        raise PgError("42809", "count(*) must be used to call a parameterless aggregate function")
    if len(arguments) != (2 if name == "string_agg" else 1):
        raise missing
    value = settled(arguments[0])
    kind = value.type
    if name == "count":
        return Aggregate(value, INT8, None)
    if name in ("min", "max") and kind in ORDERED:
        pick = min if name == "min" else max
        # Of equal values, such as 1.0 and 1.00, PostgreSQL keeps the last.
        return Aggregate(
            value, TEXT if kind in (VARCHAR, NAME, LETTER) else kind, lambda a, b: pick(b, a)
        )
    if name in ("min", "max") and isinstance(kind, types.ArrayType):
        raise NotModelled(f"{name} of arrays")
    if name == "array_agg":
        return Aggregate(value, types.array_of(kind), None)
    if name in ("bool_and", "bool_or", "every") and kind is BOOL:
        return Aggregate(value, BOOL, or_ if name == "bool_or" else and_)
    if name in ("bit_and", "bit_or") and kind in types.INTEGERS:
        return Aggregate(value, kind, or_ if name == "bit_or" else and_)
    if name == "string_agg" and kind in types.STRINGS:
        if not arguments[1].constant:
            raise NotModelled("string_agg with a separator that varies")
        separator = cast(arguments[1], TEXT).evaluate(()) or ""
        return Aggregate(cast(value, TEXT), TEXT, None, separator=separator)
    if name not in ("sum", "avg") or kind not in types.NUMBERS:
        raise missing

    if kind in (FLOAT4, FLOAT8):  # one by one, as rounding makes the order matter
        if name == "avg":
            return Aggregate(value, FLOAT8, add, lambda total, n: in_range(total / n, FLOAT8))
        return Aggregate(value, kind, lambda a, b: in_range(a + b, kind))
    plus = EXACT.add if kind is NUMERIC else add
    if name == "avg":
        return Aggregate(
            value, NUMERIC, plus, lambda total, n: divide_numeric(Decimal(total), Decimal(n))
        )
    if kind in (INT8, NUMERIC):
        return Aggregate(value, NUMERIC, plus, lambda total, _: Decimal(total))
    return Aggregate(value, INT8, plus)
