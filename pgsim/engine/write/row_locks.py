"""Two writers, one row.

    a: UPDATE ... SET v = v + 1     (0,1) gets xmax 101, and points at (0,2)
    b: UPDATE ... SET v = v * 2     sees (0,1), finds 101 in its xmax, and waits for 101
    a: ROLLBACK                     b goes on with (0,1)
    or COMMIT                       b follows the ctid to (0,2), locks it, and tests its WHERE again

At REPEATABLE READ, (0,2) is not in b's snapshot, so b fails instead.

The first to wait for a row takes a *tuple lock* in memory, and the rest queue for that.
"""

from enum import Enum
from typing import Literal

from pgsim.engine.errors import PgError
from pgsim.engine.format.columns import Row
from pgsim.engine.format.heap_page import HeapPage
from pgsim.engine.format.tuples import HOT_UPDATED, XMAX_IS_MULTI, XMAX_LOCK_ONLY, HeapTuple
from pgsim.engine.heap import logged
from pgsim.engine.locks.modes import Strength
from pgsim.engine.locks.waits import Convoy, TupleLock, Waits, patiently
from pgsim.engine.mvcc import claims, reasons
from pgsim.engine.mvcc.claims import Claim, claims_on, hint_lapsed_locks
from pgsim.engine.mvcc.savepoints import wait_for
from pgsim.engine.mvcc.session import Session
from pgsim.engine.mvcc.visibility import (
    ender_committed,
    holds_key,
    xmin_committed,
)
from pgsim.engine.pool.records import LOCK, LOCK_UPDATED, Kind
from pgsim.engine.table import Table
from pgsim.engine.trace import show_tid

Purpose = Literal["end it", "lock the version", "lock the row"]


class IfLocked(Enum):
    WAIT = ""
    SKIP = "SKIP LOCKED"
    FAIL = "NOWAIT"


class Outcome(Enum):
    OURS = "ours"
    UPDATED = "update"
    DELETED = "delete"
    SKIPPED = "skipped"


def strength_to_update(table: Table, old: Row, new: Row) -> Strength:
    keys_change = any(index.key_changes(old, new) for index in table.indexes)
    return Strength.UPDATE if keys_change else Strength.NO_KEY_UPDATE


def not_serializable(change: str) -> PgError:
    return PgError("40001", f"could not serialize access due to concurrent {change}")


class RowLocker:
    """One statement's dealings with the rows of one table."""

    def __init__(self, table: Table, session: Session, if_locked: IfLocked = IfLocked.WAIT) -> None:
        self.table, self.session, self.if_locked = table, session, if_locked
        self.page: HeapPage | None = None  # that of the latest row, which stays pinned

    def claim(self, version: HeapTuple, strength: Strength) -> Waits[HeapTuple | None]:
        """For UPDATE and DELETE, once a scan has found `version` with something in its xmax.

        Returns it when it is free to be ended, or else the row's newest version, locked.
        """
        self.session.writing_xid()
        page = self.session.pinned_page(self.table, version.tid[0])
        outcome = yield from self._wait_until_free(version, page, strength, "end it")
        self._leave_queue(version)
        if outcome is Outcome.OURS:
            return version
        self._check_isolation(version, outcome.value)
        newest = yield from self._lock_newest(version, strength, "lock the version")
        return self._unless_gone(version, newest)

    def lock(self, version: HeapTuple, strength: Strength) -> Waits[HeapTuple | None]:
        """For SELECT ... FOR UPDATE and its like. Returns the version that was locked, if any."""
        newest = yield from self._lock_newest(version, strength, "lock the row")
        return self._unless_gone(version, newest)

    def lock_this(self, version: HeapTuple, strength: Strength) -> Waits[bool]:
        """For ON CONFLICT, which has no use for a later version: that may have another key."""
        outcome = yield from self._lock_version(version, strength, "lock the version")
        if outcome is not Outcome.OURS:
            self._check_isolation(version, outcome.value)
        return outcome is Outcome.OURS

    def close(self) -> None:
        if self.page:
            self.session.unpin(self.page)
        self.page = None

    # One version

    def _lock_version(
        self, version: HeapTuple, strength: Strength, purpose: Purpose
    ) -> Waits[Outcome]:
        page = self.visit(version)
        if self._is_ours(version, strength):
            return Outcome.OURS
        outcome = yield from self._wait_until_free(version, page, strength, purpose)
        if outcome is Outcome.OURS:
            self._write_lock(LOCK, version, page, strength)
        self._leave_queue(version)
        return outcome

    def _wait_until_free(
        self, version: HeapTuple, page: HeapPage, strength: Strength, purpose: Purpose
    ) -> Waits[Outcome]:
        session = self.session
        if version.xmin not in session.xids:
            self._set_hints(version, page)
        elif version.ended_by and version.ended_by not in session.xids:
            ender_committed(version, page, session)
        whole_chain, rivals = purpose == "lock the row", self._rivals(version, strength)
        taken = rivals or self._looks_taken(version, strength, purpose)
        while taken:
            later = self._successor(version) if whole_chain else None  # as it is before the wait
            if not (yield from self._queue_up(version, strength, rivals)):
                return Outcome.SKIPPED
            for xid in rivals:
                yield from self._wait_for(xid, version)
            if lost := (yield from self._lock_from(later, strength)):
                return lost
            self._set_hints(version, page)
            taken = rivals = self._rivals(version, strength)
        if self._is_ended_for(version, strength):
            return _how_ended(version)
        if whole_chain and version.ended_by:  # KEY SHARE lets an update be, if it keeps the key
            return (yield from self._lock_from(self._successor(version), strength)) or Outcome.OURS
        return Outcome.OURS

    def _looks_taken(self, version: HeapTuple, strength: Strength, purpose: Purpose) -> bool:
        """A multixact's flags still tell of its members that have finished."""
        if not version.infomask & XMAX_IS_MULTI or not claims.any_running(version, self.session):
            return False
        if purpose == "end it" or strength is Strength.NO_KEY_UPDATE:
            return self._is_ended_for(version, strength)
        return any(claim.strength.conflicts_with(strength) for claim in claims_on(version))

    def _queue_up(self, version: HeapTuple, strength: Strength, rivals: list[int]) -> Waits[bool]:
        """One who shares the row already goes straight to the front: the rest wait for it."""
        session, place = self.session, TupleLock(self.table, version.tid)
        sharing = version.infomask & XMAX_IS_MULTI and self._is_ours(version, Strength.KEY_SHARE)
        free = sharing or session.lock_manager.is_free(session.party, place, strength.mode)
        if (rivals or not free) and not self._may_wait(version):
            return False
        if not sharing:
            take = session.lock_manager.take
            yield from patiently(take, session.party, place, strength.mode, self._name(version))
        return True

    def _set_hints(self, version: HeapTuple, page: HeapPage) -> None:
        session, ender = self.session, version.ended_by
        if version.xmin not in session.transactions.running:
            xmin_committed(version, page, session)
        if ender in session.transactions.running:
            return
        if not (ender and ender_committed(version, page, session)):
            hint_lapsed_locks(version, page, session)

    def _rivals(self, version: HeapTuple, strength: Strength) -> list[int]:
        """The transactions to wait for."""
        running, ours = self.session.transactions.running, self.session.xids
        return [
            claim.xid
            for claim in claims_on(version)
            if claim.xid in running and claim.xid not in ours
            if claim.strength.conflicts_with(strength)
        ]

    def _is_ours(self, version: HeapTuple, strength: Strength) -> bool:
        ours = self.session.xids
        return any(each.xid in ours and each.strength >= strength for each in claims_on(version))

    def _is_ended_for(self, version: HeapTuple, strength: Strength) -> bool:
        aborted = self.session.transactions.aborted
        return any(
            claim.ends and claim.xid not in aborted and claim.strength.conflicts_with(strength)
            for claim in claims_on(version)
        )

    def _write_lock(
        self, kind: Kind, version: HeapTuple, page: HeapPage, strength: Strength
    ) -> None:
        session = self.session
        self.table.visibility_map.thaw(page, session)
        claims.add(version, Claim(session.writing_xid(), False, strength), session)
        self.table.doubts.raise_about(page, version)
        if kind is LOCK and version.infomask & XMAX_LOCK_ONLY:  # forget a rolled-back update
            version.infomask2 &= ~HOT_UPDATED
            version.ctid = version.tid
        logged.header(kind, page, version, session)
        if session.trace:
            reasons.locked(session.trace, page, version, strength)

    # Along the chain

    def _lock_newest(
        self, first: HeapTuple, strength: Strength, purpose: Purpose
    ) -> Waits[HeapTuple | Outcome]:
        version = first
        convoys: list[Convoy] = []
        while True:
            outcome = yield from self._lock_version(version, strength, purpose)
            if outcome in (Outcome.UPDATED, Outcome.DELETED):
                self._check_isolation(version, "update")
            found: HeapTuple | Outcome = version if outcome is Outcome.OURS else outcome
            if outcome is Outcome.UPDATED:
                found = yield from self._follow(version, strength, convoys)
            if outcome is not Outcome.UPDATED or isinstance(found, Outcome):
                break
            version = found
        for convoy in convoys:
            self.session.lock_manager.release(self.session.party, convoy)
        return found

    def _follow(
        self, ended: HeapTuple, strength: Strength, convoys: list[Convoy]
    ) -> Waits[HeapTuple | Outcome]:
        """To the first later version that nobody has replaced, or is replacing."""
        session, version = self.session, self._successor(ended)
        while version:
            if not holds_key(version, self.visit(version), session):
                version = self._skip_ahead(version)
                continue
            ender = version.ended_by if version.ended_by in session.transactions.running else 0
            convoy = Convoy(self.table, version.tid, strength.mode)
            blocked = ender or self._rivals(version, strength)
            if blocked and self.if_locked is IfLocked.WAIT and convoy not in convoys:
                convoys.append(convoy)
                yield from session.lock_manager.join(session.party, convoy, self._name(version))
            elif not ender:
                return version
            elif self._may_wait(version):
                yield from self._wait_for(ender, version)
            else:
                return Outcome.SKIPPED
        return Outcome.DELETED

    def _lock_from(self, version: HeapTuple | None, strength: Strength) -> Waits[Outcome | None]:
        """A lock must hold whether or not an update commits, so later versions get it too.

        If one of them cannot, this says what became of it.
        """
        if version:
            self.session.writing_xid()
        aborted = self.session.transactions.aborted
        while version and version.xmin not in aborted:
            page = self.session.read(self.table, version.tid[0])
            if not self._is_ours(version, Strength.KEY_SHARE):
                if rivals := self._rivals(version, strength):
                    yield from self._wait_for(rivals[0], version)
                    continue
                if self._is_ended_for(version, strength):
                    return _how_ended(version)
                self._write_lock(LOCK_UPDATED, version, page, strength)
            version = self._successor(version)
        return None

    def _successor(self, version: HeapTuple) -> HeapTuple | None:
        """This only names it. Whoever goes there visits its page."""
        block, slot = version.ctid
        if not version.ended_by or version.ctid == version.tid or block >= len(self.table.pages):
            return None
        item = self.table.peek(block).item(slot)
        return item if type(item) is HeapTuple and item.xmin == version.ended_by else None

    def _skip_ahead(self, ended: HeapTuple) -> HeapTuple | None:
        """Tuning: to where an earlier waiter got, so that each need not walk the whole chain."""
        reached = self.session.lock_manager.reached
        version, passed = reached.get(ended) or self._successor(ended), [ended]
        while version and version in reached:
            passed.append(version)
            version = reached[version]
        if version and version.xmin not in self.session.xids:
            reached.update(dict.fromkeys(passed, version))
        return version

    # Waiting, and what is said of it

    def _may_wait(self, version: HeapTuple) -> bool:
        if self.if_locked is IfLocked.FAIL:
            raise PgError("55P03", f'could not obtain lock on row in relation "{self.table.name}"')
        if self.if_locked is IfLocked.SKIP:
            self._note("row skipped", version, "is held by another session, and is passed by.")
        return self.if_locked is IfLocked.WAIT

    def _wait_for(self, xid: int, version: HeapTuple) -> Waits[None]:
        return patiently(wait_for, xid, self._name(version), self.session)

    def _leave_queue(self, version: HeapTuple) -> None:
        self.session.lock_manager.release(self.session.party, TupleLock(self.table, version.tid))

    def visit(self, version: HeapTuple) -> HeapPage:
        page = self.session.read_and_pin(self.table, version.tid[0])
        self.close()
        self.page = page
        return page

    def _check_isolation(self, version: HeapTuple, change: str) -> None:
        if self.session.repeatable_read:
            self._note(
                "write conflict",
                version,
                f"was changed by {version.ended_by}, which committed after this transaction's "
                "snapshot was taken. At REPEATABLE READ, the first updater wins.",
            )
            raise not_serializable(change)

    def _unless_gone(self, seen: HeapTuple, found: HeapTuple | Outcome) -> HeapTuple | None:
        if found is Outcome.DELETED:
            self._note("recheck", seen, "is of a row that has since been deleted: passed by.")
        return None if isinstance(found, Outcome) else found

    def _name(self, version: HeapTuple) -> str:
        return f"row {show_tid(version.tid)} of {self.table.name}"

    def _note(self, kind: str, version: HeapTuple, reason: str) -> None:
        if self.session.trace:
            reasons.about_row(self.session.trace, kind, self.table, version, reason)


def _how_ended(version: HeapTuple) -> Outcome:
    return Outcome.DELETED if version.ctid == version.tid else Outcome.UPDATED
