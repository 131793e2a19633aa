"""An index and its pages, and the way down from the root to a leaf.

Block 0 is the metapage. Every other page but the last of its level begins with a *high
key*: an upper bound on what the page may hold, and a copy of the pivot above its neighbour.

An *item* is what a line pointer leads to: one entry, or on a leaf a posting list of several.
"""

from bisect import bisect_left, bisect_right
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from itertools import chain, filterfalse, pairwise, takewhile
from typing import Any

from pgsim.engine.btree.keys import NULL, CoveringEntry, Entry, Key, KeyRange
from pgsim.engine.btree.shape import Shape
from pgsim.engine.format.columns import (
    CHAR,
    FLOAT4,
    FLOAT8,
    NUMERIC,
    TEXT,
    VARCHAR,
    VARIABLE,
    Column,
    Layout,
    Row,
    Toasted,
)
from pgsim.engine.format.compression import compressed
from pgsim.engine.format.page import Fork, Page
from pgsim.engine.format.printing import differs
from pgsim.engine.format.tuples import NO_XID, Tid
from pgsim.engine.free_space import FreeSpaceMap
from pgsim.engine.heap.heap import Heap
from pgsim.engine.mvcc.session import Session
from pgsim.engine.pool.records import REUSE
from pgsim.engine.settings import LINE_POINTER, PAGE_SIZE
from pgsim.engine.trace import Place

DEFAULT_FILLFACTOR = 90
INNER_FILLFACTOR = 70
SPECIAL_SPACE = 16  # at the end of each page, for the sibling links
META_SIZE = 48
ENTRY_HEADER = 8
NULL_BITMAP = 4
TID_SIZE = 6
LARGEST_PLAIN_VALUE = 506  # PostgreSQL tries to compress anything longer
LARGEST_ENTRY = 2704
NEARBY = 3
INEXACT = (NUMERIC, FLOAT4, FLOAT8)  # 1.0 equals 1.00, and 0.0 equals -0.0, but their bytes differ

Item = list[Entry]


class Node(Page):
    __slots__ = (
        "children", "deleted_at", "entries", "free", "high_key", "high_key_block", "killed",
        "left", "level", "merged", "right",
    )  # fmt: skip

    def __init__(self, index: "Index", level: int) -> None:
        super().__init__(index)
        self.reset(level, index.page_capacity)

    def reset(self, level: int, capacity: int) -> None:
        self.level = level  # 0 is a leaf
        self.entries: list[Entry] = []
        self.children: list[Node] = []  # of an inner page: one for each entry
        self.killed: set[Entry] = set()  # of a leaf: the entries marked LP_DEAD
        self.merged: set[Entry] = set()  # and those in the same posting list as the one before
        self.high_key: Entry | None = None
        self.high_key_block = 0  # left over in the high key's TID field; pageinspect shows it
        self.left: Node | None = None
        self.right: Node | None = None
        self.free = capacity
        self.deleted_at = NO_XID

    def hole(self) -> int:
        return self.free if self.block else self.free - META_SIZE

    def has_room_for(self, size: int) -> bool:
        return size + LINE_POINTER <= self.free

    def items(self) -> list[Item]:
        if not self.merged:
            return [[entry] for entry in self.entries]
        starts = [n for n, entry in enumerate(self.entries) if entry not in self.merged]
        return [self.entries[start:end] for start, end in pairwise([*starts, len(self.entries)])]

    def hold(self, items: list[Item]) -> None:
        self.entries = list(chain.from_iterable(items))
        self.merged = set(chain.from_iterable(item[1:] for item in items))

    def item_at(self, position: int) -> Item:
        """The one that has the entry at this position."""
        entries, is_merged = self.entries, self.merged.__contains__
        start = position - len([*takewhile(is_merged, entries[position::-1])])
        return [*entries[start : position + 1], *takewhile(is_merged, entries[position + 1 :])]

    def items_with(self, entries: Iterable[Entry]) -> list[Item]:
        """Those that have any of these, if they are still here."""
        items: list[Item] = []
        for entry in sorted(entries):
            if not items or entry > items[-1][-1]:
                position = bisect_left(self.entries, entry)
                items += (
                    [self.item_at(position)]
                    if entry in self.entries[position : position + 1]
                    else []
                )
        return items

    def put(self, entry: Entry) -> Entry:
        """Returns the entry that is now an item of its own.

        One that belongs inside a posting list goes there, and pushes the list's last TID out.
        """
        position = bisect_left(self.entries, entry)
        self.entries.insert(position, entry)
        if self.merged and self.merged.intersection(self.entries[position + 1 : position + 2]):
            self.merged.add(entry)
            self.merged.remove(entry := self.item_at(position)[-1])
        return entry

    def entries_in(self, keys: KeyRange) -> list[Entry]:
        entries, (low, high) = self.entries, keys
        start = bisect_left(entries, low)
        end = start + NEARBY  # most lookups want one entry or two, so look close by first
        if end >= len(entries) or entries[end] < high:
            end = len(entries)
        return entries[start : bisect_left(entries, high, start, end)]

    def unmarked(self, entries: list[Entry]) -> list[Entry]:
        return list(filterfalse(self.killed.__contains__, entries)) if self.killed else entries


@dataclass(slots=True)
class IndexStats:
    idx_scan: int = 0
    idx_tup_read: int = 0
    idx_tup_fetch: int = 0
    heap_fetches: int = 0  # by scans, and by checks for uniqueness
    entries_inserted: int = 0
    entries_killed: int = 0
    entries_deleted_before_split: int = 0
    deduplications: int = 0
    splits: int = 0


class Index(Fork[Node]):
    def __init__(
        self,
        name: str,
        table: Heap,
        shape: Shape,
        unique: bool,
        fillfactor: int,
        deduplicate_items: bool,
    ) -> None:
        super().__init__(name)
        self.table = table
        self.settings = settings = table.settings
        self.created_by = NO_XID
        self.unique = unique
        self.constraint = False  # made by PRIMARY KEY or UNIQUE, and not by CREATE INDEX
        self.ready = self.valid = True  # for entries, and for queries: not yet, if CONCURRENTLY
        self.fillfactor = fillfactor
        self.deduplicate_items = deduplicate_items
        self.options_as_given: dict[str, str] = {}
        self.page_capacity = PAGE_SIZE - settings.page_header - SPECIAL_SPACE
        self.stats = IndexStats()
        self.take_shape(shape)
        self.start_empty()

    def take_shape(self, shape: Shape) -> None:
        self.shape, self.key_columns = shape, len(shape.key)
        self.columns = tuple(part.place for part in shape.key if part.place is not None)
        self.has_expressions = len(self.columns) < self.key_columns
        self.could_be_referred_to = self.unique and not (self.has_expressions or shape.predicate)
        self.layout = Layout([part.column for part in shape.parts], self.settings)
        self.reads = shape.places()
        self.key_reads = {place for part in shape.key for place in part.places}
        self.varying_columns = [  # those in which equal values need not be stored alike
            n for n in self.reads if self.table.columns[n].type in (*INEXACT, TEXT, VARCHAR, CHAR)
        ]
        # A char value equals itself with more blanks, which PostgreSQL 15.20 allows for.
        kinds = [part.column.type for part in shape.key]
        self.padded = CHAR in kinds
        self.allequalimage = not (self.padded or shape.included or {*kinds} & {*INEXACT})
        # Tuning: most keys are a fixed-width column or two, in the usual order.
        turned = any(part.descending or part.nulls_first for part in shape.key)
        self.usual_size = None
        if self.layout.fixed_size and not (turned or self.has_expressions or shape.included):
            self.usual_size = self.settings.align(ENTRY_HEADER + self.layout.fixed_size)

    @property
    def deduplicates(self) -> bool:
        return self.deduplicate_items and self.allequalimage and self.settings.deduplication

    def start_empty(self) -> None:
        self.pages = []
        self.pg_class = (0, 0)  # relpages and reltuples, as last counted
        self.free_pages = FreeSpaceMap(self.name)
        self.pages_awaiting_reuse = 0
        self.hidden_from_xmin = NO_XID  # snapshots this old must not use the index: see `build`
        self.root: Node | None = None
        self.cached_level = 0  # of the root that sessions remember: see `descend`
        Node(self, level=0)  # the metapage, which sessions cache, so they seldom visit it

    def update_pg_class(self, reltuples: int) -> None:
        """Any change makes sessions forget the metapage, and read it again."""
        if (fresh := (len(self.pages), reltuples)) != self.pg_class:
            self.pg_class, self.cached_level = fresh, 0

    def entry_for(self, values: Row, tid: Tid) -> Entry:
        if self.usual_size:
            return Entry((*[NULL if values[n] is None else values[n] for n in self.columns], tid))
        shape = self.shape
        stored = [_as_indexed(part.value_in(values), part.column) for part in shape.parts]
        key = [part.sortable(value) for part, value in zip(shape.key, stored, strict=False)]
        if not shape.included:
            return Entry((*key, tid))
        entry = CoveringEntry((*key, tid))
        entry.included = tuple(stored[self.key_columns :])
        return entry

    def show_key(self, key: Key) -> str:
        return self.shape.show_key(key)

    def describe_key(self, entry: Entry) -> str:
        names = ", ".join(part.column.name for part in self.shape.key)
        return f"Key ({names})=({self.show_key(entry)})"

    def pages_of(self, entries: Iterable[Entry]) -> set[Place]:
        """The table's pages that these lead to."""
        return {(self.table.name, entry.block) for entry in entries}

    def differs(self, old: Row, new: Row) -> bool:
        """In any column that the index has a use for. `old` may end before the later columns."""
        if len(old) < len(new):
            return self.reads_repacked(old) or self.differs(
                old + self.table.missing[len(old) :], new
            )
        for number in self.reads:
            if old[number] != new[number]:
                return True
        for number in self.varying_columns:
            if old[number] is not new[number] and not _same_bytes(old[number], new[number]):
                return True
        return False

    def reads_repacked(self, old: Row) -> bool:
        """An added column's default has a long length word in the catalog, and a short one in the
        new tuple. PostgreSQL compares bytes, and so takes that for a change.
        """
        added = [self.table.columns[n] for n in self.reads if n >= len(old)]
        return any(
            self.layout.variable_shape(column.missing)[0] == 1
            for column in added
            if column.missing is not None
            if column.type.length == VARIABLE and column.storage != "plain"
        )

    def key_changes(self, old: Row, new: Row) -> bool:
        """To a row's locks, only what a foreign key could refer to counts as a key."""
        return self.could_be_referred_to and any(differs(old[n], new[n]) for n in self.columns)

    def entry_size(self, entry: Entry) -> int:
        if self.usual_size and len(entry) >= self.key_columns and NULL not in entry:
            return self.usual_size
        values = entry.values
        header = self.settings.align(ENTRY_HEADER + NULL_BITMAP) if None in values else ENTRY_HEADER
        return self.settings.align(header + self.layout.data_size(values))

    def item_size(self, item: Item) -> int:
        size = self.entry_size(item[0])
        return size if len(item) == 1 else self.settings.align(size + TID_SIZE * len(item))

    def pivot_size(self, pivot: Entry) -> int:
        """A pivot's TID field holds its child, so a heap TID in it costs extra."""
        return self.entry_size(pivot) + (self.settings.align(TID_SIZE) if pivot.has_tid else 0)

    def sizes_on(self, node: Node) -> list[int]:
        """What each item of a page takes, with its line pointer."""
        if node.merged:
            return [self.item_size(item) + LINE_POINTER for item in node.items()]
        size_of = self.pivot_size if node.level else self.entry_size
        return [size_of(entry) + LINE_POINTER for entry in node.entries]

    def recount(self, node: Node) -> None:
        """Work a page's free space out afresh."""
        used = sum(self.sizes_on(node))
        if node.high_key is not None:
            used += self.pivot_size(node.high_key) + LINE_POINTER
        node.free = self.page_capacity - used

    def remove(self, leaf: Node, doomed: set[Entry]) -> None:
        if leaf.merged:
            for item in leaf.items_with(doomed):
                kept = [entry for entry in item if entry not in doomed]
                leaf.merged.difference_update(doomed.intersection(item), kept[:1])
                leaf.free += self.item_size(item) - (
                    self.item_size(kept) if kept else -LINE_POINTER
                )
        else:
            leaf.free += sum([self.entry_size(entry) + LINE_POINTER for entry in doomed])
        leaf.entries = [entry for entry in leaf.entries if entry not in doomed]
        leaf.killed -= doomed

    def count_fetch(self, tid: Tid, session: Session) -> None:
        self.stats.heap_fetches += 1
        if session.trace:
            session.trace.fetches.append((self.name, tid))

    def descend(self, target: Key, session: Session) -> list[Node]:
        """The pages from the root down to the first leaf on which `target` could be."""
        # An entry equal to a pivot is to its left. A bare key equal to one is to its right.
        bisect = bisect_left if len(target) > self.key_columns else bisect_right
        path = []
        node = self.root
        # A search starts at the fast root, but does not hear that it has moved down.
        while node and len(node.children) == 1 and node.level > self.cached_level:
            path.append(node)
            node = node.children[0]
        self.cached_level = node.level if node else 0
        while node:
            session.visit(node)
            path.append(node)
            node = node.children[bisect(node.entries, target, 1) - 1] if node.level else None
        return path

    def fast_root(self) -> Node | None:
        """The lowest page that is alone on its level. Deletions can leave it below the root."""
        node = self.root
        while node and len(node.children) == 1:
            node = node.children[0]
        return node

    def new_node(self, level: int, session: Session) -> Node:
        """Reuse a page that VACUUM emptied, or else make the file longer."""
        block = self.free_pages.search(PAGE_SIZE // 2, session)
        if block is None:
            node = Node(self, level)
            session.pool.admit(node)
        else:
            self.free_pages.record(block, 0, session)
            node = session.read(self, block)
            if self.logged and session.pool.wal.format.has(REUSE):
                session.pool.wal.insert(REUSE, session.xid, (), node.place)
            node.reset(level, self.page_capacity)
        return node

    def leaves(self) -> Iterator[Node]:
        """In key order. For inspection: these are not page accesses."""
        node = self.root
        while node and node.level:
            node = node.children[0]
        while node:
            yield node
            node = node.right


def _same_bytes(stored: Any, given: Any) -> bool:
    """Of equal values. The new one is compared before TOAST has had it."""
    if isinstance(stored, str):
        forms = [vars(each) if isinstance(each, Toasted) else None for each in (stored, given)]
        return forms[0] == forms[1]
    return str(stored) == str(given)


def _as_indexed(value: Any, column: Column) -> Any:
    """An index has no TOAST table. It follows a pointer, and tries to compress what is long."""
    if isinstance(value, Toasted) and (value.compressed or value.chunk_id is not None):
        value = value.brought_in()
    if (
        not isinstance(value, str)
        or column.storage == "plain"
        or getattr(value, "compressed", None)
    ):
        return value
    value = str(value)
    if column.storage == "external" or len(value) * 4 <= LARGEST_PLAIN_VALUE:
        return value
    return (len(value.encode()) > LARGEST_PLAIN_VALUE and compressed(value)) or value
