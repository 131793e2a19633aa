"""A tuple is one version of one row.

Transaction 100 inserts a row, and transaction 101 updates it:

    tid     xmin  xmax  ctid    values
    (0,1)   100   101   (0,2)   (7, 'old')     made by 100, ended by 101
    (0,2)   101     0   (0,2)   (7, 'new')     made by 101, and the newest: it points at itself

Suppose that 101 rolls back. Not one of those numbers changes. Only what 101 means does.

A lock on the row is written in xmax too, with a flag to say that it ends nothing.
"""

from typing import Any

from pgsim.engine.format.columns import Row

Tid = tuple[int, int]  # (block, slot); blocks count from 0 and slots from 1

NO_XID = 0

# t_infomask
HASNULL = 0x0001
HASVARWIDTH = 0x0002
HASEXTERNAL = 0x0004
XMAX_KEYSHR_LOCK = 0x0010
COMBOCID = 0x0020
XMAX_EXCL_LOCK = 0x0040
XMAX_LOCK_ONLY = 0x0080
XMIN_COMMITTED = 0x0100
XMIN_INVALID = 0x0200
XMIN_FROZEN = XMIN_COMMITTED | XMIN_INVALID
XMAX_COMMITTED = 0x0400
XMAX_INVALID = 0x0800
XMAX_IS_MULTI = 0x1000
UPDATED = 0x2000
NOT_ENDED = XMAX_INVALID | XMAX_LOCK_ONLY

# t_infomask2, above the column count
KEYS_UPDATED = 0x2000
HOT_UPDATED = 0x4000
HEAP_ONLY = 0x8000

INFOMASK_NAMES = {
    HASNULL: "HASNULL",
    HASVARWIDTH: "HASVARWIDTH",
    HASEXTERNAL: "HASEXTERNAL",
    XMAX_KEYSHR_LOCK: "XMAX_KEYSHR_LOCK",
    COMBOCID: "COMBOCID",
    XMAX_EXCL_LOCK: "XMAX_EXCL_LOCK",
    XMAX_LOCK_ONLY: "XMAX_LOCK_ONLY",
    XMIN_COMMITTED: "XMIN_COMMITTED",
    XMIN_INVALID: "XMIN_INVALID",
    XMAX_COMMITTED: "XMAX_COMMITTED",
    XMAX_INVALID: "XMAX_INVALID",
    XMAX_IS_MULTI: "XMAX_IS_MULTI",
    UPDATED: "UPDATED",
}
INFOMASK2_NAMES = {KEYS_UPDATED: "KEYS_UPDATED", HOT_UPDATED: "HOT_UPDATED", HEAP_ONLY: "HEAP_ONLY"}


class MultiXact(int):
    """An xmax that is no XID, but the number of a list of them: see `mvcc/claims.py`."""

    members: tuple[Any, ...]
    updater: int  # the one among them, if any, that did more than lock


class HeapTuple:
    __slots__ = (
        "cid", "ctid", "infomask", "infomask2", "length", "root", "tid", "values", "xmax", "xmin",
    )  # fmt: skip

    def __init__(self, values: Row, length: int, infomask: int, xmin: int, cid: int) -> None:
        self.values = values
        self.length = length
        self.xmin = xmin
        self.xmax = NO_XID
        self.cid = cid  # which of its transaction's commands made it, or ended it
        self.infomask = infomask | XMAX_INVALID
        self.infomask2 = len(values)  # its low bits count the columns
        self.ctid: Tid = (0, 0)

        # PostgreSQL stores neither of these, and works them out when it needs them.
        self.tid: Tid = (0, 0)  # where this version is
        self.root = 0  # the slot that the indexes know it by

    @property
    def heap_only(self) -> bool:
        return bool(self.infomask2 & HEAP_ONLY)

    @property
    def frozen(self) -> bool:
        return self.infomask & XMIN_FROZEN == XMIN_FROZEN

    @property
    def ended_by(self) -> int:
        """Who deleted or replaced this, unless known to have rolled back. NO_XID for nobody.

        Every rule of visibility asks this, and none reads xmax for itself.
        """
        if self.infomask & NOT_ENDED:
            return NO_XID
        return self.xmax.updater if type(self.xmax) is MultiXact else self.xmax

    @property
    def hot_updated(self) -> bool:
        """Does a HOT chain go on from here? Not if either end is known to have rolled back."""
        return (
            self.infomask2 & HOT_UPDATED != 0
            and not self.infomask & NOT_ENDED
            and self.infomask & XMIN_FROZEN != XMIN_INVALID
        )
