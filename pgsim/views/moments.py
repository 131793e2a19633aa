"""The rewind button: a copy of how things stood after each statement.

Only pages that have changed are copied again, and only the first few of each table.
"""

from collections import deque
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import NamedTuple

from pgsim.engine.btree.index import Index, Node
from pgsim.engine.btree.keys import Entry
from pgsim.engine.btree.shape import Shape
from pgsim.engine.errors import PgError
from pgsim.engine.format.columns import Column
from pgsim.engine.format.heap_page import DEAD, HeapPage, Item, Redirect
from pgsim.engine.format.tuples import HeapTuple, Tid
from pgsim.engine.mvcc.session import Session
from pgsim.engine.mvcc.transactions import Snapshot
from pgsim.engine.mvcc.visibility import fate, is_visible
from pgsim.engine.recovery.images import bare, clothed
from pgsim.engine.server import Server
from pgsim.engine.table import Table
from pgsim.engine.trace import Place, Tally, Trace, plural, sessions_named
from pgsim.sql import Turn
from pgsim.sql.connection import StillWaiting

PAGES_REMEMBERED = 32
STATEMENTS_REMEMBERED = 500


class PageCopy:
    """Most copies are never drawn, so a tuple is kept as bare fields until it is asked for."""

    def __init__(self, page: HeapPage) -> None:
        self.block, self.offsets = page.block, page.offsets()
        self.lower, self.upper = page.lower, page.upper
        self.flags, self.prune_xid = page.flags, page.prune_xid
        self._bare = bare(page.items)

    @cached_property
    def items(self) -> list[Item]:
        return clothed(self._bare)


class EntryCopy(NamedTuple):
    tid: Tid
    key: str
    killed: bool


class LeafCopy(NamedTuple):
    entries: list[Entry]
    killed: frozenset[Entry]

    @classmethod
    def of(cls, leaf: Node, blocks: range) -> "LeafCopy":
        """Only the entries that point at these blocks."""
        entries = [entry for entry in leaf.entries if entry.block in blocks]
        return cls(entries, frozenset(leaf.killed))


class TableCopy(NamedTuple):
    table: Table
    name: str
    columns: tuple[Column, ...]
    fillfactor: int
    page_count: int
    pages: dict[int, PageCopy]
    leaves: dict[str, tuple[Shape, list[LeafCopy]]]  # by the name of their index
    key: tuple[int, ...]  # the columns that a row is known by
    changed: dict[int, int]  # the columns that updates have changed, and the last step to do so

    @classmethod
    def of(
        cls,
        table: Table,
        pages: dict[int, PageCopy],
        leaves: dict[Index, list[LeafCopy]],
        trace: Trace,
    ) -> "TableCopy":
        index = table.primary_key or min(table.indexes, key=lambda i: not i.unique, default=None)
        first = [place for place, column in enumerate(table.columns) if not column.dropped][:1]
        key = index.columns if index and index.columns else tuple(first)
        changed = dict(trace.changed_columns.get(table, {}))
        named = {index.name: (index.shape, copies) for index, copies in leaves.items()}
        return cls(
            table,
            table.name,
            table.columns,
            table.fillfactor,
            len(table.pages),
            pages,
            named,
            key,
            changed,
        )

    def entries(self, block: int) -> dict[str, dict[int, EntryCopy]]:
        """For each index, the entries that point at this block, by slot."""
        return {
            name: {
                entry.slot: EntryCopy(entry.tid, shape.show_key(entry), entry in leaf.killed)
                for leaf in leaves
                for entry in leaf.entries
                if entry.block == block
            }
            for name, (shape, leaves) in self.leaves.items()
        }


class Viewpoint(NamedTuple):
    """What decides which tuples a session's next statement would see."""

    xids: set[int]
    snapshot: Snapshot
    command_id: int
    combo_pairs: list[tuple[int, int]]


class TurnCopy(NamedTuple):
    """What came of a statement, in a few words."""

    session: str
    text: str  # of the step's own statement
    outcome: str
    waits: bool
    failed: bool
    in_block: bool

    @classmethod
    def of(cls, turn: Turn, sql: str) -> "TurnCopy":
        result, failed = turn.outcome, isinstance(turn.outcome, PgError)
        if isinstance(result, PgError):
            outcome = f"ERROR {result.sqlstate}: {result.message}"
        elif result.waiting:
            outcome = f"waits for {sessions_named(result.blockers)}"
        elif result.returns_rows:
            rows = [
                ", ".join(cell[:40].rstrip() for cell in row[:8])
                for row in result.text_rows("NULL")[:3]
            ]
            outcome = (
                "; ".join(rows) if 0 < len(result.rows) <= 3 else plural(len(result.rows), "row")
            )
        else:
            outcome = result.tag
        text = " ".join(sql[:400].split())
        waits = turn.waits or isinstance(result, StillWaiting)
        return cls(turn.session, text, outcome, waits, failed, turn.in_block)


@dataclass
class Moment:
    server: Server
    number: int = 0
    session: str = ""
    sql: str = ""
    error: str = ""
    tallies: Mapping[Place, dict[str, Tally]] = field(default_factory=dict)
    turns: Sequence[TurnCopy] = ()
    tables: dict[Table, TableCopy] = field(default_factory=dict)

    def __post_init__(self) -> None:
        transactions = self.server.transactions
        self.running, self.next_xid = set(transactions.running), transactions.next_xid
        self.aborted = transactions.aborted  # it only grows, until a crash replaces it
        self.horizon = self.server.horizon()
        latest = transactions.snapshot()
        self.viewpoints = {
            name: Viewpoint(set(s.xids), s.snapshot or latest, s.command_id, list(s.combo_pairs))
            for name, s in self.server.sessions.items()
        }

    @cached_property
    def owners(self) -> dict[int, str]:
        """The session of each XID that is running."""
        return {xid: name for name, view in self.viewpoints.items() for xid in view.xids}

    def rolled_back(self, xid: int) -> bool:
        return xid in self.aborted and xid not in self.running

    def state_of(self, item: Item) -> str:
        if isinstance(item, Redirect):
            return "LP_REDIRECT"
        if not isinstance(item, HeapTuple):
            return "LP_DEAD" if item is DEAD else "LP_UNUSED"
        if self.rolled_back(item.xmin):
            return "rolled back"
        onlooker, page = self._onlooker
        return fate(item, page, onlooker, self.horizon)

    def seen_by(self, version: HeapTuple) -> list[str]:
        onlooker, page = self._onlooker
        names = []
        for name, view in self.viewpoints.items():
            onlooker.xids, onlooker.snapshot, onlooker.command_id, onlooker.combo_pairs = view
            if is_visible(version, page, onlooker):
                names.append(name)
        onlooker.xids = set()
        return names

    @cached_property
    def _onlooker(self) -> tuple[Session, HeapPage]:
        """A session that applies the engine's own rules to this moment, and sets no hints."""
        settings = replace(self.server.settings, hint_bits=False)
        elsewhere = Server(settings)
        then = elsewhere.transactions
        then.running, then.aborted, then.next_xid = self.running, self.aborted, self.next_xid
        return elsewhere.session(), HeapPage(Table("", [], settings, 100, 0), settings)


class Recorder:
    def __init__(self, server: Server, trace: Trace) -> None:
        self.server, self.trace = server, trace
        self.moments = deque([Moment(server)], maxlen=STATEMENTS_REMEMBERED + 1)
        self._pages: dict[HeapPage, tuple[int, PageCopy]] = {}
        self._leaves: dict[Node, tuple[int, LeafCopy]] = {}

    def record(
        self, session: str, sql: str, error: str, turns: Sequence[Turn], is_down: bool
    ) -> None:
        """While the server `is_down`, an index's pages need not make a tree."""
        tallies = {
            (name, block): kinds
            for (name, block), kinds in self.trace.tallies.items()
            if block is None or block < PAGES_REMEMBERED
        }
        moment = Moment(self.server, self.trace.statement, session, sql, error, tallies)
        moment.turns = [TurnCopy.of(turn, sql) for turn in turns]
        pages, leaves = self._pages, self._leaves
        self._pages, self._leaves = {}, {}  # so that dropped tables can be forgotten
        blocks = range(PAGES_REMEMBERED)
        for table in self.server.with_toast().values():
            indexes = [] if is_down else table.indexes
            for page in table.peek_run(0, PAGES_REMEMBERED):
                known = pages.get(page)
                if not known or known[0] != page.revision:
                    known = (page.revision, PageCopy(page))
                self._pages[page] = known
            for leaf in (leaf for index in indexes for leaf in index.leaves()):
                seen = leaves.get(leaf)
                if not seen or seen[0] != leaf.revision:
                    seen = (leaf.revision, LeafCopy.of(leaf, blocks))
                self._leaves[leaf] = seen
            moment.tables[table] = TableCopy.of(
                table,
                {page.block: self._pages[page][1] for page in table.peek_run(0, PAGES_REMEMBERED)},
                {index: self._remembered(index) for index in indexes},
                self.trace,
            )
        self.moments.append(moment)

    def _remembered(self, index: Index) -> list[LeafCopy]:
        return [copy for leaf in index.leaves() if (copy := self._leaves[leaf][1]).entries]

    def present_with(self, table: Table, block: int) -> Moment:
        """The last moment, with a page that is too far into the table to be remembered."""
        blocks = range(block, block + 1)
        drawn = [
            each for each in table.indexes if each.name in self.moments[-1].tables[table].leaves
        ]
        leaves = {index: [LeafCopy.of(leaf, blocks) for leaf in index.leaves()] for index in drawn}
        copy = TableCopy.of(table, {block: PageCopy(table.peek(block))}, leaves, self.trace)
        return replace(self.moments[-1], tallies=self.trace.tallies, tables={table: copy})
