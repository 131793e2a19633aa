"""The report: six charts over time, and under them each run's totals and causes."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import replace
from itertools import groupby, pairwise
from typing import Any, Protocol

import altair as alt

from pgsim.views.canvas import Canvas
from pgsim.views.charts import SERIES_COLOURS, draw_panels, lines
from pgsim.views.lettering import BOLD, clip, clip_middle
from pgsim.views.picture import Picture
from pgsim.views.style import GREY, INK, MARGIN, MUTED, RULE, WIDTH
from pgsim.workloads.findings import HELD_BACK, NOT_HOT, Finding
from pgsim.workloads.samples import HEADINGS, Sample

PANEL_WIDTH, PANEL_HEIGHT, LINE, MOST_LISTED = 225, 120, 17, 8
Moment = Sequence[Sample]  # one of each relation
Measure = Callable[[Moment, Moment], float | None]  # of a moment, given the one before


class Run(Protocol):
    transactions: int
    samples: list[Sample]
    findings: list[Finding]

    def tables(self) -> Iterator[tuple[str, list[list[str]]]]: ...


def _total(name: str, *kinds: str) -> Measure:
    return lambda now, _: sum(getattr(s, name) for s in now if s.kind in kinds)


def _share(part: str, *whole: str) -> Measure:
    def measure(now: Moment, before: Moment) -> float | None:
        def added(name: str) -> int:
            return sum(getattr(s, name) for s in now) - sum(getattr(s, name) for s in before)

        return 100 * added(part) / total if (total := sum(map(added, whole))) > 0 else None

    return measure


MEASURES: list[tuple[str, str, Measure]] = [
    ("Tables", "pages", _total("pages", "table", "toast")),
    ("Indexes", "pages", _total("pages", "index")),
    ("Dead tuples", "tuples", _total("dead_tuples", "table", "toast")),
    ("Updates that are HOT", "%", _share("n_tup_hot_upd", "n_tup_upd")),
    ("Hit rate", "%", _share("blks_hit", "blks_hit", "blks_read")),
    ("Log written", "MB", lambda now, _: now[0].wal_bytes / 1e6),
]


def draw_report(runs: Mapping[str, Run], text: str) -> Picture:
    panels = [_panel(runs, *measure) for measure in MEASURES]
    grid = alt.vconcat(*(alt.hconcat(*panels[n : n + 3], spacing=24) for n in (0, 3)), spacing=14)
    subtitle = (
        "Simulated, from a cold pool. The two shares are of the interval since the last sample."
    )
    charts = draw_panels("The workload over time", subtitle, [grid], "")
    canvas, y = Canvas(), 6.0
    for (name, run), colour in zip(runs.items(), SERIES_COLOURS, strict=False):
        y = _draw_totals(canvas, y, name, run, colour)
    return replace(charts + canvas.finish(y + 10, ""), text=text)


def _panel(runs: Mapping[str, Run], title: str, unit: str, measure: Measure) -> Any:
    series = {}
    for name, run in runs.items():
        moments = [list(same) for _, same in groupby(run.samples, lambda s: s.transactions)]
        values = (
            (now[0].transactions, measure(now, before))
            for before, now in pairwise(moments[:1] + moments)
        )
        series[name] = {float(x): y for x, y in values if y is not None}
    longest = max(1, *(run.transactions for run in runs.values()))
    x = alt.X(
        "x:Q",
        title="transactions",
        scale={"domain": [0, longest], "nice": False},
        axis={"tickCount": 4},
    )
    most = (
        104
        if unit == "%"
        else 1.08 * max([0.01, *(y for s in series.values() for y in s.values())])
    )
    axis = {"tickCount": 4, "minExtent": 40, "tickMinStep": 0.01 if unit == "MB" else 1}
    y = alt.Y(
        "y:Q",
        title=unit,
        scale={"domain": [0, max(most, axis["tickMinStep"])], "nice": False},
        axis=axis,
    )
    return lines(series, title, x, y, PANEL_WIDTH, PANEL_HEIGHT)


def _draw_totals(canvas: Canvas, y: float, name: str, run: Run, colour: str) -> float:
    room = WIDTH - 2 * MARGIN
    for number, (caption, rows) in enumerate(run.tables()):
        heading = f"{name}: {caption}" if name and not number else caption
        canvas.text(
            MARGIN,
            y := y + 24,
            clip(heading, room / BOLD, 13),
            size=13,
            fill=colour if name else INK,
            bold=True,
        )
        for row in (HEADINGS, *rows[:MOST_LISTED]):
            ink, y = MUTED if row is HEADINGS else INK, y + LINE
            canvas.text(MARGIN, y, clip_middle(row[0], 250, 12), fill=ink)
            for place, cell in enumerate(row[1:]):
                canvas.text(MARGIN + 360 + 100 * place, y, cell, fill=ink, anchor="end")
            canvas.line(
                (MARGIN, y + 4),
                (MARGIN + 860, y + 4),
                GREY.strong if row is HEADINGS else RULE,
                0.6,
            )
        y = canvas.notes(
            [f"And {len(rows) - MOST_LISTED:,} more."] * bool(rows[MOST_LISTED:]), MARGIN, y
        )
    for topic in (NOT_HOT, HELD_BACK):
        found = [each for each in run.findings if each.topic == topic]
        canvas.text(
            MARGIN, y := y + LINE + 6, topic + ": none" * (not found), fill=MUTED, bold=True
        )
        for each in found[:MOST_LISTED]:
            canvas.text(MARGIN + 64, y := y + LINE, f"{each.count:,}", bold=True, anchor="end")
            words = f"{each.cause} ({clip_middle(each.relation, 160, 12)})"
            canvas.text(MARGIN + 72, y, clip(words, room - 72, 12))
        y = canvas.notes(
            [f"And {len(found) - MOST_LISTED:,} more."] * bool(found[MOST_LISTED:]), MARGIN, y
        )
    return y + 6
