"""Two ways for a full leaf to avoid splitting, both by deleting entries of dead tuples.

*Simple deletion* (8.2) removes the entries that scans have killed. Since 14 it also checks
any others that point at the same heap pages.

*Bottom-up deletion* (14) needs no marks. It bets that duplicate keys are old versions of
one row, visits the few heap pages where they are thickest, and gives up when one disappoints.
"""

from collections import Counter, defaultdict
from collections.abc import Iterable
from itertools import pairwise

from pgsim.engine.btree import logged
from pgsim.engine.btree.index import TID_SIZE, Index, Item, Node
from pgsim.engine.btree.keys import Entry
from pgsim.engine.format.heap_page import HeapPage
from pgsim.engine.format.tuples import HeapTuple
from pgsim.engine.heap.chains import search_chain
from pgsim.engine.mvcc.session import Session
from pgsim.engine.mvcc.visibility import fate
from pgsim.engine.pool.records import DELETE_ENTRIES
from pgsim.engine.settings import LINE_POINTER, PAGE_SIZE
from pgsim.engine.trace import plural

MOST_BLOCKS = 6
NEARBY_BLOCKS = 3


def delete_killed(index: Index, leaf: Node, incoming: Entry, session: Session) -> None:
    doomed = set(leaf.killed)
    if index.settings.bottom_up_deletion:  # the extra checks came in the same release
        by_block = _by_heap_block(entry for entry in leaf.entries if entry not in doomed)
        for block in sorted({entry.block for entry in (*doomed, incoming)}):
            doomed.update(_dead_among(index, block, by_block[block], session))
    _delete(index, leaf, doomed, "Scans had marked some entries LP_DEAD", session)


def delete_bottom_up(index: Index, leaf: Node, size: int, session: Session) -> bool:
    """Say whether that settled the matter, or deduplication should be tried too."""
    items = leaf.items()
    keys = [item[0].key for item in items]
    versions = Counter(keys)
    promising = {
        _likely_old(item) for item, key in zip(items, keys, strict=True) if versions[key] > 1
    }
    listed = {entry for item in items if len(item) > 1 for entry in item}
    by_block = _by_heap_block(leaf.entries)

    def promise(block: int) -> tuple[int, int, int]:
        # Counts are rounded, so that among similar blocks the order on disk decides.
        duplicates = sum(entry in promising for entry in by_block[block])
        return -_power_of_two(max(duplicates, 4)), -_power_of_two(len(by_block[block])), block

    blocks = sorted(by_block, key=promise)[:MOST_BLOCKS]
    cheap = 1  # how many of them, from the first, lie close together
    for before, after in pairwise(blocks):
        if abs(after - before) > NEARBY_BLOCKS:
            break
        cheap += 1

    doomed: set[Entry] = set()
    freed, goal = 0, max(PAGE_SIZE // 16, size + LINE_POINTER)
    for visited, block in enumerate(blocks):
        if visited >= cheap:
            goal //= 2
        dead = _dead_among(index, block, by_block[block], session)
        doomed.update(dead)
        for entry in dead:
            freed += TID_SIZE if entry in listed else index.entry_size(entry) + LINE_POINTER
        if not dead or freed >= goal:
            break

    no_duplicates = len(versions) == len(items)
    if doomed:
        _delete(index, leaf, doomed, "A look at the heap found old versions", session)
    return no_duplicates or leaf.free >= max(PAGE_SIZE // 24, size + LINE_POINTER)


def _likely_old(item: Item) -> Entry | None:
    """A posting list counts once at most, for the heap page that has half of it."""
    if len(item) == 1:
        return item[0]
    middle = item[len(item) // 2]
    return next((entry for entry in (item[0], item[-1]) if entry.block == middle.block), None)


def _by_heap_block(entries: Iterable[Entry]) -> defaultdict[int, list[Entry]]:
    by_block = defaultdict(list)
    for entry in entries:
        by_block[entry.block].append(entry)
    return by_block


def _dead_among(index: Index, block: int, entries: list[Entry], session: Session) -> list[Entry]:
    table = index.table
    page = session.read(table, block)
    return [
        entry
        for entry in entries
        if not search_chain(table, page, entry.slot, _is_needed, session, may_kill=False)[0]
    ]


def _is_needed(version: HeapTuple, page: HeapPage, session: Session) -> bool:
    return fate(version, page, session) != "dead"


def _delete(index: Index, leaf: Node, doomed: set[Entry], how: str, session: Session) -> None:
    logged.remove(DELETE_ENTRIES, index, leaf, doomed, session)
    index.stats.entries_deleted_before_split += len(doomed)
    if session.trace:
        count = plural(len(doomed), "entry", "entries")
        reason = f"Leaf {leaf.block} of {index.name} is full. {how}, so it drops {count}."
        session.trace.note("entries deleted", reason, leaf, also=index.pages_of(doomed))


def _power_of_two(count: int) -> int:
    return 1 << (count - 1).bit_length()
