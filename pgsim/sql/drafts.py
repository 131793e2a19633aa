"""What a plan must tell, while it is being made, if it is to be run again with other values.

Outside `drafting`, none of this does anything. See `commands/prepared.py`.
"""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import dataclass, field

from pgsim.engine.locks.modes import Lock
from pgsim.engine.table import Table


class NotReusable(Exception):
    pass


@dataclass
class Draft:
    locks: list[tuple[Table, Lock]] = field(default_factory=list)
    conditions: list[Callable[[], bool]] = field(default_factory=list)
    before_each_run: list[Callable[[], object]] = field(default_factory=list)


_DRAFT: ContextVar[Draft | None] = ContextVar("draft", default=None)


@contextmanager
def drafting() -> Iterator[Draft]:
    token = _DRAFT.set(draft := Draft())
    try:
        yield draft
    finally:
        _DRAFT.reset(token)


def not_reusable() -> None:
    """The plan is about to depend on a parameter's value, or on something else that may change."""
    if _DRAFT.get():
        raise NotReusable


def only_while(condition: Callable[[], bool]) -> None:
    if draft := _DRAFT.get():
        draft.conditions.append(condition)


def before_each_run(action: Callable[[], object]) -> None:
    if draft := _DRAFT.get():
        draft.before_each_run.append(action)


def locked(table: Table, mode: Lock) -> None:
    if draft := _DRAFT.get():
        draft.locks.append((table, mode))
