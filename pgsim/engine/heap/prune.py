"""Pruning: freeing the dead tuples of one page, without touching an index.

    before   index -> [1 dead] -> [2 dead] -> [3 live]
    after    index -> [1 LP_REDIRECT] ------> [3 live]      2 is LP_UNUSED

An index points at a chain's root, so the root's line pointer has to stay. It becomes an
LP_REDIRECT to the first survivor, or if there is none LP_DEAD, and waits for VACUUM.
Nothing points at the heap-only members, so their slots are free at once.

Any query may prune a page that it is about to read, SELECT included.
"""

from pgsim.engine.format.heap_page import DEAD, PAGE_FULL, UNUSED, HeapPage, Redirect, Stub
from pgsim.engine.format.tuples import NO_XID, HeapTuple
from pgsim.engine.heap import logged
from pgsim.engine.heap.chains import first_version, next_version
from pgsim.engine.heap.heap import Heap
from pgsim.engine.mvcc import reasons
from pgsim.engine.mvcc.session import Session
from pgsim.engine.mvcc.visibility import Fate
from pgsim.engine.settings import PAGE_SIZE

Changes = dict[int, Redirect | Stub]

LEAST_WANTED = PAGE_SIZE // 10


def prune_if_worthwhile(heap: Heap, page: HeapPage, session: Session) -> None:
    """Prune a page that the session has just pinned, if that looks both useful and safe."""
    if not heap.settings.pruning:
        return
    wanted = max(heap.reserve, LEAST_WANTED)
    if obstacle := _obstacle(page, wanted, session):
        if obstacle in ("still needed", "pinned") and _is_short_of(wanted, page):  # only counts
            heap.stats.prunes_blocked_by_pin += obstacle == "pinned"
            is_ours = page.prune_xid in session.xids or session.pinned.count(page) > 1
            heap.stats.prunes_held_back[obstacle] += not is_ours
        if session.trace:
            reason = reasons.why_not_pruned(page, obstacle, wanted, session)
            session.trace.note("not pruned", reason, page)
        return
    heap.stats.prunes += 1
    occasion = reasons.why_pruned(page, wanted) if session.trace else ""
    removed, stubs = prune(heap, page, session, occasion)
    # An LP_DEAD slot is still work for VACUUM, so it goes on counting as a dead tuple.
    if removed > stubs:
        heap.stats.n_dead_tup = max(heap.stats.n_dead_tup - (removed - stubs), 0)


def _obstacle(page: HeapPage, wanted: int, session: Session) -> reasons.Obstacle | None:
    if page.prune_xid == NO_XID:
        return "nothing has ended"
    if not session.dead_to_everyone(page.prune_xid, page):
        return "still needed"
    if not _is_short_of(wanted, page):
        return "room to spare"
    if page.pins > 1:  # pruning moves tuples, and the other session may be pointing at one
        return "pinned"
    return None


def _is_short_of(room: int, page: HeapPage) -> bool:
    return page.free_space() < room or page.flags & PAGE_FULL != 0


def prune(
    heap: Heap, page: HeapPage, session: Session, occasion: str, horizon: int | None = None
) -> tuple[int, int]:
    """Prune a page. Returns the number of tuples removed and of slots made LP_DEAD."""
    fates = heap.doubts.fates(page, session, horizon)  # of the tuples that are not live
    changes, prune_xid = what_can_go(page, fates, session)
    upper, removed, stubs = page.upper, 0, 0
    for slot, remains in changes.items():
        page.release(slot, remains)
        removed += slot in fates
        stubs += remains is DEAD
    if changes:
        page.repack()
    elif prune_xid != page.prune_xid or page.flags & PAGE_FULL:
        session.pool.mark_dirty(page)
    page.prune_xid = prune_xid
    page.flags &= ~PAGE_FULL
    if changes:
        logged.pruned(page, changes, session)
    if session.trace:
        reasons.pruned(session.trace, page, occasion, changes, removed, page.upper - upper)
    return removed, stubs


def what_can_go(page: HeapPage, fates: dict[int, Fate], session: Session) -> tuple[Changes, int]:
    """What is to be left in each slot that changes, and the page's next pd_prune_xid."""
    starts = set(fates)  # only a chain with a member that is not live can change
    for slot in fates:
        version = page.items[slot - 1]
        assert type(version) is HeapTuple
        starts.add(version.root)

    changes: Changes = {}
    waiting: list[int] = []  # deleters whose victims can go at some later prune
    for slot in sorted(starts):
        if slot not in changes:
            _prune_chain(page, slot, fates, changes, waiting, session)
    return changes, min(waiting, default=NO_XID)


def _prune_chain(
    page: HeapPage,
    root: int,
    fates: dict[int, Fate],
    changes: Changes,
    waiting: list[int],
    session: Session,
) -> None:
    item = page.item(root)
    if type(item) is Stub:
        return
    if type(item) is HeapTuple and item.heap_only:
        # Not a root. But a rollback leaves heap-only tuples that no chain leads to.
        if fates.get(root) == "dead" and (
            not item.hot_updated or item.xmin in session.transactions.aborted
        ):
            changes[root] = UNUSED
        return

    members: list[int] = []
    dead = 0  # how many members can go: all up to the last dead one
    version = first_version(page, root)
    while version and (slot := version.tid[1]) not in changes:
        members.append(slot)
        verdict = fates.get(slot, "live")
        if verdict == "dead":
            dead = len(members)
        elif verdict == "recently dead":
            waiting.append(version.ended_by)
        else:
            if verdict == "being deleted":
                waiting.append(version.ended_by)
            break
        version = next_version(page, version)

    if dead or not members:
        for slot in members[:dead]:
            changes[slot] = UNUSED
        changes[root] = Redirect(members[dead]) if dead < len(members) else DEAD
