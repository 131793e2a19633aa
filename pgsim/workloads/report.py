"""A run as a student holds it: its counts, its samples, and the report on them."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from html import escape
from typing import TYPE_CHECKING, Any

from pgsim.arguments import wrong
from pgsim.engine.trace import plural
from pgsim.output import Output
from pgsim.sql.result import table_lines
from pgsim.views.picture import Bundle, Picture
from pgsim.workloads.findings import Finding
from pgsim.workloads.samples import HEADINGS, Sample
from pgsim.workloads.workload import Workload

if TYPE_CHECKING:
    from pgsim.workloads.real import RealRun

MOST_VARIANTS = 5


@dataclass(repr=False)
class Run:
    workload: Workload
    transactions: int
    samples: list[Sample]
    findings: list[Finding]
    failures: Mapping[str, int]
    waits: int
    seconds: float  # that pgsim took, which says nothing about PostgreSQL
    interrupted: bool
    real: "RealRun | None" = None

    @property
    def counts(self) -> dict[str, Any]:
        """What `--json` prints."""
        before = {each.relation: each.pages for each in self.samples if not each.transactions}
        last = sorted(each for each in self.samples if each.transactions == self.transactions)
        counts = {
            "seed": self.workload.seed,
            "relations": {
                each.relation: {
                    "pages_before": before.get(each.relation, 0),
                    "pages_after": each.pages,
                }
                | {"blks_read": each.blks_read, "blks_hit": each.blks_hit}
                for each in last
            },
            "tables": {
                each.relation: {"n_tup_upd": each.n_tup_upd, "n_tup_hot_upd": each.n_tup_hot_upd}
                for each in last
                if each.kind == "table"
            },
            "wal_bytes": last[0].wal_bytes if last else 0,
        }
        stopped = {"interrupted_after": self.transactions} if self.interrupted else {}
        return counts | stopped | ({"postgres": self.real.counts} if self.real else {})

    @property
    def headline(self) -> str:
        clients = plural(self.workload.clients, "client")
        parts = [f"{plural(self.transactions, 'transaction')} from {clients}"]
        parts += [f"{self.counts['wal_bytes'] / 1e6:,.2f} MB of log"]
        parts += [plural(self.waits, "wait") + " for a lock"] * bool(self.waits)
        parts += [plural(count, kind) for kind, count in self.failures.items()]
        return "Interrupted after " * self.interrupted + ", ".join(parts)

    def tables(self) -> Iterator[tuple[str, list[list[str]]]]:
        """A caption, and rows under `HEADINGS`."""
        yield self.headline, _rows(self.counts)
        if self.real:
            logged = self.real.counts["wal_bytes"] / 1e6
            caption = f"PostgreSQL {self.real.version}: {logged:,.2f} MB of log"
            caption += ", with its own now() and random()" * self.workload.goes_by_clock_or_chance
            yield caption, _rows(self.real.counts)

    def __repr__(self) -> str:
        lines = []
        for caption, rows in self.tables():
            lines += [caption, *table_lines([*HEADINGS], rows, [False] + [True] * 6), ""]
        for topic in dict.fromkeys(each.topic for each in self.findings):
            lines.append(f"{topic}:")
            lines += [
                f"  {f.relation}: {f.count:,} {f.cause}" for f in self.findings if f.topic == topic
            ]
        return "\n".join(lines).rstrip()

    def report(self) -> Picture:
        from pgsim.workloads.pictures import draw_report  # altair is slow to import

        return draw_report({"": self}, repr(self))

    def _repr_mimebundle_(self, **_: object) -> Bundle:
        return self.report()._repr_mimebundle_()

    def html(self) -> str:
        """One page, which needs no other file."""
        title = escape(", ".join(each.name for each in self.workload.scripts))
        sources = [*filter(None, [self.workload.setup]), *self.workload.scripts]
        shown = "".join(
            f"<h2>{escape(s.name)}</h2><pre>{escape(s.text[:20_000])}</pre>" for s in sources
        )
        return (
            f'<!doctype html><html lang="en"><meta charset="utf-8"><title>pgsim: {title}</title>'
            '<body style="font-family:sans-serif;max-width:960px;margin:2em auto">'
            f"<h1>{title}</h1>{self.report().svg}{shown}</body></html>"
        )

    def analyse(self, query: str) -> Output:
        """Ask DuckDB about the tables `samples` and `findings`."""
        from pgsim.analysis import ask, columns_of

        samples, findings = (columns_of(Sample), self.samples), (columns_of(Finding), self.findings)
        return ask(query, samples=samples, findings=findings)


def _rows(counts: Mapping[str, Any]) -> list[list[str]]:
    def cells(values: Sequence[int]) -> list[str]:
        return [f"{value:,}" for value in values] or ["", ""]

    return [
        [name, *cells([*own.values()]), *cells([*counts["tables"].get(name, {}).values()])]
        for name, own in counts["relations"].items()
    ]


def side_by_side(runs: Mapping[str, Run], *more: object) -> Picture:
    """One report on several runs of `bench`, by the names that they are to have."""
    from pgsim.workloads.pictures import draw_report

    is_runs = isinstance(runs, Mapping) and all(isinstance(run, Run) for run in runs.values())
    if more or not (is_runs and 0 < len(runs) <= MOST_VARIANTS):
        raise wrong("runs", f"a dict of 1 to {MOST_VARIANTS} results of pgsim.bench", runs)
    named = {str(name): run for name, run in runs.items()}
    return draw_report(named, "\n\n".join(f"{name}: {run!r}" for name, run in named.items()))
