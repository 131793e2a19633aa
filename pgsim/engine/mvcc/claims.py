"""What xmax says: who has a claim on a version, and how strong a one.

                                 xmax    flags
    101 deletes it               101     KEYS_UPDATED
    101 locks it FOR UPDATE      101     XMAX_LOCK_ONLY, XMAX_EXCL_LOCK, KEYS_UPDATED
    101 locks it FOR SHARE       101     XMAX_LOCK_ONLY, XMAX_EXCL_LOCK, XMAX_KEYSHR_LOCK
    and so does 102              1       the same, and XMAX_IS_MULTI

So a million row locks take no memory, but each is a write to a page. Nobody comes back to undo
one: it lapses when its transaction ends.

The field has room for one number. Several claims become a *multixact*, a list that is kept
elsewhere, and never changed: a newcomer makes a new one.
"""

from typing import NamedTuple

from pgsim.engine.format.heap_page import HeapPage
from pgsim.engine.format.tuples import (
    HOT_UPDATED,
    KEYS_UPDATED,
    NO_XID,
    XMAX_COMMITTED,
    XMAX_EXCL_LOCK,
    XMAX_INVALID,
    XMAX_IS_MULTI,
    XMAX_KEYSHR_LOCK,
    XMAX_LOCK_ONLY,
    XMIN_FROZEN,
    HeapTuple,
    MultiXact,
)
from pgsim.engine.locks.modes import Strength
from pgsim.engine.mvcc.session import Session
from pgsim.engine.pool.records import MULTIXACT
from pgsim.engine.trace import show_tid

SHARE_LOCK = XMAX_KEYSHR_LOCK | XMAX_EXCL_LOCK
LOCK_BITS = (XMAX_KEYSHR_LOCK, SHARE_LOCK, XMAX_EXCL_LOCK, XMAX_EXCL_LOCK)  # by strength
XMAX_BITS = SHARE_LOCK | XMAX_LOCK_ONLY | XMAX_COMMITTED | XMAX_INVALID | XMAX_IS_MULTI
OTHER_BITS, OTHER_BITS2 = ~XMAX_BITS, ~(KEYS_UPDATED | HOT_UPDATED)
MULTIXACTS_REMEMBERED = 256


class Claim(NamedTuple):
    xid: int
    ends: bool  # it updated or deleted the version, and did not only lock it
    strength: Strength


def claims_on(version: HeapTuple) -> tuple[Claim, ...]:
    """Whether or not their transactions are still running."""
    infomask, xmax = version.infomask, version.xmax
    if infomask & XMAX_INVALID:
        return ()
    if type(xmax) is MultiXact:
        return xmax.members
    if infomask & XMAX_KEYSHR_LOCK:
        strength = Strength.SHARE if infomask & XMAX_EXCL_LOCK else Strength.KEY_SHARE
    else:
        strength = Strength.UPDATE if version.infomask2 & KEYS_UPDATED else Strength.NO_KEY_UPDATE
    return (Claim(xmax, not infomask & XMAX_LOCK_ONLY, strength),)


def xmax_in_words(version: HeapTuple) -> str:
    if type(version.xmax) is not MultiXact:
        return f"xmax {version.xmax}"
    members = ", ".join(str(claim.xid) for claim in version.xmax.members)
    return f"multixact {version.xmax} ({members}) as its xmax"


def end(version: HeapTuple, keys_updated: bool, session: Session) -> None:
    if version.infomask & XMAX_INVALID:  # nearly always; `add` would do the same, more slowly
        session.first_multixact = session.first_multixact or session.transactions.next_multixact
        version.xmax, version.infomask = session.xid, version.infomask & OTHER_BITS
        flags = version.infomask2 & OTHER_BITS2
        version.infomask2 = flags | KEYS_UPDATED if keys_updated else flags
    else:
        strength = Strength.UPDATE if keys_updated else Strength.NO_KEY_UPDATE
        add(version, Claim(session.xid, True, strength), session)
        version.infomask2 &= ~HOT_UPDATED


def add(version: HeapTuple, claim: Claim, session: Session) -> None:
    """Those that have lapsed are dropped."""
    session.first_multixact = session.first_multixact or session.transactions.next_multixact
    standing = _standing(version, session)
    if not version.infomask & XMAX_IS_MULTI and standing and standing[0].xid == claim.xid:
        claim, standing = claim._replace(strength=max(claim.strength, standing[0].strength)), []
    if claim not in standing:
        _write(version, [*standing, claim], session, as_multixact=bool(standing))


def lock_meanwhile(ended: HeapTuple, session: Session) -> None:
    """An update's passing lock needs a multixact too, if others share the row. None is left."""
    if type(ended.xmax) is MultiXact:
        locks = {claim._replace(ends=False) for claim in ended.xmax.members}
        _multixact(tuple(sorted(locks)), session)


def pass_on(old: HeapTuple, new: HeapTuple, session: Session) -> None:
    """Locks are on the row, and not on one version. Only KEY SHARE lets an update happen."""
    # On a version of our own, PostgreSQL does not stop to see whether they have lapsed.
    unchecked = old.xmin in session.xids and old.infomask & (XMAX_LOCK_ONLY | XMAX_IS_MULTI)
    if not (unchecked or any_running(old, session)):
        return
    if type(old.xmax) is MultiXact:
        _stamp(new, old.xmax, old.xmax.members)
    else:
        _stamp(new, old.xmax, (Claim(old.xmax, False, Strength.KEY_SHARE),))


def any_running(version: HeapTuple, session: Session) -> bool:
    return any(claim.xid in session.transactions.running for claim in claims_on(version))


def hint_lapsed_locks(version: HeapTuple, page: HeapPage, session: Session) -> None:
    """For a version that nobody has ended. A mere reader never asks: a lock hides nothing."""
    lapsed = not version.infomask & XMAX_INVALID and not any_running(version, session)
    if lapsed and session.settings.hint_bits:
        version.infomask |= XMAX_INVALID
        session.pool.mark_dirty(page)
        if session.trace:
            reason = (
                f"Whoever locked {show_tid(version.tid)} has finished, so it gets XMAX_INVALID."
            )
            session.trace.note("hint set", reason, page, version.tid[1])


def xids_on(version: HeapTuple) -> list[int]:
    """The transaction ids that freezing has yet to do away with."""
    xids, xmax = [] if version.frozen else [version.xmin], version.xmax
    if type(xmax) is MultiXact:
        return xids + [claim.xid for claim in xmax.members]
    return xids if xmax == NO_XID else [*xids, xmax]


def freeze(version: HeapTuple, horizon: int, session: Session, *, multixacts: bool = True) -> bool:
    """Free a surviving tuple of the XIDs before `horizon`, and say whether it had any.

    Without `multixacts`, one of those is left alone unless a member of it is that old.
    """
    before, xmax = (version.infomask, version.xmax), version.xmax
    if version.xmin < horizon:
        version.infomask |= XMIN_FROZEN
    if type(xmax) is not MultiXact:
        if NO_XID < xmax < horizon:  # it only locked, or else it rolled back
            _clear(version)
    elif (
        xmax < (oldest := _oldest_multixact(session) * multixacts) or xmax.members[0].xid < horizon
    ):
        if not (standing := _standing(version, session)):
            _clear(version)
        else:
            alone = len(standing) == 1 and standing[0].ends
            keys_updated = version.infomask2 & KEYS_UPDATED
            _write(version, standing, session, as_multixact=not alone)
            version.infomask2 |= keys_updated * alone
            if alone and xmax >= oldest and standing[0].xid not in session.transactions.running:
                version.infomask |= XMAX_COMMITTED
    return before != (version.infomask, version.xmax)


def drop_old_multixact(version: HeapTuple, session: Session) -> bool:
    """Any VACUUM does this much, where it is plain that no member is running."""
    only_locks = version.infomask & XMAX_IS_MULTI and version.infomask & XMAX_LOCK_ONLY
    if old := bool(only_locks) and version.xmax < _oldest_multixact(session):
        _clear(version)
    return old


def _oldest_multixact(session: Session) -> int:
    firsts = filter(None, (each.first_multixact for each in session.peers.values()))
    return min(firsts, default=session.transactions.next_multixact)


def _standing(version: HeapTuple, session: Session) -> list[Claim]:
    running, aborted = session.transactions.running, session.transactions.aborted
    return [
        claim
        for claim in claims_on(version)
        if claim.xid in running or (claim.ends and claim.xid not in aborted)
    ]


def _clear(version: HeapTuple) -> None:
    version.xmax = NO_XID
    version.infomask = version.infomask & OTHER_BITS | XMAX_INVALID
    version.infomask2 &= OTHER_BITS2


def _write(version: HeapTuple, claims: list[Claim], session: Session, as_multixact: bool) -> None:
    members = tuple(sorted(claims))
    if type(version.xmax) is MultiXact:
        session.multixacts[version.xmax.members] = version.xmax
    _stamp(version, _multixact(members, session) if as_multixact else members[0].xid, members)


def _multixact(members: tuple[Claim, ...], session: Session) -> MultiXact:
    """A transaction reuses those that it has met, so a thousand rows can share one."""
    known = session.multixacts
    if members not in known:
        known[members] = multixact = MultiXact(session.transactions.next_multixact)
        session.transactions.next_multixact += 1
        session.transactions.multixacts[multixact] = multixact
        multixact.members = members
        multixact.updater = next((claim.xid for claim in members if claim.ends), NO_XID)
        session.pool.wal.insert(MULTIXACT, session.xid, (), multixact, 8 * len(members))
        if len(known) > MULTIXACTS_REMEMBERED:
            del known[next(iter(known))]
    return known[members]


def _stamp(version: HeapTuple, xmax: int, claims: tuple[Claim, ...]) -> None:
    """The flags tell of the strongest claim, so that most readers need not look the list up."""
    strongest = max(claim.strength for claim in claims)
    bits = 0 if any(claim.ends for claim in claims) else XMAX_LOCK_ONLY | LOCK_BITS[strongest]
    if type(xmax) is MultiXact:
        bits |= XMAX_IS_MULTI | LOCK_BITS[strongest]
    version.xmax, version.infomask = xmax, version.infomask & OTHER_BITS | bits
    version.infomask2 &= ~KEYS_UPDATED
    version.infomask2 |= KEYS_UPDATED * (strongest is Strength.UPDATE)
