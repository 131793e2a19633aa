"""The free space map before 8.4: a list in shared memory, which each VACUUM replaced.

It took no buffers, and knew exact byte counts. But it heard nothing until a VACUUM had
finished, and nothing of pages with less room than the table usually asks for.

Left out: max_fsm_pages, the limit on the length of all the lists together.
"""

from bisect import bisect_left
from itertools import chain

from pgsim.engine.free_space import FreeSpaceMap
from pgsim.engine.mvcc.session import Session

FIRST_AVERAGE = 256


class FreeSpaceList(FreeSpaceMap):
    def __init__(self, name: str) -> None:
        super().__init__(name)
        self.found: dict[int, int] = {}  # by the VACUUM now running
        self.free: dict[int, int] = {}
        self.blocks: list[int] = []  # the keys of `free`, in order
        self.cursor = 0
        self.average_request = FIRST_AVERAGE
        self.fruitless: int | None = None  # saves searching in vain for this much, or more

    def recorded(self, block: int) -> int:
        return self.free.get(block, 0)

    def record(self, block: int, free: int, session: Session) -> None:
        self.found[block] = free

    def propagate(self, session: Session) -> None:
        wanted = self.average_request
        self.free = {block: free for block, free in self.found.items() if free >= wanted}
        self.blocks = sorted(self.free)
        self.found, self.cursor, self.fruitless = {}, 0, None

    def search(self, need: int, session: Session) -> int | None:
        """Go round the list from where the last search left off."""
        self.average_request += int((need - self.average_request) / 32)
        if self.fruitless is not None and need >= self.fruitless:
            return None
        for place in chain(range(self.cursor, len(self.blocks)), range(self.cursor)):
            block = self.blocks[place]
            if self.free[block] >= need:
                self.free[block] -= need
                self.cursor = place + 1
                return block
        self.fruitless = need
        return None

    def record_and_search(self, block: int, free: int, need: int, session: Session) -> int | None:
        if block in self.free:
            if free > self.free[block]:
                self.fruitless = None
            self.free[block] = free
        return self.search(need, session)

    def truncate(self, blocks: int, session: Session) -> None:
        del self.blocks[bisect_left(self.blocks, blocks) :]
        self.free = {block: self.free[block] for block in self.blocks}
        self.found = {block: free for block, free in self.found.items() if block < blocks}
        self.cursor = 0
