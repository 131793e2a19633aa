"""HOT as version 4.0 of the patch had it, in February 2007: no tuple ever moves.

An update that finds no free space looks for a dead tuple that is large enough, and takes its place:

    before   | lp1 lp2 lp3 |    | 3 live | 2 dead | 1 dead |      1 -> 2 -> 3 is a chain
    pruned   | lp1 lp2 lp3 lp4 || 3 live | 2 hole | 4 hole |      1 is redirected to 3
    after    | lp1 lp2 lp3 lp4 || 3 dead | 2 live | 4 hole |

So it needs no cleanup lock, and another session's pin is no obstacle. But each hole needs a line
pointer, and what a smaller tuple leaves of one is lost until VACUUM. The patch marked such a line
pointer LP_DELETE. Here it shows as LP_UNUSED, but only an update can have it.

We do not have the patch, only its author's mails. Ours takes the first hole that fits, and
prunes only for an update that lacks room. His also pruned the chain that a lookup followed.
"""

from array import array

from pgsim.engine.format.heap_page import DEAD, LP_NORMAL, LP_UNUSED, UNUSED, HeapPage
from pgsim.engine.format.tuples import HeapTuple
from pgsim.engine.heap import logged
from pgsim.engine.heap.heap import Heap
from pgsim.engine.heap.prune import what_can_go
from pgsim.engine.mvcc.session import Session
from pgsim.engine.settings import LINE_POINTER, PAGE_SIZE, Settings
from pgsim.engine.trace import plural

LP_DELETE = 4


class ReuseInPlace(HeapPage):
    """For `page_policy`, with `hot=True` and `pruning=False`."""

    __slots__ = ("claimed", "holes", "starts")
    fork: Heap

    def __init__(self, heap: Heap, settings: Settings) -> None:
        super().__init__(heap, settings)
        self.holes: dict[int, int] = {}  # the size of each, by slot
        self.starts: array[int] | None = None  # each slot's offset, once there has been a hole
        self.claimed = 0  # the hole that the next tuple goes in

    def room_for_update(self, size: int, session: object) -> int:
        assert isinstance(session, Session)
        if size <= (free := self.free_space()):
            return free
        self.claimed = self._first_fit(size)
        if not self.claimed and self.prune_xid and session.dead_to_everyone(self.prune_xid, self):
            self._prune(session)
            self.claimed = self._first_fit(size)
        if self.claimed and session.trace:
            left = self.holes[self.claimed] - size
            reason = f"The new version takes the hole of slot {self.claimed}."
            reason += f" The other {left:,} bytes of it are lost until VACUUM." * bool(left)
            session.trace.note("hole reused", reason, self, self.claimed)
        return self.holes.get(self.claimed, free)

    def _first_fit(self, size: int) -> int:
        return min((slot for slot, hole in self.holes.items() if hole >= size), default=0)

    def _prune(self, session: Session) -> None:
        fates, stats = self.fork.doubts.fates(self, session, None), self.fork.stats
        changes, self.prune_xid = what_can_go(self, fates, session)
        if not changes:
            return
        if self.starts is None:
            offsets = self.offsets()
            self.starts = array("H", [offsets.get(n + 1, 0) for n in range(len(self.items))])
        upper, holes = self.upper, len(self.holes)
        for slot, remains in changes.items():
            item = self.items[slot - 1]
            self.release(slot, remains)
            self.upper = upper
            if type(item) is HeapTuple:
                stats.n_dead_tup -= remains is not DEAD and stats.n_dead_tup > 0
                # An index points at a root, so its bytes need another line pointer.
                if owner := slot if remains is UNUSED else self._spare_slot():
                    self.lp_flags[owner - 1] = LP_DELETE
                    self.holes[owner] = self.settings.align(item.length)
                    self.starts[owner - 1] = self.starts[slot - 1]
        stats.prunes += 1
        logged.pruned(self, changes, session)
        if session.trace:
            made = plural(len(self.holes) - holes, "hole")
            reason = f"An update needs room on page {self.block}. Its dead tuples become {made}."
            session.trace.note("pruned", reason, self)

    def _spare_slot(self) -> int:
        if slot := self.lp_flags.find(LP_UNUSED) + 1:
            return slot
        if self.hole() < LINE_POINTER or len(self.items) >= self.max_slots:
            return 0
        assert self.starts is not None
        self.lp_flags.append(LP_UNUSED)
        self.items.append(UNUSED)
        self.starts.append(0)
        self.lower += LINE_POINTER
        return len(self.items)

    def add(self, version: HeapTuple, size: int) -> None:
        if slot := self.claimed:
            del self.holes[slot]
            self.lp_flags[slot - 1], self.items[slot - 1], self.claimed = LP_NORMAL, version, 0
            version.tid = version.ctid = (self.block, slot)
            version.root = slot
            return
        super().add(version, size)
        if self.starts is not None:
            self.starts.extend([0] * (len(self.items) - len(self.starts)))
            self.starts[version.tid[1] - 1] = self.upper

    def has_gaps(self) -> bool:
        return self.starts is not None

    def drop_unused_tail(self, keep: int) -> None:
        """VACUUM comes here, and may move tuples."""
        if self.has_gaps():
            for slot in self.holes:
                self.lp_flags[slot - 1] = LP_UNUSED
            self.holes, self.starts = {}, None
            del self.arrivals[:]
            self.upper = PAGE_SIZE - sum(self.settings.align(each.length) for each in self.tuples())
        super().drop_unused_tail(keep)

    def offsets(self) -> dict[int, int]:
        if self.starts is None:
            return super().offsets()
        return {each.tid[1]: self.starts[each.tid[1] - 1] for each in self.tuples()}
