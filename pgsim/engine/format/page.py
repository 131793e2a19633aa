"""What every page has in common, whether it holds tuples, index entries or a map.

Page 2 of the table t is bytes 16,384 to 24,575 of its file. It is *block* 2 of the *fork* t.
"""

from dataclasses import dataclass
from typing import Any, Generic, TypeVar


@dataclass(slots=True)
class BufferCounts:
    """The four numbers of EXPLAIN (BUFFERS)."""

    hit: int = 0
    read: int = 0
    dirtied: int = 0
    written: int = 0


class Page:
    __slots__ = (
        "block", "buffer", "dirty", "filenode", "fork", "lsn", "pins", "revision", "usage_count",
    )  # fmt: skip

    def __init__(self, fork: "Fork[Any]") -> None:
        """Make the next page of `fork`."""
        self.fork, self.filenode = fork, fork.filenode
        self.block = len(fork.pages)
        self.lsn = 0  # the end of the last WAL record about this page
        self.revision = 0  # moves with every change, logged or not, so pictures can keep up
        fork.pages.append(self)

        # PostgreSQL keeps these in the buffer's descriptor. A page is in one buffer at
        # most, so here it carries them itself, and no hash table is needed to find them.
        self.buffer: int | None = None
        self.pins = 0
        self.usage_count = 0
        self.dirty = False

    @property
    def name(self) -> str:
        return f"page {self.block} of {self.fork.title}"

    @property
    def place(self) -> tuple[str, int]:
        """As the trace knows it."""
        fork = self.fork
        return fork.name if fork.kind == "main" else fork.title, self.block

    def hole(self) -> int:
        """The empty bytes in the middle, which a full-page image in the WAL leaves out."""
        return 0


PageType = TypeVar("PageType", bound=Page)


class Fork(Generic[PageType]):
    """One file of pages: a table, an index, or a map that belongs to one."""

    def __init__(self, name: str, kind: str = "main") -> None:
        self.name = name
        self.kind = kind  # "main", "fsm" or "vm"
        self.pages: list[PageType] = []  # to use one, ask the pool: `Session.read`
        self.buffers = BufferCounts()
        self.logged = True  # are its changes written to the WAL?
        self.local: Any = None  # a temporary table's are in its session's own buffers
        self.oid = self.filenode = 0  # the relation's number, and its present file's

    def peek(self, block: int) -> PageType:
        """The one way round the buffer pool, for pictures and the like. Change nothing."""
        return self.pages[block]

    def peek_run(self, first: int, count: int) -> list[PageType]:
        return self.pages[first : first + count]

    @property
    def title(self) -> str:
        return self.name if self.kind == "main" else f"{self.name} ({self.kind})"

    @property
    def place(self) -> tuple[str, None]:
        return self.title, None
