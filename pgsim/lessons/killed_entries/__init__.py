"""Lesson 03: Tom Lane's four series of three runs, and the two ideas that followed."""

from functools import cache
from typing import Any

import altair as alt

from pgsim.arguments import check_choice, check_number, check_switch, check_whole
from pgsim.engine.trace import plural
from pgsim.history import old_planner
from pgsim.history.dead_tuples import DeadBitmapScan, DeadFlagScan
from pgsim.history.old_planner import index_scan_cost
from pgsim.lessons.killed_entries import workload as killed
from pgsim.lessons.killed_entries.study import SERIES, KilledStudy
from pgsim.lessons.killed_entries.workload import RUNS
from pgsim.scoring.jobs import shipped
from pgsim.scoring.reported import read_reported
from pgsim.views.charts import SERIES_COLOURS, bars, chart_of, draw_panels, lines
from pgsim.views.picture import Picture
from pgsim.views.style import GREY, ORANGE, RED

__all__ = ["index_scan_cost", "proposals", "seq_scan_cost", "three_runs"]

SCANS = {"sequential": "seqscan", "index": "indexscan"}
PROPOSALS = {"the patch alone": None, "dead flag": DeadFlagScan, "bitmap": DeadBitmapScan}


@cache
def _study() -> KilledStudy:
    return KilledStudy.fitted_to(full=shipped())


def three_runs(scans: str = "sequential", patch: bool = False, run: int = 3) -> Picture:
    """All four series, and what a transaction has to do in one run of one of them."""
    check_choice("scans", scans, SCANS)
    check_switch("patch", patch)
    check_whole("run", run, 1, RUNS)
    study, table = _study(), read_reported()
    names = {
        (scan, build): f"{shown} scans, {build}"
        for shown, scan in SCANS.items()
        for build in ("before", "after")
    }
    simulated = {
        names[each]: {n + 1.0: study.tps(*each, n) for n in range(RUNS)} for each in SERIES
    }
    reported: list[dict[str, Any]] = [
        {"series": names[scan, build], "x": n, "y": table[f"killed/{scan}/{build}/run{n}"].value}
        for scan, build in SERIES
        for n in range(1, RUNS + 1)
    ]
    x = alt.X(
        "x:Q", title="run", scale={"domain": [0.8, 3.2]}, axis={"values": [1, 2, 3], "format": "d"}
    )
    y = alt.Y("y:Q", title="transactions per second", scale={"domain": [0, 35]})
    heading, series = (
        "Simulated (lines) and reported (dots)",
        (SCANS[scans], "after" if patch else "before"),
    )
    colour = alt.Fill(
        "series:N", scale={"domain": list(simulated), "range": SERIES_COLOURS}, legend=None
    )
    dots = chart_of(reported, heading, 470, 230).mark_point(size=55, opacity=1, stroke=None)
    tps = simulated[names[series]][run]
    chosen = chart_of([{"x": run, "y": tps}], heading, 470, 230).mark_point(
        size=330, color=GREY.dark
    )
    left = (
        lines(simulated, heading, x, y, 470, 230)
        + dots.encode(x=x, y=y, fill=colour)
        + chosen.encode(x=x, y=y)
    )

    work = study.work(*series)[run - 1]
    labels = {
        "reads": f"disk: {work.reads:.1f} pages read",
        "tuples_tested": f"CPU: {_rounded(work.tuples_tested)} tuples tested by scans",
        "heap_fetches": f"CPU: {_rounded(work.heap_fetches)} heap fetches",
    }
    spent = study.times(work, study.prices)
    times = {label: spent[kind] for kind, label in labels.items()}
    labelled = {f"{label}, {time:.0f} ms": time for label, time in times.items()}
    colours = [GREY.dark, ORANGE.strong, ORANGE.strong]
    right = bars(
        labelled,
        "One transaction, in the circled run",
        "simulated ms",
        330,
        230,
        at_least=60,
        colours=colours,
    )
    title = f"{names[series].capitalize()} the patch, run {run}: {tps:.1f} tps, simulated"
    subtitle = "pgbench with 5 clients, 5,000 transactions in each run, and no VACUUM in between."
    return draw_panels(title, subtitle, [left, right], "\n  ".join([title, *labelled]))


def proposals(rows: int = 10) -> Picture:
    """A sequential scan after 5,000 updates, under each way of skipping dead tuples."""
    check_whole("rows", rows, 1, 100_000)
    work = {name: killed.repeated_scan(policy, rows) for name, policy in PROPOSALS.items()}
    plain = work["the patch alone"]
    panels, title = [], f"Scanning {plural(rows, 'row')}, after {killed.TRANSACTIONS:,} updates"
    told = [title]
    for heading, count, unit, most, colour in (
        ("Tuples tested", "tuples_tested", "tuples", plain.tuples_tested, ORANGE.strong),
        ("Flags read instead", "flags_read", "flags", plain.tuples_tested, GREY.strong),
        ("Pages visited", "pages_visited", "pages", plain.pages_visited + 1, RED.strong),
    ):
        counts = {name: getattr(each, count) for name, each in work.items()}
        labelled = {f"{name}: {amount:,}": amount for name, amount in counts.items()}
        panels.append(bars(labelled, heading, unit, 270, 130, at_least=most, colours=[colour]))
        told.append(f"  {heading}: {'; '.join(labelled)}")
    subtitle = "An earlier scan has been over the table, and set any flags."
    return draw_panels(title, subtitle, panels, "\n".join(told))


def seq_scan_cost(pages: int, tuples: int) -> float:
    """What the planner of 2002 thought that a scan of so large a table would cost."""
    check_number("pages", pages, 0, 2**32)
    check_number("tuples", tuples, 0, 2**42)
    return old_planner.seq_scan_cost(pages, tuples)


def _rounded(count: float) -> str:
    return f"{float(f'{count:.3g}'):,.0f}"
