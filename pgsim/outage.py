"""A crash as a student sees it: what went with the power, and how recovery turned out."""

from collections import Counter
from collections.abc import Callable, Iterable, Sequence
from dataclasses import replace

from pgsim.arguments import BadArgument, check_whole
from pgsim.engine.btree.index import Index
from pgsim.engine.format.columns import Row
from pgsim.engine.format.printing import show_lsn
from pgsim.engine.recovery.crash import Crash, crash
from pgsim.engine.recovery.damage import committed_rows
from pgsim.engine.recovery.journal import Journal, PowerCut
from pgsim.engine.recovery.reasons import Reason
from pgsim.engine.recovery.replay import Replay
from pgsim.engine.server import Server
from pgsim.engine.setup import Setup
from pgsim.engine.table import Table
from pgsim.engine.trace import plural
from pgsim.output import Output
from pgsim.views.redo import Ending
from pgsim.views.results import show_remark, show_table
from pgsim.views.values import show_row

MAX_WAL_SIZE = 2048  # pages: 16 MB
MOST_NAMED = 4
DOWN = "The server is down. db.page() shows what the disk holds, and db.recover() starts it."


def for_recovery(setup: Setup) -> Setup:
    for name in ("page_policy", "seq_scan_policy"):
        if getattr(setup, name):
            raise BadArgument(
                f"recovery cannot redo what a {name} does, so choose one or the other"
            )
    return replace(setup, max_wal_size=setup.max_wal_size or MAX_WAL_SIZE)


class Power:
    def __init__(self, server: Server) -> None:
        self.journal = Journal(server)
        self._witness: Crash | None = None

    @property
    def is_down(self) -> bool:
        return self._witness is not None or not self.journal.disk.has_power

    def fail_during(self, run: Callable[[], object], records: int) -> str:
        check_whole("after", records, 0, 2**31)
        self.journal.records_until_cut, before = records, self.journal.records_kept

        def logged() -> str:
            return plural(self.journal.records_kept - before, "record")

        try:
            run()
        except PowerCut:
            return f"The power fails when the SQL has logged {logged()}."
        finally:
            self.journal.records_until_cut = None
        return f"The SQL logs {logged()} in all, and the power fails when it has ended."

    def fail_writing(self, relation: Table | Index, block: int) -> str:
        check_whole("block", block, 0, 2**31)
        dirty = [page.block for page in relation.pages if page.dirty and relation.logged]
        if block not in dirty:
            others = f"try block={dirty[0]}" if dirty else "change one first"
            raise BadArgument(
                f"only a logged page that is dirty can be torn, and page {block} of "
                f'"{relation.name}" is not one: {others}'
            )
        self.journal.disk.tear(page := relation.peek(block))
        return f"The power fails when only the first 4 kB of {page.name} have been written."

    def check_readable(self, index: Index) -> None:
        if damage := next(filter(None, map(self.journal.disk.damage_to, index.pages)), ""):
            raise BadArgument(f'a page of "{index.name}" cannot be read. {damage} Try REINDEX.')

    def cut(self) -> None:
        if self.journal.disk.has_power:
            self.journal.cut_power()

    def crash(self, remarks: Sequence[str], *, flush: bool) -> Output:
        self._witness = crash(self.journal, flush=flush)
        self._note([("crash", "The pool is gone. Each page is now as it was last written.")])
        return _what_was_lost(self._witness, self.journal.wal.lsn, remarks)

    def recover(self, most: int | None, safe_point: Callable[[], None]) -> tuple[Replay, Ending]:
        """The stop button is another crash, so recovery can be run again."""
        assert self._witness is not None
        replay, witness = Replay(self.journal), self._witness
        try:
            replay.redo(most, safe_point)
            if most is None:
                replay.finish()
                self._witness = None
        finally:
            if not replay.has_ended:
                crash(self.journal)
        self._note((ending := _how_it_ended(replay, witness)).reasons)
        return replay, ending

    def _note(self, reasons: Sequence[Reason]) -> None:
        if trace := self.journal.server.trace:
            for kind, reason in reasons:
                trace.note(kind, reason)


def _what_was_lost(crash: Crash, log_end: int, remarks: Sequence[str]) -> Output:
    dirty, still_open = crash.before
    log = f"{plural(len(crash.lost_records), 'record')}, after {show_lsn(log_end)}"
    rows = [
        ("dirty pages", _some(dirty)),
        ("unflushed log", log if crash.lost_records else "none"),
        ("open transactions", _some(f"{xid} in {name}" for name, xid in still_open.items())),
        ("commits that were reported", _some(map(str, crash.lost_commits))),
    ]
    columns = ["lost", "which"]
    shown = [*map(show_remark, remarks), show_table(columns, rows, [False, False])]
    return Output([*shown, show_remark(DOWN)], columns, rows)


def _how_it_ended(replay: Replay, crash: Crash) -> Ending:
    """Only here is the crash's witness heard, when recovery has done all that it will."""
    if not replay.has_ended:
        again = "The power fails again. The next recovery starts from the same checkpoint."
        return Ending([("second crash", again)], [], {}, {})
    actions = Counter(outcome.action for step in replay.steps for outcome in step.outcomes)
    done = _some((f"{count:,} {action}" for action, count in actions.items()), most=7)
    read = plural(replay.pages_read, "page")
    why: list[Reason] = [("recovered", f"Changes to pages: {done}. It read {read} from the disk.")]
    why += [("recovered", remark) for remark in replay.remarks]
    if replay.aborted:
        xids = _some(map(str, replay.aborted))
        why.append(
            ("aborted", f"The log has no COMMIT for {xids}. Nothing is undone, only ignored.")
        )

    lost: dict[str, list[Row]] = {}
    ghosts: dict[str, list[Row]] = {}
    for table, before in crash.rows.items():
        after = committed_rows(table, replay.journal)
        for rows, found, kind, tell in (
            (before - after, lost, "rows lost", _lost),
            (after - before, ghosts, "ghost rows", _ghosts),
        ):
            if rows:
                found[table.name] = list(rows.elements())
                why.append((kind, tell(table, found[table.name])))
    why += [("damage", fault) for fault in replay.faults]
    if not (lost or ghosts or replay.faults):
        why.append(("nothing lost", "Every committed row is there, and no other."))
    return Ending(why, replay.faults, lost, ghosts)


def _lost(table: Table, rows: list[Row]) -> str:
    if not table.logged:
        return (
            f"{table.name} is unlogged, so it comes back empty. It had {plural(len(rows), 'row')}."
        )
    return f"{table.name} lacks {plural(len(rows), 'committed row')}: {_rows(table, rows)}."


def _ghosts(table: Table, rows: list[Row]) -> str:
    return f"{table.name} has {plural(len(rows), 'row')} that it should not: {_rows(table, rows)}."


def _rows(table: Table, rows: list[Row]) -> str:
    return _some(show_row(row, table.columns) for row in rows)


def _some(names: Iterable[str], most: int = MOST_NAMED) -> str:
    listed = list(names)
    more = f" and {len(listed) - most:,} more" * (len(listed) > most)
    return ", ".join(listed[:most]) + more or "none"
