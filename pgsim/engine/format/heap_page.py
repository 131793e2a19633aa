"""The slotted page. Line pointers grow from the front and tuples from the back.

    0        24              lower         upper                       8192
    | header | lp1 lp2 lp3 ->|    free     |<- tuple 3 | tuple 2 | tuple 1 |

Three tuples of 32 bytes leave `lower` at 24 + 3 * 4 = 36, and `upper` at 8,192 - 3 * 32 = 8,096.
Take the second away, and the third slides back from 8,096 to 8,128 to close the gap. It is still
in slot 3. The outside world knows a tuple only by its slot, so no index hears of the move.

A page here is objects with exact byte counts, not an array of bytes. Offsets are worked
out when somebody asks.
"""

from array import array
from dataclasses import dataclass
from enum import Enum

from pgsim.engine.format.page import Fork, Page
from pgsim.engine.format.tuples import NO_XID, HeapTuple
from pgsim.engine.settings import LINE_POINTER, PAGE_SIZE, Settings

LP_UNUSED, LP_NORMAL, LP_REDIRECT, LP_DEAD = range(4)  # the states of a line pointer

# pd_flags
HAS_FREE_LINES = 1
PAGE_FULL = 2
ALL_VISIBLE = 4
PAGE_FLAG_NAMES = {
    HAS_FREE_LINES: "HAS_FREE_LINES",
    PAGE_FULL: "PAGE_FULL",
    ALL_VISIBLE: "ALL_VISIBLE",
}


@dataclass(slots=True)
class Redirect:
    """A line pointer that an index points at, and that passes the reader on."""

    target: int


class Stub(Enum):
    """A line pointer with no tuple behind it."""

    UNUSED = LP_UNUSED  # free for the next tuple
    DEAD = LP_DEAD  # not free: an index may still point at it


UNUSED, DEAD = Stub.UNUSED, Stub.DEAD
Item = HeapTuple | Redirect | Stub


def max_slots(settings: Settings) -> int:
    """MaxHeapTuplesPerPage: as many as there could be tuples with no columns."""
    smallest = settings.align(settings.tuple_header) + LINE_POINTER
    return (PAGE_SIZE - settings.page_header) // smallest


class HeapPage(Page):
    __slots__ = (
        "arrivals", "flags", "items", "lower", "lp_flags", "max_slots", "prune_xid", "settings",
        "upper",
    )  # fmt: skip

    def __init__(self, fork: "Fork[HeapPage]", settings: Settings) -> None:
        super().__init__(fork)
        self.settings = settings
        self.max_slots = max_slots(settings)
        self.lp_flags = bytearray()  # the state of each line pointer. Slot n is at [n - 1]
        self.items: list[Item] = []  # and what it leads to
        self.lower = settings.page_header
        self.upper = PAGE_SIZE
        self.flags = 0
        self.prune_xid = NO_XID  # the oldest transaction that may have left something to prune
        self.arrivals = array("H")  # the slots filled since the last packing, in that order

    def hole(self) -> int:
        return self.upper - self.lower

    def free_space(self) -> int:
        """Room for one more tuple. It pays for a new line pointer even if an old one is free."""
        free = self.upper - self.lower - LINE_POINTER
        if free > 0 and (len(self.items) < self.max_slots or LP_UNUSED in self.lp_flags):
            return free
        return 0

    def room_for_update(self, size: int, session: object) -> int:
        """A policy seam: the setting `page_policy` takes a subclass, which may make room here."""
        return self.free_space()

    def has_gaps(self) -> bool:
        """Is there space between its tuples, for VACUUM to close? Only under such a policy."""
        return False

    def item(self, slot: int) -> Item:
        try:
            return self.items[slot - 1]
        except IndexError:
            return UNUSED

    def tuples(self) -> list[HeapTuple]:
        return [item for item in self.items if type(item) is HeapTuple]

    def add(self, version: HeapTuple, size: int) -> None:
        """Store a tuple of this aligned size in the lowest unused slot, or else in a new one."""
        if slot := self.lp_flags.find(LP_UNUSED) + 1:
            self.lp_flags[slot - 1], self.items[slot - 1] = LP_NORMAL, version
        else:
            self.flags &= ~HAS_FREE_LINES
            self.lp_flags.append(LP_NORMAL)
            self.items.append(version)
            self.lower += LINE_POINTER
            slot = len(self.items)
        version.tid = version.ctid = (self.block, slot)
        version.root = slot
        self.upper -= size
        self.arrivals.append(slot)

    def release(self, slot: int, remains: Redirect | Stub) -> None:
        """Give up the tuple in a slot, if there is one. Follow with `repack`."""
        item = self.items[slot - 1]
        if type(item) is HeapTuple:
            self.upper += self.settings.align(item.length)
        state = LP_UNUSED if remains is UNUSED else LP_DEAD if remains is DEAD else LP_REDIRECT
        self.lp_flags[slot - 1], self.items[slot - 1] = state, remains

    def repack(self) -> None:
        """Slide the tuples to the back of the page, in slot order."""
        del self.arrivals[:]
        self.drop_unused_tail(0)

    def drop_unused_tail(self, keep: int) -> None:
        while len(self.items) > keep and self.items[-1] is UNUSED:
            del self.lp_flags[-1], self.items[-1]
            self.lower -= LINE_POINTER
        if LP_UNUSED in self.lp_flags:
            self.flags |= HAS_FREE_LINES
        else:
            self.flags &= ~HAS_FREE_LINES

    def offsets(self) -> dict[int, int]:
        """Where each tuple starts (lp_off), by slot."""
        lengths = {version.tid[1]: version.length for version in self.tuples()}
        packed = sorted(lengths.keys() - self.arrivals)
        offsets, offset = {}, PAGE_SIZE
        for slot in [*packed, *self.arrivals]:
            offset -= self.settings.align(lengths[slot])
            offsets[slot] = offset
        return offsets


def widest_tuple(settings: Settings, per_page: int) -> int:
    """The length of the longest tuple of which so many fit on a page."""
    room = PAGE_SIZE - settings.align(settings.page_header + per_page * LINE_POINTER)
    return room // per_page & -settings.maxalign
