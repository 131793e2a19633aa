"""Pictures of pgbench runs."""

from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

import altair as alt

from pgsim.lessons.hot_under_load.workload import Counts
from pgsim.views.charts import SERIES_DASHES, chart_of, draw_panels
from pgsim.views.lettering import clip_middle
from pgsim.views.picture import Picture
from pgsim.views.style import BLUE, GREEN, GREY, INK, ORANGE, PURPLE, RED


class Run(NamedTuple):
    counts: Counts
    limits: dict[str, float]  # the transactions a second that the disk and the CPU each allow
    setting: str

    @property
    def tps(self) -> float:
        return min(self.limits.values())

    def growth(self, name: str) -> float:
        """As a share of its size at the start."""
        return self.counts.growth[name] / self.counts.initial_pages[name]

    def __repr__(self) -> str:
        counts = self.counts
        return (
            f"table {self.growth('accounts'):+.0%}, index {self.growth('accounts_pkey'):+.0%}, "
            f"{counts.hot_updates['accounts'] / counts.updates['accounts']:.0%} HOT, "
            f"{counts.writes / counts.transactions:.2f} page writes a transaction, "
            f"{self.tps:,.0f} tps (simulated, {_bottleneck(self)}-bound)"
        )


def draw_runs(runs: Mapping[str, Run], title: str) -> Picture:
    names = list(runs)
    # Blue is HOT and red is the farthest from it, in every chart.
    without_hot = [RED.strong, PURPLE.strong, GREEN.strong, ORANGE.strong]
    with_hot = [BLUE.strong, "#56b4e9", INK, GREY.strong]
    colours = [
        (with_hot if run.counts.hot_updates["accounts"] else without_hot).pop(0)
        for run in reversed(list(runs.values()))
    ]
    colour = alt.Scale(domain=names, range=colours[::-1])
    dashes = alt.Scale(domain=names, range=SERIES_DASHES[: len(names)])

    legend = alt.Legend(title=None, labelLimit=800 // len(names) - 40)

    def growth(relation: str, heading: str) -> Any:
        rows = [
            {
                "run": name,
                "done": done / run.counts.transactions,
                "growth": pages[relation] / run.counts.initial_pages[relation] - 1,
            }
            for name, run in runs.items()
            for done, pages in run.counts.pages_over_time
        ]
        top = max(1.05, *(run.growth(relation) for run in runs.values()))
        return (
            chart_of(rows, heading, 215)
            .mark_line(strokeWidth=2.5)
            .encode(
                x=alt.X(
                    "done:Q", title="share of the run", axis={"format": "%", "values": [0, 0.5, 1]}
                ),
                y=alt.Y(
                    "growth:Q",
                    title="growth in pages",
                    axis={"format": "+.0%", "tickCount": 5},
                    scale={"domain": [0, top], "nice": False},
                ),
                color=alt.Color("run:N", scale=colour, legend=legend),
                strokeDash=alt.StrokeDash("run:N", scale=dashes, legend=legend),
            )
        )

    rows = [
        {
            "run": name,
            "tps": run.tps,
            "label": [
                f"{clip_middle(name, 150, 11)}: {run.tps:,.0f} tps, {_bottleneck(run)}-bound",
                f"table {run.growth('accounts'):+.0%}, index {run.growth('accounts_pkey'):+.0%}, "
                f"{run.counts.writes / run.counts.transactions:.2f} writes a transaction",
            ],
        }
        for name, run in runs.items()
    ]
    base = chart_of(rows, "Simulated throughput", 296).encode(
        y=alt.Y("run:N", sort=names, axis=None)
    )
    top = max(2800, *(run.tps for run in runs.values()))
    bars = base.mark_bar(size=10, yOffset=14).encode(
        x=alt.X(
            "tps:Q",
            title="transactions a second",
            scale={"domain": [0, top]},
            axis={"tickCount": 5, "grid": False},
        ),
        color=alt.Color("run:N", scale=colour, legend=legend),
    )
    labels = base.mark_text(
        align="left", dy=-13, dx=2, fontSize=11, lineHeight=13, color=INK
    ).encode(x=alt.value(0), text="label:N")
    settings = {run.setting for run in runs.values()}
    return draw_panels(
        title,
        settings.pop() if len(settings) == 1 else "scale model",
        [growth("accounts", "The table"), growth("accounts_pkey", "Its index"), bars + labels],
        "\n".join([title, *(f"  {name}: {run!r}" for name, run in runs.items())]),
    )


def draw_crowd(counts: Counts, title: str, subtitle: str) -> Picture:
    """Tellers and branches: how they grew, and how often a pin kept them from being pruned."""
    tables = ["branches", "tellers"]
    lines = {name: (counts, name) for name in tables}
    growth = _sizes(lines, "Size", [GREEN.dark, PURPLE.strong], top=100)
    outcomes = {"done": counts.prunes, "blocked by a pin": counts.prunes_blocked_by_pin}
    tries = [
        {"what": f"{name}, {outcome}", "outcome": outcome, "times": by_table[name]}
        for name in tables
        for outcome, by_table in outcomes.items()
    ]
    most = max(250, *(by_table[name] * 1.15 for by_table in outcomes.values() for name in tables))
    base = chart_of(tries, "Attempts to prune", 300).encode(
        x=alt.X("times:Q", title="times", scale={"domain": [0, most]}, axis={"tickCount": 5}),
        y=alt.Y("what:N", sort=None, title=None),
    )
    fill = alt.Scale(domain=list(outcomes), range=[BLUE.strong, ORANGE.strong])
    bars = base.mark_bar(size=20).encode(fill=alt.Fill("outcome:N", scale=fill, legend=None))
    labels = base.mark_text(align="left", dx=4, color=INK).encode(text="times:Q")
    text = [
        f"  {name}: +{counts.growth[name]} pages, index +{counts.growth[name + '_pkey']}; "
        f"{counts.prunes[name]} prunes, {counts.prunes_blocked_by_pin[name]} blocked by a pin"
        for name in tables
    ]
    return draw_panels(title, subtitle, [growth, bars + labels], "\n".join([title, *text]))


def draw_small_tables(
    runs: Mapping[str, Counts], title: str, subtitle: str, shaded: Sequence[tuple[int, int]] = ()
) -> Picture:
    """The same two tables, unpatched and with HOT. `shaded` are spans of transactions."""
    tables = ["branches", "tellers"]
    largest = {
        (name, run): max(pages[name] for _, pages in each.pages_over_time)
        for name in tables
        for run, each in runs.items()
    }
    panels = []
    for name in tables:
        lines = {run: (each, name) for run, each in runs.items()}
        panel = _sizes(lines, name, [RED.strong, BLUE.strong], max(largest.values()))
        if shaded:
            spans = chart_of([{"done": a, "until": b} for a, b in shaded], name, 390)
            panel = spans.mark_rect(color=GREY.pale).encode(x="done:Q", x2="until:Q") + panel
        panels.append(panel)
    text = [
        f"  {name}, {run}: {pages:,} pages at most, "
        f"{runs[run].initial_pages[name] + runs[run].growth[name]:,} in the end"
        for (name, run), pages in largest.items()
    ]
    text += [f"  shaded: from {began:,} to {ended:,}" for began, ended in shaded]
    return draw_panels(title, subtitle, panels, "\n".join([title, *text]))


def _sizes(
    lines: Mapping[str, tuple[Counts, str]], title: str, colours: list[str], top: int
) -> Any:
    """Pages against transactions, with a line for each (run, table)."""
    rows = [
        {"line": line, "done": done, "pages": pages[table]}
        for line, (counts, table) in lines.items()
        for done, pages in counts.pages_over_time
    ]
    domain = list(lines)
    return (
        chart_of(rows, title, 390)
        .mark_line(strokeWidth=2.5)
        .encode(
            x=alt.X("done:Q", title="transactions", axis={"tickCount": 5}, scale={"nice": False}),
            y=alt.Y("pages:Q", title="pages", scale={"domain": {"unionWith": [0, top]}}),
            color=alt.Color("line:N", scale={"domain": domain, "range": colours}, title=None),
            strokeDash=alt.StrokeDash(
                "line:N", scale={"domain": domain, "range": SERIES_DASHES}, title=None
            ),
        )
    )


def _bottleneck(run: Run) -> str:
    return min(run.limits, key=run.limits.__getitem__)
