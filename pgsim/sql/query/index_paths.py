"""What one index can do for a query: which tests it answers, and in what order its rows come."""

from collections.abc import Callable, Collection, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import product
from math import prod
from typing import Any, NamedTuple

from pgsim.engine.btree.cursor import Cursor
from pgsim.engine.btree.index import Index
from pgsim.engine.btree.keys import NULL, NULL_FIRST, TOP, Key, KeyRange
from pgsim.engine.btree.shape import Part
from pgsim.engine.format.columns import CHAR, TEXT, VARCHAR, Row
from pgsim.sql import drafts
from pgsim.sql.context import Context
from pgsim.sql.limits import check_rows
from pgsim.sql.query.expressions import Stored
from pgsim.sql.query.names import OpenTable
from pgsim.sql.query.plan import SortKey
from pgsim.sql.values.conditions import COMPARISONS, MIRRORED, as_test
from pgsim.sql.values.expression import (
    PARAMETER,
    STEADY,
    Expression,
    Reads,
    Restriction,
    conjuncts_of,
    reads_of,
)
from pgsim.sql.values.types import INTEGERS

FIXING = ("=", "is null")


@dataclass
class Frame:
    """What is known when a scan starts. In a nested loop, that is the outer row."""

    row: Row
    known: Reads = STEADY


class Wanted(NamedTuple):
    """What a statement asks of a table."""

    tests: Sequence[Expression]
    places: Collection[int]  # that it reads, besides those in the tests
    order: Sequence[SortKey] = ()
    limited: bool = False


class Written(NamedTuple):
    """An index's definition, as it was given."""

    key: Sequence[Stored]
    predicate: Stored | None


def key_of(index: Index, opened: OpenTable, context: Context) -> list[Expression]:
    """As a query on the table would have to write it."""
    return [
        opened.values[part.place]
        if part.place is not None
        else index.shape.written.key[number].compile(opened.values, context)
        for number, part in enumerate(index.shape.key)
    ]


def predicate_of(index: Index, opened: OpenTable, context: Context) -> list[Expression]:
    if not index.shape.predicate:
        return []
    return [
        *map(as_test, conjuncts_of(index.shape.written.predicate.compile(opened.values, context)))
    ]


def is_key(value: Expression, key: Expression) -> bool:
    if key.column is not None:
        return value.column == key.column
    kinds = {value.type, key.type}
    alike = len(kinds) == 1 or kinds <= {*INTEGERS} or kinds <= {TEXT, VARCHAR}
    return alike and value.text == key.text


class IndexPath:
    def __init__(
        self, index: Index, opened: OpenTable, wanted: Wanted, known: Reads, context: Context
    ) -> None:
        self.index = index
        keys, predicate = key_of(index, opened, context), predicate_of(index, opened, context)
        tests = [as_test(test) for test in wanted.tests]
        _check_values_cannot_matter(tests, wanted.order, keys, predicate)
        self.usable = all(implies(tests, goal) for goal in predicate)
        tests = [test for test in tests if not (predicate and implies(predicate, test))]

        self.conditions: list[list[Restriction]] = [[] for _ in keys]  # on each column of the key
        self.texts: list[str] = []
        self.filters: list[Expression] = []  # the tests that are left
        for test in tests:
            if not self._take(test, keys, known):
                self.filters.append(test)
        self.fixed = next(
            (
                n
                for n, on in enumerate(self.conditions)
                if all(r.operator not in FIXING for r in on)
            ),
            len(keys),
        )
        self.leads = bool(self.conditions[0] or predicate)

        own = {*range(opened.start, opened.tuple_place + 1)}
        needed = own & {*wanted.places}.union(*(test.reads for test in tests))
        held = {opened.start + part.place for part in index.shape.parts if part.place is not None}
        self.covers = index.settings.index_only_scans and needed <= held
        self.backward = False
        self.ordered = bool(wanted.order) and self._gives_order(wanted.order, keys)

    @cached_property
    def _equal_to(self) -> list[Callable[[Row], Any]] | None:
        """Tuning: the commonest lookup has one value for each of the first columns, and no more."""
        asked = [on for on in self.conditions if on]
        is_plain = len(asked) == self.fixed > 0 and all(
            len(on) == 1 and on[0].operator == "=" and on[0].single
            and not part.descending and part.column.type is not CHAR
            for on, part in zip(asked, self.index.shape.key, strict=False)
        )  # fmt: skip
        return [on[0].keys for on in asked] if is_plain else None

    @property
    def one_row(self) -> bool:
        return self.index.unique and self.fixed == len(self.conditions)

    def _take(self, test: Expression, keys: list[Expression], known: Reads) -> bool:
        """Say whether the index answers it in full."""
        for each in test.restrictions:
            position = next((n for n, key in enumerate(keys) if is_key(each.subject, key)), None)
            if position is not None and each.operator != "<>" and each.reads <= known:
                self.conditions[position].append(each)
                self.texts.append(each.looser or test.text)
                if not each.looser:
                    return True
        return False

    def _gives_order(self, order: Sequence[SortKey], keys: list[Expression]) -> bool:
        columns = list(zip(keys, self.index.shape.key, self.conditions, strict=True))
        single = [
            key for key, _, on in columns if any(r.operator in FIXING and r.single for r in on)
        ]
        free = [(key, part) for key, part, _ in columns if all(key is not each for each in single)]
        order = [by for by in order if not any(is_key(by.value, key) for key in single)]
        turns = set()
        for by, (key, part) in zip(order, free, strict=False):
            if not is_key(by.value, key):
                return False
            turns |= {by.descending != part.descending, by.nulls_first != part.nulls_first}
        if len(order) > len(free) or len(turns) > 1:
            return False
        self.backward = True in turns
        return True

    def aim(self, cursor: Cursor, row: Row) -> None:
        """Turn the conditions into ranges of keys: = on the first columns, bounds on the next."""
        if self._equal_to is not None:
            key = tuple([keys(row)[0] for keys in self._equal_to])
            cursor.ranges = [] if None in key else [KeyRange(key, (*key, TOP))]
            cursor.backward = self.backward
            return
        parts = self.index.shape.key
        asked = [
            [(each.operator, _keys(each, part, row)) for each in conditions]
            for part, conditions in zip(parts, self.conditions, strict=True)
        ]

        def passes(value: Any, position: int) -> bool:
            return all(_passes(value, *condition) for condition in asked[position])

        choices = []
        for position, part in enumerate(parts[: self.fixed]):
            symbol, keys = next(each for each in asked[position] if each[0] in FIXING)
            values = keys if symbol == "=" else [None]
            choices.append(sorted(part.sortable(v) for v in values if passes(v, position)))
        check_rows(prod(map(len, choices)))
        low, high = KeyRange()
        if self.fixed < len(parts) and asked[self.fixed]:
            low, high = _bounds(parts[self.fixed], asked[self.fixed])
        cursor.ranges = [KeyRange(start + low, start + high) for start in product(*choices)]
        cursor.backward = self.backward
        if later := [n for n in range(self.fixed + 1, len(parts)) if asked[n]]:
            cursor.wanted = lambda entry: all(passes(entry.values[n], n) for n in later)


def _check_values_cannot_matter(
    tests: list[Expression],
    order: Sequence[SortKey],
    keys: list[Expression],
    predicate: list[Expression],
) -> None:
    """With some value for a parameter, a test might imply the predicate, or match the key."""
    values = [*tests, *(by.value for by in order)]
    with_parameters = [value for value in values if PARAMETER in value.reads]
    if any(value.places & reads_of(predicate) for value in with_parameters):
        drafts.not_reusable()
    if any(key.column is None for key in keys):
        subjects = [each.subject for value in with_parameters for each in value.restrictions]
        is_plain = all(value.restrictions for value in with_parameters)
        if not is_plain or PARAMETER in reads_of(subjects):
            drafts.not_reusable()


def _keys(restriction: Restriction, part: Part, row: Row) -> set[Any]:
    """As the index would hold them. Nothing is equal to NULL, or less, or more."""
    keys = {key for key in restriction.keys(row) if key is not None}
    if part.column.type is not CHAR:
        return keys
    return {key.rstrip(" ").ljust(part.column.limit or 0) for key in keys}


def _passes(value: Any, symbol: str, keys: set[Any]) -> bool:
    if value is None or symbol.startswith("is"):
        return symbol == ("is null" if value is None else "is not null")
    if symbol == "=":
        return value in keys
    return any(COMPARISONS[symbol](value, key) for key in keys)


def _bounds(part: Part, conditions: list[tuple[str, set[Any]]]) -> tuple[Key, Key]:
    low: Key = (NULL_FIRST, TOP) if part.nulls_first else ()
    high: Key = (NULL,)
    for symbol, keys in conditions:
        if symbol == "is not null":
            continue
        if not keys:
            return (), ()
        [key] = map(part.sortable, keys)
        symbol = MIRRORED[symbol] if part.descending else symbol
        bound = (key, TOP) if symbol in (">", "<=") else (key,)
        low, high = (max(low, bound), high) if symbol[0] == ">" else (low, min(high, bound))
    return low, high


def implies(tests: Sequence[Expression], goal: Expression) -> bool:
    """Does every row that passes them pass it? Like PostgreSQL, this sees only the plain cases."""
    if any(test.text == goal.text for test in tests):
        return True
    if goal.conjuncts:
        return all(implies(tests, as_test(part)) for part in goal.conjuncts)
    for test in tests:
        arms = ([*map(as_test, conjuncts_of(arm))] for arm in test.disjuncts)
        if test.disjuncts and all(implies(arm, goal) for arm in arms):
            return True
    return any(implies(tests, as_test(arm)) for arm in goal.disjuncts) or any(
        _narrower(given, wanted)
        for test in tests
        for given in test.restrictions
        for wanted in goal.restrictions
        if not (wanted.looser or wanted.reads) and given.subject.text == wanted.subject.text
    )


def _narrower(given: Restriction, wanted: Restriction) -> bool:
    if wanted.operator.startswith("is"):
        return (given.operator == "is null") == (wanted.operator == "is null")
    if given.reads or given.operator.startswith("is") or given.looser:
        return False
    ours, theirs = set(given.keys(())), set(wanted.keys(())) - {None}
    if given.operator == "=":
        return all(_passes(key, wanted.operator, theirs) for key in ours)
    if given.operator == "<>" or wanted.operator == "=" or None in ours:
        return False
    symbol = given.operator[0] if wanted.operator == "<>" else wanted.operator
    if symbol[0] != given.operator[0]:
        return False
    symbol = symbol if given.operator.endswith("=") else f"{symbol[0]}="  # x > 5 implies x > 5
    return all(_passes(key, symbol, theirs) for key in ours)
