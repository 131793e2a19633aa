"""The records that each statement logged, against those that PostgreSQL's pg_walinspect lists.

Compared: the kind and length of every record about a table or an index, and of each commit and
abort. Not compared: their order within a statement, the catalog's records, and the end of a
transaction that changed the catalog or took an exclusive lock, which tells standbys of that.
"""

from __future__ import annotations

import re
from bisect import bisect_right
from collections import Counter, deque
from collections.abc import Iterator
from typing import TYPE_CHECKING

from pgsim.engine.format.columns import Row
from pgsim.engine.mvcc.transactions import FIRST_OID
from pgsim.engine.pool.records import CHECKPOINT, SEQUENCE, Record

if TYPE_CHECKING:
    from pgsim.judge.twin import Twin

Tally = Counter[tuple[str, int]]  # by kind and length

TELLS_OF_LOCKS = 38  # the length of a commit or an abort that does, and of no other record
POSITION = "SELECT pg_current_wal_insert_lsn() - '0/0'"
KEEP_LOG = "SELECT pg_create_physical_replication_slot(current_database(), true, true)"
RECORDS = """
    SELECT start_lsn - '0/0', xid::text::int8, resource_manager, record_type, record_length,
           description, block_ref
    FROM pg_get_wal_records_info_till_end_of_wal('0/0'::pg_lsn + %s)"""
FILE = re.compile(r"rel \d+/(\d+)/(\d+)(?: fork (\w+))?|base/(\d+)/(\d+)")


class LogWatch:
    def __init__(self, twin: Twin) -> None:
        self.twin, self.inspector = twin, twin.inspector
        self.inspector.execute("CREATE EXTENSION pg_walinspect")
        self.inspector.execute(KEEP_LOG)
        twin.catch_up()
        query = "SELECT oid::int8 FROM pg_database WHERE datname = current_database()"
        [(self.database,)] = self.inspector.execute(query)
        twin.server.wal.latest = self.unread = deque[Record](maxlen=2**31)
        twin.server.wal.is_watched = True
        self.starts = [self._position()]
        self.statements: list[tuple[int, list[Record]]] = []

    def statement_ended(self, line: int) -> None:
        self.statements.append((line, list(self.unread)))
        self.unread.clear()
        self.starts.append(self._position())

    def mismatches(self) -> Iterator[tuple[int, str, str]]:
        """A line, and the records that only pgsim and only PostgreSQL wrote for it."""
        ended = {record.xid for _, records in self.statements for record in records}
        self.inspector.execute("SELECT pg_logical_emit_message(true, 'pgsim', '')")  # to flush it
        found = self.inspector.execute(RECORDS, [self.starts[0]]).fetchall()
        ended -= self.twin.xids_with_ddl | {row[1] for row in found if row[4] == TELLS_OF_LOCKS}
        theirs = self._their_tallies(found, ended)
        for (line, records), real in zip(self.statements, theirs, strict=True):
            ours = Counter(
                (f"{record.kind.manager}/{record.kind.name}", record.size)
                for record in records
                if record.kind not in (CHECKPOINT, SEQUENCE)
                if record.kind.manager != "Transaction" or record.xid in ended
            )
            if ours != real:
                yield line, _listed(ours - real), _listed(real - ours)

    def _their_tallies(self, found: list[Row], ended: set[int]) -> list[Tally]:
        tallies = [Tally() for _ in self.starts]
        for start, xid, manager, kind, length, *about in found:
            if manager == "Transaction":
                wanted = xid in ended and kind in ("COMMIT", "ABORT")
            else:
                wanted = kind == "CREATE_ID" or self._is_ours(
                    manager, kind, " ".join(map(str, about))
                )
            if wanted:
                name = f"{manager}/{kind.removesuffix('+INIT')}"
                tallies[bisect_right(self.starts, start) - 1][name, length] += 1
        return tallies[:-1]

    def _is_ours(self, manager: str, kind: str, about: str) -> bool:
        if manager not in ("Heap", "Heap2", "Btree", "XLOG", "Storage") or kind == "CREATE":
            return False
        if not (file := FILE.search(about)) or file[3] == "init":
            return False
        database, filenode = int(file[1] or file[4]), int(file[2] or file[5])
        return database == self.database and filenode >= FIRST_OID

    def _position(self) -> int:
        return int(self.inspector.execute(POSITION).fetchall()[0][0])


def _listed(tally: Tally) -> str:
    shown = [f"{count} {kind} of {size} bytes" for (kind, size), count in sorted(tally.items())]
    return ", ".join(shown[:6]) + ", ..." * (len(shown) > 6) or "nothing more"
