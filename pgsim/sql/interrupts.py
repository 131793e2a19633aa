"""Ctrl-C and Jupyter's stop button, which must not strike in the middle of a page split."""

import signal
import threading
from collections.abc import Iterator
from contextlib import contextmanager

from pgsim.sql.context import Context


@contextmanager
def interrupts_deferred(context: Context, *others: Context) -> Iterator[None]:
    """An interrupt only sets a flag, at which the statement's next safe point cancels it.

    KeyboardInterrupt is raised on the way out, even if the statement had passed its last one.
    """

    def interrupt_all(*_signal: object) -> None:
        for each in (context, *others):
            each.interrupt()

    previous = signal.getsignal(signal.SIGINT)
    in_main_thread = threading.current_thread() is threading.main_thread()
    if not in_main_thread or not callable(previous) or previous == context.interrupt:
        yield
        return
    context.interrupted = False
    signal.signal(signal.SIGINT, interrupt_all if others else context.interrupt)
    try:
        yield
    finally:
        signal.signal(signal.SIGINT, previous)
        if context.interrupted:
            context.interrupted = False
            raise KeyboardInterrupt from None
