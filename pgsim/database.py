"""The database as a student holds it: SQL goes in, and tables, pictures and reasons come out."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from functools import partial
from itertools import pairwise
from os import PathLike
from pathlib import Path
from typing import Any

from pgsim.arguments import BadArgument, check_switch, check_text, check_whole, wrong
from pgsim.csv_load import copy_statement
from pgsim.engine.btree.index import Index
from pgsim.engine.errors import PgError
from pgsim.engine.format.heap_page import DEAD, Redirect
from pgsim.engine.format.tuples import HeapTuple
from pgsim.engine.recovery.journal import PowerCut
from pgsim.engine.server import RECORDS_REMEMBERED, Server
from pgsim.engine.table import Table
from pgsim.engine.trace import EVENTS_PER_KIND_AND_STATEMENT, plural, sessions_named
from pgsim.history.eras import preset
from pgsim.outage import DOWN, Power, for_recovery
from pgsim.output import Output, SqlError
from pgsim.sql import Player, Statement, Turn, split
from pgsim.sql.context import Cancelled
from pgsim.sql.interrupts import interrupts_deferred
from pgsim.transcript import Transcript
from pgsim.views.album import Album
from pgsim.views.btree import draw_index
from pgsim.views.log import LogPicture, draw_log
from pgsim.views.moments import PAGES_REMEMBERED, Moment, Recorder
from pgsim.views.page import draw_page
from pgsim.views.page.scene import Scene
from pgsim.views.picture import Picture
from pgsim.views.pool.grid import draw_buffers_in_use
from pgsim.views.redo import Recovery
from pgsim.views.results import show_remark, show_table
from pgsim.views.row import draw_row
from pgsim.views.schedule import draw_schedule
from pgsim.views.sliders import Sliders, sliders
from pgsim.views.table_map import draw_table_map
from pgsim.views.wait_graph import draw_waits
from pgsim.views.xid_circle import draw_xid_circle

LAST_BLOCK, LAST_SLOT = 2**32 - 2, 2**16 - 1  # what a ctid can hold
LONGEST_SCHEDULE = 30


class Database:
    """An empty database, as of `era`, with any of its settings changed.

    Database()                       PostgreSQL 15
    Database(hot=False)              the same without heap-only tuples
    Database("2007", maxalign=4)     February 2007, on a 32-bit machine
    Database(recovery=True)          with a disk, so that it can crash
    """

    def __init__(self, era: str | int = "15", *, recovery: bool = False, **settings: Any) -> None:
        check_switch("recovery", recovery)
        setup = preset(era, **settings)
        self._server = Server(for_recovery(setup) if recovery else setup, tracing=True)
        self._power = Power(self._server) if recovery else None
        assert self._server.trace is not None
        self._trace = self._server.trace
        self._player = Player(self._server)
        self._recorder = Recorder(self._server, self._trace)
        self._arguments = [repr(str(era)), *(f"{k}={value!r}" for k, value in settings.items())]
        self._arguments += ["recovery=True"] * bool(recovery)

    def __repr__(self) -> str:
        return f"Database({', '.join(self._arguments)})"

    def sql(self, script: str, session: str = "main", *, stop_on_error: bool = True) -> Output:
        """Run statements. A line `-- session NAME` sends those after it to another session.

        An error raises `SqlError`, or with `stop_on_error=False` is shown, as psql would. A
        statement that has to wait lets the script go on. What comes of it, even an error, is shown
        with the statement that releases it.
        """
        check_text("the SQL", script)
        check_text("session", session)
        check_switch("stop_on_error", stop_on_error)
        return self._run(split(script), session, stop_on_error)

    def load_csv(self, table: str, path: str | PathLike[str], *, null: str = "") -> Output:
        """Add a CSV file's rows to a table, as COPY would. Its first line names their columns.

        `null` is what the file has for a NULL, such as "NA". In quotes, that is ordinary text.
        """
        found = self._table(table)
        check_text("null", null)
        if not isinstance(path, str | PathLike):
            raise wrong("path", "the name of a file", path)
        try:
            statement = copy_statement(found, Path(path), null)
        except ValueError as error:
            raise BadArgument(str(error)) from None
        return self._run([statement], "main", stop_on_error=True)

    def _run(self, statements: list[Statement], session: str, stop_on_error: bool) -> Output:
        self._check_running()
        transcript = Transcript(session)
        for statement in statements:
            name = statement.session or session
            own, *released = self._play(
                name, statement.text, partial(self._player.play, statement._replace(session=name))
            )
            if stop_on_error and isinstance(error := own.outcome, PgError):
                raise SqlError(Transcript(name).add(own, released).text(), error.sqlstate)
            transcript.add(own, released)
        return transcript.output()

    def cancel(self, session: str) -> Output:
        """Stop a session's waiting, as Ctrl-C in psql would. Its statement fails."""
        check_text("session", session)
        if session not in self._player.waiting:
            others = f"try {sessions_named(self.waiting)}" if self.waiting else "none is"
            raise BadArgument(f'session "{session}" is not waiting for a lock: {others}')
        own, *released = self._play(session, "-- cancelled", partial(self._player.cancel, session))
        return Transcript(session).add(own, released).output()

    @property
    def waiting(self) -> dict[str, list[str]]:
        """Each session that is waiting for a lock, with the sessions that it waits for."""
        return self._player.blockers()

    def _play(self, session: str, text: str, play: Callable[[], list[Turn]]) -> list[Turn]:
        turns: list[Turn] = []
        # The stop button must not leave a statement unrecorded, nor pass for an error in the SQL.
        with interrupts_deferred(self._player.connection(session).context):
            self._trace.next_statement(session)
            unfinished = Cancelled().message
            try:
                return (turns := play())
            except PowerCut:
                unfinished = "the power failed"
                raise
            finally:
                errors = [
                    f'Session "{turn.session}": ' * (turn.session != session) + turn.outcome.message
                    for turn in turns
                    if isinstance(turn.outcome, PgError)
                ]
                self._record(session, text, ". ".join(errors) if turns else unfinished, turns)

    def _record(
        self, session: str, statement: str, error: str = "", turns: Sequence[Turn] = ()
    ) -> None:
        self._recorder.record(session, statement, error, turns, self._is_down)
        Album.statements_run += 1

    def restart(self) -> None:
        """Empty the buffer pool and end every session, as restarting a real server would."""
        if self._is_down:
            self.recover()
            return
        with self._between_lives("-- the server restarts"):
            self._server.restart()

    @contextmanager
    def _between_lives(self, step: str) -> Iterator[Callable[[], None]]:
        """No session outlives this. It yields the place at which the stop button is heard."""
        context = self._player.connection("main").context
        with interrupts_deferred(context):
            self._trace.next_statement("")
            self._player.hang_up()
            self._player = Player(self._server)
            try:
                yield context.safe_point
            finally:
                self._record("", step)

    # The log, and what it is for

    def wal(self, last: int | None = None) -> LogPicture:
        """Draw the log's latest records, or the `last` few, and how far it has been flushed."""
        if last is not None:
            check_whole("last", last, 1, RECORDS_REMEMBERED)
        return draw_log(self._server.wal, last)

    def crash(
        self,
        during: str | None = None,
        *,
        after: int | None = None,
        flush: bool = False,
        tear: str | None = None,
        block: int = 0,
    ) -> Output:
        """Cut the power: now, or `during` some SQL, `after` it has logged that many records.

        With `flush`, the log had only just been flushed. With `tear`, page `block` of that table or
        index was half written.
        """
        power = self._with_recovery("crash")
        check_switch("flush", flush)
        if self._is_down:
            raise BadArgument("the server has crashed already: db.recover() comes next")
        if during is None and after is not None:
            raise BadArgument('after counts the records of some SQL: give that, as during="..."')
        if during is not None and tear is not None:
            raise BadArgument("a crash can come during some SQL or tear a page, but not both")
        remarks = []
        if during is not None:
            check_text("during", during)
            remarks.append(
                power.fail_during(partial(self.sql, during), 1 if after is None else after)
            )
        elif tear is not None:
            check_text("tear", tear)
            remarks.append(
                power.fail_writing(self._indexes().get(tear) or self._table(tear), block)
            )
        power.cut()
        with self._between_lives("-- the server crashes"):
            return power.crash(remarks, flush=flush)

    def recover(self, *, start: int | None = None, crash_after: int | None = None) -> Recovery:
        """Replay the log, and give a slider over its records, set at step `start` or the last.

        With `crash_after`, the power fails again when that many have been replayed.
        """
        power = self._with_recovery("recover")
        for name, value in (("start", start), ("crash_after", crash_after)):
            if value is not None:
                check_whole(name, value, 0, 2**31)
        if not self._is_down:
            raise BadArgument("the server is running: db.crash() comes first")
        with self._between_lives("-- recovery") as safe_point:
            replay, ending = power.recover(crash_after, safe_point)
        return Recovery(replay, ending, start)

    def _with_recovery(self, method: str) -> Power:
        if not self._power:
            raise BadArgument(
                f"db.{method}() needs a disk and a log to recover from: "
                "make the database with pgsim.Database(recovery=True)"
            )
        return self._power

    @property
    def _is_down(self) -> bool:
        return bool(self._power and self._power.is_down)

    def _check_running(self) -> None:
        if self._is_down:
            raise SqlError(f"FATAL:  the database system has crashed\nHINT:  {DOWN}", "57P03")

    # Pictures

    def page(self, table: str, block: int = 0, *, flags: bool = True) -> Picture:
        """Draw one page, with what the last statement changed picked out."""
        found = self._table(table)
        _check_block(found, block)
        check_switch("flags", flags)
        before, now = self._recorder.moments[-2], self._recorder.moments[-1]
        if block >= PAGES_REMEMBERED:
            now = self._recorder.present_with(found, block)
        return draw_page(Scene(found, block, now, before, flags))

    def timeline(
        self, table: str, block: int = 0, *, flags: bool = True, start: int | None = None
    ) -> Sliders:
        """Draw a page with a slider over the statements so far, set at step `start` or the last."""
        found = self._table(table)
        check_whole("block", block, 0, LAST_BLOCK)
        check_switch("flags", flags)
        steps = {
            now.number: (now, before)
            for before, now in pairwise(self._recorder.moments)
            if found in now.tables
        }
        copies = [now.tables[found] for now, _ in steps.values()]
        blocks = max(max(len(copy.pages) for copy in copies), 1)
        if block >= blocks:
            limit = f" (only the first {PAGES_REMEMBERED} are remembered)" * (
                block >= PAGES_REMEMBERED
            )
            raise BadArgument(f'the timeline of "{table}" has pages 0 to {blocks - 1}{limit}')
        first = max(steps) if start is None else start
        if first not in list(steps):
            has = f"has steps {min(steps)} to {max(steps)}"
            raise BadArgument(f'the timeline of "{table}" {has}, so start cannot be {start!r}')
        rows = max((len(page.items) for copy in copies for page in copy.pages.values()), default=0)

        def view(step: int = first, page: int = block) -> Picture:
            return draw_page(Scene(found, page, *steps[step], flags), rows=rows)

        return sliders(view, step=steps, **({"page": range(blocks)} if blocks > 1 else {}))

    def schedule(
        self, table: str | None = None, *, last: int | None = None, start: int | None = None
    ) -> Sliders:
        """Draw the sessions side by side, with a slider over their steps, above `table`'s page 0.

        It has the `last` statements, or else those since a session other than main joined in.
        """
        found = None if table is None else self._table(table)
        pairs = [pair for pair in pairwise(self._recorder.moments) if pair[1].turns]
        if last is None:
            joined = next((n for n, (_, now) in enumerate(pairs) if now.session != "main"), 0)
            last = min(len(pairs) - joined, LONGEST_SCHEDULE)
        else:
            check_whole("last", last, 1, LONGEST_SCHEDULE)
        if not pairs:
            raise BadArgument("there is no schedule yet: run some SQL first")
        steps = {now.number: (now, before) for before, now in pairs[-last:]}
        first = max(steps) if start is None else start
        if first not in list(steps):
            has = f"has steps {min(steps)} to {max(steps)}"
            raise BadArgument(f"the schedule {has}, so start cannot be {start!r}")

        def view(step: int = first) -> Picture:
            picture = draw_schedule([now for now, _ in steps.values()], step)
            now, before = steps[step]
            if found and found in now.tables:
                picture += draw_page(Scene(found, 0, now, before, False))
            return picture

        return sliders(view, step=steps)

    def locks(self) -> Picture:
        """Draw each open transaction, what it holds, and whom it waits for."""
        return draw_waits(self._player)

    def row(self, table: str, *, block: int = 0, slot: int = 1) -> Picture:
        """Draw one tuple, byte by byte."""
        found = self._table(table)
        _check_block(found, block)
        check_whole("slot", slot, 1, LAST_SLOT)
        items = found.peek(block).items if found.pages else []
        if slot > len(items):
            why = f"that page has {plural(len(items), 'slot')}"
        elif isinstance(item := items[slot - 1], HeapTuple):
            if item.xmin and len(item.values) <= len(found.columns):
                return draw_row(found, item)
            why = "it has a column that was rolled back" if item.xmin else "a tear left only zeros"
        elif isinstance(item, Redirect):
            why = f"it is an LP_REDIRECT to slot {item.target}, so try slot={item.target}"
        else:
            why = f"its line pointer is {'LP_DEAD' if item is DEAD else 'LP_UNUSED'}"
        raise BadArgument(f'there is no tuple at ({block},{slot}) in "{table}": {why}')

    def table_map(self, table: str) -> Picture:
        """Draw a whole table, a cell to a page."""
        return draw_table_map(self._table(table), Moment(self._server))

    def index(self, name: str) -> Picture:
        """Draw an index above its table, with the last statement's heap fetches."""
        check_text("the index's name", name)
        self._check_running()
        indexes = self._indexes()
        if not (found := indexes.get(name) or indexes.get(name.lower())):
            known = f"there are {', '.join(indexes)}" if indexes else "this database has none yet"
            raise BadArgument(f'there is no index "{name}": {known}')
        if self._power:
            self._power.check_readable(found)
        fetches = [tid for index, tid in self._trace.fetches if index == found.name]
        return draw_index(found, Moment(self._server), fetches)

    def buffers(self) -> Picture:
        """Draw the buffers that are in use, a cell to each."""
        names = list(dict.fromkeys(fork.name for fork in self._server.forks()))
        return draw_buffers_in_use(self._server.pool, names)

    def xids(self) -> Picture:
        """Draw the circle of transaction ids, and each table's age."""
        return draw_xid_circle(self._server)

    # Reasons

    def why(self) -> Output:
        """The decisions that the last statement led to, each with its reason."""
        rows = [(event.kind, event.reason) for event in self._trace.latest]
        columns, most = ["decision", "reason"], EVENTS_PER_KIND_AND_STATEMENT
        shown = [show_table(columns, rows, [False, False])]
        if cut := [f"{n:,} {kind}" for kind, n in self._trace.counts.items() if n > most]:
            shown.append(show_remark(f"Only {most:,} of a kind are kept, out of {', '.join(cut)}."))
        return Output(shown, columns, rows)

    def references(self, last: int | None = None) -> list[tuple[str, int]]:
        """Each page that the statements so far asked the pool for, or that the `last` few did."""
        made, kept = self._trace.references_made, self._trace.references
        if last is not None:
            check_whole("last", last, 1, max(self._trace.statement, 1))
        if (count := sum(made[-last:] if last else made)) > len(kept):
            raise BadArgument(
                f"those statements made {count:,} references, and only the last {len(kept):,} "
                "are kept: ask for fewer statements, as in db.references(last=10)"
            )
        return list(kept)[len(kept) - count :]

    def analyse(self, query: str) -> Output:
        """Ask DuckDB about the tables `events`, `counters` and `wal`. This is not simulated SQL."""
        from pgsim.analysis import analyse

        return analyse(self._server, query)

    def _indexes(self) -> dict[str, Index]:
        tables = self._server.with_toast().values()
        return {index.name: index for table in tables for index in table.indexes}

    def _table(self, name: str) -> Table:
        check_text("the table's name", name)
        tables = self._server.with_toast()
        if found := tables.get(name) or tables.get(name.lower()):
            return found
        if index := self._indexes().get(name):
            raise BadArgument(
                f'"{name}" is an index: draw it with db.index, or with its table, '
                f'"{index.table.name}"'
            )
        known = f"there are {', '.join(tables)}" if tables else "this database has none yet"
        raise BadArgument(f'there is no table "{name}": {known}')


def _check_block(table: Table, block: int) -> None:
    last = max(len(table.pages) - 1, 0)
    if isinstance(block, int) and not 0 <= block <= last:
        raise BadArgument(f'"{table.name}" has no page {block}: they run from 0 to {last}')
    check_whole("block", block, 0, last)
