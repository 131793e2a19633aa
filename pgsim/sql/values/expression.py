"""A compiled expression: a type, a Python function of a row, and what a planner may know of it."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

from pgsim.engine.format.columns import Row, Type
from pgsim.sql import drafts

# Besides places in its row, a value may depend on
OUTER = -1  # the row of a query around this one
STABLE = -2  # something that stays as it is while the statement runs
VOLATILE = -3  # or something that need not
PARAMETER = -4  # or a constant that will be another when the plan is next run
Reads = frozenset[int]
STEADY: Reads = frozenset([OUTER, STABLE, PARAMETER])
PARAMETERS: Reads = frozenset([PARAMETER])
ANYTHING: Reads = frozenset([VOLATILE])
MARK = "\0"  # on each side of the table's name in a column's text. No statement can have one


class Restriction(NamedTuple):
    """A test that an index or a hash table could answer: `subject` against some keys."""

    subject: "Expression"
    operator: str  # a comparison, "is null" or "is not null"
    keys: Callable[[Row], Iterable[Any]] = lambda _: ()  # any one of them will do
    reads: Reads = frozenset()  # of the keys
    single: bool = True
    looser: str = ""  # if it lets more rows through than the test does, its own text


@dataclass(frozen=True, slots=True)
class Expression:
    type: Type
    evaluate: Callable[[Row], Any]
    text: str  # as EXPLAIN shows it. Equal text means an equal value
    reads: Reads = ANYTHING
    column: int | None = None  # its place in the row, if it is just a column
    limit: int | None = None  # and the numbers of a declared type
    scale: int = 0
    stored: bool = False  # read from a table, and not worked out
    restrictions: tuple[Restriction, ...] = ()
    conjuncts: "tuple[Expression, ...]" = ()  # if it is an AND
    disjuncts: "tuple[Expression, ...]" = ()  # if it is an OR

    @property
    def constant(self) -> bool:
        """Whoever asks may go on to plan by its value."""
        if self.reads == PARAMETERS:
            drafts.not_reusable()
        return not self.reads

    @property
    def bound(self) -> bool:
        """Is its value known before any row is read?"""
        return self.reads <= PARAMETERS

    @property
    def places(self) -> Reads:
        return self.reads - STEADY - ANYTHING


def constant(value: Any, kind: Type, text: str) -> Expression:
    return Expression(kind, lambda _: value, text, frozenset())


def reads_of(parts: Iterable[Expression]) -> Reads:
    return frozenset().union(*[part.reads for part in parts])


def apply(
    function: Callable[..., Any],
    arguments: Sequence[Expression],
    kind: Type,
    text: str,
    *,
    strict: bool = True,
    also_reads: Iterable[int] = (),
) -> Expression:
    """Call a function on each row. A strict one gives NULL if any argument is NULL."""
    getters = [argument.evaluate for argument in arguments]

    def evaluate(row: Row) -> Any:
        values = [get(row) for get in getters]
        return None if strict and None in values else function(*values)

    def evaluate_operator(row: Row) -> Any:
        """The commonest case, at twice the speed."""
        left, right = getters[0](row), getters[1](row)
        return None if left is None or right is None else function(left, right)

    if not (reads := reads_of(arguments).union(also_reads)):
        return constant(evaluate(()), kind, text)
    if reads == PARAMETERS:
        found = [evaluate(())]
        drafts.before_each_run(lambda: found.__setitem__(0, evaluate(())))
        return Expression(kind, lambda _: found[0], text, reads)
    quickest = evaluate_operator if strict and len(getters) == 2 else evaluate
    return Expression(kind, quickest, text, reads)


def conjuncts_of(condition: Expression | None) -> list[Expression]:
    return list(condition.conjuncts or [condition]) if condition else []


def displayed(text: str, qualifies: Callable[[str], bool] = lambda _: False) -> str:
    """With a table's name before a column's only where `qualifies` says so."""
    parts = text.split(MARK)
    parts[1::2] = [f"{name}." if qualifies(name) else "" for name in parts[1::2]]
    return "".join(parts)
