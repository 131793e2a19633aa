"""What each record about a heap page holds, and how to make its change again.

Each is *physiological*: it names one page exactly, but says what to do there in terms of slots, and
not of bytes. So it is small, and right only for a page that is just as it was the first time.

No hint is logged, and no command id, which only a running transaction needs.
"""

from typing import Any, NamedTuple, Protocol

from pgsim.engine.format.columns import Row
from pgsim.engine.format.heap_page import HeapPage
from pgsim.engine.format.page import Page
from pgsim.engine.format.tuples import (
    COMBOCID,
    NO_XID,
    XMAX_COMMITTED,
    HeapTuple,
    Tid,
)
from pgsim.engine.heap.visibility_map import VisibilityMap
from pgsim.engine.mvcc.claims import OTHER_BITS, XMAX_BITS
from pgsim.engine.pool import records
from pgsim.engine.pool.records import Record
from pgsim.engine.upkeep.vacuum import free_slots


class Body(Protocol):
    def __init__(self, record: Record) -> None:
        """Copy out what the record holds, from its pages as it has just left them."""

    def redo(self, page: Any, position: int) -> None:
        """For one of its pages. `position` says which."""


class Misfit(Exception):
    """The page is not as the record left it or found it. Only a broken rule leads here."""


def _tuple_at(page: Page, slot: int) -> HeapTuple:
    assert isinstance(page, HeapPage)
    if not isinstance(version := page.item(slot), HeapTuple):
        raise Misfit
    return version


class NewTuple(NamedTuple):
    slot: int
    values: Row
    length: int
    infomask: int
    infomask2: int
    xmax: int

    @classmethod
    def at(cls, page: Page, slot: int) -> "NewTuple":
        new = _tuple_at(page, slot)
        return cls(slot, new.values, new.length, new.infomask, new.infomask2, new.xmax)

    def add_to(self, page: HeapPage, xid: int) -> HeapTuple:
        version = HeapTuple(self.values, self.length, 0, xid, 0)
        version.infomask, version.infomask2, version.xmax = self[3:]
        page.add(version, page.settings.align(self.length))
        if version.tid[1] != self.slot or page.hole() < 0:
            raise Misfit
        return version


class Xmax(NamedTuple):
    slot: int
    xmax: int
    bits: int
    infomask2: int
    ctid: Tid

    @classmethod
    def at(cls, page: Page, slot: int) -> "Xmax":
        old = _tuple_at(page, slot)
        bits = old.infomask & XMAX_BITS & ~XMAX_COMMITTED
        return cls(slot, old.xmax, bits, old.infomask2, old.ctid)

    def stamp(self, page: HeapPage, ended_by: int) -> HeapTuple:
        version = _tuple_at(page, self.slot)
        version.xmax, version.infomask2, version.ctid = self.xmax, self.infomask2, self.ctid
        version.infomask = version.infomask & OTHER_BITS & ~COMBOCID | self.bits
        version.cid = 0
        if ended_by:
            page.prune_xid = min(page.prune_xid or ended_by, ended_by)
        return version


class Insert:
    def __init__(self, record: Record) -> None:
        slots = [record.facts] if record.kind is records.INSERT else record.facts
        self.xid, self.tuples = record.xid, [NewTuple.at(record.page, slot) for slot in slots]

    def redo(self, page: HeapPage, position: int) -> None:
        for new in self.tuples:
            new.add_to(page, self.xid)


class Header:
    """A delete or a lock."""

    def __init__(self, record: Record) -> None:
        self.xmax = Xmax.at(record.page, record.facts)
        self.ended_by = record.xid if record.kind is records.DELETE else NO_XID

    def redo(self, page: HeapPage, position: int) -> None:
        self.xmax.stamp(page, self.ended_by)


class Update:
    """Across two pages, either may need it and the other not."""

    def __init__(self, record: Record) -> None:
        old_slot, new_slot = record.facts
        self.xid, self.old_position = record.xid, len(record.blocks) - 1
        self.old = Xmax.at(record.blocks[-1][0], old_slot)
        self.new = NewTuple.at(record.page, new_slot)

    def redo(self, page: HeapPage, position: int) -> None:
        old = self.old.stamp(page, self.xid) if position == self.old_position else None
        new = self.new.add_to(page, self.xid) if position == 0 else None
        if old and new and new.heap_only:
            new.root = old.root


class Prune:
    def __init__(self, record: Record) -> None:
        self.changes = record.facts

    def redo(self, page: HeapPage, position: int) -> None:
        if max(self.changes, default=0) > len(page.items):
            raise Misfit
        for slot, remains in self.changes.items():
            page.release(slot, remains)
        page.repack()


class Vacuum:
    def __init__(self, record: Record) -> None:
        self.slots = record.facts

    def redo(self, page: HeapPage, position: int) -> None:
        if max(self.slots) > len(page.items):
            raise Misfit
        free_slots(page, self.slots)


class Freeze:
    def __init__(self, record: Record) -> None:
        frozen = {slot: _tuple_at(record.page, slot) for slot in record.facts}
        self.plans = {slot: (v.xmax, v.infomask, v.infomask2) for slot, v in frozen.items()}

    def redo(self, page: HeapPage, position: int) -> None:
        for slot, plan in self.plans.items():
            version = _tuple_at(page, slot)
            version.xmax, version.infomask, version.infomask2 = plan


class Visible:
    """This is the map's half. The heap page's flag is set with no change to that page's LSN."""

    def __init__(self, record: Record) -> None:
        self.block, self.frozen = record.blocks[1][0].block, record.facts

    def redo(self, page: Page, position: int) -> None:
        assert isinstance(page.fork, VisibilityMap)
        page.fork.all_visible.add(self.block)
        if self.frozen:
            page.fork.all_frozen.add(self.block)


BODIES: dict[records.Kind, type[Body]] = {
    **dict.fromkeys((records.INSERT, records.MULTI_INSERT), Insert),
    **dict.fromkeys((records.DELETE, records.LOCK, records.LOCK_UPDATED, records.CONFIRM), Header),
    **dict.fromkeys((records.UPDATE, records.HOT_UPDATE), Update),
    records.PRUNE: Prune,
    records.VACUUM: Vacuum,
    records.FREEZE: Freeze,
    records.VISIBLE: Visible,
}
