"""Recovery as a timeline: the records, what came of each, and the page that they are about."""

from collections.abc import Sequence
from contextlib import suppress
from typing import NamedTuple

from pgsim.engine.format.heap_page import HeapPage
from pgsim.engine.format.printing import show_lsn
from pgsim.engine.pool import records
from pgsim.engine.recovery import reasons
from pgsim.engine.recovery.describe import Line
from pgsim.engine.recovery.disk import file_of, present_file
from pgsim.engine.recovery.heap_records import Misfit
from pgsim.engine.recovery.images import loose_page
from pgsim.engine.recovery.reasons import Reason
from pgsim.engine.recovery.replay import APPLIED, Replay, apply
from pgsim.engine.trace import Tally, Trace, plural
from pgsim.views.canvas import Canvas
from pgsim.views.log import ROW, draw_headings, draw_line
from pgsim.views.moments import Moment, PageCopy, TableCopy
from pgsim.views.page import draw_page
from pgsim.views.page.reasons import KIND_HUES
from pgsim.views.page.scene import Scene
from pgsim.views.picture import Picture
from pgsim.views.sliders import MOST_CHOICES, Sliders
from pgsim.views.style import GREY, MARGIN

LISTED = 7  # records at a time


class RedoStep(NamedTuple):
    record: Line
    reasons: list[Reason]


class Ending(NamedTuple):
    """How recovery turned out. Rows are by the name of their table."""

    reasons: list[Reason]
    faults: list[str]
    lost_rows: dict[str, list[tuple[object, ...]]]
    ghost_rows: dict[str, list[tuple[object, ...]]]


class Recovery(Sliders):
    """Step 0 is the disk as the crash left it. Then comes a step for each record, and the end."""

    def __init__(self, replay: Replay, ending: Ending, start: int | None) -> None:
        self.pages_read = replay.pages_read
        _, self.faults, self.lost_rows, self.ghost_rows = ending
        self._film = film = _Film(replay, ending.reasons)
        start = film.last if start is None else min(start, film.last)

        def view(step: int = start) -> Picture:
            return film.draw(step)

        def long_view(thousands: int = start // 1000, step: int = start % 1000) -> Picture:
            return film.draw(min(1000 * thousands + step, film.last))

        if film.last < MOST_CHOICES:
            super().__init__(view, {"step": range(film.last + 1)})
        else:
            super().__init__(
                long_view, {"thousands": range(film.last // 1000 + 1), "step": range(1000)}
            )

    @property
    def steps(self) -> list[RedoStep]:
        steps = self._film.steps
        return [RedoStep(_row(step.kept.record), reasons.for_step(step)) for step in steps]


def _row(record: records.Record) -> Line:
    return Line.of(record, record.end)


class _Film:
    """No picture is kept. A page's past is made again, from the disk's copy and the records."""

    def __init__(self, replay: Replay, ending: list[Reason]) -> None:
        self.server, self.steps, self.ending = replay.server, replay.steps, ending
        self.start, self.last = replay.start, len(replay.steps) + 1
        self.aborted, self.has_ended = set(self.server.transactions.aborted), replay.has_ended
        tables = self.server.tables.values()
        self.tables = {
            present_file(table): TableCopy.of(table, {}, {}, Trace())
            for table in (*tables, *filter(None, (each.toast for each in tables)))
            if table.logged
        }

    def draw(self, number: int) -> Picture:
        if number == 0:
            where = show_lsn(self.start.lsn)
            heading = "-- the disk, as the crash left it"
            why = [("checkpoint", f"Redo will start at {where}, where the last checkpoint did.")]
        elif number == self.last:
            heading, why = "-- recovery " + ("ends" if self.has_ended else "stops"), self.ending
        else:
            row = _row(self.steps[number - 1].kept.record)
            heading, why = f"{row.lsn} {row.desc}", reasons.for_step(self.steps[number - 1])
        if not (place := self._page_at(number)):
            return self._draw_records(number, why)
        copy, block = place
        before, now = (self._moment(copy, block, n) for n in (max(number - 1, 0), number))
        now.sql, tallies = heading, dict[str, Tally]()
        for kind, reason in why:
            tally = tallies.setdefault(kind, Tally(len(tallies)))
            tally.count += 1
            tally.reasons.append(reason)
        now.tallies = {(copy.name, None): tallies}
        return self._draw_records(number) + draw_page(Scene(copy.table, block, now, before, False))

    def _draw_records(self, number: int, why: Sequence[Reason] = ()) -> Picture:
        canvas, count = Canvas(), len(self.steps)
        title = f"Recovery, step {number:,} of {self.last:,}"
        facts = f"{plural(count, 'record')} replayed, from {show_lsn(self.start.lsn)}"
        canvas.title(title, facts)
        top = y = draw_headings(canvas, 74, "redo")
        first = max(min(number - 1 - LISTED // 2, count - LISTED), 0)
        text = [f"{title}: {facts}"]
        for place, step in enumerate(self.steps[first : first + LISTED], first + 1):
            kinds = list(dict.fromkeys(kind for kind, _ in reasons.for_step(step)))
            words, row = ", ".join(kinds) * (place <= number), _row(step.kept.record)
            verdict = words, KIND_HUES.get(kinds[0], GREY)
            y = draw_line(canvas, y, step.kept.record, row, verdict, picked=place == number)
            text += [f"  {place} {row} -> {words}"] * (place <= number)
        told = [f"{kind}: {reason}" for kind, reason in why]
        y = canvas.notes(told, MARGIN, top + ROW * min(count, LISTED))
        return canvas.finish(y + 12, "\n".join(text + [f"  {line}" for line in told]))

    def _page_at(self, number: int) -> tuple[TableCopy, int] | None:
        """The heap page that was last replayed, or else the first that will be."""
        for step in (*reversed(self.steps[:number]), *self.steps[number:]):
            for page, _, _ in step.kept.record.blocks:
                if isinstance(page, HeapPage) and file_of(page) in self.tables:
                    return self.tables[file_of(page)], page.block
        return next(((copy, 0) for copy in self.tables.values()), None)

    def _moment(self, copy: TableCopy, block: int, number: int) -> Moment:
        file = next(file for file, each in self.tables.items() if each is copy)
        on_disk = self.start.files.get(file, {})
        page = loose_page(copy.name, block, self.server.settings)
        pages, running = max(on_disk, default=-1) + 1, set(self.start.in_doubt)
        if block in on_disk:
            on_disk[block].restore(page)
        for kept, outcomes in self.steps[:number]:
            if kept.record.kind in (records.COMMIT, records.ABORT):
                running -= {*kept.record.facts}
            elif kept.record.kind is records.TRUNCATE and kept.record.facts[:2] == file:
                pages = kept.record.facts[2]
            for position, action, _ in outcomes:
                named = kept.record.blocks[position][0]
                if action in APPLIED and file_of(named) == file:
                    pages = max(pages, named.block + 1)
                    with suppress(Misfit):
                        if named.block == block:
                            apply(kept, position, page)
        moment = Moment(self.server, number)
        moment.running = set() if number == self.last and self.has_ended else running
        moment.aborted, moment.next_xid = self.aborted, self.start.next_xid
        moment.horizon, moment.viewpoints = min(moment.running, default=moment.next_xid), {}
        shown = {block: PageCopy(page)} if block < pages else {}
        moment.tables[copy.table] = copy._replace(page_count=pages, pages=shown)
        return moment
