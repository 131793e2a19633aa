"""A plan is a tree of steps, each of which pulls rows from the one below, one at a time.

That laziness matters to storage: under LIMIT 1 a scan stops at its first row, and the pages
after it are neither read, hinted nor pruned.

A step that has to wait for a lock gives None in place of a row, and each step above passes that
on. The statement is then suspended, with every scan still where it was.
"""

import re
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from itertools import islice
from typing import NamedTuple, TypeAlias

from pgsim.engine.errors import NotModelled
from pgsim.engine.format.columns import Row, Type
from pgsim.engine.locks.waits import MustWait, Waits
from pgsim.sql.context import Context
from pgsim.sql.values.expression import MARK, Expression
from pgsim.sql.values.types import LONG

Rows: TypeAlias = Iterator[Row | None]

FEW_STRINGS = 8
COLUMN = re.compile(f'{MARK}[^{MARK}]*{MARK}(\\w+|"[^"]*")')


class SortKey(NamedTuple):
    value: Expression
    descending: bool
    nulls_first: bool


@dataclass
class Step:
    context: Context
    title: str
    produce: Callable[[], Iterable[Row | None]]
    below: "list[Step]" = field(default_factory=list)
    details: list[str] = field(default_factory=list)
    condition: Expression | None = None

    selective: bool = False  # it gives few rows, as far as anyone can tell

    # What EXPLAIN reports.
    alias: str = ""  # of the relation that it reads
    outputs: list[str] = field(default_factory=list)
    when_verbose: list[str] = field(default_factory=list)
    shows_no_rows: bool = False
    counts_as: "Step | None" = None  # if it is only there to be shown
    loops: int = 0
    returned: int = 0
    removed: int = 0
    buffers: list[int] = field(default_factory=lambda: [0] * 8)  # four shared, and four local
    wal: list[int] = field(default_factory=lambda: [0] * 3)  # records, images and bytes
    findings: Callable[[], list[str]] = list

    def rows(self) -> Rows:
        self.loops += 1
        return self._measured(self._filtered()) if self.context.measuring else self._filtered()

    def each(self, read: Callable[[Row], Row]) -> Rows:
        return (None if row is None else read(row) for row in self.rows())

    def effort(self) -> int:
        """How many rows have been read from its sources so far."""
        return sum([step.effort() for step in self.below]) or self.returned + self.removed

    def _filtered(self) -> Rows:
        context, test = self.context, self.condition.evaluate if self.condition else None
        for row in self.produce():
            if context.interrupted or context.cancelled:
                context.safe_point()
            if row is None:
                yield None
            elif test is None or test(row):
                self.returned += 1
                yield row
            else:
                self.removed += 1

    def _measured(self, rows: Rows) -> Rows:
        forks, wal = self.context.server.forks(), self.context.server.wal

        def tally(sign: int) -> None:
            for place, count in enumerate((wal.records, wal.full_page_images, wal.bytes)):
                self.wal[place] += sign * count
            for fork in forks:
                counts = fork.buffers
                numbers = counts.hit, counts.read, counts.dirtied, counts.written
                for place, count in enumerate(numbers, start=4 if fork.local else 0):
                    self.buffers[place] += sign * count

        while True:
            tally(-1)
            one = list(islice(rows, 1))
            tally(+1)
            if not one:
                return
            yield one[0]


@dataclass
class Query:
    """A plan, and how to read the columns of the result from each of its rows."""

    build: Callable[[], Step]
    names: list[str]
    columns: list[Expression]
    verb: str = "SELECT"
    returns_rows: bool = True
    locks_rows: bool = False

    # Until `step` is first asked for, whoever reads the query may narrow it.
    origins: Sequence[Expression] = ()  # what each column is, in the rows that `tests` are given
    tests: list[Expression] = field(default_factory=list)
    only_existence: bool = False

    @cached_property
    def step(self) -> Step:
        return self.build()


def reader(values: Sequence[Expression], context: Context) -> Callable[[Row], Row]:
    """A function that works out these values from a row."""
    getters = [value.evaluate for value in values]
    made = (v for v in values if v.type in LONG and v.column is None and not v.bound)
    if len(values) > FEW_STRINGS and sum(1 for _ in made) > FEW_STRINGS:
        return lambda row: tuple(context.memory.one_by_one(getters, row))
    return lambda row: tuple([get(row) for get in getters])


def limit(step: Step, bounds: Callable[[], tuple[int, int | None]]) -> Step:
    """`bounds` gives how many rows to pass over, and how many to take."""

    def produce() -> Rows:
        passed, (offset, count) = 0, bounds()
        for row in step.rows() if count != 0 else ():
            passed += row is not None
            if row is None or passed > offset:
                yield row
            if count is not None and passed == offset + count:
                return

    return Step(step.context, "Limit", produce, [step], selective=True, outputs=passed_on(step))


def passed_on(step: Step) -> list[str]:
    """EXPLAIN puts parentheses around what an earlier step has worked out."""
    return [text if COLUMN.fullmatch(text) else f"({text})" for text in step.outputs]


def run_to_end(
    step: Step, read: Callable[[Row], Row] | None, kinds: Sequence[Type]
) -> Waits[list[Row]]:
    """What `read` makes of each of its rows, with these types. Without that, none is kept.

    An expression cannot be suspended. If a function or subquery in one must wait, the plan is
    run again afterwards, with the same snapshot. The subquery goes on from where it was.
    """
    context = step.context
    written = context.rows_written
    while True:
        try:
            if read:
                return (yield from context.memory.collect(step.each(read), kinds))
            yield from (None for row in step.rows() if row is None)
            return []
        except MustWait:
            if context.rows_written > written:
                what = "waiting for a lock in an expression, once the statement has changed a row"
                raise NotModelled(what, hint="Take the lock in a statement before it.") from None
        yield
