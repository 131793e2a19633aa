"""EXPLAIN: the steps of a plan and, with ANALYZE, what each one did.

There is no planner and no clock, so there are no costs and no times. It reads like
PostgreSQL's EXPLAIN (COSTS OFF, TIMING OFF, SUMMARY OFF).
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from pgsim.engine.errors import PgError
from pgsim.engine.locks.waits import Waits
from pgsim.sql.commands import execute
from pgsim.sql.commands.maintain import switches
from pgsim.sql.context import Context
from pgsim.sql.query.plan import Step
from pgsim.sql.syntax.tokens import quote
from pgsim.sql.syntax.tree import Explain
from pgsim.sql.values.expression import displayed

BUFFER_COUNTS = ("hit", "read", "dirtied", "written")
WAL_COUNTS = ("records", "fpi", "bytes")
SHOWN = ("analyze", "buffers", "wal", "verbose")


def explain(node: Explain, context: Context) -> Waits[list[str]]:
    options = switches(node.options, "EXPLAIN", "analyze verbose buffers wal costs timing summary")
    analyze, buffers, wal, verbose = (options.get(name, False) for name in SHOWN)
    for name in ("wal", "timing"):
        if options.get(name) and not analyze:
            raise PgError("22023", f"EXPLAIN option {name.upper()} requires ANALYZE")
    query = yield from execute.plan(node.statement, context)
    step = query.step
    context.command_used |= context.writes or context.locks_rows
    if analyze:
        context.measuring = True
        yield from execute.Runnable(query, keep_rows=False).run()
    printer = _Printer(analyze, buffers, wal, verbose, context.relations_read > 1)
    return list(printer.lines(step, 0, context.subplans))


@dataclass
class _Printer:
    analyze: bool
    buffers: bool
    wal: bool
    verbose: bool
    several_tables: bool

    def lines(
        self, step: Step, indent: int, subplans: Sequence[tuple[str, Step]] = ()
    ) -> Iterator[str]:
        while not step.title:
            [step] = step.below
        margin = " " * (indent + 2)
        title = displayed(step.title, lambda _: self.verbose)
        yield (margin[6:] + "->  " if indent else "") + title + self._actual(step)
        yield from (margin + detail for detail in self._details(step))
        for name, subplan in subplans:
            yield margin + name
            yield from self.lines(subplan, indent + 8)
        for below in step.below:
            yield from self.lines(below, indent + 6)

    def _actual(self, step: Step) -> str:
        counted = step.counts_as or step
        if not self.analyze:
            return ""
        if not counted.loops:
            return " (never executed)"
        rows = 0 if step.shows_no_rows else round(counted.returned / counted.loops)
        return f" (actual rows={rows} loops={counted.loops})"

    def _details(self, step: Step) -> Iterator[str]:
        def qualifies(name: str) -> bool:
            return self.verbose or (self.several_tables and name != quote(step.alias))

        if self.verbose and step.outputs:
            yield "Output: " + displayed(", ".join(step.outputs), lambda _: self.several_tables)
        details = [*step.when_verbose * self.verbose, *step.details]
        details += [f"Filter: {step.condition.text}"] if step.condition else []
        yield from (displayed(detail, qualifies) for detail in details)
        if step.removed:
            yield f"Rows Removed by Filter: {round(step.removed / step.loops)}"
        yield from step.findings() if self.analyze else ()
        counts = (step.counts_as or step).buffers
        pools = [
            " ".join(
                [pool, *(f"{name}={n}" for name, n in zip(BUFFER_COUNTS, four, strict=True) if n)]
            )
            for pool, four in (("shared", counts[:4]), ("local", counts[4:]))
            if any(four)
        ]
        if self.buffers and pools:
            yield f"Buffers: {', '.join(pools)}"
        logged = zip(WAL_COUNTS, (step.counts_as or step).wal, strict=True)
        if self.wal and (amounts := " ".join(f"{name}={n}" for name, n in logged if n)):
            yield f"WAL: {amounts}"
