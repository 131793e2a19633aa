"""What is wrong after recovery. With every rule on, nothing is.

PostgreSQL does not look: by default it would go on, and give wrong answers. Its amcheck does, if
asked. Here a tree that has come apart is refused, as there is no saying what it would have done.
"""

from collections import Counter
from collections.abc import Container, Iterator
from itertools import pairwise

from pgsim.engine.btree.index import Index, Node
from pgsim.engine.btree.keys import Entry
from pgsim.engine.format.columns import Row, Toasted
from pgsim.engine.format.heap_page import ALL_VISIBLE, UNUSED, HeapPage
from pgsim.engine.format.page import Page
from pgsim.engine.format.printing import show_lsn
from pgsim.engine.format.tuples import NO_XID, XMIN_INVALID, HeapTuple
from pgsim.engine.mvcc.claims import xids_on
from pgsim.engine.recovery.images import image_of, reach
from pgsim.engine.recovery.journal import Journal
from pgsim.engine.table import Table, ToastTable
from pgsim.engine.trace import plural, show_tid
from pgsim.engine.write.chunks import chunks_in

APART = "A crash left some of its pages from before a change, and some from after."


def committed_rows(table: Table, journal: Journal, cached: Container[Page] = ()) -> Counter[Row]:
    """What a query would find, if no transaction is running. This sets no hint.

    Pages that were `cached` are sound, whatever has become of them on the disk.
    """
    return Counter(table.row_of(version) for version in _committed(table, journal, cached))


def _committed(table: Table, journal: Journal, cached: Container[Page] = ()) -> Iterator[HeapTuple]:
    transactions = journal.server.transactions

    def committed(xid: int) -> bool:
        return NO_XID < xid < transactions.next_xid and xid not in transactions.aborted

    for page in table.pages:
        for version in () if journal.disk.damage_to(page) and page not in cached else page.tuples():
            made = version.frozen or (
                committed(version.xmin) and not version.infomask & XMIN_INVALID
            )
            if made and not committed(version.ended_by):
                yield version


def pages_ahead_of_the_log(journal: Journal) -> list[str]:
    faults, end, next_xid = [], journal.wal.lsn, journal.server.transactions.next_xid
    for fork in journal.server.forks():
        if ahead := [page for page in fork.pages if page.lsn > end]:
            fault = (
                f"{fork.title} has {plural(len(ahead), 'page')} with changes that the log lost: "
            )
            fault += f"page {ahead[0].block} has LSN {show_lsn(ahead[0].lsn)}, and the log ends "
            fault += f"at {show_lsn(end)}."
            heap_pages = (page for page in ahead if isinstance(page, HeapPage))
            xids = {x for page in heap_pages for each in page.tuples() for x in xids_on(each)}
            if unheard_of := [xid for xid in xids if xid >= next_xid]:
                fault += (
                    f" XID {min(unheard_of)} will be given out again. If that transaction commits, "
                    "this work will count as its own."
                )
            faults.append(fault)
    return faults


def inspect(table: Table, journal: Journal) -> list[str]:
    relations: list[Table | Index] = [table, *table.indexes]
    faults = [
        f"P{page.name[1:]} cannot be read. {how}"
        for fork in relations
        for page in fork.pages
        if (how := journal.disk.damage_to(page)) and how != APART
    ]
    bits = table.visibility_map
    for block in sorted(bits.all_visible):
        if block >= len(table.pages) or not table.peek(block).flags & ALL_VISIBLE:
            faults.append(f"The visibility map of {table.name} is wrong about page {block}.")
            break
    if table.toast and (broken := _values_in_pieces(table, table.toast, journal)):
        faults.append(f"{table.name} has {plural(broken, 'long value')} with chunks missing.")
    for index in (each for each in table.indexes if each.ready):
        if _has_come_apart(index) or any(journal.disk.damage_to(p) == APART for p in index.pages):
            _condemn(index, journal)
            faults.append(f"{index.name} is no longer a tree, and needs REINDEX. {APART}")
        else:
            faults += _disagreements(table, index, journal)
    return faults


def _values_in_pieces(table: Table, toast: ToastTable, journal: Journal) -> int:
    sound = (page for page in toast.pages if not journal.disk.damage_to(page))
    chunks = Counter(chunk.values[0] for page in sound for chunk in page.tuples() if chunk.values)
    return sum(
        chunks[value.chunk_id] < chunks_in(toast, value)
        for version in _committed(table, journal)
        for value, column in zip(version.values, table.columns, strict=False)
        if isinstance(value, Toasted) and value.chunk_id is not None and not column.dropped
    )


def _has_come_apart(index: Index) -> bool:
    level: list[tuple[Node, Entry | None]] = [(index.root, None)] if index.root else []
    reached = set()
    while level:
        nodes = [None, *(node for node, _ in level), None]
        below: list[tuple[Node, Entry | None]] = []
        for (node, bound), left, right in zip(level, nodes, nodes[2:], strict=False):
            keys = [*node.entries, *([bound] if bound is not None else [])]
            if (
                node in reached
                or (not node.lsn and index.logged)
                or node.deleted_at != NO_XID
                or (node.left, node.right, node.level) != (left, right, level[0][0].level)
                or (node.high_key is None) != (bound is None)
                or len(node.children) != (len(node.entries) if node.level else 0)
                or any(child.level != node.level - 1 for child in node.children)
                or any(one > other for one, other in pairwise(keys))
            ):
                return True
            reached.add(node)
            below += zip(node.children, [*node.entries[1:], bound], strict=False)
        level = below
    in_use = {node for node in index.pages[1:] if node.lsn and node.deleted_at == NO_XID}
    return in_use != reached


def _condemn(index: Index, journal: Journal) -> None:
    index.root = reach(index, 1)
    journal.server.pool.discard(index.pages)
    for node in index.pages[1:]:
        node.reset(0, index.page_capacity)
        journal.disk.put(node, image_of(node).damaged(APART))
    journal.disk.put(index.peek(0), image_of(index.peek(0)))


def _disagreements(table: Table, index: Index, journal: Journal) -> Iterator[str]:
    entries = {entry for leaf in index.leaves() for entry in leaf.unmarked(leaf.entries)}
    # Its file grew when the page was made, though nothing was ever written there.
    stray = [entry for entry in entries if reach(table, entry.block).item(entry.slot) is UNUSED]
    if stray:
        yield (
            f"{index.name} has {plural(len(stray), 'entry', 'entries')} for empty slots, such as "
            f"{show_tid(min(stray).tid)}. Each will lead to whichever row is put there next."
        )
    missing = 0
    for version in _committed(table, journal) if index.valid else ():
        if index.shape.takes(row := table.row_of(version)):
            tid = (version.tid[0], version.root) if version.heap_only else version.tid
            missing += index.entry_for(row, tid) not in entries
    if missing:
        yield f"{index.name} has no entry for {plural(missing, 'row')} of {table.name}."
