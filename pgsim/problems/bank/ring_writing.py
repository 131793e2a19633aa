"""Assignment 08: what the log costs a ring, and what a ring should do about it."""

from collections import Counter
from collections.abc import Iterator, Mapping
from functools import cached_property, partial
from math import sqrt
from typing import Any, ClassVar

from pgsim.database import Database
from pgsim.engine.format.page import Page
from pgsim.engine.pool.buffers import BufferPool
from pgsim.engine.rings import Ring
from pgsim.experiments.bench import Bench, Counts, PlainTable
from pgsim.history.eras import preset
from pgsim.history.old_buffers import FreeListVacuum
from pgsim.problems.bank.plugged_in import GivenRing, PluggedIn, Rule
from pgsim.problems.kinds import Construction, Diagnosis, Prediction, Tuning
from pgsim.problems.problem import Dice, UnusableError, markdown_table

POOL = 256


def _busy_server(**settings: Any) -> tuple[Bench, PlainTable]:
    """A pool that is full of other people's pages, and those pages."""
    bench = Bench(preset(shared_buffers=POOL, **settings))
    others = bench.table("others", POOL)
    bench.look_up(others.pages)
    return bench, others


def _untidy_table(bench: Bench, pages: int, dead_row_every: int | None) -> PlainTable:
    """Every page needs a hint, and some have a dead row."""
    table = bench.table("t", pages)
    for page in table.pages:
        page.needs_hints = True
        page.has_dead_row = bool(dead_row_every and page.block % dead_row_every == 0)
    return table


def _vacuum(ring: int, pages: int, dead_row_every: int | None) -> tuple[Counts, int]:
    """What it counted, and how many of other people's pages it evicted."""
    bench, others = _busy_server(ring_policy=partial(GivenRing, size=ring))
    counts = bench.run(bench.vacuum(_untidy_table(bench, pages, dead_row_every)))
    return counts, POOL - others.cached()


class Flushes(Prediction):
    answer_length = 3
    hints = (
        "Page 0 has a dead row. Which page needs its buffer, and what does that flush cover?",
        "After a flush, find the first page whose change is not on disk. When is its turn?",
    )

    def draw(self, dice: Dice) -> None:
        self.ring = dice.between(6, 12)
        self.gap = self.ring - dice.between(1, 2)
        self.pages = 2 * self.gap * dice.between(8, 20)

    def statement(self) -> str:
        sparse = f"pages 0, {self.gap}, {2 * self.gap} and so on"
        table = markdown_table(
            ["table", "has a dead row on"], [("a", "every page"), ("b", "no page"), ("c", sparse)]
        )
        return f"Each table has {self.pages} pages, and the ring {self.ring} buffers.\n\n{table}"

    def truth(self) -> list[float]:
        return [_vacuum(self.ring, self.pages, gap)[0].wal_flushes for gap in (1, None, self.gap)]

    def mistakes(self) -> Mapping[str, list[float]]:
        every, none, some = self.truth()
        return {
            "A hint bit is not logged, so its page can be written at once.": [every, every, every],
            "Table b's pages are dirty, but what is in the log about them?": [every, every, some],
            "The ring's first lap takes new buffers, and needs no flush.": [every + 1, none, some],
            "A page with no dead row adds nothing to the log, so its turn costs no flush.": [
                every,
                none,
                every,
            ],
            "One flush covers every change so far, and not just the page that forced it.": [
                self.pages - self.ring,
                none,
                2 * some - 1,
            ],
            "In table c, has another dead row been removed by the time of the first flush?": [
                every,
                none,
                2 * some - 1,
            ],
        }


class WhoWrote(Diagnosis):
    causes: ClassVar = {
        "vacuum": "`VACUUM`, removing a row from every page",
        "old vacuum": "the same, but handing each buffer back to the free list, as before 8.3",
        "hints": "a `SELECT`, the first to read a table since it was loaded",
        "delete": "a `DELETE` of one row from every page",
        "copy": "`COPY` into an empty table",
    }
    signs: ClassVar = {
        "vacuum": "That would read the table, stay in its ring, and flush once a lap.",
        "old vacuum": "That is a ring of one. How often would it flush?",
        "hints": "That would dirty every page, and log nothing.",
        "delete": "A scan's ring drops a page rather than flush for it. What is evicted then?",
        "copy": "A load makes its pages. Would it read any?",
    }
    hints = (
        "Divide the pages written by the flushes. What does that say about the ring?",
        "One job logs nothing, one reads nothing, and one does not stay in its ring.",
    )

    def examine(self, cause: str, dice: Dice) -> Mapping[str, float]:
        old = {"rings": False, "ring_policy": FreeListVacuum} if cause == "old vacuum" else {}
        bench, others = _busy_server(**old)
        pages = dice.between(600, 900)
        if cause == "copy":
            job = bench.copy(bench.table("t"), pages)
        elif "vacuum" in cause:
            job = bench.vacuum(_untidy_table(bench, pages, 1))
        else:
            table = _untidy_table(bench, pages, None)
            job = bench.delete(table) if cause == "delete" else bench.select(table)
        counts = bench.run(job)
        return {
            "reads": counts.reads,
            "written": counts.written,
            "wal_kb": round(counts.wal_bytes / 1024),
            "wal_flushes": counts.wal_flushes,
            "others_evicted": POOL - others.cached(),
        }


class Images(Construction):
    allowed = ("DELETE", "CHECKPOINT")
    most_statements = 3
    hints = (
        "Plan the images first, and then delete the other rows where they cost no image.",
        "You need more images than the table has pages. What makes a page log a second one?",
        "Row n is on page n / 5, rounded down, so n % 5 = 0 picks one row from each page.",
    )
    ROWS_A_PAGE = 5

    def draw(self, dice: Dice) -> None:
        self.pages = dice.between(8, 16)
        self.images = self.pages + dice.between(2, self.pages - 2)
        self.rows = self.images + dice.between(2, self.pages)

    def setup(self) -> str:
        last = self.ROWS_A_PAGE * self.pages - 1
        return f"""CREATE TABLE t (n int, pad char(1400));  -- {self.ROWS_A_PAGE} rows to a page
            INSERT INTO t SELECT n, '' FROM generate_series(0, {last}) n;
            CHECKPOINT;"""

    def database(self) -> Database:
        db = super().database()
        db._server.wal.reset_counters()  # the start logs an image of its own, for an index
        return db

    def goal(self) -> str:
        return (
            f"delete exactly {self.rows} rows, and log exactly {self.images} full-page images "
            "in doing so."
        )

    def faults(self, db: Database) -> Iterator[str]:
        images = db._server.wal.full_page_images
        deleted = self.ROWS_A_PAGE * self.pages - db.sql("SELECT count(*) FROM t").value
        if deleted != self.rows:
            yield f"Rows deleted: {deleted}, and not {self.rows}."
        if images != self.images:
            advice = (
                " A page logs one at its first change after a checkpoint, however many of its "
                "rows go."
            ) * (images < self.images)
            yield f"Images logged: {images}, and not {self.images}.{advice}"


class SweetSpot(Tuning):
    choices = range(1, POOL + 1)
    advice: ClassVar = {"ms": "Which costs more at this size, the flushes or the evictions?"}
    hints = (
        "Write the cost as a formula in the ring's size, n. How many flushes? How many evictions?",
        "One term is a multiple of 1/n and the other of n. The sum is least where they are equal.",
    )

    def draw(self, dice: Dice) -> None:
        self.pages = 50 * dice.between(20, 38)  # under 16 MB of log, whose end forces a flush
        self.flush_ms = dice.pick([0.1, 0.2, 0.5, 1, 2, 4, 8, 12])
        self.eviction_ms = dice.between(2, 8)

    def workload(self) -> str:
        return (
            f"The table has {self.pages:,} pages. A flush costs {self.flush_ms} ms, "
            f"and an eviction {self.eviction_ms} ms."
        )

    def costs(self, choice: int) -> Mapping[str, float]:
        counts, evicted = _vacuum(choice, self.pages, 1)
        ms = round(counts.wal_flushes * self.flush_ms + evicted * self.eviction_ms, 1)
        return {"flushes": counts.wal_flushes, "evictions": evicted, "ms": ms}

    @cached_property
    def _budget(self) -> Mapping[str, float]:
        balanced = round(sqrt(self.pages * self.flush_ms / self.eviction_ms))
        return {"ms": round(1.01 * self.costs(balanced)["ms"], 1)}

    def budget(self) -> Mapping[str, float]:
        return self._budget


class _StudentRing(Ring):
    """It does just as it is told, and counts in `harm` what the engine would never have done."""

    def __init__(
        self, pool: BufferPool, size: int, rule: Rule, job: str, harm: Counter[str]
    ) -> None:
        super().__init__(pool, size)
        self.rule, self.job, self.harm = rule, job, harm

    def victim(self) -> Page | None:
        while True:
            self.current = (self.current + 1) % len(self.slots)
            buffer = self.slots[self.current]
            page = None if buffer is None else self.pool.pages[buffer]
            if page is None or page.pins:
                return None
            if self._obey(page) == "reuse":
                return page
            self.let_go(page, "the rule says so")

    def _obey(self, page: Page) -> str:
        wal = self.pool.wal
        *preparations, last = _checked(self.rule(self.job, page.dirty, page.lsn, wal.flushed_lsn))
        for step in preparations:
            if step == "flush":
                wal.flush(wal.lsn)
            else:
                self.harm["written before its log"] += self.pool.needs_flush(page)
                page.fork.buffers.written += 1
                page.dirty = False
        if last == "reuse":
            self.harm["changes lost"] += page.dirty
            page.dirty = False
        return last


def _checked(steps: Any) -> list[str]:
    if isinstance(steps, list | tuple) and steps:
        *preparations, last = steps
        if last in ("reuse", "drop") and all(step in ("flush", "write") for step in preparations):
            return list(steps)
    raise UnusableError(f"{steps!r:.60} is not a list of steps that ends with one reuse or drop.")


def _steps_that(
    *,
    ahead: int = 1,
    any_dirty: bool = False,
    drops: tuple[str, ...] = ("scan",),
    waiting: tuple[str, ...] = ("flush", "write", "reuse"),
    ready: tuple[str, ...] = ("write", "reuse"),
) -> Rule:
    def steps(job: str, dirty: bool, lsn: int, flushed_lsn: int) -> tuple[str, ...]:
        if not dirty:
            return ("reuse",)
        if any_dirty or lsn >= flushed_lsn + ahead:
            return ("drop",) if job in drops else waiting
        return ready

    return steps


class DirtyBuffer(PluggedIn):
    parameters = ("job", "ring", "pages")
    outcome_is = "the flushes, the writes and the buffers taken from the pool"
    mistakes: ClassVar = {
        "Not every dirty page is waiting for a flush.": _steps_that(any_dirty=True),
        "A record that ends just where the flush ended is on disk.": _steps_that(ahead=0),
        "A scan may be a bulk DELETE, and should not wait on every lap.": _steps_that(drops=()),
        "A VACUUM that dropped its pages would flood the pool.": _steps_that(
            drops=("scan", "vacuum")
        ),
        "The log comes first: a crash between the two could not be repaired.": _steps_that(
            waiting=("write", "flush", "reuse")
        ),
        "A dirty page must be written, even if its log is safe.": _steps_that(ready=("reuse",)),
    }
    hints = (
        "A page is clean, dirty and ready to be written, or dirty and waiting for a flush.",
        "The job matters in only one of those three cases.",
    )

    def draw(self, dice: Dice) -> None:
        self.cases = [("vacuum", 2, "LH.L" + "".join(dice.shuffled("LLH.")))]
        for job in ("scan", "vacuum"):
            for mix in ("....", "HHHH", "LLLL", "LH..", "LLH.", "LHHH"):
                self.cases.append((job, dice.between(2, 5), "".join(dice.shuffled(mix * 5))))

    def boundary_cases(self) -> list[tuple[Any, ...]]:
        rings = [
            (2, "LL.."),  # a page's record ends just where the last flush did
            (2, "LLL."),  # the same, with more of the log waiting
            (3, "LLLL."),  # it ends before that
            (2, "LLL.."),  # it is the first after that
            (2, "HL."),  # a hint, and then a clean page, while the log is behind
            (2, ".L."),
        ]
        return [(job, size, pages) for job in ("scan", "vacuum") for size, pages in rings]

    def outcome(self, rule: Rule | None, *case: Any) -> dict[str, int]:
        job, size, marks = case
        harm: Counter[str] = Counter()
        kind = partial(_StudentRing, rule=rule, job=job, harm=harm) if rule else None
        bench = Bench(preset(ring_policy=partial(GivenRing, size=size, kind=kind)))
        table = bench.table("t", len(marks))
        for page in bench.select(table) if job == "scan" else bench.vacuum(table):
            if marks[page.block] == "H":
                bench.pool.mark_dirty(page)
            elif marks[page.block] == "L":
                bench.log(page)
        counts = {"flushes": bench.server.wal.flushes, "writes": table.buffers.written}
        return counts | {"buffers": table.cached()} | +harm
