"""Deduplication (13): a run of equal keys is stored as one key and a *posting list* of TIDs.

    before   [7 (0,1)] [7 (0,2)] [7 (0,5)] [8 (0,3)]      4 items of 16 bytes
    after    [7 (0,1) (0,2) (0,5)] [8 (0,3)]              40 bytes and 16; a further TID takes 6

It is lazy. CREATE INDEX merges as it goes, but an INSERT adds a plain item, and a leaf merges
what it has only when it would otherwise split.

A list has one line pointer, so LP_DEAD is for all of it or none. VACUUM and the deletions before
a split can take single TIDs out.
"""

from collections.abc import Iterable, Iterator
from itertools import chain

from pgsim.engine.btree import logged
from pgsim.engine.btree.index import LARGEST_ENTRY, TID_SIZE, Index, Item, Node
from pgsim.engine.btree.keys import Entry
from pgsim.engine.btree.split_point import SINGLE_VALUE_FILL
from pgsim.engine.mvcc.session import Session
from pgsim.engine.settings import LINE_POINTER
from pgsim.engine.trace import plural

LONGEST_LIST = LARGEST_ENTRY // 2  # bytes
LONGEST_BUILT = 812  # a tenth of a page, so that a build can come close to its fillfactor
LISTS_TO_A_PAGE = 6
MANY_TIDS = 50


def merged_for_build(index: Index, entries: Iterable[Entry]) -> Iterator[Item]:
    item: Item = []
    for entry in entries:
        if item and not (entry[:-1] == item[0][:-1] and _fits(index, item, 1, LONGEST_BUILT)):
            yield item
            item = []
        item.append(entry)
    if item:
        yield item


def deduplicate(
    index: Index, leaf: Node, incoming: Entry, version_churn: bool, session: Session
) -> None:
    before, free = leaf.items(), leaf.free
    # A leaf with one value is going to split anyway, at 96%. Its lists are sized to end there.
    one_value = not version_churn and leaf.entries[0].key == incoming.key == leaf.entries[-1].key
    longest, full_lists = LONGEST_LIST, 0
    after = [list(before[0])]
    for item in before[1:]:
        same = item[0][:-1] == after[-1][0][:-1]
        if same and _fits(index, after[-1], len(item), longest):
            after[-1] += item
            continue
        full_lists += same and len(after[-1]) > MANY_TIDS
        if one_value and full_lists == LISTS_TO_A_PAGE - 1:
            longest -= _left_free_by_split(index, incoming)
        elif one_value and full_lists == LISTS_TO_A_PAGE:
            longest = 0
        after.append(list(item))
    if len(after) == len(before):
        return

    leaf.hold(after)
    index.recount(leaf)
    index.stats.deduplications += 1
    lengths = {item[0]: len(item) for item in before}
    logged.deduplicated(leaf, [item for item in after if len(item) > lengths[item[0]]], session)
    if session.trace:
        lists = [item for item in after if len(item) > 1]
        reason = (
            f"Leaf {leaf.block} of {index.name} is full. It merges equal keys, which frees "
            f"{leaf.free - free:,} bytes: {sum(map(len, lists)):,} entries are now in "
            f"{plural(len(lists), 'posting list')}."
        )
        session.trace.note("deduplicated", reason, leaf, also=index.pages_of(chain(*lists)))


def _fits(index: Index, item: Item, more: int, longest: int) -> bool:
    size = index.entry_size(item[0]) + TID_SIZE * (len(item) + more)
    return index.settings.align(size) <= longest


def _left_free_by_split(index: Index, incoming: Entry) -> int:
    high_key = index.entry_size(incoming) + LINE_POINTER + index.settings.align(TID_SIZE)
    return int((index.page_capacity - high_key) * (1 - SINGLE_VALUE_FILL))
