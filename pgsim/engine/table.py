"""A table: a heap, with its indexes and its TOAST table.

    accounts             the heap, with its free space map and its visibility map
    accounts_pkey        an index, whose entries point into that heap
    pg_toast_accounts    a table of its own, for values that are too wide

Each of those is a file of pages. `write/` keeps them in step.
"""

from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import Any, NamedTuple, TypeVar

from pgsim.engine.btree.index import DEFAULT_FILLFACTOR, Index
from pgsim.engine.btree.shape import Shape
from pgsim.engine.format.columns import BYTEA, INT4, Column, Row
from pgsim.engine.format.heap_page import HeapPage, widest_tuple
from pgsim.engine.format.page import Fork
from pgsim.engine.format.tuples import NO_XID
from pgsim.engine.free_space import FreeSpaceMap
from pgsim.engine.heap.heap import Heap
from pgsim.engine.mvcc.session import Session
from pgsim.engine.scans import SeqScan
from pgsim.engine.settings import Settings

Placement = Callable[["Table", Row, Session], int | None]
Value = TypeVar("Value")

CHUNK_COLUMNS = (Column("chunk_id", INT4), Column("chunk_seq", INT4), Column("chunk_data", BYTEA))
FIRST_CHUNK_ID = 16384


class TablePolicies(NamedTuple):
    free_space: Callable[[str], FreeSpaceMap] = FreeSpaceMap
    seq_scan: Callable[["Table", Session], SeqScan] = SeqScan
    placement: Placement | None = None
    page: Callable[[Heap, Settings], HeapPage] = HeapPage


class PgClass(NamedTuple):
    """What the catalog believes about a table, as of the last VACUUM, ANALYZE or index build."""

    relpages: int
    reltuples: int  # -1: never counted
    relallvisible: int
    relfrozenxid: int
    relhasindex: bool = False


class Table(Heap):
    def __init__(
        self,
        name: str,
        columns: Sequence[Column],
        settings: Settings,
        fillfactor: int,
        xmin: int,
        policies: TablePolicies | None = None,
    ) -> None:
        self.policies = policies or TablePolicies()
        super().__init__(name, columns, settings, fillfactor, self.policies.free_space(name))
        self.new_page = self.policies.page
        self.indexes: list[Index] = []
        self.primary_key: Index | None = None
        self.clustered_on: Index | None = None
        self.constraints: tuple[object, ...] = ()  # CHECK and foreign keys, which sql/ enforces
        self.options: dict[str, Any] = {}  # the storage parameters
        self.options_as_given: dict[str, str] = {}
        self.created_by = self.altered_by = self.file_made_by = NO_XID
        self.pg_class = PgClass(relpages=0, reltuples=-1, relallvisible=0, relfrozenxid=xmin)
        self.toast_threshold = widest_tuple(settings, settings.toast_tuples_per_page)
        self.toast_tuple_target = self.toast_threshold  # where TOAST stops, once it has started
        self.toast: ToastTable | None = None

    def define(self, columns: Sequence[Column]) -> None:
        super().define(columns)
        self.required_columns = [n for n, column in enumerate(columns) if column.not_null]

    def option(self, name: str, default: Value) -> Value:
        value: Value = self.options.get(name, default)
        return value

    def seq_scan(self, session: Session) -> SeqScan:
        return self.policies.seq_scan(self, session)

    def forks(self) -> list[Fork[Any]]:
        """Every file that belongs to the table, its indexes' included."""
        forks: list[Fork[Any]] = [self, self.free_space_map, self.visibility_map]
        for index in self.indexes:
            forks += [index, index.free_pages]
        return forks + self.toast.forks() if self.toast else forks

    def keep_forks_alike(self) -> None:
        """All of a table is unlogged or temporary, if any of it is."""
        for fork in self.forks():
            fork.logged, fork.local = self.logged, self.local


class ToastTable(Table):
    """PostgreSQL calls it pg_toast_ and the table's number. Here it takes the table's name."""

    def __init__(self, owner: Table) -> None:
        # Chunks are never toasted themselves, and a policy for placing rows knows nothing of them.
        settings = replace(owner.settings, toast_tuples_per_page=1)
        policies = owner.policies._replace(placement=None)
        name = f"pg_toast_{owner.name}"
        super().__init__(name, CHUNK_COLUMNS, settings, 100, owner.pg_class.relfrozenxid, policies)
        self.owner = owner
        key = Shape.on(CHUNK_COLUMNS, [0, 1])
        self.index = Index(f"{name}_index", self, key, True, DEFAULT_FILLFACTOR, False)
        self.indexes.append(self.index)
        self.next_id = FIRST_CHUNK_ID

    def option(self, name: str, default: Value) -> Value:
        return self.owner.option(f"toast.{name}", self.owner.option(name, default))
