"""The wording of the core's reasons, kept apart so that its rules can be read without them."""

from collections.abc import Iterable, Mapping, Sequence
from typing import Any, Literal

from pgsim.engine.format.heap_page import DEAD, UNUSED, HeapPage, Redirect, Stub
from pgsim.engine.format.page import Fork
from pgsim.engine.format.tuples import INFOMASK_NAMES, XMAX_COMMITTED, XMIN_COMMITTED, HeapTuple
from pgsim.engine.locks.modes import Strength
from pgsim.engine.mvcc.claims import xmax_in_words
from pgsim.engine.mvcc.session import Session
from pgsim.engine.rings import Ring
from pgsim.engine.trace import Trace, plural, show_tid

Changes = Mapping[int, Redirect | Stub]
Obstacle = Literal["nothing has ended", "still needed", "room to spare", "pinned"]


def horizon_holder(sessions: Iterable[Session], horizon: int) -> str:
    """An open transaction is named before a snapshot."""
    for session in sorted(sessions, key=lambda session: horizon not in session.xids):
        if horizon in session.xids:
            return f'the open transaction in session "{session.name}"'
        if (snapshot := session.kept_snapshot or session.snapshot) and snapshot.xmin == horizon:
            return f'the snapshot of session "{session.name}"'
    return "a snapshot that was open at the time"


def hinted(trace: Trace, page: HeapPage, version: HeapTuple, xid: int, hint: int) -> None:
    outcome = "committed" if hint & (XMIN_COMMITTED | XMAX_COMMITTED) else "aborted"
    reason = (
        f"The commit log says that {xid} {outcome}, "
        f"so {show_tid(version.tid)} gets {INFOMASK_NAMES[hint]}."
    )
    trace.note("hint set", reason, page, version.tid[1])


def ring_taken(trace: Trace, table: Fork[Any], ring: Ring) -> None:
    reason = (
        f"{table.name} has {len(table.pages):,} pages and the pool {ring.pool.size:,}, "
        f"so the scan uses only a ring of {len(ring.slots):,}."
    )
    trace.note("ring", reason, table)


# Writing


def inserted(trace: Trace, page: HeapPage, version: HeapTuple) -> None:
    def reason() -> str:
        return (
            f"Transaction {version.xmin} writes {show_tid(version.tid)}, {version.length:,} bytes."
        )

    trace.placed(page)
    trace.note("insert", reason, page, version.tid[1])


def deleted(trace: Trace, page: HeapPage, version: HeapTuple) -> None:
    reason = (
        f"{show_tid(version.tid)} gets {xmax_in_words(version)}. Its bytes stay where they are."
    )
    trace.note("delete", reason, page, version.tid[1])


def locked(trace: Trace, page: HeapPage, version: HeapTuple, strength: Strength) -> None:
    gets = xmax_in_words(version)
    reason = f"{show_tid(version.tid)} is locked {strength.label}, and so gets {gets}."
    trace.note("row locked", reason, page, version.tid[1])


def about_row(trace: Trace, kind: str, table: Fork[Any], version: HeapTuple, reason: str) -> None:
    block, slot = version.tid
    trace.note(kind, f"{show_tid(version.tid)} {reason}", table.peek(block), slot)


def updated(
    trace: Trace,
    page: HeapPage,
    old: HeapTuple,
    new: HeapTuple,
    changed_indexes: Sequence[Fork[Any]],
    free: int,
) -> None:
    obstacles = [f"it changes a column of {index.name}" for index in changed_indexes]
    if obstacles and len(old.values) < len(new.values):
        obstacles[-1] += " (writing out an added column's default can count as a change)"
    if (size := page.settings.align(new.length)) > free:
        obstacles.append(f"it needs {size:,} bytes; page {page.block} could take {free:,}")
    if not page.settings.hot:
        obstacles = ["HOT is switched off"]
    why = " and ".join(obstacles) or "it fits on the page and changes no indexed column"
    reason = f"{show_tid(old.tid)} is replaced by {show_tid(new.tid)}: {why}."
    new_page = page.fork.peek(new.tid[0])
    trace.placed(new_page)
    kind = "non-HOT update" if obstacles else "HOT update"
    trace.note(kind, reason, page, old.tid[1], also=[new_page.place])


# Pruning


def why_not_pruned(page: HeapPage, obstacle: Obstacle, wanted: int, session: Session) -> str:
    xid, name = page.prune_xid, f"Page {page.block}"
    if obstacle == "nothing has ended":
        found = f"The statement found page {page.block} with a pd_prune_xid of 0"
        return f"{found}, so nothing there was likely to be dead."
    if obstacle == "room to spare":
        room = f"{name} could still take {page.free_space():,} bytes of tuple."
        return f"{room} Pruning starts below {wanted:,}."
    if obstacle == "pinned":
        return f"{name} has another pin on it, so its tuples must not move."
    start = f"{name} keeps what transaction {xid} replaced or deleted"
    if xid in session.transactions.running:
        return f"{start}: {xid} is still running."
    if xid >= (horizon := session.true_horizon()):
        return f"{start}: {horizon_holder(session.peers.values(), horizon)} may still need it."
    return f"{start}: nobody needs it now, but this session's cached horizon is out of date."


def why_pruned(page: HeapPage, wanted: int) -> str:
    if (free := page.free_space()) < wanted:
        return f"Page {page.block} could take only {free:,} bytes more, under {wanted:,}."
    return f"Page {page.block} is flagged PAGE_FULL."


def pruned(
    trace: Trace, page: HeapPage, occasion: str, changes: Changes, tuples: int, size: int
) -> None:
    if changes:
        outcome = f"Pruning frees {plural(tuples, 'tuple')}, {size:,} bytes"
        trace.note("pruned", f"{occasion} {outcome}: {_describe(changes)}.", page)
    else:
        trace.note("not pruned", f"{occasion} But none of its tuples can go.", page)


def _describe(changes: Changes) -> str:
    parts = [
        f"slot {slot} becomes LP_REDIRECT to {remains.target}"
        for slot, remains in sorted(changes.items())
        if isinstance(remains, Redirect)
    ]
    if len(parts) > 3:
        parts = [f"{len(parts)} slots become LP_REDIRECT"]
    for stub, state in ((DEAD, "LP_DEAD"), (UNUSED, "LP_UNUSED")):
        slots = [str(slot) for slot in sorted(changes) if changes[slot] is stub]
        if len(slots) > 6:
            parts.append(f"{len(slots)} slots become {state}")
        elif len(slots) > 1:
            parts.append(f"slots {', '.join(slots[:-1])} and {slots[-1]} become {state}")
        elif slots:
            parts.append(f"slot {slots[0]} becomes {state}")
    return "; ".join(parts)
