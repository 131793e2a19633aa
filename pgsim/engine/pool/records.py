"""The kinds of record in the log, and how large each is. An INSERT of two integers:

    | header 24 | which page 20 | 2 | the tuple, less most of its header 14 | which slot 3 |
                                                '-- the page's data --'      '- main data -'

A record that has an image of a page leaves out its data for that page.

Until 9.5 a record had no list of pages: each kind named its own in its main data. Those sizes are
from the source of 2007. For 2002 only the header, the name of a file and the images are its own.

Left out: the catalog's records, and those that only a standby needs.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import lru_cache
from typing import Any, Literal, NamedTuple

from pgsim.engine.format.page import Page
from pgsim.engine.settings import PAGE_SIZE, Settings


@dataclass(frozen=True, slots=True, eq=False)
class Kind:
    manager: str  # as pg_waldump names them
    name: str
    main: int  # bytes of main data
    old_main: int | None  # None if there was no such record before 9.5
    at_rest: bool = True  # nothing is half done just after it, so a checkpoint may come


INSERT = Kind("Heap", "INSERT", 3, 18)
DELETE = Kind("Heap", "DELETE", 8, 18)
UPDATE = Kind("Heap", "UPDATE", 14, 24)
HOT_UPDATE = Kind("Heap", "HOT_UPDATE", 14, 24)
LOCK = Kind("Heap", "LOCK", 8, 26)
CONFIRM = Kind("Heap", "HEAP_CONFIRM", 2, None)
LOCK_UPDATED = Kind("Heap2", "LOCK_UPDATED", 8, 26)
MULTI_INSERT = Kind("Heap2", "MULTI_INSERT", 4, None)
PRUNE = Kind("Heap2", "PRUNE", 8, 20)
VACUUM = Kind("Heap2", "VACUUM", 2, 16)
FREEZE = Kind("Heap2", "FREEZE_PAGE", 6, 20)
VISIBLE = Kind("Heap2", "VISIBLE", 5, None)

INSERT_LEAF = Kind("Btree", "INSERT_LEAF", 2, 18)
INSERT_POST = Kind("Btree", "INSERT_POST", 2, 18)
INSERT_UPPER = Kind("Btree", "INSERT_UPPER", 2, 22)
INSERT_META = Kind("Btree", "INSERT_META", 2, 22)
SPLIT_L = Kind("Btree", "SPLIT_L", 10, 30, at_rest=False)
SPLIT_R = Kind("Btree", "SPLIT_R", 10, 30, at_rest=False)
NEWROOT = Kind("Btree", "NEWROOT", 8, 20)
DEDUP = Kind("Btree", "DEDUP", 2, 18)
DELETE_ENTRIES = Kind("Btree", "DELETE", 8, 16)
VACUUM_ENTRIES = Kind("Btree", "VACUUM", 4, 16)
HALF_DEAD = Kind("Btree", "MARK_PAGE_HALFDEAD", 20, 18, at_rest=False)
UNLINK = Kind("Btree", "UNLINK_PAGE", 36, 32, at_rest=False)
UNLINK_META = Kind("Btree", "UNLINK_PAGE_META", 36, 32, at_rest=False)
REUSE = Kind("Btree", "REUSE_PAGE", 24, None, at_rest=False)
META_CLEANUP = Kind("Btree", "META_CLEANUP", 0, None)

COMMIT = Kind("Transaction", "COMMIT", 8, 12, at_rest=False)
ABORT = Kind("Transaction", "ABORT", 8, 12, at_rest=False)
MULTIXACT = Kind("MultiXact", "CREATE_ID", 12, 12, at_rest=False)
SEQUENCE = Kind("Sequence", "LOG", 12, 12)
TRUNCATE = Kind("Storage", "TRUNCATE", 20, 16, at_rest=False)
NEW_PAGE = Kind("XLOG", "FPI", 0, 0)
CHECKPOINT = Kind("XLOG", "CHECKPOINT_ONLINE", 88, 44, at_rest=False)
SHUTDOWN = Kind("XLOG", "CHECKPOINT_SHUTDOWN", 88, 44, at_rest=False)
CHANGE = Kind("Generic", "Generic", 0, 18)  # for an experiment's pages, which hold no tuples

# What a record does with a page. One that it rebuilds from nothing needs no image, one that it
# copies always has one, and one that it only names keeps its LSN.
Use = Literal["changes", "rebuilds", "copies", "names"]
Block = tuple[Page, int, Use]  # with the bytes of data for that page

FIRST_PAGE, FURTHER_PAGE = 20, 8  # a further one shares the name of the file


class Record(NamedTuple):
    start: int
    end: int
    size: int  # without the padding after it, or a header of the log's own that falls inside it
    kind: Kind
    xid: int
    blocks: Sequence[Block]
    imaged: Sequence[Page]
    image_bytes: int
    facts: Any  # such as which slot. They never change, unlike the pages

    @property
    def page(self) -> Page:
        return self.blocks[0][0]


class Format:
    def __init__(self, settings: Settings) -> None:
        self.year = settings.wal_format
        self.is_modern = self.year == 15
        self.header = {2002: 32, 2007: settings.align(26), 15: 24}[self.year]
        self.image_header = 5 if self.is_modern else 20
        self.page_header = 24 if self.is_modern else 16
        self.uses_imaged = ("copies", "changes") if settings.full_page_writes else ("copies",)
        self.size = lru_cache(1024)(self._size)
        self.for_one_page = {
            kind: self.size(kind, 1) for kind in (INSERT, UPDATE, HOT_UPDATE, PRUNE)
        }

    def _size(self, kind: Kind, pages: int, more: int = 0) -> int:
        """All but its pages' data and images. `more` is main data that varies."""
        if not self.is_modern:
            shorter_name = 4 * (self.year == 2002 and pages > 0)
            return self.header + (kind.old_main or 0) + more - shorter_name
        main = kind.main + more
        list_of_pages = pages and FIRST_PAGE + FURTHER_PAGE * (pages - 1)
        return self.header + list_of_pages + (main and main + (2 if main < 256 else 5))

    def has(self, kind: Kind) -> bool:
        return self.is_modern or kind.old_main is not None

    def image(self, page: Page) -> int:
        return PAGE_SIZE - (0 if self.year == 2002 else page.hole())
