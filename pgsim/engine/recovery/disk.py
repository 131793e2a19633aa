"""The files. They hold what has been written, and are all that a crash leaves of the pages."""

from collections import defaultdict
from contextlib import AbstractContextManager, nullcontext
from typing import Any

from pgsim.engine.errors import PgError
from pgsim.engine.format.page import Fork, Page
from pgsim.engine.free_space import FreeSpaceMap, MapPage
from pgsim.engine.pool.buffers import BufferPool
from pgsim.engine.recovery.images import Image, NodeImage, image_of
from pgsim.engine.table import Table

File = tuple[Fork[Any], int]  # TRUNCATE gives a table another, with another number


def file_of(page: Page) -> File:
    return page.fork, page.filenode


def present_file(fork: Fork[Any]) -> File:
    return fork, fork.filenode


class Disk:
    def __init__(self, pool: BufferPool) -> None:
        self.pool = pool
        self.files: dict[File, dict[int, Image]] = defaultdict(dict)
        self.free_space: dict[Fork[Any], dict[tuple[int, int], bytes]] = defaultdict(dict)
        self.has_power = True
        self.refuses_damage = True  # recovery does not: it goes by a page's LSN alone

    def image(self, page: Page) -> Image | None:
        return self.files.get(file_of(page), {}).get(page.block)

    def damage_to(self, page: Page) -> str:
        return image.damage if (image := self.image(page)) else ""

    def read(self, page: Page) -> None:
        if self.refuses_damage and (damage := self.damage_to(page)):
            self.pool.discard([page])
            is_table = isinstance(page.fork, Table)
            raise PgError(
                "XX001",
                f"invalid page in block {page.block} of relation {page.fork.name}",
                detail=damage,
                hint="Only a backup has its rows." if is_table else "REINDEX builds it afresh.",
            )

    def write(self, page: Page) -> None:
        if not (self.has_power and page.fork.logged):
            return
        if isinstance(page, MapPage):
            assert isinstance(page.fork, FreeSpaceMap)
            place = next(place for place, each in page.fork.tree.items() if each is page)
            self.free_space[page.fork][place] = bytes(page.slots)
            return
        image = image_of(page)
        if isinstance(image, NodeImage) and self.pool.wal.unflushed_commits:
            image.killed = frozenset()  # those marks may rest on a commit that will be lost
        self.put(page, image)

    def put(self, page: Page, image: Image) -> None:
        self.files[file_of(page)][page.block] = image

    def tear(self, page: Page) -> None:
        """Write it as the pool would, but only the first half."""
        old = self.image(page)
        self.pool.write_out([page])
        if new := self.image(page):
            self.put(page, new.torn(page, old))

    def truncate(self, fork: Fork[Any], blocks: int) -> None:
        if self.has_power:
            file = self.files[present_file(fork)]
            for block in [block for block in file if block >= blocks]:
                del file[block]

    def keep_only(self, forks: list[Fork[Any]]) -> None:
        for file in self.files.keys() - map(present_file, forks):
            del self.files[file]
        for fork in self.free_space.keys() - forks:
            del self.free_space[fork]

    def one_call(self, *, wait: bool = True) -> AbstractContextManager[None]:
        return nullcontext()
