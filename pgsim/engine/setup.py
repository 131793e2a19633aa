"""Settings, and the seams where another rule can be plugged in. None is PostgreSQL's own."""

from collections.abc import Callable
from dataclasses import dataclass

from pgsim.engine.format.heap_page import HeapPage
from pgsim.engine.free_space import FreeSpaceMap
from pgsim.engine.heap.heap import Heap
from pgsim.engine.mvcc.session import Session
from pgsim.engine.pool.buffers import BufferPool
from pgsim.engine.replacement import Policy
from pgsim.engine.rings import RingPolicy
from pgsim.engine.scans import SeqScan
from pgsim.engine.settings import Settings
from pgsim.engine.sync_scans import ScanPolicy
from pgsim.engine.table import Placement, Table, TablePolicies


@dataclass(frozen=True, kw_only=True, slots=True)
class Setup(Settings):
    replacement_policy: Callable[[BufferPool], Policy] | None = None
    ring_policy: Callable[[BufferPool], RingPolicy] | None = None
    scan_policy: Callable[[BufferPool], ScanPolicy] | None = None
    free_space_policy: Callable[[str], FreeSpaceMap] | None = None
    placement_policy: Placement | None = None
    seq_scan_policy: Callable[[Table, Session], SeqScan] | None = None
    page_policy: Callable[[Heap, Settings], HeapPage] | None = None

    def for_tables(self) -> TablePolicies:
        return TablePolicies(
            self.free_space_policy or FreeSpaceMap,
            self.seq_scan_policy or SeqScan,
            self.placement_policy,
            self.page_policy or HeapPage,
        )
