"""A heap: pages of tuples in no order, and its two maps. It knows nothing of any index.

At fillfactor 90, inserts leave 819 bytes of each page free. Only an update may use them.
"""

from collections.abc import Callable, Sequence

from pgsim.engine.format.columns import Column, Layout, Row
from pgsim.engine.format.encoding import SharedEnds
from pgsim.engine.format.heap_page import HeapPage, max_slots, widest_tuple
from pgsim.engine.format.page import Fork
from pgsim.engine.format.tuples import HeapTuple
from pgsim.engine.free_space import FreeSpaceMap
from pgsim.engine.heap.shortcuts import Doubts
from pgsim.engine.heap.visibility_map import VisibilityMap
from pgsim.engine.mvcc.session import Session
from pgsim.engine.rings import Ring
from pgsim.engine.settings import LINE_POINTER, PAGE_SIZE, Settings
from pgsim.engine.stats import TableStats


class Heap(Fork[HeapPage]):
    def __init__(
        self,
        name: str,
        columns: Sequence[Column],
        settings: Settings,
        fillfactor: int,
        free_space_map: FreeSpaceMap,
    ) -> None:
        super().__init__(name)
        self.settings = settings
        self.new_page: Callable[[Heap, Settings], HeapPage] = HeapPage
        self.fillfactor = fillfactor
        self.define(columns)
        self.free_space_map = free_space_map
        self.visibility_map = VisibilityMap(name)
        self.doubts = Doubts()  # only saves time: see `shortcuts.py`
        self.stats = TableStats()
        self.target_blocks: dict[Session, int] = {}  # the page that each session is filling
        self.appending = False  # during a bulk load, which adds a page when its own is full
        self.load_ring: Ring | None = None  # and has a ring
        self.largest_tuple = widest_tuple(settings, 1)
        # An empty page may still carry some line pointers.
        self.nearly_empty = self.largest_tuple - max_slots(settings) // 8 * LINE_POINTER

    def define(self, columns: Sequence[Column]) -> None:
        self.columns = tuple(columns)
        self.layout = Layout(columns, self.settings)
        self.shared_ends = SharedEnds(columns, self.layout)
        self.missing = tuple(column.missing for column in columns)

    def row_of(self, version: HeapTuple) -> Row:
        """A tuple that is older than a column has no place for it."""
        return version.values + self.missing[len(version.values) :]

    @property
    def fillfactor(self) -> int:
        return self._fillfactor

    @fillfactor.setter
    def fillfactor(self, percent: int) -> None:
        self._fillfactor = percent
        self.reserve = PAGE_SIZE * (100 - percent) // 100  # what inserts leave for updates

    def append_unbuffered(self, version: HeapTuple) -> None:
        """For filling a new file, which nobody else can see, straight from private memory."""
        size = self.settings.align(version.length)
        if not self.pages or self.pages[-1].free_space() < size + self.reserve:
            self.new_page(self, self.settings)
        self.pages[-1].add(version, size)
