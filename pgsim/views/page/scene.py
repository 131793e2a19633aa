"""One page at one moment, and how it differs from the moment before."""

from collections.abc import Mapping
from dataclasses import dataclass

from pgsim.engine.format.heap_page import Item, Redirect
from pgsim.engine.format.tuples import NO_XID, XMAX_LOCK_ONLY, HeapTuple, MultiXact
from pgsim.engine.table import Table
from pgsim.views.moments import EntryCopy, Moment

FIELDS = ("xmin", "xmax", "ctid", "infomask", "infomask2")


@dataclass
class Slot:
    number: int
    item: Item
    state: str
    offset: int
    was: Item | None
    changed: set[str]  # fields; "item" if it now holds something else altogether

    @property
    def version(self) -> HeapTuple | None:
        return self.item if isinstance(self.item, HeapTuple) else None


class Scene:
    def __init__(self, of: Table, block: int, now: Moment, before: Moment, flags: bool) -> None:
        """Without `flags`, a flag does not count as a change."""
        self.flags, self.block, self.now, self.before = flags, block, now, before
        self.table = table = now.tables[of]
        self.page = table.pages.get(block)
        self.entries = table.entries(block)
        self.slots: list[Slot] = []

        earlier = before.tables.get(of)
        old_page = earlier.pages.get(block) if earlier else None
        self.forgotten = bool(earlier and not old_page and block < earlier.page_count)
        self.changed = old_page is not self.page and not self.forgotten
        # On a new page, to pick out everything is to pick out nothing.
        if self.page and not old_page and (self.forgotten or len(self.page.items) > 10):
            earlier, old_page = table, self.page
        self._old_entries = earlier.entries(block) if earlier else {}
        for number, item in enumerate(self.page.items if self.page else [], start=1):
            assert self.page is not None
            offset = self.page.offsets.get(number, 0)
            was = old_page.items[number - 1] if old_page and number <= len(old_page.items) else None
            changed = _differences(was, item)
            if not flags:
                changed -= {"infomask", "infomask2"}
            if old_page and "item" not in changed and offset != old_page.offsets.get(number, 0):
                changed.add("offset")
            self.slots.append(Slot(number, item, now.state_of(item), offset, was, changed))

    def successor(self, slot: Slot) -> Slot | None:
        """The next version of a slot's row, if it is on this page and has not been pruned."""
        if isinstance(slot.item, Redirect):
            return self.slots[slot.item.target - 1]
        if not (version := slot.version) or version.ctid in (version.tid, (0, 0)):
            return None
        block, number = version.ctid
        found = (
            self.slots[number - 1] if block == self.block and number <= len(self.slots) else None
        )
        return (
            found if found and found.version and found.version.xmin == writer_of(version) else None
        )

    def entry_changed(self, index: str, entry: EntryCopy) -> bool:
        return self._old_entries.get(index, {}).get(entry.tid[1]) != entry


def writer_of(version: HeapTuple) -> int:
    """The XID that deleted or replaced it, even one that is known to have rolled back."""
    if version.infomask & XMAX_LOCK_ONLY:
        return NO_XID
    return version.xmax.updater if isinstance(version.xmax, MultiXact) else version.xmax


def _differences(was: Item | None, item: Item) -> set[str]:
    if isinstance(was, HeapTuple) and isinstance(item, HeapTuple):
        if was.xmin != item.xmin or was.values is not item.values:
            return {"item"}
        return {name for name in FIELDS if getattr(was, name) != getattr(item, name)}
    return set() if was == item else {"item"}


def flag_names(value: int, names: Mapping[int, str]) -> list[str]:
    return [name for bit, name in names.items() if value & bit]
