"""Tuning. Nothing here is a rule, and a first reading can pass it by.

Each spares the rules the cases whose answer is known already. A test runs the same scripts
without them, and gets the same results.
"""

from pgsim.engine.format.heap_page import HeapPage
from pgsim.engine.format.tuples import XMAX_COMMITTED, XMAX_INVALID, XMIN_COMMITTED, HeapTuple
from pgsim.engine.mvcc.session import Session
from pgsim.engine.mvcc.visibility import Fate, fate, is_visible
from pgsim.engine.pool.records import Kind

SETTLED = XMIN_COMMITTED | XMAX_INVALID  # hinted as live, with nobody ending it


class Doubts:
    """PostgreSQL judges every tuple on a page that it prunes. We skip those found live before."""

    def __init__(self) -> None:
        self.slots: dict[HeapPage, list[int]] = {}  # of pages that have been pruned

    def raise_about(self, page: HeapPage, version: HeapTuple) -> None:
        if (slots := self.slots.get(page)) is not None and version.tid[1] not in slots:
            slots.append(version.tid[1])

    def fates(self, page: HeapPage, session: Session, horizon: int | None) -> dict[int, Fate]:
        """The `fate` of every tuple that is not live, by slot."""
        known = self.slots.get(page)
        fates: dict[int, Fate] = {}
        doubtful = self.slots[page] = []
        for slot in range(1, len(page.items) + 1) if known is None else sorted(known):
            if type(version := page.item(slot)) is HeapTuple:
                if (verdict := fate(version, page, session, horizon)) != "live":
                    fates[slot] = verdict
                if slot in fates or not version.infomask & XMAX_INVALID:
                    doubtful.append(slot)
        return fates


def visible_among(versions: list[HeapTuple], page: HeapPage, session: Session) -> list[HeapTuple]:
    """Those for which `is_visible` holds."""
    assert session.snapshot is not None, "call start_statement first"
    oldest = session.snapshot.xmin
    return [
        each
        for each in versions
        if not (each.infomask & XMAX_COMMITTED and each.ended_by < oldest)
        and (
            (each.infomask & SETTLED == SETTLED and each.xmin < oldest)
            or is_visible(each, page, session)
        )
    ]


def only_counted(kind: Kind, page: HeapPage, data: int, session: Session) -> bool:
    """Log a change to one page, if it needs no image or new page of log, and is never read."""
    wal = session.pool.wal
    if wal.is_watched or page.lsn <= wal.checkpoint_lsn:
        return False
    size = wal.format.for_one_page[kind] + data
    if (end := wal.lsn + size + -size % page.settings.maxalign) > wal.page_end:
        return False
    page.lsn = wal.lsn = end
    wal.records += 1
    wal.bytes += size
    session.pool.mark_dirty(page)
    return True


def long_dead(version: HeapTuple, session: Session) -> bool:
    """True only if no test could pass it, and `is_surely_dead` holds."""
    return version.infomask & XMAX_COMMITTED != 0 and version.ended_by < session.horizon
