"""The power fails. The pool, the unflushed end of the log and every session are gone.

Afterwards each table is just what its file holds, and means nothing until it has been recovered.
"""

from collections import Counter
from collections.abc import Iterator
from typing import Any, NamedTuple

from pgsim.engine.btree.index import Index
from pgsim.engine.format.columns import Row
from pgsim.engine.format.page import Fork, Page
from pgsim.engine.free_space import FreeSpaceMap, MapPage
from pgsim.engine.heap.shortcuts import Doubts
from pgsim.engine.heap.visibility_map import VisibilityMap
from pgsim.engine.pool import records
from pgsim.engine.pool.records import Record
from pgsim.engine.recovery.damage import committed_rows
from pgsim.engine.recovery.disk import Disk, present_file
from pgsim.engine.recovery.images import reach
from pgsim.engine.recovery.journal import InMemory, Journal
from pgsim.engine.sequences import Sequence
from pgsim.engine.server import Server
from pgsim.engine.settings import PAGE_SIZE
from pgsim.engine.table import Table


class Crash(NamedTuple):
    """This is a witness, for saying what was lost. Recovery never sees it."""

    before: InMemory
    lost_records: list[Record]
    rows: dict[Table, Counter[Row]]

    @property
    def lost_commits(self) -> list[int]:
        return [record.xid for record in self.lost_records if record.kind is records.COMMIT]


def crash(journal: Journal, *, flush: bool = False) -> Crash:
    """With `flush`, the WAL writer had only just flushed the log."""
    server, before = journal.server, journal.last_seen or journal.cut_power()
    if flush and journal.kept:
        journal.durable = journal.kept[-1].record.end
    cached = [page for page in server.pool.pages if page]
    _end_sessions(server, cached)
    rows = {table: committed_rows(table, journal, {*cached}) for table in server.tables.values()}
    lost = _cut_log(journal)
    _read_commit_log(journal)
    for table in server.tables.values():
        _read_table(table, journal)
    _read_sequences(journal)
    journal.disk.has_power, journal.last_seen = True, None
    return Crash(before, lost, rows)


def _end_sessions(server: Server, cached: list[Page]) -> None:
    """With the power off, none of what they do on their way out reaches the disk or the log."""
    for session in server.sessions.values():
        session.trace = None
    server.pool.discard(cached)
    server.autovacuum.session.abandon_statement()
    server.restart()


def _cut_log(journal: Journal) -> list[Record]:
    wal, lost = journal.wal, []
    while journal.kept and journal.kept[-1].record.end > journal.durable:
        lost.append(journal.kept.pop().record)
    wal.checkpoint_lsn = journal.checkpoint.lsn
    end = journal.kept[-1].record.end if journal.kept else wal.checkpoint_lsn
    wal.lsn = wal.flushed_lsn = journal.durable = end
    wal.page_end = end + -end % PAGE_SIZE
    wal.unflushed_commits.clear()
    while wal.latest and wal.latest[-1].end > end:
        wal.latest.pop()
    return lost[::-1]


def _read_commit_log(journal: Journal) -> None:
    """Any transaction since the checkpoint is in doubt, until redo comes to its record."""
    transactions, checkpoint = journal.server.transactions, journal.checkpoint
    mentioned = (xid for kept in journal.kept for xid in _xids_in(kept.record))
    transactions.skip_to(max(checkpoint.next_xid, max(mentioned, default=0) + 1))
    transactions.running = {*checkpoint.running, *range(checkpoint.next_xid, transactions.next_xid)}
    transactions.aborted = set(checkpoint.aborted)
    transactions.subtransactions.clear()
    transactions.next_multixact = checkpoint.next_multixact
    for multixact in [
        each for each in transactions.multixacts if each >= checkpoint.next_multixact
    ]:
        del transactions.multixacts[multixact]


def _xids_in(record: Record) -> Iterator[int]:
    yield record.xid
    if record.kind in (records.COMMIT, records.ABORT):
        yield from record.facts
    elif record.kind is records.MULTIXACT:
        yield from (claim.xid for claim in record.facts.members)


def _read_sequences(journal: Journal) -> None:
    for (sequence, filenode), upcoming in journal.checkpoint.sequences.items():
        sequence.restore(filenode, upcoming)
    for definition in filter(None, journal.server.definitions.values()):
        if isinstance(definition.value, Sequence) and definition.value.is_unlogged:
            definition.value.upcoming = definition.value.start


def _read_table(table: Table, journal: Journal) -> None:
    """An unlogged one starts again empty, as nothing says which of its pages could be trusted."""
    disk = journal.disk
    relations: list[Table | Index] = [table, *table.indexes]
    for relation in relations:
        vars(relation).update(journal.in_place.get(present_file(relation), {}))
    table.pages, table.doubts = [], Doubts()
    table.free_space_map = _read_map(table.free_space_map, table.policies.free_space, disk)
    bits = table.visibility_map
    bits.pages, bits.all_visible, bits.all_frozen = [], set(), set()
    if not journal.wal.format.has(records.VISIBLE):  # until 9.2 the map could not be trusted
        disk.files.pop(present_file(bits), None)
    for index in table.indexes:
        _empty(index, disk)
        if index.ready:
            _read_pages(index, disk)
    _read_pages(table, disk)
    _read_pages(bits, disk)
    if table.toast:
        _read_table(table.toast, journal)
    table.keep_forks_alike()


def _empty(index: Index, disk: Disk) -> None:
    free_pages = _read_map(index.free_pages, FreeSpaceMap, disk)
    pg_class, hidden_from_xmin = index.pg_class, index.hidden_from_xmin
    index.start_empty()
    index.free_pages, index.pg_class = free_pages, pg_class
    index.hidden_from_xmin = hidden_from_xmin
    if not index.ready:
        index.pages.clear()
        disk.files.pop(present_file(index), None)


def _read_pages(fork: Table | Index | VisibilityMap, disk: Disk) -> None:
    for block, image in disk.files.get(present_file(fork), {}).items():
        image.restore(reach(fork, block))


def _read_map(old: Fork[Any], make: Any, disk: Disk) -> FreeSpaceMap:
    """It is never logged, so it is only as good as its last writes."""
    new: FreeSpaceMap = make(old.name)
    disk.free_space[new] = written = disk.free_space.pop(old, {})
    for place, slots in written.items():
        page = new.tree[place] = MapPage(new)
        page.slots = bytearray(slots)
        page.largest()
    return new
