"""What the buffer pool asks of the things that it is handed."""

from contextlib import AbstractContextManager
from typing import Protocol

from pgsim.engine.format.page import Page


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
    """Whatever lies beneath the pool, for an experiment that models it."""

    def read(self, page: Page) -> None: ...

    def write(self, page: Page) -> None: ...

    def one_call(self, *, wait: bool = True) -> AbstractContextManager[None]:
        """The reads in this block are one request, and so are the writes."""
