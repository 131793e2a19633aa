"""How to read a table. PostgreSQL weighs costs; pgsim has no planner, and follows a rule.

    1. If WHERE gives the ctid, fetch that tuple.
    2. If it compares the first column of an index with something known, or implies the WHERE of
       a partial one, or ORDER BY ... LIMIT asks for an index's order, use that index: index-only
       if it holds every column that is needed, or else an index scan, or else a bitmap scan.
    3. If each side of an OR could do so, join their bitmaps. If ctid has bounds, read that range.
    4. Otherwise read the table from end to end.
    5. If that is switched off, read any index that can be of some use.

A kind of scan that SET enable_... has switched off is passed over, unless nothing is left.
Between indexes, the one with the most columns fixed by = wins, and then the newest. In a workload,
a table that is known to have only a few pages is read from end to end, as it would be.
"""

from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import partial
from typing import Any, NamedTuple

from pgsim.engine.btree.keys import Entry, KeyRange
from pgsim.engine.format.columns import Row
from pgsim.engine.format.tuples import HeapTuple, Tid
from pgsim.engine.scans import BitmapScan, IndexOnlyScan, IndexScan
from pgsim.engine.tid_scans import TidScan
from pgsim.sql import drafts
from pgsim.sql.context import Context
from pgsim.sql.query.index_paths import Frame, IndexPath, Wanted
from pgsim.sql.query.names import OpenTable
from pgsim.sql.query.plan import Step
from pgsim.sql.syntax.tokens import quote
from pgsim.sql.values.conditions import all_of
from pgsim.sql.values.expression import OUTER, Expression, Reads, Restriction, conjuncts_of

SEQ, INDEX, INDEX_ONLY, BITMAP, TID = (
    "seqscan",
    "indexscan",
    "indexonlyscan",
    "bitmapscan",
    "tidscan",
)
BOUNDS = ("<", "<=", ">", ">=")
LAST_TID = (2**32, 0)
FEW_PAGES, ROWS_WORTH_A_PAGE = 8, 80  # PostgreSQL prices one lookup like reading this much


class Choice(NamedTuple):
    kind: str
    build: Callable[[], Step]
    path: IndexPath | None = None


def plan_scan(
    opened: OpenTable, wanted: Wanted, frame: Frame, context: Context
) -> tuple[Step, bool]:
    """The step that reads a table, and whether its rows come in the order that was wanted."""
    planner = ScanPlanner(opened, wanted, frame, context)
    choice = planner.choose()
    return planner.build(choice), bool(
        choice.path and choice.path.ordered and choice.kind != BITMAP
    )


def can_look_up(
    opened: OpenTable, tests: Sequence[Expression], known: Reads, context: Context
) -> bool:
    """Would the rule find rows by what another table's row has?"""
    linking = [test for test in tests if OUTER in test.reads or test.places & known]
    wanted = Wanted(linking, [opened.tuple_place])
    choice = ScanPlanner(opened, wanted, Frame((), known), context).choose()
    return choice.kind == TID or bool(choice.path and choice.path.conditions[0])


class ScanPlanner:
    def __init__(self, opened: OpenTable, wanted: Wanted, frame: Frame, context: Context) -> None:
        self.opened, self.wanted, self.frame, self.context = opened, wanted, frame, context
        self.table, self.session = opened.table, context.session

    def choose(self) -> Choice:
        context, wanted = self.context, self.wanted
        paths = self._paths(wanted)
        sort_is_dear = wanted.limited or not context.enabled("sort")
        good = [each for each in paths if each.leads or (each.ordered and sort_is_dear)]
        some_use = [each for each in paths if each.texts or each.ordered or self._is_enough(each)]
        choices = [
            *self._by_address(),
            *self._by_index(good),
            *self._by_bitmaps(),
            *self._by_range_of_addresses(),
            Choice(SEQ, self._seq_scan),
            *self._by_index(some_use),
        ]
        allowed = (c for c in choices if context.enabled(INDEX if c.kind == INDEX_ONLY else c.kind))
        choice = next(allowed, None) or self._despite_the_switches(choices)
        if context.minds_sizes and choice.path and context.enabled(SEQ) and not wanted.limited:
            is_small = self._is_small(choice)
            drafts.only_while(lambda: self._is_small(choice) == is_small)
            return Choice(SEQ, self._seq_scan) if is_small else choice
        return choice

    def _is_small(self, choice: Choice) -> bool:
        """Would PostgreSQL sooner read all of it? It goes by the density that was last counted."""
        counted, pages = self.table.pg_class, len(self.table.pages)
        rows = counted.reltuples * pages / max(counted.relpages, 1)
        skips_heap = choice.kind == INDEX_ONLY and counted.relallvisible >= pages
        enough = FEW_PAGES / (1 + skips_heap)
        return counted.reltuples >= 0 and pages + rows / ROWS_WORTH_A_PAGE < enough

    def choose_for_first_row(self) -> Choice | None:
        """An index that gives the order, for rows that are not NULL: so those may be either end."""
        [by] = self.wanted.order
        for nulls_first in (True, False) if self.context.enabled(INDEX) else ():
            wanted = self.wanted._replace(order=[by._replace(nulls_first=nulls_first)])
            if paths := [path for path in self._paths(wanted) if path.ordered]:
                return next(self._by_index(paths))
        return None

    def build(self, choice: Choice) -> Step:
        step = choice.build()
        step.alias, step.selective = self.opened.alias, choice.kind != SEQ and bool(step.details)
        step.outputs = step.outputs or [
            value.text
            for value, column in zip(self.opened.values, self.table.columns, strict=True)
            if not column.dropped
        ]
        index = choice.path.index.name if choice.path else ""
        self.context.scans_used.add((choice.kind, self.table.name, index))
        return step

    def _despite_the_switches(self, choices: list[Choice]) -> Choice:
        """All are penalized alike, so PostgreSQL goes by cost. This is how that mostly ends."""
        drafts.not_reusable()
        first, counted = choices[0], self.table.pg_class.reltuples
        small = counted >= 0 and len(self.table.pages) + counted / ROWS_WORTH_A_PAGE < FEW_PAGES
        if not first.path or first.path.ordered:
            return first
        if small:
            return Choice(SEQ, self._seq_scan)
        analyzed = "analyze" in self.table.stats.last_done
        unread = first.kind == INDEX_ONLY and self.table.pg_class.relallvisible
        if first.path.one_row or unread or (analyzed and first.path.index.unique):
            return first
        return next((c for c in choices if c.kind == BITMAP and c.path is first.path), first)

    def _paths(self, wanted: Wanted) -> list[IndexPath]:
        snapshot = self.session.snapshot
        assert snapshot is not None
        if any(index.hidden_from_xmin >= snapshot.xmin for index in self.table.indexes):
            drafts.not_reusable()
        paths = [
            IndexPath(index, self.opened, wanted, self.frame.known, self.context)
            for index in reversed(self.context.indexes(self.table))
            if index.valid and index.hidden_from_xmin < snapshot.xmin
        ]
        paths.sort(key=lambda each: (-each.fixed, not each.leads, not each.texts))
        return [path for path in paths if path.usable]

    def _is_enough(self, path: IndexPath) -> bool:
        return path.covers and self.context.enabled(INDEX_ONLY)

    def _by_index(self, paths: list[IndexPath]) -> Iterator[Choice]:
        for path in paths:
            if self._is_enough(path):
                yield Choice(INDEX_ONLY, partial(self._index_only_scan, path), path)
            else:
                yield Choice(INDEX, partial(self._index_scan, path), path)
        for path in paths:
            if path.texts or path.leads or (self._is_enough(path) and not path.ordered):
                recheck = _all_of(path.texts)
                yield Choice(
                    BITMAP, partial(self._bitmap_scan, [path], recheck, path.filters), path
                )

    def _by_bitmaps(self) -> Iterator[Choice]:
        for test in self.wanted.tests:
            arms = []
            for arm in test.disjuncts:
                paths = self._paths(Wanted(conjuncts_of(arm), [self.opened.tuple_place]))
                if not (paths and paths[0].leads):
                    break
                arms.append(paths[0])
            if arms and len(arms) == len(test.disjuncts):
                exact = not any(path.filters for path in arms)
                filters = self._tests_but([test] if exact else [])
                yield Choice(BITMAP, partial(self._bitmap_scan, arms, test.text, filters))

    def _on_ctid(self, test: Expression, *symbols: str) -> list[Restriction]:
        return [
            each
            for each in test.restrictions
            if each.subject.text == self.opened.ctid.text
            and each.subject.reads == self.opened.ctid.reads
            if each.operator in symbols and each.reads <= self.frame.known
        ][:1]

    def _by_address(self) -> Iterator[Choice]:
        for test in self.wanted.tests:
            arms = [self._on_ctid(arm, "=") for arm in test.disjuncts or [test]]
            if all(arms):
                yield Choice(TID, partial(self._tid_scan, test, [arm[0] for arm in arms]))

    def _by_range_of_addresses(self) -> Iterator[Choice]:
        tests = [test for test in self.wanted.tests if self._on_ctid(test, *BOUNDS)]
        if tests and self.table.settings.tid_range_scans:
            yield Choice(TID, partial(self._tid_range_scan, tests))

    def _tests_but(self, answered: Sequence[Expression]) -> list[Expression]:
        return [test for test in self.wanted.tests if all(test is not each for each in answered)]

    # The steps

    def _step(
        self,
        title: str,
        versions: Callable[[], Iterable[HeapTuple]],
        filters: Sequence[Expression],
        *details: str,
    ) -> Step:
        opened, frame = self.opened, self.frame

        def produce() -> Iterator[Row]:
            before, after = frame.row[: opened.start], frame.row[opened.tuple_place + 1 :]
            missing, width = self.table.missing, -1 if before or after else len(self.table.columns)
            return (
                each.values + (each,)  # noqa: RUF005
                if len(each.values) == width
                else (*before, *each.values, *missing[len(each.values) :], each, *after)
                for each in versions()
            )

        shown = [detail for detail in details if not detail.endswith(": ")]
        return Step(self.context, f"{title} on {opened.label}", produce, [], shown, all_of(filters))

    def _seq_scan(self) -> Step:
        return self._step("Seq Scan", lambda: self.table.seq_scan(self.session), self.wanted.tests)

    def _tid_scan(self, test: Expression, arms: list[Restriction]) -> Step:
        def versions() -> Iterator[HeapTuple]:
            tids = {tid for arm in arms for tid in arm.keys(self.frame.row) if tid is not None}
            return TidScan(self.table, self.session).at(tids)

        return self._step("Tid Scan", versions, self._tests_but([test]), f"TID Cond: {test.text}")

    def _tid_range_scan(self, tests: list[Expression]) -> Step:
        def versions() -> Iterable[HeapTuple]:
            first: Tid = (0, 1)
            last: Tid = LAST_TID
            for bound in (self._on_ctid(test, *BOUNDS)[0] for test in tests):
                [tid] = bound.keys(self.frame.row)
                if tid is None:
                    return ()
                if bound.operator[0] == ">":
                    first = max(first, (tid[0], tid[1] + (bound.operator == ">")))
                elif bound.operator == "<":
                    last = min(last, (tid[0], tid[1] - 1) if tid[1] else (tid[0] - 1, 2**16))
                else:
                    last = min(last, tid)
            return TidScan(self.table, self.session).between(first, last)

        condition = f"TID Cond: {_all_of([test.text for test in tests])}"
        return self._step("Tid Range Scan", versions, self._tests_but(tests), condition)

    def _index_scan(self, path: IndexPath, kind: str = "Index Scan") -> Step:
        def versions() -> IndexScan:
            scan = IndexScan(path.index, KeyRange(), self.session)
            path.aim(scan.cursor, self.frame.row)
            return scan

        title = f"{kind}{' Backward' * path.backward} using {quote(path.index.name)}"
        return self._step(title, versions, path.filters, f"Index Cond: {_all_of(path.texts)}")

    def _index_only_scan(self, path: IndexPath) -> Step:
        step, start = self._index_scan(path, "Index Only Scan"), self.opened.start
        scans: list[IndexOnlyScan] = []
        drafts.before_each_run(scans.clear)
        places = [part.place for part in path.index.shape.parts]

        def produce() -> Iterator[Row]:
            scans.append(scan := IndexOnlyScan(path.index, KeyRange(), self.session))
            path.aim(scan.cursor, self.frame.row)
            row: list[Any] = list(self.frame.row)
            for values in scan:
                for place, value in zip(places, values, strict=True):
                    if place is not None:
                        row[start + place] = value
                yield tuple(row)

        step.produce = produce
        step.findings = lambda: [f"Heap Fetches: {sum(scan.heap_fetches for scan in scans)}"]
        step.outputs = [self.opened.values[place].text for place in places if place is not None]
        return step

    def _bitmap_scan(self, paths: list[IndexPath], recheck: str, filters: list[Expression]) -> Step:
        scans: list[BitmapScan] = []
        drafts.before_each_run(scans.clear)

        def entries(path: IndexPath) -> Iterable[Row]:
            scans.append(scan := BitmapScan(path.index, KeyRange(), self.session))
            path.aim(scan.cursor, self.frame.row)
            scan.cursor.backward = False
            return scan.cursor

        below = [
            Step(
                self.context,
                f"Bitmap Index Scan on {quote(path.index.name)}",
                partial(entries, path),
                details=[f"Index Cond: {_all_of(path.texts)}"] * bool(path.texts),
                alias=self.opened.alias,
            )
            for path in paths
        ]

        def from_all() -> Iterator[Row | None]:
            return (row for each in below for row in each.rows())

        either = Step(self.context, "BitmapOr", from_all, below, shows_no_rows=True)
        bitmap = either if below[1:] else below[0]

        def versions() -> Iterator[HeapTuple]:
            tids = [Entry(row).tid for row in bitmap.rows() if row]
            return scans[-1].visit(tids)

        def findings() -> list[str]:
            blocks = sum(scan.heap_blocks for scan in scans)
            return [f"Heap Blocks: exact={blocks}"] * bool(blocks)

        step = self._step("Bitmap Heap Scan", versions, filters, f"Recheck Cond: {recheck}")
        step.below, step.findings = [bitmap], findings
        return step


def _all_of(texts: Sequence[str]) -> str:
    return f"({' AND '.join(texts)})" if len(texts) > 1 else "".join(texts)
