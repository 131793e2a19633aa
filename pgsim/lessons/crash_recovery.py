"""Lesson 14: how the distance between checkpoints trades the log's size against recovery's work."""

from functools import lru_cache
from random import Random
from typing import Any, NamedTuple

import altair as alt

from pgsim.arguments import check_switch, check_whole
from pgsim.engine.format.tuples import HeapTuple
from pgsim.engine.heap.prune import prune_if_worthwhile
from pgsim.engine.recovery.crash import crash
from pgsim.engine.recovery.journal import Journal
from pgsim.engine.recovery.replay import Replay
from pgsim.engine.server import Server
from pgsim.engine.setup import Setup
from pgsim.engine.write import modify
from pgsim.experiments.pgbench import ACCOUNTS, account_row
from pgsim.views.charts import chart_of, draw_panels
from pgsim.views.picture import Picture
from pgsim.views.style import BLUE, GREY, INK

__all__ = ["DISTANCES", "checkpoints"]

PAGES, UPDATES, FILLFACTOR = 100, 1600, 90
DISTANCES = (25, 50, 100, 200, 400, 800, 1600)


class Costs(NamedTuple):
    log_bytes: int
    image_bytes: int
    records_replayed: int


@lru_cache(256)
def costs(every: int, images: bool = True, pages: int = PAGES, updates: int = UPDATES) -> Costs:
    """Update random rows, each in a transaction, and crash just before the next checkpoint."""
    server, random = Server(Setup(full_page_writes=images)), Random(0).random
    journal, session, wal = Journal(server), server.session(), server.wal
    table = server.create_table("accounts", ACCOUNTS, session, fillfactor=FILLFACTOR)
    rows: list[HeapTuple] = []
    while len(table.pages) <= pages:
        rows.append(modify.insert(table, account_row(len(rows) + 1), session))
    session.commit()
    wal.reset_counters()
    image_bytes = 0
    for left in range(updates, 0, -1):
        if left % every == 0 or left == updates:
            server.pool.checkpoint()
        kept = len(journal.kept)
        session.start_statement()
        old = rows[row := int(random() * (len(rows) - 1))]
        prune_if_worthwhile(table, session.read_and_pin(table, old.tid[0]), session)
        rows[row] = modify.update(
            table, old, (*old.values[:2], left, *old.values[3:]), (2,), session
        )
        session.end_statement()
        session.commit()
        image_bytes += sum(each.record.image_bytes for each in journal.kept[kept:])
    log_bytes = wal.bytes
    crash(journal)
    replay = Replay(journal)
    replay.redo()
    return Costs(log_bytes, image_bytes, len(replay.steps))


def checkpoints(every: int = 200, full_page_writes: bool = True) -> Picture:
    """The two costs of a checkpoint after `every` so many updates, beside other distances."""
    check_whole("every", every, 1, UPDATES)
    check_switch("full_page_writes", full_page_writes)
    found = {n: costs(n, bool(full_page_writes)) for n in sorted({*DISTANCES, int(every)})}
    own = found[every]
    summary = (
        f"{own.log_bytes / 1e6:.1f} MB of log, {own.image_bytes / own.log_bytes:.0%} of it images, "
        f"and {own.records_replayed:,} records to replay"
    )
    megabytes = {n: each.log_bytes / 1e6 for n, each in found.items()}
    records = {n: float(each.records_replayed) for n, each in found.items()}
    tallest = costs(DISTANCES[0], True).log_bytes / 1e6  # so that a switch moves bars, and not axes
    panels = [
        _bars("Log written", "MB", megabytes, every, ".1f", tallest),
        _bars("Recovery's work, at worst", "records replayed", records, every, ",.0f", 0),
    ]
    title = f"A checkpoint every {every:,} updates"
    workload = f"{UPDATES:,} updates of random rows on {PAGES} pages"
    return draw_panels(title, f"{workload}: {summary}.", panels, f"{title}: {summary}")


def _bars(
    title: str, unit: str, values: dict[int, float], chosen: int, form: str, at_least: float
) -> Any:
    rows = [
        {"every": n, "value": value, "colour": BLUE.strong if n == chosen else GREY.strong}
        for n, value in values.items()
    ]
    most = 1.12 * max(at_least, *values.values())
    base = chart_of(rows, title, 380).encode(
        x=alt.X("every:O", title="updates between checkpoints", axis={"labelAngle": 0}),
        y=alt.Y("value:Q", title=unit, scale={"domain": [0, most], "nice": False}),
    )
    numbers = base.mark_text(dy=-7, color=INK).encode(text=alt.Text("value:Q", format=form))
    return base.mark_bar().encode(fill=alt.Fill("colour:N", scale=None)) + numbers
