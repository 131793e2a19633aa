"""Joins. There are no costs here either, so tables are taken in the order that they were written,
except that one which is tied to those before it by `=` goes before one which is not.

    the next one is read             if
    again for each row so far        it needs that row, as a LATERAL does; or those rows were found
                                     by an index, and it has an index for the join
    once, into a hash table          the join has an `=`
    once, into a list                otherwise, and then every pair is tried
"""

from collections import defaultdict
from collections.abc import Callable, Iterable, Sequence
from functools import partial
from itertools import chain

from pgsim.engine.errors import NotModelled
from pgsim.engine.format.columns import Row
from pgsim.engine.locks.waits import Waits
from pgsim.sql import drafts
from pgsim.sql.limits import check_rows
from pgsim.sql.query.access import can_look_up
from pgsim.sql.query.index_paths import Frame
from pgsim.sql.query.names import Names
from pgsim.sql.query.plan import Rows, Step
from pgsim.sql.query.relations import Relation, TableRelation
from pgsim.sql.values.conditions import all_of, comparable
from pgsim.sql.values.expression import (
    OUTER,
    PARAMETER,
    STABLE,
    STEADY,
    Expression,
    Reads,
    Restriction,
    reads_of,
)

IN_A_LIST = 8  # bytes


class InnerJoin(Relation):
    def __init__(self, scope: Names, sides: Sequence[Relation], on: Sequence[Expression]) -> None:
        super().__init__(scope, sides[0].start, _reads(sides, on))
        self.members: list[Relation] = []
        self.on = list(on)
        for side in sides:
            self.members += side.members if isinstance(side, InnerJoin) else [side]
            self.on += side.on if isinstance(side, InnerJoin) else []

    def plan(self, tests: Sequence[Expression], frame: Frame) -> Step:
        waiting, pool, known = list(self.members), [*self.on, *tests], frame.known
        step, size = None, 1
        while waiting:
            ready = [each for each in waiting if each.needs <= known]
            tied = (each for each in ready if step and _equalities(pool, each, known))
            waiting.remove(member := next(tied, ready[0]))
            due = [test for test in pool if test.reads <= known | member.places or not waiting]
            pool = [test for test in pool if all(test is not each for each in due)]
            size *= 0 if _equalities(due, member, known) else member.size or 0
            check_rows(size)
            step = join(step, member, due, frame, known) if step else member.plan(due, frame)
            known |= member.places
        assert step is not None
        return step


class OuterJoin(Relation):
    def __init__(
        self, scope: Names, kind: str, sides: Sequence[Relation], on: Sequence[Expression]
    ) -> None:
        super().__init__(scope, sides[0].start, _reads(sides, on))
        self.kept, self.optional = reversed(sides) if kind == "right" else sides
        self.on, self.full = on, kind == "full"
        if kind != "left" and sides[1].needs & sides[0].places:
            raise NotModelled(f"a lateral reference across a {kind.upper()} JOIN")

    def plan(self, tests: Sequence[Expression], frame: Frame) -> Step:
        known = frame.known | self.kept.places
        early = [test for test in tests if test.reads <= known and not self.full]
        kind = "Full" if self.full else "Left"
        step = join(self.kept.plan(early, frame), self.optional, self.on, frame, known, kind)
        step.condition = all_of([test for test in tests if all(test is not e for e in early)])
        return step


def _reads(sides: Sequence[Relation], on: Sequence[Expression]) -> Reads:
    varies = {OUTER} if any(side.varies for side in sides) else set()
    return reads_of(on).union(varies, *(side.needs for side in sides))


def _equalities(
    tests: Sequence[Expression], inner: Relation, known: Reads
) -> list[tuple[Expression, Restriction]]:
    """Those with the inner rows on one side, and on the other what the outer row decides."""
    return [
        (test, each)
        for test in tests
        for each in test.restrictions
        if each.operator == "=" and each.single and not each.looser
        if each.subject.reads <= inner.places | {STABLE, PARAMETER} and each.reads <= known
        if each.reads - STEADY or OUTER in each.reads
    ]


def join(
    outer: Step,
    inner: Relation,
    tests: Sequence[Expression],
    frame: Frame,
    known: Reads,
    kind: str = "",
) -> Step:
    """`known` are the places that the outer rows have. `kind` may be Left or Full."""
    context = outer.context
    prefers_index = outer.selective or not (
        context.enabled("seqscan") and context.enabled("hashjoin")
    )
    looks_up = (
        isinstance(inner, TableRelation)
        and prefers_index
        and context.enabled("nestloop")
        and can_look_up(inner.opened, tests, known, context)
    )
    if kind != "Full" and (inner.needs or looks_up):
        return _nested_loop(outer, inner, tests, known, frame, kind)
    return _Kept(inner, tests, frame, known, kind).joined_to(outer)


def _pairs(outer: Step, matches: Callable[[Row], Iterable[Row | None]], kind: str) -> Rows:
    count = 0
    for row in outer.rows():
        if row is None:
            yield None
            continue
        before = count
        for pair in matches(row):
            count += pair is not None
            yield pair
        check_rows(count)
        if kind and count == before:  # the inner places are still NULL
            yield row


def _nested_loop(
    outer: Step, inner: Relation, tests: Sequence[Expression], known: Reads, frame: Frame, kind: str
) -> Step:
    context, each_row = outer.context, Frame(frame.row, known)
    step = inner.plan(tests, each_row)
    context.joins_used.add("nestloop")

    def matches(row: Row) -> Rows:
        each_row.row, effort = row, step.effort()
        with context.one_pass():
            yield from step.rows()
        context.count_pairs(step.effort() - effort)

    title = f"Nested Loop {kind} Join" if kind else "Nested Loop"
    joined = Step(context, title, lambda: _pairs(outer, matches, kind), [outer, step])
    joined.selective, joined.outputs = outer.selective, outer.outputs + step.outputs
    return joined


class _Kept:
    """The inner rows, read once and kept by the values that they are joined on, if any."""

    def __init__(
        self, inner: Relation, tests: Sequence[Expression], frame: Frame, known: Reads, kind: str
    ) -> None:
        self.inner, self.frame, self.kind, self.context = inner, frame, kind, inner.context
        own_reads = inner.places | {STABLE, PARAMETER}
        own = [test for test in tests if test.reads <= own_reads and kind != "Full"]
        self.keys = _equalities(tests, inner, known)
        used = [*own, *(test for test, _ in self.keys)]
        self.filter = all_of([test for test in tests if all(test is not each for each in used)])
        self.step = inner.plan(own, frame)
        self.table: dict[Row, list[Row]] | None = None
        self.unmatched: dict[tuple[Row, int], Row] = {}  # for a full join, by key and position
        drafts.before_each_run(partial(setattr, self, "table", None))

    def joined_to(self, outer: Step) -> Step:
        context, kind = self.context, self.kind

        def produce() -> Rows:
            if self.inner.varies or kind == "Full":
                self.table = None
            yield from _pairs(outer, self._matches, kind)
            if kind == "Full":
                yield from self._read()
                yield from (self._beside(self.frame.row, row) for row in self.unmatched.values())

        title = f"Hash {kind} Join" if self.keys else f"Nested Loop {kind} {kind and 'Join'}"
        kept = Step(context, "Hash" if self.keys else "Materialize", list, [self.step])
        kept.counts_as, kept.outputs = self.step, self.step.outputs
        step = Step(context, " ".join(title.split()), produce, [outer, kept])
        if hashed := all_of([test for test, _ in self.keys]):
            step.details.append(f"Hash Cond: {hashed.text}")
        if self.filter:
            step.details.append(f"Join Filter: {self.filter.text}")
        step.outputs = outer.outputs + self.step.outputs
        context.joins_used.add("hashjoin" if self.keys else "nestloop")
        return step

    def _read(self) -> Waits[None]:
        if self.table is not None:
            return
        getters = [comparable(each.subject).evaluate for _, each in self.keys]
        table: defaultdict[Row, list[Row]] = defaultdict(list)
        for row in self.step.rows():
            if row is None:
                yield
                continue
            own = row[self.inner.start : self.inner.end]
            self.context.memory.hold(own, IN_A_LIST)
            table[tuple([get(row) for get in getters])].append(own)
        self.table = table
        if self.kind == "Full":
            self.unmatched = {
                (key, n): row for key, rows in table.items() for n, row in enumerate(rows)
            }

    def _beside(self, outer: Row, own: Row) -> Row:
        return outer[: self.inner.start] + own + outer[self.inner.end :]

    def _matches(self, outer: Row) -> Rows:
        if self.table is None:
            yield from self._read()
        assert self.table is not None
        key = tuple(chain.from_iterable([each.keys(outer) for _, each in self.keys]))
        candidates = [] if None in key else self.table.get(key, [])
        test = self.filter.evaluate if self.filter else None
        for position, own in enumerate(candidates):
            self.context.count_pairs(1)
            pair = self._beside(outer, own)
            if test is None or test(pair):
                self.unmatched.pop((key, position), None)
                yield pair


def semi_join(inner: Relation, tests: Sequence[Expression], frame: Frame) -> Step | None:
    """For EXISTS. Where no index would help, PostgreSQL too reads the table only once."""
    context = inner.context
    if inner.varies or not _equalities(tests, inner, frame.known):
        return None
    if isinstance(inner, TableRelation) and can_look_up(inner.opened, tests, frame.known, context):
        return None
    once = Step(context, "Result", lambda: [frame.row])
    return _Kept(inner, tests, frame, frame.known, "").joined_to(once)
