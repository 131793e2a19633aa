"""What the buffer pool and the log ask of the things that they are handed."""

from contextlib import AbstractContextManager
from typing import Any, Protocol

from pgsim.engine.format.page import Fork, Page
from pgsim.engine.pool.records import Record


class Replacement(Protocol):
    """Chooses which page leaves. `Policy` says what each of these is for."""

    why: str

    def loaded(self, page: Page) -> None: ...

    def used(self, page: Page) -> None: ...

    def removed(self, page: Page) -> None: ...

    def victim(self) -> Page: ...


class Strategy(Protocol):
    """One job's own way of finding buffers, such as a `Ring`. None leaves it to the pool."""

    def loaded(self, page: Page) -> None: ...

    def victim(self) -> Page | None: ...


class Storage(Protocol):
    """Whatever lies beneath the pool: a disk to recover from, or an experiment's model of one."""

    def read(self, page: Page) -> None: ...

    def write(self, page: Page) -> None: ...

    def truncate(self, fork: Fork[Any], blocks: int) -> None: ...

    def one_call(self, *, wait: bool = True) -> AbstractContextManager[None]:
        """The reads in this block are one request, and so are the writes."""


class Keeper(Protocol):
    """Keeps what the records hold, for recovery."""

    def keep(self, record: Record) -> None:
        """Its pages are just as it left them."""

    def unmarked(self, page: Page, *, still_visible: bool) -> None:
        """The page's next record also clears bits in the visibility map."""

    def flushed(self, lsn: int) -> None: ...
