"""A record in pg_waldump's words, with names for files, and an index entry's key for its slot."""

from collections.abc import Callable
from typing import Any, NamedTuple

from pgsim.engine.btree.keys import Entry
from pgsim.engine.btree.shape import Shape
from pgsim.engine.format.heap_page import DEAD, HeapPage, Redirect
from pgsim.engine.format.printing import show_lsn
from pgsim.engine.pool import records
from pgsim.engine.pool.records import Record
from pgsim.engine.trace import show_tid


class Line(NamedTuple):
    lsn: str
    rmgr: str
    len: int
    tx: int
    type: str
    details: str
    blkref: str
    fpi_len: int
    end_lsn: str
    flushed: bool

    @classmethod
    def of(cls, record: Record, flushed_lsn: int) -> "Line":
        return cls(
            show_lsn(record.start),
            record.kind.manager,
            record.size,
            record.xid,
            name_of(record),
            _details(record),
            _pages(record),
            record.image_bytes,
            show_lsn(record.end),
            record.end <= flushed_lsn,
        )

    @property
    def desc(self) -> str:
        return f"{self.type} {self.details}".strip()

    def __str__(self) -> str:
        pages = f", blkref: {self.blkref}" * bool(self.blkref)
        header = f"lsn: {self.lsn}, rmgr: {self.rmgr}, len: {self.len}, tx: {self.tx}"
        return f"{header}, desc: {self.desc}{pages}"


def name_of(record: Record) -> str:
    starts_page = record.blocks and record.blocks[0][2] == "rebuilds"
    return record.kind.name + "+INIT" * bool(starts_page and isinstance(record.page, HeapPage))


def _details(record: Record) -> str:
    return _DETAILS[record.kind](record.facts) if record.kind in _DETAILS else ""


def _pages(record: Record) -> str:
    return ", ".join(
        f"{page.fork.title} blk {page.block}" + " FPW" * (page in record.imaged)
        for page, _, _ in record.blocks
    )


def _entry(facts: tuple[Entry, Shape]) -> str:
    entry, shape = facts
    return f"key {shape.show_key(entry)[:40]} tid {show_tid(entry.tid)}"


def _pruned(changes: dict[int, object]) -> str:
    redirected = sum(isinstance(each, Redirect) for each in changes.values())
    dead = sum(each is DEAD for each in changes.values())
    return f"nredirected {redirected} ndead {dead} nunused {len(changes) - redirected - dead}"


def _subtransactions(xids: list[int]) -> str:
    return f"subxacts: {' '.join(map(str, xids[1:9]))}{' ...' * (len(xids) > 9)}" * (len(xids) > 1)


def _each(kinds: tuple[records.Kind, ...], tell: Callable[[Any], str]) -> dict[records.Kind, Any]:
    return dict.fromkeys(kinds, tell)


_ONE_SLOT = (records.INSERT, records.DELETE, records.LOCK, records.LOCK_UPDATED, records.CONFIRM)
_DETAILS: dict[records.Kind, Callable[[Any], str]] = {
    **_each(_ONE_SLOT, "off {}".format),
    **_each(
        (records.UPDATE, records.HOT_UPDATE), lambda slots: "off {}; new off {}".format(*slots)
    ),
    **_each((records.INSERT_LEAF, records.INSERT_POST), _entry),
    **_each((records.INSERT_UPPER, records.INSERT_META), lambda facts: f"child {facts[1]}"),
    **_each((records.SPLIT_L, records.SPLIT_R), "level {0.level}, {0.kept} items stay".format),
    **_each((records.DELETE_ENTRIES, records.VACUUM_ENTRIES), lambda gone: f"{len(gone)} TIDs"),
    **_each((records.COMMIT, records.ABORT), _subtransactions),
    records.MULTI_INSERT: lambda slots: f"{len(slots)} tuples",
    records.PRUNE: _pruned,
    records.VACUUM: lambda slots: f"nunused {len(slots)}",
    records.FREEZE: lambda slots: f"ntuples {len(slots)}",
    records.VISIBLE: lambda frozen: f"flags 0x0{3 if frozen else 1}",
    records.NEWROOT: "lev {}".format,
    records.DEDUP: lambda runs: f"nintervals {len(runs)}",
    records.REUSE: lambda place: "{} blk {}".format(*place),
    records.META_CLEANUP: "last_cleanup_num_delpages {}".format,
    records.MULTIXACT: lambda multixact: f"{multixact} nmembers {len(multixact.members)}",
    records.SEQUENCE: lambda facts: f"{facts[0].name} would go on from {facts[2]}",
    records.TRUNCATE: lambda facts: f"{facts[0].name} to {facts[2]} blocks",
}
