"""CREATE INDEX: sort all the entries, and pack them into pages from left to right.

Equal keys are merged on the way. A page is closed when it reaches its fillfactor. Its last item
then moves on to start the next page, and leaves a copy of its key behind as the high key.
"""

from itertools import pairwise
from typing import Any

from pgsim.engine import relcache
from pgsim.engine.btree.index import INNER_FILLFACTOR, TID_SIZE, Index, Item, Node
from pgsim.engine.btree.insert import check_entry_size
from pgsim.engine.btree.keys import MINUS_INFINITY, Entry
from pgsim.engine.btree.posting import merged_for_build
from pgsim.engine.btree.split import move_tail
from pgsim.engine.errors import PgError
from pgsim.engine.format.page import Fork
from pgsim.engine.mvcc.session import Session
from pgsim.engine.mvcc.visibility import fate
from pgsim.engine.pool.records import NEW_PAGE
from pgsim.engine.scans import plan_full_read
from pgsim.engine.settings import LINE_POINTER, PAGE_SIZE
from pgsim.engine.table import Table
from pgsim.engine.trace import plural


def build(table: Table, index: Index, session: Session, *, trusting: bool = False) -> None:
    """A rewrite is `trusting`: it builds a unique index as if it were a plain one."""
    table.keep_forks_alike()
    live, ended, rows = _collect_entries(index, session)
    pack(table, index, live, ended, rows, session, unique=index.unique and not trusting)


def pack(
    table: Table,
    index: Index,
    live: list[Entry],
    ended: list[Entry],
    rows: int,
    session: Session,
    *,
    unique: bool,
) -> None:
    live.sort()
    if unique:
        _check_unique(index, live)
    entries = sorted(live + ended) if ended else live
    merging = index.deduplicates and not unique
    packer = Packer(index)
    for item in merged_for_build(index, entries) if merging else ([each] for each in entries):
        packer.add(0, item)
    packer.finish()
    log_whole(index, session)

    # A table that has never had rows goes on saying that it has never been counted.
    relcache.update_pg_class(table, rows or min(table.pg_class.reltuples, 0))
    table.pg_class = table.pg_class._replace(relhasindex=True)
    index.update_pg_class(len(entries))
    if session.trace:
        reason = f"{index.name} is built afresh, with {plural(len(entries), 'entry', 'entries')}."
        session.trace.note("index built", reason, index, also=[table.place])


def log_whole(fork: Fork[Any], session: Session) -> None:
    """A new file's pages are written straight to it, and not through the buffer pool."""
    for page in fork.pages if fork.logged else ():
        page.lsn = session.pool.wal.insert(NEW_PAGE, session.xid, ((page, 0, "copies"),))
        session.pool.checkpoint_if_due()


def _collect_entries(index: Index, session: Session) -> tuple[list[Entry], list[Entry], int]:
    """Entries for live rows, and for old versions that a snapshot may want; and a count of rows."""
    table = index.table
    table.stats.seq_scan += 1
    horizon = session.horizon_for(table)
    live: list[Entry] = []
    ended: list[Entry] = []
    rows = 0
    blocks, ring = plan_full_read(table, session)
    for block in blocks:
        page = session.read(table, block, ring)  # unlike a query's scan, this one does not prune
        for version in page.tuples():
            table.stats.seq_tup_read += 1
            verdict = fate(version, page, session, horizon)
            if verdict == "dead":
                continue
            tid = (page.block, version.root) if version.heap_only else version.tid
            rows += (alive := verdict in ("live", "being inserted"))
            if not alive and version.hot_updated:
                # A chain gets one entry, with its newest key. Older members may have had
                # another, so snapshots that can see them must not use this index.
                index.hidden_from_xmin = session.writing_xid()
            elif index.shape.takes(values := table.row_of(version)):
                (live if alive else ended).append(index.entry_for(values, tid))
    return live, ended, rows


def _check_unique(index: Index, entries: list[Entry]) -> None:
    for left, right in pairwise(entries):
        if left.key == right.key and not left.has_null:
            raise PgError(
                "23505",
                f'could not create unique index "{index.name}"',
                detail=f"{index.describe_key(left)} is duplicated.",
            )


class Packer:
    """Keeps one page open on each level."""

    def __init__(self, index: Index) -> None:
        self.index = index
        self.open_pages: list[Node] = []
        self.low_keys: list[Entry] = []  # the pivot that will lead to each open page

    def add(self, level: int, item: Item, child: Node | None = None) -> None:
        index = self.index
        if level == len(self.open_pages):
            self.open_pages.append(Node(index, level))
            self.low_keys.append(MINUS_INFINITY)
        node = self.open_pages[level]
        size = index.pivot_size(item[0]) if level else index.item_size(item)
        if not level:
            check_entry_size(index, size)
        if self._is_full(node, size):
            following = self.open_pages[level] = Node(index, level)
            pivot = move_tail(index, node, following, len(node.entries) - len(node.merged) - 1)
            self.add(level + 1, [self.low_keys[level]], node)
            self.low_keys[level], node = pivot, following
        node.entries += item
        node.merged.update(item[1:])
        node.free -= size + LINE_POINTER
        if child:
            node.children.append(child)

    def finish(self) -> None:
        level = 0
        while level < len(self.open_pages) - 1:  # closing one level can open another
            self.add(level + 1, [self.low_keys[level]], self.open_pages[level])
            level += 1
        self.index.root = self.open_pages[-1] if self.open_pages else None

    def _is_full(self, node: Node, size: int) -> bool:
        free = node.free - 2 * LINE_POINTER  # one for the high key, one for this entry
        if node.level:
            fillfactor = INNER_FILLFACTOR
        else:
            fillfactor = self.index.fillfactor
            size += self.index.settings.align(TID_SIZE)  # the high key may need a heap TID
        reserve = PAGE_SIZE * (100 - fillfactor) // 100
        if free < size:
            return True
        if free >= reserve or len(node.entries) - len(node.merged) < 2:
            return False
        last = node.item_at(len(node.entries) - 1)  # if it is a posting list, its TIDs will leave
        return free + self.index.item_size(last) - self.index.entry_size(last[0]) < reserve
